//! The context that a WASI call receives, and the decoding of its WebAssembly arguments into Rust
//! parameters.

use super::memory::{Memory, Span};
use super::state::Wasi;
use tare_ir::Type;

/// The program that makes a call.
pub struct Call<'a> {
    pub wasi: &'a mut Wasi,
    pub memory: Memory<'a>,
}

/// Gives a call's next argument, which is of this type.
pub type Args<'a> = dyn FnMut(Type) -> u64 + 'a;

/// A parameter type that is decoded from one or more consecutive WebAssembly arguments.
pub trait Param {
    fn read(args: &mut Args) -> Self;
}

impl Param for u32 {
    fn read(args: &mut Args) -> u32 {
        args(Type::I32) as u32
    }
}

impl Param for u64 {
    fn read(args: &mut Args) -> u64 {
        args(Type::I64)
    }
}

impl Param for Span {
    fn read(args: &mut Args) -> Span {
        Span { at: u32::read(args), len: u32::read(args) }
    }
}
