//! The declarations that version 2 added: types' definitions, and static objects.

use super::parts::{Dumped, const_expr, import};
use crate::module::{Definition, Form};
use crate::{Builtin, HeapType, Module, Op, RefType, Storage};
use std::fmt::{Result, Write};

pub(super) fn fits_version_1(module: &Module, graphs: &[Dumped]) -> bool {
    let mut lines = String::new();
    declarations(module, &mut lines).expect("a string takes any text");
    // The other new operations need one of the new declarations.
    let is_new = |op| match op {
        Op::Builtin(builtin) => builtin >= Builtin::Sleep,
        Op::NewArray(storage) | Op::GetElement(storage) | Op::SetElement(storage) => {
            storage == Storage::U16
        }
        _ => matches!(
            op,
            Op::Guard(_) | Op::CallRef(_) | Op::TailCallRef(_) | Op::Refine(_) | Op::ArrayCopy(_)
        ),
    };
    let has_new = |(graph, _): &Dumped| {
        graph.nodes_inputs_first().into_iter().any(|node| is_new(graph.op(node)))
    };
    lines.is_empty()
        && module.fields.values().all(|field| field.storage != Storage::U16)
        && module.later_memories.is_empty()
        && module.memory.iter().all(|memory| memory.wide.is_none() && !memory.is_shared)
        && module.tables.values().all(|table| table.wide.is_none())
        && !graphs.iter().any(has_new)
}

pub(super) fn declarations(module: &Module, out: &mut String) -> Result {
    let (types, name) = (&module.types, |heap| RefType::new(heap, false));
    if types.is_managed {
        writeln!(out, "managed")?;
    }
    let signatures = module.signatures.keys().map(HeapType::Signature);
    for id in signatures.chain(module.classes.keys().map(HeapType::Class)) {
        let Some(Definition { form, parent, is_open, members }) = module.definition(id) else {
            continue;
        };
        write!(out, "type {}", name(id))?;
        match form {
            Form::Array(storage) => write!(out, " array {}", storage.name())?,
            Form::Exception(signature, from) => {
                write!(out, " exception {signature}{}", import(from.as_ref()))?
            }
            Form::Struct | Form::Function => {}
        }
        parent.iter().try_for_each(|&parent| write!(out, " extends {}", name(parent)))?;
        out.push_str(if *is_open { " open" } else { "" });
        for member in members {
            let declared = member.declared.map_or("number".into(), |declared| declared.to_string());
            write!(out, ", {}{declared}", if member.is_mutable { "mut " } else { "" })?;
        }
        writeln!(out)?;
    }
    for group in &types.groups {
        let members: Vec<_> = group.iter().map(|&member| name(member).to_string()).collect();
        writeln!(out, "group {}", members.join(", "))?;
    }
    for (id, object) in &module.statics {
        write!(out, "static {id} {}", object.class)?;
        object
            .values
            .iter()
            .try_for_each(|&value| write!(out, ", {}", const_expr(module, &[value])))?;
        writeln!(out)?;
    }
    for (id, declared) in types.globals.iter() {
        declared.iter().try_for_each(|declared| writeln!(out, "holds {id} {declared}"))?;
    }
    for (id, table) in &module.tables {
        types.tables[id].iter().try_for_each(|declared| writeln!(out, "holds {id} {declared}"))?;
        if !table.initial.is_empty() {
            writeln!(out, "fill {id} {}", const_expr(module, &table.initial))?;
        }
    }
    Ok(())
}
