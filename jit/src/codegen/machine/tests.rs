//! Faults are planted in an allocation, as an allocator would make them, and the checker must name each.

use super::allocate::{Effort, allocate};
use super::check::{check, check_rewrites};
use super::function::*;
use super::opcode::Opcode;
use super::{frame, select, verify};
use crate::codegen::low::{self, Builder, Callee, Convention, Memory};
use crate::codegen::x86::{R11, RAX, RBX, RSP, Reg, Regs};
use tare_ir::{Cond, FloatOp, FuncId, IntOp, Type};
use tare_passes::CodegenOpt;

/// A loop with a call, across which a reference, a float and more integers than fit are live. Two of
/// its parameters trade places in each round.
fn selected() -> Function {
    let mut low =
        Builder::new(Convention::Guest, &[Type::Ref, Type::I64, Type::F64], &[Type::I64], 0);
    let [object, count, float] = low.params(low::Function::ENTRY).try_into().unwrap();
    low.mark_root(object);
    let mut field = |index| low.load(Type::I64, object, Memory::trusted(8 * index));
    let kept: Vec<_> = (0..10).map(&mut field).collect();
    let (round, done) = (low.block(10.0, false, [Type::I64; 3]), low.block(1.0, false, []));
    let zero = low.word(0);
    low.jump(round, &[zero, kept[0], kept[1]]);

    low.switch_to(round);
    let [index, left, right] = low.params(round).try_into().unwrap();
    let callee = Callee::Direct(FuncId::from_u32(0));
    let call = low.declare_call(callee, Convention::Guest, &[right, left], &[Type::I64]);
    let result = low.call(call)[0];
    let squared = low.node(low::Op::Float(FloatOp::Mul), Type::F64, &[float, float]);
    low.store(object, Memory::trusted(0), squared);
    let mixed = low.int(IntOp::Sub, left, result);
    low.store(object, Memory::trusted(8), mixed);
    let next = low.add_constant(index, 1);
    let goes_on = low.compare(Cond::LtU, next, count);
    let edges = [low.edge(round, &[next, right, left], 0.9), low.edge(done, &[], 0.1)];
    low.exit(low::Exit::Branch(goes_on), edges);

    low.switch_to(done);
    let total = kept.into_iter().fold(left, |total, value| low.int(IntOp::Xor, total, value));
    low.return_(&[total]);
    select(&low.function, CodegenOpt::ALL.iter().copied().collect())
}

fn allocated(mut function: Function, effort: Effort) -> Function {
    allocate(&mut function, effort);
    frame::lay_out(&mut function);
    function
}

fn drop_moves(function: &mut Function, is_dropped: fn(Move) -> bool) {
    let Function { insts, moves, .. } = function;
    let is_it =
        |inst: &&mut Inst| inst.op == Opcode::Move && is_dropped(moves[inst.immediate as usize]);
    insts.iter_mut().filter(is_it).for_each(Inst::remove);
}

/// Gives all that is in one register to another.
fn rename(function: &mut Function, from: Reg, to: Reg) {
    let free = function.operands.iter_mut().filter(|it| !matches!(it.field, Field::Fixed(_)));
    free.filter(|it| it.reg == from).for_each(|it| it.reg = to);
    let places = function.moves.iter_mut().flat_map(|it| [&mut it.to, &mut it.from]);
    places.filter(|place| **place == Place::Reg(from)).for_each(|place| *place = Place::Reg(to));
}

fn operands(function: &mut Function, op: Opcode) -> &mut [Operand] {
    &mut function.operands[function.insts.iter().find(|inst| inst.op == op).unwrap().range()]
}

#[test]
fn a_true_allocation_is_proved() {
    assert_eq!(verify::verify(&selected()), Ok(()));
    for effort in [Effort::SpillEverything, Effort::OneWalk, Effort::TwoWalks] {
        assert_eq!(check(&allocated(selected(), effort)), Ok(()));
    }
}

