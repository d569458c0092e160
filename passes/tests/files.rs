//! The file tests, as `tare test passes/tests/files` runs them, but without building a back end.
//! `TARE_BLESS=1` stands for `--bless`.

use std::path::Path;
use tare_passes::{Failure, FileTest, Registry};

#[test]
fn every_pass_turns_its_files_into_what_they_expect() {
    let mut failures = Vec::new();
    for pass in Registry::default().passes() {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/files").join(pass.name());
        let files: Vec<_> =
            folder.read_dir().into_iter().flatten().map(|entry| entry.unwrap().path()).collect();
        if files.is_empty() {
            failures.push(format!("{} has no file tests", pass.name()));
        }
        for file in files {
            failures
                .extend(check(&file).err().map(|problem| format!("{}: {problem}", file.display())));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}

fn check(file: &Path) -> Result<(), Failure> {
    let test = FileTest::new(file, &std::fs::read_to_string(file).unwrap(), &Registry::default())?;
    if std::env::var_os("TARE_BLESS").is_some() && test.check().is_err() {
        std::fs::write(file, test.blessed()?).unwrap();
        return Ok(());
    }
    test.check()
}
