//! The two back ends, behind one interface: each takes a [`Lowered`] function to [`Code`].

use super::lowered::{Body, Lowered, Metadata};
use super::{Code, CodePointers, cranelift, low, lower, machine};
use crate::{Architecture, Backend, BackendOpt, CompileError, Config, Regalloc};
use cranelift_codegen::isa::OwnedTargetIsa;
use tare_ir::{FuncId, Graph, Module, Signature};
use tare_passes::{CodegenOpt, CodegenOpts, MachinePass};
use tare_runtime::instance::{Instance, Placement};

/// Both back ends, set up for this processor.
#[derive(Clone)]
pub(crate) struct CodeGenerator {
    target: Architecture,
    pub(crate) isa: OwnedTargetIsa,
    /// Why Cranelift takes every function, if it does.
    against_direct: Option<&'static str>,
    verifies: bool,
}

/// Cranelift's tables, which are cheaper to reuse than to make. They are made at their first use.
#[derive(Default)]
pub(crate) struct Workspace(Option<Box<cranelift_codegen::Context>>);

impl CodeGenerator {
    pub fn new(config: &Config) -> CodeGenerator {
        let isa = cranelift::isa(config);
        let has = features(&isa);
        let is_tuned =
            config.backend_opt != BackendOpt::None || config.regalloc != Regalloc::default();
        let against_direct = match config.backend {
            _ if config.target == Architecture::Aarch64 => {
                Some("there is no direct back end for AArch64")
            }
            Some(Backend::Cranelift) => Some("the options ask for it"),
            None if is_tuned => Some("the options ask for it"),
            _ if machine::FEATURES.iter().all(|feature| has.contains(feature)) => None,
            _ => Some("the processor lacks AVX2 or BMI2"),
        };
        // Tests run the checker on all that they compile.
        CodeGenerator {
            isa,
            target: config.target,
            against_direct,
            verifies: config.options.verify || cfg!(debug_assertions),
        }
    }

    /// Lowers a scheduled graph, for an instance at `placement`.
    pub fn lower(
        &self,
        module: &Module,
        placement: &Placement,
        graph: &Graph,
        opts: CodegenOpts,
    ) -> Lowered {
        let (low, c_calls) = lower::function(module, placement, graph, opts, self.target);
        self.lowered(low, opts, Metadata { c_calls, ..Metadata::of(graph, placement) })
    }

    /// The stub through which an imported host function is called.
    pub fn import_stub(&self, instance: &Instance, function: FuncId) -> Lowered {
        let graph = Graph::new(function, &[]);
        let c_calls =
            Vec::from_iter(instance.native(function).map(|_| (Default::default(), function)));
        let metadata = Metadata { c_calls, ..Metadata::of(&graph, instance.placement()) };
        self.stub(lower::import_stub(instance, &graph), metadata)
    }

    /// A C function that calls code of this signature with values from a list.
    pub fn trampoline(&self, signature: &Signature) -> Lowered {
        self.stub(lower::trampoline(signature), Metadata::default())
    }

    fn stub(&self, low: low::Function, metadata: Metadata) -> Lowered {
        let opts = [CodegenOpt::WideAddresses, CodegenOpt::KeepRegisters];
        self.lowered(low, opts.into_iter().collect(), metadata)
    }

    fn lowered(&self, low: low::Function, opts: CodegenOpts, metadata: Metadata) -> Lowered {
        let has_vectors = low.has_vector_operations.then_some("it has vector operations");
        Lowered {
            against_direct: self.against_direct.or(has_vectors),
            body: Body::Low(low),
            opts,
            metadata,
        }
    }

    /// The function in Cranelift's IR, as text.
    pub fn clif(&self, lowered: &Lowered) -> String {
        let Body::Low(low) = &lowered.body else { unreachable!("no back end has started on it") };
        cranelift::translate(&*self.isa, low, &lowered.metadata.positions).display().to_string()
    }

    pub fn generate(&self, module: &Module, lowered: Lowered) -> Result<Code, CompileError> {
        self.generate_in(&mut Workspace::default(), module, lowered, &mut |_, _| ())
    }

    /// Runs the function's back end. `after` sees it after each machine pass, even one that is off.
    pub fn generate_in(
        &self,
        workspace: &mut Workspace,
        module: &Module,
        mut lowered: Lowered,
        after: &mut dyn FnMut(MachinePass, &Lowered),
    ) -> Result<Code, CompileError> {
        let function = lowered.metadata.function;
        let code = match lowered.body {
            Body::Low(low) if lowered.against_direct.is_some() => {
                let clif = cranelift::translate(&*self.isa, &low, &lowered.metadata.positions);
                drop(low);
                let context =
                    workspace.0.get_or_insert_with(|| Box::new(cranelift_codegen::Context::new()));
                cranelift::compile(&*self.isa, context, clif)
            }
            _ => MachinePass::ALL
                .iter()
                .try_for_each(|&pass| {
                    match (lowered.runs(pass), self.verifies) {
                        (true, true) => lowered.run_verified(pass)?,
                        (true, false) => lowered.run(pass)?,
                        (false, _) => {}
                    }
                    after(pass, &lowered);
                    Ok(())
                })
                .map(|()| match lowered.body {
                    Body::Code(code) => code,
                    _ => unreachable!("the last pass encodes"),
                }),
        };
        let mut code = code.map_err(|cause| {
            let name = function.map_or("a trampoline", |function| &module.functions[function].name);
            CompileError::Backend { function: name.escape_debug().to_string(), cause }
        })?;
        let Metadata { positions, c_calls, pointers, .. } = lowered.metadata;
        (code.info.function, code.info.positions, code.info.c_calls) =
            (function, positions, c_calls);
        Ok(Code { pointers, ..code })
    }
}

impl Metadata {
    fn of(graph: &Graph, placement: &Placement) -> Metadata {
        Metadata {
            function: Some(graph.function()),
            positions: graph.positions().to_vec(),
            c_calls: Vec::new(),
            pointers: Some(CodePointers::of(placement)),
            segment: placement.segment(),
        }
    }
}

fn features(isa: &OwnedTargetIsa) -> Vec<&'static str> {
    let on = isa.isa_flags().into_iter().filter(|flag| flag.as_bool() == Some(true));
    on.filter_map(|flag| flag.name.strip_prefix("has_")).collect()
}

impl Config {
    /// The processor's features that its code may use, such as `avx2`.
    pub fn features(&self) -> Vec<&'static str> {
        features(&cranelift::isa(self))
    }

    /// The back end that takes the functions without vector operations.
    pub fn usual_backend(&self) -> Backend {
        self.against_direct().map_or(Backend::Direct, |_| Backend::Cranelift)
    }

    /// Why that is Cranelift, if it is.
    pub fn against_direct(&self) -> Option<&'static str> {
        CodeGenerator::new(self).against_direct
    }
}
