//! Saying how two texts differ.

/// The first line that differs, as it was expected and as it was found.
pub(crate) fn first_difference(expected: &str, found: &str) -> String {
    let [expected, found] =
        [expected, found].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let same =
        expected.iter().zip(&found).take_while(|(expected, found)| expected == found).count();
    let show = |lines: &[&str]| match lines.get(same) {
        Some(line) => line.trim_end_matches('\n').chars().take(200).collect(),
        None => "(nothing more)".to_string(),
    };
    let (line, expected, found) = (same + 1, show(&expected), show(&found));
    format!("line {line} differs\n  expected: {expected}\n  found:    {found}")
}
