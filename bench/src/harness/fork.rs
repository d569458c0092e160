//! Runs a benchmark's cases in a child process, called a *fork* as in JMH.
//!
//! The fork is started with the same command line plus [`FORK_FLAG`], so it builds the same suite,
//! including any passes from outside this repository. Parent and fork exchange JSON lines over a
//! socket, which the fork receives as its standard input. A pass or a program that prints therefore
//! cannot corrupt the messages.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::SystemTime;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tare_report::{Kind, Report};
use tare_runtime::sys::Child;

use super::Suite;
use super::clock::is_counting;

use super::worker::{Iteration, Local, Request, Worker};
use crate::{Error, Profiler, keep_freed_memory};

/// The long option that makes a command line a fork's. Its value is the fork's seed.
pub const FORK_FLAG: &str = "as-fork";

/// The version of the messages. Two builds can be measured against each other only if they have the
/// same one.
const PROTOCOL: u32 = 1;

/// How to start a fork.
#[derive(Clone, Debug)]
pub struct ForkCommand {
    program: PathBuf,
    built: SystemTime,
    args: Vec<OsString>,
}

impl ForkCommand {
    /// This binary, with this command line.
    pub fn of_this_process() -> Result<Self, Error> {
        let program = std::env::current_exe();
        Self::of_other_build(&program.map_err(|error| Error::file("this binary".as_ref(), error))?)
    }

    /// Another binary, with this command line.
    pub fn of_other_build(program: &Path) -> Result<Self, Error> {
        let found = program.canonicalize().and_then(|path| Ok((modified(&path)?, path)));
        let (built, program) = found.map_err(|error| Error::file(program, error))?;
        // A label is of no use to a fork, and an older build would refuse it.
        let (mut args, mut words) = (vec![], std::env::args_os().skip(1));
        while let Some(word) = words.next() {
            match word.as_encoded_bytes() {
                b"--" => args.extend([word].into_iter().chain(&mut words)),
                b"--label" => drop(words.next()),
                other if other.starts_with(b"--label=") => {}
                _ => args.push(word),
            }
        }
        Ok(Self { program, built, args })
    }

    /// Adds an option to the fork's command line.
    pub fn add_option(&mut self, option: OsString) {
        let end = self.args.iter().take_while(|&arg| arg != "--").count();
        self.args.insert(end, option);
    }

    fn fault(&self, fault: String) -> Error {
        Error::Refused(format!("the fork {} {fault}", self.program.display()))
    }
}

fn modified(path: &Path) -> io::Result<SystemTime> {
    path.metadata()?.modified()
}

/// What the parent asks: some iterations, or with `None`, the suite's next part.
type Question<R> = Option<R>;

#[derive(Serialize, Deserialize)]
enum Reply {
    Speaks(u32),
    Outline(Box<Report>),
    Iterations(Vec<Iteration>),
    Failed(String),
}

/// The parent's handle on a fork. The fork is killed when this is dropped, or when the parent ends.
pub(super) struct Fork<'a> {
    command: &'a ForkCommand,
    child: Child,
    channel: Channel,
    /// The fork's standard error. It is shown only if the fork dies, since it otherwise repeats the
    /// parent's warnings.
    log: File,
}

impl<'a> Fork<'a> {
    pub fn start(command: &'a ForkCommand, seed: u32) -> Result<Self, Error> {
        Self::spawn(command, Ok(tare_runtime::sys::command_for(&command.program)), seed)
    }

    /// Starts the fork that counts instructions. Its seed is fixed, since code placement does not
    /// affect a count.
    pub fn start_counting(command: &'a ForkCommand) -> Result<Self, Error> {
        Self::spawn(command, tare_runtime::sys::Callgrind::command(&command.program), 0)
    }

    fn spawn(
        command: &'a ForkCommand,
        process: io::Result<Command>,
        seed: u32,
    ) -> Result<Self, Error> {
        if modified(&command.program).ok() != Some(command.built) {
            return Err(command.fault("was rebuilt while it was being measured".into()));
        }
        let mut seeded = command.clone();
        seeded.add_option(format!("--{FORK_FLAG}={seed}").into());
        let spawn = || {
            let (ours, theirs) = UnixStream::pair()?;
            let log = tempfile::tempfile()?;
            let mut process = process?;
            process
                .args(seeded.args)
                .stdin(OwnedFd::from(theirs))
                .stdout(Stdio::null())
                .stderr(log.try_clone()?);
            io::Result::Ok(Self {
                command,
                child: Child::spawn(&mut process)?,
                channel: Channel::new(ours),
                log,
            })
        };
        spawn().map_err(|error| command.fault(format!("did not start: {error}")))
    }

