//! What parses, and is then refused by Puppet's validator wherever the file lies.

use std::cell::RefCell;

use foldhash::HashSet;

use super::encoding::{Fault, quote};
use super::parser::{is_statement_function, parse};
use super::tree::ExprKind::*;
use super::tree::{Expr, Tree};
use super::words::{self, Magnitude};
use super::{Dialect, embedded};
use crate::puppet::formats::json;

pub(super) const MISPLACED_APPEND: &str =
    "`+>` works only in an override or a collector; write `=>`";

/// The data types whose names no class, define, function or plan may take.
const RESERVED_NAMES: &str = "any array boolean collection enum float hash init integer numeric \
    object optional pattern regexp runtime scalar semver semverrange sensitive string struct \
    timespan timestamp tuple type typeset unit variant";

/// The first thing in the file that the validator refuses.
pub(crate) fn validate(tree: &Tree<'_>, dialect: Dialect) -> Option<Fault> {
    Validator { dialect, is_embedded: false, first: RefCell::default() }.run(tree)
}

struct Validator {
    dialect: Dialect,
    /// The source is the text of a `@(END:pp)` heredoc.
    is_embedded: bool,
    first: RefCell<Option<Fault>>,
}

impl Validator {
    fn run(self, tree: &Tree<'_>) -> Option<Fault> {
        if self.dialect == Dialect::Plan {
            let is_applied = |it: Expr<'_>| it.kind == Block && it.parent().kind == Apply;
            let in_apply = tree.inherit(false, |expr, outer| outer || is_applied(expr));
            tree.exprs().for_each(|expr| self.check_in_plan(expr, in_apply[expr.id as usize]));
        }
        for expr in tree.exprs() {
            self.check(expr);
        }
        self.first.into_inner()
    }

    #[cold]
    fn report(&self, offset: u32, message: &str) {
        let mut first = self.first.borrow_mut();
        if first.as_ref().is_none_or(|known| (offset as usize) < known.offset) {
            *first = Some(Fault::new(offset as usize, message));
        }
    }

    /// Reports a word. The reason follows its text.
    #[cold]
    fn report_word(&self, word: Expr<'_>, reason: &str) {
        self.report(word.start(), &format!("{} {reason}", quote(word.text())));
    }

    #[inline(always)]
    fn check(&self, expr: Expr<'_>) {
        match expr.kind {
            Variable => self.check_variable(expr),
            Reserved => self.report_word(expr, "is a reserved word; quote it"),
            Number if words::magnitude(expr.text()) == Magnitude::Overflows => {
                self.report_word(expr, "does not fit in 64 bits; quote it");
            }
            Heredoc => self.check_heredoc(expr),
            Call if !matches!(expr.first().kind, Name | TypeName) && expr.first().indexed_type().is_none() => self.report(
                expr.first().next_offset(),
                "only a function's name or a type can be called; look for a missing operator or `,` before this `(`",
            ),
            Assign if !is_assignable(expr.first()) => self.report(
                expr.start(),
                "this cannot be assigned to; use a variable of this scope, with no `::`, index or number",
            ),
            Amend => self.report(
                expr.first().next_offset(),
                "`+=` and `-=` are gone from Puppet; assign the result to a new variable",
            ),
            Block => self.check_block(expr),
            Case | Selector => {
                let options = expr.children().skip(1).flat_map(|arm| arm.children().take(arm.children().len() - 1));
                if let Some(second) = options.filter(|it| it.kind == Default).nth(1) {
                    self.report(second.start(), "there is a `default` option already; remove one");
                }
            }
            Parameters => self.check_parameters(expr),
            Host => self.check_host(expr),
            Inherits => self.report(expr.start(), "node inheritance is gone from Puppet; include a common class instead"),
            Class | Define | Function | Plan | Node | Alias | Mapping | TypeWithBody => self.check_definition(expr),
            Collector | ExportedCollector => self.check_collector(expr),
            Virtual | Exported | Untitled | AppendAttribute | Body => self.check_resource(expr),
            _ => {}
        }
    }

