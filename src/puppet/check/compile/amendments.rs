//! What the code of a whole site may do to a resource after, or apart from, its own statement.

use foldhash::{HashMap, HashSet};
use once_cell::race::OnceBox;
use rayon::prelude::*;

use super::Source;
use super::attributes::extensions;
use super::class_data::ClassData;
use super::scopes::{self, Reach};
use crate::puppet::load::CodeFile;
use crate::puppet::outline::{Attribute, Value};
use crate::puppet::outline::{Declaration, Form, Pattern, Setting};
use crate::puppet::resolve::Resolver;

/// Stands for a type that is known only at run time, or for the attributes of a splat.
const ANY: &str = "*";
/// A title with unknown parts is compared with at most this many others, and else taken to match.
const MOST_COMPARED: usize = 64;

/// The titles of the resources that some statements apply to.
#[derive(Default)]
struct Titles<'e> {
    exact: HashSet<Pattern<'e>>,
    any: bool,
}

impl<'e> Titles<'e> {
    fn add(&mut self, title: Pattern<'e>) {
        if title.exact().is_some() {
            self.exact.insert(title);
        } else {
            self.any = true;
        }
    }

    fn may_have(&self, title: &Pattern<'_>) -> bool {
        let matches = |other: &Pattern<'_>| title.matches(other.prefix());
        self.any
            || match title.exact() {
                Some(_) => self.exact.contains(title),
                None => self.exact.len() > MOST_COMPARED || self.exact.iter().any(matches),
            }
    }
}

/// By the name of a type and of an attribute.
type ByAttribute<'e> = HashMap<(&'e str, &'e str), Titles<'e>>;

#[derive(Default)]
pub(in crate::puppet::check) struct Amendments<'e> {
    /// The attributes that resource defaults, overrides and collectors give.
    given: HashSet<(&'e str, &'e str)>,
    /// The resources that an override or a collector may give an attribute that they lack.
    added: ByAttribute<'e>,
    /// Those in which it may replace one. Only a collector, or an override in a class that inherits,
    /// can do so.
    replaced: ByAttribute<'e>,
    /// The code under resource defaults that may keep a file from existing.
    under_file_defaults: Reach,
    /// The classes that some statement may declare with parameters.
    declared_classes: Titles<'e>,
    /// Those in which it may give a parameter, under the type `class`.
    declared: ByAttribute<'e>,
    pub(super) data: ClassData<'e>,
    /// The attributes that Ruby adds to types that it does not define.
    extensions: OnceBox<HashSet<String>>,
}

