//! What a Ruby file leaves behind in JRuby, as far as its text shows.
//!
//! Blocks are told by their indentation. That takes some prose for code, which can only make a file
//! look less safe than it is.

use std::collections::BTreeSet;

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
    /// The classes and modules that it gives more than constants, by their full names.
    pub classes: BTreeSet<String>,
    /// Its statements that load other files.
    pub requires: Vec<String>,
    /// Its lines that have a string, if it reads files. They may name the folders that it reads.
    pub paths: Vec<String>,
    /// The classes that its own inherit from, without their namespaces.
    pub superclasses: Vec<String>,
    /// Whether it reads files on a server.
    pub reads: bool,
    /// Whether a call can leave something in it for later compiles, as a cache does.
    pub has_state: bool,
    /// Whether that state may be a path, as opposed to a file's content.
    pub keeps_values: bool,
    /// Whether it goes on using the place that it was loaded from.
    pub uses_its_path: bool,
    /// Whether loading a second copy may fail, or change what the first one does.
    pub loads_only_once: bool,
    /// Whether it changes a class that environments use without loading this file.
    pub patches: bool,
}

const OWN_PATH: [&str; 5] =
    ["__FILE__", "__dir__", "require_relative", "source_location", "caller_locations"];
const READS: [&str; 8] =
    [".read", ".binread", ".open", ".foreach", "File.new", "load_file", "Dir.", "Dir["];
const UNREPEATABLE: [&str; 6] =
    ["freeze", "prepend", "remove_const", "remove_method", "undef", "undef_method"];
/// The methods that add to the collection on which they are called.
const ADDING: [&str; 8] =
    ["add", "append", "concat", "merge!", "push", "store", "unshift", "update"];
/// The classes of Ruby and Puppet that any compile may use.
const BUILT_IN: &str = "Array BasicObject Class Comparable Dir Enumerable FalseClass File Float \
    Hash Hiera IO IPAddr Integer JSON Kernel Math Module NilClass Numeric Object Psych Puppet \
    Puppet::Parameter Puppet::Property Puppet::Type Puppet::Util Range Regexp Set String Struct \
    Symbol Time TrueClass URI YAML";
/// The same, for those whose inner classes count too.
const BUILT_IN_NAMESPACES: &str = "Puppet::Node Puppet::Parser::AST Puppet::Parser::Compiler \
    Puppet::Parser::Resource Puppet::Parser::Scope Puppet::Parser::TemplateWrapper Puppet::Pops \
    Puppet::Resource";
/// The methods that change the class on which they are called.
const PATCHING: &str = "alias_method class_eval class_exec const_set define_method \
    define_singleton_method extend include instance_eval module_eval prepend remove_method send \
    singleton_class undef_method";

impl RubyFile {
    pub(super) fn read(text: &str, role: Role) -> Self {
        let mut file = Self::default();
        let mut aliased = Vec::new();
        let mut state = State::default();
        for_each_statement(text, |it| {
            if it.loads_code() {
                file.requires.push(it.text.to_owned());
            }
            file.patches |= it.is_patch();
            let is_in_class = it.classes().next().is_some();
            let constant = it
                .assigned()
                .filter(|name| is_constant(name) || name.starts_with('$') && it.runs_at_once());
            let is_private = role == Role::Function && !is_in_class && constant.is_none();
            match it.superclass() {
                Some(name) if is_constant(name) && name == name_at(name) && !name.contains('.') => {
                    file.superclasses.push(last_part(name).to_owned());
                }
                // An expression may give another class each time.
                Some(_) => file.loads_only_once = true,
                None => {}
            }
            if is_private {
                return;
            }
            file.classes.extend(it.changed_class());
            let method = it.method();
            let owned_method = method.filter(|_| is_in_class || it.around.is_empty());
            if let Some(member) = constant.or(owned_method) {
                // Inside `class << self`, the same method has no receiver.
                let member = member.trim_start_matches("self.");
                file.members.push(it.classes().chain([member]).collect::<Vec<_>>().join("::"));
            }
            if role == Role::Helper {
                state.note(&it);
            }
            file.uses_its_path |= role != Role::ForAgents && it.keeps_own_path();
            if matches!(role, Role::Helper | Role::Function) && !it.is_in_method() {
                // A second load would alias the new method, which then calls itself for ever.
                let defined = method.or(it.arguments_of(&["define_method"]).next());
                file.loads_only_once |= defined.is_some_and(|name| aliased.contains(&name));
                file.loads_only_once |= it.is_unrepeatable();
                aliased.extend(it.arguments_of(&["alias", "alias_method"]).nth(1));
            }
        });
        file.has_state = state.lasting().next().is_some();
        file.keeps_values = state.lasting().any(|it| !it.is_content);
        file.uses_its_path |= state.holds_path();
        file.reads = role != Role::ForAgents && READS.iter().any(|call| text.contains(call));
        if file.reads {
            let code = text.lines().map(str::trim).filter(|line| !line.starts_with('#'));
            file.paths = code.filter(|it| it.contains(['\'', '"'])).map(str::to_owned).collect();
        }
        file
    }

