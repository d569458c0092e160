//! Applies an inlining plan: copies each callee's graph in, and connects its returns and exceptions
//! to the caller.

use super::plan::Plan;
use smallvec::SmallVec;
use tare::ir::{
    Block, Builtin, CallMode, EntityRef, Graph, Module, Node, Op, Pos, SecondaryMap, Type,
};

pub(super) fn apply(graph: &mut Graph, module: &Module, plan: &Plan) {
    let mut splicer = Splicer::new(graph, module);
    // Each run of calls, with the block that its graph's entry became.
    let mut work = vec![(plan.own.clone(), Graph::ENTRY)];
    while let Some((calls, entry)) = work.pop() {
        // Backwards, so that splitting a block leaves the earlier calls where they were.
        for candidate in plan.candidates[calls].iter().rev() {
            if let Some((body, inside)) = &candidate.inlined {
                let block = Block::new(entry.index() + candidate.call.block.index());
                work.push((
                    inside.clone(),
                    splicer.splice(block, candidate.call.index as usize, &body.graph),
                ));
            }
        }
    }
    splicer.finish();
}

pub(crate) struct Splicer<'a> {
    pub graph: &'a mut Graph,
    module: &'a Module,
    /// For a block that was inlined at a `try_call`: the landing pad for its exceptions, and
    /// whether the handler catches every tag.
    landings: SecondaryMap<Block, Option<(Block, bool)>>,
}

impl<'a> Splicer<'a> {
    pub fn new(graph: &'a mut Graph, module: &'a Module) -> Splicer<'a> {
        Splicer { graph, module, landings: SecondaryMap::new() }
    }

    /// Replaces the call at `index` in `block`, and gives the entry of the callee's copy.
    pub fn splice(&mut self, block: Block, index: usize, callee: &Graph) -> Block {
        self.replace_call(block, index, |graph, args, pos| {
            let entry = graph.graft(callee, pos);
            // It stands for the call that was here, so a backtrace has the callee once.
            for copy in (entry.index()..graph.block_count()).map(Block::new) {
                super::prune::restart_in(graph, copy, callee)
                    .inspect(|&restart| graph.set_pos(restart, pos));
            }
            let edge = graph.edge(entry, args);
            graph.terminate(block, Op::Jump, &[], &[edge], pos);
        })
    }

    /// Replaces the call at `index` with blocks that `fill` adds. `fill` gets the call's inputs and
    /// position, and must terminate `block`. Its blocks end as a function's do, with a return or a
    /// tail call, and these are then connected to the code after the call. Returns the first added
    /// block.
    pub fn replace_call(
        &mut self,
        block: Block,
        index: usize,
        fill: impl FnOnce(&mut Graph, &[Node], Pos),
    ) -> Block {
        let fixed = self.graph.body(block).get(index).copied();
        let call = fixed.unwrap_or(self.graph.terminator(block));
        let (op, pos) = (self.graph.op(call), self.graph.pos(call));
        let inputs: SmallVec<[Node; 8]> = self.graph.inputs(call).collect();
        let results = op.call_signature(self.module).expect("it is a call").results();
        // After a tail call nothing goes on: the callee's returns are the caller's.
        let takes_any_tag = op.is_try() && takes_any_tag(self.graph, block);
        let after = fixed.map(|_| self.continuation(block, index, results));
        let landing = after
            .filter(|_| op.is_try())
            .map(|after| (self.landing(after, results), takes_any_tag))
            .or(self.landings[block]);
        let (first, graph) = (Block::new(self.graph.block_count()), &mut *self.graph);
        fill(graph, &inputs, pos);
        for added in (first.index()..graph.block_count()).map(Block::new) {
            graph.set_cold(added, graph.is_cold(added) || graph.is_cold(block));
            if let Some(after) = after {
                return_to(graph, added, after, results);
            }
            if landing.is_some() {
                self.landings[added] = landing;
            }
        }
        first
    }

    /// Splits off what follows the call, with parameters in place of its results and its exception.
    fn continuation(&mut self, block: Block, index: usize, results: &[Type]) -> Block {
        let graph = &mut *self.graph;
        let call = graph.body(block)[index];
        let after = graph.split_block(block, index + 1);
        if let landing @ Some(_) = self.landings[block] {
            self.landings[after] = landing;
        }
        let params: SmallVec<[Node; 2]> =
            results.iter().map(|&ty| graph.add_param(after, ty)).collect();
        for at in 0..graph.body(after).len() {
            let projection = graph.body(after)[at];
            let Op::Project(result) = graph.op(projection) else { break };
            graph.replace(projection, params[result as usize]);
        }
        if graph.op(call).is_try() {
            let exception = graph.add_param(after, Type::Ref);
            graph.caught_by(after, call).inspect(|&caught| graph.replace(caught, exception));
        }
        match params[..] {
            [only] => graph.replace(call, only),
            _ => graph.remove(call),
        }
        after
    }

    /// Adds a landing pad, which passes an exception on to `after`. `conditions` later threads this
    /// jump past the exception test in `after`.
    fn landing(&mut self, after: Block, results: &[Type]) -> Block {
        let graph = &mut *self.graph;
        let (landing, pos) = (graph.add_block(), graph.pos(graph.terminator(after)));
        let (param, mut values): (_, SmallVec<[Node; 4]>) = (
            graph.add_param(landing, Type::Ref),
            results.iter().map(|&ty| graph.constant(ty, 0)).collect(),
        );
        values.push(graph.add(Op::refine_non_null(Type::Ref), Type::Ref, &[param], pos));
        graph.append(landing, values[results.len()]);
        graph.set_cold(landing, true);
        let edge = graph.edge(after, &values);
        graph.terminate(landing, Op::Jump, &[], &[edge], pos);
        landing
    }

    /// Connects each call and throw in code that was inlined at a `try_call` to its landing pad.
    pub fn finish(self) {
        let (graph, mut has_rethrow) = (self.graph, None);
        for (block, (landing, takes_any_tag)) in
            self.landings.iter().filter_map(|(block, landing)| Some((block, (*landing)?)))
        {
            let end = graph.terminator(block);
            if graph.op(end) == Op::Throw {
                let exception = graph.input(end, 0);
                if takes_any_tag && *has_rethrow.get_or_insert_with(|| rethrows(graph)) {
                    let note = graph.add(
                        Op::Builtin(Builtin::NoteThrow),
                        Type::None,
                        &[exception],
                        graph.thrown_at(end),
                    );
                    graph.append(block, note);
                }
                let edge = graph.edge(landing, &[exception]);
                graph.jump(block, edge);
            }
            let mut results_end = graph.body(block).len();
            for index in (0..results_end).rev() {
                let node = graph.body(block)[index];
                if let Op::Call(callee, CallMode::Plain) = graph.op(node) {
                    let inputs: SmallVec<[Node; 8]> = graph.inputs(node).collect();
                    graph.rewrite(node, Op::Call(callee, CallMode::Try), &inputs);
                    let next = graph.split_block(block, results_end);
                    graph.branch_to_handler(block, node, landing, next);
                }
                if !matches!(graph.op(node), Op::Project(_)) {
                    results_end = index;
                }
            }
        }
    }
}

