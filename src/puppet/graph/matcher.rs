//! Finds the names that patterns match, in a time that is linear in the number of both.

use std::cmp::Ordering;

use crate::puppet::outline::Pattern;

/// Each name and pattern adds this many comparisons to what a matcher may make.
const COMPARISONS_EACH: usize = 64;
/// For this many patterns, a look at every name is quicker than sorting the names.
const FEW_PATTERNS: usize = 16;
const FREE_COMPARISONS: usize = 1 << 20;

/// Names, each with a value.
pub(crate) struct Matcher<'a, T> {
    /// It is sorted once there have been more than a few patterns.
    by_start: Vec<(&'a str, T)>,
    patterns: usize,
    /// Empty until a pattern ends with known text.
    by_end: Vec<(&'a str, T)>,
    comparisons_left: usize,
}

impl<'a, T: Copy> Matcher<'a, T> {
    pub(crate) fn new(names: impl IntoIterator<Item = (&'a str, T)>) -> Self {
        let by_start = Vec::from_iter(names);
        let comparisons_left = FREE_COMPARISONS + COMPARISONS_EACH * by_start.len();
        Self { by_start, patterns: 0, by_end: Vec::new(), comparisons_left }
    }

    /// The values of the names that `pattern` matches. `None` if finding out would take too long,
    /// and the caller must then take it to match every name.
    pub(crate) fn matches(&mut self, pattern: &Pattern<'_>) -> Option<Vec<T>> {
        let (start, end) = (pattern.prefix(), pattern.pieces().next_back().unwrap_or_default());
        self.patterns += 1;
        if self.patterns <= FEW_PATTERNS {
            let has_ends = |name: &str| name.ends_with(end) && name.starts_with(start);
            let matching =
                self.by_start.iter().filter(|it| has_ends(it.0) && pattern.matches(it.0));
            return Some(matching.map(|(_, value)| *value).collect());
        } else if self.patterns == FEW_PATTERNS + 1 {
            self.by_start.sort_by_key(|(name, _)| *name);
        }
        let from = &self.by_start[self.by_start.partition_point(|(name, _)| *name < start)..];
        let mut candidates = &from[..from.partition_point(|(name, _)| name.starts_with(start))];
        if !end.is_empty() && candidates.len() > COMPARISONS_EACH {
            if self.by_end.is_empty() {
                self.by_end.clone_from(&self.by_start);
                self.by_end.sort_by(|(a, _), (b, _)| backwards(a, b));
            }
            let first = self.by_end.partition_point(|(name, _)| backwards(name, end).is_lt());
            let from = &self.by_end[first..];
            let count = from.partition_point(|(name, _)| name.ends_with(end));
            if count < candidates.len() {
                candidates = &from[..count];
            }
        }
        self.comparisons_left += COMPARISONS_EACH;
        self.comparisons_left = self.comparisons_left.checked_sub(candidates.len())?;
        let matching = candidates.iter().filter(|(name, _)| pattern.matches(name));
        Some(matching.map(|(_, value)| *value).collect())
    }

    /// The same for a caller that gathers the matches of many patterns. Once finding out would take too
    /// long it gives every value, and after that none.
    pub(crate) fn matches_or_rest(&mut self, pattern: &Pattern<'_>) -> Vec<T> {
        self.matches(pattern)
            .unwrap_or_else(|| std::mem::replace(self, Self::new([])).all().collect())
    }

    /// Every value.
    pub(crate) fn all(&self) -> impl Iterator<Item = T> {
        self.by_start.iter().map(|(_, value)| *value)
    }
}

fn backwards(a: &str, b: &str) -> Ordering {
    a.bytes().rev().cmp(b.bytes().rev())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_finds_what_a_search_of_every_name_would_until_its_budget_is_spent() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut word = |letters: &str| -> String {
            (0..rng.usize(..7))
                .filter_map(|_| rng.choice(letters.as_bytes()))
                .map(|it| char::from(*it))
                .collect()
        };
        let names: Vec<_> = (0..2000).map(|_| word("abc")).collect();
        let mut matcher = Matcher::new(names.iter().map(|name| &**name).zip(0..));
        for _ in 0..300 {
            let text = word("abc\0");
            let pattern = Pattern::new(&text);
            let mut found = matcher.matches(&pattern).unwrap();
            found.sort_unstable();
            let all = (0..names.len()).filter(|number| pattern.matches(&names[*number]));
            assert_eq!(found, all.collect::<Vec<_>>(), "{pattern}");
        }
        assert!((0..1000).any(|_| matcher.matches(&Pattern::new("\0a\0")).is_none()));
    }
}
