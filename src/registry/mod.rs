//! Exactly-once values by name.
