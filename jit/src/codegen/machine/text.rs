//! The machine IR as text, for reading and for file tests. It is not read back.

use super::function::*;
use super::opcode::Opcode;
use std::fmt::{self, Display, from_fn};
use tare_ir::{Module, Pos};

impl Function {
    /// Its lines, each with the position of its instruction.
    pub(in crate::codegen) fn listing(&self, module: &Module) -> Vec<(String, Option<Pos>)> {
        let mut lines = Vec::new();
        for &block in &self.order {
            let data = &self.blocks[block];
            let aligned = if data.padding > 0 { ", aligned" } else { "" };
            let heading =
                format!("{block}{}:  ; {:.3}{aligned}", self.list(&data.params), data.frequency);
            lines.push((heading, None));
            for inst in self.insts[data.insts.clone()].iter().filter(|inst| inst.op != Opcode::Nop)
            {
                lines.push((format!("    {}", self.show(inst, Some(module))), Some(inst.pos)));
            }
            let edge = |edge: &Edge| format!("{}{}", edge.target, self.list(&edge.args));
            let edges: Vec<_> = data.edges.iter().map(edge).collect();
            let exit = match &data.exit {
                Exit::End => continue,
                Exit::Jump => format!("jump {}", edges[0]),
                Exit::Branch(test) => format!("branch_{} {}", test.name(), edges.join(", ")),
                Exit::Switch(_) => format!("switch {}", edges.join(", ")),
                Exit::Try => format!("returned {}, caught {}", edges[0], edges[1]),
            };
            lines.push((format!("    {exit}"), Some(data.exit_pos)));
        }
        lines
    }

    /// One instruction: what it defines, its operation and width, and what it reads.
    pub(super) fn show(&self, inst: &Inst, module: Option<&Module>) -> String {
        if inst.op == Opcode::Move {
            let Move { to, from, is_swap } = self.moves[inst.immediate as usize];
            return format!(
                "{} {}, {}",
                if is_swap { "swap" } else { "move" },
                self.place(to),
                self.place(from)
            );
        }
        let operands = &self.operands[inst.range()];
        let named = |wanted: fn(&Operand) -> bool| {
            operands.iter().filter(move |it| wanted(it)).map(|it| self.operand(it).to_string())
        };
        let defs: Vec<_> = named(Operand::is_def).collect();
        let mut reads: Vec<_> =
            named(|it| !it.is_def() && !matches!(it.field, Field::Base | Field::Index)).collect();
        if let Some(memory) = inst.memory {
            use Opcode::{AluTo, Call, CompareNarrow, FloatStore, Shift, Store, VectorStore};
            let is_first = matches!(
                inst.op,
                AluTo(_) | CompareNarrow(_) | Store(_) | FloatStore | VectorStore | Shift(_) | Call
            );
            reads.insert(if is_first { 0 } else { reads.len() }, self.address(memory, operands));
        }
        reads.extend(inst.op.has_immediate().then(|| inst.immediate.to_string()));
        let mut notes = Vec::from_iter(inst.trap.map(|trap| format!("{trap:?}")));
        if matches!(inst.op, Opcode::Call | Opcode::TailCall) {
            let Call { callee, roots, .. } = &self.calls[inst.immediate as usize];
            if let Some((callee, module)) = callee.zip(module) {
                reads.insert(0, format!("@{}", module.functions[callee].name.escape_debug()));
            }
            notes.extend(
                roots.iter().map(|&slot| format!("root {}", self.place(Place::Slot(slot)))),
            );
        }
        let part = |before: &str, items: &[String], after: &str| match items {
            [] => String::new(),
            _ => format!("{before}{}{after}", items.join(", ")),
        };
        let width = if inst.is_wide && !matches!(inst.op, Opcode::Entry | Opcode::Caught) {
            ".64"
        } else {
            ""
        };
        format!(
            "{}{}{width}{}{}",
            part("", &defs, " = "),
            inst.op,
            part(" ", &reads, ""),
            part("  ; ", &notes, "")
        )
    }

    fn address(&self, Memory { area, shift, offset }: Memory, operands: &[Operand]) -> String {
        let mut terms = Vec::from_iter(match area {
            Area::Absolute | Area::Segment => None,
            Area::Outgoing => Some("outgoing".to_string()),
            Area::Locals => Some("locals".into()),
            Area::Incoming => Some("incoming".into()),
            Area::Vectors => return format!("{:#034x}", self.vectors[offset as usize]),
        });
        terms.extend(operands.iter().filter_map(|it| match it.field {
            Field::Index if shift > 0 => Some(format!("{}*{}", self.operand(it), 1 << shift)),
            Field::Base | Field::Index => Some(self.operand(it).to_string()),
            _ => None,
        }));
        terms.extend((offset != 0 || terms.is_empty()).then(|| match offset {
            ..0 => format!("-{:#x}", offset.unsigned_abs()),
            _ => format!("{offset:#x}"),
        }));
        let segment = if area == Area::Segment { "gs:" } else { "" };
        format!("{segment}[{}]", terms.join(" + ").replace("+ -", "- "))
    }

    /// A value with its place, if that is settled. A reference is marked with `&`.
    fn operand(&self, operand: &Operand) -> impl Display {
        from_fn(move |f| {
            self.value(operand.value).fmt(f)?;
            match (operand.field, self.place_of(operand)) {
                (_, Place::Constant(_)) => Ok(()),
                (_, place) if self.is_allocated => write!(f, ":{}", self.place(place)),
                (Field::Fixed(reg), _) => write!(f, ":{reg}"),
                _ => Ok(()),
            }
        })
    }

    pub(super) fn value(&self, value: Value) -> impl Display {
        from_fn(move |f| match self.constant(value) {
            Some(bits) => write!(f, "{bits:#x}"),
            None => write!(f, "{}{value}", if self.values[value].is_root { "&" } else { "" }),
        })
    }

    pub(super) fn place(&self, place: Place) -> impl Display {
        from_fn(move |f: &mut fmt::Formatter<'_>| match place {
            Place::Reg(reg) => reg.fmt(f),
            Place::Slot(slot) => match self.frame.offsets[slot] {
                Some(offset) => write!(f, "[rsp + {offset:#x}]"),
                None => write!(f, "slot{}", slot.as_u32()),
            },
            Place::Constant(bits) => write!(f, "{bits:#x}"),
            Place::Scratch => f.write_str("scratch"),
        })
    }

    fn list(&self, values: &[Value]) -> String {
        let names: Vec<_> = values.iter().map(|&value| self.value(value).to_string()).collect();
        if names.is_empty() { String::new() } else { format!("({})", names.join(", ")) }
    }
}
