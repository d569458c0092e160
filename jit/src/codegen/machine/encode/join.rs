//! Joining the blocks with the shortest jumps that reach. Traps, constants and jump tables follow them.

use super::{Bodies, Note};
use crate::Code;
use crate::codegen::code::{Relocation, Target};
use crate::codegen::machine::function::{Block, BlockData, Exit, Function};
use crate::codegen::x86::Test;
use cranelift_codegen::binemit::Reloc;
use rustc_hash::FxHashMap;
use tare_ir::analysis::SideTable;
use tare_runtime::code::{CodeInfo, Handler, StackMap};

const ALIGNMENT: usize = 32;
/// Instructions that do nothing, of each length up to eleven bytes.
const NOPS: [&[u8]; 11] = [
    &[0x90],
    &[0x66, 0x90],
    &[0x0f, 0x1f, 0],
    &[0x0f, 0x1f, 0x40, 0],
    &[0x0f, 0x1f, 0x44, 0, 0],
    &[0x66, 0x0f, 0x1f, 0x44, 0, 0],
    &[0x0f, 0x1f, 0x80, 0, 0, 0, 0],
    &[0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
    &[0x66, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
    &[0x66, 0x2e, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
    &[0x66, 0x66, 0x2e, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
];

#[derive(Clone, Copy)]
struct Jump {
    test: Option<Test>,
    target: Block,
    is_short: bool,
}

/// A block's conditional jump, and the one after it.
type Jumps = [Option<Jump>; 2];

impl Jump {
    fn len(self) -> usize {
        if self.is_short { 2 } else { 5 + usize::from(self.test.is_some()) }
    }
}

fn jumps(data: &BlockData, next: Option<Block>) -> Jumps {
    let jump = |test, edge: usize| Jump { test, target: data.edges[edge].target, is_short: false };
    let (first, last) = match data.exit {
        Exit::Jump | Exit::Try => (None, jump(None, 0)),
        Exit::Branch(test) => {
            let falling = data.edges.iter().position(|edge| Some(edge.target) == next);
            let taken = falling.map_or(data.likelier(), |falling| 1 - falling);
            let test = if taken == 0 { test } else { test.negated() };
            (Some(jump(Some(test), taken)), jump(None, 1 - taken))
        }
        Exit::End | Exit::Switch(_) => return [None; 2],
    };
    [first, (Some(last.target) != next).then_some(last)]
}

/// Shortens the jumps that can be, and gives each block's offset and the end of the last.
fn relax(
    function: &Function,
    bodies: &Bodies,
    endings: &mut [Jumps],
) -> (SideTable<Block, usize>, usize) {
    let (mut starts, mut end) = (SideTable::new(function.blocks.len(), 0), 0usize);
    // With all the padding that there can be, distances only shrink afterwards.
    for is_final in [false, false, true] {
        end = 0;
        for ((&block, (bytes, _)), jumps) in function.order.iter().zip(&bodies.parts).zip(&*endings)
        {
            let most = usize::from(function.blocks[block].padding) * NOPS.len();
            starts[block] = match end.next_multiple_of(ALIGNMENT) {
                _ if !is_final => end + most.min(ALIGNMENT - 1),
                aligned if aligned - end <= most => aligned,
                _ => end,
            };
            end = starts[block]
                + bytes.len()
                + jumps.iter().flatten().map(|jump| jump.len()).sum::<usize>();
        }
        if is_final {
            break;
        }
        for ((&block, (bytes, _)), jumps) in
            function.order.iter().zip(&bodies.parts).zip(&mut *endings)
        {
            let mut end = starts[block] + bytes.len();
            for jump in jumps.iter_mut().flatten() {
                end += jump.len();
                jump.is_short |= i8::try_from(starts[jump.target] as isize - end as isize).is_ok();
            }
        }
    }
    (starts, end)
}

pub(super) fn join(function: &Function, bodies: &Bodies) -> Code {
    let (order, frame) = (&function.order, &function.frame);
    let ending = |(place, &block): (usize, &Block)| {
        jumps(&function.blocks[block], order.get(place + 1).copied())
    };
    let mut endings: Vec<_> = order.iter().enumerate().map(ending).collect();
    let (starts, end) = relax(function, bodies, &mut endings);
    // The distance below the frame pointer of the word before the area.
    let past = (frame.bytes + 8).saturating_sub(frame.outgoing + frame.root_area.start);
    let spilled_roots =
        if frame.root_area.is_empty() { 0..0 } else { past - frame.root_area.len() as u32..past };
    let mut code = Code {
        architecture: crate::Architecture::X86_64,
        bytes: Vec::with_capacity(end + end / 8 + bodies.pool.len()),
        relocations: Vec::new(),
        info: CodeInfo { spilled_roots, ..CodeInfo::default() },
        run_ends: Vec::new(),
        pointers: None,
    };
    let mut open = Vec::new();
    for ((&block, (bytes, notes)), jumps) in order.iter().zip(&bodies.parts).zip(endings) {
        while let Some(gap @ 1..) = starts[block].checked_sub(code.bytes.len()) {
            code.bytes.extend_from_slice(NOPS[gap.min(NOPS.len()) - 1]);
        }
        code.bytes.extend_from_slice(&bodies.bytes[bytes.start as usize..bytes.end as usize]);
        for &(offset, note) in &bodies.notes[notes.clone()] {
            let (at, info) = (offset + starts[block] as u32 - bytes.start, &mut code.info);
            match note {
                Note::Pos(pos) => info.spans.push((at, pos)),
                Note::Trap(kind) => info.traps.push((at, kind)),
                Note::Roots(call) => info.stack_maps.push((at, stack_map(function, call))),
                Note::Handler => {
                    let offset = starts[function.blocks[block].edges[1].target] as u32;
                    info.handlers.push((at, Handler { offset, frame: frame.bytes }));
                }
                Note::Callee(callee) => code.relocations.push(Relocation {
                    offset: at - 4,
                    kind: Reloc::X86CallPCRel4,
                    target: Target::Function(callee),
                    addend: -4,
                }),
                Note::Check(..) | Note::Table(_) | Note::Constant { .. } => {
                    open.push((at as usize, note))
                }
            }
        }
        for jump in jumps.into_iter().flatten() {
            let distance = starts[jump.target] as i32 - (code.bytes.len() + jump.len()) as i32;
            let [a, b, c, d] = distance.to_le_bytes();
            match (jump.test, jump.is_short) {
                (Some(test), true) => code.bytes.extend([0x70 | test.0, a]),
                (Some(test), false) => code.bytes.extend([0x0f, 0x80 | test.0, a, b, c, d]),
                (None, true) => code.bytes.extend([0xeb, a]),
                (None, false) => code.bytes.extend([0xe9, a, b, c, d]),
            }
        }
    }
    append_data(&mut code, function, &bodies.pool, &open, &starts);
    code.info.spans.dedup_by_key(|&mut (_, pos)| pos);
    code
}

fn stack_map(function: &Function, call: u32) -> StackMap {
    let (frame, roots) = (&function.frame, &function.calls[call as usize].roots);
    let below =
        |&slot| frame.bytes - frame.offsets[slot].expect("a live reference has been stored");
    let mut map: StackMap = roots.iter().map(below).collect();
    map.sort_unstable();
    map
}

/// Adds what the `open` notes refer to, and fills in their distances.
fn append_data(
    code: &mut Code,
    function: &Function,
    pool: &[u8],
    open: &[(usize, Note)],
    starts: &SideTable<Block, usize>,
) {
    let patch = |bytes: &mut Vec<u8>, end: usize, distance: usize| {
        bytes[end - 4..end].copy_from_slice(&(distance as u32).to_le_bytes())
    };
    for &(at, note) in open {
        if let Note::Check(kind, pos) = note {
            let trap = code.bytes.len();
            code.info.spans.push((trap as u32, pos));
            code.info.traps.push((trap as u32, kind));
            // ud2
            code.bytes.extend([0x0f, 0x0b]);
            patch(&mut code.bytes, at, trap - at);
        }
    }
    if open.iter().all(|(_, note)| matches!(note, Note::Check(..))) {
        return;
    }
    let constants = code.bytes.len().next_multiple_of(16);
    code.bytes.resize(constants, 0);
    code.bytes.extend(pool);
    code.bytes.resize(code.bytes.len().next_multiple_of(8), 0);
    // A block's copies share its table.
    let mut tables = FxHashMap::default();
    for &(at, note) in open {
        match note {
            Note::Constant { offset, trailing } => {
                patch(&mut code.bytes, at, constants + offset as usize - at - trailing as usize);
            }
            Note::Table(block) => {
                let table = *(tables.entry(block))
                    .or_insert_with(|| append_table(code, &function.blocks[block], starts));
                patch(&mut code.bytes, at, table - at);
            }
            _ => {}
        }
    }
}

fn append_table(code: &mut Code, data: &BlockData, starts: &SideTable<Block, usize>) -> usize {
    let (Exit::Switch(cases), start) = (&data.exit, code.bytes.len()) else {
        unreachable!("a table belongs to a switch")
    };
    for (&edge, offset) in cases.iter().zip((start as u32..).step_by(8)) {
        let target = Target::Own(starts[data.edges[edge as usize].target] as u32);
        code.relocations.push(Relocation { offset, kind: Reloc::Abs8, target, addend: 0 });
    }
    code.bytes.resize(start + 8 * cases.len(), 0);
    code.run_ends.push(code.bytes.len() as u32);
    start
}
