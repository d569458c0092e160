//! Facts computed from a graph. None is kept up to date, none recurses, and all tolerate
//! irreducible loops.

mod cfg;
mod dominators;
mod loops;
mod order;
mod table;

pub use cfg::Cfg;
pub use dominators::Dominators;
pub use loops::Loops;
pub use table::{Groups, SideTable};
