//! Which modules a `Puppetfile` has r10k install, and where.
//!
//! The file is Ruby, which is never run. Calls of `mod` and `moduledir` are read wherever they
//! stand, so both branches of an `if` count.

mod edits;
mod ruby;

use std::collections::HashMap;

pub(crate) use edits::changed_modules;

use self::ruby::Token;

/// Words with which a `Puppetfile` takes its modules from other files.
const RUNS_OTHER_FILES: [&str; 4] = ["eval", "instance_eval", "load", "require_relative"];
const READS_OTHER_FILES: [&str; 6] = ["File", "IO", "Dir", "YAML", "JSON", "ENV"];

/// Where r10k puts a module.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) enum Destination {
    /// The file does not say. It is `modules`, unless the installer is set to use another.
    #[default]
    Default,
    /// A `moduledir` or an `:install_path`, which starts at the environment unless it is absolute.
    Directory(std::sync::Arc<str>),
    /// Only Ruby could work it out.
    Computed,
    /// The module is `:local`, and r10k installs nothing.
    Nowhere,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Puppetfile {
    pub modules: HashMap<String, Destination>,
    /// Whether it takes modules from other files, and so may install any.
    pub is_partial: bool,
    /// Where the last `moduledir` puts modules.
    pub moduledir: Destination,
    /// It has librarian-puppet's line `metadata`, which installs the dependencies in `metadata.json`.
    pub uses_metadata: bool,
    /// The version or tag that stdlib is pinned to.
    pub stdlib_version: Option<String>,
}

impl Puppetfile {
    pub(crate) fn parse(bytes: &[u8]) -> Self {
        let text = String::from_utf8_lossy(bytes);
        let tokens = ruby::tokens(&text);
        let mut modules = HashMap::new();
        let mut moduledir = Destination::Default;
        let (mut has_computed_name, mut stdlib_version) = (false, None);
        for statement in tokens.split(|token| *token == Token::End) {
            let is_call = |token: &Token<'_>| matches!(token, Token::Word("mod" | "moduledir"));
            for call in statement.chunk_by(|_, next| !is_call(next)) {
                match call {
                    [Token::Word("moduledir"), rest @ ..] => moduledir = directory(rest),
                    [Token::Word("mod"), rest @ ..] => match literal(rest) {
                        Some(title) => {
                            if name_in(title) == "stdlib" {
                                stdlib_version = version(rest).map(str::to_owned);
                            }
                            let destination =
                                destination(rest).unwrap_or_else(|| moduledir.clone());
                            modules.insert(name_in(title).to_owned(), destination);
                        }
                        None => has_computed_name = true,
                    },
                    _ => {}
                }
            }
        }
        // A loop or a helper gets its names from somewhere in the file, so every word may be one.
        for token in tokens.iter().filter(|_| has_computed_name) {
            if let Token::Word(word) | Token::Literal(word) | Token::Key(word) = token {
                modules.entry(name_in(word).to_owned()).or_insert(Destination::Computed);
            }
        }
        let has_any = |words: &[&str]| words.iter().any(|word| tokens.contains(&Token::Word(word)));
        let is_partial =
            has_any(&RUNS_OTHER_FILES) || has_computed_name && has_any(&READS_OTHER_FILES);
        let mut statements = tokens.split(|token| *token == Token::End);
        let uses_metadata = statements.any(|it| {
            matches!(
                it,
                [Token::Word("metadata")]
                    | [
                        Token::Word("metadata"),
                        Token::Punctuation('(') | Token::Word("if" | "unless"),
                        ..
                    ]
            )
        });
        Self { modules, is_partial, moduledir, uses_metadata, stdlib_version }
    }

    /// Adds the modules of a `Puppetfile.lock`. That is the work of librarian-puppet, which unlike
    /// r10k also installs each module's dependencies.
    pub(crate) fn add_locked(&mut self, bytes: &[u8]) {
        for line in String::from_utf8_lossy(bytes).lines() {
            if let Some((title, _)) = line.strip_prefix("    ").and_then(|it| it.split_once(" (")) {
                self.modules
                    .entry(name_in(title.trim()).to_owned())
                    .or_insert(Destination::Default);
            }
        }
    }
}

/// The module's own name in `name`, `author/name` or `author-name`.
pub(crate) fn name_in(title: &str) -> &str {
    title.rsplit(['/', '-']).next().unwrap_or(title)
}

/// The value that `tokens` start with, if it is a string and not the start of an expression.
fn literal<'a>(tokens: &[Token<'a>]) -> Option<&'a str> {
    match tokens.strip_prefix(&[Token::Punctuation('(')]).unwrap_or(tokens) {
        [Token::Literal(_), Token::Punctuation('+' | '%' | '.' | '<'), ..] => None,
        [Token::Literal(text), ..] => Some(text),
        _ => None,
    }
}

