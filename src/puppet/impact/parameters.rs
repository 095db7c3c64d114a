//! Follows a name that is made from a parameter, as in `template($page)`, to the values that the
//! parameter can have: its default, and what declarations, calls and data give it.
//!
//! Whoever gives a value gets the edge to the resulting name. So a defined type that every node
//! uses does not tie every node to each template that someone passes to it. Whoever gives a value
//! that is not in sight gets an edge to an [`UnknownArgument`](NameKind::UnknownArgument), which has
//! the wildcard.

use std::ops::Range;

use foldhash::{HashMap, HashSet};

use super::file_edges::{Edge, FileEdges, Ownership};
use crate::puppet::graph::usage::{self, ANY, NameKind, UsedName};
use crate::puppet::layout::area::Area;
use crate::puppet::load::{FileId, Source};
use crate::puppet::name::{Kind, Name};
use crate::puppet::outline::{
    DefinitionKind, Form, Need, Reference, ReferenceKind, Signature, Text, Titles, Value, is_title,
};
use crate::puppet::site::{Site, Statement};
use crate::puppet::syntax::{MAX_NAME_BYTES, Position};

/// How many values may be looked at for each declaration and reference, and besides those. Past
/// that, a parameter's value counts as unknown.
const STEPS_EACH: usize = 32;
const FREE_STEPS: usize = 1 << 20;
/// How many references one parameter is followed for. It also ends a recursion.
const MAX_TEMPLATES: usize = 64;

/// The text before and after a parameter in a reference, as in `web/${page}.erb`.
#[derive(Clone, PartialEq, Eq, Hash)]
struct NameTemplate {
    kind: ReferenceKind,
    need: Need,
    before: String,
    after: String,
    /// The file and line of the reference.
    origin: (usize, u32),
}

impl NameTemplate {
    fn filled(&self, value: &str) -> Vec<UsedName<'static>> {
        let mut names = Vec::new();
        let name = self.kind.name(Text::of_pattern([&self.before, value, &self.after].concat()));
        if name.exact() != Some("") {
            usage::of_name(self.kind, self.need, name, |used| names.push(used));
        }
        names
    }
}

/// Some of the holders of one file, by their indexes, and the line that their edges are blamed on.
#[derive(Clone)]
struct User {
    file: usize,
    holders: Range<usize>,
    line: u32,
}

/// A definition. A function may have the name of a class or a defined type.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Owner<'e> {
    name: &'e str,
    is_function: bool,
}

/// A definition, and the name of one of its parameters or [constants](Signature::constants).
type Parameter<'e> = (Owner<'e>, String);

struct Flow<'a, 'e> {
    parsed: &'a [Source<'e>],
    /// The edges of each of `parsed`.
    files: &'a mut Vec<FileEdges<'e>>,
    site: &'a Site<'e>,
    /// The index of each of `parsed`.
    indexes: HashMap<FileId, usize>,
    /// Each with the index of its file.
    signatures: HashMap<Owner<'e>, Vec<(usize, Signature<'e>)>>,
    /// For each function that is written in Puppet, the indexes of the files that use it.
    callers: HashMap<&'e str, Vec<usize>>,

    seen: HashMap<Parameter<'e>, HashSet<NameTemplate>>,
    pending: Vec<(Parameter<'e>, NameTemplate)>,
    steps_left: usize,
}

