//! The names that each manifest, template or Ruby file uses, whether or not anything has them.

use std::borrow::Cow;

use crate::puppet::hiera::root_of;
use crate::puppet::layout::area::Area;
use crate::puppet::load::Source;
use crate::puppet::name::Kind;
use crate::puppet::outline::{HOLE, Need, Pattern, Reference, ReferenceKind};
use crate::puppet::resolve::Resolver;
use crate::puppet::syntax::Position;

/// What a name stands for. Two names are the same only if their kinds are. The first eight kinds
/// are those that users see, and the rest only carry a dependency from one of those to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum NameKind {
    Class,
    Resource,
    Function,
    Type,
    Template,
    File,
    Key,
    Node,
    /// A class that code only looks at, as `Class['x']` and `$x::y` do, without declaring it.
    Observed,
    /// A class or a type of which code asks only whether it exists.
    Tested,
    /// A key whose value is included as classes.
    ClassList,
    /// A file in `lib`, named as a [`ReferenceKind::Ruby`] is.
    Ruby,
    /// The end of a path that may lead anywhere, such as an absolute one.
    FileName,
    /// The code of the main manifest that is in no definition.
    Main,
    /// The body of `node 'a', 'b' {..}`, which its host names share. It has the first one's name.
    NodeBody,
    /// A value for a parameter that is known only at run time. It is named `DEFINITION$PARAMETER`.
    UnknownArgument,
    /// The same for a parameter of a function, which no declaration can give.
    UnknownCallArgument,
    /// A `source` that is not known, and so may be any file that nothing in sight names.
    UnknownSource,
    /// The same for a file that the server opens, which may also lie outside `files`.
    UnknownFile,
    /// A string in code that a declaration of an unknown type may be given as that type.
    Word,
    /// All the code of the modules that are not installed.
    Uninstalled,
    /// A layer of Hiera, by its [name](crate::puppet::hiera::Layer::name).
    Layer,
}

impl NameKind {
    pub(crate) const COUNT: usize = Self::Layer as usize + 1;
    /// What Puppet code defines.
    pub(crate) const CODE: [Self; 4] = [Self::Class, Self::Resource, Self::Type, Self::Function];

    pub(crate) fn of(kind: Kind) -> Option<Self> {
        match kind {
            Kind::Class => Some(Self::Class),
            Kind::Resource => Some(Self::Resource),
            Kind::Function => Some(Self::Function),
            Kind::Type => Some(Self::Type),
            Kind::Task | Kind::Plan => None,
        }
    }
}

/// A name that has a [`HOLE`] for each part that is known only at run time.
pub(crate) type UsedName<'e> = (NameKind, Cow<'e, str>);

/// The name that could be any.
pub(crate) const ANY: &str = "\0";
/// A file that cannot be parsed may use any name of these kinds.
pub(crate) const USABLE_KINDS: [NameKind; 7] = [
    NameKind::Class,
    NameKind::Resource,
    NameKind::Function,
    NameKind::Type,
    NameKind::Template,
    NameKind::File,
    NameKind::Key,
];
/// Functions that declare what their caller names. An outline has that name at each call, so the
/// unknown name in the function's own code is left out.
pub(crate) const READ_AT_EACH_CALL: [&str; 3] = ["ensure_resource", "ensure_resources", "getvar"];
/// The same for the functions of stdlib that open a file. The last opens only a `metadata.json`.
const LOADERS: [&str; 3] = ["loadyaml", "loadjson", "load_module_metadata"];

/// Gives an argument of one of the site's includers as the class that it names, and drops the
/// arguments of other functions.
pub(crate) fn with_includers<'e>(
    resolver: &'e Resolver,
    references: impl Iterator<Item = Reference<'e>>,
) -> impl Iterator<Item = Reference<'e>> {
    references.filter_map(|reference| match reference.kind {
        ReferenceKind::Argument => {
            let name =
                resolver.code.layout.includers.class(&reference.function, &reference.name)?;
            Some(Reference { kind: ReferenceKind::Code(Kind::Class), name, ..reference })
        }
        _ => Some(reference),
    })
}

/// What a file in `lib` supplies, from its name in [`Area::Library`].
pub(crate) fn plugin_named(name: &str) -> Option<(NameKind, &str)> {
    let in_area = |area: Area| Some((NameKind::of(area.kind()?)?, area.name_within(name)?));
    let mut named = Area::PLUGINS.into_iter().filter_map(in_area);
    // What lies deeper among the resource types is a part of one, which requires it.
    named.find(|(kind, name)| *kind != NameKind::Resource || !name.contains(':'))
}

impl<'e> Source<'e> {
    /// The name that its path stands for.
    pub(crate) fn own_name(self) -> Option<(NameKind, &'e str)> {
        let kind = match self.file.area {
            Area::Templates => NameKind::Template,
            Area::Library => return plugin_named(&self.file.name),
            area => NameKind::of(area.kind()?)?,
        };
        Some((kind, self.file.own_name()))
    }

    /// False for Ruby that runs on the agents, and for a function whose callers name the file.
    fn opens_files_of_its_own(self) -> bool {
        match self.own_name() {
            Some((NameKind::Resource, _)) => false,
            Some((NameKind::Function, name)) => {
                !LOADERS.contains(&name.trim_start_matches("stdlib::"))
            }
            _ => self.file.area != Area::Providers,
        }
    }

