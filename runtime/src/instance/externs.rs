//! Converts references that cross between the host and the guest.
//!
//! The host may use any 64 bits as an `externref`, so these are tagged on the way in, to
//! distinguish them from objects. The collector moves objects, so one that leaves as an `externref`
//! is replaced by a handle, which also keeps it alive.

use super::Instance;
use crate::Value;
use crate::heap::Object;
use rustc_hash::FxHashMap;
use tare_ir::{HeapType, SigId, Type};

/// A value of the host below this is kept in the reference itself, and any other in a list.
const LARGE: u64 = 1 << 61;
/// The first handle.
const HANDLES: u64 = 0x7a7e_0000_0000_0000;

#[derive(Default)]
pub(crate) struct Externs {
    large: Vec<u64>,
    places: FxHashMap<u64, usize>,
    /// What the host has handles for, and how many of them the last collection saw.
    handed_out: Vec<u64>,
    old: usize,
}

impl Externs {
    fn take_in(&mut self, bits: u64) -> u64 {
        if let Some(&reference) = self.handed_out.get(bits.wrapping_sub(HANDLES) as usize) {
            return reference;
        }
        let number = match bits {
            0 => return 0,
            1..LARGE => bits,
            _ => {
                LARGE
                    + *self.places.entry(bits).or_insert_with(|| {
                        self.large.push(bits);
                        self.large.len() - 1
                    }) as u64
            }
        };
        number << 2 | Value::HOST_TAG
    }

    fn hand_out(&mut self, reference: u64) -> u64 {
        match (reference & 3, reference >> 2) {
            _ if reference == 0 => 0,
            (Value::HOST_TAG, number @ ..LARGE) => number,
            (Value::HOST_TAG, number) => self.large[(number - LARGE) as usize],
            _ => {
                self.handed_out.push(reference);
                HANDLES + self.handed_out.len() as u64 - 1
            }
        }
    }

    pub(super) fn visit_roots(&mut self, is_minor: bool, visit: &mut dyn FnMut(&mut u64)) {
        let old = std::mem::replace(&mut self.old, self.handed_out.len());
        self.handed_out[if is_minor { old } else { 0 }..].iter_mut().for_each(visit);
    }
}

impl Instance {
    /// Converts a host value for position `index` of a signature, counting the parameters and then
    /// the results. Returns `None` if the value is not of that type, so the host cannot forge an
    /// address.
    pub fn take_in(&self, value: Value, signature: SigId, index: usize) -> Option<u128> {
        let (module, bits) = (self.module(), value.bits());
        let Some(declared) = module.declared(signature, index) else {
            return (!value.ty().is_reference()).then_some(bits);
        };
        let takes_host = module.types.signatures[signature].is_some() && module.has_unboxed();
        match declared.heap() {
            _ if value.ty() != declared.ty() => None,
            _ if bits == 0 => declared.is_nullable().then_some(0),
            HeapType::Extern => {
                Some(self.shared.roots.borrow_mut().host.take_in(bits as u64).into())
            }
            HeapType::Any
                if takes_host
                    && bits as u64 & 3 == Value::HOST_TAG
                    && bits < (LARGE << 2).into() =>
            {
                Some(bits)
            }
            _ => None,
        }
    }

    /// A program's value as the host sees it.
    ///
    /// # Safety
    /// If it is a reference, it must be valid.
    pub unsafe fn hand_out(&self, ty: Type, bits: u128) -> Value {
        let bits = ty.truncate(bits);
        Value::new(
            ty,
            match ty {
                Type::ExternRef => self.shared.roots.borrow_mut().host.hand_out(bits as u64).into(),
                Type::Ref if bits != 0 && bits.is_multiple_of(8) => {
                    // SAFETY: the caller vouches for it.
                    let kind = unsafe { Object::new(bits) }.header().kind();
                    let is_array = self.shared.heap.borrow().kinds.is_array(kind);
                    if is_array { bits | u128::from(Value::ARRAY_TAG) } else { bits }
                }
                _ => bits,
            },
        )
    }
}
