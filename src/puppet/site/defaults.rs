//! Whether the default of a parameter is ever used.

use foldhash::HashMap;
use once_cell::sync::OnceCell;

use super::Site;
use crate::KeyedRegistry;
use crate::puppet::layout::area::Area;
use crate::puppet::load::{FileId, Source};
use crate::puppet::name::Kind;
use crate::puppet::outline::DefaultValue;
use crate::puppet::syntax::Position;

#[derive(Default)]
pub(super) struct Defaults<'e> {
    by_file: KeyedRegistry<FileId, Vec<DefaultValue<'e>>>,
    /// The fewest arguments that any call gives each function.
    fewest_arguments: OnceCell<HashMap<&'e str, usize>>,
}

impl<'e> Site<'e> {
    /// The default that holds a position.
    pub(crate) fn default_at(&self, source: Source<'e>, at: Position) -> Option<DefaultValue<'e>> {
        let read = || source.outline.defaults().collect();
        let all = self.answers.defaults.by_file.get_or_init(&source.file.id, read).ok()?;
        let started = &all[..all.partition_point(|it| it.start <= at)];
        started.last().copied().filter(|it| at < it.end)
    }

    /// Whether a position lies in a default that may never be used, since nothing surely leaves its
    /// parameter out. That of a class or a defined type must also be given somewhere in sight.
    pub(crate) fn is_in_spare_default(&self, source: Source<'e>, at: Position) -> bool {
        let Some(default) = self.default_at(source, at) else { return false };
        let owner = self.owner_at(source, at).filter(|_| !default.is_of_lambda);
        // The callers of a lambda or a template are not followed.
        let Some(owner) = owner else { return true };
        let is_given = match owner.kind {
            Kind::Function => true,
            Kind::Class if self.key(&[owner.name, "::", default.parameter].concat()).is_some() => {
                true
            }
            kind => self.declarations().some_gives(kind, owner.name, default.parameter),
        };
        is_given && !self.surely_leaves_out(owner.kind, owner.name, &[default.parameter])
    }

    /// Whether some statement declares a class or a defined type, or calls a function, and nothing gives
    /// it any of `parameters`.
    pub(crate) fn surely_leaves_out(&self, kind: Kind, name: &str, parameters: &[&str]) -> bool {
        if kind == Kind::Function {
            let function = self.definition(kind, name).zip(self.fewest_arguments().get(name));
            return function.is_some_and(|(function, given)| {
                function.names().take(*given).all(|it| !parameters.contains(&it))
            });
        }
        let is_class = kind == Kind::Class;
        if is_class && self.may_hide_data()
            || parameters.iter().any(|it| self.may_supply(kind, name, it))
        {
            return false;
        }
        let all = self.declarations();
        all.some_leaves_out(kind, name, parameters)
            || is_class && self.is_included_first(name) && !all.may_declare(name)
    }

    fn fewest_arguments(&self) -> &HashMap<&'e str, usize> {
        let files = self.files(&Area::CODE);
        self.answers.defaults.fewest_arguments.get_or_init(|| {
            let mut fewest = HashMap::default();
            for &source in files {
                for call in source.outline.calls() {
                    if self.default_at(source, call.location.position).is_none() {
                        let least = fewest.entry(call.function).or_insert(usize::MAX);
                        *least = call.arguments().len().min(*least);
                    }
                }
            }
            fewest
        })
    }
}
