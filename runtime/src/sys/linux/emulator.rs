//! Starting tare's own binary again, which under a user-mode emulator takes that emulator.

use std::ffi::OsStr;
use std::process::Command;

/// Names a program that runs its arguments as a command, such as `qemu-aarch64`. Without `binfmt_misc`, the
/// system cannot start a binary of another processor by itself.
const EMULATOR: &str = "TARE_EMULATOR";

/// A command that runs `program`, through the emulator if there is one and that is this binary.
pub fn command_for(program: impl AsRef<OsStr>) -> Command {
    let is_this_binary = |_: &_| std::env::current_exe().is_ok_and(|this| this == program.as_ref());
    let Some(emulator) = std::env::var_os(EMULATOR).filter(is_this_binary) else {
        return Command::new(program);
    };
    let mut command = Command::new(emulator);
    command.arg(program);
    command
}
