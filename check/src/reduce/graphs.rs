//! Edits of the graphs in an IR file: stubbing out functions, removing branches, and replacing
//! nodes.
//!
//! Only values of number types are ever replaced. A pass may rely on the declared type of a
//! reference, so replacing one could make a test that no correct pass survives.

use super::Round;
use super::declarations::tidy;
use crate::differential::Plan;
use crate::file_test::{FUEL, read_call, unoptimized};
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;
use tare_ir::analysis::Cfg;
use tare_ir::text::{self, spell_constant};
use tare_ir::{Block, FuncId, Graph, Module, Node, Op, Signature, TrapKind};
use tare_jit::Held;
use tare_passes::{Driver, Options, Registry, Remarks, setting, settings};
use tare_runtime::Value;

/// The kinds of edit. Those that change a function's parameters also change the arguments of the `;
/// run:` call, and so need a test that has exactly one.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// The function returns at once.
    Stub,
    /// The block returns at once.
    Return,
    /// The block always takes the edge with this index, or its last edge.
    Take(usize),
    /// One case of a switch goes where its default does.
    DropCase,
    /// Chains of blocks are merged, and block parameters are replaced by their arguments.
    Simplify,
    /// The node is removed, and its uses get zero.
    Remove,
    /// The node is replaced by its input with this index.
    Bypass(usize),
    /// The node is replaced by a new parameter of the called function. The argument is the first or
    /// the last value that the node had in a real run.
    Capture { is_last: bool },
    /// An unused parameter is removed.
    DropParam,
}

const KINDS: [Kind; 15] = {
    use Kind::*;
    [
        Stub,
        Take(0),
        Take(1),
        Take(usize::MAX),
        Return,
        DropCase,
        Simplify,
        Remove,
        Capture { is_last: true },
        Capture { is_last: false },
        Bypass(0),
        Bypass(1),
        Bypass(2),
        Simplify,
        DropParam,
    ]
};

/// The calls of a file test.
pub(super) fn plan(module: &Module, text: &str) -> Option<Plan> {
    settings(text, "run").map(|line| read_call(module, line).ok()).collect()
}

/// A module that is being edited.
struct Draft {
    module: Module,
    options: Vec<text::DumpOption>,
    graphs: Vec<Graph>,
    /// The comments that make it a file test.
    settings: Vec<String>,
    /// The test's call, if it has just one.
    call: Option<(FuncId, Vec<Value>)>,
    /// The values that the called function's nodes had in a real run.
    values: FxHashMap<Node, u128>,
}

/// The index of a graph, and a block and a node of it.
type Place = (usize, Block, Node);

pub(super) fn round(text: &str, index: usize) -> Option<Round> {
    let kind = *KINDS.get(index)?;
    let mut draft = Draft::new(text, kind)?;
    let places: Vec<_> =
        (0..draft.graphs.len()).flat_map(|index| draft.places(index, kind)).collect();
    // Each case of a switch is an edit of its own.
    let cases = |place @ (index, block, _): Place| {
        let count =
            if kind == Kind::DropCase { draft.graphs[index].edges(block).len() - 1 } else { 1 };
        (0..count).map(move |case| (place, case))
    };
    let places: Vec<_> = places.into_iter().flat_map(cases).collect();
    let simplified = if kind == Kind::Simplify { simplified(text)? } else { Vec::new() };
    let edits = places.len();
    let apply = move |chosen: &[bool]| {
        let (mut graphs, mut call) = (draft.graphs.clone(), draft.call.clone());
        // Backwards, so that an edit never meets a node that an earlier one has replaced.
        for (&((index, block, node), case), _) in
            places.iter().zip(chosen).rev().filter(|(_, is_chosen)| **is_chosen)
        {
            match kind {
                Kind::DropCase => {
                    let default = *graphs[index].edges(block).last().expect("a switch has one");
                    let args: Vec<_> = graphs[index].args(default).collect();
                    let edge = graphs[index].edge(default.target(), &args);
                    graphs[index].set_edge(block, case, edge);
                }
                Kind::Simplify => graphs[index] = simplified[index].clone(),
                _ => draft.edit(
                    &mut graphs[index],
                    kind,
                    (block, node),
                    call.as_mut().map(|call| &mut call.1),
                ),
            }
        }
        draft.print(graphs, call)
    };
    Some(Round { edits, apply: Box::new(apply) })
}

