//! Checks that every timed run gave the same output and exit status as the first.

use std::cell::{Cell, OnceCell};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;

use super::behaviour::Behaviour;
use crate::harness::{Meter, Witness};
use crate::{Error, RunBench, Variant};

/// How often a program must agree with itself before a variant is blamed for another output.
const SECOND_OPINIONS: usize = 3;

/// Runs a program under any variant, within one fork.
pub(crate) struct OutputChecker {
    program: RunBench,
    /// The first run's behaviour, with the variant that showed it.
    first: OnceCell<(Behaviour, Rc<Variant>)>,
    is_unsteady: Cell<bool>,
}

impl OutputChecker {
    pub fn new(program: &RunBench) -> Self {
        Self { program: program.clone(), first: OnceCell::new(), is_unsteady: Cell::new(false) }
    }

    /// Measures one run, whose code is placed by `seed`. Fails if the run does, or departs from the first.
    pub fn run(
        &self,
        variant: &Rc<Variant>,
        seed: u32,
        meter: &mut Meter<'_>,
    ) -> Result<(), Error> {
        let seen = self.program.run(variant, seed, meter)?;
        match self.first.get() {
            Some((expected, first)) if *expected != seen => {
                if !self.is_unsteady.get()
                    && !Rc::ptr_eq(first, variant)
                    && self.repeats(expected, first, seed)?
                {
                    return Err(Error::Program(format!(
                        "{} behaves differently with {} and with {}: {}; `tare bisect` finds the pass and the function",
                        self.program.name(),
                        described(first),
                        described(variant),
                        expected.difference(&seen),
                    )));
                }
                self.is_unsteady.set(true);
                self.accept(&seen, variant, meter)?;
                meter.warnings.extend(self.witness(expected).hold_against(&self.witness(&seen))?);
            }
            Some(_) => self.accept(&seen, variant, meter)?,
            None => {
                self.accept(&seen, variant, meter)?;
                meter.witness = Some(self.witness(&seen));
                self.first.get_or_init(|| (seen, variant.clone()));
            }
        }
        Ok(())
    }

    fn repeats(&self, expected: &Behaviour, variant: &Variant, seed: u32) -> Result<bool, Error> {
        for _ in 0..SECOND_OPINIONS {
            if self.program.run(variant, seed, &mut Meter::default())? != *expected {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Fails if the run did, unless failures are ignored.
    pub(crate) fn accept(
        &self,
        seen: &Behaviour,
        variant: &Variant,
        meter: &mut Meter<'_>,
    ) -> Result<(), Error> {
        if !seen.has_failed {
            return Ok(());
        } else if self.program.ignores_failure {
            meter.warnings.insert(format!("the program {}", seen.ending));
            return Ok(());
        }
        let mut advice: Vec<_> = meter.warnings.iter().map(String::as_str).collect();
        advice.push("If an earlier run left something behind, --prepare COMMAND can undo that; --ignore-failure times such runs too");
        Err(Error::Program(format!(
            "{}: {}\n{}",
            variant.applied_to(self.program.name()),
            seen.failure(),
            advice.join(".\n")
        )))
    }

    fn witness(&self, seen: &Behaviour) -> Witness {
        let mut hasher = DefaultHasher::new();
        (&seen.stdout, &seen.stderr).hash(&mut hasher);
        let (program, ending) = (self.program.name().into(), seen.ending.clone());
        Witness {
            program,
            entry: self.program.entry.as_ref().map(|entry| entry.0.as_u32()),
            ending,
            output: hasher.finish(),
            ignores_failure: self.program.ignores_failure,
        }
    }
}

fn described(variant: &Variant) -> String {
    Some(variant.label()).filter(|label| !label.is_empty()).unwrap_or("the options given".into())
}
