//! Encoding. Each block is first written without its jumps, whose sizes depend on where the others lie.

mod instructions;
mod join;
mod moves;

use super::function::*;
use super::opcode::Opcode;
use crate::Code;
use crate::codegen::x86::{Alu, Assembler, R11, RBP, RSP, Reg, Rm, RmImm, Test};
use rustc_hash::FxHashMap;
use std::ops::Range;
use tare_ir::{FuncId, Pos, TrapKind};

/// A frame that is larger is touched page by page, so that it cannot skip the stack's guard.
const PAGE: u32 = 4096;

/// The blocks without their jumps.
#[derive(Default)]
struct Bodies {
    /// For each block in the function's order, its part of the bytes and of the notes.
    parts: Vec<(Range<u32>, Range<usize>)>,
    bytes: Vec<u8>,
    /// Each with an offset in `bytes`.
    notes: Vec<(u32, Note)>,
    pool: Vec<u8>,
}

/// What must be known of a place in the code, or filled in there.
#[derive(Clone, Copy)]
enum Note {
    Pos(Pos),
    Trap(TrapKind),
    /// The call with this index ends here, and has roots.
    Roots(u32),
    /// The call that ends here has the block's second edge as its handler.
    Handler,
    /// These name the four bytes before.
    Callee(FuncId),
    Check(TrapKind, Pos),
    Table(Block),
    /// The same for a distance into the pool, from an instruction that has so many bytes more.
    Constant {
        offset: u32,
        trailing: u32,
    },
}

pub(in crate::codegen) fn encode(function: &Function) -> Result<Code, String> {
    let notes = Vec::with_capacity(function.insts.len());
    let mut writer = Writer {
        function,
        asm: Assembler::with_capacity(6 * function.insts.len()),
        bodies: Bodies {
            parts: Vec::with_capacity(function.order.len()),
            notes,
            ..Bodies::default()
        },
        pooled: FxHashMap::default(),
        pos: None,
    };
    function.order.iter().for_each(|&block| writer.block(&function.blocks[block]));
    let bytes = writer.asm.finish().ok_or("an operand has no encoding")?;
    Ok(join::join(function, &Bodies { bytes, ..writer.bodies }))
}

struct Writer<'a> {
    function: &'a Function,
    asm: Assembler,
    bodies: Bodies,
    /// From each constant and its size to its offset in the pool.
    pooled: FxHashMap<(u128, usize), u32>,
    pos: Option<Pos>,
}

