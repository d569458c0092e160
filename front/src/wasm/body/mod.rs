//! Translates a validated function body to a graph, in one pass of abstract interpretation. The
//! operand stack holds nodes, and the locals are variables that the [`Builder`] converts to SSA
//! form.

mod atomics;
mod bytecode;
mod control;
mod exceptions;
mod memory;
mod objects;
mod osr;
mod recipe;
mod scalar;
mod vector;
mod wide;

use super::Bodies;
use super::constants::constant;
use super::types::Indices;
use recipe::{Recipe, Step};
use smallvec::SmallVec;
use tare_ir::module::LoopId;
use tare_ir::{Builder, Cond, FuncId, Graph, IntOp, Module, Node, Op, Type, Variable};
use wasmparser::{FunctionBody, Operator, Result};

pub(super) use bytecode::bytecode;

/// Builds the graph of a function. With `resume_at`, it builds an entry for on-stack replacement: the
/// graph takes all locals and operands as parameters, starts just before the given loop, and returns
/// to baseline code at each of the listed loops.
pub(super) fn translate(
    module: &Module,
    bodies: &Bodies,
    function: FuncId,
    resume_at: Option<(LoopId, &[LoopId])>,
) -> Result<Graph> {
    let (indices, body, spans) =
        (&bodies.indices, &bodies.reader(function), &bodies.spans[function]);
    let (signature, mut locals) =
        (module.signature(function), locals(module, indices, function, body)?);
    let declared = locals.len();
    let has_references =
        module.has_objects() || module.has_exceptions || locals.iter().any(|ty| ty.is_traced());
    let code = (resume_at.is_some() && has_references)
        .then(|| bytecode(module, bodies, function))
        .flatten();
    let dead = code.as_ref().map(osr::DeadLocals::new).unwrap_or_default();
    locals = code.map_or(locals, |code| code.locals);
    let params = if resume_at.is_some() { &locals } else { signature.params() };
    let mut builder = Builder::new(function, params);
    for (index, &ty) in locals.iter().enumerate() {
        let local = builder.declare(ty);
        if index < params.len() {
            builder.set(local, builder.param(index));
        }
    }
    let osr = resume_at.map(|(at, _)| osr::Resumption::new(&mut builder, declared, dead, at));
    let has_wide_memory = module.memories.values().any(|memory| memory.index == Type::I64);
    let frames = vec![control::Frame::function(signature.results())];
    let mut translator = Translator {
        module,
        indices,
        builder,
        stack: Vec::new(),
        frames,
        dead_depth: 0,
        recipe: Recipe::new(module, indices),
        osr,
        far_offset: 0,
        open_handlers: 0,
    };
    let (mut operators, mut index) = (body.get_operators_reader()?, 0);
    while !operators.eof() {
        let (operator, offset) = operators.read_with_offset()?;
        translator.builder.at(spans.get(index as usize).copied().unwrap_or(offset as u32));
        match resume_at {
            Some((at, _)) if at == LoopId(index) => translator.resume_here(),
            Some((_, exits))
                if matches!(operator, Operator::Loop { .. })
                    && exits.binary_search(&LoopId(index)).is_ok() =>
            {
                translator.hand_back(LoopId(index), locals.len())
            }
            _ => {}
        }
        if has_wide_memory {
            translator.far_offset = u64::from(memory::far_offset(&operator)) << 32;
        }
        translator.operator(&operator)?;
        index += 1;
    }
    if !translator.builder.is_terminated() {
        translator.builder.ret(&translator.stack);
    }
    Ok(translator.builder.finish())
}

/// The types of the parameters, then of the other locals.
fn locals(
    module: &Module,
    indices: &Indices,
    function: FuncId,
    body: &FunctionBody,
) -> Result<Vec<Type>> {
    let mut types = module.signature(function).params().to_vec();
    for group in body.get_locals_reader()? {
        let (count, ty) = group?;
        types.extend(std::iter::repeat_n(indices.value(ty), count as usize));
    }
    Ok(types)
}

