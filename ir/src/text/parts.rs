//! Printing of constant expressions and import names, which several kinds of declaration contain.

use super::word::{Word, quote, spell_constant};
use crate::module::{ConstOp, ImportName};
use crate::{Graph, Module};

/// A graph to print, and the last step of the pipeline that it has been through.
pub type Dumped = (Graph, Option<String>);

pub(super) fn const_expr(module: &Module, expr: &[ConstOp]) -> String {
    let words = expr.iter().map(|&op| match op {
        ConstOp::Value(ty, bits) => format!("{ty} {}", spell_constant(ty, bits)),
        ConstOp::Global(global) => global.to_string(),
        ConstOp::Function(function) => function.spell(module),
        ConstOp::Text(text) => text.to_string(),
        ConstOp::Int(_, op) => op.name().into(),
        ConstOp::Static(object) => object.to_string(),
        ConstOp::New(class) => format!("new {class}"),
        ConstOp::NewFilled(class) => format!("new_filled {class}"),
        ConstOp::NewFixed(class, len) => format!("new_fixed {class} {len}"),
        ConstOp::I31 => "i31".into(),
        ConstOp::Reinterpret(_) => "reinterpret".into(),
    });
    words.collect::<Vec<_>>().join(" ")
}

pub(super) fn import(name: Option<&ImportName>) -> String {
    name.map(|name| format!(" import {} {}", quote(&name.module), quote(&name.name)))
        .unwrap_or_default()
}
