//! A profile for a terminal.

use std::collections::BTreeMap;
use std::fmt::Write;

use super::{InstructionProfile, ObjectProfile, Profile, SiteProfile, StackProfile};
use crate::printable;

pub(super) fn render(profile: &Profile, top: usize) -> String {
    let mut page = Page { text: String::new(), top };
    if let (Some(executed), Some(others)) = (&profile.executed, &profile.not_executed) {
        let all = executed.len() + others.len();
        for (title, names) in [("Executed", executed), ("Never executed", others)] {
            let title = format!("{title}: {} of {all} functions", names.len());
            page.table(&title, [], "", names.iter().map(|name| ([], name.clone())));
        }
    }
    if let Some(calls) = &profile.calls {
        let title = format!("Calls: {} to {} functions", calls.values().sum::<u64>(), calls.len());
        let mut calls: Vec<_> = calls.iter().collect();
        calls.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        let lines = calls.into_iter().map(|(name, count)| ([count.to_string()], name.clone()));
        page.table(&title, ["calls"], "function", lines);
    }
    profile.objects.iter().for_each(|objects| page.objects(objects));
    profile.stack.iter().for_each(|stack| page.stack(stack));
    profile.instructions.iter().for_each(|instructions| page.instructions(instructions));
    page.text
}

struct Page {
    text: String,
    top: usize,
}

impl Page {
    fn objects(&mut self, profile: &ObjectProfile) {
        const COUNTS: [&str; 3] = ["objects", "reads", "writes"];
        let counts = |it: &SiteProfile| [it.objects, it.reads, it.writes].map(|n| n.to_string());
        let types = profile.types();
        let lines = types.iter().map(|sum| (counts(sum), sum.type_name.clone()));
        self.table("Objects by type", COUNTS, "type", lines);
        let sites = profile.sites.iter();
        let lines =
            sites.map(|site| (counts(site), format!("{} at {}", site.type_name, site.site)));
        self.table("Objects by allocation site", COUNTS, "site", lines);

        let lines = profile.top.iter().map(|object| {
            let counts = [object.id, object.reads, object.writes].map(|n| n.to_string());
            (counts, format!("{} at {}", object.type_name, object.site))
        });
        self.table("Busiest objects", ["id", "reads", "writes"], "site", lines);

        let fields = profile.fields();
        let lines = fields.iter().map(|(name, field)| {
            ([field.reads, field.writes].map(|count| count.to_string()), name.clone())
        });
        self.table("Fields", ["reads", "writes"], "field", lines);
        let unread = fields.iter().filter(|(_, field)| field.reads == 0 && field.writes > 0);
        let lines = unread.map(|(name, field)| ([field.writes.to_string()], name.clone()));
        // A copy reads many offsets of a block, and is counted only at the first.
        let has_blocks = fields.iter().any(|(name, _)| name.starts_with("offset "));
        let caveat = if has_blocks { ", unless by a copy, a wider load or the host" } else { "" };
        self.table(&format!("Fields written but never read{caveat}"), ["writes"], "field", lines);
    }

    fn stack(&mut self, profile: &StackProfile) {
        let StackProfile { samples, seconds, .. } = *profile;
        let rate = if seconds > 0.0 { samples as f64 / seconds } else { 0.0 };
        let title = format!("Stack: {samples} samples in {seconds:.3} s, {rate:.0} a second");
        let share = |count: u64| format!("{:.1}%", 100.0 * count as f64 / samples as f64);
        let functions = profile.functions().into_iter();
        let lines = functions.map(|(name, counts)| (counts.map(share), name.to_string()));
        self.table(&title, ["self", "total"], "function", lines);
    }

    fn instructions(&mut self, profile: &InstructionProfile) {
        const KINDS: [&str; 6] = ["spills", "reloads", "moves", "prologues", "checks", "calls"];
        let share =
            |count: u64, of: u64| format!("{:.1}%", 100.0 * count as f64 / of.max(1) as f64);
        let lines = |counts: &BTreeMap<String, u64>| {
            let mut counts: Vec<_> = counts.clone().into_iter().collect();
            counts.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
            counts
                .into_iter()
                .map(|(name, count)| ([count.to_string(), share(count, profile.total)], name))
        };
        let title =
            format!("Instructions: {}, by the function that they were written in", profile.total);
        self.table(&title, ["count", "share"], "function", lines(&profile.functions));
        self.table(
            "Instructions of generated code, by kind",
            ["count", "share"],
            "kind",
            lines(&profile.kinds),
        );

        let mut compiled: Vec<_> = profile
            .compiled
            .iter()
            .map(|(name, kinds)| (kinds.values().sum::<u64>(), name, kinds))
            .collect();
        compiled.sort_by_key(|&(total, ..)| std::cmp::Reverse(total));
        let lines = compiled.into_iter().map(|(total, name, kinds)| {
            let [a, b, c, d, e, f] =
                KINDS.map(|kind| share(kinds.get(kind).copied().unwrap_or(0), total));
            ([total.to_string(), a, b, c, d, e, f], name.clone())
        });
        let [a, b, c, d, e, f] = KINDS;
        self.table(
            "Compiled functions, with what was inlined into them",
            ["count", a, b, c, d, e, f],
            "function",
            lines,
        );
    }

    /// Figures, then a name, which can be of any length and so comes last.
    fn table<const N: usize>(
        &mut self,
        title: &str,
        headings: [&str; N],
        name_heading: &str,
        mut lines: impl Iterator<Item = ([String; N], String)>,
    ) {
        let mut shown: Vec<_> = lines.by_ref().take(self.top).collect();
        let gap = if self.text.is_empty() { "" } else { "\n" };
        let _ = writeln!(self.text, "{gap}{title}");
        if shown.is_empty() {
            self.text += "  none\n";
        } else if N > 0 {
            shown.insert(0, (headings.map(String::from), name_heading.into()));
        }
        let widths: [usize; N] = std::array::from_fn(|column| {
            shown.iter().map(|(figures, _)| figures[column].len()).max().unwrap_or(0)
        });
        for (figures, name) in &shown {
            for (figure, width) in figures.iter().zip(widths) {
                let _ = write!(self.text, "  {figure:>width$}");
            }
            let _ = writeln!(self.text, "  {}", printable(name));
        }
        match lines.count() {
            0 => {}
            more => drop(writeln!(self.text, "  and {more} more (--top all)")),
        }
    }
}
