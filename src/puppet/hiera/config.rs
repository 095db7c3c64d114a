//! A `hiera.yaml`'s bytes to its levels, and to what Puppet has against it.

use foldhash::HashSet;

use super::Owner;
use super::data::read_yaml;
use super::interpolation::{Piece, pieces, root_of, variable_of};
use super::outline::{Outline, Role};
use crate::puppet::formats::document::{Node, Value};
use crate::puppet::layout::PuppetVersion;
use crate::puppet::syntax::Position;

const HIERARCHIES: [&str; 3] = ["hierarchy", "default_hierarchy", "plan_hierarchy"];
const FUNCTIONS: [&str; 5] =
    ["data_hash", "lookup_key", "data_dig", "hiera3_backend", "v4_data_hash"];
const LOCATIONS: [&str; 7] = ["path", "paths", "glob", "globs", "uri", "uris", "mapped_paths"];
/// The functions that Puppet has for reading files, and how a level must call each.
const FILE_READERS: [(&str, &str); 4] = [
    ("yaml_data", "data_hash"),
    ("json_data", "data_hash"),
    ("hocon_data", "data_hash"),
    ("eyaml_lookup_key", "lookup_key"),
];
const NO_FUNCTION: &str =
    "neither this level nor `defaults` has a `data_hash`, `lookup_key` or `data_dig`";

#[derive(Debug, Default)]
pub(super) struct Config {
    pub outline: Outline,
    pub levels: Vec<Level>,
    /// It is of version 3, and not the global layer's.
    pub is_ignored: bool,
    /// It has a `plan_hierarchy`, whose files no compile reads.
    pub has_plans: bool,
    /// The variable that the `mapped_paths` being read sets for its own path.
    local: String,
}

/// An entry of a hierarchy.
#[derive(Debug)]
pub(crate) struct Level {
    /// `None` for a backend of Hiera 3, which is no function.
    pub function: Option<String>,
    /// Where the function is named.
    pub position: Position,
    pub length: u32,
    /// Puppet calls the function, as the level has a file that exists, or needs none.
    pub is_called: bool,
    /// Why such a call fails.
    pub fault: Option<String>,
    pub(super) datadir: String,
    /// Each starts with `datadir`, unless it is absolute.
    pub(super) paths: Vec<String>,
    pub(super) has_globs: bool,
}

/// A value, or else a node and why Puppet refuses the file for it.
type Valid<'a, T = ()> = Result<T, (&'a Node, String)>;

fn refuse<'a, T>(node: &'a Node, why: impl Into<String>) -> Valid<'a, T> {
    Err((node, why.into()))
}

impl Config {
    pub(super) fn read(bytes: &[u8], owner: Owner<'_>, puppet: PuppetVersion) -> Self {
        let mut config = Self::default();
        let Some(root) = read_yaml(bytes, puppet, &mut config.outline) else { return config };
        let version = root.get("version").filter(|version| !version.is_false());
        let is_global = owner == Owner::Global;
        let read = match version.map(|it| (it, &it.value)) {
            Some((_, Value::Number(number))) if number == "5" => config.version_5(&root, owner),
            Some((_, Value::Number(number))) if number == "4" && !is_global => {
                config.version_4(&root)
            }
            Some((version, value)) if !matches!(value, Value::Number(it) if it == "3") => {
                refuse(version, "`version` must be the number 5, with no quotes")
            }
            _ => config.version_3(&root, is_global),
        };
        if let Err((node, why)) = read {
            config.outline.add(Role::Failure, &why, node);
        }
        config
    }

