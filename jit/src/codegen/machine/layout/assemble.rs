//! Joining pieces with the shortest jumps that reach. Traps, constants and jump tables follow them.

use super::super::encode::{Note, Piece, Pieces};
use super::super::function::Exit;
use super::likelier;
use crate::Code;
use crate::codegen::code::{Relocation, Target};
use cranelift_codegen::binemit::Reloc;
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use tare_runtime::code::{CodeInfo, Handler};

const ALIGNMENT: usize = 32;
/// Instructions that do nothing, of each length up to eight bytes.
const NOPS: [&[u8]; 8] = [
    &[0x90],
    &[0x66, 0x90],
    &[0x0f, 0x1f, 0],
    &[0x0f, 0x1f, 0x40, 0],
    &[0x0f, 0x1f, 0x44, 0, 0],
    &[0x66, 0x0f, 0x1f, 0x44, 0, 0],
    &[0x0f, 0x1f, 0x80, 0, 0, 0, 0],
    &[0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
];

#[derive(Clone, Copy)]
struct Jump {
    condition: Option<u8>,
    target: usize,
    is_short: bool,
}

impl Jump {
    fn len(self) -> usize {
        if self.is_short { 2 } else { 5 + usize::from(self.condition.is_some()) }
    }
}

fn jumps(piece: &Piece, next: Option<usize>) -> SmallVec<[Jump; 2]> {
    let jump =
        |condition, edge: usize| Jump { condition, target: piece.edges[edge].0, is_short: false };
    let mut jumps = match piece.exit {
        Exit::Jump | Exit::Try => smallvec![jump(None, 0)],
        Exit::Branch(condition) => {
            let taken = piece
                .edges
                .iter()
                .position(|edge| Some(edge.0) == next)
                .map_or(likelier(piece), |falling| 1 - falling);
            smallvec![jump(Some(condition ^ taken as u8), taken), jump(None, 1 - taken)]
        }
        _ => SmallVec::<[Jump; 2]>::new(),
    };
    jumps.retain(|jump| jump.condition.is_some() || Some(jump.target) != next);
    jumps
}

pub(super) fn join(
    pieces: &Pieces,
    order: &[usize],
    aligned: &[bool],
    original: &CodeInfo,
) -> Code {
    let all = &pieces.all;
    let mut endings: Vec<_> = order
        .iter()
        .enumerate()
        .map(|(place, &piece)| jumps(&all[piece], order.get(place + 1).copied()))
        .collect();
    let mut starts = vec![0; all.len()];
    // With all the padding that there can be, distances only shrink afterwards.
    for is_final in [false, false, true] {
        let mut end = 0usize;
        for (&piece, jumps) in order.iter().zip(&endings) {
            starts[piece] = match (aligned[piece], is_final) {
                (true, true) => end.next_multiple_of(ALIGNMENT),
                (true, false) => end + ALIGNMENT - 1,
                _ => end,
            };
            end = starts[piece]
                + all[piece].bytes.len()
                + jumps.iter().map(|jump| jump.len()).sum::<usize>();
        }
        for (&piece, jumps) in order.iter().zip(&mut endings).filter(|_| !is_final) {
            let mut end = starts[piece] + all[piece].bytes.len();
            for jump in jumps {
                end += jump.len();
                jump.is_short |= i8::try_from(starts[jump.target] as isize - end as isize).is_ok();
            }
        }
    }
    let info = CodeInfo {
        function: original.function,
        positions: original.positions.clone(),
        c_calls: original.c_calls.clone(),
        ..CodeInfo::default()
    };
    let mut code = Code {
        bytes: Vec::with_capacity(2 * pieces.bytes.len()),
        relocations: Vec::new(),
        info,
        run_ends: Vec::new(),
        pointers: None,
    };
    let mut open = Vec::new();
    for (&index, jumps) in order.iter().zip(endings) {
        while let Some(gap @ 1..) = starts[index].checked_sub(code.bytes.len()) {
            code.bytes.extend_from_slice(NOPS[gap.min(NOPS.len()) - 1]);
        }
        let piece = &all[index];
        code.bytes.extend_from_slice(&pieces.bytes[piece.bytes.clone()]);
        for (offset, note) in &pieces.notes[piece.notes.clone()] {
            let (at, info) =
                (offset + starts[index] as u32 - piece.bytes.start as u32, &mut code.info);
            match note {
                Note::Pos(pos) => info.spans.push((at, *pos)),
                Note::Trap(kind) => info.traps.push((at, *kind)),
                Note::Roots(roots) => info.stack_maps.push((at, roots.clone())),
                Note::Handler => info.handlers.push((
                    at,
                    Handler { offset: starts[piece.edges[1].0] as u32, frame: pieces.frame },
                )),
                Note::Callee(target) => code.relocations.push(Relocation {
                    offset: at - 4,
                    kind: Reloc::X86CallPCRel4,
                    target: *target,
                    addend: -4,
                }),
                _ => open.push((at as usize, note, piece)),
            }
        }
        for jump in jumps {
            let distance =
                (starts[jump.target] as i32 - (code.bytes.len() + jump.len()) as i32).to_le_bytes();
            match (jump.condition, jump.is_short) {
                (Some(condition), true) => code.bytes.push(0x70 | condition),
                (Some(condition), false) => code.bytes.extend([0x0f, 0x80 | condition]),
                (None, is_short) => code.bytes.push(if is_short { 0xeb } else { 0xe9 }),
            }
            code.bytes.extend(&distance[..if jump.is_short { 1 } else { 4 }]);
        }
    }
    append_data(&mut code, pieces, &open, &starts);
    code.info.spans.dedup_by_key(|&mut (_, pos)| pos);
    code
}

/// Adds what the `open` notes refer to, and fills in their distances.
fn append_data(
    code: &mut Code,
    pieces: &Pieces,
    open: &[(usize, &Note, &Piece)],
    starts: &[usize],
) {
    let patch = |bytes: &mut Vec<u8>, at: usize, from: usize, to: usize| {
        bytes[at..at + 4].copy_from_slice(&((to - from) as u32).to_le_bytes())
    };
    for &(at, note, _) in open {
        if let Note::Check(kind, pos) = *note {
            let trap = code.bytes.len();
            code.info.spans.push((trap as u32, pos));
            code.info.traps.push((trap as u32, kind));
            // ud2
            code.bytes.extend([0x0f, 0x0b]);
            patch(&mut code.bytes, at - 4, at, trap);
        }
    }
    if open.iter().all(|(_, note, _)| matches!(note, Note::Check(..))) {
        return;
    }
    let constants = code.bytes.len().next_multiple_of(16);
    code.bytes.resize(constants, 0);
    code.bytes.extend(&pieces.constants);
    code.bytes.resize(code.bytes.len().next_multiple_of(8), 0);
    // A piece's copies share its table.
    let mut tables = FxHashMap::default();
    for &(at, note, piece) in open {
        match (note, &piece.exit) {
            (&Note::Constant { offset, from }, _) => {
                patch(&mut code.bytes, at, at + from as usize, constants + offset as usize)
            }
            (Note::Table, Exit::Switch(cases)) => {
                let table = *tables.entry(piece.bytes.start).or_insert_with(|| {
                    let start = code.bytes.len();
                    for (&edge, offset) in cases.iter().zip((start as u32..).step_by(8)) {
                        let target = Target::Own(starts[piece.edges[edge as usize].0] as u32);
                        code.relocations.push(Relocation {
                            offset,
                            kind: Reloc::Abs8,
                            target,
                            addend: 0,
                        });
                    }
                    code.bytes.resize(start + 8 * cases.len(), 0);
                    code.run_ends.push(code.bytes.len() as u32);
                    start
                });
                patch(&mut code.bytes, at - 4, at, table);
            }
            _ => {}
        }
    }
}
