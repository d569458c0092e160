//! Linking a direct call or tail call.

/// The four bytes of a direct call that say where it leads, which are its displacement.
#[derive(Clone, Copy, Debug)]
pub struct DirectCall;

impl DirectCall {
    /// A call reaches any target that is nearer than this.
    pub const REACH: usize = (1 << 31) - 4;

    /// The call whose four bytes start `code`.
    pub fn read(_code: &[u8]) -> DirectCall {
        DirectCall
    }

    /// The bytes that lead to `target`, if they lie at `site`.
    pub fn linked(self, site: usize, target: usize) -> [u8; 4] {
        (target.wrapping_sub(site + 4) as u32).to_le_bytes()
    }
}
