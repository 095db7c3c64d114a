//! A site's own functions that include a class.

use std::collections::BTreeMap;

use crate::puppet::error::{Error, Result};
use crate::puppet::name::normalize;
use crate::puppet::outline::Pattern;

/// The text before and after the argument in the name of the class, by the function's name.
#[derive(Default)]
pub(crate) struct Includers(BTreeMap<String, (String, String)>);

impl Includers {
    /// Takes pairs such as `role` and `role::{}`. Of two for one function, the later counts.
    pub(super) fn new(given: &[(String, String)]) -> Result<Self> {
        let is_part =
            |text: &str| text.chars().all(|c| c.is_ascii_alphanumeric() || "_:".contains(c));
        let includer = |(function, pattern): &(String, String)| match normalize(pattern)
            .split_once("{}")
        {
            Some((before, after)) if is_part(before) && is_part(after) => {
                Ok((normalize(function).into(), (before.to_owned(), after.to_owned())))
            }
            _ => Err(Error::Pattern {
                pattern: pattern.clone(),
                message: format!(
                    "the includer '{function}' needs a class's name with one `{{}}` for its argument, as in `role::{{}}`"
                ),
            }),
        };
        given.iter().map(includer).collect::<Result<_>>().map(Self)
    }

    /// The class that `function` includes for an argument, if it is an includer.
    pub(crate) fn class(&self, function: &str, argument: &Pattern<'_>) -> Option<Pattern<'static>> {
        self.0.get(function).map(|(before, after)| argument.within(before, after))
    }
}
