//! Reads how much the process may still map under `ulimit -v` and `ulimit -d`, so that large
//! reservations can shrink to fit.

use rustix::process::{Resource, getrlimit};
use std::fmt;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

static ENGINES: AtomicUsize = AtomicUsize::new(1);

/// Says how many engines will be alive at once, so that under a limit each leaves the others room.
pub fn expect_engines(count: usize) {
    ENGINES.store(count.max(1), Relaxed);
}

/// Under `ulimit -v`, keeps glibc from reserving 64 MiB and more for each thread that allocates.
pub(super) fn spare_addresses() {
    if Allowance::of_addresses().is_some_and(|allowance| allowance.left < 2 << 30) {
        // SAFETY: `mallopt` takes two integers, and changes only the policy of later requests.
        unsafe { libc::mallopt(libc::M_ARENA_MAX, 1) };
    }
}

/// A limit of the process that is in force.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Allowance {
    option: char,
    limit: usize,
    /// The bytes that are not taken yet.
    pub left: usize,
}

impl Allowance {
    /// The limit on all mappings, usable or not.
    pub fn of_addresses() -> Option<Allowance> {
        Allowance::read(Resource::As, 'v', 0)
    }

    /// The tightest limit on mappings that can be written.
    pub fn of_memory() -> Option<Allowance> {
        let both = [Allowance::of_addresses(), Allowance::of_data()];
        both.into_iter().flatten().min_by_key(|allowance| allowance.left)
    }

    /// One engine's share of what is left, divided into `parts`.
    pub fn share(self, parts: usize) -> usize {
        self.left / parts / ENGINES.load(Relaxed)
    }

    pub(super) fn of_data() -> Option<Allowance> {
        Allowance::read(Resource::Data, 'd', 5)
    }

    /// Reads a limit. `column` is the column of `/proc/self/statm` that counts the pages in use.
    fn read(resource: Resource, option: char, column: usize) -> Option<Allowance> {
        let limit = getrlimit(resource).current? as usize;
        let sizes = std::fs::read_to_string("/proc/self/statm").unwrap_or_default();
        let pages = sizes.split(' ').nth(column).and_then(|pages| pages.parse().ok()).unwrap_or(0);
        Some(Allowance {
            option,
            limit,
            left: limit.saturating_sub(super::Mapping::page() * pages),
        })
    }
}

impl fmt::Display for Allowance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`ulimit -{} {}`", self.option, self.limit >> 10)
    }
}

/// A size for a message.
pub(crate) struct Size(pub usize);

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            bytes @ 0..0x10_0000 => write!(f, "{} KiB", bytes.div_ceil(1 << 10)),
            bytes @ ..0x400_0000 if bytes % (1 << 20) != 0 => {
                write!(f, "{:.1} MiB", bytes as f64 / f64::from(1 << 20))
            }
            bytes @ ..0x4000_0000 => write!(f, "{} MiB", bytes >> 20),
            bytes => write!(f, "{:.1} GiB", bytes as f64 / f64::from(1 << 30)),
        }
    }
}
