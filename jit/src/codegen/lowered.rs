//! A function on its way through a back end.

use super::{Code, CodePointers, low, machine};
use crate::Backend;
use tare_ir::{FuncId, Module, Pos, Position};
use tare_passes::{CodegenOpts, MachinePass};

/// A function that has been lowered. The direct back end takes it on one [`MachinePass`] at a time, and
/// a copy can be made between any two.
#[derive(Clone)]
pub struct Lowered {
    pub(super) body: Body,
    /// Why Cranelift is to take it, if it is.
    pub(super) against_direct: Option<&'static str>,
    pub(super) opts: CodegenOpts,
    pub(super) metadata: Metadata,
}

#[derive(Clone)]
pub(super) enum Body {
    Low(low::Function),
    Machine(machine::Function),
    Code(Code),
}

/// What goes with the code, whichever back end makes it.
#[derive(Clone, Default)]
pub(super) struct Metadata {
    pub function: Option<FuncId>,
    pub positions: Vec<Position>,
    pub c_calls: Vec<(Pos, FuncId)>,
    pub pointers: Option<CodePointers>,
    /// The address of linear memory, if `gs` holds it.
    pub segment: Option<usize>,
}

impl Lowered {
    /// The back end that takes it.
    pub fn backend(&self) -> Backend {
        self.against_direct.map_or(Backend::Direct, |_| Backend::Cranelift)
    }

    /// Why Cranelift takes it, if it does.
    pub fn against_direct(&self) -> Option<&'static str> {
        self.against_direct
    }

    /// Whether it goes through this pass.
    pub fn runs(&self, pass: MachinePass) -> bool {
        self.against_direct.is_none() && pass.switch().is_none_or(|opt| self.opts.has(opt))
    }

    /// Runs a pass, after all those before it that it [goes through](Self::runs).
    pub fn run(&mut self, pass: MachinePass) -> Result<(), String> {
        match (&mut self.body, pass) {
            (Body::Low(low), MachinePass::Select) => {
                self.body = Body::Machine(machine::select(low, self.opts))
            }
            (Body::Machine(function), MachinePass::Encode) => {
                self.body = Body::Code(machine::encode(function)?)
            }
            (Body::Machine(function), _) => {
                machine::transform(function, pass, self.opts, self.metadata.segment)
            }
            _ => return Err(format!("`{}` is out of its turn", pass.name())),
        }
        Ok(())
    }

    /// The same, and then checks the machine IR: its form, or the allocation of its registers.
    pub fn run_verified(&mut self, pass: MachinePass) -> Result<(), String> {
        let before = match &self.body {
            Body::Machine(function) if pass == MachinePass::Regalloc => Some(function.clone()),
            _ => None,
        };
        self.run(pass)?;
        let Body::Machine(function) = &self.body else { return Ok(()) };
        let verified = machine::verify(function, pass, before.as_ref());
        verified.map_err(|cause| format!("after `{}`, {cause}", pass.name()))
    }

    /// The lines of its machine IR, each with its position. There are none before selection or after
    /// encoding.
    pub fn listing(&self, module: &Module) -> Vec<(String, Option<Pos>)> {
        if let Body::Machine(function) = &self.body { function.listing(module) } else { Vec::new() }
    }
}