    fn reply(&mut self) -> Result<Reply, Error> {
        match self.channel.receive() {
            Ok(Some(Reply::Failed(message))) => Err(Error::Refused(message)),
            Ok(Some(reply)) => Ok(reply),
            Err(error) if error.kind() == io::ErrorKind::InvalidData => Err(self.not_understood()),
            Ok(None) | Err(_) => Err(self.ended()),
        }
    }

    fn read_outline(&mut self) -> Result<Report, Error> {
        let Reply::Outline(outline) = self.reply()? else { return Err(self.not_understood()) };
        Ok(*outline)
    }

    fn ended(&mut self) -> Error {
        let status = self.child.wait().map_or_else(|e| e.to_string(), |status| status.to_string());
        let said = crate::error::last_words_in(&mut self.log);
        self.command.fault(format!("ended without an answer ({status}){said}"))
    }

    fn not_understood(&self) -> Error {
        let advice = "save each build's result with `-o`, and use `bench compare`";
        self.command.fault(format!("speaks another protocol; {advice}"))
    }
}

impl Worker for Fork<'_> {
    fn pin(&mut self, core: usize) {
        let mut cores = rustix::thread::CpuSet::new();
        cores.set(core);
        // If pinning fails, the only effect is a wider confidence interval.
        let _ = rustix::thread::sched_setaffinity(Some(self.child.pid()), &cores);
    }

    fn outline(&mut self) -> Result<Report, Error> {
        let Reply::Speaks(PROTOCOL) = self.reply()? else { return Err(self.not_understood()) };
        self.read_outline()
    }

    fn next_part(&mut self) -> Result<Report, Error> {
        self.channel.send(&Question::<Request>::None).map_err(|_| self.ended())?;
        self.read_outline()
    }

    fn run(&mut self, request: &Request) -> Result<Vec<Iteration>, Error> {
        self.channel.send(request).map_err(|_| self.ended())?;
        match self.reply()? {
            Reply::Iterations(all) if all.len() == request.cases.len() => Ok(all),
            _ => Err(self.not_understood()),
        }
    }
}

impl Drop for Fork<'_> {
    fn drop(&mut self) {
        // A fork has nothing to clean up, and may be in the middle of a long set-up.
        self.child.kill();
    }
}

/// The fork's main loop: builds the suite, and answers requests until the parent closes the socket.
pub(super) fn serve(
    suite: impl FnOnce() -> Result<Suite, Error>,
    profilers: &mut [Box<dyn Profiler>],
) -> Result<(), Error> {
    let answer = || {
        let mut channel = Channel::new(io::stdin().as_fd().try_clone_to_owned()?.into());
        // Standard input is replaced, so that a program under test cannot read the parent's
        // requests.
        rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
        channel.send(&Reply::Speaks(PROTOCOL))?;
        keep_freed_memory();
        let suite = match suite() {
            Ok(suite) => suite,
            Err(error) => return channel.send(&Reply::Failed(error.to_string())),
        };
        channel.send(&Reply::Outline(Box::new(suite.outline.clone())))?;
        let needs_new_heap =
            is_counting() && matches!(suite.outline.kind, Kind::Passes | Kind::Payoff | Kind::Run);
        let mut worker = Local::new(suite, profilers);
        while let Some(question) = channel.receive::<Question<Request>>()? {
            let failed = |error: Error| Reply::Failed(error.to_string());
            let Some(request) = question else {
                channel
                    .send(&worker.next_part().map(Box::new).map_or_else(failed, Reply::Outline))?;
                continue;
            };

            let mut answer =
                || channel.send(&worker.run(&request).map_or_else(failed, Reply::Iterations));
            if needs_new_heap { crate::allocator::on_empty_heap(&mut answer)?? } else { answer()? }
        }
        Ok(())
    };
    answer().map_err(|error| Error::Refused(format!("a fork cannot reach its parent: {error}")))
}

struct Channel(BufReader<UnixStream>);

impl Channel {
    fn new(socket: UnixStream) -> Self {
        Self(BufReader::new(socket))
    }

    fn send(&mut self, message: &impl Serialize) -> io::Result<()> {
        let mut line = serde_json::to_vec(message)?;
        line.push(b'\n');
        self.0.get_mut().write_all(&line)
    }

    /// Gives `None` once the other end has closed the socket.
    fn receive<T: DeserializeOwned>(&mut self) -> io::Result<Option<T>> {
        let mut line = String::new();
        self.0.read_line(&mut line)?;
        line.ends_with('\n').then(|| Ok(serde_json::from_str(&line)?)).transpose()
    }
}
