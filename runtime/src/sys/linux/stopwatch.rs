//! A stopwatch that does not charge the work for other processes' turns on its core.

use std::time::{Duration, Instant};

use rustix::time::{ClockId, clock_gettime};

/// Reads the wall clock, unless the thread was preempted and never waited of its own accord. Then
/// it reads the thread's CPU time, which is what the wall clock would have read on an idle machine.
pub struct Stopwatch {
    switches: Switches,
    cpu: Duration,
    wall: Instant,
}

impl Stopwatch {
    /// The slow readings lie outside the wall clock's, at both ends.
    #[inline]
    pub fn start() -> Self {
        Self { switches: Switches::now(), cpu: thread_time(), wall: Instant::now() }
    }

    /// The time since the start.
    #[inline]
    pub fn stop(self) -> Duration {
        let wall = self.wall.elapsed();
        let cpu = thread_time().saturating_sub(self.cpu);
        if wall > cpu && self.switches.only_preempted_since() { cpu } else { wall }
    }
}

/// The processor time that this thread has had.
// Not inlined, so that the stack profiler can leave it out.
#[inline(never)]
pub fn thread_time() -> Duration {
    clock_gettime(ClockId::ThreadCPUTime).try_into().unwrap_or_default()
}

/// How often this thread has left its core.
struct Switches {
    waited: libc::c_long,
    preempted: libc::c_long,
}

impl Switches {
    #[inline(never)]
    fn now() -> Self {
        // SAFETY: `rusage` is all integers, so zeros are a valid one, and `getrusage` only writes it.
        let usage = unsafe {
            let mut usage: libc::rusage = std::mem::zeroed();
            libc::getrusage(libc::RUSAGE_THREAD, &mut usage);
            usage
        };
        Self { waited: usage.ru_nvcsw, preempted: usage.ru_nivcsw }
    }

    fn only_preempted_since(&self) -> bool {
        let now = Self::now();
        now.waited == self.waited && now.preempted > self.preempted
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn waiting_is_the_works_own_time() {
        let (stopwatch, nap) = (Stopwatch::start(), Duration::from_millis(20));
        std::thread::sleep(nap);
        assert!(stopwatch.stop() >= nap);
    }
}
