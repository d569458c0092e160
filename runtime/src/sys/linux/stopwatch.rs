//! Clocks that do not charge a piece of work for the time that other processes had its core.

use std::cell::Cell;
use std::time::{Duration, Instant};

use rustix::time::{ClockId, clock_gettime};

/// Measures elapsed time as an idle machine would have shown it.
///
/// It reads the wall clock, so that sleeping and waiting for input count as part of the work. If the
/// thread was preempted and never waited of its own accord, it reads the thread's CPU time instead.
pub struct Stopwatch {
    switches: ContextSwitches,
    cpu: Duration,
    wall: Instant,
}

impl Stopwatch {
    /// Starts it. The system calls come before the wall clock is read, so that they are not timed.
    #[inline]
    pub fn start() -> Self {
        Self { switches: ContextSwitches::now(), cpu: read_cpu_clock(), wall: Instant::now() }
    }

    /// The time since the start.
    #[inline]
    pub fn stop(self) -> Duration {
        let wall = self.wall.elapsed();
        let cpu = read_cpu_clock().saturating_sub(self.cpu);
        if wall > cpu && self.switches.only_preempted_since() { cpu } else { wall }
    }
}

/// The CPU time that this thread has used. It never decreases, and reading it does not allocate.
///
/// The kernel's CPU clock takes a system call to read, which is too slow between the short phases of
/// a compile. So for 50 µs after each such call, the time is extrapolated from the wall clock. A
/// reading is therefore at most 50 µs too high, however long the thread was preempted.
pub fn thread_time() -> Duration {
    const EXTRAPOLATED_FOR: Duration = Duration::from_micros(50);
    thread_local! {
        /// Both clocks at the last system call.
        static ANCHOR: Cell<Option<(Instant, Duration)>> = const { Cell::new(None) };
        static LATEST: Cell<Duration> = const { Cell::new(Duration::ZERO) };
    }
    let time = match ANCHOR.get().map(|(wall, cpu)| (wall.elapsed(), cpu)) {
        Some((since, cpu)) if since < EXTRAPOLATED_FOR => cpu + since,
        _ => {
            let cpu = read_cpu_clock();
            ANCHOR.set(Some((Instant::now(), cpu)));
            cpu
        }
    };
    LATEST.set(LATEST.get().max(time));
    LATEST.get()
}

/// The CPU time that all of this process's threads have used.
pub fn process_time() -> Duration {
    clock_gettime(ClockId::ProcessCPUTime).try_into().unwrap_or_default()
}

// Not inlined, so that the stack profiler can recognize its samples and leave them out.
#[inline(never)]
fn read_cpu_clock() -> Duration {
    clock_gettime(ClockId::ThreadCPUTime).try_into().unwrap_or_default()
}

/// How often this thread has left its core.
struct ContextSwitches {
    waited: libc::c_long,
    preempted: libc::c_long,
}

impl ContextSwitches {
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
