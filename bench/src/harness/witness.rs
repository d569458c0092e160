//! Checks that a program behaves the same in every fork.

use serde::{Deserialize, Serialize};

use crate::Error;

const UNSTEADY: &str = "the program's output changes from run to run, so it was not compared";

/// A summary of a fork's first run, which the parent compares with those of the other forks.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Witness {
    pub program: String,
    /// The function that was called, by its index. Only runs of the same one must agree.
    #[serde(default)]
    pub entry: Option<u32>,
    pub ending: String,
    pub output: u64,
    pub ignores_failure: bool,
}

impl Witness {
    /// Compares a later run with this one. A different exit status or trap is an error, unless
    /// failures are ignored. Different output only gives a warning.
    pub fn hold_against(&self, later: &Witness) -> Result<Option<String>, Error> {
        if self.ending == later.ending {
            return Ok((self.output != later.output).then(|| UNSTEADY.into()));
        } else if self.ignores_failure {
            return Ok(Some(
                "the runs do not all end alike, so they may not do the same work".into(),
            ));
        }
        Err(Error::Program(format!(
            "{}: the first run {}, and a later one {}\nIf a run leaves something behind, --prepare COMMAND can undo that; --ignore-failure times such runs too",
            self.program, self.ending, later.ending
        )))
    }
}
