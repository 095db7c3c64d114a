//! Asks git how a working tree differs from a revision. Nothing in the repository is written.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use onceload::puppet::Change;

use super::changed_paths::path;

/// The extensions of the files whose old contents can sharpen the answer.
const COMPARED: [&str; 5] = ["pp", "yaml", "yml", "eyaml", "json"];

/// Each path that differs between `revision` and the working tree that holds `env`.
pub fn changes_since(env: &Path, revision: &str) -> Result<Vec<Change>, String> {
    let top = top_of(env)?;
    let tree = tree_of(&top, revision)?;
    let scratch = tempfile::tempdir().map_err(cannot_copy)?;
    let mut diff = git(&top, &["diff", "--raw", "-z", "--no-abbrev", "--no-renames"]);
    diff.args(["--no-ext-diff", "--ignore-submodules=none", &tree, "--"]);
    let diff = stdout(diff.env("GIT_INDEX_FILE", copy_of_index(&top, scratch.path())?))?;
    let untracked = stdout(&mut git(&top, &["ls-files", "-z", "--others", "--exclude-standard"]))?;

    let (mut changes, mut blobs) = (BTreeMap::new(), Vec::new());
    for file in fields(&untracked).map(|name| top.join(path(name))) {
        changes.insert(file.clone(), Change::added(file));
    }
    // Each entry is `:OLD_MODE NEW_MODE OLD_ID NEW_ID STATUS`, and then its path.
    for entry in fields(&diff).collect::<Vec<_>>().chunks_exact(2) {
        let (head, file) = (String::from_utf8_lossy(entry[0]), top.join(path(entry[1])));
        let is_compared = file.extension().is_some_and(|it| COMPARED.iter().any(|c| it == *c));
        let change = match head.split(' ').collect::<Vec<_>>()[..] {
            [":000000", _, _, _, "A"] => Change::added(&file),
            [":100644" | ":100755", _, id, _, "M" | "D"] if is_compared => {
                blobs.push((file, id.to_owned()));
                continue;
            }
            _ => Change::new(&file),
        };
        changes.insert(file, change);
    }
    let batch = read_blobs(&top, blobs.iter().map(|(_, id)| id))?;
    let mut rest = &batch[..];
    for (file, _) in blobs {
        let old = take_blob(&mut rest);
        let change = old.map_or_else(|| Change::new(&file), |it| Change::from_contents(&file, it));
        changes.insert(file, change);
    }
    Ok(changes.into_values().collect())
}

fn top_of(env: &Path) -> Result<PathBuf, String> {
    let top = stdout(&mut git(env, &["rev-parse", "--show-toplevel"]))?;
    let top = path(top.strip_suffix(b"\n").unwrap_or(&top));
    let is_top = env.canonicalize().is_ok_and(|env| env == top);
    if !is_top && run(&mut git(env, &["check-ignore", "--quiet", "."]))?.status.success() {
        let (env, top) = (env.display(), top.display());
        return Err(format!(
            "the repository in {top} ignores {env}, so git cannot see its changes"
        ));
    }
    Ok(top)
}

fn tree_of(top: &Path, revision: &str) -> Result<String, String> {
    let verify = |name: &str| {
        let found =
            run(&mut git(top, &["rev-parse", "--verify", "--end-of-options", name])).ok()?;
        found.status.success().then(|| String::from_utf8_lossy(&found.stdout).trim().to_owned())
    };
    if let Some(tree) = verify(revision).and_then(|id| verify(&format!("{id}^{{tree}}"))) {
        return Ok(tree);
    }
    let shallow = stdout(&mut git(top, &["rev-parse", "--is-shallow-repository"]))?;
    let advice = match shallow.starts_with(b"true") {
        true => "; this is a shallow clone, so fetch more of it, as with `git fetch --unshallow`",
        false => "",
    };
    Err(format!("the repository in {} has no revision `{revision}`{advice}", top.display()))
}

/// `git diff` refreshes the index that it reads, so it is given a copy. The copy keeps its time, by
/// which git knows the files that may have been edited just as the index was written.
fn copy_of_index(top: &Path, scratch: &Path) -> Result<PathBuf, String> {
    let index = stdout(&mut git(top, &["rev-parse", "--git-path", "index"]))?;
    let (index, copy) = (top.join(path(index.trim_ascii_end())), scratch.join("index"));
    let write = || {
        let (modified, mut file) = (fs::metadata(&index)?.modified()?, File::create(&copy)?);
        io::copy(&mut File::open(&index)?, &mut file)?;
        file.set_modified(modified)
    };
    match write() {
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(cannot_copy(error)),
        _ => Ok(copy),
    }
}

fn cannot_copy(error: io::Error) -> String {
    format!("cannot make a temporary file for git: {error}")
}

fn read_blobs<'a>(top: &Path, ids: impl Iterator<Item = &'a String>) -> Result<Vec<u8>, String> {
    let mut list = tempfile::tempfile().map_err(cannot_copy)?;
    let lines: String = ids.flat_map(|id| [id, "\n"]).collect();
    list.write_all(lines.as_bytes()).and_then(|()| list.rewind()).map_err(cannot_copy)?;
    stdout(git(top, &["cat-file", "--batch"]).stdin(list))
}

/// Takes `ID blob SIZE`, a line break, the contents and another. `None` for `ID missing`, which a
/// partial clone may answer.
fn take_blob<'a>(rest: &mut &'a [u8]) -> Option<&'a [u8]> {
    let head = rest.split_off(..=rest.iter().position(|byte| *byte == b'\n')?)?;
    let size: usize = str::from_utf8(head).ok()?.trim_end().rsplit(' ').next()?.parse().ok()?;
    rest.split_off(..=size)?.get(..size)
}

fn fields(list: &[u8]) -> impl Iterator<Item = &[u8]> {
    list.split(|byte| *byte == 0).filter(|field| !field.is_empty())
}

fn git(directory: &Path, arguments: &[&str]) -> Command {
    let mut git = Command::new("git");
    git.arg("-C").arg(directory).stdin(Stdio::null());
    // The first two would write in the repository. Without the third, a file that was only touched
    // would count as changed.
    for setting in ["core.fsmonitor=false", "core.splitIndex=false", "diff.autoRefreshIndex=true"] {
        git.args(["-c", setting]);
    }
    // A hook sets these for its own working directory.
    git.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").env_remove("GIT_INDEX_FILE");
    git.env("GIT_OPTIONAL_LOCKS", "0").env("GIT_NO_LAZY_FETCH", "1").args(arguments);
    git
}

fn run(git: &mut Command) -> Result<Output, String> {
    git.output().map_err(|error| format!("--since needs git, which cannot be run: {error}"))
}

fn stdout(git: &mut Command) -> Result<Vec<u8>, String> {
    let Output { status, stdout, stderr } = run(git)?;
    let why = || String::from_utf8_lossy(&stderr).trim().replace('\n', "; ");
    status.success().then_some(stdout).ok_or_else(|| format!("git cannot compare: {}", why()))
}
