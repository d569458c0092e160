//! The lexer, which the `logos` crate generates from the attributes on [`Token`].

use logos::{Lexer, Logos};

use crate::lang::diagnostics::{Errors, Span};

/// Splits `source` into tokens, the last of which is `End`.
pub fn tokenize(source: &str, errors: &mut Errors) -> Vec<(Token, Span)> {
    let mut tokens = Vec::new();
    for (token, range) in Token::lexer(source).spanned() {
        let text = &source[range.clone()];
        let span = Span::new(range);
        match token {
            Ok(Token::Comment) => {}
            Ok(token) => tokens.push((token, span)),
            Err(()) => _ = errors.add(span, problem(text)),
        }
    }
    if let Some(span) = unclosed_brace(source, &tokens).filter(|_| errors.len() == 0) {
        errors.add(span, "a `}` is missing").label("by the indentation, this is never closed");
    }
    let end = tokens.last().map_or(0, |(_, span)| span.end);
    tokens.push((Token::End, Span { start: end, end }));
    tokens
}

/// The error message for text that is not a valid token.
fn problem(text: &str) -> String {
    match text.as_bytes() {
        [b'"', ..] => "this string is never closed".into(),
        [b'/', b'*', ..] => "this comment is never closed".into(),
        _ => format!("unexpected character `{}`", text.escape_debug()),
    }
}

/// If the braces do not balance, guesses which `{` was left open. It picks the first one whose
/// matching `}` is indented less than the line of the `{`.
fn unclosed_brace(source: &str, tokens: &[(Token, Span)]) -> Option<Span> {
    let (mut open, mut suspect) = (Vec::new(), None);
    let (mut indentation, mut previous_end) = (0, 0);
    for &(token, span) in tokens {
        if let Some((_, before)) = source[previous_end..span.start as usize].rsplit_once('\n') {
            indentation = before.len();
        }
        previous_end = span.end as usize;
        if token == Token::OpenBrace {
            open.push((span, indentation));
        } else if token == Token::CloseBrace {
            let (opener, opened_at) = open.pop()?;
            suspect = suspect.or((indentation < opened_at).then_some(opener));
        }
    }
    open.last().map(|&(last, _)| suspect.unwrap_or(last))
}

impl Token {
    pub fn is_literal(self) -> bool {
        matches!(self, Token::Number | Token::Text | Token::Byte | Token::True | Token::False)
    }
}

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"[ \t\r\n\x0c]+")]
#[rustfmt::skip]
pub enum Token {
    #[regex("[a-zA-Z_][a-zA-Z0-9_]*")] Name,
    #[regex("[0-9]", number)] Number,
    #[token("\"", string)] Text,
    #[regex(r"b?'([^'\\\n]|\\[^\n]|\\x[0-9a-fA-F][0-9a-fA-F])'")] Byte,
    #[regex("'[a-zA-Z_][a-zA-Z0-9_]*")] Label,
    #[token("//", line_comment)] #[token("/*", block_comment)] Comment,

    #[token("as")] As,
    #[token("break")] Break,
    #[token("const")] Const,
    #[token("continue")] Continue,
    #[token("dyn")] Dyn,
    #[token("else")] Else,
    #[token("extern")] Extern,
    #[token("false")] False,
    #[token("fn")] Fn,
    #[token("for")] For,
    #[token("if")] If,
    #[token("impl")] Impl,
    #[token("in")] In,
    #[token("let")] Let,
    #[token("loop")] Loop,
    #[token("match")] Match,
    #[token("mut")] Mut,
    #[token("pub")] Pub,
    #[token("return")] Return,
    #[token("static")] Static,
    #[token("struct")] Struct,
    #[token("trait")] Trait,
    #[token("true")] True,
    #[token("unsafe")] Unsafe,
    #[token("while")] While,
    #[token("_", priority = 3)] Underscore,

