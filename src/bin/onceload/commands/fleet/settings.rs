//! Whether Puppet can use the values in a release's `environment.conf`.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read};
use std::path::{Component, Path, PathBuf};

/// The ways to name the environment's own directory with Puppet's variables.
const OWN_DIRECTORY: [&str; 2] =
    ["$environmentpath/$environment/", "$codedir/environments/$environment/"];
/// The signs that a shell would not take as a part of a program's path.
const SHELL_SIGNS: &str = "<>()&|;'`\"";
/// The programs whose first argument is a script, by their names without any version.
const INTERPRETERS: [&str; 6] = ["bash", "dash", "perl", "python", "ruby", "sh"];

/// An `environment.conf` that Puppet is known to accept.
pub struct Settings<'a> {
    release: &'a Path,
    text: String,
}

impl<'a> Settings<'a> {
    pub fn read(release: &'a Path) -> Self {
        let text = fs::read_to_string(release.join("environment.conf")).unwrap_or_default();
        Self { release, text }
    }

    /// The first value of `key` in the main section.
    fn get(&self, key: &str) -> Option<&str> {
        let mut section = "[main]";
        for line in self.text.lines().map(str::trim) {
            match line.split_once('=') {
                Some((name, value)) if section == "[main]" && name.trim() == key => {
                    let value = value.trim();
                    let value = value.strip_prefix(['"', '\'']).unwrap_or(value);
                    return Some(value.strip_suffix(['"', '\'']).unwrap_or(value).trim_end());
                }
                None if line.starts_with('[') => section = line,
                _ => {}
            }
        }
        None
    }

    /// `None` if only the server knows where the path leads. Puppet takes out `..` by the text.
    fn locate(&self, path: &str) -> Option<PathBuf> {
        if path.contains('$') || path.starts_with('~') {
            return None;
        }
        let mut located = PathBuf::new();
        for part in self.release.join(path).components() {
            match part {
                Component::ParentDir => drop(located.pop()),
                part => located.push(part),
            }
        }
        Some(located)
    }

    pub fn manifest(&self) -> Option<PathBuf> {
        self.locate(self.get("manifest").unwrap_or("manifests"))
    }

    /// Its entries, which may be globs.
    pub fn modulepath(&self) -> Vec<PathBuf> {
        let entries = self.get("modulepath").unwrap_or("modules").split(':');
        entries.filter_map(|entry| self.locate(entry)).collect()
    }

    /// Says why a value would break or empty every catalog, if one would.
    pub fn check(&self) -> Result<(), String> {
        self.check_switches()?;
        self.check_homes()?;
        self.check_manifest()?;
        self.check_config_version()
    }

    fn check_switches(&self) -> Result<(), String> {
        for key in ["rich_data", "static_catalogs"] {
            let Some(value) = self.get(key).filter(|it| !it.contains('$')) else { continue };
            if !["true", "false"].iter().any(|it| value.eq_ignore_ascii_case(it)) {
                return Err(format!("`{key}` is {value:?}, and must be `true` or `false`"));
            }
        }
        Ok(())
    }

    /// A server that cannot expand `~user` in one environment lists none of them.
    fn check_homes(&self) -> Result<(), String> {
        let entries = self.get("modulepath").into_iter().flat_map(|it| it.split(':'));
        let paths = entries.chain(self.get("manifest")).chain(self.get("config_version"));
        let mut users = paths.filter_map(|path| path.strip_prefix('~')?.split('/').next());
        match users.find(|user| !user.is_empty() && !is_local_user(user)) {
            Some(user) => Err(format!("`~{user}` names no local user; write the path in full")),
            None => Ok(()),
        }
    }

    /// Puppet takes a main manifest that does not exist for an empty one.
    fn check_manifest(&self) -> Result<(), String> {
        match (self.get("manifest"), self.manifest()) {
            (Some(value), Some(path)) if !path.exists() => {
                Err(format!("`manifest` names {value:?}, which does not exist"))
            }
            (Some(value), None) if uses_environment(value) => Err(format!(
                "`manifest` names {value:?}, where Puppet leaves `$environment` as it is"
            )),
            _ => Ok(()),
        }
    }

