//! Numeric options of passes: how a pass declares them, and how their values are parsed.

use crate::{OptionsError, Pass};
use std::sync::Arc;

/// A number that a pass reads with [`Context::option`](crate::Context::option). Users set it with
/// `--passes 'PASS(NAME=N)'` or `--pass-option PASS.NAME=N`, and sweep it with `--vary PASS.NAME=A,B`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PassOption {
    name: &'static str,
    default: u32,
    most: u32,
    description: &'static str,
}

impl PassOption {
    /// The most that any option can be. Sums and small products of options then fit 32 bits.
    pub const MAX: u32 = 10_000_000;

    /// An option from 0 to [`MAX`](Self::MAX). Its description is a line for `tare passes`.
    pub const fn new(name: &'static str, default: u32, description: &'static str) -> PassOption {
        PassOption { name, default, most: PassOption::MAX, description }
    }

    /// Refuses values above this.
    #[must_use]
    pub const fn at_most(self, most: u32) -> PassOption {
        PassOption { most, ..self }
    }

    /// Its name.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// Its value unless one is given.
    pub fn default(&self) -> u32 {
        self.default
    }

    /// The greatest value that it takes.
    pub fn most(&self) -> u32 {
        self.most
    }

    /// What it means.
    pub fn description(&self) -> &'static str {
        self.description
    }

    /// Parses `NAME=N`, where the name must be one of `known`. `what` describes them in the error
    /// message.
    pub(crate) fn read(
        known: &[PassOption],
        what: &str,
        assignment: &str,
    ) -> Result<(&'static str, u32), OptionsError> {
        let (name, value) = assignment.split_once('=').unwrap_or((assignment, ""));
        let Some(&PassOption { name, most, .. }) =
            known.iter().find(|option| option.name == name.trim())
        else {
            return Err(OptionsError::unknown(
                what,
                name,
                &known.iter().map(PassOption::name).collect::<Vec<_>>(),
            ));
        };
        let value = value.trim().parse().ok().filter(|&value| value <= most).ok_or_else(|| {
            OptionsError(format!(
                "`{}` needs a number from 0 to {most}, as in `{name}={}`",
                assignment.escape_debug(),
                most.min(10)
            ))
        })?;
        Ok((name, value))
    }
}

/// The options that one step was given.
#[derive(Clone, Default)]
pub(crate) struct Settings(Option<Arc<[(&'static str, u32)]>>);

impl Settings {
    pub fn get(&self, name: &str) -> Option<u32> {
        self.all().iter().find(|setting| setting.0 == name).map(|setting| setting.1)
    }

    pub fn all(&self) -> &[(&'static str, u32)] {
        self.0.as_deref().unwrap_or_default()
    }

    pub fn set(&mut self, pass: &dyn Pass, assignment: &str) -> Result<(), OptionsError> {
        if pass.options().is_empty() {
            return Err(OptionsError(format!("`{}` has no options", pass.name())));
        }
        let setting =
            PassOption::read(pass.options(), &format!("option of `{}`", pass.name()), assignment)?;
        let others = self.all().iter().filter(|other| other.0 != setting.0);
        self.0 = Some(others.copied().chain([setting]).collect());
        Ok(())
    }
}

/// Formats the options as they follow the name of a pass in `--passes`.
impl std::fmt::Display for Settings {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let each: Vec<_> =
            self.all().iter().map(|(name, value)| format!("{name}={value}")).collect();
        if each.is_empty() { Ok(()) } else { write!(f, "({})", each.join(",")) }
    }
}

/// Parses a list such as `gvn#2,unroll(limit=8,nodes=99)` into names, each with its assignments.
/// The command line may already have split the list at any of its commas.
pub(crate) fn read_list(list: &[String]) -> Result<Vec<(String, Vec<String>)>, OptionsError> {
    let (text, mut passes) = (list.join(","), Vec::new());
    let mut rest = &*text;
    while !rest.is_empty() {
        let (name, after) = rest.split_at(rest.find([',', '(']).unwrap_or(rest.len()));
        let (assignments, after) = match after.strip_prefix('(') {
            Some(inside) => inside.split_once(')').ok_or_else(|| {
                OptionsError(format!(
                    "the options of `{}` have no closing `)`",
                    name.escape_debug()
                ))
            })?,
            None => ("", after),
        };
        // A list copied from `tare passes` has places in it.
        let name = name.split('#').next().unwrap_or(name).trim();
        let assignments: Vec<_> =
            assignments.split(',').filter(|it| !it.trim().is_empty()).map(String::from).collect();
        if !name.is_empty() || !assignments.is_empty() {
            passes.push((name.into(), assignments));
        }
        rest = after.strip_prefix(',').unwrap_or(after);
    }
    Ok(passes)
}