    // Keywords of Rust that this language lacks. They are tokens so that the error can name the
    // feature.
    #[token("enum")] Enum,
    #[token("mod")] Mod,
    #[token("move")] Move,
    #[token("ref")] Ref,
    #[token("type")] Type,
    #[token("use")] Use,
    #[token("?")] Question,
    #[token("...")] Ellipsis,

    #[token("(")] OpenParen,
    #[token(")")] CloseParen,
    #[token("[")] OpenBracket,
    #[token("]")] CloseBracket,
    #[token("{")] OpenBrace,
    #[token("}")] CloseBrace,
    #[token(",")] Comma,
    #[token(";")] Semicolon,
    #[token(":")] Colon,
    #[token("::")] ColonColon,
    #[token(".")] Dot,
    #[token("..")] DotDot,
    #[token("..=")] DotDotEqual,
    #[token("->")] Arrow,
    #[token("=>")] FatArrow,
    #[token("#")] Hash,
    #[token("!")] Bang,
    #[token("=")] Equal,

    #[token("+")] Plus,
    #[token("-")] Minus,
    #[token("*")] Star,
    #[token("/")] Slash,
    #[token("%")] Percent,
    #[token("&")] And,
    #[token("|")] Or,
    #[token("^")] Caret,
    #[token("<<")] ShiftLeft,
    #[token(">>")] ShiftRight,
    #[token("&&")] AndAnd,
    #[token("||")] OrOr,
    #[token("==")] EqualEqual,
    #[token("!=")] NotEqual,
    #[token("<")] Less,
    #[token("<=")] LessEqual,
    #[token(">")] Greater,
    #[token(">=")] GreaterEqual,
    #[regex(r"([-+*/%&|^]|<<|>>)=")] OperatorEqual,

    End,
}

/// Consumes the rest of a number, with its suffix. The dot of `1..2` or `1.max(2)` is not part of
/// the number.
fn number(lexer: &mut Lexer<Token>) {
    let is_word = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_';
    let rest = lexer.remainder().as_bytes();
    let at = |index: usize| rest.get(index).copied().unwrap_or(b' ');
    let skip_word =
        |from: usize| from + rest[from..].iter().take_while(|&&byte| is_word(byte)).count();
    let mut end = skip_word(0);
    if !matches!(at(0), b'x' | b'o' | b'b') {
        if at(end) == b'.'
            && (at(end + 1).is_ascii_digit() || !(is_word(at(end + 1)) || at(end + 1) == b'.'))
        {
            end = skip_word(end + 1);
        }
        let after_e = end > 0 && matches!(at(end - 1), b'e' | b'E');
        if after_e && matches!(at(end), b'+' | b'-') && at(end + 1).is_ascii_digit() {
            end = skip_word(end + 1);
        }
    }
    lexer.bump(end);
}

fn string(lexer: &mut Lexer<Token>) -> bool {
    let rest = lexer.remainder();
    let mut escaped = false;
    let quote = rest.bytes().position(|byte| {
        let closes = byte == b'"' && !escaped;
        escaped = byte == b'\\' && !escaped;
        closes
    });
    lexer.bump(quote.map_or(rest.len(), |quote| quote + 1));
    quote.is_some()
}

fn line_comment(lexer: &mut Lexer<Token>) -> bool {
    let rest = lexer.remainder();
    lexer.bump(rest.find('\n').unwrap_or(rest.len()));
    true
}

/// Block comments nest, as in Rust.
fn block_comment(lexer: &mut Lexer<Token>) -> bool {
    let rest = lexer.remainder().as_bytes();
    let (mut depth, mut end) = (1usize, 0);
    while depth > 0 && end < rest.len() {
        (depth, end) = match rest[end..] {
            [b'/', b'*', ..] => (depth + 1, end + 2),
            [b'*', b'/', ..] => (depth - 1, end + 2),
            _ => (depth, end + 1),
        };
    }
    lexer.bump(end);
    depth == 0
}
