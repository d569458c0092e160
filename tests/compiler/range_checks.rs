//! The samples' array loops keep only the bounds checks that their own functions cannot prove.

use crate::support::Scratch;
use std::collections::BTreeSet;

/// The source text of the accesses that are still checked in the IR of a function.
fn checked(sample: &str, function: &str, options: &str) -> BTreeSet<String> {
    let command = format!("compile {sample} --function {function} --no-callees {options}");
    let ir = Scratch::with(&[]).tare(&command).ok();
    assert!(ir.contains("array.get"), "`{function}` reads no array:\n{ir}");
    let source = tare_corpus::sample(sample).unwrap().source();
    let access = |line: &str| {
        // The first position is the check's own, and any others are calls.
        let position = line.split('@').nth(1).unwrap().split_whitespace().last().unwrap();
        let (before, after) = source.split_at(position.parse().unwrap());
        let array = before.rsplit(|c: char| !c.is_alphanumeric()).next().unwrap();
        format!("{array}{}", after.split_inclusive(']').next().unwrap())
    };
    ir.lines().filter(|line| line.trim_start().starts_with("bounds_check")).map(access).collect()
}

#[track_caller]
fn assert_keeps(sample: &str, function: &str, expected: &[&str]) {
    let kept = checked(sample, function, "");
    assert_eq!(Vec::from_iter(&kept), expected, "in `{function}`");
    assert!(checked(sample, function, "-O1").len() > kept.len(), "`{function}` had none to lose");
}

#[test]
fn spectral_norm_checks_only_a_second_array_of_unknown_length() {
    assert_keeps("spectral-norm", "times", &[]);
    assert_keeps("spectral-norm", "transposed_times", &[]);
    assert_keeps("spectral-norm", "dot", &["b[i]"]);
}

#[test]
fn the_sort_walks_whole_arrays_without_checks() {
    assert_keeps("sort", "copy", &[]);
    assert_keeps("sort", "digest", &[]);
}

#[test]
fn the_sort_checks_only_what_its_arguments_or_its_data_decide() {
    // `start` and `end` may be anything.
    assert_keeps("sort", "insertion_sort", &["items[hole - 1]", "items[next]"]);
    // The scans stop only because of the values in the array, and the swap needs no more checks.
    let ir = Scratch::with(&[])
        .tare("compile sort --function quicksort --no-callees --inline never")
        .ok();
    assert_eq!(ir.matches("bounds_check").count(), 3, "the pivot and the two scans:\n{ir}");
}

#[test]
fn an_inlined_merge_writes_without_checks() {
    // Proving the reads would take `left + right - middle == i`, a relation of four values.
    let kept = checked("sort", "merge_sorted", "--inline always");
    assert_eq!(Vec::from_iter(&kept), ["from[left]", "from[right]"]);
}

#[test]
fn a_rotated_loop_does_not_repeat_the_check_of_its_test() {
    let source = "
        #[inline(never)]
        fn flips(a: [i64]) -> i64 {
            let mut n = 0;
            while a[0] != 0 {
                let mut i = a[0];
                while i > 0 { a[i - 1] = a[i]; i -= 1; }
                n += 1;
            }
            n
        }
        fn main() { flips([0; 4]); }";
    let ir = Scratch::with(&[("flips.tare", source)]).tare("compile flips.tare").ok();
    assert_eq!(ir.matches("bounds_check").count(), 2, "the first `a[0]`, and `a[i]`:\n{ir}");
}
