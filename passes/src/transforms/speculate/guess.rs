//! Chooses the likely targets of an indirect call from the profile, and the kind of guard for each.

use super::{LIKELY, TARGETS, USUAL};
use smallvec::SmallVec;
use tare::Context;
use tare::ir::module::ConstOp;
use tare::ir::{Block, Callee, ClassId, FuncId, Graph, Module, Node, Op, SideTable};
use tare::pass::lookup::{Known, Lookups};
use tare::pass::profile::CallCounts;

/// The most operations between a receiver and the method that is looked up from it.
const MAX_LOOKUP: u32 = 16;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Guess {
    /// The index into the table.
    Index(u32),
    /// The class of a trait's receiver.
    Implementer(ClassId),
    /// The reference itself.
    Function(FuncId),
    /// The class of the receiver, for which the lookup is known to give this function.
    Receiver(ClassId, FuncId),
}

pub(super) struct Guesses {
    /// The likeliest first, each with its share in thousandths.
    pub all: SmallVec<[(Guess, u32); 4]>,
    /// The nodes of the method lookup, if every guess is a [`Guess::Receiver`].
    lookup: Vec<Node>,
}

/// The part of a method lookup that can be sunk into the fallback path.
#[derive(Clone, Copy)]
pub(super) struct Lookup {
    /// Where it starts in the call's block.
    pub start: usize,
    /// The receiver, checked for null if the lookup starts with that.
    pub receiver: Option<Node>,
}

pub(super) fn guesses(
    graph: &Graph,
    context: &Context,
    lookups: &mut Lookups,
    call: Node,
) -> Option<Guesses> {
    let (module, feedback, site) =
        (context.module(), context.feedback()?, graph.site(graph.pos(call)));
    let counts =
        feedback.call(site).filter(|counts| counts.count >= feedback.hot_from(site.function()))?;
    let Op::Call(callee, _) = graph.op(call) else { return None };
    let (mut lookup, targets) = (Vec::new(), counts.targets.iter());
    let mut seen: Vec<(Guess, u64)> = match callee {
        Callee::Virtual(method) if module.methods[method].implementers.len() > 1 => {
            let class = |name: &String| {
                module.methods[method]
                    .implementers
                    .iter()
                    .map(|&(class, _)| class)
                    .find(|&class| module.classes[class].name == *name)
            };
            targets
                .filter_map(|(name, &count)| Some((Guess::Implementer(class(name)?), count)))
                .collect()
        }
        Callee::Indirect(table, _)
            if !module.tables[table].written
                && graph.op(graph.inputs(call).next_back()?) != Op::Const =>
        {
            targets
                .filter_map(|(index, &count)| Some((Guess::Index(index.parse().ok()?), count)))
                .collect()
        }
        Callee::Ref(_)
            if graph.as_constant(graph.identity(graph.inputs(call).next_back()?)).is_none() =>
        {
            let receivers = callee
                .has_receiver(module)
                .then(|| by_receiver(graph, context, lookups, (call, counts), &mut lookup));
            receivers.flatten().unwrap_or_else(|| {
                lookup.clear();
                by_function(graph, context, call, counts)
            })
        }
        _ => return None,
    };
    seen.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    let least = context.option(if module.has_objects() { LIKELY } else { USUAL });
    let shares = seen.into_iter().map(|(guess, count)| (guess, share(count, counts)));
    let all: SmallVec<_> = shares
        .filter(|&(_, share)| share as usize >= 10 * least)
        .take(context.option(TARGETS))
        .collect();
    (!all.is_empty()).then_some(Guesses { all, lookup })
}

fn share(count: u64, counts: &CallCounts) -> u32 {
    (u128::from(count) * 1000).div_ceil(counts.count.into()).min(1000) as u32
}

fn fits(graph: &Graph, module: &Module, call: Node, function: FuncId) -> bool {
    graph.op(call).call_signature(module) == Some(module.signature(function))
}

