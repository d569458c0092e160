//! The parser's state, and the operations on tokens that the whole grammar uses.
//!
//! Error recovery is panic mode. A function that meets an error records it and returns
//! [`Reported`]. The enclosing statement or item then skips to its own end, so one run reports
//! several errors.

use super::ast::{File, Name};
use super::tokens::{Token, tokenize};
use crate::lang::NESTING_LIMIT;
use crate::lang::diagnostics::{Diagnostic, Errors, Span};

/// Parses a file. After an error it goes on with the next statement or item.
pub fn parse(source: &str) -> Result<File<'_>, Vec<Diagnostic>> {
    let mut errors = Errors::default();
    let tokens = tokenize(source, &mut errors);
    let mut parser = Parser { source, tokens, next: 0, depth: 0, given_up: false, errors };
    // After an error in the lexer, parsing would only add errors that follow from that one.
    let file = if parser.errors.len() == 0 { parser.file() } else { File::default() };
    parser.errors.finish(file)
}

/// An error has been recorded, and the parser must skip ahead.
pub struct Reported;

pub type Parsed<T> = Result<T, Reported>;

pub struct Parser<'s> {
    source: &'s str,
    tokens: Vec<(Token, Span)>,
    next: usize,
    depth: usize,
    given_up: bool,
    pub errors: Errors,
}

impl<'s> Parser<'s> {
    pub fn peek(&self) -> Token {
        self.peek_at(0)
    }

    pub fn peek_at(&self, ahead: usize) -> Token {
        self.tokens.get(self.next + ahead).map_or(Token::End, |&(token, _)| token)
    }

    pub fn span(&self) -> Span {
        self.tokens[self.next].1
    }

    pub fn previous_span(&self) -> Span {
        self.tokens[self.next.saturating_sub(1)].1
    }

    /// The span from `start` to the end of the last token that was consumed.
    pub fn since(&self, start: Span) -> Span {
        start.to(self.previous_span())
    }

