//! Registers, conventions, and the forms of instruction that can stand for each other.

use iced_x86::{Code, ConditionCode, Instruction, Mnemonic, OpKind, Register};

/// A general register, by its number in the encoding.
pub(super) type Reg = u8;
/// A set of them.
pub(super) type Regs = u16;

pub(super) const RAX: Reg = 0;
pub(super) const RCX: Reg = 1;
pub(super) const RDX: Reg = 2;
/// All but the stack pointer and the frame pointer.
pub(super) const ALLOCATABLE: Regs = 0xffcf;
pub(super) const PRESERVED: Regs = 0xf008;
pub(super) const VOLATILE: Regs = ALLOCATABLE & !PRESERVED;
pub(super) const ARGUMENTS: [Reg; 6] = [7, 6, RDX, RCX, 8, 9];
/// Those of the tail convention. C functions here have one result at most.
pub(super) const RESULTS: [Reg; 6] = [RAX, RCX, RDX, 6, 7, 8];

#[inline]
pub(super) fn members(mut regs: Regs) -> impl Iterator<Item = Reg> + Clone {
    std::iter::from_fn(move || {
        let reg = (regs != 0).then(|| regs.trailing_zeros() as Reg)?;
        regs &= regs - 1;
        Some(reg)
    })
}

/// The allocatable register that this is the low part of.
#[inline]
pub(super) fn reg_of(register: Register) -> Option<Reg> {
    let reg = register.is_gpr().then(|| register.full_register().number() as Reg)?;
    (ALLOCATABLE >> reg & 1 == 1).then_some(reg)
}

/// The low `bytes` of a register.
#[inline]
pub(super) fn register(reg: Reg, bytes: usize) -> Register {
    let number = u32::from(reg);
    match bytes {
        // The high bytes lie between.
        1 if reg >= 4 => Register::SPL + (number - 4),
        1 => Register::AL + number,
        2 => Register::AX + number,
        4 => Register::EAX + number,
        _ => Register::RAX + number,
    }
}

/// A condition's number in the encoding. Its opposite differs in the lowest bit.
pub(super) fn condition(x86: &Instruction) -> u8 {
    x86.condition_code() as u8 - ConditionCode::o as u8
}

pub(super) fn is_conditional_move(x86: &Instruction) -> bool {
    x86.op_count() == 2 && x86.condition_code() != ConditionCode::None
}

/// Gives an instruction the form that takes any register, with the second operand as the one that may be memory.
#[inline]
pub(super) fn generalize(x86: &mut Instruction) {
    use Code::*;
    if x86.op0_kind() != OpKind::Register {
        return;
    }
    let [narrow, wide, with_constant @ ..] = match x86.mnemonic() {
        Mnemonic::Add => [
            Add_r32_rm32,
            Add_r64_rm64,
            Add_rm8_imm8,
            Add_rm16_imm16,
            Add_rm32_imm32,
            Add_rm64_imm32,
        ],
        Mnemonic::Adc => [
            Adc_r32_rm32,
            Adc_r64_rm64,
            Adc_rm8_imm8,
            Adc_rm16_imm16,
            Adc_rm32_imm32,
            Adc_rm64_imm32,
        ],
        Mnemonic::Sub => [
            Sub_r32_rm32,
            Sub_r64_rm64,
            Sub_rm8_imm8,
            Sub_rm16_imm16,
            Sub_rm32_imm32,
            Sub_rm64_imm32,
        ],
        Mnemonic::Sbb => [
            Sbb_r32_rm32,
            Sbb_r64_rm64,
            Sbb_rm8_imm8,
            Sbb_rm16_imm16,
            Sbb_rm32_imm32,
            Sbb_rm64_imm32,
        ],
        Mnemonic::And => [
            And_r32_rm32,
            And_r64_rm64,
            And_rm8_imm8,
            And_rm16_imm16,
            And_rm32_imm32,
            And_rm64_imm32,
        ],
        Mnemonic::Or => {
            [Or_r32_rm32, Or_r64_rm64, Or_rm8_imm8, Or_rm16_imm16, Or_rm32_imm32, Or_rm64_imm32]
        }
        Mnemonic::Xor => [
            Xor_r32_rm32,
            Xor_r64_rm64,
            Xor_rm8_imm8,
            Xor_rm16_imm16,
            Xor_rm32_imm32,
            Xor_rm64_imm32,
        ],
        Mnemonic::Cmp => [
            Cmp_r32_rm32,
            Cmp_r64_rm64,
            Cmp_rm8_imm8,
            Cmp_rm16_imm16,
            Cmp_rm32_imm32,
            Cmp_rm64_imm32,
        ],
        Mnemonic::Test => [
            Test_rm32_r32,
            Test_rm64_r64,
            Test_rm8_imm8,
            Test_rm16_imm16,
            Test_rm32_imm32,
            Test_rm64_imm32,
        ],
        Mnemonic::Mov => [
            Mov_r32_rm32,
            Mov_r64_rm64,
            Mov_rm8_imm8,
            Mov_rm16_imm16,
            Mov_r32_imm32,
            Mov_rm64_imm32,
        ],
        _ => return,
    };
    x86.set_code(match (x86.op1_kind(), x86.op0_register().size()) {
        (OpKind::Register, 4) => narrow,
        (OpKind::Register, 8) => wide,
        (OpKind::Immediate8, _) => with_constant[0],
        (OpKind::Immediate16, _) => with_constant[1],
        (OpKind::Immediate32, _) => with_constant[2],
        (OpKind::Immediate32to64, _) => with_constant[3],
        _ => return,
    });
}

/// The operand that is only read, and can be a general register or memory alike.
#[inline]
pub(super) fn flexible_operand(x86: &Instruction) -> Option<u32> {
    use Mnemonic::*;
    let has_two = matches!(x86.op1_kind(), OpKind::Register | OpKind::Memory)
        && x86.op0_kind() == OpKind::Register;
    match x86.mnemonic() {
        Add | Sub | And | Or | Xor | Cmp | Mov if has_two => {
            (x86.op0_register().size() >= 4).then_some(1)
        }
        Cmp | Test => (x86.op1_kind() != OpKind::Memory).then_some(0),
        Imul if x86.op_count() > 1 => Some(1),
        Movzx | Movsx | Movsxd => Some(1),
        _ => is_conditional_move(x86).then_some(1),
    }
}

/// Makes an instruction's memory operand `base + displacement`.
pub(super) fn set_address(x86: &mut Instruction, base: Register, displacement: i64) {
    x86.set_memory_base(base);
    x86.set_memory_displacement64(displacement as u64);
    x86.set_memory_displ_size(u32::from(displacement != 0));
}
