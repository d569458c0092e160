//! What a listing says beside an instruction: whom an indirect call reaches, and the value of a constant.
//!
//! An address is built with `movz` and `movk` just before it is used, so constant propagation within a
//! basic block finds it. O(instructions).

use super::{Decoded, WIDTH};
use crate::codegen::CodePointers;
use rustc_hash::FxHashSet;
use tare_ir::Module;
use yaxpeax_arm::armv8::a64::{Opcode, Operand, SIMDSizeCode, SizeCode};

#[derive(Clone, Copy)]
enum Value {
    Constant(u64),
    LoadedFrom(u64),
}

/// What is known of the general registers.
#[derive(Default)]
struct Registers([Option<Value>; 32]);

/// The comment on each of `instructions`, which are in order and may leave some of `code` out.
pub(super) fn comments(
    module: &Module,
    pointers: Option<CodePointers>,
    code: &[u8],
    instructions: &[Decoded],
) -> Vec<Option<String>> {
    let jumps = instructions.iter().filter(|it| it.opcode == Opcode::B || it.is_conditional_jump());
    let joins = FxHashSet::from_iter(jumps.filter_map(Decoded::target));
    let (mut registers, mut previous_end) = (Registers::default(), 0);
    let comment = |it: &Decoded| {
        if std::mem::replace(&mut previous_end, it.offset + WIDTH) != it.offset
            || joins.contains(&(it.offset as isize))
        {
            registers = Registers::default();
        }
        let comment = match (it.opcode, it.operands) {
            (Opcode::BLR | Opcode::BR, [Operand::Register(_, pointer), ..]) => match registers.0
                [usize::from(pointer)]
            {
                Some(Value::LoadedFrom(address)) => pointers.and_then(|it| {
                    it.callee(module, address, [1, 2].map(|argument| registers.constant(argument)))
                }),
                _ => None,
            },
            (Opcode::FMOV, [Operand::SIMDRegister(size, _), Operand::Register(_, from), ..]) => {
                registers.constant(from).and_then(|bits| constant(size, &bits.to_le_bytes()))
            }
            (Opcode::LDR, [Operand::SIMDRegister(size, _), Operand::PCOffset(_), ..]) => {
                it.target().and_then(|at| constant(size, code.get(at as usize..)?))
            }
            _ => None,
        };
        registers.step(it);
        comment
    };
    instructions.iter().map(comment).collect()
}

/// A float, or a vector as four words from the lowest.
fn constant(size: SIMDSizeCode, bytes: &[u8]) -> Option<String> {
    Some(match size {
        SIMDSizeCode::S => format!("{:?}", f32::from_le_bytes(*bytes.first_chunk()?)),
        SIMDSizeCode::D => format!("{:?}", f64::from_le_bytes(*bytes.first_chunk()?)),
        _ => {
            let words = bytes
                .get(..16)?
                .as_chunks()
                .0
                .iter()
                .map(|&word| format!("{:#x}", u32::from_le_bytes(word)));
            format!("[{}]", Vec::from_iter(words).join(", "))
        }
    })
}

impl Registers {
    fn constant(&self, register: u16) -> Option<u64> {
        match self.0[usize::from(register)]? {
            Value::Constant(bits) => Some(bits),
            Value::LoadedFrom(_) => None,
        }
    }

    fn step(&mut self, it: &Decoded) {
        let (Operand::Register(size, target) | Operand::RegisterOrSP(size, target)) =
            it.operands[0]
        else {
            if matches!(it.opcode, Opcode::BL | Opcode::B) {
                *self = Registers::default();
            }
            return;
        };
        let value = match (it.opcode, it.operands[1], it.operands[2]) {
            (Opcode::BLR | Opcode::BR | Opcode::RET | Opcode::LDP, ..) => {
                return *self = Registers::default();
            }
            (Opcode::STR | Opcode::STUR | Opcode::STP, ..) => return,
            (Opcode::MOVZ, Operand::ImmShift(bits, shift), _) => {
                Some(Value::Constant(u64::from(bits) << shift))
            }
            (Opcode::MOVK, Operand::ImmShift(bits, shift), _) => self
                .constant(target)
                .map(|old| Value::Constant(old & !(0xffff << shift) | u64::from(bits) << shift)),
            // This is how a register is copied.
            (Opcode::ORR, Operand::Register(_, 31), Operand::RegShift(_, 0, SizeCode::X, from)) => {
                self.0[usize::from(from)]
            }
            (Opcode::LDR | Opcode::LDUR, Operand::RegPreIndex(base, offset, false), _)
                if size == SizeCode::X =>
            {
                self.constant(base)
                    .map(|base| Value::LoadedFrom(base.wrapping_add_signed(offset.into())))
            }
            _ => None,
        };
        self.0[usize::from(target)] = value;
    }
}
