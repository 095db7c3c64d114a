//! What Ruby asks of Puppet and of other Ruby, in a module's `lib` or in an ERB template. It is not
//! parsed, but searched word by word, so no reference is more than optional. A call whose argument
//! cannot be read gives a wildcard.

use memchr::memmem;

use super::functions::{Arguments, names_of, type_names};
use super::guards::class_of_variable;
use super::references::add_wildcards;
use super::{
    Detail, HOLE, Language, Need, Outline, Reference, ReferenceKind, Section, Text, ruby_variables,
};
use crate::puppet::name::Kind;
use crate::puppet::syntax::{Lines, MAX_NAME_BYTES, Span, word_end};

pub(super) fn read(source: &str, language: Language, detail: Detail) -> Outline {
    let (mut outline, lines) =
        (Outline::default(), once_cell::unsync::Lazy::new(|| Lines::new(source.as_bytes())));
    outline.fill(Section::References, |out| {
        let mut add = |kind: ReferenceKind, name: &str, span: Span| {
            if out.has_room() {
                let name = kind.name(Text::literal(name.into()));
                out.push(&Reference::new(kind, name, lines.location(span), Need::Optional));
            }
        };
        if language == Language::Erb {
            for (start, end) in code_of_erb(source) {
                for_each_word(&source[..end], start, &mut add, in_template);
                // A command in backticks may read any file.
                if source[start..end].contains('`') {
                    add(ReferenceKind::UnknownFile, "\0", Span::new(start, start));
                }
            }
        } else {
            for_each_word(source, 0, &mut add, in_library);
        }
        if !out.has_room() {
            add_wildcards(out);
        }
    });
    if detail == Detail::Whole {
        let locate = |span| lines.location(span);
        outline.fill(Section::Variables, |out| ruby_variables::find(source, language, locate, out));
    }
    outline
}

/// Where the Ruby in each tag of a template starts and ends.
pub(super) fn code_of_erb(source: &str) -> impl Iterator<Item = (usize, usize)> {
    let mut end = 0;
    memmem::find_iter(source.as_bytes(), "<%").filter_map(move |tag| {
        let start = tag + 2;
        if start <= end || source[start..].starts_with(['%', '#']) {
            return None;
        }
        let mut signs = memchr::memchr_iter(b'%', &source.as_bytes()[start..]).map(|it| start + it);
        end = signs.find(|at| source[*at..].starts_with("%>")).unwrap_or(source.len());
        Some((start, end))
    })
}

/// Takes one name that the Ruby uses.
type Add<'a> = dyn FnMut(ReferenceKind, &str) + 'a;

/// One word of some Ruby.
#[derive(Clone, Copy)]
struct Word<'a> {
    text: &'a str,
    /// What stands before it on its line.
    before: &'a str,
    /// What follows it on its line.
    line: &'a str,
    /// All that follows it.
    rest: &'a str,
}

impl Word<'_> {
    /// Whether it seems to stand in the middle of a message or in a comment.
    fn is_prose(self) -> bool {
        let before = &self.before.as_bytes()[self.before.len().saturating_sub(MAX_NAME_BYTES)..];
        let is_open = |quote| before.iter().filter(|it| **it == quote).count() % 2 == 1;
        let is_in_text = is_open(b'\'') || is_open(b'"') || memmem::find(before, b"# ").is_some();
        is_in_text && self.line.starts_with(' ') && memmem::find(before, b"#{").is_none()
    }

    /// Whether it is called with no receiver, and so is no symbol, key or variable.
    fn is_command(self) -> bool {
        self.line.starts_with([' ', '('])
            && !self.line.trim_start().starts_with(['=', '|'])
            && !self.before.ends_with(['.', ':', '@', '$', '-'])
            && !self.is_prose()
    }
}

/// Has `search` look at each word of `source` from `start` on, but for the lines that are comments.
fn for_each_word(
    source: &str,
    start: usize,
    add: &mut impl FnMut(ReferenceKind, &str, Span),
    search: impl Fn(Word<'_>, &mut Add<'_>),
) {
    let mut end = start;
    for whole in source[start..].split_inclusive('\n') {
        end += whole.len();
        let line = whole.trim_ascii_start();
        if line.starts_with('#') {
            continue;
        }
        let line_start = end - line.len();
        let mut at = 0;
        while at < line.len() {
            let next = word_end(line.as_bytes(), at);
            if next > at {
                let rest = &source[line_start + next..];
                let word =
                    Word { text: &line[at..next], before: &line[..at], line: &line[next..], rest };
                let span = Span::new(line_start + at, line_start + next);
                search(word, &mut |kind, name| add(kind, name, span));
            }
            at = next + 1;
        }
    }
}

/// The methods of `scope` by which a template can call what it does not name.
const INDIRECT: [&str; 6] =
    ["send", "__send__", "public_send", "method", "instance_eval", "instance_exec"];

