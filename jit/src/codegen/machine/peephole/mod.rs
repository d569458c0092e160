//! Local improvements of the selected instructions, before they have registers.

mod flags;
mod segment;
mod steps;

pub(super) use flags::reuse_flags;
pub(super) use segment::fold_addresses;
pub(super) use steps::delay_steps;
