//! File tests: a module in text, then `; expected`, then its functions after some passes.
//! `docs/writing-a-pass.md` has the format.

use crate::{Driver, MachinePass, Options, Registry, Remarks, Step};
use std::path::Path;
use std::sync::Arc;
use tare_ir::text::{Listing, Naming, parse_dump};
use tare_ir::{FuncId, Graph, Module};

const SEPARATOR: &str = "; expected\n";

/// One file, read and ready to run.
pub struct FileTest {
    input: String,
    /// The expected graphs. They are comments, so that the file remains a valid module.
    expected: Option<String>,
    driver: Driver,

    functions: Vec<FuncId>,
    steps: std::ops::Range<usize>,
    is_dump: bool,
    /// The pass of the back end that it ends with, if it does.
    machine_pass: Option<MachinePass>,
    back_end: Option<BackEnd>,
}

/// Gives the machine IR of a test's scheduled graph after a pass, as text.
pub type BackEnd = fn(&FileTest, &Graph, MachinePass) -> Result<String, String>;

/// Why a test fails.
#[derive(Debug, thiserror::Error)]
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
        let (input, expected) = split(text)?;
        let input = &*input;
        let (module, recorded) = parse_dump(&file.display().to_string(), input).map_err(broken)?;
        let module = Arc::new(module);
        let whole = std::path::absolute(file).map_err(broken)?;
        let is_pass =
            |name: &&str| registry.find(name).is_some() || MachinePass::find(name).is_some();
        let folder = whole.parent().and_then(|folder| folder.file_name()?.to_str()).filter(is_pass);
        let mut options = Options { verify: true, ..Options::default() };
        let mut functions: Vec<_> = module.defined_functions().collect();
        let after =
            functions.first().and_then(|&first| module.functions[first].resume_after.clone());
        let (passes, next) = (settings(input, "passes").next(), settings(input, "next").next());
        options.apply_dump(&module, &recorded, registry).map_err(broken)?;
        if let Some(policy) = settings(input, "inline").next() {
            options.inline = policy.parse().map_err(broken)?;
        }
        let is_dump = passes.is_none() && (next.is_some() || after.is_some() && folder.is_none());
        let listed = passes.or(next).or(folder).filter(|list| !list.is_empty());
        let (before, last) =
            listed.map_or(("", ""), |list| list.rsplit_once(',').unwrap_or(("", list)));
        let machine_pass = MachinePass::find(last.trim());
        let scheduled = machine_pass.map(|_| format!("{before},schedule"));
        let listed = scheduled.as_deref().map(|list| list.trim_start_matches(',')).or(listed);
        if is_dump {
            functions.retain(|&id| module.functions[id].resume_after == after);
        }
        // In its own place, an inliner reads callees that the steps before it have prepared.
        let mut driver = Driver::new(module.clone(), registry, &options).map_err(broken)?;
        let resumed = after.as_ref().map_or(0, |after| driver.pipeline().resume_after(after));
        let usual = driver.pipeline().steps().get(resumed).filter(|_| is_dump).map(Step::to_string);
        let steps = match listed {
            _ if usual.is_some() && (listed.is_none() || listed == usual.as_deref()) => {
                resumed..resumed + 1
            }
            Some(list) => {
                options.passes = Some(vec![list.into()]);
                driver = Driver::new(module.clone(), registry, &options).map_err(broken)?;
                0..driver.pipeline().steps().len()
                    - usize::from(list.rsplit(',').next().map(str::trim) != Some("schedule"))
            }
            None => {
                return Err(broken(
                    "it names no pass: add `; passes: NAME`, or put it in a folder with a pass's name",
                ));
            }
        };
        if functions.is_empty() {
            return Err(broken("it defines no function"));
        }
        let (input, back_end) = (input.trim_end().into(), None);
        Ok(FileTest { input, expected, driver, functions, steps, is_dump, machine_pass, back_end })
    }

    /// Lets it end with a pass of the back end, which this crate does not have.
    #[must_use]
    pub fn with_back_end(self, back_end: BackEnd) -> FileTest {
        FileTest { back_end: Some(back_end), ..self }
    }

    /// The pass of the back end that it ends with, if it does.
    pub fn machine_pass(&self) -> Option<MachinePass> {
        self.machine_pass
    }

    /// Its module.
    pub fn module(&self) -> &Arc<Module> {
        self.driver.module()
    }

    /// The options under which its passes run.
    pub fn options(&self) -> &Options {
        self.driver.options()
    }

    /// The calls that must do the same with the passes as without: each `; run: FUNCTION ARGS`.
    pub fn runs(&self) -> impl Iterator<Item = &str> {
        settings(&self.input, "run")
    }

    /// Whether it is a dump, whose test is the step that comes next.
    pub fn is_dump(&self) -> bool {
        self.is_dump
    }

    /// Whether it has an expected part.
    pub fn expects_graphs(&self) -> bool {
        self.expected.is_some()
    }

    /// Runs the passes and compares the graphs with the expected ones. A test that has `; run:`
    /// calls may omit those.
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

    /// The text of the file with the actual output as its expected graphs.
    pub fn blessed(&self) -> Result<String, Failure> {
        Ok(format!("{}\n\n{SEPARATOR}{}", self.input, self.actual()?))
    }

    fn actual(&self) -> Result<String, Failure> {
        let may_change_again = self.is_dump
            || self.machine_pass.is_some()
            || self.expected.is_none() && self.runs().next().is_some()
            || settings(&self.input, "not idempotent").next().is_some();
        let mut actual = String::new();
        for &function in &self.functions {
            let mut graph = self.driver.build(function);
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
        self.driver
            .run_steps(graph, self.steps.clone(), &mut Remarks::off(), &mut ())
            .map_err(broken)?;
        let name = self.module().functions[graph.function()].name.escape_debug();
        let listing = match (self.machine_pass, self.back_end) {
            (None, _) => Listing::new(self.module(), graph, Naming::Sequential).to_string(),
            (Some(pass), Some(back_end)) => back_end(self, graph, pass).map_err(broken)?,
            (Some(pass), None) => {
                return Err(broken(format!("only `tare test` can run `{}`", pass.name())));
            }
        };
        Ok(format!("${name}\n{listing}"))
    }
}

