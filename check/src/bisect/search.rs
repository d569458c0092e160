//! The search itself, over whatever runs the trials.

use super::Outcome;
use std::time::Duration;

/// A run may take this many times as long as its reference, and [`GRACE`] more.
const SLOWDOWN: u32 = 10;
const GRACE: Duration = Duration::from_secs(5);
/// The interpreter is too slow for many real programs, which are then bisected without it.
const INTERPRETER_PATIENCE: Duration = Duration::from_secs(15);

/// One run of the program.
#[derive(Clone, Copy, Debug)]
pub struct Trial {
    /// The pass applications to make.
    pub pass_limit: usize,
    /// Whether to use the interpreter, whatever the user asked for.
    pub interpret: bool,
    /// Whether to verify after each pass, whatever the user asked for.
    pub verify: bool,
    /// The time after which it counts as hanging.
    pub patience: Duration,
}

/// What bisecting found.
#[derive(Debug)]
pub enum Verdict {
    /// Optimized or not, the program does the same.
    Same {
        /// What it does.
        outcome: Outcome,
        /// Whether the interpreter finished, and so vouches for the back end.
        interpreted: bool,
    },
    /// Two equal runs differed in this way.
    NotDeterministic(String),
    /// Something is wrong.
    Fault {
        /// Who is at fault.
        blame: Blame,
        /// The run that goes wrong. Its last application is the one that makes it so; with none,
        /// the back end is wrong on unoptimized graphs.
        trial: Trial,
        /// How it goes wrong.
        difference: String,
    },
}

/// Who is at fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Blame {
    /// The pass: the interpreter goes wrong too.
    Pass,
    /// The back end: the interpreter is right on the same graphs.
    BackEnd,
    /// Either, since the interpreter could not run the program.
    PassOrBackEnd,
}

/// Searches `applications` pass applications in a logarithmic number of trials. Without a
/// `timeout`, the first run may take any time, and sets the patience for the others.
pub fn search<E>(
    applications: usize,
    timeout: Option<Duration>,
    mut run: impl FnMut(Trial) -> Result<Outcome, E>,
) -> Result<Verdict, E> {
    let after = |reference: &Outcome| timeout.unwrap_or(reference.elapsed() * SLOWDOWN + GRACE);
    let mut good = Trial {
        pass_limit: 0,
        interpret: false,
        verify: false,
        patience: timeout.unwrap_or(Duration::MAX),
    };
    let expected = run(good)?;
    good.patience = after(&expected);
    let again = run(good)?;
    if again != expected {
        return Ok(Verdict::NotDeterministic(again.departure_from(&expected)));
    }

    let patience = timeout.unwrap_or(INTERPRETER_PATIENCE);
    let oracle = run(Trial { interpret: true, patience, ..good })?;
    let interpreted = !oracle.timed_out() && !oracle.ran_out_of_stack();
    if interpreted && oracle != expected && !expected.ran_out_of_stack() {
        let difference = expected.departure_from(&oracle);
        return Ok(Verdict::Fault { blame: Blame::BackEnd, trial: good, difference });
    }

    // A broken graph may do its harm passes later. Only then is verifying worth its time.
    let mut bad = Trial { pass_limit: applications, ..good };
    let (plain, mut found) = (run(bad)?, run(Trial { verify: true, ..bad })?);
    (good.verify, bad.verify) =
        (found != plain && found != expected, found != plain && found != expected);
    if !bad.verify {
        found = plain;
    }
    if found == expected {
        return Ok(Verdict::Same { outcome: expected, interpreted });
    }
    while bad.pass_limit - good.pass_limit > 1 {
        let middle = Trial { pass_limit: good.pass_limit.midpoint(bad.pass_limit), ..good };
        match run(middle)? {
            outcome if outcome == expected => good = middle,
            outcome => (bad, found) = (middle, outcome),
        }
    }

    // A program that differs only now and then leads the search anywhere.
    let (last_good, first_bad) = (run(good)?, run(bad)?);
    if last_good != expected {
        return Ok(Verdict::NotDeterministic(last_good.departure_from(&expected)));
    } else if first_bad == expected {
        return Ok(Verdict::NotDeterministic(found.departure_from(&expected)));
    }
    let blame = match interpreted {
        false => Blame::PassOrBackEnd,
        true if run(Trial { interpret: true, patience: after(&oracle), ..bad })? == expected => {
            Blame::BackEnd
        }
        true => Blame::Pass,
    };
    Ok(Verdict::Fault { blame, trial: bad, difference: found.departure_from(&expected) })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fault(mut is_wrong: impl FnMut(Trial) -> bool) -> Option<(Blame, usize)> {
        let run =
            |trial| Ok::<_, ()>(Outcome::printing(if is_wrong(trial) { "wrong" } else { "right" }));
        match search(100, None, run).unwrap() {
            Verdict::Fault { blame, trial, .. } => Some((blame, trial.pass_limit)),
            _ => None,
        }
    }

    #[test]
    fn any_application_is_found() {
        for limit in 1..=100 {
            assert_eq!(fault(|trial| trial.pass_limit >= limit), Some((Blame::Pass, limit)));
        }
    }

    #[test]
    fn the_back_end_is_blamed_if_the_interpreter_is_right() {
        assert_eq!(
            fault(|trial| trial.pass_limit >= 40 && !trial.interpret),
            Some((Blame::BackEnd, 40))
        );
        assert_eq!(fault(|trial| !trial.interpret), Some((Blame::BackEnd, 0)));
    }

    #[test]
    fn one_stray_run_blames_nobody() {
        for stray in [0, 1, 3, 4] {
            let mut runs = 0..;
            assert_eq!(fault(|_| runs.next() == Some(stray)), None, "run {stray}");
        }
    }
}
