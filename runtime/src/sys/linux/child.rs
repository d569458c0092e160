//! Child processes, which end together with everything that they start.
//!
//! Killing a shell leaves its pipeline running. So this process makes itself a *subreaper*: Linux
//! then makes it the parent of any descendant whose own parent has died. To end a command, we
//! signal our children that belong to no other command, and repeat as orphans arrive. A process
//! group would not do, since `timeout` and `setsid` leave theirs, and a background group cannot
//! use the terminal.
//!
//! The first child or [`Scratch`] folder also installs handlers for the signals that end a process.
//! They end all children and remove all scratch folders before the signal takes effect. These
//! settings belong to the whole process, so only the command line should use this module.

use super::termination;
use rustix::process::{self, Pid, Signal, WaitId, WaitIdOptions, WaitOptions};
use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{ChildStderr, ChildStdout, Command, ExitStatus};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// The time between `SIGTERM`, on which a command can clean up, and `SIGKILL`.
const GRACE: Duration = Duration::from_secs(1);
const POLL_INTERVAL: Duration = Duration::from_millis(1);

/// A running command. Dropping it ends the command and all of its descendants.
#[derive(Debug)]
pub struct Child {
    pid: Pid,
    status: Option<ExitStatus>,
    /// The command's standard output, if that is piped.
    pub stdout: Option<ChildStdout>,
    /// The command's standard error, if that is piped.
    pub stderr: Option<ChildStderr>,
}

impl Child {
    /// Starts `command`.
    pub fn spawn(command: &mut Command) -> io::Result<Child> {
        let parent = process::getpid();
        // No handler of ours runs on `SIGKILL`, so the kernel has to end the command in that case.
        let end_with_parent = move || {
            process::set_parent_process_death_signal(Some(Signal::KILL))?;
            let has_parent = process::getppid() == Some(parent);
            if has_parent { Ok(()) } else { Err(rustix::io::Errno::SRCH.into()) }
        };
        let mut owned = Owned::installed()?;
        if termination::is_signalled() {
            return Err(io::ErrorKind::Interrupted.into());
        }
        // SAFETY: the closure only makes two system calls.
        let child = unsafe { command.pre_exec(end_with_parent) }.spawn()?;
        let pid = Pid::from_child(&child);
        owned.in_use.push(pid);
        Ok(Child { pid, status: None, stdout: child.stdout, stderr: child.stderr })
    }

    /// The command's process id.
    pub fn pid(&self) -> Pid {
        self.pid
    }

    /// Waits for the command itself to end. Gives `None` if it is still running after `timeout`.
    pub fn wait_for(&mut self, timeout: Duration) -> io::Result<Option<ExitStatus>> {
        let start = Instant::now();
        while self.status.is_none() && start.elapsed() < timeout {
            std::thread::sleep(POLL_INTERVAL);
            let mut owned = Owned::lock();
            if let Some((_, status)) = process::waitpid(Some(self.pid), WaitOptions::NOHANG)? {
                owned.in_use.retain(|&pid| pid != self.pid);
                self.status = Some(ExitStatus::from_raw(status.as_raw()));
            }
        }
        Ok(self.status)
    }

    /// Waits for the command itself to end, however long that takes.
    pub fn wait(&mut self) -> io::Result<ExitStatus> {
        Ok(self.wait_for(Duration::MAX)?.expect("the timeout never passes"))
    }

    /// Ends the command itself at once, with no chance to clean up.
    pub fn kill(&mut self) {
        if Owned::lock().in_use.contains(&self.pid) {
            _ = process::kill_process(self.pid, Signal::KILL);
        }
    }

    /// Lets whatever the finished command left in the background, such as a server, run on until
    /// [`end_children`].
    pub fn keep_descendants(self) -> io::Result<()> {
        let mut owned = Owned::lock();
        for pid in owned.unused_children() {
            owned.in_use.push(pid);
            // A later command may stop the server and wait until it is gone, which a zombie is not.
            std::thread::Builder::new().spawn(move || {
                let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
                _ = rustix::io::retry_on_intr(|| process::waitid(WaitId::Pid(pid), options));
                let mut owned = Owned::lock();
                owned.in_use.retain(|&other| other != pid);
                _ = process::waitpid(Some(pid), WaitOptions::NOHANG);
            })?;
        }
        Ok(())
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        let mut owned = Owned::lock();
        owned.in_use.retain(|&pid| pid != self.pid);
        owned.end_unused_children();
    }
}

/// A temporary folder. It is removed when this is dropped, or when a signal ends the process.
#[derive(Debug)]
pub struct Scratch(PathBuf);

