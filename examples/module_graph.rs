//! A compiler in watch mode, for a toy language.
//!
//! `cargo run -p watch [DIRECTORY]`
//!
//! A module is a file whose name ends in `.toy`. A line `import lib/list` names another, from the
//! importer's own folder. `#` starts a comment, and any other line is a definition. A module's output
//! is its own definitions and those of all that it imports.
//!
//! Given a directory, it prints a line for each output that changes, until you stop it. Without one, it
//! edits a small project of its own. The compiler keeps no list of who imports whom. It only tells the
//! registry what the files say now.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};
use std::process::ExitCode;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, mpsc};
use std::time::Duration;
use std::{env, fs, io};

use notify::{RecursiveMode, Watcher};
use onceload::{Edit, Error, LiveRegistry};
use rayon::prelude::*;

/// An editor may save in several steps, so changes are taken up once there has been none for this long.
const QUIET: Duration = Duration::from_millis(50);

/// A fault is a value like any other, so it is kept until an edit mends it.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
enum Fault {
    #[error("there is no module {0:?}")]
    Missing(PathBuf),
    #[error("cannot read {0:?}: {1}")]
    Unreadable(PathBuf, String),
    /// It names no module, since the lookup that closes a cycle differs from run to run.
    #[error("its imports lead to a cycle")]
    Cycle,
    #[error(transparent)]
    Other(Error),
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        if matches!(error, Error::Cycle { .. }) { Self::Cycle } else { Self::Other(error) }
    }
}

type Text = Result<String, Fault>;
type Output = Result<BTreeSet<String>, Fault>;

/// A file without its comments.
#[derive(Default, PartialEq)]
struct Parse {
    imports: Vec<PathBuf>,
    definitions: BTreeSet<String>,
}

/// Every key is a module's path within the project.
#[derive(Default)]
struct Compiler {
    files: LiveRegistry<Path, Text>,
    parses: LiveRegistry<Path, Result<Parse, Fault>>,
    outputs: LiveRegistry<Path, Output>,
    links: AtomicUsize,
}

impl Compiler {
    /// A new comment gives an equal parse, so nothing that was built from it is built again.
    fn parse(self: &Arc<Self>, module: &Path) -> Result<Arc<Result<Parse, Fault>>, Error> {
        self.parses.get_or_derive(module, self, |this, module| {
            // Finding no file is a use too, so a module is built again when its import appears.
            let Some(text) = this.files.get(module) else {
                return Ok(Err(Fault::Missing(module.to_owned())));
            };
            Ok(text.as_deref().map(|text| parse(module, text)).map_err(Fault::clone))
        })
    }

    fn output(self: &Arc<Self>, module: &Path) -> Output {
        let link = |this: &Arc<Self>, module: &Path| Ok::<_, Error>(this.link(module));
        Output::clone(&*self.outputs.get_or_derive(module, self, link)?)
    }

    fn link(self: &Arc<Self>, module: &Path) -> Output {
        self.links.fetch_add(1, Relaxed);
        let parse = self.parse(module)?;
        let parse = parse.as_ref().as_ref().map_err(Fault::clone)?;
        let mut definitions = parse.definitions.clone();
        for import in &parse.imports {
            definitions.extend(self.output(import)?);
        }
        Ok(definitions)
    }
}

fn parse(module: &Path, text: &str) -> Parse {
    let mut parse = Parse::default();
    for line in text.trim_start_matches('\u{feff}').lines() {
        let code = line.split('#').next().unwrap_or_default().trim();
        if let Some(import) = code.strip_prefix("import ") {
            parse.imports.push(resolve(module, import.trim()));
        } else if !code.is_empty() {
            parse.definitions.insert(code.to_owned());
        }
    }
    parse
}

/// One file must have one key, or an edit would miss those who spell it otherwise.
fn resolve(importer: &Path, import: &str) -> PathBuf {
    let mut path = PathBuf::new();
    for part in importer.with_file_name(format!("{import}.toy")).components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if path.file_name().is_some() => _ = path.pop(),
            _ => path.push(part),
        }
    }
    path
}

/// A directory, and what has been printed of it.
struct Project {
    root: PathBuf,
    compiler: Arc<Compiler>,
    printed: BTreeMap<PathBuf, Output>,
    /// The real folders of what is linked from elsewhere, which must be watched too.
    linked: BTreeSet<PathBuf>,
}

impl Project {
    fn new(root: &Path) -> Self {
        let (compiler, printed, linked) = Default::default();
        Self { root: root.to_owned(), compiler, printed, linked }
    }

