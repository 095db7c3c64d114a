//! What Puppet's own functions and resource types take, in either of Puppet 7 and 8.

use foldhash::{HashMap, HashSet};
use once_cell::sync::Lazy;

use super::{DefinitionKind, Detail, Dispatch, Language, Outline};
use crate::puppet::syntax::Dialect;

/// `tests/scripts/signatures` writes it. It has no call and no resource, so it is read without itself.
static OUTLINE: Lazy<Outline> = Lazy::new(|| {
    let language = Language::Puppet(Dialect::Manifest);
    Outline::read(include_bytes!("../builtins.pp"), language, Detail::Dependencies)
        .unwrap_or_default()
});

/// The attributes that OpenVox 8 has added to Puppet's types.
const OF_OPENVOX: [(&str, &str); 1] = [("package", "environment")];

#[derive(Default)]
struct Builtins {
    functions: HashMap<&'static str, Vec<Dispatch<'static>>>,
    types: HashMap<&'static str, HashSet<&'static str>>,
}

static BUILTINS: Lazy<Builtins> = Lazy::new(|| {
    let mut all = Builtins::default();
    for signature in OUTLINE.signatures() {
        let (definition, parameters) =
            (OUTLINE.definition(signature.definition), signature.parameters());
        if definition.kind == DefinitionKind::Function {
            all.functions.entry(definition.name).or_default().push(Dispatch::new(parameters));
        } else {
            all.types.entry(definition.name).or_default().extend(parameters.map(|it| it.name));
        }
    }
    for (type_name, attribute) in OF_OPENVOX {
        all.types.entry(type_name).or_default().insert(attribute);
    }
    all
});

pub(crate) fn dispatches(function: &str) -> Option<&'static [Dispatch<'static>]> {
    BUILTINS.functions.get(function).map(Vec::as_slice)
}

/// They include the metaparameters.
pub(crate) fn attributes(type_name: &str) -> Option<&'static HashSet<&'static str>> {
    BUILTINS.types.get(type_name)
}
