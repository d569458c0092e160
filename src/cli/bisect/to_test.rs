//! `bisect --reduce` turns the pass and the function that bisecting found into a small file test.

use super::{BisectCommand, last_application};
use crate::Registry;
use crate::cli::entry::entry;
use crate::cli::reduce::{Oracle, shrink};
use anyhow::Result;
use std::sync::Arc;
use tare_check::bisect::{Blame, Fault};
use tare_check::differential::plan;
use tare_check::reduce::{Failing, isolate};
use tare_ir::text;
use tare_jit::ModuleCompiler;
use tare_passes::Remarks;
use tare_runtime::wasi::Input;

impl BisectCommand {
    /// Writes the file test if one can be made, and gives the lines to report.
    pub(super) fn reduce(
        &self,
        compiler: &ModuleCompiler,
        registry: &Registry,
        fault: &Fault,
    ) -> Result<String> {
        let (driver, module) = (compiler.driver(), compiler.driver().module());
        let application = last_application(driver, &fault.wrong);
        let Some((step, function)) = application.filter(|_| fault.blame != Blame::BackEnd) else {
            return Ok(no_test("those are for passes"));
        };
        let pass = driver.pipeline().steps()[step].to_string();
        // The other functions are dumped as they stand before `inline`, which is how the inliner
        // reads them.
        let prepared = driver.pipeline().position("inline").unwrap_or(0).min(step);
        let before = |id| {
            let (mut graph, steps) =
                (compiler.build(id), if id == function { step } else { prepared });
            compiler.optimize(&mut graph, 0..steps, &mut Remarks::off(), &mut ())?;
            graph.compact();
            Ok((graph, driver.place_before(steps, id)))
        };
        let (own, others) =
            (before(function)?, module.defined_functions().filter(|&id| id != function));
        let graphs =
            std::iter::once(Ok(own)).chain(others.map(before)).collect::<Result<Vec<_>>>()?;

        let shrunk = |test: &str| {
            let shrink =
                |oracle| shrink("test.ir", test.as_bytes(), oracle, &self.saved_path("reduced"));
            let summary = Oracle::of_file_test(test)?.map(shrink).transpose()?;
            anyhow::Ok(summary.map(|summary| format!("File test: {summary}\n")))
        };

        // A crash in a pass shows without running the program, so this function and its callees are
        // tried alone first.
        let callees = &module.functions[function].callees;
        let is_needed = |id| id == function || callees.contains(&id);
        let alone: Vec<_> =
            graphs.iter().filter(|it| is_needed(it.0.function())).cloned().collect();
        if let Some(report) = shrunk(&format!(
            "; passes: {pass}\n{}",
            tare_passes::dump(driver.module(), driver.options(), &alone)
        ))? {
            return Ok(report);
        }
        let name = &module.functions[function].name;
        match self.windows(
            &tare_passes::dump(driver.module(), driver.options(), &graphs),
            name,
            &pass,
            registry,
        )? {
            Ok(tests) => {
                (tests.iter().find_map(|test| shrunk(test).transpose())).unwrap_or_else(|| {
                    Ok(no_test("no part of the function shows the fault by itself"))
                })
            }
            Err(why) => Ok(no_test(&why)),
        }
    }

    /// Runs the program on the interpreter, and cuts candidate tests out of the function's failing call.
    fn windows(
        &self,
        dump: &str,
        function: &str,
        pass: &str,
        registry: &Registry,
    ) -> Result<Result<Vec<String>, String>> {
        let (module, options) = text::parse_dump(&self.file.display().to_string(), dump)?;
        let module = Arc::new(module);
        let plan = match self.exercise {
            true => plan(&module),
            false => {
                Vec::from_iter(entry(self.options.run.invoke.as_deref(), &module, &self.args)?)
            }
        };
        let set_up = || {
            let (mut config, stdin) =
                (registry.config(), self.fixture.fixture(&self.options.run).set_up()?);
            self.options.run.apply(&mut config, &self.args)?;
            config.run.wasi.stdin = Input::File(stdin.file().try_clone()?.into());
            Ok(config)
        };
        let set_up = &|| set_up().map_err(|error: anyhow::Error| error.to_string());
        let spinner = indicatif::ProgressBar::new_spinner()
            .with_message("following the failing run on the interpreter");
        spinner.enable_steady_tick(std::time::Duration::from_millis(200));
        let windows = isolate(&Failing { module, options, function, pass, set_up, plan });
        spinner.finish_and_clear();
        Ok(windows)
    }
}

fn no_test(why: &str) -> String {
    format!("No file test: {why}. `tare reduce` shrinks the program itself.\n")
}
