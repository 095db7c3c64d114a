//! What is wrong with the value of `lookup_options`.

use super::interpolation::with_holes;
use super::outline::{Outline, Role};
use crate::puppet::formats::document::{Node, Value};
use crate::puppet::outline::HOLE;
use crate::puppet::syntax::check_regex;

const STRATEGIES: [&str; 7] =
    ["first", "unique", "hash", "deep", "default", "unconstrained_deep", "reverse_deep"];
const DEEP_FLAGS: [&str; 3] = ["merge_debug", "merge_hash_arrays", "sort_merged_arrays"];

/// Whether it is text that only a compile can know.
fn is_interpolated(node: &Node) -> bool {
    node.as_text().is_some_and(|text| text.contains("%{"))
}

pub(super) fn add(key: &Node, all: &Node, outline: &mut Outline) {
    if !all.is_map() && !matches!(all.value, Value::Null) && !is_interpolated(all) {
        outline.add(Role::Failure, "`lookup_options` must be a hash", key);
    }
    for (key, options) in all.entries() {
        let Some(name) = key.as_key().map(with_holes) else {
            outline.add(Role::Failure, "each key of `lookup_options` must be a string", key);
            continue;
        };
        if name.contains(HOLE) {
            continue;
        }
        if let Some(Err(why)) = name.starts_with('^').then(|| check_regex(&name)) {
            outline.add(Role::Failure, &format!("this regular expression {why}"), key);
        }
        outline.add(Role::Option, &name, key);
        let no_hash = "a key's options must be a hash, such as `merge: deep`";
        match &options.value {
            Value::List(_) | Value::Number(_) | Value::Boolean(true) => {
                outline.add(Role::OptionFailure, no_hash, options);
            }
            Value::Text(_) if !is_interpolated(options) => {
                outline.add(Role::Warning, no_hash, options)
            }
            _ => {}
        }
        for (option, value) in options.entries() {
            let fault = match option.as_key() {
                Some("merge") => merge_fault(value),
                Some("convert_to") => conversion_fault(value),
                _ => {
                    outline.add(
                        Role::Warning,
                        "Hiera ignores any option but `merge` and `convert_to`",
                        option,
                    );
                    None
                }
            };
            fault.inspect(|(node, why)| outline.add(Role::OptionFailure, why, node));
        }
    }
}

fn merge_fault(merge: &Node) -> Option<(&Node, String)> {
    let strategy = match merge.get("strategy") {
        _ if merge.is_false() => return None,
        None if merge.is_map() => {
            return Some((merge, "this `merge` has no `strategy`".to_owned()));
        }
        strategy => strategy.unwrap_or(merge),
    };
    let name = match strategy.as_key() {
        _ if is_interpolated(strategy) => return None,
        Some(name) if STRATEGIES.contains(&name) => name,
        _ => {
            return Some((
                strategy,
                "a `merge` must be `first`, `unique`, `hash` or `deep`".to_owned(),
            ));
        }
    };
    merge.entries().into_iter().find_map(|(key, value)| {
        let is_allowed = match (name, key.as_key()?, &value.value) {
            (_, "strategy", _) | ("unconstrained_deep" | "reverse_deep", ..) => true,
            ("deep", "knockout_prefix", value) => matches!(value, Value::Text(_) | Value::Null),
            ("deep", flag, Value::Boolean(_) | Value::Null) => DEEP_FLAGS.contains(&flag),
            (_, flag, _) => DEEP_FLAGS.contains(&flag) && is_interpolated(value),
        };
        (!is_allowed).then(|| {
            (key, format!("the strategy `{name}` does not take this option, or this value for it"))
        })
    })
}

fn conversion_fault(conversion: &Node) -> Option<(&Node, String)> {
    let name = conversion.members().next()?;
    let is_no_type = name.as_text()?.starts_with(|c: char| c.is_ascii_lowercase());
    is_no_type.then(|| (name, "`convert_to` needs a type, such as `Sensitive`".to_owned()))
}
