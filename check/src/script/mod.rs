//! The runner of `.wast` scripts, the format of the WebAssembly test suite. No directive is
//! skipped: one that tare does not support counts as a failure.

mod values;

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;
use tare_front::wasm::{Threads, load_binary, load_text};
use tare_ir::module::{Item, SourceText};
use tare_ir::{Module, TrapKind};
use tare_jit::{Config, Engine, EngineError, InstanceId, Session};
use tare_passes::branches::BranchProfile;
use tare_runtime::{Stop, Value};
use wast::parser::{ParseBuffer, parse};
use wast::token::Id;
use wast::{QuoteWat, Wast, WastDirective, WastExecute, WastInvoke};

/// How a script went.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// The assertions that held.
    pub passed: usize,
    /// Each assertion or other command that failed, with its place.
    pub failures: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
enum Failure {
    #[error(transparent)]
    Engine(#[from] EngineError),
    #[error("{0}")]
    Other(String),
}

fn other(problem: impl ToString) -> Failure {
    Failure::Other(problem.to_string())
}

/// Runs one script.
pub struct Runner<'a> {
    config: &'a Config,
    /// The engine that holds the script's instances.
    pub engine: Engine,
    /// The instances of the script's modules so far, in the order that they were loaded.
    pub loaded: Vec<InstanceId>,
    /// The profile by which to optimize each module, in that order. There may be none.
    pub profiles: Vec<BranchProfile>,
    latest: Option<InstanceId>,
    named: HashMap<String, InstanceId>,
    /// The modules that were defined and not instantiated; the latest is also under no name.
    definitions: HashMap<Option<String>, Arc<Module>>,
}

