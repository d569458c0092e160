//! Running the `tare` binary on files in a scratch folder.

use std::path::PathBuf;
use std::process::Command;

/// The binary under test, or the script that runs it under an emulator.
pub const TARE: &str = match option_env!("TARE_EMULATED") {
    Some(script) => script,
    None => env!("CARGO_BIN_EXE_tare"),
};

/// A folder that commands run in.
pub struct Scratch(tempfile::TempDir);

/// A finished command.
#[derive(Debug)]
pub struct Done {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Scratch {
    pub fn with(files: &[(&str, &str)]) -> Scratch {
        let scratch = Scratch(tempfile::tempdir().unwrap());
        files.iter().for_each(|(name, content)| scratch.write(name, content));
        scratch
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// Runs `tare` with the words of `line`.
    pub fn tare(&self, line: &str) -> Done {
        self.tare_with(line, [""; 0])
    }

    /// Runs `tare` with the words of `line`, then `more` as they are.
    pub fn tare_with(
        &self,
        line: &str,
        more: impl IntoIterator<Item = impl AsRef<std::ffi::OsStr>>,
    ) -> Done {
        Done::of(self.command(line).args(more))
    }

    /// `tare` with the words of `line`, not started yet.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(TARE);
        command.current_dir(&self.0).args(line.split_whitespace());
        command
    }

    /// Runs the C compiler with the words of `line`.
    #[track_caller]
    pub fn cc(&self, line: &str) {
        Done::of(Command::new("cc").current_dir(&self.0).args(line.split_whitespace())).ok();
    }
}

impl Done {
    pub fn of(command: &mut Command) -> Done {
        let output = command.output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Done { status: output.status.code(), stdout, stderr }
    }

    /// The output of a command that must have succeeded.
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.status, Some(0), "{}", self.stderr);
        self.stdout
    }

    /// Checks the status, and that stderr has each of `parts`, in order.
    #[track_caller]
    pub fn says(&self, status: i32, parts: &[&str]) {
        assert_eq!(self.status, Some(status), "{self:#?}");
        let mut rest = &*self.stderr;
        for part in parts {
            rest = rest
                .split_once(part)
                .unwrap_or_else(|| panic!("`{part}` is missing from:\n{}", self.stderr))
                .1;
        }
    }
}

/// A path in the folder of shared inputs.
pub fn shared(path: &str) -> PathBuf {
    let folder =
        std::env::var_os("TARE_SHARED").expect("TARE_SHARED names the folder of shared inputs");
    std::path::absolute(folder).unwrap().join(path)
}

/// The samples that have a `main`, each with an argument that makes it quick even when it is
/// interpreted, or when every allocation collects.
pub const SMALL_RUNS: [(&str, &str); 14] = [
    ("tour", "10"),
    ("binary-trees", "4"),
    ("bytecode", "8"),
    ("fannkuch", "5"),
    ("hashmap", "300"),
    ("mandelbrot", "8"),
    ("nbody", "50"),
    ("queens", "6"),
    ("raytracer", "6"),
    ("richards", "1000"),
    ("sort", "100"),
    ("spectral-norm", "8"),
    ("crc32", "1000"),
    ("fib", "15"),
];

/// What a sample prints: `NAME` when given no argument, and `NAME.small` in its [small run](SMALL_RUNS).
pub fn sample_output(name: &str) -> String {
    std::fs::read_to_string(format!("{}/corpus/samples/{name}.out", env!("CARGO_MANIFEST_DIR")))
        .unwrap()
}
