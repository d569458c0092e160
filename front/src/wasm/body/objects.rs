//! Structs, arrays, `i31`s and casts.

use super::recipe::{Recipe, Value};
use tare_ir::Type::{I32, I64, Ref};
use tare_ir::{ClassId, Cond, Conversion, DataId, ElemId, IntOp, Op, Storage, TrapKind, Type};
use wasmparser::Operator::{self, *};

impl Recipe<'_> {
    pub(super) fn object(&mut self, operator: &Operator) -> bool {
        let (module, indices) = (self.module, self.indices);
        let fields = |ty| &module.classes[indices.class(ty)].fields;
        match *operator {
            StructNew { struct_type_index: ty } => {
                self.operands = fields(ty).len();
                self.give(Op::New(indices.class(ty)), Ref, &Vec::from_iter(0..self.operands));
            }
            StructNewDefault { struct_type_index: ty } => {
                self.take::<0>();
                let zeros: Vec<_> = module
                    .storages(indices.class(ty))
                    .map(|it| self.constant(it.ty(), 0))
                    .collect();
                self.give(Op::New(indices.class(ty)), Ref, &zeros);
            }
            StructGet { struct_type_index: ty, field_index }
            | StructGetS { struct_type_index: ty, field_index }
            | StructGetU { struct_type_index: ty, field_index } => {
                let (field, [object]) = (fields(ty)[field_index as usize], self.take());
                let object = self.non_null(object);
                self.give_stored(
                    Op::GetField(field),
                    module.fields[field].storage,
                    &[object],
                    matches!(operator, StructGetS { .. }),
                );
            }
            StructSet { struct_type_index: ty, field_index } => {
                let [object, value] = self.take();
                let object = self.non_null(object);
                self.run(Op::SetField(fields(ty)[field_index as usize]), &[object, value]);
            }
            RefEq => self.single::<2>(Op::Compare(Cond::Eq), I32),
            RefTestNonNull { hty } => self.single::<1>(Op::Test(indices.heap(hty, false)), I32),
            RefTestNullable { hty } => self.single::<1>(Op::Test(indices.heap(hty, true)), I32),
            RefCastNonNull { hty } | RefCastNullable { hty } => {
                let target = indices.heap(hty, matches!(operator, RefCastNullable { .. }));
                self.single::<1>(Op::Cast(target), target.ty());
            }
            AnyConvertExtern => self.single::<1>(Op::Convert(Conversion::Reinterpret), Ref),
            ExternConvertAny => {
                self.single::<1>(Op::Convert(Conversion::Reinterpret), Type::ExternRef)
            }
            RefI31 => self.single::<1>(Op::I31, Ref),
            I31GetS | I31GetU => {
                let [reference] = self.take();
                let reference = self.non_null(reference);
                let mut value = self.apply(Op::I31Value, I32, &[reference]);
                if let I31GetU = operator {
                    value = self.with_constant(IntOp::And, I32, value, 0x7fff_ffff);
                }
                self.results.push(value);
            }
            _ => return self.new_array(operator) || self.array(operator),
        }
        true
    }

    fn new_array(&mut self, operator: &Operator) -> bool {
        match *operator {
            ArrayNewDefault { array_type_index: ty } => {
                let [len] = self.take();
                self.allocate(ty, len);
            }
            ArrayNew { array_type_index: ty } => {
                let [value, len] = self.take();
                let [array, start, len] = self.allocate(ty, len);
                self.run(Op::ArrayFill(self.storage(ty)), &[array, start, value, len]);
            }
            ArrayNewFixed { array_type_index: ty, array_size } => {
                self.operands = array_size as usize;
                let len = self.constant(I64, array_size.into());
                let array = self.give(Op::NewArray(self.indices.class(ty)), Ref, &[len]);
                for value in 0..self.operands {
                    let index = self.constant(I64, value as u128);
                    self.run(Op::InitElement(self.storage(ty)), &[array, index, value]);
                }
            }
            ArrayNewData { array_type_index: ty, .. }
            | ArrayNewElem { array_type_index: ty, .. } => {
                let [from, len] = self.take();
                let (copy, from) = self.check_segment(operator, self.storage(ty), from, len);
                let [array, start, len] = self.allocate(ty, len);
                self.run(copy, &[array, start, from, len]);
            }
            _ => return false,
        }
        true
    }

    fn array(&mut self, operator: &Operator) -> bool {
        match *operator {
            ArrayLen => {
                let [array] = self.take();
                let array = self.non_null(array);
                let len = self.apply(Op::ArrayLen, I64, &[array]);
                self.give(Op::Convert(Conversion::Wrap), I32, &[len]);
            }
            ArrayGet { array_type_index: ty }
            | ArrayGetS { array_type_index: ty }
            | ArrayGetU { array_type_index: ty } => {
                let ([array, index], storage) = (self.take(), self.storage(ty));
                let place = self.check_index(array, index);
                self.give_stored(
                    Op::GetElement(storage),
                    storage,
                    &place,
                    matches!(operator, ArrayGetS { .. }),
                );
            }
            ArraySet { array_type_index: ty } => {
                let [array, index, value] = self.take();
                let [array, index] = self.check_index(array, index);
                self.run(Op::SetElement(self.storage(ty)), &[array, index, value]);
            }
            ArrayFill { array_type_index: ty } => {
                let [array, start, value, count] = self.take();
                let (array, count) = (self.non_null(array), self.widen(count));
                let start = self.check_range(array, start, count);
                self.run(Op::ArrayFill(self.storage(ty)), &[array, start, value, count]);
            }
            ArrayCopy { array_type_index_dst: ty, .. } => {
                let [to, start, from, source_start, count] = self.take();
                let (to, from, count) = (self.non_null(to), self.non_null(from), self.widen(count));
                let (start, source_start) = (
                    self.check_range(to, start, count),
                    self.check_range(from, source_start, count),
                );
                self.run(Op::ArrayCopy(self.storage(ty)), &[to, start, from, source_start, count]);
            }
            ArrayInitData { array_type_index: ty, .. }
            | ArrayInitElem { array_type_index: ty, .. } => {
                let [array, start, from, len] = self.take();
                let (array, count) = (self.non_null(array), self.widen(len));
                let start = self.check_range(array, start, count);
                let (copy, from) = self.check_segment(operator, self.storage(ty), from, len);
                self.run(copy, &[array, start, from, count]);
            }
            _ => return false,
        }
        true
    }

    fn single<const N: usize>(&mut self, op: Op, ty: Type) {
        let operands = self.take::<N>();
        self.give(op, ty, &operands);
    }

    fn storage(&self, ty: u32) -> Storage {
        self.module.element(self.indices.class(ty)).expect("validation checked the sort")
    }

    fn non_null(&mut self, reference: Value) -> Value {
        self.apply(Op::Unwrap, Ref, &[reference])
    }

    fn give_stored(&mut self, read: Op, storage: Storage, inputs: &[Value], is_signed: bool) {
        let mut value = self.apply(read, storage.ty(), inputs);
        if is_signed {
            value = self.apply(
                Op::Int(if storage == Storage::U8 { IntOp::Extend8 } else { IntOp::Extend16 }),
                I32,
                &[value],
            );
        }
        self.results.push(value);
    }

    /// Gives a new array as the result. With it come its first index and its length.
    fn allocate(&mut self, ty: u32, len: Value) -> [Value; 3] {
        let (class, len): (ClassId, _) = (self.indices.class(ty), self.widen(len));
        [self.give(Op::NewArray(class), Ref, &[len]), self.constant(I64, 0), len]
    }

    fn check_index(&mut self, array: Value, index: Value) -> [Value; 2] {
        let (array, index) = (self.non_null(array), self.widen(index));
        let len = self.apply(Op::ArrayLen, I64, &[array]);
        self.run(Op::BoundsCheck, &[index, len]);
        [array, index]
    }

    /// Gives the start as an `i64`.
    fn check_range(&mut self, array: Value, start: Value, count: Value) -> Value {
        let len = self.apply(Op::ArrayLen, I64, &[array]);
        self.check_fit(start, count, len, TrapKind::IndexOutOfBounds)
    }

    fn check_fit(&mut self, start: Value, count: Value, len: Value, otherwise: TrapKind) -> Value {
        let start = self.widen(start);
        let end = self.apply(Op::Int(IntOp::Add), I64, &[start, count]);
        let fits = self.compare(Cond::LeU, end, len);
        self.run(Op::Guard(otherwise), &[fits]);
        start
    }

    /// Gives the operation that copies from the operator's segment, and the start as an `i64`.
    fn check_segment(
        &mut self,
        operator: &Operator,
        storage: Storage,
        start: Value,
        len: Value,
    ) -> (Op, Value) {
        let (copy, measure, unit, trap) = match *operator {
            ArrayNewData { array_data_index: index, .. }
            | ArrayInitData { array_data_index: index, .. } => {
                let data = DataId::from_u32(index);
                (
                    Op::ArrayFromData(storage, data),
                    Op::DataLen(data),
                    storage.bytes(),
                    TrapKind::MemoryOutOfBounds,
                )
            }
            ArrayNewElem { array_elem_index: index, .. }
            | ArrayInitElem { array_elem_index: index, .. } => {
                let elements = ElemId::from_u32(index);
                (
                    Op::ArrayFromElem(storage, elements),
                    Op::ElemLen(elements),
                    1,
                    TrapKind::TableOutOfBounds,
                )
            }
            _ => unreachable!("it names a segment"),
        };
        let count = self.widen(len);
        let (count, available) = (
            self.with_constant(IntOp::Mul, I64, count, unit.into()),
            self.apply(measure, I64, &[]),
        );
        (copy, self.check_fit(start, count, available, trap))
    }
}
