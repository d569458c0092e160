//! Running this binary again, with a command line made from its own.

use anyhow::{Context, Result};
use std::ffi::OsString;
use std::process::Stdio;
use std::time::Duration;
use tare_check::bisect::Outcome;

pub fn spawn(words: &[OsString], stdin: Stdio, patience: Duration) -> Result<Outcome> {
    let outcome = std::env::current_exe().and_then(|this| {
        Outcome::of_trial(tare_runtime::sys::command_for(this).args(words).stdin(stdin), patience)
    });
    outcome.context("cannot run this binary again")
}

pub fn own_words() -> Vec<OsString> {
    std::env::args_os().skip(1).collect()
}

fn options_end(words: &[OsString]) -> usize {
    words.iter().position(|word| word == "--").unwrap_or(words.len())
}

/// Adds options after the user's own, so that they override those.
pub fn add_options(words: &mut Vec<OsString>, options: impl IntoIterator<Item = OsString>) {
    let end = options_end(words);
    words.splice(end..end, options);
}

/// Removes each `NAME VALUE` and `NAME=VALUE`, or for a short option `NAMEVALUE`.
pub fn remove_option(words: &mut Vec<OsString>, name: &str) {
    for at in (0..options_end(words)).rev() {
        match words[at].as_encoded_bytes().strip_prefix(name.as_bytes()) {
            Some([]) => drop(words.drain(at..at + 2)),
            Some([b'=', ..]) => drop(words.remove(at)),
            Some(_) if !name.starts_with("--") => drop(words.remove(at)),
            _ => {}
        }
    }
}

/// Quotes a word for a POSIX shell, if it needs that.
pub fn quote(word: OsString) -> String {
    match word.to_string_lossy() {
        word if !word.is_empty()
            && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_=.,:/@+".contains(c)) =>
        {
            word.into()
        }
        word => format!("'{}'", word.replace('\'', r"'\''")),
    }
}

/// Removes an option that takes no value.
pub fn remove_flag(words: &mut Vec<OsString>, name: &str) {
    let rest = words.split_off(options_end(words));
    words.retain(|word| word != name);
    words.extend(rest);
}
