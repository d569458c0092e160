//! Writes a file atomically, by writing a temporary file and renaming it.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

/// Replaces the file at `path` with `bytes`, so that a failure leaves what was there before.
///
/// A symbolic link is followed and kept, and so are the file's permissions. A device, a pipe or
/// an open descriptor such as `/dev/stdout` cannot be replaced, and is simply written to.
pub fn write_whole(path: impl AsRef<Path>, bytes: impl AsRef<[u8]>) -> io::Result<()> {
    let (path, bytes) = (path.as_ref(), bytes.as_ref());
    // A standard stream may be a socket, which cannot be opened again by name.
    match path.to_str() {
        Some("/dev/stdout") => {
            return io::stdout().write_all(bytes).and_then(|()| io::stdout().flush());
        }
        Some("/dev/stderr") => return io::stderr().write_all(bytes),
        _ => {}
    }
    let Some(file) = replaceable_file(path)? else {
        return OpenOptions::new().append(true).open(path)?.write_all(bytes);
    };
    // The file is opened here because tempfile would give it private permissions, and would put the
    // temporary name into its errors.
    let mut temporary =
        tempfile::Builder::new().prefix(".tare-").make_in(folder_of(&file), |name| {
            OpenOptions::new().write(true).create_new(true).open(name)
        })?;
    if let Ok(old) = fs::metadata(&file) {
        temporary.as_file().set_permissions(old.permissions())?;
    }
    temporary.as_file_mut().write_all(bytes)?;
    temporary.persist(&file).map_err(|failure| failure.error)?;
    Ok(())
}

/// Follows the symbolic links from `path`. Gives the final path if it is a regular file or does not
/// exist yet.
fn replaceable_file(path: &Path) -> io::Result<Option<PathBuf>> {
    const MAX_LINKS: usize = 40;
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        let folder = folder_of(&path).canonicalize()?;
        // These links stand for open descriptors, even when they lead to a regular file.
        if folder.starts_with("/proc") || folder == Path::new("/dev/fd") {
            return Ok(None);
        }
        match fs::symlink_metadata(&path) {
            Ok(found) if found.is_symlink() => path = folder.join(fs::read_link(&path)?),
            Ok(found) => return Ok(found.is_file().then_some(path)),
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Some(path)),
            Err(error) => return Err(error),
        }
    }
    Err(io::Error::other("too many levels of symbolic links"))
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;
    use std::os::fd::AsRawFd;
    use std::os::unix::fs::{PermissionsExt, symlink};

    #[test]
    fn replacing_keeps_permissions_and_leaves_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("out");
        fs::write(&path, "a longer text").unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o640)).unwrap();
        write_whole(&path, "new").unwrap();
        assert_eq!(fs::read_to_string(&path).unwrap(), "new");
        assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o640);
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    }

    #[test]
    fn a_link_stays_a_link_even_when_it_dangles() {
        let folder = tempfile::tempdir().unwrap();
        let link = folder.path().join("link");
        symlink("target", &link).unwrap();
        for text in ["first", "second"] {
            write_whole(&link, text).unwrap();
            assert!(link.is_symlink());
            assert_eq!(fs::read_to_string(folder.path().join("target")).unwrap(), text);
        }
    }

    #[test]
    fn an_open_descriptor_is_added_to() {
        let mut file = tempfile::NamedTempFile::new().unwrap();
        file.write_all(b"one ").unwrap();
        write_whole(format!("/dev/fd/{}", file.as_raw_fd()), "two").unwrap();
        assert_eq!(fs::read_to_string(&file).unwrap(), "one two");
    }

    #[test]
    fn folders_missing_folders_and_link_cycles_are_errors() {
        let folder = tempfile::tempdir().unwrap();
        symlink("cycle", folder.path().join("cycle")).unwrap();
        for name in ["", "missing/out", "cycle"] {
            assert!(write_whole(folder.path().join(name), "text").is_err(), "{name}");
        }
    }
}
