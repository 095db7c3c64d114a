//! Small environments, each with what the program and real Puppet should say of it.
//!
//! Every file directly in `tests/fixtures/checks` holds such cases. A case starts with `=== name`.
//! Its lines come first, and then its files, each after `-- path --`.
//!
//! | Line | Means |
//! |---|---|
//! | `$ ARGUMENTS` | Runs the program in the case's folder, through `sh` |
//! | `! COMMAND` | Runs any other command there, with the program in `$ONCELOAD`. If nothing is said of it, it must succeed. |
//! | `exit N` | The last run had this status |
//! | `says REGEX` | Its output or its errors match, in any letter case. A number at either end must be whole. |
//! | `omits REGEX` | Neither does |
//! | `json POINTER REGEX` | It printed JSON, whose value at that pointer matches |
//! | `puppet ok` | Real Puppet 7 compiles the folder; `puppet8` is for Puppet 8 |
//! | `puppet REGEX` | It fails with this |
//! | `with CLASS` | Puppet also includes this class |
//! | `with --node NAME` | Puppet compiles for this node |
//! | `with --hiera-config FILE` | Puppet has this global layer |
//! | `# TEXT` | A comment |
//!
//! A run of the program needs a line of `exit`, `says` or `json`. A case is named `FILE::NAME`.
//! `ONCELOAD_CASES` names another file or folder of cases, and `ONCELOAD_CASE` a part of the names
//! of those to run.

use std::path::{Path, PathBuf};
use std::{env, fs};

use super::in_repository;
use super::site::Site;

#[derive(Clone, Default)]
pub struct Case {
    pub name: String,
    /// Each line's first word, and the rest.
    pub lines: Vec<(String, String)>,
    /// Each file's path and text.
    pub files: Vec<(String, String)>,
}

impl Case {
    pub fn site(&self) -> Site {
        let site = Site::new(&[]);
        self.files.iter().for_each(|(path, text)| site.write(path, text));
        site
    }
}

pub fn read(path: &Path) -> Vec<Case> {
    let text = fs::read_to_string(path).unwrap_or_else(|error| panic!("{path:?}: {error}"));
    let mut cases: Vec<Case> = Vec::new();
    for line in text.lines() {
        if let Some(name) = line.strip_prefix("=== ") {
            cases.push(Case { name: name.to_owned(), ..Case::default() });
            continue;
        }
        // What comes before the first case describes the file.
        let Some(case) = cases.last_mut() else { continue };
        if let Some(path) = line.strip_prefix("-- ").and_then(|rest| rest.strip_suffix(" --")) {
            case.files.push((path.to_owned(), String::new()));
        } else if let Some((_, text)) = case.files.last_mut() {
            text.extend([line, "\n"]);
        } else if !line.is_empty() && !line.starts_with('#') {
            let (word, rest) = line.split_once(' ').unwrap_or((line, ""));
            case.lines.push((word.to_owned(), rest.to_owned()));
        }
    }
    for (_, text) in cases.iter_mut().flat_map(|case| &mut case.files) {
        *text = text.trim_end_matches('\n').to_owned() + "\n";
    }
    assert!(!cases.is_empty(), "{path:?} has no case");
    cases
}

/// The cases that the environment variables choose, which by default is all of them.
pub fn chosen() -> Vec<Case> {
    let all = || in_repository("tests/fixtures/checks");
    let path = env::var_os("ONCELOAD_CASES").map_or_else(all, PathBuf::from);
    let mut files = match fs::read_dir(&path) {
        Ok(entries) => {
            entries.map(|entry| entry.unwrap().path()).filter(|it| it.is_file()).collect()
        }
        Err(_) => vec![path],
    };
    files.sort();
    let part = env::var("ONCELOAD_CASE").unwrap_or_default();
    let cases = files.iter().flat_map(|file| {
        let stem = file.file_stem().unwrap().display();
        read(file).into_iter().map(move |it| Case { name: format!("{stem}::{}", it.name), ..it })
    });
    let cases: Vec<_> = cases.filter(|case| case.name.contains(&part)).collect();
    assert!(!cases.is_empty(), "no case is chosen");
    cases
}

/// Whether a line of `text` matches, in any letter case.
pub fn matches(pattern: &str, text: &str) -> bool {
    regex::Regex::new(&format!("(?im){pattern}")).unwrap().is_match(text)
}
