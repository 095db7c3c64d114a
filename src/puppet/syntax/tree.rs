//! The syntax tree of one file.
//!
//! All expressions lie in one vector, where the children of each are side by side and come before
//! it. A chain such as `1 + 1 + ..` makes a tree of any depth, so a pass loops over
//! [`Tree::of_kind`], and recurses only through brackets and blocks, whose nesting is limited.

use std::borrow::Cow;
use std::iter;

use super::heredoc::Opening;
use super::lines::Span;
use super::text::{DOUBLE_QUOTED, literal_value, unescape};

/// The kinds of expression. A comment lists the children: `a?` may be absent, and `a*` repeats.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ExprKind {
    /// A bare word in lower case, such as `web::a`.
    Name,
    /// A quoted string with no interpolation, or a bare word that is no name.
    Text,
    TypeName,
    /// In an interpolation it may lack its `$`.
    Variable,
    Number,
    Regex,
    True,
    False,
    Undef,
    Default,
    /// `attr` or `private`.
    Reserved,
    /// The name of a definition, a parameter or an attribute.
    Label,
    /// The class after `inherits`.
    Parent,
    /// The `*` before a parameter that takes all the other arguments.
    Rest,
    /// The text between a template's tags.
    TemplateText,
    /// The text between a string's interpolations.
    Fragment,
    /// The blanks that each line of a heredoc loses.
    Margin,

    /// `(Fragment | expression)*`
    Interpolated,
    /// `Margin (Fragment | expression)*`. Its own span is only the `@(..)`.
    Heredoc,
    /// `item*`
    List,
    /// `Pair*`. Pairs in a row in any other list are one hash too.
    Hash,
    /// `key value`
    Pair,
    /// `inner`, in parentheses.
    Group,
    /// `operand key*`, as in `$a[0]` and `File['a']`.
    Index,
    /// `callee argument* Lambda?`
    Call,
    /// The same for `a.f(b)`, whose first argument is `a`.
    MethodCall,
    /// `Parameters type? Block`
    Lambda,

    // These have one operand.
    Not,
    Negative,
    /// `*$a`
    Unfold,

    // These have two.
    And,
    Or,
    Equal,
    NotEqual,
    /// `<`, `<=`, `>` or `>=`
    Order,
    In,
    /// `=~` or `!~`
    Match,
    Add,
    Subtract,
    /// `*`, `/` or `%`
    Multiply,
    ShiftLeft,
    ShiftRight,
    Assign,
    /// `+=` or `-=`
    Amend,
    Relationship,

    /// `statement*`
    Block,
    /// `(test Block)* Block?`, with a pair for the `if` and for each `elsif`.
    If,
    /// `test Block Block?`
    Unless,
    /// `test Arm*`
    Case,
    /// `test Arm*`
    Selector,
    /// `option* result`. A case's result is a block.
    Arm,

    /// `type Body*`
    Resource,
    /// `Body*`, for `class { .. }`.
    ClassDeclaration,
    /// `title attribute*`
    Body,
    /// `Label value`, for `a => b`.
    Attribute,
    /// `Label value`, for `a +> b`.
    AppendAttribute,
    /// `Label value`, for `* => b`.
    SplatAttribute,
    /// `resource`, after `@`.
    Virtual,
    /// `resource`, after `@@`.
    Exported,
    /// `TypeName attribute*`
    Defaults,
    /// `Index attribute*`
    Override,
    /// `Name attribute*`, which is either a call with a hash or a resource that lacks its title.
    Untitled,
    /// `type Query? attribute*`
    Collector,
    /// `type Query? attribute*`
    ExportedCollector,
    /// `expression`
    Query,

    /// `Label Parameters? Parent? Block`
    Class,
    /// `Label Parameters? Block`
    Define,
    /// `Label Parameters? type? Block`
    Function,
    /// `Label Parameters? Block`
    Plan,
    /// `Parameter*`
    Parameters,
    /// `type? Rest? Label default?`
    Parameter,
    /// `Host* Inherits? Block`
    Node,
    /// `Label*` for the parts of a dotted name, or else one string, regex or `default`.
    Host,
    /// `Host`
    Inherits,
    /// `Label value Hash?`
    Alias,
    /// `Index value Hash?`, for `type Runtime[..] = ..`.
    Mapping,
    /// `Label Block`, for `type Name { .. }`, which is never valid.
    TypeWithBody,
    /// `argument* Block`
    Apply,

    /// `Block`. It is a root.
    Manifest,
    /// `Parameters? Block`. It is a root.
    Template,
    /// `expression`, for `<%= .. %>`. It must stay the last kind.
    Render,
}

/// An expression as it is stored. It is packed, since a file may have millions.
#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub kind: ExprKind,
    pub span: Span,
    first_child: u32,
    child_count: [u8; 3],
}

impl Entry {
    #[inline]
    pub(super) fn new(kind: ExprKind, span: Span, first_child: usize, count: usize) -> Self {
        let [child_count @ .., _] = (count as u32).to_le_bytes();
        Self { kind, span, first_child: first_child as u32, child_count }
    }

