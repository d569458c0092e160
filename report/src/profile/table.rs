//! A profile as tables, which the terminal and the page both show.

use std::collections::BTreeMap;
use std::fmt::Write;

use super::{InstructionProfile, Measure, ObjectProfile, Profile, SiteProfile, StackProfile};
use crate::printable;
use serde::Serialize;

/// A table with columns of figures and one column of names. The names come last, since they can
/// have any length.
#[derive(Serialize)]
pub(super) struct Table {
    title: String,
    /// The headings of the figures, followed by that of the name.
    headings: Vec<&'static str>,
    pub rows: Vec<Row>,
    /// The number of rows before `rows` was truncated.
    count: usize,
}

#[derive(Serialize)]
pub(super) struct Row {
    figures: Vec<String>,
    name: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    source: String,
    /// The file and line that the row counts, by which the page links it to the hot code.
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<(String, u32)>,
}

pub(super) fn all(profile: &Profile) -> Vec<Table> {
    let mut page = Tables { profile, tables: Vec::new() };
    if let (Some(executed), Some(others)) = (&profile.executed, &profile.not_executed) {
        let all = executed.len() + others.len();
        for (title, names) in [("Executed", executed), (page.never_executed(), others)] {
            let title = format!("{title}: {} of {all} functions", names.len());
            page.table(&title, [], "function", names.iter().map(|name| ([], name.clone())));
        }
    }
    page.coverage();
    if let Some(calls) = &profile.calls {
        let title = format!("Calls: {} to {} functions", calls.values().sum::<u64>(), calls.len());
        let mut calls: Vec<_> = calls.iter().collect();
        calls.sort_by_cached_key(|&(_, count)| std::cmp::Reverse(count));
        let lines = calls.into_iter().map(|(name, count)| ([count.to_string()], name.clone()));
        page.table(&title, ["calls"], "function", lines);
    }
    profile.objects.iter().for_each(|objects| page.objects(objects));
    profile.stack.iter().for_each(|stack| page.stack(stack));
    profile.instructions.iter().for_each(|instructions| page.instructions(instructions));
    page.tables
}

struct Tables<'a> {
    profile: &'a Profile,
    tables: Vec<Table>,
}

