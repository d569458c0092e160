//! From a scheduled graph to bytes: lowering to Cranelift's IR, then Cranelift itself.

use super::code::{Relocation, Target};
use super::lowered::Rework;
use super::machine::{self, Marks};
use super::{Code, Lowered, Phase};
use crate::{BackendOpt, CompileError, Config, Regalloc};
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::ir::ExternalName;
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::settings::{self, Configurable};
use cranelift_codegen::{Context, FinalizedRelocTarget};
use tare_ir::{FuncId, Graph, Module, Pos, Signature};
use tare_passes::CodegenOpts;
use tare_runtime::code::{CodeInfo, Handler};
use tare_runtime::instance::Placement;

/// Cranelift, set up for this processor.
#[derive(Clone)]
pub(crate) struct Backend {
    pub(crate) isa: OwnedTargetIsa,
    /// Whether registers come from the single-pass allocator, which favours compile time over the code.
    pub(crate) is_single_pass: bool,
}

/// Cranelift's tables, which are cheaper to reuse than to make.
pub(crate) type Workspace = Context;

impl Backend {
    pub fn new(config: &Config) -> Backend {
        let mut flags = settings::builder();
        for (name, value) in [
            ("opt_level", if config.backend_opt == BackendOpt::None { "none" } else { "speed" }),
            ("enable_verifier", if config.options.verify { "true" } else { "false" }),
            (
                "regalloc_algorithm",
                if config.regalloc == Regalloc::SinglePass {
                    "single_pass"
                } else {
                    "backtracking"
                },
            ),
            ("preserve_frame_pointers", "true"),
            ("unwind_info", "false"),
            ("machine_code_cfg_info", "true"),
            ("enable_probestack", "true"),
            ("probestack_strategy", "inline"),
            ("enable_multi_ret_implicit_sret", "true"),
        ] {
            flags.set(name, value).expect("the pinned Cranelift has this setting");
        }
        let mut isa = cranelift_native::builder().expect("x86-64 is supported");
        let hidden = isa
            .iter()
            .filter(|flag| flag.name.starts_with("has_avx512") || flag.name == "has_avx_vnni");
        for flag in hidden.filter(|_| config.is_countable).collect::<Vec<_>>() {
            isa.set(flag.name, "false").expect("it was just listed");
        }
        Backend {
            isa: isa.finish(settings::Flags::new(flags)).expect("these settings fit together"),
            is_single_pass: config.regalloc == Regalloc::SinglePass,
        }
    }

    /// Translates a scheduled graph, for an instance at `placement`.
    pub fn lower(
        &self,
        module: &Module,
        placement: &Placement,
        graph: &Graph,
        opts: CodegenOpts,
    ) -> Lowered {
        crate::codegen::lower::function(&*self.isa, module, placement, graph, opts)
    }

    /// The stub through which an imported host function is called.
    pub(crate) fn import_stub(
        &self,
        instance: &tare_runtime::instance::Instance,
        function: FuncId,
    ) -> Lowered {
        crate::codegen::lower::import_stub(&*self.isa, instance, function)
    }

    /// A C function that calls code of this signature with values from a list.
    pub(crate) fn trampoline(&self, signature: &Signature) -> Lowered {
        crate::codegen::lower::trampoline(&*self.isa, signature)
    }

    /// Runs Cranelift.
    pub fn generate(&self, module: &Module, lowered: Lowered) -> Result<Code, CompileError> {
        self.generate_in(&mut Workspace::new(), module, lowered)
    }

