//! WASI's rights: the bits of a descriptor that say which calls it accepts.

pub type Rights = u64;

pub const FD_DATASYNC: Rights = 1 << 0;
pub const FD_READ: Rights = 1 << 1;
pub const FD_SEEK: Rights = 1 << 2;
pub const FD_FDSTAT_SET_FLAGS: Rights = 1 << 3;
pub const FD_SYNC: Rights = 1 << 4;
pub const FD_TELL: Rights = 1 << 5;
pub const FD_WRITE: Rights = 1 << 6;
pub const FD_ADVISE: Rights = 1 << 7;
pub const FD_ALLOCATE: Rights = 1 << 8;
pub const PATH_CREATE_DIRECTORY: Rights = 1 << 9;
pub const PATH_CREATE_FILE: Rights = 1 << 10;
pub const PATH_LINK_SOURCE: Rights = 1 << 11;
pub const PATH_LINK_TARGET: Rights = 1 << 12;
pub const PATH_OPEN: Rights = 1 << 13;
pub const FD_READDIR: Rights = 1 << 14;
pub const PATH_READLINK: Rights = 1 << 15;
pub const PATH_RENAME_SOURCE: Rights = 1 << 16;
pub const PATH_RENAME_TARGET: Rights = 1 << 17;
pub const PATH_FILESTAT_GET: Rights = 1 << 18;
pub const PATH_FILESTAT_SET_SIZE: Rights = 1 << 19;
pub const PATH_FILESTAT_SET_TIMES: Rights = 1 << 20;
pub const FD_FILESTAT_GET: Rights = 1 << 21;
pub const FD_FILESTAT_SET_SIZE: Rights = 1 << 22;
pub const FD_FILESTAT_SET_TIMES: Rights = 1 << 23;
pub const PATH_SYMLINK: Rights = 1 << 24;
pub const PATH_REMOVE_DIRECTORY: Rights = 1 << 25;
pub const PATH_UNLINK_FILE: Rights = 1 << 26;
pub const POLL_FD_READWRITE: Rights = 1 << 27;

/// Every right but those of sockets.
pub const ALL: Rights = (1 << 28) - 1;

const ONLY_FILES: Rights = FD_READ
    | FD_WRITE
    | FD_SEEK
    | FD_TELL
    | FD_ADVISE
    | FD_ALLOCATE
    | FD_FILESTAT_SET_SIZE
    | POLL_FD_READWRITE;

/// The rights that every standard stream has. A stream may lead to a file that the program was never
/// given, such as a log, so none of these can change what that file holds.
pub const STREAM: Rights = FD_TELL
    | FD_ADVISE
    | FD_DATASYNC
    | FD_SYNC
    | FD_FDSTAT_SET_FLAGS
    | FD_FILESTAT_GET
    | POLL_FD_READWRITE;

/// The rights that apply to a file.
pub const FILE: Rights = ONLY_FILES | STREAM | FD_FILESTAT_SET_TIMES;

/// The rights that apply to a directory.
pub const DIRECTORY: Rights = ALL & !ONLY_FILES;
