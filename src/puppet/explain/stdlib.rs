//! What version 9 of puppetlabs-stdlib removed and added. The lists come from the difference between
//! 8.5.0 and 9.4.1, less the functions that Puppet now has itself.

use crate::puppet::name::Kind;

/// The functions that version 9 moved into its namespace. Until then they had no `stdlib::`.
const NAMESPACED: [&str; 21] = [
    "batch_escape",
    "ensure_packages",
    "fqdn_rand_string",
    "fqdn_rotate",
    "has_interface_with",
    "merge",
    "os_version_gte",
    "parsehocon",
    "powershell_escape",
    "seeded_rand",
    "seeded_rand_string",
    "shell_escape",
    "to_json",
    "to_json_pretty",
    "to_python",
    "to_ruby",
    "to_toml",
    "to_yaml",
    "type_of",
    "validate_domain_name",
    "validate_email_address",
];

/// `None` if `version` does not start with a number.
pub(super) fn is_9_or_later(version: &str) -> Option<bool> {
    Some(version.split('.').next()?.parse::<u32>().ok()? >= 9)
}

pub(super) fn is_new_in_9(kind: Kind, name: &str) -> bool {
    kind == Kind::Function
        && name.strip_prefix("stdlib::").is_some_and(|it| NAMESPACED.contains(&it))
}

/// What to write in place of `name`, if stdlib 9 removed it.
pub(crate) fn replacement(kind: Kind, name: &str) -> Option<String> {
    if kind == Kind::Type {
        return Some(format!("`{}`", type_for(name.strip_prefix("stdlib::compat::")?)?));
    }
    let other = match name {
        _ if kind != Kind::Function => return None,
        "dig44" | "try_get_value" => "`dig` or `get`",
        "has_key" => "`$key in $hash`",
        "hash" => "`Hash(..)`",
        "is_domain_name" => "`$value =~ Stdlib::Fqdn`",
        "is_email_address" => "`$value =~ Stdlib::Email`",
        "is_function_available" => "`stdlib::has_function`",
        "is_mac_address" => "`$value =~ Stdlib::MAC`",
        "private" => "`assert_private`",
        "sprintf_hash" => "`sprintf`",
        "type3x" => "`type`",
        "validate_slength" => "a parameter of the type `String[min, max]`",
        "is_re" | "is_ipv4" | "is_ipv6" | "validate_float" | "validate_ipv4" | "validate_ipv6" => {
            return None;
        }
        _ => match name.split_once('_')? {
            ("is", what) => return Some(format!("`$value =~ {}`", type_for(what)?)),
            ("validate", what) => {
                return Some(format!(
                    "a parameter of the type `{}`, or `assert_type`",
                    type_for(what)?
                ));
            }
            _ => return None,
        },
    };
    Some(other.to_owned())
}

/// The data type for what `is_X`, `validate_X` and `Stdlib::Compat::X` tested.
fn type_for(what: &str) -> Option<&'static str> {
    Some(match what {
        "absolute_path" => "Stdlib::Absolutepath",
        "array" => "Array",
        "bool" => "Boolean",
        "float" => "Float",
        "hash" => "Hash",
        "integer" => "Integer",
        "ip_address" => "Stdlib::IP::Address",
        "ipv4" | "ipv4_address" => "Stdlib::IP::Address::V4",
        "ipv6" | "ipv6_address" => "Stdlib::IP::Address::V6",
        "numeric" => "Numeric",
        "re" => "Pattern[/.../]",
        "string" => "String",
        _ => return None,
    })
}
