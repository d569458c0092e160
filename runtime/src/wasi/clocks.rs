//! Clocks. WASI counts time in unsigned nanoseconds.

use rustix::time::{ClockId, Timespec, clock_getres, clock_gettime};

use super::call::Call;
use super::errno::{Errno, Result};

const NANOS_PER_SECOND: u64 = 1_000_000_000;

pub fn clock_res_get(call: &mut Call, id: u32, out: u32) -> Result {
    let resolution = clock_getres(clock(id)?);
    call.memory.write(out, &nanos(resolution.tv_sec, resolution.tv_nsec).to_le_bytes())
}

pub fn clock_time_get(call: &mut Call, id: u32, _precision: u64, out: u32) -> Result {
    let clock = clock(id)?;
    let time = call.wasi.clock.as_mut().map_or_else(|| now(clock), |time| time.read(clock));
    call.memory.write(out, &time.to_le_bytes())
}

pub fn clock(id: u32) -> Result<ClockId> {
    match id {
        0 => Ok(ClockId::Realtime),
        1 => Ok(ClockId::Monotonic),
        2 => Ok(ClockId::ProcessCPUTime),
        3 => Ok(ClockId::ThreadCPUTime),
        _ => Err(Errno::INVAL.into()),
    }
}

pub fn now(clock: ClockId) -> u64 {
    let time = clock_gettime(clock);
    nanos(time.tv_sec, time.tv_nsec)
}

/// The nearest time that WASI can express: none is before 1970 or after 2554.
pub fn nanos(seconds: i64, nanoseconds: i64) -> u64 {
    let total = i128::from(seconds) * i128::from(NANOS_PER_SECOND) + i128::from(nanoseconds);
    total.clamp(0, u64::MAX.into()) as u64
}

pub fn timespec(nanos: u64) -> Timespec {
    Timespec {
        tv_sec: (nanos / NANOS_PER_SECOND) as i64,
        tv_nsec: (nanos % NANOS_PER_SECOND) as i64,
    }
}
