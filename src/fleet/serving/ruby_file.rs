//! What a Ruby file leaves behind in JRuby, as far as its text shows.
//!
//! Blocks are told by their indentation. That takes some prose for code, which can only make a file
//! look less safe than it is.

/// What Puppet loads a file as.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// Each environment evaluates its own copy, so only the constants in it are shared.
    Function,
    /// A resource type, which a JRuby loads once.
    Type,
    /// A provider or a fact, whose methods run only on agents.
    ForAgents,
    /// Anything else, which is loaded once for each path that it is required by.
    Helper,
}

/// The facts about one file that decide whether releases can share a JRuby.
#[derive(Default)]
pub(super) struct RubyFile {
    /// The constants and methods that it defines for all environments, by their full names.
    pub members: Vec<String>,
    /// Its statements that load other files.
    pub requires: Vec<String>,
    /// Its lines that have a string, if it reads files. They may name the folders that it reads.
    pub paths: Vec<String>,
    /// Whether it goes on using the place that it was loaded from.
    pub uses_its_path: bool,
    /// Whether loading a second copy may fail, or change what the first one does.
    pub loads_only_once: bool,
}

const OWN_PATH: [&str; 5] =
    ["__FILE__", "__dir__", "require_relative", "source_location", "caller_locations"];
const READS: [&str; 8] =
    [".read", ".binread", ".open", ".foreach", "File.new", "load_file", "Dir.", "Dir["];
const UNREPEATABLE: [&str; 6] =
    ["freeze", "prepend", "remove_const", "remove_method", "undef", "undef_method"];

impl RubyFile {
    pub(super) fn read(text: &str, role: Role) -> Self {
        let mut file = Self::default();
        // The constants and the aliased methods so far.
        let (mut assigned, mut aliased) = (Vec::new(), Vec::new());
        for_each_statement(text, |it| {
            if it.loads_code() {
                file.requires.push(it.text.to_owned());
            }
            let is_in_class = it.around.iter().any(|outer| opened_class(outer).is_some());
            let constant = it
                .assigned()
                .filter(|name| is_constant(name) || name.starts_with('$') && it.runs_at_once());
            let is_private = role == Role::Function && !is_in_class && constant.is_none();
            file.loads_only_once |= it.superclass().is_some_and(|superclass| {
                superclass != name_at(superclass) || assigned.contains(&superclass)
            });
            if is_private {
                return;
            }
            let method = it.text.strip_prefix("def ").map(name_at);
            let owned_method = method.filter(|_| is_in_class || it.around.is_empty());
            if let Some(member) = constant.or(owned_method) {
                let classes = it.around.iter().filter_map(|outer| opened_class(outer));
                file.members.push(classes.chain([member]).collect::<Vec<_>>().join("::"));
            }
            assigned.extend(constant);
            file.uses_its_path |= role != Role::ForAgents && it.keeps_own_path();
            if matches!(role, Role::Helper | Role::Function) && !it.is_in_method() {
                // A second load would alias the new method, which then calls itself for ever.
                file.loads_only_once |= method.is_some_and(|name| aliased.contains(&name));
                file.loads_only_once |= it.is_unrepeatable();
                aliased.extend(it.aliased());
            }
        });
        if role != Role::ForAgents && READS.iter().any(|call| text.contains(call)) {
            let code = text.lines().map(str::trim).filter(|line| !line.starts_with('#'));
            file.paths = code.filter(|it| it.contains(['\'', '"'])).map(str::to_owned).collect();
        }
        file
    }
}

/// A line, or a part of one between semicolons.
struct Statement<'text, 'walk> {
    text: &'text str,
    /// The statements that it is nested in or continues, the outermost first.
    around: &'walk [&'text str],
}

