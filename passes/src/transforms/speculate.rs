//! Tests first for what a profile says is usual: a call's one target, or a switch's one case.
//!
//! The usual arm gets a copy of the call with a constant index, or with a receiver narrowed under
//! a test of its class, which `devirtualize` then makes direct. The other arm does what was there
//! before, so the guess decides only what is fast. Without a profile, only edge weights say
//! anything. O(nodes).

use crate::{Context, Pass, Remarks};
use smallvec::SmallVec;
use tare_ir::{Block, Cond, Graph, Node, Op, Type};

/// The share, in percent, from which a test is cheaper than the indirect jump that it spares.
const USUAL: u128 = 70;
/// A switch taken fewer times than this is left alone.
const OFTEN: u128 = 100;

pub struct Speculate;

impl Pass for Speculate {
    fn name(&self) -> &'static str {
        "speculate"
    }

    fn description(&self) -> &'static str {
        "with a profile, tests first for a call's usual target and a switch's usual case"
    }

    fn run(&self, graph: &mut Graph, context: &Context, remarks: &mut Remarks) {
        for block in graph.reverse_postorder() {
            peel_usual_case(graph, block, remarks);
            // Backwards, so that splitting the block leaves the earlier calls where they were.
            for index in (0..graph.body(block).len()).rev() {
                let call = graph.body(block)[index];
                if let Some((guess, weights)) = usual_target(graph, context, call) {
                    let share = weights[0];
                    remarks.applied(graph, call, || {
                        format!("this call tests first for the target of {share}% of its calls")
                    });
                    guard(graph, block, index, guess, weights);
                }
            }
        }
    }
}

fn peel_usual_case(graph: &mut Graph, block: Block, remarks: &mut Remarks) {
    let (switch, edges) = (graph.terminator(block), graph.edges(block));
    if graph.op(switch) != Op::Switch || edges.len() < 3 {
        return;
    }
    let total: u128 = edges.iter().map(|edge| u128::from(edge.weight())).sum();
    let is_usual =
        |&case: &usize| total >= OFTEN && u128::from(edges[case].weight()) * 100 >= total * USUAL;
    let Some(case) = (0..edges.len()).find(is_usual) else { return };
    remarks.applied(graph, switch, || format!("this switch tests first for its case {case}"));

    let (usual, is_default, pos) = (edges[case], case + 1 == edges.len(), graph.pos(switch));
    let (index, args): (_, SmallVec<[Node; 8]>) =
        (graph.input(switch, 0), graph.args(usual).collect());
    let rest = graph.split_block(block, graph.body(block).len());
    graph.set_edge(rest, case, usual.weighted(0));
    let value = graph.int_constant(Type::I32, case as i64);
    let cond = if is_default { Cond::GeU } else { Cond::Eq };
    let test = graph.add(Op::Compare(cond), Type::I32, &[index, value], pos);
    let others = (total - u128::from(usual.weight())) as u32;
    let edges = [
        graph.edge(usual.target(), &args).weighted(usual.weight()),
        graph.edge(rest, &[]).weighted(others),
    ];
    graph.terminate(block, Op::Branch, &[test], &edges, pos);
}

enum Guess {
    Index(u32),
    Class(tare_ir::ClassId),
}

/// The guess for a hot call, and the percentages for and against it.
fn usual_target(graph: &Graph, context: &Context, call: Node) -> Option<(Guess, [u32; 2])> {
    let (module, op) = (context.module(), graph.op(call));
    if !matches!(op, Op::CallIndirect(..) | Op::CallVirtual(_))
        || op.call_signature(module)?.results().len() > 1
    {
        return None;
    }
    let feedback = context.feedback()?;
    let site = graph.site(graph.pos(call));
    let counts = feedback.call(site).filter(|counts| counts.count >= feedback.hot_from())?;
    let (target, &taken) = counts.targets.iter().max_by_key(|&(_, count)| count)?;
    let percent = Some((u128::from(taken) * 100 / u128::from(counts.count)).min(100))
        .filter(|&percent| percent >= USUAL)? as u32;
    let guess = match op {
        Op::CallVirtual(method) if module.methods[method].implementers.len() > 1 => {
            let mut classes = module.methods[method].implementers.iter().map(|&(class, _)| class);
            Guess::Class(classes.find(|&class| module.classes[class].name == *target)?)
        }
        Op::CallIndirect(table, _) if !module.tables[table].written => {
            Guess::Index(target.parse().ok()?)
        }
        _ => return None,
    };
    Some((guess, [percent, 100 - percent]))
}

/// Puts the call at `index` in `block` on both arms of a test for the guess.
fn guard(graph: &mut Graph, block: Block, index: usize, guess: Guess, weights: [u32; 2]) {
    let call = graph.body(block)[index];
    let (op, ty, pos) = (graph.op(call), graph.ty(call), graph.pos(call));
    let inputs: SmallVec<[Node; 8]> = graph.inputs(call).collect();
    let (after, usual, other) =
        (graph.split_block(block, index + 1), graph.add_block(), graph.add_block());
    let (mut guessed, last) = (inputs.clone(), inputs.len() - 1);
    let test = match guess {
        Guess::Index(value) => {
            guessed[last] = graph.constant(Type::I32, value.into());
            graph.add(Op::Compare(Cond::Eq), Type::I32, &[inputs[last], guessed[last]], pos)
        }
        Guess::Class(class) => {
            guessed[0] = graph.add(Op::Narrow, Type::Ref, &inputs[..1], pos);
            graph.append(usual, guessed[0]);
            graph.add(Op::IsClass(class), Type::I32, &inputs[..1], pos)
        }
    };
    for (arm, inputs) in [(usual, guessed), (other, inputs)] {
        let copy = graph.add(op, ty, &inputs, pos);
        graph.append(arm, copy);
        let edge = graph.edge(after, &[copy][usize::from(ty == Type::None)..]);
        graph.terminate(arm, Op::Jump, &[], &[edge], pos);
    }
    let edges =
        [graph.edge(usual, &[]).weighted(weights[0]), graph.edge(other, &[]).weighted(weights[1])];
    graph.terminate(block, Op::Branch, &[test], &edges, pos);
    if ty == Type::None {
        graph.remove(call);
    } else {
        let result = graph.add_param(after, ty);
        graph.replace(call, result);
    }
}
