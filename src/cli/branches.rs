//! Branch profiles on the command line: reading one for `--profile-use`, and showing one.

use super::input::read_text;
use anyhow::{Context, Result, bail};
use std::path::Path;
use tare_ir::{Module, Site};
use tare_passes::branches::BranchProfile;
use tare_report::{Profile, printable};

pub fn read(path: &Path) -> Result<BranchProfile> {
    let (name, text) = (path.display(), read_text(path)?);
    let mut stored: serde_json::Value = serde_json::from_str(&text)
        .with_context(|| format!("{name}: this is not a whole JSON file"))?;
    if stored["kind"] != "profile" {
        bail!(
            "{name}: this is not a profile; `tare run --prof branches --prof-out FILE` writes one"
        );
    }
    if stored["format"] != Profile::FORMAT {
        bail!(
            "{name}: this profile has format {}, and this tare reads format {}",
            stored["format"],
            Profile::FORMAT
        );
    }
    if stored["branches"].is_null() {
        bail!("{name}: this profile has no branch counts; take one with `--prof branches`");
    }
    serde_json::from_value(stored["branches"].take())
        .with_context(|| format!("{name}: its `branches` are damaged"))
}

pub fn write(path: &Path, branches: &BranchProfile) -> Result<()> {
    let mut profile = Profile::default();
    profile.branches = Some(serde_json::to_value(branches)?);
    super::output::deliver(Some(path), profile.to_json())
}

/// The `top` branches and calls that ran most often.
pub fn table(module: &Module, profile: &BranchProfile, top: usize) -> String {
    let mut lines = Vec::new();
    for (id, function) in &module.functions {
        let Some(counts) = profile.functions.get(&function.name) else { continue };
        let mut add = |offset, total: u64, kind: &str, usual: Option<(String, u64)>| {
            let usual = usual.map(|(name, count)| {
                format!(", {:.0}% to {name}", 100.0 * count as f64 / total as f64)
            });
            lines.push((
                total,
                format!(
                    "{}  {kind}{}",
                    module.describe(Site::new(id, offset)),
                    usual.unwrap_or_default()
                ),
            ));
        };
        for branch in &counts.branches {
            let usual = branch
                .edges
                .iter()
                .enumerate()
                .max_by_key(|&(_, count)| count)
                .map(|(edge, &count)| (format!("edge {edge}"), count));
            add(branch.offset, branch.edges.iter().sum(), "branch", usual);
        }
        for call in &counts.calls {
            let reached = call.reached.iter().map(|it| (&it.function, &it.count));
            let usual = call
                .targets
                .iter()
                .chain(reached)
                .max_by_key(|&(_, count)| count)
                .map(|(name, &count)| (format!("target {name}"), count));
            add(call.offset, call.count, "call", usual);
        }
    }
    lines.sort_by_key(|&(count, _)| std::cmp::Reverse(count));
    let shown: String = lines
        .iter()
        .take(top)
        .map(|(count, line)| format!("{count:14}  {}\n", printable(line)))
        .collect();
    format!(
        "Branches and calls: {} ran; --prof-out FILE keeps them for --profile-use\n{shown}",
        lines.len()
    )
}
