//! `tare compile --emit html`: hands what the compiler kept to the viewer.

use super::output::Usage;
use anyhow::{Result, bail};
use tare_ir::Module;
use tare_jit::{CompileTask, History, ModuleCompiler};
use tare_passes::{Remark, inline_tree};
use tare_report::FunctionView;

/// The page holds every stage of every function, so their number is limited to what a browser can
/// load.
const MAX_FUNCTIONS: usize = 200;

/// The page of the tasks that are `wanted`.
pub fn page(
    compiler: &ModuleCompiler,
    tasks: &[CompileTask],
    wanted: impl Fn(&CompileTask) -> bool,
    stop_before: usize,
) -> Result<String> {
    let module = compiler.driver().module();
    match tasks.iter().filter(|task| wanted(task)).count() {
        0 => bail!("{}: the module defines no function to show", module.name),
        1..=MAX_FUNCTIONS => {}
        count => bail!(Usage(format!(
            "{}: a page holds at most {MAX_FUNCTIONS} functions, not {count}; choose with --function",
            module.name
        ))),
    }
    let mut views = Vec::new();
    compiler.histories(tasks, wanted, stop_before, |history| views.push(view(module, history)))?;
    Ok(tare_report::viewer(module, &views))
}

fn view(module: &Module, history: History) -> FunctionView<'_> {
    let mut view = FunctionView::new(module, history.task.name(module));
    let mut decisions = Vec::new();
    for stage in &history.stages {
        view.stage(&stage.label, stage.time, &stage.graph);
        for remark in &stage.remarks {
            match remark {
                Remark::Note(note) => view.remark(&note.frames, note.applied, &note.text),
                Remark::Inline(decision) => decisions.push(decision),
            }
        }
    }
    for call in inline_tree(decisions) {
        let frames = Vec::from_iter(call.frames());
        view.call(&frames, call.callee_name(module), call.inlined, call.summary());
    }
    let graph = &history.stages.last().expect("the front end is a stage").graph;
    for stage in history.machine.into_iter().filter(|stage| !stage.listing.is_empty()) {
        view.machine_ir(graph, stage.pass.name(), stage.time, stage.listing);
    }
    view.clif(graph, &history.clif);
    for instruction in history.code.instructions(module) {
        let frames: Vec<_> = history.code.info().sites(instruction.offset).collect();
        view.instruction(instruction.offset, instruction.text, &frames);
    }
    view.backend(history.backend, history.code.bytes().len());
    view
}
