//! Prints and parses the whole-program facts in a dump, which may hold only some of the functions.
//!
//! The parser merges these facts with those that it finds in the dump's own bodies, so they stay
//! sound if someone edits a body.

use super::lex::{Line, Parsed};
use super::parse_module::{Reader, known};
use super::parts::{Dumped, const_expr};
use crate::module::{Form, InputKind};
use crate::{Alias, Module};
use std::fmt::{Result, Write};

/// Prints the facts, unless they are not needed: only passes on WebAssembly's objects use them, and
/// a dump of all unoptimized bodies implies them.
pub(super) fn print(module: &Module, graphs: &[Dumped], out: &mut String) -> Result {
    let whole = &module.whole;
    let is_complete = graphs.len() == module.defined_functions().count()
        && graphs.iter().all(|(_, after)| after.is_none());
    if module.kind != InputKind::Gc || !whole.is_scanned || is_complete {
        return Ok(());
    }
    let (closed, unboxed) = (
        if module.is_closed() { "closed" } else { "open" },
        if module.makes_unboxed { " unboxed" } else { "" },
    );
    writeln!(out, "program {closed}{unboxed}")?;
    // Exceptions are made anywhere, so nothing is known of them.
    let made =
        whole.first_values.iter().filter_map(|(class, values)| Some((class, values.as_ref()?)));
    for (class, values) in
        made.filter(|&(class, _)| !matches!(module.form(class), Form::Exception(..)))
    {
        write!(out, "made {class}")?;
        for value in values {
            write!(out, ", {}", value.map_or("any".into(), |value| const_expr(module, &[value])))?;
        }
        writeln!(out)?;
    }
    let fields = module.fields.keys().filter(|&id| whole.written.contains(&Alias::Field(id)));
    let globals = module.globals.keys().filter(|&id| whole.written.contains(&Alias::Global(id)));
    let mut written = fields.map(|id| id.to_string()).chain(globals.map(|id| id.to_string()));
    written.try_for_each(|place| writeln!(out, "written {place}"))
}

impl Reader {
    pub(super) fn program(&mut self, line: &mut Line) -> Parsed<()> {
        let is_open = |word| ["closed", "open"].iter().position(|&known| known == word);
        self.module.whole.is_open = line.take("`closed` or `open`", is_open)? == 1;
        self.module.makes_unboxed |= line.eat("unboxed");
        self.module.note_scanned();
        Ok(())
    }

    pub(super) fn made(&mut self, line: &mut Line) -> Parsed<()> {
        let class = line.take("a declared class", |word| known(word, &self.module.classes))?;
        let mut values = Vec::new();
        for &field in &self.module.classes[class].fields {
            line.expect(",")?;
            let ty = self.module.fields[field].storage.ty();
            let value = if line.eat("any") { None } else { Some(self.const_expr(line, ty)?) };
            values.push(value.and_then(|expr| {
                expr.first().copied().filter(|op| expr.len() == 1 && op.is_constant())
            }));
        }
        self.module.note_made(class, values);
        Ok(())
    }

    pub(super) fn written(&mut self, line: &mut Line) -> Parsed<()> {
        let Module { fields, globals, .. } = &self.module;
        let place = |word| {
            known(word, fields)
                .map(Alias::Field)
                .or_else(|| known(word, globals).map(Alias::Global))
        };
        let place = line.take("a declared field or global", place)?;
        self.module.note_written(place);
        Ok(())
    }
}
