//! Rewrites the folded text form of legacy exceptions, `(try (do ...) (catch $tag ...))`, to the
//! flat form, which is the only one that the `wast` crate parses. Offsets can be mapped back to the
//! original text.

use std::borrow::Cow;
use wast::lexer::{Lexer, Token, TokenKind};

/// A text in which each folded `try` has become `(nop try ... catch $tag ... end)`.
pub struct Unfolded<'a> {
    text: Cow<'a, str>,
    /// After each change, an offset in the new text and the same place in the old.
    shifts: Vec<(usize, usize)>,
}

/// What an open parenthesis belongs to.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    Try,
    Delegated,
    Clause,
    Other,
}

impl<'a> Unfolded<'a> {
    /// Unfolds as far as the text can be read; the parser then finds what is wrong with the rest.
    pub fn new(source: &'a str) -> Unfolded<'a> {
        let mut lexer = Lexer::new(source);
        lexer.allow_confusing_unicode(true);
        let is_blank = |token: &Token| {
            matches!(
                token.kind,
                TokenKind::Whitespace | TokenKind::LineComment | TokenKind::BlockComment
            )
        };
        let tokens =
            lexer.iter(if source.contains("try") { 0 } else { source.len() }).map_while(Result::ok);
        let (mut tokens, mut open, mut changes) =
            (tokens.filter(|token| !is_blank(token)).peekable(), Vec::new(), Vec::new());
        while let Some(token) = tokens.next() {
            let parenthesis = token.offset..token.offset + 1;
            match (
                token.kind,
                tokens.peek().map(|next| (next.src(source), next.offset + next.len as usize)),
                open.last_mut(),
            ) {
                (TokenKind::LParen, Some(("try", _)), _) => {
                    changes.push((parenthesis, "(nop "));
                    open.push(Form::Try);
                }
                (
                    TokenKind::LParen,
                    Some((word @ ("do" | "catch" | "catch_all" | "delegate"), end)),
                    Some(outer @ Form::Try),
                ) => {
                    *outer = if word == "delegate" { Form::Delegated } else { Form::Try };
                    changes.push((if word == "do" { token.offset..end } else { parenthesis }, " "));
                    open.push(Form::Clause);
                }
                (TokenKind::LParen, ..) => open.push(Form::Other),
                (TokenKind::RParen, ..) => match open.pop() {
                    Some(Form::Try) => changes.push((parenthesis, " end)")),
                    Some(Form::Clause) => changes.push((parenthesis, " ")),
                    _ => {}
                },
                _ => {}
            }
        }
        let (mut text, mut shifts, mut copied) = (String::new(), Vec::new(), 0);
        for (old, new) in changes {
            text.extend([&source[copied..old.start], new]);
            shifts.push((text.len(), old.end));
            copied = old.end;
        }
        Unfolded {
            text: if copied == 0 { source.into() } else { (text + &source[copied..]).into() },
            shifts,
        }
    }

    /// The new text.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Where an offset in it was in the old.
    pub fn original(&self, offset: usize) -> usize {
        let next = self.shifts.partition_point(|&(new, _)| new <= offset);
        let (new, old) = next.checked_sub(1).map_or((0, 0), |last| self.shifts[last]);
        (old + (offset - new)).min(self.shifts.get(next).map_or(usize::MAX, |&(_, end)| end - 1))
    }
}
