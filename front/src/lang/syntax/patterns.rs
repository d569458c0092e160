//! Parsing patterns.

use super::ast::{Binding, Expr, ExprKind, Pattern, PatternKind};
use super::expressions::Braces;
use super::parser::{Missing, Parsed, Parser};
use super::tokens::Token;

impl<'s> Parser<'s> {
    pub fn pattern(&mut self) -> Parsed<Pattern<'s>> {
        let start = self.span();
        self.eat(Token::Or);
        let mut choices = vec![self.choice()?];
        while self.eat(Token::Or) {
            choices.push(self.choice()?);
        }
        Ok(match choices.len() {
            1 => choices.remove(0),
            _ => Pattern { kind: PatternKind::Or(choices), span: self.since(start) },
        })
    }

    fn choice(&mut self) -> Parsed<Pattern<'s>> {
        let start = self.span();
        let kind = match (self.peek(), self.peek_at(1)) {
            (Token::Name, Token::OpenParen) if self.text() == "Some" => {
                self.take();
                self.take();
                let inner = self.nested(Self::pattern)?;
                self.expect(Token::CloseParen, "`)`")?;
                PatternKind::Some(Box::new(inner))
            }
            (Token::Name, Token::OpenParen) => return self.refuse(Missing::ENUMS),
            (Token::Name, Token::OpenBrace) => {
                return self
                    .fail(start, "a pattern cannot take a struct apart; read its fields by name");
            }
            (Token::Name, Token::ColonColon | Token::DotDot | Token::DotDotEqual) => {
                self.value_or_range()?
            }
            (Token::Name | Token::Mut | Token::Underscore, _)
            | (Token::And | Token::Ref | Token::OpenParen, _) => PatternKind::Name(self.binding()?),
            _ => self.value_or_range()?,
        };
        Ok(Pattern { kind, span: self.since(start) })
    }

    fn value_or_range(&mut self) -> Parsed<PatternKind<'s>> {
        let start = self.bound()?;
        let inclusive = self.eat(Token::DotDotEqual);
        if !inclusive && !self.eat(Token::DotDot) {
            return start
                .map_or_else(|| self.expected("a pattern"), |it| Ok(PatternKind::Value(it)));
        }
        let end = self.bound()?;
        if end.is_none() && (inclusive || start.is_none()) {
            return self.expected("the end of the range");
        }
        Ok(PatternKind::Range { start, end, inclusive })
    }

    /// Parses a literal or a constant that can be one end of a range, if one comes next.
    fn bound(&mut self) -> Parsed<Option<Expr<'s>>> {
        let start = self.span();
        match self.peek() {
            Token::Name => Ok(Some(Expr::new(ExprKind::Path(self.path()?), self.since(start)))),
            token if token == Token::Minus || token.is_literal() => {
                self.unary(Braces::EndExpression).map(Some)
            }
            _ => Ok(None),
        }
    }

    pub fn binding(&mut self) -> Parsed<Binding<'s>> {
        let mutable = self.eat(Token::Mut);
        match self.peek() {
            Token::Name | Token::Underscore => Ok(Binding { name: self.take(), mutable }),
            Token::And | Token::Ref => self.refuse(Missing::BORROWS),
            Token::OpenParen => self.refuse(Missing::TUPLES),
            _ => self.expected("a name"),
        }
    }
}
