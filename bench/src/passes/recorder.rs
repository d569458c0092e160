//! Compiles a module once without measuring it, and records the input of each stage for replay.

use std::hint::black_box;
use std::rc::Rc;
use std::sync::Arc;

use tare_ir::{FuncId, Graph, Type};
use tare_jit::{Backend, CompileTask, Goal, Lowered, ModuleCompiler};
use tare_passes::{Driver, MachinePass, Pass, Remarks};

use super::case::{Item, Nodes, Task};
use super::{BASELINE, CLONE, CRANELIFT, FRONTEND, LOWER, NOOP, PREPARE, Rows, phases};
use crate::{Error, Subject, Variant};

/// About the bytecode and machine code of one node, by which baseline compiles are batched.
const BASELINE_BYTES_PER_NODE: usize = 64;

/// The same for the machine IR.
const MACHINE_BYTES_PER_NODE: usize = 128;

/// Tells whether a row is to be weighed.
pub(super) type Wanted = Rc<dyn Fn(&str) -> bool>;

pub(super) struct Recorder {
    rows: Rows,
    wanted: Wanted,
    compiler: Rc<ModuleCompiler>,
    /// The same compiler with the verifier off, since verifying must not be measured.
    back_end: Rc<ModuleCompiler>,
    /// The pass that does nothing, for the control row. It is `None` if the pipeline already has it
    /// as a step.
    noop: Option<Arc<dyn Pass>>,
    cranelift_is_warm: bool,
}

impl Recorder {
    pub fn new(variant: &Variant, subject: &Subject, wanted: Wanted) -> Result<Self, Error> {
        let compiler = Rc::new(variant.compiler(subject)?);
        let has_noop = compiler.driver().pipeline().position(NOOP).is_ok();
        let noop = variant.config.registry.find(NOOP).filter(|_| !has_noop);
        let mut unverified = variant.clone();
        unverified.config.options.verify = false;
        let back_end = Rc::new(unverified.compiler(subject)?);
        Ok(Self { rows: Rows::new(), wanted, compiler, back_end, noop, cranelift_is_warm: false })
    }

    /// Hands over the work that has been added since the last call.
    pub fn take_rows(&mut self) -> Rows {
        std::mem::take(&mut self.rows)
    }

    /// Adds to `row` the work of parsing and validating the file, which belongs to no single function.
    pub fn add_loading(&mut self, row: &str, subject: &Subject) {
        let subject = subject.clone();
        self.add(row, "(loading)".into(), subject.bytes.len(), Nodes::default(), move |_| {
            let subject = subject.clone();
            keeping(move || subject.reload(true))
        });
    }

    /// Adds the work of making a function's baseline code.
    pub fn add_baseline(&mut self, function: FuncId) {
        let declared = &self.compiler.driver().module().functions[function];
        let (name, size) = (declared.name.clone(), declared.size as usize);
        let nodes = Nodes { before: Some(size), ..Nodes::default() };
        self.add(BASELINE, name, BASELINE_BYTES_PER_NODE * size, nodes, move |compiler| {
            keeping(move || Ok(compiler.replay_baseline(function)))
        });
    }

    /// Does a compile that is not to be weighed, for the sake of the callees that it prepares.
    pub fn skip(&mut self, task: &CompileTask) -> Result<(), Error> {
        self.compiler.replay_one(task, Goal::default(), &mut ()).map_err(Error::program)?;
        self.compiler.driver().take_newly_prepared();
        Ok(())
    }

    /// Takes a graph through the pipeline.
    pub fn add_task(&mut self, task: &CompileTask) -> Result<(), Error> {
        let driver = Rc::new(self.compiler.driver_for(task));
        let (name, mut graph) = (task.name(driver.module()), task.build(&driver));
        let mut live = graph.live_nodes();
        self.add_built(task, &driver, &graph, live);

        for (index, step) in driver.pipeline().steps().iter().enumerate() {
            let is_weighed = (self.wanted)(step.label()) && driver.runs(index, task.function());
            let input = is_weighed.then(|| graph.clone());
            let ran = driver.run_steps(&mut graph, index..index + 1, &mut Remarks::off(), &mut ());
            ran.map_err(Error::program)?;
            let before = std::mem::replace(&mut live, graph.live_nodes());
            let Some(input) = input else { continue };
            let created = graph.node_count().saturating_sub(input.node_count());
            let nodes = Nodes { before: Some(before), after: Some(live), created: Some(created) };
            let driver = driver.clone();
            self.add(step.label(), name.clone(), input.bytes(), nodes, move |_| {
                let (mut graph, mut remarks) = (input.clone(), Remarks::off());
                let (step, context) =
                    (driver.pipeline().steps()[index].clone(), driver.context(Some(index)));
                Box::new(move || {
                    step.run(&mut graph, &context, &mut remarks);
                    Ok(())
                })
            });
        }
        self.add_prepared_callees(&driver, task.has_feedback().then_some(&name));
        self.add_scheduled(name, graph, live)
    }

