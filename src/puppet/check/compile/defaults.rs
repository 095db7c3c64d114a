//! Which defaults of classes and defined types some statement surely uses.

use foldhash::{HashMap, HashSet};

use super::amendments::Amendments;
use super::{WholeSite, whole_site};
use crate::puppet::layout::area::Area;
use crate::puppet::name::Kind;
use crate::puppet::outline::{DefinitionKind, Form, Holders, ReferenceKind, Titles};

/// How many declarations of one class or type are looked at.
const MAX_DECLARATIONS: usize = 32;

pub(in crate::puppet::check) struct Defaults<'a, 'e> {
    amendments: &'a Amendments<'e>,
    /// The server seems to have a global layer of Hiera, which is out of sight.
    may_lack_data: bool,
    /// The classes that are included before a node classifier could declare them.
    included: HashSet<String>,
    /// The attributes of each declaration, by whether it is of a class and by its name.
    declared: HashMap<(bool, String), Vec<HashSet<&'e str>>>,
}

impl<'a, 'e> Defaults<'a, 'e> {
    pub(in crate::puppet::check) fn new(site: &'a WholeSite<'e>) -> Self {
        let (mut included, mut declared) = (HashSet::default(), HashMap::<_, Vec<_>>::default());
        let is_whole = site.resolver.code.layout.uninstalled().is_ok_and(|it| !it.any());
        let sources = whole_site(site.resolver).0.into_iter();
        for source in sources.filter(|it| it.file.area != Area::Templates) {
            let outline = source.outline;
            if source.file.area == Area::Main && is_whole {
                let holders = Holders::new(outline);
                let is_node = |index| outline.definition(index).kind == DefinitionKind::Node;
                let uses = outline.direct_references().filter(|it| {
                    it.kind == ReferenceKind::Code(Kind::Class)
                        && holders.at(it.location.position).all(is_node)
                });
                included.extend(uses.map(|it| it.name.to_string()));
            }
            for declaration in outline.declarations(source.module()) {
                let is_class = declaration.form == Form::Class;
                let is_plain = (is_class || declaration.form == Form::Resource)
                    && declaration.bodies().all(|it| it.titles == Titles::AtLeastOne && !it.splat);
                for body in declaration.bodies().take_while(|_| is_plain) {
                    let name = if is_class { body.title.exact() } else { declaration.type_name };
                    let all =
                        declared.entry((is_class, name.unwrap_or("?").to_owned())).or_default();
                    if all.len() < MAX_DECLARATIONS {
                        all.push(body.attributes.iter().map(|it| it.name).collect());
                    }
                }
            }
        }
        let may_lack_data = site.resolver.hiera_seen().is_some_and(|it| it.may_lack_global());
        Self { amendments: site.amendments(), may_lack_data, included, declared }
    }

    /// Whether some statement declares a class or a defined type, and nothing gives it any of `parameters`.
    pub(in crate::puppet::check) fn is_surely_used(
        &self,
        is_class: bool,
        name: &str,
        parameters: [&str; 2],
    ) -> bool {
        let parameters = || parameters.into_iter().filter(|it| !it.is_empty());
        let may_be_given = |parameter| match is_class {
            true => self.may_lack_data || self.amendments.data.may_give(name, parameter),
            false => self.amendments.may_give(name, parameter),
        };
        let mut declarations =
            self.declared.get(&(is_class, name.to_owned())).into_iter().flatten();
        !parameters().any(may_be_given)
            && (is_class && self.included.contains(name) && !self.amendments.may_declare(name)
                || declarations.any(|given| !parameters().any(|it| given.contains(it))))
    }
}