    #[inline]
    fn check_variable(&self, variable: Expr<'_>) {
        let text = variable.text().as_bytes();
        // The lexer has checked the rest of a name with a `$`, and nearly all have one segment.
        if matches!(text, [b'$', b'a'..=b'z' | b'_', ..]) && !text.contains(&b':') {
            return;
        }
        if matches!(variable.text(), "true" | "false") {
            let message =
                "Puppet cannot interpolate a bare `true` or `false`; write the word as text";
            self.report(variable.start(), message);
        } else if !words::is_variable_name(variable.variable_name().as_bytes()) {
            self.report_word(
                variable,
                "is not a legal variable; start each segment with a lower-case letter, and use only letters, digits and `_`",
            );
        }
    }

    fn check_block(&self, block: Expr<'_>) {
        let mut statements = block.children();
        let last = statements.next_back();
        if let Some(statement) = statements.find(|it| has_no_effect(*it)) {
            self.report(
                statement.start(),
                "this has no effect, and its value is never used; remove it, or look for a missing `=`, `,` or `(`",
            );
        } else if matches!(block.parent().kind, Class | Define | Node)
            && let Some(last) = last.filter(|it| has_no_effect(*it))
        {
            self.report(
                last.start(),
                "this has no effect, and a class, defined type or node returns no value; remove it",
            );
        }
    }

    fn check_definition(&self, definition: Expr<'_>) {
        let (kind, name, block) = (definition.kind, definition.first(), definition.parent());
        let is_top_level = block.kind == Block && block.parent().kind == Manifest;
        let may_nest = matches!(kind, Class | Define | Node | Mapping);
        if kind == TypeWithBody {
            self.report(
                definition.start(),
                "Puppet does not support `type Name { .. }`; write `type Name = ..`",
            );
        } else if !(is_top_level
            || may_nest && block.kind == Block && matches!(block.parent().kind, Class | Apply))
        {
            self.report(
                definition.start(),
                "this definition is misplaced; move it to the top level of a file (a class, define or node may also stand directly in a class)",
            );
        }
        match kind {
            Node | TypeWithBody => {}
            Mapping => self.check_mapping(definition),
            Alias if name.text().starts_with("::") => {
                self.report_word(name, "is not a legal name for an alias; remove the first `::`");
            }
            Alias if definition.last().kind == List => self.report(
                definition.last().start(),
                "an alias stands for a type, not an array; use `Variant[..]` or `Enum[..]`",
            ),
            Alias => {}
            _ if !name.text().split("::").all(is_name_segment) => self.report_word(
                name,
                "is not a legal name; start it and each segment with a lower-case letter, and use only letters, digits and `_`",
            ),
            _ if is_top_level && !name.text().contains(':') && RESERVED_NAMES.split(' ').any(|it| it == name.text()) => {
                self.report_word(name, "is the name of a builtin data type; choose another");
            }
            _ => {}
        }
    }

    fn check_mapping(&self, mapping: Expr<'_>) {
        let (from, to) = (mapping.first(), mapping.last());
        let is_substitution =
            |it: Expr<'_>| it.kind == List && it.children().map(|it| it.kind).eq([Regex, Text]);
        let fits = match from.children().len() == 3 && is_substitution(from.last()) {
            true => is_substitution(to),
            false => matches!(to.kind, TypeName | Index),
        };
        if from.indexed_type() != Some("Runtime") {
            self.report_word(
                from.first(),
                "is an alias's name, and takes no parameters; remove them",
            );
        } else if !fits {
            self.report(to.start(), "a `Runtime` maps to a type, or its `[/pattern/, 'replacement']` to another such pair");
        }
    }

