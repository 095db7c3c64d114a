//! A recursive-descent parser, which knows Puppet's grammar and nothing else.
//!
//! 1. Each method starts at its construct's first token, leaves the lexer on the token after it,
//!    and leaves one more expression in [`Parser::pending`].
//! 2. Where the next token could either continue a construct or start another, it continues the
//!    construct, as it does in Puppet.
//! 3. Every cycle of calls passes through [`Parser::descend`], which bounds the stack. Chains that
//!    Puppet nests, such as `elsif` and `$a = $b = ..`, are loops.

mod definitions;
mod expressions;
mod resources;
mod statements;
mod strings;

use super::encoding::{Fault, quote};
use super::epp::{Tag, UNCLOSED_TAG};
use super::lexer::Lexer;
use super::lines::Span;
use super::token::Token;
use super::tree::{Entry, ExprKind, Tree};
use super::{Dialect, MAX_EXPRESSIONS, MAX_NESTING};

pub(crate) use statements::is_statement_function;

/// The fault is boxed to keep results in registers.
type Parsed<T = ()> = Result<T, Box<Fault>>;

pub(super) fn parse(source: &str, dialect: Dialect) -> Result<Tree<'_>, Fault> {
    let mut parser = Parser {
        lexer: Lexer::new(source, dialect),
        // Real code has an expression in about every 16 bytes.
        done: Vec::with_capacity((source.len() / 16).clamp(16, 4096).next_power_of_two()),
        pending: Vec::with_capacity(64),
        depth: 0,
        in_interpolation: false,
        render_start: None,
    };
    let Err(mut fault) = parser.file() else {
        parser.done.append(&mut parser.pending);
        drop(parser.pending);
        return Ok(Tree::new(source, parser.done));
    };
    if let Some(start) = parser.lexer.runaway_string.filter(|&start| start < fault.offset) {
        let line = source[..start].split('\n').count();
        fault.message +=
            &format!(" (the string that opens on line {line} may lack its closing quote)");
    }
    Err(*fault)
}

struct Parser<'a> {
    lexer: Lexer<'a>,
    /// The expressions that have a parent.
    done: Vec<Entry>,
    /// The expressions whose parent is still being read.
    pending: Vec<Entry>,
    depth: usize,
    in_interpolation: bool,
    /// Braces that start at this offset follow `<%=`, and may hold statements.
    render_start: Option<usize>,
}

/// Where an expression starts: in the source, and among the pending expressions.
#[derive(Clone, Copy)]
struct Start {
    offset: u32,
    first_child: usize,
}

impl<'a> Parser<'a> {
    fn file(&mut self) -> Parsed {
        let (start, is_template) = (self.start(), self.lexer.dialect == Dialect::Template);
        let read = if is_template {
            self.template()
        } else {
            self.advance();
            self.statements(self.start())
        };
        if let (Token::End, Some(Tag::Code(open) | Tag::Render(open))) =
            (self.token(), self.lexer.tag)
        {
            return fail(open, UNCLOSED_TAG);
        }
        read?;
        if !self.at(Token::End) {
            return fail(self.lexer.start, "this `}` closes nothing; delete it, or add its `{`");
        }
        self.finish(if is_template { ExprKind::Template } else { ExprKind::Manifest }, start)
    }

    fn template(&mut self) -> Parsed {
        self.lexer.tag = Some(Tag::Closed);
        self.lexer.enter_text(0, false);
        if self.at(Token::TemplateText) && self.lexer.peek().0.starts_with(b"|") {
            self.advance();
            return fail(
                self.lexer.start,
                "a template's parameters must come before any text, even a blank or a line break; \
                 close earlier comments with `-%>`, and open this tag with `<%-`",
            );
        }
        if self.at(Token::Pipe) {
            self.parameters()?;
        }
        self.statements(self.start())
    }

    /// The start of an expression that begins with the current token.
    #[inline(always)]
    fn start(&self) -> Start {
        Start { offset: self.lexer.start as u32, first_child: self.pending.len() }
    }

    /// The start of an expression that begins with the one that has just been read.
    #[inline(always)]
    fn start_at_last(&self) -> Start {
        Start { offset: self.last().span.start, first_child: self.pending.len() - 1 }
    }

    /// The expression that has just been read.
    #[inline(always)]
    fn last(&self) -> Entry {
        self.pending[self.pending.len() - 1]
    }

