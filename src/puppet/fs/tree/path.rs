//! Paths as bytes, which is how listings and the index hold them.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::path::{Component, Path, PathBuf};

use bstr::ByteSlice;

pub(crate) fn bytes(path: &Path) -> &[u8] {
    path.as_os_str().as_encoded_bytes()
}

/// The inverse of [`bytes`]. Outside Unix, a name that is not Unicode is mangled.
pub(crate) fn from_bytes(bytes: &[u8]) -> Cow<'_, Path> {
    #[cfg(unix)]
    return Cow::Borrowed(Path::new(<OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes)));
    #[cfg(not(unix))]
    return Cow::Owned(Path::new(OsStr::new(&*String::from_utf8_lossy(bytes))).to_owned());
}

/// `path` as text, with `/` between its segments.
pub(crate) fn slashed(path: &Path) -> String {
    slashed_bytes(bytes(path)).into_owned()
}

/// The same for the [`bytes`] of a path.
pub(crate) fn slashed_bytes(path: &[u8]) -> Cow<'_, str> {
    let text = path.to_str_lossy();
    if cfg!(windows) { text.replace('\\', "/").into() } else { text }
}

/// `directory` joined with a name from its listing, in one allocation.
pub(crate) fn child(directory: &Path, name: &[u8]) -> PathBuf {
    let mut path = PathBuf::with_capacity(bytes(directory).len() + 1 + name.len());
    path.push(directory);
    path.push(from_bytes(name));
    path
}

/// What follows `directory` in `path`: nothing if they are the same, `None` if it lies outside.
/// Both must be [`clean`].
pub(crate) fn below<'a>(directory: &Path, path: &'a Path) -> Option<&'a [u8]> {
    let is_separator = |byte: &u8| std::path::is_separator(char::from(*byte));
    match bytes(path).strip_prefix(bytes(directory))? {
        [first, rest @ ..] if is_separator(first) => Some(rest),
        rest if rest.is_empty() || bytes(directory).last().is_some_and(is_separator) => Some(rest),
        _ => None,
    }
}

/// What is [`below`] a directory, as [`slashed`] text.
pub(crate) fn slashed_below<'a>(directory: &Path, path: &'a Path) -> Option<Cow<'a, str>> {
    below(directory, path).map(slashed_bytes)
}

/// The bytes of each directory above `path`, which must be [`clean`], the nearest first. It is
/// several times as fast as [`Path::ancestors`].
pub(crate) fn directories_above(path: &Path) -> impl Iterator<Item = &[u8]> {
    let all = bytes(path);
    // The topmost keeps its separator.
    let top = memchr::memchr(std::path::MAIN_SEPARATOR as u8, all);
    let ends = memchr::memrchr_iter(std::path::MAIN_SEPARATOR as u8, all);
    ends.map(move |end| &all[..end + usize::from(Some(end) == top)])
}

/// `path` relative to `root`, or as it is when it lies outside.
pub(crate) fn relative<'a>(root: &Path, path: &'a Path) -> &'a Path {
    match below(root, path).map(from_bytes) {
        Some(Cow::Borrowed(rest)) => rest,
        Some(Cow::Owned(_)) => path.strip_prefix(root).unwrap_or(path),
        None => path,
    }
}

/// `path` with `.` and `..` worked out as text, as Puppet does: links are left as they are.
pub(crate) fn clean(path: &Path) -> PathBuf {
    let mut clean = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => drop(clean.pop()),
            other => clean.push(other),
        }
    }
    clean
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_directories_above_a_path_end_with_the_root() {
        let above: Vec<_> = directories_above(Path::new("/env/a/b.pp")).collect();
        assert_eq!(above, [&b"/env/a"[..], b"/env", b"/"]);
    }

    #[test]
    fn a_path_is_below_whole_components_only() {
        let below = |directory, path| below(Path::new(directory), Path::new(path));
        assert_eq!(below("/env", "/env/a/b"), Some(&b"a/b"[..]));
        assert_eq!(below("/env", "/env"), Some(&b""[..]));
        assert_eq!(below("/", "/env"), Some(&b"env"[..]));
        assert_eq!(below("/env", "/envy/a"), None);
    }
}
