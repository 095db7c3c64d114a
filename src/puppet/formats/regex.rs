//! What one of Ruby's regular expressions may match: that of a type, a node or `lookup_options`.
//!
//! Each answer errs towards "it may". That is also the answer for an expression that needs more
//! than a finite automaton, as one with a lookahead does.

use foldhash::HashSet;
use regex_automata::hybrid::LazyStateID;
use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::nfa::thompson;
use regex_automata::util::{start, syntax};
use regex_automata::{Anchored, Input, MatchKind};

/// The bytes that a node's name is made of.
const IN_HOST_NAMES: &[u8] = b"abcdefghijklmnopqrstuvwxyz0123456789-._";
/// How many pairs of states a search for a common name may visit.
const MAX_PAIRS: usize = 2000;
const MAX_AUTOMATON_BYTES: usize = 1 << 18;
/// Ruby and the `regex` crates both take these, and may mean different things by them.
const AMBIGUOUS: [&str; 11] =
    ["}?", "{ ", " }", ", ", " ,", "--", "~~", r"\<", r"\>", r"\b{", "punct"];

pub(crate) struct Regex(Option<Automaton>);

/// It is in a matching state at the end of a text if the expression matches anywhere in the text.
/// Its methods give `None` once it has used up its memory.
struct Automaton {
    dfa: DFA,
    cache: Cache,
    start: LazyStateID,
}

impl Regex {
    /// `source` has no slashes round it.
    pub(crate) fn new(source: &str) -> Self {
        Self(Automaton::new(source))
    }

    /// The expression of the node definition `/source/`. `None` for one that names a host.
    pub(crate) fn of_node(definition: &str) -> Option<Self> {
        Some(Self::new(definition.strip_prefix('/')?.strip_suffix('/')?))
    }

    /// Whether its answers for the names of hosts are Ruby's, and never a mere "it may".
    pub(crate) fn is_exact(&self) -> bool {
        self.0.is_some()
    }

    pub(crate) fn may_match(&mut self, text: &str) -> bool {
        let Some(Automaton { dfa, cache, .. }) = &mut self.0 else { return true };
        // On one line of ASCII, Ruby's anchors and classes mean what they do here.
        !text.bytes().all(|byte| matches!(byte, b' '..=b'~'))
            || dfa.try_search_fwd(cache, &Input::new(text).earliest(true)) != Ok(None)
    }

    /// The value of the first of the sorted `names` that it may match. A name that ends with a dot
    /// stands for the label before the dot, alone or in any domain.
    pub(crate) fn first_match<T: Copy>(&mut self, mut names: &[(String, T)]) -> Option<T> {
        while let [(name, value), ..] = names {
            let Some(hopeless) = self.0.as_mut().and_then(|it| it.rules_out(name)) else {
                return Some(*value);
            };
            let start = &name.as_bytes()[..hopeless.min(name.len())];
            let alike = names.partition_point(|it| it.0.as_bytes().starts_with(start));
            names = &names[if hopeless > name.len() { 1 } else { alike }..];
        }
        None
    }

    /// Whether one node's name may match both.
    pub(crate) fn may_overlap(&mut self, other: &mut Self) -> bool {
        self.0.as_mut().zip(other.0.as_mut()).and_then(|(a, b)| a.overlaps(b)).unwrap_or(true)
    }
}

