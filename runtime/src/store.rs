//! A group of instances that can link to each other, and all that they share.

use crate::instance::{Import, Instance, Shared};
use crate::sys::Interrupter;
use crate::wasi::{self, Wasi};
use crate::{RunConfig, Stop};
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;
use tare_ir::module::ImportName;
use tare_ir::{Module, Probes, Signature, Type};

/// Owns instances until it is dropped, so references between them never dangle.
pub struct Store {
    config: RunConfig,
    instances: Vec<Rc<Instance>>,
    registered: FxHashMap<String, Rc<Instance>>,
    hosts: FxHashMap<ImportName, Rc<HostFunction>>,
    pub(crate) shared: Rc<Shared>,
    wasi: Rc<RefCell<Wasi>>,
}

/// A module that cannot be instantiated. The message names the module and the cause.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct LinkError(pub(crate) String);

/// It gets the caller's linear memory, and the arguments' bits, which it replaces with the results'.
type HostBody = dyn Fn(&mut [u8], &mut [u128]) -> Result<(), Stop>;

/// A function of the host that programs can import.
pub struct HostFunction {
    /// The C function that an import's stub calls.
    pub(crate) enter: *const (),
    pub(crate) signature: Signature,
    pub(crate) body: Box<HostBody>,
}

impl HostFunction {
    /// The slice that `body` gets has room for the arguments and for the results.
    pub fn new<F: Fn(&mut [u8], &mut [u128]) -> Result<(), Stop> + 'static>(
        signature: Signature,
        body: F,
    ) -> HostFunction {
        HostFunction {
            enter: crate::sys::call_host::<F> as *const (),
            signature,
            body: Box::new(body),
        }
    }
}

impl Store {
    /// Fails if a folder cannot be opened.
    pub fn new(config: &RunConfig) -> Result<Store, LinkError> {
        let interrupter = Interrupter::default();
        let wasi = wasi::Config {
            args: config.args.clone(),
            stdout: config.stdout.clone(),
            interrupt: interrupter.flag().clone(),
            ..config.wasi.clone()
        };
        let wasi = Wasi::new(&wasi).map_err(|error| LinkError(error.to_string()))?;
        let (config, wasi) = (config.clone(), Rc::new(RefCell::new(wasi)));
        let shared = Shared::new(&config, interrupter)
            .map_err(|error| LinkError(format!("cannot map a store: {error}")))?;
        let (instances, registered, hosts) = Default::default();
        Ok(Store { config, instances, registered, hosts, shared: Rc::new(shared), wasi })
    }

    /// Offers a host function to the modules linked from now on.
    pub fn define(&mut self, module: &str, name: &str, function: HostFunction) {
        self.hosts.insert(ImportName::new(module, name), Rc::new(function));
    }

    /// Offers an instance's exports under a module name.
    pub fn register(&mut self, name: &str, instance: &Rc<Instance>) {
        self.registered.insert(name.into(), instance.clone());
    }

    /// Makes an instance and resolves its imports. It has no code yet, and is not initialized.
    pub fn link(&mut self, module: Arc<Module>, probes: Probes) -> Result<Rc<Instance>, LinkError> {
        let failed = |cause: String| LinkError(format!("{}: {cause}", module.name.escape_debug()));
        let instance =
            Instance::new(module.clone(), self.shared.clone(), probes, &self.config, &|name| {
                self.import(name)
            })
            .map_err(failed)?;
        self.instances.push(instance.clone());
        instance
            .evaluate_constants()
            .map_err(|stop| failed(format!("cannot make its constants: {stop}")))?;
        Ok(instance)
    }

    /// All instances, in the order they were linked.
    pub fn instances(&self) -> &[Rc<Instance>] {
        &self.instances
    }

    /// A handle through which another thread can stop the running program.
    pub fn interrupter(&self) -> &Interrupter {
        &self.shared.interrupter
    }

    /// How often the heap has been collected.
    pub fn collections(&self) -> crate::heap::Collections {
        self.shared.heap.borrow().collections
    }

    fn import(&self, name: &ImportName) -> Option<Import> {
        if let Some(instance) = self.registered.get(&name.module) {
            return Some(Import::Export(instance.clone(), instance.module().export(&name.name)?));
        }
        let wasi =
            || wasi::find(&name.module, &name.name).map(|call| Rc::new(self.wasi_function(call)));
        self.hosts.get(name).cloned().or_else(wasi).map(Import::Host)
    }

    fn wasi_function(&self, call: &'static wasi::Function) -> HostFunction {
        let (state, results) = (self.wasi.clone(), vec![Type::I32; call.returns_errno().into()]);
        HostFunction::new(Signature::new(call.params(), results), move |memory, values| {
            let args: Vec<u64> =
                values[..call.params().len()].iter().map(|&bits| bits as u64).collect();
            let errno =
                call.call(&mut state.borrow_mut(), memory, &args).map_err(|stop| match stop {
                    wasi::Stop::Exit(status) => Stop::Exit(status),
                    wasi::Stop::BrokenPipe => Stop::BrokenPipe,
                    wasi::Stop::Interrupted => Stop::Interrupted,
                })?;
            values[0] = errno.into();
            Ok(())
        })
    }
}
