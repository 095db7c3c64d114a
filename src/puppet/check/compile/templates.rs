//! The EPP templates that a check covers, and which of them are surely rendered.

use foldhash::HashSet;
use rayon::prelude::*;

use super::{Source, whole_site};
use crate::puppet::check::Severity;
use crate::puppet::check::diagnostic::Description;
use crate::puppet::check::problem::{Identity, Place, Problem, Problems};
use crate::puppet::check::selection::Selection;
use crate::puppet::error::Error;
use crate::puppet::fs::path;
use crate::puppet::graph::{Graph, Node, Target};
use crate::puppet::load::{CodeFile, FileId};
use crate::puppet::outline::{Need, ReferenceKind};
use crate::puppet::resolve::Resolver;

/// What is said of a problem in a template that no `epp` call names literally.
pub(in crate::puppet::check) const MAY_NOT_BE_RENDERED: &str =
    "no call of `epp` names this template literally, so it may never be rendered";

pub(in crate::puppet::check) fn is_epp(file: &CodeFile) -> bool {
    path::bytes(&file.path).ends_with(b".epp")
}

pub(in crate::puppet::check) struct Templates<'e> {
    /// In the order of their paths.
    nodes: Vec<Node<'e>>,
    /// The templates that a call of `epp` names literally.
    rendered: HashSet<FileId>,
}

impl<'e> Templates<'e> {
    /// `nodes` are those of the code in `selection`.
    pub(in crate::puppet::check) fn new(
        resolver: &'e Resolver,
        selection: &Selection<'e>,
        nodes: &[&Node<'e>],
    ) -> Self {
        let (mut graph, mut rendered) = (Graph::with_indirect(resolver), HashSet::default());
        let covered: HashSet<_> = selection.templates.iter().map(|file| file.id).collect();
        let mut sources: Vec<_> = nodes.iter().filter_map(|node| Source::of(node)).collect();
        while !sources.is_empty() && !covered.is_empty() {
            let (first, named) = (graph.nodes().len(), named_by(resolver, &sources));
            rendered.extend(named.iter().map(|file| file.id));
            graph.add(named.into_iter().filter(|file| covered.contains(&file.id)));
            sources = graph.nodes()[first..].iter().filter_map(Source::of).collect();
        }
        graph.add(selection.templates.iter().copied().filter(|file| selection.reaches(file)));
        let mut nodes = graph.into_nodes();
        nodes.sort_by_key(|node| path::bytes(resolver.code.relative(&node.file.path)));

        // What renders a template may lie outside the paths that are checked.
        let is_troubled = |node: &Node<'_>| {
            resolver.code.load(node.file).is_err()
                || node.edges().any(|(_, it)| matches!(it, Target::Missing))
        };
        if nodes.iter().any(|node| !rendered.contains(&node.file.id) && is_troubled(node)) {
            rendered.extend(named_by(resolver, &whole_site(resolver).0).iter().map(|file| file.id));
        }
        Self { nodes, rendered }
    }

    /// Each template, and the highest severity to report for it.
    pub(in crate::puppet::check) fn with_max_severity(
        &self,
    ) -> impl Iterator<Item = (&Node<'e>, Severity)> {
        self.nodes.iter().map(|node| match self.rendered.contains(&node.file.id) {
            true => (node, Severity::Error),
            false => (node, Severity::Warning),
        })
    }

    /// Adds to `errors` why templates cannot be read or rendered, and returns a warning for each
    /// that is broken but may never be rendered.
    pub(in crate::puppet::check) fn faults(
        &self,
        resolver: &Resolver,
        errors: &mut Vec<(Severity, Error)>,
    ) -> Problems<'e> {
        let mut problems = Problems::default();
        for (node, max_severity) in self.with_max_severity() {
            match resolver.code.load(node.file) {
                Ok(_) => {}
                Err(error) if max_severity == Severity::Error || error.is_failed_read() => {
                    errors.push((Severity::Error, error));
                }
                Err(error) => problems.add(BrokenTemplate { file: node.file, error }),
            }
        }
        problems
    }
}

fn named_by<'e>(resolver: &'e Resolver, sources: &[Source<'e>]) -> Vec<&'e CodeFile> {
    let of_source = |source: &Source<'e>| {
        let calls = source.outline.indirect_references(source.module());
        let calls =
            calls.filter(|call| (call.kind, call.need) == (ReferenceKind::Epp, Need::Certain));
        calls.filter_map(|call| resolver.template_file(call.name.exact()?).ok()?)
    };
    sources.par_iter().flat_map_iter(of_source).collect()
}

/// A template that Puppet would refuse, if something rendered it.
struct BrokenTemplate<'e> {
    file: &'e CodeFile,
    error: Error,
}

impl BrokenTemplate<'_> {
    fn message(&self) -> String {
        match &self.error {
            Error::Syntax { message, .. } | Error::Refused { message, .. } => message.clone(),
            other => other.detail(),
        }
    }
}

impl Problem for BrokenTemplate<'_> {
    fn severity(&self) -> Severity {
        Severity::Warning
    }

    fn place(&self) -> Place<'_> {
        Place { position: self.error.position(), ..Place::whole(&self.file.path) }
    }

    fn identity(&self) -> Option<Identity> {
        Some(Identity::of_file("syntax"))
    }

    fn describe(&self, _: Option<&str>) -> Description {
        Description {
            notes: vec![MAY_NOT_BE_RENDERED.to_owned()],
            ..Description::new("syntax", self.message())
        }
    }
}
