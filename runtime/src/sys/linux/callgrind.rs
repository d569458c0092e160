//! Counting instructions, by running under Valgrind's Callgrind.
//!
//! Callgrind writes to two files in memory, which the process under it inherits and reads back: its
//! log, for a thread's running count, and its dumps, for the count at each address.

use crate::sys::arch::valgrind::request;
use rustix::fs::{MemfdFlags, memfd_create};
use std::cell::Cell;
use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};

/// Holds the paths of the log and the dumps.
const FILES: &str = "TARE_CALLGRIND";

const RUNNING_ON_VALGRIND: usize = 0x1001;
const MONITOR_COMMAND: usize = 0x1202;
const DUMP_STATS: usize = (b'C' as usize) << 24 | (b'T' as usize) << 16;
const ZERO_STATS: usize = DUMP_STATS + 1;
const TOGGLE_COLLECT: usize = DUMP_STATS + 2;
const START_INSTRUMENTATION: usize = DUMP_STATS + 4;
const STOP_INSTRUMENTATION: usize = DUMP_STATS + 5;

/// The first keeps the user's own settings out.
const OPTIONS: &str = "--command-line-only=yes -q --tool=callgrind --vgdb=no \
    --instr-atstart=no --collect-atstart=no --combine-dumps=yes \
    --dump-instr=yes --dump-line=no --compress-strings=no --compress-pos=no \
    --separate-recs=1 --skip-direct-rec=no --skip-plt=no \
    --px-default=allregs-at-each-insn --px-file-backed=sp-at-mem-access";

/// glibc's `memmove` and `memset` switch to `rep movsb`, `rep stosb` or non-temporal stores above sizes
/// that depend on the processor and the environment. Callgrind counts a `rep` instruction once for
/// each byte, so that choice can change a count tenfold. These thresholds of 1 GiB keep the vector
/// loops, and replace any tunables of the user's. glibc ignores a name that it does not know.
const TUNABLES: &str = "glibc.cpu.x86_rep_movsb_threshold=0x40000000:\
    glibc.cpu.x86_rep_stosb_threshold=0x40000000:\
    glibc.cpu.x86_non_temporal_threshold=0x40000000:\
    glibc.cpu.x86_memset_non_temporal_threshold=0x40000000";

/// How often counting has been started or stopped. Each time, Callgrind turns every thread's collection off.
static EPOCH: AtomicU64 = AtomicU64::new(1);

/// The epoch in which this thread turned its collection on.
struct Collecting(Cell<u64>);

impl Collecting {
    fn is_on(&self) -> bool {
        self.0.get() == EPOCH.load(Relaxed)
    }
}

impl Drop for Collecting {
    /// Callgrind gives this thread's state to the next one that starts.
    fn drop(&mut self) {
        if self.is_on() {
            request(TOGGLE_COLLECT, 0);
        }
    }
}

thread_local!(static COLLECTING: Collecting = const { Collecting(Cell::new(0)) });

/// The process's connection to the Callgrind that it runs under.
pub struct Callgrind {
    /// With a buffer, so that reading the count leaves the heap as it was.
    log: Mutex<(File, Vec<u8>)>,
    dumps: Mutex<File>,
    is_counting: AtomicBool,
    leaves_out_compiles: AtomicBool,
    /// The instructions of the compiles in the last dump.
    compiling: AtomicU64,
}

/// The instructions that ran at one address.
#[derive(Clone, Debug)]
pub struct Cost {
    /// In generated code its address; elsewhere an offset in a file.
    pub address: usize,
    /// The file and the symbol that it is in, unless it is generated code.
    pub owner: Option<(String, String)>,
    /// How often it ran.
    pub count: u64,
}

impl Callgrind {
    /// Such as `valgrind-3.19.0`. The error says how to get one.
    pub fn version() -> Result<String, String> {
        let output = Command::new("valgrind").arg("--version").output().and_then(|output| {
            match output.status.success() {
                true => Ok(output.stdout),
                false => Err(io::Error::other(output.status.to_string())),
            }
        });
        output.map(|text| String::from_utf8_lossy(&text).trim().into()).map_err(|error| {
            format!(
                "counting instructions needs Valgrind, and `valgrind` did not run ({error}); \
                 install it, on Debian or Ubuntu with `sudo apt-get install valgrind`"
            )
        })
    }

