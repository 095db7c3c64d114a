//! Ranges of versions, as Puppet reads a dependency's `version_requirement`.
//!
//! The `semver` crate has Cargo's dialect, in which `1.2.3` is a range, blanks do not join
//! comparisons and there is no `||`. So it supplies only the versions and their order.

use std::ops::{Bound, RangeBounds};

use semver::{BuildMetadata, Prerelease, Version};

type Interval = (Bound<Version>, Bound<Version>);

/// Where a version lies, compared with a range.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Fit {
    TooNew,
    /// A later version would do.
    TooOld,
    Within,
}

/// `None` if Puppet could not read `version` or `range`.
///
/// Puppet also leaves out most prereleases. Here one counts by its order alone, since being a
/// prerelease is never why a module lacks a name.
pub(crate) fn fit(version: &str, range: &str) -> Option<Fit> {
    let version = Version { build: BuildMetadata::EMPTY, ..Version::parse(version).ok()? };
    let fit_in = |(start, end): &Interval| match () {
        () if !(Bound::Unbounded, end.as_ref()).contains(&version) => Fit::TooNew,
        () if !(start.as_ref(), Bound::Unbounded).contains(&version) => Fit::TooOld,
        () => Fit::Within,
    };
    range.split("||").try_fold(Fit::TooNew, |best, alternative| {
        Some(best.max(intervals(alternative)?.iter().map(fit_in).min().unwrap_or(Fit::Within)))
    })
}

/// The intervals that a version must all be in.
fn intervals(text: &str) -> Option<Vec<Interval>> {
    if let [low, "-", high] = text.split_whitespace().collect::<Vec<_>>()[..] {
        let [low, high] = [Partial::parse(low)?, Partial::parse(high)?];
        return Some(vec![(Bound::Included(low.first), Bound::Included(high.first))]);
    }
    let mut intervals = Vec::new();
    let mut rest = text.trim();
    while !rest.is_empty() {
        let after = rest.trim_start_matches(['<', '>', '=', '~', '^']);
        let operator = &rest[..rest.len() - after.len()];
        let after =
            after.strip_prefix('v').filter(|_| !operator.is_empty()).unwrap_or(after).trim_start();
        let (operand, after) = after.split_once(char::is_whitespace).unwrap_or((after, ""));
        intervals.push(Partial::parse(operand)?.interval(operator)?);
        rest = after.trim_start();
    }
    Some(intervals)
}

/// A version that may lack its last numbers, as `1.2` and `1.x` do.
struct Partial {
    /// The lowest version that it stands for.
    first: Version,
    /// How many numbers it has.
    length: usize,
}

impl Partial {
    fn parse(text: &str) -> Option<Self> {
        let text = text.split_once('+').map_or(text, |(before, _)| before);
        let (text, prerelease) = text.split_once('-').unwrap_or((text, ""));
        let number = |part: &str| match part {
            "x" | "X" | "*" => Some(None),
            _ if part.len() > 1 && part.starts_with('0') => None,
            _ => part.parse::<u64>().ok().map(Some),
        };
        let numbers: Vec<_> = text.splitn(3, '.').map(number).collect::<Option<_>>()?;
        let [major, minor, patch] =
            [0, 1, 2].map(|at| numbers.get(at).copied().flatten().unwrap_or(0));
        let first =
            Version { pre: Prerelease::new(prerelease).ok()?, ..Version::new(major, minor, patch) };
        Some(Self { first, length: numbers.iter().take_while(|it| it.is_some()).count() })
    }

    /// The end of the versions that share its first `length` numbers.
    fn end(&self, length: usize) -> Bound<Version> {
        let Version { major, minor, .. } = self.first;
        match length.min(self.length) {
            0 => Bound::Unbounded,
            1 => Bound::Excluded(Version::new(major.saturating_add(1), 0, 0)),
            2 => Bound::Excluded(Version::new(major, minor.saturating_add(1), 0)),
            _ => Bound::Included(self.first.clone()),
        }
    }

    fn interval(&self, operator: &str) -> Option<Interval> {
        let start = Bound::Included(self.first.clone());
        Some(match operator {
            "" | "=" => (start, self.end(3)),
            "~" | "~>" | "~=" => (start, self.end(2)),
            "^" => (start, self.end(if self.first.major == 0 { 2 } else { 1 })),
            ">=" => (start, Bound::Unbounded),
            "<=" => (Bound::Unbounded, self.end(3)),
            "<" => (Bound::Unbounded, Bound::Excluded(self.first.clone())),
            ">" => match self.end(3) {
                Bound::Included(last) => (Bound::Excluded(last), Bound::Unbounded),
                Bound::Excluded(next) => (Bound::Included(next), Bound::Unbounded),
                Bound::Unbounded => return None,
            },
            _ => return None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_holds_the_versions_that_it_holds_in_puppet() {
        let versions = ["0.1.0", "0.2.0", "1.2.0", "1.2.3", "1.3.0", "2.0.0+build"];
        for (range, expected) in [
            ("", "111111"),
            ("*", "111111"),
            ("1.2.0", "001000"),
            ("1.2", "001100"),
            ("1.x", "001110"),
            (">= 1.2.3 < 2.0.0", "000110"),
            (">=v1.2.3 <=2", "000111"),
            ("> 1.2", "000011"),
            (">1.2.0", "000111"),
            ("~> 1.2", "001100"),
            ("~1", "001110"),
            ("^1.2.3", "000110"),
            ("^0.1.0", "100000"),
            ("0.2 - 1.2", "011000"),
            ("0.1.x || >= 2.0.0", "100001"),
            (">= 1.2.3-rc1", "000111"),
        ] {
            let digit =
                |version| if fit(version, range).unwrap() == Fit::Within { '1' } else { '0' };
            assert_eq!(String::from_iter(versions.map(digit)), expected, "{range}");
        }
        for range in [">= 1.0.0, < 2.0.0", "latest", "=> 1", "1.2.3.4", "01", ">=", "1 || a"] {
            assert_eq!(fit("1.0.0", range), None, "{range}");
        }
        assert_eq!(fit("1.0", "*"), None);
        assert_eq!(fit("2.0.0", "1.x || >= 3.0.0 < 4.0.0"), Some(Fit::TooOld));
        assert_eq!(fit("4.0.0", "1.x || >= 3.0.0 < 4.0.0"), Some(Fit::TooNew));
    }
}
