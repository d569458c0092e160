//! Rewrites a call as a chain of guards, each leading to a specialized call, with the original call
//! as the fallback.

use super::guess::{Guess, Guesses, Lookup};
use crate::transforms::inline::Splicer;
use smallvec::SmallVec;
use tare::Context;
use tare::ir::{Block, CallMode, Callee, Cond, Graph, Node, Op, Pos, RefType, Type};

/// A fallback whose share of the calls, in thousandths, is below this is not expected to run.
const UNEXPECTED: u32 = 50;

pub(super) fn insert(
    splicer: &mut Splicer,
    context: &Context,
    (block, index): (Block, usize),
    lookup: Lookup,
    guesses: &Guesses,
) {
    let graph = &mut *splicer.graph;
    let call = graph.node_at(block, index);
    let Op::Call(callee, _) = graph.op(call) else { unreachable!("it is a call") };
    let mut left = 1000u32.saturating_sub(guesses.all.iter().map(|&(_, share)| share).sum());
    let reports_miss =
        left < UNEXPECTED && context.feedback().is_some_and(|feedback| feedback.reports_misses());
    let missed = reports_miss
        .then(|| tare::pass::call_sites::target_and_receiver(graph, context.module(), call));
    splicer.replace_call(block, index, |graph, inputs, pos| {
        let mut next = graph.split_block(block, lookup.start);
        // A virtual call's receiver is never null, which saves the tests a null check.
        let mut receiver = lookup.receiver;
        if let Callee::Virtual(_) = callee
            && !graph.op(inputs[0]).is_never_null()
        {
            let refined = graph.add(Op::refine_non_null(Type::Ref), Type::Ref, &inputs[..1], pos);
            graph.append(block, refined);
            receiver = Some(refined);
        }
        if let Some(missed) = missed {
            let miss = graph.add(Op::Miss, Type::None, &missed, pos);
            graph.append(next, miss);
        }
        graph.terminate(next, Op::Call(callee, CallMode::Tail), inputs, &[], pos);
        for (place, &(guess, share)) in guesses.all.iter().enumerate().rev() {
            let (test, arm) =
                (if place == 0 { block } else { graph.add_block() }, graph.add_block());
            let holds = fill_arm(graph, arm, guess, (callee, inputs, pos), receiver);
            let edges =
                [graph.edge(arm, &[]).weighted(share), graph.edge(next, &[]).weighted(left)];
            graph.terminate(test, Op::Branch, &[holds], &edges, pos);
            (next, left) = (test, left + share);
        }
    });
}

/// Ends `arm` with the call specialized for `guess`, and returns the guard's condition.
fn fill_arm(
    graph: &mut Graph,
    arm: Block,
    guess: Guess,
    (mut callee, inputs, pos): (Callee, &[Node], Pos),
    receiver: Option<Node>,
) -> Node {
    let (mut args, operand) = (SmallVec::<[Node; 8]>::from_slice(inputs), inputs[inputs.len() - 1]);
    let holds = match guess {
        Guess::Index(index) => {
            args[inputs.len() - 1] = graph.constant(Type::I32, index.into());
            graph.add(Op::Compare(Cond::Eq), Type::I32, &[operand, args[inputs.len() - 1]], pos)
        }
        Guess::Function(function) => {
            let guessed = graph.add(Op::FuncRef(function), Type::FuncRef, &[], pos);
            graph.add(Op::Compare(Cond::Eq), Type::I32, &[operand, guessed], pos)
        }
        Guess::Implementer(class) | Guess::Receiver(class, _) => {
            let receiver = receiver.unwrap_or(inputs[0]);
            args[0] = graph.add(Op::Refine(RefType::exact(class)), Type::Ref, &[receiver], pos);
            graph.append(arm, args[0]);
            graph.add(Op::Test(RefType::exact(class)), Type::I32, &[receiver], pos)
        }
    };
    if let Guess::Function(function) | Guess::Receiver(_, function) = guess {
        callee = Callee::Direct(function);
        args.pop();
    }
    graph.terminate(arm, Op::Call(callee, CallMode::Tail), &args, &[], pos);
    holds
}
