//! Finds the existing name that a missing one was most likely meant to be.

use super::{Core, LoaderState, builtins};
use crate::puppet::name::{Kind, Name};

/// How many of the closest candidates are tried, as one may not resolve after all.
const MOST_TRIED: usize = 8;

impl Core {
    /// Whatever is suggested does resolve, from this loader and as this kind.
    pub(super) fn near_miss(
        &self,
        loader: &LoaderState,
        kind: Kind,
        name: Name<'_>,
    ) -> Option<String> {
        let resolves = |other: &String| {
            other != name.as_str() && matches!(self.resolve(loader, kind, other), Ok(Some(_)))
        };
        let exact = self.requalified(loader, kind, name).find(resolves);
        exact.or_else(|| {
            let mut close = self.respelled(kind, name);
            close.sort_unstable();
            close.dedup();
            close.into_iter().take(MOST_TRIED).map(|(_, name)| name).find(resolves)
        })
    }

    /// The same name with other separators, or with a module's prefix added or taken away.
    fn requalified(
        &self,
        loader: &LoaderState,
        kind: Kind,
        name: Name<'_>,
    ) -> impl Iterator<Item = String> {
        let text = name.as_str();
        let separators = [
            text.trim().replace('-', "_"),
            text.replace(['/', '.'], "::"),
            text.split(':').filter(|segment| !segment.is_empty()).collect::<Vec<_>>().join("::"),
        ];
        let dependencies = loader.dependencies.iter().map(String::as_str).chain(["stdlib"]);
        let prefixes =
            loader.module().into_iter().chain(dependencies.filter(move |_| kind != Kind::Class));
        let unprefixed = name.tail().filter(|_| kind == Kind::Function).map(str::to_owned);
        separators
            .into_iter()
            .chain(prefixes.map(move |prefix| format!("{prefix}::{text}")))
            .chain(unprefixed)
    }

    /// Names that are spelt much like `name`, each with how unlike it is.
    fn respelled(&self, kind: Kind, name: Name<'_>) -> Vec<(usize, String)> {
        let mut close = Vec::new();
        let module = self.module_scope(name.head()).ok().flatten();
        if module.is_none() && (name.is_qualified() || kind != Kind::Function) {
            let (head, rest) = (Spelling::new(name.head()), &name.as_str()[name.head().len()..]);
            let modules = self
                .layout
                .directories()
                .filter_map(|directory| str::from_utf8(directory.name).ok());
            close
                .extend(modules.filter_map(|module| {
                    Some((head.distance(module)?, format!("{module}{rest}")))
                }));
        }
        if let (Some(module), Some(tail)) = (module, name.tail()) {
            let tail = Spelling::new(tail);
            let shelves = kind.areas().iter().flat_map(|&area| module.shelf(self.files(), area));
            for other in shelves.flat_map(|shelf| shelf.sources()).map(|source| source.own_name()) {
                let distance =
                    other.get(module.name().len() + 2..).and_then(|other| tail.distance(other));
                close.extend(distance.map(|distance| (distance, other.to_owned())));
            }
        }
        let whole = Spelling::new(name.as_str());
        let mut offer = |other: &str| {
            close.extend(whole.distance(other).map(|distance| (distance, other.to_owned())))
        };
        self.main().into_iter().flat_map(|main| main.names(kind)).for_each(&mut offer);
        let own = kind.areas().iter().flat_map(|&area| self.environment.shelf(self.files(), area));
        own.flat_map(|shelf| shelf.sources()).for_each(|source| offer(source.own_name()));
        if !name.is_qualified() {
            builtins::names(kind).for_each(&mut offer);
            kind.plugins()
                .iter()
                .flat_map(|&plugin| self.plugin_names(plugin))
                .flatten()
                .for_each(offer);
        }
        close
    }
}

struct Spelling<'a> {
    text: &'a str,
    letters: u64,
    most_edits: usize,
}

impl<'a> Spelling<'a> {
    fn new(text: &'a str) -> Self {
        let most_edits = match text.len() {
            0..=2 => 0,
            3..=7 => 1,
            _ => 2,
        };
        Self { text, letters: letters(text), most_edits }
    }

    /// `None` if `other` is too unlike it to suggest.
    fn distance(&self, other: &str) -> Option<usize> {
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
            if text.len() >= 4 && other.starts_with(text) {
                return Some(3);
            }
        }
        other.strip_suffix(text).is_some_and(|prefix| prefix.ends_with("::")).then_some(4)
    }
}

fn letters(text: &str) -> u64 {
    text.bytes().fold(0, |set, byte| set | 1 << (byte % 64))
}
