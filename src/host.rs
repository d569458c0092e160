//! Host functions. This adapts an embedder's closure, which takes typed values, to the runtime's
//! calling convention, which passes raw bits.

use crate::Value;
use crate::ir::Signature;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use tare_runtime::{HostFunction, Stop};

type Body = dyn Fn(&[Value], &mut [u8]) -> Result<Vec<Value>, String>;

/// A function that programs can import.
pub(crate) struct Host {
    pub module: String,
    pub name: String,
    pub signature: Signature,
    pub body: Box<Body>,
}

impl Host {
    pub fn function(self: Rc<Host>) -> HostFunction {
        HostFunction::new(self.signature.clone(), move |memory, slots| {
            self.call(memory, slots).map_err(|cause| {
                Stop::Host(format!("host function `{}.{}`: {cause}", self.module, self.name))
            })
        })
    }

    fn call(&self, memory: &mut [u8], slots: &mut [u128]) -> Result<(), String> {
        let params = self.signature.params().iter();
        let args: Vec<_> = params.zip(&*slots).map(|(&ty, &bits)| Value::new(ty, bits)).collect();
        // A panic cannot unwind through compiled code.
        let results = catch_unwind(AssertUnwindSafe(|| (self.body)(&args, memory)))
            .map_err(|_| "it panicked")??;
        if !results.iter().map(|result| result.ty()).eq(self.signature.results().iter().copied()) {
            return Err(format!("it returned {results:?}, but its type is {}", self.signature));
        }
        slots.iter_mut().zip(results).for_each(|(slot, result)| *slot = result.bits());
        Ok(())
    }
}
