//! Snapshots of the right run, one at the start of each window.
//!
//! Values, globals and the objects that they reach are copied when the window starts. Linear memory
//! is too large for that, so each byte is recorded when the window first touches it.

use super::Run;
use super::departure::Departure;
use rustc_hash::{FxHashMap, FxHashSet};
use std::cell::RefCell;
use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;
use tare_ir::analysis::{Cfg, Dominators};
use tare_ir::text::{spell_constant, spell_function};
use tare_ir::{Block, FuncId, MemoryId, Module, Node, Op, Type};
use tare_jit::{Held, Moment, Seen};
use tare_runtime::Stop;

/// Limits on the objects in a snapshot, which are taken breadth first, and on the elements of each.
/// What is left out becomes null or zero.
const MAX_OBJECTS: usize = 4000;
const MAX_ELEMENTS: usize = 4096;
/// A window may run so many nodes.
const MAX_STEPS: u64 = crate::file_test::FUEL / 2;
/// Objects become globals, with numbers that no module has.
const FIRST_OBJECT: usize = 2_000_000;

pub(super) struct State {
    pub start: Block,
    pub time: u64,
    /// The values that the window can use: those of its first block's parameters, and of the nodes above.
    pub values: FxHashMap<Node, Initial>,
    pub globals: Vec<Initial>,
    /// The declarations of the objects' globals, each after those that it refers to.
    pub objects: String,
    pub pages: u64,
    /// Each byte of the first memory that was touched, as it was before.
    pub bytes: BTreeMap<usize, u8>,
    pub called: FxHashSet<FuncId>,
    /// How often this call came to the departing node, the last time included.
    pub departures: u64,
    depth: usize,
}

/// A value as a constant expression, and its bits if it is a number or null.
pub(super) struct Initial {
    pub text: String,
    pub bits: Option<u128>,
}

/// Repeats the right run to take the snapshots. It takes one for each of the eight smallest
/// windows, and ever fewer for larger ones, up to the whole function.
pub(super) fn capture(departure: &Departure, run: &Run) -> Result<Vec<State>, String> {
    let is_wanted = |&(index, &(_, time)): &(usize, &(Block, u64))| {
        (index < 8
            || index % (index.next_power_of_two() / 8) == 0
            || index + 1 == departure.starts.len())
            && departure.time - time < MAX_STEPS
    };
    let mut starts: Vec<_> =
        departure.starts.iter().enumerate().filter(is_wanted).map(|(_, &start)| start).collect();
    let captured = Rc::new(RefCell::new(Vec::<State>::new()));
    let (states, end, mut time) = (captured.clone(), departure.time, 0);
    let place = departure.place;
    run(
        false,
        Box::new(move |moment| {
            time += 1;
            let mut states = states.borrow_mut();
            if let Some((start, _)) = starts.pop_if(|start| start.1 == time) {
                // A program that reads the clock may have taken another way this time.
                if moment.place() != (start, 0) {
                    return Err(Stop::Interrupted);
                }
                states.push(State::new(moment, time));
            }
            states.iter_mut().for_each(|state| state.follow(moment, place));
            if time >= end { Err(Stop::Interrupted) } else { Ok(()) }
        }),
    )?;
    Ok(captured.take().into_iter().rev().collect())
}

impl State {
    fn new(moment: &Moment, time: u64) -> State {
        let (graph, start, module) = (moment.graph(), moment.place().0, moment.instance().module());
        let dominators = Dominators::new(&Cfg::new(graph));
        let above = graph
            .reverse_postorder()
            .into_iter()
            .filter(|&block| block != start && dominators.dominates(block, start));
        let nodes = above
            .flat_map(|block| graph.params(block).iter().chain(graph.body(block)))
            .chain(graph.params(start));
        let mut nodes: Vec<_> = nodes
            .copied()
            .filter(|&node| !graph.op(node).is_pure() && graph.ty(node) != Type::None)
            .collect();
        nodes.reverse();
        let (values, globals): (Vec<_>, Vec<_>) = (
            nodes.iter().map(|&node| moment.value(node)).collect(),
            module.globals.keys().map(|id| moment.global(id)).collect(),
        );
        let heap = Heap::new(module, values.iter().chain(&globals).copied());
        State {
            start,
            time,
            values: nodes
                .into_iter()
                .zip(values)
                .map(|(node, value)| (node, heap.initial(value, 0)))
                .collect(),
            globals: globals.into_iter().map(|value| heap.initial(value, 0)).collect(),
            objects: heap.declarations(),
            pages: moment.instance().memory(MemoryId::FIRST).map_or(0, |memory| memory.limits().0),
            bytes: BTreeMap::new(),
            called: FxHashSet::default(),
            departures: 0,
            depth: moment.depth(),
        }
    }

