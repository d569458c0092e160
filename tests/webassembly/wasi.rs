//! C programs behave under WASI as their native builds do.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use tempfile::TempDir;

const ARGUMENTS: [&str; 4] = ["plain", "two words", "", "--né"];
const VARIABLE: (&str, &str) = ("GREETING", "a=b c");

macro_rules! compared_with_native {
    ($($test:ident: $program:literal,)*) => {$(
        #[test]
        #[ignore = "needs clang-19 and wasi-libc"]
        fn $test() {
            assert_matches_native($program);
        }
    )*};
}

compared_with_native! {
    arguments_and_exit_status_match_native: "arguments",
    directories_match_native: "directories",
    error_codes_match_native: "errors",
    files_match_native: "files",
    links_match_native: "links",
    polling_matches_native: "poll",
    standard_input_matches_native: "stdin",
    times_match_native: "times",
}

#[test]
#[ignore = "needs clang-19 and wasi-libc"]
fn nothing_outside_the_folder_is_reachable() {
    let scratch = TempDir::new().unwrap();
    let secret = scratch.path().join("secret");
    fs::write(&secret, "secret").unwrap();
    let folder = new_folder(&scratch, "folder");
    std::os::unix::fs::symlink("..", folder.join("out")).unwrap();

    let output = run(under_tare("confinement", &scratch, &folder).arg(&secret));
    assert_eq!(
        String::from_utf8_lossy(&output.stdout),
        "refusals = 13\nopens(argv[argc - 1], O_RDONLY): ENOENT\n",
        "{output:?}"
    );
    assert_eq!(fs::read_to_string(secret).unwrap(), "secret");
    assert!(!scratch.path().join("new").exists());
}

fn assert_matches_native(program: &str) {
    let scratch = TempDir::new().unwrap();
    let executable = scratch.path().join(program);
    compile(&mut Command::new("cc"), program, &executable);
    let native = run(Command::new(executable)
        .current_dir(new_folder(&scratch, "native"))
        .env_clear()
        .envs([VARIABLE])
        .args(ARGUMENTS));
    assert!(native.status.code().is_some() && !native.stdout.is_empty(), "{native:?}");

    let wasm = run(under_tare(program, &scratch, &new_folder(&scratch, "wasm")).args(ARGUMENTS));
    assert_eq!(String::from_utf8_lossy(&wasm.stderr), String::from_utf8_lossy(&native.stderr));
    assert_eq!(String::from_utf8_lossy(&wasm.stdout), String::from_utf8_lossy(&native.stdout));
    assert_eq!(wasm.status.code(), native.status.code());
}

/// Builds `program` for WASI, and gives the command that runs it in `folder`.
fn under_tare(program: &str, scratch: &TempDir, folder: &Path) -> Command {
    let module = scratch.path().join(program).with_extension("wasm");
    compile(Command::new("clang-19").arg("--target=wasm32-wasi"), program, &module);
    let mut tare = Command::new(crate::support::TARE);
    tare.arg("run").arg(module);
    tare.args(["--dir", &format!("{}::.", folder.display())]);
    tare.args(["--env", &format!("{}={}", VARIABLE.0, VARIABLE.1), "--"]);
    // The host's own variables must not reach the program.
    tare.env("UNSET", "set");
    tare
}

fn compile(compiler: &mut Command, program: &str, output: &Path) {
    let source = format!("{}/tests/webassembly/wasi/{program}.c", env!("CARGO_MANIFEST_DIR"));
    let result = compiler.args(["-O1", &source, "-o"]).arg(output).output();
    let result = result.unwrap_or_else(|error| panic!("cannot run {compiler:?}: {error}"));
    assert!(result.status.success(), "{}", String::from_utf8_lossy(&result.stderr));
}

/// Runs `command` with more input than a pipe holds.
fn run(command: &mut Command) -> Output {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    let input: String = (0..20_000).map(|number| format!("line {number}\n")).collect();
    std::thread::scope(|scope| {
        // Most programs exit without reading it, so this write may fail.
        scope.spawn(move || stdin.write_all(input.as_bytes()));
        child.wait_with_output().unwrap()
    })
}

fn new_folder(scratch: &TempDir, name: &str) -> PathBuf {
    let folder = scratch.path().join(name);
    fs::create_dir(&folder).unwrap();
    folder
}
