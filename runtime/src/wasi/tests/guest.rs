//! A pretend program: a memory, one preopened folder, and WASI's numbers written out again.

use std::path::PathBuf;

use tempfile::TempDir;

use crate::wasi::memory::field;
use crate::wasi::{Capture, Config, Input, Output, Stop, Wasi, find};

pub struct Guest {
    pub wasi: Wasi,
    pub memory: Vec<u8>,
    pub stdout: Capture,
    /// Holds `inside`, which is preopened, and whatever a test puts beside it.
    pub outside: TempDir,
    free: usize,
}

pub const MEMORY_SIZE: u64 = 1 << 16;
/// An address kept free for results.
pub const OUT: u64 = 0;
/// The preopened folder.
pub const ROOT: u64 = 3;

pub const READ: u64 = 1 << 1;
pub const WRITE: u64 = 1 << 6;
pub const CREATE: u64 = 1;
pub const DIRECTORY: u64 = 2;
pub const EXCLUSIVE: u64 = 4;
pub const TRUNCATE: u64 = 8;
pub const FOLLOW: u64 = 1;

pub const EAGAIN: u32 = 6;
pub const EBADF: u32 = 8;
pub const EEXIST: u32 = 20;
pub const EFAULT: u32 = 21;
pub const EINVAL: u32 = 28;
pub const EISDIR: u32 = 31;
pub const ELOOP: u32 = 32;
pub const ENAMETOOLONG: u32 = 37;
pub const ENOENT: u32 = 44;
pub const ENOTDIR: u32 = 54;
pub const ENOTEMPTY: u32 = 55;
pub const ENOTSOCK: u32 = 57;
pub const ENOTSUP: u32 = 58;
pub const ESPIPE: u32 = 70;
pub const ENOTCAPABLE: u32 = 76;

/// An argument, or for text its address and length.
#[derive(Clone, Copy)]
pub enum Arg<'a> {
    Number(u64),
    Text(&'a str),
}

impl From<u64> for Arg<'_> {
    fn from(number: u64) -> Self {
        Self::Number(number)
    }
}

impl<'a> From<&'a str> for Arg<'a> {
    fn from(text: &'a str) -> Self {
        Self::Text(text)
    }
}

/// `call!(guest, path_unlink_file(ROOT, "name"))` is the call's error code.
macro_rules! call {
    ($guest:expr, $name:ident($($arg:expr),*)) => {
        $guest.call(stringify!($name), &[$(Arg::from($arg)),*]).expect("the call returns")
    };
}
pub(super) use call;

impl Guest {
    pub fn new() -> Self {
        Self::with(Config::default())
    }

    pub fn with(config: Config) -> Self {
        let outside = TempDir::new().unwrap();
        let inside = outside.path().join("inside");
        std::fs::create_dir(&inside).unwrap();
        let stdout = Capture::default();
        let config = Config {
            dirs: vec![(inside, "/data".into())],
            stdin: Input::Bytes(Default::default()),
            stdout: Output::Capture(stdout.clone()),
            stderr: Output::Capture(Capture::default()),
            ..config
        };
        let wasi = Wasi::new(&config).unwrap();
        Self { wasi, memory: vec![0; MEMORY_SIZE as usize], stdout, outside, free: 1024 }
    }

    /// The host's path for `name` in the preopened folder.
    pub fn host(&self, name: &str) -> PathBuf {
        self.outside.path().join("inside").join(name)
    }

    pub fn call(&mut self, name: &str, args: &[Arg]) -> Result<u32, Stop> {
        let mut words = Vec::new();
        for arg in args {
            match *arg {
                Arg::Number(number) => words.push(number),
                Arg::Text(text) => words.extend([self.put(text.as_bytes()), text.len() as u64]),
            }
        }
        find("wasi_snapshot_preview1", name).unwrap().call(&mut self.wasi, &mut self.memory, &words)
    }

    pub fn put(&mut self, bytes: &[u8]) -> u64 {
        let at = self.free;
        self.memory[at..][..bytes.len()].copy_from_slice(bytes);
        self.free += bytes.len();
        at as u64
    }

    pub fn iovecs(&mut self, buffers: &[(u64, u64)]) -> u64 {
        let bytes: Vec<_> =
            buffers.iter().flat_map(|(at, len)| (at | len << 32).to_le_bytes()).collect();
        self.put(&bytes)
    }

    pub fn bytes(&self, at: u64, len: u64) -> &[u8] {
        &self.memory[at as usize..][..len as usize]
    }

    pub fn u32(&self, at: u64) -> u64 {
        u32::from_le_bytes(field(&self.memory, at as usize)).into()
    }

    pub fn u64(&self, at: u64) -> u64 {
        u64::from_le_bytes(field(&self.memory, at as usize))
    }

    pub fn open(&mut self, path: &str, how: u64, rights: u64) -> Result<u64, u32> {
        let code = call!(self, path_open(ROOT, FOLLOW, path, how, rights, 0, 0, OUT));
        self.result(code)
    }

    pub fn write(&mut self, fd: u64, text: &str) -> Result<u64, u32> {
        let at = self.put(text.as_bytes());
        let iovecs = self.iovecs(&[(at, text.len() as u64)]);
        let code = call!(self, fd_write(fd, iovecs, 1, OUT));
        self.result(code)
    }

    pub fn read(&mut self, fd: u64) -> Result<String, u32> {
        let at = self.put(&[0; 64]);
        let iovecs = self.iovecs(&[(at, 64)]);
        let code = call!(self, fd_read(fd, iovecs, 1, OUT));
        Ok(String::from_utf8(self.bytes(at, self.result(code)?).to_vec()).unwrap())
    }

    fn result(&self, code: u32) -> Result<u64, u32> {
        if code == 0 { Ok(self.u32(OUT)) } else { Err(code) }
    }
}

pub fn config(args: &[&str], env: &[(&str, &str)]) -> Config {
    let env = env.iter().map(|&(name, value)| (name.into(), value.into())).collect();
    Config { args: args.iter().map(Into::into).collect(), env, ..Config::default() }
}
