//! Encoding each block, and each edge that has moves, as a piece that can be put anywhere.

use super::allocate::{Allocation, Move, Place};
use super::frame::Frame;
use super::function::*;
use super::x86::*;
use crate::codegen::code::Target;
use cranelift_entity::EntityRef;
use iced_x86::{Code, Encoder, Instruction, MemoryOperand, OpKind, Register};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::ops::Range;
use tare_ir::{Pos, TrapKind};

#[derive(Default)]
pub(super) struct Pieces {
    /// The first is the entry.
    pub all: Vec<Piece>,
    pub bytes: Vec<u8>,
    /// Each with an offset in `bytes`.
    pub notes: Vec<(u32, Note)>,
    pub constants: Vec<u8>,
    pub frame: u32,
}

#[derive(Clone)]
pub(super) struct Piece {
    pub bytes: Range<usize>,
    pub notes: Range<usize>,
    pub exit: Exit,
    /// Each as its target and its frequency.
    pub edges: SmallVec<[(usize, f32); 2]>,
    pub frequency: f32,
    /// Where Cranelift had it.
    pub offset: u32,
}

/// What must be known of a place in the code, or filled in there.
pub(super) enum Note {
    Pos(Pos),
    Trap(TrapKind),
    /// The roots of the call that ends here, below the frame pointer.
    Roots(Box<[u32]>),
    /// The call that ends here has the piece's second edge as its handler.
    Handler,
    /// These name the four bytes before.
    Callee(Target),
    Check(TrapKind, Pos),
    Table,
    /// The four bytes here are the distance to a constant from so many bytes further on.
    Constant {
        offset: u32,
        from: u32,
    },
}

pub(super) fn encode(
    function: &Function,
    allocation: &Allocation,
    frame: &Frame,
    original: &[u8],
) -> Option<Pieces> {
    let pieces = Pieces { frame: frame.bytes, ..Pieces::default() };
    let mut writer = Writer {
        function,
        frame,
        original,
        encoder: Encoder::new(64),
        len: 0,
        pieces,
        constants: FxHashMap::default(),
        pos: None,
    };
    let (mut inside, mut on_edges, mut detours) =
        (allocation.inside.iter().peekable(), allocation.on_edges.iter(), Vec::new());
    for (block, data) in &function.blocks {
        let start = writer.start();
        if block == Function::ENTRY {
            writer.prologue()?;
        }
        // A block of nothing but moves counts with the code that it leads to, not with its neighbour.
        let onward =
            data.edges.iter().take(1).flat_map(|edge| function.blocks[edge.target].insts.clone());
        let mut near = data.insts.clone().chain(onward).map(|inst| &function.insts[inst]);
        near.find(|it| it.kind != Kind::Gone).inspect(|first| writer.locate(first.pos));
        for inst in data.insts.start..=data.insts.end {
            let next =
                function.insts[inst..data.insts.end].first().filter(|it| it.kind != Kind::Gone);
            next.inspect(|next| writer.locate(next.pos));
            while let Some((_, it)) =
                inside.next_if(|(point, _)| *point == Allocation::before(block, inst))
            {
                writer.copy(*it)?;
            }
            if next.is_some() {
                writer.instruction(
                    inst,
                    matches!(data.exit, Exit::Try) && inst + 1 == data.insts.end,
                )?;
            }
        }
        let mut edges = SmallVec::new();
        for (edge, moves) in data.edges.iter().zip(&mut on_edges) {
            let (moves, mut target) = (&allocation.between[moves.clone()], edge.target.index());
            if matches!(data.exit, Exit::Jump) {
                moves.iter().try_for_each(|&it| writer.copy(it))?;
            } else if !moves.is_empty() {
                target = function.blocks.len() + detours.len();
                detours.push((data.offset, edge, moves, writer.pos));
            }
            edges.push((target, edge.frequency));
        }
        writer.end(start, data.exit.clone(), edges, data.frequency, data.offset);
    }
    for (offset, edge, moves, pos) in detours {
        let start = writer.start();
        pos.inspect(|&pos| writer.locate(pos));
        moves.iter().try_for_each(|&it| writer.copy(it))?;
        writer.end(
            start,
            Exit::Jump,
            smallvec::smallvec![(edge.target.index(), edge.frequency)],
            edge.frequency,
            offset,
        );
    }
    Some(Pieces { bytes: writer.encoder.take_buffer(), ..writer.pieces })
}