    fn check_parameters(&self, parameters: Expr<'_>) {
        let owner = parameters.parent().kind;
        let mut names = HashSet::default();
        names.reserve(if owner == Lambda { 0 } else { parameters.children().len() });
        for parameter in parameters.children() {
            let label = parameter.label();
            if let Some(star) = parameter.find(Rest) {
                let message = match owner {
                    Class | Define => {
                        Some("a class or defined type takes its parameters by name; remove the `*`")
                    }
                    Template => Some("a template takes its parameters by name; remove the `*`"),
                    Lambda if parameter != parameters.last() => Some(
                        "a parameter with `*` takes all the other arguments; move it to the end",
                    ),
                    _ => None,
                };
                message.into_iter().for_each(|message| self.report(star.start(), message));
            }
            if !is_local(label.variable_name()) {
                self.report_word(
                    label,
                    "is not a legal parameter; start it with a lower-case letter, and use no `::`",
                );
            } else if matches!(owner, Class | Define) && matches!(label.text(), "$name" | "$title")
            {
                self.report_word(
                    label,
                    "is a parameter of every class and defined type; remove it",
                );
            } else if owner != Lambda && !names.insert(label.text()) {
                self.report_word(label, "is a parameter already; remove one");
            }
            if let Some(default) = parameter.default().filter(|it| it.last() != *it)
                && default.walk(|it| it.kind != Lambda).any(|it| matches!(it.kind, Assign | Amend))
            {
                self.report(
                    default.start(),
                    "a parameter's default cannot assign; move that into the body",
                );
            }
        }
    }

    fn check_host(&self, host: Expr<'_>) {
        let is_legal = |byte| words::is_word(byte) || matches!(byte, b'-' | b'.');
        let message = match host.first().kind {
            Interpolated | Heredoc => {
                "a host name cannot interpolate or be a heredoc; use a regular expression"
            }
            Text | Label if !host.host_name().bytes().all(is_legal) => {
                "a host name may hold only letters, digits, `_`, `-` and `.`; use a regular expression"
            }
            _ => return,
        };
        self.report(host.start(), message);
    }

    fn check_resource(&self, expr: Expr<'_>) {
        let mut splats = expr.attributes().filter(|it| it.kind == SplatAttribute);
        match expr.kind {
            Virtual | Exported if matches!(expr.first().kind, ClassDeclaration | Defaults | Override) => self.report(
                expr.start(),
                "a class, defaults or an override cannot be virtual or exported; remove the `@`",
            ),
            AppendAttribute if matches!(expr.parent().kind, Body | Defaults) => {
                self.report(expr.first().next_offset(), MISPLACED_APPEND);
            }
            Untitled if !is_statement_function(expr.first().text()) => self.report_word(
                expr.first(),
                "is declared without a title; add one, or capitalise the type to set its defaults",
            ),
            Untitled => splats.for_each(|splat| {
                self.report(splat.start(), "`* =>` belongs in a resource, and this has no title; add one");
            }),
            Body => splats.nth(1).into_iter().for_each(|second| {
                self.report(second.start(), "a resource may have only one `* =>`; join the hashes with `+`");
            }),
            _ => {}
        }
    }

