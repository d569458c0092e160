//! Child processes that end with this one.

use std::os::unix::process::CommandExt;
use std::process::Command;

use rustix::process::{Signal, getpid, getppid, set_parent_process_death_signal};

/// Has the system kill the command's process when the thread that starts it ends, however it does.
pub fn tethered(command: &mut Command) -> &mut Command {
    let parent = getpid();
    let tether = move || {
        set_parent_process_death_signal(Some(Signal::KILL))?;
        // It may have ended a moment too early for that.
        if getppid() == Some(parent) { Ok(()) } else { Err(rustix::io::Errno::SRCH.into()) }
    };
    // SAFETY: the closure only makes two system calls.
    unsafe { command.pre_exec(tether) }
}