impl Tables<'_> {
    /// Code that an incomplete run has not reached may well run later.
    fn never_executed(&self) -> &'static str {
        if self.profile.incomplete.is_some() { "Not executed so far" } else { "Never executed" }
    }

    fn coverage(&mut self) {
        let profile = self.profile;
        let (Some(ran), Some(others)) = (&profile.executed_lines, &profile.not_executed_lines)
        else {
            return;
        };
        let [executed, never] =
            [ran, others].map(|files| files.values().map(Vec::len).sum::<usize>());
        let files = ran.iter().zip(others.values()).map(|((file, ran), others)| {
            ([ran.len(), ran.len() + others.len()].map(|count| count.to_string()), file.clone())
        });
        self.table(
            &format!("Executed: {executed} of {} lines", executed + never),
            ["ran", "of"],
            "file",
            files,
        );
        let lines =
            others.iter().flat_map(|(file, lines)| lines.iter().map(move |&line| (file, line)));
        let rows = lines.map(|(file, line)| Row {
            figures: Vec::new(),
            name: format!("{file}:{line}"),
            source: profile.excerpt(file, line).into(),
            line: None,
        });
        self.add(
            &format!("{}: {never} of {} lines", self.never_executed(), executed + never),
            vec!["line"],
            rows.collect(),
        );
    }

    /// Adds the table of a measure by source line, unless the program has no source lines.
    fn lines(&mut self, title: &str, measure: Measure, total: u64) {
        let profile = self.profile;
        let mut lines: Vec<_> = profile
            .lines
            .iter()
            .filter_map(|line| Some((*line.counts.get(&measure)?, line)))
            .collect();
        lines.sort_by_cached_key(|&(count, _)| std::cmp::Reverse(count));
        let rows = lines.iter().map(|&(count, line)| Row {
            figures: vec![count.to_string(), share(count, total)],
            name: format!("{}:{} in {}", line.file, line.line, line.function),
            source: profile.excerpt(&line.file, line.line).into(),
            line: Some((line.file.clone(), line.line)),
        });
        if !lines.is_empty() {
            self.add(title, vec![measure.name(), "share", "line"], rows.collect());
        }
    }

    fn objects(&mut self, profile: &ObjectProfile) {
        const COUNTS: [&str; 3] = ["objects", "reads", "writes"];
        let counts = |it: &SiteProfile| [it.objects, it.reads, it.writes].map(|n| n.to_string());
        let labels = &self.profile.site_labels;
        let made_at =
            |ty: &str, site: &String| format!("{ty} at {}", labels.get(site).unwrap_or(site));
        let types = profile.types();
        let lines = types.iter().map(|sum| (counts(sum), sum.type_name.clone()));
        self.table("Objects by type", COUNTS, "type", lines);
        self.lines("Objects by line", Measure::Objects, types.iter().map(|sum| sum.objects).sum());
        let sites = profile.sites.iter();
        let lines = sites.map(|site| (counts(site), made_at(&site.type_name, &site.site)));
        self.table("Objects by allocation site", COUNTS, "site", lines);

        let lines = profile.top.iter().map(|object| {
            let counts = [object.id, object.reads, object.writes].map(|n| n.to_string());
            (counts, made_at(&object.type_name, &object.site))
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
        let never =
            if self.profile.incomplete.is_some() { "not read so far" } else { "never read" };
        self.table(&format!("Fields written but {never}{caveat}"), ["writes"], "field", lines);
    }

    fn stack(&mut self, profile: &StackProfile) {
        let StackProfile { samples, seconds, .. } = *profile;
        let rate = if seconds > 0.0 { samples as f64 / seconds } else { 0.0 };
        let title = format!("Stack: {samples} samples in {seconds:.3} s, {rate:.0} a second");
        let functions = profile.functions().into_iter();
        let lines = functions
            .map(|(name, counts)| (counts.map(|count| share(count, samples)), name.to_string()));
        self.table(&title, ["self", "total"], "function", lines);
        self.lines(
            "Samples by line, with what libraries and the runtime did for it",
            Measure::Samples,
            samples,
        );
    }

    fn instructions(&mut self, profile: &InstructionProfile) {
        const KINDS: [&str; 6] = ["spills", "reloads", "moves", "prologues", "checks", "calls"];
        let lines = |counts: &BTreeMap<String, u64>| {
            let mut counts: Vec<_> = counts.clone().into_iter().collect();
            counts.sort_by_cached_key(|&(_, count)| std::cmp::Reverse(count));
            counts
                .into_iter()
                .map(|(name, count)| ([count.to_string(), share(count, profile.total)], name))
        };
        let title = format!(
            "Instructions: {}, without compiling, by the function that they were written in",
            profile.total
        );
        self.table(&title, ["count", "share"], "function", lines(&profile.functions));
        self.lines("Instructions by line", Measure::Instructions, profile.total);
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
        compiled.sort_by_cached_key(|&(total, ..)| std::cmp::Reverse(total));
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

    fn table<const N: usize>(
        &mut self,
        title: &str,
        headings: [&'static str; N],
        name_heading: &'static str,
        lines: impl Iterator<Item = ([String; N], String)>,
    ) {
        let rows = lines.map(|(figures, name)| Row {
            figures: figures.into(),
            name,
            source: String::new(),
            line: None,
        });
        self.add(title, [&headings[..], &[name_heading]].concat(), rows.collect());
    }

    fn add(&mut self, title: &str, headings: Vec<&'static str>, rows: Vec<Row>) {
        self.tables.push(Table { title: title.into(), headings, count: rows.len(), rows });
    }
}

fn share(count: u64, of: u64) -> String {
    format!("{:.1}%", 100.0 * count as f64 / of.max(1) as f64)
}

impl Table {
    pub fn render(&self, top: usize) -> String {
        let (name, figures) = self.headings.split_last().expect("the name has a heading");
        let heading = Row {
            figures: figures.iter().map(|&it| it.into()).collect(),
            name: name.to_string(),
            source: String::new(),
            line: None,
        };
        let has_heading = !figures.is_empty() && self.count > 0;
        let shown: Vec<_> =
            has_heading.then_some(&heading).into_iter().chain(self.rows.iter().take(top)).collect();
        let width =
            |column: usize| shown.iter().map(|row| row.figures[column].len()).max().unwrap_or(0);
        let widths: Vec<_> = (0..figures.len()).map(width).collect();
        let mut text = format!("{}\n{}", self.title, if self.count == 0 { "  none\n" } else { "" });
        for Row { figures, name, source, .. } in shown {
            for (figure, width) in figures.iter().zip(&widths) {
                _ = write!(text, "  {figure:>width$}");
            }
            let separator = if source.is_empty() { "" } else { "  | " };
            _ = writeln!(
                text,
                "  {}{separator}{}",
                printable(name),
                printable(&source.replace('\t', " "))
            );
        }
        if self.count > top {
            _ = writeln!(text, "  and {} more (--top all)", self.count - top);
        }
        text
    }
}
