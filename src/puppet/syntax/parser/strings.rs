//! Interpolation, in double-quoted strings and heredocs.

use std::mem;

use super::{ExprKind, Parsed, Parser, Span, Start, Token, fail};
use crate::puppet::syntax::heredoc::{Body, Opening};
use crate::puppet::syntax::lexer::{TOO_MUCH_REREADING, UNCLOSED_DOUBLE_QUOTE};
use crate::puppet::syntax::text::{self, BAD_CODE_POINT, Break};
use crate::puppet::syntax::words::{at, variable_end, word_end};

impl Parser<'_> {
    /// Reads a double-quoted string, whose token reaches to its first `$`.
    pub(super) fn interpolated_string(&mut self) -> Parsed {
        let (start, quote, mut after) = (self.start(), self.lexer.start, self.lexer.before);
        let (mut next, mut found) = (quote + 1, Break::Dollar(self.lexer.end));
        loop {
            match found {
                Break::Dollar(dollar) => {
                    self.fragment(next, dollar)?;
                    next = self.interpolation(dollar, &mut after, false)?;
                }
                Break::Quote(close) => {
                    self.fragment(next, close)?;
                    let (_, end) = self.lexer.string_ends(quote, close + 1);
                    return self.finish_string(ExprKind::Interpolated, start, end, after);
                }
                Break::BadCodePoint(escape) => return fail(escape, BAD_CODE_POINT),
                Break::End => return fail(quote, UNCLOSED_DOUBLE_QUOTE),
            }
            found = text::double_quoted_break(self.lexer.bytes(), next);
        }
    }

    fn fragment(&mut self, start: usize, end: usize) -> Parsed {
        if start < end { self.push(ExprKind::Fragment, Span::new(start, end)) } else { Ok(()) }
    }

    /// By an accident of Puppet's, a string with interpolation, or a heredoc, does not count as the
    /// last token when it lies within an interpolation. That decides what a `/` after it is.
    fn finish_string(&mut self, kind: ExprKind, start: Start, end: usize, after: Token) -> Parsed {
        self.lexer.resume(end, if self.in_interpolation { after } else { Token::Text });
        self.finish(kind, start)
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
            self.push(ExprKind::Variable, Span::new(dollar, end))?;
            return Ok(end);
        }
        let last = mem::replace(after, Token::CloseBrace);
        // Nearly all are `${name}`, which needs no tokens.
        let end = word_end(bytes, dollar + 2);
        if at(bytes, end) == b'}'
            && bytes[dollar + 2].is_ascii_lowercase()
            && Token::of_name(&bytes[dollar + 2..end], self.lexer.dialect) == Token::Name
        {
            self.push(ExprKind::Variable, Span::new(dollar + 2, end))?;
            return Ok(end + 1);
        }

        let outer = mem::replace(&mut self.in_interpolation, true);
        self.lexer.resume(dollar + 2, last);
        self.promote_to_variable();
        self.assignment()?;
        self.in_interpolation = outer;
        match self.token() {
            Token::CloseBrace => Ok(self.lexer.end),
            // By an accident of Puppet's, the end of a heredoc closes it too.
            Token::End if in_heredoc => Ok(self.lexer.end),
            _ => self.unclosed(Span::new(dollar, dollar + 2), "`}`"),
        }
    }

    /// A word or number that is first in `${..}` is a variable if `}`, `.` or an index follows.
    fn promote_to_variable(&mut self) {
        let token = self.token();
        let eligible = matches!(token, Token::Name | Token::Word | Token::Number)
            || token.is_keyword() && !matches!(token, Token::Plan | Token::Apply);
        if eligible && matches!(self.lexer.peek(), ([b'}' | b'.', ..], _) | ([b'[', ..], true)) {
            self.lexer.token = Token::Variable;
        }
    }

    /// Reads a heredoc's opening and its text, and goes on after the opening.
    pub(super) fn heredoc(&mut self) -> Parsed {
        let (source, start, before) = (self.lexer.source, self.start(), self.lexer.before);
        let opening = Opening::read(source, self.lexer.start)?;
        let body = opening.body(source, self.lexer.jump.take())?;
        if self.in_interpolation && !self.lexer.may_reread(body.resume - body.start) {
            return fail(self.lexer.start, TOO_MUCH_REREADING);
        }
        self.push(ExprKind::Margin, body.margin)?;
        let margin = body.margin.of(source);
        self.lexer.source = &source[..body.end];
        self.heredoc_text(&opening, &body, margin)?;
        self.lexer.source = source;
        self.lexer.jump = Some(body.resume);
        self.finish_string(ExprKind::Heredoc, start, opening.end, before)
    }

    fn heredoc_text(&mut self, opening: &Opening<'_>, body: &Body, margin: &str) -> Parsed {
        let (bytes, text) = (self.lexer.bytes(), &self.lexer.source[body.start..]);
        if text.strip_prefix(margin).unwrap_or(text).starts_with('\u{feff}') {
            return fail(
                body.start,
                "a heredoc's text cannot start with a byte order mark; delete it",
            );
        }
        let (mut next, mut after) = (body.start, Token::End);
        loop {
            match text::heredoc_break(bytes, next, opening.interpolated, opening.escapes) {
                Break::Dollar(dollar) => {
                    self.fragment(next, dollar)?;
                    next = self.interpolation(dollar, &mut after, true)?;
                }
                Break::BadCodePoint(escape) => return fail(escape, BAD_CODE_POINT),
                Break::End | Break::Quote(_) => break,
            }
        }
        let backslashes = bytes[next..].iter().rev().take_while(|&&byte| byte == b'\\').count();
        if opening.interpolated && opening.escapes.has('$') && backslashes % 2 == 1 {
            return fail(
                body.end - 1,
                "this heredoc ends with a backslash that escapes nothing; write `\\\\`",
            );
        }
        self.fragment(next, body.end)
    }
}
