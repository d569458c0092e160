//! Operations that are too large or too rare to compile inline. Both engines come here.

use super::Instance;
use crate::Stop;
use crate::code::Caller;
use crate::heap::{Header, Object};
use std::ops::RangeInclusive;
use tare_ir::module::LoopId;
use tare_ir::{
    Builtin, ClassId, Conversion, DataId, ElemId, EntityRef, FloatOp, FuncId, Module, Op, Storage,
    TableId, TrapKind, Type,
};

/// Something that running code asks its instance to do, along with two immediates. Its inputs come
/// in a list of values, and its results replace them.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Service {
    CallHost,
    /// Gives a function its code, at its first call.
    Compile,
    Builtin,
    /// Gives a struct with a header, whose fields the caller must write at once. The second
    /// immediate is the bytes to take behind it, for structs that the caller makes by itself.
    NewStruct,
    NewArray,
    MemoryGrow,
    MemoryCopy,
    MemoryFill,
    MemoryInit,
    DataDrop,
    TableGrow,
    TableFill,
    TableSet,
    TableCopy,
    TableInit,
    ElemDrop,
    /// Tells the object profile of an event.
    Track,
    /// Says that baseline code has used up its budget. The immediates are the [`Sample`]'s function
    /// and its first loop plus one, or 0; the inputs are its age, its frame and its last loop.
    Sample,
    /// Does the [`FloatOp`] with this index, for baseline code; see [`Service::evaluating`].
    Float,
    /// The same for a [`Conversion`].
    Convert,
}

/// Where baseline code stood when its budget ran out.
#[derive(Clone, Debug)]
pub struct Sample {
    /// The function.
    pub function: FuncId,
    /// The loop and those inside it; none at the function's entry.
    pub loops: Option<RangeInclusive<LoopId>>,
    /// The samples that this call has given, with this one.
    pub age: u64,
    /// The frame pointer.
    pub frame: usize,
}

/// Who gives an instance's functions their code while it runs.
pub trait CodeProvider {
    /// Installs code for a function whose stub was called.
    fn first_call(&self, instance: &Instance, function: FuncId) -> Result<(), Stop>;

    /// Hears of a sample. Gives the address of code that takes the call over from there, if any.
    fn sample(&self, instance: &Instance, sample: Sample) -> Result<Option<usize>, Stop>;
}

impl Service {
    /// The service and immediates that do all of `op`, if some do.
    pub fn of(op: Op) -> Option<(Service, [u32; 2])> {
        let id = |table: TableId| table.index() as u32;
        Some(match op {
            Op::Builtin(builtin) => (Service::Builtin, [builtin as u32, 0]),
            Op::NewArray(storage) => (Service::NewArray, [storage as u32, 0]),
            Op::MemoryGrow => (Service::MemoryGrow, [0; 2]),
            Op::MemoryCopy => (Service::MemoryCopy, [0; 2]),
            Op::MemoryFill => (Service::MemoryFill, [0; 2]),
            Op::MemoryInit(data) => (Service::MemoryInit, [data.as_u32(), 0]),
            Op::DataDrop(data) => (Service::DataDrop, [data.as_u32(), 0]),
            Op::TableGrow(table) => (Service::TableGrow, [id(table), 0]),
            Op::TableFill(table) => (Service::TableFill, [id(table), 0]),
            Op::TableSet(table) => (Service::TableSet, [id(table), 0]),
            Op::TableCopy(to, from) => (Service::TableCopy, [id(to), id(from)]),
            Op::TableInit(table, elements) => (Service::TableInit, [id(table), elements.as_u32()]),
            Op::ElemDrop(elements) => (Service::ElemDrop, [elements.as_u32(), 0]),
            Op::Track(event) => (Service::Track, [event as u32, 0]),
            _ => return None,
        })
    }

    /// The service and immediates that do a float operation or a conversion from `input` to `ty`.
    pub fn evaluating(op: Op, ty: Type, input: Type) -> Option<(Service, [u32; 2])> {
        let types = (input as u32) << 8 | ty as u32;
        match op {
            Op::Float(op) => Some((Service::Float, [op as u32, types])),
            Op::Convert(conversion) => Some((Service::Convert, [conversion as u32, types])),
            _ => None,
        }
    }

    /// The length of the list of values: at least three, so that most services need no other.
    #[inline]
    pub fn width(self, module: &Module, [first, _]: [u32; 2]) -> usize {
        let signature =
            (self == Service::CallHost).then(|| module.signature(FuncId::from_u32(first)));
        signature
            .map_or(0, |signature| signature.params().len().max(signature.results().len()))
            .max(3)
    }
}

