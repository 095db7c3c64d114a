//! The variables that Puppet and Facter 4 supply, and the legacy facts that agents of Puppet 8 no
//! longer send.

use foldhash::HashMap;
use once_cell::sync::Lazy;

/// Each row has a legacy fact, and the dotted path of the structured fact that replaces it.
const LEGACY: &str = include_str!("legacy_facts.tsv");
/// The legacy facts of each network interface, and their keys below `networking.interfaces`.
const OF_INTERFACES: [(&str, &str); 9] = [
    ("ipaddress", "ip"),
    ("ipaddress6", "ip6"),
    ("macaddress", "mac"),
    ("mtu", "mtu"),
    ("netmask", "netmask"),
    ("netmask6", "netmask6"),
    ("network", "network"),
    ("network6", "network6"),
    ("scope6", "scope6"),
];
/// What every class and defined type takes: its name, and Puppet's metaparameters.
pub(crate) const ALWAYS_TAKEN: [&str; 12] = [
    "alias",
    "audit",
    "before",
    "loglevel",
    "name",
    "noop",
    "notify",
    "require",
    "schedule",
    "stage",
    "subscribe",
    "tag",
];

/// Whether a variable is one that Puppet or OpenVox sets, a metaparameter, or a fact that every version has.
#[rustfmt::skip]
pub(crate) fn is_supplied(name: &str) -> bool {
    is_in_every_class(name) || name.starts_with(|c: char| c.is_ascii_digit()) || matches!(name,
        "facts" | "trusted" | "server_facts" | "environment" | "clientcert" | "clientversion"
        | "clientnoop" | "puppetversion" | "agent_specified_environment" | "servername" | "serverip"
        | "serverip6" | "serverversion" | "pe_serverversion" | "implementation" | "serverimplementation"
        | "aio_agent_version" | "augeas" | "az_metadata" | "cloud" | "disks" | "dmi" | "ec2_metadata"
        | "ec2_userdata" | "facterversion" | "filesystems" | "fips_enabled" | "gce" | "hypervisors"
        | "identity" | "is_virtual" | "kernel" | "kernelmajversion" | "kernelrelease" | "kernelversion"
        | "ldom" | "load_averages" | "memory" | "mountpoints" | "networking" | "nim_type" | "os"
        | "partitions" | "path" | "processors" | "ruby" | "solaris_zones" | "ssh" | "system_profiler"
        | "system_uptime" | "timezone" | "virtual" | "xen" | "zfs_featurenumbers" | "zfs_version"
        | "zpool_featureflags" | "zpool_featurenumbers" | "zpool_version")
}

/// Whether a class or a defined type may have a variable without setting it.
pub(crate) fn is_in_every_class(name: &str) -> bool {
    matches!(name, "title" | "module_name" | "caller_module_name") || ALWAYS_TAKEN.contains(&name)
}

/// A fact that agents of Puppet 8 do not send.
#[derive(Clone, Copy)]
pub(crate) struct LegacyFact<'a> {
    /// The keys of its replacement, with a `#` where `part` belongs.
    path: &'static str,
    /// What the name says of an interface, a disk or a processor.
    part: &'a str,
    /// What to know of the replacement, if it is not the same value.
    pub caveat: &'static str,
    /// False if the name only has the form of one, and may be a site's own.
    pub is_certain: bool,
}

impl<'a> LegacyFact<'a> {
    pub(crate) fn named(name: &'a str) -> Option<Self> {
        static PATHS: Lazy<HashMap<&str, &str>> =
            Lazy::new(|| LEGACY.lines().filter_map(|row| row.split_once('\t')).collect());
        let new = |row: &'static str, part, is_certain| {
            let (path, caveat) = row.split_once('\t').unwrap_or((row, ""));
            Self { path, part, caveat, is_certain }
        };
        if let Some(row) = PATHS.get(name) {
            return Some(new(row, "", true));
        }
        let is_number = |it: &&str| !it.is_empty() && it.bytes().all(|it| it.is_ascii_digit());
        if let Some(number) = name.strip_prefix("processor").filter(is_number) {
            return Some(new("processors.models.#", number, true));
        }
        let (head, part) = name.split_once('_')?;
        if head == "blockdevice" {
            return match part.rsplit_once('_')? {
                (disk, "size") => Some(new("disks.#.size_bytes", disk, true)),
                (disk, "model") => Some(new("disks.#.model", disk, true)),
                (disk, "vendor") => Some(new("disks.#.vendor", disk, true)),
                _ => None,
            };
        }
        let path = OF_INTERFACES.iter().find(|it| it.0 == head)?.1;
        let has_digit = part.contains(|c: char| c.is_ascii_digit());
        let kinds = ["eth", "en", "em", "bond", "br", "docker", "tun", "vlan", "wl"];
        let is_certain = part == "lo" || has_digit && kinds.iter().any(|it| part.starts_with(it));
        (is_certain || head != "network").then(|| new(path, part, is_certain))
    }

    /// The keys that lead from `$facts` to its replacement.
    pub(crate) fn keys(self) -> Vec<&'a str> {
        match self.path {
            key if !self.part.is_empty() && !key.contains('#') => {
                vec!["networking", "interfaces", self.part, key]
            }
            path => path.split('.').map(|it| if it == "#" { self.part } else { it }).collect(),
        }
    }
}
