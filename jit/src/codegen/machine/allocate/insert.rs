//! Writing an allocation into the function: its moves as instructions, its slots, and its stack maps.

use super::liveness::Liveness;
use super::moves::{Moves, Planned};
use super::point;
use super::webs::Webs;
use crate::codegen::machine::function::*;
use crate::codegen::machine::opcode::Opcode;
use smallvec::smallvec;
use tare_ir::Pos;
use tare_ir::analysis::Groups;

/// Gives each safepoint the slots of the references that are live across it.
pub(super) fn record_roots(function: &mut Function, live: &Liveness, webs: &Webs) {
    let Function { blocks, insts, operands, values, calls, .. } = function;
    if !values.values().any(|data| data.is_root) {
        return;
    }
    let mut roots = Vec::new();
    for (block, data) in &*blocks {
        let insts = &insts[data.insts.clone()];
        let Some(last) = insts.iter().rposition(|inst| inst.op == Opcode::Call) else { continue };
        roots.clear();
        roots.extend(
            live.at(block).iter().map(|entry| entry.value).filter(|&it| values[it].is_root),
        );
        for inst in &insts[..=last] {
            let own = operands[inst.range()].iter().zip(&live.after[inst.range()]);
            let own = own.filter(|(operand, _)| values[operand.value].is_root);
            for (used, _) in
                own.clone().filter(|(operand, next)| !operand.is_def() && next.is_dead())
            {
                roots.retain(|&root| root != used.value);
            }
            if inst.op == Opcode::Call && calls[inst.immediate as usize].is_safepoint {
                calls[inst.immediate as usize].roots =
                    roots.iter().map(|&it| webs.of[it]).collect();
            }
            let defined = own.filter(|(operand, next)| operand.is_def() && !next.is_dead());
            roots.extend(defined.map(|(operand, _)| operand.value));
        }
    }
}

/// An edge's moves end its block if that has no other edge, and else get a block of their own.
pub(super) fn insert(function: &mut Function, webs: &Webs, moves: &Moves) {
    for (value, data) in &mut function.values {
        data.slot = webs.of[value];
    }
    for inst in 0..function.insts.len() {
        if matches!(function.operands_of(inst), [first, .., last] if last.role == Role::Tied && last.reg != first.reg)
        {
            function.make_lea(inst);
        }
    }
    let room = function.insts.len() + moves.inside.len() + moves.on_edges.len();
    let old = std::mem::replace(&mut function.insts, Vec::with_capacity(room));
    let (mut inside, mut on_edges) =
        (moves.inside.iter().peekable(), moves.on_edges.chunk_by(|a, b| a.0 == b.0).peekable());
    let mut split = Vec::new();
    for block in function.blocks.keys() {
        let (data, start) = (&function.blocks[block], function.insts.len());
        let (insts, exit_pos, is_jump) =
            (data.insts.clone(), data.exit_pos, matches!(data.exit, Exit::Jump));
        for index in insts.start..=insts.end {
            let inst = old[index..insts.end].first();
            while let Some((_, planned)) = inside.next_if(|(at, _)| *at == point(block, index)) {
                push_move(function, planned, inst.map_or(exit_pos, |inst| inst.pos));
            }
            function.insts.extend(inst.filter(|inst| inst.op != Opcode::Nop).cloned());
        }
        while let Some(moves) = on_edges.next_if(|moves| moves[0].0.0 == block) {
            if is_jump {
                moves.iter().for_each(|(_, planned)| push_move(function, planned, exit_pos));
            } else {
                split.push(moves);
            }
        }
        function.blocks[block].insts = start..function.insts.len();
    }
    split_edges(function, &split);
    record_slots(function, webs);
    function.is_allocated = true;
}

fn push_move(function: &mut Function, planned: &Planned, pos: Pos) {
    let immediate = function.moves.len() as i32;
    function.insts.push(Inst { immediate, ..Inst::new(Opcode::Move, pos) });
    function.moves.push(planned.it);
}

fn split_edges(function: &mut Function, split: &[&[((Block, u32), Planned)]]) {
    if split.is_empty() {
        return;
    }
    let (count, mut added) = (function.blocks.len(), Vec::with_capacity(split.len()));
    for moves in split {
        let (way @ (source, index), start) = (moves[0].0, function.insts.len());
        let (block, exit_pos) = (function.blocks.next_key(), function.blocks[source].exit_pos);
        moves.iter().for_each(|(_, planned)| push_move(function, planned, exit_pos));
        let edge = &mut function.blocks[source].edges[index as usize];
        let frequency = edge.frequency;
        let onward = std::mem::replace(edge, Edge { target: block, args: smallvec![], frequency });
        function.blocks.push(BlockData {
            insts: start..function.insts.len(),
            exit: Exit::Jump,
            exit_pos,
            edges: smallvec![onward],
            incoming: smallvec![way],
            frequency,
            ..BlockData::default()
        });
        added.push((source, block));
    }
    for block in function.blocks.keys().take(count) {
        for index in 0..function.blocks[block].incoming.len() {
            let between = function.edge(function.blocks[block].incoming[index]).target;
            if between != block {
                function.blocks[block].incoming[index] = (between, 0);
            }
        }
    }
    let added: Groups<Block, Block> = Groups::new(count, added.iter().copied());
    let with_added = |&block: &Block| [block].into_iter().chain(added[block].iter().copied());
    function.order = function.order.iter().flat_map(with_added).collect();
}

fn record_slots(function: &mut Function, webs: &Webs) {
    let frame = &mut function.frame;
    for it in &function.moves {
        match it.to {
            Place::Slot(web) => frame.lifetimes.push((webs.hulls[web], web)),
            Place::Scratch => frame.has_scratch = true,
            _ => {}
        }
    }
    frame.lifetimes.sort_unstable();
    frame.lifetimes.dedup();
}
