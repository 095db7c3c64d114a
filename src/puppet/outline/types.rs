//! Whether a literal value can be of a data type. Where that cannot be decided, it can.

use std::fmt::{self, Display};

use foldhash::HashSet;

use super::Value;

/// How many pairs of a value and a type one answer may compare, and how deep they may lie.
const MAX_STEPS: usize = 8192;
const MAX_DEPTH: usize = 48;
/// No literal is of these types.
const CONSTRUCTED: [&str; 11] = [
    "Binary",
    "Callable",
    "Deferred",
    "Object",
    "SemVer",
    "SemVerRange",
    "Sensitive",
    "Timespan",
    "Timestamp",
    "Type",
    "URI",
];

/// What a type needs from outside its own file. `()` knows nothing.
pub(crate) trait TypeContext {
    /// The type that a name stands for, if it is an alias.
    fn alias(&self, _name: &str) -> Option<&Value<'_>> {
        None
    }

    fn may_match(&self, _pattern: &str, _text: &str) -> bool {
        true
    }
}

impl TypeContext for () {}

/// How a message speaks of a value: [`Value::brief`] or [`Value::concealed`].
pub(crate) type Words = fn(&Value<'_>) -> String;

impl<'a> Value<'a> {
    /// The string, if it is one and all of it is known.
    pub(crate) fn exact(&self) -> Option<&str> {
        let Self::String(text) = self else { return None };
        text.0.bytes().all(|byte| byte > 2).then_some(&text.0)
    }

    /// Whether `undef` is among the values that it is known to have.
    pub(crate) fn may_be_undef(&self) -> bool {
        *self == Self::Undef || matches!(self, Self::OneOf(values) if values.contains(&Self::Undef))
    }

    pub(super) fn may_be(&self, of: &Value<'_>, context: &dyn TypeContext) -> bool {
        Comparison { context, steps: 0, depth: 0 }.compare(self, of).is_ok()
    }

    /// If it is surely not of a type, it is put into words, with the part of it that is at fault.
    pub(crate) fn mismatch(
        &self,
        of: &Value<'_>,
        context: &dyn TypeContext,
        words: Words,
    ) -> Option<String> {
        let part = Comparison { context, steps: 0, depth: 0 }.compare(self, of).err()?;
        Some(match self {
            Self::Array(_) if !std::ptr::eq(part, self) => format!("an array with {}", words(part)),
            Self::Hash(_) if !std::ptr::eq(part, self) => format!("a hash with {}", words(part)),
            _ => words(self),
        })
    }

    /// What kind of value it is, for one that is refused and may be a secret.
    pub(crate) fn concealed(&self) -> String {
        let kind = match self {
            Self::Undef => return self.brief(),
            Self::Boolean(_) => "a boolean",
            Self::Integer(_) => "an integer",
            Self::Float(_) => "a float",
            Self::String(_) => "a string",
            Self::Array(_) => "an array",
            Self::Hash(_) => "a hash",
            _ => "a value",
        };
        format!("{kind} that does not fit")
    }

    /// As code would spell it, cut short if it is long.
    pub(crate) fn brief(&self) -> String {
        let text = self.to_string();
        format!("{text:.80}{}", if text.chars().count() > 80 { "..." } else { "" })
    }

    fn number(&self) -> Option<f64> {
        match *self {
            Self::Integer(number) => Some(number as f64),
            Self::Float(number) => Some(number),
            _ => None,
        }
    }
}

impl Display for Value<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let list = |values: &[Self], between| {
            Vec::from_iter(values.iter().map(Self::to_string)).join(between)
        };
        match self {
            Self::Unknown => write!(out, ".."),
            Self::Variable(name) => write!(out, "${name}"),
            Self::OneOf(values) => write!(out, "{}", list(values, " or ")),
            Self::Undef => write!(out, "undef"),
            Self::Default => write!(out, "default"),
            Self::Boolean(truth) => write!(out, "{truth}"),
            Self::Integer(number) => write!(out, "{number}"),
            Self::Float(number) => write!(out, "{number:?}"),
            Self::String(_) => match self.exact() {
                Some(text) => write!(out, "'{}'", text.replace('\n', "\\n")),
                None => write!(out, "a string"),
            },
            Self::Regexp(source) => write!(out, "/{source}/"),
            Self::Array(items) => write!(out, "[{}]", list(items, ", ")),
            Self::Hash(pairs) => {
                let pairs = pairs.iter().map(|(key, value)| format!("{key} => {value}"));
                write!(out, "{{{}}}", Vec::from_iter(pairs).join(", "))
            }
            Self::Type(name, keys) if keys.is_empty() => write!(out, "{name}"),
            Self::Type(name, keys) => write!(out, "{name}[{}]", list(keys, ", ")),
        }
    }
}

