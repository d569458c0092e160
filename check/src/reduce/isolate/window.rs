//! Writing a window as a file test.
//!
//! The blocks that ran from the window's start to the divergence become a function. If it reaches
//! the diverging node, it returns a digest of that node's operands. If it leaves the window by some
//! other edge, it returns a number that identifies that edge. Either way a miscompile changes its
//! result.

use super::departure::Departure;
use super::state::State;
use crate::reduce::graphs::run_line;
use std::fmt::Write;
use tare_ir::analysis::{Cfg, Dominators};
use tare_ir::text::{self, Listing, Naming};
use tare_ir::{
    Block, Cond, Conversion, EntityRef, FuncId, GlobalId, Graph, IntOp, Module, Node, Op, Pos,
    Signature, Type,
};
use tare_runtime::Value;

const NAME: &str = "reduced";
/// The references that the window starts with are in globals, with numbers that no module has.
const FIRST_GIVEN: usize = 1_500_000;

pub(super) fn test(failing: &super::Failing, departure: &Departure, state: &State) -> String {
    let module = &*failing.module;
    let (mut graph, mut given) = (departure.graph.clone(), String::new());
    let start = cut(&mut graph, departure, state);
    let args = enter(&mut graph, start, state, &mut given);
    let signature =
        Signature::new(args.iter().map(|arg| arg.ty()).collect::<Vec<_>>(), [Type::I64]);
    let listing = Listing::new(module, &graph, Naming::Sequential);
    let name = std::iter::successors(Some(NAME.to_string()), |name| Some(format!("{name}_")))
        .find(|name| module.find_function(name).is_none())
        .expect("the names have no end");
    format!(
        "{}{} {}\n\nfunction ${name}{signature} {{\n{listing}}}\n{}{given}",
        run_line(&name, &args),
        text::MAGIC,
        text::VERSION,
        surroundings(module, &failing.options, state)
    )
}

/// Cuts the graph off at the divergence, and at each edge to a block that did not run. Gives the
/// window's first block.
fn cut(graph: &mut Graph, departure: &Departure, state: &State) -> Block {
    let (dominators, (last, index)) = (Dominators::new(&Cfg::new(graph)), departure.place);
    let is_inside =
        |block| departure.entered[block] >= state.time && dominators.dominates(state.start, block);
    let inside: Vec<_> =
        graph.reverse_postorder().into_iter().filter(|&block| is_inside(block)).collect();
    let node = graph.body(last).get(index).copied().unwrap_or(graph.terminator(last));
    let (inputs, pos) = (graph.inputs(node).collect::<Vec<_>>(), graph.pos(node));

    let digest = inputs
        .into_iter()
        .fold(None, |digest, input| mix(graph, digest, input, pos))
        .unwrap_or_else(|| graph.int_constant(Type::I64, 0));
    // In a loop, the runs may diverge only in a later iteration. A counter lets the node run
    // normally until then.
    if state.departures > 1 {
        let (counter, seen) = (GlobalId::new(FIRST_GIVEN - 1), graph.split_block(last, index));
        let left = graph.add(Op::GlobalGet(counter), Type::I64, &[], pos);
        let one = graph.int_constant(Type::I64, 1);
        let less = graph.add(Op::Int(IntOp::Sub), Type::I64, &[left, one], pos);
        let (write, zero) = (
            graph.add(Op::GlobalSet(counter), Type::None, &[less], pos),
            graph.int_constant(Type::I64, 0),
        );
        [left, write].into_iter().for_each(|node| graph.append(last, node));
        let (goes_on, end) =
            (graph.add(Op::Compare(Cond::Ne), Type::I32, &[less, zero], pos), graph.add_block());
        let edges = [seen, end].map(|target| graph.edge(target, &[]));
        graph.terminate(end, Op::Return, &[digest], &[], pos);
        graph.terminate(last, Op::Branch, &[goes_on], &edges, pos);
        close(graph, seen, &is_inside);
    } else {
        let before = graph.body(last)[..index].to_vec();
        graph.set_body(last, &before);
        graph.terminate(last, Op::Return, &[digest], &[], pos);
    }
    inside
        .into_iter()
        .filter(|&block| block != last)
        .for_each(|block| close(graph, block, &is_inside));
    graph.unschedule();
    if state.start == Graph::ENTRY { graph.split_block(Graph::ENTRY, 0) } else { state.start }
}

/// Redirects each of the block's edges that leaves the window to a new block that returns.
fn close(graph: &mut Graph, block: Block, is_inside: &dyn Fn(Block) -> bool) {
    let pos = graph.pos(graph.terminator(block));
    for (index, edge) in graph
        .edges(block)
        .to_vec()
        .into_iter()
        .enumerate()
        .filter(|(_, edge)| !is_inside(edge.target()))
    {
        let exit = graph.add_block();
        graph.set_cold(exit, graph.is_cold(edge.target()));
        let code = graph.int_constant(Type::I64, -1 - edge.target().index() as i64);
        graph.terminate(exit, Op::Return, &[code], &[], pos);
        let edge = graph.edge(exit, &[]).weighted(edge.weight());
        graph.set_edge(block, index, edge);
    }
}

