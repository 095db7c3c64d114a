//! Whether one file redefines what another has.
//!
//! Comparing two files takes time in proportion to the smaller, and each of their names may be
//! looked up. So each pair is compared once.

use crate::KeyedRegistry;
use crate::puppet::error::{Error, Result};
use crate::puppet::load::{Code, CodeFile, FileId, Loaded, Placed};
use crate::puppet::name::Name;
use crate::puppet::outline::{Definition, DefinitionKind};
use crate::puppet::syntax::Position;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Comparison {
    Manifests {
        earlier: FileId,
        later: FileId,
    },
    /// The members of the type set at a position of a file, and a manifest.
    Members(FileId, Position, FileId),
    /// Those members, and the main manifest and the builtins.
    MembersAndMain(FileId, Position),
}

#[derive(Default)]
pub(super) struct Clashes(KeyedRegistry<Comparison, Option<Box<Error>>>);

impl Clashes {
    fn once(&self, comparison: Comparison, compare: impl FnOnce() -> Option<Error>) -> Result<()> {
        let clash = self.0.get_or_init(&comparison, || compare().map(Box::new))?;
        clash.as_deref().map_or(Ok(()), |error| Err(error.clone()))
    }

    /// Fails if the manifest `later` redefines anything from `earlier`.
    pub(super) fn between_manifests(
        &self,
        code: &Code,
        earlier: &CodeFile,
        later: &CodeFile,
    ) -> Result<()> {
        let (old, new) = (code.read(earlier)?, code.read(later)?);
        if !old.defines_more && !new.defines_more {
            return Ok(());
        }
        self.once(Comparison::Manifests { earlier: earlier.id, later: later.id }, || {
            let (first, second) = first_clash(old, new, |old, new| new.clashes_with(old.kind))?;
            Some(second.redefines(&later.path, &first, code.relative(&earlier.path)))
        })
    }

    /// Fails if a member of `set` has the name of a builtin type, or of an alias or defined type in
    /// the main manifest or in one of `manifests`.
    pub(super) fn of_members<'e>(
        &self,
        code: &Code,
        (set, file): Placed<'_>,
        manifests: impl Iterator<Item = &'e CodeFile>,
    ) -> Result<()> {
        let (loaded, main) = (code.read(file)?, code.main_manifest()?);
        self.once(Comparison::MembersAndMain(file.id, set.position), || {
            let mut members = loaded.definitions().filter(|member| member.is_member_of(set.name));
            members.find_map(|member| match main.type_named(Name::new(member.name)) {
                Some((earlier, other)) => {
                    Some(member.redefines(&file.path, &earlier, code.relative(&other.path)))
                }
                None => member.as_alias().redefines_builtin(&file.path),
            })
        })?;
        for manifest in manifests {
            let old = code.read(manifest)?;
            self.once(Comparison::Members(file.id, set.position, manifest.id), || {
                let clash = |old: &Definition<'_>, new: &Definition<'_>| {
                    new.is_member_of(set.name) && new.as_alias().clashes_with(old.kind)
                };
                let (earlier, member) = first_clash(old, loaded, clash)?;
                Some(member.redefines(&file.path, &earlier, code.relative(&manifest.path)))
            })?;
        }
        Ok(())
    }
}

/// The first definition of `new` that `clash`es with one of the same name in `old`, and that one.
fn first_clash<'a>(
    old: &'a Loaded,
    new: &'a Loaded,
    clash: impl Fn(&Definition<'_>, &Definition<'_>) -> bool,
) -> Option<(Definition<'a>, Definition<'a>)> {
    let smaller = if new.definition_count() < old.definition_count() { new } else { old };
    let clashes = smaller.definitions().filter_map(|either| {
        let name = Name::new(either.name);
        let earlier = |later: &Definition<'_>| old.find(name, |earlier| clash(earlier, later));
        let later = new.find(name, |later| earlier(later).is_some())?;
        Some((earlier(&later)?, later))
    });
    clashes.min_by_key(|(_, later)| later.position)
}

impl Definition<'_> {
    pub(super) fn is_member_of(&self, set: &str) -> bool {
        self.kind == DefinitionKind::TypeSetMember
            && self.name.rsplit_once("::").is_some_and(|(of, _)| of == set)
    }

    /// Once its set is opened, a member takes its name as an alias does.
    pub(super) fn as_alias(&self) -> Self {
        Self { kind: DefinitionKind::TypeAlias, ..*self }
    }
}
