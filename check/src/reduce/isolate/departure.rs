//! Finding the first point at which the wrong run diverges from the right one.
//!
//! The runs are compared by the *events* in the miscompiled function: its calls, writes and
//! returns, with their operands. An event is identified by its source position. A correct pass may
//! remove, add or inline events, so only the positions that occur in both graphs are compared.
//!
//! That alone would miss a write that the pass wrongly removed. So each run also keeps a digest of
//! all its writes, which is compared at every call and return.

use super::Run;
use crate::file_test::check_access;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use std::cell::RefCell;
use std::hash::BuildHasher;
use std::rc::Rc;
use tare_ir::analysis::{Cfg, Dominators, SideTable};
use tare_ir::{Block, Effect, FuncId, Graph, Node, Op, Site};
use tare_jit::{Held, Moment};
use tare_runtime::Stop;

/// The number of events to record at first. If the runs agree on all of them, they are repeated
/// with 16 times as many, up to `MAX_EVENTS`.
const FIRST_EVENTS: usize = 1 << 14;
const MAX_EVENTS: usize = 1 << 26;
/// The wrong run counts as an endless loop once the function has executed this many nodes without
/// an event.
const PATIENCE: u64 = 200_000_000;

/// The position of the right run where it diverges. A time is the number of nodes executed so far.
pub(super) struct Departure {
    pub graph: Graph,
    /// The node that was about to run: its block, and its index there.
    pub place: (Block, usize),
    pub time: u64,
    /// When this call last entered each block that dominates the node, from the nearest.
    pub starts: Vec<(Block, u64)>,
    /// When this call last entered each block, or 0 if it never did.
    pub entered: SideTable<Block, u64>,
}

type Key = (Vec<Site>, std::mem::Discriminant<Op>);

fn events(graph: &Graph) -> impl Iterator<Item = (Node, Key)> {
    let is_event = |op: Op| {
        op.is_call()
            || matches!(op, Op::Return | Op::Builtin(_))
            || matches!(op.effect(), Effect::Write(_))
    };
    let nodes =
        graph.nodes_inputs_first().into_iter().filter(move |&node| is_event(graph.op(node)));
    nodes.map(|node| {
        (node, (graph.frames(graph.pos(node)).collect(), std::mem::discriminant(&graph.op(node))))
    })
}

/// Watches one run, and reduces each of its events to a hash.
struct Listener {
    function: FuncId,
    shared: Rc<FxHashSet<Key>>,
    keys: Option<FxHashMap<Node, u64>>,
    /// The digest of all writes so far. A write that changes nothing adds nothing, so a pass may
    /// remove it.
    written: u64,
    /// Whether writes to objects count, which they do not if the pass changed what is allocated.
    counts_objects: bool,
}

impl Listener {
    #[inline]
    fn change(&self, moment: &Moment) -> Option<u64> {
        let (graph, node) = (moment.graph(), moment.node());
        let change = |place: u128, old: u128, new: u128| {
            FxBuildHasher.hash_one((old, place)).wrapping_sub(FxBuildHasher.hash_one((new, place)))
        };
        let number = |held| if let Held::Plain(_, bits) = held { bits } else { 1 };
        let member = |index| match moment.value(graph.input(node, 0)) {
            Held::Object(object) if self.counts_objects => object.member(index).map(number),
            _ => None,
        };
        let new = |index| number(moment.value(graph.input(node, index)));
        match graph.op(node) {
            Op::Store(memory, access, offset) => {
                let (start, count) = (
                    moment.input(0) + u128::from(offset),
                    access.bytes(graph.ty(graph.input(node, 1))),
                );
                let old =
                    moment.instance().memory(memory)?.range(start as usize, count as usize).ok()?;
                let bytes = (start..).zip(old).zip(moment.input(1).to_le_bytes());
                Some(bytes.fold(0, |sum: u64, ((place, old), new)| {
                    sum.wrapping_add(change(place, old.get().into(), new.into()))
                }))
            }
            Op::GlobalSet(id) => {
                Some(change(id.as_u32().into(), number(moment.global(id)), new(0)))
            }
            Op::SetField(id) => Some(change(
                id.as_u32().into(),
                member(moment.instance().module().fields[id].index as usize)?,
                new(1),
            )),
            Op::SetElement(_) => {
                Some(change(moment.input(1), member(moment.input(1) as usize)?, new(2)))
            }
            _ => None,
        }
    }

