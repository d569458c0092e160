//! Parsing the format strings of `print!` and the other macros into literal text and `{...}`
//! placeholders.

use std::mem;

/// A part of a format string.
pub enum Piece<'a> {
    Text(String),
    Hole(Argument<'a>, Style),
}

/// The argument that a placeholder prints.
pub enum Argument<'a> {
    Position(usize),
    Name(&'a str),
}

/// How a value is printed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Style {
    Plain,
    Hex,
    Decimals(u16),
}

pub fn parse(mut rest: &str) -> Result<Vec<Piece<'_>>, String> {
    let mut pieces = Vec::new();
    let mut text = String::new();
    let mut next_position = 0;
    while let Some(brace) = rest.find(['{', '}']) {
        text.push_str(&rest[..brace]);
        rest = &rest[brace..];
        if rest.starts_with("{{") || rest.starts_with("}}") {
            text.push_str(&rest[..1]);
            rest = &rest[2..];
            continue;
        }
        let hole;
        (hole, rest) = (rest.strip_prefix('{').and_then(|rest| rest.split_once('}')))
            .ok_or("unmatched brace in the format string; write `{{` or `}}` to print one")?;
        let (name, style) = hole.split_once(':').unwrap_or((hole, ""));
        let argument = if name.is_empty() {
            next_position += 1;
            Argument::Position(next_position - 1)
        } else if name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
            name.parse().map_or(Argument::Name(name), Argument::Position)
        } else {
            return Err(format!(
                "`{{{hole}}}` can hold only a name; pass anything else as an argument"
            ));
        };
        let style = match (style, style.strip_prefix('.').map(str::parse)) {
            ("", _) => Style::Plain,
            ("x", _) => Style::Hex,
            (_, Some(Ok(decimals))) => Style::Decimals(decimals),
            _ => {
                return Err(format!(
                    "the format `{{{hole}}}` is not supported; use `{{}}`, `{{:.N}}` or `{{:x}}`"
                ));
            }
        };
        pieces.extend([Piece::Text(mem::take(&mut text)), Piece::Hole(argument, style)]);
    }
    pieces.push(Piece::Text(text + rest));
    Ok(pieces)
}
