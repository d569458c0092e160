//! What a listing says beside an instruction: whom an indirect call reaches, and the value of a
//! constant.
//!
//! Code calls C through a pointer that it loads from the instance's state, and it picks a service
//! by a number in a register. Both are set just before the call, so constant propagation within a
//! basic block finds them, and compiling need record nothing for a listing. O(instructions).

use crate::codegen::CodePointers;
use iced_x86::{
    FlowControl, Instruction, InstructionInfoFactory, MemorySize, Mnemonic, OpAccess, OpKind,
    Register,
};
use rustc_hash::{FxHashMap, FxHashSet};
use tare_ir::Module;

/// The comment on each of `instructions`, which are in order and may leave some of `bytes` out.
/// `table_targets` are the offsets that jump tables lead to.
pub(super) fn comments(
    module: &Module,
    pointers: Option<CodePointers>,
    bytes: &[u8],
    instructions: &[Instruction],
    table_targets: impl Iterator<Item = u32>,
) -> Vec<Option<String>> {
    let branches = instructions.iter().filter(|it| it.op0_kind() == OpKind::NearBranch64);
    let joins: FxHashSet<_> =
        branches.map(Instruction::near_branch64).chain(table_targets.map(u64::from)).collect();
    let (mut registers, mut factory) = (Registers::default(), InstructionInfoFactory::new());
    let mut previous_end = 0;
    let comment = |(index, instruction): (usize, &Instruction)| {
        if instruction.ip() != previous_end || joins.contains(&instruction.ip()) {
            registers.0.clear();
        }
        let comment = match instruction.flow_control() {
            FlowControl::IndirectCall | FlowControl::IndirectBranch => {
                pointers.and_then(|pointers| callee(pointers, module, &registers, instruction))
            }
            _ => pooled_constant(bytes, instruction, &instructions[index + 1..])
                .or_else(|| float_immediate(&registers, instruction)),
        };
        registers.step(instruction, &mut factory);
        previous_end = instruction.next_ip();
        comment
    };
    instructions.iter().enumerate().map(comment).collect()
}

/// A service is the routine's second argument, and its immediates are the third.
fn callee(
    pointers: CodePointers,
    module: &Module,
    registers: &Registers,
    call: &Instruction,
) -> Option<String> {
    let Value::LoadedFrom(address) = registers.operand(call, 0)? else { return None };
    pointers.callee(
        module,
        address,
        [Register::RSI, Register::RDX].map(|it| registers.constant(it)),
    )
}

/// What is known of the general registers, each under its 64-bit name.
#[derive(Default)]
struct Registers(FxHashMap<Register, Value>);

#[derive(Clone, Copy)]
enum Value {
    Constant(u64),
    LoadedFrom(u64),
}

impl Registers {
    fn step(&mut self, instruction: &Instruction, factory: &mut InstructionInfoFactory) {
        if !matches!(instruction.flow_control(), FlowControl::Next | FlowControl::ConditionalBranch)
        {
            return self.0.clear();
        }
        let target = instruction.op0_register();
        let value = match instruction.mnemonic() {
            Mnemonic::Mov => self.operand(instruction, 1),
            Mnemonic::Xor if target == instruction.op1_register() => Some(Value::Constant(0)),
            _ => None,
        };
        for used in factory.info(instruction).used_registers() {
            if !matches!(used.access(), OpAccess::Read | OpAccess::CondRead) {
                self.0.remove(&used.register().full_register());
            }
        }
        match value {
            Some(value) if target.is_gpr64() => self.0.insert(target, value),
            Some(Value::Constant(bits)) if target.is_gpr32() => {
                self.0.insert(target.full_register(), Value::Constant(u64::from(bits as u32)))
            }
            _ => None,
        };
    }

