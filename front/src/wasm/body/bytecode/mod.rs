//! Translates a validated function body to [`Bytecode`] for the baseline compiler, in one pass.

mod exceptions;
mod recipes;

use super::recipe::Recipe;
use super::{control, memory, scalar};
use crate::wasm::constants::constant;
use crate::wasm::types::Indices;
use crate::wasm::{Bodies, operators};
use exceptions::Handling;
use tare_ir::module::{Bytecode, Instr, LoopId};
use tare_ir::{Callee, FuncId, Module, Op, Type};
use wasmparser::{BlockType, Operator};

/// `None` only if the body is not valid.
pub(in crate::wasm) fn bytecode(
    module: &Module,
    bodies: &Bodies,
    function: FuncId,
) -> Option<Bytecode> {
    let (indices, body, spans) =
        (&bodies.indices, &bodies.reader(function), &bodies.spans[function]);
    let locals = super::locals(module, indices, function, body).ok()?;
    let mut code = Bytecode { locals, ..Bytecode::default() };
    code.steps.reserve(body.as_bytes().len() / 2);
    let scopes = vec![Scope {
        level: 0,
        passes: module.signature(function).results().len() as u32,
        handling: Handling::None,
        cleans_up: false,
    }];
    let mut writer = Writer {
        module,
        indices,
        next_hidden: code.locals.len() as u32,
        code,
        offset: 0,
        far_offset: 0,
        scopes,
        level: 0,
        recipe: Recipe::new(module, indices),
        dead_depth: None,
    };
    let (bytes, start) = (body.as_bytes(), body.range().start as usize);
    let mut at = body.get_binary_reader_for_operators().ok()?.original_position() as usize - start;
    let has_wide_memory = module.memories.values().any(|memory| memory.index == Type::I64);
    for index in 0.. {
        if at == bytes.len() {
            break;
        }
        writer.offset = spans.get(index as usize).copied().unwrap_or((start + at) as u32);
        if writer.dead_depth.is_none() && !has_wide_memory {
            let mut visitor = operators::Each::new(
                #[inline(always)]
                |operator| writer.operator(&operator, LoopId(index)),
            );
            if let Some(written) = operators::visit_common(bytes, &mut at, &mut visitor) {
                written?;
                continue;
            }
        }
        writer.any_operator(
            &operators::read_valid(bytes, &mut at)?,
            LoopId(index),
            has_wide_memory,
        )?;
    }
    Some(writer.code)
}

struct Writer<'a> {
    module: &'a Module,
    indices: &'a Indices,
    code: Bytecode,
    offset: u32,
    far_offset: u32,
    scopes: Vec<Scope>,
    /// The number of open blocks in the bytecode, which adds some to those of the WebAssembly body.
    level: u32,
    /// The local for the exception of the next legacy handler.
    next_hidden: u32,
    recipe: Recipe<'a>,
    /// After a jump, the blocks opened in the unreachable code.
    dead_depth: Option<u32>,
}

struct Scope {
    level: u32,
    /// The values that a jump to it passes.
    passes: u32,
    handling: Handling,
    /// Whether the nearest handler for this scope catches everything and may rethrow it, like a
    /// `finally`.
    cleans_up: bool,
}

