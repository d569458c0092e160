//! A module as text: the graphs given, then every declaration.

use super::parts::{Dumped, const_expr, import};
use super::word::quote;
use super::{DumpOption, Listing, MAGIC, Naming, VERSION, Word};
use crate::analysis::SideTable;
use crate::module::{ConstExpr, FunctionKind, Item, Limits};
use crate::{FuncId, MemoryId, Module, Type};
use std::fmt::{Result, Write};

/// Prints `graphs`, then the module's declarations. Other functions are declared without a body if
/// something printed names them.
pub fn print_module(module: &Module, graphs: &[Dumped], recorded: &[DumpOption]) -> String {
    let mut out = format!("{MAGIC} {VERSION}\n");
    let mut printer = Printer { module, out: &mut out };
    let printed = printer.functions(graphs).and_then(|()| printer.declarations());
    let printed = printed.and_then(|()| super::facts::print(module, graphs, &mut out));
    printed.expect("a string takes any text");
    out.extend(
        recorded.iter().map(|(name, value)| format!("option {} {}\n", quote(name), quote(value))),
    );
    out
}

/// Adds the unoptimized graph of each function that those in `graphs` can reach, so that the dump
/// can be optimized and run.
pub fn add_callees(module: &Module, graphs: &mut Vec<Dumped>) {
    let mut present = SideTable::new(module.functions.len(), false);
    graphs.iter().for_each(|(graph, _)| present[graph.function()] = true);
    let mut escaping: Vec<_> =
        module.functions.keys().filter(|&id| module.functions[id].escapes).collect();
    let (mut wanted, mut next) = (Vec::from_iter(module.start), 0);
    while let Some((graph, _)) = graphs.get(next) {
        for op in graph.nodes_inputs_first().into_iter().map(|node| graph.op(node)) {
            match op.callee() {
                Some(callee) => wanted.push(callee),
                None if op.call_signature(module).is_some() => wanted.append(&mut escaping),
                None => {}
            }
        }
        for id in wanted.drain(..).filter(|&id| module.functions[id].kind == FunctionKind::Defined)
        {
            if !std::mem::replace(&mut present[id], true) {
                graphs.push((module.build(id), module.functions[id].resume_after.clone()));
            }
        }
        next += 1;
    }
}

struct Printer<'a> {
    module: &'a Module,
    out: &'a mut String,
}

