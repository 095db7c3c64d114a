//! Who gives which attribute: declarations, resource defaults, overrides and collectors.

use std::borrow::Cow;
use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use once_cell::sync::OnceCell;

use super::{CODE_AND_TEMPLATES, Site};
use crate::puppet::load::{CodeFile, Source};
use crate::puppet::name::Kind;
use crate::puppet::outline::{Attribute, Body, Form, Pattern, Setting, Titles, Value};
use crate::puppet::syntax::Position;

/// Stands for a type or a class that is known only at run time, or for the attributes of a splat.
const ANY: &str = "";
/// A title with unknown parts is compared with at most this many others, and else taken to match.
const MAX_COMPARED: usize = 64;
/// How many declarations of one class or type are searched for one that leaves a parameter out.
const MAX_DECLARATIONS: usize = 32;

/// A body with more attributes than this is not searched for one.
const MAX_SEARCHED: usize = 64;

/// One body of a statement that gives attributes.
#[derive(Clone)]
pub(crate) struct Statement<'e> {
    pub source: Source<'e>,
    pub form: Form,
    pub body: Body<'e>,
    /// It surely declares something, with no attributes but those that it spells out.
    is_plain: bool,
    /// It is a collector, or an override in a file with a class that inherits.
    can_replace: bool,
}

/// The statements of a whole site, by the name of their class or resource type.
#[derive(Default)]
pub(crate) struct Declarations<'e> {
    classes: HashMap<Cow<'e, str>, OfName<'e>>,
    resources: HashMap<Cow<'e, str>, OfName<'e>>,
    /// Some code could not be read, and may give anything.
    is_partial: bool,
}

#[derive(Default)]
struct OfName<'e> {
    statements: Vec<Statement<'e>>,
    given: OnceCell<Given<'e>>,
    /// The index of each statement, by its place.
    by_place: OnceCell<BTreeMap<(usize, Position), usize>>,
}

/// What the statements of one class or type give, by the name of the attribute.
#[derive(Default)]
struct Given<'e> {
    /// What declarations give a class, or what defaults, overrides and collectors give resources.
    names: HashSet<&'e str>,
    /// The titles of the resources that may be given an attribute that they lack.
    added: HashMap<&'e str, TitleSet<'e>>,
    /// The titles of the resources whose own value may be replaced.
    replaced: HashMap<&'e str, TitleSet<'e>>,
    /// The attributes of each of the first few plain declarations.
    declared: Vec<HashSet<&'e str>>,
}

#[derive(Default)]
struct TitleSet<'e> {
    exact: HashSet<Pattern<'e>>,
    has_unknown: bool,
}

impl<'e> Site<'e> {
    pub(crate) fn declarations(&self) -> &Declarations<'e> {
        self.answers.declarations.get_or_init(|| {
            let files = self.read(CODE_AND_TEMPLATES);
            let mut all = Declarations { is_partial: !files.is_whole, ..Default::default() };
            files.sources.iter().for_each(|source| all.add(*source));
            all
        })
    }

    /// Whether some statement may take away the need for the value of an attribute in `file`.
    pub(crate) fn may_override(&self, file: &CodeFile, setting: &Setting<'_>) -> bool {
        let Setting { type_name, title, attribute, has_ensure } = setting;
        let all = self.declarations();
        // A file whose title is no path can also be referred to by its `path`.
        let has_alias = type_name == "file" && !title.prefix().starts_with('/');
        let title = if has_alias { &Pattern::UNKNOWN } else { title };
        let may_replace =
            |name| all.any(Kind::Resource, type_name, |it| has(&it.replaced, name, title));
        let may_be_removed = || match has_ensure {
            true => may_replace("ensure"),
            false => all.may_add(type_name, title, "ensure") || self.is_under_file_defaults(file),
        };
        may_replace(attribute) || *attribute == "source" && may_be_removed()
    }

    /// The files with resource defaults that may keep a `file` from existing.
    pub(super) fn with_file_defaults(&self) -> impl Iterator<Item = Source<'e>> {
        ["file", ANY].into_iter().flat_map(|type_name| {
            let statements = self.declarations().of(Kind::Resource, type_name).iter();
            let may_remove = move |Statement { form, body, .. }: &&Statement<'_>| {
                // `Resource['x'] { .. }` is written like an override, and may be defaults.
                (*form == Form::Defaults || *form == Form::Override && type_name == ANY)
                    && amended(type_name, body).any(|(name, _)| name == "ensure" || name == ANY)
            };
            statements.filter(may_remove).map(|it| it.source)
        })
    }
}

