//! All that depends on the changed vertices, and by which way.
//!
//! A name that is wholly unknown, as in `include $x`, leads to every name of its kind. To follow
//! each such edge would tie most of a site together, so the search has several passes, and each later
//! one admits more of those edges and fewer of the others. The first admits no pattern at all.

use super::changes::Cause;
use super::name_graph::{Id, NameGraph, Vertex};
use super::neighbours::Neighbours;
use crate::puppet::graph::usage::{ANY, NameKind};

/// For each vertex, the next one on its way to a change. A changed vertex leads to itself, and one
/// that is not affected has `None`.
pub(super) type Routes = Vec<Option<Id>>;

/// `causes` has an entry for each vertex, which is `Some` if the vertex has changed.
pub(super) fn to_changes(graph: &NameGraph, causes: &[Option<Cause>]) -> Routes {
    let search = Search { graph, causes, any_class: graph.unknown(NameKind::Class) };
    let all_users = search.users(|_| true);
    let (exact, known) = (search.by_exact_names(&all_users), search.by_known_names(&all_users));
    // A class that is only observed is in a catalog because something else declares it, and that
    // is affected in its own right. So these passes follow an observation only to a changed class.
    let users = search.users(|class| causes[class].is_some());
    let nearer = search.up_to_unknown_class(&users);
    let farther = search.beyond_unknown_class(&users, &nearer);
    (0..causes.len()).map(|id| exact[id].or(known[id]).or(nearer[id]).or(farther[id])).collect()
}

struct Search<'a> {
    graph: &'a NameGraph,
    causes: &'a [Option<Cause>],
    /// The vertex that `include $x` uses.
    any_class: Option<Id>,
}

impl Search<'_> {
    fn changed(&self) -> impl Iterator<Item = Id> {
        (0..self.causes.len()).filter(|id| self.causes[*id].is_some())
    }

    /// The users of each vertex, and the observers of each class that `has_observers` accepts.
    fn users(&self, has_observers: impl Fn(Id) -> bool) -> Neighbours {
        let observations = self.graph.observations.iter().filter(|(_, it)| has_observers(*it));
        let edges = self.graph.edges.iter().chain(observations);
        Neighbours::new(self.causes.len(), edges.map(|&(user, used)| (used, user)))
    }

    fn by_exact_names(&self, users: &Neighbours) -> Routes {
        let is_exact = |id: &Id| !self.graph.vertices[*id].is_pattern;
        users.search(self.changed().filter(is_exact), |_, user| is_exact(&user))
    }

    /// Follows every observation, and enters no unknown name.
    fn by_known_names(&self, users: &Neighbours) -> Routes {
        users.search(self.changed(), |used, user| {
            Some(used) != self.any_class && &*self.graph.vertices[user].name != ANY
        })
    }

    /// Passes through the unknown names of other kinds, and stops at the unknown class.
    fn up_to_unknown_class(&self, users: &Neighbours) -> Routes {
        users.search(self.changed(), |used, _| Some(used) != self.any_class)
    }

    /// Goes on from the unknown class, if `nearer` got there.
    ///
    /// From here, an unknown resource type stands only for the types that data or a hash names, and
    /// for the unqualified ones, which an outline cannot tell from other words.
    /// Otherwise one `include $name` in any defined type would make each `create_resources($type)`
    /// depend on every class.
    fn beyond_unknown_class(&self, users: &Neighbours, nearer: &Routes) -> Routes {
        let any_type =
            [NameKind::Resource, NameKind::UnknownArgument].map(|it| self.graph.unknown(it));
        users.search(self.any_class.filter(|id| nearer[*id].is_some()), |used, user| {
            let Vertex { name, is_in_data, .. } = &self.graph.vertices[used];
            !any_type.contains(&Some(user)) || *is_in_data || !name.contains(':')
        })
    }
}
