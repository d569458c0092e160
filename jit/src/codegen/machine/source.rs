//! The code to rework.

use super::marks::Marks;
use crate::Code;

/// What lowering and Cranelift know about the code, beside its bytes.
pub(crate) struct Source<'a> {
    pub code: &'a Code,
    pub compiled: &'a cranelift_codegen::CompiledCode,
    pub marks: &'a Marks,
    /// The bytes between the stack pointer and the frame pointer.
    pub frame: u32,
    /// Those at the stack pointer that hold arguments and lowering's own slots.
    pub reserved: u32,
    /// The address of linear memory, if `gs` holds it.
    pub segment: Option<usize>,
}
