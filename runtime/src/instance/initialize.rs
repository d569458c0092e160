//! Initializes an instance: the pointers that compiled code reads, literals, constant expressions
//! and active segments.

use super::{Instance, Routine};
use crate::Stop;
use crate::code::Caller;
use crate::heap::{HEADER, Header, Object};
use tare_ir::module::{ConstExpr, ConstOp};
use tare_ir::{ClassId, DataId, Module, Op, Site, Storage, TrapKind, Type};

impl Instance {
    /// Writes the pointers and objects whose addresses [`Placement`](super::Placement) gives out.
    /// `self` must not move afterwards.
    pub(super) fn fill_state(&self) {
        let (module, placement) = (&*self.module, &self.placement);
        // SAFETY: each address is an aligned word that the layout set aside in this instance's state.
        let set = |address: usize, value: usize| unsafe { (address as *mut usize).write(value) };
        set(placement.instance(), (&raw const *self).expose_provenance());
        self.memories.iter().for_each(|(id, it)| set(placement.memory_len(id), it.len_address()));
        for routine in Routine::ALL {
            set(placement.routine(routine), routine.address());
        }
        let entries = module.functions.keys().map(|function| self.entry(function));
        entries.filter(|entry| entry.owner.get().is_null()).for_each(|entry| entry.owner.set(self));
        for (id, _) in module.tables.iter().filter(|(_, table)| table.fixed_size().is_none()) {
            set(placement.table(id), (&raw const self.tables[id].header).expose_provenance());
        }
        for (id, method) in &module.methods {
            let table = placement.method(id);
            for &(class, function) in &method.implementers {
                set(table + 8 * placement.kind(class) as usize, placement.entry(function));
            }
        }
        for (id, _) in module.globals.iter().filter(|(_, global)| global.import.is_some()) {
            set(placement.global(id), self.globals[id]);
        }
        // SAFETY: the layout has room for each literal and static, and it never moves.
        let create = |reference: usize, kind, len: usize| unsafe {
            Object::create(reference - HEADER, Header::new(kind, len as u32))
        };
        for (id, text) in &module.texts {
            create(placement.text(id), Storage::U8 as u32, text.len())
                .write_bytes(0, text.as_bytes());
        }
        for (id, object) in &module.statics {
            let len = module.element(object.class).map_or(0, |_| object.values.len());
            let values = object.values.iter().map(|&value| self.operand(value).1);
            self.fill(
                create(placement.static_object(id), placement.kind(object.class), len),
                object.class,
                values,
            );
        }
    }

    /// Gives a new object its first fields or elements.
    fn fill(&self, object: Object, class: ClassId, values: impl Iterator<Item = u128>) {
        for (index, value) in values.enumerate() {
            match self.module.element(class) {
                Some(storage) => object.write(storage, index * storage.bytes() as usize, value),
                None => {
                    let field = &self.module.fields[self.module.classes[class].fields[index]];
                    object.write(field.storage, field.offset as usize, value);
                }
            }
        }
    }

    /// Gives globals, tables and element segments their values. The store must keep the instance.
    pub(crate) fn evaluate_constants(&self) -> Result<(), Stop> {
        let module = &*self.module;
        let own_tables = || module.tables.iter().filter(|(_, table)| table.import.is_none());
        let tables = own_tables().map(|(id, _)| &self.tables[id]).chain(self.segments.values());
        self.shared
            .roots
            .borrow_mut()
            .tables
            .extend(tables.filter(|table| table.ty.is_traced()).cloned());
        for (id, global) in module.globals.iter().filter(|(_, global)| global.import.is_none()) {
            self.global(id).set(self.evaluate(&global.initial)?);
            if global.ty.is_traced()
                && (global.mutable || !matches!(global.initial[..], [ConstOp::Static(_)]))
            {
                self.shared.roots.borrow_mut().globals.push(self.globals[id]);
            }
        }
        for (id, table) in own_tables().filter(|(_, table)| !table.initial.is_empty()) {
            self.tables[id].write(
                0,
                std::iter::repeat_n(self.evaluate(&table.initial)? as u64, table.limits.0 as usize),
            )?;
        }
        for (id, elements) in &module.elements {
            for (index, item) in elements.items.iter().enumerate() {
                self.segments[id].write(index, std::iter::once(self.evaluate(item)? as u64))?;
            }
        }
        Ok(())
    }

