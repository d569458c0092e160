//! Calls in CLIF.

use super::translate::Translator;
use super::types::signature;
use crate::codegen::low::{self, CallId, Callee, Convention, List};
use cranelift_codegen::ir::{
    self, BlockArg, ExceptionTableData, ExceptionTableItem, ExternalName, InstBuilder, Value,
};
use smallvec::SmallVec;
use tare_ir::FuncId;

enum Target {
    Direct(ir::FuncRef),
    At(ir::SigRef, Value),
}

impl Translator<'_> {
    pub(super) fn call(&mut self, call: CallId) {
        let inst = match self.prepare(call) {
            (Target::Direct(function), args) => self.builder.ins().call(function, &args),
            (Target::At(signature, code), args) => {
                self.builder.ins().call_indirect(signature, code, &args)
            }
        };
        for (index, &result) in self.low.list(self.low.calls[call].results).iter().enumerate() {
            self.define(result, self.builder.inst_results(inst)[index]);
        }
    }

    pub(super) fn tail_call(&mut self, call: CallId) {
        match self.prepare(call) {
            (Target::Direct(function), args) => self.builder.ins().return_call(function, &args),
            (Target::At(signature, code), args) => {
                self.builder.ins().return_call_indirect(signature, code, &args)
            }
        };
    }

    pub(super) fn try_call(&mut self, call: CallId, [returned, landing]: [low::Block; 2]) {
        let (target, args) = self.prepare(call);
        let dfg = &mut self.builder.func.dfg;
        let signature = match target {
            Target::Direct(function) => dfg.ext_funcs[function].signature,
            Target::At(signature, _) => signature,
        };
        let count = dfg.signatures[signature].returns.len() as u32;
        let results: Vec<_> = (0..count).map(BlockArg::TryCallRet).collect();
        let usual = dfg.block_call(self.blocks[returned], &results);
        let thrown = dfg.block_call(self.blocks[landing], &[BlockArg::TryCallExn(0)]);
        let table =
            ExceptionTableData::new(signature, usual, [ExceptionTableItem::Default(thrown)]);
        let table = dfg.exception_tables.push(table);
        match target {
            Target::Direct(function) => self.builder.ins().try_call(function, &args, table),
            Target::At(_, code) => self.builder.ins().try_call_indirect(code, &args, table),
        };
    }

    /// The values as a convention passes them.
    pub(super) fn passed(&mut self, convention: Convention, values: List) -> SmallVec<[Value; 8]> {
        let low = self.low;
        let pass = |&value: &low::Value| match convention {
            Convention::Guest => self.wide(value),
            Convention::C => self.value(value),
        };
        low.list(values).iter().map(pass).collect()
    }

    fn prepare(&mut self, call: CallId) -> (Target, SmallVec<[Value; 8]>) {
        let low::Call { callee, convention, args, results, .. } = self.low.calls[call];
        let declared = signature(convention, &self.low.types(args), &self.low.types(results));
        let signature = *(self.imported.signatures.entry(declared))
            .or_insert_with_key(|declared| self.builder.import_signature(declared.clone()));
        let target = match callee {
            Callee::Direct(id) => Target::Direct(self.import_function(id, signature)),
            Callee::At(code) => Target::At(signature, self.value(code)),
        };
        (target, self.passed(convention, args))
    }

    fn import_function(&mut self, id: FuncId, signature: ir::SigRef) -> ir::FuncRef {
        *self.imported.functions.entry(id).or_insert_with(|| {
            let name = ir::UserExternalName::new(0, id.as_u32());
            let name = ExternalName::User(self.builder.func.declare_imported_user_function(name));
            let data = ir::ExtFuncData { name, signature, colocated: true, patchable: false };
            self.builder.import_function(data)
        })
    }
}