fn for_each_statement<'text>(text: &'text str, mut visit: impl FnMut(Statement<'text, '_>)) {
    // The two have one entry for each statement that is open.
    let (mut around, mut indents) = (Vec::new(), Vec::new());
    let mut lines = text.lines();
    while let Some(line) = lines.next() {
        let code = line.trim_start();
        let indent = line.len() - code.len();
        if code.is_empty() || code.starts_with('#') {
            continue;
        }
        let is_clause = ["else", "elsif", "ensure", "rescue", "when"].contains(&name_at(code));
        let open = indents.partition_point(|&outer| outer < indent + usize::from(is_clause));
        around.truncate(open);
        indents.truncate(open);
        let code = code.split(" # ").next().unwrap_or(code);
        let mut parts = code.split(';').map(str::trim).peekable();
        while let Some(text) = parts.next() {
            if text == "end" {
                let open = open.max(around.len().saturating_sub(1));
                around.truncate(open);
                indents.truncate(open);
                continue;
            }
            visit(Statement { text, around: &around });
            let opens = ["class", "def", "module"].contains(&name_at(text));
            if opens || parts.peek().is_none() && !is_clause {
                around.push(text);
                indents.push(indent);
            }
        }
        if let Some(tag) = heredoc_tag(code)
            && lines.clone().any(|line| line.trim() == tag)
        {
            let body = lines.by_ref().take_while(|line| line.trim() != tag);
            // Only what it interpolates is code.
            for text in body.filter_map(|line| line.get(line.find("#{")?..)) {
                visit(Statement { text, around: &around });
            }
        }
    }
}

impl<'text> Statement<'text, '_> {
    fn is_in_method(&self) -> bool {
        self.around.iter().any(|outer| name_at(outer) == "def")
    }

    fn loads_code(&self) -> bool {
        let loads = |text: &&str| {
            ["load", "require", "require_relative"].contains(&name_at(text))
                || ["$LOAD_PATH", "$:", "| require"].iter().any(|it| text.contains(it))
        };
        loads(&self.text) || self.around.iter().any(loads)
    }

    /// Whether it uses the file's path for more than loading other files straight away.
    fn keeps_own_path(&self) -> bool {
        // The first three only label code or tell a script from a library. No server runs Windows.
        let is_harmless = ["__LINE__", "$0", "$PROGRAM_NAME", "== 'windows'"];
        OWN_PATH.iter().any(|word| self.text.contains(word))
            && !is_harmless.iter().any(|word| self.text.contains(word))
            && (self.is_in_method() || !self.loads_code())
    }

    /// The name that it assigns to with `=` or `||=`.
    fn assigned(&self) -> Option<&'text str> {
        let name = name_at(self.text);
        let value = self.text[name.len()..].trim_start().trim_start_matches("||").strip_prefix('=');
        value.is_some_and(|value| !value.starts_with(['=', '~', '>'])).then_some(name)
    }

    fn superclass(&self) -> Option<&'text str> {
        let after_name = self.text.split_once(opened_class(self.text)?)?.1;
        after_name.trim_start().strip_prefix('<').map(str::trim)
    }

    /// The method that it gives a second name.
    fn aliased(&self) -> Option<&'text str> {
        let mut words = self.text.split([' ', ',', ':', '(', ')', '\'', '"']);
        words.next().filter(|word| ["alias", "alias_method"].contains(word))?;
        words.filter(|word| !word.is_empty()).nth(1).map(name_at)
    }

    /// Whether it is in no method or block, and so runs as the file loads.
    fn runs_at_once(&self) -> bool {
        let openers = ["begin", "class", "if", "module", "unless"];
        self.around.iter().all(|outer| openers.contains(&name_at(outer)))
    }

    /// Whether it changes or tests, as the file loads, something that an earlier load has changed.
    fn is_unrepeatable(&self) -> bool {
        if !self.runs_at_once() || self.loads_code() || self.assigned().is_some() {
            return false;
        }
        let name = name_at(self.text);
        let rest = self.text[name.len()..].trim_start();
        let is_changed = name.contains('.') || rest.starts_with("<<") || rest.starts_with("+=");
        // What is registered with Puppet replaces what had its name.
        let is_puppets = name.starts_with("Puppet::") || name.starts_with("Puppet.");
        let outlives_load = name.starts_with(['@', '$']) || is_constant(name) && !is_puppets;
        let refuses_second_load = ["fail", "raise"].contains(&name)
            && self.around.iter().chain([&self.text]).any(|it| it.contains("defined?"));
        UNREPEATABLE.contains(&name.trim_start_matches("self."))
            || outlives_load && is_changed
            || refuses_second_load
    }
}

/// The word that ends the here document which `line` begins.
fn heredoc_tag(line: &str) -> Option<&str> {
    let rest = line.split_once("<<")?.1.trim_start_matches(['-', '~', '\'', '"']);
    rest.split(|c: char| !c.is_alphanumeric() && c != '_').next().filter(|tag| !tag.is_empty())
}

