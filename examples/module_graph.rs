//! A loader in watch mode, for a toy language in which a module is a file of `import NAME` lines.
//!
//! `cargo run --no-default-features --example module_graph [DIRECTORY]`
//!
//! Given a directory, it reports on each module there whenever a file changes. Without one, it edits
//! a small project of its own. The loader keeps no list of which module imports which: it only tells
//! the registry which files have changed.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, SystemTime};
use std::{env, fs, io, thread};

use onceload::{Error, LiveRegistry};
use rayon::prelude::*;

/// The names of a module and of all that it imports, directly or not.
type Module = BTreeSet<String>;

#[derive(Clone, Debug, thiserror::Error)]
enum Fault {
    #[error("cannot read {0:?}: {1}")]
    Unreadable(String, io::ErrorKind),
    /// It names no module, since the lookup that closes a cycle differs from run to run.
    #[error("its imports lead to a cycle")]
    Cycle,
    #[error(transparent)]
    Other(Error),
}

/// A fault is a value too, so it is kept until an edit mends it.
struct Loader {
    directory: PathBuf,
    sources: LiveRegistry<str, Result<String, Fault>>,
    modules: LiveRegistry<str, Result<Arc<Module>, Fault>>,
    compiles: AtomicUsize,
}

impl Loader {
    fn new(directory: PathBuf) -> Self {
        let sources = LiveRegistry::new().with_label("sources");
        let modules = LiveRegistry::new().with_label("modules");
        Self { directory, sources, modules, compiles: AtomicUsize::new(0) }
    }

    fn load(&self, name: &str) -> Result<Arc<Module>, Fault> {
        match self.modules.get_or_init(name, || self.compile(name)) {
            Ok(module) => Result::clone(&module),
            Err(Error::Cycle { .. }) => Err(Fault::Cycle),
            Err(error) => Err(Fault::Other(error)),
        }
    }

    /// The registry notes each lookup that this makes, in `sources` and in `modules`.
    fn compile(&self, name: &str) -> Result<Arc<Module>, Fault> {
        self.compiles.fetch_add(1, Relaxed);
        let read = || {
            let text = fs::read_to_string(self.directory.join(name));
            text.map_err(|error| Fault::Unreadable(name.to_owned(), error.kind()))
        };
        let source = self.sources.get_or_init(name, read).map_err(Fault::Other)?;
        let mut module = Module::from([name.to_owned()]);
        for line in source.as_deref().map_err(Fault::clone)?.lines() {
            if let Some(import) = line.strip_prefix("import ") {
                module.extend(self.load(import.trim())?.iter().cloned());
            }
        }
        Ok(Arc::new(module))
    }

    /// Loads the modules in parallel, as the jobs of a compiler would.
    fn report(&self, names: &[&str]) -> String {
        let line = |name: &&str| match self.load(name) {
            Ok(module) => format!("{name:?} links {module:?}\n"),
            Err(fault) => format!("{name:?} fails: {fault}\n"),
        };
        let lines: String = names.par_iter().map(line).collect();
        format!("{lines}{} compiled\n", self.compiles.swap(0, Relaxed))
    }
}

/// Polls the directory, and invalidates each file that has come, changed or gone. Other threads
/// could go on loading meanwhile.
fn watch(loader: &Loader) -> io::Result<()> {
    let mut before = BTreeMap::<String, SystemTime>::new();
    loop {
        let mut now = BTreeMap::new();
        for entry in fs::read_dir(&loader.directory)? {
            let entry = entry?;
            // An editor may have removed the file since it was listed.
            if let Ok(time) = entry.metadata().and_then(|file| file.modified()) {
                now.insert(entry.file_name().to_string_lossy().into_owned(), time);
            }
        }
        if now != before {
            loader.sources.invalidate_if(|name| now.get(name) != before.get(name));
            println!("{}", loader.report(&Vec::from_iter(now.keys().map(String::as_str))));
        }
        before = now;
        thread::sleep(Duration::from_millis(200));
    }
}

/// Loads a small project, and reloads it after each of a few edits.
pub fn run() -> io::Result<String> {
    let directory = tempfile::tempdir()?;
    let loader = Loader::new(directory.path().to_owned());
    let write = |name, text| fs::write(directory.path().join(name), text);
    write("main", "import json")?;
    write("tests", "import list")?;
    write("json", "import list")?;
    write("list", "")?;
    let mut log = loader.report(&["main", "tests"]);
    for (name, text) in [("json", "import yaml"), ("yaml", "import main"), ("yaml", "import list")]
    {
        write(name, text)?;
        loader.sources.invalidate(name);
        log += &format!("\n{name} now says {text:?}:\n{}", loader.report(&["main", "tests"]));
    }
    Ok(log)
}

fn main() -> io::Result<()> {
    match env::args_os().nth(1) {
        Some(directory) => watch(&Loader::new(directory.into())),
        None => run().map(|log| print!("{log}")),
    }
}
