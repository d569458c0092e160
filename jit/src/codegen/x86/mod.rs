//! What the baseline compiler and the direct back end both know of x86-64: its registers, the
//! calling convention, and the encoding of instructions.

mod assembler;
mod convention;
mod encoding;
pub(super) mod listing;
mod registers;

pub(super) use assembler::*;
pub(super) use convention::{Passed, Passing};
pub(super) use encoding::{Rm, Vex};
pub(super) use registers::*;
