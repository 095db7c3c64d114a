//! Text to outline: what a file of Puppet code defines and refers to. No I/O.
