//! Running a module as it stands after each pass, for the price of optimizing it once.

use std::hash::{Hash, Hasher};
use std::sync::Arc;
use tare_ir::{Graph, Module};
use tare_jit::{Config, Mode};
use tare_passes::{Remarks, Step};

/// For each step that changes a graph: itself, and a config that interprets its output. The steps' remarks
/// go to `remarks`.
pub(super) fn after_each_pass(
    module: &Arc<Module>,
    config: &Config,
    remarks: &mut Remarks,
) -> Result<Vec<(Step, Config)>, String> {
    // The run on the JIT verifies each step.
    let mut unverified = config.clone();
    unverified.options.verify = false;
    let driver = unverified.driver(module).map_err(|error| error.to_string())?;
    let build = |function| driver.build(function);
    let mut graphs: Vec<Graph> = module.defined_functions().map(build).collect();
    let (mut stages, mut last) = (Vec::new(), fingerprint(&graphs));
    let steps = driver.pipeline().steps();
    for (index, step) in steps[..steps.len() - 1].iter().enumerate() {
        for graph in &mut graphs {
            driver
                .run_steps(graph, index..index + 1, remarks, &mut ())
                .map_err(|error| error.to_string())?;
        }
        let now = fingerprint(&graphs);
        if std::mem::replace(&mut last, now) == now {
            continue;
        }
        for graph in &graphs {
            tare_ir::verify(graph, module).map_err(|error| {
                let name = &module.functions[graph.function()].name;
                format!("pass `{}` left an invalid graph in `{name}`: {error}", step.label())
            })?;
        }
        let mut stage = unverified.clone();
        crate::reference::substitute(&mut stage, graphs.clone());
        stage.mode = Mode::Interp;
        stages.push((step.clone(), stage));
    }
    Ok(stages)
}

fn fingerprint(graphs: &[Graph]) -> u64 {
    let mut hasher = rustc_hash::FxHasher::default();
    for graph in graphs {
        for node in graph.nodes_inputs_first() {
            (node, graph.op(node), graph.bits(node)).hash(&mut hasher);
            graph.inputs(node).for_each(|input| input.hash(&mut hasher));
        }
        for block in graph.reverse_postorder() {
            (block, graph.params(block), graph.body(block)).hash(&mut hasher);
            for &edge in graph.edges(block) {
                edge.target().hash(&mut hasher);
                graph.args(edge).for_each(|arg| arg.hash(&mut hasher));
            }
        }
    }
    hasher.finish()
}