/// Gives `files`, which are those of `parsed`, the edges for their [deferred](FileEdges::deferred)
/// references.
pub(super) fn follow<'e>(site: &Site<'e>, parsed: &[Source<'e>], files: &mut Vec<FileEdges<'e>>) {
    let mut signatures = HashMap::<_, Vec<_>>::default();
    for (file, Source { outline, .. }) in parsed.iter().enumerate() {
        for signature in outline.signatures() {
            let definition = outline.definition(signature.definition);
            let is_function = definition.kind == DefinitionKind::Function;
            signatures
                .entry(Owner { name: definition.name, is_function })
                .or_default()
                .push((file, signature));
        }
    }
    let functions = signatures.keys().filter(|it| it.is_function);
    let mut callers: HashMap<_, _> = functions.map(|it| (it.name, Vec::new())).collect();
    for (number, file) in files.iter().enumerate() {
        for Edge { used, .. } in file.edges.iter().filter(|it| it.used.0 == NameKind::Function) {
            if let Some(known) = callers.get_mut(&*used.1).filter(|it| it.last() != Some(&number)) {
                known.push(number);
            }
        }
    }
    let mut flow = Flow {
        parsed,
        files,
        site,
        indexes: parsed.iter().map(|it| it.file.id).zip(0..).collect(),
        signatures,
        callers,
        seen: HashMap::default(),
        pending: Vec::new(),
        steps_left: FREE_STEPS + STEPS_EACH * site.declarations().len(),
    };
    for file in 0..parsed.len() {
        for reference in std::mem::take(&mut flow.files[file].deferred) {
            let Reference { kind, need, location, text: Some(text), .. } = reference else {
                continue;
            };
            let (before, after, origin) =
                (String::new(), String::new(), (file, location.position.line));
            let user = flow.user_at(file, location.position);
            flow.steps_left += STEPS_EACH;
            flow.give(&user, text, &NameTemplate { kind, need, before, after, origin });
        }
    }
    while let Some((parameter, template)) = flow.pending.pop() {
        flow.trace(&parameter, &template);
    }
    flow.add_unseen_declarations();
}