fn by_function(
    graph: &Graph,
    context: &Context,
    call: Node,
    counts: &CallCounts,
) -> Vec<(Guess, u64)> {
    let mut seen: Vec<(Guess, u64)> = Vec::new();
    for reached in &counts.reached {
        let function = context.function_named(&reached.function);
        let Some(function) =
            function.filter(|&function| fits(graph, context.module(), call, function))
        else {
            continue;
        };
        match seen.iter_mut().find(|(guess, _)| *guess == Guess::Function(function)) {
            Some((_, count)) => *count = count.saturating_add(reached.count),
            None => seen.push((Guess::Function(function), reached.count)),
        }
    }
    seen
}

/// Guesses by the receiver's class. Returns `None` unless the class of each likely receiver
/// determines the function.
fn by_receiver(
    graph: &Graph,
    context: &Context,
    lookups: &mut Lookups,
    (call, counts): (Node, &CallCounts),
    visited: &mut Vec<Node>,
) -> Option<Vec<(Guess, u64)>> {
    let module = context.module();

    let (receiver, operand) =
        (graph.identity(graph.input(call, 0)), graph.inputs(call).next_back()?);
    let mut seen: Vec<(Guess, u64)> = Vec::new();
    for reached in counts
        .reached
        .iter()
        .filter(|it| share(it.count, counts) as usize >= 10 * context.option(LIKELY))
    {
        let class = context.class_named(reached.receiver.as_ref()?)?;
        visited.clear();
        let Known::Constant(ConstOp::Function(function)) =
            run(graph, lookups, operand, (receiver, class), visited, MAX_LOOKUP)?
        else {
            return None;
        };
        if !fits(graph, module, call, function) {
            return None;
        }
        seen.push((Guess::Receiver(class, function), reached.count));
    }
    (!seen.is_empty()).then_some(seen)
}

/// Evaluates `node` at compile time, assuming that the receiver is of the given class.
fn run(
    graph: &Graph,
    lookups: &mut Lookups,
    node: Node,
    receiver: (Node, ClassId),
    visited: &mut Vec<Node>,
    depth: u32,
) -> Option<Known> {
    if node == receiver.0 {
        return Some(Known::Instance(receiver.1));
    } else if visited.len() > 4 * MAX_LOOKUP as usize {
        return None;
    }
    visited.push(node);
    let inputs = graph
        .inputs(node)
        .map(|input| run(graph, lookups, input, receiver, visited, depth.checked_sub(1)?));
    let inputs: SmallVec<[Known; 4]> = inputs.collect::<Option<_>>()?;
    lookups.apply(graph, node, &inputs)
}

impl Guesses {
    /// Finds the nodes just before the call that only compute its target. For a guessed receiver
    /// they neither trap nor have effects, so the guarded paths may skip them.
    pub fn lookup_before(
        &self,
        graph: &Graph,
        uses: &SideTable<Node, u32>,
        block: Block,
        index: usize,
    ) -> Lookup {
        let (body, mut start) = (graph.body(block), index);
        let call = graph.node_at(block, index);
        let mut needed: SmallVec<[Node; 16]> = graph.inputs(call).next_back().into_iter().collect();
        let is_receiver = |node: Node| {
            graph.op(node).is_never_null()
                && graph.identity(node) == graph.identity(graph.input(call, 0))
        };
        while let Some(&node) = body[..start].last().filter(|node| self.lookup.contains(node))
            && needed.iter().filter(|&&used| used == node).count() == uses[node] as usize
        {
            needed.extend(graph.inputs(node));
            start -= 1;
        }
        // The test of the class then makes the null check, by faulting.
        start += usize::from(
            start < index && graph.op(body[start]) == Op::Unwrap && is_receiver(body[start]),
        );
        let receiver = self
            .lookup
            .iter()
            .copied()
            .find(|&node| is_receiver(node) && !body[start..index].contains(&node));
        Lookup { start, receiver }
    }

    pub fn describe(&self, module: &Module) -> String {
        let describe = |&(guess, share): &(Guess, u32)| {
            let name = match guess {
                Guess::Index(index) => format!("entry {index}"),
                Guess::Implementer(class) | Guess::Receiver(class, _) => {
                    format!("a `{}`", module.classes[class].name)
                }
                Guess::Function(function) => format!("`{}`", module.functions[function].name),
            };
            format!("{name} ({}% of its calls)", share / 10)
        };
        format!(
            "this call tests first for {}",
            self.all.iter().map(describe).collect::<Vec<_>>().join(", then ")
        )
    }
}
