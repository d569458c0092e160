//! Giving each definition a value, and following values through copies and blocks.

use super::function::*;
use super::x86::{ALLOCATABLE, members};
use cranelift_entity::EntityRef;
use smallvec::SmallVec;

/// A parameter that is still needless after so many rounds stays, which is only slower.
const MAX_ROUNDS: usize = 8;

pub(super) fn construct(function: &mut Function) {
    let places = live_places(function);
    rename(function, &places);
    let same = merge_params(function);
    substitute(function, &same);
}

/// For each block, the registers and words that may be read before they are written.
fn live_places(function: &Function) -> Places {
    let width = Function::word(function.pinned.len()).index().div_ceil(64);
    let row = |block: Block| width * block.index()..width * (block.index() + 1);
    let (mut live, mut written) =
        (vec![0u64; width * function.blocks.len()], vec![0u64; width * function.blocks.len()]);
    for (block, data) in &function.blocks {
        for operand in
            function.operands[data.operands.clone()].iter().filter(|it| it.role != Role::Constant)
        {
            let (word, bit) =
                (row(block).start + operand.value.index() / 64, 1 << (operand.value.index() % 64));
            match operand.role {
                Role::Def | Role::Tied | Role::CopyTo => written[word] |= bit,
                _ => live[word] |= bit & !written[word],
            }
        }
    }
    let (mut work, mut is_waiting): (Vec<_>, _) =
        (function.blocks.keys().collect(), vec![true; function.blocks.len()]);
    while let Some(block) = work.pop() {
        is_waiting[block.index()] = false;
        for &(source, _) in &function.blocks[block].incoming {
            let mut news = 0;
            for (from, to) in row(block).zip(row(source)) {
                let more = live[from] & !written[to] & !live[to];
                (live[to], news) = (live[to] | more, news | more);
            }
            work.extend(
                (news != 0 && !std::mem::replace(&mut is_waiting[source.index()], true))
                    .then_some(source),
            );
        }
    }
    let (mut all, mut starts) = (Vec::new(), vec![0]);
    for row in live.chunks(width) {
        for (word, mut bits) in row.iter().copied().enumerate() {
            while bits != 0 {
                all.push(Value::new(64 * word + bits.trailing_zeros() as usize));
                bits &= bits - 1;
            }
        }
        starts.push(all.len());
    }
    Places { all, starts }
}

struct Places {
    all: Vec<Value>,
    starts: Vec<usize>,
}

impl std::ops::Index<Block> for Places {
    type Output = [Value];

    fn index(&self, block: Block) -> &[Value] {
        &self.all[self.starts[block.index()]..self.starts[block.index() + 1]]
    }
}

/// A block gets a parameter for each live place that its edges may disagree on.
fn rename(function: &mut Function, places: &Places) {
    let undefined =
        function.values.push(ValueData { home: Function::ENTRY, origin: Origin::Constant(0) });
    let mut held = vec![undefined; Function::word(function.pinned.len()).index()];
    let headers: Vec<_> = function.blocks.keys().map(|block| function.is_header(block)).collect();
    let add_param = |function: &mut Function, home: Block| {
        let origin = Origin::Param(function.blocks[home].params.len() as u32);
        let param = function.values.push(ValueData { home, origin });
        function.blocks[home].params.push(param);
        param
    };
    members(ALLOCATABLE).for_each(|reg| {
        held[Function::register(reg).index()] = add_param(function, Function::ENTRY)
    });
    // What each edge brings to the places that are live there, and where a block's first edge starts in that.
    let (mut brought, mut starts, mut first_edge) =
        (Vec::<Value>::new(), Vec::<usize>::new(), Vec::<u32>::new());
    for block in function.blocks.keys() {
        let (incoming, is_header) =
            (std::mem::take(&mut function.blocks[block].incoming), headers[block.index()]);
        let start = |&(source, index): &(Block, u32)| {
            starts[first_edge[source.index()] as usize + index as usize]
        };
        let ways: SmallVec<[usize; 4]> =
            incoming.iter().filter(|_| !is_header).map(start).collect();
        for (index, place) in places[block].iter().enumerate().filter(|_| block != Function::ENTRY)
        {
            if !is_header
                && ways[1..].iter().all(|way| brought[way + index] == brought[ways[0] + index])
            {
                held[place.index()] = brought[ways[0] + index];
                continue;
            }
            held[place.index()] = add_param(function, block);
            for (&(source, edge), way) in incoming.iter().zip(&ways) {
                function.blocks[source].edges[edge as usize].args.push(brought[way + index]);
            }
        }
        function.blocks[block].incoming = incoming;
        let Function { blocks, insts, operands, values, .. } = function;
        let (mut inst, mut copied) = (blocks[block].insts.start, undefined);
        for index in blocks[block].operands.clone() {
            let operand = &mut operands[index];
            match operand.role {
                Role::Constant => copied = operand.value,
                Role::CopyFrom => copied = held[operand.value.index()],
                Role::CopyTo => held[operand.value.index()] = copied,
                Role::Def | Role::Tied => {
                    while insts[inst].operands.end <= index as u32 {
                        inst += 1;
                    }
                    let value =
                        values.push(ValueData { home: block, origin: Origin::Inst(inst as u32) });
                    held[std::mem::replace(&mut operand.value, value).index()] = value;
                }
                _ => operand.value = held[operand.value.index()],
            }
        }
        first_edge.push(starts.len() as u32);
        for edge in &mut blocks[block].edges {
            let values = places[edge.target].iter().map(|place| held[place.index()]);
            starts.push(brought.len());
            if headers[edge.target.index()] {
                edge.args.extend(values)
            } else {
                brought.extend(values)
            }
        }
    }
}

