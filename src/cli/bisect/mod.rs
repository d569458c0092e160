//! `tare bisect`. Each trial runs this binary again, with the same command line and a
//! `--pass-limit`.

mod to_test;

use super::compiler_args::bad_input;
use super::entry::entry;
use super::fixture_args::FixtureArgs;
use super::input::Input;
use super::output::{Usage, deliver, print, show, warn};
use super::relaunch::{add_options, own_words, quote, remove_flag, remove_option, spawn};
use super::run_args::ConfigArgs;
use crate::Registry;
use anyhow::{Context as _, Result, anyhow, bail};
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::{ExitCode, Stdio};
use std::time::Duration;
use tare_check::bisect::{Blame, Fault, Trial, Verdict, search};
use tare_check::differential::Behaviour;
use tare_ir::{EntityRef, FuncId, text};
use tare_jit::{ModuleCompiler, Session, Tier};
use tare_passes::{Driver, Remarks};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  tare bisect app.wasm input.txt --dir .
  tare bisect app.wasm input.txt --dir . --reduce
  tare bisect lib.wat --invoke add 2 3 --inline always
  tare bisect seed-17.wasm --exercise --passes gvn,dce

The program runs about twenty times, each time after --prepare and on --stdin. Exit status: 0 if
optimizing changes nothing, else 1.")]
pub struct BisectCommand {
    /// A .tare, .wasm, .wat or .ir file, or a sample's name
    file: PathBuf,
    /// The program's arguments; those that start with `-` go after `--`
    #[arg(allow_negative_numbers = true)]
    args: Vec<OsString>,
    /// The folder for the IR before and after the fault
    #[arg(long, value_name = "FOLDER", default_value = ".")]
    save: PathBuf,
    /// Go on from the fault to a small file test, NAME.reduced.ir
    #[arg(long)]
    reduce: bool,
    /// Call every export and #[bench] function a few times, and compare memory and globals too
    #[arg(long, conflicts_with = "invoke")]
    exercise: bool,
    /// With --exercise: run once, and print all that would be compared
    #[arg(long, requires = "exercise")]
    once: bool,
    /// Only write this function's IR, as it stands at the pass limit
    #[arg(long, hide = true, num_args = 2, value_names = ["INDEX", "FILE"])]
    dump: Vec<PathBuf>,
    /// Only compile the whole module, so that the search can tell a long compile from a hang
    #[arg(long, hide = true)]
    only_compile: bool,
    #[command(flatten)]
    options: ConfigArgs,
    #[command(flatten)]
    fixture: FixtureArgs,
}

