//! Ruby's globs: `*`, `**/`, `?`, `[..]`, `{a,b}` and the backslash. A [`HOLE`] is a `*`.

use std::iter::Peekable;
use std::ops::RangeInclusive;
use std::str::Chars;

use aho_corasick::AhoCorasick;
use foldhash::HashMap;

use crate::puppet::outline::HOLE;

/// How many patterns the braces of one glob may stand for.
const MAX_ALTERNATIVES: usize = 256;
/// Up to this many globs, trying each is as quick as a [`Prefilter`].
const FEW: usize = 32;
/// The time to build one searcher can grow with the square of its words.
const MAX_WORDS: usize = 4096;

#[derive(Debug)]
enum Piece {
    Character(char),
    OneOf {
        ranges: Vec<RangeInclusive<char>>,
        negated: bool,
    },
    Star,
    /// `**/`
    Folders,
}

/// The pieces of each pattern that its braces stand for.
#[derive(Debug)]
pub(crate) struct Glob(Vec<Vec<Piece>>);

impl Glob {
    /// `None` if it is malformed, or its braces stand for too many patterns.
    pub(crate) fn new(text: &str) -> Option<Self> {
        let mut chars = text.chars().peekable();
        let texts = expand_braces(&mut chars, 0)?;
        texts.iter().map(|it| pieces(it)).collect::<Option<_>>().map(Self)
    }

    /// The glob that matches only `text`, and whatever stands in its holes.
    pub(crate) fn escape(text: &str) -> String {
        text.chars()
            .flat_map(|c| "*?[]{}\\".contains(c).then_some('\\').into_iter().chain([c]))
            .collect()
    }

    /// As in Ruby, no wildcard matches a slash, or the dot that starts a name.
    pub(crate) fn matches(&self, path: &str) -> bool {
        self.0.iter().any(|pieces| matches(pieces, path, false))
    }

    /// Here a wildcard matches any text, and one that is empty takes the next slash with it.
    pub(crate) fn matches_loosely(&self, text: &str) -> bool {
        self.0.iter().any(|pieces| matches(pieces, text, true))
    }
}

/// The patterns for the text up to the end, or within braces up to the next `,` or `}`.
fn expand_braces(chars: &mut Peekable<Chars<'_>>, depth: usize) -> Option<Vec<String>> {
    let mut texts = vec![String::new()];
    while let Some(c) = chars.next_if(|c| depth == 0 || !matches!(c, ',' | '}')) {
        if c != '{' {
            let escaped = if c == '\\' { chars.next() } else { None };
            texts.iter_mut().for_each(|text| text.extend([c].into_iter().chain(escaped)));
            continue;
        }
        let mut choices = Vec::new();
        while choices.is_empty() || chars.next()? == ',' {
            choices.extend((depth < 16).then(|| expand_braces(chars, depth + 1))??);
            (texts.len() * choices.len() <= MAX_ALTERNATIVES).then_some(())?;
        }
        texts = texts
            .iter()
            .flat_map(|text| choices.iter().map(move |it| format!("{text}{it}")))
            .collect();
    }
    Some(texts)
}

fn pieces(text: &str) -> Option<Vec<Piece>> {
    let (mut pieces, mut chars) = (Vec::new(), text.chars().peekable());
    while let Some(c) = chars.next() {
        let starts_name =
            matches!(pieces.last(), None | Some(Piece::Character('/') | Piece::Folders));
        pieces.push(match c {
            '*' if starts_name && chars.clone().take(2).eq(['*', '/']) => {
                chars.nth(1);
                Piece::Folders
            }
            '*' | HOLE => Piece::Star,
            '?' => Piece::OneOf { ranges: Vec::new(), negated: true },
            '[' => bracket(&mut chars)?,
            c => Piece::Character(unescape(c, &mut chars)?),
        });
    }
    Some(pieces)
}

