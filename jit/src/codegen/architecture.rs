//! The processors that code can be made for.

use super::listing::Disassembler;

/// An instruction set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Architecture {
    /// x86-64, which has the baseline compiler and both back ends.
    X86_64,
    /// AArch64, which has only Cranelift.
    Aarch64,
}

impl Architecture {
    /// This machine's, which is the only one whose code can run.
    pub const HOST: Architecture =
        if cfg!(target_arch = "aarch64") { Architecture::Aarch64 } else { Architecture::X86_64 };

    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        ["x86-64", "aarch64"][self as usize]
    }

    /// Why this build cannot make its code, if it cannot.
    pub fn why_missing(self) -> Option<&'static str> {
        match self {
            _ if self == Architecture::HOST => None,
            Architecture::Aarch64 if cfg!(feature = "aarch64") => None,
            Architecture::Aarch64 => Some(
                "this build of tare cannot make code for AArch64; build it with `--features aarch64`",
            ),
            Architecture::X86_64 => Some("tare makes code for x86-64 only on x86-64"),
        }
    }

    /// Why it has no baseline code here, if it has none.
    pub fn why_no_baseline(self) -> Option<&'static str> {
        match self {
            Architecture::Aarch64 => Some("there is no baseline compiler for AArch64"),
            Architecture::X86_64 => (!super::baseline::is_supported())
                .then_some("baseline code needs a processor with BMI1"),
        }
    }

    /// Whether an unaligned store that faults on its second page may already have written to its first.
    pub(crate) fn may_tear_stores(self) -> bool {
        self == Architecture::Aarch64
    }

    pub(crate) fn disassembler(self) -> &'static dyn Disassembler {
        match self {
            #[cfg(any(target_arch = "aarch64", feature = "aarch64"))]
            Architecture::Aarch64 => &super::aarch64::Aarch64Disassembler,
            _ => &super::x86::listing::X86Disassembler,
        }
    }
}
