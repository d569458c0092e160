//! Writes the files of `--prof-out`, each in the format that its extension names.

use super::{Kind, ProfileArgs, collect, instructions};
use crate::cli::output::{Usage, deliver, note, warn, warn_of_extension};
use anyhow::{Context, Result, bail};
use std::fs;
use std::path::{Path, PathBuf};
use tare_ir::{Location, Module};
use tare_jit::{Counts, Session};
use tare_report::{Profile, printable};
use tare_runtime::sys::Sampler;

#[derive(Clone, Copy, PartialEq)]
enum Format {
    Json,
    Page,
    Pprof,
    Lcov,
    FlameGraph,
    Folded,
}

impl ProfileArgs {
    fn format(&self, path: &Path) -> Format {
        let name = path.to_string_lossy().to_ascii_lowercase();
        let known = [
            (".html", Format::Page),
            (".pb.gz", Format::Pprof),
            (".lcov", Format::Lcov),
            (".svg", Format::FlameGraph),
            (".folded", Format::Folded),
        ];
        match known.iter().find(|(end, _)| name.ends_with(end)) {
            // A page shows no branch counts, so it would be empty.
            Some((_, Format::Page)) if self.prof.iter().all(|&kind| kind == Kind::Branches) => {
                Format::Json
            }
            found => found.map_or(Format::Json, |known| known.1),
        }
    }

    /// Refuses a file that these profilers would leave empty.
    pub(super) fn check_format(&self, path: &Path, module: &Module) -> Result<()> {
        let has_stacks = [Kind::Stack, Kind::Instructions, Kind::Calls, Kind::Objects]
            .iter()
            .any(|&kind| self.has(kind));
        let lack = match self.format(path) {
            Format::Json => {
                warn_of_extension(
                    path,
                    &["json"],
                    "JSON",
                    "a name in .html, .pb.gz, .lcov, .svg or .folded",
                );
                return Ok(());
            }
            Format::FlameGraph | Format::Folded if !self.has(Kind::Stack) => {
                "is for stack samples; add `--prof stack`"
            }
            Format::Pprof if !has_stacks => {
                "is for pprof; add `--prof stack`, `instructions`, `calls` or `objects`"
            }
            Format::Lcov if !self.has(Kind::Executed) => "is for coverage; add `--prof executed`",
            Format::Lcov if !module.has_user_lines() => {
                crate::cli::diagnostics::warn_of_debug_info(module);
                bail!(
                    "{}: it has no source lines to write to {}; build it with `-g`, or with a source map",
                    module.name,
                    path.display()
                )
            }
            _ => return Ok(()),
        };
        bail!(Usage(format!("{} {lack}", path.display())))
    }

    pub(super) fn write(
        &self,
        path: &Path,
        profile: &Profile,
        session: &Session,
        counts: Option<&Counts>,
    ) -> Result<()> {
        let program = &session.instance().module().name;
        let stack = || profile.stack.as_ref().expect("the format was checked");
        let bytes = match self.format(path) {
            Format::Json => profile.to_json().into(),
            Format::FlameGraph => stack().to_flame_graph(&match &profile.incomplete {
                Some(cause) => format!("{program} (incomplete: {cause})"),
                None => program.clone(),
            }),
            Format::Folded => stack().to_folded().into(),
            Format::Pprof => profile.to_pprof(program, Sampler::PERIOD),
            Format::Page => {
                let hot = counts
                    .map_or(Vec::new(), |counts| instructions::hot_code(session, counts, self.top));
                profile.to_page(program, self.top, &hot).into()
            }
            Format::Lcov => tracefile(path, profile, session)?.into(),
        };
        deliver(Some(path), bytes)
    }
}

/// The LCOV tracefile that is to be written to `output`. It leaves out the source files that cannot
/// be found, because `genhtml` stops at the first of them.
fn tracefile(output: &Path, profile: &Profile, session: &Session) -> Result<String> {
    let (instance, shown) = (session.instance(), output.display());
    let starts = collect::function_starts(instance);
    let test = if profile.incomplete.is_some() { "incomplete_run" } else { "" };
    let (mut text, mut missing) = (String::new(), Vec::new());
    for (file, lines) in session.engine.coverage(session.id).unwrap_or_default() {
        let source = std::path::absolute(source_on_disk(&file, instance.module(), output)?)?;
        match source.to_str().filter(|path| source.is_file() && printable(path) == *path) {
            Some(path) => {
                let is_here = |start: &Location| start.line().is_some_and(|at| at.0 == file);
                let functions = Vec::from_iter(starts.iter().filter(|it| is_here(&it.0)));
                text += &tare_report::lcov_record(test, path, &lines, &functions);
            }
            None => missing.push(printable(&file).into_owned()),
        }
    }
    let missing = match &missing[..] {
        [] if text.is_empty() => bail!("{shown}: the run counted no source lines to write there"),
        [] => return Ok(text),
        [only] => only.clone(),
        [first, others @ ..] => format!("{first} and {} more", others.len()),
    };
    if text.is_empty() {
        bail!("{shown}: none of the source files is here: {missing}; run where it was built");
    }
    warn(format_args!("{shown} leaves out the source files that are not here: {missing}"));
    Ok(text)
}

/// Where `genhtml` can read `file`. A built-in sample or a program from a pipe has no file, so its
/// text is saved in a folder beside the tracefile.
fn source_on_disk(file: &str, module: &Module, tracefile: &Path) -> Result<PathBuf> {
    let file = Path::new(file);
    let is_at_file =
        |text: &str| file.is_file() && fs::read(file).is_ok_and(|it| it == text.as_bytes());
    let Some(text) = module.source.as_ref().map(|it| it.text()).filter(|it| !is_at_file(it)) else {
        return Ok(file.into());
    };
    let folder = tracefile.with_added_extension("src");
    fs::create_dir_all(&folder).with_context(|| format!("cannot write {}", folder.display()))?;
    let copy = folder.join(file.file_name().unwrap_or("program".as_ref()));
    deliver(Some(&copy), text)?;
    note(format_args!(
        "{} refers to a copy of the source, {}",
        tracefile.display(),
        copy.display()
    ));
    Ok(copy)
}
