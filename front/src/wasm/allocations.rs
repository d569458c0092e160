//! Collects a body's allocations and writes during validation, for the whole-program analysis.
//!
//! It also tracks which operands on the stack are constants, to learn the initial values of fields.
//! An operand that is not tracked counts as unknown, which is conservative.

use super::constants::constant;
use super::types::Indices;
use smallvec::SmallVec;
use tare_ir::module::ConstOp;
use tare_ir::{Alias, ClassId, FuncId, GlobalId, Module};
use wasmparser::{FuncValidator, Operator, ValidatorResources};

#[derive(Default)]
pub(super) struct Allocations {
    /// The operands that are constants, each with its place on the stack.
    constants: Vec<(u32, ConstOp)>,
    made: Vec<(ClassId, SmallVec<[Option<ConstOp>; 4]>)>,
    written: Vec<Alias>,
}

impl Allocations {
    /// Follows an operator that `validator` has just accepted. `height` was the stack's before it,
    /// and `arity` is what it pops and pushes.
    pub fn follow(
        &mut self,
        (module, indices): (&Module, &Indices),
        operator: &Operator,
        (height, arity): (u32, Option<(u32, u32)>),
        validator: &FuncValidator<ValidatorResources>,
    ) {
        use Operator::*;
        let (popped, pushed) = arity.unwrap_or((u32::MAX, u32::MAX));
        let (first, after) = (height.saturating_sub(popped), validator.operand_stack_height());
        let fields = |ty| &module.classes[indices.class(ty)].fields;
        match *operator {
            StructNew { struct_type_index: ty } => {
                let mut values: SmallVec<_> = smallvec::smallvec![None; fields(ty).len()];
                for &(place, value) in
                    self.constants.iter().rev().take_while(|&&(place, _)| place >= first)
                {
                    values[(place + popped - height) as usize] = Some(value);
                }
                self.made.push((indices.class(ty), values));
            }
            StructNewDefault { struct_type_index: ty } => {
                let zeros =
                    module.storages(indices.class(ty)).map(|it| Some(ConstOp::Value(it.ty(), 0)));
                self.made.push((indices.class(ty), zeros.collect()));
            }
            ArrayNew { array_type_index: ty }
            | ArrayNewDefault { array_type_index: ty }
            | ArrayNewFixed { array_type_index: ty, .. }
            | ArrayNewData { array_type_index: ty, .. }
            | ArrayNewElem { array_type_index: ty, .. } => {
                self.made.push((indices.class(ty), SmallVec::new()))
            }
            StructSet { struct_type_index: ty, field_index } => {
                self.written.push(Alias::Field(fields(ty)[field_index as usize]))
            }
            GlobalSet { global_index } => {
                self.written.push(Alias::Global(GlobalId::from_u32(global_index)))
            }
            _ => {}
        }
        let untouched = first.min(after.saturating_sub(pushed));
        while self.constants.pop_if(|&mut (place, _)| place >= untouched).is_some() {}
        let value = match *operator {
            RefFunc { function_index } => Some(ConstOp::Function(FuncId::from_u32(function_index))),
            GlobalGet { global_index } => {
                let global = &module.globals[GlobalId::from_u32(global_index)];
                match global.initial[..] {
                    [only] if only.is_constant() && !global.mutable => Some(only),
                    _ => None,
                }
            }
            _ => constant(indices, operator).map(|(ty, bits)| ConstOp::Value(ty, bits)),
        };
        self.constants.extend(value.map(|value| (after - 1, value)));
    }

    pub fn note_in(self, module: &mut Module) {
        self.made.into_iter().for_each(|(class, values)| module.note_made(class, values));
        self.written.into_iter().for_each(|place| module.note_written(place));
    }
}
