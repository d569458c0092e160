//! What each machine instruction is there for, read from the code alone.

use super::{Decoded, WIDTH};
use crate::Purpose;
use yaxpeax_arm::armv8::a64::{Opcode, Operand};

const FRAME_POINTER: u16 = 29;
/// As a base, or in an operand that can be the stack pointer, this is that. Elsewhere it is zero.
const SP_OR_ZERO: u16 = 31;

/// The purpose of each of a function's `executed` instructions, which are in order. O(instructions).
pub(super) fn purposes(executed: &[Decoded], code: &[u8]) -> Vec<Purpose> {
    use Opcode::*;
    let mut found = Vec::<Purpose>::new();
    for (index, it) in executed.iter().enumerate() {
        let follows = |purpose| {
            index > 0
                && executed[index - 1].offset + WIDTH == it.offset
                && found[index - 1] == purpose
        };
        let in_frame =
            matches!(it.operands[1], Operand::RegPreIndex(FRAME_POINTER | SP_OR_ZERO, ..));
        let purpose = match it.opcode {
            _ if moves_frame(it) => Purpose::Prologue,
            BL | BLR => Purpose::Call,
            B | BR
                if follows(Purpose::Prologue)
                    && executed[..index].iter().rev().take(2).any(leaves_frame) =>
            {
                Purpose::Call
            }
            B | BR => Purpose::Branch,
            _ if it.is_conditional_jump() => {
                if it.target().is_none_or(|target| Decoded::at(code, target as usize).opcode != UDF)
                {
                    Purpose::Branch
                } else {
                    if matches!(it.opcode, Bcc(_))
                        && follows(Purpose::Work)
                        && is_comparison(&executed[index - 1])
                    {
                        found[index - 1] = Purpose::Check;
                    }
                    Purpose::Check
                }
            }
            STR | STUR if in_frame => Purpose::Spill,
            LDR | LDUR if in_frame => Purpose::Reload,
            _ if is_copy(it) => Purpose::Move,
            _ => Purpose::Work,
        };
        found.push(purpose);
    }
    found
}

/// Whether it returns, or sets the stack or frame pointer. Registers are saved and restored by accesses that do.
fn moves_frame(it: &Decoded) -> bool {
    let writes_back = |operand: &Operand| {
        matches!(
            operand,
            Operand::RegPreIndex(SP_OR_ZERO, _, true) | Operand::RegPostIndex(SP_OR_ZERO, _)
        )
    };
    it.opcode == Opcode::RET
        || matches!(it.operands[0], Operand::RegisterOrSP(_, FRAME_POINTER | SP_OR_ZERO))
        || it.operands.iter().any(writes_back)
}

fn leaves_frame(it: &Decoded) -> bool {
    it.opcode == Opcode::LDP && matches!(it.operands[0], Operand::Register(_, FRAME_POINTER))
}

fn is_comparison(it: &Decoded) -> bool {
    matches!(it.opcode, Opcode::SUBS | Opcode::ADDS | Opcode::ANDS | Opcode::CCMP | Opcode::FCMP)
}

/// A copy is an `orr` with zero, or of a vector with itself.
fn is_copy(it: &Decoded) -> bool {
    match (it.opcode, it.operands) {
        (Opcode::ORR, [_, Operand::Register(_, SP_OR_ZERO), Operand::RegShift(_, 0, ..), _]) => {
            true
        }
        (Opcode::ORR, [_, first @ Operand::SIMDRegisterElements(..), second, _]) => first == second,
        (Opcode::FMOV, [Operand::SIMDRegister(..), Operand::SIMDRegister(..), ..]) => true,
        _ => false,
    }
}

#[test]
fn each_instruction_of_a_function_gets_its_purpose() {
    use Purpose::*;
    let listing: [(u32, _); 16] = [
        (0xa9bf_7bfd, Prologue), // stp x29, x30, [sp, -16]!
        (0x9100_03fd, Prologue), // mov x29, sp
        (0xf81f_0ff3, Prologue), // str x19, [sp, -16]!
        (0xd100_43ff, Prologue), // sub sp, sp, 16
        (0xaa02_03f3, Move),     // mov x19, x2
        (0x4ea0_1c01, Move),     // mov v1.16b, v0.16b
        (0xf800_03f3, Spill),    // stur x19, [sp]
        (0xd63f_0060, Call),     // blr x3
        (0xf940_07f3, Reload),   // ldr x19, [sp, 8]
        (0xf940_0262, Work),     // ldr x2, [x19]
        (0xeb13_005f, Check),    // cmp x2, x19
        (0x5400_00a2, Check),    // b.hs trap
        (0xb400_0022, Branch),   // cbz x2, . + 4
        (0xf841_07f3, Prologue), // ldr x19, [sp], 16
        (0xa8c1_7bfd, Prologue), // ldp x29, x30, [sp], 16
        (0xd61f_0020, Call),     // br x1
    ];
    let code = Vec::from_iter(
        listing.iter().map(|line| line.0).chain([0xc11f]).flat_map(u32::to_le_bytes),
    );
    let decoded = Vec::from_iter((0..listing.len()).map(|index| Decoded::at(&code, WIDTH * index)));
    assert_eq!(purposes(&decoded, &code), listing.map(|line| line.1));
}
