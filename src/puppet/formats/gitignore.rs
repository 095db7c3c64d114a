//! The patterns of a `.gitignore`.

use super::glob::Glob;

/// Whether `list` ignores a file, whose path starts at the list's folder.
pub(crate) fn ignores(list: &str, file: &str) -> bool {
    let folders = file.match_indices('/').map(|(at, _)| (&file[..at], true));
    folders.chain([(file, false)]).any(|(path, is_folder)| {
        let verdict = |line: &str| {
            let pattern = line.strip_prefix('!').unwrap_or(line);
            matches(pattern, path, is_folder).then_some(pattern == line)
        };
        let lines = list.lines().map(str::trim_end).filter(|it| !it.starts_with('#'));
        lines.rev().find_map(verdict) == Some(true)
    })
}

fn matches(pattern: &str, path: &str, is_folder: bool) -> bool {
    let pattern = if is_folder { pattern.trim_end_matches('/') } else { pattern };
    // Only a pattern with a slash is tied to the list's folder.
    let name = path.rsplit('/').next().unwrap_or(path);
    let text = if pattern.contains('/') { path } else { name };
    Glob::new(pattern.trim_start_matches('/')).is_some_and(|it| it.matches(text))
}

#[cfg(test)]
mod tests {
    use super::ignores;

    #[test]
    fn a_list_names_files_and_the_folders_above_them() {
        for (list, is_ignored) in [
            ("/data/secrets/", true),
            ("secrets", true),
            ("*.eyaml", true),
            ("data/**", true),
            ("**/secrets/*.eyaml", true),
            ("secrets/\n!vault.eyaml", true),
            ("*.eyaml\n!vault.eyaml", false),
            ("/secrets", false),
            ("vault.eyaml/", false),
            ("# secrets\n\n*.swp", false),
        ] {
            assert_eq!(ignores(list, "data/secrets/vault.eyaml"), is_ignored, "{list}");
        }
    }
}
