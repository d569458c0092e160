//! One validated function body as [`Bytecode`].

use super::recipe::{Recipe, Step};
use super::{control, exceptions, memory, scalar};
use crate::wasm::constants::constant;
use crate::wasm::types::Indices;
use smallvec::SmallVec;
use tare_ir::module::{Bytecode, Instr, LoopId};
use tare_ir::{CallMode, Callee, FuncId, IntOp, Module, Op, Signature, Type};
use wasmparser::{BlockType, Catch, FunctionBody, Operator};

/// `None` if the body has vectors, tail calls, legacy exceptions, other memories than a plain first
/// one, or several values where bytecode has one.
pub(in crate::wasm) fn bytecode(
    module: &Module,
    indices: &Indices,
    function: FuncId,
    body: &FunctionBody,
    spans: &[u32],
) -> Option<Bytecode> {
    let (mut code, signature) = (Bytecode::default(), module.signature(function));
    code.locals = super::locals(module, indices, function, body).ok()?;
    if !is_plain(signature) || code.locals.contains(&Type::V128) {
        return None;
    }
    code.steps.reserve(body.as_bytes().len() / 2);
    let scopes = vec![Scope { takes_value: !signature.results().is_empty(), clauses: None }];
    let mut writer = Writer {
        module,
        indices,
        code,
        offset: 0,
        scopes,
        recipe: Recipe::new(module, indices),
        dead_depth: None,
    };
    let mut operators = body.get_operators_reader().ok()?;
    for index in 0.. {
        if operators.eof() {
            break;
        }
        let (operator, offset) = operators.read_with_offset().ok()?;
        if writer.dead_depth.as_mut().is_some_and(|depth| control::skips(&operator, depth)) {
            continue;
        }
        writer.offset = spans.get(index as usize).copied().unwrap_or(offset as u32);
        writer.operator(&operator, LoopId(index))?;
    }
    Some(writer.code)
}

fn is_plain(signature: &Signature) -> bool {
    signature.results().len() <= 1
        && !signature.params().iter().chain(signature.results()).any(|&ty| ty == Type::V128)
}

fn narrow(ty: Type) -> Option<Type> {
    (ty != Type::V128).then_some(ty)
}

struct Writer<'a> {
    module: &'a Module,
    indices: &'a Indices,
    code: Bytecode,
    offset: u32,
    scopes: Vec<Scope>,
    recipe: Recipe<'a>,
    /// After a jump, the blocks opened in the unreachable code.
    dead_depth: Option<u32>,
}

struct Scope {
    /// Whether a jump to it passes one.
    takes_value: bool,
    clauses: Option<Box<[Catch]>>,
}