impl<'e> Flow<'_, 'e> {
    fn user_at(&mut self, file: usize, position: Position) -> User {
        let source = self.parsed[file];
        let holders = if Area::CODE.contains(&source.file.area) {
            self.files[file].holders_for(self.site.enclosing(source, position))
        } else {
            0..self.files[file].holders.len()
        };
        User { file, holders, line: position.line }
    }

    fn add(&mut self, user: &User, used: &UsedName<'e>) {
        let line = user.line;
        let edges = user.holders.clone().map(|holder| Edge { holder, used: used.clone(), line });
        self.files[user.file].edges.extend(edges);
    }

    /// A user that is no definition. Its edges are blamed on the reference of `template`.
    fn other_user(&mut self, (kind, name): UsedName<'e>, template: &NameTemplate) -> User {
        let mut file = FileEdges::new(self.files[template.origin.0].path.clone(), None);
        file.hold(kind, name, Ownership::Contributes);
        self.files.push(file);
        User { file: self.files.len() - 1, holders: 0..1, line: template.origin.1 }
    }

    /// The parameter that a variable is, in the code of `user`.
    fn parameter(&mut self, user: &User, variable: &str) -> Option<Parameter<'e>> {
        if let Some((class, name)) = variable.trim_start_matches("::").rsplit_once("::") {
            return self.parameter_of(self.owner(class, false)?, name);
        }
        let owner = match &self.files[user.file].holders.get(user.holders.start)?.0 {
            (NameKind::Class | NameKind::Resource, name) => self.owner(name, false)?,
            (NameKind::Function, name) => self.owner(name, true)?,
            _ => return None,
        };
        self.parameter_of(owner, variable).or_else(|| match self.signatures[&owner][..] {
            [(_, only)] => self.parameter_of(self.owner(only.parent?, false)?, variable),
            _ => None,
        })
    }

    fn owner(&self, name: &str, is_function: bool) -> Option<Owner<'e>> {
        let (file, signature) = self.signatures.get(&Owner { name, is_function })?.first()?;
        Some(Owner {
            name: self.parsed[*file].outline.definition(signature.definition).name,
            is_function,
        })
    }

    fn parameter_of(&mut self, owner: Owner<'e>, name: &str) -> Option<Parameter<'e>> {
        let has_it = |&(file, signature): &(usize, Signature<'_>)| {
            let is_define =
                self.files[file].holders[signature.definition].0.0 == NameKind::Resource;
            let names = signature.parameters().map(|it| it.name);
            let names = names.chain(signature.constants().map(|(name, _)| name));
            is_define && is_title(name)
                || names.take_while(|_| spend(&mut self.steps_left)).any(|it| it == name)
        };
        self.signatures[&owner].iter().all(has_it).then(|| (owner, name.to_owned()))
    }

    /// Notes that the code of `user` puts `text` in `template`.
    fn give(&mut self, user: &User, text: Text<'_>, template: &NameTemplate) {
        let module = self.files[user.file].module;
        let parameter = |(at, name)| Some((at, self.parameter(user, name)?));
        let found = text.variables().enumerate().find_map(parameter);
        if let Some((at, parameter)) = found {
            let (before, after) = text.around(at, module);
            let before = template.before.clone() + &before;
            let after = after + &template.after;
            let next = NameTemplate { before, after, ..*template };
            self.fill_with_constants(user, &parameter, &next);
            let templates = self.seen.entry(parameter.clone()).or_default();
            if templates.len() < MAX_TEMPLATES
                && next.before.len() + next.after.len() < MAX_NAME_BYTES
            {
                if templates.insert(next.clone()) {
                    self.pending.push((parameter, next));
                }
                return;
            }
        }
        self.fill(user, &text.pattern(module).into_text(), template);
    }

    /// Gives `user` the edges for a value that is followed no further.
    fn fill(&mut self, user: &User, value: &str, template: &NameTemplate) {
        template.filled(value).iter().for_each(|used| self.add(user, used));
    }

    /// A constant is no dependency of its class, which many use for its other constants.
    fn fill_with_constants(
        &mut self,
        user: &User,
        (class, name): &Parameter<'e>,
        template: &NameTemplate,
    ) {
        for (file, signature) in self.signatures[class].clone() {
            let module = self.files[file].module;
            for (_, value) in signature.constants().filter(|it| it.0 == name) {
                value.for_each_item(&mut |it| {
                    self.fill(user, &it.into_text().pattern(module).into_text(), template)
                });
            }
        }
    }

    fn give_value(&mut self, user: &User, value: Value<'_>, template: &NameTemplate) {
        value.for_each_item(&mut |it| self.give(user, it.into_text(), template));
    }

    /// Puts in `template` each value that a parameter can have.
    fn trace(&mut self, (definition, name): &Parameter<'e>, template: &NameTemplate) {
        let owner = definition.name;
        let kind = if definition.is_function {
            NameKind::UnknownCallArgument
        } else {
            NameKind::UnknownArgument
        };
        let unknown: UsedName<'e> = (kind, format!("{owner}${name}").into());
        let wildcard = self.other_user(unknown.clone(), template);
        self.fill(&wildcard, ANY, template);
        let is_given =
            !definition.is_function && self.trace_declarations(owner, name, template, &unknown);
        for (file, signature) in self.signatures[definition].clone() {
            if definition.is_function {
                self.trace_calls(owner, (signature, name), template, &unknown);
            }
            let parameter = signature.parameters().find(|it| it.name == name);
            let (default, line) =
                parameter.map_or((None, 1), |it| (it.default(), it.position.line));
            let user = User { file, holders: signature.definition..signature.definition + 1, line };
            // Data gives values only to the parameters of a class.
            let is_class = parameter.is_some()
                && self.files[file].holders[signature.definition].0.0 == NameKind::Class;
            let key = format!("{owner}::{name}");
            // If nothing in sight gives a value that a class needs, then something else must.
            let is_elsewhere = self.site.hiera.is_open(Name::new(owner).head())
                || self.site.may_hide_data()
                || default.is_none() && !is_given && self.site.key(&key).is_none();
            if is_class {
                self.trace_data(key, template);
            }
            let mut backends = self.site.hiera.layers.iter().flat_map(|it| it.functions());
            let is_backend =
                definition.is_function && backends.any(|it| it.trim_start_matches(':') == owner);
            if is_class && is_elsewhere || is_backend || self.steps_left == 0 {
                self.add(&user, &unknown);
            }
            default.into_iter().for_each(|value| self.give_value(&user, value, template));
        }
    }

    fn trace_calls(
        &mut self,
        function: &str,
        (signature, name): (Signature<'e>, &str),
        template: &NameTemplate,
        unknown: &UsedName<'e>,
    ) {
        let mut parameters = signature.parameters().enumerate();
        let Some((index, parameter)) = parameters.find(|(_, it)| it.name == name) else { return };
        let count = if parameter.is_rest { usize::MAX } else { 1 };
        for file in self.callers[function].clone() {
            let source = self.parsed[file];
            let mut calls = HashMap::default();
            for call in source.outline.calls() {
                if !spend(&mut self.steps_left) {
                    return;
                } else if call.function == function {
                    calls.insert(call.location.position, call);
                }
            }
            for used in source.outline.references(source.module()) {
                if !spend(&mut self.steps_left) {
                    return;
                }
                if used.kind.loaded_as() != Some(Kind::Function)
                    || used.name.exact() != Some(function)
                {
                    continue;
                }
                let user = self.user_at(file, used.location.position);
                match used.symbol.and(calls.get(&used.location.position)) {
                    Some(call) => {
                        let given = call.arguments().into_iter().skip(index).take(count);
                        given.for_each(|it| self.give_value(&user, it, template));
                    }
                    None => self.add(&user, unknown),
                }
            }
        }
    }

    /// Returns whether any declaration may give the parameter a value.
    fn trace_declarations(
        &mut self,
        owner: &str,
        name: &str,
        template: &NameTemplate,
        unknown: &UsedName<'e>,
    ) -> bool {
        let mut is_given = false;
        let declarations = self.site.declarations();
        let statements = [Kind::Class, Kind::Resource].map(|kind| declarations.of(kind, owner));
        for Statement { source, form, body, .. } in statements.into_iter().flatten() {
            let Some(&file) = self.indexes.get(&source.file.id) else { continue };
            if !spend(&mut self.steps_left) {
                break;
            }
            let user = self.user_at(file, body.location.position);
            // What a node collects was declared by another.
            if body.splat || *form == Form::ExportedCollector {
                self.add(&user, unknown);
                is_given = true;
            }
            for attribute in body.attributes().filter(|it| it.name == name) {
                let user = User { line: attribute.position.line, ..user.clone() };
                self.give_value(&user, attribute.value(), template);
                is_given = true;
            }
            if is_title(name) && form.declares() && body.titles != Titles::Default {
                self.fill(&user, &body.title.clone().into_text(), template);
            }
        }
        is_given
    }

    fn trace_data(&mut self, key: String, template: &NameTemplate) {
        if self.steps_left == 0 {
            return;
        }
        let Some(facts) = self.site.key(&key) else { return };
        self.steps_left = self.steps_left.saturating_sub(facts.files);
        let user = self.other_user((NameKind::Key, key.into()), template);
        // A large value is not kept.
        if facts.values.len() < facts.files {
            self.fill(&user, ANY, template);
        }
        facts.values.iter().for_each(|it| self.give_value(&user, it.value(), template));
    }

    /// A declaration whose type or class is not known may give any parameter any value. So may Ruby
    /// that declares resources, since its arguments are not read, and a call of a function that is not known.
    fn add_unseen_declarations(&mut self) {
        let declarations = self.site.declarations();
        let classes = declarations.of(Kind::Class, "").iter();
        let classes = classes.filter(|it| it.body.splat || it.body.attributes().next().is_some());
        for Statement { source, body, .. } in classes.chain(declarations.of(Kind::Resource, "")) {
            let Some(&file) = self.indexes.get(&source.file.id) else { continue };
            let user = self.user_at(file, body.location.position);
            self.add(&user, &(NameKind::UnknownArgument, ANY.into()));
        }
        for (source, file) in self.parsed.iter().zip(&mut *self.files) {
            let is_ruby = !Area::CODE.contains(&source.file.area);
            let arguments = |edge: &Edge<'_>| {
                let (kind, name) = match &edge.used {
                    (NameKind::Resource, name) if is_ruby => (NameKind::UnknownArgument, name),
                    (NameKind::Function, name) if name.contains(ANY) => {
                        (NameKind::UnknownCallArgument, name)
                    }
                    _ => return None,
                };
                let name = if name == ANY { ANY.into() } else { format!("{name}${ANY}") };
                Some(Edge { used: (kind, name.into()), ..*edge })
            };
            let edges: Vec<_> = file.edges.iter().filter_map(arguments).collect();
            file.edges.extend(edges);
        }
    }
}

/// Takes one step, if there is one left.
fn spend(steps_left: &mut usize) -> bool {
    *steps_left = steps_left.saturating_sub(1);
    *steps_left > 0
}