fn simplified(text: &str) -> Option<Vec<Graph>> {
    let (module, mut options) = (Arc::new(text::parse("", text).ok()?), Options::default());
    options.passes = Some(vec!["simplify-cfg".into()]);
    let driver = Driver::new(module.clone(), &Registry::default(), &options).ok()?;
    let simplify = |function| {
        let mut graph = module.build(function);
        driver
            .run_steps(&mut graph, 0..1, &mut Remarks::off(), &mut ())
            .map_or_else(|_| module.build(function), |()| graph)
    };
    Some(module.defined_functions().map(simplify).collect())
}

impl Draft {
    fn new(text: &str, kind: Kind) -> Option<Draft> {
        let (module, options) = text::parse_dump("", text).ok()?;
        let mut graphs: Vec<_> = module.defined_functions().map(|id| module.build(id)).collect();
        let (plan, mut values) = (plan(&module, text)?, FxHashMap::default());
        let call = if let [call] = &plan[..] { Some(call.clone()) } else { None };
        if let (Kind::Capture { is_last }, Some((function, _))) = (kind, &call)
            && let Some((graph, seen)) = observe(text, &plan, *function, is_last)
        {
            *graphs.iter_mut().find(|it| it.function() == *function)? = graph;
            values = seen;
        }
        graphs.iter_mut().for_each(Graph::unschedule);
        let settings = text.lines().take_while(|&line| line != "; expected");
        let is_setting =
            |line: &&str| setting(line).is_some_and(|(name, _)| name != "run" || call.is_none());
        Some(Draft {
            settings: settings.filter(is_setting).map(|line| format!("{line}\n")).collect(),
            module,
            options,
            graphs,
            call,
            values,
        })
    }

    fn places(&self, index: usize, kind: Kind) -> Vec<Place> {
        let graph = &self.graphs[index];
        let (blocks, is_called) = (
            graph.reverse_postorder(),
            self.call.as_ref().is_some_and(|call| call.0 == graph.function()),
        );
        let is_number =
            |node| !graph.ty(node).is_reference() && graph.ty(node) != tare_ir::Type::None;
        let used: rustc_hash::FxHashSet<_> = blocks
            .iter()
            .flat_map(|&block| graph.edges(block))
            .flat_map(|&edge| graph.args(edge))
            .chain(graph.nodes_inputs_first().into_iter().flat_map(|node| graph.inputs(node)))
            .collect();
        let is_place = |&(_, block, node): &Place| {
            let (op, is_end) = (graph.op(node), node == graph.terminator(block));
            let is_operation = !is_end && !matches!(op, Op::Const | Op::Param);
            match kind {
                Kind::Stub | Kind::Simplify => is_end && block == Graph::ENTRY,
                Kind::Return => is_end && op != Op::Return,
                Kind::DropCase => op == Op::Switch,
                Kind::Take(_) => is_end && graph.edges(block).len() > 1,
                Kind::Remove => is_operation && (is_number(node) || !used.contains(&node)),
                Kind::Bypass(input) => {
                    is_operation
                        && is_number(node)
                        && graph
                            .inputs(node)
                            .nth(input)
                            .is_some_and(|it| graph.ty(it) == graph.ty(node))
                }
                Kind::Capture { .. } => {
                    is_called
                        && self.values.contains_key(&node)
                        && (is_operation || op == Op::Param && block != Graph::ENTRY)
                }
                Kind::DropParam => {
                    op == Op::Param && !used.contains(&node) && (is_called || block != Graph::ENTRY)
                }
            }
        };
        let nodes = blocks.iter().zip(graph.nodes_by_block(&blocks));
        nodes
            .flat_map(|(&block, nodes)| nodes.into_iter().map(move |node| (index, block, node)))
            .filter(is_place)
            .collect()
    }

