//! Edits of an IR file that work on its text: removing unused declarations, and renumbering the
//! rest.
//!
//! The text is cut into *chunks*, each of which is one line or one whole function. [`tidy`] keeps
//! the chunks that are reachable from the roots, as a garbage collector would.

use super::Round;
use regex_lite::{Captures, Regex};
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::LazyLock;
use tare_passes::{setting, settings};

/// A function's name, a string, a position, or an id with its kind.
static WORDS: LazyLock<Regex> = LazyLock::new(|| {
    let words = r#"  @.*|\$"(?:[^"\\]|\\.)*"|\$[\w.:@]+|"(?:[^"\\]|\\.)*"|\b(sig|class|field|static|global|table|text|method|data|elem)\d+\b"#;
    Regex::new(words).expect("the pattern is valid")
});

/// A line that starts with one of these words declares or describes the item that its second word
/// names, and is kept only if that item is used. Any other line is a root.
const ABOUT: [&str; 13] = [
    "function",
    "signature",
    "class",
    "static",
    "global",
    "table",
    "text",
    "method",
    "type",
    "holds",
    "fill",
    "made",
    "written",
];

pub(super) fn round(text: &str, index: usize) -> Option<Round> {
    let whole = |new: String| Round::of_ranges(text, vec![(0..text.len(), new)]);
    Some(match index {
        0 => whole(tidy(text)),
        1 => whole(tidy(&WORDS.replace_all(text, |word: &Captures| {
            if word[0].starts_with(' ') { String::new() } else { word[0].into() }
        }))),
        2 => {
            let chunks: Vec<String> = chunks(text).into_iter().map(String::from).collect();
            let is_setting = |chunk: &str| {
                chunk.starts_with("tare-ir ")
                    || setting(chunk).is_some_and(|(name, _)| name != "run")
            };
            let is_root = |chunk: &str| {
                subject(chunk).is_none() || chunk.starts_with("function") && !has_runs(text)
            };
            let optional: Vec<_> = (0..chunks.len())
                .filter(|&at| {
                    is_root(&chunks[at])
                        && !is_setting(&chunks[at])
                        && !chunks[at].trim().is_empty()
                        && !chunks[at].starts_with("group")
                })
                .collect();
            Round {
                edits: optional.len(),
                apply: Box::new(move |chosen| {
                    let is_kept =
                        |&at: &usize| !optional.binary_search(&at).is_ok_and(|edit| chosen[edit]);
                    tidy(
                        &(0..chunks.len())
                            .filter(is_kept)
                            .map(|at| &*chunks[at])
                            .collect::<String>(),
                    )
                }),
            }
        }
        // Replaces a reference inside a constant object by null. If the test reads it, the
        // unoptimized run fails and the candidate is discarded.
        3 => {
            let (mut edits, mut start) = (Vec::new(), 0);
            for line in text.split_inclusive('\n') {
                let is_object = line.starts_with("static")
                    || line.starts_with("global") && line.contains(" new");
                for word in WORDS.find_iter(line).skip(1).filter(|_| is_object) {
                    let nulls =
                        [("$", "funcref null"), ("static", "ref null"), ("global", "ref null")];
                    let null = nulls.into_iter().find(|(kind, _)| word.as_str().starts_with(kind));
                    edits.extend(
                        null.map(|(_, null)| {
                            (start + word.start()..start + word.end(), null.into())
                        }),
                    );
                }
                start += line.len();
            }
            let mut round = Round::of_ranges(text, edits);
            Round {
                edits: round.edits,
                apply: Box::new(move |chosen| tidy(&(round.apply)(chosen))),
            }
        }
        // Removes a dump's whole-program facts, which may be the last thing that refers to a
        // function.
        4 => whole(tidy(
            &text
                .split_inclusive('\n')
                .filter(|line| {
                    !["program ", "made ", "written "].iter().any(|it| line.starts_with(it))
                })
                .collect::<String>(),
        )),
        _ => return None,
    })
}