    pub fn text(&self) -> &'s str {
        &self.source[self.span().range()]
    }

    /// Takes the next token, whatever it is.
    pub fn take(&mut self) -> Name<'s> {
        let taken = Name { text: self.text(), span: self.span() };
        self.next = (self.next + 1).min(self.tokens.len() - 1);
        taken
    }

    pub fn eat(&mut self, token: Token) -> bool {
        let found = self.peek() == token;
        if found {
            self.take();
        }
        found
    }

    pub fn expect(&mut self, token: Token, what: &str) -> Parsed<()> {
        if self.eat(token) { Ok(()) } else { self.expected(what) }
    }

    /// Takes the `>` that closes a type, even from the front of `>>` or `>=`.
    pub fn closing_angle(&mut self) -> Parsed<()> {
        let rest = match self.peek() {
            Token::ShiftRight => Token::Greater,
            Token::GreaterEqual => Token::Equal,
            _ => return self.expect(Token::Greater, "`>`"),
        };
        let span = self.span();
        self.tokens[self.next] = (rest, Span { start: span.start + 1, ..span });
        Ok(())
    }

    /// Takes a `;`. One that is missing at the end of a line is reported, and parsing goes on.
    pub fn semicolon(&mut self) -> Parsed<()> {
        if self.eat(Token::Semicolon) {
            return Ok(());
        }
        let end = self.previous_span().end;
        if self.given_up || !self.source[end as usize..self.span().start as usize].contains('\n') {
            return self.expected("`;`");
        }
        self.errors.add(Span { start: end, end }, "expected `;`").label("add `;` here");
        Ok(())
    }

    pub fn name(&mut self, what: &str) -> Parsed<Name<'s>> {
        if self.peek() == Token::Name { Ok(self.take()) } else { self.expected(what) }
    }

    /// Items separated by commas, up to and including `close`.
    pub fn list<T>(
        &mut self,
        close: Token,
        mut item: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            items.push(item(self)?);
            if self.peek() != close && !self.eat(Token::Comma) {
                return self.expected(match close {
                    Token::CloseParen => "`,` or `)`",
                    Token::CloseBracket => "`,` or `]`",
                    _ => "`,` or `}`",
                });
            }
        }
        Ok(items)
    }

    /// Runs `parse` one nesting level deeper, or reports that the limit is reached. Every recursion
    /// of the parser goes through here, which bounds its stack.
    pub fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth == NESTING_LIMIT {
            return self.too_deep();
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    fn too_deep<T>(&mut self) -> Parsed<T> {
        let message = format!("this is nested more than {NESTING_LIMIT} levels deep");
        self.errors.add(self.span(), message).help("move the inner part to a `let` or a function");
        self.next = self.tokens.len() - 1;
        self.given_up = true;
        Err(Reported)
    }

    pub fn expected<T>(&mut self, what: &str) -> Parsed<T> {
        let found = match self.peek() {
            Token::End if self.given_up => return Err(Reported),
            Token::End => "the end of the file".into(),
            Token::Text => "a string".into(),
            _ => format!("`{}`", self.text()),
        };
        self.fail(self.span(), format!("expected {what}, found {found}"))
    }

    pub fn fail<T>(&mut self, span: Span, message: impl Into<String>) -> Parsed<T> {
        self.errors.add(span, message);
        Err(Reported)
    }

    /// Reports the next token as the start of a feature that Rust has and this language lacks.
    pub fn refuse<T>(&mut self, missing: Missing) -> Parsed<T> {
        missing.report(self.span(), &mut self.errors);
        Err(Reported)
    }

    /// The current position, to pass to `recover` if the statement or item that starts here fails.
    pub fn mark(&self) -> usize {
        self.next
    }

    /// Skips the rest of the failed statement or item that began at `mark`. It stops after the `;`
    /// or `}` that ends it, or just before the `}` of the enclosing block.
    pub fn recover(&mut self, mark: usize) {
        if self.given_up {
            return;
        }
        let failed_at = std::mem::replace(&mut self.next, mark);
        let (mut braces, mut brackets) = (0usize, 0usize);
        loop {
            let token = self.peek();
            let past_error = self.next >= failed_at;
            match token {
                Token::End => return,
                Token::CloseBrace | Token::Let if braces == 0 && past_error && self.next > mark => {
                    return;
                }
                Token::Fn if braces == 0 && self.next > failed_at => return,
                Token::OpenBrace => braces += 1,
                Token::CloseBrace => braces = braces.saturating_sub(1),
                Token::OpenBracket => brackets += 1,
                Token::CloseBracket => brackets = brackets.saturating_sub(1),
                _ => {}
            }
            self.take();
            let goes_on = matches!(
                self.peek(),
                Token::Else | Token::Semicolon | Token::Comma | Token::CloseParen
            );
            let ends = token == Token::Semicolon || (token == Token::CloseBrace && !goes_on);
            if ends && past_error && braces == 0 && brackets == 0 {
                return;
            }
        }
    }
}

/// A feature of Rust that this language lacks, and advice on what to write instead.
pub struct Missing(&'static str, &'static str);

impl Missing {
    pub fn report(self, span: Span, errors: &mut Errors) {
        errors.add(span, format!("{} are not supported", self.0)).help(self.1);
    }

    pub const BORROWS: Self = Self(
        "borrows",
        "objects are always shared by reference: remove the `&`, which is for slices and `str`",
    );
    pub const LIFETIMES: Self =
        Self("lifetimes", "the collector keeps an object alive while it is in use");
    pub const GENERICS: Self =
        Self("generics", "use a concrete type, an array `[T]` or `dyn Trait`");
    pub const ENUMS: Self =
        Self("enums", "use integer constants, or a trait with a struct for each case");
    pub const CLOSURES: Self = Self("closures", "use a struct that implements a trait");
    pub const TUPLES: Self = Self("tuples", "use a struct with named fields");
    pub const MODULES: Self =
        Self("modules", "a program is one file, and what is built in needs no `use`");
    pub const ALIASES: Self = Self("type aliases", "write the type itself");
    pub const VARIADICS: Self = Self(
        "variadic functions",
        "declare the parameters that you pass, with `f64` for any float",
    );
    pub const INNER_ITEMS: Self =
        Self("items inside functions", "move it to the top level of the file");
    pub const TRY: Self = Self("`?` operators", "use `if let`, `let ... else` or `unwrap()`");
}
