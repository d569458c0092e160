//! The binary search over pass applications. The caller supplies the function that runs a trial.
//!
//! The run without any pass is the reference. The search finds the least pass limit at which the
//! outcome differs from it, and then runs the interpreter on the same graphs: if the interpreter is
//! right, the pass made a correct graph and the back end compiled it wrongly. In that case the back
//! end's own optimizations are turned off, to find the ones that the fault needs.

use super::Outcome;
use std::time::Duration;

/// A run may take this many times as long as its reference, and [`GRACE`] more.
const SLOWDOWN: u32 = 10;
const GRACE: Duration = Duration::from_secs(5);
/// The interpreter is too slow for many real programs, which are then bisected without it.
const INTERPRETER_TIMEOUT: Duration = Duration::from_secs(15);
/// The extra time for slow passes, when a run that timed out is tried again.
const COMPILE_GRACE: Duration = Duration::from_secs(30);
/// The limit on compiling the whole module without passes, in case the back end hangs.
const COMPILE_TIMEOUT: Duration = Duration::from_secs(600);

/// One run of the program.
#[derive(Clone, Debug, Default)]
pub struct Trial {
    /// The pass applications to make.
    pub pass_limit: usize,
    /// Whether to use the interpreter, whatever the user asked for.
    pub interpret: bool,
    /// Whether to verify after each pass, whatever the user asked for.
    pub verify: bool,
    /// The back end's optimizations to turn off.
    pub disabled: Vec<&'static str>,
    /// Whether to compile the whole module and run nothing.
    pub only_compile: bool,
    /// The time after which it counts as hanging.
    pub timeout: Duration,
}

/// What bisecting found.
#[derive(Debug)]
pub enum Verdict {
    /// Optimized or not, the program does the same.
    Same {
        /// What it does.
        outcome: Outcome,
        /// Whether the interpreter finished, which rules out the back end too.
        interpreted: bool,
    },
    /// Two equal runs differed in this way.
    NotDeterministic(String),
    /// Something is wrong.
    Fault(Fault),
}

/// A fault, and the runs that show it.
#[derive(Debug)]
pub struct Fault {
    /// The part of the compiler that is at fault.
    pub blame: Blame,
    /// The run that goes wrong. Its last pass application is the one that brings the fault; with
    /// none, the back end is wrong on unoptimized graphs.
    pub wrong: Trial,
    /// The most similar run that is right, if one is known. Its `disabled` optimizations are those
    /// that the fault needs.
    pub right: Option<Trial>,
    /// How it goes wrong.
    pub difference: String,
}

/// The part of the compiler that is at fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Blame {
    /// The pass: the interpreter goes wrong too.
    Pass,
    /// The back end: the interpreter is right on the same graphs, or no pass has run.
    BackEnd,
    /// Either, since the interpreter could not run the program.
    PassOrBackEnd,
}

