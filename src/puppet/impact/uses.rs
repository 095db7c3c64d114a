//! Where a name is used.

use std::path::Path;

use rayon::prelude::*;

use super::{ALL_AREAS, Category, Questions, name_graph};
use crate::puppet::error::Result;
use crate::puppet::fs::path;
use crate::puppet::graph::class_lists::{ClassLists, ROLES_WITH_NAMES};
use crate::puppet::graph::usage::{ANY, NameKind, UsedName, tidy};
use crate::puppet::hiera::{CONFIG, Role};
use crate::puppet::layout::area::Area;
use crate::puppet::load::Source;
use crate::puppet::name::normalize;
use crate::puppet::outline::Pattern;
use crate::puppet::resolve::Resolver;
use crate::puppet::site::Site;
use crate::puppet::syntax::Position;

/// A line that uses a name or sets a key, from [`Environment::uses`](crate::puppet::Environment::uses).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Use<'env> {
    path: &'env Path,
    line: u32,
    is_unknown: bool,
    is_setting: bool,
}

impl<'env> Use<'env> {
    /// The file, as an absolute path.
    #[must_use]
    pub fn path(&self) -> &'env Path {
        self.path
    }

    /// The line, from 1.
    #[must_use]
    pub fn line(&self) -> u32 {
        self.line
    }

    /// Whether the name there could be any, as in `include $name` or a file that cannot be parsed.
    #[must_use]
    pub fn is_unknown(&self) -> bool {
        self.is_unknown
    }

    /// Whether the line gives a key of Hiera its value, and does not read it.
    #[must_use]
    pub fn is_setting(&self) -> bool {
        self.is_setting
    }
}

/// The name that is looked for.
struct Wanted {
    kind: NameKind,
    name: String,
}

impl Wanted {
    fn new(category: Category, name: &str) -> Self {
        let name = match category {
            Category::Template | Category::File => {
                tidy(name.strip_prefix("puppet:///modules/").unwrap_or(name).into())
            }
            Category::Key => name.into(),
            _ => normalize(name),
        };
        Self { kind: category.kind(), name: name.into() }
    }

    fn use_of<'e>(
        &self,
        (kind, name): &UsedName<'_>,
        path: &'e Path,
        line: u32,
    ) -> Option<Use<'e>> {
        // A resource type is also used by its capitalised name.
        let is_of_kind = *kind == self.kind
            || matches!(
                (kind, self.kind),
                (NameKind::Type, NameKind::Resource) | (NameKind::Observed, NameKind::Class)
            );
        // A source may be any directory above a file.
        let above = self.name.match_indices('/').filter(|_| self.kind == NameKind::File);
        let mut names = above.map(|(end, _)| &self.name[..end]).chain([&*self.name]);
        (is_of_kind && names.any(|it| Pattern::new(name).matches(it))).then(|| Use {
            path,
            line,
            is_setting: false,
            is_unknown: name == ANY,
        })
    }
}

impl Questions {
    pub(crate) fn uses<'e>(
        resolver: &'e Resolver,
        category: Category,
        name: &str,
    ) -> Result<Vec<Use<'e>>> {
        let wanted = Wanted::new(category, name);
        let (Site { hiera, .. }, sources) =
            name_graph::read(resolver, &[ALL_AREAS, &[Area::Plans]].concat())?;
        let in_code = |parsed: Source<'e>| {
            let (mut uses, mut included) = (Vec::new(), Vec::new());
            let add = |used: UsedName<'e>, at: Position| {
                uses.extend(wanted.use_of(&used, &parsed.file.path, at.line));
                included.extend((used.0 == NameKind::ClassList).then_some(used.1));
            };
            parsed.names_used(resolver, |_| false, add);
            (uses, included)
        };
        let (uses, included): (Vec<_>, Vec<_>) = sources.into_par_iter().map(in_code).unzip();
        let mut uses = uses.concat();
        let lists = ClassLists::new(hiera, included.iter().flatten().map(|key| &**key));
        let configs = hiera.layers.iter().flat_map(|it| &it.config).map(|(path, it)| (path, it));
        for (path, outline) in configs.chain(hiera.data().map(|(_, it)| (&it.path, &it.outline))) {
            for (key, item) in outline.items_of(ROLES_WITH_NAMES) {
                let line = item.position.line;
                lists.of_item(key, item, |it| uses.extend(wanted.use_of(&it, path, line)));
                let sets =
                    (item.role, wanted.kind, key) == (Role::Key, NameKind::Key, &wanted.name);
                if sets && !path.ends_with(CONFIG) {
                    uses.push(Use { path, line, is_unknown: false, is_setting: true });
                }
            }
        }
        uses.sort_by_key(|it| {
            (path::bytes(resolver.code.relative(it.path)), it.line, it.is_unknown)
        });
        uses.dedup_by_key(|it| (it.path, it.line));
        Ok(uses)
    }
}