impl Scratch {
    /// Takes over the folder that `make` creates.
    pub fn new(make: impl FnOnce() -> io::Result<PathBuf>) -> io::Result<Scratch> {
        let mut owned = Owned::installed()?;
        Ok(Scratch(owned.folders.push_mut(make()?).clone()))
    }

    /// The folder.
    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let mut owned = Owned::lock();
        owned.folders.retain(|folder| *folder != self.0);
        _ = std::fs::remove_dir_all(&self.0);
    }
}

/// While this lives, a terminating signal ends the children at once but not yet this process, which can
/// then save its work. The signal takes effect when this is dropped, or after ten seconds.
#[derive(Debug)]
pub struct Postponement(());

impl Postponement {
    /// Only one may live at a time.
    pub fn new() -> io::Result<Postponement> {
        Owned::installed()?.is_postponed = true;
        Ok(Postponement(()))
    }

    /// Whether such a signal has arrived.
    pub fn is_signalled() -> bool {
        termination::is_signalled()
    }
}

impl Drop for Postponement {
    fn drop(&mut self) {
        Owned::lock().is_postponed = false;
        drop(Owned::lock());
    }
}

/// Ends all the processes that commands have left, and removes the scratch folders. Call this before exiting.
pub fn end_children() {
    Owned::lock().release();
}

/// Runs `work`, which must be brief and start no child. A signal that this module handles waits for it.
pub fn without_interruption<T>(work: impl FnOnce() -> T) -> T {
    let _owned = Owned::lock();
    work()
}

/// All that this process must clean up.
struct Owned {
    is_installed: bool,
    is_postponed: bool,

    /// The children that are running on purpose. Any other is the orphan of a command that has ended.
    in_use: Vec<Pid>,
    /// The children that are never signalled: those from before the first command, such as the
    /// `tee` of a shell's `> >(tee log)`, and those that we lack the permission to signal.
    foreign: Vec<Pid>,
    folders: Vec<PathBuf>,
}

static OWNED: Mutex<Owned> = Mutex::new(Owned {
    is_installed: false,
    is_postponed: false,

    in_use: Vec::new(),
    foreign: Vec::new(),
    folders: Vec::new(),
});

impl Owned {
    /// If a terminating signal has arrived, this cleans up, and ends the process unless that is
    /// postponed. So a child that died of the same Ctrl-C is never reported as a failure.
    fn lock() -> MutexGuard<'static, Owned> {
        let mut owned = OWNED.lock().unwrap_or_else(PoisonError::into_inner);
        if owned.is_installed && termination::is_signalled() {
            owned.release();
            if !owned.is_postponed {
                termination::end_if_signalled();
            }
        }
        owned
    }

    fn installed() -> io::Result<MutexGuard<'static, Owned>> {
        let mut owned = Owned::lock();
        if !owned.is_installed {
            // Older releases of QEMU refuse this. Under those, a command's orphans outlive it.
            _ = process::set_child_subreaper(Some(process::getpid()));
            let signals = [libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGQUIT];
            termination::on_signal(&signals, || {
                drop(Owned::lock());
                // Only a postponement gets this far.
                std::thread::sleep(termination::LIMIT);
            })?;
            (owned.is_installed, owned.foreign) = (true, children());
        }
        Ok(owned)
    }

    fn release(&mut self) {
        if self.is_installed {
            self.in_use.clear();
            self.end_unused_children();
            self.folders.drain(..).for_each(|folder| _ = std::fs::remove_dir_all(folder));
        }
    }

    fn unused_children(&self) -> Vec<Pid> {
        let is_unused = |pid: &Pid| !self.in_use.contains(pid) && !self.foreign.contains(pid);
        children().into_iter().filter(is_unused).collect()
    }

    /// Only children that have not been waited for are signalled, so no id can have been reused.
    fn end_unused_children(&mut self) {
        let (start, mut asked) = (Instant::now(), Vec::new());
        loop {
            let unused = self.unused_children();
            if unused.is_empty() {
                return;
            }
            let signal = if start.elapsed() < GRACE { Signal::TERM } else { Signal::KILL };
            for pid in unused {
                if signal == Signal::KILL || !asked.contains(&pid) {
                    asked.push(pid);
                    self.foreign.extend(process::kill_process(pid, signal).err().map(|_| pid));
                }
                _ = process::waitpid(Some(pid), WaitOptions::NOHANG);
            }
            std::thread::sleep(POLL_INTERVAL);
        }
    }
}

/// This process's children, which Linux lists under the thread that is their parent.
fn children() -> Vec<Pid> {
    let threads = std::fs::read_dir("/proc/self/task").into_iter().flatten().flatten();
    let lists: String = threads
        .flat_map(|thread| std::fs::read_to_string(thread.path().join("children")))
        .collect();
    lists.split_whitespace().filter_map(|pid| Pid::from_raw(pid.parse().ok()?)).collect()
}