    fn edit(
        &self,
        graph: &mut Graph,
        kind: Kind,
        (block, node): (Block, Node),
        args: Option<&mut Vec<Value>>,
    ) {
        let (ty, pos) = (graph.ty(node), graph.pos(node));
        match kind {
            Kind::Stub | Kind::Return => {
                if kind == Kind::Stub {
                    graph.set_body(block, &[]);
                }
                let results = self.module.signature(graph.function()).results();
                if results.iter().any(|ty| ty.is_reference()) {
                    return graph.terminate(block, Op::Trap(TrapKind::Unreachable), &[], &[], pos);
                }
                let zeros: Vec<_> = results.iter().map(|&ty| graph.constant(ty, 0)).collect();
                graph.terminate(block, Op::Return, &zeros, &[], pos);
            }
            Kind::Take(index) => {
                let edges = graph.edges(block);
                graph.jump(block, edges[index.min(edges.len() - 1)].weighted(0));
            }
            Kind::Remove if ty.is_reference() || ty == tare_ir::Type::None => graph.remove(node),
            Kind::Remove => {
                let zero = graph.constant(ty, 0);
                graph.replace(node, zero);
            }
            Kind::Bypass(input) => graph.replace(node, graph.input(node, input)),
            Kind::Capture { .. } => {
                let param = graph.add_param(Graph::ENTRY, ty);
                args.expect("only a called function has values")
                    .push(Value::new(ty, self.values[&node]));
                drop_param(graph, block, node, None);
                graph.replace(node, param);
            }
            Kind::DropParam => drop_param(graph, block, node, args),
            Kind::Simplify | Kind::DropCase => {}
        }
    }

    fn print(&mut self, graphs: Vec<Graph>, call: Option<(FuncId, Vec<Value>)>) -> String {
        let mut settings = self.settings.concat();
        if let Some((function, args)) = call {
            let old = self.module.signature(function);
            let new =
                Signature::new(args.iter().map(|arg| arg.ty()).collect::<Vec<_>>(), old.results());
            if new != *old {
                self.module.functions[function].signature = self.module.signatures.push(new);
            }
            settings += &run_line(&self.module.functions[function].name, &args);
        }
        let dumped = |mut graph: Graph| {
            graph.sweep();
            let after = self.module.functions[graph.function()].resume_after.clone();
            (graph, after)
        };
        tidy(
            &(settings
                + &text::print_module(
                    &self.module,
                    &graphs.into_iter().map(dumped).collect::<Vec<_>>(),
                    &self.options,
                )),
        )
    }
}

pub(super) fn run_line(function: &str, args: &[Value]) -> String {
    let args: String =
        args.iter().map(|arg| format!(" {}", spell_constant(arg.ty(), arg.bits()))).collect();
    format!("; run: ${function}{args}\n")
}

/// Does nothing if the node is no parameter of the block.
fn drop_param(graph: &mut Graph, block: Block, node: Node, args: Option<&mut Vec<Value>>) {
    let keep: Vec<_> = graph.params(block).iter().map(|&param| param != node).collect();
    if let Some(index) = keep.iter().position(|is_kept| !is_kept) {
        let cfg = Cfg::new(graph);
        graph.retain_params(block, cfg.incoming(block), &keep);
        args.filter(|_| block == Graph::ENTRY).map(|args| args.remove(index));
    }
}

/// Runs the test on the interpreter. Gives the function's scheduled graph, and the first or the
/// last value of each node that has a number type.
fn observe(
    text: &str,
    plan: &Plan,
    function: FuncId,
    is_last: bool,
) -> Option<(Graph, FxHashMap<Node, u128>)> {
    let seen = Rc::new(RefCell::new(None::<(Graph, FxHashMap<Node, u128>)>));
    let shared = seen.clone();
    unoptimized(&Arc::new(text::parse("", text).ok()?), plan, FUEL, move |moment| {
        let graph = moment.graph();
        if graph.function() != function {
            return;
        }
        let mut seen = shared.borrow_mut();
        let (_, values) = seen.get_or_insert_with(|| (graph.clone(), FxHashMap::default()));
        let (block, is_end) =
            (moment.place().0, moment.node() == graph.terminator(moment.place().0));
        let args = graph.edges(block).iter().filter(|_| is_end).flat_map(|&edge| graph.args(edge));
        for input in graph.inputs(moment.node()).chain(args) {
            if let Held::Plain(ty, bits) = moment.value(input)
                && (ty.is_int() || ty.is_float())
                && (is_last || !values.contains_key(&input))
            {
                values.insert(input, bits);
            }
        }
    })
    .ok()?;
    seen.take()
}