impl Instance {
    /// Does a service for the program whose frames are `caller`. A trap has no backtrace yet.
    ///
    /// # Safety
    /// `values` must start with the operation's inputs, zero-extended, and its references must be valid.
    pub unsafe fn serve(
        &self,
        service: Service,
        immediates: [u32; 2],
        values: &mut [u128],
        caller: &mut dyn Caller,
    ) -> Result<(), Stop> {
        let [first, second] = immediates.map(|immediate| immediate as usize);
        let [a, b, c] = [0, 1, 2].map(|index| values[index] as usize);
        let memory =
            || self.memory().expect("the verifier lets only modules with a memory use one");
        let table = |index| self.table(TableId::new(index));
        let old_size = |grown: Option<u32>| u128::from(grown.unwrap_or(u32::MAX));
        let evaluate = |op, inputs: &[u128]| {
            tare_ir::eval::evaluate(op, Type::ALL[second & 0xff], Type::ALL[second >> 8], inputs)
                .expect("it depends on its inputs alone")
        };
        match service {
            Service::CallHost => self.call_host(FuncId::new(first), values)?,
            Service::Builtin => {
                // SAFETY: the caller vouches for the references.
                values[0] = unsafe { self.builtin(Builtin::ALL[first], values, caller) }?
            }
            Service::Compile => {
                self.ask(|provider| provider.first_call(self, FuncId::new(first)))?
            }
            Service::Sample => {
                let loops = (second > 0).then(|| LoopId(second as u32 - 1)..=LoopId(c as u32));
                let sample =
                    Sample { function: FuncId::new(first), loops, age: a as u64, frame: b };
                values[0] =
                    self.ask(|provider| provider.sample(self, sample))?.unwrap_or(0) as u128;
            }
            Service::Float => values[0] = evaluate(Op::Float(FloatOp::ALL[first]), values)?,
            Service::Convert => values[0] = evaluate(Op::Convert(Conversion::ALL[first]), values)?,
            Service::NewStruct => {
                values[0] = self.new_struct(ClassId::new(first), second, caller)?.bits()
            }
            Service::NewArray => values[0] = self.new_array(Storage::ALL[first], a, caller)?.bits(),
            Service::MemoryGrow => values[0] = old_size(memory().grow(a as u32)),
            Service::MemoryCopy => memory().copy(a, b, c)?,
            Service::MemoryFill => memory().fill(a, b as u8, c)?,
            Service::MemoryInit => self.copy_data(DataId::new(first), [a, b, c])?,
            Service::DataDrop => self.data_dropped[DataId::new(first)].set(true),
            Service::TableGrow => values[0] = old_size(table(first).grow(a as u64, b as u32)),
            Service::TableFill => table(first).write(a, std::iter::repeat_n(b as u64, c))?,
            Service::TableSet => table(first).write(a, std::iter::once(b as u64))?,
            Service::TableCopy => table(first).copy_from(a, table(second), b, c)?,
            Service::TableInit => {
                self.copy_elements(TableId::new(first), ElemId::new(second), [a, b, c])?
            }
            Service::ElemDrop => self.elements_dropped[ElemId::new(first)].set(true),
            // SAFETY: the caller vouches for the inputs.
            Service::Track => unsafe { self.track(tare_ir::Event::ALL[first], [a, b, c], caller) }?,
        }
        Ok(())
    }

    fn ask<T>(&self, question: impl FnOnce(&dyn CodeProvider) -> T) -> T {
        let provider = self.provider.get().expect("whoever installs stubs names a provider");
        crate::profile::Activity::Compiler
            .during(|| crate::sys::on_host_stack(|| question(&**provider)))
    }

    fn call_host(&self, function: FuncId, values: &mut [u128]) -> Result<(), Stop> {
        let host = self.hosts[function].as_ref().expect("only a host function has this stub");
        match self.memory() {
            // SAFETY: a host function is given no other way to the instance.
            Some(memory) => unsafe { memory.with_bytes(|bytes| (host.body)(bytes, values)) }?,
            None => (host.body)(&mut [], values)?,
        }
        for (bits, &ty) in values.iter_mut().zip(host.signature.results()) {
            *bits = ty.truncate(*bits);
            if !crate::Value::new(ty, *bits).can_enter_as(ty) {
                return Err(Stop::Host(format!("a host function can give a {ty} only as null")));
            }
        }
        Ok(())
    }

    /// Takes room for objects. Every reference that is not in `caller` or a global is then stale.
    pub(super) fn allocate(
        &self,
        bytes: usize,
        behind: usize,
        caller: &mut dyn Caller,
    ) -> Result<usize, Stop> {
        self.heap.borrow_mut().allocate(self.bump(), bytes, behind, &mut |visit| {
            caller.visit_roots(visit);
            for (id, _) in self.module.globals.iter().filter(|(_, global)| global.ty == Type::Ref) {
                let mut reference = self.global(id).get() as u64;
                visit(&mut reference);
                self.global(id).set(reference.into());
            }
        })
    }

    fn new_struct(
        &self,
        class: ClassId,
        behind: usize,
        caller: &mut dyn Caller,
    ) -> Result<Object, Stop> {
        let start = self.allocate(Header::struct_bytes(&self.module, class), behind, caller)?;
        // SAFETY: that much room was just taken.
        Ok(unsafe { Object::create(start, Header::of_class(class)) })
    }

    pub(super) fn new_array(
        &self,
        storage: Storage,
        len: usize,
        caller: &mut dyn Caller,
    ) -> Result<Object, Stop> {
        if len as u64 > Header::MAX_ELEMENTS {
            return Err(TrapKind::InvalidLength.into());
        }
        let start = self.allocate(Header::array_bytes(storage, len), 0, caller)?;
        // SAFETY: that much room was just taken.
        Ok(unsafe { zeroed_array(start, storage, len) })
    }
}

/// # Safety
/// `start` must have room for the array.
pub(super) unsafe fn zeroed_array(start: usize, storage: Storage, len: usize) -> Object {
    // SAFETY: the caller gave room.
    unsafe {
        (start as *mut u8).write_bytes(0, Header::array_bytes(storage, len));
        Object::create(start, Header::of_array(storage, len as u32))
    }
}
