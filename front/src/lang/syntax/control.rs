//! Parsing blocks, statements and control flow.

use super::ast::{Arm, Block, Condition, Expr, ExprKind, Let, LoopHeader, Name, Statement};
use super::expressions::Braces;
use super::parser::{Missing, Parsed, Parser};
use super::tokens::Token;

impl<'s> Parser<'s> {
    pub fn block(&mut self) -> Parsed<Block<'s>> {
        let start = self.span();
        self.expect(Token::OpenBrace, "`{`")?;
        let mut block = Block { statements: Vec::new(), tail: None, span: start };
        while !matches!(self.peek(), Token::CloseBrace | Token::End) {
            let mark = self.mark();
            if self.statement(&mut block).is_err() {
                self.recover(mark);
            }
        }
        self.expect(Token::CloseBrace, "`}`")?;
        block.span = self.since(start);
        Ok(block)
    }

    fn statement(&mut self, block: &mut Block<'s>) -> Parsed<()> {
        use Token::{Const, Fn, Impl, Static, Struct, Trait};
        match self.peek() {
            Token::Semicolon => _ = self.take(),
            Token::Let => block.statements.push(Statement::Let(self.let_statement()?)),
            Token::Enum => return self.refuse(Missing::ENUMS),
            Token::Use => return self.refuse(Missing::MODULES),
            Fn | Struct | Trait | Impl | Const | Static => {
                return self.refuse(Missing::INNER_ITEMS);
            }
            _ => {
                let block_like = self.at_block_like();
                let expr = self.statement_expression()?;
                if self.peek() == Token::CloseBrace {
                    block.tail = Some(Box::new(expr));
                } else if block_like && self.peek() != Token::Semicolon {
                    block.statements.push(Statement::Bare(expr));
                } else {
                    self.semicolon()?;
                    block.statements.push(Statement::Discard(expr));
                }
            }
        }
        Ok(())
    }

    /// Parses an expression in statement position. As in Rust, one that starts with a block, `if`,
    /// `match` or a loop ends at its closing brace.
    fn statement_expression(&mut self) -> Parsed<Expr<'s>> {
        if !self.at_block_like() {
            return self.expression();
        }
        let start = self.span();
        let kind = self.nested(Self::block_like)?;
        Ok(Expr::new(kind, self.since(start)))
    }

    fn let_statement(&mut self) -> Parsed<Box<Let<'s>>> {
        self.take();
        let pattern = self.pattern()?;
        let ty = self.eat(Token::Colon).then(|| self.ty()).transpose()?;
        self.expect(Token::Equal, "`=` and the variable's first value")?;
        let value = self.expression()?;
        let otherwise = self.eat(Token::Else).then(|| self.nested(Self::block)).transpose()?;
        self.semicolon()?;
        Ok(Box::new(Let { pattern, ty, value, otherwise }))
    }

    pub fn at_block_like(&self) -> bool {
        use Token::{For, If, Label, Loop, Match, OpenBrace, Unsafe, While};
        matches!(self.peek(), OpenBrace | Unsafe | If | Match | Loop | While | For | Label)
    }

    pub fn block_like(&mut self) -> Parsed<ExprKind<'s>> {
        match self.peek() {
            Token::If => self.if_chain(),
            Token::Match => self.match_arms(),
            Token::OpenBrace | Token::Unsafe => {
                self.eat(Token::Unsafe);
                self.block().map(ExprKind::Block)
            }
            _ => self.any_loop(),
        }
    }

    fn if_chain(&mut self) -> Parsed<ExprKind<'s>> {
        let mut branches = Vec::new();
        while self.eat(Token::If) {
            branches.push((self.condition()?, self.block()?));
            if !self.eat(Token::Else) {
                return Ok(ExprKind::If(branches, None));
            }
        }
        Ok(ExprKind::If(branches, Some(self.block()?)))
    }

    fn condition(&mut self) -> Parsed<Condition<'s>> {
        if !self.eat(Token::Let) {
            let value = self.expression_where(Braces::EndExpression)?;
            return Ok(Condition { pattern: None, value });
        }
        let pattern = self.pattern()?;
        self.expect(Token::Equal, "`=`")?;
        let value = self.nested(|parser| parser.binary(0, Braces::EndExpression))?;
        if self.peek() == Token::AndAnd {
            return self.fail(self.span(), "`let` cannot be joined with `&&`; nest another `if`");
        }
        Ok(Condition { pattern: Some(pattern), value })
    }

    fn match_arms(&mut self) -> Parsed<ExprKind<'s>> {
        self.take();
        let value = self.expression_where(Braces::EndExpression)?;
        self.expect(Token::OpenBrace, "`{`")?;
        let mut arms = Vec::new();
        while !self.eat(Token::CloseBrace) {
            let pattern = self.pattern()?;
            let guard = self.eat(Token::If).then(|| self.expression()).transpose()?;
            self.expect(Token::FatArrow, "`=>`")?;
            let block_like = self.at_block_like();
            arms.push(Arm { pattern, guard, body: self.statement_expression()? });
            if !self.eat(Token::Comma) && !block_like && self.peek() != Token::CloseBrace {
                return self.expected("`,` or `}`");
            }
        }
        Ok(ExprKind::Match(value, arms))
    }

    fn any_loop(&mut self) -> Parsed<ExprKind<'s>> {
        let label = self.label();
        if label.is_some() {
            self.expect(Token::Colon, "`:` and a loop")?;
        }
        let header = if self.eat(Token::While) {
            LoopHeader::While(self.condition()?)
        } else if self.eat(Token::For) {
            let binding = self.binding()?;
            self.expect(Token::In, "`in`")?;
            LoopHeader::For(binding, self.expression_where(Braces::EndExpression)?)
        } else {
            self.expect(Token::Loop, "`loop`, `while` or `for`")?;
            LoopHeader::Forever
        };
        Ok(ExprKind::Loop { label, header, body: self.block()? })
    }

    fn label(&mut self) -> Option<Name<'s>> {
        (self.peek() == Token::Label).then(|| self.take())
    }

    /// `break`, `continue` or `return`.
    pub fn jump(&mut self, braces: Braces) -> Parsed<ExprKind<'s>> {
        let keyword = self.peek();
        self.take();
        let label = if keyword == Token::Return { None } else { self.label() };
        if keyword == Token::Continue {
            return Ok(ExprKind::Continue(label));
        }
        let value = match self.peek() {
            Token::Semicolon | Token::Comma => None,
            Token::CloseBrace | Token::CloseParen | Token::CloseBracket => None,
            Token::OpenBrace if braces == Braces::EndExpression => None,
            _ => Some(self.expression_where(braces)?),
        };
        Ok(match keyword {
            Token::Return => ExprKind::Return(value),
            _ => ExprKind::Break(label, value),
        })
    }
}
