//! Finding what each instruction reads and writes, among the general registers and the frame's words.
//!
//! A word that is only copied to and from general registers is a variable as they are. That covers
//! Cranelift's spill slots, its saved registers and the slots of its stack maps. Any other is *pinned*.

use super::decode::{Decoded, Line};
use super::function::*;
use super::source::Source;
use super::x86::*;
use crate::codegen::code::Target;
use cranelift_entity::EntityRef;
use iced_x86::{
    Code, Instruction, InstructionInfoFactory, InstructionInfoOptions, Mnemonic, OpAccess, OpKind,
    Register,
};
use tare_ir::TrapKind;

pub(super) fn lift(source: &Source, decoded: Decoded) -> Option<Function> {
    let (order, mut blocks) = (decoded.order(), vec![Block::default(); decoded.runs.len()]);
    order.iter().enumerate().for_each(|(rank, &run)| blocks[run] = Block::new(rank));
    let function = Function {
        pinned: pinned_words(source, &decoded.lines)?,
        insts: Vec::with_capacity(decoded.lines.len()),
        operands: Vec::with_capacity(3 * decoded.lines.len()),
        ..Function::default()
    };
    let mut lifter =
        Lifter { source, decoded: &decoded, function, accesses: InstructionInfoFactory::new() };
    for &run in &order {
        let (run, function) = (&decoded.runs[run], &lifter.function);
        let (insts, operands) = (function.insts.len(), function.operands.len());
        let mut lines = &decoded.lines[run.lines.clone()];
        while !lines.is_empty() {
            lines = lifter.line(lines, &run.exit)?;
        }
        let edge = |&(target, frequency): &(usize, f32)| Edge {
            target: blocks[target],
            args: Default::default(),
            frequency,
        };
        lifter.function.blocks.push(BlockData {
            insts: insts..lifter.function.insts.len(),
            operands: operands..lifter.function.operands.len(),
            exit: run.exit.clone(),
            edges: run.edges.iter().map(edge).collect(),
            offset: decoded.lines[run.lines.start].x86.ip() as u32,
            ..BlockData::default()
        });
    }
    let mut function = lifter.function;
    function.blocks[Function::ENTRY].frequency = 1.0;
    for (block, run) in function.blocks.keys().zip(order) {
        let frequency =
            decoded.runs[run].frequency.unwrap_or(function.blocks[block].frequency).max(1e-20);
        function.blocks[block].frequency = frequency;
        for index in 0..function.blocks[block].edges.len() {
            let edge = &mut function.blocks[block].edges[index];
            edge.frequency *= frequency;
            let (target, share) = (edge.target, edge.frequency);
            function.blocks[target].incoming.push((block, index as u32));
            function.blocks[target].frequency += if target > block { share } else { 0.0 };
        }
    }
    Some(function)
}

/// The word of the frame that an instruction's memory operand starts in.
#[inline]
fn word_of(x86: &Instruction) -> Option<usize> {
    (x86.memory_base() == Register::RSP).then(|| x86.memory_displacement64() as usize / 8)
}

fn pinned_words(source: &Source, lines: &[Line]) -> Option<Vec<bool>> {
    let mut pinned: Vec<_> =
        (0..source.frame).step_by(8).map(|offset| offset < source.reserved).collect();
    for Line { x86, .. } in lines.iter().filter(|line| !line.is_spent) {
        let Some(word) = word_of(x86) else { continue };
        let offset = x86.memory_displacement64() as usize;
        let is_copy = matches!(x86.code(), Code::Mov_rm64_r64 | Code::Mov_rm64_imm32);
        let is_read =
            flexible_operand(x86).is_some_and(|operand| x86.op_kind(operand) == OpKind::Memory);
        if !(offset.is_multiple_of(8) && (is_copy || is_read)) {
            // An address that is taken may be used for a vector.
            let bytes = if x86.mnemonic() == Mnemonic::Lea && !*pinned.get(word)? {
                16
            } else {
                x86.memory_size().size()
            };
            pinned.get_mut(word..offset.checked_add(bytes)?.div_ceil(8))?.fill(true);
        }
        if x86.memory_index() != Register::None || word >= pinned.len() {
            return None;
        }
    }
    Some(pinned)
}

struct Lifter<'a> {
    source: &'a Source<'a>,
    decoded: &'a Decoded,
    function: Function,
    accesses: InstructionInfoFactory,
}