pub fn run(command: &BisectCommand, registry: &Registry) -> Result<ExitCode> {
    let BisectCommand { file, args, options: ConfigArgs { run, compiler: compiler_args }, .. } =
        command;
    if !run.preload.is_empty() {
        bail!(Usage(
            "bisecting counts the passes of one module, so it cannot take --preload".into()
        ));
    }
    let config = command.options.config(registry, args)?;
    let source = Input::read(file)?.load()?;
    let (mut config, module) = (source.configure(&config).map_err(bad_input)?, source.0.module);
    if command.only_compile {
        config.tier = Tier::Eager;
        Session::new(&config, &module)?;
        return Ok(ExitCode::SUCCESS);
    } else if command.once {
        print(Behaviour::of(&module, &config).map_err(|error| anyhow!(error))?.to_string())?;
        return Ok(ExitCode::SUCCESS);
    }
    config.options.verify = false;
    let compiler = ModuleCompiler::nominal(&config, &module).map_err(bad_input)?;
    let driver = compiler.driver();
    if let [index, path] = &command.dump[..] {
        let function =
            module.defined_functions().find(|id| index.as_os_str() == &*id.index().to_string());
        deliver(Some(path), dump(&compiler, function.context("no function has that index")?)?)?;
        return Ok(ExitCode::SUCCESS);
    }
    command.check_usage(driver)?;

    // The last step, `schedule`, always runs.
    let all = (driver.pipeline().steps().len() - 1) * module.functions.len();
    let spinner = indicatif::ProgressBar::new_spinner();
    let mut warning = None;
    let opts: Vec<_> = driver.pipeline().codegen_opts().iter().map(|it| it.name()).collect();
    let applications = all.min(compiler_args.pass_limit.unwrap_or(all));
    let verdict = search(applications, &opts, run.time_limit(), |trial| {
        spinner
            .set_message(format!("running with {} of {all} pass applications", trial.pass_limit));
        let stdin = command.fixture.fixture(run).set_up()?;
        let outcome = spawn(&command.words(trial), stdin.file().try_clone()?.into(), trial.timeout);
        warning = warning.or(stdin.warning());
        outcome
    });
    spinner.finish_and_clear();
    warning.inspect(|warning| warn(warning));
    let (report, status) = match verdict? {
        Verdict::Same { outcome, interpreted } => {
            let mut caveat = String::from(if interpreted { "" } else { NO_INTERPRETER });
            if run.tier().is_none()
                && !command.exercise
                && config.default_tier(&module) == Tier::Adaptive
            {
                caveat += NO_FEEDBACK;
            }

            (
                format!(
                    "No difference: optimized or not, the program ends with: {outcome}\n{caveat}"
                ),
                outcome.timed_out(),
            )
        }
        Verdict::NotDeterministic(difference) => (
            format!(
                "The program is not deterministic, so it cannot be bisected. Between two equal runs, {difference}\n\
                 If a run leaves something behind, --prepare COMMAND can undo that.\n"
            ),
            true,
        ),
        Verdict::Fault(fault) => {
            show(&command.explain(driver, &fault)?)?;
            let reduced = command.reduce.then(|| command.reduce(&compiler, registry, &fault));
            (reduced.transpose()?.unwrap_or_default(), true)
        }
    };
    show(&report)?;
    Ok(ExitCode::from(u8::from(status)))
}

const NO_INTERPRETER: &str = "The interpreter ran out of time or stack, so the back end is not ruled out; \
a larger --timeout gives it longer.\n";

const NO_FEEDBACK: &str =
    "These runs had no feedback, which `tare run` has; `--tier adaptive` bisects with it.\n";

impl BisectCommand {
    fn check_usage(&self, driver: &Driver) -> Result<()> {
        let (compiler, module) = (&self.options.compiler, driver.module());
        let reports = compiler.print_inlining
            || compiler.print_compilation
            || compiler.time_passes
            || !compiler.remarks.is_empty()
            || module.functions.values().any(|function| driver.options().control.prints(function));
        if reports {
            bail!(Usage(
                "what the compiler prints would differ in every run; ask for it when you replay"
                    .into()
            ));
        } else if !self.exercise {
            entry(self.options.run.invoke.as_deref(), module, &self.args)?;
        }
        Ok(())
    }

    fn explain(&self, driver: &Driver, fault: &Fault) -> Result<String> {
        let Fault { blame, wrong, right, difference } = fault;
        let application = last_application(driver, wrong);
        let culprit = application.map(|(step, function)| {
            let name = driver.module().functions[function].name.escape_debug();
            format!("pass `{}`, in function `{name}`", driver.pipeline().steps()[step].label())
        });
        let mut report = match (blame, culprit) {
            (_, None) => "The fault is in the back end: it shows with no pass at all.\n".into(),
            (Blame::Pass, Some(culprit)) => format!("The fault is in {culprit}.\n"),
            (Blame::PassOrBackEnd, Some(culprit)) => {
                format!("The fault comes with {culprit}.\n{NO_INTERPRETER}")
            }
            (Blame::BackEnd, Some(culprit)) => format!(
                "The fault is in the back end. It shows after {culprit}, but the interpreter is right on that graph.\n"
            ),
        };
        if *blame != Blame::Pass {
            report += &match right.as_ref().filter(|right| !right.disabled.is_empty()) {
                Some(right) => {
                    format!("It goes away with `--disable-pass {}`.\n", right.disabled.join(","))
                }
                None => "It stays when all of the back end's optimizations are disabled.\n".into(),
            };
        }
        report += &format!("{difference}\n\n");
        if let Some((_, function)) = application {
            report += &self.save_ir("before", function, wrong.pass_limit - 1, wrong.timeout)?;
            report += &self.save_ir("after", function, wrong.pass_limit, wrong.timeout)?;
        }
        report += &format!("Wrong: {}\n", self.replay(wrong));
        report.extend(right.iter().map(|right| format!("Right: {}\n", self.replay(right))));
        Ok(report)
    }

