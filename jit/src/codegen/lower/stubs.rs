//! The stubs and trampolines between the host and compiled code. Arguments and results are passed
//! in an array of 16-byte slots, zero-extended.

use super::wide::passed_type;
use super::{Lowering, POINTER, TRUSTED, build, machine_type, signature, trap_code};
use crate::Lowered;
use crate::codegen::CodePointers;
use cranelift_codegen::ir::{self, InstBuilder, Value, types};
use cranelift_codegen::isa::{CallConv, TargetIsa};
use cranelift_frontend::FunctionBuilder;
use std::mem::offset_of;
use tare_ir::{FuncId, Graph, Signature, TrapKind, Type};
use tare_runtime::instance::{Entry, Instance, Service};

/// A function with the import's signature that hands its arguments to the host, to a C function of
/// the user's, or to another instance. Every import has one, so that calls to it can be direct.
pub(crate) fn import_stub(isa: &dyn TargetIsa, instance: &Instance, function: FuncId) -> Lowered {
    let (module, placement, native) =
        (&**instance.module(), instance.placement(), instance.native(function));
    let (declared, graph) = (module.signature(function), Graph::new(function, &[]));
    let clif = build(isa, signature(declared, CallConv::Tail), |builder| {
        let args = start(builder);
        if native.is_none() && !instance.is_host(function) {
            let (owner, theirs) = instance.entry(function).target();
            let entry = builder.ins().iconst(POINTER, owner.placement().entry(theirs) as i64);
            let code = builder.ins().load(POINTER, TRUSTED, entry, offset_of!(Entry, code) as i32);
            let callee = builder.import_signature(signature(declared, CallConv::Tail));
            builder.ins().return_call_indirect(callee, code, &args);
            return;
        }
        let mut lowering =
            Lowering::new(builder, module, placement, &graph, [].into_iter().collect());
        let results = match native {
            Some(address) => lowering.call_native(address, declared, &args),
            None if declared
                .params()
                .iter()
                .chain(declared.results())
                .any(|ty| ty.is_reference()) =>
            {
                lowering.service(
                    Service::CallHost,
                    [function.as_u32(), 0],
                    &args,
                    declared.results(),
                )
            }
            None => lowering.call_host(
                function,
                instance.host(function).expect("it is not native"),
                &args,
            ),
        };
        builder.ins().return_(&results);
    });
    Lowered {
        clif,
        function: Some(function),
        positions: graph.positions().to_vec(),
        c_calls: Vec::from_iter(native.map(|_| (Default::default(), function))),
        pointers: Some(CodePointers::of(placement)),
        rework: None,
    }
}

impl Lowering<'_, '_> {
    fn call_host(
        &mut self,
        function: FuncId,
        [code, body, memory]: [usize; 3],
        args: &[Value],
    ) -> Vec<Value> {
        self.assure_stack_for_c();
        let width = Service::CallHost.width(self.module, [function.as_u32(), 0]);
        let slot = self.add_slot(16 * width as u32);
        let values = self.builder.ins().stack_addr(POINTER, slot, 0);
        store_values(self.builder, values, args);
        let args = [self.address(body), self.address(memory), self.address(width), values];
        let callee = signature(&Signature::new([Type::I64; 4], [Type::I64]), CallConv::SystemV);
        let (callee, code) = (self.builder.import_signature(callee), self.address(code));
        let call = self.builder.ins().call_indirect(callee, code, &args);
        let status = self.builder.inst_results(call)[0];
        let (failed, done) = (self.create_cold(), self.create_sibling());
        self.builder.ins().brif(status, failed, &[], done, &[]);
        self.builder.switch_to_block(failed);
        self.service(Service::Stop, [0; 2], &[], &[]);
        self.builder.ins().trap(trap_code(TrapKind::Unreachable));
        self.builder.switch_to_block(done);
        let results = self.module.signature(function).results().iter().zip((0..).step_by(16));
        // Anew, or the address would take a register that has to be saved.
        let values = self.builder.ins().stack_addr(POINTER, slot, 0);
        let results: Vec<_> = results
            .map(|(&ty, offset)| self.builder.ins().load(machine_type(ty), TRUSTED, values, offset))
            .collect();
        self.widened(results)
    }

    fn call_native(&mut self, address: usize, declared: &Signature, args: &[Value]) -> Vec<Value> {
        self.assure_stack_for_c();
        let narrow = |(&arg, &ty)| {
            if ty == Type::I32 { self.builder.ins().ireduce(types::I32, arg) } else { arg }
        };
        let args: Vec<_> = args.iter().zip(declared.params()).map(narrow).collect();
        let (callee, code) = (
            self.builder.import_signature(signature(declared, CallConv::SystemV)),
            self.address(address),
        );
        let call = self.builder.ins().call_indirect(callee, code, &args);
        self.widened(self.builder.inst_results(call).to_vec())
    }

    /// The values as compiled functions pass them.
    pub(super) fn widened(&mut self, mut values: Vec<Value>) -> Vec<Value> {
        for value in &mut values {
            if self.builder.func.dfg.value_type(*value) == types::I32 {
                *value = self.builder.ins().uextend(POINTER, *value);
            }
        }
        values
    }
}

/// The C function `(code, values)`: it calls `code` with the values, and puts the results there.
pub(crate) fn trampoline(isa: &dyn TargetIsa, callee: &Signature) -> Lowered {
    let clif =
        build(isa, signature(&Signature::new([Type::I64; 2], []), CallConv::SystemV), |builder| {
            let [code, values] = start(builder)[..] else {
                unreachable!("the signature has two parameters")
            };
            let load = |(&ty, offset): (&Type, i32)| {
                builder.ins().load(passed_type(ty), TRUSTED, values, offset)
            };
            let args: Vec<_> = callee.params().iter().zip((0..).step_by(16)).map(load).collect();
            let callee = builder.import_signature(signature(callee, CallConv::Tail));
            let call = builder.ins().call_indirect(callee, code, &args);
            let results = builder.inst_results(call).to_vec();
            store_values(builder, values, &results);
            builder.ins().return_(&[]);
        });
    Lowered {
        clif,
        function: None,
        positions: Vec::new(),
        c_calls: Vec::new(),
        pointers: None,
        rework: None,
    }
}

fn start(builder: &mut FunctionBuilder) -> Vec<Value> {
    let entry = builder.create_block();
    builder.append_block_params_for_function_params(entry);
    builder.switch_to_block(entry);
    builder.block_params(entry).to_vec()
}

pub(super) fn store_values(builder: &mut FunctionBuilder, list: Value, values: &[Value]) {
    for (&value, offset) in values.iter().zip((0..).step_by(16)) {
        let mut value = value;
        if builder.func.dfg.value_type(value) == types::F32 {
            value = builder.ins().bitcast(types::I32, ir::MemFlagsData::new(), value);
        }
        if builder.func.dfg.value_type(value) == types::I32 {
            value = builder.ins().uextend(types::I64, value);
        }
        builder.ins().store(TRUSTED, value, list, offset);
        if !builder.func.dfg.value_type(value).is_vector() {
            let zero = builder.ins().iconst(POINTER, 0);
            builder.ins().store(TRUSTED, zero, list, offset + 8);
        }
    }
}
