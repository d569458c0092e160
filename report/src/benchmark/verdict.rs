//! The verdicts that a row can have. The benchmarks decide them, and the formats only show them.

/// A time rose significantly.
pub const SLOWER: &str = "slower";
/// A time fell significantly.
pub const FASTER: &str = "faster";
/// A function got significantly more stack samples.
pub const MORE_SAMPLES: &str = "more samples";
/// A function got significantly fewer stack samples.
pub const FEWER_SAMPLES: &str = "fewer samples";
/// The time shows no change, but an exact metric does.
pub const COUNTS_DIFFER: &str = "counts differ";
/// The clock cannot tell, and the instructions rose.
pub const MORE_INSTRUCTIONS: &str = "more instructions";
/// The clock cannot tell, and the instructions fell.
pub const FEWER_INSTRUCTIONS: &str = "fewer instructions";
/// The clock cannot tell, and the instructions are the same.
pub const SAME_INSTRUCTIONS: &str = "same instructions";
/// The interval rules out a large change.
pub const NO_CHANGE: &str = "no change";
/// The interval is too wide to tell.
pub const TOO_LITTLE_DATA: &str = "too little data";
/// There is no interval.
pub const TOO_FEW_FORKS: &str = "too few forks";
/// At least one side lacks the time that verdicts are about.
pub const NOT_TIMED: &str = "not timed";
/// Only the new result has the row.
pub const ADDED: &str = "added";
/// Only the old result has the row.
pub const REMOVED: &str = "removed";
/// The first word of a verdict on a pass that saves time. The rest says after how many runs.
pub const PAYS: &str = "pays";
/// The program runs slower with the pass.
pub const HURTS: &str = "hurts";
/// The interval rules out a large effect of the pass.
pub const NO_EFFECT: &str = "no measurable effect";
/// The pass does not change the machine code.
pub const IDENTICAL_CODE: &str = "identical code";

/// The end of a verdict on a pass that comes from instructions, because the clock cannot tell.
pub const BY_COUNT: &str = ", by count";

/// Whether a verdict is good or bad news, if it is either.
pub(crate) fn is_good(verdict: &str) -> Option<bool> {
    match verdict.trim_end_matches(BY_COUNT) {
        SLOWER | MORE_SAMPLES | MORE_INSTRUCTIONS | HURTS => Some(false),
        FASTER | FEWER_SAMPLES | FEWER_INSTRUCTIONS => Some(true),
        _ => verdict.starts_with(PAYS).then_some(true),
    }
}
