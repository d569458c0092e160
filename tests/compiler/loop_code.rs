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
