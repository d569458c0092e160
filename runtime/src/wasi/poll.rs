//! Waiting for clocks and descriptors. This is also how a program sleeps.

use std::os::fd::BorrowedFd;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::time::ClockId;

use super::Wasi;
use super::call::{Args, Call, Param};
use super::clocks::{clock, now, timespec};
use super::descriptors::Table;
use super::errno::{self, Errno, Failure, Result};
use super::memory::{field, record};
use super::rights::{FD_READ, FD_WRITE, POLL_FD_READWRITE};

const EVENT_SIZE: usize = 32;
/// Bounds what one call allocates.
const MAX_SUBSCRIPTIONS: usize = 1 << 16;

// WASI's `eventtype`.
const CLOCK: u8 = 0;
const READABLE: u8 = 1;
const WRITABLE: u8 = 2;

/// A subscription's size, and where in it a clock's id is.
#[derive(Clone, Copy)]
pub struct Layout {
    pub size: usize,
    pub clock: usize,
}

/// Where the subscriptions are and their events go, and how many each array has room for.
pub struct Arrays {
    subscriptions: u32,
    events: u32,
    count: u32,
}

impl Param for Arrays {
    fn read(args: &mut Args) -> Arrays {
        Arrays { subscriptions: u32::read(args), events: u32::read(args), count: u32::read(args) }
    }
}

pub fn poll_oneoff(call: &mut Call, arrays: Arrays, out: u32) -> Result {
    poll_laid_out(call, Layout { size: 48, clock: 16 }, arrays, out)
}

pub fn poll_laid_out(call: &mut Call, layout: Layout, arrays: Arrays, out: u32) -> Result {
    let count = arrays.count as usize;
    let records = call.memory.bytes(arrays.subscriptions, count * layout.size)?;
    call.memory.bytes(arrays.events, count * EVENT_SIZE)?;
    let out = call.memory.slot(out)?;
    if count == 0 || count > MAX_SUBSCRIPTIONS {
        return Err(Errno::INVAL.into());
    }
    let start = now(ClockId::Monotonic);
    let subscriptions: Vec<_> = records
        .chunks_exact(layout.size)
        .map(|record| Subscription::decode(record, layout, start, call.wasi))
        .collect::<Result<_>>()?;

    loop {
        let mut ready = call.wasi.interrupt.retry(|| wait(&subscriptions))?;
        let Some(shortest) = ready.iter().map(|(it, _)| it.awaited.delay(start)).min() else {
            continue;
        };
        if call.wasi.clock.is_some() {
            // The real wait overshoots by a varying amount. Neither that time nor the timers which
            // expired during it may show.
            ready.retain(|(it, _)| it.awaited.delay(start) == shortest);
        }
        let events: Vec<_> =
            ready.iter().map(|(it, outcome)| it.event(*outcome)).collect::<Result<_>>()?;
        call.wasi.clock.iter_mut().for_each(|time| time.advance(shortest));
        call.memory.write(arrays.events, events.as_flattened())?;
        call.memory.fill(out, (events.len() as u32).to_le_bytes());
        return Ok(());
    }
}

/// Waits once, and returns the subscriptions that are ready. The timeout is computed from absolute
/// deadlines, so a wait that is restarted after a signal never lengthens a sleep.
fn wait<'a>(subscriptions: &'a [Subscription]) -> Result<Vec<(&'a Subscription<'a>, Outcome)>> {
    let awaited = || subscriptions.iter().map(|subscription| &subscription.awaited);
    let timeout = awaited().filter_map(Awaited::time_left).min().map(timespec);
    let mut polled: Vec<_> = awaited().filter_map(Awaited::poll_fd).collect();
    poll(&mut polled, timeout.as_ref())?;

    let mut answers = polled.iter().map(PollFd::revents);
    // One reading serves all timers, so that none can expire without the earlier ones.
    let (monotonic, mut ready) = (now(ClockId::Monotonic), Vec::new());
    for subscription in subscriptions {
        let outcome = match subscription.awaited {
            Awaited::Host(host, wanted) => {
                let answer = answers.next().expect("each host descriptor was polled");
                (!answer.is_empty()).then(|| Outcome::of_host(host, wanted, answer))
            }
            Awaited::Deadline(ClockId::Monotonic, time) => {
                (monotonic >= time).then_some(Outcome::READY)
            }
            Awaited::Deadline(clock, time) => (now(clock) >= time).then_some(Outcome::READY),
            Awaited::Nothing(outcome) => Some(outcome),
        };
        ready.extend(outcome.map(|outcome| (subscription, outcome)));
    }
    Ok(ready)
}

struct Subscription<'a> {
    userdata: [u8; 8],
    kind: u8,
    awaited: Awaited<'a>,
}

