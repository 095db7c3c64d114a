//! Relationships to resources that nothing in the site could declare.

use super::prelude::*;
use crate::puppet::outline::Needed;
use crate::puppet::site::Resolution;

pub(super) const RULE: Rule = Rule { codes: &[UNDECLARED_RESOURCE], run };
const UNDECLARED_RESOURCE: Code = Code("undeclared-resource");

/// Puppet declares some resources of these types itself.
const SUPPLIED: [&str; 4] = ["stage", "schedule", "filebucket", "node"];

fn run<'a>(check: &'a Check<'a, '_>, out: &mut Findings<'a>) {
    let site = check.site;
    // A module may lean on what the sites that use it declare.
    if site.uninstalled.any() || site.layout.checkout.is_some() {
        return;
    }
    let mut verdicts = HashMap::default();
    for file in &check.files {
        for Needed { type_name, title, location } in file.source.needed() {
            let is_type = || {
                matches!(
                    site.resolve(Kind::Resource, type_name),
                    Resolution::Builtin | Resolution::File(_)
                )
            };
            let is_undeclared = || {
                title.exact().is_some_and(|it| !site.may_have_resource(type_name, it))
                    && !SUPPLIED.contains(&type_name)
                    && is_type()
                    && !check.ignored.matches(type_name)
            };
            if !*verdicts.entry((type_name, title.clone())).or_insert_with(is_undeclared) {
                continue;
            }
            let resource = spelt_resource(type_name, &title);
            let message = format!("nothing in the environment declares {resource}");

            out.add(
                Finding::warning(UNDECLARED_RESOURCE, file.place(location), message)
                    .subject(resource)
                    .hint(move || did_you_mean(title.prefix(), site.titles_of(type_name)))
                    .note("the compile fails if a resource in the catalog has this relationship"),
            );
        }
    }
}
