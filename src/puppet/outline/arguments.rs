//! The arguments of calls, and whether a function takes them.

use serde::{Deserialize, Serialize};

use super::signatures::Parameter;
use super::{Detail, File, Outline, Packed, Packer, Section, TypeContext, Value, builtins};
use crate::puppet::syntax::{Expr, ExprKind, Location};

/// A function with more parameters than this is not judged, so that a call takes a bounded time.
const MAX_PARAMETERS: usize = 64;
/// Nor is a call with more arguments than this, or a hash with more keys.
const MAX_VALUES: usize = 256;

/// A call with no splat. Those of Puppet's own functions are left out unless they are wrong, or
/// render a template.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Call<'a> {
    pub function: &'a str,
    pub location: Location,
    #[serde(borrow)]
    arguments: Packed<'a>,
}

impl<'a> Call<'a> {
    pub(crate) fn arguments(&self) -> Vec<Value<'a>> {
        self.arguments.items().collect()
    }
}

impl Outline {
    pub(crate) fn calls(&self) -> impl Iterator<Item = Call<'_>> {
        self.section(Section::Calls).items()
    }
}

/// One way to call a function.
pub(crate) struct Dispatch<'a> {
    /// The type and the default of each parameter but one with a `*`.
    parameters: Vec<(Value<'a>, Option<Value<'a>>)>,
    /// The type of each further argument, if there may be any.
    rest: Option<Value<'a>>,
}

/// Why a function refuses its arguments, as the end of a sentence that starts with its name.
pub(crate) enum Refusal {
    Count(String),
    Type(String),
}

impl<'a> Dispatch<'a> {
    pub(crate) fn new(parameters: impl Iterator<Item = Parameter<'a>>) -> Self {
        let mut dispatch = Self { parameters: Vec::new(), rest: None };
        for parameter in parameters {
            match parameter.declared_type() {
                _ if dispatch.parameters.len() == MAX_PARAMETERS => {
                    dispatch.rest = Some(Value::Unknown);
                }
                // Its default also stands in for a lone `undef`.
                _ if parameter.is_rest && !parameter.required => {
                    dispatch.rest = Some(Value::Unknown);
                }
                Value::Type(name, keys)
                    if parameter.is_rest && name.eq_ignore_ascii_case("Array") =>
                {
                    dispatch.rest = Some(keys.into_iter().next().unwrap_or(Value::Unknown));
                }
                of if parameter.is_rest => dispatch.rest = Some(of),
                of => dispatch.parameters.push((of, parameter.default())),
            }
        }
        dispatch
    }

    fn least(&self) -> usize {
        self.parameters.iter().filter(|(_, default)| default.is_none()).count()
    }

    fn most(&self) -> usize {
        if self.rest.is_some() { usize::MAX } else { self.parameters.len() }
    }

    fn types(&self) -> impl Iterator<Item = &Value<'a>> {
        self.parameters.iter().map(|(of, _)| of).chain(self.rest.iter().cycle())
    }

    /// Whether it takes an argument at an index, whatever that is.
    fn takes_any(&self, at: usize) -> bool {
        let of = self.parameters.get(at).map(|(of, _)| of).or(self.rest.as_ref());
        of.is_none_or(|it| matches!(it, Value::Type("Any", _)))
    }

    /// Each argument, and then the defaults that stand for the others, with its index and type.
    fn bind<'s>(
        &'s self,
        arguments: &'s [Value<'s>],
    ) -> impl Iterator<Item = (usize, (&'s Value<'s>, &'s Value<'s>))> {
        let defaults = self.parameters.iter().skip(arguments.len()).flat_map(|(_, it)| it);
        arguments
            .iter()
            .chain(defaults)
            .zip(self.types().map(|it| -> &Value<'s> { it }))
            .enumerate()
    }
}

/// `None` if one of a function's dispatches may take the arguments.
pub(crate) fn refusal(
    dispatches: &[Dispatch<'_>],
    arguments: &[Value<'_>],
    context: &dyn TypeContext,
) -> Option<Refusal> {
    let count = arguments.len();
    let mut faults = Vec::new();
    for dispatch in dispatches.iter().filter(|it| (it.least()..=it.most()).contains(&count)) {
        faults.push(dispatch.bind(arguments).find(|(_, (value, of))| !value.may_be(of, context))?);
    }
    let Some((at, (value, of))) = faults.iter().max_by_key(|(at, _)| at) else {
        let least = dispatches.iter().map(Dispatch::least).min()?;
        let expected = match dispatches.iter().map(Dispatch::most).max()? {
            most if (least..=most).contains(&count) => "another number of".to_owned(),
            most if most == least => least.to_string(),
            usize::MAX => format!("at least {least}"),
            most => format!("{least} to {most}"),
        };
        let plural = if matches!(&*expected, "1" | "at least 1") { "" } else { "s" };
        return Some(Refusal::Count(format!(
            "takes {expected} argument{plural}, and is given {count}"
        )));
    };
    let mut types = Vec::from_iter(faults.iter().filter(|it| it.0 == *at).map(|it| it.1.1.brief()));
    types.dedup();
    let how = if *at < count { "is given" } else { "its default is" };
    let types = types.join(" or ");
    let given = value.mismatch(of, context, |it| it.brief())?;
    Some(Refusal::Type(format!("expects {types} as argument {}, and {how} {given}", at + 1)))
}

pub(super) fn find(file: &File<'_>, detail: Detail, out: &mut Packer<'_>) {
    let (mut arguments, mut buffer) = (Vec::new(), Vec::new());
    for call in file.tree.of_kind(&[ExprKind::Call, ExprKind::MethodCall]) {
        let Some(function) = call.function_name() else { continue };
        if !out.has_room()
            || call.children().len() > MAX_VALUES
            || call.arguments().any(is_unfolded)
        {
            continue;
        }
        let builtin = builtins::dispatches(function);
        if builtin.is_some() && detail < Detail::Whole {
            continue;
        }
        let is_needed = |at| builtin.is_none_or(|all| !all.iter().all(|it| it.takes_any(at)));
        let value = |(at, it)| if is_needed(at) { given(file, it) } else { Value::Unknown };
        arguments.clear();
        arguments.extend(call.arguments().enumerate().map(value));
        if function == "epp" || builtin.is_none_or(|it| refusal(it, &arguments, &()).is_some()) {
            let arguments = Packed::of(&mut buffer, &arguments);
            out.push(&Call { function, location: file.location(call.first()), arguments });
        }
    }
}

fn is_unfolded(argument: Expr<'_>) -> bool {
    argument.walk(|it| it.kind == ExprKind::Group).any(|it| it.kind == ExprKind::Unfold)
}

/// The value of an argument. That of a variable is unknown if a condition may have tested it.
fn given<'t>(file: &File<'t>, argument: Expr<'t>) -> Value<'t> {
    let value = |it| file.untested_value(it);
    match argument.kind {
        ExprKind::Hash if argument.children().len() <= MAX_VALUES => Value::Hash(
            argument.children().map(|it| (value(it.first()), value(it.last()))).collect(),
        ),
        _ => value(argument),
    }
}