    /// Writes the function as it stands at a pass limit, and gives the line to report. Another process
    /// does that, since the pass may crash.
    fn save_ir(
        &self,
        side: &str,
        function: FuncId,
        limit: usize,
        timeout: Duration,
    ) -> Result<String> {
        std::fs::create_dir_all(&self.save)
            .with_context(|| format!("cannot make {}", self.save.display()))?;
        let (path, mut words) = (self.saved_path(side), own_words());
        let options =
            [format!("--pass-limit={limit}"), "--dump".into(), function.index().to_string()];
        add_options(
            &mut words,
            options.map(OsString::from).into_iter().chain([path.clone().into()]),
        );
        Ok(match spawn(&words, Stdio::null(), timeout)? {
            outcome if outcome.succeeded() => format!("IR {side}: {}\n", path.display()),
            outcome => format!("No IR {side}: {outcome}\n"),
        })
    }

    fn saved_path(&self, kind: &str) -> PathBuf {
        self.save.join(format!("{}.{kind}.ir", self.file.file_stem().unwrap_or_default().display()))
    }

    /// The arguments of the command that makes a trial.
    fn words(&self, trial: &Trial) -> Vec<OsString> {
        let mut words = own_words();
        for option in ["--save", "--timeout", "--stdin", "--prepare"] {
            remove_option(&mut words, option);
        }
        remove_flag(&mut words, "--reduce");
        let is_plain_run = !self.exercise && !trial.only_compile;
        if let Some(name) = words.iter_mut().find(|word| *word == "bisect" && is_plain_run) {
            *name = "run".into();
        }
        let options = [
            (self.exercise, "--once"),
            (trial.only_compile, "--only-compile"),
            (
                self.options.run.tier() == Some(Tier::Adaptive)
                    && self.options.run.tier_up.is_none(),
                "--tier-up=repeatable",
            ),
            (trial.verify, "--verify"),
            (trial.interpret, "--engine=interp"),
            (true, &format!("--pass-limit={}", trial.pass_limit)),
            (!trial.disabled.is_empty(), &format!("--disable-pass={}", trial.disabled.join(","))),
        ];
        add_options(
            &mut words,
            options.into_iter().filter(|option| option.0).map(|option| option.1.into()),
        );
        words
    }

    /// That command, for a shell.
    fn replay(&self, trial: &Trial) -> String {
        let words: Vec<_> =
            std::env::args_os().take(1).chain(self.words(trial)).map(quote).collect();
        let prepare = self.fixture.prepare.clone().map(|line| format!("sh -c {} && ", quote(line)));
        let stdin = self.fixture.stdin.clone().map(|path| format!(" < {}", quote(path.into())));
        prepare.unwrap_or_default() + &words.join(" ") + &stdin.unwrap_or_default()
    }
}

/// The step and the function of a trial's last pass application.
fn last_application(driver: &Driver, trial: &Trial) -> Option<(usize, FuncId)> {
    let (application, functions) =
        (trial.pass_limit.checked_sub(1)?, driver.module().functions.len());
    Some((application / functions, FuncId::new(application % functions)))
}

fn dump(compiler: &ModuleCompiler, function: FuncId) -> Result<String> {
    let driver = compiler.driver();
    let (mut graph, last) = (compiler.build(function), driver.pipeline().steps().len() - 1);
    compiler.optimize(&mut graph, 0..last, &mut Remarks::off(), &mut ())?;
    graph.compact();
    let mut graphs = vec![(graph, driver.place_before(last, function))];
    text::add_callees(driver.module(), &mut graphs);
    Ok(tare_passes::dump(driver.module(), driver.options(), &graphs))
}