impl<'a> Subscription<'a> {
    /// A bad clock or descriptor fails only its own subscription, through an event.
    fn decode(record: &[u8], layout: Layout, start: u64, wasi: &'a Wasi) -> Result<Self> {
        let (kind, table) = (record[8], &wasi.table);
        let fd = u32::from_le_bytes(field(record, 16));
        let awaited = match kind {
            CLOCK => {
                let clock = &record[layout.clock..];
                let (id, time) =
                    (u32::from_le_bytes(field(clock, 0)), u64::from_le_bytes(field(clock, 8)));
                Awaited::clock(id, time, u16::from_le_bytes(field(clock, 24)), start, wasi)
            }
            READABLE => Awaited::descriptor(table, fd, FD_READ, PollFlags::IN),
            WRITABLE => Awaited::descriptor(table, fd, FD_WRITE, PollFlags::OUT),
            _ => return Err(Errno::INVAL.into()),
        };
        let awaited = awaited.unwrap_or_else(|failure| Awaited::Nothing(Outcome::failed(failure)));
        Ok(Self { userdata: field(record, 0), kind, awaited })
    }

    fn event(&self, outcome: Outcome) -> Result<[u8; EVENT_SIZE]> {
        Ok(record(&[
            (0, &self.userdata),
            (8, &(errno::code(outcome.result)? as u16).to_le_bytes()),
            (10, &[self.kind]),
            (16, &outcome.available.to_le_bytes()),
            (24, &u16::from(outcome.hung_up).to_le_bytes()),
        ]))
    }
}

enum Awaited<'a> {
    Deadline(ClockId, u64),
    Host(BorrowedFd<'a>, PollFlags),
    /// The outcome is known without waiting.
    Nothing(Outcome),
}

impl<'a> Awaited<'a> {
    /// A relative timeout counts from `start`, on the monotonic clock.
    fn clock(id: u32, time: u64, flags: u16, start: u64, wasi: &Wasi) -> Result<Self> {
        const RELATIVE: u16 = 0;
        const ABSOLUTE: u16 = 1;
        let clock = clock(id)?;
        // Processor time stands still while the only thread waits.
        if !matches!(clock, ClockId::Realtime | ClockId::Monotonic) {
            return Err(Errno::NOTSUP.into());
        }
        let after = |time| Self::Deadline(ClockId::Monotonic, start.saturating_add(time));
        match (flags, &wasi.clock) {
            (RELATIVE, _) => Ok(after(time)),
            (ABSOLUTE, Some(shown)) => Ok(after(time.saturating_sub(shown.now(clock)))),
            (ABSOLUTE, None) => Ok(Self::Deadline(clock, time)),
            _ => Err(Errno::INVAL.into()),
        }
    }

    fn descriptor(table: &'a Table, fd: u32, access: u64, wanted: PollFlags) -> Result<Self> {
        let descriptor = table.get(fd)?;
        descriptor.require(access | POLL_FD_READWRITE)?;
        Ok(match descriptor.object.host() {
            Some(host) => Self::Host(host, wanted),
            // In memory, input is always at its end and output always has room.
            None => Self::Nothing(Outcome::READY),
        })
    }

    /// How long after `start` a timer on the monotonic clock expires. Anything else gives 0.
    fn delay(&self, start: u64) -> u64 {
        match *self {
            Self::Deadline(ClockId::Monotonic, time) => time.saturating_sub(start),
            _ => 0,
        }
    }

    fn time_left(&self) -> Option<u64> {
        match *self {
            Self::Deadline(clock, time) => Some(time.saturating_sub(now(clock))),
            Self::Host(..) => None,
            Self::Nothing(_) => Some(0),
        }
    }

    fn poll_fd(&self) -> Option<PollFd<'a>> {
        match *self {
            Self::Host(host, wanted) => Some(PollFd::from_borrowed_fd(host, wanted)),
            _ => None,
        }
    }
}

#[derive(Clone, Copy)]
struct Outcome {
    result: Result,
    /// How many bytes can be read, where the host knows.
    available: u64,
    hung_up: bool,
}

impl Outcome {
    const READY: Self = Self { result: Ok(()), available: 0, hung_up: false };

    fn failed(failure: Failure) -> Self {
        Self { result: Err(failure), ..Self::READY }
    }

    fn of_host(host: BorrowedFd, wanted: PollFlags, answer: PollFlags) -> Self {
        if answer.contains(PollFlags::NVAL) {
            return Self::failed(Errno::BADF.into());
        }
        let available = if wanted == PollFlags::IN { available(host).unwrap_or(0) } else { 0 };
        let hung_up = answer.intersects(PollFlags::HUP | PollFlags::ERR);
        Self { result: Ok(()), available, hung_up }
    }
}

fn available(host: BorrowedFd) -> Result<u64> {
    let stat = rustix::fs::fstat(host)?;
    // `FIONREAD` answers with an `int`, too small for a file.
    if rustix::fs::FileType::from_raw_mode(stat.st_mode).is_file() {
        Ok(stat.st_size.cast_unsigned().saturating_sub(rustix::fs::tell(host)?))
    } else {
        Ok(rustix::io::ioctl_fionread(host)?)
    }
}
