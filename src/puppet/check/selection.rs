//! Which files a check covers.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use foldhash::HashSet;

use super::finding::Place;
use super::options::NamePatterns;
use super::{CheckOptions, Severity, reach};
use crate::puppet::error::{Error, Result};
use crate::puppet::fs::path;
use crate::puppet::graph::inventory::{self, Gathered};
use crate::puppet::graph::{Graph, Node, Target};
use crate::puppet::hiera::{DataFile, Fit, Hiera, Layer, has_data_extension};
use crate::puppet::layout::Layout;
use crate::puppet::layout::area::Area;
use crate::puppet::load::{CodeFile, FileId, Source};
use crate::puppet::name::Kind;
use crate::puppet::outline::{Need, Reference, ReferenceKind};
use crate::puppet::resolve::Resolver;
use crate::puppet::site::{CODE_AND_TEMPLATES, Site};
use crate::puppet::syntax::Location;

const LONGEST_CHAIN: usize = 30;

/// What is said of a problem in a template that no `epp` call names literally.
pub(super) const MAY_NOT_BE_RENDERED: &str =
    "no call of `epp` names this template literally, so it may never be rendered";

pub(super) const ONLY_BY_DEFAULT: &str = "this fails only when the default is used";

/// A file of code or an EPP template that is checked.
pub(super) struct Judged<'a, 'e> {
    pub node: &'a Node<'e>,
    pub source: Source<'e>,
    /// It is a warning for a template that nothing surely renders.
    pub max_severity: Severity,
}

impl<'e> Judged<'_, 'e> {
    pub(super) fn place(&self, location: Location) -> Place<'e> {
        Place::in_code(self.source, location)
    }

    /// Why the code at a place may never run.
    pub(super) fn doubt(&self, site: &Site<'e>, at: Location) -> Option<&'static str> {
        if self.max_severity < Severity::Error {
            return Some(MAY_NOT_BE_RENDERED);
        }
        site.is_in_spare_default(self.source, at.position).then_some(ONLY_BY_DEFAULT)
    }
}

/// The files to check, with their references resolved.
pub(super) struct Selection<'e> {
    /// In the order of their paths.
    pub files: Vec<&'e CodeFile>,
    /// The EPP templates at the paths that are checked, in order, whether or not `files` reach them.
    pub templates: Vec<&'e CodeFile>,
    /// The other templates there that `files` may reach.
    pub erb_templates: Vec<&'e CodeFile>,
    /// It has all of `files`, and may have more.
    graph: Graph<'e>,
    /// The templates that a call of `epp` in those names literally.
    rendered: HashSet<FileId>,
    /// Why directories that the check covers could not be listed.
    pub unlisted: Vec<Error>,
    paths: Paths,
    pub is_by_reach: bool,
    /// The one module to report on, if the environment is its checkout.
    checkout: Option<&'e str>,
    /// If the check goes by reach, the paths of `files`.
    reached: HashSet<&'e [u8]>,
    /// The modules that `files` lie in.
    modules: HashSet<&'e [u8]>,
}

