//! Diagnostics as a compiler shows them, with the source line.

use std::collections::HashMap;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use anstream::{AutoStream, ColorChoice};
use onceload::puppet::{Diagnostic, Severity};

use super::{FileNames, Remark, remarks};
use crate::print::{escape, is_unsafe};

/// A site may have hundreds of uses of one such name, which would bury all else.
const GROUPED_CODES: [&str; 2] = ["legacy-fact", "removed-in-stdlib"];
const MOST_PLACES_SHOWN: usize = 5;

/// Each diagnostic to show, with the later ones that say the same.
pub fn groups(diagnostics: &[Diagnostic]) -> Vec<(&Diagnostic, Vec<&Diagnostic>)> {
    let (mut groups, mut numbers) = (Vec::<(_, Vec<_>)>::new(), HashMap::new());
    for it in diagnostics {
        let number = match GROUPED_CODES.contains(&it.code()) {
            true => *numbers.entry((it.severity(), it.message())).or_insert(groups.len()),
            false => groups.len(),
        };
        match groups.get_mut(number) {
            Some((_, others)) => others.push(it),
            None => groups.push((it, Vec::new())),
        }
    }
    groups
}

/// With colour on a terminal, or as `NO_COLOR`, `CLICOLOR` and `CLICOLOR_FORCE` say.
pub fn renderer() -> Renderer {
    match AutoStream::choice(&std::io::stdout()) {
        ColorChoice::Never => Renderer::plain(),
        _ => Renderer::styled(),
    }
}

pub fn diagnostic(
    renderer: &Renderer,
    files: &FileNames<'_>,
    diagnostic: &Diagnostic,
    others: &[&Diagnostic],
) -> String {
    let level = match diagnostic.severity() {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        _ => Level::NOTE,
    };
    let group = Group::with_title(level.primary_title(escape(diagnostic.message())));
    let file = escape(&files.path(diagnostic).to_string_lossy()).into_owned();
    let position = diagnostic
        .line()
        .zip(diagnostic.column())
        .map(|(line, column)| (line as usize, column as usize));
    let group = match (position, diagnostic.source_line()) {
        (Some((line, column)), Some(source)) => {
            // One character for one, so that the columns stay where they are.
            let shown = |c| if c != '\t' && is_unsafe(c) { char::REPLACEMENT_CHARACTER } else { c };
            let source: String = source.chars().map(shown).collect();
            let offset =
                |chars| source.char_indices().nth(chars).map_or(source.len(), |(offset, _)| offset);
            let start = column.saturating_sub(1);
            let span = AnnotationKind::Primary
                .span(offset(start)..offset(start + diagnostic.length() as usize));
            group.element(Snippet::source(source).line_start(line).path(file).annotation(span))
        }
        (Some((line, column)), None) => {
            group.element(Origin::path(file).line(line).char_column(column))
        }
        (None, _) => group.element(Origin::path(file)),
    };
    let group = group.elements(remarks(diagnostic).into_iter().map(|remark| match remark {
        Remark::Help(text) => Level::HELP.message(text),
        Remark::Note(text) => Level::NOTE.message(text),
    }));
    let place = |it: &&Diagnostic| {
        format!("also at {}:{}", escape(&files.path(it).to_string_lossy()), it.line().unwrap_or(1))
    };
    let (shown, more) = others.split_at(others.len().min(MOST_PLACES_SHOWN));
    let more = (!more.is_empty())
        .then(|| format!("and at {} more, which `--format json` lists", more.len()));
    let places = Vec::from_iter(shown.iter().map(place).chain(more)).join("\n");
    let group = group.elements((!places.is_empty()).then(|| Level::NOTE.message(places)));
    renderer.render(&[group]) + "\n\n"
}