/// Searches `applications` pass applications in a logarithmic number of trials, and then the back
/// end's `opts` if need be. Without a `timeout`, the first run may take any time, and the
/// limits of the others follow from it.
pub fn search<E>(
    applications: usize,
    opts: &[&'static str],
    timeout: Option<Duration>,
    run: impl FnMut(&Trial) -> Result<Outcome, E>,
) -> Result<Verdict, E> {
    let mut runner =
        Runner { run, timeout, compile_time: Duration::ZERO, plain_compile: None, has_hung: false };
    let after = |reference: &Outcome| timeout.unwrap_or(reference.elapsed() * SLOWDOWN + GRACE);
    let mut good = Trial { timeout: timeout.unwrap_or(Duration::MAX), ..Trial::default() };
    let expected = runner.run(&good)?;
    good.timeout = after(&expected);
    let again = runner.run(&good)?;
    if again != expected {
        return Ok(Verdict::NotDeterministic(again.departure_from(&expected)));
    }

    let interpreter =
        Trial { interpret: true, timeout: timeout.unwrap_or(INTERPRETER_TIMEOUT), ..good.clone() };
    let oracle = runner.run(&interpreter)?;
    let interpreted =
        !oracle.timed_out() && !oracle.ran_out_of_stack() && oracle.compile_error().is_none();
    if interpreted && oracle != expected && !expected.ran_out_of_stack() {
        let right = runner.find_opts(&good, opts, |it| *it == oracle)?.or(Some(interpreter));
        let difference = expected.departure_from(&oracle);
        return Ok(Verdict::Fault(Fault { blame: Blame::BackEnd, wrong: good, right, difference }));
    } else if expected.compile_error().is_some() {
        let right = runner.find_opts(&good, opts, |it| it.compiler_fault().is_none())?;
        let difference = format!("the compiler fails: {expected}");
        return Ok(Verdict::Fault(Fault { blame: Blame::BackEnd, wrong: good, right, difference }));
    }

    // A broken graph may do its harm several passes later, and only the verifier finds the pass that
    // broke it. Verifying is slow, so the search does it only if it changes the outcome.
    let mut bad = Trial { pass_limit: applications, ..good.clone() };
    let mut found = runner.run(&bad)?;
    let verified = runner.run(&Trial { verify: true, ..bad.clone() })?;
    if verified != found && verified != expected {
        (good.verify, bad.verify, found) = (true, true, verified);
    }
    if found == expected {
        return Ok(Verdict::Same { outcome: expected, interpreted });
    }
    while bad.pass_limit - good.pass_limit > 1 {
        let middle = Trial { pass_limit: good.pass_limit.midpoint(bad.pass_limit), ..good.clone() };
        match runner.run(&middle)? {
            outcome if outcome == expected => good = middle,
            outcome => (bad, found) = (middle, outcome),
        }
    }

    // A program that differs only now and then could have led the search anywhere.
    let (last_good, first_bad) = (runner.run(&good)?, runner.run(&bad)?);
    if last_good != expected {
        return Ok(Verdict::NotDeterministic(last_good.departure_from(&expected)));
    } else if first_bad == expected {
        return Ok(Verdict::NotDeterministic(found.departure_from(&expected)));
    }
    let interpreter = Trial { interpret: true, timeout: after(&oracle), ..bad.clone() };
    let (blame, mut right) = match interpreted {
        false => (Blame::PassOrBackEnd, good),
        true if runner.run(&interpreter)? == expected => (Blame::BackEnd, interpreter),
        true => (Blame::Pass, good),
    };
    if blame != Blame::Pass {
        right = runner.find_opts(&bad, opts, |it| *it == expected)?.unwrap_or(right);
    }
    let difference = found.departure_from(&expected);
    Ok(Verdict::Fault(Fault { blame, wrong: bad, right: Some(right), difference }))
}

/// Runs trials, and tells a long compile from a hang.
///
/// The reference compiles only the functions that it calls, and runs no pass. A trial that verifies
/// every function of a large module can take a hundred times as long without anything being wrong.
struct Runner<F> {
    run: F,
    timeout: Option<Duration>,
    /// The time that is added to the limit of each trial that optimizes.
    compile_time: Duration,
    /// The time to compile the whole module without passes, once a time-out has made us measure it.
    plain_compile: Option<Duration>,
    /// Whether a trial has timed out even with all the extra time. Later ones get no second try.
    has_hung: bool,
}

impl<E, F: FnMut(&Trial) -> Result<Outcome, E>> Runner<F> {
    fn run(&mut self, trial: &Trial) -> Result<Outcome, E> {
        if trial.pass_limit == 0 && !trial.verify {
            return (self.run)(trial);
        }
        let extended = |extra| Trial { timeout: trial.timeout + extra, ..trial.clone() };
        let outcome = (self.run)(&extended(self.compile_time))?;
        if !outcome.timed_out() || self.has_hung {
            return Ok(outcome);
        }
        let compile = Trial { only_compile: true, timeout: COMPILE_TIMEOUT, ..Trial::default() };
        let plain = match self.plain_compile {
            Some(time) => time,
            None => *self.plain_compile.insert((self.run)(&compile)?.elapsed()),
        };
        self.compile_time = self.compile_time.max(plain * SLOWDOWN);
        let grace = self.timeout.unwrap_or(COMPILE_GRACE);
        let outcome = (self.run)(&extended(self.compile_time + grace))?;
        self.has_hung = outcome.timed_out();
        if !self.has_hung {
            self.compile_time = self.compile_time.max(2 * outcome.elapsed());
        }
        Ok(outcome)
    }

    /// Finds a minimal set of optimizations whose disabling makes the `wrong` trial right. It disables all
    /// of them, and then enables each again unless that brings the fault back. One that others
    /// depend on comes before them, so the most specific one is found.
    fn find_opts(
        &mut self,
        wrong: &Trial,
        opts: &[&'static str],
        is_right: impl Fn(&Outcome) -> bool,
    ) -> Result<Option<Trial>, E> {
        let mut right = Trial { disabled: opts.into(), ..wrong.clone() };
        if !is_right(&self.run(&right)?) {
            return Ok(None);
        }
        for opt in opts {
            let mut fewer = right.clone();
            fewer.disabled.retain(|other| other != opt);
            if !fewer.disabled.is_empty() && is_right(&self.run(&fewer)?) {
                right = fewer;
            }
        }
        Ok(Some(right))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Searches a pretend compiler, for which `run` gives a trial's output and the seconds that it needs.
    fn verdict(mut run: impl FnMut(&Trial) -> (&'static str, u64)) -> Verdict {
        let run = |trial: &Trial| {
            let (output, seconds) = run(trial);
            Ok::<_, ()>(Outcome::simulated(output, Duration::from_secs(seconds), trial.timeout))
        };
        search(100, &["a", "b", "c"], None, run).unwrap()
    }

    fn fault(mut is_wrong: impl FnMut(&Trial) -> bool) -> Option<Fault> {
        match verdict(|trial| (if is_wrong(trial) { "wrong" } else { "right" }, 0)) {
            Verdict::Fault(fault) => Some(fault),
            _ => None,
        }
    }

    fn place(is_wrong: impl FnMut(&Trial) -> bool) -> Option<(Blame, usize)> {
        fault(is_wrong).map(|fault| (fault.blame, fault.wrong.pass_limit))
    }

    #[test]
    fn any_application_is_found() {
        for limit in 1..=100 {
            assert_eq!(place(|trial| trial.pass_limit >= limit), Some((Blame::Pass, limit)));
        }
    }

    #[test]
    fn the_back_end_is_blamed_if_the_interpreter_is_right() {
        assert_eq!(
            place(|trial| trial.pass_limit >= 40 && !trial.interpret),
            Some((Blame::BackEnd, 40))
        );
        assert_eq!(place(|trial| !trial.interpret), Some((Blame::BackEnd, 0)));
    }

    #[test]
    fn the_codegen_opts_that_a_fault_needs_are_found() {
        for limit in [0, 40] {
            type Fault = fn(&dyn Fn(&str) -> bool) -> bool;
            let disabled = |has_fault: Fault| {
                let is_wrong = |trial: &Trial| {
                    let is_on = |name: &str| !trial.disabled.contains(&name);
                    trial.pass_limit >= limit && !trial.interpret && has_fault(&is_on)
                };
                fault(is_wrong).unwrap().right.unwrap().disabled
            };
            assert_eq!(disabled(|is_on| is_on("b")), ["b"]);
            assert_eq!(disabled(|is_on| is_on("a") && is_on("c")), ["c"]);
            assert_eq!(disabled(|is_on| is_on("a") || is_on("c")), ["a", "c"]);
            assert_eq!(disabled(|_| true), [""; 0]);
        }
    }

    /// A large module, of which a run calls little: verifying compiles all of it.
    fn seconds(trial: &Trial) -> u64 {
        if trial.verify || trial.only_compile { 20 + trial.pass_limit as u64 } else { 1 }
    }

    #[test]
    fn a_long_compile_is_not_a_hang() {
        let verdict = verdict(|trial| ("right", seconds(trial)));
        assert!(matches!(verdict, Verdict::Same { interpreted: true, .. }), "{verdict:?}");
    }

    #[test]
    fn a_hang_is_found_among_long_compiles() {
        let hangs = |trial: &Trial| trial.verify && trial.pass_limit >= 70;
        let verdict =
            verdict(|trial| ("right", if hangs(trial) { 1 << 30 } else { seconds(trial) }));
        assert!(matches!(&verdict, Verdict::Fault(it) if it.wrong.pass_limit == 70), "{verdict:?}");
    }

    #[test]
    fn one_stray_run_blames_nobody() {
        for stray in [0, 1, 3, 4] {
            let mut runs = 0..;
            assert_eq!(place(|_| runs.next() == Some(stray)), None, "run {stray}");
        }
    }
}