/// An error is the innermost part of a value that is surely wrong.
type Verdict<'v> = Result<(), &'v Value<'v>>;

struct Comparison<'c> {
    context: &'c dyn TypeContext,
    steps: usize,
    depth: usize,
}

impl Comparison<'_> {
    fn compare<'v>(&mut self, value: &'v Value<'v>, of: &Value<'_>) -> Verdict<'v> {
        let Value::Type(name, keys) = of else { return Ok(()) };
        self.steps += 1 + keys.len() / 8;
        if self.steps > MAX_STEPS || self.depth == MAX_DEPTH {
            return Ok(());
        }
        self.depth += 1;
        let verdict = match value {
            Value::Unknown | Value::Variable(_) => Ok(()),
            Value::OneOf(values) if values.iter().any(|it| self.compare(it, of).is_ok()) => Ok(()),
            Value::OneOf(_) => Err(value),
            _ => self.compare_one(value, name, keys),
        };
        self.depth -= 1;
        verdict
    }

    fn compare_one<'v>(
        &mut self,
        value: &'v Value<'v>,
        name: &str,
        keys: &[Value<'_>],
    ) -> Verdict<'v> {
        use Value::*;
        let ensure = |holds: bool| if holds { Ok(()) } else { Err(value) };
        let (types, size) = split_size(keys);
        let has_size = |count: usize| ensure(is_within(count as f64, size));
        match (name, value) {
            ("Any", _) | ("Undef" | "Optional" | "Data", Undef) | ("Default", Default) => Ok(()),
            ("NotUndef", Undef) => Err(value),
            ("Optional" | "NotUndef", _) => match keys {
                [only @ String(_)] => self.compare_one(value, "Enum", std::slice::from_ref(only)),
                [inner] => self.compare(value, inner),
                _ => Ok(()),
            },
            ("Variant", _) => {
                ensure(keys.is_empty() || keys.iter().any(|it| self.compare(value, it).is_ok()))
            }
            // A name alone may be unknown, and a reference to several resources is an array.
            (_, Type(_, titles)) if titles.is_empty() => Ok(()),
            ("Array" | "Tuple" | "Collection" | "Data" | "Iterable" | "Type", Type(..)) => Ok(()),
            ("Boolean", Boolean(truth)) => ensure(keys != [Boolean(!truth)]),
            ("Integer" | "Numeric", Integer(number)) => ensure(is_within(*number as f64, keys)),
            ("Float" | "Numeric", Float(number)) => ensure(is_within(*number, keys)),
            ("String" | "Enum" | "Pattern", String(_)) => {
                ensure(value.exact().is_none_or(|text| self.may_hold(name, keys, text)))
            }
            ("Regexp" | "Scalar", Regexp(_))
            | ("Scalar" | "ScalarData" | "Data", String(_) | Integer(_) | Float(_) | Boolean(_))
            | ("Iterable", String(_) | Integer(_) | Array(_) | Hash(_)) => Ok(()),
            ("Data", Array(_)) => self.compare_one(value, "Array", &[named("Data")]),
            ("Data", Hash(_)) => self.compare_one(value, "Hash", &["String", "Data"].map(named)),
            // Puppet does not always hold a parameter to the size of a `Collection`.
            ("Collection", Array(_) | Hash(_)) => Ok(()),
            ("Array" | "Tuple", Array(items)) => {
                // Nor to that of an array whose items may be anything.
                if name == "Tuple"
                    || types.first().is_some_and(|it| self.compare(&Default, it).is_err())
                {
                    has_size(items.len())?;
                }
                let is_fixed = name == "Tuple" && size.is_empty() && !types.is_empty();
                ensure(!is_fixed || items.len() == types.len())?;
                let types = if name == "Tuple" { types } else { &types[..types.len().min(1)] };
                let types = types.iter().chain(types.last().into_iter().cycle());
                items.iter().zip(types).try_for_each(|(item, of)| self.compare(item, of))
            }
            ("Hash", Hash(pairs)) => {
                let is_plain = self.plain_keys(pairs).is_some();
                if is_plain {
                    has_size(pairs.len())?;
                }
                let [of_key, of_value] = types else { return Ok(()) };
                pairs.iter().try_for_each(|(key, value)| {
                    self.compare(key, of_key)?;
                    if is_plain { self.compare(value, of_value) } else { Ok(()) }
                })
            }
            ("Struct", Hash(pairs)) => self.compare_struct(value, pairs, keys).map_or(Ok(()), Err),
            (
                "Undef" | "Default" | "Boolean" | "Integer" | "Float" | "Numeric" | "String"
                | "Enum" | "Pattern" | "Regexp" | "Scalar" | "ScalarData" | "Data" | "Iterable"
                | "Array" | "Tuple" | "Collection" | "Hash" | "Struct",
                _,
            ) => Err(value),
            _ if CONSTRUCTED.contains(&name) => Err(value),
            _ => match self.context.alias(name).filter(|_| keys.is_empty()) {
                Some(of) => self.compare(value, of),
                None => Ok(()),
            },
        }
    }

    /// Whether a `String`, an `Enum` or a `Pattern` may hold a string.
    fn may_hold(&mut self, name: &str, keys: &[Value<'_>], text: &str) -> bool {
        if name == "String" || keys.is_empty() {
            return is_within(text.chars().count() as f64, keys);
        }
        let ignores_case = keys.last().is_some_and(|it| it.exact().is_none());
        keys.iter().any(|key| match (key, key.exact()) {
            (&Value::Regexp(pattern), _) | (_, Some(pattern)) if name == "Pattern" => {
                self.steps += 8;
                self.context.may_match(pattern, text)
            }
            (_, Some(word)) if ignores_case => !text.is_ascii() || word.eq_ignore_ascii_case(text),
            (_, Some(word)) => word == text,
            _ => !matches!(key, Value::Boolean(_)) || keys.len() == 1,
        })
    }

    /// The keys of a hash, if they are known strings and none replaces another.
    fn plain_keys<'v>(&mut self, pairs: &'v [(Value<'_>, Value<'_>)]) -> Option<HashSet<&'v str>> {
        self.steps += pairs.len();
        let keys: HashSet<_> = pairs.iter().filter_map(|(key, _)| key.exact()).collect();
        (keys.len() == pairs.len()).then_some(keys)
    }

    /// The part of a hash that is surely wrong for a `Struct`.
    fn compare_struct<'v>(
        &mut self,
        hash: &'v Value<'v>,
        pairs: &'v [(Value<'v>, Value<'v>)],
        keys: &[Value<'_>],
    ) -> Option<&'v Value<'v>> {
        let [Value::Hash(members)] = keys else { return None };
        // An alias of an empty `Struct` is a bare one.
        members.first()?;
        let (given, mut types) = (self.plain_keys(pairs)?, foldhash::HashMap::default());
        self.steps += members.len();
        let mut lacks_one = false;
        for (key, of) in members {
            let (name, is_required) = match key {
                Value::Type(wrapper, name) => (name.first()?.exact()?, *wrapper == "NotUndef"),
                _ => (key.exact()?, self.compare(&Value::Undef, of).is_err()),
            };
            lacks_one |= is_required && !given.contains(name);
            types.insert(name, of);
        }
        let wrong = pairs.iter().find_map(|(key, value)| match types.get(key.exact()?) {
            Some(of) => self.compare(value, of).err(),
            None => Some(key),
        });
        wrong.or(lacks_one.then_some(hash))
    }
}

fn named(name: &str) -> Value<'_> {
    Value::Type(name, Vec::new())
}

/// The types in a collection's brackets, and the size after them. Neither, if they are not plain.
fn split_size<'k, 'a>(keys: &'k [Value<'a>]) -> (&'k [Value<'a>], &'k [Value<'a>]) {
    let (types, size) =
        keys.split_at(keys.iter().take_while(|it| matches!(it, Value::Type(..))).count());
    let is_plain = size.iter().all(|it| matches!(it, Value::Integer(_) | Value::Default));
    if is_plain { (types, size) } else { (&[], &[]) }
}

/// A bound that is absent or no number is open.
fn is_within(number: f64, bounds: &[Value<'_>]) -> bool {
    let [least, most] = [0, 1].map(|at| bounds.get(at).and_then(Value::number));
    least.is_none_or(|it| it <= number) && most.is_none_or(|it| number <= it)
}
