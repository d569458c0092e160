//! The values of number, string and byte literals.

use super::ast::Literal;
use crate::lang::types::{Float, Int};

/// Reads a number token.
pub fn number(token: &str) -> Result<Literal, String> {
    let invalid = || format!("`{token}` is not a valid number");
    let text = token.replace('_', "");
    let (radix, text) = match text.split_at_checked(2) {
        Some(("0x", digits)) => (16, digits),
        Some(("0o", digits)) => (8, digits),
        Some(("0b", digits)) => (2, digits),
        _ => (10, &*text),
    };
    let suffix_start = text.find(|c| c == 'i' || c == 'u' || (c == 'f' && radix == 10));
    let (digits, suffix) = text.split_at(suffix_start.unwrap_or(text.len()));
    let bad_suffix = || {
        format!(
            "`{token}` has an invalid suffix; the types are u8, u16, i32, u32, i64, u64, f32 and f64"
        )
    };
    if radix == 10 && (suffix.starts_with('f') || digits.contains(['.', 'e', 'E'])) {
        let suffix = (!suffix.is_empty())
            .then(|| Float::named(suffix).ok_or_else(bad_suffix))
            .transpose()?;
        // The `f32` value is parsed from the digits too, since rounding through `f64` can give a
        // different result.
        let (wide, narrow) = digits.parse().ok().zip(digits.parse().ok()).ok_or_else(invalid)?;
        return Ok(Literal::Float { wide, narrow, suffix });
    }
    let suffix =
        (!suffix.is_empty()).then(|| Int::named(suffix).ok_or_else(bad_suffix)).transpose()?;
    if digits.is_empty() || !digits.chars().all(|c| c.is_digit(radix)) {
        return Err(invalid());
    }
    let value =
        u64::from_str_radix(digits, radix).map_err(|_| "this integer is too large for any type")?;
    Ok(Literal::Int { value: value.into(), suffix })
}

/// Reads a string token, quotes included.
pub fn text(token: &str) -> Result<String, String> {
    let body = token[1..token.len() - 1].replace("\r\n", "\n");
    let mut rest = &*body;
    let mut text = String::new();
    while let Some((plain, escaped)) = rest.split_once('\\') {
        text.push_str(plain);
        if escaped.starts_with('\n') {
            rest = escaped.trim_start_matches([' ', '\t', '\n', '\r']);
            continue;
        }
        let character;
        (character, rest) = escape(escaped)?;
        if escaped.starts_with('x') && !character.is_ascii() {
            return Err(
                "`\\x` in a string goes up to `\\x7f`; write `\\u{...}` for other characters"
                    .into(),
            );
        }
        text.push(character);
    }
    Ok(text + rest)
}

/// Reads `b'a'` or `'a'`.
pub fn byte(token: &str) -> Result<Literal, String> {
    let quoted = token.trim_start_matches('b');
    let body = &quoted[1..quoted.len() - 1];
    let value = match (body.strip_prefix('\\'), body.as_bytes()) {
        (Some(escaped), _) => u32::from(escape(escaped)?.0),
        (None, &[byte]) => byte.into(),
        (None, _) => {
            return Err("a character literal is a `u8`, so it must be ASCII; use a string".into());
        }
    };
    Ok(Literal::Int { value: value.into(), suffix: Some(Int::U8) })
}

/// Reads what follows a backslash, and returns the character and the rest.
fn escape(text: &str) -> Result<(char, &str), String> {
    let hex = |digits: &str| {
        let code = u32::from_str_radix(digits, 16).ok().filter(|_| !digits.starts_with('+'))?;
        char::from_u32(code)
    };
    let mut characters = text.chars();
    let first = characters.next().unwrap_or(' ');
    let rest = characters.as_str();
    let read = match first {
        'n' => Some(('\n', rest)),
        'r' => Some(('\r', rest)),
        't' => Some(('\t', rest)),
        '0' => Some(('\0', rest)),
        '\\' | '\'' | '"' => Some((first, rest)),
        'x' => rest.split_at_checked(2).and_then(|(digits, rest)| Some((hex(digits)?, rest))),
        'u' => (rest.strip_prefix('{').and_then(|rest| rest.split_once('}')))
            .and_then(|(digits, rest)| Some((hex(digits)?, rest))),
        _ => None,
    };
    read.ok_or_else(|| format!("invalid escape `\\{first}`"))
}
