//! The aliases and the regular expressions that types are made of, each read once.

use foldhash::HashMap;
use parking_lot::Mutex;
use regex_automata::Input;
use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::nfa::thompson;
use regex_automata::util::syntax;

use crate::KeyedRegistry;
use crate::puppet::load::FileId;
use crate::puppet::name::{Kind, normalize};
use crate::puppet::outline::{TypeContext, Value};
use crate::puppet::resolve::Resolver;

const MAX_AUTOMATON_BYTES: usize = 1 << 18;
/// Ruby and the `regex` crates both take these, and may mean different things by them.
const AMBIGUOUS: [&str; 11] =
    ["}?", "{ ", " }", ", ", " ,", "--", "~~", r"\<", r"\>", r"\b{", "punct"];

type Automaton = Box<(DFA, Mutex<Cache>)>;

pub(super) struct Types<'e> {
    resolver: &'e Resolver,
    files: KeyedRegistry<FileId, HashMap<&'e str, Value<'e>>>,
    aliases: KeyedRegistry<str, Option<Value<'e>>>,
    patterns: KeyedRegistry<str, Option<Automaton>>,
}

impl<'e> Types<'e> {
    pub(super) fn new(resolver: &'e Resolver) -> Self {
        let (files, aliases, patterns) = Default::default();
        Self { resolver, files, aliases, patterns }
    }

    /// A lookup that fails is reported where the name is used.
    fn find_alias(&self, name: &str) -> Option<Value<'e>> {
        let loader = self.resolver.private_loader(None).ok()?;
        let file = self.resolver.resolve(loader, Kind::Type, name).ok()??.file()?;
        let outline = file.loaded()?.outline()?;
        self.files.get_or_init(&file.id, || outline.aliases().collect()).ok()?.get(name).cloned()
    }
}

impl TypeContext for Types<'_> {
    fn alias(&self, name: &str) -> Option<&Value<'_>> {
        self.aliases.get_or_init(name, || self.find_alias(&normalize(name))).ok()?.as_ref()
    }

    fn may_match(&self, pattern: &str, text: &str) -> bool {
        let search = || {
            let (dfa, cache) =
                &**self.patterns.get_or_init(pattern, || compile(pattern)).ok()?.as_ref()?;
            dfa.try_search_fwd(&mut cache.lock(), &Input::new(text).earliest(true)).ok()
        };
        // On one line of ASCII, Ruby's anchors and classes mean what they do here.
        !text.bytes().all(|byte| matches!(byte, b' '..=b'~')) || search() != Some(None)
    }
}

/// `None` if it is not sure what Ruby makes of the pattern.
fn compile(pattern: &str) -> Option<Automaton> {
    let mut groups = pattern.strip_prefix("(?i)").unwrap_or(pattern).split("(?").skip(1);
    if AMBIGUOUS.iter().any(|it| pattern.contains(it))
        || groups.any(|it| !it.starts_with(':') && !it.starts_with("i:"))
    {
        return None;
    }
    // An escaped backslash is first spelt otherwise, so that what follows it is left alone.
    let pattern =
        pattern.replace(r"\\", r"\x5c").replace(r"\Z", r"\z").replace(r"\h", "[0-9a-fA-F]");
    let nfa = thompson::Config::new().utf8(false).which_captures(thompson::WhichCaptures::None);
    let dfa = DFA::builder()
        .configure(DFA::config().cache_capacity(MAX_AUTOMATON_BYTES))
        .syntax(syntax::Config::new().unicode(false).utf8(false))
        .thompson(nfa.nfa_size_limit(Some(MAX_AUTOMATON_BYTES)))
        .build(&pattern)
        .ok()?;
    let cache = Mutex::new(dfa.create_cache());
    Some(Box::new((dfa, cache)))
}