    /// A command that runs `program` under Callgrind, to which its arguments can be added.
    pub fn command(program: impl AsRef<OsStr>) -> io::Result<Command> {
        let file = |name| memfd_create(name, MemfdFlags::CLOEXEC);
        let files = [file("callgrind-log")?, file("callgrind-dumps")?];
        let [log, dumps] =
            files.each_ref().map(|file| format!("/proc/self/fd/{}", file.as_raw_fd()));
        let mut command = Command::new("valgrind");
        command.args(OPTIONS.split_whitespace()).env(FILES, format!("{log} {dumps}"));
        command.env("GLIBC_TUNABLES", TUNABLES);
        // These are older spellings of the tunables of `malloc`.
        for (name, _) in std::env::vars_os() {
            if name.as_encoded_bytes().starts_with(b"MALLOC_") {
                command.env_remove(name);
            }
        }
        command
            .args([format!("--log-file={log}"), format!("--callgrind-out-file={dumps}")])
            .arg(program);
        let inherit = |file: &OwnedFd| rustix::io::fcntl_setfd(file, rustix::io::FdFlags::empty());
        // SAFETY: the closure only makes system calls.
        unsafe { command.pre_exec(move || Ok(files.iter().try_for_each(inherit)?)) };
        Ok(command)
    }

    /// The one that [`command`](Self::command) started this process under, if any.
    #[inline]
    pub fn get() -> Option<&'static Callgrind> {
        static ONE: OnceLock<Option<Callgrind>> = OnceLock::new();
        let connect = || {
            let paths =
                std::env::var(FILES).ok().filter(|_| request(RUNNING_ON_VALGRIND, 0) > 0)?;
            // Nothing else refers to it, so the linker would drop it.
            std::hint::black_box(fixed_hash_seeds as *const ());
            let (log, dumps) = paths.split_once(' ')?;
            let open = |path| File::options().read(true).write(true).open(path).ok();
            Some(Callgrind {
                log: (open(log)?, Vec::with_capacity(1 << 16)).into(),
                dumps: open(dumps)?.into(),
                is_counting: false.into(),
                leaves_out_compiles: false.into(),
                compiling: 0.into(),
            })
        };
        ONE.get_or_init(connect).as_ref()
    }

    /// Starts counting from zero, unless it has started. That makes everything many times slower.
    ///
    /// Only threads that call this are counted. Others, such as the one that waits for signals, run
    /// whenever Valgrind schedules them, so their instructions would not repeat.
    pub fn start(&self) {
        if !self.is_counting.swap(true, Relaxed) {
            request(START_INSTRUMENTATION, 0);
            request(ZERO_STATS, 0);
            EPOCH.fetch_add(1, Relaxed);
        }
        if !COLLECTING.with(Collecting::is_on) {
            COLLECTING.with(|collecting| collecting.0.set(EPOCH.load(Relaxed)));
            request(TOGGLE_COLLECT, 0);
        }
    }

    /// Stops counting. Starting again has all code translated anew.
    pub fn stop(&self) {
        self.is_counting.store(false, Relaxed);
        request(STOP_INSTRUMENTATION, 0);
        EPOCH.fetch_add(1, Relaxed);
    }

    /// This thread's instructions since counting started. Reading it adds a few dozen.
    #[inline]
    pub fn instructions(&self) -> u64 {
        request(TOGGLE_COLLECT, 0);
        let count = self.read_status().expect("Callgrind reports each thread's events");
        request(TOGGLE_COLLECT, 0);
        count
    }

    /// From now on, what runs inside [`compiling`](Self::compiling) is not counted at all.
    pub fn leave_out_compiles(&self) {
        self.leaves_out_compiles.store(true, Relaxed);
    }

    /// Runs a compile for which a program waits, and keeps its instructions apart. Their addresses could
    /// not tell, since the compiler shares `malloc` and `memcpy` with the runtime.
    pub fn compiling<T>(work: impl FnOnce() -> T) -> T {
        let counting = Callgrind::get().filter(|_| COLLECTING.with(Collecting::is_on));
        let Some(callgrind) = counting else { return work() };
        if callgrind.leaves_out_compiles.load(Relaxed) {
            request(TOGGLE_COLLECT, 0);
            let result = work();
            request(TOGGLE_COLLECT, 0);
            return result;
        }
        let (mut work, mut result) = (Some(work), None);
        tare_compiling(&mut || result = work.take().map(|work| work()));
        result.expect("the work has run")
    }

    /// How many of the last [`costs`](Self::costs) were inside [`compiling`](Self::compiling).
    pub fn spent_compiling(&self) -> u64 {
        self.compiling.load(Relaxed)
    }

    /// The status is what Callgrind's own `callgrind_control` reads.
    #[inline(never)]
    fn read_status(&self) -> Option<u64> {
        let (log, text) = &mut *self.log.lock().ok()?;
        request(MONITOR_COMMAND, c"status internal".as_ptr() as usize);
        text.clear();
        log.read_to_end(text).and_then(|_| log.set_len(0)).ok()?;
        let mut lines =
            text.split(|&byte| byte == b'\n').filter_map(|line| str::from_utf8(line).ok());
        let thread = lines.find_map(|line| line.strip_prefix("current-tid: "))?;
        lines
            .find_map(|line| {
                line.strip_prefix("events-")?.strip_prefix(thread)?.strip_prefix(": ")
            })?
            .trim()
            .parse()
            .ok()
    }

    /// Stops counting, and gives all that was counted.
    pub fn costs(&self) -> io::Result<Vec<Cost>> {
        request(DUMP_STATS, 0);
        self.stop();
        let mut dump = Vec::new();
        self.dumps.lock().expect("nothing panics while reading").read_to_end(&mut dump)?;
        let (costs, compiling) = parse(&String::from_utf8_lossy(&dump));
        self.compiling.store(compiling, Relaxed);
        Ok(costs)
    }
}

