//! Warns when two results were measured on different machines, inputs or settings.

use std::collections::BTreeSet;

use serde_json::{Map, Value};

use crate::harness::{INTERRUPTED, PARTS};

/// A warning for each entry that differs.
pub(super) fn differences(
    what: &str,
    old: &Map<String, Value>,
    new: &Map<String, Value>,
) -> Vec<String> {
    let keys: BTreeSet<_> = old.keys().chain(new.keys()).map(String::as_str).collect();
    let mut warnings = vec![];
    for key in keys {
        match [old, new].map(|side| side.get(key).unwrap_or(&Value::Null)) {
            [old, new] if old == new || matches!(key, "seed" | "version" | PARTS | INTERRUPTED) => {
            }
            // These follow from the tier, which has its own warning.
            [old, new]
                if matches!(key, "judged" | "tier_up" | "compile_threshold")
                    && (old.is_null() || new.is_null()) => {}
            [old, new] if key == "tier" => {
                let [old, new] = [old, new].map(|tier| tier.as_str().unwrap_or("eager"));
                warnings.push(format!(
                    "the old result is of the {old} tier and the new one of the {new} tier; give both runs `--tier {old}`"
                ));
            }
            [Value::Object(old), Value::Object(new)] => warnings.extend(differences(key, old, new)),
            [Value::String(old), Value::String(new)] if key == "pipeline" || what == "pipeline" => {
                warnings.push(format!("{what} `{key}` differs: {}", pipeline_change(old, new)))
            }
            [old, new] if key == "control" => {
                let which = match (old.is_null(), new.is_null()) {
                    (true, _) => "only the new result has compile commands or directives",
                    (_, true) => "only the old result has compile commands or directives",
                    _ => {
                        "the compile commands or directives differ, unless two releases hashed them"
                    }
                };
                warnings.push(format!(
                    "{which}; give both runs the same --compile-command and --directives"
                ));
            }
            [old, new] => {
                let [old, new] = [old, new]
                    .map(|side| if side.is_null() { "none".into() } else { side.to_string() });
                warnings.push(format!("{what} `{key}` differs: {old}, then {new}"));
            }
        }
    }
    warnings
}

fn pipeline_change(old: &str, new: &str) -> String {
    let [old, new] = [old, new].map(|pipeline| Vec::from_iter(pipeline.split(',')));
    let (mut dropped, mut added) = (Vec::new(), Vec::new());
    for (tag, steps) in similar::utils::diff_slices(similar::Algorithm::Myers, &old, &new) {
        match tag {
            similar::ChangeTag::Delete => dropped.extend_from_slice(steps),
            similar::ChangeTag::Insert => added.extend_from_slice(steps),
            similar::ChangeTag::Equal => {}
        }
    }
    let mut moved = Vec::new();
    dropped.retain(|step| {
        let again = added.iter().position(|other| other == step);
        moved.extend(again.map(|index| added.remove(index)));
        again.is_none()
    });
    let changes = [("adds", added), ("drops", dropped), ("moves", moved)]
        .into_iter()
        .filter(|(_, steps)| !steps.is_empty());
    let changes: Vec<_> =
        changes.map(|(verb, steps)| format!("{verb} {}", steps.join(", "))).collect();
    format!("the new one {}", changes.join("; "))
}

#[cfg(test)]
mod tests {
    #[test]
    fn pipelines_differ_by_what_is_added_dropped_and_moved() {
        let change = super::pipeline_change(
            "gvn,dce,licm,sccp,gvn,schedule",
            "dce,licm,sccp,unroll,gvn,schedule",
        );
        assert_eq!(change, "the new one adds unroll; drops gvn");
        assert_eq!(super::pipeline_change("gvn,dce,licm", "dce,licm,gvn"), "the new one moves gvn");
    }
}