    /// Gives `found` each name that it uses, but for the references that `takes` accepts.
    pub(crate) fn names_used(
        self,
        resolver: &'e Resolver,
        mut takes: impl FnMut(&Reference<'e>) -> bool,
        mut found: impl FnMut(UsedName<'e>, Position),
    ) {
        if !self.is_parsed {
            return USABLE_KINDS
                .into_iter()
                .for_each(|kind| found((kind, ANY.into()), Position::START));
        }
        let is_read_at_each_call = self.own_name().is_some_and(|(kind, name)| {
            let includers = &resolver.code.layout.includers;
            kind == NameKind::Function
                && (READ_AT_EACH_CALL.contains(&name)
                    || includers.class(name, &Pattern::new("")).is_some())
        });
        // This calls only the function that its caller names, and an outline has that at each call.
        let is_validator = self.own_name() == Some((NameKind::Function, "validate_legacy"));
        for reference in self.outline.direct_references().filter(|it| !takes(it)) {
            of_name(reference.kind, reference.need, reference.name, |used| {
                found(used, reference.location.position)
            });
        }
        for reference in with_includers(resolver, self.indirect_references()) {
            let is_passed = match reference.kind {
                ReferenceKind::Code(Kind::Class | Kind::Resource) => is_read_at_each_call,
                ReferenceKind::UnknownFile => !self.opens_files_of_its_own(),
                _ => is_validator,
            };
            let is_callers = is_passed && reference.name.exact().is_none();
            if !is_callers && !takes(&reference) {
                let Reference { kind, need, name, location, .. } = reference;
                of_name(kind, need, name, |used| found(used, location.position));
            }
        }
        for (key, position) in self.outline.keys_of_parameters() {
            found((NameKind::Key, key.into()), position);
        }
    }
}

/// Gives `found` the names that a reference uses.
pub(crate) fn of_name<'e>(
    kind: ReferenceKind,
    need: Need,
    name: Pattern<'e>,
    mut found: impl FnMut(UsedName<'e>),
) {
    let is_unknown = name.is_unknown();
    let name = if is_unknown { ANY.into() } else { name.into_text() };
    match kind {
        // Such a class matters only if it is in the catalog, and then something else declares it.
        ReferenceKind::ClassReference | ReferenceKind::Variable if is_unknown => {}
        ReferenceKind::ClassReference | ReferenceKind::Variable => {
            found((NameKind::Observed, name))
        }
        ReferenceKind::Template | ReferenceKind::Epp => of_path(NameKind::Template, name, found),
        // A string that is not itself a `source` may be the start of one.
        ReferenceKind::Source if need == Need::Optional && !name.ends_with(HOLE) => {
            of_path(NameKind::File, name.clone(), &mut found);
            of_path(NameKind::File, format!("{name}{HOLE}").into(), found);
        }
        ReferenceKind::File if name.starts_with(['/', HOLE]) && has_unknown_end(&name) => {
            found((NameKind::UnknownFile, ANY.into()));
            of_path(NameKind::File, name, found);
        }
        ReferenceKind::File | ReferenceKind::Source => of_path(NameKind::File, name, found),
        ReferenceKind::Key | ReferenceKind::ClassListKey => {
            let root = root_of(&name);
            if kind == ReferenceKind::ClassListKey && root != name {
                // Data is not followed into the parts of a value.
                found((NameKind::Class, ANY.into()));
            } else if kind == ReferenceKind::ClassListKey {
                found((NameKind::ClassList, name.clone()));
            }
            found((NameKind::Key, if root == name { name } else { root.to_owned().into() }));
        }
        ReferenceKind::UnknownSource if Pattern::new(&name).may_be_any_source() => {
            found((NameKind::UnknownSource, ANY.into()))
        }
        ReferenceKind::UnknownFile => found((NameKind::UnknownFile, name)),
        ReferenceKind::Word => found((NameKind::Word, name)),
        ReferenceKind::Test if is_unknown => found((NameKind::Observed, name)),
        ReferenceKind::Test => found((NameKind::Tested, name)),
        ReferenceKind::UnknownCode if name.contains(HOLE) || name.contains("<%") => {
            USABLE_KINDS.into_iter().for_each(|it| found((it, ANY.into())))
        }
        ReferenceKind::Ruby => found((NameKind::Ruby, name)),
        _ => kind
            .loaded_as()
            .and_then(NameKind::of)
            .into_iter()
            .for_each(|it| found((it, name.clone()))),
    }
}

pub(crate) fn of_path<'e>(kind: NameKind, name: Cow<'e, str>, mut found: impl FnMut(UsedName<'e>)) {
    let leaves_module = name.starts_with('/') || segments(&name).any(|it| it == b"..");
    if (leaves_module || name.starts_with(HOLE)) && !has_unknown_end(&name) {
        let last = name.rsplit('/').next().unwrap_or_default();
        let tail = match name.rsplit_once("/../") {
            // What follows a `..` is spelt as in the repository, and narrows a wildcard.
            Some((_, tail)) if last.contains(HOLE) => tidy(tail.into()),
            _ => last.into(),
        };
        found((NameKind::FileName, tail.into_owned().into()));
    }
    if !leaves_module {
        found((kind, tidy(name)));
    }
}

/// Whether nothing is known of a path's last segment.
fn has_unknown_end(path: &str) -> bool {
    path.rsplit('/').next().unwrap_or_default().chars().all(|c| c == HOLE)
}

fn segments(path: &str) -> impl Iterator<Item = &[u8]> {
    path.as_bytes().split(|byte| *byte == b'/')
}

/// Takes the empty segments and each `.` out of a path. An unknown segment may be one of those, so
/// it takes in the slash after it.
pub(crate) fn tidy(path: Cow<'_, str>) -> Cow<'_, str> {
    if !segments(&path).any(|it| matches!(it, b"" | b"." | b"\0")) {
        return path;
    }
    let segments: Vec<_> = path.split('/').filter(|it| !matches!(*it, "" | ".")).collect();
    segments.join("/").replace("/\0/", "/\0").into()
}
