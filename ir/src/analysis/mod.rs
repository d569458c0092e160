//! Analyses of a graph. Each result is a snapshot, which later edits do not update. All of them
//! handle irreducible control flow, and none uses recursion, so a deep graph cannot overflow the
//! stack.

mod cfg;
mod cold;
mod dominators;
mod frequency;
mod liveness;
mod loops;
mod order;
mod params;
mod table;

pub use cfg::Cfg;
pub use cold::cold_blocks;
pub use dominators::Dominators;
pub use frequency::Frequencies;
pub use liveness::{LiveSlots, SlotAccess, live_slots};
pub use loops::Loops;
pub use params::Params;
pub use table::{Groups, SideTable};
