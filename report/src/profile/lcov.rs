//! Writes coverage as an LCOV tracefile, which `genhtml`, editors and coverage services read.
//!
//! A function record gives only the line on which the function starts. (LCOV 2 also accepts an end
//! line, but LCOV 1 would take it for the name.) LCOV 2 assumes that a function ends where the next
//! one begins, and refuses a file in which a function's first line has no line record, or in which
//! a function's count contradicts the lines in that range. So functions that the module's own
//! compiler inlined get records too, or their lines would count for the function above them.

use super::LineCoverage;
use crate::printable;
use std::collections::BTreeMap;
use std::fmt::Write;
use tare_ir::Location;

/// The record for one source file, which is at the absolute `path`. `functions` has the start and
/// the entry count of the module's functions in that file. `test` becomes LCOV's test name.
pub fn lcov_record(
    test: &str,
    path: &str,
    coverage: &LineCoverage,
    functions: &[&(Location, u64)],
) -> String {
    // Whether each line ran, and each function's first line and count.
    let (mut lines, mut by_name) = (BTreeMap::<u32, bool>::new(), BTreeMap::new());
    let entries =
        functions.iter().filter_map(|(at, count)| Some((at.line()?.1, at.function(), *count)));
    for (line, name, count) in entries {
        *lines.entry(line).or_default() |= count > 0;
        by_name.entry(record_name(name)).or_insert((line, 0)).1 += count;
    }
    for (&line, functions) in coverage {
        for (name, &ran) in functions {
            *lines.entry(line).or_default() |= ran;
            let (_, count) = by_name.entry(record_name(name)).or_insert((line, 0));
            *count = u64::from(ran).max(*count);
        }
    }
    let mut functions = consistent_functions(by_name, &lines);
    functions.sort_by(|a, b| a.1.cmp(&b.1));

    let mut text = format!("TN:{test}\nSF:{path}\n");
    functions.iter().for_each(|(line, name, _)| _ = writeln!(text, "FN:{line},{name}"));
    functions.iter().for_each(|(_, name, count)| _ = writeln!(text, "FNDA:{count},{name}"));
    let entered = functions.iter().filter(|(.., count)| *count > 0).count();
    _ = writeln!(text, "FNF:{}\nFNH:{entered}", functions.len());
    lines.iter().for_each(|(line, &ran)| _ = writeln!(text, "DA:{line},{}", u8::from(ran)));
    let ran = lines.values().filter(|&&ran| ran).count();
    text + &format!("LF:{}\nLH:{ran}\nend_of_record\n", lines.len())
}

/// A comma would end the name.
fn record_name(function: &str) -> String {
    printable(function).replace(',', ";")
}

/// The first line, name and count of each function that the format can describe.
///
/// It cannot describe a closure that never ran in the middle of a function that did, because the
/// rest of the outer function would count as the closure's. Such a function is left out; its lines
/// are still marked. Functions that start on one line are one function to LCOV.
fn consistent_functions(
    by_name: BTreeMap<String, (u32, u64)>,
    lines: &BTreeMap<u32, bool>,
) -> Vec<(u32, String, u64)> {
    let mut all = Vec::from_iter(by_name.into_iter().map(|(name, (line, n))| (line, name, n)));
    all.sort();
    let (mut kept, mut end) = (Vec::new(), u32::MAX);
    for aliases in all.chunk_by(|a, b| a.0 == b.0).rev() {
        let (start, was_entered) = (aliases[0].0, aliases.iter().any(|(.., count)| *count > 0));
        if was_entered == lines.range(start..end).any(|(_, &ran)| ran) {
            kept.push(aliases);
            end = start;
        }
    }
    kept.concat()
}
