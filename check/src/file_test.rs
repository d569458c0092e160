//! Checks the `; run: FUNCTION ARGS` calls of a file test: each must behave the same with the
//! test's passes as without them.
//!
//! A graph may contain accesses whose checks were optimized away, so a handwritten or reduced one
//! can reach outside an object. The interpreter is therefore watched for invalid accesses, and has
//! a fuel limit.

use crate::differential::{Behaviour, Plan};
use rustc_hash::{FxHashMap, FxHasher};
use std::cell::RefCell;
use std::hash::{Hash, Hasher};
use std::rc::Rc;
use std::sync::Arc;
use tare_ir::text::read_constant;
use tare_ir::{Graph, HeapType, Module, Op};
use tare_jit::{Config, Held, Mode, ModuleCompiler, Moment};
use tare_passes::{FileTest, MachinePass, Registry};
use tare_runtime::{Stop, Value};

/// The message for a call whose behaviour the passes change.
pub const DIFFERS: &str = "the passes change what it does";
/// The nodes that a test's calls may run.
pub(crate) const FUEL: u64 = 100_000_000;

/// Makes the test's calls on the interpreter, before and after its passes. A test of the back end
/// makes them in machine code too.
pub fn check_runs(test: &FileTest, registry: &Registry) -> Result<(), String> {
    let plan =
        test.runs().map(|line| read_call(test.module(), line)).collect::<Result<Plan, _>>()?;
    if plan.is_empty() {
        return Ok(());
    }
    let (expected, steps) = unoptimized(test.module(), &plan, FUEL, |_| ())?;
    let mut config = interpreted();
    (config.registry, config.options) = (registry.clone(), test.options().clone());
    // A pass may add work, but not without end.
    let (mut found, _) = run(test.module(), &config, &plan, 100 * steps + 10_000, |_| ())?;
    if test.machine_pass().is_some() && found.departure_from(&expected).is_none() {
        config.mode = Mode::Jit;
        // Only the interpreter can be watched for its objects.
        let objects = found.objects;
        found = Behaviour::of_calls(test.module(), &config, plan, |_| ())?;
        found.objects = objects;
    }
    found.departure_from(&expected).map_or(Ok(()), |detail| Err(format!("{DIFFERS}: {detail}")))
}

/// The machine IR of a test's graph after `last`, or after `encode` its assembly.
pub fn machine_listing(
    test: &FileTest,
    graph: &Graph,
    last: MachinePass,
) -> Result<String, String> {
    let (mut config, module) = (Config::default(), test.module());
    // The graph has had its passes, some of which the default registry may lack.
    config.options = test.options().clone();
    config.options.passes = None;
    let compiler = ModuleCompiler::nominal(&config, module).map_err(|error| error.to_string())?;
    let mut lowered = compiler.lower(graph);
    if let Some(reason) = lowered.against_direct() {
        return Err(format!(
            "`{}` does not run: Cranelift takes the function, since {reason}",
            last.name()
        ));
    } else if last == MachinePass::Encode {
        let code = compiler.generate(lowered).map_err(|error| error.to_string())?;
        return Ok(code.instructions(module).into_iter().map(|it| it.text + "\n").collect());
    }
    for pass in MachinePass::ALL.into_iter().take_while(|&pass| pass <= last) {
        if lowered.runs(pass) {
            lowered.run_verified(pass)?;
        }
    }
    Ok(lowered.listing(module).into_iter().map(|(line, _)| line + "\n").collect())
}

/// Reads `FUNCTION ARGS`.
pub(crate) fn read_call(
    module: &Module,
    line: &str,
) -> Result<(tare_ir::FuncId, Vec<Value>), String> {
    let (mut words, refuse) =
        (line.split_whitespace(), |why: String| format!("`; run: {}`: {why}", line.escape_debug()));
    let name = words.next().unwrap_or_default();
    let function = module
        .find_function(name.trim_start_matches('$'))
        .ok_or_else(|| refuse("no function has that name".into()))?;
    let (params, words) = (module.signature(function).params(), words.collect::<Vec<_>>());
    let args =
        params.iter().zip(&words).map(|(&ty, word)| Some(Value::new(ty, read_constant(ty, word)?)));
    let args = args.collect::<Option<Vec<_>>>().filter(|_| words.len() == params.len());
    Ok((
        function,
        args.ok_or_else(|| {
            refuse(format!("the arguments do not fit {}", module.signature(function)))
        })?,
    ))
}

/// The reference interpreter for a test, which may have imports that nothing provides.
pub(crate) fn interpreted() -> Config {
    let mut config = crate::reference::interpreter();
    config.run.trap_unknown_imports = true;
    config
}

