//! `--vary`: each value is tried as if it had been added to the command line.

use std::ffi::OsString;
use std::str::FromStr;

use anyhow::{Result, bail};
use clap::{Arg, Args, Parser};
use tare_passes::Control;
use tare_passes::OptionsError;
use tare_report::Params;

use crate::cli::compiler_args::CompilerArgs;
use crate::cli::output::Usage;
use crate::cli::run_args::RunArgs;
use crate::cli::{Cli, Command, command_first};

/// These choose the program or what is said about it, not how it is compiled or run.
const FIXED: &[&str] = &[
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

/// The command line with one value of each varied option.
pub struct Choice {
    pub params: Params,
    pub compiler: CompilerArgs,
    pub run: Option<RunArgs>,
}

/// Every combination of values, the last option changing fastest.
pub fn choices(varied: &[Vary], executes: bool) -> Result<Vec<Choice>> {
    let mut known = CompilerArgs::augment_args(clap::Command::new(""));
    if executes {
        known = RunArgs::augment_args(known);
    }
    let (mut combinations, mut seen) = (vec![(Params::new(), vec![])], vec![]);
    for vary in varied {
        let arg = find(&known, &vary.option)?;
        if seen.contains(&arg.get_id()) {
            bail!(Usage(format!("`{}` is varied twice", vary.option)));
        }
        seen.push(arg.get_id());
        let mut longer = vec![];
        for (params, words) in &combinations {
            for value in &vary.values {
                let (mut params, mut words) = (params.clone(), words.clone());
                params.insert(vary.option.clone(), value.clone());
                words.extend(word(arg, value)?);
                longer.push((params, words));
            }
        }
        combinations = longer;
    }
    combinations.into_iter().map(|(params, words)| choose(params, words)).collect()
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

/// What to add to the command line; nothing for a switch that is off, or a list that is empty.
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

fn choose(params: Params, words: Vec<OsString>) -> Result<Choice> {
    let mut args = command_first(std::env::args_os().collect());
    let end = args.iter().take_while(|&arg| arg != "--").count();
    args.splice(end..end, words);
    let parsed = Cli::try_parse_from(args).map_err(|error| Usage(error.to_string()))?;
    let Command::Bench(bench) = parsed.command else {
        unreachable!("options do not change the command")
    };
    let (compiler, run) =
        bench.benchmark.variable_args().expect("a benchmark that measures also compiles");
    Ok(Choice { params, compiler, run })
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
