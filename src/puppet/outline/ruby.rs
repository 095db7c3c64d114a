//! What Ruby asks of Puppet and of other Ruby, in a module's `lib` or in an ERB template. It is not
//! parsed, but searched for the usual forms, so no reference is more than optional.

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
            search_erb(source, &mut add);
        } else {
            search_ruby(source, &mut add);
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

/// The methods of `scope` by which a template can call what it does not name.
const INDIRECT: [&str; 6] =
    ["send", "__send__", "public_send", "method", "instance_eval", "instance_exec"];

/// A template reaches Puppet through `scope`, and may open files.
fn search_erb(source: &str, add: &mut impl FnMut(ReferenceKind, &str, Span)) {
    for (start, end) in code_of_erb(source) {
        let code = &source[start..end];
        for (at, word) in words(code) {
            let span = Span::new(start + at, start + at + word.len());
            let rest = &code[at + word.len()..];
            if let Some(prefix) = word.strip_suffix("scope") {
                after_scope(&code[..at + prefix.len()], rest, |kind, name| add(kind, name, span));
            } else if opens_file(word, rest) {
                add(ReferenceKind::UnknownFile, "\0", span);
            }
        }
    }
}

/// `before` and `rest` are the code of a tag round the word `scope`. A template that hands its scope
/// on may use anything.
fn after_scope(before: &str, rest: &str, mut add: impl FnMut(ReferenceKind, &str)) {
    let rest = rest.strip_prefix("()").unwrap_or(rest);
    let is_handed_on = if let Some(rest) = rest.strip_prefix('.') {
        let (word, rest) = rest.split_at(word_end(rest.as_bytes(), 0));
        after_word(word, rest, rest, &mut add);
        INDIRECT.contains(&word) || word == "call_function" && string(rest).is_none()
    } else if let Some(rest) = rest.strip_prefix('[') {
        variable(rest, &mut add);
        false
    } else {
        let next = rest.trim_start_matches(' ');
        before.trim_end_matches(' ').ends_with(['(', ',', '='])
            && (next.starts_with([')', ',', ';', '\n', '\r']) || matches!(next, "" | "-"))
    };
    if is_handed_on {
        add(ReferenceKind::UnknownCode, "\0");
    }
}

/// Each word of some Ruby, with its offset.
fn words(code: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut at = 0;
    std::iter::from_fn(move || {
        while at < code.len() {
            let start = at;
            let end = word_end(code.as_bytes(), start);
            at = end + 1;
            if end > start {
                return Some((start, &code[start..end]));
            }
        }
        None
    })
}

/// Where the Ruby in each tag of a template starts and ends.
pub(super) fn code_of_erb(source: &str) -> impl Iterator<Item = (usize, usize)> {
    let mut end = 0;
    memchr::memmem::find_iter(source.as_bytes(), "<%").filter_map(move |tag| {
        let start = tag + 2;
        if start <= end || source[start..].starts_with(['%', '#']) {
            return None;
        }
        let mut signs = memchr::memchr_iter(b'%', &source.as_bytes()[start..]).map(|it| start + it);
        end = signs.find(|at| source[*at..].starts_with("%>")).unwrap_or(source.len());
        Some((start, end))
    })
}

fn search_ruby(source: &str, add: &mut impl FnMut(ReferenceKind, &str, Span)) {
    let mut end = 0;
    for whole in source.split_inclusive('\n') {
        end += whole.len();
        let line = whole.trim_start();
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        let start = end - line.len();
        let mut add = |kind, name: &str| add(kind, name, Span::new(start, start));
        if let Some(file) = required(line) {
            add(ReferenceKind::Ruby, &file);
        }
        for (at, word) in words(line) {
            let next = at + word.len();
            after_word(word, &line[next..], &source[start + next..], &mut add);
        }
    }
}

/// `rest` is all that follows the word, and `line` is as much of that as is on its line.
fn after_word(word: &str, line: &str, rest: &str, mut add: impl FnMut(ReferenceKind, &str)) {
    use ReferenceKind::Code;
    let argument = || line.starts_with(['(', ' ']).then(|| string(line)).flatten();
    match word {
        "call_function" if line.starts_with('(') || argument().is_some() => {
            let (function, arguments) = string(rest).unwrap_or((HOLE.into(), ""));
            call(&function, arguments, add);
        }
        "call_function_with_scope" if line.starts_with(['(', ' ']) => {
            let rest = line.split_once(',').map_or("", |(scope, _)| &rest[scope.len()..]);
            let (function, arguments) = string(rest).unwrap_or((HOLE.into(), ""));
            call(&function, arguments, add);
        }
        "function_" if line.starts_with("#{") => call("\0", "", add),
        // These are Puppet's own ways to its data and its templates.
        "Backend" if line.starts_with(".lookup") => add(ReferenceKind::Key, "\0"),
        "Lookup" | "Invocation" | "LookupAdapter" | "Hiera" | "HieraPuppet"
            if line.starts_with('.') =>
        {
            add(ReferenceKind::Key, "\0")
        }
        "Parser" if line.starts_with("::Resource.new") => {
            let (name, _) = string(&rest["::Resource.new".len()..]).unwrap_or((HOLE.into(), ""));
            add(Code(Kind::Resource), &name);
        }
        "TemplateWrapper" | "EppEvaluator" if line.starts_with('.') => {
            add(ReferenceKind::UnknownCode, "\0")
        }
        _ if opens_file(word, line) => add(ReferenceKind::UnknownFile, "\0"),
        "function" => argument().into_iter().for_each(|it| add(Code(Kind::Function), &it.0)),
        "type" if line.starts_with("(:") => {
            argument().into_iter().for_each(|it| add(Code(Kind::Resource), &it.0))
        }
        "lookupvar" if line.starts_with(['(', ' ']) => variable(line, add),
        _ if word.starts_with("function_")
            && line.trim_start_matches(' ').starts_with(['(', '[']) =>
        {
            call(&word["function_".len()..], rest, add);
        }
        _ if word.ends_with("param") || word.ends_with("type") => {
            let signature = string(line.strip_prefix(':').unwrap_or(line)).unwrap_or_default().0;
            type_names(&signature).for_each(|name| add(Code(Kind::Type), name));
            // Ruby also takes a resource type's name as a string.
            if word == "type" && line.starts_with('(') && !signature.is_empty() {
                add(Code(Kind::Resource), &signature);
            }
        }
        _ => {}
    }
}

/// Whether a word, and the rest of its line, read a file or list a folder.
fn opens_file(word: &str, line: &str) -> bool {
    let methods: &[&str] = match word {
        "load_file" | "safe_load_file" | "unsafe_load_file" | "parse_file" => return true,
        "File" | "IO" | "FileSystem" => &[".read", ".binread", ".open", ".new", ".foreach"],
        "Dir" => &["[", ".glob", ".entries", ".children", ".each_child", ".foreach"],
        _ => return false,
    };
    methods.iter().any(|it| line.starts_with(it))
}

fn variable(arguments: &str, mut add: impl FnMut(ReferenceKind, &str)) {
    if let Some(class) = string(arguments).as_ref().and_then(|it| class_of_variable(&it.0)) {
        add(ReferenceKind::Variable, class);
    }
}

fn call(function: &str, mut arguments: &str, mut add: impl FnMut(ReferenceKind, &str)) {
    add(ReferenceKind::Code(Kind::Function), function);
    if function.starts_with(HOLE) {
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
    let rest = rest.trim_start();
    Some(match inside.split_once("#{") {
        Some((known, _)) => (format!("{known}{HOLE}"), rest),
        None if rest.starts_with(['+', '<']) => (format!("{inside}{HOLE}"), rest),
        None if rest.starts_with(['.', '%']) && !rest.starts_with("%>") => return None,
        None => (inside.to_owned(), rest),
    })
}

/// The pattern of the path below `lib` that a line requires, with a `/` before it and no `.rb`.
fn required(line: &str) -> Option<String> {
    let (word, rest) = line.split_at(word_end(line.as_bytes(), 0));
    if !matches!(word, "require" | "require_relative" | "load") {
        return None;
    }
    let written = rest.split(['\'', '"']).skip(1).step_by(2).last()?;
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
