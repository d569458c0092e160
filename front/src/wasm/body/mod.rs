//! One validated function body as a graph. Operands on the stack are nodes, and locals are the
//! builder's variables.

mod control;
mod memory;
mod scalar;
mod vector;

use super::declarations::{constant, value_type};
use smallvec::SmallVec;
use tare_ir::{Builder, FuncId, Graph, Module, Node, Op, Type, Variable};
use wasmparser::{FunctionBody, Operator, Result};

/// `spans` gives each operator's offset in the text, if the module has one.
pub(super) fn translate(
    module: &Module,
    function: FuncId,
    body: &FunctionBody,
    spans: &[u32],
) -> Result<Graph> {
    let signature = module.signature(function);
    let mut builder = Builder::new(function, signature.params());
    for (index, &ty) in signature.params().iter().enumerate() {
        let local = builder.declare(ty);
        builder.set(local, builder.param(index));
    }
    for group in body.get_locals_reader()? {
        let (count, ty) = group?;
        (0..count).for_each(|_| _ = builder.declare(value_type(ty)));
    }
    let frames = vec![control::Frame::function(signature.results())];
    let mut translator = Translator { module, builder, stack: Vec::new(), frames, dead_depth: 0 };
    let (mut operators, mut spans) = (body.get_operators_reader()?, spans.iter());
    while !operators.eof() {
        let (operator, offset) = operators.read_with_offset()?;
        translator.builder.at(spans.next().map_or(offset as u32, |&span| span));
        translator.operator(&operator)?;
    }
    if !translator.builder.is_terminated() {
        translator.builder.ret(&translator.stack);
    }
    Ok(translator.builder.finish())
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
        if self.builder.is_terminated() && self.skips(operator) {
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
                } else if !(self.scalar(operator)
                    || self.memory(operator)
                    || self.control(operator)?)
                {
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
