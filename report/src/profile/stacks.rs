//! Stack samples, and their folded text form.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::printable;

/// How often each stack was seen.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct StackProfile {
    /// The sum of the counts.
    pub samples: u64,
    /// For how long the sampler looked.
    #[serde(default)]
    pub seconds: f64,
    /// By the functions' names, outermost first, with `;` between them.
    pub stacks: BTreeMap<String, u64>,
}

impl StackProfile {
    /// Takes each stack's names, outermost first, with its count.
    pub fn new<'a>(stacks: impl IntoIterator<Item = (&'a [String], u64)>, seconds: f64) -> Self {
        let mut profile = Self { seconds, ..Self::default() };
        for (stack, count) in stacks {
            let frames: Vec<_> = stack.iter().map(|name| frame(name)).collect();
            profile.add(frames.join(";"), count);
        }
        profile
    }

    /// Adds the samples of another sampling period.
    pub fn merge(&mut self, other: Self) {
        self.seconds += other.seconds;
        other.stacks.into_iter().for_each(|(stack, count)| self.add(stack, count));
    }

    fn add(&mut self, stack: String, count: u64) {
        self.samples += count;
        *self.stacks.entry(stack).or_default() += count;
    }

    /// A line for each stack, as flame graph tools read them.
    pub fn to_folded(&self) -> String {
        self.stacks.iter().map(|(stack, count)| format!("{stack} {count}\n")).collect()
    }

    /// Each function with its samples on top of the stack and anywhere in it, the most on top first.
    pub fn functions(&self) -> Vec<(&str, [u64; 2])> {
        let mut functions = BTreeMap::<&str, [u64; 2]>::new();
        for (stack, count) in &self.stacks {
            let innermost = stack.rsplit(';').next();
            for name in stack.split(';').collect::<BTreeSet<_>>() {
                let [own, total] = functions.entry(name).or_default();
                *own += if Some(name) == innermost { *count } else { 0 };
                *total += count;
            }
        }
        let mut functions: Vec<_> = functions.into_iter().collect();
        functions.sort_by_cached_key(|&(_, counts)| std::cmp::Reverse(counts));
        functions
    }
}

/// A name that cannot be taken for a separator, a count or a comment of the folded form.
pub(super) fn frame(name: &str) -> String {
    let name = printable(name.trim()).replace(';', ",").replace(['\u{fffe}', '\u{ffff}'], "?");
    let last_word = name.rsplit(' ').next().unwrap_or_default();
    if name.is_empty() {
        "(unnamed)".into()
    } else if last_word.parse::<f64>().is_ok() || name.starts_with('#') {
        name.replace(' ', "_")
    } else {
        name
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn profile(stacks: &[(&[&str], u64)]) -> StackProfile {
        let owned = |names: &[&str]| names.iter().map(|&name| name.into()).collect::<Vec<String>>();
        let stacks: Vec<_> = stacks.iter().map(|&(names, count)| (owned(names), count)).collect();
        StackProfile::new(stacks.iter().map(|(names, count)| (&names[..], *count)), 1.0)
    }

    #[test]
    fn a_recursive_function_counts_once_in_each_sample() {
        let profile = profile(&[(&["main", "f", "f"], 3), (&["main", "f", "g"], 1)]);
        assert_eq!(profile.functions(), [("f", [3, 4]), ("g", [1, 1]), ("main", [0, 4])]);
    }

    #[test]
    fn names_stay_text() {
        let profile = profile(&[(&["# a;b\n", "", "<script>x</script> 7"], 2)]);
        assert_eq!(profile.to_folded(), "#_a,b;(unnamed);<script>x</script>_7 2\n");
        let svg = String::from_utf8(profile.to_flame_graph("<b>")).unwrap();
        assert!(svg.contains("&lt;script&gt;x&lt;/script&gt;_7 (2 samples"));
        assert!(!svg.contains("<script>x") && !svg.contains("<b>"));
    }

    #[test]
    fn no_samples_still_make_a_picture() {
        assert!(String::from_utf8(profile(&[]).to_flame_graph("t")).unwrap().contains("</svg>"));
    }
}