    /// Every compile fails if this command does. It is looked at, and never run.
    fn check_config_version(&self) -> Result<(), String> {
        // A command with a fallback may succeed without its first program.
        let command = self.get("config_version").filter(|it| !it.contains("||"));
        let Some(command) = command else { return Ok(()) };
        let ends_word = |c: char| c.is_whitespace() || ";|&<>".contains(c);
        let mut words = command.split(ends_word).filter(|word| !word.is_empty());
        let program = words.next().unwrap_or_default();
        let fault = |word: &str, why: &str| Err(format!("`config_version` {word:?} {why}"));

        let is_special = |c: char| c.is_whitespace() || SHELL_SIGNS.contains(c);
        if !program.starts_with(['/', '$']) && self.release.to_string_lossy().contains(is_special) {
            return fault(program, "cannot run from a path with a blank or a shell's sign in it");
        }
        let path = self.locate(below_own_directory(program).unwrap_or(program));
        if let Some(why) = path.and_then(|path| why_not_runnable(&path)) {
            return fault(program, &why);
        }
        let mut runner = program;
        if program.ends_with("/env") {
            runner = words.find(|word| !word.contains('=')).unwrap_or(program);
            if !runner.contains(['/', '$', '"', '\'']) && is_missing_command(runner) {
                return fault(runner, "is not installed");
            }
        }
        let script = words.find(|word| !is_plain_flag(runner, word));
        let script = script.filter(|_| is_interpreter(runner));
        match script.and_then(|script| Some((script, self.why_not_found(script)?))) {
            Some((script, why)) => fault(script, why),
            None => Ok(()),
        }
    }

    /// Why an interpreter would not find `script`. Puppet makes only the command's start absolute.
    fn why_not_found(&self, script: &str) -> Option<&'static str> {
        let script = script.trim_matches(['"', '\'']);
        if !script.starts_with(['/', '$', '-', '~']) {
            return Some(
                "is not sought in the release; start it with $environmentpath/$environment/",
            );
        }
        let path = below_own_directory(script).or(script.starts_with('/').then_some(script))?;
        (!self.locate(path)?.exists()).then_some("does not exist")
    }
}

fn is_local_user(name: &str) -> bool {
    let users = fs::read_to_string("/etc/passwd").unwrap_or_default();
    users.lines().any(|line| line.split(':').next() == Some(name))
}

fn uses_environment(value: &str) -> bool {
    let continues_name = |c: char| c.is_alphanumeric() || c == '_';
    value.split("$environment").skip(1).any(|rest| !rest.starts_with(continues_name))
}

fn is_interpreter(program: &str) -> bool {
    let name = program.rsplit('/').next().unwrap_or(program);
    INTERPRETERS.contains(&name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.'))
}

/// Whether `word` is a flag of `interpreter` that takes no value, so that the script comes next.
fn is_plain_flag(interpreter: &str, word: &str) -> bool {
    let letters = if interpreter.ends_with("sh") { "-eluvx" } else { "-uw" };
    word.strip_prefix('-').is_some_and(|flags| flags.chars().all(|flag| letters.contains(flag)))
}

fn below_own_directory(word: &str) -> Option<&str> {
    OWN_DIRECTORY.iter().find_map(|start| word.strip_prefix(start))
}

fn why_not_runnable(program: &Path) -> Option<String> {
    if !is_executable(program) {
        let why = if program.exists() { "is not an executable file" } else { "does not exist" };
        return Some(why.to_owned());
    }
    let mut line = Vec::new();
    BufReader::new(File::open(program).ok()?.take(256)).read_until(b'\n', &mut line).ok()?;
    // A carriage return counts as part of the name, as it does for the kernel.
    let line = String::from_utf8_lossy(line.strip_prefix(b"#!")?).into_owned();
    let mut words = line.split([' ', '\t', '\n']).filter(|word| !word.is_empty());
    let missing = match (words.next()?, words.next()) {
        (interpreter, _) if !is_executable(interpreter.as_ref()) => interpreter,
        (env, Some(name)) if env.ends_with("/env") && is_missing_command(name) => name,
        _ => return None,
    };
    Some(format!("needs the interpreter {missing:?}, which is not installed"))
}

/// Whether `env` would look for `word` on the `PATH`, in vain.
fn is_missing_command(word: &str) -> bool {
    let Some(search_path) = std::env::var_os("PATH") else { return false };
    let is_command = !word.starts_with('-') && !word.contains('=');
    is_command && !std::env::split_paths(&search_path).any(|it| is_executable(&it.join(word)))
}

#[cfg(unix)]
fn is_executable(path: &Path) -> bool {
    path.is_file() && rustix::fs::access(path, rustix::fs::Access::EXEC_OK).is_ok()
}

#[cfg(not(unix))]
fn is_executable(path: &Path) -> bool {
    path.is_file()
}
