//! Resolves and reads the files that debug information names. A module is untrusted, so what it can
//! cause to be read is limited by folder or extension, and by size.

use rustc_hash::FxHashMap;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use tare_ir::Location;

const MAX_SOURCE_BYTES: u64 = 32 << 20;
const SOURCE_EXTENSIONS: &[&str] = &[
    "c", "h", "cc", "cpp", "cxx", "c++", "hh", "hpp", "hxx", "inc", "inl", "ipp", "rs", "kt",
    "zig", "go", "ts", "swift", "dart", "java", "scala", "ml", "d", "odin", "wat",
];

#[derive(Clone)]
pub(super) struct File {
    /// From the current folder, if it is in there.
    pub name: Arc<str>,
    pub is_library: bool,
}

impl File {
    pub fn locate(&self, function: &str, line: u32, column: u32) -> Location {
        Location::new(function).at(self.name.clone(), line, column).in_library(self.is_library)
    }
}

pub(super) struct Files {
    current: PathBuf,
    known: FxHashMap<String, File>,
}

impl Files {
    pub fn new() -> Files {
        Files { current: std::env::current_dir().unwrap_or_default(), known: FxHashMap::default() }
    }

    pub fn get(&mut self, path: &str) -> File {
        let file = self.known.entry(path.into()).or_insert_with(|| {
            let tidy = if path.contains("://") { path.into() } else { without_dots(path.as_ref()) };
            let name = tidy.strip_prefix(&self.current).unwrap_or(&tidy).to_string_lossy().into();
            File { name, is_library: super::library::is_library_file(&tidy.to_string_lossy()) }
        });
        file.clone()
    }
}

/// Removes `.` and `..` from a path without consulting the file system, since the file may be on
/// another machine.
fn without_dots(path: &Path) -> PathBuf {
    let mut tidy = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if tidy.file_name().is_some() => _ = tidy.pop(),
            _ => tidy.push(part),
        }
    }
    tidy
}

/// The path that a URL names: without its query and fragment, and with escapes such as `%20`
/// decoded. A scheme other than `file:` stays.
pub(super) fn path_of_url(url: &str) -> String {
    let url = url.split(['?', '#']).next().unwrap_or(url);
    let local =
        url.strip_prefix("file://").map(|rest| rest.strip_prefix("localhost").unwrap_or(rest));
    percent_encoding::percent_decode_str(local.unwrap_or(url)).decode_utf8_lossy().into()
}

/// Reads a file that a module refers to. Only the module's folder and those below it are searched:
/// for any other path, or a remote one, the file of the same name beside the module is read.
pub(super) fn read_beside(module: &Path, path: &str) -> Result<(PathBuf, Vec<u8>), String> {
    let is_below = |part| matches!(part, Component::Normal(_) | Component::CurDir);
    let name = match !path.contains("://") && Path::new(path).components().all(is_below) {
        true => path,
        false => path.rsplit('/').next().unwrap_or(path),
    };
    read_debug_file(module.parent().unwrap_or(module).join(name))
}

pub(super) fn read_debug_file(path: PathBuf) -> Result<(PathBuf, Vec<u8>), String> {
    match read(&path, crate::MAX_BYTES as u64) {
        Ok(bytes) => Ok((path, bytes)),
        Err(error) => Err(format!("cannot read {}: {error}", path.display())),
    }
}

pub(super) fn read_source(path: &Path) -> Option<String> {
    let extension = path.extension()?.to_str()?.to_ascii_lowercase();
    let bytes = SOURCE_EXTENSIONS.contains(&&*extension).then(|| read(path, MAX_SOURCE_BYTES))?;
    Some(String::from_utf8_lossy(&bytes.ok()?).into())
}

/// Reads a regular file of at most `most` bytes. A pipe or a device is refused, because it might
/// never end.
fn read(path: &Path, most: u64) -> std::io::Result<Vec<u8>> {
    match path.metadata()? {
        found if found.is_file() && found.len() <= most => std::fs::read(path),
        _ => Err(std::io::Error::other(format!("it is not a file of at most {} MiB", most >> 20))),
    }
}
