//! `tare new-pass` writes a crate with one pass, from the templates in this folder.

use super::output::{Usage, show};
use crate::Registry;
use anyhow::{Context, Result, bail};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  tare new-pass my-pass && cd my-pass && cargo test")]
pub struct NewPassCommand {
    /// The name of the pass, its crate and its folder, in lower case with dashes
    name: String,
    /// The folder with tare's source, which the crate depends on [default: where this binary was built]
    #[arg(long, value_name = "FOLDER")]
    tare: Option<PathBuf>,
}

const FILES: [(&str, &str); 8] = [
    ("Cargo.toml", include_str!("manifest.in")),
    ("README.md", include_str!("readme.in")),
    (".gitignore", "/target\n/differences\n"),
    ("ci", include_str!("ci.in")),
    ("src/main.rs", include_str!("main.in")),
    ("src/pass.rs", include_str!("pass.in")),
    ("tests/files.rs", include_str!("files.in")),
    ("tests/files/__NAME__/diamond.ir", include_str!("diamond.in")),
];

pub fn run(command: &NewPassCommand, registry: &Registry) -> Result<ExitCode> {
    let name = &*command.name;
    let is_word = |word: &str| {
        word.starts_with(|c: char| c.is_ascii_lowercase())
            && word.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit())
    };
    if !name.split('-').all(is_word) {
        bail!(Usage(format!(
            "`{}` must be words in lower case with dashes, as in `my-pass`",
            name.escape_debug()
        )));
    } else if registry.passes.names().contains(&name) || TAKEN.contains(&name) {
        bail!(Usage(format!(
            "the name `{name}` is taken; a pass can stand in for another under a name of its own"
        )));
    } else if Path::new(name).symlink_metadata().is_ok() {
        bail!("{name}: it exists already");
    }
    let source = std::path::absolute(
        command.tare.as_deref().unwrap_or(env!("CARGO_MANIFEST_DIR").as_ref()),
    )?;
    // The crate gets tare's lock file, so that it builds with the same Rust version as tare.
    let lock = std::fs::read(source.join("Cargo.lock")).with_context(|| {
        format!("{}: tare's source is not there; name its folder with --tare", source.display())
    })?;
    let path = serde_json::to_string(
        source.to_str().context("Cargo needs a folder whose name is UTF-8")?,
    )?;

    // The crate is written to a temporary folder and then renamed, so that a failure leaves nothing
    // behind.
    let write = || {
        let draft = tempfile::Builder::new()
            .permissions(PermissionsExt::from_mode(0o777))
            .tempdir_in(".")?;
        for (file, text) in FILES {
            let file = draft.path().join(file.replace("__NAME__", name));
            std::fs::create_dir_all(file.parent().expect("it is in the folder"))?;
            std::fs::write(file, text.replace("__NAME__", name).replace("__TARE__", &path))?;
        }
        std::fs::write(draft.path().join("Cargo.lock"), lock)?;
        std::fs::set_permissions(draft.path().join("ci"), PermissionsExt::from_mode(0o755))?;
        std::fs::rename(draft.path(), name)
    };
    write().with_context(|| format!("cannot write {name}"))?;
    show(&format!("Made {name}/. The pass is in src/pass.rs, and README.md has the next steps."))
        .map(|()| ExitCode::SUCCESS)
}

/// Rows of the benchmarks, and names that Cargo refuses or that the crate uses.
const TAKEN: [&str; 16] = [
    "control",
    "clone",
    "frontend",
    "prepare",
    "lower",
    "isel",
    "frame",
    "encode",
    "backend",
    "cranelift",
    "tare",
    "test",
    "build",
    "deps",
    "examples",
    "incremental",
];