    #[inline]
    fn children(self) -> std::ops::Range<u32> {
        let [a, b, c] = self.child_count;
        self.first_child..self.first_child + u32::from_le_bytes([a, b, c, 0])
    }
}

/// It lives only while its file is being read.
pub(crate) struct Tree<'a> {
    pub source: &'a str,
    /// The root is the last.
    entries: Vec<Entry>,
    /// The root is its own parent.
    parents: Vec<u32>,
    /// The expressions of each kind are linked into a list, which ends with an id that is too large.
    first_of_kind: [u32; ExprKind::Render as usize + 1],
    next_of_kind: Vec<u32>,
}

impl<'a> Tree<'a> {
    pub(super) fn new(source: &'a str, entries: Vec<Entry>) -> Self {
        let mut parents = vec![entries.len() as u32 - 1; entries.len()];
        let mut first_of_kind = [u32::MAX; _];
        let mut next_of_kind = vec![0; entries.len()];
        for (id, (entry, next)) in entries.iter().zip(&mut next_of_kind).enumerate().rev() {
            entry.children().for_each(|child| parents[child as usize] = id as u32);
            *next = std::mem::replace(&mut first_of_kind[entry.kind as usize], id as u32);
        }
        Self { source, entries, parents, first_of_kind, next_of_kind }
    }

    pub(crate) fn root(&self) -> Expr<'_> {
        self.get(self.entries.len() as u32 - 1)
    }

    /// The expression with an [id](Expr::id).
    #[inline]
    pub(crate) fn get(&self, id: u32) -> Expr<'_> {
        Expr { tree: self, id, kind: self.entries[id as usize].kind }
    }

    /// Every expression, each before its parent. That is only roughly the order of the source.
    #[inline]
    pub(crate) fn exprs(&self) -> impl DoubleEndedIterator<Item = Expr<'_>> + ExactSizeIterator {
        let expr =
            |(id, entry): (usize, &Entry)| Expr { tree: self, id: id as u32, kind: entry.kind };
        self.entries.iter().enumerate().map(expr)
    }

    /// The expressions of some kinds, one kind after another. It does not look at the others.
    #[inline]
    pub(crate) fn of_kind(&self, kinds: &'static [ExprKind]) -> impl Iterator<Item = Expr<'_>> {
        let (mut kinds, mut kind, mut id) = (kinds.iter(), ExprKind::Name, u32::MAX);
        iter::from_fn(move || {
            while id == u32::MAX {
                kind = *kinds.next()?;
                id = self.first_of_kind[kind as usize];
            }
            let next = self.next_of_kind[id as usize];
            Some(Expr { tree: self, id: std::mem::replace(&mut id, next), kind })
        })
    }

    /// A value for each expression, at its id, that is worked out from the value of its parent.
    pub(crate) fn inherit<T: Copy>(&self, root: T, step: impl Fn(Expr<'_>, T) -> T) -> Vec<T> {
        let mut values = vec![root; self.entries.len()];
        for expr in self.exprs().rev().skip(1) {
            values[expr.id as usize] = step(expr, values[self.parents[expr.id as usize] as usize]);
        }
        values
    }
}

/// A handle to one expression, statement or part of either.
#[derive(Clone, Copy)]
pub(crate) struct Expr<'t> {
    tree: &'t Tree<'t>,
    pub id: u32,
    pub kind: ExprKind,
}

impl PartialEq for Expr<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl<'t> Expr<'t> {
    #[inline]
    pub(crate) fn span(self) -> Span {
        self.tree.entries[self.id as usize].span
    }

    #[inline]
    pub(crate) fn start(self) -> u32 {
        self.span().start
    }

