//! `--vary`: each value changes a copy of the configuration, as its option would.

use std::ffi::OsString;
use std::str::FromStr;

use anyhow::{Result, bail};
use clap::{Arg, Args, FromArgMatches};
use tare_bench::Variant;
use tare_jit::Config;
use tare_passes::{Control, OptionsError};

use crate::cli::compiler_args::{CompilerArgs, set};
use crate::cli::output::Usage;
use crate::cli::run_args::{ConfigArgs, RunArgs};

/// The options that cannot be varied. They choose the program or the diagnostics, and not how the
/// program is compiled or run.
const FIXED: &[&str] = &[
    "config",
    "invoke",
    "preload",
    "timeout",
    "print-inlining",
    "print-compilation",
    "time-passes",
    "remarks",
    "log-compilation",
];

/// One option, and the values to try.
#[derive(Clone)]
pub struct Vary {
    pub option: String,
    pub values: Vec<String>,
}

/// Makes a variant of `base` for every combination of the values, with the last option changing
/// fastest. `compiler` and `run` are the options that `base` was made from; `run` is `None` if the
/// benchmark runs no program.
pub fn variants(
    base: Config,
    varied: &[Vary],
    compiler: &CompilerArgs,
    run: Option<&RunArgs>,
) -> Result<Vec<Variant>> {
    let parser = ConfigArgs::augment_args(clap::Command::new("--vary").no_binary_name(true));
    let known = if run.is_some() {
        parser.clone()
    } else {
        CompilerArgs::augment_args(clap::Command::new(""))
    };
    let (mut variants, mut seen) = (vec![(Variant::new(base), vec![])], vec![]);
    for vary in varied {
        let is_of_pass = vary.option.contains('.');
        let arg = find(&known, if is_of_pass { "pass-option" } else { &vary.option })?;
        let id = if is_of_pass { &vary.option } else { arg.get_id().as_str() };
        if seen.contains(&id) {
            bail!(Usage(format!("`{}` is varied twice", vary.option)));
        }
        seen.push(id);
        for (variant, changes) in std::mem::take(&mut variants) {
            for value in &vary.values {
                let spelled =
                    if is_of_pass { format!("{}={value}", vary.option) } else { value.clone() };
                let parsed = parser.clone().try_get_matches_from(word(arg, &spelled)?);
                let change = parsed.and_then(|parsed| ConfigArgs::from_arg_matches(&parsed));
                let (change, mut variant) =
                    (change.map_err(|error| Usage(error.to_string()))?, variant.clone());
                change.compiler.apply(&mut variant.config)?;
                change.run.apply(&mut variant.config, &[])?;
                variant.params.insert(vary.option.clone(), value.clone());
                variants.push((variant, [&changes[..], &[change]].concat()));
            }
        }
    }
    for (Variant { config, .. }, changes) in &mut variants {
        // `--compile-threshold` chooses the tier only if no option names one.
        let named =
            changes.iter().map(|change| &change.run).chain(run).find(|args| args.tier.is_some());
        set(&mut config.tier, named.and_then(RunArgs::tier));
        changes
            .iter()
            .map(|change| &change.compiler)
            .chain([compiler])
            .try_for_each(|args| args.check(config))?;
        changes.iter().map(|change| &change.run).chain(run).for_each(|args| args.check(config));
    }
    Ok(variants.into_iter().map(|(variant, _)| variant).collect())
}

fn find<'a>(known: &'a clap::Command, option: &str) -> Result<&'a Arg, OptionsError> {
    let variable = || {
        known
            .get_arguments()
            .filter(|arg| arg.get_long().is_some_and(|long| !FIXED.contains(&long)))
    };
    let is_named = |arg: &&Arg| {
        arg.get_long() == Some(option)
            || arg.get_short().is_some_and(|short| option == short.to_string())
    };
    variable().find(is_named).ok_or_else(|| {
        OptionsError::unknown(
            "option to vary",
            option,
            &variable().filter_map(Arg::get_long).collect::<Vec<_>>(),
        )
    })
}

/// The command-line word that gives the option this value. It is `None` for a flag that is off or a
/// list that is empty.
fn word(arg: &Arg, value: &str) -> Result<Option<OsString>> {
    let long = arg.get_long().expect("only long options are varied");
    if long == "compile-command" && !["", "none"].contains(&value) {
        Control::default().add_command(&value.replace('+', ",")).map_err(|error| {
            Usage(format!(
                "in --vary a comma separates the values, so write a command's own as `+`, as in \
                 `--vary compile-command=none,dontinline+f`. Of `{value}`: {error}"
            ))
        })?;
    }
    let is_list = matches!(arg.get_action(), clap::ArgAction::Append);
    Ok(match (arg.get_action().takes_values(), value) {
        (true, "" | "none") if is_list => None,
        (true, _) => Some(format!("--{long}={}", value.replace('+', ",")).into()),
        (false, "on" | "true") => Some(format!("--{long}").into()),
        (false, "off" | "false") => None,
        (false, _) => bail!(Usage(format!("`--{long}` is a switch: vary it as {long}=off,on"))),
    })
}

impl FromStr for Vary {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (option, values) =
            text.split_once('=').ok_or("expected OPTION=A,B,C, such as inline=never,always")?;
        let values: Vec<String> = values.split(',').map(String::from).collect();
        match values.iter().enumerate().find(|&(place, value)| values[..place].contains(value)) {
            Some((_, value)) => Err(format!("`{value}` is there twice")),
            None => Ok(Self { option: option.trim_start_matches('-').into(), values }),
        }
    }
}