    pub(crate) fn generate_in(
        &self,
        workspace: &mut Workspace,
        module: &Module,
        lowered: Lowered,
    ) -> Result<Code, CompileError> {
        let Lowered { mut clif, function, positions, c_calls, pointers, rework } = lowered;
        let is_optimized = self.isa.flags().opt_level() != settings::OptLevel::None;
        let rework =
            rework.filter(|it| !(self.is_single_pass || is_optimized && it.compares_references));
        let marks = rework.as_ref().and_then(|rework| Marks::new(&mut clif, &rework.frequencies));
        super::phases::silence_cranelift();
        workspace.clear();
        workspace.func = clif;
        let failure = |cause: String| {
            let name = function.map_or("a trampoline", |function| &module.functions[function].name);
            CompileError::Backend { function: name.escape_debug().to_string(), cause }
        };
        workspace
            .compile(&*self.isa, &mut ControlPlane::default())
            .map_err(|error| failure(format!("{:?}", error.inner)))?;
        let compiled = workspace.take_compiled_code().expect("compiling succeeded");
        let buffer = &compiled.buffer;

        let relocation = |reloc: &cranelift_codegen::FinalizedMachReloc| {
            let target = match reloc.target {
                FinalizedRelocTarget::ExternalName(ExternalName::User(name)) => Target::Function(
                    FuncId::from_u32(workspace.func.params.user_named_funcs()[name].index),
                ),
                FinalizedRelocTarget::ExternalName(ExternalName::LibCall(call)) => {
                    Target::Library(call)
                }
                ref other => unreachable!("lowering never refers to {other:?}"),
            };
            Relocation { offset: reloc.offset, kind: reloc.kind, target, addend: reloc.addend }
        };
        let stack_maps = buffer.user_stack_maps().iter();
        let info = CodeInfo {
            function,
            traps: buffer
                .traps()
                .iter()
                .map(|trap| (trap.offset, crate::codegen::lower::trap_kind(trap.code)))
                .collect(),
            spans: spans(&compiled, marks.as_ref()),
            handlers: buffer.call_sites().filter_map(handler).collect(),
            positions,
            c_calls,
            spilled_roots: crate::codegen::lower::spilled_roots(&workspace.func, &compiled),
            stack_maps: stack_maps
                .map(|(at, frame, map)| {
                    (*at, map.entries().map(|(_, above_sp)| frame - above_sp).collect())
                })
                .collect(),
        };
        let code = Code {
            bytes: buffer.data().to_vec(),
            relocations: buffer.relocs().iter().map(relocation).collect(),
            info,
            run_ends: buffer.get_srclocs_sorted().iter().map(|run| run.end).collect(),
            pointers,
        };
        Phase::Rework.start();
        let reworked =
            rework.zip(marks).and_then(|(Rework { opts, last_slot, segment, .. }, marks)| {
                let layout =
                    buffer.frame_layout().filter(|_| code.info.spilled_roots.is_empty())?;
                let (frame, reserved) =
                    (layout.frame_to_fp_offset, layout.stackslots[last_slot].offset);
                machine::rework(
                    &machine::Source {
                        code: &code,
                        compiled: &compiled,
                        marks: &marks,
                        frame,
                        reserved,
                        segment,
                    },
                    opts,
                )
            });
        Ok(reworked.map_or(code, |reworked| Code { pointers, ..reworked }))
    }
}

fn handler(call: cranelift_codegen::FinalizedMachCallSite) -> Option<(u32, Handler)> {
    let &[cranelift_codegen::FinalizedMachExceptionHandler::Default(offset)] =
        call.exception_handlers
    else {
        return None;
    };
    Some((
        call.ret_addr,
        Handler { offset, frame: call.frame_offset.expect("frames have a frame pointer") },
    ))
}

/// The position of the code from each offset on. Instructions that Cranelift adds have none, and go
/// with their neighbours in the same block: the block before may be of another inlined function.
fn spans(compiled: &cranelift_codegen::CompiledCode, marks: Option<&Marks>) -> Vec<(u32, Pos)> {
    // The first block starts with the prologue, which is the function's own.
    let mut blocks = compiled.bb_starts.iter().skip(1).copied().peekable();
    let (mut spans, mut covered) = (Vec::new(), 0);
    for run in compiled.buffer.get_srclocs_sorted().iter().filter(|run| !run.loc.is_default()) {
        let block = std::iter::from_fn(|| blocks.next_if(|&start| start <= run.start)).last();
        let start = block.filter(|&start| start >= covered).unwrap_or(run.start);
        spans
            .push((start, marks.map_or(Pos::from_u32(run.loc.bits()), |marks| marks.pos(run.loc))));
        covered = run.end;
    }
    spans.dedup_by_key(|&mut (_, pos)| pos);
    spans.shrink_to_fit();
    spans
}

impl Config {
    /// The processor's features that its code may use, such as `avx2`.
    pub fn features(&self) -> Vec<&'static str> {
        let flags = Backend::new(self).isa.isa_flags().into_iter();
        flags
            .filter(|flag| flag.as_bool() == Some(true))
            .filter_map(|flag| flag.name.strip_prefix("has_"))
            .collect()
    }
}
