//! The order of the blocks in memory. The values have their places by now, so edges carry nothing.

mod chains;
mod tails;

pub(super) use chains::place_blocks;
pub(super) use tails::copy_tails;

use super::function::{Exit, Function};
use tare_ir::analysis::SideTable;

/// The aligned jumps that pay for running one instruction of padding.
const JUMPS_PER_NOP: f32 = 6.0;

fn busiest(function: &Function) -> f32 {
    function.order.iter().map(|&block| function.blocks[block].frequency).fold(0.0, f32::max)
}

/// Marks the blocks that hot jumps lead back to, far more often than the code before runs into them.
pub(super) fn align_loops(function: &mut Function) {
    let least = (busiest(function) / 32.0).max(2.0);
    let Function { blocks, order, .. } = function;
    let (mut is_placed, mut jumps) =
        (SideTable::new(blocks.len(), false), SideTable::new(blocks.len(), 0.0));
    for &block in order.iter() {
        is_placed[block] = true;
        if !matches!(blocks[block].exit, Exit::Switch(_)) {
            let back = blocks[block].edges.iter().filter(|edge| is_placed[edge.target]);
            back.for_each(|edge| jumps[edge.target] += edge.frequency);
        }
    }
    for &[before, block] in order.array_windows() {
        if jumps[block] > least {
            let falling = blocks[before].edges.iter().filter(|edge| edge.target == block);
            let falling: f32 = falling.map(|edge| edge.frequency).sum();
            blocks[block].padding = (jumps[block] / (JUMPS_PER_NOP * falling)) as u8;
        }
    }
}