    /// Its members without their namespaces. A class among them is made anew by each load.
    pub(super) fn short_members(&self) -> impl Iterator<Item = &str> {
        self.members.iter().map(|name| last_part(name))
    }
}

/// What the calls of a helper store.
#[derive(Default)]
struct State<'text> {
    stores: Vec<Store<'text>>,
    /// Whether an object of its classes may outlive the compile that uses it.
    shares_object: bool,
    /// What is given to each call that reads a file or builds a path.
    opened: Vec<&'text str>,
}

struct Store<'text> {
    /// The variable or constant.
    name: &'text str,
    is_of_object: bool,
    /// Whether what is stored has been read from a file, and so is no path.
    is_content: bool,
}

impl<'text> State<'text> {
    fn note(&mut self, statement: &Statement<'text, '_>) {
        let text = statement.text;
        if let Some(name) = statement.stored_in() {
            let is_own_variable = name.starts_with('@') && !name.starts_with("@@");
            let is_of_object = is_own_variable && statement.is_in_object();
            let is_content = READS.iter().any(|call| text.contains(call));
            self.stores.push(Store { name, is_of_object, is_content });
        }
        self.shares_object |= statement.shares_object();
        let calls = READS.iter().chain(&["File.join"]).filter_map(|call| text.split_once(call));
        self.opened.extend(calls.filter_map(|(_, rest)| rest.split([')', '|']).next()));
    }

