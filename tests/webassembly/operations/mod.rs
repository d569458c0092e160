//! Every operation, for every type that it takes, on edge values, in every tier against the interpreter.
//!
//! The cases are made from wasmparser's table of operators, since baseline code comes only from
//! WebAssembly. A last test holds them against the IR's own table, so no operation goes without.

mod module;
mod operators;

use fastrand::Rng;
use module::{Case, EDGES};
use std::collections::BTreeSet;
use std::sync::{Arc, LazyLock};
use tare_ir::{Module, Op, Shape, Storage, TrapKind, Type, VectorKind, VectorOp};
use tare_jit::{Config, EngineError, Form, Mode, Session, Tier};
use tare_passes::Level;
use tare_runtime::{Stop, Value};

type Outcome = Result<Vec<Value>, TrapKind>;

static CASES: LazyLock<(Vec<Case>, Arc<Module>)> = LazyLock::new(|| {
    let cases = module::cases();
    let module = tare_front::load_on_this_thread("operations.wasm", &module::encode(&cases));
    (cases, module.unwrap().module)
});

static EXPECTED: LazyLock<Vec<Outcome>> =
    LazyLock::new(|| run(|it| (it.mode, it.options.level) = (Mode::Interp, Level::O0)).0);

/// Each case with the edge values to give it: all combinations of two, and a sample of more.
fn calls() -> impl Iterator<Item = (usize, Vec<Value>)> {
    CASES.0.iter().enumerate().flat_map(|(index, case)| {
        let (mut rng, arity) = (Rng::with_seed(index as u64), case.arity());
        (0..EDGES.pow(arity.min(2) as u32)).map(move |pair| {
            let edge = |operand| match operand {
                0 if arity <= 2 => pair % EDGES,
                1 if arity <= 2 => pair / EDGES,
                // The first few are small, so that a range is often in bounds.
                _ => rng.usize(..if pair % 2 == 0 { 3 } else { EDGES }),
            };
            (index, (0..arity).map(edge).map(|edge| Value::from(edge as i32)).collect())
        })
    })
}

fn run(configure: impl FnOnce(&mut Config)) -> (Vec<Outcome>, Session) {
    let (mut config, (cases, module)) = (Config::default(), &*CASES);
    config.run.max_heap = Some(4 << 20);
    configure(&mut config);
    let mut session = Session::new(&config, module).unwrap();
    session.start(None).unwrap();
    let functions: Vec<_> = module.functions.keys().rev().take(cases.len()).rev().collect();
    let outcomes = calls().map(|(index, args)| match session.call(functions[index], &args) {
        Ok(results) => Ok(results.into_iter().map(|it| one_nan(&cases[index], it)).collect()),
        Err(EngineError::Stopped(Stop::Trap(trap))) => Err(trap.kind()),
        Err(error) => panic!("{:?} on {args:?}: {error}", cases[index]),
    });
    (outcomes.collect(), session)
}

/// Arithmetic may give any NaN.
fn one_nan(case: &Case, value: Value) -> Value {
    let (width, infinity) = match case.name().get(..3) {
        _ if !value.ty().is_float() && value.ty() != Type::V128 => return value,
        Some("F32") => (32, 0x7f80_0000),
        Some("F64") => (64, 0x7ff0 << 48),
        _ => return value,
    };
    let lane = (1u128 << width) - 1;
    let is_nan = |shift: &u32| value.bits() >> shift & lane >> 1 > infinity;
    let nans = (0..128).step_by(width).filter(is_nan).fold(0, |nans, shift| nans | lane << shift);
    Value::new(value.ty(), value.bits() | nans)
}

fn check(configure: impl FnOnce(&mut Config)) -> Session {
    let (found, session) = run(configure);
    for (((index, args), expected), found) in calls().zip(&*EXPECTED).zip(found) {
        assert_eq!(&found, expected, "{:?} on the edge values {args:?}", CASES.0[index]);
    }
    session
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "needs the baseline compiler")]
fn baseline_code_agrees_with_the_interpreter() {
    let session = check(|it| (it.tier, it.compile_threshold) = (Tier::Adaptive, u32::MAX));
    for done in &session.compilation().functions {
        assert_eq!(done.form, Form::Baseline, "{}", CASES.1.functions[done.function].name);
    }
}

#[test]
fn unoptimized_code_agrees_with_the_interpreter() {
    check(|it| (it.tier, it.options.level) = (Tier::Eager, Level::O0));
}

#[test]
fn optimized_code_agrees_with_the_interpreter() {
    check(|it| (it.tier, it.options.inline) = (Tier::Eager, tare::InlinePolicy::Never));
}

/// Control flow and calls, which `fuzz --language calls` and the suite cover; probes; and what only
/// `.tare` or a pass makes.
const NOT_OPERATORS: &str = "gone param jump branch switch return trap throw hand_back project caught \
    refine count tally tally_reached miss track text black_box hide builtin";

#[test]
fn the_cases_make_every_operation_of_the_table() {
    use tare_ir::{Access, Cond, Conversion, DivOp, FloatCond, FloatOp, IntOp};
    let module = &*CASES.1;
    let mut made = BTreeSet::new();
    for function in module.functions.keys().rev().take(CASES.0.len()) {
        let graph = module.build(function);
        for node in graph.nodes_inputs_first() {
            let spelling = graph.op(node).spell(module);
            made.extend(spelling.split(' ').map(String::from));
            made.insert(spelling);
        }
    }
    let mut table: Vec<_> = Op::MNEMONICS.iter().map(|word| word.to_string()).collect();
    table.retain(|word| !word.is_empty() && !NOT_OPERATORS.split(' ').any(|it| it == word));
    table.extend(Access::ALL.iter().map(|access| access.name().into()));
    let mut ops: Vec<_> = IntOp::ALL.iter().copied().map(Op::Int).collect();
    ops.extend(DivOp::ALL.iter().copied().map(Op::Divide));
    ops.extend(Cond::ALL.iter().copied().map(Op::Compare));
    ops.extend(FloatOp::ALL.iter().copied().map(Op::Float));
    ops.extend(FloatCond::ALL.iter().copied().map(Op::FloatCompare));
    ops.extend(Conversion::ALL.iter().copied().map(Op::Convert));
    for &shape in Shape::ALL {
        let kinds = VectorKind::ALL.iter().filter_map(|&kind| VectorOp::new(kind, shape, 0));
        ops.extend(kinds.map(Op::Vector));
    }
    for by_storage in [Op::GetElement, Op::SetElement, Op::ArrayFill, Op::ArrayCopy] {
        ops.extend(Storage::ALL.iter().copied().map(by_storage));
    }
    table.extend(ops.iter().map(|op| op.spell(module)));
    table.retain(|spelling| !made.contains(spelling));
    assert_eq!(table, [""; 0], "no case makes these");
}
