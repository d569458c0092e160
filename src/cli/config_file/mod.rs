//! Configuration files, which hold the compiler's options in TOML under the names of their flags.
//!
//! A file is read into flags, and the command line's own parser takes those. So each option is defined
//! once, and means the same in both places.

mod read;
mod write;

pub use read::read;
pub use write::{defaults, write};

use super::compiler_args::CompilerArgs;
use super::run_args::ConfigArgs;
use crate::Registry;
use anyhow::Result;
use clap::parser::ValueSource;
use clap::{ArgMatches, Args, Command, FromArgMatches};
use std::ffi::OsString;
use std::path::PathBuf;

/// The version of the format.
const VERSION: u32 = 1;
/// The options of a run that a file can hold, beside the compiler's.
const TIER_OPTIONS: [&str; 4] = ["tier", "compile-threshold", "head-start", "tier-up"];
/// The options whose values are `NAME=N`, which a file can write as a table.
const TABLES: [&str; 2] = ["inline-limit", "pass-option"];
/// The options that name a file, which is looked for from the configuration file's folder.
const PATHS: [&str; 4] = ["compile-command-file", "directives", "log-compilation", "profile-use"];

/// One use of a long option.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Flag {
    pub name: String,
    /// A switch has none.
    pub value: Option<OsString>,
}

impl Flag {
    pub fn new(name: &str, value: impl Into<OsString>) -> Flag {
        Flag { name: name.into(), value: Some(value.into()) }
    }

    /// Reads `--NAME=VALUE` or `--NAME`.
    pub fn of_word(word: &str) -> Flag {
        let word = word.trim_start_matches('-');
        word.split_once('=')
            .map_or(Flag { name: word.into(), value: None }, |(name, value)| Flag::new(name, value))
    }

    pub fn word(&self) -> OsString {
        let mut word = OsString::from(format!("--{}", self.name));
        self.value.iter().for_each(|value| word.extend(["=".as_ref(), value.as_os_str()]));
        word
    }

    /// The long options of `command` that the command line gives, each value by itself.
    pub fn given(command: &Command, matches: &ArgMatches) -> Vec<Flag> {
        let mut flags = Vec::new();
        for (arg, name) in command.get_arguments().filter_map(|arg| Some((arg, arg.get_long()?))) {
            let id = arg.get_id().as_str();
            if !matches.try_contains_id(id).unwrap_or(false)
                || matches.value_source(id) != Some(ValueSource::CommandLine)
            {
                continue;
            }
            let values = Vec::from_iter(matches.get_raw(id).into_iter().flatten());
            match arg.get_action() {
                clap::ArgAction::Append => {
                    flags.extend(values.into_iter().map(|value| Flag::new(name, value)))
                }
                clap::ArgAction::Set => flags.push(Flag::new(name, values.join(",".as_ref()))),
                _ => flags.push(Flag { name: name.into(), value: None }),
            }
        }
        flags
    }

    /// Whether a configuration file can hold it.
    pub fn is_configurable(&self) -> bool {
        keys().contains(&self.name)
    }

    fn text(&self) -> &str {
        self.value.as_ref().and_then(|value| value.to_str()).unwrap_or_default()
    }

    /// Whether `other` would undo this flag, even though this one comes later. Between two uses of one
    /// option, the later wins by itself.
    fn conflicts_with(&self, other: &Flag) -> bool {
        let [ours, theirs] =
            [self, other].map(|flag| flag.text().split('=').next().unwrap_or_default());
        let pass = |place: &str| place.split('#').next().map(String::from);
        match (&*self.name, &*other.name) {
            ("enable-pass", "disable-pass") if ours.contains('#') && theirs.contains('#') => {
                ours == theirs
            }
            ("enable-pass", "disable-pass") => pass(ours) == pass(theirs),
            ("disable-pass", "enable-pass") => {
                ours == theirs || pass(theirs).as_deref() == Some(ours)
            }
            // The places of another pipeline have other numbers.
            ("opt-level" | "passes", "disable-pass" | "enable-pass" | "pass-option")
                if theirs.contains('#') =>
            {
                true
            }
            ("passes", "disable-pass") => {
                self.text().split([',', '(']).any(|listed| pass(listed) == pass(theirs))
            }
            ("opt-level", "passes") => true,
            ("inline-limit", "pass-option") => {
                theirs.split_once('.').is_some_and(|(place, limit)| {
                    pass(place).as_deref() == Some("inline") && limit == ours
                })
            }
            ("tier", "compile-threshold" | "head-start") => ours != "adaptive",
            ("compile-threshold" | "head-start", "tier") => theirs != "adaptive",
            ("backend-opt" | "regalloc", "backend") => true,
            _ => false,
        }
    }
}

/// The keys of a file.
fn keys() -> Vec<String> {
    let compiler = CompilerArgs::augment_args(Command::new(""));
    let names =
        compiler.get_arguments().filter_map(|arg| arg.get_long()).filter(|&name| name != "config");
    names.chain(TIER_OPTIONS).map(String::from).collect()
}

/// The parser of the options that compile and run.
pub fn parser() -> Command {
    ConfigArgs::augment_args(Command::new("tare").no_binary_name(true).args_override_self(true))
}

/// The options that these flags give.
pub fn parse<'a>(flags: impl IntoIterator<Item = &'a Flag>) -> Result<ConfigArgs, clap::Error> {
    ConfigArgs::from_arg_matches(&parser().try_get_matches_from(flags.into_iter().map(Flag::word))?)
}

/// The flags that the `--config` of a command adds. They go before the command's own.
pub fn flags_for(
    command: &Command,
    matches: &ArgMatches,
    registry: &Registry,
) -> Result<Vec<Flag>> {
    let Ok(Some(path)) = matches.try_get_one::<PathBuf>("config") else { return Ok(Vec::new()) };
    let given = Flag::given(command, matches);
    // Some commands take the options of a run only with `--run`.
    let runs = !matches!(matches.try_get_one::<bool>("run"), Ok(Some(false)));
    let applies = |flag: &Flag| {
        command.get_arguments().any(|arg| arg.get_long() == Some(&flag.name))
            && (runs || !TIER_OPTIONS.contains(&&*flag.name))
            && !given.iter().any(|own| own.conflicts_with(flag))
    };
    Ok(read(path, &registry.config())?.into_iter().filter(applies).collect())
}