impl<'e> Amendments<'e> {
    pub(super) fn new(resolver: &'e Resolver, site: &[Source<'e>]) -> Self {
        let of_file = |source: &Source<'e>| {
            let amends = |it: &Declaration<'_>| !it.form.declares() || it.form == Form::Class;
            source.outline.declarations(source.module()).filter(amends).collect()
        };
        let declarations: Vec<Vec<_>> = site.par_iter().map(of_file).collect();
        let mut amendments = Self { data: ClassData::new(resolver), ..Self::default() };
        let mut with_file_defaults = Vec::new();
        for (&source, declarations) in site.iter().zip(declarations) {
            let inherits = !declarations.is_empty()
                && source.outline.signatures().any(|it| it.parent.is_some());
            let mut may_remove_files = false;
            for declaration in declarations {
                may_remove_files |= amendments.add(&declaration, inherits);
            }
            with_file_defaults.extend(may_remove_files.then_some(source));
        }
        amendments.under_file_defaults = scopes::reach(resolver, site, with_file_defaults);
        amendments
    }

    /// Returns whether the statement is resource defaults that may keep a file from existing.
    fn add(&mut self, declaration: &Declaration<'e>, inherits: bool) -> bool {
        let (form, type_name) = (declaration.form, declaration.type_name.unwrap_or(ANY));
        // `Resource['x'] { .. }` is written like an override, and may be defaults.
        let may_be_defaults = form == Form::Defaults || form == Form::Override && type_name == ANY;
        let mut may_remove_files = false;
        for body in declaration.bodies() {
            if form == Form::Class {
                for name in
                    body.attributes.iter().map(|it| it.name).chain(body.splat.then_some(ANY))
                {
                    self.declared.entry((type_name, name)).or_default().add(body.title.clone());
                }
                self.declared_classes.add(body.title);
                continue;
            }
            let keeps_file = |it: &&Attribute<'_>| {
                let exists = |value| matches!(value, Value::String(it) if matches!(it.clone().pattern(None).exact(), Some("file" | "present" | "directory")));
                (type_name, it.name) == ("file", "ensure") && it.value().alternatives().all(exists)
            };
            let names =
                body.attributes.iter().filter(|it| !keeps_file(it)).map(|it| (it.name, it.appends));
            for (attribute, appends) in names.chain(body.splat.then_some((ANY, false))) {
                let key = (type_name, attribute);
                self.given.insert(key);
                may_remove_files |=
                    may_be_defaults && matches!(key, ("file" | ANY, "ensure" | ANY));
                if form == Form::Defaults {
                    continue;
                }
                self.added.entry(key).or_default().add(body.title.clone());
                // One more source may be the one that exists, and one more relationship mends none.
                if (form != Form::Override || inherits) && (!appends || attribute == "source") {
                    self.replaced.entry(key).or_default().add(body.title.clone());
                }
            }
        }
        may_remove_files
    }

    /// Allows for code that could not be read.
    pub(super) fn allow_anything(&mut self) {
        self.given.insert((ANY, ANY));
        for table in [&mut self.added, &mut self.replaced, &mut self.declared] {
            table.entry((ANY, ANY)).or_default().any = true;
        }
        self.declared_classes.any = true;
    }

    /// Whether some statement may give an attribute to the resources of a type.
    pub(super) fn may_give(&self, type_name: &str, attribute: &str) -> bool {
        keys(type_name, attribute).iter().any(|key| self.given.contains(key))
    }

    /// Whether some statement may declare a class with its parameters.
    pub(in crate::puppet::check) fn may_declare(&self, class: &str) -> bool {
        self.declared_classes.may_have(&Pattern::from_pieces([class]))
    }

    /// Whether some statement may declare a class with one of its parameters.
    pub(super) fn may_declare_with(&self, class: &str, parameter: &str) -> bool {
        may_have(&self.declared, ("class", parameter), &Pattern::new(class))
    }

    /// Whether an override or a collector may give an attribute to a resource.
    pub(super) fn may_override(
        &self,
        type_name: &str,
        title: &Pattern<'_>,
        attribute: &str,
    ) -> bool {
        may_have(&self.added, (type_name, attribute), title)
    }

    /// Whether some module's Ruby may add an attribute to a type that is not its own.
    pub(super) fn may_extend_types(&self, resolver: &Resolver, attribute: &str) -> bool {
        self.extensions.get_or_init(|| Box::new(extensions(resolver))).contains(attribute)
    }

    /// Whether some statement may take away the need for the value of an attribute in `file`.
    pub(in crate::puppet::check) fn may_change(
        &self,
        file: &CodeFile,
        setting: &Setting<'_>,
    ) -> bool {
        let (type_name, Setting { attribute, has_ensure, .. }) = (&*setting.type_name, setting);
        let attribute = *attribute;
        // A file whose title is no path can also be referred to by its `path`.
        let has_alias = type_name == "file" && !setting.title.prefix().starts_with('/');
        let is_in = |table: &ByAttribute<'_>, attribute| {
            let title = if has_alias { &Pattern::UNKNOWN } else { &setting.title };
            may_have(table, (type_name, attribute), title)
        };
        let may_be_removed = || match has_ensure {
            true => is_in(&self.replaced, "ensure"),
            false => is_in(&self.added, "ensure") || self.under_file_defaults.has(file),
        };
        is_in(&self.replaced, attribute) || attribute == "source" && may_be_removed()
    }
}

fn may_have(
    table: &ByAttribute<'_>,
    (type_name, attribute): (&str, &str),
    title: &Pattern<'_>,
) -> bool {
    keys(type_name, attribute).iter().filter_map(|key| table.get(key)).any(|it| it.may_have(title))
}

fn keys<'a>(type_name: &'a str, attribute: &'a str) -> [(&'a str, &'a str); 4] {
    [(type_name, attribute), (type_name, ANY), (ANY, attribute), (ANY, ANY)]
}