    fn operand(&self, instruction: &Instruction, index: u32) -> Option<Value> {
        match instruction.op_kind(index) {
            OpKind::Register => {
                self.0.get(&instruction.op_register(index).full_register()).copied()
            }
            OpKind::Memory if instruction.memory_index() == Register::None => {
                let base = match instruction.memory_base() {
                    Register::None => 0,
                    base => self.constant(base)?,
                };
                let address = base.wrapping_add(instruction.memory_displacement64());
                (!instruction.has_segment_prefix()).then_some(Value::LoadedFrom(address))
            }
            _ => instruction.try_immediate(index).ok().map(Value::Constant),
        }
    }

    fn constant(&self, register: Register) -> Option<u64> {
        match self.0.get(&register.full_register())? {
            Value::Constant(bits) => Some(*bits),
            Value::LoadedFrom(_) => None,
        }
    }
}

/// A float that is made by moving its bits from a general register.
fn float_immediate(registers: &Registers, instruction: &Instruction) -> Option<String> {
    let bits = registers.constant(instruction.op1_register())?;
    // The lanes of integer vectors come this way too, and small ones would read as subnormal.
    let text = match instruction.mnemonic() {
        Mnemonic::Movd | Mnemonic::Vmovd => {
            let float = f32::from_bits(bits as u32);
            (!float.is_subnormal() && !float.is_nan()).then(|| format!("{float:?}"))
        }
        Mnemonic::Movq | Mnemonic::Vmovq => {
            let float = f64::from_bits(bits);
            (!float.is_subnormal() && !float.is_nan()).then(|| format!("{float:?}"))
        }
        _ => None,
    };
    text.filter(|_| instruction.op0_register().is_xmm())
}

/// A constant that is loaded from behind the code. A vector's lanes start with the lowest.
fn pooled_constant(bytes: &[u8], load: &Instruction, following: &[Instruction]) -> Option<String> {
    if !load.is_ip_rel_memory_operand() || load.mnemonic() == Mnemonic::Lea {
        return None;
    }
    let bytes =
        bytes.get(load.ip_rel_memory_address() as usize..)?.get(..load.memory_size().size())?;
    let lane = lane_type(load, following);
    let text = |bytes: &[u8]| {
        let bits = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        match lane {
            MemorySize::Float32 => format!("{:?}", f32::from_bits(bits as u32)),
            MemorySize::Float64 => format!("{:?}", f64::from_bits(bits)),
            _ if bits < 10 => bits.to_string(),
            _ => format!("{bits:#x}"),
        }
    };
    let lanes: Vec<_> = bytes.chunks(lane.size().clamp(1, 8)).map(text).collect();
    Some(if let [only] = &lanes[..] { only.clone() } else { format!("[{}]", lanes.join(", ")) })
}

/// A move of a whole vector says nothing of its lanes, so the first instruction to use it decides.
fn lane_type(load: &Instruction, following: &[Instruction]) -> MemorySize {
    use Mnemonic::*;
    /// A constant is loaded close to its use.
    const LOOKAHEAD: usize = 8;
    let is_move = |it: &Instruction| {
        matches!(it.mnemonic(), Movdqu | Movdqa | Movups | Movaps | Movupd | Movapd)
            || matches!(it.mnemonic(), Vmovdqu | Vmovdqa | Vmovups | Vmovaps | Vmovupd | Vmovapd)
    };
    let uses = |it: &&Instruction| {
        !is_move(it) && (0..it.op_count()).any(|index| it.op_register(index) == load.op0_register())
    };
    let user = if is_move(load) { following.iter().take(LOOKAHEAD).find(uses) } else { Some(load) };
    let Some(user) = user else { return MemorySize::UInt32 };
    match (user.mnemonic(), user.memory_size().element_type()) {
        // The operands of these are masks, which would read as NaN.
        (Andps | Andnps | Orps | Xorps | Vandps | Vandnps | Vorps | Vxorps, _) => {
            MemorySize::UInt32
        }
        (Andpd | Andnpd | Orpd | Xorpd | Vandpd | Vandnpd | Vorpd | Vxorpd, _) => {
            MemorySize::UInt64
        }
        (_, lane) if (1..=8).contains(&lane.size()) => lane,
        _ => MemorySize::UInt32,
    }
}
