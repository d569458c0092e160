//! The machine code of small loops.

use crate::support::Scratch;

/// The instructions of the function's one loop, up to and including the jump back.
fn loop_of(function: &str) -> Vec<String> {
    let scratch = Scratch::with(&[("p.tare", &format!("{function} fn main() {{}}"))]);
    let listing = scratch.tare("compile p.tare --function f --emit asm").ok();
    let hex = |text: &str| usize::from_str_radix(text.trim_start_matches("0x"), 16).ok();
    let instructions: Vec<_> = (listing.lines().skip(1))
        .filter_map(|line| line.split(';').next()?.trim().split_once("  "))
        .map(|(offset, text)| (hex(offset).unwrap(), text))
        .collect();
    let back = instructions.iter().find_map(|&(offset, text)| {
        let target = hex(text.strip_prefix('j')?.split_once(' ')?.1)?;
        (target <= offset).then_some(target..=offset)
    });
    let body = back.unwrap_or_else(|| panic!("no loop in\n{listing}"));
    instructions.iter().filter(|(at, _)| body.contains(at)).map(|&(_, text)| text.into()).collect()
}

#[test]
fn a_sum_that_reads_the_counter_takes_one_jump_a_round() {
    for (ty, zero, term) in [("i64", "0", "a[i] * i"), ("f64", "0.0", "a[i] * i as f64")] {
        let body = loop_of(&format!(
            "fn f(a: [{ty}]) -> {ty} {{ let mut sum = {zero}; for i in 0..a.len() {{ sum += {term}; }} sum }}"
        ));
        assert_eq!(body.iter().filter(|text| text.starts_with('j')).count(), 1, "{body:#?}");
    }
}

#[test]
fn a_black_box_around_a_number_keeps_no_field_read_or_check_in_its_loop() {
    let body = loop_of(
        "struct Data { xs: [i32] } fn f(d: Data) { for i in 0..d.xs.len() { black_box(d.xs[i]); } }",
    );
    let count = |start: &str| body.iter().filter(|text| text.starts_with(start)).count();
    assert_eq!((count("cmp"), count("j")), (1, 1), "{body:#?}");
}

#[test]
fn a_loop_makes_no_float_constant_and_moves_no_float() {
    let body = loop_of(
        "fn f(n: i64) -> f64 { let mut sum = 0.0; for i in 0..n { sum = sum * 0.5 + 1.0 / (sum + 2.0); } sum }",
    );
    assert!(body.iter().all(|text| !text.contains("mov") && !text.contains('[')), "{body:#?}");
}

#[test]
fn a_loop_without_effects_tests_its_counter_after_the_step() {
    let body = loop_of(
        "fn f(n: i64) -> i64 { let mut sum = 0; for i in 0..n { sum = sum * 7 + i; } sum }",
    );
    let mnemonics: Vec<_> = body.iter().filter_map(|text| text.split(' ').next()).collect();
    assert_eq!(mnemonics, ["imul", "add", "add", "cmp", "jl"], "{body:#?}");
}
