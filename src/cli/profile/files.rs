//! `--prof-out`: a file's name chooses its format.

use super::{Kind, ProfileArgs, collect, instructions};
use crate::cli::output::{Usage, deliver, warn, warn_of_extension};
use anyhow::{Result, bail};
use std::path::Path;
use tare_ir::Module;
use tare_jit::{Counts, Session};
use tare_report::{Profile, printable};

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
            Format::FlameGraph => stack().to_flame_graph(program),
            Format::Folded => stack().to_folded().into(),
            Format::Pprof => profile.to_pprof(program),
            Format::Page => {
                let hot = counts
                    .map_or(Vec::new(), |counts| instructions::hot_code(session, counts, self.top));
                profile.to_page(program, self.top, &hot).into()
            }
            Format::Lcov => {
                let (text, missing) =
                    profile.to_lcov(&collect::function_starts(session.instance()));
                if let [first, others @ ..] = &missing[..] {
                    let more = if others.is_empty() {
                        String::new()
                    } else {
                        format!(" and {} more", others.len())
                    };
                    warn(format_args!(
                        "{} leaves out the source files that are not here: {}{more}",
                        path.display(),
                        printable(first)
                    ));
                }
                text.into()
            }
        };
        deliver(Some(path), bytes)
    }
}
