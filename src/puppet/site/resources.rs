//! The titles that the resources of each type could have, on any node.

use std::borrow::Cow;
use std::sync::atomic::{AtomicUsize, Ordering};

use foldhash::{HashMap, HashSet};
use memchr::memmem;
use once_cell::sync::OnceCell;

use super::{CODE_AND_TEMPLATES, Resolution, Site};
use crate::KeyedRegistry;
use crate::puppet::hiera::Role;
use crate::puppet::layout::area::Area;
use crate::puppet::load::Source;
use crate::puppet::name::Kind;
use crate::puppet::outline::{HOLE, Mention, Pattern, ReferenceKind};

/// How many patterns one title is compared with. Past that, it is taken to match.
const MAX_COMPARED: usize = 4096;
/// How many titles are looked for in all of the site's values, which keeps the work linear.
const MAX_SEARCHES: usize = 64;

#[derive(Default)]
pub(super) struct Resources<'e> {
    /// The empty name stands for a type that is known only at run time.
    by_type: HashMap<&'e str, Titles<'e>>,
    /// The files with a declaration of which neither the type nor the title is known.
    generic: Vec<Source<'e>>,
    /// How often all values have been searched. `Relaxed`, since one rule asks, on one thread.
    searches: AtomicUsize,
    /// The types of which Ruby that some code calls declares resources.
    of_ruby: OnceCell<Vec<Pattern<'e>>>,
    /// For each type that is written in Ruby, the strings that its resources are given.
    given: KeyedRegistry<str, HashSet<String>>,
}

#[derive(Default)]
struct Titles<'e> {
    exact: HashSet<Cow<'e, str>>,
    /// Each with the defined type whose title is its one unknown part, if that is so.
    patterns: Vec<(Pattern<'e>, Option<&'e str>)>,
    may_be_any: bool,
}

impl<'e> Site<'e> {
    /// Whether any code could declare a resource with this title or alias.
    pub(crate) fn may_have_resource(&self, type_name: &str, title: &str) -> bool {
        let all = self.resources();
        let mut pending = vec![(type_name, tidy(type_name, title))];
        let mut compared = 0;
        while let Some((type_name, title)) = pending.pop() {
            for titles in [type_name, ""].iter().filter_map(|it| all.by_type.get(it)) {
                compared += titles.patterns.len();
                if titles.may_be_any || titles.exact.contains(title) || compared > MAX_COMPARED {
                    return true;
                }
                for (pattern, owner) in titles.patterns.iter().filter(|it| it.0.matches(title)) {
                    let Some(owner) = owner else { return true };
                    let after = pattern.pieces().next_back().unwrap_or_default();
                    pending
                        .push((owner, &title[pattern.prefix().len()..title.len() - after.len()]));
                }
            }
            let of_ruby = all.of_ruby.get_or_init(|| self.types_that_ruby_declares());
            if of_ruby.iter().any(|it| it.matches(type_name)) {
                return true;
            }
        }
        self.may_be_namevar(type_name, title) || self.may_be_given(type_name, title)
    }

    /// A reference may have a resource's namevar, and a module's Ruby may make that of any attribute.
    fn may_be_namevar(&self, type_name: &str, title: &str) -> bool {
        let Resolution::File(file) = self.resolve(Kind::Resource, type_name) else { return false };
        if !matches!(file.area, Area::RubyTypes | Area::Generated) {
            return false;
        }
        let statements = self.declarations().of(Kind::Resource, type_name);
        let strings = || {
            let values = statements.iter().flat_map(|it| it.body.attributes()).map(|it| it.value());
            values.filter_map(|it| it.exact().map(str::to_owned)).collect()
        };
        self.resources().given.get_or_init(type_name, strings).map_or(true, |it| it.contains(title))
    }

    /// Some of the literal titles of a type's resources, for a hint.
    pub(crate) fn titles_of(&self, type_name: &str) -> impl Iterator<Item = &str> {
        let titles = self.resources().by_type.get(type_name).map(|it| &it.exact);
        titles.filter(|it| it.len() <= MAX_COMPARED).into_iter().flatten().map(|it| &**it)
    }

