//! Why a problem that was found is left out of the report: its code is turned off, an uninstalled
//! module may mend it, or the baseline holds it.

use std::path::{Path, PathBuf};

use super::baseline::{Baseline, Key, Row};
use super::diagnostic::Description;
use super::options::NamePatterns;
use super::problem::{Identity, Place, Problem, Problems, counted};
use super::selection::Selection;
use super::uses::NameUse;
use super::{CheckOptions, Severity, codes};
use crate::puppet::error::Result;
use crate::puppet::layout::{Layout, Uninstalled};
use crate::puppet::name::{Kind, Name};
use crate::puppet::outline::Symbol;
use crate::puppet::syntax::Position;

/// What a check does with a baseline.
pub(super) enum Mode {
    /// Each row excuses as many problems as its count, which goes down as it does so.
    Excuse,
    /// Every problem is excused, and added to the baseline.
    Record,
}

pub(super) struct Waivers<'e> {
    layout: &'e Layout,
    uninstalled: &'e Uninstalled,
    allows_uninstalled: bool,
    /// The codes that are turned off.
    disabled: Vec<String>,
    mode: Mode,
    pub baseline: Baseline,
    /// How many uses of names an uninstalled module could supply, whether or not that is allowed.
    pub uninstalled_uses: usize,
    /// How many problems the baseline has excused.
    pub known: usize,
}

impl<'e> Waivers<'e> {
    pub(super) fn new(layout: &'e Layout, options: &CheckOptions, mode: Mode) -> Result<Self> {
        options.disabled.iter().try_for_each(|code| codes::validate(code))?;
        Ok(Self {
            layout,
            disabled: options.disabled.clone(),
            uninstalled: layout.uninstalled()?,
            allows_uninstalled: options.allow_uninstalled,
            baseline: match mode {
                Mode::Excuse => options.baseline.clone(),
                Mode::Record => Baseline::default(),
            },
            mode,
            uninstalled_uses: 0,
            known: 0,
        })
    }

    /// Whether a missing name is not judged, since an uninstalled module could supply it.
    pub(super) fn is_unjudged(&self, Symbol { kind, name }: Symbol<'_>) -> bool {
        self.allows_uninstalled && self.uninstalled.could_supply(kind, Name::new(name))
    }

    /// Like [`is_unjudged`](Self::is_unjudged), and counts one use.
    pub(super) fn waives_missing(&mut self, Symbol { kind, name }: Symbol<'_>) -> bool {
        self.waives_if(self.uninstalled.could_supply(kind, Name::new(name)))
    }

    fn waives_if(&mut self, is_uninstalled: bool) -> bool {
        self.uninstalled_uses += usize::from(is_uninstalled);
        is_uninstalled && self.allows_uninstalled
    }

    /// Whether the baseline excuses one use of a name. Uses are matched before they are grouped, so
    /// that a new one is shown in its own file.
    pub(super) fn waives_use(
        &mut self,
        used: NameUse<'_>,
        severity: Severity,
        code: &'static str,
    ) -> bool {
        (self.has_baseline() || !self.disabled.is_empty())
            && self.waives(&used.file.path, severity, Identity::of_name(code, used.symbol))
    }

    /// The same for one use of anything else.
    pub(super) fn waives(&mut self, path: &Path, severity: Severity, identity: Identity) -> bool {
        self.is_disabled(identity.code)
            || self.has_baseline() && self.is_known(path, severity, identity)
    }

    /// Drops the problems that are waived, or that lie in excluded files.
    pub(super) fn apply(&mut self, problems: &mut Problems<'_>, selection: &Selection<'_>) {
        problems.retain(|problem| {
            let path = problem.place().path;
            if selection.excludes(path)
                || !self.disabled.is_empty() && self.is_disabled(problem.describe(None).code)
                || self.waives_if(problem.may_be_mended_by(self.uninstalled))
            {
                return false;
            }
            let identity = self.has_baseline().then(|| problem.identity()).flatten();
            !identity.is_some_and(|it| self.is_known(path, problem.severity(), it))
                || problem.has_new_uses()
        });
    }

