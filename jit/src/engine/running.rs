//! Calls a program's function, from the host or from a C callback. Compiled code is entered through
//! the trampoline for its signature, on the guest's stack; otherwise the interpreter runs the
//! function's graph.

use super::Loaded;
use super::interp::{self, Interpreted, Watcher};
use std::sync::atomic::Ordering::Relaxed;
use tare_ir::FuncId;
use tare_runtime::instance::Entry;
use tare_runtime::sys::{GuestStack, Runner};
use tare_runtime::{Stop, Store};

/// An engine during a call.
pub(super) struct Running<'a> {
    pub store: &'a Store,
    pub loaded: &'a [Loaded],
    pub interpreted: &'a [Interpreted],
}

impl Running<'_> {
    /// # Safety
    /// As for [`Runner::call`].
    pub unsafe fn enter(
        &self,
        stack: &mut GuestStack,
        loaded: &Loaded,
        function: FuncId,
        values: &mut [u128],
        watcher: Option<&mut Watcher>,
    ) -> Result<(), Stop> {
        let entry = loaded.instance.entry(function);
        let trampoline =
            loaded.trampoline(function).map_err(|error| Stop::Host(error.to_string()))?;
        // SAFETY: the caller vouches for the values.
        unsafe {
            match trampoline {
                Some(trampoline) => stack.run(self, trampoline, entry.code.load(Relaxed), values),
                None => interp::call(self.interpreted, self, stack, entry, values, watcher),
            }
        }
    }
}

impl Runner for Running<'_> {
    fn store(&self) -> &Store {
        self.store
    }

    unsafe fn call(
        &self,
        stack: &mut GuestStack,
        entry: &Entry,
        values: &mut [u128],
    ) -> Result<(), Stop> {
        let (owner, function) = entry.target();
        let loaded = self.loaded.iter().rfind(|loaded| std::ptr::eq(&*loaded.instance, owner));
        // SAFETY: the caller vouches for the values.
        unsafe { self.enter(stack, loaded.expect("the owner was loaded"), function, values, None) }
    }
}
