//! If-conversion, to start from: a branch that only chooses between values becomes `select`s.
//!
//! Both arms' values exist before the branch, or are pure, so computing both is safe. O(nodes).

use tare::ir::{Graph, Op};
use tare::pass::{PassOption, Place};
use tare::{Context, Pass, Remarks};

const LIMIT: PassOption = PassOption::new("limit", 2, "the most `select`s for one branch");

pub struct MyPass;

impl Pass for MyPass {
    fn name(&self) -> &'static str {
        "my-pass"
    }

    fn description(&self) -> &'static str {
        "turns a branch that only chooses between values into selects"
    }

    fn place(&self) -> Place {
        Place::Before("dce")
    }

    fn options(&self) -> &[PassOption] {
        &[LIMIT]
    }

    fn run(&self, graph: &mut Graph, context: &Context, remarks: &mut Remarks) {
        for block in graph.reverse_postorder() {
            let branch = graph.terminator(block);
            let (Op::Branch, &[yes, no]) = (graph.op(branch), graph.edges(block)) else {
                continue;
            };
            if yes.target() != no.target() {
                continue;
            }
            let pairs: Vec<_> = graph.args(yes).zip(graph.args(no)).collect();
            let mut differing = pairs.iter().filter(|(a, b)| a != b);
            if differing.clone().count() > context.option(LIMIT)
                || !differing.all(|&(a, _)| graph.ty(a).is_int())
            {
                remarks.missed(graph, branch, || "it chooses too much".into());
                continue;
            }
            remarks.applied(graph, branch, || "this branch is now a select".into());
            let (condition, pos) = (graph.input(branch, 0), graph.pos(branch));
            let mut args = Vec::new();
            for (a, b) in pairs {
                args.push(match a == b {
                    true => a,
                    false => graph.add(Op::Select, graph.ty(a), &[condition, a, b], pos),
                });
            }
            let edge = graph.edge(yes.target(), &args);
            graph.jump(block, edge);
        }
    }
}
