//! Counters in a file, which another process reads while the program runs.
//!
//! The file is `/tmp/tare-UID/PID`: a line of JSON, padding to a whole page, and the counters, which
//! the program has mapped. The program holds a lock on it, so one that can be locked is stale.

use super::counters::{FunctionCounts, counted_names};
use crate::instance::Instance;
use crate::sys::Mapping;
use rustix::mm::{MapFlags, ProtFlags};
use serde::{Deserialize, Serialize};
use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use tare_ir::Counter;

const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Heading {
    format: u32,
    counter: String,
    functions: Vec<Option<String>>,
}

/// Lets [`attach`] read one instance's counters, until this is dropped.
#[derive(Debug)]
pub struct Published {
    path: PathBuf,
    _locked: File,
}

impl Published {
    /// Moves the counters into this process's file. Gives nothing if the instance counts nothing.
    pub fn new(instance: &Instance) -> io::Result<Option<Published>> {
        let Some(counter) = instance.placement().probes().counter() else { return Ok(None) };
        let functions = counted_names(instance.module());
        let heading = Heading { format: FORMAT, counter: counter.name().into(), functions };
        let mut bytes = serde_json::to_vec(&heading)?;
        let start = area_start(bytes.len());
        bytes.resize(start, b'\n');
        bytes.extend(instance.copy_counters());

        match DirBuilder::new().mode(0o700).create(folder()) {
            Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(error),
            _ => check_private(&folder())?,
        }
        remove_stale_files();
        // It gets its name only when it is whole and locked.
        let path = folder().join(std::process::id().to_string());
        let draft = path.with_extension("new");
        let mut options = OpenOptions::new();
        let mut file =
            options.read(true).write(true).create(true).truncate(true).mode(0o600).open(&draft)?;
        // Every page is written, so that a full disk cannot fault the program later.
        let written = file.lock().and_then(|()| file.write_all(&bytes));
        written.and_then(|()| fs::rename(&draft, &path)).inspect_err(|_| {
            let _ = fs::remove_file(&draft);
        })?;
        let (published, area) = (Published { path, _locked: file }, instance.counters());
        // SAFETY: the area is whole pages of the instance's own mapping, and keeps its content.
        unsafe {
            let (access, flags) =
                (ProtFlags::READ | ProtFlags::WRITE, MapFlags::SHARED | MapFlags::FIXED);
            let file = &published._locked;
            rustix::mm::mmap(area.as_ptr() as _, area.len(), access, flags, file, start as u64)?;
        }
        Ok(Some(published))
    }
}

impl Drop for Published {
    fn drop(&mut self) {
        // If this fails, the file is recognised as stale.
        let _ = fs::remove_file(&self.path);
    }
}

/// Why a process's counters cannot be read. Each message says what to do.
#[derive(Debug, thiserror::Error)]
pub enum AttachError {
    /// Nothing has that id.
    #[error("there is no process {0}; `pgrep tare` lists those that run")]
    NoProcess(u32),
    /// It was killed before it could remove its file.
    #[error("process {0} has ended, and left only a stale file; `pgrep tare` lists those that run")]
    Stale(u32),
    /// Its counters are private to another user.
    #[error("process {0} belongs to another user; attach as that user")]
    OtherUser(u32),
    /// It publishes no counters.
    #[error(
        "process {0} (`{1}`) is not a tare program with probes on, or is still compiling; \
         start it with `tare run --prof executed` or `--prof calls`"
    )]
    NoProbes(u32, String),
    /// Its file is of another version, or damaged.
    #[error("{0} is not in this version's format; attach with the tare that runs the program")]
    Format(PathBuf),
    /// The system refused.
    #[error("cannot read {0}: {1}")]
    Io(PathBuf, io::Error),
}

