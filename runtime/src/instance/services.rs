//! Runtime services: operations that are too large or too rare to compile inline. Compiled code and
//! the interpreter both call them.

use super::Instance;
use crate::Stop;
use crate::code::Caller;

use std::ops::RangeInclusive;
use tare_ir::module::LoopId;
use tare_ir::{
    Builtin, ClassId, Conversion, DataId, ElemId, EntityRef, FloatOp, FuncId, MemoryId, Module, Op,
    Probes, Site, Storage, TableId, Type,
};

/// A runtime service. A call to one passes two immediates and an array of values, which holds the
/// inputs and is overwritten with the results.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Service {
    CallHost,
    /// Ends the program, after a host function that a stub called by itself has failed.
    Stop,
    /// Compiles a function at its first call.
    Compile,
    Builtin,
    /// Allocates a struct and writes its header. The caller must initialize the fields before the
    /// next safepoint. The second immediate is the number of extra bytes to reserve for folded
    /// allocations.
    NewStruct,
    NewArray,
    ArrayFill,
    ArrayCopy,
    ArrayFromData,
    ArrayFromElem,
    DataLen,
    ElemLen,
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
    /// Counts a call by reference for the branch profile.
    TallyReached,
    /// Says that optimized code makes a call that it did not expect. The immediates are its site, and
    /// the inputs its target, its receiver and the function that was compiled.
    Miss,
    /// Reports that baseline code has run out of fuel. The immediates are the [`Sample`]'s
    /// function, and its first loop plus one, or 0. The inputs are its age, its frame and its last
    /// loop.
    Sample,
    /// Does the [`FloatOp`] with this index, for baseline code; see [`Service::evaluating`].
    Float,
    /// The same for a [`Conversion`].
    Convert,
}

/// Where baseline code was when its fuel ran out.
#[derive(Clone, Debug)]
pub struct Sample {
    /// The function.
    pub function: FuncId,
    /// The loop and those inside it; none at the function's entry.
    pub loops: Option<RangeInclusive<LoopId>>,
    /// The number of samples that this call has produced, including this one.
    pub age: u64,
    /// The frame pointer.
    pub frame: usize,
}

/// The compiler, as a running instance sees it.
pub trait CodeProvider {
    /// Installs code for a function whose stub was called.
    fn first_call(&self, instance: &Instance, function: FuncId) -> Result<(), Stop>;

    /// Handles a sample. Returns the address of an OSR entry if one should take over the call.
    fn sample(&self, instance: &Instance, sample: Sample) -> Result<Option<usize>, Stop>;

    /// Handles a failed speculation at `site` in the code of `root`. The key is as for
    /// [`Placement::reached`](super::Placement::reached).
    fn miss(&self, instance: &Instance, root: FuncId, site: Site, key: u64) -> Result<(), Stop>;
}

impl Service {
    /// Every service, so that a listing can name one by its number.
    pub const ALL: [Service; 29] = [
        Service::CallHost,
        Service::Stop,
        Service::Compile,
        Service::Builtin,
        Service::NewStruct,
        Service::NewArray,
        Service::ArrayFill,
        Service::ArrayCopy,
        Service::ArrayFromData,
        Service::ArrayFromElem,
        Service::DataLen,
        Service::ElemLen,
        Service::MemoryGrow,
        Service::MemoryCopy,
        Service::MemoryFill,
        Service::MemoryInit,
        Service::DataDrop,
        Service::TableGrow,
        Service::TableFill,
        Service::TableSet,
        Service::TableCopy,
        Service::TableInit,
        Service::ElemDrop,
        Service::Track,
        Service::TallyReached,
        Service::Miss,
        Service::Sample,
        Service::Float,
        Service::Convert,
    ];