    /// The stores that later compiles see.
    fn lasting(&self) -> impl Iterator<Item = &Store<'text>> {
        self.stores.iter().filter(|it| self.shares_object || !it.is_of_object)
    }

    /// Whether one of those is used as a path.
    fn holds_path(&self) -> bool {
        let is_opened = |name| self.opened.iter().any(|it| it.contains(name));
        self.lasting().any(|it| !it.is_content && is_opened(it.name))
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

    /// The classes and modules that it is in, the outermost first.
    fn classes(&self) -> impl Iterator<Item = &'text str> {
        self.around.iter().filter_map(|outer| opened_class(outer))
    }

    /// The class or module whose behaviour it may change, as a statement of that one's body.
    fn changed_class(&self) -> Option<String> {
        let class = self.classes().collect::<Vec<_>>().join("::");
        // Every module's types and functions may be written inside these.
        let is_common = ["", "Puppet", "Puppet::Parser::Functions"].contains(&&*class);
        let word = name_at(self.text);
        let is_inert = ["", "else", "end", "rescue"].contains(&word)
            || is_plain_opener(self.text)
            || self.loads_code()
            || self.assigned().is_some_and(is_constant);
        (self.runs_at_once() && !is_common && !is_inert).then_some(class)
    }

    /// The method that it defines, with any receiver.
    fn method(&self) -> Option<&'text str> {
        self.text.strip_prefix("def ").map(name_at)
    }

    fn loads_code(&self) -> bool {
        loads_code(self.text) || self.around.iter().any(|outer| loads_code(outer))
    }

    /// Whether it is in a method, or in a block that may be kept and called later.
    fn may_run_later(&self) -> bool {
        let runs_now = |outer: &&str| {
            is_plain_opener(outer)
                || loads_code(outer)
                || name_at(outer) != "def" && (outer.contains(".each") || outer.contains("newtype"))
        };
        !self.around.iter().all(runs_now)
    }

    /// Whether it changes a built-in class, or any class from outside that class's definition.
    fn is_patch(&self) -> bool {
        let class = self.classes().collect::<Vec<_>>().join("::");
        let is_patching = |call: &str| PATCHING.split(' ').any(|it| it == call);
        if let Some(method) = self.method() {
            let receiver = method.split_once('.').map(|(receiver, _)| receiver);
            let is_foreign = receiver.is_some_and(|it| is_constant(it) && !class.ends_with(it));
            // A method in a block belongs to whatever the block is given to.
            return is_foreign
                || self.text.starts_with("def (")
                || self.runs_at_once() && is_built_in(&class);
        }
        match name_at(self.text).split_once('.') {
            Some((receiver, calls)) => is_constant(receiver) && calls.split('.').any(is_patching),
            None => {
                let call = name_at(self.text);
                (call == "alias" || is_patching(call)) && self.runs_at_once() && is_built_in(&class)
            }
        }
    }

    /// Whether it uses the file's path for more than loading other files straight away.
    fn keeps_own_path(&self) -> bool {
        // The first three only label code or tell a script from a library. No server runs Windows.
        let is_harmless = ["__LINE__", "$0", "$PROGRAM_NAME", "== 'windows'"];
        OWN_PATH.iter().any(|word| self.text.contains(word))
            && !is_harmless.iter().any(|word| self.text.contains(word))
            && (self.may_run_later() || !self.loads_code())
    }

    /// Whether its `@name` is that of one object, as opposed to that of a class or a module.
    fn is_in_object(&self) -> bool {
        let is_of_class = |it: &&str| {
            it.starts_with("class <<")
                || it.strip_prefix("def ").is_some_and(|it| name_at(it).contains('.'))
        };
        // A module's methods may be its own, through `module_function` or `extend self`.
        self.around.iter().any(|it| it.starts_with("class "))
            && !self.around.iter().chain([&self.text]).any(is_of_class)
    }

    /// Whether it makes an object that all compiles may use.
    fn shares_object(&self) -> bool {
        let is_new = |word: &str| name_at(word).rsplit('.').next() == Some("new");
        self.text == "include Singleton"
            || self.assigned().is_some()
                && !self.may_run_later()
                && self.text.split(' ').any(is_new)
    }

    /// The variable or constant in which it lets a call store something that outlives the call.
    fn stored_in(&self) -> Option<&'text str> {
        if ["attr_accessor", "attr_writer"].contains(&name_at(self.text)) {
            return Some("@");
        }
        let is_flag = ["= true", "= false", "= nil"].iter().any(|it| self.text.ends_with(it));
        if is_flag || !self.may_run_later() {
            return None;
        }
        let is_variable = |name: &&str| name.starts_with(['@', '$']);
        // It may follow `return`, or stand in brackets or a block.
        let starts = self.text.match_indices([' ', '(']).map(|(at, _)| at + 1);
        let parts = [0].into_iter().chain(starts).map(|at| &self.text[at..]);
        parts.filter(|text| is_variable(text) || is_constant(text)).find_map(|text| {
            let part = Statement { text, around: self.around };
            part.assigned().filter(is_variable).or(part.filled())
        })
    }

    /// The collection that it adds to, as with `LIST << 1` or `CACHE[key] ||= 1`.
    fn filled(&self) -> Option<&'text str> {
        let name = name_at(self.text);
        let rest = &self.text[name.len()..];
        match name.rsplit_once('.') {
            Some((receiver, call)) if ADDING.contains(&call) => Some(receiver),
            _ if rest.starts_with('[') => {
                rest.split(']').skip(1).any(is_assignment).then_some(name)
            }
            _ => rest.trim_start().starts_with("<<").then_some(name),
        }
    }

    /// The name that it assigns to with `=` or `||=`.
    fn assigned(&self) -> Option<&'text str> {
        let name = name_at(self.text);
        is_assignment(&self.text[name.len()..]).then_some(name)
    }

    fn superclass(&self) -> Option<&'text str> {
        let after_name = self.text.split_once(opened_class(self.text)?)?.1;
        after_name.trim_start().strip_prefix('<').map(str::trim)
    }

    /// The names that it gives to one of `calls`, if it starts with that.
    fn arguments_of(&self, calls: &[&str]) -> impl Iterator<Item = &'text str> + use<'text> {
        let call = name_at(self.text);
        let rest = if calls.contains(&call) { &self.text[call.len()..] } else { "" };
        let words = rest.split([' ', ',', ':', '(', ')', '\'', '"']);
        words.filter(|word| !word.is_empty()).map(name_at)
    }

    /// Whether it is in no method or block, and so runs as the file loads.
    fn runs_at_once(&self) -> bool {
        self.around.iter().all(|outer| is_plain_opener(outer))
    }

    /// Whether it changes or tests, as the file loads, something that an earlier load has changed.
    fn is_unrepeatable(&self) -> bool {
        if self.may_run_later() || self.loads_code() || self.assigned().is_some() {
            return false;
        }
        let name = name_at(self.text);
        let rest = self.text[name.len()..].trim_start();
        let is_changed = name.contains('.') || rest.starts_with("<<") || rest.starts_with("+=");
        // What is registered with Puppet replaces what had its name.
        let is_puppets =
            name.starts_with("Puppet.") || name.starts_with("Puppet::") && self.filled().is_none();
        let outlives_load = name.starts_with(['@', '$']) || is_constant(name) && !is_puppets;
        let refuses_second_load = ["fail", "raise"].contains(&name)
            && self.around.iter().chain([&self.text]).any(|it| it.contains("defined?"));
        name.split('.').any(|call| UNREPEATABLE.contains(&call))
            || outlives_load && is_changed
            || refuses_second_load
    }
}

