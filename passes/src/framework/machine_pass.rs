//! The passes of the direct back end, which follow the graph's. `tare-jit` has their code.

use crate::CodegenOpt;

/// One pass over the machine IR. They run in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum MachinePass {
    /// Makes the machine IR.
    Select,
    /// It removes sums, so it comes before anything relies on their flags.
    SegmentAddresses,
    /// It moves instructions, which is easy only while each comparison is next to its reader.
    BackEdgeOrder,
    /// It lets flags live long, so it is the last that sees values without registers.
    ReuseFlags,
    /// It adds moves, and blocks for those on edges.
    Regalloc,
    /// It needs to know which values were spilled.
    Frame,
    /// It comes after the allocator, which adds blocks and leaves others empty.
    PlaceBlocks,
    /// It copies only for the jumps that placement has left.
    CopyTails,
    /// It needs the final order.
    AlignLoops,
    /// Makes the bytes.
    Encode,
}

impl MachinePass {
    /// All of them, in order.
    pub const ALL: [MachinePass; 10] = {
        use MachinePass::*;
        [
            Select,
            SegmentAddresses,
            BackEdgeOrder,
            ReuseFlags,
            Regalloc,
            Frame,
            PlaceBlocks,
            CopyTails,
            AlignLoops,
            Encode,
        ]
    };

    /// The one with this name.
    pub fn find(name: &str) -> Option<MachinePass> {
        MachinePass::ALL.into_iter().find(|pass| pass.name() == name)
    }

    /// Its name in every command.
    pub fn name(self) -> &'static str {
        self.describe().map_or_else(CodegenOpt::name, |(name, _)| name)
    }

    /// One line for `tare passes`.
    pub fn description(self) -> &'static str {
        self.describe().map_or_else(CodegenOpt::description, |(_, description)| description)
    }

    /// The optimization without which it does not run at all.
    pub fn switch(self) -> Option<CodegenOpt> {
        self.describe().err().filter(|_| self != MachinePass::Regalloc)
    }

    /// The pass before it.
    pub fn previous(self) -> Option<MachinePass> {
        MachinePass::ALL[..self as usize].last().copied()
    }

    /// Its own name and description, or the optimization whose it shares.
    fn describe(self) -> Result<(&'static str, &'static str), CodegenOpt> {
        match self {
            MachinePass::Select => Ok((
                "isel",
                "selects instructions, with address modes, folded loads and fused branches",
            )),
            MachinePass::SegmentAddresses => Err(CodegenOpt::SegmentAddresses),
            MachinePass::BackEdgeOrder => Err(CodegenOpt::BackEdgeOrder),
            MachinePass::ReuseFlags => Err(CodegenOpt::ReuseFlags),
            MachinePass::Regalloc => Err(CodegenOpt::KeepRegisters),
            MachinePass::Frame => Ok(("frame", "gives each spill slot its place in the frame")),
            MachinePass::PlaceBlocks => Err(CodegenOpt::PlaceBlocks),
            MachinePass::CopyTails => Err(CodegenOpt::CopyTails),
            MachinePass::AlignLoops => Err(CodegenOpt::AlignLoops),
            MachinePass::Encode => {
                Ok(("encode", "writes the bytes, with the shortest jumps that reach"))
            }
        }
    }
}