impl<'e> Declarations<'e> {
    fn add(&mut self, source: Source<'e>) {
        let inherits = once_cell::unsync::Lazy::new(|| {
            source.outline.signatures().any(|it| it.parent.is_some())
        });
        for declaration in source.declarations() {
            let form = declaration.form;
            let is_plain = matches!(form, Form::Class | Form::Resource)
                && declaration.bodies().all(|it| it.titles == Titles::AtLeastOne && !it.splat);
            let can_replace = form != Form::Override || *inherits;
            for body in declaration.bodies() {
                let entry = match (form, body.title.exact()) {
                    (Form::Class, Some(_)) => self.classes.entry(body.title.clone().into_text()),
                    (Form::Class, None) => self.classes.entry(ANY.into()),
                    _ => self.resources.entry(declaration.type_name.unwrap_or(ANY).into()),
                };
                let statement = Statement { source, form, body, is_plain, can_replace };
                entry.or_default().statements.push(statement);
            }
        }
    }

    fn named(&self, kind: Kind, name: &str) -> Option<&OfName<'e>> {
        if kind == Kind::Class { self.classes.get(name) } else { self.resources.get(name) }
    }

    /// The statements of a class or a resource type. An empty name gives those for which it is known
    /// only at run time.
    pub(crate) fn of(&self, kind: Kind, name: &str) -> &[Statement<'e>] {
        self.named(kind, name).map_or(&[], |it| &it.statements)
    }

    /// The body that has the title at a place, if it spells out all that its resources are given.
    pub(super) fn plain_body_at(
        &self,
        type_name: &str,
        source: Source<'_>,
        at: Position,
    ) -> Option<&Body<'e>> {
        let OfName { statements, by_place, .. } = self.resources.get(type_name)?;
        let place = |it: &Statement<'_>| (it.source.file.id.number(), it.body.location.position);
        let by_place = by_place.get_or_init(|| statements.iter().map(place).zip(0..).collect());
        let file = source.file.id.number();
        let (_, index) = by_place.range((file, Position::START)..=(file, at)).next_back()?;
        let Statement { body, is_plain, .. } = &statements[*index];
        (*is_plain && body.attributes().nth(MAX_SEARCHED).is_none()).then_some(body)
    }

    /// How many statements there are.
    pub(crate) fn len(&self) -> usize {
        self.classes.values().chain(self.resources.values()).map(|it| it.statements.len()).sum()
    }

    fn given(&self, kind: Kind, name: &str) -> Option<&Given<'e>> {
        let OfName { statements, given, .. } = self.named(kind, name)?;
        Some(given.get_or_init(|| Given::new(name, statements)))
    }

    /// Whether `test` holds for the statements of `name`, or for those that may be of any name.
    fn any(&self, kind: Kind, name: &str, test: impl Fn(&Given<'e>) -> bool) -> bool {
        self.is_partial || [name, ANY].iter().filter_map(|it| self.given(kind, it)).any(test)
    }

    /// Whether one of the first few statements of a class or a type may give an attribute.
    pub(super) fn some_gives(&self, kind: Kind, name: &str, attribute: &str) -> bool {
        let is_open = |it: &Statement<'_>| it.form.declares() && !it.is_plain;
        let is_named = |it: &Given<'_>| {
            it.has(attribute) || it.declared.iter().any(|it| it.contains(attribute))
        };
        self.given(kind, name).is_some_and(is_named)
            || self.of(kind, name).iter().take(MAX_DECLARATIONS).any(is_open)
    }

    /// Whether one of the first few declarations of a class or a type gives none of `attributes`.
    pub(super) fn some_leaves_out(&self, kind: Kind, name: &str, attributes: &[&str]) -> bool {
        let mut declared = self.given(kind, name).into_iter().flat_map(|it| &it.declared);
        declared.any(|given| attributes.iter().all(|it| !given.contains(it)))
    }

    /// Whether defaults, an override or a collector may give an attribute to a type's resources.
    pub(crate) fn may_give(&self, type_name: &str, attribute: &str) -> bool {
        self.any(Kind::Resource, type_name, |it| it.has(attribute))
    }

    /// Whether an override or a collector may give an attribute to one resource.
    pub(crate) fn may_add(&self, type_name: &str, title: &Pattern<'_>, attribute: &str) -> bool {
        self.any(Kind::Resource, type_name, |it| has(&it.added, attribute, title))
    }

    /// Whether some statement may declare a class with its parameters.
    pub(crate) fn may_declare(&self, class: &str) -> bool {
        self.any(Kind::Class, class, |_| true)
    }

    /// Whether some statement may declare a class with one of its parameters.
    pub(crate) fn may_declare_with(&self, class: &str, parameter: &str) -> bool {
        self.any(Kind::Class, class, |it| it.has(parameter))
    }
}