fn matches(pieces: &[Piece], text: &str, is_loose: bool) -> bool {
    // Most texts differ within the fixed start, which is quick to tell.
    let start =
        pieces.iter().map_while(|it| if let Piece::Character(c) = it { Some(c) } else { None });
    if start.zip(text.chars()).any(|(wanted, c)| *wanted != c) {
        return false;
    }
    if !is_loose && let Some(answer) = with_one_star(pieces, text) {
        return answer;
    }
    let mut chars = Vec::with_capacity(text.len());
    chars.extend(text.chars());
    let text = chars;
    let starts_name = |n: usize| n == 0 || text[n - 1] == '/';
    let is_hidden = |n: usize| !is_loose && starts_name(n) && text.get(n) == Some(&'.');
    let is_wild = |n: usize| n < text.len() && !is_hidden(n) && (is_loose || text[n] != '/');
    // The lengths of the starts of `text` that the pieces so far match, in order.
    let [mut ends, mut next] = [(); 2].map(|()| Vec::with_capacity(text.len() + 1));
    ends.push(0);
    let mut after_star = false;
    for piece in pieces {
        next.clear();
        for &start in &ends {
            match piece {
                Piece::Character(c) => {
                    if is_loose && after_star && *c == '/' && starts_name(start) {
                        next.push(start);
                    }
                    if text.get(start) == Some(c) {
                        next.push(start + 1);
                    }
                }
                Piece::OneOf { ranges, negated } => {
                    let has = |c| ranges.iter().any(|range| range.contains(c)) != *negated;
                    next.extend((is_wild(start) && has(&text[start])).then_some(start + 1));
                }
                _ if next.last().is_some_and(|last| *last >= start) => {}
                Piece::Star if is_hidden(start) => {}
                Piece::Star => {
                    next.extend(start..=start + (start..).take_while(|n| is_wild(*n)).count())
                }
                Piece::Folders => {
                    let end = (start..text.len()).find(|n| is_hidden(*n)).unwrap_or(text.len());
                    next.extend((start..=end).filter(|n| *n == start || starts_name(*n)));
                }
            }
        }
        next.dedup();
        if next.is_empty() {
            return false;
        }
        std::mem::swap(&mut ends, &mut next);
        after_star = matches!(piece, Piece::Star);
    }
    ends.last() == Some(&text.len())
}

/// The same for the usual glob, which has one `*` and no other wildcard. `None` for any other.
fn with_one_star(pieces: &[Piece], text: &str) -> Option<bool> {
    let is_wild = |it: &Piece| !matches!(it, Piece::Character(_));
    let star = pieces.iter().position(is_wild)?;
    if !matches!(pieces[star], Piece::Star) || pieces[star + 1..].iter().any(is_wild) {
        return None;
    }
    let is_piece =
        |piece: &Piece, c| matches!((piece, c), (Piece::Character(it), Some(c)) if *it == c);
    let mut middle = text.chars();
    let has_start = pieces[..star].iter().all(|it| is_piece(it, middle.next()));
    let starts_name = matches!(pieces[..star], [] | [.., Piece::Character('/')]);
    let is_hidden = starts_name && middle.as_str().starts_with('.');
    let has_end = pieces[star + 1..].iter().rev().all(|it| is_piece(it, middle.next_back()));
    Some(has_start && has_end && !is_hidden && !middle.as_str().contains('/'))
}

fn unescape(c: char, rest: &mut Peekable<Chars<'_>>) -> Option<char> {
    if c == '\\' { rest.next() } else { Some(c) }
}

/// The rest of a `[..]`, which ends at the first `]` that is not escaped.
fn bracket(chars: &mut Peekable<Chars<'_>>) -> Option<Piece> {
    let negated = chars.next_if(|c| matches!(c, '!' | '^')).is_some();
    let mut ranges = Vec::new();
    loop {
        let first = match chars.next()? {
            ']' => return Some(Piece::OneOf { ranges, negated }),
            c => unescape(c, chars)?,
        };
        ranges.push(first..=first);
        if chars.clone().nth(1) != Some(']') && chars.next_if_eq(&'-').is_some() {
            let last = unescape(chars.next()?, chars)?;
            // A range that runs backwards still has its two ends.
            ranges.extend([first..=last, last..=last]);
        }
    }
}

/// Picks out of many globs the few that a text might match, so that the work of matching many
/// texts does not grow with the number of globs.
#[derive(Debug, Default)]
pub(crate) struct Prefilter {
    /// They search for one word of each glob: the one that the fewest others have.
    searchers: Vec<AhoCorasick>,
    /// The number of the glob of each word.
    globs: Vec<usize>,
    always: Vec<usize>,
}

