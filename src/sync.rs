//! The primitives that `registry` and `deploy` are written against.
