//! The error for an input that cannot be loaded.

/// An input that is not a valid program. The message names the file, the place and the cause.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct LoadError(pub(crate) String);

impl LoadError {
    pub(crate) fn new(file: &str, place: &str, cause: &str) -> LoadError {
        let [file, cause] =
            [file, cause].map(|it| String::from_iter(it.chars().flat_map(harmless)));
        LoadError(format!("{file}{place}: {cause}"))
    }
}

fn harmless(character: char) -> Vec<char> {
    if character.is_control() { character.escape_debug().collect() } else { vec![character] }
}
