//! Dropping the instructions that only repeat what the registers or the flags hold, or that nothing needs.

use super::function::*;
use super::ssa::{Aliases, retain_params, substitute};
use super::x86::{RAX, is_conditional_move, register};
use cranelift_entity::SecondaryMap;
use iced_x86::{Code, ConditionCode, Instruction, Mnemonic, OpKind};
use tare_passes::{CodegenOpt, CodegenOpts};

/// The last instructions of a block that a step may move past.
const MAX_DELAY: usize = 12;

pub(super) fn simplify(function: &mut Function, opts: CodegenOpts) {
    if opts.has(CodegenOpt::JumpTables) {
        function.blocks.keys().for_each(|block| _ = drop_clamp(function, block));
    }
    drop_extensions(function);
    if opts.has(CodegenOpt::ReuseFlags) {
        reuse_flags(function);
    }
}

/// Lowering has made sure that the index is in the table, so Cranelift's minimum is the index itself.
fn drop_clamp(function: &mut Function, block: Block) -> Option<()> {
    let data = Some(&function.blocks[block]).filter(|data| matches!(data.exit, Exit::Switch(_)))?;
    let clamp = function.definition(function.operands_of(data.insts.end - 1)[1].value)?;
    let (x86, &[_, index, result]) = (&function.insts[clamp].x86, function.operands_of(clamp))
    else {
        return None;
    };
    if x86.code() == Code::Cmovb_r32_rm32 && x86.op1_kind() == OpKind::Register {
        function.insts[clamp].x86.set_code(Code::Mov_r32_rm32);
        function.set_operands(clamp, [index, Operand { role: Role::Def, ..result }]);
    }
    Some(())
}

/// A write of 32 bits has cleared the upper half already.
fn drop_extensions(function: &mut Function) {
    let mut same = None;
    for index in 0..function.insts.len() {
        let (x86, &[from, to]) = (&function.insts[index].x86, function.operands_of(index)) else {
            continue;
        };
        let is_narrow = |inst: usize| {
            let Inst { x86, is_constrained, .. } = &function.insts[inst];
            !is_constrained
                && (x86.op0_register().is_gpr32()
                    || x86.code() == Code::Movzx_r64_rm8
                    || x86.code() == Code::Movzx_r64_rm16)
                && !matches!(x86.mnemonic(), Mnemonic::Bsf | Mnemonic::Bsr)
        };
        let is_extension = x86.code() == Code::Mov_r32_rm32 && x86.op1_kind() == OpKind::Register;
        if is_extension && function.definition(from.value).is_some_and(is_narrow) {
            same.get_or_insert_with(|| Aliases::new(function)).set(to.value, from.value);
            function.insts[index].remove();
        }
    }
    same.inspect(|same| substitute(function, same));
}

fn changes_flags(inst: &Inst) -> bool {
    inst.x86.rflags_modified() != 0 || matches!(inst.kind, Kind::Call(_))
}

/// Drops a comparison whose outcome the flags hold, from its own block or the only one before that.
fn reuse_flags(function: &mut Function) {
    let mut at_end = SecondaryMap::<Block, Option<usize>>::new();
    for block in function.blocks.keys() {
        let mut setter = if let [(source, _)] = function.blocks[block].incoming[..] {
            at_end[source]
        } else {
            None
        };
        for inst in function.blocks[block].insts.clone() {
            if inst > function.blocks[block].insts.start && add_for_flags(function, block, inst) {
                setter = Some(inst - 1);
            }
            if setter.is_some_and(|setter| {
                repeats(function, setter, inst) || tests_result(function, block, setter, inst)
            }) {
                function.insts[inst].remove();
            } else if changes_flags(&function.insts[inst]) {
                setter = Some(inst);
            }
        }
        at_end[block] = setter;
    }
}

