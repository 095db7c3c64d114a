//! The paths that `affected` is given, as git prints them and as people type them.

use std::path::{Path, PathBuf};

/// One path a line, or each before a NUL as `git diff -z` has them.
pub fn parse(list: &[u8]) -> Result<Vec<PathBuf>, String> {
    if let [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] = list {
        return Err("the list is UTF-16; save it as UTF-8".to_owned());
    }
    if list.contains(&0) {
        return Ok(list.split(|byte| *byte == 0).filter(|it| !it.is_empty()).map(path).collect());
    }
    let list = list.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(list);
    let mut paths = Vec::new();
    // Git quotes a name with a tab, so a bare one parts the columns of `--name-status`.
    for field in list.split(|byte| b"\n\r\t".contains(byte)) {
        match field.trim_ascii() {
            [] => {}
            [b'"', quoted @ .., b'"'] => paths.push(path(&unquote(quoted))),
            // Git does not quote a name for a space at its end.
            trimmed if trimmed != field => paths.extend([path(trimmed), path(field)]),
            _ => paths.push(path(field)),
        }
    }
    Ok(paths)
}

/// Undoes git's escapes, which are those of C.
fn unquote(mut rest: &[u8]) -> Vec<u8> {
    let mut name = Vec::with_capacity(rest.len());
    loop {
        let (byte, after) = match rest {
            [] => return name,
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', after @ ..] => {
                ((a - b'0') << 6 | (b - b'0') << 3 | (c - b'0'), after)
            }
            [b'\\', letter, after @ ..] => {
                let control = (7..).zip(b"abtnvfr").find(|(_, known)| *known == letter);
                (control.map_or(*letter, |(byte, _)| byte), after)
            }
            [byte, after @ ..] => (*byte, after),
        };
        name.push(byte);
        rest = after;
    }
}

pub fn path(bytes: &[u8]) -> PathBuf {
    #[cfg(unix)]
    return <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes).into();
    #[cfg(not(unix))]
    return String::from_utf8_lossy(bytes).into_owned().into();
}

/// For each path, all that it may mean, ending with the path itself. A relative one may start at the
/// environment, the working directory or the top of the repository, and a deleted file cannot show
/// which.
pub fn readings(env: &Path, paths: Vec<PathBuf>) -> Vec<Vec<PathBuf>> {
    let env = env.canonicalize().unwrap_or_else(|_| env.to_owned());
    let mut starts: Vec<_> = std::env::current_dir().into_iter().collect();
    starts.extend(env.ancestors().find(|it| it.join(".git").exists()).map(Path::to_owned));
    starts.dedup();
    starts.retain(|start| *start != env);
    let of_path = |path: PathBuf| {
        let others = starts.iter().filter(|_| path.is_relative()).map(|start| start.join(&path));
        others.chain([path.clone()]).collect()
    };
    paths.into_iter().map(of_path).collect()
}