    /// The service and immediates that do all of `op`, if some do.
    pub fn of(op: Op) -> Option<(Service, [u32; 2])> {
        fn id(of: impl EntityRef) -> u32 {
            of.index() as u32
        }
        Some(match op {
            Op::Builtin(builtin) => (Service::Builtin, [builtin as u32, 0]),

            Op::MemoryGrow(memory) => (Service::MemoryGrow, [id(memory), 0]),
            Op::MemoryCopy(to, from) => (Service::MemoryCopy, [id(to), id(from)]),
            Op::MemoryFill(memory) => (Service::MemoryFill, [id(memory), 0]),
            Op::MemoryInit(memory, data) => (Service::MemoryInit, [id(memory), id(data)]),
            Op::DataLen(data) => (Service::DataLen, [id(data), 0]),
            Op::ElemLen(elements) => (Service::ElemLen, [id(elements), 0]),
            Op::NewArray(class) => (Service::NewArray, [id(class), 0]),
            Op::ArrayFill(storage) => (Service::ArrayFill, [storage as u32, 0]),
            Op::ArrayCopy(storage) => (Service::ArrayCopy, [storage as u32, 0]),
            Op::ArrayFromData(storage, data) => {
                (Service::ArrayFromData, [storage as u32, id(data)])
            }
            Op::ArrayFromElem(storage, from) => {
                (Service::ArrayFromElem, [storage as u32, id(from)])
            }
            Op::DataDrop(data) => (Service::DataDrop, [data.as_u32(), 0]),
            Op::TableGrow(table) => (Service::TableGrow, [id(table), 0]),
            Op::TableFill(table) => (Service::TableFill, [id(table), 0]),
            Op::TableSet(table) => (Service::TableSet, [id(table), 0]),
            Op::TableCopy(to, from) => (Service::TableCopy, [id(to), id(from)]),
            Op::TableInit(table, elements) => (Service::TableInit, [id(table), elements.as_u32()]),
            Op::ElemDrop(elements) => (Service::ElemDrop, [elements.as_u32(), 0]),
            Op::TallyReached => (Service::TallyReached, [0; 2]),
            Op::Track(event) => (Service::Track, [event as u32, 0]),
            _ => return None,
        })
    }

    /// The service and immediates that do a float operation, or a conversion from `input` to `ty`.
    pub fn evaluating(op: Op, ty: Type, input: Type) -> Option<(Service, [u32; 2])> {
        let types = (input as u32) << 8 | ty as u32;
        match op {
            Op::Float(op) => Some((Service::Float, [op as u32, types])),
            Op::Convert(conversion) => Some((Service::Convert, [conversion as u32, types])),
            _ => None,
        }
    }

    /// The length of the list of values for all but a host function.
    pub const WIDTH: usize = 5;

    /// The length of the list of values.
    #[inline]
    pub fn width(self, module: &Module, [first, _]: [u32; 2]) -> usize {
        let signature =
            (self == Service::CallHost).then(|| module.signature(FuncId::from_u32(first)));
        signature
            .map_or(0, |signature| signature.params().len().max(signature.results().len()))
            .max(Service::WIDTH)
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
        let [a, b, c, d, e] = [0, 1, 2, 3, 4].map(|index| values[index] as usize);
        let (memory, storage) =
            (|index| &*self.memories[MemoryId::new(index)], || Storage::ALL[first]);
        let table = |index| self.table(TableId::new(index));
        let old_size = |grown: Option<u64>, ty: Type| ty.truncate(grown.unwrap_or(u64::MAX).into());
        let evaluate = |op, inputs: &[u128]| {
            tare_ir::eval::evaluate(op, Type::ALL[second & 0xff], Type::ALL[second >> 8], inputs)
                .expect("it depends on its inputs alone")
        };
        match service {
            Service::CallHost => self.call_host(FuncId::new(first), values)?,
            Service::Stop => return Err(crate::sys::take_stop()),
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
            Service::Miss => {
                // SAFETY: the caller vouches for the receiver.
                let (site, key) =
                    (Site::new(FuncId::new(first), second as u32), unsafe { key_of(a, b) });
                self.provider.get().map_or(Ok(()), |_| {
                    self.ask(|provider| provider.miss(self, FuncId::new(c), site, key))
                })?
            }
            // SAFETY: as above.
            Service::TallyReached => self.tally_reached(a, unsafe { key_of(b, c) }),
            Service::Float => values[0] = evaluate(Op::Float(FloatOp::ALL[first]), values)?,
            Service::Convert => values[0] = evaluate(Op::Convert(Conversion::ALL[first]), values)?,
            Service::NewStruct => {
                values[0] = self.new_struct(ClassId::new(first), second, caller)?.bits()
            }
            Service::NewArray => values[0] = self.new_array(ClassId::new(first), a, caller)?.bits(),
            // SAFETY: the graph has checked the range.
            Service::ArrayFill => unsafe { self.fill_array(storage(), [a, b, d], values[2]) },
            Service::ArrayCopy | Service::ArrayFromData | Service::ArrayFromElem => {
                let unit = storage().bytes() as usize;
                let (from, count) = match service {
                    Service::ArrayCopy => (c + d * unit, e),
                    Service::ArrayFromData => {
                        (self.data_range(DataId::new(second), c, d * unit)?.as_ptr() as usize, d)
                    }
                    _ => (self.segments[ElemId::new(second)].start_of(c, d)? as usize, d),
                };
                // SAFETY: the graph has checked the ranges in arrays.
                unsafe { self.copy_into_array(storage(), [a, b, count], from) }
            }
            Service::DataLen => values[0] = self.data(DataId::new(first)).len() as u128,
            Service::ElemLen => values[0] = self.segments[ElemId::new(first)].limits().0.into(),

            Service::MemoryGrow => {
                values[0] = old_size(memory(first).grow(a as u64), memory(first).index)
            }
            Service::MemoryCopy => memory(first).copy_from(a, memory(second), b, c)?,
            Service::MemoryFill => memory(first).fill(a, b as u8, c)?,
            Service::MemoryInit => {
                memory(first).write(a, self.data_range(DataId::new(second), b, c)?)?
            }
            Service::DataDrop => self.data_dropped[DataId::new(first)].set(true),
            Service::TableGrow => {
                values[0] = old_size(table(first).grow(a as u64, b as u64), Type::I32)
            }
            Service::TableFill => table(first).write(a, std::iter::repeat_n(b as u64, c))?,
            Service::TableSet => table(first).write(a, std::iter::once(b as u64))?,
            Service::TableCopy => table(first).copy_from(a, table(second), b, c)?,
            Service::TableInit => {
                table(first).copy_from(a, &self.segments[ElemId::new(second)], b, c)?
            }
            Service::ElemDrop => self.segments[ElemId::new(first)].clear(),
            // SAFETY: the caller vouches for the inputs.
            Service::Track => unsafe { self.track(tare_ir::Event::ALL[first], [a, b, c], caller) }?,
        }
        Ok(())
    }