/// The dump gives the inclusive cost of the calls to this function. Reading the count before and after
/// each compile would be far slower: the status lists Callgrind's whole call stack, which grows with
/// every switch between the guest's stack and ours.
#[unsafe(no_mangle)]
#[inline(never)]
fn tare_compiling(work: &mut dyn FnMut()) {
    work();
    // Without this, the call would become a jump.
    std::hint::black_box(());
}

/// By this name, Valgrind runs it in place of the C library's `getrandom`. Rust's hash tables take
/// their seeds from there, and the order of a table changes the counts of all that uses it.
#[unsafe(export_name = "_vgr00000ZU_libcZdsoZa_getrandom")]
unsafe extern "C" fn fixed_hash_seeds(buffer: *mut u8, length: usize, flags: u32) -> isize {
    // SAFETY: as with `getrandom`, the caller gives room for `length` bytes.
    unsafe {
        if flags != libc::GRND_INSECURE {
            return libc::syscall(libc::SYS_getrandom, buffer, length, flags) as isize;
        }
        buffer.write_bytes(1, length);
    }
    length as isize
}

/// Callgrind's format, uncompressed. The line after `calls=` is a callee's cost, and not its own.
/// Also gives the cost of all calls to [`tare_compiling`].
fn parse(dump: &str) -> (Vec<Cost>, u64) {
    let (mut callee, mut compiling) = ("", 0);

    let (mut costs, mut file, mut symbol, mut lines) = (Vec::new(), "", "", dump.lines());
    while let Some(line) = lines.next() {
        match line.split_once('=') {
            Some(("ob", name)) => file = name,
            Some(("fn", name)) => symbol = name,
            Some(("cfn", name)) => callee = name,
            Some(("calls", _)) => {
                let line = lines.next().filter(|_| callee == "tare_compiling");
                let count = line.and_then(|line| line.split_once(' ')?.1.trim().parse().ok());
                compiling += count.unwrap_or(0);
            }

            _ => costs.extend(line.strip_prefix("0x").and_then(|line| {
                let (address, count) = line.split_once(' ')?;
                Some(Cost {
                    address: usize::from_str_radix(address, 16).ok()?,
                    owner: (file != "???").then(|| (file.into(), symbol.into())),
                    count: count.trim().parse().ok()?,
                })
            })),
        }
    }
    (costs, compiling)
}

#[test]
fn a_callees_cost_is_not_the_callers() {
    let dump = "events: Ir\nob=/bin/x\nfn=a=b\n0x10 3\ncob=???\ncfn=0x7f\ncalls=1 0x7f\n0x10 50\n\nob=???\nfn=0x7f\n0x7f 50\n";
    let costs: Vec<_> =
        parse(dump).0.into_iter().map(|cost| (cost.address, cost.owner, cost.count)).collect();
    assert_eq!(costs, [(0x10, Some(("/bin/x".into(), "a=b".into())), 3), (0x7f, None, 50)]);
}

#[test]
fn compiling_is_the_sum_of_the_calls_to_its_marker() {
    let call = |callee, cost| format!("cfn={callee}\ncalls=2 0x7f\n0x10 {cost}\n");
    let calls = [call("tare_compiling", 50), call("other", 9), call("tare_compiling", 7)];
    assert_eq!(parse(&format!("fn=a\n0x10 3\n{}", calls.concat())).1, 57);
}
