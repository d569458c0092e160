//! A global allocator that counts each thread's allocations, and the `malloc` settings that make
//! measurements repeatable.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::hint::black_box;

/// Counts allocations on their way to another allocator. A binary that benchmarks declares it:
///
/// ```
/// #[global_allocator]
/// static ALLOCATOR: tare_bench::CountingAllocator = tare_bench::CountingAllocator::system();
/// ```
///
/// It costs a few additions to thread-local counters, the same whether or not anyone reads them.
#[derive(Debug, Default)]
pub struct CountingAllocator<A = System>(A);

impl CountingAllocator {
    /// Counts on top of the system's allocator.
    pub const fn system() -> Self {
        Self(System)
    }
}

impl<A> CountingAllocator<A> {
    /// Counts on top of `inner`.
    pub const fn new(inner: A) -> Self {
        Self(inner)
    }
}

// SAFETY: every request goes to the inner allocator unchanged, and counting neither allocates nor
// unwinds.
unsafe impl<A: GlobalAlloc> GlobalAlloc for CountingAllocator<A> {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        taken(layout.size());
        // SAFETY: the caller's promises are the inner allocator's conditions.
        unsafe { self.0.alloc(layout) }
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        taken(layout.size());
        // SAFETY: as for `alloc`.
        unsafe { self.0.alloc_zeroed(layout) }
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        match size.checked_sub(layout.size()) {
            Some(growth) => taken(growth),
            None => given_back(layout.size() - size),
        }
        // SAFETY: as for `alloc`.
        unsafe { self.0.realloc(block, layout, size) }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        given_back(layout.size());
        // SAFETY: as for `alloc`.
        unsafe { self.0.dealloc(block, layout) }
    }
}

/// What this thread has allocated since its counts were last taken.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Counts {
    pub bytes: u64,
    pub allocations: u64,
    /// The bytes allocated minus the bytes freed. It is negative if older memory has been freed.
    held: i64,
    /// The most that was held at once.
    pub peak: i64,
}

thread_local! {
    // It has a constant initializer and no destructor, so it can be used while the thread starts
    // and ends.
    static COUNTS: Cell<Counts> =
        const { Cell::new(Counts { bytes: 0, allocations: 0, held: 0, peak: 0 }) };
}

impl Counts {
    /// Reads this thread's counts, and starts them again from zero.
    #[inline]
    pub fn take() -> Self {
        COUNTS.take()
    }

    /// Reads them, and leaves them as they are.
    #[inline]
    pub fn peek() -> Self {
        COUNTS.get()
    }

    /// Whether a [`CountingAllocator`] is this binary's allocator.
    pub fn are_kept() -> bool {
        Self::take();
        drop(black_box(Box::new(0_u8)));
        Self::take().allocations > 0
    }
}

#[inline]
fn taken(size: usize) {
    COUNTS.with(|counts| {
        let Counts { bytes, allocations, held, peak } = counts.get();
        let held = held.wrapping_add(size as i64);
        let (bytes, allocations) = (bytes.wrapping_add(size as u64), allocations.wrapping_add(1));
        counts.set(Counts { bytes, allocations, held, peak: peak.max(held) });
    });
}

#[inline]
fn given_back(size: usize) {
    COUNTS.with(|counts| {
        counts.update(|old| Counts { held: old.held.wrapping_sub(size as i64), ..old });
    });
}

/// Stops `malloc` from returning memory to the system, for the rest of this process.
///
/// Otherwise every batch pays again for page faults that a real compile pays for once.
pub fn keep_freed_memory() {
    #[cfg(target_env = "gnu")]
    // SAFETY: `mallopt` takes two integers, and changes only the policy of later requests.
    unsafe {
        libc::mallopt(libc::M_MMAP_MAX, 0);
        libc::mallopt(libc::M_TRIM_THRESHOLD, -1);
    }
}

/// Makes `malloc` do its deferred work now, outside the measured region: coalescing and sorting the
/// freed blocks, and growing the heap.
pub fn settle_heap() {
    /// Nearly all that an arena can hold in one piece.
    const ROOM: usize = 60 << 20;
    drop(std::hint::black_box(Vec::<u8>::with_capacity(ROOM)));
}

/// Runs `work` on a new thread, to which glibc gives a fresh `malloc` arena. The cost of `malloc`
/// depends on the fragmentation that earlier work left, by up to 1% of a small pass.
pub(crate) fn on_empty_heap<T: Send>(work: &mut dyn FnMut() -> T) -> std::io::Result<T> {
    struct Lent<'a, T>(&'a mut dyn FnMut() -> T);
    // SAFETY: the calling thread is blocked until `work` returns, and `work` captures no live
    // instance, which would be tied to the calling thread.
    unsafe impl<T> Send for Lent<'_, T> {}

    let lent = Lent(work);
    std::thread::scope(|scope| {
        let thread = tare_jit::ModuleCompiler::worker().spawn_scoped(scope, move || {
            let lent = lent;
            settle_heap();
            (lent.0)()
        })?;
        Ok(thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[global_allocator]
    static ALLOCATOR: CountingAllocator = CountingAllocator::system();

    #[test]
    fn growing_counts_once_with_its_growth_and_shrinking_not_at_all() {
        Counts::take();
        let mut bytes = black_box(Vec::<u8>::with_capacity(100));
        bytes.reserve_exact(250);
        black_box(&mut bytes).shrink_to(10);
        let zeroed = black_box(vec![0_u8; 40]);
        drop((bytes, zeroed));
        assert_eq!(Counts::take(), Counts { bytes: 290, allocations: 3, held: 0, peak: 250 });
    }

    #[test]
    fn another_threads_allocations_are_not_counted() {
        Counts::take();
        std::thread::spawn(|| drop(black_box(vec![1_u8; 1 << 20]))).join().unwrap();
        assert!(Counts::take().bytes < 1 << 20);
    }
}
