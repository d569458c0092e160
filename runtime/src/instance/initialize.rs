//! An instance's first state: pointers for compiled code, literals, globals and active segments.

use super::{Instance, Routine};
use crate::heap::{HEADER, Header, Object};
use tare_ir::module::{ConstExpr, ConstOp};
use tare_ir::{DataId, ElemId, Op, Storage, TableId, TrapKind};

impl Instance {
    /// Fills in what [`Placement`](super::Placement) promises. `self` has its final address.
    pub(super) fn fill_state(&self) {
        let (module, placement) = (&*self.module, &self.placement);
        // SAFETY: each address is an aligned word that the layout set aside in this instance's state.
        let set = |address: usize, value: usize| unsafe { (address as *mut usize).write(value) };
        set(placement.instance(), (&raw const *self).expose_provenance());
        set(placement.memory_len(), self.memory().map_or(0, |memory| memory.len_address()));
        for routine in Routine::ALL {
            set(placement.routine(routine), routine.address());
        }
        let entries = module.functions.keys().map(|function| self.entry(function));
        entries.filter(|entry| entry.owner.get().is_null()).for_each(|entry| entry.owner.set(self));
        for (id, _) in module.tables.iter().filter(|(_, table)| table.fixed_size().is_none()) {
            set(placement.table(id), (&raw const self.tables[id].header).expose_provenance());
        }
        for (id, method) in &module.methods {
            for &(class, function) in &method.implementers {
                let kind = Header::of_class(class).0 as usize;
                set(placement.method(id) + 8 * kind, placement.entry(function));
            }
        }
        for (id, text) in &module.texts {
            let header = Header::of_array(Storage::U8, text.len() as u32);
            // SAFETY: the layout has room for each literal, and it never moves.
            let literal = unsafe { Object::create(placement.text(id) - HEADER, header) };
            literal.write_bytes(0, text.as_bytes());
        }
        for (id, global) in &module.globals {
            match global.import {
                Some(_) => set(placement.global(id), self.globals[id]),
                None => self.global(id).set(self.evaluate(&global.initial)),
            }
        }
    }

    /// Copies the active segments in. What was copied before a trap stays, in imported tables too,
    /// so the code must be installed first.
    pub fn initialize(&self) -> Result<(), TrapKind> {
        for (id, elements) in &self.module.elements {
            if let Some((table, offset)) = &elements.target {
                let to = self.evaluate(offset) as usize;
                self.copy_elements(*table, id, [to, 0, elements.items.len()])?;
                self.elements_dropped[id].set(true);
            }
        }
        for (id, data) in &self.module.data {
            if let Some(offset) = &data.offset {
                self.copy_data(id, [self.evaluate(offset) as usize, 0, data.bytes.len()])?;
                self.data_dropped[id].set(true);
            }
        }
        Ok(())
    }

    pub(super) fn copy_elements(
        &self,
        table: TableId,
        id: ElemId,
        [to, from, len]: [usize; 3],
    ) -> Result<(), TrapKind> {
        let items =
            if self.elements_dropped[id].get() { &[] } else { &self.module.elements[id].items[..] };
        let items = items.get(from..from + len).ok_or(TrapKind::TableOutOfBounds)?;
        self.tables[table].write(to, items.iter().map(|item| self.evaluate(item) as u64))
    }

    pub(super) fn copy_data(
        &self,
        id: DataId,
        [to, from, len]: [usize; 3],
    ) -> Result<(), TrapKind> {
        let bytes = if self.data_dropped[id].get() { &[] } else { &self.module.data[id].bytes[..] };
        let (memory, bytes) =
            self.memory().zip(bytes.get(from..from + len)).ok_or(TrapKind::MemoryOutOfBounds)?;
        memory.write(to, bytes)
    }

    fn evaluate(&self, expr: &ConstExpr) -> u128 {
        let mut stack = Vec::with_capacity(expr.len());
        for &op in expr {
            let value = match op {
                ConstOp::Value(_, bits) => bits,
                ConstOp::Global(global) => self.global(global).get(),
                ConstOp::Function(function) => self.placement.entry(function) as u128,
                ConstOp::Text(text) => self.placement.text(text) as u128,
                ConstOp::Int(ty, op) => {
                    let operands = stack.split_off(stack.len() - 2);
                    tare_ir::eval::evaluate(Op::Int(op), ty, ty, &operands)
                        .and_then(Result::ok)
                        .expect("integer arithmetic is total")
                }
                _ => unreachable!("{op:?} is not a constant operation"),
            };
            stack.push(value);
        }
        stack.pop().expect("the front end checked the expression")
    }
}
