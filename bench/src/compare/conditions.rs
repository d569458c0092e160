//! What should be the same in two results that are compared, and is not.

use std::collections::BTreeSet;

use serde_json::{Map, Value};

/// A warning for each entry that differs.
pub(super) fn differences(
    what: &str,
    old: &Map<String, Value>,
    new: &Map<String, Value>,
) -> Vec<String> {
    let keys: BTreeSet<_> = old.keys().chain(new.keys()).map(String::as_str).collect();
    let mut warnings = vec![];
    for key in keys {
        match [old, new].map(|side| upgraded(key, side.get(key).unwrap_or(&Value::Null))) {
            [old, new] if old == new || matches!(key, "seed" | "version") => {}
            [Value::Object(old), Value::Object(new)] => {
                warnings.extend(differences(key, &old, &new))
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

/// The first release stored these as text, such as `Limits { depth: 24, graph: 3000 }`.
fn upgraded(key: &str, value: &Value) -> Value {
    let text = value.as_str().filter(|_| matches!(key, "inline_limits" | "probes"));
    let fields = text.and_then(|text| text.strip_suffix(" }")?.split_once(" { "));
    let Some((_, fields)) = fields else { return value.clone() };
    let field = |field: &str| {
        let (name, value) = field.split_once(": ")?;
        Some((name.to_string(), value.parse::<Value>().ok()?))
    };
    fields.split(", ").filter_map(field).collect()
}
