//! The lexer of the text form. It splits a file into lines of words, and [`Line`] is a cursor over
//! one.

use super::word::unquote;
use super::{FunctionNames, Word, Words};
use logos::Logos;

/// Text that is not a valid module.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{file}:{line}:{column}: {problem}")]
pub struct ParseError {
    pub(super) file: String,
    pub(super) line: u32,
    pub(super) column: u32,
    pub(super) problem: String,
}

/// A byte offset, and what is wrong there.
pub(super) type Parsed<T> = Result<T, (usize, String)>;

#[derive(Logos, Clone, Copy, Debug, PartialEq)]
#[logos(skip r"[ \t\r\u{feff}\u{a0}]+")]
#[logos(skip(r";[^\n]*", allow_greedy = true))]
enum Token {
    #[token("\n")]
    Newline,
    #[regex(r"%?[A-Za-z0-9_.+\-]+")]
    #[regex(r"\$[A-Za-z0-9_.:@]+")]
    #[regex(r#"\$?"([^"\\\n]|\\[^\n])*""#)]
    #[regex(r"->|[(){},:=@]", priority = 9)]
    Word,
}

/// The rest of a line: its words, each with its offset.
#[derive(Clone, Debug)]
pub(super) struct Line<'a> {
    words: std::vec::IntoIter<(usize, &'a str)>,
    end: usize,
}

/// The lines that have words.
pub(super) fn lines(text: &str) -> Parsed<Vec<Line<'_>>> {
    let (mut lines, mut words) = (Vec::new(), Vec::new());
    for (token, span) in
        Token::lexer(text).spanned().chain([(Ok(Token::Newline), text.len()..text.len())])
    {
        match token {
            Ok(Token::Word) => words.push((span.start, &text[span])),
            Ok(Token::Newline) if words.is_empty() => {}
            Ok(Token::Newline) => {
                lines.push(Line { words: std::mem::take(&mut words).into_iter(), end: span.start })
            }
            Err(()) => {
                let problem = match text[text.floor_char_boundary(span.start)..].chars().next() {
                    Some('"') => "this string has no closing quote".into(),
                    other => format!("unexpected character {:?}", other.unwrap_or(' ')),
                };
                return Err((span.start, problem));
            }
        }
    }
    Ok(lines)
}

impl<'a> Line<'a> {
    pub fn peek(&self) -> Option<&'a str> {
        self.words.as_slice().first().map(|&(_, word)| word)
    }

    /// The words that are left.
    pub fn rest(&self) -> Words<'_> {
        self.words.as_slice()
    }

    pub fn word_at(&self, index: usize) -> Option<&'a str> {
        self.words.as_slice().get(index).map(|&(_, word)| word)
    }

    pub fn skip(&mut self, count: usize) {
        self.words.by_ref().take(count).for_each(drop);
    }

    pub fn last(&self) -> Option<&'a str> {
        self.words.as_slice().last().map(|&(_, word)| word)
    }

    pub fn offset(&self) -> usize {
        self.words.as_slice().first().map_or(self.end, |&(offset, _)| offset)
    }

    pub fn eat(&mut self, word: &str) -> bool {
        self.take_if(|next| (next == word).then_some(())).is_some()
    }

    /// Consumes the next word if `read` accepts it, and returns what `read` made of it.
    pub fn take_if<T>(&mut self, read: impl FnOnce(&'a str) -> Option<T>) -> Option<T> {
        let value = read(self.peek()?)?;
        self.words.next();
        Some(value)
    }

    /// Consumes the next word. If `read` rejects it, the error says that `what` was expected.
    pub fn take<T>(&mut self, what: &str, read: impl FnOnce(&'a str) -> Option<T>) -> Parsed<T> {
        self.take_if(read).ok_or_else(|| self.expected(what))
    }

    pub fn expected(&self, what: &str) -> (usize, String) {
        let found = self.peek().map_or("the end of the line".into(), |word| {
            format!("`{:.40}`", word.escape_debug().to_string())
        });
        (self.offset(), format!("expected {what}, found {found}"))
    }

    pub fn expect(&mut self, word: &str) -> Parsed<()> {
        if self.eat(word) { Ok(()) } else { Err(self.expected(&format!("`{word}`"))) }
    }

    pub fn finish(&self) -> Parsed<()> {
        self.peek().map_or(Ok(()), |_| Err(self.expected("the end of the line")))
    }

    /// Takes any word but a function's name.
    pub fn word<T: Word>(&mut self, what: &str) -> Parsed<T> {
        self.take(what, |word| T::read(word, &FunctionNames::default()))
    }

    /// Takes a word that names something which `fits`.
    pub fn word_that<T: Word>(
        &mut self,
        what: &str,
        names: &FunctionNames,
        fits: impl Fn(&T) -> bool,
    ) -> Parsed<T> {
        self.take(what, |word| T::read(word, names).filter(fits))
    }

    pub fn bytes(&mut self) -> Parsed<Vec<u8>> {
        self.take("a string", unquote)
    }

    pub fn string(&mut self) -> Parsed<String> {
        self.take("a string of UTF-8", |word| String::from_utf8(unquote(word)?).ok())
    }

    /// Items between parentheses, separated by commas; none if no parenthesis follows.
    pub fn parenthesized<T>(
        &mut self,
        mut item: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        if !self.eat("(") || self.eat(")") {
            return Ok(Vec::new());
        }
        let mut items = vec![item(self)?];
        items.extend(self.after_commas(item)?);
        self.expect(")")?;
        Ok(items)
    }

    /// Items that each follow a comma.
    pub fn after_commas<T>(
        &mut self,
        mut item: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        std::iter::from_fn(|| self.eat(",").then(|| item(self))).collect()
    }
}