    fn hear(&mut self, moment: &Moment) -> Option<u64> {
        let (graph, node) = (moment.graph(), moment.node());
        self.written = self.written.wrapping_add(self.change(moment).unwrap_or(0));
        if graph.function() != self.function || graph.op(node).is_pure() {
            return None;
        }
        let hashes = || {
            events(graph)
                .filter(|(_, key)| self.shared.contains(key))
                .map(|(node, key)| (node, FxBuildHasher.hash_one(key)))
                .collect()
        };
        let key = *self.keys.get_or_insert_with(hashes).get(&node)?;
        let key = if matches!(graph.op(node).effect(), Effect::Write(_)) {
            key
        } else {
            key ^ self.written
        };
        // Addresses differ from run to run.
        let seen = |(index, input)| {
            if graph.ty(input).is_reference() {
                (moment.input(index) != 0).into()
            } else {
                moment.input(index)
            }
        };
        Some(
            graph
                .inputs(node)
                .enumerate()
                .fold(key, |hash, input| FxBuildHasher.hash_one((hash, seen(input)))),
        )
    }
}

pub(super) fn find(before: &Graph, after: &Graph, run: &Run) -> Result<Departure, String> {
    let own: FxHashSet<_> = events(after).map(|(_, key)| key).collect();
    let shared = Rc::new(
        events(before)
            .map(|(_, key)| key)
            .filter(|key| own.contains(key))
            .collect::<FxHashSet<_>>(),
    );
    let allocations = |graph: &Graph| {
        graph
            .nodes_inputs_first()
            .into_iter()
            .filter(|&node| graph.op(node).is_allocation())
            .count()
    };
    let (function, counts_objects) = (before.function(), allocations(before) == allocations(after));
    let listener =
        || Listener { function, shared: shared.clone(), keys: None, written: 0, counts_objects };

    let mut most = FIRST_EVENTS;
    loop {
        let wrong = record(listener(), most, run)?;
        let is_cut = wrong.len() == most;
        match compare(listener(), wrong, is_cut, run)? {
            Some(departure) => return Ok(departure),
            None if is_cut && most < MAX_EVENTS => most *= 16,
            None => return Err("the function's calls, writes and results are the same numbers with the pass and without".into()),
        }
    }
}

fn record(mut listener: Listener, most: usize, run: &Run) -> Result<Vec<u64>, String> {
    let heard = Rc::new(RefCell::new(Vec::new()));
    let (events, mut silence) = (heard.clone(), 0);
    run(
        true,
        Box::new(move |moment| {
            silence += u64::from(moment.graph().function() == listener.function);
            if let Some(event) = listener.hear(moment) {
                silence = 0;
                let mut events = events.borrow_mut();
                if events.len() == most {
                    return Err(Stop::Interrupted);
                }
                events.push(event);
            }
            if silence > PATIENCE { Err(Stop::Interrupted) } else { check_access(moment) }
        }),
    )?;
    Ok(heard.take())
}

/// The right run so far.
#[derive(Default)]
struct Trail {
    graph: Option<Graph>,
    /// For each call depth, when each block was last entered. Times left by an earlier call are
    /// harmless, since they precede this call's entry.
    entered: FxHashMap<usize, SideTable<Block, u64>>,
    /// The depth and the place of the function's last node.
    last: (usize, (Block, usize)),
    time: u64,
    /// The number of events that agreed, and whether the next one differed.
    agreed: usize,
    has_departed: bool,
}

fn compare(
    mut listener: Listener,
    wrong: Vec<u64>,
    is_cut: bool,
    run: &Run,
) -> Result<Option<Departure>, String> {
    let (shared, events) = (Rc::new(RefCell::new(Trail::default())), wrong.len());
    let trail = shared.clone();
    run(
        false,
        Box::new(move |moment| {
            let (trail, graph) = (&mut *trail.borrow_mut(), moment.graph());
            if trail.has_departed || is_cut && trail.agreed == wrong.len() {
                return Err(Stop::Interrupted);
            }
            trail.time += 1;
            if graph.function() == listener.function {
                trail.last = (moment.depth(), moment.place());
                if let (block, 0) = moment.place() {
                    trail.graph.get_or_insert_with(|| graph.clone());
                    trail
                        .entered
                        .entry(moment.depth())
                        .or_insert_with(|| SideTable::new(graph.block_count(), 0))[block] =
                        trail.time;
                }
            }
            if let Some(event) = listener.hear(moment) {
                trail.has_departed = wrong.get(trail.agreed) != Some(&event);
                trail.agreed += usize::from(!trail.has_departed);
            }
            Ok(())
        }),
    )?;
    let Trail { graph, mut entered, last: (depth, (block, index)), time, agreed, has_departed } =
        shared.take();
    let Some((graph, entered)) =
        graph.zip(entered.remove(&depth)).filter(|_| has_departed || agreed < events)
    else {
        return Ok(None);
    };
    // Otherwise the right run ended by a trap that the wrong one went past, and that node must run.
    let index = if has_departed { index } else { graph.body(block).len().min(index + 1) };
    let dominators = Dominators::new(&Cfg::new(&graph));
    let above = std::iter::successors(Some(block), |&block| {
        (block != Graph::ENTRY).then(|| dominators.parent(block))
    });
    let starts = above.map(|block| (block, entered[block])).collect();
    Ok(Some(Departure { graph, place: (block, index), time, starts, entered }))
}