    fn check_collector(&self, collector: Expr<'_>) {
        if collector.first().kind != TypeName {
            self.report(
                collector.start(),
                "a collector needs a capitalised resource type, as in `File <| |>`",
            );
        }
        if is_value_needed(collector) {
            self.report(
                collector.start(),
                "a collector has no value; make it a statement of its own",
            );
        }
        let joins = |it: Expr<'_>| matches!(it.kind, Query | And | Or | Group);
        let is_simple = |it: Expr<'_>| {
            matches!(it.kind, Equal | NotEqual | Name | Text | Variable | Number | True | False)
        };
        if let Some(query) = collector.child(1).filter(|it| it.kind == Query)
            && !query.walk(joins).all(|it| joins(it) || is_simple(it))
        {
            self.report(
                query.start(),
                "a collector's query may use only `==`, `!=`, `and` and `or`",
            );
        }
    }

    fn check_in_plan(&self, expr: Expr<'_>, in_apply: bool) {
        const NO_CATALOG: &str = "a plan has no catalog; move this into an `apply` block";
        let message = match expr.kind {
            Relationship if !in_apply => {
                return self.report(expr.first().next_offset(), NO_CATALOG);
            }
            Resource | ClassDeclaration | Defaults | Override | Collector | ExportedCollector
            | Node
                if !in_apply =>
            {
                NO_CATALOG
            }
            ExportedCollector => "a plan cannot collect exported resources; query PuppetDB instead",
            Apply if in_apply => "an `apply` cannot stand inside another; move it out",
            Class | Define => {
                "a plan's file cannot define a class or a defined type; move it to `manifests`"
            }
            _ => return,
        };
        self.report(expr.start(), message);
    }

    /// Checks a heredoc with no interpolation against the last part of its syntax, as in `data+json`.
    fn check_heredoc(&self, heredoc: Expr<'_>) {
        let syntax = heredoc.opening().map_or("", |opening| opening.syntax);
        if syntax.is_empty() || heredoc.children().any(|it| !matches!(it.kind, Margin | Fragment)) {
            return;
        }
        let text = heredoc.find(Fragment).map(Expr::literal).unwrap_or_default();
        let (is_valid, name) = match syntax.trim_end_matches('+').rsplit('+').next() {
            Some("json") => (json::is_valid(&text), "JSON"),
            Some("base64") => (embedded::is_base64(&text), "Base64"),
            Some("pp") => (syntax == "pp" && self.is_puppet_code(&text), "Puppet code"),
            _ => return,
        };
        if !is_valid {
            let message = format!(
                "this heredoc's text is not valid {name}; mend it, or remove the syntax from its opening"
            );
            self.report(heredoc.start(), &message);
        }
    }

    /// Code within code within code is taken on trust, since each level would multiply the work.
    fn is_puppet_code(&self, text: &str) -> bool {
        let dialect = if self.dialect == Dialect::Plan { Dialect::Plan } else { Dialect::Manifest };
        let inner = Validator { dialect, is_embedded: true, first: RefCell::default() };
        self.is_embedded || parse(text, dialect).is_ok_and(|tree| inner.run(&tree).is_none())
    }
}

fn is_name_segment(segment: &str) -> bool {
    segment.starts_with(|first: char| first.is_ascii_lowercase())
        && segment.bytes().all(words::is_word)
}

fn is_local(variable: &str) -> bool {
    let name = variable.as_bytes();
    matches!(name, [b'a'..=b'z' | b'_', ..]) && words::word_end(name, 0) == name.len()
}

fn is_assignable(target: Expr<'_>) -> bool {
    match target.kind {
        List => target.children().all(is_assignable),
        kind => kind == Variable && is_local(target.variable_name()),
    }
}

/// Whether the validator holds that a statement does nothing. It does not look into operands.
fn has_no_effect(expr: Expr<'_>) -> bool {
    match expr.kind {
        Group | Block | If | Unless | Case | Arm => expr.children().all(has_no_effect),
        Name | Text | TypeName | Variable | Number | Regex | True | False | Undef | Default => true,
        Reserved | Interpolated | Heredoc | List | Hash | Index | Selector => true,
        Not | Negative | Unfold | And | Or | Equal | NotEqual | Order | In => true,
        Add | Subtract | Multiply | ShiftLeft | ShiftRight => true,
        _ => false,
    }
}

/// Whether the validator wants an expression to have a value where it stands.
fn is_value_needed(expr: Expr<'_>) -> bool {
    let parent = expr.parent();
    match parent.kind {
        Arm => expr != parent.last(),
        Assign | Amend => expr == parent.last(),
        Block | Relationship | Call | MethodCall | Index | Apply | Parameter | Query | Body => {
            false
        }
        Resource | Collector | ExportedCollector => false,
        _ => true,
    }
}
