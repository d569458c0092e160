//! Builds self-contained HTML pages: the style, the scripts and the data are in one file, which
//! loads nothing else. The files `page.*` are part of every page, and those in `report/` are part
//! of the pages for results and profiles.
//!
//! Data is embedded only as JSON, and the scripts insert it only as text nodes, so a function's
//! name cannot inject markup.

use crate::printable;
use serde::Serialize;

/// The code of one kind of page.
pub(crate) struct Page {
    pub body: &'static str,
    pub style: &'static str,
    /// The scripts, which are concatenated after `page.js` and share its scope.
    pub scripts: &'static [&'static str],
}

impl Page {
    /// The whole file. The scripts find `data` under that name.
    pub fn render(&self, data: &impl Serialize) -> String {
        let json = serde_json::to_string(data).expect("a page's maps have text for keys");
        format!(
            include_str!("page.html"),
            style = [include_str!("page.css"), self.style].concat(),
            body = self.body,
            data = inert(&json),
            script = [include_str!("page.js"), &self.scripts.concat()].concat(),
        )
    }
}

/// Escapes the characters of `json` that could close its `<script>` element or act as terminal
/// controls.
fn inert(json: &str) -> String {
    let mut safe = String::with_capacity(json.len());
    for character in json.chars() {
        let is_plain = matches!(character, ' '..='~')
            || printable(character.encode_utf8(&mut [0; 4])).len() == character.len_utf8();
        if is_plain && character != '<' {
            safe.push(character);
        } else {
            safe += &format!("\\u{:04x}", u32::from(character));
        }
    }
    safe
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn embedded_json_has_no_markup_or_controls_and_reads_back_the_same() {
        let text = "</script><!-- \u{1b}[31m \u{7f}\u{9b}\u{202e} größe 🦀";
        let safe = inert(&serde_json::to_string(text).unwrap());
        assert!(!safe.contains('<'), "{safe}");
        assert_eq!(printable(&safe), safe);
        assert_eq!(serde_json::from_str::<String>(&safe).unwrap(), text);
    }
}
