//! Classes and defined types that no lookup finds, because they are defined in the manifest of
//! another name.
//!
//! Puppet asks only that a name starts with the one that its file's path spells. So `web/conf.pp` may
//! define `web::conf_dir`, which exists from the moment that the file has been loaded.

use crate::puppet::layout::area::Area;
use crate::puppet::load::CodeFile;
use crate::puppet::name::{Kind, Name};
use crate::puppet::outline::Symbol;
use crate::puppet::resolve::Resolver;

/// Only this much of a name is tried as a manifest's name, which keeps the work linear.
const LONGEST_PREFIX: usize = 128;

/// The manifest that defines a missing name, if there is one that Puppet would load.
pub(super) fn manifest_defining<'e>(
    resolver: &'e Resolver,
    Symbol { kind, name }: Symbol<'_>,
) -> Option<&'e CodeFile> {
    let code = &resolver.code;
    let defining = |start| {
        let start = Name::new(start);
        let file = code.file_for(resolver.module(start.head()).ok()??, Area::Manifests, start);
        let file = &**file.ok()??;
        code.load(file).ok()?.answer_to(kind, Name::new(name)).map(|_| file)
    };
    let starts = (1..name.len().min(LONGEST_PREFIX)).filter_map(|end| name.get(..end));
    starts.filter(|start| kind != Kind::Function && !start.ends_with(':')).find_map(defining)
}

/// Whether the manifest that defines a missing name has surely been loaded when `from` runs.
pub(super) fn is_loaded_before(
    resolver: &Resolver,
    from: &CodeFile,
    reference: Symbol<'_>,
) -> bool {
    let is_first =
        |file: &CodeFile| file.id == from.id || Some(file.own_name()) == from.module.as_deref();
    from.area == Area::Manifests
        && from.module.as_deref().is_some_and(|module| reference.name.starts_with(module))
        && manifest_defining(resolver, reference).is_some_and(is_first)
}