impl Writer<'_> {
    #[inline(always)]
    fn add(&mut self, step: Instr) {
        use Instr::*;
        self.dead_depth = None;
        match step {
            Jump(_)
            | Switch(_)
            | Return
            | Unreachable
            | Throw
            | Delegate(_)
            | Call(_, tare_ir::CallMode::Tail) => self.dead_depth = Some(0),

            Block(_) | Loop(..) | If(_) | Try(_) => self.level += 1,
            End => self.level = self.level.saturating_sub(1),
            Apply(Op::Load(..) | Op::Store(..), ..) if self.far_offset != 0 => {
                self.code.steps.push((Far(self.far_offset), self.offset))
            }
            _ => {}
        }
        self.code.steps.push((step, self.offset));
    }

    fn add_all(&mut self, steps: &[Instr]) {
        steps.iter().for_each(|&step| self.add(step));
    }

    fn scope(&self, label: u32) -> &Scope {
        &self.scopes[self.scopes.len() - 1 - label as usize]
    }

    /// The depth in the bytecode of a WebAssembly label.
    #[inline]
    fn depth(&self, label: u32) -> u32 {
        self.level - self.scope(label).level
    }

    /// Pushes a scope, and returns the type for the step that opens its block, which must come
    /// next.
    fn open(&mut self, block: BlockType, is_loop: bool, handling: Handling) -> Type {
        let (result, passes) = match block {
            BlockType::Empty => (Type::None, 0),
            BlockType::Type(ty) => (self.indices.value(ty), usize::from(!is_loop)),
            BlockType::FuncType(index) => {
                let id = self.indices.signature(index);
                self.add(Instr::Takes(id));
                let signature = &self.module.signatures[id];
                (Type::None, if is_loop { signature.params() } else { signature.results() }.len())
            }
        };
        let cleans_up = match &handling {
            Handling::None => self.scope(0).cleans_up,
            Handling::Table(clauses) => super::exceptions::cleans_up(clauses),
            _ => false,
        };
        self.scopes.push(Scope {
            level: self.level + 1,
            passes: passes as u32,
            handling,
            cleans_up,
        });
        result
    }

    #[inline(never)]
    fn any_operator(
        &mut self,
        operator: &Operator,
        id: LoopId,
        has_wide_memory: bool,
    ) -> Option<()> {
        if self.dead_depth.as_mut().is_some_and(|depth| control::skips(operator, depth)) {
            return Some(());
        }
        if has_wide_memory {
            self.far_offset = memory::far_offset(operator);
        }
        self.operator(operator, id)
    }

    /// Writes a reachable operator. This is inlined for each common one, and then little of it is left.
    #[inline(always)]
    fn operator(&mut self, operator: &Operator, id: LoopId) -> Option<()> {
        let step = match *operator {
            Operator::LocalGet { local_index } => Instr::Get(local_index),
            Operator::LocalSet { local_index } => Instr::Set(local_index),
            Operator::LocalTee { local_index } => Instr::Tee(local_index),
            Operator::Nop => return Some(()),
            Operator::Drop => Instr::Drop,
            Operator::Select | Operator::TypedSelect { .. } => Instr::Select,
            Operator::I32Eqz | Operator::I64Eqz | Operator::RefIsNull => Instr::IsZero,
            Operator::Block { blockty } => Instr::Block(self.open(blockty, false, Handling::None)),
            Operator::Loop { blockty } => Instr::Loop(self.open(blockty, true, Handling::None), id),
            Operator::If { blockty } => Instr::If(self.open(blockty, false, Handling::None)),
            Operator::Else => Instr::Else,
            Operator::End => {
                self.finish_handling();
                self.scopes.pop();
                Instr::End
            }
            Operator::Br { relative_depth } => Instr::Jump(self.depth(relative_depth)),
            Operator::BrIf { relative_depth } => Instr::JumpIf(self.depth(relative_depth)),
            Operator::Call { function_index } => Instr::Call(
                Callee::Direct(FuncId::from_u32(function_index)),
                tare_ir::CallMode::Plain,
            ),
            Operator::Return => Instr::Return,
            Operator::Unreachable => Instr::Unreachable,
            _ => {
                if let Some((ty, bits)) = constant(self.indices, operator) {
                    self.constant(ty, bits)
                } else if let Some(op) = scalar::arithmetic(operator) {
                    Instr::Arithmetic(op)
                } else if let Some((conversion, to)) = scalar::conversion(operator) {
                    Instr::Apply(Op::Convert(conversion), to, 1)
                } else if let Some((op, ty, arity)) = memory::operation(self.module, operator) {
                    self.apply(op, ty, arity.into())
                } else {
                    return self.rare_operator(operator);
                }
            }
        };
        self.add(step);
        Some(())
    }

    #[inline(never)]
    fn rare_operator(&mut self, operator: &Operator) -> Option<()> {
        if let Operator::BrTable { targets } = operator {
            let cases = targets
                .targets()
                .chain([Ok(targets.default())])
                .map(|label| Some(self.depth(label.ok()?)));
            self.code.switches.push(cases.collect::<Option<_>>()?);
            self.add(Instr::Switch(self.code.switches.len() as u32 - 1));
        } else if let Some((callee, mode)) = control::callee(self.indices, operator) {
            if matches!(callee, Callee::Indirect(table, _) if self.module.tables[table].index == Type::I64)
            {
                self.recipe.read_wide_index();
                self.follow_recipe();
            }
            self.add(Instr::Call(callee, mode));
        } else if !self.reference(operator) && !self.exception(operator) {
            return self.recipe.read(operator).then(|| self.follow_recipe());
        }
        Some(())
    }

    #[inline(always)]
    fn constant(&mut self, ty: Type, bits: u128) -> Instr {
        if ty != Type::V128 {
            return Instr::Const(ty, bits as u64);
        }
        self.code.vectors.push(bits);
        Instr::Vector(self.code.vectors.len() as u32 - 1)
    }

    /// The step that applies `op`. The arity saturates at 255, which only `New` can exceed. Its
    /// class gives the true number.
    #[inline(always)]
    fn apply(&self, op: Op, ty: Type, arity: usize) -> Instr {
        match op {
            Op::Int(_) | Op::Compare(_) | Op::Unwrap => Instr::Arithmetic(op),
            _ => Instr::Apply(op, ty, arity.try_into().unwrap_or(u8::MAX)),
        }
    }

    fn reference(&mut self, operator: &Operator) -> bool {
        use Instr::*;
        let test = |target| Apply(Op::Test(self.indices.reference(target)), Type::I32, 1);
        match *operator {
            Operator::RefAsNonNull => self.add(Arithmetic(Op::Unwrap)),
            Operator::BrOnNull { relative_depth: label } => {
                self.add_all(&[Pick(0), IsZero, If(Type::None)]);
                let passes = self.scope(label).passes;
                (0..passes).for_each(|_| self.add(Pick(passes)));
                self.add_all(&[Jump(self.depth(label)), End]);
            }
            Operator::BrOnNonNull { relative_depth: label } => {
                self.add_all(&[Pick(0), IsZero, IsZero, JumpIf(self.depth(label)), Drop])
            }
            Operator::BrOnCast { relative_depth: label, to_ref_type, .. } => {
                self.add_all(&[Pick(0), test(to_ref_type), JumpIf(self.depth(label))])
            }
            Operator::BrOnCastFail { relative_depth: label, to_ref_type, .. } => {
                self.add_all(&[Pick(0), test(to_ref_type), IsZero, JumpIf(self.depth(label))])
            }
            _ => return false,
        }
        true
    }
}
