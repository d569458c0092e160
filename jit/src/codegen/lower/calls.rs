//! Calls of every kind: to functions of the module, through tables and traits, to C, and to the runtime.

use super::wide::passed_type;
use super::{Lowering, POINTER, TRUSTED, signature, trap_code};

use cranelift_codegen::ir::{self, AbiParam, ExternalName, InstBuilder, Value, types};
use cranelift_codegen::isa::CallConv;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::mem::offset_of;
use tare_ir::analysis::Cfg;
use tare_ir::module::FunctionKind;
use tare_ir::{Callee, FuncId, HeapType, Node, Op, Pos, SigId, TrapKind, Type};
use tare_runtime::instance::{Entry, Routine, Service};
use tare_runtime::sys::HOST_RESERVE;

/// What the function being lowered has already declared to Cranelift.
#[derive(Default)]
pub(super) struct Imported {
    functions: FxHashMap<FuncId, ir::FuncRef>,
    signatures: FxHashMap<(SigId, CallConv), ir::SigRef>,
    /// The list of values that all calls to services share.
    values: Option<ir::StackSlot>,
}

#[derive(Clone, Copy)]
pub(super) enum Target {
    Direct(ir::FuncRef),
    At(ir::SigRef, Value),
}

impl Lowering<'_, '_> {
    pub(super) fn call(&mut self, node: Node) -> Option<Value> {
        let mut args = self.arguments(node);
        let call = match self.callee(node, &mut args) {
            Target::Direct(function) => self.builder.ins().call(function, &args),
            Target::At(signature, code) => self.builder.ins().call_indirect(signature, code, &args),
        };
        self.results.clear();
        self.results.extend(self.builder.inst_results(call));
        self.results.first().copied().filter(|_| self.graph.ty(node) != Type::None)
    }

    pub(super) fn tail_call(&mut self, node: Node) {
        if self.calls_c(node) {
            // C has another convention, so it cannot take over the frame.
            self.call(node);
            let results = self.widened(self.results.clone());
            self.builder.ins().return_(&results);
            return;
        }
        let mut args = self.arguments(node);
        match self.callee(node, &mut args) {
            Target::Direct(function) => self.builder.ins().return_call(function, &args),
            Target::At(signature, code) => {
                self.builder.ins().return_call_indirect(signature, code, &args)
            }
        };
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
        let (sp, may_trap) = (
            self.builder.ins().get_stack_pointer(POINTER),
            TRUSTED.with_trap_code(Some(ir::TrapCode::STACK_OVERFLOW)),
        );
        self.builder.ins().load(POINTER, may_trap, sp, -(HOST_RESERVE as i32));
    }

    pub(super) fn calls_c(&self, node: Node) -> bool {
        let callee = self.graph.op(node).callee();
        callee.is_some_and(|callee| {
            matches!(self.module.functions[callee].kind, FunctionKind::Native(_))
        })
    }

    pub(super) fn arguments(&mut self, call: Node) -> SmallVec<[Value; 8]> {
        if self.calls_c(call) {
            self.inputs(call)
        } else {
            self.graph.inputs(call).map(|input| self.wide(input)).collect()
        }
    }

    /// Finds what `node` calls, taking its index or reference off `args`.
    pub(super) fn callee(&mut self, node: Node, args: &mut SmallVec<[Value; 8]>) -> Target {
        let Op::Call(callee, _) = self.graph.op(node) else { unreachable!("it is a call") };
        let mut flags = TRUSTED;
        let (entry, signature, call_conv) = match callee {
            Callee::Direct(id) => {
                let function = &self.module.functions[id];
                if !matches!(function.kind, FunctionKind::Native(_)) {
                    return Target::Direct(self.import_function(id));
                }
                (self.address(self.placement.entry(id)), function.signature, CallConv::SystemV)
            }
            Callee::Ref(signature) => {
                flags = flags.with_trap_code(Some(trap_code(TrapKind::NullReference)));
                (args.pop().expect("the function comes last"), signature, CallConv::Tail)
            }
            Callee::Indirect(table, signature) => {
                let index = args.pop().expect("the index comes last");
                let entry = self.table_entry(table, index, TrapKind::UndefinedElement);
                // A null entry faults here, since nothing is mapped at address 0.
                let if_null =
                    TRUSTED.with_trap_code(Some(trap_code(TrapKind::UninitializedElement)));
                let found = self.builder.ins().load(
                    types::I32,
                    if_null,
                    entry,
                    offset_of!(Entry, signature) as i32,
                );
                let fits = self.kind_is_below(found, HeapType::Signature(signature));
                self.builder.ins().trapz(fits, trap_code(TrapKind::SignatureMismatch));
                (entry, signature, CallConv::Tail)
            }
            Callee::Virtual(method) => {
                let (entries, kind) =
                    (self.address(self.placement.method(method)), self.kind_of(args[0]));
                let slot = self.element_address(entries, kind, 8);
                (self.load_field(slot, 0), self.module.methods[method].signature, CallConv::Tail)
            }
        };
        let code = self.builder.ins().load(POINTER, flags, entry, offset_of!(Entry, code) as i32);
        Target::At(self.import_signature(signature, call_conv), code)
    }

    fn import_signature(&mut self, id: SigId, call_conv: CallConv) -> ir::SigRef {
        let import =
            || self.builder.import_signature(signature(&self.module.signatures[id], call_conv));
        *self.imported.signatures.entry((id, call_conv)).or_insert_with(import)
    }

    fn import_function(&mut self, id: FuncId) -> ir::FuncRef {
        let signature = self.import_signature(self.module.functions[id].signature, CallConv::Tail);
        *self.imported.functions.entry(id).or_insert_with(|| {
            let name = self
                .builder
                .func
                .declare_imported_user_function(ir::UserExternalName::new(0, id.as_u32()));
            self.builder.import_function(ir::ExtFuncData {
                name: ExternalName::User(name),
                signature,
                colocated: true,
                patchable: false,
            })
        })
    }

    /// Calls a C function that takes words, and drops its result.
    pub(super) fn call_c(&mut self, routine: Routine, args: &[Value]) {
        let params = vec![AbiParam::new(POINTER); args.len()];
        let signature = self.builder.import_signature(ir::Signature {
            params,
            returns: Vec::new(),
            call_conv: CallConv::SystemV,
        });
        let code = self.load_word(self.placement.routine(routine));
        self.builder.ins().call_indirect(signature, code, args);
    }

    /// Calls a runtime service. If the service traps, the call does not return.
    pub(super) fn service(
        &mut self,
        service: Service,
        immediates: [u32; 2],
        inputs: &[Value],
        results: &[Type],
    ) -> Vec<Value> {
        let bytes = 16 * service.width(self.module, immediates) as u32;
        // Only a host stub needs a longer list than other services, and it asks for nothing else.
        let slot = self.imported.values.unwrap_or_else(|| self.add_slot(bytes));
        self.imported.values = Some(slot);
        let values = self.builder.ins().stack_addr(POINTER, slot, 0);
        super::stubs::store_values(self.builder, values, inputs);

        let instance = self.load_word(self.placement.instance());
        let service = self.constant(Type::I64, service as u128);
        let immediates =
            self.constant(Type::I64, u128::from(immediates[1]) << 32 | u128::from(immediates[0]));
        self.call_c(Routine::Service, &[instance, service, immediates, values]);
        let load = |(&ty, offset): (&Type, i32)| {
            self.builder.ins().stack_load(POINTER, passed_type(ty), slot, offset)
        };
        results.iter().zip((0..).step_by(16)).map(load).collect()
    }
}
