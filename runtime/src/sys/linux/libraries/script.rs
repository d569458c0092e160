//! A `.so` file that is a linker script, such as `GROUP ( libm.so.6 AS_NEEDED ( libmvec.so.1 ) )`.
//! The system's loader does not read these.

use std::io::Read;
use std::path::Path;

const MAX_BYTES: u64 = 64 << 10;

/// A library that a script names.
pub(super) struct Input {
    pub name: String,
    /// Whether it may be unneeded, or exist only as an archive.
    pub is_optional: bool,
}

/// The shared libraries that the file names, if it is a script that names any.
pub(super) fn inputs(path: &Path) -> Option<Vec<Input>> {
    let mut text = String::new();
    let file =
        std::fs::File::open(Some(path).filter(|path| path.has_root() || path.starts_with("."))?);
    file.ok()?.take(MAX_BYTES).read_to_string(&mut text).ok()?;
    while let Some((before, rest)) = text.split_once("/*") {
        text = format!("{before} {}", rest.split_once("*/")?.1);
    }
    let text = text.replace('(', " ( ").replace(')', " ) ").replace([',', '"'], " ");

    let (mut inputs, mut commands) = (Vec::new(), Vec::new());
    let mut words = text.split_whitespace().peekable();
    while let Some(word) = words.next() {
        if words.next_if_eq(&"(").is_some() {
            commands.push(word);
        } else if word == ")" {
            commands.pop();
        } else if matches!(commands[..], ["GROUP" | "INPUT", ..]) && !word.ends_with(".a") {
            let is_optional = word.starts_with("-l") || commands.contains(&"AS_NEEDED");
            inputs
                .push(Input { name: word.strip_prefix("-l").unwrap_or(word).into(), is_optional });
        }
    }
    Some(inputs).filter(|inputs| !inputs.is_empty())
}
