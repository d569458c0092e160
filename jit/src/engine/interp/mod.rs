//! The reference interpreter. It runs a scheduled graph as it stands after any pass, on the same
//! instances as compiled code. It is meant to be plainly right, not fast.

mod frames;
mod operations;

use frames::{Frame, Stack};
use std::rc::Rc;
use tare_ir::module::FunctionKind;
use tare_ir::{EntityRef, FuncId, Graph, Node, Op, SecondaryMap, TrapKind, Type};
use tare_runtime::code::Caller;
use tare_runtime::heap::Object;
use tare_runtime::instance::{Entry, Instance, Service};
use tare_runtime::sys::GuestStack;
use tare_runtime::{Stop, Store, Trap};

/// An instance and its graphs.
pub(crate) struct Interpreted {
    instance: Rc<Instance>,
    bodies: SecondaryMap<FuncId, Option<Body>>,
}

#[derive(Clone)]
struct Body {
    graph: Graph,
    /// The nodes whose values the collector must know.
    references: Vec<Node>,
}

impl Interpreted {
    pub fn new(instance: Rc<Instance>) -> Interpreted {
        Interpreted { instance, bodies: SecondaryMap::new() }
    }

    /// Takes a scheduled graph without garbage.
    pub fn add(&mut self, graph: Graph) {
        let nodes = (0..graph.node_count()).map(Node::new);
        let references = nodes.filter(|&node| graph.ty(node) == Type::Ref).collect();
        let function = graph.function();
        self.bodies[function] = Some(Body { graph, references });
    }
}

/// Calls `entry` with the arguments in `values`, and leaves the results there.
///
/// # Safety
/// The arguments must fit, and `interpreted` must hold every graph that the call can reach.
pub(crate) unsafe fn call(
    interpreted: &[Interpreted],
    store: &Store,
    c_stack: &mut GuestStack,
    entry: &Entry,
    values: &mut [u128],
) -> Result<(), Stop> {
    let (instance, function) = entry.target();
    let args = &values[..instance.module().signature(function).params().len()];
    let mut machine =
        Machine { interpreted, store, c_stack, stack: Stack::default(), passing: args.to_vec() };
    let outcome = machine.enter(entry).and_then(|()| machine.run());
    outcome.map_err(|stop| stop.with_frames(|| machine.stack.backtrace(Trap::MAX_FRAMES + 1)))?;
    values.iter_mut().zip(machine.passing).for_each(|(slot, result)| *slot = result);
    Ok(())
}

struct Machine<'a> {
    interpreted: &'a [Interpreted],
    store: &'a Store,
    c_stack: &'a mut GuestStack,
    stack: Stack<'a>,
    /// Values on their way: a node's inputs, an edge's arguments, a call's arguments or results.
    passing: Vec<u128>,
}

impl<'a> Machine<'a> {
    fn run(&mut self) -> Result<(), Stop> {
        while let Some(&Frame { instance, body, block, next, base }) = self.stack.frames.last() {
            let graph = &body.graph;
            let node = graph.body(block).get(next).copied().unwrap_or(graph.terminator(block));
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
                Op::Return => {
                    self.stack.pop();
                    self.resume();
                }
                _ if op.is_call() => {
                    let entry = self.callee(instance, op)?;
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

    fn poll(&self) -> Result<(), Stop> {
        if self.store.interrupter().is_requested() { Err(Stop::Interrupted) } else { Ok(()) }
    }

    /// Finds what a call reaches, taking an indirect call's index off its arguments.
    fn callee(&mut self, instance: &'a Instance, op: Op) -> Result<&'a Entry, TrapKind> {
        match op {
            Op::CallIndirect(table, signature) | Op::TailCallIndirect(table, signature) => {
                let index = self.passing.pop().expect("the index comes last") as usize;
                let address =
                    instance.table(table).get(index).map_err(|_| TrapKind::UndefinedElement)?;
                // SAFETY: a table of functions holds null or the addresses of this store's entries.
                let entry = unsafe { (address as *const Entry).as_ref() }
                    .ok_or(TrapKind::UninitializedElement)?;
                (entry.signature.get() == instance.placement().signature(signature))
                    .then_some(entry)
                    .ok_or(TrapKind::SignatureMismatch)
            }
            Op::CallVirtual(method) => {
                // SAFETY: a receiver is an object.
                let class = unsafe { Object::new(self.passing[0]) }.header().class();
                let function = class.and_then(|class| instance.implementer(method, class));
                Ok(instance.entry(function.ok_or(TrapKind::SignatureMismatch)?))
            }
            _ => Ok(instance.entry(op.callee().expect("the other calls are direct"))),
        }
    }

    /// Starts a call whose arguments are passing. One to the host or to C also ends here.
    fn enter(&mut self, entry: &Entry) -> Result<(), Stop> {
        let (owner, function) = entry.target();
        let is_owner = |program: &&Interpreted| std::ptr::eq(&*program.instance, owner);
        let program = self.interpreted.iter().rfind(is_owner).expect("the owner was loaded");
        let module = owner.module();
        if let Some(body) = &program.bodies[function] {
            self.stack.push(&program.instance, body, &self.passing)?;
            return self.poll();
        }
        if let FunctionKind::Native(_) = module.functions[function].kind {
            // SAFETY: the program declared this signature, and is trusted like the C code itself.
            let result =
                unsafe { self.c_stack.call_c(self.store, entry, &self.passing, &self.stack) };
            self.passing = vec![result?];
        } else {
            self.serve(owner, Service::CallHost, [function.as_u32(), 0])?;
        }
        self.resume();
        Ok(())
    }

    /// Gives the waiting call its one result. Several stay passing, for the projections.
    fn resume(&mut self) {
        if let (Some(frame), Some(&result)) = (self.stack.frames.last(), self.passing.first()) {
            let call = frame.node();
            self.stack.values[frame.base + call.index()] = result;
        }
    }

    /// Asks for a service with the passing values, which its results replace.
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
