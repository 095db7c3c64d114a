//! Asks git how a working tree differs from a revision. Nothing in the repository is written.

use std::collections::{BTreeMap, BTreeSet};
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
    let index = copy_of_index(&top, scratch.path())?;
    let untracked =
        || stdout(&mut git(&top, &["ls-files", "-z", "--others", "--exclude-standard"]));
    let tracked = || Ok::<_, String>((reveal(&top, env, &index)?, diff(&top, &tree, &index)?));
    let (tracked, untracked) = super::both(tracked, untracked);
    let (hidden, diff) = tracked?;
    let untracked = untracked?;

    let (mut changes, mut blobs) = (BTreeMap::new(), Vec::new());
    for file in fields(&untracked).map(|name| top.join(path(name))) {
        changes.insert(file.clone(), Change::added(file));
    }
    changes.extend(hidden.into_iter().map(|file| (file.clone(), Change::new(file))));
    // Each entry is `:OLD_MODE NEW_MODE OLD_ID NEW_ID STATUS`, and then its path.
    for entry in fields(&diff).collect::<Vec<_>>().chunks_exact(2) {
        let (head, file) = (String::from_utf8_lossy(entry[0]), top.join(path(entry[1])));
        let is_compared = file.extension().is_some_and(|it| COMPARED.iter().any(|c| it == *c))
            || file.ends_with("Puppetfile");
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
    let ids = list(blobs.iter().map(|(_, id)| id.as_bytes()), b'\n')?;
    // Some versions of git stop at a blob that a partial clone lacks. The rest then count as unknown.
    let batch = run(git(&top, &["cat-file", "--batch"]).stdin(ids))?.stdout;
    let mut rest = &batch[..];
    for (file, _) in blobs {
        let old = take_blob(&mut rest);
        let change = old.map_or_else(|| Change::new(&file), |it| Change::from_contents(&file, it));
        changes.insert(file, change);
    }
    Ok(changes.into_values().collect())
}

/// The raw entries of the paths that differ from `tree`.
fn diff(top: &Path, tree: &str, index: &Path) -> Result<Vec<u8>, String> {
    let compare = |command| {
        let mut diff = git(top, &[command, "--raw", "-z", "--no-abbrev", "--no-renames"]);
        diff.args(["--no-ext-diff", "--ignore-submodules=none", tree, "--"]);
        stdout(diff.env("GIT_INDEX_FILE", index))
    };
    // `diff` reads the old version of a file that was touched, and a partial clone may lack that.
    compare("diff").or_else(|_| {
        run(git(top, &["update-index", "-q", "--refresh"]).env("GIT_INDEX_FILE", index))?;
        compare("diff-index")
    })
}

/// Has git look at the files that it was told to pass over, by clearing their marks in `index`.
/// Returns those in submodules, which keep their marks and so count as changed.
fn reveal(top: &Path, env: &Path, index: &Path) -> Result<Vec<PathBuf>, String> {
    let listing = stdout(&mut git(top, &["ls-files", "-z", "-v"]))?;
    let with_submodules = match top.join(".gitmodules").exists() {
        true => stdout(&mut git(top, &["ls-files", "-z", "-v", "--recurse-submodules"]))?,
        false => Vec::new(),
    };
    let is_there = |name: &&[u8]| top.join(path(name)).symlink_metadata().is_ok();
    let marks: Vec<_> = marked(&listing).collect();
    let own: BTreeSet<_> = marks.iter().map(|(_, name)| *name).collect();
    let all = marks.into_iter().chain(marked(&with_submodules));
    let skipped = all.filter(|(is_skipped, name)| *is_skipped && !is_there(name));
    let left_out: BTreeSet<_> = skipped.map(|(_, name)| name).collect();
    let env = env.canonicalize().unwrap_or_default();
    if let Some(file) = left_out.iter().map(|it| top.join(path(it))).find(|it| it.starts_with(&env))
    {
        return Err(format!(
            "this sparse checkout lacks {}, so the answer could be short; run `git sparse-checkout disable`",
            file.display()
        ));
    } else if !left_out.is_empty() {
        let why = "this sparse checkout lacks files outside the environment, and what they use is not seen";
        crate::print::report("note", why);
    }
    if !own.is_empty() {
        for flag in ["--no-assume-unchanged", "--no-skip-worktree"] {
            let names = list(own.difference(&left_out).copied(), 0)?;
            let mut clear = git(top, &["update-index", flag, "-z", "--stdin"]);
            stdout(clear.env("GIT_INDEX_FILE", index).stdin(names))?;
        }
    }
    let others = marked(&with_submodules).filter(|(_, name)| !own.contains(name) && is_there(name));
    Ok(others.map(|(_, name)| top.join(path(name))).collect())
}

/// The files that `ls-files -v` marks as assumed unchanged, or as skipped, and which of the two.
fn marked(listing: &[u8]) -> impl Iterator<Item = (bool, &[u8])> {
    fields(listing).filter_map(|entry| match entry {
        [b'S' | b's', b' ', name @ ..] => Some((true, name)),
        [b'a'..=b'z', b' ', name @ ..] => Some((false, name)),
        _ => None,
    })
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
    let fork_point = |other: &str| {
        let base = stdout(&mut git(top, &["merge-base", &verify(other)?, "HEAD"])).ok()?;
        Some(String::from_utf8_lossy(&base).trim().to_owned())
    };
    let forked = revision.strip_suffix("...HEAD").or(revision.strip_suffix("..."));
    let id = forked.map_or_else(|| verify(revision), fork_point);
    if let Some(tree) = id.and_then(|id| verify(&format!("{id}^{{tree}}"))) {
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

/// A file for git's standard input, with `end` after each item.
fn list<'a>(items: impl Iterator<Item = &'a [u8]>, end: u8) -> Result<File, String> {
    let mut file = tempfile::tempfile().map_err(cannot_copy)?;
    let bytes: Vec<_> = items.flat_map(|item| item.iter().copied().chain([end])).collect();
    file.write_all(&bytes).and_then(|()| file.rewind()).map_err(cannot_copy)?;
    Ok(file)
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
    // would count as changed, and without the fourth a submodule could hide its new files.
    for setting in [
        "core.fsmonitor=false",
        "core.splitIndex=false",
        "diff.autoRefreshIndex=true",
        "status.showUntrackedFiles=normal",
    ] {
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
