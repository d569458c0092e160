//! Where arguments and results are passed. This reproduces Cranelift's `tail` calling convention,
//! so that the code of all compilers can call each other. With one result at most, it is also
//! System V's, except for who pops the arguments.

use super::{RAX, RCX, RDI, RDX, RSI, Reg};
use smallvec::SmallVec;
use tare_ir::Type;

#[derive(Clone, Copy, PartialEq)]
pub enum Passed {
    Reg(Reg),
    Xmm(u8),
    /// This far above the return address, or into the results' area.
    Memory(i32),
}

/// The places of some values, and the bytes that those in memory take.
pub struct Passing {
    pub places: SmallVec<[Passed; 8]>,
    pub bytes: u32,
}

impl Passing {
    /// A guest's function pops those on the stack. If the results need an area, its address comes first.
    pub fn of_params(params: &[Type], results: &Passing) -> Passing {
        Passing::new(
            params,
            &[RDI, RSI, RDX, RCX, Reg(8), Reg(9)][usize::from(results.bytes > 0)..],
        )
    }

    pub fn of_results(results: &[Type]) -> Passing {
        Passing::new(results, &[RAX, RCX, RDX, RSI, RDI, Reg(8), Reg(9), Reg(10)])
    }

    fn new(types: &[Type], registers: &[Reg]) -> Passing {
        let (mut registers, mut vectors, mut bytes) =
            (registers.iter().copied().map(Passed::Reg), (0..8).map(Passed::Xmm), 0u32);
        let place = |&ty: &Type| {
            if ty.is_float() || ty == Type::V128 { vectors.next() } else { registers.next() }
                .unwrap_or_else(|| {
                    let size = if ty == Type::V128 { 16 } else { 8 };
                    bytes = bytes.next_multiple_of(size) + size;
                    Passed::Memory((bytes - size) as i32)
                })
        };
        Passing { places: types.iter().map(place).collect(), bytes: bytes.next_multiple_of(16) }
    }
}
