//! Printing the definitions of types, and static objects.

use super::parts::{const_expr, import};
use crate::module::{Definition, Form};
use crate::{HeapType, Module, RefType};
use std::fmt::{Result, Write};

pub(super) fn declarations(module: &Module, out: &mut String) -> Result {
    let (types, name) = (&module.types, |heap| RefType::new(heap, false));

    let signatures = module.signatures.keys().map(HeapType::Signature);
    for id in signatures.chain(module.classes.keys().map(HeapType::Class)) {
        let is_implied = |it: &&Definition| matches!(id, HeapType::Class(class) if **it == module.unconstrained_struct(&module.classes[class].fields) );
        let Some(Definition { form, parent, is_open, members }) =
            module.definition(id).filter(|it| !is_implied(it))
        else {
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
