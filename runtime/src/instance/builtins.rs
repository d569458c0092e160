//! The built-in functions of the `.tare` language, and the few that WebAssembly needs too, such as
//! sleeping.

use super::Instance;
use super::objects::zeroed_array;
use crate::Stop;
use crate::code::Caller;
use crate::heap::{Header, Object};
use std::io::Write;
use std::time::{Duration, Instant};
use tare_ir::{Builtin, Storage, TrapKind};

impl Instance {
    /// # Safety
    /// `values` must start with the builtin's inputs, and its references must be valid.
    pub(super) unsafe fn builtin(
        &self,
        builtin: Builtin,
        values: &[u128],
        caller: &mut dyn Caller,
    ) -> Result<u128, Stop> {
        let (a, b, c) = (values[0], values[1], values[2]);
        // SAFETY: only the inputs that are references are read through, and before any allocation.
        let (first, second) = unsafe { (Object::new(a), Object::new(b)) };
        let (x, y) = (f64::from_bits(a as u64), f64::from_bits(b as u64));
        let part = || {
            let rest = first.text().get(b as usize..);
            rest.and_then(|rest| rest.get(..c as usize)).ok_or(TrapKind::IndexOutOfBounds)
        };
        match builtin {
            Builtin::PrintText => self.print(|out| out.write_all(first.text())),
            Builtin::PrintSigned => self.print(|out| write!(out, "{}", a as i64)),
            Builtin::PrintUnsigned => self.print(|out| write!(out, "{}", a as u64)),
            Builtin::PrintHex => self.print(|out| write!(out, "{:x}", a as u64)),
            Builtin::PrintF32 => self.print_float(f32::from_bits(a as u32), b),
            Builtin::PrintF64 => self.print_float(x, b),
            Builtin::Concat => self.new_text(&[first.text(), second.text()].concat(), caller),
            Builtin::BeginText => {
                self.console.borrow_mut().gathered = Some(Vec::new());
                Ok(0)
            }
            Builtin::EndText => self.new_text(&self.gathered(), caller),
            Builtin::Panic => Err(self.fail(TrapKind::Panic)),
            Builtin::FailAssertion => Err(self.fail(TrapKind::AssertionFailed)),
            Builtin::CompareText => Ok((first.text().cmp(second.text()) as i32 as u32).into()),
            Builtin::IsUtf8 => Ok(str::from_utf8(part()?).is_ok().into()),
            Builtin::TextFrom => {
                self.new_text(String::from_utf8_lossy(part()?).into_owned().as_bytes(), caller)
            }
            Builtin::Peek => {
                let mut bits = 0;
                // SAFETY: a program with pointers is trusted like C.
                unsafe {
                    (&raw mut bits).cast::<u8>().copy_from(a as *const u8, (b as usize).min(8))
                };
                Ok(bits)
            }
            Builtin::Poke => {
                // SAFETY: as above.
                unsafe { (a as *mut u8).copy_from(c.to_le_bytes().as_ptr(), (b as usize).min(8)) };
                Ok(0)
            }
            Builtin::NoteThrow => {
                if self.shared.is_new_throw(a as u64) {
                    caller.keep_backtrace();
                }
                Ok(0)
            }
            Builtin::Callback => {
                Ok(crate::sys::thunk_address(self.shared.callbacks.thunk_for(a as usize)?) as u128)
            }
            Builtin::TextEquals => Ok((first.text() == second.text()).into()),
            Builtin::ParseI64 => {
                let number =
                    str::from_utf8(first.text()).ok().and_then(|text| text.parse::<i64>().ok());
                Ok((number.ok_or(TrapKind::InvalidNumber)? as u64).into())
            }
            Builtin::Args => Ok(self.new_args(caller)?.bits()),
            Builtin::Nanos => {
                let now = rustix::time::clock_gettime(rustix::time::ClockId::Monotonic);
                Ok((now.tv_sec * 1_000_000_000 + now.tv_nsec) as u128)
            }
            Builtin::FloatRem => Ok((x % y).to_bits().into()),
            Builtin::Sleep => {
                let (start, time) = (Instant::now(), Duration::from_nanos(a as u64));
                while let Some(left) = time
                    .checked_sub(start.elapsed())
                    .filter(|_| !self.shared.interrupter.is_requested())
                {
                    std::thread::sleep(left.min(Duration::from_millis(10)));
                }
                Ok(0)
            }
        }
    }

    /// `bytes` must not be in the heap, which may move.
    fn new_text(&self, bytes: &[u8], caller: &mut dyn Caller) -> Result<u128, Stop> {
        let text = self.allocate_array(Storage::U8 as u32, Storage::U8, bytes.len(), caller)?;
        text.write_bytes(0, bytes);
        Ok(text.bits())
    }

    fn gathered(&self) -> Vec<u8> {
        self.console.borrow_mut().gathered.take().unwrap_or_default()
    }

    fn fail(&self, kind: TrapKind) -> Stop {
        let message = String::from_utf8_lossy(&self.gathered()).replace(char::is_control, " ");
        Stop::explained(kind, format!("{kind}: {message}"))
    }

    fn print(&self, write: impl FnOnce(&mut Vec<u8>) -> std::io::Result<()>) -> Result<u128, Stop> {
        self.console.borrow_mut().print(write).map(|()| 0)
    }

    fn print_float(&self, number: impl std::fmt::Display, digits: u128) -> Result<u128, Stop> {
        self.print(|out| match u16::try_from(digits as i32) {
            Ok(digits) => write!(out, "{number:.*}", digits.into()),
            Err(_) => write!(out, "{number}"),
        })
    }

    /// Takes room for the array and all its strings at once, so that none moves meanwhile.
    fn new_args(&self, caller: &mut dyn Caller) -> Result<Object, Stop> {
        let prefix = self.placement.prefix();
        let (size, list_size) = (
            |arg: &String| prefix + Header::array_bytes(Storage::U8, arg.len()),
            prefix + Header::array_bytes(Storage::Ref, self.args.len()),
        );
        let start = prefix
            + self.shared.allocate(
                list_size + self.args.iter().map(size).sum::<usize>(),
                0,
                caller,
            )?;
        // SAFETY: the list comes first in that room.
        let list =
            unsafe { zeroed_array(start, Storage::Ref as u32, Storage::Ref, self.args.len()) };
        let mut next = start + list_size;
        for (index, arg) in self.args.iter().enumerate() {
            // SAFETY: and each string follows.
            let text = unsafe { zeroed_array(next, Storage::U8 as u32, Storage::U8, arg.len()) };
            text.write_bytes(0, arg.as_bytes());
            list.write(Storage::Ref, 8 * index, text.bits());
            next += size(arg);
        }
        Ok(list)
    }
}