/// A template reaches Puppet through `scope`. One that hands it on may use anything.
fn in_template(word: Word<'_>, add: &mut Add<'_>) {
    if !word.text.trim_end_matches('_').ends_with("scope") {
        return in_any_ruby(word, add);
    }
    let rest = word.rest.strip_prefix("()").unwrap_or(word.rest);
    if let Some(key) = rest.strip_prefix('[') {
        return variable(key, add);
    }
    let next = rest.trim_start_matches(' ');
    let is_handed_on = match next.strip_prefix('.') {
        Some(method) => INDIRECT.contains(&&method[..word_end(method.as_bytes(), 0)]),
        None => {
            let before = word.before.trim_end_matches(' ');
            (before.is_empty() || before.ends_with(['(', ',', '=']))
                && (next.starts_with([')', ',', ';', '\n', '\r']) || matches!(next, "" | "-"))
        }
    };
    if is_handed_on && matches!(word.text, "scope" | "__scope__") {
        add(ReferenceKind::UnknownCode, "\0");
    }
}

/// A module's Ruby also names types, in signatures and to define or to provide them.
fn in_library(word: Word<'_>, add: &mut Add<'_>) {
    use ReferenceKind::Code;
    let Word { text, line, .. } = word;
    if text == "type" && line.starts_with("(:") {
        string(line).inspect(|(name, _)| add(Code(Kind::Resource), name));
    } else if (text.ends_with("param") || text.ends_with("type")) && !text.starts_with("function_")
    {
        let signature = string(line.strip_prefix(':').unwrap_or(line)).unwrap_or_default().0;
        type_names(&signature).for_each(|name| add(Code(Kind::Type), name));
        // Ruby also takes a resource type's name as a string.
        if text == "type" && line.starts_with('(') && !signature.is_empty() {
            add(Code(Kind::Resource), &signature);
        }
    } else {
        in_any_ruby(word, add);
    }
}

/// A method counts whatever it is called on, since a scope may go by any name.
fn in_any_ruby(word: Word<'_>, add: &mut Add<'_>) {
    use ReferenceKind::{Code, Key, UnknownCode};
    let Word { text, before, line, rest } = word;
    match text {
        "call_function" if !word.is_prose() => call_named_by(rest, add),
        "call_function_with_scope" if !word.is_prose() => {
            call_named_by(line.split_once(',').map_or("", |(scope, _)| &rest[scope.len()..]), add);
        }
        "load" if line.starts_with("(:function") => {
            let (function, _) = string(&rest["(:function".len()..]).unwrap_or((HOLE.into(), ""));
            call(&function, "", add);
        }
        "function" if line.starts_with(['(', ' ']) => {
            string(line).inspect(|(name, _)| add(Code(Kind::Function), name));
        }
        "function_" if line.starts_with("#{") => call("\0", "", add),
        "lookupvar" if line.starts_with(['(', ' ']) => variable(line, add),
        // These are Puppet's own ways to its data, its templates and its catalog.
        "Lookup" | "Invocation" | "LookupAdapter" | "Hiera" | "HieraPuppet"
            if line.starts_with('.') =>
        {
            add(Key, "\0");
        }
        "Backend" if line.starts_with(".lookup") => add(Key, "\0"),
        "TemplateWrapper" | "EppEvaluator" | "EvaluatingParser" if line.starts_with('.') => {
            add(UnknownCode, "\0");
        }
        "eval" if word.is_command() => add(UnknownCode, "\0"),
        "evaluate_classes" | "ensure_in_catalog" if before.ends_with('.') => {
            add(Code(Kind::Class), "\0");
        }
        "Parser" if line.starts_with("::Resource.new") => {
            let (name, _) = string(&rest["::Resource.new".len()..]).unwrap_or((HOLE.into(), ""));
            add(Code(Kind::Resource), &name);
        }
        "require" | "require_relative" | "autoload" | "load"
            if word.is_command() && (text != "load" || before.is_empty()) =>
        {
            add(ReferenceKind::Ruby, &required(word).unwrap_or(HOLE.into()));
        }
        "read"
        | "binread"
        | "readlines"
        | "read_preserve_line_endings"
        | "foreach"
        | "load_file"
        | "safe_load_file"
        | "unsafe_load_file"
        | "parse_file"
        | "popen"
        | "capture2"
        | "capture3"
        | "execute"
            if before.ends_with('.') =>
        {
            opened(line, add);
        }
        "open" | "new" if ["File.", "IO.", "FileSystem."].iter().any(|it| before.ends_with(it)) => {
            opened(line, add);
        }
        "Dir"
            if ["[", ".glob", ".entries", ".children", ".each"]
                .iter()
                .any(|it| line.starts_with(it)) =>
        {
            opened(line, add);
        }
        _ if line.trim_start_matches(' ').starts_with(['(', '[']) => {
            text.strip_prefix("function_").inspect(|function| call(function, rest, add));
        }
        _ => {}
    }
}