impl<'a> Runner<'a> {
    /// A runner with only the `spectest` module loaded.
    pub fn new(config: &'a Config) -> Result<Runner<'a>, String> {
        let host = load_text(Threads::All, "wast", include_str!("spectest.wat"));
        let started = Session::new(config, &Arc::new(host.expect("it is valid")))
            .and_then(|mut host| host.start(None).map(|()| host));
        let Session { mut engine, id } = started.map_err(|error| error.to_string())?;
        engine.register("spectest", id);
        let (loaded, profiles, latest, named, definitions) = Default::default();
        Ok(Runner { config, engine, loaded, profiles, latest, named, definitions })
    }

    /// Runs the script `text` from the file `name`, and calls `watch` after each command. An error
    /// means that the script could not be parsed.
    pub fn run(
        &mut self,
        name: &str,
        text: &str,
        watch: &mut dyn FnMut(&Runner),
    ) -> Result<Outcome, String> {
        let source = SourceText::new(text.trim_start_matches('\u{feff}'));
        let unfolded = tare_front::wasm::Unfolded::new(source.text());
        let at = |span: wast::token::Span, problem: &str| {
            let (line, column) = source.line_column(unfolded.original(span.offset()) as u32);
            format!("{name}:{line}:{column}: {problem}")
                .replace(|c: char| c.is_control() && c != '\n', " ")
        };
        let mut lexer = wast::lexer::Lexer::new(unfolded.text());
        lexer.allow_confusing_unicode(true);
        let buffer = ParseBuffer::new_with_lexer(lexer)
            .map_err(|error| at(error.span(), &error.message()))?;
        let script: Wast = parse(&buffer).map_err(|error| at(error.span(), &error.message()))?;

        let mut outcome = Outcome::default();
        for directive in script.directives {
            let span = directive.span();
            let is_assertion = !matches!(
                directive,
                WastDirective::Module(_)
                    | WastDirective::ModuleDefinition(_)
                    | WastDirective::ModuleInstance { .. }
                    | WastDirective::Register { .. }
                    | WastDirective::Invoke(_)
            );
            match self.directive(directive) {
                Ok(()) => outcome.passed += usize::from(is_assertion),
                Err(failure) => outcome.failures.push(at(span, &failure.to_string())),
            }
            watch(self);
        }
        Ok(outcome)
    }

    fn directive(&mut self, directive: WastDirective) -> Result<(), Failure> {
        match directive {
            WastDirective::Module(mut module) => {
                // After a failure, later commands must not reach an earlier module.
                self.latest = None;
                let id = self.instantiate(load(&mut module)?)?;
                self.latest = Some(id);
                self.named.extend(module.name().map(|name| (name.name().into(), id)));
                Ok(())
            }
            WastDirective::ModuleDefinition(mut module) => {
                let loaded = load(&mut module)?;
                self.definitions.extend(
                    [None, module.name().map(|name| name.name().into())]
                        .map(|name| (name, loaded.clone())),
                );
                Ok(())
            }
            WastDirective::ModuleInstance { instance, module, .. } => {
                self.latest = None;
                let module = self
                    .definitions
                    .get(&module.map(|name| name.name().into()))
                    .ok_or_else(|| other("there is no such module"))?;
                let id = self.instantiate(module.clone())?;
                self.latest = Some(id);
                self.named.extend(instance.map(|name| (name.name().into(), id)));
                Ok(())
            }
            WastDirective::AssertException { exec, .. } => {
                expect_trap(self.execute(exec), &TrapKind::UncaughtException.to_string())
            }
            WastDirective::Register { name, module, .. } => {
                self.instance(module).map(|id| self.engine.register(name, id))
            }
            WastDirective::Invoke(call) => self.invoke(call).map(drop),
            WastDirective::AssertReturn { exec, results, .. } => {
                values::compare(&self.execute(exec)?, &results).map_err(other)
            }
            WastDirective::AssertTrap { exec, message, .. } => {
                expect_trap(self.execute(exec), message)
            }
            WastDirective::AssertExhaustion { call, message, .. } => {
                expect_trap(self.invoke(call), message)
            }
            WastDirective::AssertMalformed { mut module, message, .. }
            | WastDirective::AssertMalformedCustom { mut module, message, .. } => {
                expect_refusal(load(&mut module), message)
            }
            WastDirective::AssertInvalid { mut module, message, .. } => {
                module.encode().map_err(|error| {
                    other(format!("the module is malformed: {}", error.message()))
                })?;
                expect_refusal(load(&mut module), message)
            }
            WastDirective::AssertUnlinkable { module, message, .. } => {
                let found = match self.instantiate(load(&mut QuoteWat::Wat(module))?) {
                    Err(Failure::Engine(EngineError::Link(error)))
                        if error.to_string().contains(message) =>
                    {
                        return Ok(());
                    }
                    Err(failure) => format!("got: {failure}"),
                    Ok(_) => "but the module linked".into(),
                };
                Err(other(format!("expected the link error `{message}`, {found}")))
            }
            _ => Err(other("this command belongs to a proposal that is not supported")),
        }
    }

    fn instantiate(&mut self, module: Arc<Module>) -> Result<InstanceId, Failure> {
        let mut config = Cow::Borrowed(self.config);
        if let Some(profile) = self.profiles.get(self.loaded.len())
            && profile.program == BranchProfile::program_of(&module)
        {
            config.to_mut().options.profile = Some(Arc::new(profile.clone()));
        }
        let id = self.engine.load(&config, &module)?;
        self.loaded.push(id);
        self.engine.start(id)?;
        Ok(id)
    }

    fn instance(&self, name: Option<Id>) -> Result<InstanceId, Failure> {
        name.map_or(self.latest, |name| self.named.get(name.name()).copied())
            .ok_or_else(|| other("there is no such module"))
    }

    fn execute(&mut self, action: WastExecute) -> Result<Vec<Value>, Failure> {
        match action {
            WastExecute::Invoke(call) => self.invoke(call),
            WastExecute::Wat(module) => {
                self.instantiate(load(&mut QuoteWat::Wat(module))?).map(|_| Vec::new())
            }
            WastExecute::Get { module, global: name, .. } => {
                let instance = self.engine.instance(self.instance(module)?);
                let Some(Item::Global(global)) = instance.module().export(name) else {
                    return Err(other(format!("no global is exported as `{name}`")));
                };
                let ty = instance.module().globals[global].ty;
                Ok(vec![Value::new(ty, instance.global(global).get())])
            }
        }
    }

    fn invoke(&mut self, call: WastInvoke) -> Result<Vec<Value>, Failure> {
        let id = self.instance(call.module)?;
        let Some(Item::Function(function)) = self.engine.module(id).export(call.name) else {
            return Err(other(format!("no function is exported as `{}`", call.name)));
        };
        let args: Option<Vec<_>> = call.args.iter().map(values::argument).collect();
        let args = args.ok_or_else(|| other("an argument's type is not supported"))?;
        Ok(self.engine.call(id, function, &args)?)
    }
}

fn load(module: &mut QuoteWat) -> Result<Arc<Module>, Failure> {
    let bytes = module.encode().map_err(|error| other(error.message()))?;
    load_binary(Threads::All, "module", bytes).map(Arc::new).map_err(other)
}

fn expect_refusal(loaded: Result<Arc<Module>, Failure>, message: &str) -> Result<(), Failure> {
    let Ok(_) = loaded else { return Ok(()) };
    Err(other(format!("expected the error `{message}`, but the module loaded")))
}

/// Checks that a call trapped as the script expects. The suite's messages are sometimes shorter
/// than ours and sometimes longer, so either may be a prefix of the other. Its messages for null
/// references also name the expected type, which ours do not.
fn expect_trap(outcome: Result<Vec<Value>, Failure>, message: &str) -> Result<(), Failure> {
    let is_expected = |kind: TrapKind| match (kind, kind.to_string()) {
        (TrapKind::NullReference, _) => {
            message.starts_with("null ") && message.ends_with(" reference")
        }
        (TrapKind::IndexOutOfBounds, _) => message == "out of bounds array access",
        (_, ours) => ours.starts_with(message) || message.starts_with(&ours),
    };
    match outcome {
        Err(Failure::Engine(EngineError::Stopped(Stop::Trap(trap))))
            if is_expected(trap.kind()) =>
        {
            Ok(())
        }
        Err(failure) => Err(other(format!("expected the trap `{message}`, got: {failure}"))),
        Ok(results) => Err(other(format!("expected the trap `{message}`, got {results:?}"))),
    }
}