    /// Its source.
    #[inline]
    pub(crate) fn text(self) -> &'t str {
        self.span().of(self.tree.source)
    }

    /// The offset of whatever follows it and is no white space, such as an operator.
    pub(crate) fn next_offset(self) -> u32 {
        let source = self.tree.source;
        (source.len() - source[self.span().end as usize..].trim_start().len()) as u32
    }

    /// The root is its own parent.
    #[inline]
    pub(crate) fn parent(self) -> Self {
        self.tree.get(self.tree.parents[self.id as usize])
    }

    #[inline]
    pub(crate) fn children(
        self,
    ) -> impl DoubleEndedIterator<Item = Self> + ExactSizeIterator + Clone + use<'t> {
        self.tree.entries[self.id as usize].children().map(move |id| self.tree.get(id))
    }

    #[inline]
    pub(crate) fn child(self, index: usize) -> Option<Self> {
        self.tree.entries[self.id as usize].children().nth(index).map(|id| self.tree.get(id))
    }

    /// Its first child, or itself if it has none.
    #[inline]
    pub(crate) fn first(self) -> Self {
        self.child(0).unwrap_or(self)
    }

    /// Its last child, or itself if it has none.
    #[inline]
    pub(crate) fn last(self) -> Self {
        self.children().next_back().unwrap_or(self)
    }

    /// Its first child of a kind.
    pub(crate) fn find(self, kind: ExprKind) -> Option<Self> {
        self.children().find(|child| child.kind == kind)
    }

    /// The children of its parent that come before it, the nearest first.
    pub(crate) fn earlier_siblings(self) -> impl Iterator<Item = Self> {
        (self.parent().first().id..self.id).rev().map(move |id| self.tree.get(id))
    }

    /// Itself and, in source order, all that lies below it through expressions that `enters` accepts.
    pub(crate) fn walk(self, enters: impl Fn(Self) -> bool) -> impl Iterator<Item = Self> {
        let (mut level, mut above) = (self.id..self.id + 1, Vec::new());
        iter::from_fn(move || {
            while level.is_empty() {
                level = above.pop()?;
            }
            let expr = self.tree.get(level.next()?);
            if enters(expr) {
                let rest =
                    std::mem::replace(&mut level, self.tree.entries[expr.id as usize].children());
                above.extend((!rest.is_empty()).then_some(rest));
            }
            Some(expr)
        })
    }

    fn only_wraps(self) -> bool {
        matches!(self.kind, ExprKind::List | ExprKind::Group)
    }

    /// Itself, or its items if it is an array, with no arrays or parentheses round them.
    pub(crate) fn flatten(self) -> impl Iterator<Item = Self> {
        self.walk(Self::only_wraps).filter(|item| !item.only_wraps())
    }

    /// Whether it is a bare word, or a quoted string with no interpolation.
    #[inline]
    pub(crate) fn is_literal(self) -> bool {
        matches!(self.kind, ExprKind::Name | ExprKind::Text)
    }

    /// The text that a word, a string with no interpolation or a fragment stands for.
    pub(crate) fn literal(self) -> Cow<'t, str> {
        if self.kind != ExprKind::Fragment {
            return literal_value(self.text());
        }
        let string = self.parent();
        let Some(opening) = string.opening() else { return unescape(self.text(), DOUBLE_QUOTED) };
        // A fragment that follows an interpolation starts in the middle of a line.
        let (margin, starts_line) = (string.first().text(), self.id == string.first().id + 1);
        let trim = |(number, line): (usize, &'t str)| {
            line.strip_prefix(margin).filter(|_| number > 0 || starts_line).unwrap_or(line)
        };
        let text: String = self.text().split_inclusive('\n').enumerate().map(trim).collect();
        unescape(&text, opening.escapes).into_owned().into()
    }

    /// The opening of a heredoc.
    pub(super) fn opening(self) -> Option<Opening<'t>> {
        (self.kind == ExprKind::Heredoc).then(|| Opening::read(self.text(), 0).ok())?
    }

    /// The name of a variable or of a parameter's label, without its `$`.
    #[inline]
    pub(crate) fn variable_name(self) -> &'t str {
        let text = self.text();
        text.strip_prefix('$').unwrap_or(text)
    }

    /// For a call of a function, the function's name with no leading `::`.
    #[inline]
    pub(crate) fn function_name(self) -> Option<&'t str> {
        let is_call = matches!(self.kind, ExprKind::Call | ExprKind::MethodCall);
        let name = is_call.then(|| self.first()).filter(|it| it.kind == ExprKind::Name)?.text();
        Some(name.strip_prefix("::").unwrap_or(name))
    }

    /// The arguments of a call, without its lambda.
    pub(crate) fn arguments(self) -> impl Iterator<Item = Self> + Clone + use<'t> {
        self.children().skip(1).filter(|child| child.kind != ExprKind::Lambda)
    }

    /// The attributes of a body, defaults, an override or a collector.
    pub(crate) fn attributes(self) -> impl Iterator<Item = Self> + Clone + use<'t> {
        self.children().skip(1).filter(|child| child.kind != ExprKind::Query)
    }

    /// The parameters of a definition, a lambda or a template.
    pub(crate) fn parameters(self) -> impl Iterator<Item = Self> + Clone + use<'t> {
        self.find(ExprKind::Parameters).into_iter().flat_map(Self::children)
    }

    /// The label of a parameter.
    pub(crate) fn label(self) -> Self {
        self.find(ExprKind::Label).unwrap_or(self)
    }

    /// The type of a parameter.
    pub(crate) fn declared_type(self) -> Option<Self> {
        Some(self.first()).filter(|it| !matches!(it.kind, ExprKind::Label | ExprKind::Rest))
    }

    /// The default value of a parameter.
    pub(crate) fn default(self) -> Option<Self> {
        Some(self.last()).filter(|it| it.kind != ExprKind::Label)
    }

    /// For `Type[..]`, the type's name as it is written.
    pub(crate) fn indexed_type(self) -> Option<&'t str> {
        let is_of_type = self.kind == ExprKind::Index && self.first().kind == ExprKind::TypeName;
        is_of_type.then(|| self.first().text())
    }

    /// The name that a node's host stands for. A regular expression keeps its slashes.
    pub(crate) fn host_name(self) -> String {
        let is_plain =
            |part: &Self| !matches!(part.kind, ExprKind::Interpolated | ExprKind::Heredoc);
        self.children().filter(is_plain).map(Self::literal).collect::<Vec<_>>().join(".")
    }
}