    fn resources(&self) -> &Resources<'e> {
        let files = self.read(CODE_AND_TEMPLATES);
        self.answers.resources.get_or_init(|| {
            let mut all = Resources::default();
            if !files.is_whole || files.sources.iter().any(|it| !it.is_parsed) {
                all.by_type.entry("").or_default().may_be_any = true;
            }
            for &source in &files.sources {
                for mention in source.mentions() {
                    if mention.type_name.is_empty()
                        && mention.title.is_unknown()
                        && mention.by_title_of.is_none()
                    {
                        all.generic.push(source);
                    } else {
                        all.add(mention);
                    }
                }
            }
            all.generic.dedup_by_key(|it| it.file.id);
            all
        })
    }

    /// Whether code that takes both the type and the title from a value, as `stdlib::manage` does, could
    /// be given these. Most sites have such code, so it counts only if some value in sight has both.
    fn may_be_given(&self, type_name: &str, title: &str) -> bool {
        let Resources { generic, searches, .. } = self.resources();
        if generic.is_empty() {
            return false;
        } else if searches.fetch_add(1, Ordering::Relaxed) >= MAX_SEARCHES {
            return true;
        }
        // The type may be written with a capital.
        let words = [title, type_name.get(1..).unwrap_or_default()].map(memmem::Finder::new);
        let has_both = |bytes: &[u8]| words.iter().all(|it| it.find(bytes).is_some());
        let is_in_text = |it: &Source<'_>| {
            self.layout.files.read(&it.file.path).map_or(true, |it| has_both(&it))
        };
        // A value that is too large to be kept is known only by its keys.
        self.hiera.entries(&[Role::Label]).any(|it| {
            it.item.text.eq_ignore_ascii_case(type_name)
                && self.key(it.key).is_some_and(|it| it.values.len() < it.files)
        }) || self.hiera.data().any(|(_, file)| has_both(file.outline.encoded_values()))
            || self.files(&Area::CODE).iter().any(|it| has_both(it.outline.encoded_values()))
            || generic.iter().any(is_in_text)
    }

    fn types_that_ruby_declares(&self) -> Vec<Pattern<'e>> {
        let symbols = self.files(&Area::CODE).iter().flat_map(|it| it.outline.symbols());
        let called: HashSet<_> =
            symbols.filter(|it| it.kind == Kind::Function).map(|it| it.name).collect();
        let functions = called.into_iter().flat_map(|it| self.ruby_of_function(it));
        let templates = self.files(CODE_AND_TEMPLATES).iter();
        let templates = templates.filter(|it| it.file.area == Area::Templates && !it.file.is_epp());
        let references = functions.chain(templates).flat_map(|it| it.indirect_references());
        let types = references.filter(|it| it.kind == ReferenceKind::Code(Kind::Resource));
        Vec::from_iter(HashSet::from_iter(types.map(|it| it.name)))
    }
}

impl<'e> Resources<'e> {
    fn add(&mut self, Mention { type_name, title, by_title_of }: Mention<'e>) {
        let owner = by_title_of.filter(|_| title.pieces().count() == 2);
        let titles = self.by_type.entry(type_name).or_default();
        let mut title = title.into_text();
        if tidy(type_name, &title).len() < title.len() {
            title = tidy(type_name, &title).to_owned().into();
        }
        if !title.contains(HOLE) {
            titles.exact.insert(title);
        } else if owner.is_none() && Pattern::new(&title).is_unknown() {
            titles.may_be_any = true;
        } else {
            titles.patterns.push((Pattern::new(&title).into_owned(), owner));
        }
    }
}

/// Puppet takes the slashes off the end of a file's title.
fn tidy<'a>(type_name: &str, title: &'a str) -> &'a str {
    if type_name == "file" { title.trim_end_matches('/') } else { title }
}
