//! A file's references as the site's settings make them, and where those to paths lead.

use crate::puppet::layout::area::Area;
use crate::puppet::name::Kind;
use crate::puppet::outline::{Reference, ReferenceKind};
use crate::puppet::resolve::Resolver;

/// Gives an argument of one of the site's includers as the class that it names, and drops the
/// arguments of other functions.
pub(crate) fn with_includers<'e>(
    resolver: &'e Resolver,
    references: impl Iterator<Item = Reference<'e>>,
) -> impl Iterator<Item = Reference<'e>> {
    references.filter_map(|reference| match reference.kind {
        ReferenceKind::Argument => {
            let name =
                resolver.code.layout.includers.class(&reference.function, &reference.name)?;
            Some(Reference { kind: ReferenceKind::Code(Kind::Class), name, ..reference })
        }
        _ => Some(reference),
    })
}

/// The folder of a module in which a reference is looked up, if it is a path.
pub(crate) fn area_of(kind: ReferenceKind) -> Option<Area> {
    match kind {
        ReferenceKind::Template | ReferenceKind::Epp => Some(Area::Templates),
        ReferenceKind::File | ReferenceKind::Source => Some(Area::Files),
        _ => None,
    }
}
