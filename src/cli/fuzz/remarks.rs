//! Counts how often each of a pass's remarks fired. A rewrite that seldom fires is seldom tested, however
//! many graphs the pass changes.

use serde_json::{Value, json};
use std::collections::BTreeMap;

/// A rewrite that fired in fewer inputs than this is rare. A wrong rule shows only in some of the inputs
/// that it fires in, since its result must also reach what is compared.
const ENOUGH_INPUTS: u64 = 50;
const MOST_ROWS: usize = 40;

/// For each kind of remark, by whether it is of a rewrite and by its text: the inputs that it fired in, and
/// how often in all.
#[derive(Default)]
pub struct RemarkCounts(BTreeMap<(bool, String), [u64; 2]>);

/// One input's remarks, as a worker reports them.
pub fn report(remarks: &[(bool, String)]) -> Value {
    let mut counts = BTreeMap::<_, u64>::new();
    remarks.iter().for_each(|kind| *counts.entry(kind).or_default() += 1);
    json!(Vec::from_iter(counts))
}

impl RemarkCounts {
    /// Adds a worker's [`report`].
    pub fn add(&mut self, report: Value) {
        for (kind, count) in
            serde_json::from_value::<Vec<((bool, String), u64)>>(report).unwrap_or_default()
        {
            let [inputs, all] = self.0.entry(kind).or_default();
            (*inputs, *all) = (*inputs + 1, *all + count);
        }
    }

    /// A table with the rewrites first, the rarest at the top, then the commonest misses, and what follows from it.
    pub fn describe(&self, pass: &str, seeds: u64) -> String {
        let mut rows = Vec::from_iter(
            self.0.iter().map(|((is_applied, text), counts)| (!is_applied, *counts, text)),
        );
        rows.sort_by_key(|&(is_missed, [inputs, _], _)| {
            (is_missed, if is_missed { u64::MAX - inputs } else { inputs })
        });
        let rewrites =
            Vec::from_iter(rows.iter().filter(|row| !row.0).map(|(_, [inputs, _], _)| *inputs));
        let mut text =
            String::from(if rows.is_empty() { "" } else { "  inputs    fired  remark\n" });
        for &(is_missed, [inputs, all], remark) in rows.iter().take(MOST_ROWS) {
            let tag = if is_missed {
                "missed: "
            } else if inputs < ENOUGH_INPUTS {
                "RARE: "
            } else {
                ""
            };
            text += &format!("{inputs:8} {all:8}  {tag}{remark}\n");
        }
        text.extend(
            (rows.len() > MOST_ROWS).then(|| format!("  and {} more\n", rows.len() - MOST_ROWS)),
        );
        let rare = rewrites.iter().filter(|&&inputs| inputs < ENOUGH_INPUTS).count();
        let Some(rarest) = rewrites.first() else {
            return text
                + &format!(
                    "`{pass}` remarked on no rewrite. Only rewrites that call `remarks.applied` are counted."
                );
        };
        if rare > 0 {
            let (all, needed) =
                (rewrites.len(), (seeds * ENOUGH_INPUTS).div_ceil(*rarest).next_multiple_of(100));
            text += &format!(
                "{rare} of {all} rewrites fired in under {ENOUGH_INPUTS} inputs, so a fault in them may have passed; try --count {needed}.\n"
            );
        }
        text + "A rewrite that is not listed never fired, and is not tested."
    }
}