fn has_runs(text: &str) -> bool {
    settings(text, "run").next().is_some()
}

/// Each line, or all the lines of a function.
fn chunks(text: &str) -> Vec<&str> {
    let (mut chunks, mut start, mut end, mut is_inside) = (Vec::new(), 0, 0, false);
    for line in text.split_inclusive('\n') {
        is_inside = if is_inside {
            line.trim() != "}"
        } else {
            line.starts_with("function") && line.trim_end().ends_with('{')
        };
        end += line.len();
        if !is_inside {
            chunks.push(&text[std::mem::replace(&mut start, end)..end]);
        }
    }
    chunks
}

/// The functions and ids that a chunk names, in order.
fn names(chunk: &str) -> impl Iterator<Item = &str> {
    WORDS.find_iter(chunk).flat_map(|word| match word.as_str().strip_prefix("  @") {
        Some(position) => WORDS.find_iter(position).map(|it| it.as_str()).collect(),
        None => Vec::from_iter((!word.as_str().starts_with('"')).then_some(word.as_str())),
    })
}

fn subject(chunk: &str) -> Option<&str> {
    ABOUT.contains(&chunk.split(' ').next()?).then(|| names(chunk).next())?
}

/// What a line declares: its subject, and for a class the fields that it is the first to list.
fn declared(chunk: &str) -> Vec<&str> {
    match chunk.split(' ').next().unwrap_or_default() {
        "class" => names(chunk).collect(),
        "signature" | "static" | "global" | "table" | "text" | "method" | "data" | "elements" => {
            names(chunk).take(1).collect()
        }
        _ => Vec::new(),
    }
}

/// Removes the declarations that nothing uses, and renumbers the remaining ids from 0.
pub(super) fn tidy(text: &str) -> String {
    let (chunks, has_runs) = (chunks(text), has_runs(text));
    let (mut about, mut owned) = (FxHashMap::<&str, Vec<&str>>::default(), FxHashSet::default());
    let mut wanted = Vec::new();
    for &chunk in &chunks {
        let fields = declared(chunk).into_iter().skip(1).filter(|&field| owned.insert(field));
        subject(chunk)
            .into_iter()
            .chain(fields)
            .for_each(|name| about.entry(name).or_default().push(chunk));
        let is_root = subject(chunk).is_none() && !chunk.starts_with("group")
            || !has_runs && chunk.trim_end().ends_with('}');
        wanted.extend(names(chunk).filter(|_| is_root));
    }
    let mut live = FxHashSet::default();
    while let Some(name) = wanted.pop() {
        if live.insert(name) {
            wanted.extend(about.get(name).into_iter().flatten().flat_map(|chunk| names(chunk)));
        }
    }

    let (mut kept, mut numbers, mut counts) =
        (String::new(), FxHashMap::default(), FxHashMap::<&str, usize>::default());
    for chunk in
        chunks.into_iter().filter(|chunk| subject(chunk).is_none_or(|name| live.contains(name)))
    {
        if chunk.starts_with("group") {
            let members: Vec<_> = names(chunk).filter(|name| live.contains(name)).collect();
            kept.extend((!members.is_empty()).then(|| format!("group {}\n", members.join(", "))));
        } else if !chunk.trim().is_empty() || !kept.ends_with("\n\n") {
            kept += chunk;
        }
        for id in declared(chunk) {
            let count =
                counts.entry(id.trim_end_matches(|c: char| c.is_ascii_digit())).or_default();
            numbers.entry(id).or_insert_with(|| std::mem::replace(count, *count + 1));
        }
    }
    let renumber = |word: &Captures| match word.get(1).zip(numbers.get(&word[0])) {
        Some((kind, number)) => format!("{}{number}", kind.as_str()),
        None => word[0].into(),
    };
    WORDS.replace_all(&kept, renumber).into_owned()
}