fn mix(graph: &mut Graph, digest: Option<Node>, value: Node, pos: Pos) -> Option<Node> {
    let ty = graph.ty(value);
    let bits = match ty {
        Type::I32 | Type::I64 => value,
        Type::F32 | Type::F64 => graph.add(
            Op::Convert(Conversion::Reinterpret),
            if ty == Type::F32 { Type::I32 } else { Type::I64 },
            &[value],
            pos,
        ),
        _ if ty.is_reference() => {
            let null = graph.constant(ty, 0);
            graph.add(Op::Compare(Cond::Ne), Type::I32, &[value, null], pos)
        }
        _ => return digest,
    };
    let wide = if graph.ty(bits) == Type::I32 {
        graph.add(Op::Convert(Conversion::ExtendU), Type::I64, &[bits], pos)
    } else {
        bits
    };
    Some(digest.map_or(wide, |digest| {
        let turn = graph.int_constant(Type::I64, 23);
        let turned = graph.add(Op::Int(IntOp::Rotl), Type::I64, &[digest, turn], pos);
        graph.add(Op::Int(IntOp::Xor), Type::I64, &[turned, wide], pos)
    }))
}

/// Makes the entry go straight to `start`, with a parameter or a global for each value from above.
fn enter(graph: &mut Graph, start: Block, state: &State, given: &mut String) -> Vec<Value> {
    let (own, pos) = (graph.params(start).to_vec(), graph.pos(graph.terminator(Graph::ENTRY)));
    graph.retain_params(Graph::ENTRY, &[], &vec![false; graph.params(Graph::ENTRY).len()]);
    graph.set_body(Graph::ENTRY, &[]);
    let edge = graph.edge(start, &own);
    graph.jump(Graph::ENTRY, edge);
    let (blocks, mut used) = (graph.reverse_postorder(), Vec::new());
    used.extend(graph.nodes_of(&blocks).into_iter().flat_map(|node| graph.inputs(node)));
    used.extend(
        blocks.iter().flat_map(|&block| graph.edges(block)).flat_map(|&edge| graph.args(edge)),
    );
    used.retain(|node| state.values.contains_key(node));
    used.sort();
    used.dedup();

    let mut args = Vec::new();
    for old in used {
        let (ty, initial) = (graph.ty(old), &state.values[&old]);
        let new = match initial.bits.filter(|_| !ty.is_reference()) {
            Some(bits) => {
                args.push(Value::new(ty, bits));
                graph.add_param(Graph::ENTRY, ty)
            }
            None => {
                let global = GlobalId::new(FIRST_GIVEN + old.index());
                _ = writeln!(
                    given,
                    "global {global} mut {ty} = {}\nwritten {global}",
                    initial.text
                );
                let proof = match graph.op(old) {
                    Op::Cast(proven) | Op::Refine(proven) => Some(Op::Refine(proven)),
                    _ => {
                        (ty == Type::Ref && initial.bits.is_none()).then(|| Op::refine_non_null(ty))
                    }
                };
                let mut value = graph.add(Op::GlobalGet(global), ty, &[], pos);
                graph.append(Graph::ENTRY, value);
                if let Some(proof) = proof {
                    value = graph.add(proof, ty, &[value], pos);
                    graph.append(Graph::ENTRY, value);
                }
                value
            }
        };
        match own.iter().position(|&param| param == old) {
            Some(index) => graph.set_arg(graph.edges(Graph::ENTRY)[0], index, new),
            None => graph.replace(old, new),
        }
    }
    graph.sweep();
    args
}

/// The module as it was when the window started. A function that did not run from then on only traps.
fn surroundings(module: &Module, options: &[text::DumpOption], state: &State) -> String {
    let graph = |id: FuncId| {
        if state.called.contains(&id) {
            module.build(id)
        } else {
            Graph::new(id, module.signature(id).params())
        }
    };
    let graphs: Vec<_> = module.defined_functions().map(|id| (graph(id), None)).collect();
    let (mut text, mut is_first_memory) = (state.objects.clone(), true);
    for line in text::print_module(module, &graphs, options).lines().skip(1) {
        match line.split(' ').next().unwrap_or_default() {
            "start" | "export" | "source" | "global" => {}
            "data" if line.split('"').next().is_some_and(|heading| heading.contains(" at ")) => {}
            "memory" if std::mem::take(&mut is_first_memory) && !line.contains("i64") => {
                _ = writeln!(text, "memory {}", state.pages)
            }
            _ => text.extend([line, "\n"]),
        }
    }
    for ((id, global), initial) in module.globals.iter().zip(&state.globals) {
        _ = writeln!(
            text,
            "global {id} {}{} = {}",
            if global.mutable { "mut " } else { "" },
            global.ty,
            initial.text
        );
    }
    _ = writeln!(text, "global global{} mut i64 = i64 {}", FIRST_GIVEN - 1, state.departures);
    let bytes: Vec<_> = state.bytes.iter().collect();
    let runs = bytes
        .chunk_by(|a, b| a.0 + 1 == *b.0 && b.0 % 64 != 0)
        .filter(|run| run.iter().any(|(_, byte)| **byte != 0));
    for (index, run) in runs.enumerate() {
        let content: String = run.iter().map(|(_, byte)| format!("\\x{byte:02x}")).collect();
        _ = writeln!(
            text,
            "data data{} at i32 {}, \"{content}\"",
            module.data.len() + index,
            *run[0].0 as i32
        );
    }
    text
}
