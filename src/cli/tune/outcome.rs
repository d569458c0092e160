//! What a search found, as a report, a configuration file and a page.

use super::saved::Fault;
use super::workload::Workload;
use crate::cli::config_file::{self, Flag};
use std::time::Duration;
use tare_bench::tune::{Aim, Confirmation, Finding, Group, Setting, State};
use tare_report::{TrialPoint, tuning_page};

pub struct Outcome {
    pub state: State,
    /// For each line of the best setting, the cost without it divided by the cost with it.
    pub gains: Vec<(String, f64)>,
    /// There is none if the search was interrupted.
    pub confirmation: Option<Confirmation>,
    pub faults: Vec<Fault>,
    pub elapsed: Duration,
}

fn percent(ratio: f64) -> String {
    format!("{:+.1}%", 100.0 * (ratio - 1.0))
}

impl Outcome {
    fn doubt(&self) -> Option<&String> {
        self.confirmation.as_ref()?.doubt.as_ref()
    }

    fn recommended<'a>(&'a self, workload: &'a Workload) -> &'a Setting {
        if self.doubt().is_some() { &workload.start } else { &self.state.best }
    }

    /// What a line of the best setting buys.
    fn worth(&self, line: &str) -> String {
        match self.gains.iter().find(|(known, _)| known == line) {
            Some((_, gain)) if *gain < 1.0 => format!("{} without it, but slower", percent(*gain)),
            Some((_, gain)) if gain.is_finite() => format!("{} without it", percent(*gain)),
            Some(_) => "a program misbehaves without it".into(),
            None => String::new(),
        }
    }

    /// The winner's cost against the start's, on each group of inputs.
    fn findings(&self, workload: &Workload) -> Vec<String> {
        let unit = if workload.command.aim == Aim::Size { "bytes" } else { "instructions" };
        let line = |Finding { group, clock, exact }: &Finding| {
            let inputs =
                Vec::from_iter(workload.of(*group).map(|(_, input)| input.to_string())).join(", ");
            let clock = clock.as_ref().map(|ratio| {
                let interval = ratio
                    .low
                    .zip(ratio.high)
                    .map(|(low, high)| format!(" ({} to {})", percent(low), percent(high)));
                format!("time {}{}", percent(ratio.score), interval.unwrap_or_default())
            });
            let figures = Vec::from_iter(
                exact.map(|ratio| format!("{unit} {}", percent(ratio))).into_iter().chain(clock),
            );
            format!(
                "{} on {inputs}: {}",
                if *group == Group::Tuned { "tuned" } else { "checked" },
                figures.join(", ")
            )
        };
        self.confirmation.iter().flat_map(|it| &it.findings).map(line).collect()
    }

    fn verdict(&self, workload: &Workload) -> String {
        let start = if workload.start == Setting::default()
            && !workload.fixed.iter().any(Flag::is_configurable)
        {
            "the defaults"
        } else {
            "the options that it started from"
        };
        let Some(Confirmation { findings, doubt }) = &self.confirmation else {
            return "The search was interrupted. This is its best so far, and is not confirmed."
                .into();
        };
        if let Some(doubt) = doubt {
            return format!("Nothing is surely better, since {doubt}. Keep {start}.");
        }
        let mut clocks = findings.iter().filter_map(|finding| finding.clock.as_ref());
        let verdict = match clocks.all(|ratio| ratio.high.is_some_and(|high| high < 1.0)) {
            true => format!("This is surely better than {start}."),
            false => format!(
                "This runs fewer instructions than {start}. The clock neither shows that gain for sure, nor contradicts it."
            ),
        };
        verdict + if findings.len() > 1 { "" } else { " --check would try it on other inputs." }
    }

    pub fn report(&self, workload: &Workload) -> String {
        let (State { trials, skipped, refused, is_finished, best, .. }, command) =
            (&self.state, workload.command);
        let mut lines = vec![format!(
            "{} trials so far, and {skipped} changes that left the code as it was; this run took {}s.",
            trials.len(),
            self.elapsed.as_secs()
        )];
        lines.extend((!refused.is_empty()).then(|| {
            format!("The clock refused {} of the trials, whatever their counts.", refused.len())
        }));
        lines.extend(self.faults.iter().map(|(_, report)| report.clone()));
        if *best != workload.start {
            lines.push(format!("\nThe best setting for `{}`:", command.aim_name()));
            lines.extend(
                best.lines()
                    .into_iter()
                    .map(|line| format!("  {line:44} {}", self.worth(line)).trim_end().into()),
            );
            lines.extend(best.lines().is_empty().then(|| format!("  {best}")));
        }
        let findings = self.findings(workload);
        let timed =
            if command.aim == Aim::Size { "" } else { ", timed in new runs, with 99% intervals" };
        lines.extend((!findings.is_empty()).then(|| format!("\nAgainst the start{timed}:")));
        lines.extend(findings.iter().map(|finding| format!("  {finding}")));
        lines.push(format!("\n{}\nWrote {}.", self.verdict(workload), command.output.display()));
        lines.extend(
            (!is_finished)
                .then(|| "The search has more to try; run the same command to go on.".into()),
        );
        lines.join("\n")
    }

    pub fn file(&self, workload: &Workload) -> String {
        let tuned = Vec::from_iter(workload.of(Group::Tuned).map(|(_, input)| input.to_string()))
            .join(", ");
        let mut heading = vec![
            format!("Written by `tare tune --for {}` on {tuned}.", workload.command.aim_name()),
            self.verdict(workload),
        ];
        heading.extend(self.findings(workload).into_iter().filter(|_| self.doubt().is_none()));
        let fixed = workload
            .fixed
            .iter()
            .filter(|flag| flag.is_configurable())
            .map(|flag| (flag.clone(), String::new()));
        let worth = |line| if self.doubt().is_some() { String::new() } else { self.worth(line) };
        let tuned = self
            .recommended(workload)
            .lines()
            .into_iter()
            .map(|line| (Flag::of_word(line), worth(line)));
        config_file::write(&heading.join("\n"), &Vec::from_iter(fixed.chain(tuned)))
    }

    pub fn page(&self, workload: &Workload) -> String {
        let points = self.state.trials.iter().filter_map(|(setting, costs)| {
            let costs = costs.as_ref()?;
            let (is_start, is_best) = (*setting == workload.start, *setting == self.state.best);
            Some(TrialPoint {
                options: setting.to_string(),
                aim: costs.aim,
                compile: costs.compile,
                run: costs.run,
                is_start,
                is_best,
            })
        });
        let unit = if workload.command.prof.is_some() { "instr" } else { "ns" };
        tuning_page(workload.command.aim_name(), unit, &self.report(workload), points.collect())
    }
}
