//! Calls of every kind: to functions of the module, through tables and traits, to C, and to the runtime.

use super::Lowering;
use super::stubs::store_values;
use crate::codegen::low::{self, CallId, Convention, Exit, Memory, Value};
use smallvec::SmallVec;
use std::mem::offset_of;
use tare_ir::analysis::Cfg;
use tare_ir::module::FunctionKind;
use tare_ir::{Callee, FuncId, HeapType, Node, Op, Pos, TrapKind, Type};
use tare_runtime::instance::{Entry, Routine, Service};
use tare_runtime::sys::HOST_RESERVE;

impl Lowering<'_> {
    pub(super) fn call(&mut self, node: Node) -> Option<Value> {
        let call = self.declare_call(node);
        self.results = self.low.call(call);
        self.results.first().copied().filter(|_| self.graph.ty(node) != Type::None)
    }

    pub(super) fn tail_call(&mut self, node: Node) {
        let call = self.declare_call(node);
        if self.calls_c(node) {
            // C has another convention, so it cannot take over the frame.
            let results = self.low.call(call);
            return self.low.return_(&results);
        }
        self.low.exit(Exit::TailCall(call), []);
    }

    /// The position and callee of each call to C, in order of position.
    pub(super) fn c_calls(&self, cfg: &Cfg) -> Vec<(Pos, FuncId)> {
        let graph = self.graph;
        let nodes = |&block| graph.body(block).iter().copied().chain([graph.terminator(block)]);
        let mut calls: Vec<_> = (cfg.order().iter().flat_map(nodes))
            .filter(|&node| self.calls_c(node))
            .filter_map(|node| Some((graph.pos(node), graph.op(node).callee()?)))
            .collect();
        calls.sort_unstable();
        calls.dedup();
        calls
    }

    /// Probes the stack space that C may need, so that an overflow happens here and not in C code
    /// that may hold a lock. A frame never grows, so one probe at the entry covers all the
    /// function's calls.
    pub(super) fn assure_stack_for_c(&mut self) {
        let top = self.low.node(low::Op::StackPointer, Type::I64, &[]);
        let below = Memory::trusted(-(HOST_RESERVE as i32));
        self.low.load(Type::I64, top, below.with_trap(Some(TrapKind::StackOverflow)));
    }

    pub(super) fn calls_c(&self, node: Node) -> bool {
        let callee = self.graph.op(node).callee();
        callee.is_some_and(|callee| {
            matches!(self.module.functions[callee].kind, FunctionKind::Native(_))
        })
    }

    /// Finds what `node` calls, and with which arguments.
    pub(super) fn declare_call(&mut self, node: Node) -> CallId {
        let (op, mut args) = (self.graph.op(node), self.inputs(node));
        let Op::Call(callee, _) = op else { unreachable!("it is a call") };
        let convention = if self.calls_c(node) { Convention::C } else { Convention::Guest };
        let callee = match callee {
            Callee::Direct(id) if convention == Convention::Guest => low::Callee::Direct(id),
            _ => low::Callee::At(self.code_of(callee, &mut args)),
        };
        let results = op.call_signature(self.module).expect("it is a call").results();
        self.low.declare_call(callee, convention, &args, results)
    }

    /// Loads the address of the callee's code, taking its index or reference off `args`.
    fn code_of(&mut self, callee: Callee, args: &mut SmallVec<[Value; 8]>) -> Value {
        let mut code = Memory::trusted(offset_of!(Entry, code) as i32);
        let entry = match callee {
            Callee::Direct(id) => self.low.word(self.placement.entry(id)),
            Callee::Ref(_) => {
                code.trap = Some(TrapKind::NullReference);
                args.pop().expect("the function comes last")
            }
            Callee::Indirect(table, signature) => {
                let index = self.low.widen(args.pop().expect("the index comes last"));
                let entry = self.table_entry(table, index, TrapKind::UndefinedElement);
                // A null entry faults here, since nothing is mapped at address 0.
                let found = Memory::trusted(offset_of!(Entry, signature) as i32)
                    .with_trap(Some(TrapKind::UninitializedElement));
                let found = self.low.load(Type::I32, entry, found);
                let fits = self.kind_is_below(found, HeapType::Signature(signature));
                self.low.trap_unless(fits, TrapKind::SignatureMismatch);
                entry
            }
            Callee::Virtual(method) => {
                let (entries, kind) =
                    (self.low.word(self.placement.method(method)), self.kind_of(args[0]));
                let slot = self.element_address(entries, kind, 8);
                self.load_field(slot, 0)
            }
        };
        self.low.load(Type::I64, entry, code)
    }

    /// Calls a C function that takes words, and drops its result.
    pub(super) fn call_routine(&mut self, routine: Routine, args: &[Value]) {
        let code = low::Callee::At(self.load_word(self.placement.routine(routine)));
        let call = self.low.declare_call(code, Convention::C, args, &[]);
        self.low.function.calls[call].may_collect = match routine {
            Routine::Move | Routine::Fill | Routine::MoveReferences => false,
            Routine::Service | Routine::Throw => true,
        };
        self.low.call(call);
    }

    /// Calls a runtime service. If the service traps, the call does not return.
    pub(super) fn service(
        &mut self,
        service: Service,
        immediates: [u32; 2],
        inputs: &[Value],
        results: &[Type],
    ) -> SmallVec<[Value; 4]> {
        let bytes = 16 * service.width(self.module, immediates) as u32;
        let slots = &mut self.low.function.slots;
        let slot = *self.service_values.get_or_insert_with(|| slots.push(0));
        slots[slot] = slots[slot].max(bytes);
        let values = self.low.slot_address(slot);
        store_values(&mut self.low, values, inputs);

        let instance = self.load_word(self.placement.instance());
        let service = self.low.word(service as usize);
        let immediates = self.low.word((immediates[1] as usize) << 32 | immediates[0] as usize);
        self.call_routine(Routine::Service, &[instance, service, immediates, values]);
        super::stubs::load_values(&mut self.low, values, results)
    }
}