    /// Counts a call target in its site's table: in the cell that has this target, or else the
    /// first free one, or else the last.
    fn tally_reached(&self, first: usize, key: u64) {
        let Some(counters) = self.tallies().get(first..first + 2 * (Probes::TARGETS as usize + 1))
        else {
            return;
        };
        let (key, (cells, _)) =
            (self.placement.reached(key).map(Probes::key_of), counters.as_chunks());
        let own =
            key.and_then(|key| cells.iter().find(|[known, _]| [key, 0].contains(&known.get())));
        let [known, count] = own.unwrap_or(&cells[cells.len() - 1]);
        known.set(key.unwrap_or(0));
        count.set(count.get() + 1);
    }

    fn ask<T>(&self, question: impl FnOnce(&dyn CodeProvider) -> T) -> T {
        let provider = self.provider.get().expect("whoever installs stubs names a provider");
        crate::profile::Activity::Compiler
            .during(|| crate::sys::on_host_stack(|| question(&**provider)))
    }

    fn call_host(&self, function: FuncId, values: &mut [u128]) -> Result<(), Stop> {
        let host = self.hosts[function].as_ref().expect("only a host function has this stub");
        let (params, results) = (host.signature.params(), host.signature.results());
        for (bits, &ty) in values.iter_mut().zip(params).filter(|(_, ty)| ty.is_reference()) {
            // SAFETY: the arguments are the program's.
            *bits = unsafe { self.hand_out(ty, *bits) }.bits();
        }
        // SAFETY: a host function is given no other way to the memory.
        unsafe {
            super::Memory::lend(self.host_memory.as_deref(), |bytes| (host.body)(bytes, values))
        }?;
        for (index, (bits, &ty)) in values.iter_mut().zip(results).enumerate() {
            let (value, signature) =
                (crate::Value::new(ty, *bits), self.module.functions[function].signature);
            *bits = self.take_in(value, signature, params.len() + index).ok_or_else(|| {
                Stop::Host(match value.bits() {
                    0 => format!("a host function gave null for a {ty} that cannot be null"),
                    _ => format!("a host function can give a {ty} only as null"),
                })
            })?;
        }
        Ok(())
    }
}

/// # Safety
/// `receiver` must be null or an object.
unsafe fn key_of(target: usize, receiver: usize) -> u64 {
    let kind = if receiver == 0 {
        0
    } else {
        // SAFETY: the caller vouches for it.
        unsafe { crate::heap::Object::new(receiver as u128) }.header().kind()
    };
    u64::from(kind) << 32 | u64::from(target as u32)
}
