//! Turning a real program that one pass miscompiles into small, self-contained file tests.
//!
//! The program is run twice on the interpreter. In the *right* run the function is as the pass
//! found it, and in the *wrong* run it is as the pass left it. `departure` compares the two, and
//! finds the first call, store or return at which they diverge.
//!
//! Each block that dominates that point is the start of a *window*: the code that ran from that
//! block up to the divergence. `state` takes a snapshot of the values, memory and objects at the
//! start of each window.
//!
//! `window` writes each window as a function of its own, with its snapshot as constants. The caller
//! tries these tests from the smallest on, until one shows the fault.

mod departure;
mod state;
mod window;

use crate::differential::Plan;
use std::sync::Arc;
use tare_ir::Module;
use tare_ir::module::FunctionKind;
use tare_jit::{Config, Session, Watcher};
use tare_passes::Remarks;
use tare_runtime::wasi::{Capture, Output};

/// The run that goes wrong.
pub struct Failing<'a> {
    /// A dump of the whole program, with the function as the pass finds it.
    pub module: Arc<Module>,
    /// The options that the dump recorded.
    pub options: Vec<tare_ir::text::DumpOption>,
    /// The function's name.
    pub function: &'a str,
    /// The pass with its options, as `--passes` takes it.
    pub pass: &'a str,
    /// Sets up one more run, and gives what that needs: the registry, the arguments, the folders.
    pub set_up: &'a dyn Fn() -> Result<Config, String>,
    /// The calls that follow the start.
    pub plan: Plan,
}

/// The windows as file tests. An error says why there is none.
pub fn isolate(failing: &Failing) -> Result<Vec<String>, String> {
    let function = failing
        .module
        .functions
        .iter()
        .find(|(_, it)| it.name == failing.function && it.kind == FunctionKind::Defined);
    let (function, _) = function.ok_or("the dump lacks the function")?;
    let config = (failing.set_up)()?.with_dump(&failing.module, &failing.options);
    let mut config = config.map_err(|error| error.to_string())?;
    config.options.passes = Some(vec![failing.pass.into()]);
    let (driver, mut after) = (
        config.driver(&failing.module).map_err(|error| error.to_string())?,
        failing.module.build(function),
    );
    driver
        .run_steps(&mut after, 0..1, &mut Remarks::off(), &mut ())
        .map_err(|error| error.to_string())?;

    let run = |is_wrong: bool, watcher: Watcher| {
        let (given, mut config) = ((failing.set_up)()?, crate::file_test::interpreted());
        config.run = given.run;
        config.run.stdout = Output::Capture(Capture::default());
        config.run.wasi.stderr = Output::Capture(Capture::default());
        if is_wrong {
            crate::reference::substitute(&mut config, vec![after.clone()]);
        }
        let mut session =
            Session::new(&config, &failing.module).map_err(|error| error.to_string())?;
        session.engine.watch(watcher);
        // However the calls end, the watcher has seen what it needs.
        if session.start(failing.plan.first().map(|call| call.0)).is_ok() {
            failing.plan.iter().for_each(|(function, args)| _ = session.call(*function, args));
        }
        Ok(())
    };
    let departure = departure::find(&failing.module.build(function), &after, &run)?;
    let states = state::capture(&departure, &run)?;
    let test =
        |state| format!("; passes: {}\n{}", failing.pass, window::test(failing, &departure, state));
    Ok(states.iter().map(|state| super::declarations::tidy(&test(state))).collect())
}

/// Runs the program, with the pass's graph or without.
type Run<'a> = dyn Fn(bool, Watcher) -> Result<(), String> + 'a;
