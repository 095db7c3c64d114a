//! Models of the library's own source under loom and shuttle.
