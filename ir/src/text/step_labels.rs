//! Translates the step labels in old dumps and benchmark results.
//!
//! A label such as `gvn#2` counts the places of a pass in the whole `-O2` table, whether or not they
//! run on a given module. Places are now numbered in pipeline order. Dumps of versions 1 and 2 and
//! results of format 1 instead numbered the places of the first release first, which gives different
//! labels for three passes.

use super::DumpOption;
use crate::Module;

/// Renames the steps in a dump of version 1 or 2.
pub fn migrate_step_labels(module: &mut Module, options: &mut [DumpOption]) {
    for label in module.functions.values_mut().filter_map(|it| it.resume_after.as_mut()) {
        *label = migrate_label(label).into();
    }
    for (_, value) in options.iter_mut().filter(|(name, _)| name == "pass-option") {
        if let Some((step, assignment)) = value.split_once('.') {
            *value = format!("{}.{assignment}", migrate_selector(step));
        }
    }
}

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

#[cfg(test)]
mod tests {
    #[test]
    fn an_old_dump_resumes_at_the_same_step_with_the_same_options() {
        let text = r#"function $f() after "conditions" {
            entry:
              return
            }
            option "pass-option" "conditions#2.a=1"
            option "pass-option" "conditions.a=2""#;
        let (mut module, mut options) = crate::text::parse_dump("f.ir", text).unwrap();
        super::migrate_step_labels(&mut module, &mut options);
        let function = module.functions.values().next().unwrap();
        assert_eq!(function.resume_after.as_deref(), Some("conditions#3"));
        assert_eq!([&options[0].1, &options[1].1], ["conditions#1.a=1", "conditions.a=2"]);
    }
}