    fn follow(&mut self, moment: &Moment, departure: (Block, usize)) {
        self.departures += u64::from((moment.depth(), moment.place()) == (self.depth, departure));
        let (graph, node) = (moment.graph(), moment.node());
        if moment.place() == (tare_ir::Graph::ENTRY, 0) && moment.depth() > self.depth {
            self.called.insert(graph.function());
        }
        let (start, count) = match graph.op(node) {
            Op::Load(MemoryId::FIRST, access, offset) => {
                (moment.input(0) + u128::from(offset), access.bytes(graph.ty(node)).into())
            }
            Op::Store(MemoryId::FIRST, access, offset) => (
                moment.input(0) + u128::from(offset),
                access.bytes(graph.ty(graph.input(node, 1))).into(),
            ),
            Op::MemoryCopy(_, MemoryId::FIRST) => (moment.input(1), moment.input(2)),
            _ => return,
        };
        let memory = moment.instance().memory(MemoryId::FIRST);
        for (address, byte) in (start as usize..).zip(
            memory.and_then(|it| it.range(start as usize, count as usize).ok()).unwrap_or_default(),
        ) {
            self.bytes.entry(address).or_insert(byte.get());
        }
    }
}

/// The objects that are kept, each before those that it refers to. Constant expressions have no
/// cycles, so a reference that closes one becomes null.
struct Heap<'a> {
    module: &'a Module,
    objects: Vec<Seen<'a>>,
    places: FxHashMap<usize, usize>,
}

fn members(object: Seen<'_>) -> impl Iterator<Item = Held<'_>> {
    (0..MAX_ELEMENTS).map_while(move |index| object.member(index))
}

fn as_object(value: Held<'_>) -> Option<Seen<'_>> {
    if let Held::Object(object) = value {
        Some(object).filter(|it| it.class().is_some())
    } else {
        None
    }
}

impl<'a> Heap<'a> {
    fn new(module: &'a Module, roots: impl Iterator<Item = Held<'a>>) -> Heap<'a> {
        let roots: Vec<_> = roots.filter_map(as_object).collect();
        let (mut queue, mut kept) = (VecDeque::from(roots.clone()), FxHashSet::default());
        while let Some(object) = queue.pop_front().filter(|_| kept.len() < MAX_OBJECTS) {
            if !kept.contains(&object.address()) && object.as_static().is_none() {
                kept.insert(object.address());
                queue.extend(members(object).filter_map(as_object));
            }
        }
        let (mut stack, mut objects): (Vec<_>, Vec<_>) =
            (roots.into_iter().rev().map(|root| (root, false)).collect(), Vec::new());
        while let Some((object, is_finished)) = stack.pop() {
            if is_finished {
                objects.push(object);
            } else if kept.remove(&object.address()) {
                stack.push((object, true));
                stack.extend(members(object).filter_map(as_object).map(|member| (member, false)));
            }
        }
        objects.reverse();
        Heap {
            module,
            places: objects
                .iter()
                .enumerate()
                .map(|(place, object)| (object.address(), place))
                .collect(),
            objects,
        }
    }

    /// The constant expression for `value`. A reference to an object whose index is below `from`
    /// would close a cycle, and becomes null.
    fn initial(&self, value: Held, from: usize) -> Initial {
        let plain = |ty: Type, bits| Initial {
            text: format!("{ty} {}", spell_constant(ty, bits)),
            bits: Some(bits),
        };
        let text = match value {
            Held::Plain(ty, bits) => return plain(ty, if ty.is_reference() { 0 } else { bits }),
            Held::I31(value) => format!("i32 {value} i31"),
            Held::Function(function) => spell_function(self.module, function),
            Held::Object(object) => match self.places.get(&object.address()) {
                Some(&place) if place >= from => format!("global{}", FIRST_OBJECT + place),
                Some(_) => return plain(Type::Ref, 0),
                None => {
                    return object.as_static().map_or(plain(Type::Ref, 0), |id| Initial {
                        text: id.to_string(),
                        bits: None,
                    });
                }
            },
        };
        Initial { text, bits: None }
    }

    fn declarations(&self) -> String {
        let declare = |(place, &object): (usize, &Seen)| {
            let (class, length) = (object.class().expect("only these are kept"), object.length());
            let values: String =
                members(object).map(|member| self.initial(member, place + 1).text + " ").collect();
            let made = match self.module.element(class) {
                None => format!("{values}new {class}"),
                Some(_) if length <= MAX_ELEMENTS => format!("{values}new_fixed {class} {length}"),
                Some(storage) => format!(
                    "{} i32 {length} new_filled {class}",
                    self.initial(Held::Plain(storage.ty(), 0), 0).text
                ),
            };
            format!("global global{} ref = {made}\n", FIRST_OBJECT + place)
        };
        self.objects.iter().enumerate().rev().map(declare).collect()
    }
}
