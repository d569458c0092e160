//! `/tmp/perf-PID.map`, from which Linux `perf` names generated code.

use std::fs::{self, File, OpenOptions};
use std::io::Write;
use std::ops::Range;
use std::sync::{Arc, OnceLock};
use tare_ir::{FuncId, Module};

/// Names one module's code in the process's map. The file outlives the process, for `perf report`.
#[derive(Debug)]
pub(crate) struct PerfMap {
    file: &'static File,
    module: Arc<Module>,
}

impl PerfMap {
    pub fn open(module: Arc<Module>) -> Result<PerfMap, String> {
        static FILE: OnceLock<Result<File, String>> = OnceLock::new();
        let file = FILE.get_or_init(|| {
            let path = format!("/tmp/perf-{}.map", std::process::id());
            // What is there is from an earlier process with this id, or is somebody's link.
            let _ = fs::remove_file(&path);
            let file = OpenOptions::new().append(true).create_new(true).open(&path);
            file.map_err(|error| format!("cannot create {path}: {error}"))
        });
        Ok(PerfMap { file: file.as_ref()?, module })
    }

    pub fn add(&self, addresses: &Range<usize>, function: Option<FuncId>, suffix: &str) {
        let name = function.map_or("[trampoline]", |id| &self.module.functions[id].name);
        let name = name.replace(char::is_control, " ");
        let (line, mut file) =
            (format!("{:x} {:x} {name}{suffix}\n", addresses.start, addresses.len()), self.file);
        // Without the line `perf` shows an address, which is no reason to stop the program.
        let _ = file.write_all(line.as_bytes());
    }
}