/// Whether `rest`, which follows a name, starts with `=` or `||=`.
fn is_assignment(rest: &str) -> bool {
    let value = rest.trim_start().trim_start_matches("||").strip_prefix('=');
    value.is_some_and(|value| !value.starts_with(['=', '~', '>']))
}

fn loads_code(statement: &str) -> bool {
    ["load", "require", "require_relative"].contains(&name_at(statement))
        || ["$LOAD_PATH", "$:", "| require"].iter().any(|it| statement.contains(it))
}

/// Whether what is nested in `statement` runs straight away, and at most once.
fn is_plain_opener(statement: &str) -> bool {
    ["begin", "case", "class", "if", "module", "unless"].contains(&name_at(statement))
}

fn is_built_in(class: &str) -> bool {
    let is_within = |namespace| {
        class.strip_prefix(namespace).is_some_and(|rest| rest.is_empty() || rest.starts_with("::"))
    };
    BUILT_IN.split(' ').any(|it| it == class) || BUILT_IN_NAMESPACES.split(' ').any(is_within)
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

fn last_part(name: &str) -> &str {
    name.rsplit("::").next().unwrap_or(name)
}

fn is_constant(name: &str) -> bool {
    name.trim_start_matches("::").starts_with(char::is_uppercase)
}

/// The class or module whose definition `statement` begins.
fn opened_class(statement: &str) -> Option<&str> {
    let rest = statement.strip_prefix("class ").or(statement.strip_prefix("module "))?;
    let rest = rest.trim_start_matches([' ', '<']);
    Some(name_at(rest).trim_start_matches("::")).filter(|name| is_constant(name))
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
            ("%w[a b].each do |it|\n  require_relative it\nend", false),
            ("define_method(:a) do\n  require_relative 'b'\nend", true),
            ("private_class_method def self.a\n  require_relative 'b'\nend", true),
            ("newtype(:a) do\n  validate do\n    require_relative 'b'\n  end\nend", true),
            ("def A.b(c)\n  @path ||= c\n  File.read(@path)\nend", true),
            ("def A.b(c)\n  @texts ||= {}\n  @texts[c] ||= File.read(c)\nend", false),
            ("class A\n  def b(c); @path = c; File.read(@path); end\nend", false),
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
            ("class A < Class.new; end", false),
            ("base = Struct.new(:a)\nclass A < base\nend", false),
            ("class A <\n  Struct.new(:a)\nend", false),
            ("class String\n  alias_method :old, :upcase\n  def upcase; old; end\nend", false),
            ("module A\n  LIST ||= []\n  LIST << 1\nend", false),
            ("module A\n  @count += 1\nend", false),
            ("Registry.add(:a)", false),
            ("LIST ||= []\n%w[a].each do |it|\n  LIST << it\nend", false),
            ("Puppet::Util::LIST << 1", false),
            ("Puppet::Util::LIST.push(1)", false),
            ("Puppet::Parser::Scope.prepend(Module.new do\nend)", false),
            ("class A\n  alias_method :old, :b\n  define_method(:b) { old }\nend", false),
            ("module A\n  def self.a; end\n  freeze\nend", false),
        ] {
            assert_eq!(!helper(text).loads_only_once, is_safe, "{text}");
        }
    }

    #[test]
    fn state_is_what_a_call_leaves_outside_its_own_object() {
        for (body, has_state) in [
            ("def self.a\n    @a ||= 1\n  end", true),
            ("def self.a(b); return @a[b] = 1; end", true),
            ("class << self\n    attr_writer :a\n  end", true),
            ("def a; @@a = 1; end", true),
            ("def a(b); ($a ||= {})[b]; end", true),
            ("def a(b); CACHE[b[0]] ||= 1; end", true),
            ("def a(b); LIST.push(b); end", true),
            ("def a(b); @a = b; @list << b; end", false),
            ("attr_accessor :a", false),
            ("include Singleton\n  def a(b); @a ||= b; end", true),
            ("def a(b); @a ||= b; end\n  ONLY = new", true),
            ("@a = 1", false),
            ("def self.a; @@ready = true; end", false),
            ("def self.a(b); c = {}; c[b] = TABLE[b] == @a; end", false),
        ] {
            assert_eq!(helper(&format!("class A\n  {body}\nend")).has_state, has_state, "{body}");
        }
        assert!(helper("module A\n  extend self\n  def a; @a ||= 1; end\nend").has_state);
    }

    #[test]
    fn a_member_has_one_name_however_it_is_written() {
        for text in [
            "module A\n  module B\n    C = 1\n    def self.d(e)\n    end\n  end\nend",
            "module A; module Z; end; module B; C = 1; def self.d; end; end; end",
            "module ::A::B\r\n\tC ||= 1\r\n\tdef self.d = 1\r\nend",
            "module A::B\n  C = 1\n  class << self\n    def d; end\n  end\nend",
        ] {
            assert_eq!(helper(text).members, ["A::B::C", "A::B::d"], "{text}");
        }
    }

    #[test]
    fn a_patch_is_a_change_to_a_class_that_is_not_the_files_own() {
        for (text, patches) in [
            ("class String\n  def upcase; self; end\nend", true),
            ("class ::Hash; alias to_s inspect; end", true),
            ("class Array\n  prepend Sorted\nend", true),
            ("module Puppet\n  class Resource::Catalog\n    def a; end\n  end\nend", true),
            ("Puppet::Resource.class_eval do\n  def a; end\nend", true),
            ("PuppetX::App.singleton_class.prepend(Mine)", true),
            ("def File.read(path); end", true),
            ("def (A::B).c; end", true),
            ("class << File\n  def read(path); end\nend", true),
            ("module A\n  class String\n    def a; end\n  end\n  def A.b; end\nend", false),
            ("module Puppet::Util\n  class Ini\n    include A\n    def a; end\n  end\nend", false),
            ("module Puppet\n  Type.newtype(:a) do\n    def a; end\n  end\nend", false),
            ("NAMES.include?(a)", false),
        ] {
            assert_eq!(helper(text).patches, patches, "{text}");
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
            "#{", "[", "]", "(", "@", ".",
        ];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let text: String = (0..12).map(|_| pieces[random.usize(..pieces.len())]).collect();
            assert!(!helper(&text).uses_its_path);
        }
    }
}
