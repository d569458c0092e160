//! Samples only the program counter, with the time. That is cheap enough to do during a timed run, and
//! tells which tier's code was running.

use super::timer::{Tick, Timer};
use crate::profile::Activity;
use crate::sys::arch::registers::pc_sp_fp;
use libc::ucontext_t;
use std::cell::RefCell;
use std::io;
use std::rc::Rc;
use std::time::{Duration, Instant};

/// When there are this many samples, every second one is dropped and the rate is halved.
const CAPACITY: usize = 1 << 17;

/// Where the thread was at one moment.
#[derive(Clone, Copy, Debug)]
pub struct PcSample {
    /// The moment.
    pub time: Instant,
    /// The address of the instruction.
    pub address: usize,
    /// Whether the garbage collector was running.
    pub is_collecting: bool,
}

/// Samples the thread that made it. The samples are evenly spaced over the time that the thread ran or
/// waited of its own accord.
pub struct PcSampler {
    log: Rc<RefCell<Log>>,
    timer: Timer,
}

struct Log {
    samples: Vec<PcSample>,
    ticks: u64,
    /// One tick in this many is kept.
    stride: u64,
}

impl PcSampler {
    /// A thread can have one sampler at a time, of this kind or a [`Sampler`](super::Sampler).
    pub fn start(period: Duration) -> io::Result<PcSampler> {
        let log = Log { samples: Vec::with_capacity(CAPACITY), ticks: 0, stride: 1 };
        let log = Rc::new(RefCell::new(log));
        Ok(PcSampler { timer: Timer::start(period, log.clone())?, log })
    }

    /// Stops, and gives the samples in order.
    pub fn finish(self) -> Vec<PcSample> {
        drop(self.timer);
        std::mem::take(&mut self.log.borrow_mut().samples)
    }
}

impl Tick for RefCell<Log> {
    unsafe fn tick(&self, context: &ucontext_t, _: u64) {
        let (time, [address, ..]) = (Instant::now(), pc_sp_fp(context));
        self.borrow_mut().add(PcSample { time, address, is_collecting: Activity::is_collecting() });
    }
}

impl Log {
    fn add(&mut self, sample: PcSample) {
        if self.samples.len() == CAPACITY {
            let mut is_kept = [true, false].into_iter().cycle();
            self.samples.retain(|_| is_kept.next() == Some(true));
            self.stride *= 2;
        }
        if self.ticks.is_multiple_of(self.stride) {
            self.samples.push(sample);
        }
        self.ticks += 1;
    }
}

#[test]
fn a_long_run_stays_evenly_sampled_without_allocating() {
    let mut log = Log { samples: Vec::with_capacity(CAPACITY), ticks: 0, stride: 1 };
    let time = Instant::now();
    (0..3 * CAPACITY).for_each(|address| log.add(PcSample { time, address, is_collecting: false }));
    assert_eq!(log.samples.capacity(), CAPACITY);
    assert!(log.samples.iter().map(|it| it.address).eq((0..3 * CAPACITY).step_by(4)));
}
