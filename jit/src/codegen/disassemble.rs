//! Machine code as text and as control flow.

use crate::Code;
use crate::codegen::code::{Relocation, Target};
use crate::codegen::comments;
use iced_x86::{Decoder, DecoderOptions, Formatter, IntelFormatter, Mnemonic, OpKind};
use std::fmt::Write;
use tare_ir::Module;

/// One machine instruction.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Instruction {
    /// Its distance from the function's start.
    pub offset: u32,
    /// In Intel's syntax, with a callee's name or a constant's value.
    pub text: String,
    /// What runs after it.
    pub flow: Flow,
}

/// Where an instruction leads. Targets are offsets in the same function.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Flow {
    /// To the next instruction.
    Next,
    /// To a function, then the next instruction.
    Call,
    /// To the target or the next instruction.
    Branch(u32),
    /// To one of the targets: there are several for a jump table, and none on leaving the function.
    Jump(Vec<u32>),
}

impl Code {
    /// The instructions, without the constants and jump tables among them.
    pub fn instructions(&self, module: &Module) -> Vec<Instruction> {
        let mut formatter = formatter();
        let (decoded, tables): (Vec<_>, Vec<_>) = self.decode().unzip();
        let table_targets = tables.iter().flatten().flatten().copied();
        let comments = comments(module, self.pointers, &self.bytes, &decoded, table_targets);
        let describe =
            |((decoded, table), comment): ((iced_x86::Instruction, Option<Vec<u32>>), _)| {
                let (offset, end) = (decoded.ip() as u32, decoded.next_ip() as u32);
                let callee = self
                    .relocations_from(offset)
                    .first()
                    .filter(|relocation| relocation.offset < end)
                    .map(|relocation| relocation.target);
                let target = (decoded.op0_kind() == OpKind::NearBranch64 && callee.is_none())
                    .then(|| decoded.near_branch64() as u32);
                let mut text = String::new();
                formatter.format(&decoded, &mut text);
                if let Some(Target::Function(callee)) = callee {
                    text = format!(
                        "{} {}",
                        text.split(' ').next().unwrap_or(""),
                        module.functions[callee].name.escape_debug()
                    );
                }
                if let Some(Target::Library(call)) = callee {
                    text += &format!("  ; {call}");
                } else if let Some(comment) = comment {
                    text += &format!("  ; {comment}");
                }
                let flow = match (decoded.mnemonic(), target, table) {
                    (Mnemonic::Call, ..) => Flow::Call,
                    (.., Some(targets)) => {
                        text += &format!("  ; through a table of {}", targets.len());
                        Flow::Jump(targets)
                    }
                    (Mnemonic::Jmp | Mnemonic::Ret | Mnemonic::Ud2, ..) => {
                        Flow::Jump(target.into_iter().collect())
                    }
                    (_, Some(target), _) => Flow::Branch(target),
                    _ => Flow::Next,
                };
                Instruction { offset, text, flow }
            };
        decoded.into_iter().zip(tables).zip(comments).map(describe).collect()
    }

    /// The same as the decoder gives them, each with its targets if it jumps through a table.
    pub(super) fn decode(&self) -> impl Iterator<Item = (iced_x86::Instruction, Option<Vec<u32>>)> {
        let mut decoder = Decoder::new(64, &self.bytes, DecoderOptions::NONE);
        let (mut data, mut last_lea) = (self.bytes.len(), 0);
        std::iter::from_fn(move || {
            // Zeros pad the code up to its data.
            self.bytes.get(decoder.position()..data)?.iter().find(|&&byte| byte != 0)?;
            let (decoded, end) = (decoder.decode(), decoder.position());
            match (decoded.is_ip_rel_memory_operand(), decoded.mnemonic()) {
                (true, Mnemonic::Lea) => last_lea = decoded.ip_rel_memory_address() as usize,
                (true, _) => data = data.min(decoded.ip_rel_memory_address() as usize),
                (_, Mnemonic::Jmp) if decoded.memory_index_scale() == 8 => {
                    data = data.min(last_lea);
                    return Some((decoded, Some(self.table_of_addresses(last_lea as u32))));
                }
                (_, Mnemonic::Jmp) if last_lea == end => {
                    let targets = self.jump_table(end as u32);
                    decoder
                        .set_position(end + 4 * targets.len())
                        .expect("the table is inside the code");
                    decoder.set_ip(decoder.position() as u64);
                    return Some((decoded, Some(targets)));
                }
                _ => {}
            }
            Some((decoded, None))
        })
    }

    fn relocations_from(&self, offset: u32) -> &[Relocation] {
        &self.relocations[self.relocations.partition_point(|known| known.offset < offset)..]
    }

    fn table_end(&self, start: u32) -> u32 {
        self.run_ends
            .get(self.run_ends.partition_point(|&end| end <= start))
            .map_or(start, |&end| end)
    }

    fn table_of_addresses(&self, start: u32) -> Vec<u32> {
        let entries =
            self.relocations_from(start).iter().take((self.table_end(start) - start) as usize / 8);
        entries
            .filter_map(
                |entry| if let Target::Own(offset) = entry.target { Some(offset) } else { None },
            )
            .collect()
    }

    /// The targets of the table at `start`, whose entries are distances from there.
    fn jump_table(&self, start: u32) -> Vec<u32> {
        let (entries, _) = self.bytes[start as usize..self.table_end(start) as usize].as_chunks();
        entries.iter().map(|&entry| start.wrapping_add(u32::from_le_bytes(entry))).collect()
    }

    /// A listing, with each instruction's source where that changes.
    pub fn assembly(&self, module: &Module) -> String {
        let name = self.info.function.map_or("", |function| &module.functions[function].name);
        let (mut out, mut last) =
            (format!("{}:  ; {} bytes\n", name.escape_debug(), self.bytes.len()), Vec::new());
        for Instruction { offset, mut text, .. } in self.instructions(module) {
            let sites: Vec<_> = self.info.sites(offset).collect();
            if sites != last && sites.first().is_some_and(|site| site.offset() != 0) {
                let places: Vec<_> = sites.iter().map(|&site| module.describe(site)).collect();
                text = format!("{text:47} ; {}", places.join(" < ").escape_debug());
            }
            writeln!(out, "{offset:6x}  {text}").expect("a string takes any text");
            last = sites;
        }
        out
    }
}

/// Intel's syntax, as every listing has it.
pub(crate) fn formatter() -> IntelFormatter {
    let mut formatter = IntelFormatter::new();
    let options = formatter.options_mut();
    options.set_hex_prefix("0x");
    options.set_hex_suffix("");
    options.set_uppercase_hex(false);
    options.set_branch_leading_zeros(false);
    options.set_show_branch_size(false);
    options.set_space_after_operand_separator(true);

    formatter
}