    pub(super) fn is_disabled(&self, code: &str) -> bool {
        self.disabled.iter().any(|it| it == code)
    }

    pub(super) fn is_recording(&self) -> bool {
        matches!(self.mode, Mode::Record)
    }

    fn has_baseline(&self) -> bool {
        self.is_recording() || !self.baseline.rows.is_empty()
    }

    fn is_known(&mut self, path: &Path, severity: Severity, identity: Identity) -> bool {
        let Identity { code, subject } = identity;
        let file = self.layout.files.relative(path);
        if self.is_recording() {
            self.baseline
                .rows
                .entry(Key::new(file, severity, code, &subject))
                .or_default()
                .count += 1;
        } else {
            // A later release may find a problem less grave, or may find the cause of a miss.
            let severities = [severity]
                .into_iter()
                .chain((severity == Severity::Warning).then_some(Severity::Error));
            let misses = ["unresolved", "missing-module"];
            let codes =
                [code].into_iter().chain(misses.into_iter().filter(|_| misses.contains(&code)));
            let mut keys = severities.flat_map(|it| codes.clone().map(move |code| (it, code)));
            let is_excused = keys.any(|(severity, code)| {
                let row = self.baseline.rows.get_mut(&Key::new(file, severity, code, &subject));
                row.filter(|row| row.count > 0).map(|row| row.count -= 1).is_some()
            });
            if !is_excused {
                return false;
            }
        }
        self.known += 1;
        true
    }

    /// A note for each row that has excused fewer problems than it holds. Call it last.
    pub(super) fn fixed(&self, selection: &Selection<'_>, ignored: &NamePatterns) -> Problems<'e> {
        let root = self.layout.files.root();
        let mut problems = Problems::default();
        let is_wanted = !self.is_recording() && !self.is_disabled("fixed");
        let left_over = self.baseline.rows.iter().filter(|(_, row)| row.count > 0 && is_wanted);
        for (key, row) in left_over {
            if selection.covers(&root.join(&key.file)) && self.was_judged(key, ignored) {
                let path = self.baseline.path.as_deref().unwrap_or(root).to_owned();
                problems.add(Fixed { path, key: key.clone(), row: *row });
            }
        }
        problems
    }

    /// Whether the check would have found the row's problem, had it still been there.
    fn was_judged(&self, key: &Key, ignored: &NamePatterns) -> bool {
        let mut words = key.subject.split([' ', '/']);
        // A path counts as the class of its module, and a parameter as the class or type that has it.
        let kind = words.next().and_then(|kind| kind.parse().ok()).unwrap_or(Kind::Class);
        let is_passed_over =
            |name| self.is_unjudged(Symbol { kind, name }) || ignored.matches(name);
        !words.next().is_some_and(is_passed_over)
            && !self.is_disabled(&key.code)
            && !key.file.split('/').any(|part| self.uninstalled.lists(part))
    }
}

/// A row of the baseline, with how many of its problems are gone.
struct Fixed {
    path: PathBuf,
    key: Key,
    row: Row,
}

impl Problem for Fixed {
    fn severity(&self) -> Severity {
        Severity::Note
    }

    fn place(&self) -> Place<'_> {
        Place {
            position: self.row.line.map(|line| Position { line, column: 1 }),
            ..Place::whole(&self.path)
        }
    }

    fn identity(&self) -> Option<Identity> {
        None
    }

    fn describe(&self, _: Option<&str>) -> Description {
        let Key { file, code, subject, .. } = &self.key;
        let what = if subject == "-" { code.clone() } else { format!("{code}, {subject}") };
        let message = format!(
            "fixed: {} of the baseline in {file} ({what})",
            counted(self.row.count, "problem")
        );
        let notes = vec!["write the baseline again, so that it cannot come back unseen".to_owned()];
        Description { notes, ..Description::new("fixed", message) }
    }
}
