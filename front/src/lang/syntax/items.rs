//! Parsing items and attributes.

use tare_ir::module::InlineHint;

use super::ast::{Attributes, Definition, File, Function, Impl, Name, Struct, Trait};
use super::parser::{Missing, Parsed, Parser};
use super::tokens::Token;

const ATTRIBUTES: [&str; 4] = ["inline", "bench", "link", "link_name"];

impl<'s> Parser<'s> {
    pub fn file(&mut self) -> File<'s> {
        let mut file = File::default();
        while self.peek() != Token::End {
            let mark = self.mark();
            if self.item(&mut file).is_err() {
                self.recover(mark);
            }
        }
        file
    }

    fn item(&mut self, file: &mut File<'s>) -> Parsed<()> {
        let (attributes, written) = self.attributes()?;
        match self.peek() {
            Token::Extern
                if self.peek_at(1) == Token::OpenBrace || self.peek_at(2) == Token::OpenBrace =>
            {
                self.allow_only(&written, &["link"], "an `extern` block");
                self.abi()?;
                file.functions.extend(self.members(Some(&attributes))?);
                return Ok(());
            }
            Token::Fn | Token::Extern => {
                file.functions.push(self.function(attributes, &written, false)?);
                return Ok(());
            }
            Token::Struct => file.structs.push(self.structure()?),
            Token::Trait => {
                self.take();
                let name = self.declared_name("the trait's name")?;
                file.traits.push(Trait { name, methods: self.members(None)? });
            }
            Token::Impl => file.impls.push(self.implementation()?),
            Token::Const => file.constants.push(self.definition()?),
            Token::Static => file.statics.push(self.definition()?),
            Token::Enum => return self.refuse(Missing::ENUMS),
            Token::Mod | Token::Use => return self.refuse(Missing::MODULES),
            Token::Type => return self.refuse(Missing::ALIASES),
            _ => {
                return self
                    .expected("`fn`, `struct`, `trait`, `impl`, `const`, `static` or `extern`");
            }
        }
        self.allow_only(&written, &[], "this item");
        Ok(())
    }

    /// Parses the attributes before an item, and gives their names too. It also skips `pub` and
    /// `unsafe`, which have no effect in this language.
    fn attributes(&mut self) -> Parsed<(Attributes, Vec<Name<'s>>)> {
        let mut attributes = Attributes::default();
        let mut written: Vec<Name> = Vec::new();
        while self.eat(Token::Hash) {
            self.expect(Token::OpenBracket, "`[`")?;
            let name = self.name("an attribute")?;
            match name.text {
                "inline" => attributes.inline = Some(self.inline()?),
                "bench" => attributes.bench = true,
                "link" => {
                    self.expect(Token::OpenParen, "`(name = \"...\")`")?;
                    if self.text() != "name" {
                        return self.expected("`name`");
                    }
                    self.take();
                    attributes.library = Some(self.attribute_value()?);
                    self.expect(Token::CloseParen, "`)`")?;
                }
                "link_name" => attributes.symbol = Some(self.attribute_value()?),
                unknown => {
                    self.errors.unknown(name, format!("unknown attribute `{unknown}`"), ATTRIBUTES);
                    while !matches!(self.peek(), Token::CloseBracket | Token::End) {
                        self.take();
                    }
                }
            }
            self.expect(Token::CloseBracket, "`]`")?;
            if written.iter().any(|earlier| earlier.text == name.text) {
                self.errors.add(name.span, format!("`#[{}]` is given twice", name.text));
            } else if ATTRIBUTES.contains(&name.text) {
                written.push(name);
            }
        }
        self.eat(Token::Pub);
        self.eat(Token::Unsafe);
        Ok((attributes, written))
    }

    fn inline(&mut self) -> Parsed<InlineHint> {
        if !self.eat(Token::OpenParen) {
            return Ok(InlineHint::Hint);
        }
        let inline = match self.text() {
            "always" => InlineHint::Always,
            "never" => InlineHint::Never,
            _ => return self.expected("`always` or `never`"),
        };
        self.take();
        self.expect(Token::CloseParen, "`)`")?;
        Ok(inline)
    }

    fn attribute_value(&mut self) -> Parsed<String> {
        self.expect(Token::Equal, "`=`")?;
        let span = self.span();
        let value = self.string()?;
        if value.is_empty() || value.contains(char::is_control) {
            return self.fail(span, "this name is empty or holds a control character");
        }
        Ok(value)
    }

    fn allow_only(&mut self, written: &[Name], allowed: &[&str], place: &str) {
        for name in written.iter().filter(|name| !allowed.contains(&name.text)) {
            self.errors.add(name.span, format!("`#[{}]` does not apply to {place}", name.text));
        }
    }

    pub fn abi(&mut self) -> Parsed<()> {
        self.take();
        if self.peek() == Token::Text && self.take().text != "\"C\"" {
            return self.fail(self.previous_span(), "only `extern \"C\"` is supported");
        }
        Ok(())
    }

    /// Parses the functions in the braces of a trait, an `impl` or an `extern` block. `native`
    /// holds the attributes of an `extern` block.
    fn members(&mut self, native: Option<&Attributes>) -> Parsed<Vec<Function<'s>>> {
        self.expect(Token::OpenBrace, "`{`")?;
        let mut functions = Vec::new();
        while !matches!(self.peek(), Token::CloseBrace | Token::End) {
            let mark = self.mark();
            let member = self.attributes().and_then(|(mut attributes, written)| {
                attributes.library = attributes.library.or_else(|| native?.library.clone());
                self.function(attributes, &written, native.is_some())
            });
            match member {
                Ok(function) => functions.push(function),
                Err(_) => self.recover(mark),
            }
        }
        self.expect(Token::CloseBrace, "`}`")?;
        Ok(functions)
    }

    fn function(
        &mut self,
        attributes: Attributes,
        written: &[Name],
        in_extern_block: bool,
    ) -> Parsed<Function<'s>> {
        let is_extern = in_extern_block || self.peek() == Token::Extern;
        if self.peek() == Token::Extern {
            self.abi()?;
        }
        self.expect(Token::Fn, "`fn`")?;
        let name = self.declared_name("the function's name")?;
        self.expect(Token::OpenParen, "`(`")?;
        let (mut receiver, mut params) = (None, Vec::new());
        self.list(Token::CloseParen, |parser| {
            if parser.peek() == Token::Ellipsis {
                return parser.refuse(Missing::VARIADICS);
            }
            let binding = parser.binding()?;
            if binding.name.text != "self" {
                parser.expect(Token::Colon, "`:` and the parameter's type")?;
                params.push((binding, parser.ty()?));
            } else if receiver.replace(binding).is_some() || !params.is_empty() {
                parser.errors.add(binding.name.span, "`self` must be the first parameter");
            }
            Ok(())
        })?;
        let result = self.eat(Token::Arrow).then(|| self.ty()).transpose()?;
        let is_native = is_extern && self.peek() != Token::OpenBrace;
        if in_extern_block && !is_native {
            return self.fail(
                self.span(),
                "a function in an `extern` block has no body; write `extern \"C\" fn` outside it",
            );
        }
        match is_native {
            true => self.allow_only(written, &["link", "link_name"], "a native function"),
            false => self.allow_only(written, &["inline", "bench"], "a function with a body"),
        }
        let body = if is_native || self.peek() == Token::Semicolon {
            self.semicolon()?;
            None
        } else {
            Some(self.block()?)
        };
        Ok(Function { name, attributes, is_extern, receiver, params, result, body })
    }

    fn structure(&mut self) -> Parsed<Struct<'s>> {
        self.take();
        let name = self.declared_name("the struct's name")?;
        if self.eat(Token::Semicolon) {
            return Ok(Struct { name, fields: Vec::new() });
        }
        if self.peek() == Token::OpenParen {
            return self.refuse(Missing::TUPLES);
        }
        self.expect(Token::OpenBrace, "`{`")?;
        let fields = self.list(Token::CloseBrace, |parser| {
            parser.eat(Token::Pub);
            let name = parser.name("a field's name")?;
            parser.expect(Token::Colon, "`:` and the field's type")?;
            Ok((name, parser.ty()?))
        })?;
        Ok(Struct { name, fields })
    }

    fn implementation(&mut self) -> Parsed<Impl<'s>> {
        self.take();
        self.no_generics()?;
        let first = self.declared_name("a struct or a trait")?;
        let (implemented, owner) = if self.eat(Token::For) {
            (Some(first), self.declared_name("a struct")?)
        } else {
            (None, first)
        };
        Ok(Impl { implemented, owner, functions: self.members(None)? })
    }

    fn definition(&mut self) -> Parsed<Definition<'s>> {
        let mutable = self.take().text == "static" && self.eat(Token::Mut);
        let name = self.name("a name")?;
        self.expect(Token::Colon, "`:` and a type")?;
        let ty = self.ty()?;
        self.expect(Token::Equal, "`=`")?;
        let value = self.expression()?;
        self.semicolon()?;
        Ok(Definition { name, mutable, ty, value })
    }

    fn declared_name(&mut self, what: &str) -> Parsed<Name<'s>> {
        let name = self.name(what)?;
        self.no_generics()?;
        Ok(name)
    }

    pub fn no_generics(&mut self) -> Parsed<()> {
        match (self.peek(), self.peek_at(1)) {
            (Token::Less, Token::Label) => self.refuse(Missing::LIFETIMES),
            (Token::Less, _) => self.refuse(Missing::GENERICS),
            _ => Ok(()),
        }
    }
}
