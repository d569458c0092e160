//! Translates the step labels in old dumps and benchmark results.
//!
//! A label such as `gvn#2` counts the places of a pass in the whole `-O2` table, whether or not they
//! run on a given module. Places are now numbered in pipeline order. Dumps of versions 1 and 2 and
//! results of format 1 instead numbered the places of the first release first, which gives different
//! labels for three passes.

/// Today's label for the step that an old file calls `label`.
pub fn migrate_label(label: &str) -> &str {
    match label {
        "conditions#2" => "conditions",
        "conditions#3" => "conditions#2",
        "conditions" => "conditions#3",
        "devirtualize#3" => "devirtualize#2",
        "devirtualize#4" => "devirtualize#3",
        "devirtualize#2" => "devirtualize#4",
        "simplify-cfg#5" => "simplify-cfg#4",
        "simplify-cfg#6" => "simplify-cfg#5",
        "simplify-cfg#4" => "simplify-cfg#6",
        unchanged => unchanged,
    }
}

/// The same for a name as `--pass` and `--pass-option` take it. There, a bare name selects every
/// place of the pass, and `NAME#1` selects only the first.
pub fn migrate_selector(name: &str) -> String {
    if !name.contains('#') {
        return name.into();
    }
    let label = migrate_label(name.strip_suffix("#1").unwrap_or(name));
    if label.contains('#') { label.into() } else { format!("{label}#1") }
}