/// Makes a `lea` an `add`, if the next instruction only tests its result. Gives whether it did.
fn add_for_flags(function: &mut Function, block: Block, test: usize) -> bool {
    let (x86, &[source, sum]) = (&function.insts[test - 1].x86, function.operands_of(test - 1))
    else {
        return false;
    };
    if x86.mnemonic() != Mnemonic::Lea
        || source.field != Field::Base
        || !tests_result(function, block, test - 1, test)
    {
        return false;
    }
    let (addend, is_narrow) = (x86.memory_displacement64() as i32, x86.op0_register().is_gpr32());
    let code = match (i8::try_from(addend).is_ok(), is_narrow) {
        (true, true) => Code::Add_rm32_imm8,
        (true, false) => Code::Add_rm64_imm8,
        (false, true) => Code::Add_rm32_imm32,
        (false, false) => Code::Add_rm64_imm32,
    };
    let Ok(add) = Instruction::with2(code, x86.op0_register(), addend) else { return false };
    function.insts[test - 1].x86 = add;
    function.set_operands(
        test - 1,
        [Operand { field: sum.field, ..source }, Operand { role: Role::Tied, ..sum }],
    );
    true
}

fn repeats(function: &Function, first: usize, second: usize) -> bool {
    let [a, b] = [first, second].map(|inst| &function.insts[inst].x86);
    let values = |inst| function.operands_of(inst).iter().map(|operand| operand.value);
    matches!(a.mnemonic(), Mnemonic::Cmp | Mnemonic::Test)
        && a.code() == b.code()
        && a.op_kinds().eq(b.op_kinds())
        && !has_memory(a)
        && (a.op1_kind() == OpKind::Register || a.immediate(1) == b.immediate(1))
        && values(first).len() == 1 + usize::from(a.op1_kind() == OpKind::Register)
        && values(first).eq(values(second))
}

/// Whether `test` asks of a result only what its own instruction has said: that it is zero, or negative.
fn tests_result(function: &Function, block: Block, setter: usize, test: usize) -> bool {
    use Mnemonic::*;
    let ([made, asked], data) =
        ([setter, test].map(|inst| &function.insts[inst].x86), &function.blocks[block]);
    let (Test, &[left, right]) = (asked.mnemonic(), function.operands_of(test)) else {
        return false;
    };
    let is_result = left.value == right.value
        && !has_memory(asked)
        && function.definition(left.value) == Some(setter)
        && matches!(made.mnemonic(), Add | Sub | And | Or | Xor | Lea)
        && made.op0_register().size() == asked.op0_register().size();
    let is_plain = |condition: u8| {
        [ConditionCode::e, ConditionCode::s]
            .iter()
            .any(|&plain| condition & !1 == plain as u8 - ConditionCode::o as u8)
    };
    let mut rest = function.insts[test + 1..data.insts.end].iter();
    // Cranelift's own flags never outlive the branch on an integer's test.
    is_result
        && matches!(data.exit, Exit::Branch(condition) if is_plain(condition))
        && rest.all(|inst| !changes_flags(inst) && inst.x86.rflags_read() == 0)
}

pub(super) fn has_memory(x86: &Instruction) -> bool {
    x86.op_kinds().any(|kind| kind == OpKind::Memory)
}

/// Says after which instructions the flags matter. They never cross a retreating edge.
fn find_live_flags(function: &mut Function) {
    let mut at_start = SecondaryMap::<Block, bool>::new();
    for (block, data) in function.blocks.iter().rev() {
        let mut is_live = matches!(data.exit, Exit::Branch(_))
            || data.edges.iter().any(|edge| at_start[edge.target]);
        for inst in function.insts[data.insts.clone()].iter_mut().rev() {
            inst.are_flags_live = is_live;
            is_live = is_live && !changes_flags(inst) || inst.x86.rflags_read() != 0;
        }
        at_start[block] = is_live;
    }
}

