//! Runtime support for objects: allocation, bulk operations on arrays, type tests, and reporting an
//! uncaught exception.

use super::{Entry, Instance};
use crate::Stop;
use crate::code::Caller;
use crate::heap::{Header, Object};
use tare_ir::{ClassId, HeapType, RefType, Storage, TrapKind, Type};

impl Instance {
    /// Allocates a struct and writes its header. The caller must initialize the fields before the
    /// next collection.
    pub(super) fn new_struct(
        &self,
        class: ClassId,
        behind: usize,
        caller: &mut dyn Caller,
    ) -> Result<Object, Stop> {
        let prefix = self.placement.prefix();
        let start = self.shared.allocate(
            prefix + Header::struct_bytes(&self.module, class),
            behind,
            caller,
        )?;
        // SAFETY: that much room was just taken.
        Ok(unsafe { Object::create(start + prefix, Header::new(self.placement.kind(class), 0)) })
    }

    pub(super) fn new_array(
        &self,
        class: ClassId,
        len: usize,
        caller: &mut dyn Caller,
    ) -> Result<Object, Stop> {
        let storage = self.module.element(class).expect("the verifier checked that it is an array");
        self.allocate_array(self.placement.kind(class), storage, len, caller)
    }

    pub(super) fn allocate_array(
        &self,
        kind: u32,
        storage: Storage,
        len: usize,
        caller: &mut dyn Caller,
    ) -> Result<Object, Stop> {
        if len as u64 > Header::MAX_ELEMENTS {
            return Err(TrapKind::InvalidLength.into());
        }
        let prefix = self.placement.prefix();
        let start = self.shared.allocate(prefix + Header::array_bytes(storage, len), 0, caller)?;
        // SAFETY: that much room was just taken.
        Ok(unsafe { zeroed_array(start + prefix, kind, storage, len) })
    }

    /// # Safety
    /// The range must be in the array, and the value valid.
    pub(super) unsafe fn fill_array(
        &self,
        storage: Storage,
        [array, start, count]: [usize; 3],
        value: u128,
    ) {
        unsafe fn fill<T: Copy>(first: usize, count: usize, value: T) {
            // SAFETY: the caller vouches for the range.
            unsafe { std::slice::from_raw_parts_mut(first as *mut T, count) }.fill(value);
        }
        let first = array + start * storage.bytes() as usize;
        // SAFETY: the caller vouches for the range, and a vector is aligned as two words are.
        unsafe {
            match storage.bytes() {
                1 => fill(first, count, value as u8),
                2 => fill(first, count, value as u16),
                4 => fill(first, count, value as u32),
                8 => fill(first, count, value as u64),
                _ => fill(first, count, [value as u64, (value >> 64) as u64]),
            }
            if storage.ty().is_traced() && value != 0 {
                self.bump().note_write(first, count);
            }
        }
    }

    /// Copies `count` elements from the address `from` into an array.
    ///
    /// # Safety
    /// The range must be in the array, and `from` must have so many valid elements.
    pub(super) unsafe fn copy_into_array(
        &self,
        storage: Storage,
        [array, start, count]: [usize; 3],
        from: usize,
    ) {
        let (to, bytes) =
            (array + start * storage.bytes() as usize, count * storage.bytes() as usize);
        // SAFETY: the caller vouches for both ranges.
        unsafe {
            (to as *mut u8).copy_from(from as *const u8, bytes);
            if storage.ty().is_traced() {
                self.bump().note_write(to, count);
            }
        }
    }

    /// Whether a reference is of a type.
    ///
    /// # Safety
    /// It must be valid, and of the same hierarchy.
    pub unsafe fn is_of(&self, reference: u128, target: RefType) -> bool {
        let (heap, is_object) = (target.heap(), reference.is_multiple_of(8));
        match heap {
            _ if reference == 0 => target.is_nullable(),
            _ if heap.is_top() || heap.is_bottom() => heap.is_top(),
            HeapType::I31 => reference % 2 == 1,
            HeapType::Eq => is_object || reference % 2 == 1,
            _ if !is_object => false,
            _ => {
                // SAFETY: the caller vouches for it.
                let kind = unsafe {
                    match target.ty() {
                        Type::FuncRef => (*(reference as *const Entry)).signature.get(),
                        _ => Object::new(reference).header().kind(),
                    }
                };
                if target.is_exact() {
                    self.placement.kinds.of(heap) == Some(kind)
                } else {
                    self.is_below(kind, heap)
                }
            }
        }
    }

    /// Whether values of a kind are of a class or a signature.
    pub fn is_below(&self, kind: u32, target: HeapType) -> bool {
        self.placement
            .kinds
            .of(target)
            .is_some_and(|target| self.shared.heap.borrow().kinds.is_below(kind, target))
    }
}

impl crate::Store {
    /// Records that an exception is thrown. Returns false for a rethrow of the most recent
    /// exception.
    pub fn is_new_throw(&self, exception: u64) -> bool {
        self.shared.is_new_throw(exception)
    }

    /// The trap for an exception that no handler took.
    pub fn uncaught(&self, exception: Object) -> Stop {
        let kind = exception.header().kind();
        let tag = self.instances().iter().find_map(|instance| {
            let class = instance
                .module
                .classes
                .keys()
                .find(|&class| instance.placement.kind(class) == kind)?;
            Some((&instance.module, &instance.module.classes[class]))
        });
        let Some((module, class)) = tag else { return TrapKind::UncaughtException.into() };
        let value = |&field| {
            let tare_ir::module::Field { storage, offset, .. } = module.fields[field];
            crate::sys::on_host_stack(|| self.describe(exception, storage, offset as usize, 0))
        };
        let payload: Vec<_> = class.fields.iter().map(value).collect();
        let payload =
            if payload.is_empty() { String::new() } else { format!(" ({})", payload.join(", ")) };
        Stop::explained(
            TrapKind::UncaughtException,
            format!("uncaught exception with tag `{}`{payload}", class.name.escape_debug()),
        )
    }
}

/// # Safety
/// `start` must have room for the array.
pub(super) unsafe fn zeroed_array(start: usize, kind: u32, storage: Storage, len: usize) -> Object {
    // SAFETY: the caller gave room.
    unsafe {
        (start as *mut u8).write_bytes(0, Header::array_bytes(storage, len));
        Object::create(start, Header::new(kind, len as u32))
    }
}
