//! The kinds into which a profile sorts the instructions that ran.

/// Why an instruction is there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Purpose {
    /// A store to the frame, as of a value that lost its register.
    Spill,
    /// A load from the frame.
    Reload,
    /// A copy from one register to another.
    Move,
    /// Making or leaving the frame, saving and restoring the caller's registers, and returning.
    Prologue,
    /// A branch to a trap, and the comparison before it.
    Check,
    /// A call or a tail call.
    Call,
    /// Any other jump.
    Branch,
    /// The rest: arithmetic, loads and stores.
    Work,
}

impl Purpose {
    /// All of them.
    pub const ALL: [Purpose; 8] = {
        use Purpose::*;
        [Spill, Reload, Move, Prologue, Check, Call, Branch, Work]
    };

    /// Its name in a profile.
    pub fn name(self) -> &'static str {
        ["spills", "reloads", "moves", "prologues", "checks", "calls", "branches", "other"]
            [self as usize]
    }
}
