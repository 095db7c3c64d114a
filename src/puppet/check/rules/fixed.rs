//! The rows of the baseline that have excused fewer findings than they hold.

use super::prelude::*;
use crate::puppet::check::baseline::Key;
use crate::puppet::check::filter::{Filter, Mode};
use crate::puppet::syntax::Position;

const FIXED: Code = Code("fixed");

/// It must run after every other rule.
pub(super) fn check(check: &Check<'_, '_>, filter: &Filter<'_>, out: &mut Findings<'_>) {
    if filter.mode == Mode::Record || filter.is_disabled(FIXED) {
        return;
    }
    let root = filter.files.root();
    let baseline = filter.baseline.lock();
    let path = baseline.path.as_deref().unwrap_or(root);
    for (key, row) in baseline.rows.iter().filter(|(_, row)| row.count > 0) {
        let Key { file, code, subject, .. } = key;
        if !check.selection.covers(&root.join(file)) || !was_judged(check, key) {
            continue;
        }
        let what = if subject == "-" { code.clone() } else { format!("{code}, {subject}") };
        let count = counted(row.count, "problem");
        let message = format!("fixed: {count} of the baseline in {file} ({what})");
        let position = row.line.map(|line| Position { line, column: 1 });
        let finding =
            Finding::new(Severity::Note, FIXED, Place { position, ..Place::whole(path) }, message);
        let remedy = "write the baseline again, so that it cannot come back unseen";
        out.list(Severity::Note, FIXED, || finding.note(remedy));
    }
}

/// Whether the check would have found the row's problem, had it still been there.
fn was_judged(check: &Check<'_, '_>, key: &Key) -> bool {
    let mut words = key.subject.split([' ', '/']);
    // A path counts as the class of its module, and a parameter as the class or type that has it.
    let kind = words.next().and_then(|kind| kind.parse().ok()).unwrap_or(Kind::Class);
    let is_passed_over = |name| check.is_unjudged(kind, name) || check.ignored.matches(name);
    !words.next().is_some_and(is_passed_over)
        && !check.options.disabled.contains(&key.code)
        && !key.file.split('/').any(|part| check.site.uninstalled.lists(part))
}
