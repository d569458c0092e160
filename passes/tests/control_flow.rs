//! The control-flow passes on random graphs, irreducible ones too, whose few integers sit near the
//! bounds and near wrapping. Each must store the same values and trap in the same way.

use fastrand::Rng;
use std::fmt::Write;
use std::sync::Arc;
use tare_ir::analysis::SideTable;
use tare_ir::{Graph, Op, TrapKind};
use tare_passes::{Driver, Options, Registry, Remarks};

const PASSES: [&str; 6] = ["sccp", "conditions", "range-checks", "unroll", "licm", "layout"];
const NUMBERS: [i64; 10] = [0, 0, 1, 1, -1, 2, 3, 5, i64::MAX, i64::MIN];

#[test]
fn random_graphs_behave_the_same_after_each_pass() {
    let seeds = std::env::var("TARE_SEEDS").map_or(150, |count| count.parse().unwrap());
    let mut changed = [0; PASSES.len()];
    for seed in 0..seeds {
        let mut rng = Rng::with_seed(seed);
        let text = random_function(&mut rng);
        let module = Arc::new(tare_ir::text::parse("random", &text).unwrap());
        let function = module.defined_functions().next().unwrap();
        let compile = |passes: &[&str]| {
            let mut options = Options::default();
            options.passes = Some(passes.iter().map(|&pass| pass.into()).collect());
            options.verify = true;
            let driver = Driver::new(module.clone(), &Registry::default(), &options).unwrap();
            let (mut graph, mut remarks) = (driver.build(function), Remarks::of(&["all".into()]));
            let compiled = driver.run_steps(
                &mut graph,
                0..driver.pipeline().steps().len(),
                &mut remarks,
                &mut (),
            );
            compiled.unwrap_or_else(|error| panic!("seed {seed}: {error}\n{text}"));
            let applied = |(_, remark): &(String, tare_passes::Remark)| matches!(remark, tare_passes::Remark::Note(note) if note.applied);
            (graph, remarks.made().iter().any(applied))
        };
        let mut graphs = Vec::new();
        for (pass, changed) in PASSES.into_iter().zip(&mut changed) {
            let (graph, applied) = compile(&["simplify-cfg", "gvn", pass]);
            *changed += u32::from(applied);
            graphs.push((pass, graph));
        }
        let mut all = [&PASSES[..], &PASSES, &["simplify-cfg", "gvn", "canonicalize"]].concat();
        rng.shuffle(&mut all);
        graphs.push(("all passes", compile(&all).0));
        let (plain, _) = compile(&["noop"]);
        for _ in 0..12 {
            let args = [(); 3].map(|()| NUMBERS[rng.usize(..NUMBERS.len())]);
            let (stores, ending) = run(&plain, args, 60);
            for (pass, graph) in &graphs {
                let (new_stores, new_ending) = run(graph, args, 240);
                let agree = match ending {
                    Ending::OutOfSteps => new_stores.starts_with(&stores),
                    _ => (&new_stores, new_ending) == (&stores, ending),
                };
                assert!(
                    agree,
                    "seed {seed}, {pass}, {args:?}: {ending:?} or {new_ending:?}\n{text}"
                );
            }
        }
    }
    assert!(!changed.contains(&0), "a pass never had work: {changed:?}");
}

