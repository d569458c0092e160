//! Exercising a module, and all that can be seen of it meanwhile.

use fastrand::Rng;
use std::fmt;
use std::sync::Arc;
use tare_ir::module::Item;
use tare_ir::{FuncId, Module, TrapKind, Type};
use tare_jit::{Config, Engine, EngineError, Session};
use tare_runtime::instance::Instance;
use tare_runtime::wasi::{Capture, Output};
use tare_runtime::{Stop, Value};

/// What a module does when each of its exports and `#[bench]` functions is called a few times,
/// always with the same arguments. After each call its numeric globals get their first values back,
/// which refills a generated module's fuel.
#[derive(Debug)]
pub struct Behaviour {
    calls: Vec<Call>,
    /// All the memories, end to end.
    memory: Vec<u8>,
    /// Which entries are null.
    tables: Vec<Vec<bool>>,
    /// If it was watched, a digest of the objects that each call left.
    pub(crate) objects: Vec<u64>,
    /// What the reference run did, and whether the last run compared with it collected.
    pub coverage: Coverage,
    /// The passes that changed some graph, if runs were compared with this one.
    pub changed_by: Vec<&'static str>,
    /// What the pass that was asked for said meanwhile: whether each remark is of a rewrite, and its kind.
    pub remarks: Vec<(bool, String)>,
}

impl PartialEq for Behaviour {
    fn eq(&self, other: &Behaviour) -> bool {
        (&self.calls, &self.memory, &self.tables, &self.objects)
            == (&other.calls, &other.memory, &other.tables, &other.objects)
    }
}

/// What a run really did, which says how much its agreeing is worth.
#[derive(Clone, Copy, Debug)]
pub struct Coverage {
    /// Whether the interpreter made an exception.
    pub has_thrown: bool,
    /// Whether it cast or tested a reference that was not null.
    pub has_cast: bool,
    /// Whether the heap was collected.
    pub has_collected: bool,
}

/// One call, or the start of the instance.
#[derive(Debug, PartialEq)]
pub struct Call {
    function: String,
    args: Vec<Value>,
    end: End,
    output: String,
    globals: Vec<Value>,
}

#[derive(Debug, PartialEq)]
enum End {
    Returned(Vec<Value>),
    Trapped(TrapKind),
    Stopped(String),
    /// The runtime would not go on.
    Refused(String),
}

/// What a `#[bench]` function is called with; an export is called as many times.
const COUNTS: [i64; 4] = [3, 0, 1, 6];

impl Behaviour {
    /// Exercises a new instance. An error means that it could not be compiled or linked.
    pub fn of(module: &Arc<Module>, config: &Config) -> Result<Behaviour, String> {
        Behaviour::of_calls(module, config, plan(module), |_| ())
    }

    /// The same for these calls, after `set_up` has seen the engine.
    pub(crate) fn of_calls(
        module: &Arc<Module>,
        config: &Config,
        plan: Plan,
        set_up: impl FnOnce(&mut Engine),
    ) -> Result<Behaviour, String> {
        let (output, mut config) = (Capture::default(), config.clone());
        config.run.stdout = Output::Capture(output.clone());
        let Session { mut engine, id } =
            Session::new(&config, module).map_err(|error| error.to_string())?;
        set_up(&mut engine);
        let record = |instance: &Instance, function: &str, args, outcome: Result<Vec<Value>, _>| {
            let end = match outcome {
                Ok(results) => End::Returned(results.into_iter().map(without_address).collect()),
                Err(EngineError::Stopped(Stop::Trap(trap))) => End::Trapped(trap.kind()),
                Err(EngineError::Stopped(Stop::Host(why))) => End::Refused(why),
                Err(EngineError::Stopped(stop)) => End::Stopped(stop.to_string()),
                Err(error) => return Err(error.to_string()),
            };
            let value = |id| Value::new(module.globals[id].ty, instance.global(id).get());
            let globals = module.globals.keys().map(value).map(without_address).collect();
            let output = String::from_utf8_lossy(&output.take()).into();
            Ok(Call { function: function.into(), args, end, output, globals })
        };

        let started = engine.start(id).map(|()| Vec::new());
        let mut calls = vec![record(engine.instance(id), "<start>", Vec::new(), started)?];
        let mut initial_globals = calls[0].globals.clone();
        for (function, args) in plan {
            let outcome = engine.call(id, function, &args);
            let call =
                record(engine.instance(id), &module.functions[function].name, args, outcome)?;
            if Some(function) == initializer(module) {
                initial_globals.clone_from(&call.globals);
            }
            let first = module.globals.keys().zip(&initial_globals);
            for (global, value) in first.filter(|(_, value)| !value.ty().is_reference()) {
                engine.instance(id).global(global).set(value.bits());
            }
            calls.push(call);
        }
        let instance = engine.instance(id);
        let nulls = |table| {
            (0..).map_while(|index| Some(instance.table(table).get(index).ok()? == 0)).collect()
        };
        let memories = module.memories.keys().filter_map(|id| instance.memory(id));
        let memory = memories.flat_map(|memory| memory.to_vec()).collect();
        let ([has_thrown, has_cast], collections) =
            (engine.has_thrown_and_cast(id), engine.store().collections());
        let coverage = Coverage {
            has_thrown,
            has_cast,
            has_collected: collections.minor + collections.full > 0,
        };
        Ok(Behaviour {
            changed_by: Vec::new(),
            remarks: Vec::new(),
            objects: Vec::new(),
            coverage,
            calls,
            memory,
            tables: module.tables.keys().map(nulls).collect(),
        })
    }

