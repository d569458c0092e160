//! Reworking the machine code that Cranelift made, by how often each part of it runs.
//!
//! Cranelift's allocator weighs a value by loop depth alone, and its layout knows only hot and cold.
//! So its instructions are kept, and all that it decided between them is decided again: the code is
//! read back as SSA, in which its moves, spills and reloads no longer appear, and then gets new
//! registers, a new frame and a new order. Vector registers and their slots stay as they are.
//! Code with anything unforeseen in it stays as Cranelift made it. O(instructions + live values).

mod addresses;
mod allocate;
mod decode;
mod encode;
mod frame;
mod function;
mod layout;
mod lift;
mod liveness;
mod marks;
mod peephole;
mod source;
mod ssa;
mod webs;
mod x86;

pub(super) use marks::Marks;
pub(super) use source::Source;

use crate::Code;
use tare_passes::{CodegenOpt, CodegenOpts};

/// `None` if the code is to stay.
pub(super) fn rework(source: &Source, opts: CodegenOpts) -> Option<Code> {
    let mut function = lift::lift(source, decode::decode(source)?)?;
    ssa::construct(&mut function);
    peephole::simplify(&mut function, opts);
    if let Some(segment) = source.segment.filter(|_| opts.has(CodegenOpt::SegmentAddresses)) {
        addresses::fold(&mut function, segment);
    }
    peephole::remove_dead(&mut function);
    peephole::spare_copies(&mut function);
    let live = liveness::Liveness::new(&mut function);
    let webs = webs::Webs::new(&function, &live);
    let allocation = allocate::allocate(&mut function, &live, &webs);
    let frame = frame::Frame::new(&function, &webs, &allocation)?;
    let pieces = encode::encode(&function, &allocation, &frame, &source.code.bytes)?;
    Some(layout::assemble(pieces, source.code.info(), opts))
}
