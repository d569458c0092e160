//! The reference interpreter, against which passes and compiled code are tested.
//!
//! It runs a scheduled graph as it stands after any pass, on the same instances and runtime as
//! compiled code. It is written to be obviously correct rather than fast.

mod frames;
mod operations;
mod roots;
mod watch;

pub use watch::{Held, Moment, Seen, Watcher};

use frames::{Frame, Stack};
use rustc_hash::FxHashMap;
use std::cell::{Cell, OnceCell};
use std::rc::Rc;
use tare_ir::module::FunctionKind;
use tare_ir::{Callee, EntityRef, FuncId, Graph, HeapType, Node, Op, SecondaryMap, TrapKind};
use tare_runtime::code::Caller;
use tare_runtime::heap::Object;
use tare_runtime::instance::{Entry, Instance, Service};
use tare_runtime::sys::{GuestStack, Runner};
use tare_runtime::{Stop, Store, Trap};

/// An instance and its graphs.
pub(crate) struct Interpreted {
    instance: Rc<Instance>,
    bodies: SecondaryMap<FuncId, Option<Body>>,
    /// Coverage flags, by which the fuzzer learns what a generated program really did.
    pub has_thrown: Cell<bool>,
    pub has_cast: Cell<bool>,
}

#[derive(Clone)]
struct Body {
    graph: Graph,
    /// The nodes whose values are references, and so may be roots for the collector.
    references: Vec<Node>,
    /// Computed at the first collection that finds the function running.
    liveness: OnceCell<roots::Liveness>,
    /// Each `try_call`'s `Caught`.
    caught: FxHashMap<Node, Node>,
}

impl Interpreted {
    pub fn new(instance: Rc<Instance>) -> Interpreted {
        Interpreted {
            instance,
            bodies: SecondaryMap::new(),
            has_thrown: false.into(),
            has_cast: false.into(),
        }
    }

    /// Adds a function's graph, which must be scheduled and have no dead nodes.
    pub fn add(&mut self, graph: Graph) {
        let nodes = (0..graph.node_count()).map(Node::new);
        let references = nodes.clone().filter(|&node| graph.ty(node).is_traced()).collect();
        let caught = nodes
            .filter(|&node| graph.op(node) == Op::Caught)
            .map(|node| (graph.input(node, 0), node))
            .collect();
        let function = graph.function();
        self.bodies[function] = Some(Body { graph, references, liveness: OnceCell::new(), caught });
    }
}

/// Calls `entry` with the arguments in `values`, and leaves the results there.
///
/// # Safety
/// The arguments must fit, and `interpreted` must hold every graph that the call can reach.
pub(crate) unsafe fn call(
    interpreted: &[Interpreted],
    runner: &dyn Runner,
    c_stack: &mut GuestStack,
    entry: &Entry,
    values: &mut [u128],
    watcher: Option<&mut Watcher>,
) -> Result<(), Stop> {
    let (instance, function) = entry.target();
    let args = &values[..instance.module().signature(function).params().len()];
    let mut machine = Machine {
        interpreted,
        store: runner.store(),
        runner,
        stack: Stack::new(c_stack.size()),
        c_stack,
        passing: args.to_vec(),
    };
    let outcome = machine.enter(entry).and_then(|()| machine.run(watcher));
    outcome.map_err(|stop| {
        stop.with_frames(|| match machine.stack.thrown_from.take() {
            Some(frames) if machine.stack.frames.is_empty() => frames,
            _ => machine.stack.backtrace(Trap::MAX_FRAMES + 1),
        })
    })?;
    values.iter_mut().zip(machine.passing).for_each(|(slot, result)| *slot = result);
    Ok(())
}

struct Machine<'a> {
    interpreted: &'a [Interpreted],
    store: &'a Store,
    runner: &'a dyn Runner,
    c_stack: &'a mut GuestStack,
    stack: Stack<'a>,
    /// A scratch buffer for the values being passed: a node's inputs, an edge's arguments, or a
    /// call's arguments or results.
    passing: Vec<u128>,
}

impl<'a> Machine<'a> {
    fn run(&mut self, mut watcher: Option<&mut Watcher>) -> Result<(), Stop> {
        while let Some(frame @ &Frame { instance, body, block, next, base }) =
            self.stack.frames.last()
        {
            let graph = &body.graph;
            let node = graph.body(block).get(next).copied().unwrap_or(graph.terminator(block));
            if let Some(watcher) = &mut watcher {
                watcher(&Moment {
                    frame,
                    values: &self.stack.values[base..],
                    node,
                    depth: self.stack.frames.len(),
                })?;
            }
            self.stack.top().next += 1;
            let op = graph.op(node);
            if let Op::Project(index) = op {
                self.stack.values[base + node.index()] = self.passing[index as usize];
                continue;
            }
            self.passing.clear();
            self.passing
                .extend(graph.inputs(node).map(|input| self.stack.values[base + input.index()]));
            match op {
                Op::Jump => self.take_edge(0)?,
                Op::Branch => self.take_edge(usize::from(self.passing[0] == 0))?,
                Op::Switch => {
                    self.take_edge((self.passing[0] as usize).min(graph.edges(block).len() - 1))?
                }
                Op::Trap(kind) => return Err(kind.into()),
                Op::Throw => self.throw(self.passing[0])?,
                // Its call has set it.
                Op::Caught => {}
                Op::Return => {
                    self.stack.pop();
                    self.resume();
                }
                _ if op.is_call() => {
                    let entry = self.callee(instance, op)?;
                    if op.is_try()
                        && let Some(caught) = body.caught.get(&node)
                    {
                        self.stack.values[base + caught.index()] = 0;
                    }
                    if node == graph.terminator(block) {
                        self.stack.pop();
                    }
                    self.enter(entry)?;
                }
                _ => {
                    self.stack.values[base + node.index()] = self.operate(instance, graph, node)?
                }
            }
        }
        Ok(())
    }

