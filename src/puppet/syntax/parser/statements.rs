//! Blocks, assignments, relationships and conditionals.

use super::{ExprKind, Parsed, Parser, Start, Token, fail};

/// Whether a function may be called without parentheses.
pub(crate) fn is_statement_function(name: &str) -> bool {
    matches!(name, "include" | "contain" | "require" | "realize" | "tag" | "import")
        || matches!(name, "debug" | "info" | "notice" | "warning" | "err" | "fail")
        || matches!(name, "break" | "next" | "return")
}

impl Parser<'_> {
    /// Reads `{ statements }`.
    pub(super) fn block(&mut self) -> Parsed {
        let open = self.expect(Token::OpenBrace, "`{`")?;
        self.statements(self.start())?;
        self.close(open, Token::CloseBrace, "`}`")
    }

    /// Reads a block's statements, up to a `}` or the end. The first may have been read already.
    pub(super) fn statements(&mut self, block: Start) -> Parsed {
        let mut has_first = self.pending.len() > block.first_child;
        while has_first || !self.ends_at(Token::CloseBrace) {
            if !std::mem::take(&mut has_first) {
                self.assignment()?;
            }
            if self.at(Token::Comma) {
                return fail(
                    self.lexer.start,
                    "a `,` cannot separate statements; delete it, or put a call's arguments in parentheses",
                );
            }
            self.separator()?;
            // The arguments of `include a, b` are, to the grammar, the next statement.
            let (name, call) = (self.last(), self.start_at_last());
            if name.kind == ExprKind::Name
                && !self.ends_at(Token::CloseBrace)
                && is_statement_function(name.span.of(self.lexer.source))
            {
                self.assignment()?;
                while self.eat(Token::Comma) {
                    self.assignment()?;
                }
                self.finish(ExprKind::Call, call)?;
                self.separator()?;
            }
        }
        self.finish(ExprKind::Block, block)
    }

    #[inline]
    fn separator(&mut self) -> Parsed {
        if self.eat(Token::Semicolon) && self.ends_at(Token::CloseBrace) {
            return fail(
                self.lexer.last_end - 1,
                "a `;` may only stand between statements; delete it",
            );
        }
        Ok(())
    }

    /// Reads the loosest form of expression: `a = b`, `a -> b` or a resource.
    pub(super) fn assignment(&mut self) -> Parsed {
        self.relationship()?;
        // It binds to the right, so the innermost of `$a = $b = 1` is finished first.
        let (mut outer, mut innermost) = (Vec::new(), None);
        while matches!(self.token(), Token::Assign | Token::Amend) {
            let kind = if self.at(Token::Assign) { ExprKind::Assign } else { ExprKind::Amend };
            outer.extend(innermost.replace((kind, self.start_at_last())));
            self.advance();
            self.relationship()?;
        }
        let mut open = innermost.into_iter().chain(outer.into_iter().rev());
        open.try_for_each(|(kind, start)| self.finish(kind, start))
    }

    #[inline]
    fn relationship(&mut self) -> Parsed {
        self.resource()?;
        while self.at(Token::Edge) {
            let start = self.start_at_last();
            self.advance();
            self.resource()?;
            self.finish(ExprKind::Relationship, start)?;
        }
        Ok(())
    }

    /// Reads an `if` or `unless`, with all its branches.
    pub(super) fn conditional(&mut self) -> Parsed {
        let (start, is_if) = (self.start(), self.at(Token::If));
        loop {
            self.advance();
            self.expression()?;
            self.block()?;
            if !(is_if && self.at(Token::Elsif)) {
                break;
            }
        }
        if self.eat(Token::Else) {
            self.block()?;
        }
        self.finish(if is_if { ExprKind::If } else { ExprKind::Unless }, start)
    }

    pub(super) fn case(&mut self) -> Parsed {
        let start = self.start();
        self.advance();
        self.expression()?;
        let open = self.expect(Token::OpenBrace, "`{`")?;
        loop {
            let arm = self.start();
            self.expression()?;
            while self.eat(Token::Comma) {
                self.expression()?;
            }
            self.expect(Token::Colon, "`,` or `:` after a case's option")?;
            self.block()?;
            self.finish(ExprKind::Arm, arm)?;
            if self.ends_at(Token::CloseBrace) {
                self.close(open, Token::CloseBrace, "`}`")?;
                return self.finish(ExprKind::Case, start);
            }
        }
    }

    /// Reads `? { .. }`, or `? option => value`.
    pub(super) fn selector(&mut self) -> Parsed {
        let start = self.start_at_last();
        self.advance();
        let open = self.at(Token::OpenSelector).then(|| self.take());
        loop {
            let arm = self.start();
            self.expression()?;
            self.expect(Token::Arrow, "`=>` after a selector's option")?;
            self.expression()?;
            self.finish(ExprKind::Arm, arm)?;
            let Some(open) = open else { break };
            if !self.eat(Token::Comma) || self.ends_at(Token::CloseBrace) {
                self.close(open, Token::CloseBrace, "`,` or `}`")?;
                break;
            }
        }
        self.finish(ExprKind::Selector, start)
    }

    /// Reads a plan's `apply(..) { .. }`.
    pub(super) fn apply(&mut self) -> Parsed {
        let start = self.start();
        self.advance();
        if !self.at(Token::OpenParen) {
            return self.unexpected("`(` after `apply`");
        }
        if let ([b')', ..], _) = self.lexer.peek() {
            return fail(
                start.offset as usize,
                "`apply` needs its targets, as in `apply($targets) { .. }`",
            );
        }
        self.arguments(true)?;
        self.block()?;
        self.finish(ExprKind::Apply, start)
    }

    /// Reads a template's `<%= .. %>`.
    pub(super) fn render(&mut self) -> Parsed {
        let (start, open) = (self.start(), self.take());
        self.render_start = Some(self.lexer.start);
        self.expression()?;
        if !self.at(Token::CloseRender) {
            return self
                .unclosed(open, "`%>` (`<%=` takes one expression; use `<%` for statements)");
        }
        self.lexer.enter_text(self.lexer.end, self.lexer.text().starts_with('-'));
        self.finish(ExprKind::Render, start)
    }
}