    fn version_3<'a>(&mut self, root: &'a Node, is_global: bool) -> Valid<'a> {
        let members = |key| root.get(key).filter(|it| !it.is_false()).map(Node::members);
        if let Some(level) = members("hierarchy").into_iter().flatten().find(|it| it.is_map()) {
            return refuse(level, "this level needs `version: 5` at the top of the file");
        }
        if !is_global {
            let why =
                "it has no `version: 5`, and version 3 serves only as a server's global layer";
            self.outline.add_at(Role::StrictFailure, why, Position::START, 1);
            self.is_ignored = true;
            return Ok(());
        }
        let texts = |key, default: &[&'a str]| match members(key) {
            Some(members) => members.map(|it| Ok((text(key, it)?, it))).collect::<Valid<Vec<_>>>(),
            None => Ok(default.iter().map(|it| (*it, root)).collect()),
        };
        let backends = texts("backends", &["yaml"])?;
        let paths = texts("hierarchy", &["nodes/%{::trusted.certname}", "common"])?;
        let names: Vec<_> = backends.iter().map(|(name, _)| *name).take(64).collect();
        let settings =
            ["version", "backends", "hierarchy", "logger", "merge_behavior", "deep_merge_options"];
        if root.is_map() {
            check_keys(root, &[&settings, &names])?;
        }
        if let Some(merge) = root.get("merge_behavior").filter(|it| !it.is_false())
            && !matches!(merge.as_text(), Some("native" | "deep" | "deeper"))
        {
            return refuse(merge, "`merge_behavior` must be `native`, `deep` or `deeper`");
        }
        for (number, &(backend, node)) in backends.iter().enumerate().take(names.len()) {
            if names[..number].contains(&backend) {
                return refuse(node, "this backend is listed twice");
            }
            let section = root.get(backend);
            section.filter(|it| !it.is_map()).map_or(Ok(()), |it| check_keys(it, &[]))?;
            let setting = |key| section?.get(key)?.as_text();
            let datadir = setting("datadir").unwrap_or("/environments/%{::environment}/hieradata");
            let function = match backend {
                "yaml" | "json" | "hocon" => Some(format!("{backend}_data")),
                "eyaml" => Some("eyaml_lookup_key".to_owned()),
                _ => None,
            };
            self.add_level(function, node, (datadir, section.unwrap_or(root)))?;
            for (path, node) in &paths {
                self.add_path(
                    &with_extension(path, setting("extension").unwrap_or(backend)),
                    node,
                )?;
            }
        }
        Ok(())
    }

    fn version_4<'a>(&mut self, root: &'a Node) -> Valid<'a> {
        check_keys(root, &[&["version", "datadir", "hierarchy"]])?;
        let datadir = root.get("datadir").and_then(Node::as_text).unwrap_or("data");
        let Some(levels) = root.get("hierarchy").filter(|it| !it.is_false()) else {
            self.add_level(Some("yaml_data".to_owned()), root, (datadir, root))?;
            return self.add_path("common.yaml", root);
        };
        let mut names = HashSet::default();
        for level in list("hierarchy", levels)? {
            check_keys(level, &[&["name", "backend", "datadir", "path", "paths"]])?;
            let Some((backend @ ("yaml" | "json" | "hocon"), at)) = setting(level, "backend")?
            else {
                return refuse(
                    level,
                    "a level of version 4 needs the `backend` yaml, json or hocon",
                );
            };
            let name = check_name(level, &mut names)?;
            let datadir = setting(level, "datadir")?.unwrap_or((datadir, root));
            self.add_level(Some(format!("{backend}_data")), at, datadir)?;
            for path in level.get("paths").or(level.get("path")).unwrap_or(name).members() {
                self.add_path(&with_extension(text("path", path)?, backend), path)?;
            }
        }
        Ok(())
    }

    fn version_5<'a>(&mut self, root: &'a Node, owner: Owner<'_>) -> Valid<'a> {
        check_keys(root, &[&["version", "defaults"], &HIERARCHIES])?;
        let given = |key| root.get(key).filter(|it| !it.is_false());
        let mut defaults = Defaults {
            datadir: ("data", root),
            function: Some(("data_hash", "yaml_data", root)),
            options: None,
        };
        if let Some(table) = given("defaults") {
            check_keys(table, &[&["datadir", "options"], &FUNCTIONS[..3]])?;
            defaults = Defaults { function: None, ..defaults }.overridden_by(table, owner)?;
        }
        if given("hierarchy").is_none() {
            self.add_level_of(root, defaults)?;
            self.add_path("common.yaml", root)?;
        }
        for key in HIERARCHIES {
            let Some(levels) = (if key == "hierarchy" { given(key) } else { root.get(key) }) else {
                continue;
            };
            if key == "default_hierarchy" && !matches!(owner, Owner::Module(_)) {
                return refuse(levels, "only a module may have a `default_hierarchy`");
            }
            let (is_for_plans, mut names) = (key == "plan_hierarchy", HashSet::default());
            self.has_plans |= is_for_plans;
            for level in list(key, levels)? {
                check_keys(level, &[&["name", "datadir", "options"], &FUNCTIONS, &LOCATIONS])?;
                let (settings, location) =
                    (defaults.overridden_by(level, owner)?, one_of(level, &LOCATIONS)?);
                check_name(level, &mut names)?;
                if is_for_plans {
                    names.clear();
                } else {
                    self.add_level_of(level, settings)?;
                    self.add_locations(level, location)?;
                }
            }
        }
        Ok(())
    }

    fn add_level_of<'a>(&mut self, node: &'a Node, settings: Defaults<'a>) -> Valid<'a> {
        let Some((sort, function, at)) = settings.function else {
            return refuse(node, NO_FUNCTION);
        };
        let mut pending = Vec::from_iter(settings.options);
        while let Some(value) = pending.pop() {
            value.as_text().map_or(Ok(()), |text| self.add_variables(text, value))?;
            match &value.value {
                Value::Symbol(_) => return refuse(value, "Ruby reads this as a symbol; quote it"),
                Value::List(_) => pending.extend(value.members()),
                _ => pending.extend(value.entries().into_iter().map(|(_, it)| &**it)),
            }
        }
        let has_options = settings.options.is_some_and(|it| !it.entries().is_empty());
        let fault = match FILE_READERS.iter().find(|(name, _)| *name == function) {
            Some((_, right)) if sort != *right => {
                Some(format!("`{function}` must be given as `{right}`, and not as `{sort}`"))
            }
            Some((_, "data_hash")) if has_options => Some(format!(
                "`{function}` takes no `options`; if they come from `defaults`, give its level `options: {{}}`"
            )),
            _ => None,
        };
        let function = (sort != "hiera3_backend").then(|| function.to_owned());
        self.add_level(function, at, settings.datadir)?.fault = fault;
        Ok(())
    }

    fn add_locations<'a>(
        &mut self,
        node: &'a Node,
        location: Option<(&str, &'a Node)>,
    ) -> Valid<'a> {
        let Some(level) = self.levels.last_mut() else { return Ok(()) };
        let Some((key, value)) = location.filter(|(key, _)| !key.starts_with("uri")) else {
            level.is_called = true;
            if let Some((reader, _)) =
                FILE_READERS.iter().find(|it| level.function.as_deref() == Some(it.0))
            {
                return refuse(
                    node,
                    format!("`{reader}` needs a `path`, a `glob` or `mapped_paths`"),
                );
            }
            let uris = location.map(|(key, value)| texts(key, value)).transpose()?;
            return uris
                .into_iter()
                .flatten()
                .try_for_each(|(uri, node)| self.add_variables(uri, node));
        };
        level.has_globs = key.starts_with("glob");
        match texts(key, value)?[..] {
            [(variable, at), (each, _), (path, node)] if key == "mapped_paths" => {
                self.add_variables(&format!("%{{{variable}}}"), at)?;
                self.local = each.to_owned();
                self.add_path(path, node).map(|()| self.local.clear())
            }
            _ if key == "mapped_paths" => {
                refuse(value, "`mapped_paths` must be a list of three strings")
            }
            ref paths => paths.iter().try_for_each(|(path, node)| self.add_path(path, node)),
        }
    }

    fn add_level<'a>(
        &mut self,
        function: Option<String>,
        at: &Node,
        (datadir, node): (&str, &'a Node),
    ) -> Valid<'a, &mut Level> {
        function.as_ref().inspect(|function| self.outline.add(Role::Backend, function, at));
        self.add_variables(datadir, node)?;
        let (position, length, number) = (at.position, at.length, self.levels.len());
        self.levels.push(Level {
            function,
            position,
            length,
            is_called: false,
            fault: None,
            datadir: datadir.to_owned(),
            paths: Vec::new(),
            has_globs: false,
        });
        Ok(&mut self.levels[number])
    }

    /// Adds a path to the last level.
    fn add_path<'a>(&mut self, path: &str, node: &'a Node) -> Valid<'a> {
        if let Some(Level { datadir, paths, .. }) = self.levels.last_mut() {
            paths.push(if path.starts_with('/') {
                path.to_owned()
            } else {
                format!("{datadir}/{path}")
            });
        }
        self.add_variables(path, node)
    }

    fn add_variables<'a>(&mut self, text: &str, node: &'a Node) -> Valid<'a> {
        for (offset, piece) in pieces(text).filter(|(_, it)| !matches!(it, Piece::Text(_))) {
            piece.fault(text, false).map_or(Ok(()), |why| refuse(node, why))?;
            let variable = variable_of(piece).filter(|it| root_of(it) != self.local);
            variable.inspect(|it| self.outline.add_within(Role::Variable, it, node, offset));
        }
        Ok(())
    }
}