struct Writer<'a> {
    function: &'a Function,
    frame: &'a Frame<'a>,
    original: &'a [u8],
    encoder: Encoder,
    len: u32,
    pieces: Pieces,
    /// From each constant's old offset and size to its new offset.
    constants: FxHashMap<(usize, usize), u32>,
    pos: Option<Pos>,
}

impl Writer<'_> {
    fn start(&mut self) -> (usize, usize) {
        self.pos = None;
        (self.len as usize, self.pieces.notes.len())
    }

    fn end(
        &mut self,
        (bytes, notes): (usize, usize),
        exit: Exit,
        edges: SmallVec<[(usize, f32); 2]>,
        frequency: f32,
        offset: u32,
    ) {
        let (bytes, notes) = (bytes..self.len as usize, notes..self.pieces.notes.len());
        self.pieces.all.push(Piece { bytes, notes, exit, edges, frequency, offset });
    }

    fn note(&mut self, note: Note) {
        self.pieces.notes.push((self.len, note));
    }

    fn locate(&mut self, pos: Pos) {
        if self.pos.replace(pos) != Some(pos) {
            self.note(Note::Pos(pos));
        }
    }

    fn raw(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|&byte| self.encoder.write_u8(byte));
        self.len += bytes.len() as u32;
    }

    fn put(&mut self, x86: Result<Instruction, iced_x86::IcedError>) -> Option<()> {
        self.len += self.encoder.encode(&x86.ok()?, 0).ok()? as u32;
        Some(())
    }

    fn lower_stack(&mut self, bytes: u32) -> Option<()> {
        let code = if bytes < 128 { Code::Sub_rm64_imm8 } else { Code::Sub_rm64_imm32 };
        if bytes == 0 {
            Some(())
        } else {
            self.put(Instruction::with2(code, Register::RSP, bytes as i32))
        }
    }

    fn prologue(&mut self) -> Option<()> {
        self.locate(Pos::default());
        // push rbp; mov rbp, rsp
        self.raw(&[0x55, 0x48, 0x89, 0xe5]);
        self.lower_stack(self.frame.bytes)
    }

    /// None of these changes the flags.
    fn copy(&mut self, Move { to, from, is_swap, .. }: Move) -> Option<()> {
        let (frame, whole) = (self.frame, |reg| register(reg, 8));
        let word = |place, plus: i64| {
            MemoryOperand::with_base_displ(Register::RSP, i64::from(frame.offset(place)) + plus)
        };
        let fits = |bits: u64| i32::try_from(bits as i64).ok();
        let last = match (to, from) {
            (Place::Reg(to), Place::Reg(from)) => Instruction::with2(
                if is_swap { Code::Xchg_rm64_r64 } else { Code::Mov_r64_rm64 },
                whole(to),
                whole(from),
            ),
            (Place::Reg(to), Place::Constant(bits)) => match (u32::try_from(bits), fits(bits)) {
                (Ok(low), _) => Instruction::with2(Code::Mov_r32_imm32, register(to, 4), low),
                (_, Some(signed)) => Instruction::with2(Code::Mov_rm64_imm32, whole(to), signed),
                _ => Instruction::with2(Code::Mov_r64_imm64, whole(to), bits),
            },
            (Place::Reg(to), _) => Instruction::with2(Code::Mov_r64_rm64, whole(to), word(from, 0)),
            (_, Place::Reg(from)) => {
                Instruction::with2(Code::Mov_rm64_r64, word(to, 0), whole(from))
            }
            (_, Place::Constant(bits)) => match fits(bits) {
                Some(signed) => Instruction::with2(Code::Mov_rm64_imm32, word(to, 0), signed),
                None => {
                    self.put(Instruction::with2(Code::Mov_rm32_imm32, word(to, 0), bits as u32))?;
                    Instruction::with2(Code::Mov_rm32_imm32, word(to, 4), (bits >> 32) as u32)
                }
            },
            // Both take their address with the stack pointer as it is outside the pair.
            _ => {
                self.put(Instruction::with1(Code::Push_rm64, word(from, 0)))?;
                Instruction::with1(Code::Pop_rm64, word(to, 0))
            }
        };
        self.put(last)
    }

    fn instruction(&mut self, index: usize, has_handler: bool) -> Option<()> {
        let (inst, operands) = (&self.function.insts[index], self.function.operands_of(index));
        // A slot that has moved cannot have its address taken.
        let word = (inst.x86.memory_base() == Register::RSP)
            .then(|| inst.x86.memory_displacement64() as usize / 8);
        word.map_or(Some(&true), |word| self.function.pinned.get(word))
            .filter(|&&is_pinned| is_pinned)?;
        let mut x86 = self.with_registers(inst.x86, operands)?;
        let callee = match inst.kind {
            Kind::Check(kind, pos) => {
                self.raw(&[0x0f, 0x80 | condition(&x86), 0, 0, 0, 0]);
                self.note(Note::Check(kind, pos));
                return Some(());
            }
            Kind::Leave(callee) => {
                // pop rbp, or leave
                self.raw(&[if self.frame.bytes == 0 { 0x5d } else { 0xc9 }]);
                callee
            }
            Kind::Call(call) => self.function.calls[call as usize].callee,
            _ => None,
        };
        inst.trap.inspect(|&kind| self.note(Note::Trap(kind)));
        let (start, constant) = (
            self.len,
            x86.is_ip_rel_memory_operand().then(|| x86.memory_displacement64() as usize),
        );
        if constant.is_some() {
            x86.set_memory_displacement64(0);
        }
        self.put(Ok(x86))?;
        match (constant, callee) {
            _ if inst.kind == Kind::Table => self.note(Note::Table),
            (Some(old), _) => {
                let (at, offset) = (
                    start + self.encoder.get_constant_offsets().displacement_offset() as u32,
                    self.constant(old, x86.memory_size().size())?,
                );
                self.pieces.notes.push((at, Note::Constant { offset, from: self.len - at }));
            }
            (_, Some(callee)) => self.note(Note::Callee(callee)),
            _ => {}
        }
        if let Kind::Call(call) = inst.kind {
            let Call { pops, roots, .. } = &self.function.calls[call as usize];
            let is_root = |it: &&Operand| {
                it.role == Role::Root
                    && !it.outlook.is_dead()
                    && self.function.constant(it.value).is_none()
            };
            let moved =
                operands.iter().filter(is_root).map(|it| self.frame.offset(Place::Slot(it.value)));
            let mut roots: Vec<_> = moved
                .chain(roots.iter().copied())
                .map(|offset| self.frame.bytes - offset)
                .collect();
            roots.sort_unstable();
            roots.dedup();
            if !roots.is_empty() {
                self.note(Note::Roots(roots.into()));
            }
            if has_handler {
                self.note(Note::Handler);
            }
            self.lower_stack(*pops)?;
        }
        Some(())
    }

    fn with_registers(&self, mut x86: Instruction, operands: &[Operand]) -> Option<Instruction> {
        for operand in operands {
            match operand.field {
                Field::Explicit(index) if operand.reg == Operand::IN_SLOT => {
                    x86.set_op_kind(index.into(), OpKind::Memory);
                    set_address(
                        &mut x86,
                        Register::RSP,
                        self.frame.offset(Place::Slot(operand.value)).into(),
                    );
                }
                Field::Explicit(index) => x86.set_op_register(
                    index.into(),
                    register(operand.reg, x86.op_register(index.into()).size()),
                ),
                Field::Base => x86.set_memory_base(register(operand.reg, x86.memory_base().size())),
                Field::Index => {
                    x86.set_memory_index(register(operand.reg, x86.memory_index().size()))
                }
                Field::Fixed(_) | Field::Nowhere => {}
            }
        }
        // Only an addition leaves its first operand elsewhere.
        let (first, second) = match operands {
            [first, .., sum] if sum.role == Role::Tied && sum.reg != first.reg => {
                (register(first.reg, 8), register(operands[1].reg, 8))
            }
            _ => return Some(x86),
        };
        let address = match x86.op1_kind() {
            OpKind::Register => MemoryOperand::with_base_index(first, second),
            _ => MemoryOperand::with_base_displ(first, (x86.immediate(1) as i32).into()),
        };
        Instruction::with2(
            if x86.op0_register().is_gpr32() { Code::Lea_r32_m } else { Code::Lea_r64_m },
            x86.op0_register(),
            address,
        )
        .ok()
    }

    fn constant(&mut self, old: usize, bytes: usize) -> Option<u32> {
        let (data, pool) = (self.original.get(old..old + bytes)?, &mut self.pieces.constants);
        Some(*self.constants.entry((old, bytes)).or_insert_with(|| {
            pool.resize(pool.len().next_multiple_of(bytes), 0);
            pool.extend_from_slice(data);
            (pool.len() - bytes) as u32
        }))
    }
}
