//! Finding how many iterations make a kernel's time that of its loop.

use std::time::Duration;

use crate::Error;

/// A call this long dwarfs the clock and the way into compiled code.
const LONG_ENOUGH: Duration = Duration::from_millis(1);
/// A call this long has had every chance to outgrow its set-up.
const TOO_LONG: Duration = Duration::from_secs(2);
/// No loop that is really there is done with so many in a millisecond.
const TOO_MANY: i64 = 1 << 36;

/// A count at which the kernel's time is in step with the count, and its set-up is a small part.
/// Nothing if there is no such count.
pub(super) fn iterations(
    mut time: impl FnMut(i64) -> Result<Duration, Error>,
) -> Result<Option<i64>, Error> {
    // Noise only ever adds time.
    let mut least = |count| {
        let first = time(count)?;
        Ok(if first > TOO_LONG / 20 { first } else { first.min(time(count)?).min(time(count)?) })
    };
    let single = least(1)?;
    let (mut count, mut before) = (4, single);
    while count <= TOO_MANY {
        let now: Duration = least(count)?;
        let grows = now * 2 >= before * 5;
        if grows && now >= LONG_ENOUGH && now >= (single * 100).min(TOO_LONG) {
            return Ok(Some(count));
        }
        if now > TOO_LONG.max(single) * 8 {
            break;
        }
        (count, before) = (count * 4, now);
    }
    Ok(None)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(nanoseconds: fn(u64) -> u64) -> Option<i64> {
        iterations(|count| Ok(Duration::from_nanos(nanoseconds(count as u64)))).unwrap()
    }

    #[test]
    fn the_count_rises_until_the_set_up_is_a_hundredth() {
        assert_eq!(found(|n| 100 + n), Some(1 << 20));
        assert_eq!(found(|n| 1_000_000 + n), Some(1 << 28));
        assert_eq!(found(|n| 1_000_000_000 * n), Some(4));
    }

    #[test]
    fn a_time_that_does_not_follow_the_count_is_refused() {
        assert_eq!(found(|_| 100), None);
        assert_eq!(found(|_| 5_000_000), None);
        assert_eq!(found(|n| 100 + n.min(1000)), None);
        assert_eq!(found(|n| 1000 * n.isqrt()), None);
    }
}
