//! Bad pointers and lengths.

use std::fs;

use super::guest::*;
use crate::wasi::find;
use crate::wasi::functions::FUNCTIONS;
use tare_ir::Type;

const FILE: u64 = 4;

/// With `link` at 100, `new` at 110, `file` at 120, and an iovec at 200.
fn prepared() -> Guest {
    let mut guest = Guest::with(config(&["tool"], &[("A", "1")]));
    fs::write(guest.host("file"), "text").unwrap();
    std::os::unix::fs::symlink("file", guest.host("link")).unwrap();
    assert_eq!(guest.open("file", 0, READ | WRITE), Ok(FILE));
    guest.memory[100..124].copy_from_slice(b"link      new       file");
    guest.memory[200..208].copy_from_slice(&[220, 0, 0, 0, 4, 0, 0, 0]);
    guest
}

/// A good call, and which of its arguments are pointers or lengths.
const CALLS: &[(&str, &[u64], &[usize])] = &[
    ("args_get", &[0, 8], &[0, 1]),
    ("args_sizes_get", &[0, 8], &[0, 1]),
    ("environ_get", &[0, 8], &[0, 1]),
    ("environ_sizes_get", &[0, 8], &[0, 1]),
    ("clock_res_get", &[0, OUT], &[1]),
    ("clock_time_get", &[0, 0, OUT], &[2]),
    ("fd_fdstat_get", &[FILE, OUT], &[1]),
    ("fd_filestat_get", &[FILE, OUT], &[1]),
    ("fd_pread", &[FILE, 200, 1, 0, OUT], &[1, 2, 4]),
    ("fd_pwrite", &[FILE, 200, 1, 0, OUT], &[1, 2, 4]),
    ("fd_prestat_get", &[ROOT, OUT], &[1]),
    ("fd_prestat_dir_name", &[ROOT, 8, 5], &[1, 2]),
    ("fd_read", &[FILE, 200, 1, OUT], &[1, 2, 3]),
    ("fd_write", &[FILE, 200, 1, OUT], &[1, 2, 3]),
    ("fd_readdir", &[ROOT, 8, 50, 0, OUT], &[1, 2, 4]),
    ("fd_seek", &[FILE, 0, 0, OUT], &[3]),
    ("fd_tell", &[FILE, OUT], &[1]),
    ("path_create_directory", &[ROOT, 110, 3], &[1, 2]),
    ("path_filestat_get", &[ROOT, 0, 120, 4, OUT], &[2, 3, 4]),
    ("path_filestat_set_times", &[ROOT, 0, 120, 4, 0, 0, 0], &[2, 3]),
    ("path_link", &[ROOT, 0, 120, 4, ROOT, 110, 3], &[2, 3, 5, 6]),
    ("path_open", &[ROOT, 0, 110, 3, CREATE | EXCLUSIVE, WRITE, 0, 0, OUT], &[2, 3, 8]),
    ("path_readlink", &[ROOT, 100, 4, 8, 8, OUT], &[1, 2, 3, 4, 5]),
    ("path_rename", &[ROOT, 120, 4, ROOT, 110, 3], &[1, 2, 4, 5]),
    ("path_symlink", &[120, 4, ROOT, 110, 3], &[0, 1, 3, 4]),
    ("path_unlink_file", &[ROOT, 120, 4], &[1, 2]),
    ("poll_oneoff", &[300, 400, 1, OUT], &[0, 1, 2, 3]),
    ("random_get", &[8, 8], &[0, 1]),
];

#[test]
fn each_pointer_and_length_is_checked() {
    for &(name, good, checked) in CALLS {
        let mut guest = prepared();
        let mut call = |args: &[u64]| {
            find("wasi_snapshot_preview1", name).unwrap().call(
                &mut guest.wasi,
                &mut guest.memory,
                args,
            )
        };
        for &position in checked {
            for bad in [MEMORY_SIZE - 1, 1 << 31, u32::MAX.into()] {
                let mut args = good.to_vec();
                args[position] = bad;
                assert_eq!(call(&args), Ok(EFAULT), "{name}{args:?}");
            }
        }
        assert_eq!(call(good), Ok(0), "{name}");
    }
}

#[test]
fn a_faulting_transfer_moves_nothing() {
    let mut guest = prepared();
    let iovecs = guest.iovecs(&[(100, 2), (MEMORY_SIZE - 1, 2)]);
    assert_eq!(call!(guest, fd_write(FILE, iovecs, 2, OUT)), EFAULT);
    assert_eq!(call!(guest, fd_write(FILE, iovecs, 1, MEMORY_SIZE)), EFAULT);
    assert_eq!(call!(guest, fd_read(FILE, iovecs, 1, MEMORY_SIZE)), EFAULT);
    assert_eq!(guest.read(FILE).unwrap(), "text");
}

#[test]
fn repeating_a_buffer_does_not_multiply_the_memory() {
    let mut guest = Guest::new();
    let iovecs = guest.iovecs(&[(0, MEMORY_SIZE); 2000]);
    assert_eq!(call!(guest, fd_write(1, iovecs, 2000, OUT)), 0);
    assert_eq!(guest.u32(OUT), MEMORY_SIZE);
    assert_eq!(guest.stdout.take().len() as u64, MEMORY_SIZE);
}

#[test]
fn extreme_arguments_get_an_error_code() {
    for function in FUNCTIONS.iter().filter(|function| function.returns_errno()) {
        let mut guest = prepared();
        for (fd, extreme) in (0..6).flat_map(|fd| [0, 1, u64::MAX].map(|extreme| (fd, extreme))) {
            let args = function.params().iter().enumerate().map(|param| match param {
                (0, _) => fd,
                (_, Type::I32) => extreme & u64::from(u32::MAX),
                _ => extreme,
            });
            let code = function.call(&mut guest.wasi, &mut [], &args.collect::<Vec<_>>());
            assert!(matches!(code, Ok(0..=ENOTCAPABLE)), "{}: {code:?}", function.name);
        }
    }
}
