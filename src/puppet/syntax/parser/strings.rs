//! Interpolation, in double-quoted strings and heredocs.

use std::mem;

use super::expr::{Expr, Shape};
use super::{Parsed, Parser};
use crate::puppet::formats::json;
use crate::puppet::syntax::embedded;
use crate::puppet::syntax::heredoc::{Body, Opening};
use crate::puppet::syntax::lexer::{TOO_MUCH_REREADING, UNCLOSED_DOUBLE_QUOTE};
use crate::puppet::syntax::lines::Span;
use crate::puppet::syntax::text::{self, BAD_CODE_POINT, Break};
use crate::puppet::syntax::token::Token;
use crate::puppet::syntax::words::{at, variable_end, word_end};

impl Parser<'_> {
    /// Reads a double-quoted string from its first `$`.
    pub(super) fn interpolated_string(&mut self) -> Parsed {
        let (start, mut dollar) = (self.lexer.start, self.lexer.end);
        let mut after = self.lexer.before;
        loop {
            let next = self.interpolation(dollar, &mut after, false)?;
            match text::double_quoted_break(self.lexer.bytes(), next) {
                Break::Dollar(next) => dollar = next,
                Break::Quote(quote) => {
                    let (_, end) = self.lexer.string_ends(start, quote + 1);
                    self.string(Span::new(start, end), Shape::Interpolated);
                    return Ok(self
                        .leave_string(start, end, after)
                        .becomes(Shape::Interpolated, Expr::NO_EFFECT));
                }
                Break::BadCodePoint(escape) => return Err(self.fail(escape, BAD_CODE_POINT)),
                Break::End => return Err(self.fail(start, UNCLOSED_DOUBLE_QUOTE)),
            }
        }
    }

    /// By an accident of Puppet's, a string with interpolation, or a heredoc, does not count as the
    /// last token when it lies within an interpolation. That decides what a `/` after it is.
    fn leave_string(&mut self, start: usize, end: usize, after: Token) -> Expr {
        self.lexer.resume(end, if self.in_interpolation { after } else { Token::Text });
        Expr::new(start, Shape::Other, Expr::NO_EFFECT)
    }

    /// Reads `$name` or `${..}`, and returns its end. `after` is the last token that counts.
    fn interpolation(
        &mut self,
        dollar: usize,
        after: &mut Token,
        in_heredoc: bool,
    ) -> Parsed<usize> {
        let bytes = self.lexer.bytes();
        if at(bytes, dollar + 1) != b'{' {
            let end = variable_end(bytes, dollar + 1);
            self.variable(Span::new(dollar, end));
            return Ok(end);
        }
        let last = mem::replace(after, Token::CloseBrace);
        // Nearly all are `${name}`, which needs no tokens.
        let end = word_end(bytes, dollar + 2);
        if at(bytes, end) == b'}'
            && bytes[dollar + 2].is_ascii_lowercase()
            && Token::of_name(&bytes[dollar + 2..end], self.dialect) == Token::Name
        {
            return Ok(end + 1);
        }

        let outer = mem::replace(&mut self.in_interpolation, true);
        self.lexer.resume(dollar + 2, last);
        self.promote_to_variable();
        let inner = self.assignment()?;
        self.needs_value(inner);
        self.in_interpolation = outer;
        match self.token() {
            Token::CloseBrace => Ok(self.lexer.end),
            // By an accident of Puppet's, the end of a heredoc closes it too.
            Token::End if in_heredoc => Ok(self.lexer.end),
            _ => Err(self.unclosed(Span::new(dollar, dollar + 2), "`}`")),
        }
    }

    /// A word or number that is first in `${..}` is a variable if `}`, `.` or an index follows.
    fn promote_to_variable(&mut self) {
        let token = self.token();
        let eligible = matches!(token, Token::Name | Token::Word | Token::Number)
            || token.is_keyword() && !matches!(token, Token::Plan | Token::Apply);
        if eligible && matches!(self.lexer.peek(), ([b'}' | b'.', ..], _) | ([b'[', ..], true)) {
            self.lexer.token = Token::Variable;
            if matches!(token, Token::True | Token::False) {
                self.object(
                    self.lexer.start,
                    "Puppet cannot interpolate a bare `true` or `false`; write the word as text",
                );
            }
        }
    }

    /// Reads a heredoc's opening and its text, and goes on after the opening.
    pub(super) fn heredoc(&mut self) -> Parsed {
        let (source, start, before) = (self.lexer.source, self.lexer.start, self.lexer.before);
        let opening = Opening::read(source, start).map_err(|fault| self.stop(fault))?;
        let body =
            opening.body(source, self.lexer.jump.take()).map_err(|fault| self.stop(fault))?;
        if self.in_interpolation && !self.lexer.may_reread(body.resume - body.start) {
            return Err(self.fail(start, TOO_MUCH_REREADING));
        }

        self.lexer.source = &source[..body.end];
        let interpolates = self.heredoc_text(&opening, &body)?;
        self.lexer.source = source;
        self.lexer.jump = Some(body.resume);
        self.last_heredoc =
            (!interpolates).then_some((start as u32, Span::new(body.start, body.end)));
        if !interpolates && !opening.syntax.is_empty() {
            self.check_syntax(start, opening.syntax, &opening.value(source, &body));
        }
        Ok(self.leave_string(start, opening.end, before))
    }

    /// Reads a heredoc's text, and says whether it has an interpolation.
    fn heredoc_text(&mut self, opening: &Opening<'_>, body: &Body<'_>) -> Parsed<bool> {
        let (bytes, text) = (self.lexer.bytes(), &self.lexer.source[body.start..]);
        if text.strip_prefix(body.margin).unwrap_or(text).starts_with('\u{feff}') {
            return Err(self.fail(
                body.start,
                "a heredoc's text cannot start with a byte order mark; delete it",
            ));
        }
        let (mut next, mut after) = (body.start, Token::End);
        loop {
            match text::heredoc_break(bytes, next, opening.interpolated, opening.escapes) {
                Break::Dollar(dollar) => next = self.interpolation(dollar, &mut after, true)?,
                Break::BadCodePoint(escape) => return Err(self.fail(escape, BAD_CODE_POINT)),
                Break::End | Break::Quote(_) => break,
            }
        }
        let backslashes = bytes[next..].iter().rev().take_while(|&&byte| byte == b'\\').count();
        if opening.interpolated && opening.escapes.has('$') && backslashes % 2 == 1 {
            return Err(self.fail(
                body.end - 1,
                "this heredoc ends with a backslash that escapes nothing; write `\\\\`",
            ));
        }
        Ok(next > body.start)
    }

    /// Checks a heredoc's value against the last part of its syntax, as in `data+json`.
    #[inline(never)]
    fn check_syntax(&mut self, start: usize, syntax: &str, value: &str) {
        let (legal, name) = match syntax.trim_end_matches('+').rsplit('+').next() {
            Some("json") => (json::is_valid(value), "JSON"),
            Some("base64") => (embedded::is_base64(value), "Base64"),
            Some("pp") => (syntax == "pp" && self.is_puppet_code(value), "Puppet code"),
            _ => return,
        };
        if !legal {
            self.object(
                start,
                &format!(
                    "this heredoc's text is not valid {name}; mend it, or remove the syntax \
                     from its opening"
                ),
            );
        }
    }

    /// Code within code within code is taken on trust, since each level would multiply the work.
    fn is_puppet_code(&self, text: &str) -> bool {
        self.is_embedded || self.embedded(text).file().is_ok_and(|found| found.invalid.is_none())
    }
}