/// Every block takes the three variables, changes some, and branches on a comparison.
fn random_function(rng: &mut Rng) -> String {
    let mut text = String::from("global global0 mut i64 = i64 0\nglobal global1 mut i64 = i64 0\n");
    text += "function $f(i64, i64, i64) {\nentry(%x: i64, %y: i64, %n: i64):\n";
    for (index, number) in NUMBERS.iter().enumerate() {
        writeln!(text, "%k{index}: i64 = const {number}").unwrap();
    }
    text += "%mask: i64 = const 7\n%length: i64 = and %n, %mask\n";
    let constant = |rng: &mut Rng| format!("%k{}", rng.usize(..NUMBERS.len()));
    let first =
        ["%x", "%y", "%length"].map(|name| if rng.bool() { name.into() } else { constant(rng) });
    writeln!(text, "jump b0({})", first.join(", ")).unwrap();
    let blocks = rng.usize(2..8);
    for block in 0..blocks {
        let mut vars = [0, 1, 2].map(|var| format!("%v{block}_{var}"));
        writeln!(text, "b{block}({}: i64):", vars.join(": i64, ")).unwrap();
        let operand = |rng: &mut Rng, vars: &[String; 3]| match rng.u8(..5) {
            0 | 1 => constant(rng),
            2 => "%length".into(),
            _ => vars[rng.usize(..3)].clone(),
        };
        let cond = |rng: &mut Rng| {
            rng.choice(["lt_s", "lt_s", "le_s", "gt_s", "ge_s", "eq", "ne", "lt_u", "ge_u"])
                .unwrap()
        };
        for step in 0..rng.usize(..4) {
            let (var, name) = (rng.usize(..2), format!("%t{block}_{step}"));
            let (x, y) = (&vars[var], operand(rng, &vars));
            let line = match rng.u8(..14) {
                0..3 => format!("bounds_check {x}, %length"),
                3 => format!("bounds_check {y}, {}", operand(rng, &vars)),
                4 => format!("global.set global{var} {x}"),
                5 => format!("{name}: i64 = global.get global{var}"),
                6 => format!(
                    "{name}c: i32 = {} {x}, {y}\n{name}: i64 = select {name}c, {x}, {y}",
                    cond(rng)
                ),
                7 | 8 => {
                    let op = rng
                        .choice(["add", "sub", "sub", "and", "shr_s", "shr_u", "rem_s", "rem_u"]);
                    format!("{name}: i64 = {} {y}, {x}", op.unwrap())
                }
                _ => format!("{name}: i64 = add {x}, {}", constant(rng)),
            };
            if line.starts_with('%') {
                vars[var] = name;
            }
            writeln!(text, "{line}").unwrap();
        }
        let (x, y) = (&vars[rng.usize(..2)], operand(rng, &vars));
        let [near, far] =
            [block + 1, rng.usize(..=blocks)].map(|to| format!("b{to}({})", vars.join(", ")));
        match rng.u8(..4) {
            0 => writeln!(text, "jump {far}"),
            _ => writeln!(
                text,
                "%c{block}: i32 = {} {x}, {y}\nbranch %c{block}, {near}, {far}",
                cond(rng)
            ),
        }
        .unwrap();
    }
    writeln!(text, "b{blocks}(%a: i64, %b: i64, %c: i64):").unwrap();
    text + "global.set global0 %a\nglobal.set global1 %b\nreturn\n}\n"
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Ending {
    Returned,
    Trapped(TrapKind),
    OutOfSteps,
}

/// Runs at most `steps` blocks of a scheduled graph, and gives what it stored.
fn run(graph: &Graph, args: [i64; 3], steps: usize) -> (Vec<u128>, Ending) {
    use tare_ir::EntityRef;
    let mut values = SideTable::new(graph.node_count(), 0);
    let (mut stores, mut globals, mut block) = (Vec::new(), [0; 2], Graph::ENTRY);
    let mut args: Vec<u128> = args.iter().map(|&arg| u128::from(arg as u64)).collect();
    for _ in 0..steps {
        graph.params(block).iter().zip(&args).for_each(|(&param, &arg)| values[param] = arg);
        for &node in graph.body(block) {
            let mut inputs = [0; 3];
            inputs
                .iter_mut()
                .zip(graph.inputs(node))
                .for_each(|(slot, input)| *slot = values[input]);
            match graph.op(node) {
                Op::Const => values[node] = graph.bits(node).unwrap(),
                Op::GlobalGet(global) => values[node] = globals[global.index()],
                Op::GlobalSet(global) => {
                    globals[global.index()] = inputs[0];
                    stores.push(inputs[0]);
                }
                op => {
                    let input_ty = graph.ty(graph.input(node, 0));
                    match tare_ir::eval::evaluate(op, graph.ty(node), input_ty, &inputs).unwrap() {
                        Ok(bits) => values[node] = bits,
                        Err(trap) => return (stores, Ending::Trapped(trap)),
                    }
                }
            }
        }
        let is_zero = graph.inputs(graph.terminator(block)).any(|condition| values[condition] == 0);
        let Some(&edge) = graph.edges(block).get(usize::from(is_zero)) else {
            return (stores, Ending::Returned);
        };
        (block, args) = (edge.target(), graph.args(edge).map(|arg| values[arg]).collect());
    }
    (stores, Ending::OutOfSteps)
}
