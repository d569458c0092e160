//! Writes the profilers' files for `--prof-out`.

use std::path::Path;

use tare_report::{Report, write_whole};

use super::Profiler;
use crate::Error;

/// Writes what the profilers added to each row into `folder`, and counts the files.
pub fn write_profiles(
    profilers: &[Box<dyn Profiler>],
    report: &Report,
    folder: &Path,
) -> Result<usize, Error> {
    std::fs::create_dir_all(folder).map_err(|error| Error::file(folder, error))?;
    let mut written = 0;
    for (place, row) in report.results.iter().enumerate() {
        let words = [&row.name].into_iter().chain(row.params.values());
        let words = words.map(|word| word.replace(|c: char| !c.is_ascii_alphanumeric(), "_"));
        let mut stem = format!("{place:02}-{}", words.collect::<Vec<_>>().join("-"));
        stem.truncate(120);
        for profiler in profilers {
            let Some(detail) = row.details.get(profiler.name()) else { continue };
            for (extension, bytes) in profiler.files(detail) {
                let path = folder.join(format!("{stem}.{}.{extension}", profiler.name()));
                write_whole(&path, bytes).map_err(|error| Error::file(&path, error))?;
                written += 1;
            }
        }
    }
    Ok(written)
}