impl Prefilter {
    pub(crate) fn new(globs: &[impl AsRef<str>]) -> Self {
        let every_glob = || Self { always: (0..globs.len()).collect(), ..Self::default() };
        if globs.len() <= FEW {
            return every_glob();
        }
        let mut counts = HashMap::<_, usize>::default();
        for word in globs.iter().flat_map(|glob| words(glob.as_ref())) {
            *counts.entry(word).or_default() += 1;
        }
        let (mut filter, mut chosen) = (Self::default(), Vec::new());
        for (number, glob) in globs.iter().enumerate() {
            let word =
                words(glob.as_ref()).min_by_key(|word| (counts[word], usize::MAX - word.len()));
            if word.is_some() { &mut filter.globs } else { &mut filter.always }.push(number);
            chosen.extend(word);
        }
        let searchers: Result<_, _> = chosen.chunks(MAX_WORDS).map(AhoCorasick::new).collect();
        searchers.map_or_else(|_| every_glob(), |searchers| Self { searchers, ..filter })
    }

    /// The numbers of the globs that `text` might match, in no order and perhaps repeated.
    pub(crate) fn candidates<'a>(&'a self, text: &'a str) -> impl Iterator<Item = usize> {
        let searchers = self.searchers.iter().zip(self.globs.chunks(MAX_WORDS));
        let found = searchers.flat_map(move |(searcher, globs)| {
            searcher.find_overlapping_iter(text).map(|it| globs[it.pattern().as_usize()])
        });
        self.always.iter().copied().chain(found)
    }
}

/// Stretches of text that all of a glob's matches have.
fn words(glob: &str) -> impl Iterator<Item = &str> {
    let (before, rest) = glob.split_once(['[', '{']).unwrap_or((glob, ""));
    let after = rest.rsplit_once([']', '}']).map_or("", |(_, after)| after);
    let words =
        [before, after].into_iter().flat_map(|it| it.split(['*', '?', '/', ':', '\\', HOLE]));
    words.filter(|word| !word.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_segment_matches_what_ruby_matches() {
        for (pattern, expected) in [
            (r"[\!a]", "! a"),
            (r"[\^a]", "^ a"),
            (r"[a\-c]", "- a c"),
            (r"[a-c]", "a b c"),
            (r"[c-a]", "a c"),
            (r"[a-]", "- a"),
            (r"[\]-a]", "] ^ a"),
            (r"[!\!a-c]", "- ] ^"),
            (r"[^]", "! - ] ^ a b c"),
            (r"[]", ""),
            (r"[a", ""),
            (r"a*", "a abc"),
            (r"*\b?", "abc"),
        ] {
            let segment = Glob::new(pattern);
            let names = "! - ] ^ a b c abc".split(' ');
            let matched: Vec<_> =
                names.filter(|name| segment.as_ref().is_some_and(|it| it.matches(name))).collect();
            assert_eq!(matched.join(" "), expected, "{pattern}");
        }
    }

    #[test]
    fn the_prefilter_keeps_every_glob_that_matches() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut text = |parts: &[&str]| -> String {
            (0..rng.usize(..6)).map(|_| parts[rng.usize(..parts.len())]).collect()
        };
        let parts = ["a", "b", "/", "*", "**/", "?", "[ab]", "{a,b/}", "\0", r"\a"];
        let globs: Vec<_> = (0..200).map(|_| text(&parts)).collect();
        let (filter, mut skipped) = (Prefilter::new(&globs), 0);
        for path in (0..200).map(|_| text(&parts[..3])) {
            let candidates: Vec<_> = filter.candidates(&path).collect();
            for (_, glob) in globs.iter().enumerate().filter(|(it, _)| !candidates.contains(it)) {
                assert!(!Glob::new(glob).unwrap().matches_loosely(&path), "{glob} {path}");
                skipped += 1;
            }
        }
        assert!(skipped > 1000);
    }

    #[test]
    fn a_prefilter_of_several_searchers_keeps_the_numbers_of_its_globs() {
        let globs = Vec::from_iter((0..MAX_WORDS + 9).map(|number| format!("m{number}x::*")));
        let filter = Prefilter::new(&globs);
        for number in [0, MAX_WORDS - 1, MAX_WORDS, MAX_WORDS + 8] {
            assert_eq!(Vec::from_iter(filter.candidates(&format!("m{number}x::a"))), [number]);
        }
    }
}
