//! Webs: a parameter and its arguments, as far as no two are live at once. A web has one slot, and
//! its values try for one register, so that edges need no moves.

use super::liveness::Liveness;
use crate::codegen::machine::function::*;
use cranelift_entity::EntityRef;
use smallvec::SmallVec;
use tare_ir::analysis::SideTable;

/// This bounds the work of one union.
const MAX_SPANS: usize = 2048;

/// From a point up to another. Blocks follow each other in their order, with two points for each instruction.
pub(super) type Span = (u32, u32);

pub(super) struct Webs {
    /// The value that names each one's web.
    pub of: SideTable<Value, Value>,
    /// For each web, all points at which its slot may be in use.
    pub hulls: SideTable<Value, Span>,
    pub is_shared: SideTable<Value, bool>,
}

impl Webs {
    pub fn new(function: &Function, live: &Liveness) -> Webs {
        let count = function.values.len();
        let (mut pairs, mut is_shared) = (Vec::new(), SideTable::new(count, false));
        for edge in function.blocks.values().flat_map(|data| &data.edges) {
            for (&param, &arg) in function.blocks[edge.target].params.iter().zip(&edge.args) {
                is_shared[param] = true;
                if function.constant(arg).is_none() {
                    is_shared[arg] = true;
                    pairs.push((edge.frequency, param, arg));
                }
            }
        }
        pairs.sort_by(|a, b| b.0.total_cmp(&a.0));
        let (mut spans, mut hulls) = live_spans(function, live, &is_shared);
        let mut of = SideTable::new(count, Value::default());
        function.values.keys().for_each(|value| of[value] = value);
        for (_, param, arg) in pairs {
            let mut webs = [param, arg].map(|value| find(&mut of, value));
            webs.sort_by_key(|&web| spans[web].len());
            let [small, large] = webs;
            let overlaps = |&(start, end): &Span| {
                spans[large]
                    .get(spans[large].partition_point(|other| other.1 <= start))
                    .is_some_and(|other| other.0 < end)
            };
            if small != large
                && spans[large].len() < MAX_SPANS
                && !spans[small].iter().any(overlaps)
            {
                for span in std::mem::take(&mut spans[small]) {
                    let at = spans[large].partition_point(|other| other.0 < span.0);
                    spans[large].insert(at, span);
                }
                hulls[large] = join(hulls[large], hulls[small]);
                of[small] = large;
            }
        }
        for value in function.values.keys().filter(|&value| is_shared[value]) {
            of[value] = find(&mut of, value);
        }
        Webs { of, hulls, is_shared }
    }
}

/// The representative of a union-find's set, with path halving.
fn find(parents: &mut SideTable<Value, Value>, mut value: Value) -> Value {
    while parents[value] != value {
        parents[value] = parents[parents[value]];
        value = parents[value];
    }
    value
}

fn join(a: Span, b: Span) -> Span {
    (a.0.min(b.0), a.1.max(b.1))
}

type Spans = SmallVec<[Span; 2]>;

/// Where each shared value is live, and the hull of every value.
fn live_spans(
    function: &Function,
    live: &Liveness,
    is_shared: &SideTable<Value, bool>,
) -> (SideTable<Value, Spans>, SideTable<Value, Span>) {
    let count = function.values.len();
    let (mut spans, mut hulls) =
        (SideTable::new(count, SmallVec::<[Span; 2]>::new()), SideTable::new(count, (u32::MAX, 0)));
    let (mut since, mut open) = (SideTable::new(count, None), Vec::new());
    for (block, data) in &function.blocks {
        let point = |inst: usize| 2 * (inst + block.index()) as u32;
        let mut close = |value: Value, start: Option<u32>, end: u32| {
            let Some(start) = start else { return };
            hulls[value] = join(hulls[value], (start, end));
            match spans[value].last_mut() {
                Some(last) if last.1 == start => last.1 = end,
                _ if is_shared[value] => spans[value].push((start, end)),
                _ => {}
            }
        };
        open.extend(live.at(block).iter().map(|entry| entry.value));
        open.iter().for_each(|&value| since[value] = Some(point(data.insts.start)));
        for inst in data.insts.clone() {
            for (operand, after) in
                function.operands_of(inst).iter().zip(&live.after[function.insts[inst].range()])
            {
                if operand.is_def() {
                    since[operand.value] = Some(point(inst) + 2);
                    open.push(operand.value);
                }
                if after.is_dead() {
                    close(
                        operand.value,
                        since[operand.value].take(),
                        point(inst) + 2 + u32::from(operand.is_def()),
                    );
                }
            }
        }
        let end = point(data.insts.end + 1);
        open.drain(..).for_each(|value| close(value, since[value].take(), end));
        // An edge writes a parameter's slot while it still reads others.
        for &param in data.edges.iter().flat_map(|edge| &function.blocks[edge.target].params) {
            hulls[param] = join(hulls[param], (end - 1, end));
        }
    }
    (spans, hulls)
}