/// What stands for each value: a parameter may always get one value, or what an earlier one does.
fn merge_params(function: &Function) -> Aliases {
    let mut same = Aliases::new(function);
    for _ in 0..MAX_ROUNDS {
        let (mut has_changed, mut kept) = (false, Vec::<(usize, Value, Value)>::new());
        for data in function.blocks.values().skip(1) {
            kept.clear();
            for (index, &param) in data.params.iter().enumerate() {
                if same.of(param) != param {
                    continue;
                }
                let args = |index: usize| {
                    let same = &same;
                    data.incoming.iter().map(move |&way| same.of(function.edge(way).args[index]))
                };
                let first = args(index).next().expect("a reachable block has a way in");
                let is_twin = |&&(at, other, its_first): &&(usize, Value, Value)| {
                    let is_either = |arg| arg == param || arg == other;
                    first == its_first
                        && args(index)
                            .zip(args(at))
                            .all(|(a, b)| a == b || is_either(a) && is_either(b))
                };
                let twin = match args(index).all(|arg| arg == first || arg == param) {
                    true => Some(first),
                    false => kept.iter().find(is_twin).map(|twin| twin.1),
                };
                match twin {
                    Some(twin) => same.set(param, twin),
                    None => kept.push((index, param, first)),
                }
                has_changed |= twin.is_some();
            }
        }
        if !has_changed {
            break;
        }
    }
    same
}

/// Values that others stand for.
pub(super) struct Aliases(Vec<std::cell::Cell<Value>>);

impl Aliases {
    pub fn new(function: &Function) -> Aliases {
        Aliases(function.values.keys().map(Into::into).collect())
    }

    #[inline]
    pub fn of(&self, value: Value) -> Value {
        let mut end = value;
        while self.0[end.index()].get() != end {
            end = self.0[end.index()].get();
        }
        self.0[value.index()].set(end);
        end
    }

    pub fn set(&mut self, value: Value, other: Value) {
        self.0[value.index()].set(other);
    }
}

/// Makes every use one of the value that stands for it.
pub(super) fn substitute(function: &mut Function, same: &Aliases) {
    for inst in &function.insts {
        function.operands[inst.range()]
            .iter_mut()
            .for_each(|operand| operand.value = same.of(operand.value));
    }
    retain_params(function, |param| same.of(param) == param);
    let edges = function.blocks.values_mut().flat_map(|data| &mut data.edges);
    edges.flat_map(|edge| &mut edge.args).for_each(|arg| *arg = same.of(*arg));
}

/// The entry keeps all of its own.
pub(super) fn retain_params(function: &mut Function, keeps: impl Fn(Value) -> bool) {
    for block in function.blocks.keys().skip(1) {
        if function.blocks[block].params.iter().all(|&param| keeps(param)) {
            continue;
        }
        let mut params = std::mem::take(&mut function.blocks[block].params);
        for (source, index) in function.blocks[block].incoming.clone() {
            let mut params = params.iter();
            function.blocks[source].edges[index as usize]
                .args
                .retain(|_| params.next().is_some_and(|&param| keeps(param)));
        }
        params.retain(|&param| keeps(param));
        params
            .iter()
            .zip(0..)
            .for_each(|(&param, index)| function.values[param].origin = Origin::Param(index));
        function.blocks[block].params = params;
    }
}
