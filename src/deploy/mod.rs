//! Which release of each environment is current.