    /// Makes an expression of all that has been read since `start`.
    fn finish(&mut self, kind: ExprKind, start: Start) -> Parsed {
        self.check_size()?;
        let children = &self.pending[start.first_child..];
        // After a heredoc the lexer may go back, and so end an expression before its start.
        let span =
            Span { start: start.offset, end: (self.lexer.last_end as u32).max(start.offset) };
        let entry = Entry::new(kind, span, self.done.len(), children.len());
        // Left to itself, the vector could grow to nearly twice the limit.
        self.done.reserve_exact(
            (self.done.len() + children.len()).next_power_of_two() - self.done.len(),
        );
        self.done.extend_from_slice(children);
        self.pending.truncate(start.first_child);
        self.pending.push(entry);
        Ok(())
    }

    /// Makes an expression with no children.
    #[inline(always)]
    fn push(&mut self, kind: ExprKind, span: Span) -> Parsed {
        self.check_size()?;
        self.pending.push(Entry::new(kind, span, 0, 0));
        Ok(())
    }

    /// Makes an expression of the current token.
    #[inline(always)]
    fn leaf(&mut self, kind: ExprKind) -> Parsed {
        let span = self.take();
        self.push(kind, span)
    }

    #[inline(always)]
    fn check_size(&self) -> Parsed {
        match self.done.len() + self.pending.len() < MAX_EXPRESSIONS {
            true => Ok(()),
            false => {
                self.past_limit("the file has more expressions than", MAX_EXPRESSIONS, "split it")
            }
        }
    }

    /// Goes one level deeper. The caller comes back with `self.depth -= 1`, unless it fails.
    #[inline(always)]
    fn descend(&mut self) -> Parsed {
        self.depth += 1;
        match self.depth <= MAX_NESTING {
            true => Ok(()),
            false => self.past_limit(
                "the code is nested more levels deep than",
                MAX_NESTING,
                "move a part into a variable or a function",
            ),
        }
    }

    #[cold]
    fn past_limit(&self, what: &str, limit: usize, remedy: &str) -> Parsed {
        fail(self.lexer.start, &format!("{what} the limit of {limit}; {remedy}"))
    }

    #[inline(always)]
    fn token(&self) -> Token {
        self.lexer.token
    }

    #[inline(always)]
    fn at(&self, token: Token) -> bool {
        self.lexer.token == token
    }

    /// Whether the current token is `close`, or the end of the text.
    #[inline(always)]
    fn ends_at(&self, close: Token) -> bool {
        self.at(close) || self.at(Token::End)
    }

    #[inline(always)]
    fn advance(&mut self) {
        self.lexer.advance();
    }

    /// Passes the token, and returns its span.
    #[inline(always)]
    fn take(&mut self) -> Span {
        let span = Span::new(self.lexer.start, self.lexer.end);
        self.advance();
        span
    }

    #[inline(always)]
    fn eat(&mut self, token: Token) -> bool {
        let found = self.at(token);
        if found {
            self.advance();
        }
        found
    }

    #[inline(always)]
    fn expect(&mut self, token: Token, expected: &str) -> Parsed<Span> {
        if self.at(token) { Ok(self.take()) } else { self.unexpected(expected) }
    }

    /// Passes the token that closes `open`.
    #[inline(always)]
    fn close(&mut self, open: Span, token: Token, expected: &str) -> Parsed {
        if self.eat(token) { Ok(()) } else { self.unclosed(open, expected) }
    }

    /// Reads items with commas between them, up to `close`. The last may have a comma too.
    #[inline(always)]
    fn separated(&mut self, close: Token, mut item: impl FnMut(&mut Self) -> Parsed) -> Parsed {
        while !self.ends_at(close) {
            item(self)?;
            if !self.eat(Token::Comma) {
                break;
            }
        }
        Ok(())
    }

    #[cold]
    fn unexpected<T>(&mut self, expected: &str) -> Parsed<T> {
        let found = match (self.token(), self.lexer.fault.take()) {
            (_, Some(fault)) => return Err(fault.into()),
            (Token::End, _) => "the end of the text".to_owned(),
            (Token::Text | Token::TextStart, _) => "a string".to_owned(),
            (Token::TemplateText, _) => "the template's text".to_owned(),
            _ => quote(self.lexer.text()),
        };
        fail(self.lexer.start, &format!("expected {expected}, but found {found}"))
    }

    #[cold]
    fn unclosed<T>(&mut self, open: Span, expected: &str) -> Parsed<T> {
        if !self.at(Token::End) {
            return self.unexpected(expected);
        }
        let bracket = quote(open.of(self.lexer.source));
        fail(
            open.start as usize,
            &format!("the {bracket} here is never closed; expected {expected}"),
        )
    }
}

#[cold]
fn fail<T>(offset: usize, message: &str) -> Parsed<T> {
    Err(Fault::new(offset, message).into())
}
