//! The errors of WASI calls. The calls use the host's `errno` values internally, and each is
//! translated to WASI's number when the call returns.

use std::io::{self, ErrorKind};

pub use rustix::io::Errno;

pub type Result<T = (), E = Failure> = std::result::Result<T, E>;

/// Why a call ends the program instead of returning to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// The program called `proc_exit` with this status.
    Exit(u32),
    /// Nobody reads its standard output or error any more: a native program would get `SIGPIPE`.
    BrokenPipe,
    /// A blocked call got a signal while the flag of [`Config::interrupt`](super::Config::interrupt)
    /// was set.
    Interrupted,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Failure {
    Errno(Errno),
    /// A path leads outside its directory, or a right was given up. The host has no such code.
    NotCapable,
    Stop(Stop),
}

/// The number that the guest sees for `result`, unless it must stop.
pub fn code(result: Result) -> Result<u32, Stop> {
    match result {
        Ok(()) => Ok(0),
        Err(Failure::Errno(errno)) => Ok(number(errno)),
        Err(Failure::NotCapable) => Ok(NOT_CAPABLE),
        Err(Failure::Stop(stop)) => Err(stop),
    }
}

fn number(errno: Errno) -> u32 {
    match IN_WASI_ORDER.iter().position(|&known| known == errno) {
        Some(index) => index as u32 + 1,
        None => number(Errno::IO),
    }
}

const NOT_CAPABLE: u32 = 76;

/// WASI's codes 1 to 75, five to a row.
#[rustfmt::skip]
const IN_WASI_ORDER: [Errno; 75] = [
    Errno::TOOBIG, Errno::ACCESS, Errno::ADDRINUSE, Errno::ADDRNOTAVAIL, Errno::AFNOSUPPORT,
    Errno::AGAIN, Errno::ALREADY, Errno::BADF, Errno::BADMSG, Errno::BUSY,
    Errno::CANCELED, Errno::CHILD, Errno::CONNABORTED, Errno::CONNREFUSED, Errno::CONNRESET,
    Errno::DEADLK, Errno::DESTADDRREQ, Errno::DOM, Errno::DQUOT, Errno::EXIST,
    Errno::FAULT, Errno::FBIG, Errno::HOSTUNREACH, Errno::IDRM, Errno::ILSEQ,
    Errno::INPROGRESS, Errno::INTR, Errno::INVAL, Errno::IO, Errno::ISCONN,
    Errno::ISDIR, Errno::LOOP, Errno::MFILE, Errno::MLINK, Errno::MSGSIZE,
    Errno::MULTIHOP, Errno::NAMETOOLONG, Errno::NETDOWN, Errno::NETRESET, Errno::NETUNREACH,
    Errno::NFILE, Errno::NOBUFS, Errno::NODEV, Errno::NOENT, Errno::NOEXEC,
    Errno::NOLCK, Errno::NOLINK, Errno::NOMEM, Errno::NOMSG, Errno::NOPROTOOPT,
    Errno::NOSPC, Errno::NOSYS, Errno::NOTCONN, Errno::NOTDIR, Errno::NOTEMPTY,
    Errno::NOTRECOVERABLE, Errno::NOTSOCK, Errno::NOTSUP, Errno::NOTTY, Errno::NXIO,
    Errno::OVERFLOW, Errno::OWNERDEAD, Errno::PERM, Errno::PIPE, Errno::PROTO,
    Errno::PROTONOSUPPORT, Errno::PROTOTYPE, Errno::RANGE, Errno::ROFS, Errno::SPIPE,
    Errno::SRCH, Errno::STALE, Errno::TIMEDOUT, Errno::TXTBSY, Errno::XDEV,
];

impl From<Errno> for Failure {
    fn from(errno: Errno) -> Self {
        Self::Errno(errno)
    }
}

impl From<Stop> for Failure {
    fn from(stop: Stop) -> Self {
        Self::Stop(stop)
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        match (Errno::from_io_error(&error), error.kind()) {
            (Some(errno), _) => errno.into(),
            // How cap-std reports an escape: a denial that did not come from the system.
            (None, ErrorKind::PermissionDenied) => Self::NotCapable,
            (None, ErrorKind::NotFound) => Errno::NOENT.into(),
            (None, ErrorKind::InvalidInput) => Errno::INVAL.into(),
            (None, ErrorKind::OutOfMemory) => Errno::NOMEM.into(),
            (None, _) => Errno::IO.into(),
        }
    }
}
