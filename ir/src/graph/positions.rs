//! Source positions of nodes, each with the chain of calls through which it was inlined.

use super::Graph;
use crate::{EntityRef, FuncId, Pos};
use cranelift_entity::packed_option::PackedOption;

/// A function and a byte offset in the input file. Optimization never changes a site, so profiles
/// use sites as keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Site {
    function: FuncId,
    offset: u32,
}

impl Site {
    /// The place at a byte offset of the input file. Offset 0 means the function as a whole.
    #[inline]
    pub fn new(function: FuncId, offset: u32) -> Site {
        Site { function, offset }
    }

    /// The function that holds it.
    #[inline]
    pub fn function(self) -> FuncId {
        self.function
    }

    /// The byte offset in the input file.
    #[inline]
    pub fn offset(self) -> u32 {
        self.offset
    }
}

/// A site, and the call that it was inlined at.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Position {
    site: Site,
    inlined_at: PackedOption<Pos>,
}

impl Position {
    /// `inlined_at` must be an earlier entry of the same table.
    #[inline]
    pub fn new(site: Site, inlined_at: Option<Pos>) -> Position {
        Position { site, inlined_at: inlined_at.into() }
    }

    /// The site in the innermost function.
    #[inline]
    pub fn site(self) -> Site {
        self.site
    }

    /// The position of the call at which the site's function was inlined.
    #[inline]
    pub fn inlined_at(self) -> Option<Pos> {
        self.inlined_at.expand()
    }
}

impl Graph {
    /// Adds an entry to the table of positions.
    #[inline]
    pub fn add_position(&mut self, position: Position) -> Pos {
        self.positions.push(position);
        Pos::new(self.positions.len() - 1)
    }

    /// The table of positions, indexed by [`Pos`].
    pub fn positions(&self) -> &[Position] {
        &self.positions
    }

    /// The site of `pos`.
    #[inline]
    pub fn site(&self, pos: Pos) -> Site {
        self.positions[pos.index()].site
    }

    /// The site of `pos`, then each call that it was inlined at, innermost first.
    pub fn frames(&self, pos: Pos) -> impl Iterator<Item = Site> + '_ {
        std::iter::successors(Some(pos), |pos| self.positions[pos.index()].inlined_at())
            .map(|pos| self.site(pos))
    }
}