impl Writer<'_> {
    #[inline]
    fn add(&mut self, step: Instr) {
        let is_jump = matches!(
            step,
            Instr::Jump(_) | Instr::Switch(_) | Instr::Return | Instr::Unreachable | Instr::Throw
        );
        self.dead_depth = is_jump.then_some(0);
        self.code.steps.push((step, self.offset));
    }

    fn add_all(&mut self, steps: &[Instr]) {
        steps.iter().for_each(|&step| self.add(step));
    }

    fn open(&mut self, block: BlockType, is_loop: bool) -> Option<Type> {
        let result = match block {
            BlockType::Empty => Type::None,
            BlockType::Type(ty) => narrow(self.indices.value(ty))?,
            BlockType::FuncType(_) => return None,
        };
        self.scopes.push(Scope { takes_value: result != Type::None && !is_loop, clauses: None });
        Some(result)
    }

    #[inline]
    fn operator(&mut self, operator: &Operator, id: LoopId) -> Option<()> {
        let step = match *operator {
            Operator::LocalGet { local_index } => Instr::Get(local_index),
            Operator::LocalSet { local_index } => Instr::Set(local_index),
            Operator::LocalTee { local_index } => Instr::Tee(local_index),
            Operator::Nop => return Some(()),
            Operator::Drop => Instr::Drop,
            Operator::Select | Operator::TypedSelect { .. } => Instr::Select,
            Operator::I32Eqz | Operator::I64Eqz | Operator::RefIsNull => Instr::IsZero,
            Operator::Block { blockty } => Instr::Block(self.open(blockty, false)?),
            Operator::Loop { blockty } => Instr::Loop(self.open(blockty, true)?, id),
            Operator::If { blockty } => Instr::If(self.open(blockty, false)?),
            Operator::Else => Instr::Else,
            Operator::End => {
                if let Some(clauses) = self.scopes.pop()?.clauses {
                    self.handler(&clauses)?;
                }
                Instr::End
            }
            Operator::Br { relative_depth } => Instr::Jump(relative_depth),
            Operator::BrIf { relative_depth } => Instr::JumpIf(relative_depth),
            Operator::BrTable { ref targets } => {
                let cases = targets.targets().chain([Ok(targets.default())]);
                self.code.switches.push(cases.collect::<Result<_, _>>().ok()?);
                Instr::Switch(self.code.switches.len() as u32 - 1)
            }
            Operator::Return => Instr::Return,
            Operator::Unreachable => Instr::Unreachable,
            _ => {
                if let Some((ty, bits)) = constant(self.indices, operator) {
                    Instr::Const(narrow(ty)?, bits as u64)
                } else if let Some(op) = scalar::arithmetic(operator) {
                    Instr::Arithmetic(op)
                } else if let Some((conversion, to)) = scalar::conversion(operator) {
                    Instr::Apply(Op::Convert(conversion), to, 1)
                } else if let Some((op, ty, arity)) = memory::operation(self.module, operator) {
                    self.apply(op, ty, arity.into())?
                } else if let Some((callee, mode)) = control::callee(self.indices, operator) {
                    self.call(callee, mode)?
                } else {
                    return self.managed(operator);
                }
            }
        };
        self.add(step);
        Some(())
    }

    #[inline]
    fn apply(&self, op: Op, ty: Type, arity: usize) -> Option<Instr> {
        match op {
            Op::LoadFrom(..)
            | Op::StoreTo(..)
            | Op::SizeOf(_)
            | Op::Int(IntOp::MulHighS | IntOp::MulHighU) => None,
            Op::Int(_) | Op::Compare(_) | Op::Unwrap => Some(Instr::Arithmetic(op)),
            _ => Some(Instr::Apply(op, narrow(ty)?, arity.try_into().ok()?)),
        }
    }

    fn call(&mut self, callee: Callee, mode: CallMode) -> Option<Instr> {
        if matches!(callee, Callee::Indirect(table, _) if self.module.tables[table].wide.is_some())
        {
            self.recipe.read_wide_index();
            self.follow_recipe()?;
        }
        let op = callee.called(mode);
        (mode == CallMode::Plain && is_plain(op.call_signature(self.module)?))
            .then_some(Instr::Call(op))
    }

    fn managed(&mut self, operator: &Operator) -> Option<()> {
        use Instr::*;
        let test = |target| Apply(Op::Test(self.indices.reference(target)), Type::I32, 1);
        match *operator {
            Operator::RefAsNonNull => self.add(Arithmetic(Op::Unwrap)),
            Operator::BrOnNull { relative_depth: depth } => {
                let passed = u32::from(self.scopes.iter().nth_back(depth as usize)?.takes_value);
                self.add_all(&[
                    Pick(0),
                    IsZero,
                    If(Type::None),
                    Pick(passed),
                    Jump(depth + 1),
                    End,
                ]);
            }
            Operator::BrOnNonNull { relative_depth } => {
                self.add_all(&[Pick(0), IsZero, IsZero, JumpIf(relative_depth), Drop])
            }
            Operator::BrOnCast { relative_depth, to_ref_type, .. } => {
                self.add_all(&[Pick(0), test(to_ref_type), JumpIf(relative_depth)])
            }
            Operator::BrOnCastFail { relative_depth, to_ref_type, .. } => {
                self.add_all(&[Pick(0), test(to_ref_type), IsZero, JumpIf(relative_depth)])
            }
            Operator::TryTable { ref try_table } => {
                let result = self.open(try_table.ty, false)?;
                self.scopes.last_mut()?.clauses = Some(try_table.catches[..].into());
                self.add(Try(result));
            }
            Operator::Throw { tag_index } => {
                let class = self.indices.tags[tag_index as usize];
                self.add_all(&[
                    self.apply(Op::New(class), Type::Ref, self.module.classes[class].fields.len())?,
                    Throw,
                ]);
            }
            Operator::ThrowRef => self.add_all(&[Arithmetic(Op::Unwrap), Throw]),
            _ => return self.recipe.read(operator).then(|| self.follow_recipe())?,
        }
        Some(())
    }

    /// A clause passes one value at most, or its label would have been refused.
    fn handler(&mut self, clauses: &[Catch]) -> Option<()> {
        use Instr::*;
        self.add(Catch);
        for (tag, _, label) in clauses.iter().copied().map(exceptions::parts) {
            let Some(class) = tag.map(|tag| self.indices.tags[tag as usize]) else {
                self.add(Jump(label + 1));
                return Some(());
            };
            self.add_all(&[
                Pick(0),
                Apply(Op::IsClass(class), Type::I32, 1),
                If(Type::None),
                Pick(0),
            ]);
            if let Some(&field) = self.module.classes[class].fields.first() {
                self.add(self.apply(
                    Op::GetField(field),
                    self.module.fields[field].storage.ty(),
                    1,
                )?);
            }
            self.add_all(&[Jump(label + 2), End]);
        }
        self.add(Throw);
        Some(())
    }

    /// Each step's inputs are copied to the top, unless they are there and not needed again.
    fn follow_recipe(&mut self) -> Option<()> {
        let operands = self.recipe.operands;
        let mut uses: SmallVec<[u32; 16]> =
            smallvec::smallvec![0; operands + self.recipe.steps.len()];
        self.recipe.inputs.iter().chain(&self.recipe.results).for_each(|&value| uses[value] += 1);
        let mut stack: SmallVec<[usize; 16]> = (0..operands).collect();
        for index in 0..self.recipe.steps.len() {
            let (step, ty) = match self.recipe.steps[index] {
                Step::Constant(ty, bits) => (Instr::Const(narrow(ty)?, bits as u64), ty),
                Step::Apply(op, ty, ref inputs) => {
                    let mut inputs =
                        SmallVec::<[_; 8]>::from_slice(&self.recipe.inputs[inputs.clone()]);
                    let step = if op == Op::Select {
                        inputs.rotate_left(1);
                        Instr::Select
                    } else {
                        self.apply(op, ty, inputs.len())?
                    };
                    inputs.iter().for_each(|&input| uses[input] -= 1);
                    if !stack.ends_with(&inputs) || inputs.iter().any(|&input| uses[input] > 0) {
                        for &input in &inputs {
                            self.pick(&mut stack, input)?;
                        }
                    }
                    stack.truncate(stack.len() - inputs.len());
                    (step, ty)
                }
            };
            self.add(step);
            stack.extend((ty != Type::None).then_some(operands + index));
        }
        let results = self.recipe.results.clone();
        if !stack.ends_with(&results) {
            for &result in &results {
                self.pick(&mut stack, result)?;
            }
        }
        if stack.len() > results.len() {
            self.add(Instr::Slide {
                kept: results.len() as u32,
                dropped: (stack.len() - results.len()) as u32,
            });
        }
        Some(())
    }

    /// `None` if the value lies deeper than any baseline frame has operands.
    fn pick(&mut self, stack: &mut SmallVec<[usize; 16]>, value: usize) -> Option<()> {
        self.add(Instr::Pick(stack.iter().rev().take(256).position(|&held| held == value)? as u32));
        stack.push(value);
        Some(())
    }
}
