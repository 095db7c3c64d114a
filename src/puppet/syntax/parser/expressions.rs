//! Operators, operands, calls, and lists of items.

use super::{ExprKind, Parsed, Parser, Start, Token, fail, quote};
use crate::puppet::syntax::words::{self, Magnitude};

/// Indexing, calls and collectors bind tightest, and prefix operators next.
const POSTFIX: u8 = 11;

/// How tightly a token binds to the operand before it, and what it makes. 0 if it does not bind.
#[inline(always)]
fn operator(token: Token) -> (u8, ExprKind) {
    match token {
        Token::Or => (1, ExprKind::Or),
        Token::And => (2, ExprKind::And),
        Token::Question => (3, ExprKind::Selector),
        Token::Order => (4, ExprKind::Order),
        Token::Equal => (5, ExprKind::Equal),
        Token::NotEqual => (5, ExprKind::NotEqual),
        Token::ShiftLeft => (6, ExprKind::ShiftLeft),
        Token::ShiftRight => (6, ExprKind::ShiftRight),
        Token::Plus => (7, ExprKind::Add),
        Token::Minus => (7, ExprKind::Subtract),
        Token::Star | Token::Divide => (8, ExprKind::Multiply),
        Token::Match => (9, ExprKind::Match),
        Token::In => (10, ExprKind::In),
        Token::OpenBracket => (POSTFIX, ExprKind::Index),
        Token::OpenParen => (POSTFIX, ExprKind::Call),
        Token::Dot => (POSTFIX, ExprKind::MethodCall),
        Token::OpenVirtual => (POSTFIX, ExprKind::Collector),
        Token::OpenExported => (POSTFIX, ExprKind::ExportedCollector),
        _ => (0, ExprKind::Undef),
    }
}

