//! What the bytes do not say of an instruction. It goes through Cranelift as the source location.

use super::x86::{ARGUMENTS, RESULTS};
use cranelift_codegen::ir::{self, AbiParam, SourceLoc};
use cranelift_entity::SecondaryMap;
use tare_ir::Pos;

#[derive(Clone, Copy)]
pub(super) struct Mark {
    pos: Pos,
    /// How often its block runs for each call of the function.
    pub frequency: f32,
    /// Whether Cranelift leaves it in that block.
    pub is_anchored: bool,
    /// For a call or a return, the general registers that it takes and gives.
    pub passes: Option<(u8, u8)>,
}

pub(in crate::codegen) struct Marks(Vec<Mark>);

impl Marks {
    /// Makes each source location a mark's index. `None`, with nothing changed, if a signature has so
    /// many results that they may go through memory.
    pub fn new(
        clif: &mut ir::Function,
        frequencies: &SecondaryMap<ir::Block, f32>,
    ) -> Option<Marks> {
        if clif
            .dfg
            .signatures
            .values()
            .chain([&clif.signature])
            .any(|it| it.returns.len() > RESULTS.len())
        {
            return None;
        }
        let integers = |values: &[AbiParam]| {
            values.iter().filter(|value| value.value_type.is_int()).count().min(ARGUMENTS.len())
                as u8
        };
        let (mut marks, mut next_block) = (Vec::<Mark>::new(), clif.layout.entry_block());
        while let Some(block) = next_block {
            let (frequency, mut next) = (frequencies[block], clif.layout.first_inst(block));
            while let Some(inst) = next {
                next = clif.layout.next_inst(inst);
                let (opcode, location) = (clif.dfg.insts[inst].opcode(), clif.srcloc(inst));
                let passes = match clif.dfg.call_signature(inst).map(|it| &clif.dfg.signatures[it])
                {
                    Some(callee) => Some((integers(&callee.params), integers(&callee.returns))),
                    None => opcode.is_return().then(|| (integers(&clif.signature.returns), 0)),
                };
                if location.is_default() {
                    continue;
                }
                let is_anchored = opcode.is_terminator()
                    || opcode.is_call()
                    || opcode.can_load()
                    || opcode.can_store();
                marks.push(Mark {
                    pos: Pos::from_u32(location.bits()),
                    frequency,
                    is_anchored,
                    passes,
                });
                clif.set_srcloc(inst, SourceLoc::new(marks.len() as u32 - 1));
            }
            next_block = clif.layout.next_block(block);
        }
        Some(Marks(marks))
    }

    pub(super) fn get(&self, location: SourceLoc) -> Option<Mark> {
        self.0.get(location.bits() as usize).copied()
    }

    pub fn pos(&self, location: SourceLoc) -> Pos {
        self.0[location.bits() as usize].pos
    }
}
