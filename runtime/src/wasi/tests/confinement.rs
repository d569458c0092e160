//! Nothing outside the preopened folder can be read, made or changed.

use std::fs;
use std::os::unix::fs::{MetadataExt, symlink};

use super::guest::*;

/// Beside the preopened folder lie `secret` and `empty/`, and links inside it point at them.
fn surrounded() -> Guest {
    let guest = Guest::new();
    let outside = guest.outside.path();
    fs::write(outside.join("secret"), "secret").unwrap();
    fs::create_dir(outside.join("empty")).unwrap();
    fs::create_dir(guest.host("sub")).unwrap();
    fs::write(guest.host("file"), "").unwrap();
    symlink("..", guest.host("up")).unwrap();
    symlink("up", guest.host("chain")).unwrap();
    symlink(outside, guest.host("absolute")).unwrap();
    symlink("../secret", guest.host("to-secret")).unwrap();
    symlink("../empty", guest.host("to-empty")).unwrap();
    symlink("../new", guest.host("to-new")).unwrap();
    guest
}

/// Every name outside, with the time of its last change of any kind.
fn surroundings(guest: &Guest) -> Vec<(String, i64, i64)> {
    let entries = fs::read_dir(guest.outside.path()).unwrap().map(Result::unwrap);
    let mut found: Vec<_> = entries
        .map(|entry| (entry.file_name().into_string().unwrap(), entry.metadata().unwrap()))
        .filter(|(name, _)| name != "inside")
        .map(|(name, metadata)| (name, metadata.ctime(), metadata.ctime_nsec()))
        .collect();
    found.sort();
    found
}

#[test]
fn no_call_takes_a_path_that_leads_out() {
    let mut guest = surrounded();
    let before = surroundings(&guest);
    let absolute = guest.outside.path().to_str().unwrap().to_owned();
    for way_out in ["..", "sub/../..", "up", "chain", "absolute", &absolute] {
        for name in ["secret", "empty", "new", "inside/file"] {
            let path = &*format!("{way_out}/{name}");
            let codes = [
                call!(guest, path_open(ROOT, FOLLOW, path, 0, READ, 0, 0, OUT)),
                call!(guest, path_open(ROOT, 0, path, CREATE | TRUNCATE, WRITE, 0, 0, OUT)),
                call!(guest, path_open(ROOT, 0, path, DIRECTORY, READ, 0, 0, OUT)),
                call!(guest, path_filestat_get(ROOT, 0, path, OUT)),
                call!(guest, path_filestat_set_times(ROOT, 0, path, 0, 0, 0b0101)),
                call!(guest, path_create_directory(ROOT, path)),
                call!(guest, path_remove_directory(ROOT, path)),
                call!(guest, path_unlink_file(ROOT, path)),
                call!(guest, path_readlink(ROOT, path, 8, 8, OUT)),
                call!(guest, path_symlink("file", ROOT, path)),
                call!(guest, path_link(ROOT, 0, path, ROOT, "copy")),
                call!(guest, path_link(ROOT, 0, "file", ROOT, path)),
                call!(guest, path_rename(ROOT, path, ROOT, "copy")),
                call!(guest, path_rename(ROOT, "file", ROOT, path)),
            ];
            assert_eq!(codes, [ENOTCAPABLE; 14], "{path}");
        }
    }
    assert_eq!(surroundings(&guest), before);
}

#[test]
fn a_final_link_is_not_followed_out() {
    let mut guest = surrounded();
    let before = surroundings(&guest);
    let links = ["to-secret", "to-empty", "to-new", "absolute"].map(|path| (path, FOLLOW));
    // These lead to a directory whatever the lookup flags say.
    let directories = ["to-empty/", "to-empty/.", "up/", ".."].map(|path| (path, 0));
    for (path, lookup) in links.into_iter().chain(directories) {
        let codes = [
            call!(guest, path_open(ROOT, lookup, path, 0, READ, 0, 0, OUT)),
            call!(guest, path_open(ROOT, lookup, path, DIRECTORY, READ, 0, 0, OUT)),
            call!(guest, path_filestat_get(ROOT, lookup, path, OUT)),
            call!(guest, path_filestat_set_times(ROOT, lookup, path, 0, 0, 0b0101)),
            call!(guest, path_link(ROOT, lookup, path, ROOT, "copy")),
        ];
        assert_eq!(codes, [ENOTCAPABLE; 5], "{path}");
    }
    assert_eq!(guest.open("to-new", CREATE, WRITE), Err(ENOTCAPABLE));
    assert_eq!(call!(guest, path_remove_directory(ROOT, "to-empty/")), ENOTDIR);
    assert_eq!(call!(guest, path_rename(ROOT, "to-empty/", ROOT, "copy")), ENOTDIR);
    assert_eq!(surroundings(&guest), before);
}

#[test]
fn paths_stay_beneath_the_directory_they_start_from() {
    let mut guest = surrounded();
    assert!(guest.open("sub/../file", 0, READ).is_ok());
    let sub = guest.open("sub", DIRECTORY, READ).unwrap();
    assert_eq!(call!(guest, path_filestat_get(sub, 0, "../file", OUT)), ENOTCAPABLE);
}

#[test]
fn a_link_to_an_absolute_path_cannot_be_made() {
    let mut guest = Guest::new();
    assert_eq!(call!(guest, path_symlink("/data/file", ROOT, "link")), ENOTCAPABLE);
    assert!(!guest.host("link").is_symlink());
}