    fn take_edge(&mut self, index: usize) -> Result<(), Stop> {
        let &mut Frame { body, block, base, .. } = self.stack.top();
        let edge = body.graph.edges(block)[index];
        self.passing.clear();
        self.passing.extend(body.graph.args(edge).map(|arg| self.stack.values[base + arg.index()]));
        self.stack.go_to(edge.target(), &self.passing);
        self.poll()
    }

    /// Unwinds to the innermost frame that is waiting in a `try_call`, and completes that call with
    /// the exception.
    fn throw(&mut self, exception: u128) -> Result<(), Stop> {
        if self.store.is_new_throw(exception as u64) || self.stack.thrown_from.is_none() {
            self.stack.keep_backtrace();
        }
        loop {
            self.stack.pop();
            let Some(frame @ &Frame { instance, body, base, .. }) = self.stack.frames.last() else {
                // SAFETY: only an object is thrown.
                return Err(self.store.uncaught(unsafe { Object::new(exception) }));
            };
            let call = frame.node();
            if let Some(signature) = body
                .graph
                .op(call)
                .call_signature(instance.module())
                .filter(|_| body.graph.op(call).is_try())
            {
                self.passing = vec![0; signature.results().len()];
                self.resume();
                body.caught
                    .get(&call)
                    .inspect(|caught| self.stack.values[base + caught.index()] = exception);
                return self.poll();
            }
        }
    }

    fn program(&self, owner: &Instance) -> &'a Interpreted {
        self.interpreted
            .iter()
            .rfind(|program| std::ptr::eq(&*program.instance, owner))
            .expect("the owner was loaded")
    }

    fn poll(&self) -> Result<(), Stop> {
        if self.store.interrupter().is_requested() { Err(Stop::Interrupted) } else { Ok(()) }
    }

    /// Resolves a call's target. It removes the table index or function reference from the
    /// arguments.
    fn callee(&mut self, instance: &'a Instance, op: Op) -> Result<&'a Entry, TrapKind> {
        match op.as_call().expect("it is a call").0 {
            Callee::Ref(_) => {
                let address = self.passing.pop().expect("the function comes last");
                // SAFETY: a function reference is null or the address of one of this store's entries.
                unsafe { (address as *const Entry).as_ref() }.ok_or(TrapKind::NullReference)
            }
            Callee::Indirect(table, signature) => {
                let index = self.passing.pop().expect("the index comes last") as usize;
                let address =
                    instance.table(table).get(index).map_err(|_| TrapKind::UndefinedElement)?;
                // SAFETY: a table of functions holds null or the addresses of this store's entries.
                let entry = unsafe { (address as *const Entry).as_ref() }
                    .ok_or(TrapKind::UninitializedElement)?;
                instance
                    .is_below(entry.signature.get(), HeapType::Signature(signature))
                    .then_some(entry)
                    .ok_or(TrapKind::SignatureMismatch)
            }
            Callee::Virtual(method) => {
                // SAFETY: a receiver is an object.
                let kind = unsafe { Object::new(self.passing[0]) }.header().kind();
                let function = instance.implementer(method, kind);
                Ok(instance.entry(function.ok_or(TrapKind::SignatureMismatch)?))
            }
            Callee::Direct(function) => Ok(instance.entry(function)),
        }
    }

    /// Starts a call with the arguments in `passing`. A call to the host or to C also finishes
    /// here.
    fn enter(&mut self, entry: &Entry) -> Result<(), Stop> {
        let (owner, function) = entry.target();
        let program = self.program(owner);
        let module = owner.module();
        if let Some(body) = &program.bodies[function] {
            self.stack.push(&program.instance, body, &self.passing)?;
            return self.poll();
        }
        if matches!(module.functions[function].kind, FunctionKind::Native(_))
            || owner.native(function).is_some()
        {
            // SAFETY: the program declared this signature, and is trusted like the C code itself.
            let result =
                unsafe { self.c_stack.call_c(self.runner, entry, &self.passing, &self.stack) };
            self.passing = vec![result?];
        } else {
            self.serve(owner, Service::CallHost, [function.as_u32(), 0])?;
        }
        self.resume();
        Ok(())
    }

    /// Stores a single result as the value of the waiting call. Multiple results stay in `passing`,
    /// where the projections read them.
    fn resume(&mut self) {
        if let (Some(frame), Some(&result)) = (self.stack.frames.last(), self.passing.first()) {
            let call = frame.node();
            self.stack.values[frame.base + call.index()] = result;
        }
    }

    /// Calls a runtime service with the values in `passing`, and replaces them with its results.
    fn serve(
        &mut self,
        instance: &Instance,
        service: Service,
        immediates: [u32; 2],
    ) -> Result<u128, Stop> {
        self.passing.resize(service.width(instance.module(), immediates), 0);
        // SAFETY: these are the node's inputs, and the stack keeps every reference up to date.
        unsafe { instance.serve(service, immediates, &mut self.passing, &mut self.stack) }?;
        Ok(self.passing[0])
    }
}
