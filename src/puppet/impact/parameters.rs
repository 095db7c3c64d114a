//! Follows a name that is made from a parameter, as in `template($page)`, to the values that the
//! parameter can have: its default, and what declarations and data give it.
//!
//! Whoever gives a value gets the edge to the resulting name. So a defined type that every node
//! uses does not tie every node to each template that someone passes to it. Whoever gives a value
//! that is not in sight gets an edge to an [`UnknownArgument`](NameKind::UnknownArgument), which has
//! the wildcard.

use std::ops::Range;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::file_edges::{Edge, FileEdges, Ownership};
use crate::puppet::graph::usage::{self, ANY, NameKind, ParsedFile, UsedName};
use crate::puppet::hiera::{Hiera, Role, with_holes};
use crate::puppet::layout::area::Area;
use crate::puppet::name::Name;
use crate::puppet::outline::{
    Body, Declaration, DefinitionKind, Form, Holders, Need, Reference, ReferenceKind, Signature,
    Text, Titles, Value,
};
use crate::puppet::syntax::{MAX_NAME_BYTES, Position};

/// How many values may be looked at for each declaration and reference, and besides those. Past
/// that, a parameter's value counts as unknown.
const STEPS_EACH: usize = 32;
const FREE_STEPS: usize = 1 << 20;
/// How many references one parameter is followed for. It also ends a recursion.
const MAX_FRAMES: usize = 64;

/// A reference, less the value of one parameter.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Frame {
    kind: ReferenceKind,
    need: Need,
    before: String,
    after: String,
    /// The file and line of the reference.
    origin: (usize, u32),
}

impl Frame {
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

/// A class or defined type, and the name of one of its parameters or [constants](Signature::constants).
type Parameter<'e> = (&'e str, String);

