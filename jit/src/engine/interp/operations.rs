//! Interprets the nodes that are neither calls nor terminators.

use super::Machine;
use tare_ir::eval::evaluate;
use tare_ir::module::Form;
use tare_ir::{Access, ClassId, EntityRef, Graph, Node, Op, Storage, TrapKind, Type};
use tare_runtime::Stop;
use tare_runtime::heap::Object;
use tare_runtime::instance::{Instance, Memory, Service};

impl Machine<'_> {
    /// Runs a node whose inputs are in `passing`. Returns its value, or 0 if it has none.
    #[inline]
    pub(super) fn operate(
        &mut self,
        instance: &Instance,
        graph: &Graph,
        node: Node,
    ) -> Result<u128, Stop> {
        let (op, ty) = (graph.op(node), graph.ty(node));
        let [a, b, c] = [0, 1, 2].map(|index| self.passing.get(index).copied().unwrap_or(0));
        let input_ty =
            |index| graph.inputs(node).nth(index).map_or(Type::None, |input| graph.ty(input));
        let memory = |id| instance.memory(id).expect("the verifier checked that it is declared");
        let address = |offset: u32| (a as usize).saturating_add(offset as usize);
        let fields = &instance.module().fields;
        // SAFETY: it is used only by operations whose first input is an object, within the bounds
        // that the graph has checked, and before anything is allocated.
        let object = unsafe { Object::new(a) };
        let write = |storage: Storage, offset: usize, value| {
            object.write(storage, offset, value);
            if storage.ty().is_traced() {
                // SAFETY: as above.
                unsafe { instance.bump().note_write(a as usize + offset, 1) }
            }
            0
        };
        // SAFETY: it is used only by operations whose first input is a reference.
        let is_of = |target| unsafe { instance.is_of(a, target) };
        match op {
            Op::Cast(_) | Op::Test(_) if a != 0 => self.program(instance).has_cast.set(true),
            Op::New(class) if matches!(instance.module().form(class), Form::Exception(..)) => {
                self.program(instance).has_thrown.set(true)
            }
            _ => {}
        }
        Ok(match op {
            Op::Const => graph.bits(node).expect("it is a constant"),
            Op::Load(id, access, offset) => load(memory(id), address(offset), access, ty)?,
            Op::Store(id, access, offset) => {
                let bytes =
                    memory(id).range(address(offset), access.bytes(input_ty(1)) as usize)?;
                bytes.iter().zip(b.to_le_bytes()).for_each(|(cell, byte)| cell.set(byte));
                0
            }
            Op::MemorySize(id) => memory(id).limits().0.into(),
            Op::GlobalGet(global) => instance.global(global).get(),
            Op::GlobalSet(global) => instance.global(global).replace(a),
            Op::FuncRef(function) => instance.placement().entry(function) as u128,
            Op::TableGet(table) => instance.table(table).get(a as usize)?.into(),
            Op::TableSize(table) => instance.table(table).limits().0.into(),

            Op::Tally => instance
                .tallies()
                .get(a as usize)
                .map_or(0, |counter| counter.replace(counter.get() + 1).into()),
            Op::Miss => 0,
            Op::Count(counter, function) => {
                instance.count(counter, function);
                0
            }
            Op::New(class) => self.new_struct(instance, graph, node, class)?,
            Op::Text(text) => instance.placement().text(text) as u128,
            Op::Static(object) => instance.placement().static_object(object) as u128,
            Op::Unwrap if a == 0 => return Err(instance.module().null_trap().into()),
            Op::Cast(target) if !is_of(target) => return Err(TrapKind::CastFailure.into()),
            // Compiled code trusts the proof. The reference tells if a pass got it wrong.
            Op::Refine(proven) if !is_of(proven) => {
                return Err(Stop::Host(format!("a reference was wrongly taken for {proven}")));
            }
            Op::Unwrap | Op::Cast(_) | Op::Refine(_) | Op::BlackBox | Op::Hide => a,
            Op::Test(target) => is_of(target).into(),
            Op::I31 => ((a as u32) << 1 | 1).into(),
            Op::I31Value => ((a as i32 >> 1) as u32).into(),
            Op::ArrayLen => object.length() as u128,
            Op::GetField(field) => {
                object.read(fields[field].storage, fields[field].offset as usize)
            }
            Op::SetField(field) => write(fields[field].storage, fields[field].offset as usize, b),
            // Compiled code trusts that the bounds were checked. The reference tells if a pass lost the check.
            Op::GetElement(_) | Op::SetElement(_) | Op::InitElement(_)
                if b >= object.length() as u128 =>
            {
                return Err(Stop::Host(
                    "an array was accessed out of bounds without a check".into(),
                ));
            }
            Op::GetElement(storage) => object.read(storage, b as usize * storage.bytes() as usize),
            Op::SetElement(storage) | Op::InitElement(storage) => {
                write(storage, b as usize * storage.bytes() as usize, c)
            }
            Op::Select
            | Op::Int(_)
            | Op::Compare(_)
            | Op::Float(_)
            | Op::FloatCompare(_)
            | Op::Convert(_)
            | Op::Divide(_)
            | Op::Vector(_)
            | Op::BoundsCheck
            | Op::Guard(_) => evaluate(op, ty, input_ty(0), &self.passing)
                .expect("it depends on its inputs alone")?,
            Op::MemoryGrow(_)
            | Op::MemoryCopy(..)
            | Op::MemoryFill(_)
            | Op::MemoryInit(..)
            | Op::DataLen(_)
            | Op::DataDrop(_)
            | Op::TableSet(_)
            | Op::TableGrow(_)
            | Op::TableFill(_)
            | Op::TableCopy(..)
            | Op::TableInit(..)
            | Op::ElemLen(_)
            | Op::ElemDrop(_)
            | Op::NewArray(_)
            | Op::ArrayFill(_)
            | Op::ArrayCopy(_)
            | Op::ArrayFromData(..)
            | Op::ArrayFromElem(..)
            | Op::Builtin(_)
            | Op::TallyReached
            | Op::Track(_) => {
                let (service, immediates) = Service::of(op).expect("it has a service");
                self.serve(instance, service, immediates)?
            }
            Op::Param
            | Op::Gone
            | Op::Call(..)
            | Op::Caught
            | Op::Project(_)
            | Op::Jump
            | Op::Branch
            | Op::Switch
            | Op::Return
            | Op::Trap(_)
            | Op::Throw
            | Op::HandBack(_) => unreachable!("the machine runs calls and control flow itself"),
        })
    }

    fn new_struct(
        &mut self,
        instance: &Instance,
        graph: &Graph,
        node: Node,
        class: ClassId,
    ) -> Result<u128, Stop> {
        let bits = self.serve(instance, Service::NewStruct, [class.as_u32(), 0])?;
        // SAFETY: the object was just made, and has these fields.
        let (object, module, base) =
            (unsafe { Object::new(bits) }, instance.module(), self.stack.top().base);
        // The inputs are read again, since allocating may have moved them.
        for (&field, input) in module.classes[class].fields.iter().zip(graph.inputs(node)) {
            let (field, value) = (&module.fields[field], self.stack.values[base + input.index()]);
            object.write(field.storage, field.offset as usize, value);
        }
        Ok(bits)
    }
}

#[inline]
fn load(memory: &Memory, address: usize, access: Access, ty: Type) -> Result<u128, TrapKind> {
    let bytes = memory.range(address, access.bytes(ty) as usize)?;
    let bits = bytes.iter().rev().fold(0, |bits, byte| bits << 8 | u128::from(byte.get()));
    let unused = 128 - 8 * bytes.len();
    let extended = ((bits << unused) as i128 >> unused) as u128;
    Ok(if access.is_signed() { ty.truncate(extended) } else { bits })
}
