//! Whatever is done to a program, the result is a valid module or a diagnostic.

use fastrand::Rng;

use super::{samples, verify};

const FRAGMENTS: [&str; 32] = [
    "return",
    "break",
    "continue",
    "None",
    "Some",
    "()",
    "[]",
    "{",
    "}",
    "(",
    ";",
    "\"",
    "'",
    "/*",
    "é",
    "\0",
    "\r",
    "0",
    "1.5",
    "-1",
    "true",
    "\"\"",
    "self",
    "Self",
    "as u8",
    "as f32",
    "as dyn Shape",
    "loop {}",
    "{ return; }",
    "_",
    "mut",
    "18446744073709551615",
];

#[test]
fn a_mutated_sample_is_a_program_or_a_diagnostic() {
    let rounds = std::env::var("TARE_MUTATIONS").map_or(150, |rounds| rounds.parse().unwrap());
    let mut rng = Rng::with_seed(3);
    let (mut accepted, mut refused) = (0, 0);
    for source in samples() {
        let code: String = source
            .split_inclusive('\n')
            .filter(|line| !line.trim_start().starts_with("//"))
            .collect();
        let words = words(&code);
        for _ in 0..rounds {
            let mut mutant = words.clone();
            (0..rng.usize(1..=2)).for_each(|_| mutate(&mut mutant, &mut rng));
            let mutant = mutant.concat();
            match std::panic::catch_unwind(|| crate::lang::load("test.tare", &mutant)) {
                Ok(Ok(module)) => {
                    verify(&module, &mutant);
                    accepted += 1;
                }
                Ok(Err(errors)) => {
                    assert!(errors.to_string().contains("--> test.tare:"), "{errors}");
                    refused += 1;
                }
                Err(_) => panic!("this made the front end panic:\n{mutant}"),
            }
        }
    }
    assert!(accepted > rounds / 2 && refused > rounds, "{accepted} accepted, {refused} refused");
}

/// Splits after each word or other character and the white space that follows it.
fn words(source: &str) -> Vec<&str> {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let (mut words, mut rest) = (Vec::new(), source);
    while let Some(first) = rest.chars().next() {
        let after = if is_word(first) {
            rest.trim_start_matches(is_word)
        } else {
            &rest[first.len_utf8()..]
        };
        let word;
        (word, rest) = rest.split_at(rest.len() - after.trim_start().len());
        words.push(word);
    }
    words
}

fn mutate(words: &mut Vec<&str>, rng: &mut Rng) {
    let at = rng.usize(..words.len());
    let fragment = FRAGMENTS[rng.usize(..FRAGMENTS.len())];
    match rng.u32(..12) {
        0 => _ = words.remove(at),
        1 => words.truncate(at + 2),
        2 => _ = words.splice(at..at, [" ", fragment, " "]),
        3..=5 => _ = words.splice(at..=at, [" ", fragment, " "]),
        // A nearby word of the same sort often still parses, and so tests the checker.
        _ => {
            let sort = |word: &str| {
                word.chars().next().map(|c| (c.is_alphanumeric(), "+-*/<>&|".contains(c)))
            };
            let near = &words[at.saturating_sub(40)..words.len().min(at + 40)];
            let alike: Vec<_> =
                near.iter().copied().filter(|word| sort(word) == sort(words[at])).collect();
            words[at] = alike[rng.usize(..alike.len())];
        }
    }
}
