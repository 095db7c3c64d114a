//! Which files some classes reach, for a check that is limited to those.

use foldhash::{HashMap, HashSet};

use crate::puppet::error::Result;
use crate::puppet::graph::matcher::Matcher;
use crate::puppet::graph::{Graph, Node, Target};
use crate::puppet::hiera::Role;
use crate::puppet::layout::area::Area;
use crate::puppet::load::{CodeFile, Source};
use crate::puppet::name::{Kind, normalize};
use crate::puppet::outline::{Attribute, Form, Pattern, ReferenceKind, Value};
use crate::puppet::resolve::Resolver;
use crate::puppet::site::Site;

/// What the files that have been reached do with parameters, by `OWNER::PARAMETER`.
#[derive(Default)]
struct Parameters<'e> {
    /// Those whose values are included as classes.
    included: HashSet<String>,
    /// The values that declarations give to the others.
    given: HashMap<String, Vec<Attribute<'e>>>,
}

impl<'e> Parameters<'e> {
    /// Takes in one more file. Returns the keys and the classes that are now known to be included.
    fn add(&mut self, site: &Site<'e>, node: &Node<'e>) -> (Vec<String>, Vec<String>) {
        let source = Source::of(node.file);
        let mut keys = Vec::new();
        let mut values = Vec::new();
        for (reference, _) in
            node.indirect.iter().filter(|it| it.0.kind == ReferenceKind::Code(Kind::Class))
        {
            let Some((owner, parameter)) = site.parameter_in(source, reference) else { continue };
            let key = format!("{}::{}", owner.name, parameter.name);
            if self.included.insert(key.clone()) {
                values.extend(parameter.default());
                values.extend(self.given.remove(&key).iter().flatten().map(Attribute::value));
                keys.push(key);
            }
        }
        for declaration in source.declarations() {
            for body in declaration.bodies() {
                let is_class = declaration.form == Form::Class;
                let owner = if is_class { body.title.exact() } else { declaration.type_name };
                for attribute in body.attributes() {
                    let key = format!("{}::{}", owner.unwrap_or_default(), attribute.name);
                    match self.included.contains(&key) {
                        true => values.push(attribute.value()),
                        false => self.given.entry(key).or_default().push(attribute),
                    }
                }
            }
        }
        let mut names = Vec::new();
        Value::Array(values).for_each_item(&mut |it| {
            names.push(it.into_text().pattern(source.module()).into_text().into_owned());
        });
        (keys, names)
    }
}

/// Follows every name, included parameter, template and class list. A name that is completed at run time reaches all of
/// `files` that it could match, if its start is known.
pub(super) fn graph<'e>(
    resolver: &'e Resolver,
    starts: Vec<(&'e str, &'e CodeFile)>,
    files: &[&'e CodeFile],
) -> Result<Graph<'e>> {
    let mut matcher = Matcher::new(files.iter().map(|file| (file.own_name(), *file)));
    let mut matching = |name: &Pattern<'_>, area: Area| {
        let found =
            if name.prefix().is_empty() { Vec::new() } else { matcher.matches_or_rest(name) };
        found.into_iter().filter(move |file| file.area == area)
    };
    let mut lists = HashMap::<_, Vec<_>>::default();
    for entry in resolver.hiera()?.entries(&[Role::Member, Role::Alias]) {
        lists.entry(entry.key).or_default().push(entry.item);
    }
    let site = Site::new(resolver)?;
    let mut parameters = Parameters::default();
    let mut further = |node: &Node<'e>| {
        let mut found = Vec::new();
        let (mut keys, names) = parameters.add(&site, node);
        for name in names {
            found.extend(matching(&Pattern::new(&normalize(&name)), Area::Manifests));
        }
        for (reference, target) in &node.indirect {
            match (reference.kind, target) {
                (ReferenceKind::Code(_), Some(Target::Resolved(file))) => found.push(*file),
                (ReferenceKind::Code(Kind::Function), None) => {
                    found.extend(matching(&reference.name, Area::Functions))
                }
                (ReferenceKind::Code(_), None) => {
                    found.extend(matching(&reference.name, Area::Manifests))
                }
                (ReferenceKind::ClassListKey, _) => {
                    keys.extend(reference.name.exact().map(str::to_owned))
                }
                (kind, _) if Area::of_path(kind) == Some(Area::Templates) => {
                    match reference.name.exact() {
                        Some(name) => found.extend(resolver.template_file(name).ok().flatten()),
                        None => found.extend(matching(&reference.name, Area::Templates)),
                    }
                }
                _ => {}
            }
        }
        while let Some(key) = keys.pop() {
            for item in lists.remove(&*key).unwrap_or_default() {
                match item.role {
                    Role::Alias => keys.push(item.text.to_owned()),
                    _ => found
                        .extend(matching(&Pattern::new(&normalize(item.text)), Area::Manifests)),
                }
            }
        }
        found
    };
    Ok(Graph::with_indirect(resolver).reach(starts, |_| true, &mut further))
}
