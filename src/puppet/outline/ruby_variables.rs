//! The legacy facts that an ERB template reads, and the variables and facts that Ruby sets. The Ruby
//! is not parsed, but searched for the usual forms.

use memchr::memmem::find_iter;

use super::ruby::{code_of_erb, string};
use super::variables::{Access, MAX_USES, Scope, VariableUse};
use super::{Language, Need, Packed, Packer};
use crate::puppet::facts::LegacyFact;
use crate::puppet::syntax::{Location, Span, word_end};

type Add<'a> = dyn FnMut(&str, Access, Need, Span) + 'a;

pub(super) fn find(
    source: &str,
    language: Language,
    locate: impl Fn(Span) -> Location,
    out: &mut Packer<'_>,
) {
    let mut uses = Vec::new();
    let (mut packer, mut count) = (Packer::new(&mut uses), 0);
    let add = &mut |name: &str, access, need, span| {
        count += 1;
        if count <= MAX_USES || access == Access::Sets {
            packer.push(&VariableUse { name, access, need, location: locate(span) });
        }
    };
    if language == Language::Erb {
        search_erb(source, add);
    } else {
        search_facts(source, add);
        // In a function of the old kind, `self` is the scope.
        let is_old = find_iter(source.as_bytes(), "newfunction").next().is_some();
        search_setters(source, &["scope[", "self["][..1 + usize::from(is_old)], add);
    }
    if !uses.is_empty() {
        out.push(&Scope { kind: None, name: "", parent: None, sets: "", uses: Packed(&uses) });
    }
}

pub(super) fn search_erb(source: &str, add: &mut Add<'_>) {
    let mut assigned = foldhash::HashSet::default();
    for (start, end) in code_of_erb(source) {
        for at in
            memchr::memchr2_iter(b'@', b's', &source.as_bytes()[start..end]).map(|it| start + it)
        {
            let rest = &source[at..end];
            let (name, rest, need) = match rest.strip_prefix('@') {
                Some(_) if source[..at].ends_with(|c: char| c.is_alphanumeric()) => continue,
                Some(rest) => {
                    let (name, rest) = rest.split_at(word_end(rest.as_bytes(), 0));
                    (name.into(), rest, Need::Optional)
                }
                None => {
                    let call = rest.strip_prefix("scope[").or(rest.strip_prefix("scope.lookupvar"));
                    let Some((name, rest)) = call.and_then(string) else { continue };
                    (
                        std::borrow::Cow::Owned(name),
                        rest.strip_prefix([']', ')']).unwrap_or(rest),
                        Need::Likely,
                    )
                }
            };
            let key = ["[", ".dig(", ".fetch("].iter().find_map(|it| rest.strip_prefix(it));
            let (name, access, need) = match (name.strip_prefix("::"), key.and_then(string)) {
                (_, Some((key, _))) if name.trim_start_matches(':') == "facts" => {
                    (key, Access::Fact, Need::Optional)
                }
                (Some(name), _) => (name.to_owned(), Access::Qualified, need),
                _ if LegacyFact::named(&name).is_none() => continue,
                _ => (name.into_owned(), Access::OfCaller, need),
            };
            if is_assignment(rest) {
                assigned.insert(name);
            } else if LegacyFact::named(&name).is_some()
                && !assigned.contains(&name)
                && !is_comment(&source[start..at])
            {
                let length = source[at..end - rest.len()].trim_end().len();
                add(&name, access, need, Span::new(at, at + length));
            }
        }
    }
    search_setters(source, &["scope["], add);
}

/// Whether the text that follows something assigns to it.
fn is_assignment(rest: &str) -> bool {
    let value = rest.trim_start_matches(' ').strip_prefix('=');
    value.is_some_and(|it| !it.starts_with(['=', '~', '>']))
}

/// Whether the last line of some Ruby is a comment. A very long one is taken for code.
fn is_comment(before: &str) -> bool {
    let line =
        before.as_bytes()[before.len().saturating_sub(256)..].rsplit(|it| *it == b'\n').next();
    line.is_some_and(|it| it.trim_ascii_start().starts_with(b"#"))
}

/// The text after each occurrence of `needle` outside a comment.
fn after<'a>(source: &'a str, needle: &'a str) -> impl Iterator<Item = &'a str> {
    // Setting up a search takes longer than running it, and most files lack most needles.
    let found = source.contains(needle).then(|| find_iter(source.as_bytes(), needle));
    let found = found.into_iter().flatten().filter(|at| !is_comment(&source[..*at]));
    found.map(|at| &source[at + needle.len()..])
}

/// Finds `setvar('a', ..)`, and `scope['a'] = ..` for each of the openings in `indexed`.
fn search_setters(source: &str, indexed: &[&str], add: &mut Add<'_>) {
    let calls = after(source, "setvar").filter(|it| it.starts_with(['(', ' ']));
    let assigns = |rest: &&str| {
        let mut depth = 1;
        let end = rest.bytes().take(256).position(|it| {
            depth += i32::from(it == b'[') - i32::from(it == b']');
            depth == 0
        });
        end.is_some_and(|end| is_assignment(&rest[end + 1..]))
    };
    for rest in indexed.iter().flat_map(|it| after(source, it)).filter(assigns).chain(calls) {
        let name = string(rest).map_or("\0".to_owned(), |it| it.0);
        add(name.trim_start_matches("::"), Access::Sets, Need::Optional, Span::new(0, 0));
    }
}

/// Finds `Facter.add(:a)`. If some name is computed, it may be any word of the file that is not
/// there to read another fact.
fn search_facts(source: &str, add: &mut Add<'_>) {
    let mut add =
        |name: &str, access| add(&name.to_lowercase(), access, Need::Optional, Span::new(0, 0));
    let mut is_computed = false;
    for rest in after(source, "Facter.add").chain(after(source, "Facter.define_fact")) {
        match string(rest.strip_prefix("(:\"").map_or(rest, |_| &rest[2..])) {
            Some((name, _)) if !name.starts_with('\0') => add(&name, Access::Sets),
            _ => is_computed = true,
        }
    }
    let reads = |line: &&str| {
        ["confine", "Facter.value", "Facter.fact", "Facter["].iter().any(|it| line.contains(it))
    };
    let lines = source.lines().take_while(|_| is_computed);
    let lines = lines.filter(|it| !reads(it) && !it.trim_start().starts_with('#'));
    let words = lines.flat_map(|it| it.split(|c: char| !c.is_ascii_alphanumeric() && c != '_'));
    std::collections::BTreeSet::from_iter(words)
        .into_iter()
        .for_each(|word| add(word, Access::MaySet));
}
