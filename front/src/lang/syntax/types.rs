//! Parsing types.

use super::ast::{Name, Type, TypeKind};
use super::parser::{Missing, Parsed, Parser, Reported};
use super::tokens::Token;

impl<'s> Parser<'s> {
    pub fn ty(&mut self) -> Parsed<Type<'s>> {
        let ty = self.cast_type()?;
        self.no_generics()?;
        Ok(ty)
    }

    /// A type after `as`, where a following `<` is a comparison.
    pub fn cast_type(&mut self) -> Parsed<Type<'s>> {
        let start = self.span();
        let kind = match self.peek() {
            Token::Name if self.text() == "Option" => {
                self.take();
                self.expect(Token::Less, "`<`")?;
                let inner = self.nested(Self::ty)?;
                self.closing_angle()?;
                TypeKind::Option(Box::new(inner))
            }
            Token::Name => TypeKind::Named(self.take()),
            Token::Dyn => {
                self.take();
                TypeKind::Dyn(self.name("a trait")?)
            }
            Token::OpenBracket => {
                self.take();
                let element = self.nested(Self::ty)?;
                if self.peek() == Token::Semicolon {
                    return self.fail(self.span(), "an array's type has no length: write `[T]`");
                }
                self.expect(Token::CloseBracket, "`]`")?;
                TypeKind::Array(Box::new(element))
            }
            Token::OpenParen if self.peek_at(1) == Token::CloseParen => {
                self.take();
                self.take();
                TypeKind::Unit
            }
            Token::OpenParen => return self.refuse(Missing::TUPLES),
            Token::And if self.peek_at(1) == Token::Label => {
                return self.refuse(Missing::LIFETIMES);
            }
            Token::And | Token::AndAnd => self.borrowed_type()?,
            Token::Star => {
                self.take();
                let is_mut = self.eat(Token::Mut);
                if !is_mut {
                    self.expect(Token::Const, "`const` or `mut`")?;
                }
                TypeKind::Pointer(Box::new(self.nested(Self::cast_type)?), is_mut)
            }
            Token::Extern | Token::Unsafe => self.callback_type()?,
            Token::Impl => return self.refuse(Missing::GENERICS),
            Token::Fn => return self.refuse(Missing::CLOSURES),
            _ => return self.expected("a type"),
        };
        Ok(Type { kind, span: self.since(start) })
    }

    /// `&[T]`, `&mut [T]` or `&str`.
    fn borrowed_type(&mut self) -> Parsed<TypeKind<'s>> {
        let (is_single, span) = (self.peek() == Token::And, self.take().span);
        let is_mut = self.eat(Token::Mut);
        match self.nested(Self::cast_type)?.kind {
            TypeKind::Array(element) if is_single => Ok(TypeKind::Slice(element, is_mut)),
            text @ TypeKind::Named(Name { text: "str" | "String", .. }) if is_single && !is_mut => {
                Ok(text)
            }
            _ => {
                Missing::BORROWS.report(span, &mut self.errors);
                Err(Reported)
            }
        }
    }

    fn callback_type(&mut self) -> Parsed<TypeKind<'s>> {
        self.eat(Token::Unsafe);
        if self.peek() != Token::Extern {
            return self.expected("`extern`");
        }
        self.abi()?;
        self.expect(Token::Fn, "`fn`")?;
        self.expect(Token::OpenParen, "`(`")?;
        let params = self.list(Token::CloseParen, |parser| {
            // In a function type, a parameter's name is allowed and ignored.
            if parser.peek_at(1) == Token::Colon {
                parser.binding()?;
                parser.take();
            }
            parser.nested(Self::ty)
        })?;
        let result = self.eat(Token::Arrow).then(|| self.nested(Self::cast_type)).transpose()?;
        Ok(TypeKind::Callback(params, result.map(Box::new)))
    }
}
