//! One row of `bench calls`.

use std::cell::RefCell;
use std::rc::Rc;

use tare_ir::FuncId;

use super::calibrate::{self, Growth};
use super::machine_loop;
use crate::harness::{Case, Meter, clock};
use crate::program::Launched;
use crate::{Error, Reading};

/// One function, compiled one way.
pub(super) struct Kernel {
    program: Rc<RefCell<Launched>>,
    function: FuncId,
    iterations: i64,
    pub calls_left: Option<usize>,
}

impl Kernel {
    pub fn new(program: Rc<RefCell<Launched>>, function: FuncId) -> Result<Self, Error> {
        let module = program.borrow().session.instance().module().clone();
        // Compiling is deterministic, so this gives the same machine code as the one that is timed.
        let alone = program
            .borrow()
            .session
            .compiler()
            .compile_from(&[function], &|other| other != function);
        let code = alone.map_err(Error::program)?.functions.pop().and_then(|done| done.code);
        let calls_left = code.and_then(|code| {
            let instructions = code.instructions(&module).into_iter();
            machine_loop::calls_in_loop(
                &instructions.map(|i| (i.offset, i.flow)).collect::<Vec<_>>(),
            )
        });

        let mut kernel = Self { program, function, iterations: 0, calls_left };
        let growth = calibrate::growth(|count| {
            let mut meter = Meter::default();
            kernel.call(count, &mut meter).map(|()| meter.elapsed)
        })?;
        let refusal = |how, advice| {
            let (file, name) = (&module.name, module.functions[function].name.escape_debug());
            Error::refused(format!(
                "{file}: the time of `{name}` {how} `n`, so there is no iteration to time. It must {advice}"
            ))
        };
        kernel.iterations = match growth {
            Growth::Linear(count) => count,
            Growth::Slower => Err(refusal(
                "does not grow in step with",
                "do its work `n` times, and return the result or give it to `black_box`",
            ))?,
            Growth::Faster => Err(refusal(
                "grows faster than",
                "do the same work `n` times: give that work a size of its own",
            ))?,
        };
        Ok(kernel)
    }

    fn call(&self, count: i64, meter: &mut Meter<'_>) -> Result<(), Error> {
        let program = &mut *self.program.borrow_mut();
        let _watching = program.watch().map_err(Error::program)?;
        let outcome = meter.measure(|| program.session.call(self.function, &[count.into()]));
        drop((program.stdout.take(), program.stderr.take()));
        outcome.map(drop).map_err(|error| program.failure(&error))
    }
}

impl Case for Kernel {
    fn run(&mut self, meter: &mut Meter<'_>) -> Result<u64, Error> {
        if clock::is_counting() {
            // Instruction counts are exact, so the fixed cost of the call can be removed by
            // subtracting a run of N iterations from a run of 2N.
            let mut once = Meter::default();
            self.call(self.iterations, &mut once)
                .and_then(|()| self.call(2 * self.iterations, meter))?;
            meter.elapsed = meter.elapsed.saturating_sub(once.elapsed);
        } else {
            self.call(self.iterations, meter)?;
        }
        self.program.borrow().add_warnings(meter);
        if let Some(calls) = self.calls_left {
            meter.record(Reading::count("calls.left", "calls", calls as f64));
        }
        Ok(self.iterations as u64)
    }
}
