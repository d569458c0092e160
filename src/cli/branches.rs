//! Branch profiles on the command line: reading one for `--profile-use`, and showing one.

use super::input::read_text;
use anyhow::{Context, Result, anyhow, bail};
use std::path::Path;
use tare_ir::{Module, Site};
use tare_passes::branches::BranchProfile;
use tare_report::{Profile, printable};

pub fn read(path: &Path) -> Result<BranchProfile> {
    let name = path.display();
    let profile =
        Profile::from_json(&read_text(path)?).map_err(|cause| anyhow!("{name}: {cause}"))?;
    let Some(branches) = profile.branches else {
        bail!("{name}: this profile has no branch counts; take one with `--prof branches`");
    };
    serde_json::from_value(branches).with_context(|| format!("{name}: its `branches` are damaged"))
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
        let Some(counts) = profile.functions.get(function.name.as_str()) else { continue };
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
