//! Directories and links.

use std::fs;

use super::guest::*;

/// The whole entries that fit in `len` bytes, each with its kind and the cookie after it.
fn list(guest: &mut Guest, cookie: u64, len: u64) -> Vec<(String, u8, u64)> {
    const BUFFER: u64 = 8;
    assert_eq!(call!(guest, fd_readdir(ROOT, BUFFER, len, cookie, OUT)), 0);
    let (mut at, end) = (BUFFER, BUFFER + guest.u32(OUT));
    let mut entries = Vec::new();
    while at + 24 + guest.u32(at + 16) <= end {
        let name = guest.bytes(at + 24, guest.u32(at + 16));
        entries.push((
            String::from_utf8(name.to_vec()).unwrap(),
            guest.bytes(at + 20, 1)[0],
            guest.u64(at),
        ));
        at += 24 + name.len() as u64;
    }
    entries
}

#[test]
fn a_preopened_folder_tells_its_name() {
    let mut guest = Guest::new();
    assert_eq!(call!(guest, fd_prestat_get(ROOT, OUT)), 0);
    assert_eq!((guest.u32(0), guest.u32(4)), (0, 5));
    assert_eq!(call!(guest, fd_prestat_dir_name(ROOT, OUT, 5)), 0);
    assert_eq!(guest.bytes(OUT, 5), b"/data");
    assert_eq!(call!(guest, fd_prestat_dir_name(ROOT, OUT, 4)), ENAMETOOLONG);
    let opened = guest.open(".", DIRECTORY, READ).unwrap();
    assert_eq!(call!(guest, fd_prestat_get(opened, OUT)), EBADF);
}

#[test]
fn a_listing_is_sorted_after_the_dots() {
    let mut guest = Guest::new();
    fs::write(guest.host("b"), "").unwrap();
    assert_eq!(call!(guest, path_create_directory(ROOT, "-a")), 0);
    assert_eq!(call!(guest, path_symlink("b", ROOT, "c")), 0);
    let expected = [(".", 3, 1), ("..", 3, 2), ("-a", 3, 3), ("b", 4, 4), ("c", 7, 5)];
    assert_eq!(
        list(&mut guest, 0, 500),
        expected.map(|(name, kind, next)| (name.into(), kind, next))
    );
    assert_eq!(list(&mut guest, u64::MAX, 500), []);
}

#[test]
fn a_short_buffer_is_filled_to_its_end() {
    let mut guest = Guest::new();
    for len in 0..60 {
        assert_eq!(call!(guest, fd_readdir(ROOT, 8, len, 0, OUT)), 0);
        assert_eq!(guest.u32(OUT), len.min(25 + 26));
        assert_eq!(guest.u64(8 + len), 0);
    }
}

#[test]
fn removing_files_while_listing_misses_none() {
    let mut guest = Guest::new();
    for number in 0..50 {
        fs::write(guest.host(&number.to_string()), "").unwrap();
    }
    let mut cookie = 2;
    while let Some((name, _, next)) = list(&mut guest, cookie, 40).pop() {
        assert_eq!(call!(guest, path_unlink_file(ROOT, name.as_str())), 0);
        cookie = next;
    }
    assert_eq!(list(&mut guest, 0, 500).len(), 2);
}

#[test]
fn removing_and_renaming_mind_the_kind_of_file() {
    let mut guest = Guest::new();
    assert_eq!(call!(guest, path_create_directory(ROOT, "dir/")), 0);
    fs::write(guest.host("dir/file"), "").unwrap();
    assert_eq!(call!(guest, path_remove_directory(ROOT, "dir")), ENOTEMPTY);
    assert_eq!(call!(guest, path_remove_directory(ROOT, "dir/file")), ENOTDIR);
    assert_eq!(call!(guest, path_unlink_file(ROOT, "dir")), EISDIR);
    assert_eq!(call!(guest, path_rename(ROOT, "dir/file", ROOT, "file/")), ENOTDIR);
    let dir = guest.open("dir", DIRECTORY, READ).unwrap();
    assert_eq!(call!(guest, path_rename(dir, "file", ROOT, "file")), 0);
    assert_eq!(call!(guest, fd_sync(dir)), 0);
    assert_eq!(call!(guest, path_remove_directory(ROOT, "dir/")), 0);
    assert!(guest.host("file").exists() && !guest.host("dir").exists());
}

#[test]
fn a_final_link_is_followed_only_on_request() {
    let mut guest = Guest::new();
    fs::write(guest.host("file"), "").unwrap();
    assert_eq!(call!(guest, path_symlink("file", ROOT, "link")), 0);
    assert_eq!(call!(guest, path_open(ROOT, 0, "link", 0, READ, 0, 0, OUT)), ELOOP);
    for (lookup, name, kind) in [(0, "kept", 7), (FOLLOW, "followed", 4)] {
        assert_eq!(call!(guest, path_filestat_get(ROOT, lookup, "link", OUT)), 0);
        assert_eq!(guest.u64(16), kind);
        assert_eq!(call!(guest, path_link(ROOT, lookup, "link", ROOT, name)), 0);
        assert_eq!(guest.host(name).is_symlink(), lookup == 0);
    }
}

#[test]
fn a_links_target_is_cut_to_the_buffer() {
    let mut guest = Guest::new();
    assert_eq!(call!(guest, path_symlink("target", ROOT, "link")), 0);
    assert_eq!(call!(guest, path_readlink(ROOT, "link", 8, 3, OUT)), 0);
    assert_eq!((guest.u32(OUT), guest.bytes(8, 4)), (3, &b"tar\0"[..]));
}
