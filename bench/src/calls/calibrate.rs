//! Calibrates a kernel's iteration count.
//!
//! The count is doubled until the time grows linearly with it and the kernel's set-up is
//! negligible. A kernel whose time never grows linearly has no time per iteration, and is refused.

use std::time::Duration;

use crate::Error;

/// In a call this long, reading the clock and entering compiled code are negligible.
const LONG_ENOUGH: Duration = Duration::from_millis(1);
/// A call this long is accepted even if its set-up is more than a hundredth of it.
const TOO_LONG: Duration = Duration::from_secs(2);
/// If this many iterations take under a millisecond, the loop has been optimized away.
const TOO_MANY: i64 = 1 << 36;
/// The growth in time that counts as linear when the count is quadrupled. Quadratic work gives 16.
const IN_STEP: std::ops::RangeInclusive<f64> = 2.5..=6.0;

/// How a kernel's time grows with its iteration count.
#[derive(Debug, PartialEq)]
pub(super) enum Growth {
    /// The time is linear at this count, and the set-up is a small part of it.
    Linear(i64),
    Slower,
    Faster,
}

pub(super) fn growth(
    mut time: impl FnMut(i64) -> Result<Duration, Error>,
) -> Result<Growth, Error> {
    let single = least(&mut time, 1, Duration::ZERO)?;
    // The count only doubles, so that exponential work is detected before a call takes too long.
    let (mut count, mut earlier, mut steep_steps) =
        (4, [single, least(&mut time, 2, Duration::ZERO)?], 0);
    while count <= TOO_MANY {
        let now = least(&mut time, count, Duration::ZERO)?;
        let factor = now.div_duration_f64(earlier[0].max(Duration::from_nanos(1)));
        if IN_STEP.contains(&factor) && now >= LONG_ENOUGH && now >= (single * 100).min(TOO_LONG) {
            // A superlinear term may still be hidden by the linear one, so eight times the count is
            // tried too.
            if now > TOO_LONG / 20 || least(&mut time, 8 * count, now * 10)? <= now * 10 {
                return Ok(Growth::Linear(count));
            }
        }
        // The time also rises steeply when the data outgrows a cache, but only for a step or two.
        steep_steps = if factor > *IN_STEP.end() { steep_steps + 1 } else { 0 };
        if steep_steps >= 3 && now > TOO_LONG / 20 || steep_steps >= 2 && factor > 1000.0 {
            return Ok(Growth::Faster);
        } else if now > TOO_LONG.max(single) * 8 {
            break;
        }
        (count, earlier) = (count * 2, [earlier[1], now]);
    }
    Ok(if steep_steps > 0 { Growth::Faster } else { Growth::Slower })
}

/// The shortest of three times, since noise only adds time. The first is used alone if it is at
/// most `enough`, or very long.
fn least(
    time: &mut impl FnMut(i64) -> Result<Duration, Error>,
    count: i64,
    enough: Duration,
) -> Result<Duration, Error> {
    let first = time(count)?;
    if first <= enough || first > TOO_LONG / 20 {
        return Ok(first);
    }
    Ok(first.min(time(count)?).min(time(count)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(nanoseconds: fn(u64) -> u64) -> Growth {
        growth(|count| Ok(Duration::from_nanos(nanoseconds(count as u64)))).unwrap()
    }

    #[test]
    fn the_count_rises_until_the_set_up_is_a_hundredth() {
        assert_eq!(found(|n| 100 + n), Growth::Linear(1 << 20));
        assert_eq!(found(|n| 1_000_000 + n), Growth::Linear(1 << 27));
        assert_eq!(found(|n| 1_000_000_000 * n), Growth::Linear(4));
    }

    #[test]
    fn outgrowing_a_cache_only_raises_the_count() {
        assert_eq!(found(|n| if n < 1 << 18 { n } else { 5 * n }), Growth::Linear(1 << 20));
    }

    #[test]
    fn a_time_that_does_not_follow_the_count_is_refused() {
        assert_eq!(found(|_| 100), Growth::Slower);
        assert_eq!(found(|_| 5_000_000), Growth::Slower);
        assert_eq!(found(|n| 100 + n.min(1000)), Growth::Slower);
        assert_eq!(found(|n| 1000 * n.isqrt()), Growth::Slower);
        assert_eq!(found(|n| 100 + n * n), Growth::Faster);
        assert_eq!(found(|n| 100 + n * n.isqrt()), Growth::Faster);
        assert_eq!(found(|n| 60 * n + n * n / 300), Growth::Faster);
        assert_eq!(found(|n| 100 + n * n * n), Growth::Faster);
        assert_eq!(found(|n| 100 + (1 << (n * 2 / 3))), Growth::Faster);
    }
}
