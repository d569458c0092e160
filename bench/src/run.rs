//! `bench run`: a program's run time, compile time and code size.

use std::rc::Rc;

use serde_json::json;
use tare_report::Kind;

use crate::harness::{Case, Meter};
use crate::program::{Extent, OutputChecker, WHOLE};
use crate::{Error, RunBench, Suite, Variant};

impl RunBench {
    /// A row for each variant. It is an error if they behave differently.
    pub fn suite(&self, variants: &[Variant]) -> Result<Suite, Error> {
        self.measuring(Extent::of(variants)).rows(Kind::Run, variants)
    }

    pub(crate) fn measuring(&self, extent: Extent) -> RunBench {
        RunBench { extent, ..self.clone() }
    }

    pub(crate) fn rows(&self, kind: Kind, variants: &[Variant]) -> Result<Suite, Error> {
        let (mut suite, name) = (self.empty_suite(kind, variants)?, self.subject.short_name());
        suite.set("compile_clock", json!("cpu"));
        let (checker, seed) = (Rc::new(OutputChecker::new(self)), self.launch.seed);
        for variant in variants {
            let case =
                RunCase { checker: checker.clone(), variant: Rc::new(variant.clone()), seed };
            suite.add(name, variant.params.clone(), case);
        }
        Ok(suite)
    }

    /// A suite whose settings describe this program.
    pub(crate) fn empty_suite(&self, kind: Kind, variants: &[Variant]) -> Result<Suite, Error> {
        let (mut suite, name) = (Suite::new(kind), self.subject.short_name());
        suite.note_variants(variants)?;
        suite.note_input(name, std::slice::from_ref(&self.subject));
        if self.extent != Extent::Calls {
            suite.set("judged", WHOLE[0].into());
        }
        self.note_in(&mut suite, variants)?;
        Ok(suite)
    }

    /// Records how the program is run.
    pub(crate) fn note_in(&self, suite: &mut Suite, variants: &[Variant]) -> Result<(), Error> {
        self.launch.fixture.note_in(suite)?;

        let args = variants[0].config.run.args.iter().map(|arg| arg.to_string_lossy());
        suite.set("args", args.collect());
        let functions = &self.subject.module.functions;
        let call = self.entry.as_ref().map(|(id, args)| format!("{}{args:?}", functions[*id].name));
        suite.set("entry", json!(call));
        for (variant, (entry, _)) in variants.iter().zip(self.entry.iter().cycle()) {
            if variant.compiler(&self.subject)?.driver().is_cold(*entry) {
                let name = &functions[*entry].name;
                suite.warn(format!("the profile never ran `{name}`, so that is not optimized"));
            }
        }
        Ok(())
    }
}

struct RunCase {
    checker: Rc<OutputChecker>,
    variant: Rc<Variant>,
    seed: u32,
}

impl Case for RunCase {
    fn run(&mut self, meter: &mut Meter<'_>) -> Result<u64, Error> {
        self.checker.run(&self.variant, self.seed, meter).map(|()| 1)
    }
}
