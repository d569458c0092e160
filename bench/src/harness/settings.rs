//! Records the inputs and the options in a result, so that a comparison can warn when two results
//! differ in them.

use serde_json::{Map, Value, json};

use super::Suite;
use crate::{Error, Subject, Variant};

impl Suite {
    pub(crate) fn set(&mut self, setting: &str, value: Value) {
        self.outline.settings.insert(setting.into(), value);
    }

    pub(crate) fn note_input(&mut self, name: &str, subjects: &[Subject]) {
        let inputs = self.outline.settings.entry("inputs").or_insert_with(|| json!({}));
        inputs[name] = sha256(subjects.iter().map(|subject| &*subject.bytes)).into();
    }

    pub(crate) fn warn(&mut self, warning: String) {
        if !self.outline.warnings.contains(&warning) {
            self.outline.warnings.push(warning);
        }
    }

    /// Records the pipeline and the options: for each variant by its label, if any was varied.
    pub(crate) fn note_variants(&mut self, variants: &[Variant]) -> Result<(), Error> {
        let (mut pipelines, mut options) = (Map::new(), Map::new());
        for variant in variants {
            pipelines.insert(variant.label(), variant.pipeline(None)?.to_string().into());
            options
                .insert(variant.label(), variant.config.describe(|text| sha256([text.as_bytes()])));
        }
        if variants.is_empty() || pipelines.len() < variants.len() {
            return Err(Error::refused("a benchmark needs variants, each with its own parameters"));
        }
        if variants[0].config.is_countable {
            self.outline
                .machine
                .insert("features".into(), variants[0].config.features().join(" ").into());
        }
        for (setting, mut values) in [("pipeline", pipelines), ("options", options)] {
            self.set(setting, values.remove("").unwrap_or(Value::Object(values)));
        }
        Ok(())
    }
}

pub(crate) fn sha256<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> String {
    let mut hash = hmac_sha256::Hash::new();
    parts.into_iter().for_each(|part| hash.update(part));
    hash.finalize().iter().map(|byte| format!("{byte:02x}")).collect()
}