impl Automaton {
    /// `None` if it is not sure what Ruby makes of `source`.
    fn new(source: &str) -> Option<Self> {
        let mut groups = source.strip_prefix("(?i)").unwrap_or(source).split("(?").skip(1);
        if AMBIGUOUS.iter().any(|it| source.contains(it))
            || groups.any(|it| !it.starts_with(':') && !it.starts_with("i:"))
        {
            return None;
        }
        // An escaped backslash is first spelt otherwise, so that what follows it is left alone.
        let source =
            source.replace(r"\\", r"\x5c").replace(r"\Z", r"\z").replace(r"\h", "[0-9a-fA-F]");
        let nfa = thompson::Config::new().utf8(false).which_captures(thompson::WhichCaptures::None);
        let dfa = DFA::builder()
            .configure(DFA::config().cache_capacity(MAX_AUTOMATON_BYTES).match_kind(MatchKind::All))
            .syntax(syntax::Config::new().unicode(false).utf8(false))
            .thompson(nfa.nfa_size_limit(Some(MAX_AUTOMATON_BYTES)))
            .build(&format!("(?:{source}).*$"))
            .ok()?;
        let mut cache = dfa.create_cache();
        let anywhere = start::Config::new().anchored(Anchored::No);
        let start = dfa.start_state(&mut cache, &anywhere).ok()?;
        Some(Self { dfa, cache, start })
    }

    fn step(&mut self, state: LazyStateID, byte: u8) -> Option<LazyStateID> {
        self.dfa.next_state(uncleared(&mut self.cache)?, state, byte).ok()
    }

    /// `None` if `name` may match. Otherwise the length of a start of it with which no name matches,
    /// or more than its length if it has no such start.
    fn rules_out(&mut self, name: &str) -> Option<usize> {
        let mut state = self.start;
        for (length, byte) in (1..).zip(name.bytes()) {
            let ends_label = byte == b'.' && length == name.len();
            if ends_label && self.accepts(state)? {
                return None;
            }
            state = self.step(state, byte)?;
            if state.is_dead() {
                return Some(length);
            } else if ends_label {
                return None;
            }
        }
        (!self.accepts(state)?).then_some(usize::MAX)
    }

    fn accepts(&mut self, state: LazyStateID) -> Option<bool> {
        Some(self.dfa.next_eoi_state(uncleared(&mut self.cache)?, state).ok()?.is_match())
    }

    fn overlaps(&mut self, other: &mut Self) -> Option<bool> {
        let (mut pending, mut seen) = (vec![(self.start, other.start)], HashSet::default());
        while let Some((own, others)) = pending.pop() {
            if self.accepts(own)? && other.accepts(others)? || seen.len() > MAX_PAIRS {
                return Some(true);
            }
            for &byte in IN_HOST_NAMES {
                let next = (self.step(own, byte)?, other.step(others, byte)?);
                if !next.0.is_dead() && !next.1.is_dead() && seen.insert(next) {
                    pending.push(next);
                }
            }
        }
        Some(false)
    }
}

/// The id of a state does not survive a clearing of its cache.
fn uncleared(cache: &mut Cache) -> Option<&mut Cache> {
    (cache.clear_count() == 0).then_some(cache)
}

#[cfg(test)]
mod tests {
    use super::Regex;

    #[test]
    fn a_name_or_a_label_is_matched_as_ruby_would() {
        let names = ["app1", "db1", "db1.", "db23.", "db23.eu.test", "db25.", "web1."];
        let names = names.map(|name| (name.to_owned(), name));
        for (source, first) in [
            (r"^db2[0-4]\.eu\.", Some("db23.")),
            (r"^db2[5-9]\.eu\.", Some("db25.")),
            (r"^db3\d\.", None),
            (r"\Aweb\d+$", Some("web1.")),
            (r"^web$", None),
            (r"^web|^db\S", Some("db1")),
            ("in-the-domain", Some("db1.")),
            (r"^(?!app)\w+", Some("app1")),
        ] {
            assert_eq!(Regex::new(source).first_match(&names), first, "{source}");
        }
    }

    #[test]
    fn two_expressions_overlap_if_one_name_matches_both() {
        for (a, b, overlap) in [
            (r"^db[12]\.", r"^db[34]\.", false),
            (r"^db[12]\.", r"^db\d+", true),
            (r"^db\d$", r"^db\d\d", false),
            ("^db", "test$", true),
            ("^db", "^(?=web)", true),
        ] {
            assert_eq!(Regex::new(a).may_overlap(&mut Regex::new(b)), overlap, "{a} and {b}");
        }
    }
}