    /// The start, and then the calls in order.
    pub fn calls(&self) -> &[Call] {
        &self.calls
    }

    pub(crate) fn is_exhausted(&self) -> bool {
        self.calls
            .iter()
            .any(|call| matches!(call.trap(), Some(TrapKind::StackOverflow | TrapKind::OutOfHeap)))
    }

    /// The first thing that differs, if any does.
    pub(crate) fn departure_from(&self, expected: &Behaviour) -> Option<String> {
        (self != expected)
            .then(|| crate::first_difference(&expected.to_string(), &self.to_string()))
    }
}

impl Call {
    /// Why the runtime would not go on, if that is how it ended.
    pub(crate) fn fault(&self) -> Option<&str> {
        if let End::Refused(why) = &self.end { Some(why) } else { None }
    }

    /// How it trapped, if it did.
    pub fn trap(&self) -> Option<TrapKind> {
        if let End::Trapped(kind) = self.end { Some(kind) } else { None }
    }
}

/// Functions to call, each with its arguments.
pub type Plan = Vec<(FuncId, Vec<Value>)>;

/// The function that sets up a WASI library. It must run before any other, and only once.
fn initializer(module: &Module) -> Option<FuncId> {
    let Item::Function(function) = module.export("_initialize")? else { return None };
    module.signature(function).params().is_empty().then_some(function)
}

/// The calls that exercise a module.
pub fn plan(module: &Module) -> Plan {
    let is_exported = |id| module.exports.iter().any(|&(_, item)| item == Item::Function(id));
    let takes_nulls = |id| {
        let mut declared = (0..module.signature(id).params().len())
            .filter_map(|index| module.declared(module.functions[id].signature, index));
        declared.all(|ty| ty.is_nullable())
    };
    let entries: Vec<_> = module
        .defined_functions()
        .filter(|&id| (module.functions[id].bench || is_exported(id)) && takes_nulls(id))
        .filter(|&id| Some(id) != initializer(module))
        .collect();
    let mut plan = Vec::from_iter(initializer(module).map(|function| (function, Vec::new())));
    let mut rng = Rng::with_seed(0);
    for count in COUNTS {
        for &function in &entries {
            let is_bench = module.functions[function].bench;
            let params = module.signature(function).params().iter();
            let args =
                params.map(|&ty| if is_bench { count.into() } else { argument(ty, &mut rng) });
            plan.push((function, args.collect()));
        }
    }
    plan
}

fn argument(ty: Type, rng: &mut Rng) -> Value {
    match (ty, rng.u8(..8)) {
        _ if ty.is_reference() => Value::new(ty, 0),
        (Type::F32, ..4) => (f32::from(rng.i8(..)) / 4.0).into(),
        (Type::F64, ..4) => (f64::from(rng.i8(..)) / 4.0).into(),
        (Type::V128, _) | (_, 7) => Value::new(ty, rng.u128(..)),
        (_, 6) => Value::new(ty, 1 << (ty.bits() - 1)),
        (_, 5) => Value::new(ty, u128::MAX),
        (_, 4) => Value::new(ty, 0),
        _ => Value::new(ty, rng.u128(..9)),
    }
}

fn without_address(value: Value) -> Value {
    let ty = value.ty();
    if ty.is_reference() { Value::new(ty, (value.bits() != 0).into()) } else { value }
}

/// One fact a line, so that the first line that differs says what went wrong.
impl fmt::Display for Behaviour {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let spell = |value: &Value| match value.ty().is_reference() {
            true => value.to_string(),
            false => format!("{value:?}"),
        };
        let list = |values: &[Value]| values.iter().map(spell).collect::<Vec<_>>().join(", ");
        for Call { function, args, end, output, globals } in &self.calls {
            let call = format!("{}({})", function.escape_debug(), list(args));
            output
                .split_inclusive('\n')
                .try_for_each(|line| writeln!(f, "{call} prints {line:?}"))?;
            match end {
                End::Returned(results) => writeln!(f, "{call} returns ({})", list(results))?,
                End::Trapped(kind) => writeln!(f, "{call} traps: {kind}")?,
                End::Stopped(why) | End::Refused(why) => writeln!(f, "{call} stops: {why}")?,
            }
            for (index, value) in globals.iter().enumerate() {
                writeln!(f, "{call} leaves global {index} = {}", spell(value))?;
            }
        }
        self.objects.iter().try_for_each(|digest| {
            writeln!(f, "the objects that globals lead to have the digest {digest:x}")
        })?;
        writeln!(f, "memory has {} bytes", self.memory.len())?;
        for (row, bytes) in
            self.memory.chunks(16).enumerate().filter(|(_, bytes)| *bytes != [0; 16])
        {
            writeln!(f, "memory at {:#x} = {bytes:02x?}", 16 * row)?;
        }
        self.tables
            .iter()
            .enumerate()
            .try_for_each(|(index, nulls)| writeln!(f, "table {index} has nulls at {nulls:?}"))
    }
}
