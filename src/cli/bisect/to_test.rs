//! `bisect --reduce`: from the pass and the function that were found, to a small file test.

use super::BisectCommand;
use crate::Registry;
use crate::cli::entry::entry;
use crate::cli::reduce::{Oracle, shrink};
use anyhow::{Result, anyhow};
use std::sync::Arc;
use tare_check::bisect::{Blame, Trial};
use tare_check::differential::plan;
use tare_check::reduce::{Failing, isolate};
use tare_ir::{EntityRef, FuncId, text};
use tare_jit::ModuleCompiler;
use tare_passes::Remarks;
use tare_runtime::wasi::Input;

impl BisectCommand {
    /// Gives the lines to report.
    pub(super) fn reduce(
        &self,
        compiler: &ModuleCompiler,
        registry: &Registry,
        blame: Blame,
        trial: Trial,
    ) -> Result<String> {
        let (context, module) = (compiler.context(), compiler.context().module());
        let Some(application) = trial.pass_limit.checked_sub(1).filter(|_| blame != Blame::BackEnd)
        else {
            return Ok(
                "No file test: those are for passes. `tare reduce` shrinks the program itself.\n"
                    .into(),
            );
        };
        let (step, function) = (
            application / module.functions.len(),
            FuncId::new(application % module.functions.len()),
        );
        let pass = context.pipeline().steps()[step].to_string();
        // The others are as the inliner would read them.
        let prepared = context.pipeline().position("inline").unwrap_or(0).min(step);
        let before = |id| {
            let (mut graph, steps) =
                (compiler.build(id), if id == function { step } else { prepared });
            compiler.optimize(&mut graph, 0..steps, &mut Remarks::off(), &mut ())?;
            graph.compact();
            Ok((graph, context.place_before(steps, id)))
        };
        let (own, others) =
            (before(function)?, module.defined_functions().filter(|&id| id != function));
        let graphs =
            std::iter::once(Ok(own)).chain(others.map(before)).collect::<Result<Vec<_>>>()?;
        let path = self
            .save
            .join(format!("{}.reduced.ir", self.file.file_stem().unwrap_or_default().display()));

        // A pass that crashes needs no run, and no function but this one and its callees.
        let callees = &module.functions[function].callees;
        let alone: Vec<_> = graphs
            .iter()
            .filter(|(it, _)| it.function() == function || callees.contains(&it.function()))
            .cloned()
            .collect();
        let mut tests = vec![format!("; passes: {pass}\n{}", context.dump(&alone))];
        let mut oracle = Oracle::of_file_test(&tests[0])?;
        if oracle.is_none() {
            match self.windows(
                &context.dump(&graphs),
                &module.functions[function].name,
                &pass,
                registry,
            )? {
                Ok(windows) => tests = windows,
                Err(why) => {
                    return Ok(format!(
                        "No file test: {why}. `tare reduce` shrinks the program itself.\n"
                    ));
                }
            }
        }
        for test in tests {
            if let Some(oracle) = oracle
                .take()
                .map_or_else(|| Oracle::of_file_test(&test), |oracle| Ok(Some(oracle)))?
            {
                let summary = shrink("test.ir", test.as_bytes(), oracle, &path)?;
                return Ok(format!("File test: {summary}\n"));
            }
        }
        Ok("No file test: no part of the function shows the fault by itself. `tare reduce` shrinks the program itself.\n".into())
    }

    fn windows(
        &self,
        dump: &str,
        function: &str,
        pass: &str,
        registry: &Registry,
    ) -> Result<Result<Vec<String>, String>> {
        let module = Arc::new(text::parse(&self.file.display().to_string(), dump)?);
        let plan = match self.exercise {
            true => plan(&module),
            false => {
                Vec::from_iter(entry(self.options.run.invoke.as_deref(), &module, &self.args)?)
            }
        };
        let set_up = || {
            let (mut config, stdin) = (registry.config(), self.fixture.fixture().set_up()?);
            self.options.run.apply(&mut config, &self.args)?;
            config.run.wasi = config.run.wasi.stdin(Input::File(
                stdin.file().try_clone().map_err(|error| anyhow!(error))?.into(),
            ));
            Ok(config)
        };
        let set_up = &|| set_up().map_err(|error: anyhow::Error| error.to_string());
        let spinner = indicatif::ProgressBar::new_spinner()
            .with_message("following the failing run on the interpreter");
        spinner.enable_steady_tick(std::time::Duration::from_millis(200));
        let windows = isolate(&Failing { module, function, pass, set_up, plan });
        spinner.finish_and_clear();
        Ok(windows)
    }
}