impl Parser<'_> {
    /// Reads an expression that is no assignment, relationship or resource.
    #[inline]
    pub(super) fn expression(&mut self) -> Parsed {
        self.tighter_than(0)
    }

    fn tighter_than(&mut self, floor: u8) -> Parsed {
        self.descend()?;
        self.operand()?;
        while let (precedence, kind) = operator(self.token())
            && precedence > floor
        {
            match kind {
                ExprKind::Index => self.index(true),
                ExprKind::Call => self.call(),
                ExprKind::MethodCall => self.method_call(),
                ExprKind::Collector | ExprKind::ExportedCollector => self.collector(kind),
                ExprKind::Selector => self.selector(),
                _ => self.after_operator(kind, self.start_at_last(), precedence),
            }?;
        }
        self.depth -= 1;
        Ok(())
    }

    /// Passes an operator, and reads the operand after it.
    fn after_operator(&mut self, kind: ExprKind, start: Start, precedence: u8) -> Parsed {
        self.advance();
        self.tighter_than(precedence)?;
        self.finish(kind, start)
    }

    #[inline]
    fn operand(&mut self) -> Parsed {
        let kind = match self.token() {
            Token::Variable => ExprKind::Variable,
            Token::Name => ExprKind::Name,
            Token::Text | Token::Word => ExprKind::Text,
            Token::TypeName => ExprKind::TypeName,
            Token::True => ExprKind::True,
            Token::False => ExprKind::False,
            Token::Undef => ExprKind::Undef,
            Token::Default => ExprKind::Default,
            Token::Regex => ExprKind::Regex,
            Token::Reserved => ExprKind::Reserved,
            Token::TemplateText => ExprKind::TemplateText,
            Token::TextStart => return self.interpolated_string(),
            Token::Heredoc => return self.heredoc(),
            Token::Number => return self.number(),
            Token::OpenList | Token::OpenBracket => return self.list(),
            Token::OpenBrace => return self.hash(),
            Token::OpenParen | Token::OpenGroup => return self.group(),
            Token::Not => return self.after_operator(ExprKind::Not, self.start(), POSTFIX - 1),
            Token::Minus => {
                return self.after_operator(ExprKind::Negative, self.start(), POSTFIX - 1);
            }
            Token::Star => return self.after_operator(ExprKind::Unfold, self.start(), POSTFIX - 1),
            Token::If | Token::Unless => return self.conditional(),
            Token::Case => return self.case(),
            Token::Apply => return self.apply(),
            Token::Class => return self.named_definition(ExprKind::Class),
            Token::Define => return self.named_definition(ExprKind::Define),
            Token::Function => return self.named_definition(ExprKind::Function),
            Token::Plan => return self.named_definition(ExprKind::Plan),
            Token::Node => return self.node(),
            Token::Type => return self.type_keyword(),
            Token::OpenRender => return self.render(),
            _ => return self.unexpected("a value or a statement"),
        };
        self.leaf(kind)
    }

    fn number(&mut self) -> Parsed {
        if words::magnitude(self.lexer.text()) != Magnitude::Unreadable {
            return self.leaf(ExprKind::Number);
        }
        let number = quote(self.lexer.text());
        fail(
            self.lexer.start,
            &format!("Puppet cannot read the number {number}; quote it if it is a string"),
        )
    }

    fn group(&mut self) -> Parsed {
        let (start, open) = (self.start(), self.take());
        self.assignment()?;
        self.close(open, Token::CloseParen, "`)`")?;
        self.finish(ExprKind::Group, start)
    }

    /// Reads the arguments and the lambda after a callee.
    pub(super) fn call(&mut self) -> Parsed {
        let start = self.start_at_last();
        self.arguments(true)?;
        self.lambda()?;
        self.finish(ExprKind::Call, start)
    }

    /// Reads `.name`, and its arguments and lambda.
    fn method_call(&mut self) -> Parsed {
        let start = self.start_at_last();
        self.advance();
        if !matches!(self.token(), Token::Name | Token::Type) {
            return self
                .unexpected("a function's name after `.` (a string with a dot needs quotes)");
        }
        self.leaf(ExprKind::Name)?;
        self.pending.swap(start.first_child, start.first_child + 1);
        if self.at(Token::OpenParen) {
            self.arguments(false)?;
        }
        self.lambda()?;
        self.finish(ExprKind::MethodCall, start)
    }

    /// Reads `|..| { .. }`, if it is there.
    fn lambda(&mut self) -> Parsed {
        if !self.at(Token::Pipe) {
            return Ok(());
        }
        let start = self.start();
        self.parameters()?;
        self.return_type()?;
        self.block()?;
        self.finish(ExprKind::Lambda, start)
    }

    /// Reads `(..)`, and leaves an expression for each argument.
    pub(super) fn arguments(&mut self, end_comma: bool) -> Parsed {
        let open = self.take();
        if !self.ends_at(Token::CloseParen) {
            self.items(ExprKind::Call, |it| {
                it.at(Token::End) || end_comma && it.at(Token::CloseParen)
            })?;
        }
        self.close(open, Token::CloseParen, "`,` or `)`")
    }

    pub(super) fn list(&mut self) -> Parsed {
        let (start, open) = (self.start(), self.take());
        if !self.ends_at(Token::CloseBracket) {
            self.items(ExprKind::List, |it| it.ends_at(Token::CloseBracket))?;
        }
        self.close(open, Token::CloseBracket, "`,` or `]`")?;
        self.finish(ExprKind::List, start)
    }

    /// Reads the `[..]` after an operand.
    pub(super) fn index(&mut self, end_comma: bool) -> Parsed {
        let (start, open) = (self.start_at_last(), self.take());
        self.items(ExprKind::Index, |it| end_comma && it.at(Token::CloseBracket))?;
        self.close(open, Token::CloseBracket, "`,` or `]`")?;
        self.finish(ExprKind::Index, start)
    }

    /// Reads one item or more of an array, an index or a call. `ends` is asked after each comma.
    fn items(&mut self, of: ExprKind, ends: impl Fn(&Self) -> bool) -> Parsed {
        use ExprKind::*;
        let mut hash = None;
        loop {
            let (start, is_keyword) =
                (self.start(), matches!(self.token(), Token::Type | Token::Function));
            self.entry()?;
            let is_only_a_key = match self.last().kind {
                Text => is_keyword && of != List,
                Assign | Amend | Relationship | Resource | ClassDeclaration => of == Index,
                Virtual | Exported | Defaults | Override | Untitled => of == Index,
                _ => false,
            };
            if is_only_a_key || self.at(Token::Arrow) {
                hash.get_or_insert(start);
                self.pair(start)?;
            } else if let Some(hash) = hash.take() {
                let item = self.pending.pop();
                self.finish(Hash, hash)?;
                self.pending.extend(item);
            }
            if !self.eat(Token::Comma) || ends(self) {
                return hash.map_or(Ok(()), |hash| self.finish(Hash, hash));
            }
        }
    }

    pub(super) fn hash(&mut self) -> Parsed {
        let (start, open) = (self.start(), self.take());
        let mut may_be_block = self.render_start == Some(open.start as usize);
        while !self.ends_at(Token::CloseBrace) {
            let pair = self.start();
            self.entry()?;
            if std::mem::take(&mut may_be_block) && !self.at(Token::Arrow) {
                self.statements(start)?;
                return self.close(open, Token::CloseBrace, "`}`");
            }
            self.pair(pair)?;
            if !self.eat(Token::Comma) {
                break;
            }
        }
        self.close(open, Token::CloseBrace, "`,` or `}`")?;
        self.finish(ExprKind::Hash, start)
    }

    /// Reads a key or a value, where `type` and `function` alone are strings.
    #[inline]
    fn entry(&mut self) -> Parsed {
        let is_string = matches!(self.token(), Token::Type | Token::Function)
            && matches!(self.lexer.peek().0, [b'=' | b',' | b']' | b'}' | b')', ..]);
        if is_string { self.leaf(ExprKind::Text) } else { self.assignment() }
    }

    /// Reads the `=> value` after a key.
    fn pair(&mut self, start: Start) -> Parsed {
        self.expect(Token::Arrow, "`=>`")?;
        self.entry()?;
        self.finish(ExprKind::Pair, start)
    }
}
