//! Putting the pieces in order, and joining them into code.

mod assemble;
mod chains;

use super::encode::{Piece, Pieces};
use super::function::Exit;
use crate::Code;

use tare_passes::{CodegenOpt, CodegenOpts};
use tare_runtime::code::CodeInfo;

/// The bytes that are copied to spare a jump, and to give a handler a jump through the table of its own.
const MAX_TAIL: usize = 24;
const MAX_DISPATCH: usize = 80;
/// A jump that is taken less often than the busiest piece by this much is not worth more code.
const WARM: f32 = 1.0 / 512.0;

pub(super) fn assemble(mut pieces: Pieces, original: &CodeInfo, opts: CodegenOpts) -> Code {
    bypass_empty(&mut pieces.all);
    let mut order = chains::reachable(&pieces.all);
    match opts.has(CodegenOpt::PlaceBlocks) {
        true => order = chains::order(&pieces.all, &order),
        false => order.sort_by_key(|&piece| (pieces.all[piece].offset, piece)),
    }
    if opts.has(CodegenOpt::CopyTails) {
        order = copy_tails(&mut pieces.all, &order);
    }
    let aligned = if opts.has(CodegenOpt::AlignLoops) {
        loop_heads(&pieces.all, &order)
    } else {
        vec![false; pieces.all.len()]
    };
    assemble::join(&pieces, &order, &aligned, original)
}

fn bypass_empty(pieces: &mut [Piece]) {
    for source in (0..pieces.len()).rev() {
        for index in 0..pieces[source].edges.len() {
            // An empty loop ends this too.
            for _ in 0..4 {
                let target = &pieces[pieces[source].edges[index].0];
                if target.bytes.is_empty() && matches!(target.exit, Exit::Jump) {
                    pieces[source].edges[index].0 = target.edges[0].0;
                }
            }
        }
    }
}

fn busiest(pieces: &[Piece], order: &[usize]) -> f32 {
    order.iter().map(|&piece| pieces[piece].frequency).fold(0.0, f32::max)
}

/// The edge of a branch that is taken more often.
fn likelier(piece: &Piece) -> usize {
    usize::from(piece.edges[1].1 > piece.edges[0].1)
}

/// Puts a copy of a short piece in place of a frequent jump to it.
fn copy_tails(pieces: &mut Vec<Piece>, order: &[usize]) -> Vec<usize> {
    let (least, mut longer) = (busiest(pieces, order) * WARM, Vec::with_capacity(order.len()));
    for (place, &piece) in order.iter().enumerate() {
        longer.push(piece);
        let next = order.get(place + 1).copied();
        let edge = match pieces[piece].exit {
            _ if pieces[piece].edges.iter().any(|edge| Some(edge.0) == next) => continue,
            Exit::Jump => 0,
            Exit::Branch(_) => 1 - likelier(&pieces[piece]),
            _ => continue,
        };
        let (mut from, (target, frequency)) = ((piece, edge), pieces[piece].edges[edge]);
        if frequency < least {
            continue;
        }
        for original in tail(pieces, target) {
            let mut copy = pieces[original].clone();
            let share = (frequency / copy.frequency).min(1.0);
            copy.edges.iter_mut().for_each(|edge| edge.1 *= share);
            pieces[from.0].edges[from.1].0 = pieces.len();
            from =
                (pieces.len(), if let Exit::Branch(_) = copy.exit { likelier(&copy) } else { 0 });
            longer.push(pieces.len());
            pieces.push(Piece { frequency, ..copy });
        }
    }
    longer
}

/// The pieces to copy: those along the likeliest edges up to a jump through a table, or just a short one.
fn tail(pieces: &[Piece], first: usize) -> smallvec::SmallVec<[usize; 4]> {
    let (mut run, mut bytes) = (smallvec::SmallVec::<[usize; 4]>::from_slice(&[first]), 0);
    while run.len() <= 4 {
        let piece = &pieces[run[run.len() - 1]];
        bytes += piece.bytes.len();
        match piece.exit {
            _ if bytes > MAX_DISPATCH => break,
            Exit::Switch(_) => return run,
            Exit::Jump => run.push(piece.edges[0].0),
            Exit::Branch(_) => run.push(piece.edges[likelier(piece)].0),
            _ => break,
        }
    }
    let is_short = pieces[first].bytes.len() <= MAX_TAIL
        && matches!(pieces[first].exit, Exit::Branch(_) | Exit::End);
    run.truncate(is_short.into());
    run
}

/// The pieces that hot jumps lead back to, far more often than the code before runs into them.
fn loop_heads(pieces: &[Piece], order: &[usize]) -> Vec<bool> {
    let (mut is_placed, mut jumps) = (vec![false; pieces.len()], vec![0.0; pieces.len()]);
    for &piece in order {
        is_placed[piece] = true;
        if !matches!(pieces[piece].exit, Exit::Switch(_)) {
            pieces[piece]
                .edges
                .iter()
                .filter(|edge| is_placed[edge.0])
                .for_each(|edge| jumps[edge.0] += edge.1);
        }
    }
    let (least, mut heads) = ((busiest(pieces, order) / 32.0).max(2.0), vec![false; pieces.len()]);
    for pair in order.windows(2) {
        let falling: f32 =
            pieces[pair[0]].edges.iter().filter(|edge| edge.0 == pair[1]).map(|edge| edge.1).sum();
        heads[pair[1]] = jumps[pair[1]] > least.max(6.0 * falling);
    }
    heads
}