/// What a level takes from `defaults`, unless it has its own.
#[derive(Clone, Copy)]
struct Defaults<'a> {
    datadir: (&'a str, &'a Node),
    /// Such as `data_hash` and `yaml_data`.
    function: Option<(&'a str, &'a str, &'a Node)>,
    options: Option<&'a Node>,
}

impl<'a> Defaults<'a> {
    fn overridden_by(mut self, table: &'a Node, owner: Owner<'_>) -> Valid<'a, Self> {
        self.datadir = setting(table, "datadir")?.unwrap_or(self.datadir);
        if let Some((sort, node)) = one_of(table, &FUNCTIONS)? {
            match (sort, text(sort, node)?) {
                ("hiera3_backend", _) if owner != Owner::Global => {
                    return refuse(node, "`hiera3_backend` is allowed only in the global layer");
                }
                ("hiera3_backend", name @ ("yaml" | "json")) => {
                    return refuse(
                        node,
                        format!("write `data_hash: {name}_data` for this backend"),
                    );
                }
                (_, name) => self.function = Some((sort, name, node)),
            }
        }
        let Some(options) = table.get("options") else { return Ok(self) };
        if !options.is_map() {
            return refuse(options, "`options` must be a hash");
        }
        for (key, _) in options.entries() {
            let name = key.as_key().unwrap_or_default();
            let in_name = |c: char| c.is_ascii_alphanumeric() || "_-:".contains(c);
            if name == "path" || name == "uri" {
                return refuse(key, format!("Puppet keeps the option `{name}` for itself"));
            } else if !name.starts_with(|c: char| c.is_ascii_alphabetic())
                || name.ends_with(['_', '-'])
                || !name.chars().all(in_name)
            {
                return refuse(
                    key,
                    "an option's name must be letters and digits, with `_` or `-` between them",
                );
            }
        }
        Ok(Self { options: Some(options), ..self })
    }
}

