//! What the arguments of a call name.

use super::{Expr, ExprKind, Finder, HOLE, Kind, Need, Reference, ReferenceKind, Text};
use crate::puppet::outline::declarations::declared_types;
use crate::puppet::outline::functions::{
    Arguments, names_nothing, names_of, not_virtual, type_names,
};
use crate::puppet::outline::guards::for_each_tested;
use crate::puppet::outline::literals::iterated_by;
use crate::puppet::outline::pattern::MODULE;
use crate::puppet::outline::{Detail, Form, Language, Outline, Value, read_tree, ruby, symbols};
use crate::puppet::syntax::{self, Dialect};

/// In the text of an inline template, a word that stands for what is known only at run time.
const UNKNOWN_WORD: &str = "unknown_until_run_time";

impl<'t> Finder<'_, 't> {
    pub(super) fn call(&mut self, call: Expr<'t>) {
        let is_deferred = |it: Expr<'_>| it.kind == ExprKind::TypeName && it.text() == "Deferred";
        let mut arguments = call.arguments();
        let Some(mut function) = call.function_name() else {
            let name = arguments.next().filter(|_| is_deferred(call.first()));
            return name
                .into_iter()
                .for_each(|name| self.names(ReferenceKind::Deferred, name, Need::Likely));
        };
        match (function, call.child(1)) {
            ("new", Some(first)) if is_deferred(first) => {
                return arguments
                    .skip(1)
                    .take(1)
                    .for_each(|name| self.names(ReferenceKind::Deferred, name, Need::Likely));
            }
            // `call('f', a)` names what `f(a)` does.
            ("call", Some(first)) if first.is_literal() => {
                self.names(ReferenceKind::Code(Kind::Function), first, Need::Certain);
                function = first.text().trim_matches(['\'', '"']);
                arguments.next();
            }
            // A computed name may be that of a function which takes names in turn.
            ("call", Some(first)) => self.file.literals.for_each_name(first, |name, _| {
                let name = name.without_variables();
                if names_of(&name.0).is_some() || name.exact().is_none() && !name.0.contains("::") {
                    self.add(ReferenceKind::UnknownCode, Text::UNKNOWN, first, Need::Optional);
                }
            }),
            _ => {}
        }
        match function {
            "defined" | "getvar" | "is_function_available" | "stdlib::has_function" => {
                self.test(call)
            }
            "inline_template" => arguments.for_each(|text| self.inline(call, text, Language::Erb)),
            "inline_epp" => arguments
                .take(1)
                .for_each(|text| self.inline(call, text, Language::Puppet(Dialect::Template))),
            "generate" | "loadyaml" | "loadjson" | "stdlib::loadyaml" | "stdlib::loadjson" => {
                for (index, argument) in arguments.flat_map(Expr::flatten).enumerate() {
                    self.server_path(argument, index == 0);
                }
            }
            "validate_legacy" => arguments.skip(1).take(1).for_each(|name| {
                self.names(ReferenceKind::Code(Kind::Function), name, Need::Optional)
            }),
            "assert_type" => arguments.take(1).for_each(|it| self.types_in_string(it)),
            // A change of a module's metadata counts as one of its own name.
            "load_module_metadata" => arguments
                .take(1)
                .for_each(|module| self.names(ReferenceKind::Test, module, Need::Optional)),
            // A module comes and goes with its classes.
            "module_directory" => arguments.flat_map(Expr::flatten).for_each(|module| {
                self.file.literals.for_each_name(module, |name, _| {
                    for name in [Text(format!("{}::{HOLE}", name.0).into()), name] {
                        self.add(ReferenceKind::ClassReference, name, module, Need::Optional);
                    }
                })
            }),
            _ if names_nothing(function) => {}
            _ => match names_of(function) {
                Some((ReferenceKind::Key, ..)) => self.lookup(function, call, arguments),
                Some((ReferenceKind::ClassListKey, ..)) => {
                    self.lookup(function, call, arguments.clone());
                    self.class_list(function, call, arguments, Need::Certain);
                }
                Some((kind, which, need)) => {
                    let first = self.found.len();
                    let count = if which == Arguments::First { 1 } else { usize::MAX };
                    for argument in arguments.take(count).flat_map(Expr::flatten) {
                        self.argument(call, argument, kind, need);
                    }
                    if which == Arguments::FirstFound {
                        self.make_fallbacks(first);
                    } else if kind == ReferenceKind::Code(Kind::Resource) {
                        self.declared(call, need);
                    }
                }
                None => self.parts_of_names(function, arguments),
            },
        }
    }

    fn argument(&mut self, call: Expr<'t>, argument: Expr<'t>, kind: ReferenceKind, need: Need) {
        match kind {
            _ if argument.is_literal() && symbols::named_by(call).is_some() => {}
            ReferenceKind::Code(Kind::Class) => self.included(argument, need),
            // The call that has found the file has named it.
            ReferenceKind::File if self.is_found_path(argument) => {}
            ReferenceKind::Code(Kind::Resource) => {
                self.file.literals.for_each_name(argument, |name, most| {
                    let name = not_virtual(&name.0);
                    if !name.eq_ignore_ascii_case("class") {
                        self.add(kind, Text(name.to_owned().into()), argument, need.min(most));
                    }
                })
            }
            _ => self.names(kind, argument, need),
        }
    }

    fn types_in_string(&mut self, string: Expr<'t>) {
        for value in self.file.literals.value(string).alternatives() {
            if value.exact().is_none() && matches!(value, Value::Unknown | Value::String(_)) {
                self.add(ReferenceKind::Code(Kind::Type), Text::UNKNOWN, string, Need::Optional);
            }
            for name in type_names(value.exact().unwrap_or_default()) {
                let name = Text(name.to_owned().into());
                self.add(ReferenceKind::Code(Kind::Type), name, string, Need::Optional);
            }
        }
    }

    fn is_found_path(&self, expr: Expr<'t>) -> bool {
        let setter = self.file.binding_of(expr).map(Expr::parent);
        let assignment = setter.filter(|it| it.kind == ExprKind::Assign);
        let value = assignment.map_or(expr, Expr::last);
        matches!(value.function_name(), Some("find_file" | "find_template"))
    }

    /// Adds the classes that are the keys of a hash, or that an expression names otherwise.
    fn declared_classes(&mut self, expr: Expr<'t>, need: Need) {
        let hash @ Value::Hash(_) = self.file.literals.value(expr) else {
            return self.included(expr, need);
        };
        hash.keys_or_self().for_each_name(false, &mut |name, is_choice| {
            let need = if is_choice { Need::Possible } else { need.min(Need::Likely) };
            self.add(ReferenceKind::Code(Kind::Class), name, expr, need);
        });
    }

    /// Adds the classes and the sources that a call such as `create_resources` names.
    fn declared(&mut self, call: Expr<'t>, need: Need) {
        for type_name in declared_types(self.file, call) {
            if type_name.0 == "class" {
                let classes = call.child(2).into_iter().flat_map(Expr::flatten);
                classes.for_each(|it| self.declared_classes(it, need));
            } else if type_name.0 == "file" {
                if let Some(all) = call.child(2)
                    && call.function_name() != Some("ensure_resource")
                {
                    self.splat_of_file(all, 1);
                }
                call.child(3).inspect(|shared| self.splat_of_file(*shared, 0));
            }
        }
    }

    /// Adds the classes that an expression names for `include`.
    pub(super) fn included(&mut self, expr: Expr<'t>, need: Need) {
        if expr.indexed_type() == Some("Class") {
            self.classes(expr, ReferenceKind::Code(Kind::Class), need);
        } else if !self.included_lookup(expr) {
            self.names(ReferenceKind::Code(Kind::Class), expr, need);
            // A loop that includes each member of a parameter includes that parameter.
            if let Some(list) = self.file.binding_of(expr).and_then(iterated_by)
                && self.file.parameter_of(list).is_some()
            {
                self.names(ReferenceKind::Code(Kind::Class), list, Need::Optional);
            }
        }
    }

    fn test(&mut self, call: Expr<'t>) {
        call.arguments().flat_map(Expr::flatten).for_each(|it| self.claim(it));
        for_each_tested(call, self.file.literals, |kind, name, at| {
            // What stands in `Class[..]` is true only once other code has declared the class.
            if kind == ReferenceKind::ClassReference && at.parent().indexed_type().is_none() {
                self.add(ReferenceKind::Test, name.clone(), at, Need::Optional);
            }
            if kind != ReferenceKind::ClassReference
                || !name.clone().without_variables().is_unknown()
            {
                self.add(kind, name, at, Need::Optional);
            }
        });
    }

    /// Adds an argument that is written as a path on the server, or that must be one.
    fn server_path(&mut self, argument: Expr<'t>, is_path: bool) {
        self.file.literals.for_each_name(argument, |text, _| {
            let path = text.clone().without_variables().0;
            if path.starts_with(['/', HOLE]) && path.contains('/') {
                self.add(ReferenceKind::File, text, argument, Need::Optional);
            } else if is_path && path.starts_with(HOLE) {
                self.add(ReferenceKind::UnknownFile, Text::UNKNOWN, argument, Need::Optional);
            }
        });
    }

    /// Adds the arguments from which a site's own function could make the names of classes.
    fn parts_of_names(&mut self, function: &'t str, arguments: impl Iterator<Item = Expr<'t>>) {
        let is_part =
            |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b':' | 0 | 1);
        let (literals, mut has_unknown) = (self.file.literals, false);
        for argument in arguments.flat_map(Expr::flatten) {
            let mut add = |text: Text<'t>, need| {
                let name = text.without_variables();
                let is_repeat = name.is_unknown() && std::mem::replace(&mut has_unknown, true);
                if !is_repeat
                    && !name.0.is_empty()
                    && name.0.bytes().all(is_part)
                    && let Some(added) =
                        self.add(ReferenceKind::Argument, Text(name.0), argument, need)
                {
                    added.function = function.into();
                }
            };
            // Following the variables of every call of any function would cost more than it finds.
            match argument.is_literal() || argument.kind == ExprKind::Interpolated {
                true => literals.for_each_name(argument, add),
                false => add(Text::UNKNOWN, Need::Certain),
            }
        }
    }

    /// Adds what the text of an inline template names, at the place of the call.
    #[inline(never)]
    fn inline(&mut self, call: Expr<'t>, text: Expr<'t>, language: Language) {
        let at = call.first();
        for text in self.file.literals.long_value(text).alternatives() {
            if text == Value::Undef {
                continue;
            }
            let text = text.into_text();
            // Text between the tags may bring tags of its own.
            for between in text.0.split("%>").filter_map(|it| it.split("<%").next()) {
                for name in Text(between.into()).variables() {
                    self.add(
                        ReferenceKind::UnknownCode,
                        Text::of_variable(name),
                        at,
                        Need::Optional,
                    );
                }
            }
            let has_unknown_code = has_unknown_code(&text);
            let known = text.without_variables().0.replace([HOLE, MODULE], UNKNOWN_WORD);
            // Code within code within code is not read, since each level would multiply the work.
            let outline = if self.file.is_inline { None } else { read_inline(&known, language) };
            if has_unknown_code || outline.is_none() {
                self.add(ReferenceKind::UnknownCode, Text::UNKNOWN, at, Need::Optional);
            }
            let Some(outline) = outline else { continue };
            self.has_hidden_declarations |=
                outline.declarations(None).any(|it| !it.form.declares() || it.form == Form::Class);
            for Reference { kind, name, function, .. } in outline.references(None) {
                let name = Text(name.0.replace(UNKNOWN_WORD, "\0").into());
                if let Some(added) = self.add(kind, name, at, Need::Optional) {
                    added.function = function.into_owned().into();
                }
            }
        }
    }
}

/// Whether a function's result stands between the tags of a template, or anything unknown stands
/// within one as code. What is quoted there, or is a part of a variable's name, is a plain value.
fn has_unknown_code(template: &Text<'_>) -> bool {
    template.0.split("%>").any(|stretch| {
        let (between, code) = stretch.split_once("<%").unwrap_or((stretch, ""));
        let code = Text(code.into()).without_variables().0;
        let is_code = |before: &str| {
            let start = before.trim_end_matches(|c: char| c.is_alphanumeric() || "_:".contains(c));
            !start.ends_with(['@', '$'])
        };
        let mut unquoted = code.split(['\'', '"']).step_by(2);
        between.contains(HOLE) || unquoted.any(|it| it.rsplit(HOLE).skip(1).any(is_code))
    })
}

fn read_inline(text: &str, language: Language) -> Option<Outline> {
    let Language::Puppet(dialect) = language else {
        return Some(ruby::read(text, language, Detail::Dependencies));
    };
    read_tree(&syntax::parse(text.as_bytes(), dialect).ok()?, dialect, Detail::Dependencies, true)
        .ok()
}
