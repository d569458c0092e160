//! Parsing operators and operands, by precedence climbing.

use super::ast::{
    BinaryOp, Bounds, Expr, ExprKind, Link, LinkKind, Literal, LogicOp, Name, Path, UnaryOp,
};
use super::literals;
use super::parser::{Missing, Parsed, Parser};
use super::tokens::Token;

/// Whether `Name {` starts a struct literal, or is a name before the block of an `if` or a loop.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Braces {
    StartStruct,
    EndExpression,
}

impl<'s> Parser<'s> {
    pub fn expression(&mut self) -> Parsed<Expr<'s>> {
        self.expression_where(Braces::StartStruct)
    }

    pub fn expression_where(&mut self, braces: Braces) -> Parsed<Expr<'s>> {
        self.nested(|parser| {
            let left = parser.logic(LogicOp::Or, braces)?;
            parser.range_or_assignment(left, braces)
        })
    }

    fn range_or_assignment(&mut self, left: Expr<'s>, braces: Braces) -> Parsed<Expr<'s>> {
        let (start, token) = (left.span, self.peek());
        let kind = match token {
            Token::DotDot | Token::DotDotEqual => {
                self.take();
                if self.peek() == Token::OpenBrace {
                    return self.expected("the end of the range");
                }
                let end = self.logic(LogicOp::Or, braces)?;
                ExprKind::Range { start: left, end, inclusive: token == Token::DotDotEqual }
            }
            Token::Equal | Token::OperatorEqual => {
                let operator = self.take();
                let op = BinaryOp::from_symbol(operator.text.trim_end_matches('='));
                let value = self.expression_where(braces)?;
                ExprKind::Assign { place: left, op, op_span: operator.span, value }
            }
            _ => return Ok(left),
        };
        Ok(Expr::new(kind, self.since(start)))
    }

    fn logic(&mut self, op: LogicOp, braces: Braces) -> Parsed<Expr<'s>> {
        let (start, mut operands) = (self.span(), Vec::new());
        loop {
            let (operand, separator) = match op {
                LogicOp::Or => (self.logic(LogicOp::And, braces), Token::OrOr),
                LogicOp::And => (self.binary(0, braces), Token::AndAnd),
            };
            operands.push(operand?);
            if !self.eat(separator) {
                break;
            }
        }
        Ok(match operands.len() {
            1 => operands.remove(0),
            _ => Expr::new(ExprKind::Logic(op, operands), self.since(start)),
        })
    }

    /// Parses operands joined by binary operators whose precedence is higher than `floor`.
    pub fn binary(&mut self, floor: u8, braces: Braces) -> Parsed<Expr<'s>> {
        let operand = self.unary(braces)?;
        self.operators(operand, floor, braces)
    }

    fn operators(&mut self, mut left: Expr<'s>, floor: u8, braces: Braces) -> Parsed<Expr<'s>> {
        let mut compared = false;
        loop {
            let span = self.span();
            let kind = if self.eat(Token::As) {
                LinkKind::Cast(self.cast_type()?)
            } else if let Some(op) =
                BinaryOp::from_symbol(self.text()).filter(|op| op.precedence() > floor)
            {
                if compared && op.is_comparison() {
                    return self.fail(span, "comparisons cannot be chained; join them with `&&`");
                }
                compared = op.is_comparison();
                self.take();
                LinkKind::Binary(op, self.nested(|parser| parser.binary(op.precedence(), braces))?)
            } else {
                return Ok(left);
            };
            left = left.linked(Link { kind, span }, self.previous_span());
        }
    }

    pub fn unary(&mut self, braces: Braces) -> Parsed<Expr<'s>> {
        let token = self.peek();
        if !matches!(token, Token::Minus | Token::Bang | Token::And | Token::Star) {
            return self.primary(braces).and_then(|operand| self.postfix(operand));
        }
        let start = self.take().span;
        let is_mut = token == Token::And && self.eat(Token::Mut);
        let operand = self.nested(|parser| parser.unary(braces))?;
        let kind = match token {
            Token::Minus => ExprKind::Unary(UnaryOp::Negate, operand),
            Token::Bang => ExprKind::Unary(UnaryOp::Not, operand),
            Token::And => ExprKind::Borrow(operand, is_mut),
            _ => ExprKind::Dereference(operand),
        };
        Ok(Expr::new(kind, self.since(start)))
    }

    /// Parses the inside of `[...]`: an index, or a range whose ends may be left out.
    fn subscript(&mut self) -> Parsed<LinkKind<'s>> {
        let at_dots = |parser: &Self| matches!(parser.peek(), Token::DotDot | Token::DotDotEqual);
        let mut start = None;
        if !at_dots(self) {
            let first = self.logic(LogicOp::Or, Braces::StartStruct)?;
            if !at_dots(self) {
                return Ok(LinkKind::Index(first));
            }
            start = Some(first);
        }
        let inclusive = self.take().text == "..=";
        let has_end = inclusive || self.peek() != Token::CloseBracket;
        let end = has_end.then(|| self.logic(LogicOp::Or, Braces::StartStruct)).transpose()?;
        Ok(LinkKind::Slice(Bounds { start, end, inclusive }))
    }

    fn postfix(&mut self, mut operand: Expr<'s>) -> Parsed<Expr<'s>> {
        loop {
            let link = match self.peek() {
                Token::Dot => self.member()?,
                Token::OpenBracket => {
                    let start = self.take().span;
                    let kind = self.nested(Self::subscript)?;
                    self.expect(Token::CloseBracket, "`]`")?;
                    Link { kind, span: self.since(start) }
                }
                Token::Question => return self.refuse(Missing::TRY),
                _ => return Ok(operand),
            };
            operand = operand.linked(link, self.previous_span());
        }
    }

    fn member(&mut self) -> Parsed<Link<'s>> {
        self.take();
        if self.peek() == Token::Number {
            return self.refuse(Missing::TUPLES);
        }
        let name = self.name("a field or a method")?;
        let kind = match self.peek() {
            Token::ColonColon => return self.refuse(Missing::GENERICS),
            Token::OpenParen => LinkKind::Method(name, self.arguments()?),
            _ => LinkKind::Field(name),
        };
        Ok(Link { kind, span: name.span })
    }

    fn arguments(&mut self) -> Parsed<Vec<Expr<'s>>> {
        self.expect(Token::OpenParen, "`(`")?;
        self.list(Token::CloseParen, Self::expression)
    }

    fn primary(&mut self, braces: Braces) -> Parsed<Expr<'s>> {
        let start = self.span();
        let kind = match self.peek() {
            token if token.is_literal() => self.literal(),
            Token::Name => self.named(braces),
            Token::OpenParen => self.parenthesized(),
            Token::OpenBracket => self.array(),
            Token::Break | Token::Continue | Token::Return => self.jump(braces),
            _ if self.at_block_like() => self.block_like(),
            Token::AndAnd => self.refuse(Missing::BORROWS),
            Token::Or | Token::OrOr | Token::Move => self.refuse(Missing::CLOSURES),
            _ => self.expected("an expression"),
        };
        Ok(Expr::new(kind?, self.since(start)))
    }

    fn literal(&mut self) -> Parsed<ExprKind<'s>> {
        let token = self.peek();
        let Name { text, span } = self.take();
        let literal = match token {
            Token::Number => literals::number(text),
            Token::Text => literals::text(text).map(Literal::Text),
            Token::Byte => literals::byte(text),
            _ => Ok(Literal::Bool(token == Token::True)),
        };
        literal.map(ExprKind::Literal).or_else(|message| self.fail(span, message))
    }

    pub fn string(&mut self) -> Parsed<String> {
        if self.peek() != Token::Text {
            return self.expected("a string");
        }
        let Name { text, span } = self.take();
        literals::text(text).or_else(|message| self.fail(span, message))
    }

    fn parenthesized(&mut self) -> Parsed<ExprKind<'s>> {
        self.take();
        if self.eat(Token::CloseParen) {
            return Ok(ExprKind::Unit);
        }
        let inner = self.expression()?;
        if self.peek() == Token::Comma {
            return self.refuse(Missing::TUPLES);
        }
        self.expect(Token::CloseParen, "`)`")?;
        Ok(*inner.kind)
    }

    fn array(&mut self) -> Parsed<ExprKind<'s>> {
        self.take();
        if self.eat(Token::CloseBracket) {
            return Ok(ExprKind::Array(Vec::new()));
        }
        let element = self.expression()?;
        if self.eat(Token::Semicolon) {
            let count = self.expression()?;
            self.expect(Token::CloseBracket, "`]`")?;
            return Ok(ExprKind::Repeat { element, count });
        }
        if self.peek() != Token::CloseBracket {
            self.expect(Token::Comma, "`,`, `;` or `]`")?;
        }
        let mut elements = self.list(Token::CloseBracket, Self::expression)?;
        elements.insert(0, element);
        Ok(ExprKind::Array(elements))
    }

    /// Parses an expression that starts with a name: a path, a call, a macro or a struct literal.
    fn named(&mut self, braces: Braces) -> Parsed<ExprKind<'s>> {
        let path = self.path()?;
        match (self.peek(), path.owner) {
            (Token::OpenParen, _) => Ok(ExprKind::Call(path, self.arguments()?)),
            (Token::Bang, None) if path.name.text == "vec" => self.fail(
                path.name.span,
                "there is no `vec!`; `[a, b]` and `[value; count]` make arrays",
            ),
            (Token::Bang, None) => {
                self.take();
                Ok(ExprKind::Macro(path.name, self.arguments()?))
            }
            (Token::OpenBrace, None) if braces == Braces::StartStruct => {
                self.take();
                Ok(ExprKind::Struct(path.name, self.list(Token::CloseBrace, Self::field_value)?))
            }
            _ => Ok(ExprKind::Path(path)),
        }
    }

    pub fn path(&mut self) -> Parsed<Path<'s>> {
        let first = self.take();
        if !self.eat(Token::ColonColon) {
            return Ok(Path { owner: None, name: first });
        }
        self.no_generics()?;
        let name = self.name("a name")?;
        match (self.peek(), self.peek_at(1)) {
            (Token::ColonColon, Token::Less) => self.refuse(Missing::GENERICS),
            (Token::ColonColon, _) => self.refuse(Missing::MODULES),
            _ => Ok(Path { owner: Some(first), name }),
        }
    }

    fn field_value(&mut self) -> Parsed<(Name<'s>, Expr<'s>)> {
        let name = self.name("a field's name")?;
        if self.eat(Token::Colon) {
            return Ok((name, self.expression()?));
        }
        Ok((name, Expr::new(ExprKind::Path(Path { owner: None, name }), name.span)))
    }
}
