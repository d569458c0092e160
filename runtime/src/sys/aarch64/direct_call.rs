//! Linking a direct call or tail call.

/// The bits of `b` and `bl` that hold the distance, in instructions.
const DISTANCE: u32 = (1 << 26) - 1;

/// A `bl` or a `b`, without its distance.
#[derive(Clone, Copy, Debug)]
pub struct DirectCall(u32);

impl DirectCall {
    /// A call reaches any target that is nearer than this.
    pub const REACH: usize = 128 << 20;
    pub(super) const JUMP: DirectCall = DirectCall(0x1400_0000);

    /// The call whose four bytes start `code`.
    pub fn read(code: &[u8]) -> DirectCall {
        DirectCall(
            u32::from_le_bytes(*code.first_chunk().expect("a call has four bytes")) & !DISTANCE,
        )
    }

    /// The bytes that lead to `target`, if they lie at `site`.
    pub fn linked(self, site: usize, target: usize) -> [u8; 4] {
        (self.0 | (target.wrapping_sub(site) / 4) as u32 & DISTANCE).to_le_bytes()
    }
}
