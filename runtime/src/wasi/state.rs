//! The WASI state of one running program, and its construction from a `Config`.

use std::ffi::OsString;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use super::config::Config;
use super::descriptors::{Descriptor, Table};
use super::interrupt::Interrupt;
use super::virtual_clock::VirtualClock;
use crate::sys::Callgrind;

/// One program's arguments, environment and open files. Dropping it closes the files.
#[derive(Debug)]
pub struct Wasi {
    pub(super) args: Vec<OsString>,
    /// As `KEY=value`.
    pub(super) env: Vec<OsString>,
    pub(super) table: Table,
    pub(super) interrupt: Interrupt,
    /// These stand in for the system's clocks and its random source.
    pub(super) clock: Option<VirtualClock>,
    pub(super) random: Option<fastrand::Rng>,
}

impl Wasi {
    /// Opens the folders that `config` names, as descriptors 3 and up.
    pub fn new(config: &Config) -> Result<Self, SetupError> {
        let args = config.args.clone();
        let mut env = Vec::new();
        for (index, entry) in config.env.iter().enumerate() {
            if config.env[index + 1..].iter().all(|later| later.0 != entry.0) {
                env.push(variable(entry)?);
            }
        }
        if let Some(text) = args.iter().chain(&env).find(|text| text.as_bytes().contains(&0)) {
            return Err(SetupError::Nul(text.clone()));
        }

        let mut table = Table::default();
        table.insert(Descriptor::input(&config.stdin).map_err(SetupError::Input)?);
        table.insert(Descriptor::output(&config.stdout, rustix::stdio::stdout()));
        table.insert(Descriptor::output(&config.stderr, rustix::stdio::stderr()));
        for (host, guest) in &config.dirs {
            let folder = Descriptor::preopen(host, guest)
                .map_err(|cause| SetupError::Folder { path: host.clone(), cause })?;
            table.insert(folder);
        }
        let is_counted = Callgrind::get().is_some();
        let clock = (config.has_virtual_clock || is_counted).then(VirtualClock::default);
        let random = (config.has_fixed_seed || is_counted).then(|| fastrand::Rng::with_seed(0));
        Ok(Self { args, env, table, interrupt: Interrupt(config.interrupt.clone()), clock, random })
    }
}

fn variable((key, value): &(OsString, OsString)) -> Result<OsString, SetupError> {
    if key.is_empty() || key.as_bytes().contains(&b'=') {
        return Err(SetupError::VariableName(key.clone()));
    }
    Ok([key.as_os_str(), value].join("=".as_ref()))
}

/// Why a [`Config`] cannot be given to a program.
#[derive(Debug, thiserror::Error)]
pub enum SetupError {
    /// A folder could not be opened.
    #[error("cannot open the folder {path:?}: {cause}")]
    Folder {
        /// The folder, on the host.
        path: PathBuf,
        /// What the system answered.
        cause: io::Error,
    },
    /// The file for standard input could not be opened once more.
    #[error("cannot open standard input: {0}")]
    Input(io::Error),
    /// An environment variable's name is empty or contains `=`.
    #[error("{0:?} cannot name an environment variable: it is empty or contains `=`")]
    VariableName(OsString),
    /// An argument or environment variable contains a NUL byte.
    #[error("{0:?} cannot be passed to a program: it contains a NUL byte")]
    Nul(OsString),
}