impl<'e> Selection<'e> {
    pub(super) fn new(resolver: &'e Resolver, options: &CheckOptions) -> Result<Self> {
        let patterns = &options.reachable_from;
        let areas = [&Area::CODE[..], &[Area::Plans, Area::Tasks, Area::Templates]].concat();
        let Gathered { found: mut files, errors: mut unlisted } =
            inventory::files(resolver, &areas);
        let is_erb = |file: &mut &CodeFile| file.area == Area::Templates && !file.is_epp();
        let mut erb_templates: Vec<_> = files.extract_if(.., is_erb).collect();
        // A path or a class may seem to be absent only because it could not be listed.
        let or_unlisted =
            |error| unlisted.iter().find(|it| it.is_failed_read()).cloned().unwrap_or(error);
        let paths = Paths::new(resolver, options, &files).map_err(or_unlisted)?;
        let is_template = |file: &mut &CodeFile| file.area == Area::Templates;
        let mut templates: Vec<_> = files.extract_if(.., is_template).collect();
        let is_by_reach = !patterns.is_empty();
        let mut graph = Graph::with_indirect(resolver);
        if is_by_reach {
            inventory::preload(resolver, &files);
            let starts = starts(resolver, patterns, &files).map_err(or_unlisted)?;
            graph =
                reach::graph(resolver, starts, &[&files[..], &templates, &erb_templates].concat())?;
            // Every compile runs the main manifest.
            files.retain(|file| file.area == Area::Main || graph.number_of(file).is_some());
        }
        let checkout = resolver.code.layout.checkout.as_ref().map(|it| it.name.as_str());
        let is_covered = |file: &&CodeFile| {
            paths.cover(&file.path) && checkout.is_none_or(|it| file.module.as_deref() == Some(it))
        };
        files.retain(is_covered);
        templates.retain(is_covered);
        erb_templates
            .retain(|it| is_covered(it) && (!is_by_reach || graph.number_of(it).is_some()));
        unlisted.retain(|error| match is_by_reach {
            true => !error.is_lasting(),
            false => error.path().is_none_or(|path| paths.cover(path)),
        });
        inventory::sort_by_path(&resolver.code, &mut files);
        inventory::preload(resolver, &files);
        graph.add(files.iter().copied());
        inventory::sort_by_path(&resolver.code, &mut templates);
        let rendered = add_rendered(resolver, &mut graph, files.clone(), &templates);
        if !is_by_reach {
            graph.add(templates.iter().copied());
        }
        let modules =
            files.iter().filter_map(|file| Some(file.module.as_deref()?.as_bytes())).collect();
        let reached =
            files.iter().filter(|_| is_by_reach).map(|it| path::bytes(&it.path)).collect();
        Ok(Self {
            files,
            templates,
            erb_templates,
            graph,
            rendered,
            unlisted,
            paths,
            is_by_reach,
            checkout,
            reached,
            modules,
        })
    }

    /// The code and then the EPP templates that a compile may run.
    pub(super) fn judged<'a>(&'a self, site: &Site<'e>) -> Vec<Judged<'a, 'e>> {
        let code = self.files.iter().filter(|file| Area::CODE.contains(&file.area));
        let nodes = code.chain(&self.templates).filter_map(|file| self.graph.node_of(file));
        let is_in_doubt =
            |node: &Node<'_>| node.file.is_epp() && !self.rendered.contains(&node.file.id);
        let is_troubled = |node: &Node<'_>| {
            site.resolver.code.load(node.file).is_err()
                || node.edges().any(|(_, it)| matches!(it, Target::Missing))
        };
        // What renders a template may lie outside the paths that are checked.
        let mut by_others = HashSet::default();
        if nodes.clone().any(|node| is_in_doubt(node) && is_troubled(node)) {
            let calls =
                site.files(CODE_AND_TEMPLATES).iter().flat_map(|it| it.indirect_references());
            by_others
                .extend(calls.filter_map(|it| rendered_by(site.resolver, &it)).map(|it| it.id));
        }
        let judged = nodes.map(|node| {
            let may_not_run = is_in_doubt(node) && !by_others.contains(&node.file.id);
            let max_severity = if may_not_run { Severity::Warning } else { Severity::Error };
            Judged { node, source: Source::of(node.file), max_severity }
        });
        judged.collect()
    }

    /// The data files to check. Of two layers that read one file, it has the likelier.
    pub(super) fn data(&self, hiera: &'e Hiera) -> Vec<(&'e Layer, &'e DataFile)> {
        let mut files = Vec::from_iter(hiera.data());
        files.sort_by_key(|(_, file)| file.fit == Fit::Unlikely);
        let mut seen = HashSet::default();
        files.retain(|(layer, file)| {
            self.covers_data(layer.name(), &file.path) && seen.insert(path::bytes(&file.path))
        });
        files
    }

    /// Whether a problem at `path`, of the directory called `name`, is to be reported.
    pub(super) fn covers_module(&self, name: &[u8], path: &Path) -> bool {
        let is_wanted = self.checkout.is_none_or(|own| own.as_bytes() == name);
        is_wanted && !self.is_by_reach && self.paths.cover(path) || self.modules.contains(name)
    }

    /// Whether a file of Hiera is checked. `module` is empty for the environment's, which every
    /// compile reaches.
    pub(super) fn covers_data(&self, module: &str, path: &Path) -> bool {
        let is_reached =
            !self.is_by_reach || module.is_empty() || self.modules.contains(module.as_bytes());
        self.checkout.is_none_or(|own| own == module) && is_reached && self.paths.cover(path)
    }

    /// Whether the starting classes or the main manifest reach `file`. With no start, any file is.
    pub(super) fn reaches(&self, file: &CodeFile) -> bool {
        !self.is_by_reach || file.area == Area::Main || self.graph.number_of(file).is_some()
    }

    /// Whether a file at `path` is checked, or would be if it existed.
    pub(super) fn covers(&self, path: &Path) -> bool {
        self.paths.cover(path) && (!self.is_by_reach || self.reached.contains(path::bytes(path)))
    }

    pub(super) fn excludes(&self, path: &Path) -> bool {
        is_below_any(&self.paths.excluded, path)
    }

    /// For each file that a starting class reaches, the names on the way there.
    pub(super) fn chains(&self) -> impl Fn(&Path) -> Vec<String> + Sync {
        let reached = self.graph.nodes().iter().filter(|_| self.is_by_reach).enumerate();
        let numbers: foldhash::HashMap<_, _> =
            reached.map(|(number, node)| (path::bytes(&node.file.path), number)).collect();
        move |file| {
            let way = numbers
                .get(path::bytes(file))
                .map(|number| self.graph.way_to(*number, LONGEST_CHAIN));
            way.into_iter().flatten().map(str::to_owned).collect()
        }
    }
}