    /// Copies the active segments in. What was copied before a trap stays, in imported tables too,
    /// so the code must be installed first.
    pub fn initialize(&self) -> Result<(), Stop> {
        self.record_constants()?;
        for (id, elements) in &self.module.elements {
            if let Some((table, offset)) = &elements.target {
                self.tables[*table].copy_from(
                    self.evaluate(offset)? as usize,
                    &self.segments[id],
                    0,
                    elements.items.len(),
                )?;
                self.segments[id].clear();
            }
        }
        for (id, data) in &self.module.data {
            if let Some(offset) = &data.offset {
                self.memories[data.memory].write(self.evaluate(offset)? as usize, self.data(id))?;
                self.data_dropped[id].set(true);
            }
        }
        Ok(())
    }

    pub(super) fn data(&self, id: DataId) -> &[u8] {
        if self.data_dropped[id].get() { &[] } else { &self.module.data[id].bytes }
    }

    pub(super) fn data_range(
        &self,
        id: DataId,
        from: usize,
        len: usize,
    ) -> Result<&[u8], TrapKind> {
        self.data(id).get(from..from + len).ok_or(TrapKind::MemoryOutOfBounds)
    }

    /// The value of a constant operation that takes no operands.
    fn operand(&self, op: ConstOp) -> (Type, u128) {
        match op {
            ConstOp::Value(ty, bits) => (ty, bits),
            ConstOp::Global(global) => (self.module.globals[global].ty, self.global(global).get()),
            ConstOp::Function(function) => (Type::FuncRef, self.placement.entry(function) as u128),
            ConstOp::Text(text) => (Type::Ref, self.placement.text(text) as u128),
            ConstOp::Static(object) => (Type::Ref, self.placement.static_object(object) as u128),
            _ => unreachable!("{op:?} takes operands"),
        }
    }

    fn evaluate(&self, expr: &ConstExpr) -> Result<u128, Stop> {
        let mut stack = Operands(Default::default());
        for &op in expr {
            let value = match op {
                ConstOp::Int(ty, op) => {
                    let [right, left] = [stack.pop(), stack.pop()];
                    let result = tare_ir::eval::evaluate(Op::Int(op), ty, ty, &[left, right]);
                    (ty, result.and_then(Result::ok).expect("integer arithmetic is total"))
                }
                ConstOp::I31 => (Type::Ref, ((stack.pop() as u32) << 1 | 1).into()),
                ConstOp::Reinterpret(ty) => (ty, stack.pop()),
                ConstOp::NewFilled(class) => {
                    let len = stack.pop() as usize;
                    let array = self.new_array(class, len, &mut stack)?;
                    self.fill(array, class, std::iter::repeat_n(stack.pop(), len));
                    self.number_constant(array);
                    (Type::Ref, array.bits())
                }
                ConstOp::New(class) | ConstOp::NewFixed(class, _) => {
                    let (object, count) = match op {
                        ConstOp::NewFixed(_, len) => {
                            (self.new_array(class, len as usize, &mut stack)?, len as usize)
                        }
                        _ => (
                            self.new_struct(class, 0, &mut stack)?,
                            self.module.classes[class].fields.len(),
                        ),
                    };
                    self.fill(
                        object,
                        class,
                        stack.0.drain(stack.0.len() - count..).map(|(_, bits)| bits),
                    );
                    self.number_constant(object);
                    (Type::Ref, object.bits())
                }
                _ => self.operand(op),
            };
            stack.0.push(value);
        }
        Ok(stack.pop())
    }
}

/// The operand stack of a constant expression. Its references are roots for the collector.
struct Operands(Vec<(Type, u128)>);

impl Operands {
    fn pop(&mut self) -> u128 {
        self.0.pop().expect("the front end checked the expression").1
    }
}

impl Caller for Operands {
    fn visit_roots(&mut self, visit: &mut dyn FnMut(&mut u64)) {
        for (_, bits) in self.0.iter_mut().filter(|(ty, _)| ty.is_traced()) {
            let mut reference = *bits as u64;
            visit(&mut reference);
            *bits = reference.into();
        }
    }

    fn visit_sites(&self, _: &mut dyn FnMut(&Module, Site, bool) -> bool) {}
}
