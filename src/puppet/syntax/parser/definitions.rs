//! Classes, defined types, functions, plans, nodes and type aliases, and lists of parameters.

use super::{ExprKind, Parsed, Parser, Token};

impl Parser<'_> {
    /// Reads a class, defined type, function or plan.
    pub(super) fn named_definition(&mut self, kind: ExprKind) -> Parsed {
        let start = self.start();
        self.advance();
        self.class_name(ExprKind::Label)?;
        if matches!(self.token(), Token::OpenParen | Token::OpenGroup) {
            self.parameters()?;
        }
        if kind == ExprKind::Function {
            self.return_type()?;
        } else if kind == ExprKind::Class && self.eat(Token::Inherits) {
            match self.token() {
                Token::Default => self.leaf(ExprKind::Parent),
                _ => self.class_name(ExprKind::Parent),
            }?;
        }
        self.block()?;
        self.finish(kind, start)
    }

    fn class_name(&mut self, kind: ExprKind) -> Parsed {
        match self.token() {
            Token::Name | Token::Word | Token::TypeName => self.leaf(kind),
            _ => self.unexpected("a name that is no keyword and has no quotes"),
        }
    }

    /// Reads `(..)` or `|..|`.
    pub(super) fn parameters(&mut self) -> Parsed {
        let (close, expected) = match self.token() {
            Token::Pipe => (Token::Pipe, "`,` or `|`"),
            _ => (Token::CloseParen, "`,` or `)`"),
        };
        let (start, open) = (self.start(), self.take());
        self.separated(close, Self::parameter)?;
        self.close(open, close, expected)?;
        self.finish(ExprKind::Parameters, start)
    }

    fn parameter(&mut self) -> Parsed {
        let start = self.start();
        if self.at(Token::TypeName) {
            self.type_expression(false)?;
        }
        if self.at(Token::Star) {
            self.leaf(ExprKind::Rest)?;
        }
        let name = self.expect(Token::Variable, "a parameter, such as `String $name`")?;
        self.push(ExprKind::Label, name)?;
        if self.eat(Token::Assign) {
            self.expression()?;
        }
        self.finish(ExprKind::Parameter, start)
    }

    /// Reads `>> Type`, if it is there.
    pub(super) fn return_type(&mut self) -> Parsed {
        match self.eat(Token::ShiftRight) {
            true if self.at(Token::TypeName) => self.type_expression(false),
            true => self.unexpected("a type after `>>`"),
            false => Ok(()),
        }
    }

    /// Reads `Type` or `Type[..]`.
    fn type_expression(&mut self, end_comma: bool) -> Parsed {
        self.leaf(ExprKind::TypeName)?;
        if self.at(Token::OpenBracket) { self.index(end_comma) } else { Ok(()) }
    }

    pub(super) fn node(&mut self) -> Parsed {
        let start = self.start();
        self.advance();
        self.host()?;
        while self.eat(Token::Comma) && !matches!(self.token(), Token::OpenBrace | Token::Inherits)
        {
            self.host()?;
        }
        let inherits = self.start();
        if self.eat(Token::Inherits) {
            self.host()?;
            self.finish(ExprKind::Inherits, inherits)?;
        }
        self.block()?;
        self.finish(ExprKind::Node, start)
    }

    fn host(&mut self) -> Parsed {
        let start = self.start();
        match self.token() {
            Token::Regex => self.leaf(ExprKind::Regex)?,
            Token::Default => self.leaf(ExprKind::Default)?,
            Token::Text | Token::Word => self.leaf(ExprKind::Text)?,
            Token::TextStart => self.interpolated_string()?,
            Token::Heredoc => self.heredoc()?,
            _ => loop {
                if !matches!(self.token(), Token::Name | Token::Number) {
                    return self
                        .unexpected("a host name (one with a hyphen or a keyword needs quotes)");
                }
                self.leaf(ExprKind::Label)?;
                if !self.eat(Token::Dot) {
                    break;
                }
            },
        }
        self.finish(ExprKind::Host, start)
    }

    /// Reads what begins with `type`: a call, an alias or a mapping.
    pub(super) fn type_keyword(&mut self) -> Parsed {
        let (start, keyword) = (self.start(), self.take());
        if self.at(Token::OpenParen) {
            self.push(ExprKind::Name, keyword)?;
            return self.call();
        }
        let expected = "a capitalised name or `(` after `type` (as a string it needs quotes)";
        let name = self.expect(Token::TypeName, expected)?;
        if self.at(Token::OpenBracket) {
            self.push(ExprKind::TypeName, name)?;
            self.index(false)?;
            self.type_value("`=`")?;
            return self.finish(ExprKind::Mapping, start);
        }
        self.push(ExprKind::Label, name)?;
        if !matches!(self.token(), Token::OpenBrace | Token::Inherits) {
            self.type_value("`=` after an alias's name")?;
            return self.finish(ExprKind::Alias, start);
        }
        if self.eat(Token::Inherits) {
            self.expect(Token::TypeName, "a capitalised name after `inherits`")?;
        }
        self.block()?;
        self.finish(ExprKind::TypeWithBody, start)
    }

    /// Reads `=`, and then `Type`, `Type[..]`, `Type { .. }`, a hash or an array.
    fn type_value(&mut self, expected: &str) -> Parsed {
        self.expect(Token::Assign, expected)?;
        match self.token() {
            Token::OpenList | Token::OpenBracket => self.list(),
            Token::OpenBrace => self.hash(),
            Token::TypeName => {
                self.type_expression(true)?;
                let has_hash = self.last().kind == ExprKind::TypeName && self.at(Token::OpenBrace);
                if has_hash { self.hash() } else { Ok(()) }
            }
            _ => self.unexpected("a type"),
        }
    }
}
