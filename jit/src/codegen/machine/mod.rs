//! The direct back end: from the low-level IR through a machine IR to x86-64.
//!
//! It is a list of passes, [`MachinePass::ALL`], over one [`Function`]. Selection makes that function,
//! in SSA form, and the peepholes improve it. Register allocation gives each operand a place and adds
//! moves, and the frame gives each slot an offset. The last passes order the blocks and encode them.

mod allocate;
mod check;
mod encode;
mod frame;
mod function;
mod layout;
mod opcode;
mod peephole;
mod select;
#[cfg(test)]
mod tests;
mod text;
mod verify;

pub(super) use encode::encode;
pub(super) use function::Function;
pub(super) use select::select;

use tare_passes::{CodegenOpt, CodegenOpts, MachinePass};

/// The features of the processor, by Cranelift's names, whose instructions are selected.
pub(super) const FEATURES: [&str; 5] = ["avx2", "bmi1", "bmi2", "lzcnt", "popcnt"];

/// Runs a pass that comes between selection and encoding. `segment` is the address of linear memory,
/// if `gs` holds it.
pub(super) fn transform(
    function: &mut Function,
    pass: MachinePass,
    opts: CodegenOpts,
    segment: Option<usize>,
) {
    match pass {
        MachinePass::SegmentAddresses => {
            segment.into_iter().for_each(|segment| peephole::fold_addresses(function, segment));
        }
        MachinePass::BackEdgeOrder => peephole::delay_steps(function),
        MachinePass::ReuseFlags => peephole::reuse_flags(function),
        MachinePass::Regalloc => allocate::allocate(
            function,
            match (opts.has(CodegenOpt::KeepRegisters), opts.has(CodegenOpt::Reallocate)) {
                (false, _) => allocate::Effort::SpillEverything,
                (true, false) => allocate::Effort::OneWalk,
                (true, true) => allocate::Effort::TwoWalks,
            },
        ),
        MachinePass::Frame => frame::lay_out(function),
        MachinePass::PlaceBlocks => layout::place_blocks(function),
        MachinePass::CopyTails => layout::copy_tails(function),
        MachinePass::AlignLoops => layout::align_loops(function),
        MachinePass::Select | MachinePass::Encode => unreachable!("it changes the function's form"),
    }
}

/// Says what is wrong with the function, as `pass` left it. The allocator's work is compared with the
/// function `before` it.
pub(super) fn verify(
    function: &Function,
    pass: MachinePass,
    before: Option<&Function>,
) -> Result<(), String> {
    before.map(|before| check::check_rewrites(before, function)).transpose()?;
    match pass {
        _ if pass < MachinePass::Regalloc => verify::verify(function),
        MachinePass::Regalloc | MachinePass::Frame => check::check(function),
        _ => verify::verify_order(function),
    }
}
