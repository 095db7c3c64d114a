//! Real code: the directory `ONCELOAD_CORPUS`, or else the repository's own examples.

use std::env;
use std::path::{Path, PathBuf};

use super::generator::manifests_under;
use super::*;

#[test]
fn real_outlines_survive_encoding() {
    let examples = || Path::new(env!("CARGO_MANIFEST_DIR")).join("examples");
    let texts =
        manifests_under(&env::var_os("ONCELOAD_CORPUS").map_or_else(examples, PathBuf::from));
    assert!(!texts.is_empty());
    for read in texts.iter().map(|text| try_read(text)) {
        assert_eq!(decode(&encode(&read)), Some(read));
    }
}
