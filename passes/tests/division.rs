//! Division by a constant, after `canonicalize`, against the evaluator's own division.

use std::collections::HashMap;
use std::sync::Arc;
use tare_ir::eval::evaluate;
use tare_ir::{DivOp, FuncId, Graph, Op, Type};
use tare_passes::{Driver, Options, Registry, Remarks};

fn canonical(op: DivOp, ty: Type, divisor: i64) -> Graph {
    let text = format!(
        "function $f({ty}) -> {ty} {{\nb(%x: {ty}):\n%d: {ty} = const {divisor}\n%q: {ty} = {} %x, %d\nreturn %q\n}}",
        op.name()
    );
    let mut options = Options::default();
    (options.passes, options.verify) = (Some(vec!["canonicalize".into()]), true);
    let driver = Driver::new(
        Arc::new(tare_ir::text::parse("f", &text).unwrap()),
        &Registry::default(),
        &options,
    )
    .unwrap();
    let mut graph = driver.build(FuncId::default());
    driver
        .run_steps(&mut graph, 0..driver.pipeline().steps().len(), &mut Remarks::off(), &mut ())
        .unwrap();
    graph
}

fn run(graph: &Graph, ty: Type, x: u128) -> u128 {
    let mut values = HashMap::from([(graph.params(Graph::ENTRY)[0], x)]);
    for &node in graph.body(Graph::ENTRY) {
        assert!(graph.op(node).is_pure(), "a division is left");
        let inputs: Vec<_> = graph.inputs(node).map(|input| values[&input]).collect();
        values.insert(
            node,
            graph
                .bits(node)
                .unwrap_or_else(|| evaluate(graph.op(node), ty, ty, &inputs).unwrap().unwrap()),
        );
    }
    values[&graph.input(graph.terminator(Graph::ENTRY), 0)]
}

#[test]
fn multiplying_gives_what_dividing_does() {
    let mut rng = fastrand::Rng::with_seed(7);
    for ty in [Type::I32, Type::I64] {
        let near_powers =
            (0..ty.bits()).flat_map(|bit| [-1, 0, 1].map(|step| (1i64 << bit).wrapping_add(step)));
        let random: Vec<_> = (0..60).map(|_| rng.i64(..) >> rng.u32(..60)).collect();
        let numbers = near_powers.chain(1..30).chain(random).flat_map(|n| [n, n.wrapping_neg()]);
        let numbers: Vec<_> = numbers.map(|n| ty.signed(n as u128)).collect();
        for (&op, &divisor) in
            DivOp::ALL.iter().flat_map(|op| numbers.iter().map(move |divisor| (op, divisor)))
        {
            if divisor == 0 || (op, divisor) == (DivOp::DivS, -1) {
                continue;
            }
            let (graph, d, all) =
                (canonical(op, ty, divisor), ty.truncate(divisor as u128), ty.truncate(u128::MAX));
            // An error in the factor shows first around the last multiple of the divisor.
            let size = u128::from(divisor.unsigned_abs());
            let edges = [0, d, all / 2, all - all % d, all / 2 - all / 2 % size, rng.u128(..)];
            for x in edges
                .into_iter()
                .flat_map(|x| [x.wrapping_sub(1), x, x.wrapping_add(1), x.wrapping_neg(), !x])
                .map(|x| ty.truncate(x))
            {
                let expected = evaluate(Op::Divide(op), ty, ty, &[x, d]).unwrap().unwrap();
                assert_eq!(run(&graph, ty, x), expected, "{ty} {x:#x} {} {divisor}", op.name());
            }
        }
    }
}