fn with_extension(path: &str, extension: &str) -> String {
    let extension = format!(".{}", if extension == "hocon" { "conf" } else { extension });
    [path.strip_suffix(&extension).unwrap_or(path), &extension].concat()
}

/// Requires a hash that has only the `known` keys.
fn check_keys<'a>(table: &'a Node, known: &[&[&str]]) -> Valid<'a> {
    if !table.is_map() {
        return refuse(table, "this must be a hash of keys and values");
    }
    let known = known.concat();
    let mut keys =
        table.entries().into_iter().map(|(key, _)| (key, key.as_key().unwrap_or("this")));
    keys.find(|(_, name)| !known.contains(name)).map_or(Ok(()), |(key, name)| {
        refuse(
            key,
            format!(
                "`{:.60}` is not one of the keys `{}`",
                name.escape_debug().to_string(),
                known.join("`, `")
            ),
        )
    })
}

fn check_name<'a>(level: &'a Node, earlier: &mut HashSet<&'a str>) -> Valid<'a, &'a Node> {
    match setting(level, "name")? {
        None => refuse(level, "this level has no `name`"),
        Some((name, _)) if !earlier.insert(name) => {
            refuse(level, "an earlier level has this `name`")
        }
        Some((_, node)) => Ok(node),
    }
}

/// The one of `keys` that `table` has.
fn one_of<'a>(table: &'a Node, keys: &[&str]) -> Valid<'a, Option<(&'a str, &'a Node)>> {
    let entries =
        table.entries().into_iter().filter_map(|(key, value)| Some((key.as_key()?, key, value)));
    let mut found = entries.filter(|(name, ..)| keys.contains(name));
    match (found.next(), found.next()) {
        (Some((first, ..)), Some((second, node, _))) => {
            refuse(node, format!("`{first}` and `{second}` cannot both be given"))
        }
        (first, _) => Ok(first.map(|(name, _, value)| (name, &**value))),
    }
}

fn setting<'a>(table: &'a Node, key: &str) -> Valid<'a, Option<(&'a str, &'a Node)>> {
    table.get(key).map(|value| Ok((text(key, value)?, value))).transpose()
}

fn text<'a>(key: &str, value: &'a Node) -> Valid<'a, &'a str> {
    let text = value.as_text().filter(|text| !text.is_empty());
    text.ok_or_else(|| (value, format!("`{key}` must be a string that is not empty")))
}

/// The strings of a key such as `paths`, or the one string of a key such as `path`.
fn texts<'a>(key: &str, value: &'a Node) -> Valid<'a, Vec<(&'a str, &'a Node)>> {
    let nodes: Vec<_> = if key.ends_with('s') { list(key, value)?.collect() } else { vec![value] };
    if nodes.is_empty() {
        return refuse(value, format!("`{key}` must not be empty"));
    }
    nodes.into_iter().map(|node| Ok((text(key, node)?, node))).collect()
}

fn list<'a>(key: &str, node: &'a Node) -> Valid<'a, impl Iterator<Item = &'a Node> + use<'a>> {
    match node.value {
        Value::List(_) => Ok(node.members()),
        _ => refuse(node, format!("`{key}` must be a list")),
    }
}