/// The behaviour of the calls without any pass, and the number of steps that they take. Undefined
/// behaviour is an error.
pub(crate) fn unoptimized(
    module: &Arc<Module>,
    plan: &Plan,
    fuel: u64,
    see: impl FnMut(&Moment) + 'static,
) -> Result<(Behaviour, u64), String> {
    let (behaviour, steps) = run(module, &interpreted(), plan, fuel, see)?;
    match behaviour.calls().iter().find_map(|call| call.fault()) {
        Some(why) => Err(format!("even without the passes, {why}")),
        None if behaviour.is_exhausted() => {
            Err("even without the passes, it runs out of stack or heap".into())
        }
        None => Ok((behaviour, steps)),
    }
}

fn run(
    module: &Arc<Module>,
    config: &Config,
    plan: &Plan,
    fuel: u64,
    mut see: impl FnMut(&Moment) + 'static,
) -> Result<(Behaviour, u64), String> {
    let (steps, objects) = (Rc::new(RefCell::new(0)), Rc::new(RefCell::new(Vec::new())));
    let (counted, digests) = (steps.clone(), objects.clone());
    let watcher = move |moment: &Moment| {
        if counted.replace_with(|steps| *steps + 1) >= fuel {
            return Err(Stop::Host(format!("it runs over {fuel} nodes")));
        }
        see(moment);
        if moment.depth() == 1 && moment.graph().op(moment.node()) == Op::Return {
            digests.borrow_mut().push(digest_of_objects(moment));
        }
        check_access(moment)
    };
    let mut behaviour = Behaviour::of_calls(module, config, plan.clone(), |engine| {
        engine.watch(Box::new(watcher))
    })?;
    behaviour.objects = objects.take();
    Ok((behaviour, steps.take()))
}

/// A hash of the object graph that is reachable from the globals. O(those objects).
fn digest_of_objects(moment: &Moment) -> u64 {
    let mut pending: Vec<_> =
        moment.instance().module().globals.keys().map(|id| moment.global(id)).collect();
    let (mut numbers, mut hasher) = (FxHashMap::default(), FxHasher::default());
    pending.retain(|value| matches!(value, Held::Object(_)));
    while let Some(value) = pending.pop() {
        match value {
            Held::Plain(ty, bits) => {
                (if ty.is_reference() { bits.min(1) } else { bits }).hash(&mut hasher)
            }
            Held::I31(value) => value.hash(&mut hasher),
            Held::Function(function) => function.hash(&mut hasher),
            Held::Object(object) => {
                let next = numbers.len();
                let number = *numbers.entry(object.address()).or_insert(next);
                (number, object.class(), object.length()).hash(&mut hasher);
                pending.extend(
                    (0..).map_while(|index| object.member(index).filter(|_| number == next)),
                );
            }
        }
    }
    hasher.finish()
}

/// Reports an invalid access to an object. The interpreter, like compiled code, would otherwise
/// assume that it is valid.
#[inline]
pub(crate) fn check_access(moment: &Moment) -> Result<(), Stop> {
    let (graph, node, module) = (moment.graph(), moment.node(), moment.instance().module());
    let object = |index| match moment.value(graph.input(node, index)) {
        Held::Object(object) => Some(object),
        _ => None,
    };
    let holds = |array, start, count| {
        object(array).is_some_and(|it| {
            moment.input(start).saturating_add(moment.input(count)) <= it.length() as u128
        })
    };
    let is_defined = match graph.op(node) {
        op @ (Op::GetField(id) | Op::SetField(id)) => object(0).is_some_and(|object| {
            let field = &module.fields[id];
            let fits = object.class().is_some_and(|class| {
                moment.instance().is_below(
                    moment.instance().placement().kind(class),
                    HeapType::Class(field.class),
                )
            });
            let is_null = || matches!(object.member(field.index as usize), Some(Held::Plain(_, 0)));
            fits && !(op == Op::GetField(id)
                && module.member(id).declared.is_some_and(|ty| !ty.is_nullable())
                && is_null())
        }),
        Op::ArrayLen | Op::GetElement(_) | Op::SetElement(_) | Op::InitElement(_) | Op::Throw => {
            object(0).is_some()
        }
        Op::Call(tare_ir::Callee::Virtual(_), _) => object(0).is_some(),
        Op::ArrayFill(_) | Op::ArrayFromData(..) | Op::ArrayFromElem(..) => holds(0, 1, 3),
        Op::ArrayCopy(_) => holds(0, 1, 4) && holds(2, 3, 4),
        _ => true,
    };
    if is_defined {
        Ok(())
    } else {
        Err(Stop::Host("an object is not what an access takes it for".into()))
    }
}
