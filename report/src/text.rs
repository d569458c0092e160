//! Escapes control characters in untrusted text, such as function names, before it is shown on a
//! terminal.

use std::borrow::Cow;

/// Spells out whatever would move the cursor, change a colour or reorder the line, as `\n` or
/// `\u{1b}`.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(steers_terminal) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len() + 8);
    for character in text.chars() {
        if steers_terminal(character) {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    Cow::Owned(shown)
}

fn steers_terminal(character: char) -> bool {
    // Line and paragraph separators, and the controls of bidirectional text.
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_control_characters_are_spelt_out() {
        assert_eq!(printable("Point::größe<\"a\">"), "Point::größe<\"a\">");
        assert_eq!(printable("a\x1b[31m\n\u{9b}\u{202e}"), r"a\u{1b}[31m\n\u{9b}\u{202e}");
    }
}