impl<'e> Given<'e> {
    fn new(type_name: &str, statements: &[Statement<'e>]) -> Self {
        let mut given = Self::default();
        for Statement { body, .. } in
            statements.iter().filter(|it| it.is_plain).take(MAX_DECLARATIONS)
        {
            given.declared.push(body.attributes().map(|it| it.name).collect());
        }
        for Statement { form, body, can_replace, .. } in statements {
            if form.declares() && *form != Form::Class {
                continue;
            }
            for (name, appends) in amended(type_name, body) {
                given.names.insert(name);
                if matches!(form, Form::Class | Form::Defaults) {
                    continue;
                }
                given.added.entry(name).or_default().add(&body.title);
                // One more source may be the one that exists, and one more relationship mends none.
                if *can_replace && (!appends || name == "source") {
                    given.replaced.entry(name).or_default().add(&body.title);
                }
            }
        }
        given
    }

    fn has(&self, attribute: &str) -> bool {
        self.names.contains(attribute) || self.names.contains(ANY)
    }
}

/// Each attribute that a body gives, with whether it appends. An `ensure` by which a file still
/// exists changes nothing that matters here.
fn amended<'e>(type_name: &str, body: &Body<'e>) -> impl Iterator<Item = (&'e str, bool)> {
    let exists = |value: Value<'_>| matches!(value.exact(), Some("file" | "present" | "directory"));
    let keeps_file = move |it: &Attribute<'_>| {
        type_name == "file" && it.name == "ensure" && it.value().alternatives().all(exists)
    };
    let named = body.attributes().filter(move |it| !keeps_file(it));
    named.map(|it| (it.name, it.appends)).chain(body.splat.then_some((ANY, false)))
}

fn has(table: &HashMap<&str, TitleSet<'_>>, attribute: &str, title: &Pattern<'_>) -> bool {
    [attribute, ANY].iter().filter_map(|it| table.get(it)).any(|it| it.may_have(title))
}

impl<'e> TitleSet<'e> {
    fn add(&mut self, title: &Pattern<'e>) {
        if title.exact().is_some() {
            self.exact.insert(title.clone());
        } else {
            self.has_unknown = true;
        }
    }

    fn may_have(&self, title: &Pattern<'_>) -> bool {
        let matches = |other: &Pattern<'_>| title.matches(other.prefix());
        match title.exact() {
            _ if self.has_unknown => true,
            Some(_) => self.exact.contains(title),
            None => self.exact.len() > MAX_COMPARED || self.exact.iter().any(matches),
        }
    }
}
