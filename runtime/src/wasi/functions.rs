//! The table of calls.

use super::errno::{self, Result, Stop};
use super::memory::Memory;
use super::state::Wasi;
use super::unstable;
use super::{clocks, files, listing, metadata, open, paths, poll, process, sockets, transfer};

/// The function that an import names, in preview 1 or in its forerunner.
pub fn find(module: &str, name: &str) -> Option<&'static Function> {
    let changed: &[Function] = match module {
        "wasi_snapshot_preview1" => &[],
        "wasi_unstable" if name != "sock_accept" => &UNSTABLE,
        _ => return None,
    };
    changed.iter().chain(&FUNCTIONS).find(|function| function.name == name)
}

/// One function of WASI.
#[derive(Debug)]
pub struct Function {
    name: &'static str,
    params: &'static [Word],
    body: fn(&mut Wasi, &mut Memory, &[u64]) -> Result,
}

/// The WebAssembly type of a parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Word {
    /// An `i32`.
    I32,
    /// An `i64`.
    I64,
}

impl Function {
    /// The types of its parameters.
    pub fn params(&self) -> &'static [Word] {
        self.params
    }

    /// Whether it returns an `i32` error code, as all but `proc_exit` do.
    pub fn returns_errno(&self) -> bool {
        self.name != "proc_exit"
    }

    /// Runs it, and returns WASI's error code: 0 for success. Pointers are offsets into `memory`.
    ///
    /// # Panics
    ///
    /// If there is not one argument for each of [`Function::params`].
    pub fn call(&self, wasi: &mut Wasi, memory: &mut [u8], args: &[u64]) -> Result<u32, Stop> {
        assert_eq!(args.len(), self.params.len(), "the number of arguments to {}", self.name);
        errno::code((self.body)(wasi, &mut Memory::new(memory), args))
    }
}

/// A row calls the Rust function of its name, so the compiler checks the two signatures agree.
macro_rules! table {
    ($($name:ident($($word:ident),*) => $module:ident,)*) => {
        [$(Function {
            name: stringify!($name),
            params: &[$(Word::$word),*],
            body: |wasi, memory, _args| {
                let mut _rest = _args.iter().copied();
                $module::$name(wasi, memory, $(table!(@$word _rest.next().expect("counted"))),*)
            },
        }),*]
    };
    (@I32 $arg:expr) => { $arg as u32 };
    (@I64 $arg:expr) => { $arg };
}

static UNSTABLE: [Function; 4] = table! {
    fd_filestat_get(I32, I32) => unstable,
    fd_seek(I32, I64, I32, I32) => unstable,
    path_filestat_get(I32, I32, I32, I32, I32) => unstable,
    poll_oneoff(I32, I32, I32, I32) => unstable,
};

pub(super) static FUNCTIONS: [Function; 46] = table! {
    args_get(I32, I32) => process,
    args_sizes_get(I32, I32) => process,
    clock_res_get(I32, I32) => clocks,
    clock_time_get(I32, I64, I32) => clocks,
    environ_get(I32, I32) => process,
    environ_sizes_get(I32, I32) => process,
    fd_advise(I32, I64, I64, I32) => files,
    fd_allocate(I32, I64, I64) => files,
    fd_close(I32) => files,
    fd_datasync(I32) => files,
    fd_fdstat_get(I32, I32) => files,
    fd_fdstat_set_flags(I32, I32) => files,
    fd_fdstat_set_rights(I32, I64, I64) => files,
    fd_filestat_get(I32, I32) => metadata,
    fd_filestat_set_size(I32, I64) => files,
    fd_filestat_set_times(I32, I64, I64, I32) => metadata,
    fd_pread(I32, I32, I32, I64, I32) => transfer,
    fd_prestat_dir_name(I32, I32, I32) => open,
    fd_prestat_get(I32, I32) => open,
    fd_pwrite(I32, I32, I32, I64, I32) => transfer,
    fd_read(I32, I32, I32, I32) => transfer,
    fd_readdir(I32, I32, I32, I64, I32) => listing,
    fd_renumber(I32, I32) => files,
    fd_seek(I32, I64, I32, I32) => files,
    fd_sync(I32) => files,
    fd_tell(I32, I32) => files,
    fd_write(I32, I32, I32, I32) => transfer,
    path_create_directory(I32, I32, I32) => paths,
    path_filestat_get(I32, I32, I32, I32, I32) => metadata,
    path_filestat_set_times(I32, I32, I32, I32, I64, I64, I32) => metadata,
    path_link(I32, I32, I32, I32, I32, I32, I32) => paths,
    path_open(I32, I32, I32, I32, I32, I64, I64, I32, I32) => open,
    path_readlink(I32, I32, I32, I32, I32, I32) => paths,
    path_remove_directory(I32, I32, I32) => paths,
    path_rename(I32, I32, I32, I32, I32, I32) => paths,
    path_symlink(I32, I32, I32, I32, I32) => paths,
    path_unlink_file(I32, I32, I32) => paths,
    poll_oneoff(I32, I32, I32, I32) => poll,
    proc_exit(I32) => process,
    proc_raise(I32) => process,
    random_get(I32, I32) => process,
    sched_yield() => process,
    sock_accept(I32, I32, I32) => sockets,
    sock_recv(I32, I32, I32, I32, I32, I32) => sockets,
    sock_send(I32, I32, I32, I32, I32) => sockets,
    sock_shutdown(I32, I32) => sockets,
};
