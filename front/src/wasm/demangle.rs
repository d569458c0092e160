//! Demangles Rust and C++ names, with limits on time and size. The limits are needed because a
//! short mangled name can expand exponentially, and because the C++ parser backtracks. A name that
//! would exceed a limit stays mangled.

use cpp_demangle::{DemangleOptions, ParseOptions, Symbol};
use std::fmt::{self, Write};
use std::time::{Duration, Instant};

/// How many times longer a name may get. None of LLVM's or libstdc++'s gets 12 times longer.
const MAX_EXPANSION: usize = 64;
/// The C++ parser's depth of recursion. All those names fit.
const MAX_DEPTH: u32 = 56;
/// The base-2 logarithm of the bytes that the C++ parser may read and reread for one name.
const MAX_WORK_LOG: u32 = 24;
/// The time for a module's names: so much to start with, and more for each byte. Real names take
/// a small part of it, so only a module full of the worst ones depends on the clock.
const BASE_TIME: Duration = Duration::from_secs(1);
const TIME_PER_BYTE: Duration = Duration::from_micros(1);

/// Demangles the names of one module.
pub(super) struct Demangler {
    deadline: Instant,
}

impl Demangler {
    pub fn new() -> Demangler {
        Demangler { deadline: Instant::now() + BASE_TIME }
    }

    pub fn demangle(&mut self, name: &str) -> String {
        self.deadline += TIME_PER_BYTE * name.len() as u32;
        let mut out = Bounded { text: String::new(), limit: name.len() * MAX_EXPANSION };
        let written = match rustc_demangle::try_demangle(name) {
            Ok(rust) if self.has_time() => write!(out, "{rust:#}").ok(),
            // Without the prefix, a C function named `f` would read as the type `float`.
            Err(_) if name.starts_with("_Z") && self.has_time() => write_cpp(name, &mut out),
            _ => None,
        };
        written.map_or_else(|| name.into(), |()| out.text)
    }

    fn has_time(&self) -> bool {
        Instant::now() < self.deadline
    }
}

/// The parser has no limit but its depth. Its work can double at every fourth level, and at each
/// `new` expression, which is `nw` or `na`; so a longer name gets less depth.
fn write_cpp(name: &str, out: &mut Bounded) -> Option<()> {
    let news = (name.matches("nw").count() + name.matches("na").count()) as u32;
    let doublings = MAX_WORK_LOG.checked_sub(name.len().ilog2() + news).filter(|&left| left > 0)?;
    let options = ParseOptions::default().recursion_limit(MAX_DEPTH.min(4 * doublings));
    let symbol = Symbol::new_with_options(name, &options).ok()?;
    symbol.structured_demangle(out, &DemangleOptions::new()).ok()
}

/// Text that refuses to grow past a limit.
struct Bounded {
    text: String,
    limit: usize,
}

impl Write for Bounded {
    fn write_str(&mut self, more: &str) -> fmt::Result {
        if self.text.len() + more.len() > self.limit {
            return Err(fmt::Error);
        }
        self.text.write_str(more)
    }
}