impl Printer<'_> {
    fn functions(&mut self, graphs: &[Dumped]) -> Result {
        let module = self.module;
        let mut declare = SideTable::new(module.functions.len(), false);
        for (graph, after) in graphs {
            let function = &module.functions[graph.function()];
            let heading = self.heading(graph.function());
            write!(self.out, "\n{heading} size {} callers {}", function.size, function.callers)?;
            if let Some(step) = after {
                write!(self.out, " after {}", quote(step))?;
            }
            let scheduled = if graph.is_scheduled() { " scheduled" } else { "" };
            let listing = Listing::new(module, graph, Naming::Sequential);
            writeln!(self.out, "{scheduled} {{\n{listing}}}")?;
            for node in graph.nodes_inputs_first() {
                let named = match graph.op(node) {
                    crate::Op::FuncRef(function) => Some(function),
                    op => op.callee(),
                };
                let inlined = graph.frames(graph.pos(node)).map(|site| site.function());
                named.into_iter().chain(inlined).for_each(|function| declare[function] = true);
            }
        }
        module.functions.iter().for_each(|(id, function)| declare[id] |= function.escapes);
        graphs.iter().for_each(|(graph, _)| declare[graph.function()] = false);
        self.out.push('\n');
        for (id, function) in module.functions.iter().filter(|&(id, _)| declare[id]) {
            let kind = match &function.kind {
                FunctionKind::Import(name) => import(Some(name)),
                FunctionKind::Native(symbol) => format!(" native {}", quote(symbol)),
                FunctionKind::Defined | FunctionKind::Absent => " absent".into(),
            };
            writeln!(self.out, "{}{kind}", self.heading(id))?;
        }
        Ok(())
    }

    fn heading(&self, id: FuncId) -> String {
        let function = &self.module.functions[id];
        let hint = function.hint.map(|hint| format!(" inline {}", hint.name())).unwrap_or_default();
        let bench = if function.bench { " bench" } else { "" };
        // Signatures that are spelled alike can declare different references.
        let Module { signatures, types, .. } = self.module;
        let is_declared = types.signatures[function.signature].is_some()
            || signatures.iter().any(|(other, spelling)| {
                types.signatures[other].is_some() && *spelling == signatures[function.signature]
            });

        let ty = if is_declared { format!(" type {}", function.signature) } else { String::new() };
        format!("function {}{}{ty}{hint}{bench}", id.spell(self.module), self.module.signature(id))
    }

    fn declarations(&mut self) -> Result {
        let Printer { module, out } = self;
        let expr = |expr: &ConstExpr| const_expr(module, expr);
        writeln!(out, "input {}", module.kind.name())?;
        for (id, signature) in &module.signatures {
            writeln!(out, "signature {id} {signature}")?;
        }
        for memory in module.memories.values() {
            let (limits, shared) = (
                limits(memory.index, memory.limits),
                if memory.is_shared { " shared" } else { "" },
            );
            writeln!(out, "memory {limits}{shared}{}", import(memory.import.as_ref()))?;
        }
        for (id, table) in &module.tables {
            let written = if table.written { " written" } else { "" };
            let (limits, import) =
                (limits(table.index, table.limits), import(table.import.as_ref()));
            writeln!(out, "table {id} {} {limits}{written}{import}", table.ty)?;
        }
        for (id, global) in &module.globals {
            let value = match &global.import {
                None => format!(" = {}", expr(&global.initial)),
                name => import(name.as_ref()),
            };
            let mutable = if global.mutable { "mut " } else { "" };
            writeln!(out, "global {id} {mutable}{}{value}", global.ty)?;
        }
        for (id, class) in &module.classes {
            write!(out, "class {id} {}", quote(&class.name))?;
            for (id, field) in class.fields.iter().map(|&id| (id, &module.fields[id])) {
                write!(out, ", {id} {} {}", quote(&field.name), field.storage.name())?;
            }
            writeln!(out)?;
        }
        super::print_types::declarations(module, out)?;
        for (id, method) in &module.methods {
            write!(out, "method {id} {} {}", quote(&method.name), method.signature)?;
            for (class, function) in &method.implementers {
                write!(out, ", {class} {}", function.spell(module))?;
            }
            writeln!(out)?;
        }
        for (id, text) in &module.texts {
            writeln!(out, "text {id} {}", quote(text))?;
        }
        for library in &module.libraries {
            writeln!(out, "library {}", quote(library))?;
        }
        for (name, item) in &module.exports {
            let item = match item {
                Item::Function(function) => function.spell(module),
                Item::Table(table) => table.to_string(),
                Item::Memory(memory) => memory.to_string(),
                Item::Tag(class) => class.to_string(),
                Item::Global(global) => global.to_string(),
            };
            writeln!(out, "export {} {item}", quote(name))?;
        }
        if let Some(start) = module.start {
            writeln!(out, "start {}", start.spell(module))?;
        }
        for (id, elements) in &module.elements {
            write!(out, "elements {id} {}", elements.ty)?;
            if let Some((table, offset)) = &elements.target {
                write!(out, " in {table} at {}", expr(offset))?;
            }
            elements.items.iter().try_for_each(|item| write!(out, ", {}", expr(item)))?;
            writeln!(out)?;
        }
        for (id, data) in &module.data {
            let offset = data.offset.as_ref().map(|offset| format!("at {}, ", expr(offset)));
            let memory = if data.memory == MemoryId::FIRST {
                String::new()
            } else {
                format!("in {} ", data.memory)
            };
            writeln!(
                out,
                "data {id} {memory}{}{}",
                offset.unwrap_or_default(),
                quote(&data.bytes)
            )?;
        }
        let Some(source) = &module.source else { return Ok(()) };
        writeln!(out, "source {} {}", quote(&module.name), quote(source.text()))
    }
}

fn limits(index: Type, (least, most): Limits) -> String {
    let most = most.map(|most| format!(" {most}")).unwrap_or_default();
    format!("{}{least}{most}", if index == Type::I64 { "i64 " } else { "" })
}
