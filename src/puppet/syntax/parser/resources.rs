//! Resources, their defaults and overrides, and collectors.

use super::{ExprKind, Parsed, Parser, Span, Token, fail};
use crate::puppet::syntax::validate::MISPLACED_APPEND;

impl Parser<'_> {
    /// Reads an expression, and the bodies in braces that make it a resource.
    #[inline]
    pub(super) fn resource(&mut self) -> Parsed {
        match self.token() {
            Token::At => return self.virtual_resource(),
            Token::Class if matches!(self.lexer.peek().0, [b'{', ..]) => {
                self.class_declaration()?
            }
            _ => self.expression()?,
        }
        while self.at(Token::OpenBrace) {
            self.braces()?;
        }
        Ok(())
    }

    fn virtual_resource(&mut self) -> Parsed {
        use ExprKind::*;
        let (start, kind) =
            (self.start(), if self.lexer.text() == "@" { Virtual } else { Exported });
        self.advance();
        self.descend()?;
        self.resource()?;
        self.depth -= 1;
        match self.last().kind {
            Resource | ClassDeclaration | Defaults | Override | Virtual | Exported => {
                self.finish(kind, start)
            }
            _ => fail(start.offset as usize, "`@` and `@@` apply only to a resource with a title"),
        }
    }

    fn class_declaration(&mut self) -> Parsed {
        let start = self.start();
        self.advance();
        let open = self.take();
        self.bodies(open)?;
        self.finish(ExprKind::ClassDeclaration, start)
    }

    /// Reads the braces after an expression.
    fn braces(&mut self) -> Parsed {
        let (start, open) = (self.start_at_last(), self.take());
        let kind = match self.last().kind {
            _ if !self.starts_attributes() => {
                self.bodies(open)?;
                return self.finish(ExprKind::Resource, start);
            }
            ExprKind::TypeName => ExprKind::Defaults,
            ExprKind::Index => ExprKind::Override,
            ExprKind::Name => ExprKind::Untitled,
            _ => {
                return fail(
                    open.start as usize,
                    "this `{` follows neither a resource type nor a reference; look for a \
                     missing title, operator or `,`",
                );
            }
        };
        self.attributes(kind)?;
        self.close(open, Token::CloseBrace, "`,` or `}`")?;
        self.finish(kind, start)
    }

    /// Whether attributes follow a `{`, and not a title.
    fn starts_attributes(&self) -> bool {
        matches!(self.token(), Token::CloseBrace | Token::Comma)
            || self.token().starts_an_attribute()
                && matches!(self.lexer.peek().0, [b'=' | b'+', b'>', ..])
    }

    /// Reads `title: attributes; ..` and the `}`, and leaves an expression for each body.
    fn bodies(&mut self, open: Span) -> Parsed {
        loop {
            let start = self.start();
            self.expression()?;
            self.expect(Token::Colon, "`:` after a resource's title")?;
            self.attributes(ExprKind::Body)?;
            self.finish(ExprKind::Body, start)?;
            if !self.eat(Token::Semicolon) || self.ends_at(Token::CloseBrace) {
                return self.close(open, Token::CloseBrace, "`,`, `;` or `}`");
            }
        }
    }

    /// Leaves an expression for each attribute. The grammar lets a comma come first, as well as last.
    fn attributes(&mut self, of: ExprKind) -> Parsed {
        self.eat(Token::Comma);
        while self.token().starts_an_attribute() {
            let (start, is_splat) = (self.start(), self.at(Token::Star));
            self.leaf(ExprKind::Label)?;
            let kind = match self.token() {
                Token::Arrow if is_splat => ExprKind::SplatAttribute,
                _ if is_splat => return self.unexpected("`=>` after `*`"),
                Token::Arrow => ExprKind::Attribute,
                Token::AppendArrow if of == ExprKind::Untitled => {
                    return fail(self.lexer.start, MISPLACED_APPEND);
                }
                Token::AppendArrow => ExprKind::AppendAttribute,
                _ => return self.unexpected("`=>` after an attribute's name"),
            };
            self.advance();
            let done = self.done.len();
            self.expression()?;
            if is_splat && of == ExprKind::Untitled {
                // Puppet's parser drops this value.
                self.done.truncate(done);
                self.pending.pop();
            }
            self.finish(kind, start)?;
            if !self.eat(Token::Comma) {
                break;
            }
        }
        Ok(())
    }

    /// Reads `<| query |>` or `<<| query |>>`, and its attributes.
    pub(super) fn collector(&mut self, kind: ExprKind) -> Parsed {
        let (close, expected) = match kind {
            ExprKind::Collector => (Token::CloseVirtual, "`|>`"),
            _ => (Token::CloseExported, "`|>>`"),
        };
        let (start, open) = (self.start_at_last(), self.take());
        if !self.at(close) {
            let query = self.start();
            self.expression()?;
            self.finish(ExprKind::Query, query)?;
        }
        self.close(open, close, expected)?;
        if self.at(Token::OpenBrace) {
            let open = self.take();
            self.attributes(kind)?;
            self.close(open, Token::CloseBrace, "`,` or `}`")?;
        }
        self.finish(kind, start)
    }
}
