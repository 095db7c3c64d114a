//! Whether Puppet would load a file, given where it lies.

use super::{CodeFile, Loaded, MainManifest};
use crate::puppet::error::{Error, Result};
use crate::puppet::fs::Parsed;
use crate::puppet::layout::area::Area;
use crate::puppet::layout::{Layout, Namespace, PuppetVersion};
use crate::puppet::name::{Kind, Name};
use crate::puppet::outline::{Definition, DefinitionKind, Outline};
use crate::puppet::syntax::Position;

/// Fails if Puppet would refuse `file`. `main` is given for a module's manifest, which must not
/// redefine what the main manifest has.
pub(super) fn validate(
    layout: &Layout,
    file: &CodeFile,
    loaded: &Loaded,
    main: Option<&MainManifest>,
) -> Result<()> {
    let outline = match &loaded.content.parsed {
        Parsed::Puppet(Ok(outline)) => outline,
        Parsed::Puppet(Err(error)) => return Err(Error::syntax(&file.path, error)),
        Parsed::Bytes(metadata) => return layout.check_task(&file.path, Some(metadata)),
        Parsed::Opaque if file.area == Area::Tasks => return layout.check_task(&file.path, None),
        Parsed::Opaque => return Ok(()),
    };
    let repeated_key =
        || outline.repeated_keys.first().filter(|_| layout.puppet == PuppetVersion::V8);
    if let Some(invalid) = outline.invalid.clone().or_else(|| Some(repeated_key()?.error())) {
        return Err(Error::refused(&file.path, invalid.position, invalid.message));
    }
    let only_kind = match file.area {
        Area::Templates | Area::Library | Area::Providers => return Ok(()),
        Area::Functions => Some(Kind::Function),
        Area::Types => Some(Kind::Type),
        Area::Plans => Some(Kind::Plan),
        _ => None,
    };
    if let Some(kind) = only_kind {
        check_shape(file, outline, kind)?;
    } else if file.area == Area::Generated {
        check_generated(file, outline)?;
    }
    check_namespace(layout, file, outline)?;
    // Puppet ties a function, type or plan to its module's private loader as it loads the file.
    if let Some(name) = file.module.as_deref().filter(|_| only_kind.is_some())
        && let Some(module) = layout.module(name)?
    {
        module.dependencies()?;
    }
    let clash = |main| first_redefinition(layout, file, loaded, main);
    main.and_then(clash).map_or(Ok(()), Err)
}

fn first_redefinition(
    layout: &Layout,
    file: &CodeFile,
    loaded: &Loaded,
    main: &MainManifest,
) -> Option<Error> {
    loaded.definitions().find_map(|later| {
        let is_in_the_way =
            |it: &Definition<'_>| it.position < later.position && later.clashes_with(it.kind);
        let here = loaded.find(Name::new(later.name), is_in_the_way).map(|earlier| (earlier, file));
        match here.or_else(|| main.redefined_by(&later)) {
            Some((earlier, other)) => {
                Some(later.redefines(&file.path, &earlier, layout.files.relative(&other.path)))
            }
            None => later.redefines_builtin(&file.path),
        }
    })
}

fn check_namespace(layout: &Layout, file: &CodeFile, outline: &Outline) -> Result<()> {
    use DefinitionKind::{Class, Define, Function, Plan};
    let refuse = |at, message: String| Err(Error::refused(&file.path, at, message));
    let namespace = layout.namespace_of(&file.path);
    let named =
        outline.definitions().filter(|d| matches!(d.kind, Class | Define | Function | Plan));
    for definition in named {
        let (noun, name) = (definition.kind.noun(), definition.name);
        let rule = match &namespace {
            Namespace::Prefix(prefix) if !name.starts_with(prefix) => {
                format!("may define only names that start with '{prefix}'")
            }
            Namespace::Misplaced => {
                "lies under an earlier modulepath entry, in no module".to_owned()
            }
            _ => continue,
        };
        return refuse(
            definition.position,
            format!("the file defines the {noun} '{name}', but {rule}"),
        );
    }
    match (outline.first_statement, namespace) {
        (Some(at), Namespace::Prefix(_) | Namespace::Misplaced) => refuse(
            at,
            "a module's file may hold only definitions; move this into a class".to_owned(),
        ),
        _ => Ok(()),
    }
}

/// A file under `functions`, `types` or `plans` holds one definition of its kind, and nothing else.
fn check_shape(file: &CodeFile, outline: &Outline, kind: Kind) -> Result<()> {
    let refuse = |at, what: String| {
        let name = kind.spell(file.own_name());
        Err(Error::refused(
            &file.path,
            at,
            format!("the file must hold just the {kind} '{name}', but {what}"),
        ))
    };
    let ignored = |found: DefinitionKind| {
        found.is_entry() || kind == Kind::Plan && found == DefinitionKind::Node
    };
    let mut definitions = outline.definitions().filter(|definition| !ignored(definition.kind));
    match (definitions.next(), definitions.next(), outline.first_statement) {
        (None, ..) => refuse(Position::START, "it defines nothing".to_owned()),
        (_, Some(second), _) => {
            refuse(second.position, format!("it also defines '{}'", second.name))
        }
        (Some(only), ..) if only.kind.supplies() != Some(kind) => {
            refuse(only.position, format!("it defines the {} '{}'", only.kind.noun(), only.name))
        }
        (Some(only), ..) if kind != Kind::Type && !only.lower_case => {
            refuse(only.position, "it spells the name with a capital".to_owned())
        }
        (.., Some(at)) => refuse(at, "it has other statements".to_owned()),
        _ => Ok(()),
    }
}

fn check_generated(file: &CodeFile, outline: &Outline) -> Result<()> {
    if outline.symbols().any(|symbol| symbol.name == "puppet::resource::resourcetype3") {
        return Ok(());
    }
    let message = "the file creates no resource type; run `puppet generate types` again";
    Err(Error::refused(&file.path, Position::START, message))
}
