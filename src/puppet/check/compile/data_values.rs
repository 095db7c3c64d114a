//! Values in Hiera's data that are not of the types of their classes' parameters.

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use serde_json::Value as Json;

use super::blocks::classes_run_first;
use super::parameters::Subject;
use super::{Rules, WholeSite};
use crate::puppet::check::data::{may_hold, rank};
use crate::puppet::check::problem::{Place, Problems};
use crate::puppet::check::selection::Selection;
use crate::puppet::hiera::{DataFile, Fit, Hiera, Item, LOOKUP_OPTIONS, Layer, Role};
use crate::puppet::outline::{Text, TypeContext, Value};

/// With more patterns than this in `lookup_options`, any key is taken to match one.
const MAX_PATTERNS: usize = 256;

struct Mismatch<'e> {
    layer: &'e Layer,
    file: &'e DataFile,
    key: &'e str,
    item: Item<'e>,
    class: Subject<'e>,
    why: String,
}

pub(super) fn check<'e>(
    rules: &Rules<'_, 'e>,
    site: &WholeSite<'e>,
    selection: &Selection<'e>,
) -> Problems<'e> {
    let mut problems = Problems::default();
    let Some(hiera) = rules.resolver.hiera_seen() else { return problems };
    let (mut files, mut seen) = (Vec::from_iter(hiera.data()), HashSet::default());
    files.retain(|(layer, file)| {
        file.fit > Fit::Unlikely
            && selection.covers_data(layer.name(), &file.path)
            && seen.insert(&file.path)
    });
    let of_file = |(layer, file): (&'e Layer, &'e DataFile)| {
        let values = file
            .outline
            .items_by_key()
            .filter(move |(key, it)| it.role == Role::Value && may_hold(layer, key));
        values.filter_map(move |(key, item)| {
            let (class, name) = key.rsplit_once("::")?;
            let parameters = rules.signatures.of_class(rules, class)?;
            let parameter = parameters.get(name).filter(|it| it.is_typed)?;
            let why =
                parameter.refusal(&literal(serde_json::from_str(item.text).ok()?), rules.types)?;
            let is_judged =
                selection.reaches(parameters.subject.file) && !rules.ignored.matches(class);
            is_judged.then_some(Mismatch { layer, file, key, item, class: parameters.subject, why })
        })
    };
    let mismatches: Vec<_> = files.into_par_iter().flat_map_iter(of_file).collect();
    if mismatches.is_empty() {
        return problems;
    }
    let (keys, amendments) = (Keys::new(hiera), site.amendments());
    let run_first = classes_run_first(rules.resolver);
    for Mismatch { layer, file, key, item, class, why } in mismatches {
        let (highest, count) = keys.highest.get(key).copied().unwrap_or_default();
        let is_hidden = highest < rank(layer, file) || count > 1 && file.fit == Fit::EveryNode;
        // A null at a low level is a common way to make each node give its own value.
        if keys.has_options(key, class.file.module.as_deref(), rules.types)
            || is_hidden && item.text == "null"
        {
            continue;
        }
        let name = key.rsplit("::").next().unwrap_or(key);
        let doubt = match () {
            () if is_hidden => Some("a higher level has the key too, and may hide this"),
            () if amendments.may_declare_with(class.name, name) => {
                Some("a declaration of the class may give another value")
            }
            () if amendments.data.is_partial(class.name) || hiera.may_lack_global() => {
                Some("data that is out of sight may hide or convert this")
            }
            () if run_first
                .get(class.name)
                .is_some_and(|all| *all || file.fit == Fit::EveryNode) =>
            {
                None
            }
            () => Some("the compile fails if a node that reads this includes the class"),
        };
        let place = Place { path: &file.path, position: Some(item.position), length: item.length };
        problems.add(class.wrong_type(rules.resolver, (name, &why), doubt, place));
    }
    problems
}

/// What may come between a key's value and its class.
#[derive(Default)]
struct Keys<'e> {
    /// For each key, the highest rank that has it, and how many files of that rank do.
    highest: HashMap<&'e str, ((bool, bool, usize), usize)>,
    /// The keys within `lookup_options`, which may merge a value or convert it.
    options: HashSet<&'e str>,
    patterns: HashSet<&'e str>,
    /// The layers, by their names, whose `lookup_options` are interpolated.
    unknown: HashSet<&'e str>,
}

impl<'e> Keys<'e> {
    fn new(hiera: &'e Hiera) -> Self {
        let mut keys = Self::default();
        for (layer, file) in hiera.data() {
            for (key, item) in file.outline.items_by_key() {
                match item.role {
                    Role::Key => {
                        let rank = rank(layer, file);
                        let highest = keys.highest.entry(key).or_insert((rank, 0));
                        *highest = if rank < highest.0 {
                            (rank, 1)
                        } else {
                            (highest.0, highest.1 + usize::from(rank == highest.0))
                        };
                    }
                    Role::Option if item.text.starts_with('^') => {
                        _ = keys.patterns.insert(item.text)
                    }
                    Role::Option => _ = keys.options.insert(item.text),
                    Role::Variable | Role::Lookup | Role::Alias if key == LOOKUP_OPTIONS => {
                        keys.unknown.insert(layer.name());
                    }
                    _ => {}
                }
            }
        }
        keys
    }

    fn has_options(&self, key: &str, module: Option<&str>, context: &dyn TypeContext) -> bool {
        self.options.contains(key)
            || ["", module.unwrap_or_default()].iter().any(|it| self.unknown.contains(it))
            || self.patterns.len() > MAX_PATTERNS
            || self.patterns.iter().any(|it| context.may_match(it, key))
    }
}

fn literal(json: Json) -> Value<'static> {
    let text = |text: String| match () {
        // Only `alias` keeps the type of what it names.
        () if text.contains("%{") && text.contains("alias") => Value::Unknown,
        () if text.contains("ENC[") => Value::Unknown,
        () if text.contains("%{") => Value::String(Text::of_pattern("\0".to_owned())),
        () => Value::String(Text::of_pattern(text)),
    };
    match json {
        Json::Null => Value::Undef,
        Json::Bool(truth) => Value::Boolean(truth),
        // An integer of more than 64 bits is kept as a float.
        Json::Number(number) => match (number.as_i64(), number.as_f64()) {
            (Some(whole), _) => Value::Integer(whole),
            (_, float) => float.filter(|it| it.abs() < 1e18).map_or(Value::Unknown, Value::Float),
        },
        Json::String(string) => text(string),
        Json::Array(items) => Value::Array(items.into_iter().map(literal).collect()),
        Json::Object(pairs) => {
            Value::Hash(pairs.into_iter().map(|(key, it)| (text(key), literal(it))).collect())
        }
    }
}