/// Reads the counters of the running process `pid`, without stopping it.
pub fn attach(pid: u32) -> Result<FunctionCounts, AttachError> {
    let path = folder().join(pid.to_string());
    let mut file = match check_private(&folder()).and_then(|()| File::open(&path)) {
        Ok(file) => file,
        Err(error) if error.kind() == ErrorKind::NotFound => return Err(explain_absence(pid)),
        Err(error) => return Err(AttachError::Io(path, error)),
    };
    if remove_if_stale(&file, &path) {
        return Err(AttachError::Stale(pid));
    }
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes).map_err(|error| AttachError::Io(path.clone(), error))?;
    parse(&bytes).ok_or(AttachError::Format(path))
}

fn parse(bytes: &[u8]) -> Option<FunctionCounts> {
    let line = bytes.split(|&byte| byte == b'\n').next()?;
    let heading = serde_json::from_slice::<Heading>(line).ok().filter(|it| it.format == FORMAT)?;
    let area = bytes.get(area_start(line.len())..)?;
    FunctionCounts::read(Counter::from_name(&heading.counter)?, heading.functions, area)
}

fn area_start(heading_bytes: usize) -> usize {
    (heading_bytes + 1).next_multiple_of(Mapping::PAGE)
}

fn explain_absence(pid: u32) -> AttachError {
    let process = PathBuf::from(format!("/proc/{pid}"));
    match (fs::metadata(&process), fs::read_to_string(process.join("comm"))) {
        (Ok(found), _) if found.uid() != user() => AttachError::OtherUser(pid),
        (_, Ok(name)) => AttachError::NoProbes(pid, name.trim_end().into()),
        _ => AttachError::NoProcess(pid),
    }
}

/// No variable of the environment changes it, so any two processes of a user agree on it.
fn folder() -> PathBuf {
    format!("/tmp/tare-{}", user()).into()
}

fn user() -> u32 {
    rustix::process::geteuid().as_raw()
}

/// Anyone could have made the folder first.
fn check_private(folder: &Path) -> io::Result<()> {
    let found = fs::symlink_metadata(folder)?;
    if found.is_dir() && found.uid() == user() && found.mode() & 0o077 == 0 {
        return Ok(());
    }
    let folder = folder.display();
    Err(io::Error::other(format!("{folder} is not a folder that only you can open; remove it")))
}

fn remove_stale_files() {
    let paths = fs::read_dir(folder()).into_iter().flatten().flatten().map(|entry| entry.path());
    for path in paths.filter(|path| path.extension().is_none()) {
        if let Ok(file) = File::open(&path) {
            remove_if_stale(&file, &path);
        }
    }
}

fn remove_if_stale(file: &File, path: &Path) -> bool {
    let is_stale = file.try_lock_shared().is_ok();
    if is_stale {
        let _ = fs::remove_file(path);
    }
    is_stale
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::os::unix::fs::PermissionsExt;

    #[test]
    fn a_folder_that_others_can_open_or_a_link_is_refused() {
        let parent = tempfile::tempdir().unwrap();
        let (folder, link) = (parent.path().join("folder"), parent.path().join("link"));
        DirBuilder::new().mode(0o700).create(&folder).unwrap();
        std::os::unix::fs::symlink(&folder, &link).unwrap();
        assert!(check_private(&folder).is_ok());
        assert!(check_private(&link).is_err());
        fs::set_permissions(&folder, fs::Permissions::from_mode(0o750)).unwrap();
        assert!(check_private(&folder).is_err());
    }

    #[test]
    fn a_short_file_or_another_version_is_not_read() {
        let file = |format, pages: usize| {
            let heading = format!(r#"{{"format":{format},"counter":"calls","functions":["f"]}}"#);
            let mut bytes = heading.into_bytes();
            bytes.resize(Mapping::PAGE, b'\n');
            bytes.extend(7u64.to_ne_bytes());
            bytes.resize(pages * Mapping::PAGE, 0);
            parse(&bytes).map(|counts| counts.functions)
        };
        assert_eq!(file(FORMAT, 2), Some(vec![("f".into(), 7)]));
        assert_eq!(file(FORMAT, 1), None);
        assert_eq!(file(FORMAT + 1, 2), None);
    }
}
