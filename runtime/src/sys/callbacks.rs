//! Callbacks from C into the program.
//!
//! Each function that is passed to C gets one of a fixed number of thunks. A call through a thunk
//! starts a nested activation, like any call from the host, on the part of the guest's stack that C
//! has not used. A callback may not allocate, so no collection can move the objects that C is
//! holding.

use super::activation::{Activation, IN_HOST};
use super::c_arguments::Call;
use super::guest_stack::leave_guest_stack;
use super::linux::crash;
use crate::code::{Caller, MachineFrames};
use crate::instance::Entry;
use crate::{Stop, Trap};
use std::cell::RefCell;
use tare_ir::{Builtin, TrapKind};

/// The limit on nested callbacks. Each level also takes some of the host's stack, whose overflow
/// tare cannot catch.
const MAX_DEPTH: u32 = 64;

/// The address of each thunk's [`Entry`], in one store.
#[derive(Default)]
pub(crate) struct Callbacks(RefCell<Vec<usize>>);

impl Callbacks {
    /// Returns the index of the thunk through which C calls the function reference `entry`.
    pub fn thunk_for(&self, entry: usize) -> Result<usize, Stop> {
        let mut entries = self.0.borrow_mut();
        let index = entries.iter().position(|&known| known == entry).unwrap_or(entries.len());
        if entry == 0 {
            return Err(TrapKind::NullReference.into());
        } else if index == Builtin::MAX_CALLBACKS {
            return Err(Stop::Host(format!("C can be given at most {index} different functions")));
        } else if index == entries.len() {
            entries.push(entry);
        }
        Ok(index)
    }
}

/// Runs the callback with this index, on behalf of the thunks' common entry stub. Returns 0 to
/// continue, or the host's stack pointer to escape with.
pub(super) unsafe extern "C" fn called_back(index: usize, call: *mut Call) -> usize {
    let served = Activation::with(|activation| {
        let entry =
            *activation.store.instances().first()?.shared.callbacks.0.borrow().get(index)?;
        IN_HOST.set(true);
        // SAFETY: the store keeps its entries, and C is trusted to call by the declared signature.
        let outcome = leave_guest_stack(|top| unsafe {
            run(activation, &*(entry as *const Entry), call, top)
        })?;
        let escape_to = outcome.err().map_or(0, |stop| {
            // SAFETY: the door has filled it in.
            let (pc, fp) = unsafe { crash::caller((*call).return_address, (*call).fp) };
            let compiled = MachineFrames(activation.walker(pc, fp));
            let callers: &dyn Caller =
                activation.interpreted.map_or(&compiled, |(_, frames)| frames);
            activation.stop.set(Some(stop.called_from(|| callers.backtrace(Trap::MAX_FRAMES + 1))));
            activation.host_sp.get()
        });
        IN_HOST.set(false);
        Some(escape_to)
    });
    served.flatten().unwrap_or_else(|| {
        crash::exit_with(
            "C has called a function of the program on another thread, or after the program ended",
        )
    })
}

unsafe fn run(outer: &Activation, entry: &Entry, call: *mut Call, top: usize) -> Result<(), Stop> {
    if outer.depth == MAX_DEPTH {
        return Err(Stop::explained(
            TrapKind::StackOverflow,
            format!("callbacks nest more than {MAX_DEPTH} deep"),
        ));
    }
    let (owner, function) = entry.target();
    let signature = owner.module().signature(function);
    // SAFETY: the caller vouches for the signature.
    let mut values: Vec<_> = unsafe { Call::arguments(call, signature) }.chain([0]).collect();
    // SAFETY: as above; and nothing uses the guest's stack below `top`.
    unsafe {
        outer.runner.call(&mut outer.stack_below(top), entry, &mut values)?;
        (*call).set_result(signature.call_type(), values[0]);
    }
    Ok(())
}