struct Flow<'a, 'e> {
    parsed: &'a [ParsedFile<'e>],
    /// The edges of each of `parsed`.
    files: &'a mut Vec<FileEdges<'e>>,
    hiera: &'e Hiera,
    /// By the name of a class or defined type, with the index of the file.
    signatures: HashMap<&'e str, Vec<(usize, Signature<'e>)>>,
    /// By the name of a class or defined type, or by nothing if that is known only at run time.
    declarations: HashMap<String, Vec<(usize, Declaration<'e>)>>,
    /// The value of each key in each data file, as JSON. `None` if it is too large to be kept.
    data: HashMap<&'e str, Vec<Option<&'e str>>>,
    spans: HashMap<usize, Holders>,
    seen: HashMap<Parameter<'e>, HashSet<Frame>>,
    pending: Vec<(Parameter<'e>, Frame)>,
    steps_left: usize,
}

/// Gives `files`, which are those of `parsed`, the edges for their [deferred](FileEdges::deferred)
/// references.
pub(super) fn follow<'e>(
    parsed: &[ParsedFile<'e>],
    files: &mut Vec<FileEdges<'e>>,
    hiera: &'e Hiera,
) {
    let mut flow = Flow::new(parsed, files, hiera);
    for file in 0..parsed.len() {
        for reference in std::mem::take(&mut flow.files[file].deferred) {
            let Reference { kind, need, location, text: Some(text), .. } = reference else {
                continue;
            };
            let (before, after, origin) =
                (String::new(), String::new(), (file, location.position.line));
            let user = flow.user_at(file, location.position);
            flow.steps_left += STEPS_EACH;
            flow.give(&user, text, &Frame { kind, need, before, after, origin });
        }
    }
    while let Some((parameter, frame)) = flow.pending.pop() {
        flow.trace(&parameter, &frame);
    }
    flow.add_unseen_declarations();
}

impl<'a, 'e> Flow<'a, 'e> {
    fn new(
        parsed: &'a [ParsedFile<'e>],
        files: &'a mut Vec<FileEdges<'e>>,
        hiera: &'e Hiera,
    ) -> Self {
        let of_file = |&ParsedFile { file, outline }: &ParsedFile<'e>| {
            let mut all = Vec::new();
            for declaration in outline.iter().flat_map(|it| it.declarations(file.module.as_deref()))
            {
                if declaration.form == Form::Class {
                    let names: HashSet<_> = declaration.bodies().map(|it| class_of(&it)).collect();
                    all.extend(names.into_iter().map(|name| (name, declaration.clone())));
                } else {
                    all.push((declaration.type_name.unwrap_or_default().to_owned(), declaration));
                }
            }
            all
        };
        let found: Vec<_> = parsed.par_iter().map(of_file).collect();
        let steps_left = FREE_STEPS + STEPS_EACH * found.iter().map(Vec::len).sum::<usize>();
        let (mut signatures, mut declarations) =
            (HashMap::<_, Vec<_>>::default(), HashMap::<_, Vec<_>>::default());
        for (file, (parsed, found)) in parsed.iter().zip(found).enumerate() {
            for (name, declaration) in found {
                declarations.entry(name).or_default().push((file, declaration));
            }
            let Some(outline) = parsed.outline else { continue };
            for signature in outline.signatures() {
                let definition = outline.definition(signature.definition);
                if matches!(definition.kind, DefinitionKind::Class | DefinitionKind::Define) {
                    signatures.entry(definition.name).or_default().push((file, signature));
                }
            }
        }
        let mut data = HashMap::<_, Vec<_>>::default();
        for (key, item) in hiera.data().flat_map(|(_, file)| file.outline.items_by_key()) {
            match item.role {
                Role::Key => data.entry(key).or_default().push(None),
                Role::Value => data
                    .entry(key)
                    .or_default()
                    .last_mut()
                    .into_iter()
                    .for_each(|it| *it = Some(item.text)),
                _ => {}
            }
        }
        let (spans, seen, pending) = Default::default();
        Self {
            parsed,
            files,
            hiera,
            signatures,
            declarations,
            data,
            spans,
            seen,
            pending,
            steps_left,
        }
    }

    fn user_at(&mut self, file: usize, position: Position) -> User {
        let ParsedFile { file: code, outline } = self.parsed[file];
        let holders = match outline.filter(|_| Area::CODE.contains(&code.area)) {
            Some(outline) => {
                let round =
                    self.spans.entry(file).or_insert_with(|| Holders::new(outline)).at(position);
                self.files[file].holders_for(round)
            }
            None => 0..self.files[file].holders.len(),
        };
        User { file, holders, line: position.line }
    }

    fn add(&mut self, user: &User, used: &UsedName<'e>) {
        let line = user.line;
        let edges = user.holders.clone().map(|holder| Edge { holder, used: used.clone(), line });
        self.files[user.file].edges.extend(edges);
    }

    /// A user that is no definition. Its edges are blamed on the reference of `frame`.
    fn other_user(&mut self, (kind, name): UsedName<'e>, frame: &Frame) -> User {
        let mut file = FileEdges::new(self.files[frame.origin.0].path.clone(), None);
        file.hold(kind, name, Ownership::Contributes);
        self.files.push(file);
        User { file: self.files.len() - 1, holders: 0..1, line: frame.origin.1 }
    }

    /// The parameter that a variable is, in the code of `user`.
    fn parameter(&mut self, user: &User, variable: &str) -> Option<Parameter<'e>> {
        if let Some((class, name)) = variable.trim_start_matches("::").rsplit_once("::") {
            return self.parameter_of(class, name);
        }
        let owner = match &self.files[user.file].holders.get(user.holders.start)?.0 {
            (NameKind::Class | NameKind::Resource, owner) => owner.clone(),
            _ => return None,
        };
        self.parameter_of(&owner, variable).or_else(|| match self.signatures.get(&*owner)?[..] {
            [(_, only)] => self.parameter_of(only.parent?, variable),
            _ => None,
        })
    }

    fn parameter_of(&mut self, owner: &str, name: &str) -> Option<Parameter<'e>> {
        let (owner, signatures) = self.signatures.get_key_value(owner)?;
        let has_it = |&(file, signature): &(usize, Signature<'_>)| {
            let is_define =
                self.files[file].holders[signature.definition].0.0 == NameKind::Resource;
            let names = signature.parameters().map(|it| it.name);
            let names = names.chain(signature.constants().map(|(name, _)| name));
            is_define && is_title(name)
                || names.take_while(|_| spend(&mut self.steps_left)).any(|it| it == name)
        };
        signatures.iter().all(has_it).then(|| (*owner, name.to_owned()))
    }

    /// Notes that the code of `user` puts `text` in `frame`.
    fn give(&mut self, user: &User, text: Text<'_>, frame: &Frame) {
        let module = self.files[user.file].module;
        let parameter = |(at, name)| Some((at, self.parameter(user, name)?));
        let found = text.variables().enumerate().find_map(parameter);
        if let Some((at, parameter)) = found {
            let (before, after) = text.around(at, module);
            let (before, after) = (frame.before.clone() + &before, after + &frame.after);
            let next = Frame { before, after, ..*frame };
            self.fill_with_constants(user, &parameter, &next);
            let frames = self.seen.entry(parameter.clone()).or_default();
            if frames.len() < MAX_FRAMES && next.before.len() + next.after.len() < MAX_NAME_BYTES {
                self.pending.extend(frames.insert(next.clone()).then_some((parameter, next)));
                return;
            }
        }
        self.fill(user, &text.pattern(module).into_text(), frame);
    }

    /// Gives `user` the edges for a value that is followed no further.
    fn fill(&mut self, user: &User, value: &str, frame: &Frame) {
        frame.filled(value).iter().for_each(|used| self.add(user, used));
    }

    /// A constant is no dependency of its class, which many use for its other constants.
    fn fill_with_constants(&mut self, user: &User, (class, name): &Parameter<'e>, frame: &Frame) {
        for (file, signature) in self.signatures[class].clone() {
            let module = self.files[file].module;
            for (_, value) in signature.constants().filter(|it| it.0 == name) {
                for_each_text(value, &mut |it| {
                    self.fill(user, &it.pattern(module).into_text(), frame)
                });
            }
        }
    }

    fn give_value(&mut self, user: &User, value: Value<'_>, frame: &Frame) {
        for_each_text(value, &mut |text| self.give(user, text, frame));
    }

    /// Puts in `frame` each value that a parameter can have.
    fn trace(&mut self, (owner, name): &Parameter<'e>, frame: &Frame) {
        let unknown: UsedName<'e> = (NameKind::UnknownArgument, format!("{owner}${name}").into());
        let wildcard = self.other_user(unknown.clone(), frame);
        self.fill(&wildcard, ANY, frame);
        let is_given = self.trace_declarations(owner, name, frame, &unknown);
        for (file, signature) in self.signatures[owner].clone() {
            let parameter = signature.parameters().find(|it| it.name == name);
            let (default, line) =
                parameter.map_or((None, 1), |it| (it.default(), it.position.line));
            let user = User { file, holders: signature.definition..signature.definition + 1, line };
            // Data gives values only to the parameters of a class.
            let is_class = parameter.is_some()
                && self.files[file].holders[signature.definition].0.0 == NameKind::Class;
            let key = format!("{owner}::{name}");
            // If nothing in sight gives a value that a class needs, then something else must.
            let is_elsewhere = self.hiera.is_open(Name::new(owner).head())
                || self.hiera.may_lack_global()
                || default.is_none() && !is_given && !self.data.contains_key(&*key);
            if is_class {
                self.trace_data(key, frame);
            }
            if is_class && is_elsewhere || self.steps_left == 0 {
                self.add(&user, &unknown);
            }
            default.into_iter().for_each(|value| self.give_value(&user, value, frame));
        }
    }

    /// Returns whether any declaration may give the parameter a value.
    fn trace_declarations(
        &mut self,
        owner: &str,
        name: &str,
        frame: &Frame,
        unknown: &UsedName<'e>,
    ) -> bool {
        let mut is_given = false;
        for index in 0.. {
            let next = self.declarations.get(owner).and_then(|all| all.get(index)).cloned();
            let Some((file, declaration)) = next.filter(|_| spend(&mut self.steps_left)) else {
                break;
            };
            let form = declaration.form;
            for body in declaration.bodies() {
                if !spend(&mut self.steps_left) {
                    break;
                } else if form == Form::Class && class_of(&body) != owner {
                    continue;
                }
                let user = self.user_at(file, body.location.position);
                // What a node collects was declared by another.
                if body.splat || form == Form::ExportedCollector {
                    self.add(&user, unknown);
                    is_given = true;
                }
                for attribute in body.attributes.iter().filter(|it| it.name == name) {
                    let user = User { line: attribute.position.line, ..user.clone() };
                    self.give_value(&user, attribute.value(), frame);
                    is_given = true;
                }
                if is_title(name) && form.declares() && body.titles != Titles::Default {
                    self.fill(&user, &body.title.into_text(), frame);
                }
            }
        }
        is_given
    }

    fn trace_data(&mut self, key: String, frame: &Frame) {
        let Some(values) = self.data.get(&*key).filter(|_| self.steps_left > 0) else { return };
        self.steps_left = self.steps_left.saturating_sub(values.len());
        let parse = |json: &Option<&str>| json.and_then(|it| serde_json::from_str(it).ok());
        let mut pending: Vec<Option<serde_json::Value>> = values.iter().map(parse).collect();
        let user = self.other_user((NameKind::Key, key.into()), frame);
        while let Some(value) = pending.pop() {
            use serde_json::Value::{Array, Null, Object, String};
            match value {
                Some(Array(items)) => pending.extend(items.into_iter().map(Some)),
                Some(Null) => self.fill(&user, "", frame),
                Some(String(text)) => self.fill(&user, &with_holes(&text), frame),
                Some(Object(_)) | None => self.fill(&user, ANY, frame),
                Some(other) => self.fill(&user, &other.to_string(), frame),
            }
        }
    }

    /// A declaration whose type or class is not known may give any parameter any value. So may Ruby
    /// that declares resources, since its arguments are not read.
    fn add_unseen_declarations(&mut self) {
        for (file, declaration) in self.declarations.remove("").unwrap_or_default() {
            let is_class = declaration.form == Form::Class;
            for body in declaration.bodies() {
                if !is_class
                    || class_of(&body).is_empty() && (body.splat || !body.attributes.is_empty())
                {
                    let user = self.user_at(file, body.location.position);
                    let used = (NameKind::UnknownArgument, ANY.into());
                    self.add(&user, &used);
                }
            }
        }
        let in_ruby = self.parsed.iter().zip(&mut *self.files);
        for (_, file) in in_ruby.filter(|(parsed, _)| !Area::CODE.contains(&parsed.file.area)) {
            let declared = file.edges.iter().filter(|edge| edge.used.0 == NameKind::Resource);
            let arguments = |edge: &Edge<'_>| {
                let used = (
                    NameKind::UnknownArgument,
                    if edge.used.1 == ANY {
                        ANY.into()
                    } else {
                        format!("{}${ANY}", edge.used.1).into()
                    },
                );
                Edge { used, ..*edge }
            };
            let edges: Vec<_> = declared.map(arguments).collect();
            file.edges.extend(edges);
        }
    }
}

/// Gives `found` what each alternative of a value, or each item of an array, is as a string.
fn for_each_text<'v>(value: Value<'v>, found: &mut dyn FnMut(Text<'v>)) {
    for value in value.alternatives() {
        match value {
            Value::Array(items) => items.into_iter().for_each(|it| for_each_text(it, found)),
            value => found(value.into_text()),
        }
    }
}

/// The class that a body of `class { .. }` declares, or nothing if that is not known.
fn class_of(body: &Body<'_>) -> String {
    body.title.exact().unwrap_or_default().to_owned()
}

fn is_title(parameter: &str) -> bool {
    matches!(parameter, "title" | "name")
}

/// Takes one step, if there is one left.
fn spend(steps_left: &mut usize) -> bool {
    *steps_left = steps_left.saturating_sub(1);
    *steps_left > 0
}
