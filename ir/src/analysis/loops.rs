//! Natural loops and their nesting, found innermost first with union-find. O(edges log blocks).
//!
//! An irreducible cycle, which has several entries, has no header and does not count as a loop.

use super::{Cfg, Dominators, SideTable};
use crate::Block;
use cranelift_entity::packed_option::PackedOption;

/// The loops of a graph. A loop is named by its header.
#[derive(Clone, Debug)]
pub struct Loops {
    /// The innermost loop around each block; for a header, the loop around its own.
    outer: SideTable<Block, PackedOption<Block>>,
    is_header: SideTable<Block, bool>,
    depth: SideTable<Block, u32>,
    headers: Vec<Block>,
}

impl Loops {
    /// Finds the loops.
    pub fn new(cfg: &Cfg, dominators: &Dominators) -> Loops {
        let count = cfg.block_count;
        let mut loops = Loops {
            outer: SideTable::new(count, None.into()),
            is_header: SideTable::new(count, false),
            depth: SideTable::new(count, 0),
            headers: Vec::new(),
        };
        let mut absorbed_by = loops.outer.clone();
        let mut work = Vec::new();
        let sources = |block| cfg.incoming(block).iter().map(|&(source, _)| source);
        for &header in cfg.order().iter().rev() {
            work.extend(sources(header).filter(|&source| dominators.dominates(header, source)));
            if !work.is_empty() {
                loops.is_header[header] = true;
                loops.headers.push(header);
            }
            while let Some(block) = work.pop() {
                let block = outermost(&mut absorbed_by, block);
                if block != header {
                    (loops.outer[block], absorbed_by[block]) = (header.into(), header.into());
                    work.extend(sources(block));
                }
            }
        }
        loops.headers.reverse();
        for &block in cfg.order() {
            let around = loops.outer[block].map(|header| loops.depth[header]).unwrap_or(0);
            loops.depth[block] = around + u32::from(loops.is_header[block]);
        }
        loops
    }

    /// All loops, each before those inside it.
    pub fn headers(&self) -> &[Block] {
        &self.headers
    }

    /// Whether the block is a loop's header.
    #[inline]
    pub fn is_header(&self, block: Block) -> bool {
        self.is_header[block]
    }

    /// The innermost loop that holds the block.
    #[inline]
    pub fn innermost(&self, block: Block) -> Option<Block> {
        if self.is_header[block] { Some(block) } else { self.outer[block].expand() }
    }

    /// The loop around the loop of `header`.
    #[inline]
    pub fn parent(&self, header: Block) -> Option<Block> {
        self.outer[header].expand()
    }

    /// The number of loops that hold the block.
    #[inline]
    pub fn depth(&self, block: Block) -> u32 {
        self.depth[block]
    }

    /// Whether the loop of `header` holds the block. O(difference in depth).
    pub fn contains(&self, header: Block, block: Block) -> bool {
        std::iter::successors(self.innermost(block), |&inner| self.parent(inner))
            .find(|&around| self.depth[around] <= self.depth[header])
            == Some(header)
    }
}

fn outermost(absorbed_by: &mut SideTable<Block, PackedOption<Block>>, mut block: Block) -> Block {
    while let Some(next) = absorbed_by[block].expand() {
        let skip = absorbed_by[next].expand().unwrap_or(next);
        absorbed_by[block] = skip.into();
        block = skip;
    }
    block
}