/// The template that a reference surely renders.
fn rendered_by<'e>(resolver: &'e Resolver, call: &Reference<'_>) -> Option<&'e CodeFile> {
    if call.kind != ReferenceKind::Epp || call.need != Need::Certain {
        return None;
    }
    resolver.template_file(call.name.exact()?).ok()?
}

/// Adds to `graph` those of `templates` that `callers` render, or that those do in turn.
fn add_rendered<'e>(
    resolver: &'e Resolver,
    graph: &mut Graph<'e>,
    mut callers: Vec<&'e CodeFile>,
    templates: &[&'e CodeFile],
) -> HashSet<FileId> {
    let covered: HashSet<_> = templates.iter().map(|file| file.id).collect();
    let mut rendered = HashSet::default();
    while !callers.is_empty() && !covered.is_empty() {
        let calls = callers.iter().filter_map(|it| graph.node_of(it)).flat_map(|it| &it.indirect);
        let named = calls.filter_map(|(call, _)| rendered_by(resolver, call));
        callers = named.filter(|it| covered.contains(&it.id) && rendered.insert(it.id)).collect();
        graph.add(callers.iter().copied());
    }
    rendered
}

/// The names of the classes that `pattern` matches, sorted.
pub(crate) fn classes_matching<'e>(resolver: &'e Resolver, pattern: &str) -> Result<Vec<&'e str>> {
    let Gathered { found: files, errors } =
        inventory::files(resolver, &[Area::Main, Area::Manifests]);
    if let Some(failure) = errors.into_iter().find(Error::is_failed_read) {
        return Err(failure);
    }
    inventory::preload(resolver, &files);
    let starts = starts(resolver, &[pattern.to_owned()], &files)?;
    let mut names: Vec<_> = starts.into_iter().map(|(name, _)| name).collect();
    names.dedup();
    Ok(names)
}

/// The classes that `patterns` match, sorted, each with its file.
fn starts<'e>(
    resolver: &'e Resolver,
    given: &[String],
    files: &[&'e CodeFile],
) -> Result<Vec<(&'e str, &'e CodeFile)>> {
    let loader = resolver.private_loader(None)?;
    let (patterns, mut starts) = (NamePatterns::new(given)?, Vec::new());
    for &file in files.iter().filter(|file| matches!(file.area, Area::Main | Area::Manifests)) {
        let defined = resolver.code.read(file).into_iter().flat_map(|loaded| loaded.definitions());
        let names = defined.map(|definition| definition.name).chain([file.own_name()]);
        for name in names.filter(|name| patterns.matches(name)) {
            match resolver.resolve(loader, Kind::Class, name) {
                Ok(origin) => {
                    starts.extend(origin.and_then(|it| it.file()).map(|it| (name, &**it)))
                }
                // A class that fails to load is a start too, so that its failure is reported.
                Err(_) => starts.push((name, file)),
            }
        }
    }
    let used: HashSet<_> = starts.iter().flat_map(|(name, _)| patterns.matching(name)).collect();
    if let Some(unused) = (0..given.len()).find(|number| !used.contains(number)) {
        return Err(Error::NoSuchClass { pattern: given[unused].clone() });
    }
    starts.sort_by_key(|(name, _)| *name);
    Ok(starts)
}

