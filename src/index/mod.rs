//! An immutable, memory-mapped hash table in a file.
