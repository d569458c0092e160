//! A result's place in a history: its date, its label and the commit that it was made on.

use std::process::{Command, Stdio};
use std::time::SystemTime;

use tare_report::Origin;

/// The origin of a benchmark that begins now, in the current folder.
pub fn now(label: Option<String>) -> Origin {
    Origin {
        date: humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
        label,
        commit: commit(),
    }
}

/// It is `None` outside a repository, or without Git.
fn commit() -> Option<String> {
    let git = |args: &[&str]| {
        // These keep Git from writing the index, and from starting a monitor that the repository names.
        let mut git = Command::new("git");
        git.args(["--no-optional-locks", "-c", "core.fsmonitor=false"]).args(args);
        let output =
            git.stdin(Stdio::null()).output().ok().filter(|output| output.status.success())?;
        String::from_utf8(output.stdout).ok()
    };
    let commit = git(&["rev-parse", "HEAD"])?;
    let is_dirty = !git(&["status", "--porcelain", "--untracked-files=no"])?.is_empty();
    Some(commit.trim().to_string() + if is_dirty { "-dirty" } else { "" })
}
