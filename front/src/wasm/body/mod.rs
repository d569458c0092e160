//! One validated function body as a graph. Operands on the stack are nodes, and locals are the
//! builder's variables.

mod bytecode;
mod control;
mod memory;
mod scalar;
mod vector;

use super::declarations::{constant, value_type};
use smallvec::SmallVec;
use tare_ir::module::LoopId;
use tare_ir::{Builder, FuncId, Graph, Module, Node, Op, Type, Variable};
use wasmparser::{FunctionBody, Operator, Result};

pub(super) use bytecode::bytecode;

/// `spans` gives each operator's offset in the text, if the module has one. With `resume_at`, the
/// graph takes all the locals as parameters, and starts just before that loop.
pub(super) fn translate(
    module: &Module,
    function: FuncId,
    body: &FunctionBody,
    spans: &[u32],
    resume_at: Option<LoopId>,
) -> Result<Graph> {
    let (signature, locals) = (module.signature(function), locals(module, function, body)?);
    let params = if resume_at.is_some() { &locals } else { signature.params() };
    let mut builder = Builder::new(function, params);
    for (index, &ty) in locals.iter().enumerate() {
        let local = builder.declare(ty);
        if index < params.len() {
            builder.set(local, builder.param(index));
        }
    }
    // What comes before the loop stays only as far as an outer loop leads back to it.
    let resume = resume_at.map(|id| {
        let (start, before_loop) = (builder.new_block(&[]), builder.new_block(&[]));
        builder.jump(before_loop, &[]);
        builder.switch_to(start);
        (id, before_loop)
    });
    let frames = vec![control::Frame::function(signature.results())];
    let mut translator = Translator { module, builder, stack: Vec::new(), frames, dead_depth: 0 };
    let (mut operators, mut index) = (body.get_operators_reader()?, 0);
    while !operators.eof() {
        let (operator, offset) = operators.read_with_offset()?;
        translator.builder.at(spans.get(index as usize).copied().unwrap_or(offset as u32));
        if let Some((_, before_loop)) = resume.filter(|&(id, _)| id == LoopId(index)) {
            if !translator.builder.is_terminated() {
                translator.builder.jump(before_loop, &[]);
            }
            translator.builder.switch_to(before_loop);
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
fn locals(module: &Module, function: FuncId, body: &FunctionBody) -> Result<Vec<Type>> {
    let mut types = module.signature(function).params().to_vec();
    for group in body.get_locals_reader()? {
        let (count, ty) = group?;
        types.extend(std::iter::repeat_n(value_type(ty), count as usize));
    }
    Ok(types)
}

struct Translator<'a> {
    module: &'a Module,
    builder: Builder,
    stack: Vec<Node>,
    frames: Vec<control::Frame<'a>>,
    /// The blocks opened in unreachable code, which is skipped.
    dead_depth: u32,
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
                if let Some((ty, bits)) = constant(operator) {
                    self.push_constant(ty, bits);
                } else if let Some((op, ty, arity)) = memory::operation(self.module, operator) {
                    self.apply(op, ty, arity.into());
                } else if !(self.scalar(operator) || self.control(operator)?) {
                    self.vector(operator);
                }
            }
        }
        Ok(())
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
        let node = self.builder.emit(op, ty, &self.stack[rest..]);
        self.stack.truncate(rest);
        if ty != Type::None {
            self.stack.push(node);
        }
    }
}
