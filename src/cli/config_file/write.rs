//! Writes flags as a configuration file.

use super::{Flag, PATHS, TABLES, VERSION, parser};
use std::collections::BTreeMap;
use tare_jit::Config;
use tare_passes::{InlineLimits, InlinePolicy};
use tare_report::printable;

/// A file with these flags, each followed by its comment unless that is empty.
pub fn write(heading: &str, flags: &[(Flag, String)]) -> String {
    let mut text =
        String::from_iter(heading.lines().map(|line| format!("# {}\n", printable(line))));
    text += &format!("version = {VERSION}\n");
    let mut by_key = BTreeMap::<_, Vec<_>>::new();
    for entry in flags {
        // All that follows a table's header is in that table.
        by_key.entry((TABLES.contains(&&*entry.0.name), &entry.0.name)).or_default().push(entry);
    }
    let parser = parser();
    for ((is_table, name), uses) in by_key {
        let is_list = |arg: &clap::Arg| {
            arg.get_long() == Some(name) && matches!(arg.get_action(), clap::ArgAction::Append)
        };
        if is_table {
            // A key can be there only once, and of two flags the later wins.
            let by_name = BTreeMap::from_iter(uses.iter().filter_map(|(flag, comment)| {
                flag.text()
                    .split_once('=')
                    .map(|(name, number)| (name.trim(), (number.trim(), comment)))
            }));
            text += &format!("\n[{name}]\n");
            for (name, (number, comment)) in by_name {
                text += &line(format!("{} = {}", key(name), value(number)), comment);
            }
        } else if parser.get_arguments().any(is_list) {
            text += &format!("{name} = [\n");
            uses.iter().for_each(|(flag, comment)| {
                text += &line(format!("    {},", value_of(flag)), comment)
            });
            text += "]\n";
        } else if let Some((flag, comment)) = uses.last() {
            text += &line(format!("{name} = {}", value_of(flag)), comment);
        }
    }
    text
}

fn line(entry: String, comment: &str) -> String {
    if comment.is_empty() { entry + "\n" } else { format!("{entry:30} # {}\n", printable(comment)) }
}

fn key(dotted: &str) -> String {
    let is_bare =
        |part: &str| part.chars().all(|it| it.is_ascii_alphanumeric() || "-_".contains(it));
    Vec::from_iter(
        dotted.split('.').map(|part| if is_bare(part) { part.into() } else { quoted(part) }),
    )
    .join(".")
}

fn value_of(flag: &Flag) -> String {
    match &flag.value {
        None => "true".into(),
        // The file may be written to another folder than this one.
        Some(path) if PATHS.contains(&&*flag.name) => {
            quoted(&std::path::absolute(path).unwrap_or(path.into()).to_string_lossy())
        }
        Some(text) => value(&text.to_string_lossy()),
    }
}

fn value(text: &str) -> String {
    text.parse::<u32>().map_or_else(|_| quoted(text), |number| number.to_string())
}

fn quoted(text: &str) -> String {
    toml_writer::ToTomlValue::to_toml_value(text)
}

/// Each option that has a default value, with what it means.
pub(super) fn default_flags(base: &Config) -> Vec<(Flag, String)> {
    let defaults = Config::default();
    let mut flags = vec![
        (Flag::new("opt-level", "2"), "0: only `schedule`; 1: the cheap passes; 2: all".into()),
        (Flag::new("inline", InlinePolicy::default().name()), "which calls to inline".into()),
        (
            Flag::new("compile-threshold", defaults.compile_threshold.to_string()),
            "the steps for each node after which a function is optimized".into(),
        ),
        (
            Flag::new("head-start", defaults.head_start.to_string()),
            "a spare thread may start at the threshold divided by this".into(),
        ),
    ];
    for (name, value, meaning) in defaults.options.limits.describe() {
        flags.push((Flag::new("inline-limit", format!("{name}={value}")), meaning.into()));
    }
    for pass in base.registry.passes().iter().filter(|pass| pass.options() != InlineLimits::OPTIONS)
    {
        flags.extend(pass.options().iter().map(|option| {
            let assignment = format!("{}.{}={}", pass.name(), option.name(), option.default());
            (Flag::new("pass-option", assignment), option.description().into())
        }));
    }
    flags
}

/// A file with the defaults, and `given` in place of those that it changes.
pub fn defaults(base: &Config, given: Vec<Flag>) -> String {
    let (mut flags, heading) =
        (default_flags(base), "Options for `tare --config`, under the names of their flags.");
    flags.extend(given.into_iter().map(|flag| (flag, String::new())));
    write(heading, &flags)
}
