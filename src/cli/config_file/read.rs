//! Reads a configuration file into flags, and checks each.

use super::{Flag, PATHS, TABLES, VERSION, keys, parse, parser, write::default_flags};
use crate::cli::input::read_text;
use anyhow::{Result, anyhow};
use std::path::Path;
use tare_ir::module::SourceText;
use tare_jit::Config;
use tare_passes::{OptionsError, Remarks};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

/// What is wrong, and its offset in the file.
type Fault = (usize, String);

/// The flags that the file at `path` stands for, without those that only repeat a default. `base` has the
/// passes that it may name.
pub fn read(path: &Path, base: &Config) -> Result<Vec<Flag>> {
    let text = SourceText::new(read_text(path)?);
    let mut flags =
        flags_in(text.text(), path.parent().unwrap_or(path), base).map_err(|(offset, cause)| {
            let (line, column) = text.line_column(offset as u32);
            anyhow!("{}:{line}:{column}: {cause}", path.display())
        })?;
    // Naming an option can do more than set it: a threshold chooses the adaptive tier, for one.
    let defaults = default_flags(base);
    flags.retain(|flag| defaults.iter().all(|(default, _)| default != flag));
    Ok(flags)
}

fn flags_in(text: &str, folder: &Path, base: &Config) -> Result<Vec<Flag>, Fault> {
    let table = DeTable::parse(text)
        .map_err(|error| (error.span().unwrap_or_default().start, error.message().into()))?;
    let (mut entries, mut flags) = (Vec::from_iter(table.get_ref()), Vec::new());
    // The version says what the rest means, and the pipeline says which places there are.
    entries.sort_by_key(|(key, _)| {
        (
            key.get_ref() != "version",
            !["opt-level", "passes"].contains(&&**key.get_ref()),
            key.span().start,
        )
    });
    let mut config = base.clone();
    for (key, value) in entries {
        if key.get_ref() == "version" {
            check_version(value)?;
            continue;
        }
        for (offset, mut flag) in flags_of(key.get_ref(), key.span().start, value)? {
            if PATHS.contains(&&*flag.name) {
                flag.value = flag.value.map(|path| folder.join(path).into());
            }
            apply(&flag, &mut config).map_err(|cause| (offset, cause))?;
            flags.push(flag);
        }
    }
    Ok(flags)
}

fn check_version(value: &Spanned<DeValue>) -> Result<(), Fault> {
    match scalar(value)? {
        version if version == VERSION.to_string() => Ok(()),
        other => Err((
            value.span().start,
            format!("the file is of version {other}, and this tare reads version {VERSION}"),
        )),
    }
}

/// The flags of one key, each with its offset.
fn flags_of(
    key: &str,
    offset: usize,
    value: &Spanned<DeValue>,
) -> Result<Vec<(usize, Flag)>, Fault> {
    let (keys, parser, at) = (keys(), parser(), value.span().start);
    let arg = parser
        .get_arguments()
        .find(|arg| arg.get_long() == Some(key) && keys.iter().any(|known| known == key));
    let unknown =
        || OptionsError::unknown("option", key, &Vec::from_iter(keys.iter().map(|key| &**key)));
    let arg = arg.ok_or_else(|| (offset, unknown().to_string()))?;
    let each = |items: &[Spanned<DeValue>]| -> Result<Vec<_>, Fault> {
        items.iter().map(|item| Ok((item.span().start, scalar(item)?))).collect()
    };
    let values = match (value.get_ref(), arg.get_action()) {
        (&DeValue::Boolean(is_on), clap::ArgAction::SetTrue) => {
            return Ok(Vec::from_iter(is_on.then(|| (at, Flag { name: key.into(), value: None }))));
        }
        (_, clap::ArgAction::SetTrue) => {
            return Err((at, format!("`{key}` must be true or false")));
        }
        (DeValue::Table(table), _) if TABLES.contains(&key) => assignments("", table)?,
        (DeValue::Array(items), clap::ArgAction::Append) => each(items)?,
        (DeValue::Array(items), _) if arg.get_value_delimiter().is_some() => {
            vec![(at, Vec::from_iter(each(items)?.into_iter().map(|(_, item)| item)).join(","))]
        }
        _ => vec![(at, scalar(value)?)],
    };
    Ok(values.into_iter().map(|(at, value)| (at, Flag::new(key, value))).collect())
}

/// Each entry of a table as `NAME=N`, with dots between the names of nested tables.
fn assignments(prefix: &str, table: &DeTable) -> Result<Vec<(usize, String)>, Fault> {
    let mut all = Vec::new();
    for (key, value) in table {
        match value.get_ref() {
            DeValue::Table(inner) => {
                all.extend(assignments(&format!("{prefix}{}.", key.get_ref()), inner)?)
            }
            _ => all
                .push((key.span().start, format!("{prefix}{}={}", key.get_ref(), scalar(value)?))),
        }
    }
    // A value for one place, as in `gvn#2`, must follow that for all places.
    all.sort_by_key(|(offset, assignment)| (assignment.contains('#'), *offset));
    Ok(all)
}

fn scalar(value: &Spanned<DeValue>) -> Result<String, Fault> {
    let refusal = |found| {
        (value.span().start, format!("expected a whole number or a string, not this {found}"))
    };
    match value.get_ref() {
        DeValue::String(text) => Ok(text.to_string()),
        DeValue::Integer(number) => i64::from_str_radix(number.as_str(), number.radix())
            .map(|number| number.to_string())
            .map_err(|_| refusal("huge number")),
        other => Err(refusal(other.type_str())),
    }
}

/// Applies a flag to `config`, or says what is wrong with it.
fn apply(flag: &Flag, config: &mut Config) -> Result<(), String> {
    let args = parse([flag]).map_err(|error| refusal(flag, &error))?;
    args.compiler.apply(config).map_err(|error| format!("{error:#}"))?;
    config.pipeline(None).map_err(|error| error.to_string())?;
    let mut passes = args
        .compiler
        .enable_pass
        .iter()
        .chain(&args.compiler.remarks)
        .filter(|name| !["all", Remarks::BACKEND].contains(&name.as_str()));
    passes
        .try_for_each(|place| {
            config.registry.get(place.split('#').next().unwrap_or(place)).map(drop)
        })
        .map_err(|error| error.to_string())
}

fn refusal(flag: &Flag, error: &clap::Error) -> String {
    let (name, value) = (&flag.name, flag.text());
    match (error.get(clap::error::ContextKind::ValidValue), std::error::Error::source(error)) {
        (Some(clap::error::ContextValue::Strings(known)), _) if !known.is_empty() => {
            let known = Vec::from_iter(known.iter().map(String::as_str));
            OptionsError::unknown(&format!("value of `{name}`,"), value, &known).to_string()
        }
        (_, Some(cause)) => format!("`{name}` cannot be `{value}`: {cause}"),
        _ => format!("`{name}` cannot be `{value}`"),
    }
}
