//! One unmeasured compile of a module, which keeps what reaches each stage.

use std::hint::black_box;
use std::rc::Rc;
use std::sync::Arc;

use tare_ir::{FuncId, Graph, Module, Type};
use tare_jit::{Backend, Lowered};
use tare_passes::{Context, Pass, Remarks};
use tare_runtime::instance::Placement;

use super::case::{Item, Nodes, Task};
use super::{CLONE, CRANELIFT, FRONTEND, LOWER, NOOP, PREPARE, Rows};
use crate::{Error, Source, Variant};

pub(super) struct Capture<'a> {
    pub rows: Rows,
    wanted: &'a dyn Fn(&str) -> bool,
    compiler: Rc<Compiler>,
    /// The control, unless the pipeline has it as a step.
    noop: Option<Arc<dyn Pass>>,
    backend_is_warm: bool,
}

/// What tasks share.
struct Compiler {
    context: Arc<Context>,
    backend: Backend,
    placement: Placement,
}

impl<'a> Capture<'a> {
    pub fn new(
        variant: &Variant,
        module: &Arc<Module>,
        wanted: &'a dyn Fn(&str) -> bool,
    ) -> Result<Self, Error> {
        let context = variant.context(module)?;
        let noop =
            variant.registry.find(NOOP).filter(|_| context.pipeline().position(NOOP).is_err());
        let backend = Backend::new(variant.settings.backend_opt, false);
        let compiler =
            Rc::new(Compiler { context, backend, placement: Placement::nominal(module) });
        Ok(Self { rows: Rows::new(), wanted, compiler, noop, backend_is_warm: false })
    }

    /// Reading and checking the file, which belongs to no one function.
    pub fn add_loading(&mut self, source: &Source) {
        let Source { bytes, module } = source.clone();
        self.add(FRONTEND, String::new(), bytes.len(), Nodes::default(), move |_| {
            let (name, bytes) = (module.name.clone(), bytes.clone());
            keeping(move || tare_front::load_on_this_thread(&name, &bytes).map_err(Error::program))
        });
    }

    /// Takes a function through the pipeline.
    pub fn add_function(&mut self, function: FuncId) -> Result<(), Error> {
        let context = self.compiler.context.clone();
        let mut graph = context.build(function);
        let mut live = graph.live_nodes();
        self.add_built(&graph, live);

        for (index, step) in context.pipeline().steps().iter().enumerate() {
            let is_weighed = (self.wanted)(step.label()) && context.runs(index, function);
            let input = is_weighed.then(|| graph.clone());
            let ran = context.run_steps(&mut graph, index..index + 1, &mut Remarks::off(), &mut ());
            ran.map_err(Error::program)?;
            let before = std::mem::replace(&mut live, graph.live_nodes());
            let Some(input) = input else { continue };
            let created = graph.node_count().saturating_sub(input.node_count());
            let nodes = Nodes { before: Some(before), after: Some(live), created: Some(created) };
            let (name, bytes) = (self.name_of(function), input.bytes());
            self.add(step.label(), name, bytes, nodes, move |compiler| {
                let (mut graph, mut remarks) = (input.clone(), Remarks::off());
                Box::new(move || {
                    let context = &compiler.context;
                    context.pipeline().steps()[index].run(&mut graph, context, &mut remarks);
                    Ok(())
                })
            });
        }
        self.add_scheduled(graph, live)
    }

    /// The callees that the inliner asked for while the functions were added.
    pub fn add_prepared_callees(&mut self) {
        let context = self.compiler.context.clone();
        for graph in context.prepared_callees() {
            let nodes = Nodes { after: Some(graph.live_nodes()), ..Nodes::default() };
            let callee = graph.function();
            self.add(PREPARE, self.name_of(callee), graph.bytes(), nodes, move |compiler| {
                keeping(move || Ok(compiler.context.prepare_again(callee)))
            });
        }
    }

    fn add_built(&mut self, graph: &Graph, live: usize) {
        let (function, bytes) = (graph.function(), graph.bytes());
        let built = Nodes { after: Some(live), ..Nodes::default() };
        self.add(FRONTEND, self.name_of(function), bytes, built, move |compiler| {
            keeping(move || Ok(compiler.context.build(function)))
        });

        let unchanged = Nodes { before: Some(live), after: Some(live), created: Some(0) };
        let graph = Rc::new(graph.clone());
        let original = graph.clone();
        self.add(CLONE, self.name_of(function), bytes, unchanged, move |_| {
            let original = original.clone();
            keeping(move || Ok(Graph::clone(&original)))
        });
        let Some(noop) = self.noop.clone() else { return };
        self.add(NOOP, self.name_of(function), bytes, unchanged, move |compiler| {
            let (noop, mut graph, mut remarks) =
                (noop.clone(), Graph::clone(&graph), Remarks::off());
            Box::new(move || {
                noop.run(&mut graph, &compiler.context, &mut remarks);
                graph.sweep();
                Ok(())
            })
        });
    }

    fn add_scheduled(&mut self, graph: Graph, live: usize) -> Result<(), Error> {
        if (self.wanted)(CRANELIFT) && !std::mem::replace(&mut self.backend_is_warm, true) {
            // Cranelift allocates some tables at its first use.
            self.compiler.generate(self.compiler.lower(&graph))?;
        }
        let (name, bytes) = (self.name_of(graph.function()), graph.bytes());
        let nodes = Nodes { before: Some(live), ..Nodes::default() };
        let graph = Rc::new(graph);
        let scheduled = graph.clone();
        self.add(LOWER, name.clone(), bytes, nodes, move |compiler| {
            let graph = Graph::clone(&scheduled);
            keeping(move || Ok(compiler.lower(&graph)))
        });
        if let Some(item) = self.rows.get_mut(LOWER).and_then(|items| items.last_mut()) {
            // cranelift-frontend finds the live references with randomly seeded hash sets.
            item.varies =
                graph.nodes_inputs_first().iter().any(|&node| graph.ty(node) == Type::Ref);
        }
        self.add(CRANELIFT, name, bytes, nodes, move |compiler| {
            let mut lowered = Some(compiler.lower(&graph));
            keeping(move || {
                let lowered = lowered.take().expect("a task runs once");
                compiler.generate(lowered)
            })
        });
        Ok(())
    }

    fn add(
        &mut self,
        row: &str,
        name: String,
        bytes: usize,
        nodes: Nodes,
        set_up: impl Fn(Rc<Compiler>) -> Task + 'static,
    ) {
        if (self.wanted)(row) {
            let compiler = self.compiler.clone();
            let set_up = Box::new(move || set_up(compiler.clone()));
            let item = Item { name, bytes, nodes, varies: false, set_up };
            self.rows.entry(row.into()).or_default().push(item);
        }
    }

    fn name_of(&self, function: FuncId) -> String {
        self.compiler.context.module().functions[function].name.clone()
    }
}

impl Compiler {
    fn lower(&self, graph: &Graph) -> Lowered {
        self.backend.lower(self.context.module(), &self.placement, graph)
    }

    fn generate(&self, lowered: Lowered) -> Result<tare_jit::Code, Error> {
        self.backend.generate(self.context.module(), lowered).map_err(Error::program)
    }
}

/// A task whose result lives as long as it does, and so is dropped outside the region.
fn keeping<T: 'static>(mut work: impl FnMut() -> Result<T, Error> + 'static) -> Task {
    let mut kept = None;
    Box::new(move || {
        black_box(kept.insert(work()?));
        Ok(())
    })
}