    /// Reads the directory again, and returns a line for each output that has changed.
    ///
    /// A large project would read only the files that the watcher names.
    fn refresh(&mut self) -> io::Result<String> {
        let mut texts = self.read()?;
        let modules: Vec<_> = texts.keys().cloned().collect();

        // As one edit, so that nothing is kept which saw a new file beside an old one.
        let mut edit = Edit::new();
        for (module, old) in self.compiler.files.iter() {
            match texts.get(&module) {
                Some(text) if *text == *old => _ = texts.remove(&module),
                Some(_) => {}
                None => edit.invalidate(&self.compiler.files, &module),
            }
        }
        texts.into_iter().for_each(|(module, text)| edit.set(&self.compiler.files, &module, text));
        edit.apply();

        let compile = |module: PathBuf| (module.clone(), self.compiler.output(&module));
        let outputs: BTreeMap<_, _> = modules.into_par_iter().map(compile).collect();
        let mut report = String::new();
        for module in self.printed.keys().filter(|module| !outputs.contains_key(*module)) {
            report += &format!("{module:?} is gone\n");
        }
        for (module, output) in &outputs {
            match output {
                _ if self.printed.get(module) == Some(output) => {}
                Ok(definitions) => report += &format!("{module:?} defines {definitions:?}\n"),
                Err(fault) => report += &format!("{module:?} fails: {fault}\n"),
            }
        }
        self.printed = outputs;
        Ok(report)
    }

    fn read(&mut self) -> io::Result<BTreeMap<PathBuf, Text>> {
        let mut texts = BTreeMap::new();
        self.linked.clear();
        fs::read_dir(&self.root)?;
        // This passes over what an editor has just removed, and over links that lead nowhere.
        for entry in walkdir::WalkDir::new(&self.root).follow_links(true).into_iter().flatten() {
            if entry.path_is_symlink()
                && let Ok(mut target) = entry.path().canonicalize()
            {
                if entry.file_type().is_file() {
                    target.pop();
                }
                self.linked.insert(target);
            }
            if entry.file_type().is_file()
                && entry.path().extension() == Some("toy".as_ref())
                && let Ok(module) = entry.path().strip_prefix(&self.root)
            {
                let unreadable = |it: io::Error| Fault::Unreadable(module.into(), it.to_string());
                texts.insert(module.into(), fs::read_to_string(entry.path()).map_err(unreadable));
            }
        }
        Ok(texts)
    }
}

/// Gives `print` each report on `root`, until it returns `false`.
pub fn watch(root: &Path, mut print: impl FnMut(&str) -> bool) -> notify::Result<()> {
    let (tell, changes) = mpsc::channel();
    let mut watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
        // Reading the files is an event too. An error may stand for events that were lost.
        if !event.is_ok_and(|event| event.kind.is_access()) {
            _ = tell.send(());
        }
    })?;
    let mut project = Project::new(root);
    project.read()?;
    watcher.watch(root, RecursiveMode::Recursive)?;
    let mut watched = BTreeSet::new();
    loop {
        // A folder is watched before it is read, so that no change falls between the two.
        for folder in project.linked.difference(&watched) {
            _ = watcher.watch(folder, RecursiveMode::Recursive);
        }
        watched.clone_from(&project.linked);
        let report = project.refresh()?;
        if !report.is_empty() && !print(&report) {
            return Ok(());
        }
        if project.linked.is_subset(&watched) {
            _ = changes.recv();
            while changes.recv_timeout(QUIET).is_ok() {}
        }
    }
}

/// Compiles a small project, and again after each of a few edits.
pub fn demonstrate() -> io::Result<String> {
    let directory = tempfile::tempdir()?;
    let mut project = Project::new(directory.path());
    let edits: [&[(&str, &str)]; 5] = [
        &[("main", "import json\nmain"), ("json", "import list\nparse"), ("list", "push")],
        &[("list", "push # to the end")],
        &[("json", "import yaml\nparse")],
        &[("yaml", "import main")],
        &[("yaml", "import list\nload"), ("list", "push\npop")],
    ];
    let mut log = String::new();
    for files in edits {
        for (name, text) in files {
            fs::write(directory.path().join(format!("{name}.toy")), text)?;
            log += &format!("> {name}.toy: {text:?}\n");
        }
        log += &project.refresh()?;
        log += &format!("{} linked\n\n", project.compiler.links.swap(0, Relaxed));
    }
    Ok(log)
}

fn main() -> ExitCode {
    let print = |text: &str| io::Write::write_all(&mut io::stdout(), text.as_bytes()).is_ok();
    let outcome = match env::args_os().nth(1) {
        Some(root) => {
            watch(root.as_ref(), print).map_err(|it| format!("cannot watch {root:?}: {it}"))
        }
        None => demonstrate()
            .map(|log| _ = print(&log))
            .map_err(|it| format!("cannot write a project: {it}")),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(message) => {
            eprintln!("error: {message}");
            ExitCode::FAILURE
        }
    }
}