impl Lifter<'_> {
    /// Takes the first line, or the few of a jump through a table, and gives the rest.
    fn line<'l>(&mut self, lines: &'l [Line], exit: &Exit) -> Option<&'l [Line]> {
        let (line @ Line { x86, .. }, rest) = lines.split_first()?;
        let (start, offset) = (self.function.operands.len(), x86.ip() as u32);
        let (mut x86, mut kind) = (*x86, Kind::Plain);
        let slot = word_of(&x86)
            .filter(|&word| !line.is_spent && !self.function.pinned[word])
            .map(Function::word);
        let relocations = &self.source.code.relocations;
        let relocated = || {
            let next = relocations.get(relocations.partition_point(|known| known.offset < offset));
            next.filter(|it| u64::from(it.offset) < line.x86.next_ip()).map(|it| it.target)
        };
        match x86.mnemonic() {
            Mnemonic::Nop => return Some(rest),
            Mnemonic::Mov if x86.code() == Code::Mov_r64_imm64 && relocated().is_some() => {
                return None;
            }
            Mnemonic::Mov | Mnemonic::Xor if self.copy(&x86, slot) => return Some(rest),
            Mnemonic::Lea if x86.is_ip_rel_memory_operand() => {
                return self.switch(lines).map(|()| &lines[lines.len()..]);
            }
            _ if line.leaves => {
                let passed = if x86.mnemonic() == Mnemonic::Ret { RESULTS } else { ARGUMENTS };
                self.explicit(&mut x86, slot)?;
                passed[..line.mark?.passes?.0.into()]
                    .iter()
                    .copied()
                    .chain(members(PRESERVED))
                    .for_each(|reg| self.fixed(Role::Use, reg));
                kind = Kind::Leave(relocated());
            }
            Mnemonic::Call => {
                self.explicit(&mut x86, slot)?;
                kind =
                    self.call(line, relocated(), rest.is_empty() && matches!(exit, Exit::Try))?;
            }
            Mnemonic::Jmp => return Some(rest),
            _ if x86.is_jcc_short_or_near() => match self.decoded.checked_trap(&x86) {
                Some(trap) => {
                    kind = Kind::Check(self.trap_at(trap)?, self.source.code.info.pos(trap))
                }
                None => return Some(rest),
            },
            _ => self.operation(&mut x86, slot)?,
        }
        self.push(x86, kind, start);
        Some(rest)
    }

    fn trap_at(&self, offset: u32) -> Option<TrapKind> {
        let traps = &self.source.code.info.traps;
        Some(traps[traps.binary_search_by_key(&offset, |&(at, _)| at).ok()?].1)
    }

    fn push(&mut self, x86: Instruction, kind: Kind, start: usize) {
        let (operands, offset) = (&self.function.operands, x86.ip() as u32);
        self.function.insts.push(Inst {
            x86,
            kind,
            operands: start as u32..operands.len() as u32,
            pos: self.source.code.info.pos(offset),
            trap: self.trap_at(offset),
            is_constrained: matches!(kind, Kind::Call(_))
                || operands[start..].iter().any(|it| matches!(it.field, Field::Fixed(_))),
            are_flags_live: true,
        });
    }

    fn add(&mut self, place: Value, role: Role, field: Field) {
        self.function.operands.push(Operand::new(place, role, field));
    }

    fn fixed(&mut self, role: Role, reg: Reg) {
        self.add(Function::register(reg), role, Field::Fixed(reg));
    }

    /// Records the instruction if it only copies a whole word, or makes a constant.
    fn copy(&mut self, x86: &Instruction, slot: Option<Value>) -> bool {
        let place = |operand| match x86.op_kind(operand) {
            OpKind::Register => reg_of(x86.op_register(operand)).map(Function::register),
            OpKind::Memory => slot,
            _ => None,
        };
        let (Some(to), home) = (place(0), self.function.blocks.next_key()) else { return false };
        let mut constant = |bits| {
            (
                self.function.values.push(ValueData { home, origin: Origin::Constant(bits) }),
                Role::Constant,
            )
        };
        let (from, role) = match (x86.code(), place(1)) {
            (Code::Mov_r64_rm64 | Code::Mov_rm64_r64, Some(from)) => (from, Role::CopyFrom),
            (Code::Mov_r32_imm32 | Code::Mov_r64_imm64 | Code::Mov_rm64_imm32, _) => {
                constant(x86.immediate(1))
            }
            (
                Code::Xor_r32_rm32 | Code::Xor_rm32_r32 | Code::Xor_r64_rm64 | Code::Xor_rm64_r64,
                Some(from),
            ) if from == to => constant(0),
            _ => return false,
        };
        self.add(from, role, Field::Nowhere);
        self.add(to, Role::CopyTo, Field::Nowhere);
        true
    }

    /// `lea; movsxd; add; jmp` becomes `lea; jmp`, through a table of whole addresses.
    fn switch(&mut self, lines: &[Line]) -> Option<()> {
        let [lea, load, _, jump] = lines else { return None };
        let [table, index] = [lea.x86.op0_register(), load.x86.memory_index()]
            .map(|it| reg_of(it).map(Function::register));
        let start = self.function.operands.len();
        self.add(table.filter(|_| jump.table.is_some())?, Role::Def, Field::Explicit(0));
        self.push(lea.x86, Kind::Table, start);
        self.add(table?, Role::Use, Field::Base);
        self.add(index?, Role::Use, Field::Index);
        let entry = iced_x86::MemoryOperand::with_base_index_scale(Register::RAX, Register::RAX, 8);
        let mut x86 = Instruction::with1(Code::Jmp_rm64, entry).ok()?;
        x86.set_ip(jump.x86.ip());
        self.push(x86, Kind::Plain, start + 1);
        Some(())
    }

    fn call(&mut self, line: &Line, callee: Option<Target>, has_handler: bool) -> Option<Kind> {
        let ((arguments, results), maps) = (line.mark?.passes?, &self.source.code.info.stack_maps);
        ARGUMENTS[..arguments.into()].iter().for_each(|&reg| self.fixed(Role::Use, reg));
        let (found, mut roots) =
            (maps.binary_search_by_key(&(line.x86.next_ip() as u32), |map| map.0), Vec::new());
        for offset in
            found.iter().flat_map(|&index| &maps[index].1).map(|below| self.source.frame - below)
        {
            match self.function.pinned[offset as usize / 8] {
                true => roots.push(offset),
                false => self.add(Function::word(offset as usize / 8), Role::Root, Field::Nowhere),
            }
        }
        // A handler gets its exception in the first, and finds nothing in any other register.
        RESULTS[..results.max(has_handler.into()).into()]
            .iter()
            .for_each(|&reg| self.fixed(Role::Def, reg));
        let clobbers = if has_handler { ALLOCATABLE } else { VOLATILE };
        self.function.calls.push(Call { callee, clobbers, pops: line.pops, roots });
        Some(Kind::Call(self.function.calls.len() as u32 - 1))
    }

    fn operation(&mut self, x86: &mut Instruction, slot: Option<Value>) -> Option<()> {
        use Mnemonic::*;
        let (reads, writes): (&[Reg], &[Reg]) = match x86.mnemonic() {
            Div | Idiv => (&[RAX, RDX], &[RAX, RDX]),
            Mul | Imul if x86.op_count() == 1 => (&[RAX], &[RAX, RDX]),
            Cdq | Cqo => (&[RAX], &[RDX]),
            Mulx => (&[RDX], &[]),
            // These have operands that we do not follow.
            Cbw | Cwd | Cwde | Cdqe | Xchg | Xadd | Cmpxchg | Cmpxchg16b | Push | Pop => {
                return None;
            }
            Shld | Shrd if x86.op2_kind() == OpKind::Register => return None,
            _ => (&[], &[]),
        };
        if !reads.is_empty()
            && x86.op_count() > 0
            && x86.op0_register().size().max(x86.memory_size().size()) < 4
        {
            return None;
        }
        let defs = self.explicit(x86, slot)?;
        reads.iter().for_each(|&reg| self.fixed(Role::Use, reg));
        self.function.operands.extend(defs.into_iter().flatten());
        writes.iter().for_each(|&reg| self.fixed(Role::Def, reg));
        Some(())
    }

    /// Adds the uses that the instruction names, and gives its definitions in the order that they happen.
    fn explicit(
        &mut self,
        x86: &mut Instruction,
        slot: Option<Value>,
    ) -> Option<[Option<Operand>; 2]> {
        use Mnemonic::*;
        let mut defs = [None; 2];
        for index in 0..x86.op_count() {
            let field = Field::Explicit(index as u8);
            match (x86.op_kind(index), slot) {
                (OpKind::Register, _) => {
                    let named = x86.op_register(index);
                    let Some(place) = reg_of(named).map(Function::register) else { continue };
                    let options = InstructionInfoOptions::NO_MEMORY_USAGE
                        | InstructionInfoOptions::NO_REGISTER_USAGE;
                    // `sub r, r` and the like still name both.
                    let is_arithmetic = matches!(x86.mnemonic(), Add | Sub | And | Or | Xor);
                    let access = match index {
                        0 if is_arithmetic => OpAccess::ReadWrite,
                        0 => self.accesses.info_options(x86, options).op0_access(),
                        1 if x86.mnemonic() == Mulx => OpAccess::Write,
                        _ => OpAccess::Read,
                    };
                    match access {
                        _ if (Register::AH..=Register::BH).contains(&named) => return None,
                        _ if index == 1
                            && matches!(x86.mnemonic(), Shl | Shr | Sar | Rol | Ror) =>
                        {
                            self.fixed(Role::Use, RCX)
                        }
                        OpAccess::Read | OpAccess::CondRead => self.add(place, Role::Use, field),
                        OpAccess::Write => {
                            defs[1 - index as usize] = Some(Operand::new(place, Role::Def, field))
                        }
                        _ => {
                            self.add(place, Role::Use, field);
                            defs[1] = Some(Operand::new(place, Role::Tied, field));
                        }
                    }
                }
                (OpKind::Memory, Some(slot)) => {
                    let stand_in = register(RAX, x86.memory_size().size());
                    x86.set_op_kind(index, OpKind::Register);
                    x86.set_op_register(index, stand_in);
                    set_address(x86, Register::None, 0);
                    self.add(slot, Role::Use, field);
                }
                (OpKind::Memory, None) => {
                    for (named, field) in
                        [(x86.memory_base(), Field::Base), (x86.memory_index(), Field::Index)]
                    {
                        reg_of(named)
                            .inspect(|&reg| self.add(Function::register(reg), Role::Use, field));
                    }
                }
                _ => {}
            }
        }
        generalize(x86);
        Some(defs)
    }
}
