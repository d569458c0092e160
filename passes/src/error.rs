//! Why options cannot be followed.

/// An option that cannot be followed.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct OptionsError(pub(crate) String);

impl OptionsError {
    /// Refuses `name` as not one of `known`, suggesting the nearest.
    pub fn unknown(what: &str, name: &str, known: &[&str]) -> OptionsError {
        let nearest = known.iter().min_by_key(|known| strsim::damerau_levenshtein(name, known));
        let hint = nearest
            .filter(|nearest| strsim::damerau_levenshtein(name, nearest) <= name.len().div_ceil(3));
        let hint = hint.map(|nearest| format!(" did you mean `{nearest}`?")).unwrap_or_default();
        let choices = if hint.is_empty() { " choose" } else { " Choose" };
        let (name, known) = (name.escape_debug(), known.join(", "));
        OptionsError(format!("unknown {what} `{name}`;{hint}{choices} from: {known}"))
    }
}
