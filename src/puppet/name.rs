//! Kinds of name.

/// What a name is asked for as. Each kind has its own names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Kind {
    /// A class.
    Class,
    /// A defined or Ruby resource type.
    Resource,
    /// A function, in Puppet or Ruby.
    Function,
    /// Any capitalised name: a data type, or a resource type used as one.
    Type,
    /// A task.
    Task,
    /// A plan.
    Plan,
}

impl Kind {
    /// Every kind, in the order of their discriminants, which the index stores.
    pub(crate) const ALL: [Kind; 6] =
        [Kind::Class, Kind::Resource, Kind::Function, Kind::Type, Kind::Task, Kind::Plan];
}