fn directory(value: &[Token<'_>]) -> Destination {
    literal(value).map_or(Destination::Computed, |path| Destination::Directory(path.into()))
}

/// The argument of one `mod` that is a version, whether it is for the Forge or names a tag.
fn version<'a>(arguments: &[Token<'a>]) -> Option<&'a str> {
    arguments.iter().find_map(|token| {
        let Token::Literal(text) = token else { return None };
        Some(text.trim_start_matches('v')).filter(|it| semver::Version::parse(it).is_ok())
    })
}

/// What the arguments of one `mod` say, if they overrule `moduledir`.
fn destination(arguments: &[Token<'_>]) -> Option<Destination> {
    let value_of = |key| {
        let at = arguments.iter().position(|token| *token == Token::Key(key))?;
        Some(&arguments[at + 1..])
    };
    let is_true =
        |value: &[Token<'_>]| matches!(value, [Token::Word("true") | Token::Literal(_), ..]);
    let is_local = value_of("local").is_some_and(is_true)
        || value_of("type").and_then(literal) == Some("local");
    // r10k asks first whether a module comes from a repository.
    if is_local && value_of("git").or(value_of("svn")).is_none() {
        return Some(Destination::Nowhere);
    }
    value_of("install_path")
        .filter(|value| value.first() != Some(&Token::Word("nil")))
        .map(directory)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `name` for the default directory, and otherwise `name@where`.
    fn modules(text: &str) -> String {
        let shown = |(name, destination): (String, Destination)| match destination {
            Destination::Default => name,
            Destination::Directory(path) => format!("{name}@{path}"),
            Destination::Computed => format!("{name}@?"),
            Destination::Nowhere => format!("{name}@local"),
        };
        let mut all: Vec<_> =
            Puppetfile::parse(text.as_bytes()).modules.into_iter().map(shown).collect();
        all.sort();
        all.join(" ")
    }

    #[test]
    fn each_module_goes_where_r10k_puts_it() {
        for (text, expected) in [
            ("\u{feff}mod 'acme-a', '1.0'\r\n  mod(\"acme/b\"); mod'c', :latest", "a b c"),
            ("mod(\n  'a',\n  '1.0'\n)\nmod \\\r\n 'b'", "a b"),
            ("# mod 'a'\nmod 'b' # it's\n=begin\nmod 'c'\n=end\nmod 'd'\n__END__\nmod 'e'", "b d"),
            ("mod 'a'\nmoduledir 'x'\nmod 'b'\nmoduledir(\"y\")\nmod 'c'", "a b@x c@y"),
            (
                "mod 'a', # why\n\n  :git => 'u#x',\n  :install_path =>\n 'data'\nmod 'b'",
                "a@data b",
            ),
            ("mod 'a', git: \"#{ENV['U']}/a\", install_path: ''", "a@"),
            ("mod 'a', {\n 'git': 'u',\n \"install_path\": 'x'\n}", "a@x"),
            (
                "mod 'a', :local => true\nmod 'b', local:true\nmod 'c', type: :local",
                "a@local b@local c@local",
            ),
            ("mod 'a', local: false\nmod 'b', local: true, git: 'u'", "a b"),
            ("moduledir File.join('a', 'b')\nmod 'a'\nmod 'b', install_path: 'x' + y", "a@? b@?"),
            ("if x =~ /'/\n  mod 'a'\nelse mod 'b' end\nmod 'c' unless y", "a b c"),
        ] {
            assert_eq!(modules(text), expected, "{text}");
        }
    }

    #[test]
    fn a_computed_name_may_be_any_word_of_the_file_or_come_from_another() {
        for (text, is_partial) in [
            ("%w[ntp apt].each { |name| mod \"acme/#{name}\" }", false),
            ("def ours(name)\n  mod name\nend\nours 'acme-ntp'", false),
            ("mod 'ntp', git: ENV['URL']", false),
            ("mod 'ntp'\neval File.read('Puppetfile.more')", true),
            ("YAML.load_file('ntp').each { |name| mod name }", true),
        ] {
            let puppetfile = Puppetfile::parse(text.as_bytes());
            assert!(
                puppetfile.modules.contains_key("ntp") && !puppetfile.modules.contains_key("ssh")
            );
            assert_eq!(puppetfile.is_partial, is_partial, "{text}");
        }
    }

    #[test]
    fn fuzz_no_line_hides_a_module_two_lines_below_it() {
        let pieces: Vec<_> =
            "mod|moduledir| |'|\"|#|{|}|(|)|,|:|::|=>|=|\\|é|a|;|\r|local|install_path"
                .split('|')
                .collect();
        let mut rng = fastrand::Rng::with_seed(3);
        for _ in 0..20_000 {
            let line: String =
                (0..rng.usize(..12)).map(|_| pieces[rng.usize(..pieces.len())]).collect();
            let text = format!("{line}\n;\nmod 'last'");
            assert!(Puppetfile::parse(text.as_bytes()).modules.contains_key("last"), "{text:?}");
        }
    }
}
