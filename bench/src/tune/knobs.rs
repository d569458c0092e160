//! The space that is searched: which flags can change, and to what.

use super::Aim;
use crate::Error;
use std::collections::BTreeSet;
use std::sync::Arc;
use tare_ir::Module;
use tare_jit::{Backend, Config, Tier};
use tare_passes::{CodegenOpt, InlineLimits, PassOption};

/// The options that a search changes.
pub const TUNED_OPTIONS: [&str; 6] = [
    "disable-pass",
    "enable-pass",
    "pass-option",
    "inline-limit",
    "compile-threshold",
    "head-start",
];
/// The limits that a search keeps to, so that no trial's compile explodes: this many times the default.
const MOST_GROWTH: u32 = 64;

/// The flags in which a configuration differs from the defaults, such as `--inline-limit=small=48`.
#[derive(
    Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize,
)]
pub struct Setting(BTreeSet<String>);

impl Setting {
    /// Its flags, in the order in which to give them: a value for one place of a pass follows that for all.
    pub fn lines(&self) -> Vec<&String> {
        let mut lines = Vec::from_iter(&self.0);
        lines.sort_by_key(|line| line.contains('#'));
        lines
    }

    /// The same with this flag, in place of any other number for its option.
    #[must_use]
    pub fn with(&self, line: &str) -> Setting {
        let others = self.0.iter().filter(|other| split(other).0 != split(line).0);
        Setting(others.cloned().chain([line.into()]).collect())
    }

    /// The same without this flag.
    #[must_use]
    pub fn without(&self, line: &str) -> Setting {
        Setting(self.0.iter().filter(|other| *other != line).cloned().collect())
    }
}

impl std::fmt::Display for Setting {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let lines = Vec::from_iter(self.lines().into_iter().map(String::as_str));
        f.write_str(&if lines.is_empty() { "the defaults".into() } else { lines.join(" ") })
    }
}

/// What a flag sets, and its number if it ends in one.
fn split(line: &str) -> (&str, Option<u32>) {
    let numbered = line
        .rsplit_once('=')
        .and_then(|(name, number)| Some((name, Some(number.trim().parse().ok()?))));
    numbered.filter(|(name, _)| !name.ends_with("-pass")).unwrap_or((line, None))
}

/// One thing that a search can change.
#[derive(Clone, Debug)]
pub struct Knob {
    /// The flag, without any number.
    pub(super) flag: String,
    /// For a number, its default and its range.
    pub(super) number: Option<(u32, std::ops::RangeInclusive<u32>)>,
}

impl Knob {
    pub(super) fn switch(flag: String) -> Knob {
        Knob { flag, number: None }
    }

    pub(super) fn number(flag: String, default: u32, least: u32, most: u32) -> Knob {
        Knob {
            flag,
            number: Some((default, least..=most.min(default.max(1).saturating_mul(MOST_GROWTH)))),
        }
    }

    /// `setting` with the switch flipped, or the number scaled by `factor`. `None` if that is out of range.
    pub(super) fn turned(&self, setting: &Setting, factor: f64) -> Option<Setting> {
        let line = setting.0.iter().find(|line| split(line).0 == self.flag);
        let Some((default, range)) = &self.number else {
            return (factor > 1.0)
                .then(|| line.map_or(setting.with(&self.flag), |line| setting.without(line)));
        };
        let old = line.and_then(|line| split(line).1).unwrap_or(*default);
        let scaled = if factor > 1.0 {
            (f64::from(old) * factor).ceil().max(1.0)
        } else {
            f64::from(old) * factor
        };
        let new = (scaled as u32).clamp(*range.start(), *range.end());
        let line = format!("{}={new}", self.flag);
        (new != old).then(|| {
            if new == *default { setting.with(&line).without(&line) } else { setting.with(&line) }
        })
    }
}

/// Whether two settings differ in when functions are compiled, or with what feedback. A replay cannot show
/// what that changes.
pub(super) fn differ_in_tiering(a: &Setting, b: &Setting) -> bool {
    a.0.symmetric_difference(&b.0).any(|line| {
        ["--compile-threshold", "--head-start"].contains(&split(line).0)
            || *line == format!("--disable-pass={}", CodegenOpt::Feedback.name())
    })
}

/// The knobs that some of the programs have, the likeliest to gain first. Each comes with its configuration
/// without any tuned option.
pub fn knobs(programs: &[(Config, Arc<Module>)], aim: Aim) -> Result<Vec<Knob>, Error> {
    let (mut tiers, mut passes, mut limits, mut options, mut places, mut back_end) =
        <(Vec<_>, Vec<_>, Vec<_>, Vec<_>, Vec<_>, Vec<_>)>::default();
    for (config, module) in programs {
        // The least compiling, and the least code, would come of never optimizing.
        if config.tier == Tier::Adaptive
            && config.has_baseline(module)
            && matches!(aim, Aim::Whole | Aim::Run)
        {
            tiers.push(Knob::number(
                "--compile-threshold".into(),
                config.compile_threshold,
                100,
                u32::MAX,
            ));
            tiers.push(Knob::number("--head-start".into(), config.head_start, 1, 4096));
            back_end.push(Knob::switch(format!("--disable-pass={}", CodegenOpt::Feedback.name())));
        }
        let pipeline = config.pipeline(Some(module)).map_err(Error::refused)?;
        let steps = &pipeline.steps()[..pipeline.steps().len() - 1];
        for pass in config.registry.passes() {
            let name = pass.name();
            let own = Vec::from_iter(steps.iter().filter(|step| step.pass().name() == name));
            if own.is_empty() && !pipeline.leaves_out(name) {
                continue;
            }
            passes.push(Knob::switch(format!(
                "--{}-pass={name}",
                if own.is_empty() { "enable" } else { "disable" }
            )));
            let exact =
                |label: &str| if label.contains('#') { label.into() } else { format!("{label}#1") };
            places.extend(
                own.iter()
                    .filter(|_| own.len() > 1)
                    .map(|step| Knob::switch(format!("--disable-pass={}", exact(step.label())))),
            );
            if pass.options() == InlineLimits::OPTIONS {
                let all = config.options.limits.describe().into_iter();
                limits.extend(all.map(|(name, value, _)| {
                    Knob::number(format!("--inline-limit={name}"), value, 0, PassOption::MAX)
                }));
            } else {
                options.extend(pass.options().iter().map(|it| {
                    Knob::number(
                        format!("--pass-option={name}.{}", it.name()),
                        it.default(),
                        0,
                        it.most(),
                    )
                }));
            }
        }
        let is_direct = config.usual_backend() == Backend::Direct;
        let opts = pipeline
            .codegen_opts()
            .iter()
            .filter(|opt| **opt != CodegenOpt::Feedback && (is_direct || !opt.is_direct_only()));
        back_end.extend(opts.map(|opt| Knob::switch(format!("--disable-pass={}", opt.name()))));
    }
    let mut seen = BTreeSet::new();
    Ok([tiers, limits, passes, back_end, options, places]
        .concat()
        .into_iter()
        .filter(|knob| seen.insert(knob.flag.clone()))
        .collect())
}
