//! Walks and names Rust and C frames. They need not have frame pointers, so the system's unwinder
//! walks them by `.eh_frame`, which every build has.

use crate::sys::arch::registers::DWARF_FP;
use libc::{c_int, c_void};
use std::ffi::CStr;

const GO_ON: c_int = 0;
const STOP: c_int = 4;

unsafe extern "C" {
    fn _Unwind_Backtrace(
        visit: unsafe extern "C" fn(*mut c_void, *mut c_void) -> c_int,
        argument: *mut c_void,
    ) -> c_int;
    fn _Unwind_GetIP(context: *mut c_void) -> usize;
    fn _Unwind_GetGR(context: *mut c_void, register: c_int) -> usize;
    fn _Unwind_FindEnclosingFunction(return_address: usize) -> usize;
}

pub(super) struct NativeFrame {
    /// Within the instruction that is running.
    pub pc: usize,
    pub fp: usize,
    /// Where its function starts. Without unwind tables there is none, and the walk ends.
    pub function: Option<usize>,
}

struct Walk<'a> {
    /// Until it is reached, the frames are the signal handler's own.
    interrupted: Option<usize>,
    visit: &'a mut dyn FnMut(NativeFrame) -> bool,
}

/// In a signal handler, offers the frame that was interrupted at `pc` and then its callers, for as
/// long as `visit` gives true.
pub(super) fn walk(pc: usize, mut visit: impl FnMut(NativeFrame) -> bool) {
    let mut walk = Walk { interrupted: Some(pc), visit: &mut visit };
    // SAFETY: `step` gets the argument that it expects.
    unsafe { _Unwind_Backtrace(step, (&raw mut walk).cast()) };
}

/// Lets the unwinder set itself up outside a signal handler.
pub(super) fn warm_up() {
    walk(usize::MAX, |_| false);
}

unsafe extern "C" fn step(context: *mut c_void, walk: *mut c_void) -> c_int {
    // SAFETY: the unwinder passes its context and our argument.
    let (walk, ip) = unsafe { (&mut *walk.cast::<Walk>(), _Unwind_GetIP(context)) };
    let pc = match walk.interrupted {
        Some(interrupted) if ip != interrupted => return GO_ON,
        Some(_) => ip,
        None if ip == 0 => return STOP,
        None => ip - 1,
    };
    walk.interrupted = None;
    // SAFETY: a signal's frame saves every register, so from there on the frame pointer has a known place.
    let (fp, start) =
        unsafe { (_Unwind_GetGR(context, DWARF_FP), _Unwind_FindEnclosingFunction(pc + 1)) };
    let frame = NativeFrame { pc, fp, function: (start != 0).then_some(start) };
    if (walk.visit)(frame) { GO_ON } else { STOP }
}

/// The functions at an instruction, innermost first: with debug information, inlined ones too.
/// Without a symbol, the file's name stands in, as in `[libc.so.6]`.
pub(super) fn function_names(pc: usize) -> Vec<String> {
    let mut names = Vec::new();
    // It takes a return address, and steps back by itself.
    backtrace::resolve((pc + 1) as *mut c_void, |symbol| {
        names.extend(symbol.name().map(|name| format!("{name:#}")));
    });
    if names.is_empty() {
        names.push(format!("[{}]", file_name(pc).as_deref().unwrap_or("unknown")));
    }
    names
}

fn file_name(pc: usize) -> Option<String> {
    let file = file_at(pc).filter(|file| !file.dli_fname.is_null())?;
    // SAFETY: the loader gave a C string.
    let path = unsafe { CStr::from_ptr(file.dli_fname) }.to_string_lossy();
    path.rsplit('/').next().map(String::from)
}

/// The loaded file that an address is in.
pub(super) fn file_at(address: usize) -> Option<libc::Dl_info> {
    // SAFETY: `dladdr` takes any address, and all zeros is an empty answer.
    unsafe {
        let mut found: libc::Dl_info = std::mem::zeroed();
        (libc::dladdr(address as _, &mut found) != 0).then_some(found)
    }
}