impl Writer<'_> {
    fn block(&mut self, data: &BlockData) {
        let (bytes, notes) = (self.asm.here(), self.bodies.notes.len());
        self.pos = None;
        for index in data.insts.clone() {
            let inst = &self.function.insts[index];
            self.locate(inst.pos);
            match inst.op {
                Opcode::Move => self.copy(self.function.moves[inst.immediate as usize]),
                Opcode::Call => {
                    self.call(inst, matches!(data.exit, Exit::Try) && index + 1 == data.insts.end)
                }
                _ => self.instruction(inst),
            }
        }
        if data.insts.is_empty() {
            self.locate(data.exit_pos);
        }
        self.bodies.parts.push((bytes..self.asm.here(), notes..self.bodies.notes.len()));
    }

    #[inline]
    fn note(&mut self, note: Note) {
        self.bodies.notes.push((self.asm.here(), note));
    }

    #[inline]
    fn locate(&mut self, pos: Pos) {
        if self.pos.replace(pos) != Some(pos) {
            self.note(Note::Pos(pos));
        }
    }

    /// Says that the operand just written is the constant with these low bytes.
    fn refer_to(&mut self, bits: u128, bytes: usize, trailing: u32) {
        let pool = &mut self.bodies.pool;
        let offset = *self.pooled.entry((bits, bytes)).or_insert_with(|| {
            pool.resize(pool.len().next_multiple_of(bytes), 0);
            pool.extend_from_slice(&bits.to_le_bytes()[..bytes]);
            (pool.len() - bytes) as u32
        });
        self.note(Note::Constant { offset, trailing });
    }

    /// A slot, or the scratch slot.
    fn in_frame(&self, place: Place) -> Rm {
        let frame = &self.function.frame;
        let offset =
            if let Place::Slot(slot) = place { frame.offsets[slot] } else { Some(frame.scratch) };
        Rm::At(RSP, offset.expect("a slot is written before it is read") as i32)
    }

    fn lower_stack(&mut self, bytes: u32) {
        if bytes > 0 {
            self.asm.alu(true, Alu::Sub, Rm::Reg(RSP), RmImm::Bits(bytes.into()));
        }
    }

    fn prologue(&mut self) {
        let bytes = self.function.frame.bytes;
        // push rbp; mov rbp, rsp
        self.asm.raw(&[0x55, 0x48, 0x89, 0xe5]);
        if bytes > PAGE {
            self.asm.load_address(R11, Rm::At(RSP, -((bytes - bytes % PAGE) as i32)));
            let start = self.asm.here();
            self.lower_stack(PAGE);
            self.asm.copy(Rm::At(RSP, 0), RBP.into());
            self.asm.alu(true, Alu::Compare, Rm::Reg(RSP), R11.into());
            let back = start.wrapping_sub(self.asm.here() + 2);
            self.asm.raw(&[0x70 | Test::NOT_EQUAL.0, back as u8]);
        }
        self.lower_stack(if bytes > PAGE { bytes % PAGE } else { bytes });
    }

    fn epilogue(&mut self) {
        // pop rbp, or leave
        self.asm.byte(if self.function.frame.bytes == 0 { 0x5d } else { 0xc9 });
    }

    fn call(&mut self, inst: &Inst, has_handler: bool) {
        let call = &self.function.calls[inst.immediate as usize];
        match call.callee {
            Some(callee) => self.transfer(0xe8, callee),
            None => self.asm.short_op(false, &[0xff], 2, self.fields(inst).rm),
        }
        if !call.roots.is_empty() {
            self.note(Note::Roots(inst.immediate as u32));
        }
        if has_handler {
            self.note(Note::Handler);
        }
        self.lower_stack(call.pops);
    }

    fn tail_call(&mut self, inst: &Inst) {
        let call = &self.function.calls[inst.immediate as usize];
        match (self.function.frame.pops, call.pops) {
            (0, 0) => self.epilogue(),
            (own, bytes) => self.asm.leave_for_tail_call(own, bytes),
        }
        match call.callee {
            Some(callee) => self.transfer(0xe9, callee),
            None => self.asm.short_op(false, &[0xff], 4, Rm::Reg(R11)),
        }
    }

    fn leave(&mut self) {
        match self.function.frame.pops {
            0 => {
                self.epilogue();
                self.asm.byte(0xc3);
            }
            pops => self.asm.leave(pops),
        }
    }

    /// A direct call or jump to a function.
    fn transfer(&mut self, opcode: u8, callee: FuncId) {
        self.asm.raw(&[opcode, 0, 0, 0, 0]);
        self.note(Note::Callee(callee));
    }

    /// Writes a short jump over what `write` writes, which is taken if the test holds.
    fn skip(&mut self, test: Test, write: impl FnOnce(&mut Self)) {
        self.asm.raw(&[0x70 | test.0, 0]);
        let start = self.asm.here();
        write(self);
        self.asm.patch_short(start);
    }

    #[inline]
    fn fields(&self, inst: &Inst) -> Fields {
        let mut fields = Fields { reg: 0, extra: 0, rm: Rm::Relative, pooled: None };
        let (mut base, mut index) = (None, None);
        for operand in &self.function.operands[inst.range()] {
            match operand.field {
                Field::Reg => fields.reg = operand.reg.number(),
                Field::Extra => fields.extra = operand.reg.number(),
                Field::Rm => match self.function.place_of(operand) {
                    Place::Reg(reg) => fields.rm = Rm::Reg(Reg(reg.number())),
                    Place::Constant(bits) => fields.pooled = Some(bits.into()),
                    slot => fields.rm = self.in_frame(slot),
                },
                Field::Base => base = Some(operand.reg),
                Field::Index => index = Some(operand.reg),
                Field::Fixed(_) => {}
            }
        }
        let Some(Memory { area, shift, offset }) = inst.memory else { return fields };
        let (base, offset) = match area {
            Area::Absolute | Area::Segment => (base, offset),
            Area::Outgoing => (Some(RSP), offset),
            Area::Locals => (Some(RSP), self.function.frame.outgoing as i32 + offset),
            // Above the caller's frame pointer and the return address.
            Area::Incoming => (Some(RBP), 16 + offset),
            Area::Vectors => {
                return Fields { pooled: Some(self.function.vectors[offset as usize]), ..fields };
            }
        };
        fields.rm = match (base, index) {
            // Without a base, an address has four bytes of offset.
            (None, Some(index)) if shift == 1 => {
                Rm::Indexed { base: Some(index), index, shift: 0, offset }
            }
            (_, Some(index)) => Rm::Indexed { base, index, shift, offset },
            (Some(base), None) => Rm::At(base, offset),
            (None, None) => Rm::Absolute(offset),
        };
        fields
    }
}

/// An instruction's operands, as its encoding names them.
#[derive(Clone, Copy)]
struct Fields {
    reg: u8,
    extra: u8,
    rm: Rm,
    /// The constant that `rm` is to refer to.
    pooled: Option<u128>,
}
