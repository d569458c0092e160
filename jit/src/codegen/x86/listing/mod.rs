//! Disassembles x86-64, with iced-x86.

mod comments;
mod purposes;

use crate::Code;
use crate::codegen::code::Target;
use crate::codegen::listing::{CodePointers, Disassembler, Executed, Flow, Instruction, Purpose};
use comments::comments;
use iced_x86::{Decoder, DecoderOptions, Formatter, IntelFormatter, Mnemonic, OpKind};
use tare_ir::Module;

pub(in crate::codegen) struct X86Disassembler;

impl Disassembler for X86Disassembler {
    fn executed(
        &self,
        code: &[u8],
        offsets: &[usize],
        module: &Module,
        pointers: CodePointers,
    ) -> Vec<Executed> {
        let decode = |&offset: &usize| {
            Decoder::with_ip(64, &code[offset..], offset as u64, DecoderOptions::NONE).decode()
        };
        let (decoded, mut formatter) = (Vec::from_iter(offsets.iter().map(decode)), formatter());
        let comments = comments(module, Some(pointers), code, &decoded, std::iter::empty());
        let describe = |((it, purpose), comment): ((&iced_x86::Instruction, _), Option<String>)| {
            let mut text = String::new();
            formatter.format(it, &mut text);
            text.extend(comment.map(|comment| format!("  ; {comment}")));
            let is_direct_call = purpose == Purpose::Call && it.op0_kind() == OpKind::NearBranch64;
            Executed { text, purpose, callee: is_direct_call.then(|| it.near_branch64() as isize) }
        };
        decoded.iter().zip(purposes::purposes(&decoded, code)).zip(comments).map(describe).collect()
    }

    fn instructions(&self, code: &Code, module: &Module) -> Vec<Instruction> {
        let mut formatter = formatter();
        let (decoded, tables): (Vec<_>, Vec<_>) = code.decode().unzip();
        let table_targets = tables.iter().flatten().flatten().copied();
        let comments = comments(module, code.pointers, &code.bytes, &decoded, table_targets);
        let describe =
            |((decoded, table), comment): ((iced_x86::Instruction, Option<Vec<u32>>), _)| {
                let (offset, end) = (decoded.ip() as u32, decoded.next_ip() as u32);
                let callee = code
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
}

impl Code {
    /// The x86-64 instructions, each with its targets if it jumps through a table.
    pub(in crate::codegen) fn decode(
        &self,
    ) -> impl Iterator<Item = (iced_x86::Instruction, Option<Vec<u32>>)> {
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

    fn table_of_addresses(&self, start: u32) -> Vec<u32> {
        let entries =
            self.relocations_from(start).iter().take((self.table_end(start) - start) as usize / 8);
        entries
            .filter_map(
                |entry| if let Target::Own(offset) = entry.target { Some(offset) } else { None },
            )
            .collect()
    }
}

/// Intel's syntax, as every listing has it.
fn formatter() -> IntelFormatter {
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
