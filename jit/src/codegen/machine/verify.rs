//! The verifier of the machine IR's form. [`check`](super::check) proves an allocation.

use super::allocate::live_values;
use super::function::*;
use super::opcode::Opcode;
use tare_ir::analysis::SideTable;

/// For a function whose registers are not yet allocated.
pub(super) fn verify(function: &Function) -> Result<(), String> {
    let mut has_flags = SideTable::new(function.blocks.len(), false);
    for (block, data) in &function.blocks {
        // The flags last only into a block with one way in.
        has_flags[block] = matches!(data.incoming[..], [(source, _)] if has_flags[source]);
        for index in data.insts.clone() {
            let inst = &function.insts[index];
            verify_inst(function, block, index, has_flags[block])
                .map_err(|cause| format!("`{}` in {block}: {cause}", function.show(inst, None)))?;
            if inst.op.changes_flags() {
                has_flags[block] = inst.op.is_comparison() || inst.sets_live_flags;
            }
        }
        if matches!(data.exit, Exit::Branch(_)) && !has_flags[block] {
            return Err(format!("{block} branches on flags that no comparison has set"));
        }
        for edge in &data.edges {
            let classes = |values: &[Value]| {
                Vec::from_iter(values.iter().map(|&it| function.values[it].class()))
            };
            if classes(&edge.args) != classes(&function.blocks[edge.target].params) {
                return Err(format!("the arguments from {block} do not fit {}", edge.target));
            }
        }
    }
    // A use that its definition does not dominate is live all the way up.
    match live_values(function)[Function::ENTRY].first() {
        Some(&value) => Err(format!("{} can be used before it is defined", function.value(value))),
        None => verify_order(function),
    }
}

fn verify_inst(
    function: &Function,
    block: Block,
    index: usize,
    has_flags: bool,
) -> Result<(), &'static str> {
    let (inst, operands, data) =
        (&function.insts[index], function.operands_of(index), &function.blocks[block]);
    let has = |field| operands.iter().any(|it| it.field == field);
    let is_misdefined = |operand: &Operand| {
        let ValueData { home, origin, .. } = function.values[operand.value];
        match origin {
            _ if operand.is_def() => (home, origin) != (block, Origin::Inst(index as u32)),
            Origin::Inst(def) => {
                let def = def as usize;
                def >= function.insts.len()
                    || home == block && def >= index
                    || function
                        .operands_of(def)
                        .iter()
                        .all(|it| !it.is_def() || it.value != operand.value)
            }
            Origin::Param(_) | Origin::Constant(_) => false,
        }
    };
    let is_of_other_class = |operand: &Operand| match operand.field {
        Field::Fixed(reg) => !function.values[operand.value].class().has(reg),
        Field::Base | Field::Index => function.values[operand.value].is_vector,
        _ => false,
    };
    let faults = [
        (!operands.is_sorted_by_key(Operand::is_def), "a definition comes before a use"),
        (
            operands.iter().any(is_misdefined),
            "a value does not have one definition before its uses",
        ),
        (operands.iter().any(is_of_other_class), "an operand is of the wrong register class"),
        (
            inst.memory.is_none() && (has(Field::Base) || has(Field::Index)),
            "it has registers for no address",
        ),
        (inst.memory.is_some() && has(Field::Rm), "it has two operands for one field"),
        (inst.op.reads_flags() && !has_flags, "it reads flags that no comparison has set"),
        (inst.op.leaves() && index + 1 != data.insts.end, "it leaves before the block's end"),
        (
            matches!(inst.op, Opcode::Entry | Opcode::Caught) && index != data.insts.start,
            "it does not start its block",
        ),
    ];
    faults.into_iter().find(|&(holds, _)| holds).map_or(Ok(()), |(_, cause)| Err(cause))
}

/// That the order starts at the entry and has each block that can be reached, once.
pub(super) fn verify_order(function: &Function) -> Result<(), String> {
    let mut is_placed = SideTable::new(function.blocks.len(), false);
    if let Some(block) =
        function.order.iter().find(|&&block| std::mem::replace(&mut is_placed[block], true))
    {
        return Err(format!("{block} is placed twice"));
    } else if function.order.first() != Some(&Function::ENTRY) {
        return Err("the entry is not placed first".into());
    }
    for &block in &function.order {
        let data = &function.blocks[block];
        let leaves = function.insts[data.insts.clone()].last().is_some_and(|inst| inst.op.leaves());
        if let Some(edge) = data.edges.iter().find(|edge| !is_placed[edge.target]) {
            return Err(format!("{block} leads to {}, which is not placed", edge.target));
        } else if leaves != matches!(data.exit, Exit::End | Exit::Switch(_)) {
            return Err(format!("the last instruction of {block} does not fit its exit"));
        }
    }
    Ok(())
}