struct Translator<'a> {
    module: &'a Module,
    indices: &'a Indices,
    builder: Builder,
    stack: Vec<Node>,
    frames: Vec<control::Frame<'a>>,
    /// The blocks opened in unreachable code, which is skipped.
    dead_depth: u32,
    recipe: Recipe<'a>,
    osr: Option<osr::Resumption>,
    /// What the operator at hand adds to an address, beyond the 32 bits that an operation holds.
    far_offset: u64,
    /// The legacy `try`s that have reached their clauses.
    open_handlers: usize,
}

impl Translator<'_> {
    #[inline]
    fn operator(&mut self, operator: &Operator) -> Result<()> {
        if self.builder.is_terminated() && control::skips(operator, &mut self.dead_depth) {
            return Ok(());
        }
        match *operator {
            Operator::LocalGet { local_index } => {
                let value = self.builder.get(Variable::from_u32(local_index));
                self.stack.push(value);
            }
            Operator::LocalSet { local_index } => {
                let value = self.pop();
                self.builder.set(Variable::from_u32(local_index), value);
            }
            Operator::LocalTee { local_index } => {
                self.builder.set(Variable::from_u32(local_index), self.top(1)[0])
            }
            Operator::Drop => _ = self.pop(),
            Operator::Nop => {}
            _ => {
                if let Some((ty, bits)) = constant(self.indices, operator) {
                    self.push_constant(ty, bits);
                } else if let Some((op, ty, arity)) = memory::operation(self.module, operator) {
                    self.apply(op, ty, arity.into());
                } else if !self.scalar(operator) && !self.control(operator)? {
                    assert!(self.recipe.read(operator), "validation refuses other proposals");
                    self.follow_recipe();
                }
            }
        }
        Ok(())
    }

    fn follow_recipe(&mut self) {
        let mut values = self.pop_many(self.recipe.operands);
        for index in 0..self.recipe.steps.len() {
            let height = self.stack.len();
            match self.recipe.steps[index] {
                Step::Constant(ty, bits) => self.push_constant(ty, bits),
                Step::Apply(op, ty, ref inputs) => {
                    self.stack.extend(
                        self.recipe.inputs[inputs.clone()].iter().map(|&input| values[input]),
                    );
                    self.apply(op, ty, self.stack.len() - height);
                }
            }
            values.push(self.stack.drain(height..).next().unwrap_or_default());
        }
        self.stack.extend(self.recipe.results.iter().map(|&result| values[result]));
    }

    /// Adds the upper half of a 64-bit offset to an address. The sum saturates, so an address that
    /// would wrap is still out of bounds.
    #[cold]
    fn far_address(&mut self, address: Node) -> Node {
        let [offset, most] =
            [self.far_offset, u64::MAX].map(|bits| self.builder.constant(Type::I64, bits.into()));
        let sum = self.builder.emit(Op::Int(IntOp::Add), Type::I64, &[address, offset]);
        let wraps = self.builder.emit(Op::Compare(Cond::LtU), Type::I32, &[sum, offset]);
        self.builder.emit(Op::Select, Type::I64, &[wraps, most, sum])
    }

    fn pop(&mut self) -> Node {
        self.stack.pop().expect("validation counted the operands")
    }

    fn top(&self, count: usize) -> &[Node] {
        &self.stack[self.stack.len() - count..]
    }

    fn pop_many(&mut self, count: usize) -> SmallVec<[Node; 8]> {
        self.stack.drain(self.stack.len() - count..).collect()
    }

    fn push_constant(&mut self, ty: Type, bits: u128) {
        let value = self.builder.constant(ty, bits);
        self.stack.push(value);
    }

    /// Applies `op` to the top `arity` operands, and pushes its value if it has one.
    #[inline]
    fn apply(&mut self, op: Op, ty: Type, arity: usize) {
        let rest = self.stack.len() - arity;
        if self.far_offset != 0 && matches!(op, Op::Load(..) | Op::Store(..)) {
            self.stack[rest] = self.far_address(self.stack[rest]);
        }
        let node = self.builder.emit(op, ty, &self.stack[rest..]);
        self.stack.truncate(rest);
        if ty != Type::None {
            self.stack.push(node);
        }
    }
}
