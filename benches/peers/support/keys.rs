//! The kinds of key that the benchmarks use.

use std::hash::Hash;
use std::path::{Path, PathBuf};

/// A kind of key that every peer accepts.
pub trait Key:
    onceload::Key + Hash + Eq + Send + Sync + ToOwned<Owned: Hash + Eq + Clone + Send + Sync> + 'static
{
    #[allow(dead_code, reason = "not every benchmark prints it")]
    const KIND: &'static str;

    fn samples(count: usize) -> Vec<Self::Owned>;
}

/// Names like Puppet's, of 7 to 30 bytes.
impl Key for str {
    const KIND: &'static str = "str";

    fn samples(count: usize) -> Vec<String> {
        const MODULES: [&str; 6] =
            ["ntp", "apache", "postgresql", "stdlib", "nova", "openstacklib"];
        const PARTS: [&str; 5] = ["d", "config", "server::db", "params", "service"];
        (0..count).map(|n| format!("{}::{}{n}", MODULES[n % 6], PARTS[n % 5])).collect()
    }
}

impl Key for Path {
    const KIND: &'static str = "Path";

    fn samples(count: usize) -> Vec<PathBuf> {
        let path = |name: String| format!("/srv/code/{}.pp", name.replace("::", "/")).into();
        str::samples(count).into_iter().map(path).collect()
    }
}

impl Key for PathBuf {
    const KIND: &'static str = "PathBuf";

    fn samples(count: usize) -> Vec<PathBuf> {
        Path::samples(count)
    }
}

impl Key for u64 {
    const KIND: &'static str = "u64";

    fn samples(count: usize) -> Vec<u64> {
        (0..count as u64).collect()
    }
}

impl Key for (u32, u32) {
    const KIND: &'static str = "pair";

    fn samples(count: usize) -> Vec<Self> {
        (0..count as u32).map(|n| (n / 100, n % 100)).collect()
    }
}
