//! Derives the index's content version from the sources that decide what an index holds, so that
//! nobody has to remember to raise it.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{env, fs, io};

const SOURCES: &str = "src/puppet";

fn hash_tree(path: &Path, hasher: &mut DefaultHasher) -> io::Result<()> {
    if path.is_dir() {
        let children = fs::read_dir(path)?.map(|child| Ok(child?.path()));
        let mut children = children.collect::<io::Result<Vec<_>>>()?;
        children.sort();
        children.iter().try_for_each(|child| hash_tree(child, hasher))?;
    } else if path.is_file() {
        fs::read(path)?.hash(hasher);
    }
    Ok(())
}

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed={SOURCES}");
    if env::var_os("CARGO_FEATURE_PUPPET").is_none() {
        return Ok(());
    }
    let mut hasher = DefaultHasher::new();
    hash_tree(Path::new(SOURCES), &mut hasher)?;
    // The top bit keeps it apart from versions 1 and 2, which were numbered by hand.
    let version = hasher.finish() as u32 | 1 << 31;
    let out = PathBuf::from(env::var_os("OUT_DIR").ok_or(io::ErrorKind::NotFound)?);
    fs::write(out.join("content_version"), version.to_string())
}
