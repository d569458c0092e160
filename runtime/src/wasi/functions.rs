//! The table of WASI functions, in which imports are looked up. Each signature is derived from the
//! Rust function's parameter types.

use std::sync::LazyLock;

use tare_ir::Type;

use super::call::{Args, Call, Param};
use super::errno::{self, Result, Stop};
use super::memory::Memory;
use super::state::Wasi;
use super::unstable;
use super::{clocks, files, listing, metadata, open, paths, poll, process, sockets, transfer};

/// The function that an import names, in preview 1 or in its forerunner.
pub fn find(module: &str, name: &str) -> Option<&'static Function> {
    let changed: &[Function] = match module {
        "wasi_snapshot_preview1" => &[],
        "wasi_unstable" if name != "sock_accept" => &*UNSTABLE,
        _ => return None,
    };
    changed.iter().chain(&*FUNCTIONS).find(|function| function.name == name)
}

/// One function of WASI.
pub struct Function {
    pub(super) name: &'static str,
    params: Vec<Type>,
    body: Box<Body>,
}

type Body = dyn Fn(&mut Call, &mut Args) -> Result + Send + Sync;

impl Function {
    /// The types of its parameters.
    pub fn params(&self) -> &[Type] {
        &self.params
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
        let mut args = args.iter();
        let mut next = |_| *args.next().expect("they were counted");
        errno::code((self.body)(&mut Call { wasi, memory: Memory::new(memory) }, &mut next))
    }
}

/// A Rust function that takes these [`Param`]s. They give the import its signature.
trait Implementation<Params> {
    fn named(self, name: &'static str) -> Function;
}

macro_rules! arities {
    ($(($($param:ident),*))*) => {$(
        impl<T, $($param: Param),*> Implementation<($($param,)*)> for T
        where
            T: Fn(&mut Call, $($param),*) -> Result + Send + Sync + 'static,
        {
            fn named(self, name: &'static str) -> Function {
                let params = <[Vec<Type>]>::concat(&[$(words::<$param>()),*]);
                let body = move |call: &mut Call, _args: &mut Args| self(call, $($param::read(_args)),*);
                Function { name, params, body: Box::new(body) }
            }
        }
    )*};
}

arities! { () (A) (A, B) (A, B, C) (A, B, C, D) (A, B, C, D, E) }

/// The arguments that a parameter reads.
fn words<P: Param>() -> Vec<Type> {
    let mut words = Vec::new();
    P::read(&mut |word| {
        words.push(word);
        0
    });
    words
}

/// An import has the name of the Rust function that implements it.
macro_rules! table {
    ($($module:ident: $($name:ident),*;)*) => {
        LazyLock::new(|| [$($($module::$name.named(stringify!($name)),)*)*])
    };
}

static UNSTABLE: LazyLock<[Function; 4]> = table! {
    unstable: fd_filestat_get, fd_seek, path_filestat_get, poll_oneoff;
};

pub(super) static FUNCTIONS: LazyLock<[Function; 46]> = table! {
    clocks: clock_res_get, clock_time_get;
    files: fd_advise, fd_allocate, fd_close, fd_datasync, fd_fdstat_get, fd_fdstat_set_flags,
        fd_fdstat_set_rights, fd_filestat_set_size, fd_renumber, fd_seek, fd_sync, fd_tell;
    listing: fd_readdir;
    metadata: fd_filestat_get, fd_filestat_set_times, path_filestat_get, path_filestat_set_times;
    open: fd_prestat_dir_name, fd_prestat_get, path_open;
    paths: path_create_directory, path_link, path_readlink, path_remove_directory, path_rename,
        path_symlink, path_unlink_file;
    poll: poll_oneoff;
    process: args_get, args_sizes_get, environ_get, environ_sizes_get, proc_exit, proc_raise,
        random_get, sched_yield;
    sockets: sock_accept, sock_recv, sock_send, sock_shutdown;
    transfer: fd_pread, fd_pwrite, fd_read, fd_write;
};
