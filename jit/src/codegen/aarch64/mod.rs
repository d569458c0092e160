//! Disassembles AArch64, with yaxpeax-arm. Cranelift makes all the code for it.

mod comments;
mod purposes;

use super::code::Target;
use super::listing::{CodePointers, Disassembler, Executed, Flow, Instruction, Purpose};
use crate::Code;
use std::collections::BTreeMap;
use tare_ir::Module;
use yaxpeax_arch::{Decoder, U8Reader};
use yaxpeax_arm::armv8::a64::{self, InstDecoder, Opcode, Operand};

/// The length of every instruction.
const WIDTH: usize = 4;

pub(super) struct Aarch64Disassembler;

/// An instruction at its offset.
#[derive(Clone, Copy)]
struct Decoded {
    offset: usize,
    opcode: Opcode,
    operands: [Operand; 4],
}

impl Decoded {
    fn at(code: &[u8], offset: usize) -> Decoded {
        let decoded = InstDecoder::default()
            .decode(&mut U8Reader::new(code.get(offset..).unwrap_or_default()));
        let (opcode, operands) =
            decoded.map_or((Opcode::Invalid, [Operand::Nothing; 4]), |it| (it.opcode, it.operands));
        Decoded { offset, opcode, operands }
    }

    /// The offset that it jumps to, loads from or takes the address of.
    fn target(&self) -> Option<isize> {
        self.operands.iter().find_map(|operand| match *operand {
            Operand::PCOffset(distance) => Some(self.offset as isize + distance as isize),
            _ => None,
        })
    }

    fn is_conditional_jump(&self) -> bool {
        matches!(
            self.opcode,
            Opcode::Bcc(_) | Opcode::CBZ | Opcode::CBNZ | Opcode::TBZ | Opcode::TBNZ
        )
    }

    /// With its target as an offset, as the listing gives each instruction's.
    fn text(&self, comment: Option<String>) -> String {
        let mut text =
            a64::Instruction { opcode: self.opcode, operands: self.operands }.to_string();
        if let Some((at, target)) = text.find('$').zip(self.target()) {
            text.replace_range(at.., &format!("{target:#x}"));
        }
        text + &comment.map(|comment| format!("  ; {comment}")).unwrap_or_default()
    }
}

impl Disassembler for Aarch64Disassembler {
    /// Constants and tables lie among the code, so this follows the jumps to tell them apart.
    fn instructions(&self, code: &Code, module: &Module) -> Vec<Instruction> {
        let handlers = code.info.handlers.iter().map(|(_, handler)| handler.offset);
        let (mut found, mut work) = (BTreeMap::new(), Vec::from_iter(handlers.chain([0])));
        while let Some(offset) = work.pop() {
            if offset as usize >= code.bytes.len() || found.contains_key(&offset) {
                continue;
            }
            let decoded = Decoded::at(&code.bytes, offset as usize);
            let (flow, next) = (flow(code, &decoded), offset + WIDTH as u32);
            match &flow {
                Flow::Jump(targets) => work.extend(targets),
                &Flow::Branch(target) => work.extend([target, next]),
                _ => work.push(next),
            }
            found.insert(offset, (decoded, flow));
        }
        let (decoded, flows): (Vec<_>, Vec<_>) = found.into_values().unzip();
        let comments = comments::comments(module, code.pointers, &code.bytes, &decoded);
        let describe = |((decoded, flow), comment): ((&Decoded, Flow), _)| {
            let text = match (callee(code, decoded), &flow) {
                (Some(callee), _) => {
                    format!("{} {}", decoded.opcode, module.functions[callee].name.escape_debug())
                }
                (_, Flow::Jump(cases)) if cases.len() > 1 => {
                    decoded.text(Some(format!("through a table of {}", cases.len())))
                }
                _ => decoded.text(comment),
            };
            Instruction { offset: decoded.offset as u32, text, flow }
        };
        decoded.iter().zip(flows).zip(comments).map(describe).collect()
    }

    fn executed(
        &self,
        code: &[u8],
        offsets: &[usize],
        module: &Module,
        pointers: CodePointers,
    ) -> Vec<Executed> {
        let decoded = Vec::from_iter(offsets.iter().map(|&offset| Decoded::at(code, offset)));
        let comments = comments::comments(module, Some(pointers), code, &decoded);
        let describe = |((it, purpose), comment): ((&Decoded, _), _)| Executed {
            text: it.text(comment),
            purpose,
            callee: it.target().filter(|_| purpose == Purpose::Call),
        };
        decoded.iter().zip(purposes::purposes(&decoded, code)).zip(comments).map(describe).collect()
    }
}

/// The function that a direct call or tail call is yet to be linked to.
fn callee(code: &Code, call: &Decoded) -> Option<tare_ir::FuncId> {
    let relocation = code.relocations_from(call.offset as u32).first()?;
    match relocation.target {
        Target::Function(callee) if relocation.offset as usize == call.offset => Some(callee),
        _ => None,
    }
}

fn flow(code: &Code, it: &Decoded) -> Flow {
    let (target, next) = (it.target().map(|target| target as u32), it.offset + WIDTH);
    // A switch takes the address of the table that follows it, loads an entry, adds the two and jumps.
    let has_table = || {
        let address =
            it.offset.checked_sub(3 * WIDTH).map(|offset| Decoded::at(&code.bytes, offset));
        address.is_some_and(|it| it.opcode == Opcode::ADR && it.target() == Some(next as isize))
    };
    match it.opcode {
        Opcode::BL | Opcode::BLR => Flow::Call,
        Opcode::BR if has_table() => Flow::Jump(code.jump_table(next as u32)),
        Opcode::B => {
            Flow::Jump(target.filter(|_| callee(code, it).is_none()).into_iter().collect())
        }
        Opcode::BR | Opcode::RET | Opcode::UDF => Flow::Jump(Vec::new()),
        _ => target.filter(|_| it.is_conditional_jump()).map_or(Flow::Next, Flow::Branch),
    }
}