/// Starting from what has an effect finds dead cycles too.
pub(super) fn remove_dead(function: &mut Function) {
    use Mnemonic::*;
    find_live_flags(function);
    let is_idle = |inst: &Inst| {
        let is_arithmetic =
            matches!(inst.x86.mnemonic(), Lea | Mov | Movzx | Add | Sub | Shl | Cmp | Test)
                || is_conditional_move(&inst.x86);
        inst.kind == Kind::Gone
            || is_arithmetic
                && inst.x86.op0_kind() == OpKind::Register
                && inst.trap.is_none()
                && !(inst.are_flags_live && changes_flags(inst))
    };
    let mut is_needed: Vec<_> = function.insts.iter().map(|inst| !is_idle(inst)).collect();
    let uses = |inst: usize| {
        function.operands_of(inst).iter().filter(|it| it.role == Role::Use).map(|it| it.value)
    };
    let (mut is_used, mut work) =
        (SecondaryMap::<Value, bool>::with_capacity(function.values.len()), Vec::new());
    work.extend((0..function.insts.len()).filter(|&inst| is_needed[inst]).flat_map(uses));
    while let Some(value) = work.pop() {
        match function.values[value] {
            _ if std::mem::replace(&mut is_used[value], true) => {}
            ValueData { origin: Origin::Inst(inst), .. }
                if !std::mem::replace(&mut is_needed[inst as usize], true) =>
            {
                work.extend(uses(inst as usize))
            }
            ValueData { origin: Origin::Param(index), home } => work.extend(
                function.blocks[home]
                    .incoming
                    .iter()
                    .map(|&way| function.edge(way).args[index as usize]),
            ),
            _ => {}
        }
    }
    for (inst, _) in function.insts.iter_mut().zip(is_needed).filter(|(_, is_needed)| !is_needed) {
        inst.remove();
    }
    retain_params(function, |param| is_used[param]);
}

/// Spares the copies that instructions which work in place would need. The flags' liveness must be known.
pub(super) fn spare_copies(function: &mut Function) {
    for inst in 0..function.insts.len() {
        let (Inst { x86, are_flags_live: false, .. }, &[source, result]) =
            (&function.insts[inst], function.operands_of(inst))
        else {
            continue;
        };
        let (code, bytes) = match (x86.mnemonic(), result.role) {
            (Mnemonic::And, Role::Tied)
                if x86.op0_register().size() >= 4
                    && !has_memory(x86)
                    && x86.immediate(1) == 0xff =>
            {
                (Code::Movzx_r32_rm8, 1)
            }
            (Mnemonic::And, Role::Tied)
                if x86.op0_register().size() >= 4
                    && !has_memory(x86)
                    && x86.immediate(1) == 0xffff =>
            {
                (Code::Movzx_r32_rm16, 2)
            }
            _ => continue,
        };
        function.insts[inst].x86 = Instruction::with2(code, register(RAX, 4), register(RAX, bytes))
            .expect("the operands fit");
        function.set_operands(
            inst,
            [
                Operand { field: Field::Explicit(1), ..source },
                Operand { role: Role::Def, ..result },
            ],
        );
    }
    function.blocks.keys().for_each(|block| delay_steps(function, block));
}

/// Moves a counter's step behind the last use of its old value, so that the two can share a register.
fn delay_steps(function: &mut Function, block: Block) {
    let data = &function.blocks[block];
    if !matches!(data.exit, Exit::Branch(_) | Exit::Jump) {
        return;
    }
    let end = data.insts.end;
    for inst in (data.insts.start.max(end.saturating_sub(MAX_DELAY))..end).rev() {
        let (Mnemonic::Lea, &[source, sum]) =
            (function.insts[inst].x86.mnemonic(), function.operands_of(inst))
        else {
            continue;
        };
        let last_use = |value| {
            (inst + 1..end)
                .rfind(|&later| function.operands_of(later).iter().any(|it| it.value == value))
        };
        let is_plain = |last: &usize| {
            function.insts[inst..=*last].iter().all(|it| !matches!(it.kind, Kind::Call(_)))
        };
        let Some(last) =
            last_use(source.value).filter(is_plain).filter(|_| last_use(sum.value).is_none())
        else {
            continue;
        };
        function.insts[inst..=last].rotate_left(1);
        function.insts[last].are_flags_live = function.insts[last - 1].are_flags_live;
        for moved in inst..=last {
            for def in
                function.operands[function.insts[moved].range()].iter().filter(|it| it.is_def())
            {
                function.values[def.value].origin = Origin::Inst(moved as u32);
            }
        }
    }
}