/// `arguments` are those of a method that reads a file, lists a folder or runs a command.
fn opened(arguments: &str, add: &mut Add<'_>) {
    add(ReferenceKind::UnknownFile, "\0");
    let names = strings(arguments).filter_map(|it| it.rsplit(['/', '}']).next());
    for name in names.filter(|it| it.find('.').is_some_and(|at| at > 0)) {
        add(ReferenceKind::File, &format!("/{name}"));
    }
}

/// The text of the strings on a line, or near the start of a very long one.
fn strings(line: &str) -> impl Iterator<Item = &str> {
    let end = (0..=line.len().min(4 * MAX_NAME_BYTES)).rfind(|it| line.is_char_boundary(*it));
    line[..end.unwrap_or(0)].split(['\'', '"']).skip(1).step_by(2)
}

/// `arguments` are the name of a function, and then that function's own.
fn call_named_by(arguments: &str, add: &mut Add<'_>) {
    let (function, arguments) = string(arguments).unwrap_or((HOLE.into(), ""));
    call(&function, arguments, add);
}

fn variable(arguments: &str, add: &mut Add<'_>) {
    if let Some(class) = string(arguments).as_ref().and_then(|it| class_of_variable(&it.0)) {
        add(ReferenceKind::Variable, class);
    }
}

fn call(function: &str, mut arguments: &str, add: &mut Add<'_>) {
    add(ReferenceKind::Code(Kind::Function), function);
    if function == "call" {
        let (inner, arguments) = string(arguments).unwrap_or((HOLE.into(), ""));
        return call(if inner == "call" { "\0" } else { &inner }, arguments, add);
    } else if function.contains(HOLE) && !function.contains("::") || function.starts_with(HOLE) {
        add(ReferenceKind::Key, "\0");
        add(ReferenceKind::Template, "\0");
    } else if matches!(function, "inline_template" | "inline_epp") {
        add(ReferenceKind::UnknownCode, "\0");
    }
    let Some((kind, which, _)) = names_of(function) else { return };
    // `lookup` takes a list of keys, and `scope` takes all the arguments as a list.
    let opening = arguments.chars().take_while(|c| c.is_whitespace() || "(,[".contains(*c));
    let lists = if function == "lookup" { opening.filter(|c| *c == '[').count() } else { 0 };
    loop {
        let (name, rest) = string(arguments).unwrap_or((HOLE.into(), ""));
        add(kind, &name);
        if kind == ReferenceKind::ClassListKey {
            add(ReferenceKind::Key, &name);
        }
        let may_be_key = lists > 1 || lists == 1 && string(rest).is_some();
        if which == Arguments::First && !may_be_key || !rest.starts_with(',') {
            return;
        }
        arguments = rest;
    }
}

/// The pattern of the Ruby string or symbol that starts an argument, and the text after it.
pub(super) fn string(text: &str) -> Option<(String, &str)> {
    let text = text.trim_start_matches(|c: char| c.is_whitespace() || matches!(c, '(' | '[' | ','));
    if let Some(symbol) = text.strip_prefix(':') {
        let (name, rest) = symbol.split_at(word_end(symbol.as_bytes(), 0));
        return if name.is_empty() { None } else { Some((name.to_owned(), rest.trim_start())) };
    }
    let quote = text.chars().next().filter(|first| matches!(first, '\'' | '"'))?;
    let length = text.bytes().skip(1).take(4 * MAX_NAME_BYTES).position(|it| it == quote as u8)?;
    let (inside, rest) = (&text[1..=length], &text[length + 2..]);
    let is_joined = rest.trim_start_matches(' ').starts_with(['\'', '"']);
    let rest = rest.trim_start();
    Some(match inside.split_once("#{") {
        Some((known, _)) => (format!("{known}{HOLE}"), rest),
        None if rest.starts_with(['+', '<', '\\']) || is_joined => {
            (format!("{inside}{HOLE}"), rest)
        }
        None if rest.starts_with(['.', '%']) && !rest.starts_with("%>") => return None,
        None => (inside.to_owned(), rest),
    })
}

/// The pattern of the path below `lib` that a line requires, with a `/` before it and no `.rb`.
fn required(Word { text: word, line: rest, .. }: Word<'_>) -> Option<String> {
    let written = strings(rest).last()?;
    let known = written.rsplit_once('}').map_or(written, |(_, after)| after);
    let known = known.rsplit_once("./").map_or(known, |(_, after)| after);
    // The path may lead through another module's `lib`.
    let known = known.rsplit_once("/lib/").map_or(known, |(_, after)| after);
    let known = known.strip_suffix(".rb").unwrap_or(known);
    let is_whole = word != "require_relative"
        && rest.trim_start_matches([' ', '(', '\'', '"']).starts_with(known)
        && !known.starts_with('/');
    match written.split_once("#{") {
        Some((before, _)) => Some(format!("{HOLE}{}{HOLE}{known}", before.rsplit("./").next()?)),
        None if is_whole => Some(format!("/{known}")),
        None => Some(format!("{HOLE}/{}", known.trim_start_matches('/'))),
    }
    .filter(|pattern| pattern.contains(|c: char| c.is_ascii_alphanumeric()))
}