/// The name at the start of `text`, with any receiver, as in `Foo::Bar.baz`.
fn name_at(text: &str) -> &str {
    let is_in_name = |c: char| c.is_alphanumeric() || "_:.@$?!".contains(c);
    text.split(|c| !is_in_name(c)).next().unwrap_or_default()
}

fn is_constant(name: &str) -> bool {
    name.trim_start_matches("::").starts_with(char::is_uppercase)
}

/// The class or module whose definition `statement` begins.
fn opened_class(statement: &str) -> Option<&str> {
    let rest = statement.strip_prefix("class ").or(statement.strip_prefix("module "))?;
    Some(name_at(rest.trim_start()).trim_start_matches("::")).filter(|name| is_constant(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn helper(text: &str) -> RubyFile {
        RubyFile::read(text, Role::Helper)
    }

    #[test]
    fn a_path_that_is_used_only_to_load_code_at_once_is_not_kept() {
        for (text, is_kept) in [
            ("require_relative 'a'", false),
            ("require File.join(\n  File.dirname(__FILE__), 'a')", false),
            ("$LOAD_PATH.unshift(File.dirname(__FILE__))", false),
            ("Dir[\"#{__dir__}/*.rb\"].each { |file| require file }", false),
            ("module A\n  # __dir__\n  class_eval CODE, __FILE__, __LINE__\nend", false),
            ("module A; def self.a; 1; end; require_relative 'b'; end", false),
            ("module A\n  DIR = __dir__\nend", true),
            ("A = YAML.load File.read(\"#{__dir__}/a\")", true),
            ("module A; def self.a; File.read(File.join(__dir__, 'a')); end; end", true),
            ("A = <<~TEXT\nin #{__dir__}\nTEXT", true),
            ("def a\n  1\nrescue A\n  require_relative 'b'\nend", true),
            ("autoload :A, File.expand_path('a', __dir__)", true),
        ] {
            assert_eq!(helper(text).uses_its_path, is_kept, "{text}");
        }
    }

    #[test]
    fn only_declarations_are_safe_to_load_again() {
        for (text, is_safe) in [
            ("class A < Puppet::Error # why (not)\n  attr_reader :a\n  B = [].freeze\nend", true),
            ("class A\n  class << self\n    def a\n      LIST << 1\n    end\n  end\nend", true),
            ("class A\n  def a; end\n  alias b a\nend", true),
            ("desc <<-'DOC'\nclass A < B()\nDOC\nraise LoadError unless a", true),
            ("raise 'twice' if defined?(A)", false),
            ("Puppet.features.add(:a)", true),
            ("class Pair < Struct.new(:a); end", false),
            ("module A; class B<DelegateClass(Array); end; end", false),
            ("Base = Class.new\nclass A < Base\nend", false),
            ("class String\n  alias_method :old, :upcase\n  def upcase; old; end\nend", false),
            ("module A\n  LIST ||= []\n  LIST << 1\nend", false),
            ("module A\n  @count += 1\nend", false),
            ("Registry.add(:a)", false),
            ("module A\n  def self.a; end\n  freeze\nend", false),
        ] {
            assert_eq!(!helper(text).loads_only_once, is_safe, "{text}");
        }
    }

    #[test]
    fn a_member_has_one_name_however_it_is_written() {
        for text in [
            "module A\n  module B\n    C = 1\n    def self.d(e)\n    end\n  end\nend",
            "module A; module Z; end; module B; C = 1; def self.d; end; end; end",
            "module ::A::B\r\n\tC ||= 1\r\n\tdef self.d = 1\r\nend",
        ] {
            assert_eq!(helper(text).members, ["A::B::C", "A::B::self.d"], "{text}");
        }
    }

    #[test]
    fn a_function_shares_only_its_constants() {
        let function = |body: &str| {
            let text = format!("Puppet::Functions.create_function(:a) do\n  {body}\nend");
            let file = RubyFile::read(&text, Role::Function);
            (file.members, file.uses_its_path)
        };
        assert_eq!(function("def a; File.read(__dir__); end"), (vec![], false));
        assert_eq!(function("DIR = __dir__"), (vec!["DIR".to_owned()], true));
    }

    #[test]
    fn no_text_is_a_problem() {
        let pieces = [
            "class ", "def ", "end", ";", "\n", " ", "é", "A", "::", "<", "=", "#", "else", "<<",
            "#{",
        ];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let text: String = (0..12).map(|_| pieces[random.usize(..pieces.len())]).collect();
            assert!(!helper(&text).uses_its_path);
        }
    }
}