    /// Adds the work of preparing the callees that the inliner has just read. With feedback, a callee can
    /// be prepared again for another `caller`.
    fn add_prepared_callees(&mut self, driver: &Rc<Driver>, caller: Option<&String>) {
        for graph in driver.take_newly_prepared() {
            let nodes = Nodes { after: Some(graph.live_nodes()), ..Nodes::default() };
            let (callee, driver) = (graph.function(), driver.clone());
            let mut name = driver.module().functions[callee].name.clone();
            name.extend(caller.map(|caller| format!(", for {caller}")));
            self.add(PREPARE, name, graph.bytes(), nodes, move |_| {
                let driver = driver.clone();
                keeping(move || Ok(driver.prepare_uncached(callee)))
            });
        }
    }

    fn add_built(&mut self, task: &CompileTask, driver: &Rc<Driver>, graph: &Graph, live: usize) {
        let (name, bytes) = (task.name(driver.module()), graph.bytes());
        let built = Nodes { after: Some(live), ..Nodes::default() };
        let source = Rc::new((task.clone(), driver.clone()));
        self.add(FRONTEND, name.clone(), bytes, built, move |_| {
            let source = source.clone();
            keeping(move || Ok(source.0.build(&source.1)))
        });

        let unchanged = Nodes { before: Some(live), after: Some(live), created: Some(0) };
        let graph = Rc::new(graph.clone());
        let original = graph.clone();
        self.add(CLONE, name.clone(), bytes, unchanged, move |_| {
            let original = original.clone();
            keeping(move || Ok(Graph::clone(&original)))
        });
        let Some(noop) = self.noop.clone() else { return };
        self.add(NOOP, name, bytes, unchanged, move |compiler| {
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

    fn add_scheduled(&mut self, name: String, graph: Graph, live: usize) -> Result<(), Error> {
        let (bytes, graph) = (graph.bytes(), Rc::new(graph));
        let (nodes, scheduled) = (Nodes { before: Some(live), ..Nodes::default() }, graph.clone());
        self.add(LOWER, name.clone(), bytes, nodes, move |compiler| {
            let graph = Graph::clone(&scheduled);
            keeping(move || Ok(compiler.lower(&graph)))
        });
        let last = MachinePass::ALL.into_iter().rfind(|pass| (self.wanted)(pass.name()));
        if last.is_none() && !(self.wanted)(CRANELIFT) {
            return Ok(());
        }
        let mut lowered = self.back_end.lower(&graph);
        if lowered.backend() == Backend::Cranelift {
            return self.add_cranelift(name, &graph, lowered, nodes);
        }
        for pass in MachinePass::ALL.into_iter().filter(|&pass| Some(pass) <= last) {
            if !lowered.runs(pass) {
                continue;
            }
            let input = (self.wanted)(pass.name()).then(|| lowered.clone());
            self.add(pass.name(), name.clone(), MACHINE_BYTES_PER_NODE * live, nodes, move |_| {
                let mut lowered = input.clone().expect("the row is wanted");
                Box::new(move || lowered.run(pass).map_err(Error::program))
            });
            lowered.run(pass).map_err(Error::program)?;
        }
        Ok(())
    }

    fn add_cranelift(
        &mut self,
        name: String,
        graph: &Graph,
        lowered: Lowered,
        nodes: Nodes,
    ) -> Result<(), Error> {
        if !std::mem::replace(&mut self.cranelift_is_warm, true) {
            // Cranelift allocates some tables at its first use.
            self.back_end.generate(lowered.clone()).map_err(Error::program)?;
        }
        let back_end = self.back_end.clone();
        self.add(CRANELIFT, name, graph.bytes(), nodes, move |_| {
            let (compiler, mut lowered) = (back_end.clone(), Some(lowered.clone()));
            keeping(move || {
                let lowered = lowered.take().expect("a task runs once");
                phases::divided(|| compiler.generate(lowered)).map_err(Error::program)
            })
        });
        if let Some(item) = self.rows.get_mut(CRANELIFT).and_then(|items| items.last_mut()) {
            // cranelift-frontend finds the live references with randomly seeded hash sets.
            item.varies =
                graph.nodes_inputs_first().iter().any(|&node| graph.ty(node) == Type::Ref);
        }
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
}

/// A task whose result lives as long as it does, and so is dropped outside the region.
fn keeping<T: 'static>(mut work: impl FnMut() -> Result<T, Error> + 'static) -> Task {
    let mut kept = None;
    Box::new(move || {
        black_box(kept.insert(work()?));
        Ok(())
    })
}