#[test]
fn each_planted_fault_is_caught() {
    use crate::codegen::x86::Alu::Sub;
    type Fault = (&'static str, fn(&mut Function), &'static str);
    let faults: [Fault; 14] = [
        ("no spills", |it| drop_moves(it, |it| matches!(it.to, Place::Slot(_))), "hold"),
        (
            "no reloads",
            |it| drop_moves(it, |it| matches!(it.from, Place::Slot(_))),
            "does not hold",
        ),
        (
            "a float is not saved",
            |it| drop_moves(it, |it| matches!(it.from, Place::Reg(Reg(16..)))),
            "does not hold",
        ),
        (
            "a swap only copies",
            |it| it.moves.iter_mut().for_each(|it| it.is_swap = false),
            "does not hold",
        ),
        (
            "a constant is wrong",
            |it| {
                it.moves
                    .iter_mut()
                    .filter(|it| it.from == Place::Constant(0))
                    .for_each(|it| it.from = Place::Constant(1))
            },
            "does not hold",
        ),
        (
            "all slots are one",
            |it| it.frame.offsets.values_mut().for_each(|it| *it = it.and(Some(0))),
            "hold",
        ),
        ("a value is where the call overwrites it", |it| rename(it, RBX, R11), "does not hold"),
        ("a reserved register is used", |it| rename(it, RBX, RSP), "reserved"),
        (
            "an argument is elsewhere",
            |it| operands(it, Opcode::Call)[0].reg = RAX,
            "the register that it must have",
        ),
        (
            "a result leaves its operand",
            |it| operands(it, Opcode::Alu(Sub))[2].reg = R11,
            "where its first operand is",
        ),
        (
            "a result is in memory",
            |it| operands(it, Opcode::Alu(Sub))[2].reg = Operand::IN_MEMORY,
            "cannot be in memory",
        ),
        ("a root is left out", |it| it.calls[0].roots.clear(), "the stack map lacks &v"),
        ("a root is there twice", |it| it.calls[0].roots.extend_from_within(..), "twice"),
        (
            "a number is taken for a root",
            |it| it.calls[0].roots = it.frame.lifetimes.iter().map(|&(_, slot)| slot).collect(),
            "holds no live reference",
        ),
    ];
    for (name, plant, cause) in faults {
        let mut function = allocated(selected(), Effort::TwoWalks);
        plant(&mut function);
        let error = check(&function).expect_err(name);
        assert!(error.contains(cause), "{name}: {error}");
    }
}

#[test]
fn a_callee_saved_register_must_be_restored() {
    let mut function = allocated(selected(), Effort::TwoWalks);
    let leave = function.insts.iter().position(|inst| inst.op == Opcode::Return).unwrap();
    let restores = |inst: &&mut Inst| {
        inst.op == Opcode::Move
            && matches!(function.moves[inst.immediate as usize].to, Place::Reg(reg) if Regs::PRESERVED.has(reg))
    };
    function.insts[..leave].iter_mut().rev().find(restores).unwrap().remove();
    let error = check(&function).unwrap_err();
    assert!(error.starts_with("`return") && error.contains("does not hold"), "{error}");
}

#[test]
fn a_reference_in_a_register_does_not_survive_a_safepoint() {
    let mut function = allocated(selected(), Effort::TwoWalks);
    let entry = function.insts[0].range();
    let root =
        function.operands[entry].iter().find(|it| function.values[it.value].is_root).unwrap().value;
    // It is stored and mapped as it must be, but is then read from the copy that the collector missed.
    let (slot, stale) = (Place::Slot(function.values[root].slot), Place::Reg(Reg(15)));
    let call = function.insts.iter().position(|inst| inst.op == Opcode::Call).unwrap();
    let home =
        function.blocks.keys().find(|&block| function.blocks[block].insts.contains(&call)).unwrap();
    function.moves.iter_mut().filter(|it| it.from == slot).for_each(|it| it.from = stale);
    let (start, mut copy) = (function.insts.len(), Inst::new(Opcode::Move, Default::default()));
    copy.immediate = function.moves.len() as i32;
    function.moves.push(Move { to: stale, from: slot, is_swap: false });
    let old = function.blocks[home].insts.clone();
    function.insts.extend_from_within(old.start..call);
    function.insts.push(copy);
    function.insts.extend_from_within(call..old.end);
    function.blocks[home].insts = start..function.insts.len();
    let error = check(&function).unwrap_err();
    assert!(error.contains(&format!("does not hold &{root}")), "{error}");
}

#[test]
fn the_verifier_refuses_a_broken_function() {
    type Fault = (fn(&mut Function), &'static str);
    let faults: [Fault; 4] = [
        (
            |it| it.insts.iter_mut().filter(|it| it.op.is_comparison()).for_each(Inst::remove),
            "no comparison has set",
        ),
        (
            |it| it.insts.iter_mut().filter(|it| it.op == Opcode::Call).for_each(Inst::remove),
            "one definition",
        ),
        (|it| it.blocks[Function::ENTRY].edges[0].args.truncate(1), "do not fit"),
        (|it| it.order.truncate(1), "not placed"),
    ];
    for (plant, cause) in faults {
        let mut function = selected();
        plant(&mut function);
        let error = verify::verify(&function).expect_err(cause);
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn an_instruction_that_the_allocator_changes_is_caught() {
    use crate::codegen::x86::Alu::Sub;
    let faults: [fn(&mut Function); 3] = [
        |it| it.insts.iter_mut().filter(|it| it.op == Opcode::FloatStore).for_each(Inst::remove),
        |it| {
            let [first, second, _] = operands(it, Opcode::Alu(Sub)) else { unreachable!() };
            std::mem::swap(&mut first.value, &mut second.value);
        },
        |it| it.blocks[Function::ENTRY].edges[0].args.swap(1, 2),
    ];
    assert_eq!(check_rewrites(&selected(), &allocated(selected(), Effort::TwoWalks)), Ok(()));
    for plant in faults {
        let mut function = allocated(selected(), Effort::TwoWalks);
        plant(&mut function);
        check_rewrites(&selected(), &function).unwrap_err();
    }
}
