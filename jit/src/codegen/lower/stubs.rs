//! The stubs and trampolines between the host and compiled code. Arguments and results are passed
//! in an array of 16-byte slots, zero-extended.

use super::Lowering;
use crate::codegen::low::{self, Builder, Callee, Convention, Exit, Memory, Value};
use smallvec::SmallVec;
use std::mem::offset_of;
use tare_ir::{Conversion, FuncId, Graph, Signature, TrapKind, Type};
use tare_runtime::instance::{Entry, Instance, Service};

/// About the nodes of a stub.
const SIZE: usize = 64;

/// A function with the import's signature that hands its arguments to the host, to a C function of
/// the user's, or to another instance. Every import has one, so that calls to it can be direct.
/// `graph` is an empty one of that function.
pub(in crate::codegen) fn import_stub(instance: &Instance, graph: &Graph) -> low::Function {
    let (module, function) = (&**instance.module(), graph.function());
    let (params, results) =
        (module.signature(function).params(), module.signature(function).results());
    let builder = Builder::new(Convention::Guest, params, results, SIZE);
    let args = builder.params(low::Function::ENTRY).to_vec();
    let mut this =
        Lowering::new(builder, module, instance.placement(), graph, [].into_iter().collect());
    let results = if let Some(address) = instance.native(function) {
        this.assure_stack_for_c();
        let code = Callee::At(this.low.word(address));
        let call = this.low.declare_call(code, Convention::C, &args, results);
        this.low.call(call)
    } else if !instance.is_host(function) {
        let (owner, theirs) = instance.entry(function).target();
        let code = this.load_word(owner.placement().entry(theirs) + offset_of!(Entry, code));
        let call = this.low.declare_call(Callee::At(code), Convention::Guest, &args, results);
        this.low.exit(Exit::TailCall(call), []);
        return this.low.function;
    } else if params.iter().chain(results).any(|ty| ty.is_reference()) {
        this.service(Service::CallHost, [function.as_u32(), 0], &args, results)
    } else {
        this.call_host(function, instance.host(function).expect("it is not native"), &args)
    };
    this.low.return_(&results);
    this.low.function
}

impl Lowering<'_> {
    fn call_host(
        &mut self,
        function: FuncId,
        [code, body, memory]: [usize; 3],
        args: &[Value],
    ) -> SmallVec<[Value; 4]> {
        self.assure_stack_for_c();
        let width = Service::CallHost.width(self.module, [function.as_u32(), 0]);
        let slot = self.low.function.slots.push(16 * width as u32);
        let values = self.low.slot_address(slot);
        store_values(&mut self.low, values, args);
        let [code, body, memory, width] = [code, body, memory, width].map(|it| self.low.word(it));
        let args = [body, memory, width, values];
        let call = self.low.declare_call(Callee::At(code), Convention::C, &args, &[Type::I64]);
        let status = self.low.call(call)[0];
        let (failed, done) = (self.create_cold(), self.create_sibling(&[]));
        self.low.branch(status, failed, done);
        self.low.switch_to(failed);
        self.service(Service::Stop, [0; 2], &[], &[]);
        self.low.exit(Exit::Trap(TrapKind::Unreachable), []);
        self.low.switch_to(done);
        load_values(&mut self.low, values, self.module.signature(function).results())
    }
}

/// The C function `(code, values)`: it calls `code` with the values, and puts the results there.
pub(in crate::codegen) fn trampoline(callee: &Signature) -> low::Function {
    let mut low = Builder::new(Convention::C, &[Type::I64; 2], &[], SIZE);
    let [code, values] = [0, 1].map(|index| low.params(low::Function::ENTRY)[index]);
    let args = load_values(&mut low, values, callee.params());
    let call = low.declare_call(Callee::At(code), Convention::Guest, &args, callee.results());
    let results = low.call(call);
    store_values(&mut low, values, &results);
    low.return_(&[]);
    low.function
}

pub(super) fn load_values(low: &mut Builder, list: Value, types: &[Type]) -> SmallVec<[Value; 4]> {
    let load = |(&ty, offset)| low.load(ty, list, Memory::trusted(offset));
    types.iter().zip((0..).step_by(16)).map(load).collect()
}

pub(super) fn store_values(low: &mut Builder, list: Value, values: &[Value]) {
    for (&value, offset) in values.iter().zip((0..).step_by(16)) {
        let bits = match low.ty(value) {
            Type::F32 => low.convert(Conversion::Reinterpret, Type::I32, value),
            _ => value,
        };
        let bits = low.widen(bits);
        low.store(list, Memory::trusted(offset), bits);
        if low.ty(value) != Type::V128 {
            let zero = low.word(0);
            low.store(list, Memory::trusted(offset + 8), zero);
        }
    }
}
