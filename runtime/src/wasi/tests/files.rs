//! Open files.

use std::fs;

use super::guest::*;

fn with_file(text: &str) -> (Guest, u64) {
    let mut guest = Guest::new();
    fs::write(guest.host("file"), text).unwrap();
    let fd = guest.open("file", 0, READ | WRITE).unwrap();
    (guest, fd)
}

fn contents(guest: &Guest) -> String {
    fs::read_to_string(guest.host("file")).unwrap()
}

#[test]
fn opening_fails_as_posix_does() {
    let (mut guest, _) = with_file("text");
    assert_eq!(guest.open("missing", 0, READ), Err(ENOENT));
    assert_eq!(guest.open("", 0, READ), Err(ENOENT));
    assert_eq!(guest.open("file", CREATE | EXCLUSIVE, WRITE), Err(EEXIST));
    assert_eq!(guest.open("file", DIRECTORY, READ), Err(ENOTDIR));
    assert_eq!(guest.open("file/", 0, READ), Err(ENOTDIR));
    assert_eq!(guest.open(".", 0, WRITE), Err(EISDIR));
    assert_eq!(guest.open("new", CREATE | DIRECTORY, READ), Err(EINVAL));
    assert_eq!(guest.open("a\0b", CREATE, WRITE), Err(EINVAL));
    assert_eq!(guest.open(&"./".repeat(3000), 0, READ), Err(ENAMETOOLONG));
}

#[test]
fn a_descriptor_keeps_to_its_mode() {
    let mut guest = Guest::new();
    let reader = guest.open("file", CREATE, READ).unwrap();
    let writer = guest.open("file", TRUNCATE, WRITE).unwrap();
    assert_eq!(guest.write(writer, "text"), Ok(4));
    assert_eq!(guest.read(reader).unwrap(), "text");
    assert_eq!(guest.write(reader, "x"), Err(EBADF));
    assert_eq!(guest.read(writer), Err(EBADF));
    assert_eq!(guest.read(ROOT), Err(EISDIR));
}

#[test]
fn a_read_fills_buffers_in_the_order_given() {
    let (mut guest, fd) = with_file("abcdef");
    let iovecs = guest.iovecs(&[(104, 2), (0, 0), (100, 3), (103, 1)]);
    assert_eq!(call!(guest, fd_read(fd, iovecs, 4, OUT)), 0);
    assert_eq!(guest.u32(OUT), 6);
    assert_eq!(guest.bytes(100, 6), b"cdefab");
}

#[test]
fn overlapping_buffers_give_a_short_read() {
    let (mut guest, fd) = with_file("abcdef");
    let iovecs = guest.iovecs(&[(101, 2), (100, 4)]);
    assert_eq!(call!(guest, fd_read(fd, iovecs, 2, OUT)), 0);
    assert_eq!((guest.u32(OUT), guest.bytes(101, 2)), (2, &b"ab"[..]));
    assert_eq!(guest.read(fd).unwrap(), "cdef");
}

#[test]
fn positioned_transfers_leave_the_position() {
    let (mut guest, fd) = with_file("abcdef");
    assert_eq!(call!(guest, fd_seek(fd, -2_i64 as u64, 2, OUT)), 0);
    let iovecs = guest.iovecs(&[(100, 2)]);
    assert_eq!(call!(guest, fd_pread(fd, iovecs, 1, 0, OUT)), 0);
    assert_eq!(call!(guest, fd_pwrite(fd, iovecs, 1, 3, OUT)), 0);
    assert_eq!(contents(&guest), "abcabf");
    assert_eq!(call!(guest, fd_tell(fd, OUT)), 0);
    assert_eq!(guest.u64(OUT), 4);
    assert_eq!(call!(guest, fd_seek(fd, -5_i64 as u64, 1, OUT)), EINVAL);
    assert_eq!(call!(guest, fd_seek(fd, 0, 3, OUT)), EINVAL);
}

#[test]
fn appending_can_be_switched_on() {
    let (mut guest, fd) = with_file("abc");
    assert_eq!(call!(guest, fd_fdstat_set_flags(fd, 1)), 0);
    guest.write(fd, "d").unwrap();
    assert_eq!(contents(&guest), "abcd");
    assert_eq!(call!(guest, fd_fdstat_get(fd, OUT)), 0);
    assert_eq!(guest.bytes(OUT, 4), [4, 0, 1, 0]);
}

#[test]
fn allocating_grows_a_file_and_never_shrinks_it() {
    let (mut guest, fd) = with_file("abc");
    assert_eq!(call!(guest, fd_allocate(fd, 0, 1)), 0);
    assert_eq!(contents(&guest), "abc");
    assert_eq!(call!(guest, fd_allocate(fd, 3, 2)), 0);
    assert_eq!(contents(&guest), "abc\0\0");
    assert_eq!(call!(guest, fd_filestat_set_size(fd, 2)), 0);
    assert_eq!(contents(&guest), "ab");
}

#[test]
fn times_are_set_one_at_a_time() {
    let (mut guest, fd) = with_file("abc");
    assert_eq!(call!(guest, fd_filestat_set_times(fd, 5_000_000_007, 1, 0b0001)), 0);
    assert_eq!(
        call!(guest, path_filestat_set_times(ROOT, FOLLOW, "file", 1, 9_000_000_003, 0b0100)),
        0
    );
    assert_eq!(call!(guest, fd_filestat_get(fd, OUT)), 0);
    assert_eq!([24, 32, 40, 48].map(|at| guest.u64(at)), [1, 3, 5_000_000_007, 9_000_000_003]);
    assert_eq!(call!(guest, path_filestat_get(ROOT, 0, "file", 64)), 0);
    assert_eq!(guest.bytes(OUT, 64), guest.bytes(64, 64));
    assert_eq!(call!(guest, fd_filestat_set_times(fd, 0, 0, 0b0011)), EINVAL);
}

#[test]
fn renumbering_redirects_and_frees_the_old_number() {
    let (mut guest, fd) = with_file("");
    assert_eq!(call!(guest, fd_renumber(fd, 99)), EBADF);
    assert_eq!(call!(guest, fd_renumber(99, fd)), EBADF);
    assert_eq!(call!(guest, fd_renumber(fd, fd)), 0);
    assert_eq!(call!(guest, fd_renumber(fd, 1)), 0);
    guest.write(1, "redirected").unwrap();
    assert_eq!(contents(&guest), "redirected");
    assert_eq!(call!(guest, fd_close(fd)), EBADF);
    assert_eq!(guest.open("file", 0, READ), Ok(fd));
}

#[test]
fn a_right_given_up_is_gone_for_good() {
    let (mut guest, fd) = with_file("abc");
    assert_eq!(call!(guest, fd_fdstat_set_rights(fd, READ, 0)), 0);
    assert_eq!(guest.write(fd, "x"), Err(EBADF));
    assert_eq!(call!(guest, fd_filestat_set_size(fd, 0)), ENOTCAPABLE);
    assert_eq!(call!(guest, fd_fdstat_set_rights(fd, READ | WRITE, 0)), ENOTCAPABLE);

    let path_open = 1 << 13;
    assert_eq!(call!(guest, fd_fdstat_set_rights(ROOT, path_open, READ)), 0);
    assert_eq!(guest.open("file", 0, WRITE), Err(ENOTCAPABLE));
    assert_eq!(guest.open("file", TRUNCATE, READ), Err(ENOTCAPABLE));
    assert_eq!(guest.open("new", CREATE, READ), Err(ENOTCAPABLE));
    let reader = guest.open("file", 0, READ).unwrap();
    assert_eq!(guest.read(reader).unwrap(), "abc");
}
