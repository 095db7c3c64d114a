//! Each right value here is what Puppet Server 7.9.5 or Puppet 7.23 gave for the same text.

mod configs;
mod data_files;
mod locations;

use super::{Outline, Role};
use crate::puppet::outline::HOLE;

/// The items that name something, as `Role text`, with `*` for an interpolation.
fn items(outline: &Outline) -> Vec<String> {
    let items = outline.items().filter(|it| !matches!(it.role, Role::Value | Role::NoName));
    items.map(|it| format!("{:?} {}", it.role, it.text.replace(HOLE, "*"))).collect()
}

/// The first reason to refuse or doubt the file, as `Role line:column message`.
fn complaint(outline: &Outline) -> Option<String> {
    let roles = [Role::Failure, Role::StrictFailure, Role::Warning, Role::Unread];
    let item = outline.items().find(|item| roles.contains(&item.role))?;
    Some(format!("{:?} {}:{} {}", item.role, item.position.line, item.position.column, item.text))
}

#[track_caller]
fn assert_complains(outline: &Outline, start: &str, words: &str) {
    let said = complaint(outline).unwrap_or_default();
    assert!(said.starts_with(start) && said.contains(words), "`{said}`, not `{start}` `{words}`");
}
