//! A heredoc's opening, `@(TAG:syntax/escapes)`, and the lines that belong to it.

use std::ops::Range;

use super::encoding::{Fault, quote};
use super::lines::Span;
use super::text::Escapes;
use super::words::{is_blank, word_end};

const ALL_ESCAPES: &str = "trnsuL$";

/// What stands between `@(` and `)`.
pub(super) struct Opening<'a> {
    start: usize,
    /// Just past the `)`.
    pub end: usize,
    tag: &'a str,
    pub interpolated: bool,
    pub syntax: &'a str,
    pub escapes: Escapes<'a>,
}

/// The lines of a heredoc.
pub(super) struct Body {
    pub start: usize,
    /// The end of the text, less a line break that `-` removes.
    pub end: usize,
    /// Just past the line with the tag.
    pub resume: usize,
    /// The blanks before the `|`, which each line that starts with them loses.
    pub margin: Span,
}

impl<'a> Opening<'a> {
    /// Reads the opening whose `@` is at `start`.
    pub(super) fn read(source: &'a str, start: usize) -> Result<Opening<'a>, Fault> {
        let fault = |message: &str| Fault::new(start, message);
        let close = source[start..].find(')').ok_or_else(|| fault("this `@(` has no `)`"))?;
        let (tag, syntax, flags) = fields(&source[start..start + close]).ok_or_else(|| {
            fault("a heredoc opens as `@(TAG)`, `@(\"TAG\")` or `@(TAG:syntax/escapes)`")
        })?;

        let tag = strip(tag);
        let quoted = tag.strip_prefix('"').and_then(|tag| tag.strip_suffix('"'));
        let tag = quoted.map_or(tag, strip);
        if tag.is_empty() {
            return Err(fault("this heredoc's tag is empty; write one, as in `@(END)`"));
        }
        let escapes = match flags {
            None => Escapes::NONE,
            Some("") => Escapes(ALL_ESCAPES),
            Some(flags) => Escapes(flags),
        };
        let repeated = |(index, flag)| escapes.0[..index].contains(flag);
        if !escapes.0.chars().all(|flag| ALL_ESCAPES.contains(flag))
            || escapes.0.char_indices().any(repeated)
        {
            return Err(fault(
                "a heredoc's escapes are `t`, `r`, `n`, `s`, `u`, `L` and `$`, each once at most",
            ));
        }
        let (end, interpolated) = (start + close + 1, quoted.is_some());
        Ok(Opening { start, end, tag, interpolated, syntax, escapes })
    }

    /// Finds the text, which follows that of an `earlier` heredoc on this line, or else the line.
    pub(super) fn body(&self, source: &'a str, earlier: Option<usize>) -> Result<Body, Fault> {
        let next_line = || source[self.end..].find('\n').map(|gap| self.end + gap + 1);
        let start = earlier.or_else(next_line).unwrap_or(source.len());
        let mut end = start;
        for line in source[start..].split_inclusive('\n') {
            if let Some((margin, trimmed)) = self.closed_by(line) {
                let (resume, margin) =
                    (end + line.len(), Span::new(end + margin.start, end + margin.end));
                if trimmed && let Some(text) = source[start..end].strip_suffix('\n') {
                    end = start + text.strip_suffix('\r').unwrap_or(text).len();
                }
                return Ok(Body { start, end, resume, margin });
            }
            end += line.len();
        }
        let message =
            format!("this heredoc is never closed; end it with a line {}", quote(self.tag));
        Err(Fault::new(self.start, message))
    }

    /// The margin, and whether the last line break goes, if this line closes the heredoc. By an
    /// accident of Puppet's, any line that ends with the tag does.
    fn closed_by(&self, line: &'a str) -> Option<(Range<usize>, bool)> {
        let line = line.strip_suffix('\n').unwrap_or(line);
        let line = line.strip_suffix('\r').unwrap_or(line);
        // The tag itself may end with a blank from beyond ASCII.
        let core = self.tag.trim_end_matches(is_blank);
        let before = line.trim_end_matches(is_blank).strip_suffix(core)?;
        if !line[before.len()..].starts_with(self.tag) {
            return None;
        }
        let before = before.trim_end_matches(is_blank);
        let dashed = before.strip_suffix('-').map(|rest| rest.trim_end_matches(is_blank));
        let margin = dashed.unwrap_or(before).strip_suffix('|').unwrap_or("");
        Some((margin.trim_end_matches(is_blank).len()..margin.len(), dashed.is_some()))
    }
}

fn strip(tag: &str) -> &str {
    tag.trim_matches(['\0', '\t', '\n', '\x0b', '\x0c', '\r', ' '])
}

/// Splits an opening without its `)` into tag, syntax and escape flags. By an accident of Puppet's,
/// a malformed opening is saved by a later `@(` inside it.
fn fields(mut opening: &str) -> Option<(&str, &str, Option<&str>)> {
    loop {
        let inside = &opening[opening.find("@(")? + 2..];
        let (tag, rest) =
            inside.split_at(inside.find([':', '/', '\r', '\n']).unwrap_or(inside.len()));
        if !tag.is_empty()
            && let Some((syntax, flags)) = options(rest)
        {
            return Some((tag, syntax, flags));
        }
        opening = rest;
    }
}

fn options(mut rest: &str) -> Option<(&str, Option<&str>)> {
    let mut syntax = "";
    if let Some(after) = rest.strip_prefix(':') {
        (syntax, rest) = word_with(after.trim_start_matches(is_blank), b'+');
        if syntax.len() < 2 || !syntax.as_bytes()[0].is_ascii_lowercase() {
            return None;
        }
    }
    let flags = rest.strip_prefix('/').map(|after| word_with(after, b'$'));
    flags
        .map_or(rest, |(_, rest)| rest)
        .is_empty()
        .then_some((syntax, flags.map(|(flags, _)| flags)))
}

/// Splits off a word that may also hold `extra`, and drops the blanks after it.
fn word_with(text: &str, extra: u8) -> (&str, &str) {
    let mut end = word_end(text.as_bytes(), 0);
    while text.as_bytes().get(end) == Some(&extra) {
        end = word_end(text.as_bytes(), end + 1);
    }
    (&text[..end], text[end..].trim_start_matches(is_blank))
}
