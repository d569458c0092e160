//! File tests: a module in text, then `; expected`, then its functions after some passes.
//! `docs/writing-a-pass.md` has the format.

use crate::{Context, Options, Registry, Remarks};
use std::path::Path;
use std::sync::Arc;
use tare_ir::text::{Listing, Naming};
use tare_ir::{FuncId, Graph, Module};

const SEPARATOR: &str = "; expected\n";

/// One file, read and ready to run.
pub struct FileTest {
    input: String,
    /// It is a comment, so that the file stays a module that every command reads.
    expected: Option<String>,
    context: Context,
    options: Options,
    functions: Vec<FuncId>,
    steps: std::ops::Range<usize>,
    is_dump: bool,
}

/// Why a test fails.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Failure {
    /// The file cannot be followed, or a pass broke a graph.
    #[error("{0}")]
    Broken(String),
    /// The graphs are others than the file expects.
    #[error("the graphs differ from what is expected (-), and `--bless` accepts them (+):\n{0}")]
    Unexpected(String),
    /// A second run changed a graph again.
    #[error("a second run changes a graph again; `; not idempotent: WHY` allows that:\n{0}")]
    NotIdempotent(String),
}

fn broken(error: impl ToString) -> Failure {
    Failure::Broken(error.to_string())
}

impl FileTest {
    /// Reads `text`, the content of `file`.
    pub fn new(file: &Path, text: &str, registry: &Registry) -> Result<FileTest, Failure> {
        let text = text.replace("\r\n", "\n");
        let (input, expected) = match text.split_once(&format!("\n{SEPARATOR}")) {
            Some((input, expected)) => (input, Some(expected.into())),
            None => (&*text, None),
        };
        let module =
            Arc::new(tare_ir::text::parse(&file.display().to_string(), input).map_err(broken)?);
        let whole = std::path::absolute(file).map_err(broken)?;
        let folder =
            whole.parent().and_then(Path::file_name).and_then(|name| registry.find(name.to_str()?));
        let mut options = Options { verify: true, ..Options::default() };
        let mut functions: Vec<_> = module.defined_functions().collect();
        let after =
            functions.first().and_then(|&first| module.functions[first].resume_after.clone());
        let listed = settings(input, "passes")
            .next()
            .or(folder.filter(|_| after.is_none()).map(|pass| pass.name()));
        options.passes = listed.map(|list| vec![list.into()]);
        if let Some(policy) = settings(input, "inline").next() {
            options.inline = policy.parse().map_err(broken)?;
            options.chosen.push("inline".into());
        }
        let context = Context::new(module.clone(), registry, &options).map_err(broken)?;
        let (pipeline, is_dump) = (context.pipeline(), listed.is_none());
        let steps = match (listed, &after) {
            (Some(list), _) => {
                0..pipeline.steps().len()
                    - usize::from(list.rsplit(',').next().map(str::trim) != Some("schedule"))
            }
            (None, Some(after)) => {
                functions.retain(|&id| module.functions[id].resume_after.as_ref() == Some(after));
                let next = pipeline.resume_after(after).min(pipeline.steps().len() - 1);
                next..next + 1
            }
            (None, None) => {
                return Err(broken(
                    "it names no pass: add `; passes: NAME`, or put it in a folder with a pass's name",
                ));
            }
        };
        if functions.is_empty() {
            return Err(broken("it defines no function"));
        }
        Ok(FileTest {
            input: input.trim_end().into(),
            expected,
            context,
            options,
            functions,
            steps,
            is_dump,
        })
    }

    /// Its module.
    pub fn module(&self) -> &Arc<Module> {
        self.context.module()
    }

    /// The options under which its passes run.
    pub fn options(&self) -> &Options {
        &self.options
    }

    /// The calls that must do the same with the passes as without: each `; run: FUNCTION ARGS`.
    pub fn runs(&self) -> impl Iterator<Item = &str> {
        settings(&self.input, "run")
    }

    /// Whether it has an expected part.
    pub fn expects_graphs(&self) -> bool {
        self.expected.is_some()
    }

    /// Runs the passes, and holds the graphs to what is expected. A file with calls need expect nothing.
    pub fn check(&self) -> Result<(), Failure> {
        let actual = self.actual()?;
        match &self.expected {
            Some(expected) if expected.trim_end() == actual.trim_end() => Ok(()),
            None if self.runs().next().is_some() => Ok(()),
            expected => {
                Err(Failure::Unexpected(difference(expected.as_deref().unwrap_or(""), &actual)))
            }
        }
    }

    /// The file as it would be if it expected what comes out.
    pub fn blessed(&self) -> Result<String, Failure> {
        Ok(format!("{}\n\n{SEPARATOR}{}", self.input, self.actual()?))
    }

    fn actual(&self) -> Result<String, Failure> {
        let may_change_again = self.is_dump
            || self.expected.is_none() && self.runs().next().is_some()
            || settings(&self.input, "not idempotent").next().is_some();
        let mut actual = String::new();
        for &function in &self.functions {
            let mut graph = self.context.build(function);
            let once = self.run(&mut graph)?;
            if !may_change_again {
                graph.unschedule();
                let twice = self.run(&mut graph)?;
                if twice != once {
                    return Err(Failure::NotIdempotent(difference(&once, &twice)));
                }
            }
            actual.extend(once.lines().map(|line| format!("; {line}\n")));
        }
        Ok(actual)
    }

    fn run(&self, graph: &mut Graph) -> Result<String, Failure> {
        self.context
            .run_steps(graph, self.steps.clone(), &mut Remarks::off(), &mut ())
            .map_err(broken)?;
        let name = self.module().functions[graph.function()].name.escape_debug();
        Ok(format!("${name}\n{}", Listing::new(self.module(), graph, Naming::Sequential)))
    }
}

/// What follows each `; NAME:` at the start of a line.
fn settings<'a>(input: &'a str, name: &'a str) -> impl Iterator<Item = &'a str> {
    input.lines().filter_map(move |line| {
        Some(line.strip_prefix("; ")?.strip_prefix(name)?.strip_prefix(':')?.trim())
    })
}

fn difference(old: &str, new: &str) -> String {
    similar::TextDiff::from_lines(old, new).unified_diff().to_string()
}
