//! What a rule reports.

use std::path::{Path, PathBuf};

use super::{Diagnostic, Severity};
use crate::puppet::explain::{Effort, Spelling};
use crate::puppet::hiera::{Entry, Item};
use crate::puppet::load::Source;
use crate::puppet::name::Kind;
use crate::puppet::outline::Pattern;
use crate::puppet::syntax::{Location, Position};

const MAX_NAMES_SHOWN: usize = 8;

/// The stable word for a kind of finding. `codes.tsv` describes each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Code(pub &'static str);

/// Where a finding is shown.
#[derive(Clone, Copy)]
pub(super) struct Place<'a> {
    pub path: &'a Path,
    /// `None` for a whole file or directory.
    pub position: Option<Position>,
    /// How many characters to underline.
    pub length: u32,
}

impl<'a> Place<'a> {
    pub(super) fn whole(path: &'a Path) -> Self {
        Self { path, position: None, length: 1 }
    }

    pub(super) fn in_code(source: Source<'a>, Location { position, length }: Location) -> Self {
        Self { path: &source.file.path, position: Some(position), length }
    }

    pub(super) fn of_item(path: &'a Path, item: Item<'_>) -> Self {
        Self { path, position: Some(item.position), length: item.length }
    }

    pub(super) fn in_data(entry: Entry<'a>) -> Self {
        Self::of_item(&entry.file.path, entry.item)
    }
}

/// Adds to a diagnostic what is costly to find. It runs only if the finding is listed.
pub(super) type Hint<'a> = Box<dyn FnOnce(&mut Diagnostic, Effort) + Send + 'a>;

/// A problem that a rule has found.
#[must_use]
pub(super) struct Finding<'a> {
    pub diagnostic: Diagnostic,
    /// How a baseline knows it again within its file, such as `class web`. It is stored, so it must
    /// outlast edits to the file and changes of wording. `None` if no baseline may hold it, or if
    /// its uses have been matched one by one.
    pub subject: Option<String>,
    /// It may be gone once the modules that are not installed have been.
    pub needs_module: bool,
    /// The directory of modules whose absence from the modulepath is its cause. Of the findings that
    /// share one, only the first is reported.
    pub off_modulepath: Option<PathBuf>,
    pub hint: Option<Hint<'a>>,
}

impl<'a> Finding<'a> {
    /// Until it is given a subject, a baseline knows it by its file and its code alone.
    pub(super) fn new(
        severity: Severity,
        code: Code,
        place: Place<'_>,
        message: impl Into<String>,
    ) -> Self {
        let diagnostic = Diagnostic {
            severity,
            code,
            message: message.into(),
            path: place.path.to_owned(),
            position: place.position,
            length: place.length,
            source_line: None,
            reference: None,
            uses: 0,
            causes: Vec::new(),
            steps: Default::default(),
            notes: Vec::new(),
            chain: Default::default(),
        };
        Self {
            diagnostic,
            subject: Some(String::new()),
            needs_module: false,
            off_modulepath: None,
            hint: None,
        }
    }

    pub(super) fn error(code: Code, place: Place<'_>, message: impl Into<String>) -> Self {
        Self::new(Severity::Error, code, place, message)
    }

    pub(super) fn warning(code: Code, place: Place<'_>, message: impl Into<String>) -> Self {
        Self::new(Severity::Warning, code, place, message)
    }

    pub(super) fn subject(self, subject: String) -> Self {
        Self { subject: Some(subject), ..self }
    }

    pub(super) fn without_subject(self) -> Self {
        Self { subject: None, ..self }
    }

    pub(super) fn needs_module(self, needs_module: bool) -> Self {
        Self { needs_module, ..self }
    }

    /// Makes it no more than a warning if there is a reason why Puppet may not fail, and notes that.
    pub(super) fn doubt(mut self, doubt: Option<&str>) -> Self {
        if doubt.is_some() {
            self.diagnostic.severity = self.diagnostic.severity.min(Severity::Warning);
        }
        self.notes(doubt)
    }

    pub(super) fn note(self, note: impl Into<String>) -> Self {
        self.notes([note])
    }

    pub(super) fn notes(mut self, notes: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.diagnostic.notes.extend(notes.into_iter().map(Into::into));
        self
    }

    /// Says which name it is about, and how many uses of that it stands for.
    pub(super) fn reference(mut self, kind: Kind, name: &str, uses: usize) -> Self {
        self.diagnostic.reference = Some((kind, name.to_owned()));
        self.diagnostic.uses = uses;
        self
    }

    /// Adds a note that is costly to find, if the report has few enough of those.
    pub(super) fn hint(self, find: impl FnOnce() -> Option<String> + Send + 'a) -> Self {
        let at = self.diagnostic.notes.len();
        self.later(move |diagnostic, effort| {
            if effort != Effort::Quick {
                diagnostic.notes.splice(at..at, find());
            }
        })
    }

    /// Leaves the rest of its words until it is known to be listed.
    pub(super) fn later(self, hint: impl FnOnce(&mut Diagnostic, Effort) + Send + 'a) -> Self {
        Self { hint: Some(Box::new(hint)), ..self }
    }
}

/// `1 use`, `2 uses`.
pub(super) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The first few of `names`, and how many more there are.
pub(super) fn listed<S: AsRef<str>>(names: impl ExactSizeIterator<Item = S>) -> String {
    let more = names.len().saturating_sub(MAX_NAMES_SHOWN);
    let shown: Vec<_> = names.take(MAX_NAMES_SHOWN).map(|name| name.as_ref().to_owned()).collect();
    if more == 0 { shown.join(", ") } else { format!("{} and {more} more", shown.join(", ")) }
}

/// The hint that names the one of `names` that is most like `name`.
pub(super) fn did_you_mean<'n>(name: &str, names: impl Iterator<Item = &'n str>) -> Option<String> {
    Some(format!("did you mean '{}'?", Spelling::new(name).closest(names)?))
}

/// Such as `File['/etc/motd']`.
pub(super) fn spelt_resource(type_name: &str, title: &Pattern<'_>) -> String {
    format!("{}['{title}']", Kind::Type.spell(type_name))
}
