//! Finds the existing name that a missing one was most likely meant to be.

use super::Question;
use crate::puppet::builtins;
use crate::puppet::layout::area::Area;
use crate::puppet::load::{Code, CodeRoot};
use crate::puppet::name::Kind;
use crate::puppet::resolve::Plugin;

/// How many of the closest candidates are tried, as one may not resolve after all.
const MOST_TRIED: usize = 8;

/// Whatever is suggested does resolve, from this loader and as this kind.
pub(super) fn near_miss(question: Question<'_, '_>) -> Option<String> {
    let Question { resolver, loader, kind, name } = question;
    let resolves = |other: &String| {
        other != name.as_str() && matches!(resolver.resolve(loader, kind, other), Ok(Some(_)))
    };
    requalified(question).find(resolves).or_else(|| {
        let mut close = respelled(question);
        close.sort_unstable();
        close.dedup();
        close.into_iter().take(MOST_TRIED).map(|(_, name)| name).find(resolves)
    })
}

/// The same name with other separators, or with a module's prefix added or taken away.
fn requalified(question: Question<'_, '_>) -> impl Iterator<Item = String> {
    let Question { loader, kind, name, .. } = question;
    let text = name.as_str();
    let separators = [
        text.trim().replace('-', "_"),
        text.replace(['/', '.'], "::"),
        text.split(':').filter(|segment| !segment.is_empty()).collect::<Vec<_>>().join("::"),
    ];
    let dependencies = loader.dependencies.iter().map(String::as_str).chain(["stdlib"]);
    let prefixes =
        loader.module().into_iter().chain(dependencies.filter(move |_| kind != Kind::Class));
    // A module that is missing may well have a function that is named like another.
    let may_drop_prefix = kind == Kind::Function && question.module().is_some();
    let unprefixed = name.tail().filter(|_| may_drop_prefix).map(str::to_owned);
    separators
        .into_iter()
        .chain(prefixes.map(move |prefix| format!("{prefix}::{text}")))
        .chain(unprefixed)
}

/// Names that are spelt much like the missing one, each with how unlike it is.
fn respelled(question: Question<'_, '_>) -> Vec<(usize, String)> {
    let Question { resolver, kind, name, .. } = question;
    let (code, module) = (&resolver.code, question.module());
    let mut close = Vec::new();
    if module.is_none() && (name.is_qualified() || kind != Kind::Function) {
        let (head, rest) = (Spelling::new(name.head()), &name.as_str()[name.head().len()..]);
        let modules = code.layout.directories().filter_map(|it| str::from_utf8(it.name).ok());
        close.extend(modules.filter_map(|it| Some((head.distance(it)?, format!("{it}{rest}")))));
    }
    if let (Some(module), Some(tail)) = (module, name.tail()) {
        let tail = Spelling::new(tail);
        for other in file_names(code, module, kind) {
            let distance = other.get(module.name().len() + 2..).and_then(|it| tail.distance(it));
            close.extend(distance.map(|distance| (distance, other.to_owned())));
        }
    }
    let whole = Spelling::new(name.as_str());
    let mut offer =
        |other: &str| close.extend(whole.distance(other).map(|it| (it, other.to_owned())));
    code.main_manifest().into_iter().flat_map(|main| main.names(kind)).for_each(&mut offer);
    file_names(code, &code.environment, kind).for_each(&mut offer);
    if !name.is_qualified() {
        builtins::names(kind).for_each(&mut offer);
        let tables =
            Plugin::of(kind).iter().flat_map(|&plugin| resolver.plugins.table(code, plugin));
        tables.flat_map(|table| table.names()).for_each(offer);
    }
    close
}

/// The names of `kind` that the paths in `root` stand for.
fn file_names<'e>(code: &Code, root: &'e CodeRoot, kind: Kind) -> impl Iterator<Item = &'e str> {
    let tables = Area::of(kind).iter().flat_map(move |&area| code.table(root, area));
    tables.flat_map(|table| table.files()).map(|file| file.own_name())
}

/// A word that others are compared with.
pub(crate) struct Spelling<'a> {
    text: &'a str,
    letters: u64,
    most_edits: usize,
}

impl<'a> Spelling<'a> {
    pub(crate) fn new(text: &'a str) -> Self {
        let most_edits = match text.len() {
            0..=2 => 0,
            3..=7 => 1,
            _ => 2,
        };
        Self { text, letters: letters(text), most_edits }
    }

    /// The one of `others` that is most like it, if any is like enough to suggest.
    pub(crate) fn closest<'o>(&self, others: impl Iterator<Item = &'o str>) -> Option<&'o str> {
        others.filter_map(|it| Some((self.distance(it)?, it))).min().map(|(_, other)| other)
    }

    /// `None` if `other` is too unlike it to suggest.
    pub(crate) fn distance(&self, other: &str) -> Option<usize> {
        let text = self.text;
        // Each edit changes the set of letters by at most two, which rules most names out cheaply.
        if other.len().abs_diff(text.len()) <= 3
            && (letters(other) ^ self.letters).count_ones() <= 4
        {
            let squashed = |name| str::bytes(name).filter(u8::is_ascii_alphanumeric);
            if squashed(text).eq(squashed(other)) {
                return Some(0);
            }
            let edits = strsim::osa_distance(text, other);
            if edits <= self.most_edits {
                return Some(edits);
            }
            // A word may have been cut short, as `warn` is, or spelt out, as `error` is for `err`.
            let is_spelt_out = other.len() >= 3
                && text.len() <= other.len() + 2
                && text.starts_with(other)
                && !text[other.len()..].contains(':');
            if is_spelt_out || text.len() >= 4 && other.starts_with(text) {
                return Some(3);
            }
        }
        other.strip_suffix(text).is_some_and(|prefix| prefix.ends_with("::")).then_some(4)
    }
}

fn letters(text: &str) -> u64 {
    text.bytes().fold(0, |set, byte| set | 1 << (byte % 64))
}