/// If `line` is a comment that configures a file test, such as `; passes: gvn`, its name and value.
pub fn setting(line: &str) -> Option<(&str, &str)> {
    let (name, value) = comment(line)?.split_once(':')?;
    let is_known = ["passes", "next", "inline", "not idempotent", "run"].contains(&name.trim());
    is_known.then(|| (name.trim(), value.trim()))
}

/// The value of each `; NAME: VALUE` comment in a file test that has this name.
pub fn settings<'a>(text: &'a str, name: &'a str) -> impl Iterator<Item = &'a str> {
    text.lines().filter_map(setting).filter(move |it| it.0 == name).map(|(_, value)| value)
}

fn comment(line: &str) -> Option<&str> {
    Some(line.trim().strip_prefix(';')?.trim_start_matches(';').trim())
}

/// The input, and what is expected. Blessing writes over the second, so nothing else may be there.
fn split(text: &str) -> Result<(String, Option<String>), Failure> {
    let lines: Vec<_> = text.lines().map(str::trim_end).collect();
    let join = |lines: &[&str]| lines.iter().flat_map(|line| [line, "\n"]).collect::<String>();
    let is_separator = |line: &&str| {
        comment(line)
            .is_some_and(|word| word.trim_end_matches(':').eq_ignore_ascii_case("expected"))
    };
    let Some(at) = lines.iter().position(is_separator) else { return Ok((join(&lines), None)) };
    let is_stray = |line: &&str| {
        !line.is_empty() && comment(line).is_none()
            || matches!(setting(line), Some(("run" | "passes" | "inline", _)))
    };
    match lines[at..].iter().position(is_stray) {
        Some(stray) => Err(broken(format!(
            "line {}: only the expected graphs may follow `; expected`; move this above it",
            at + stray + 1
        ))),
        None => Ok((join(&lines[..at]), Some(join(&lines[at + 1..])))),
    }
}

fn difference(old: &str, new: &str) -> String {
    similar::TextDiff::from_lines(old, new).unified_diff().to_string()
}
