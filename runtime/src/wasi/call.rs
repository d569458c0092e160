//! The context that a WASI call receives, and the decoding of its WebAssembly arguments into Rust
//! parameters.

use super::memory::{Memory, Span};
use super::state::Wasi;

/// The program that makes a call.
pub struct Call<'a> {
    pub wasi: &'a mut Wasi,
    pub memory: Memory<'a>,
}

/// The WebAssembly type of a parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Word {
    /// An `i32`.
    I32,
    /// An `i64`.
    I64,
}

/// Gives a call's next argument, which is of this type.
pub type Args<'a> = dyn FnMut(Word) -> u64 + 'a;

/// A parameter type that is decoded from one or more consecutive WebAssembly arguments.
pub trait Param {
    fn read(args: &mut Args) -> Self;
}

impl Param for u32 {
    fn read(args: &mut Args) -> u32 {
        args(Word::I32) as u32
    }
}

impl Param for u64 {
    fn read(args: &mut Args) -> u64 {
        args(Word::I64)
    }
}

impl Param for Span {
    fn read(args: &mut Args) -> Span {
        Span { at: u32::read(args), len: u32::read(args) }
    }
}
