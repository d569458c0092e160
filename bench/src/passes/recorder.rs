//! Compiles a module once without measuring it, and records the input of each stage for replay.

use std::hint::black_box;
use std::rc::Rc;
use std::sync::Arc;

use tare_ir::{FuncId, Graph, Type};
use tare_jit::ModuleCompiler;
use tare_passes::{Pass, Remarks};

use super::case::{Item, Nodes, Task};
use super::{CLONE, CRANELIFT, FRONTEND, LOWER, NOOP, PREPARE, Rows, phases};
use crate::{Error, Subject, Variant};

pub(super) struct Recorder<'a> {
    pub rows: Rows,
    wanted: &'a dyn Fn(&str) -> bool,
    compiler: Rc<ModuleCompiler>,
    /// The same compiler with the verifier off, since verifying must not be measured.
    back_end: Rc<ModuleCompiler>,
    /// The pass that does nothing, for the control row. It is `None` if the pipeline already has it
    /// as a step.
    noop: Option<Arc<dyn Pass>>,
    backend_is_warm: bool,
}

impl<'a> Recorder<'a> {
    pub fn new(
        variant: &Variant,
        subject: &Subject,
        wanted: &'a dyn Fn(&str) -> bool,
    ) -> Result<Self, Error> {
        let compiler = Rc::new(variant.compiler(subject)?);
        let has_noop = compiler.driver().pipeline().position(NOOP).is_ok();
        let noop = variant.config.registry.find(NOOP).filter(|_| !has_noop);
        let mut unverified = variant.clone();
        unverified.config.options.verify = false;
        let back_end = Rc::new(unverified.compiler(subject)?);
        Ok(Self { rows: Rows::new(), wanted, compiler, back_end, noop, backend_is_warm: false })
    }

    /// Adds the work of parsing and validating the file, which belongs to no single function.
    pub fn add_loading(&mut self, subject: &Subject) {
        let Subject { bytes, module, .. } = subject.clone();
        self.add(FRONTEND, "(loading)".into(), bytes.len(), Nodes::default(), move |_| {
            let (name, bytes) = (module.name.clone(), bytes.clone());
            keeping(move || tare_front::load_on_this_thread(&name, &bytes).map_err(Error::program))
        });
    }

    /// Takes a function through the pipeline.
    pub fn add_function(&mut self, function: FuncId) -> Result<(), Error> {
        let compiler = self.compiler.clone();
        let (driver, mut graph) = (compiler.driver(), compiler.build(function));
        let mut live = graph.live_nodes();
        self.add_built(&graph, live);

        for (index, step) in driver.pipeline().steps().iter().enumerate() {
            let is_weighed = (self.wanted)(step.label()) && driver.runs(index, function);
            let input = is_weighed.then(|| graph.clone());
            let ran = compiler.optimize(&mut graph, index..index + 1, &mut Remarks::off(), &mut ());
            ran.map_err(Error::program)?;
            let before = std::mem::replace(&mut live, graph.live_nodes());
            let Some(input) = input else { continue };
            let created = graph.node_count().saturating_sub(input.node_count());
            let nodes = Nodes { before: Some(before), after: Some(live), created: Some(created) };
            let (name, bytes) = (self.name_of(function), input.bytes());
            self.add(step.label(), name, bytes, nodes, move |compiler| {
                let (mut graph, mut remarks) = (input.clone(), Remarks::off());
                let (step, context) = (
                    compiler.driver().pipeline().steps()[index].clone(),
                    compiler.driver().context(Some(index)),
                );
                Box::new(move || {
                    step.run(&mut graph, &context, &mut remarks);
                    Ok(())
                })
            });
        }
        self.add_scheduled(graph, live)
    }

    /// Adds the work of preparing each callee that the inliner has read so far.
    pub fn add_prepared_callees(&mut self) {
        for graph in self.compiler.clone().driver().prepared_callees() {
            let nodes = Nodes { after: Some(graph.live_nodes()), ..Nodes::default() };
            let callee = graph.function();
            self.add(PREPARE, self.name_of(callee), graph.bytes(), nodes, move |compiler| {
                keeping(move || Ok(compiler.driver().prepare_uncached(callee)))
            });
        }
    }

    fn add_built(&mut self, graph: &Graph, live: usize) {
        let (function, bytes) = (graph.function(), graph.bytes());
        let built = Nodes { after: Some(live), ..Nodes::default() };
        self.add(FRONTEND, self.name_of(function), bytes, built, move |compiler| {
            keeping(move || Ok(compiler.build(function)))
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
            let context = compiler.driver().context(None);
            Box::new(move || {
                noop.run(&mut graph, &context, &mut remarks);
                graph.sweep();
                Ok(())
            })
        });
    }

    fn add_scheduled(&mut self, graph: Graph, live: usize) -> Result<(), Error> {
        if [LOWER, CRANELIFT].into_iter().any(&self.wanted)
            && !std::mem::replace(&mut self.backend_is_warm, true)
        {
            // Cranelift allocates some tables at its first use.
            self.back_end.generate(self.back_end.lower(&graph)).map_err(Error::program)?;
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
        let back_end = self.back_end.clone();
        self.add(CRANELIFT, name, bytes, nodes, move |_| {
            let compiler = back_end.clone();
            let mut lowered = Some(compiler.lower(&graph));
            keeping(move || {
                let lowered = lowered.take().expect("a task runs once");
                phases::divided(|| compiler.generate(lowered)).map_err(Error::program)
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
        set_up: impl Fn(Rc<ModuleCompiler>) -> Task + 'static,
    ) {
        if (self.wanted)(row) {
            let compiler = self.compiler.clone();
            let set_up = Box::new(move || set_up(compiler.clone()));
            let item = Item { name, bytes, nodes, varies: false, set_up };
            self.rows.entry(row.into()).or_default().push(item);
        }
    }

    fn name_of(&self, function: FuncId) -> String {
        self.compiler.driver().module().functions[function].name.clone()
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
