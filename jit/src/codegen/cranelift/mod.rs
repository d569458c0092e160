//! The Cranelift back end: translates the low-level IR to CLIF, and takes Cranelift's code as it comes.

mod calls;
mod phases;
mod scalar;
mod translate;
mod types;
mod vector;

pub use phases::Phase;
pub(super) use translate::translate;

use super::code::{Relocation, Target};
use crate::{Architecture, BackendOpt, Code, Config, Regalloc};
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::ir::{self, ExternalName, StackSlotKey, TrapCode};
use cranelift_codegen::isa::{self, OwnedTargetIsa, TargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use cranelift_codegen::{CompiledCode, Context, FinalizedRelocTarget};
use std::ops::Range;
use tare_ir::{FuncId, Pos, TrapKind};
use tare_runtime::code::{CodeInfo, Handler};

/// Marks the slot of references among the stack slots.
const ROOTS_KEY: u64 = 0;

/// Cranelift, set up for this processor, or for the first AArch64 if that is the target and not the host.
pub(super) fn isa(config: &Config) -> OwnedTargetIsa {
    let mut flags = settings::builder();
    for (name, value) in [
        ("opt_level", if config.backend_opt == BackendOpt::None { "none" } else { "speed" }),
        ("enable_verifier", if config.options.verify { "true" } else { "false" }),
        (
            "regalloc_algorithm",
            if config.regalloc == Regalloc::SinglePass { "single_pass" } else { "backtracking" },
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
    let mut isa = match config.target {
        Architecture::HOST => cranelift_native::builder().expect("Cranelift is built for the host"),
        _ => isa::lookup_by_name("aarch64-unknown-linux-gnu").expect("the options were checked"),
    };
    let hidden = isa
        .iter()
        .filter(|flag| flag.name.starts_with("has_avx512") || flag.name == "has_avx_vnni");
    for flag in hidden.filter(|_| config.is_countable).collect::<Vec<_>>() {
        isa.set(flag.name, "false").expect("it was just listed");
    }
    isa.finish(settings::Flags::new(flags)).expect("these settings fit together")
}

/// Runs Cranelift in `context`, whose tables are cheaper to reuse than to make.
pub(crate) fn compile(
    isa: &dyn TargetIsa,
    context: &mut Context,
    clif: ir::Function,
) -> Result<Code, String> {
    phases::silence_cranelift();
    context.clear();
    context.func = clif;
    context
        .compile(isa, &mut ControlPlane::default())
        .map_err(|error| format!("{:?}", error.inner))?;
    let compiled = context.take_compiled_code().expect("compiling succeeded");
    let buffer = &compiled.buffer;
    let relocation = |reloc: &cranelift_codegen::FinalizedMachReloc| {
        let target = match reloc.target {
            FinalizedRelocTarget::ExternalName(ExternalName::User(name)) => Target::Function(
                FuncId::from_u32(context.func.params.user_named_funcs()[name].index),
            ),
            FinalizedRelocTarget::ExternalName(ExternalName::LibCall(call)) => {
                Target::Library(call)
            }
            ref other => unreachable!("lowering never refers to {other:?}"),
        };
        Relocation { offset: reloc.offset, kind: reloc.kind, target, addend: reloc.addend }
    };

    let stack_maps = buffer.user_stack_maps().iter().map(|(at, frame, map)| {
        (*at, map.entries().map(|(_, above_sp)| frame - above_sp).collect())
    });
    let info = CodeInfo {
        traps: buffer.traps().iter().map(|trap| (trap.offset, trap_kind(trap.code))).collect(),
        spans: spans(&compiled),
        handlers: buffer.call_sites().filter_map(handler).collect(),
        spilled_roots: spilled_roots(&context.func, &compiled),
        stack_maps: stack_maps.collect(),
        ..CodeInfo::default()
    };
    Ok(Code {
        architecture: if isa.name() == "aarch64" {
            Architecture::Aarch64
        } else {
            Architecture::X86_64
        },
        bytes: buffer.data().to_vec(),
        relocations: buffer.relocs().iter().map(relocation).collect(),
        info,
        run_ends: buffer.get_srclocs_sorted().iter().map(|run| run.end).collect(),
        pointers: None,
    })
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
fn spans(compiled: &CompiledCode) -> Vec<(u32, Pos)> {
    // The first block starts with the prologue, which is the function's own.
    let mut blocks = compiled.bb_starts.iter().skip(1).copied().peekable();
    let (mut spans, mut covered) = (Vec::new(), 0);
    for run in compiled.buffer.get_srclocs_sorted().iter().filter(|run| !run.loc.is_default()) {
        let block = std::iter::from_fn(|| blocks.next_if(|&start| start <= run.start)).last();
        let start = block.filter(|&start| start >= covered).unwrap_or(run.start);
        spans.push((start, Pos::from_u32(run.loc.bits())));
        covered = run.end;
    }
    spans.dedup_by_key(|&mut (_, pos)| pos);
    spans.shrink_to_fit();
    spans
}

/// The distances below the frame pointer of the first and past the last spilled reference.
fn spilled_roots(clif: &ir::Function, code: &CompiledCode) -> Range<u32> {
    let key = Some(StackSlotKey::new(ROOTS_KEY));
    let Some((area, data)) = clif.sized_stack_slots.iter().find(|(_, data)| data.key == key) else {
        return 0..0;
    };
    let frame = code.buffer.frame_layout().expect("a compiled function has a frame");
    let past = frame.frame_to_fp_offset - frame.stackslots[area].offset + 8;
    past - data.size..past
}

fn trap_code(kind: TrapKind) -> TrapCode {
    TrapCode::unwrap_user(kind as u8 + 1)
}

fn trap_kind(code: TrapCode) -> TrapKind {
    match code {
        TrapCode::STACK_OVERFLOW => TrapKind::StackOverflow,
        TrapCode::INTEGER_OVERFLOW => TrapKind::IntegerOverflow,
        TrapCode::INTEGER_DIVISION_BY_ZERO => TrapKind::DivideByZero,
        TrapCode::BAD_CONVERSION_TO_INTEGER => TrapKind::InvalidConversion,
        ours => TrapKind::ALL[usize::from(ours.as_raw().get() - 1)],
    }
}
