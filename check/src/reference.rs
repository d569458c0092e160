//! Configurations for the interpreter, which is the reference that other runs are compared with.

use tare_ir::Graph;
use tare_jit::{Config, Mode};
use tare_passes::{Context, Level, Pass, Remarks};

/// The interpreter on unoptimized graphs.
pub(crate) fn interpreter() -> Config {
    let mut config = Config::default();
    (config.mode, config.jobs, config.options.level) = (Mode::Interp, 1, Level::O0);
    config
}

/// Makes `config` run these graphs, which are in the module's order, in place of their functions' own.
pub(crate) fn substitute(config: &mut Config, graphs: Vec<Graph>) {
    config.registry = config.registry.clone().with_pass(Substitute(graphs));
    config.options.enabled.clear();
    config.options.passes = Some(vec![SUBSTITUTE.into()]);
}

const SUBSTITUTE: &str = "substitute";

struct Substitute(Vec<Graph>);

impl Pass for Substitute {
    fn name(&self) -> &'static str {
        SUBSTITUTE
    }

    fn run(&self, graph: &mut Graph, _: &Context, _: &mut Remarks) {
        if let Ok(index) = self.0.binary_search_by_key(&graph.function(), Graph::function) {
            graph.clone_from(&self.0[index]);
        }
    }
}
