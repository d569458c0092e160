//! Telling Linux `perf` about generated code: its names in a map, or the code and its lines in a jitdump.
//!
//! A process has one of each, which outlives it. Without an entry `perf` shows an address, so a
//! failure to write one does not stop the program.

mod jitdump;

use crate::RunConfig;
use crate::code::CodeInfo;
use jitdump::JitDump;
use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::ops::Range;
use std::sync::{Arc, OnceLock};
use tare_ir::Module;

/// Describes one module's code.
#[derive(Debug)]
pub(crate) struct Perf {
    map: Option<&'static File>,
    dump: Option<&'static JitDump>,
    module: Arc<Module>,
}

impl Perf {
    /// Gives nothing if the configuration asks for neither.
    pub fn open(module: &Arc<Module>, config: &RunConfig) -> Result<Option<Perf>, String> {
        static MAP: OnceLock<Result<File, String>> = OnceLock::new();
        static DUMP: OnceLock<Result<JitDump, String>> = OnceLock::new();
        let pid = std::process::id();
        let map = || MAP.get_or_init(|| create(format!("/tmp/perf-{pid}.map"), Ok)).as_ref();
        let dump =
            || DUMP.get_or_init(|| create(format!("jit-{pid}.dump"), JitDump::begin)).as_ref();
        let (map, dump) =
            (config.perf_map.then(map).transpose()?, config.jitdump.then(dump).transpose()?);
        Ok((map.is_some() || dump.is_some()).then(|| Perf { map, dump, module: module.clone() }))
    }

    pub fn add(&self, addresses: &Range<usize>, info: &CodeInfo, suffix: &str) {
        let name = info.function.map_or("[trampoline]", |id| &self.module.functions[id].name);
        let name = name.replace(char::is_control, " ") + suffix;
        if let Some(mut map) = self.map {
            _ = map.write_all(
                format!("{:x} {:x} {name}\n", addresses.start, addresses.len()).as_bytes(),
            );
        }
        if let Some(dump) = self.dump {
            _ = dump.add(addresses, &name, &self.module, info);
        }
    }
}

fn create<T>(path: String, begin: impl FnOnce(File) -> io::Result<T>) -> Result<T, String> {
    // What is there is from an earlier process with this id, or is somebody's link.
    let _ = fs::remove_file(&path);
    let file = OpenOptions::new().read(true).append(true).create_new(true).open(&path);
    file.and_then(begin).map_err(|error| format!("cannot create {path}: {error}"))
}