/// Whether the block's handler catches every tag. Such a handler usually cleans up and rethrows,
/// and the backtrace must then start at the original throw.
fn takes_any_tag(graph: &Graph, block: Block) -> bool {
    graph.handler_edge(block).is_some_and(|(_, index)| {
        let end = graph.terminator(graph.edges(block)[index].target());
        graph.op(end) != Op::Branch || !matches!(graph.op(graph.input(end, 0)), Op::Test(_))
    })
}

fn rethrows(graph: &Graph) -> bool {
    let mut ends = (0..graph.block_count()).map(|index| graph.terminator(Block::new(index)));
    ends.any(|end| {
        graph.op(end) == Op::Throw
            && !matches!(graph.op(graph.identity(graph.input(end, 0))), Op::New(_))
    })
}

/// Makes a block that leaves the callee jump to `after`. A tail call becomes a plain one, which
/// keeps one frame more, however long the chain of tail calls that follows.
fn return_to(graph: &mut Graph, block: Block, after: Block, results: &[Type]) {
    let terminator = graph.terminator(block);
    let call = match graph.op(terminator) {
        Op::Call(callee, _) => Some(Op::Call(callee, CallMode::Plain)),
        Op::Return => None,
        _ => return,
    };
    let (mut values, pos): (SmallVec<[Node; 8]>, _) =
        (graph.inputs(terminator).collect(), graph.pos(terminator));
    if let Some(op) = call {
        let mut append = |op, ty, inputs: &[Node]| {
            let node = graph.add(op, ty, inputs, pos);
            graph.append(block, node);
            node
        };
        values = if let [only] = *results {
            smallvec::smallvec![append(op, only, &values)]
        } else {
            let call = append(op, Type::None, &values);
            let project = |(&ty, index)| append(Op::Project(index), ty, &[call]);
            results.iter().zip(0..).map(project).collect()
        };
    }
    if graph.params(after).len() > results.len() {
        values.push(graph.constant(Type::Ref, 0));
    }
    let edge = graph.edge(after, &values);
    graph.jump(block, edge);
}