/// The paths that a check is limited to, each spelt as the environment spells it.
struct Paths {
    /// Empty for the whole environment.
    included: HashSet<Box<[u8]>>,
    excluded: HashSet<Box<[u8]>>,
}

impl Paths {
    /// Fails if a path to check holds none of `files` and no data, which is surely a mistake.
    fn new(resolver: &Resolver, options: &CheckOptions, files: &[&CodeFile]) -> Result<Self> {
        let is_limited = !options.paths.is_empty() || !options.exclude.is_empty();
        let layout = &resolver.code.layout;
        let hiera = is_limited.then(|| resolver.hiera()).transpose()?;
        let data = hiera.into_iter().flat_map(|it| &it.layers).flat_map(Layer::inputs);
        let code = files.iter().filter(|_| is_limited).map(|file| &*file.path);
        let above_files = code.chain(data.map(|(path, _)| path)).flat_map(Path::ancestors);
        let with_code: HashSet<_> = above_files.map(path::bytes).collect();
        let holds_code = |top: &PathBuf| with_code.contains(path::bytes(top));
        let whole = |given: &PathBuf| path::clean(&layout.files.root().join(given));
        let links = std::cell::OnceCell::new();
        let spellings = |whole: &PathBuf| match holds_code(whole) {
            true => Ok(vec![whole.clone()]),
            false => through_links(layout, links.get_or_init(|| real_modules(layout)), whole),
        };
        let key = |top: &PathBuf| Box::from(path::bytes(top));
        let (mut included, mut excluded) = (HashSet::default(), HashSet::default());
        for path in options.paths.iter().map(whole) {
            let spellings = spellings(&path)?;
            if !spellings.iter().any(holds_code) {
                let is_data = has_data_extension(&path)
                    || hiera.is_some_and(|it| it.strays().any(|it| it.starts_with(&path)));
                let why =
                    "no hiera.yaml in sight reads it, and --hiera-config can name the server's";
                return Err(Error::NothingToCheck {
                    path,
                    reasons: Vec::from_iter(is_data.then(|| why.to_owned())),
                });
            }
            included.extend(spellings.iter().map(key));
        }
        for path in options.exclude.iter().map(whole) {
            // A fresh clone lacks the directory that its modules are installed in.
            excluded.extend(spellings(&path).iter().flatten().chain([&path]).map(key));
        }
        Ok(Self { included, excluded })
    }

    fn cover(&self, file: &Path) -> bool {
        (self.included.is_empty() || is_below_any(&self.included, file))
            && !is_below_any(&self.excluded, file)
    }
}

fn is_below_any(tops: &HashSet<Box<[u8]>>, file: &Path) -> bool {
    !tops.is_empty() && file.ancestors().any(|top| tops.contains(path::bytes(top)))
}

/// The real path of each directory on the modulepath, and its path there.
fn real_modules(layout: &Layout) -> BTreeSet<(PathBuf, PathBuf)> {
    let tops = layout.directories().map(|directory| layout.path_of(directory));
    tops.filter_map(|top| Some((layout.files.real_path(&top).ok()?, top))).collect()
}

/// The other ways to write `given`, where it or a module is reached through a link.
fn through_links(
    layout: &Layout,
    modules: &BTreeSet<(PathBuf, PathBuf)>,
    given: &Path,
) -> Result<Vec<PathBuf>> {
    let real = layout.files.real_path(given)?;
    let from = |start: &Path| modules.range((start.to_owned(), PathBuf::new())..);
    let above = real.ancestors().flat_map(|above| from(above).take_while(move |it| it.0 == above));
    let above = above.map(|(target, top)| path::clean(&top.join(path::relative(target, &real))));
    let below = from(&real).take_while(|it| it.0.starts_with(&real)).map(|it| it.1.clone());
    Ok(above.chain(below).chain([real.clone()]).collect())
}
