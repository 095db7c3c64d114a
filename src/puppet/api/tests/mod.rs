//! Tests that need a code tree in memory.

mod failures;
