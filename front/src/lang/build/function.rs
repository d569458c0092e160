//! Building one function's graph: the dispatch over expressions, chains and calls.
//!
//! Code after `return` or `break` is built like any other, into blocks that nothing reaches and
//! that the builder drops.

use tare_ir::module::BodySource;
use tare_ir::{
    self as ir, Builder, Builtin, EntityRef, FuncId, Graph, IntOp, Module, Node, Op, Variable,
};

use super::declarations::{bits, value_type};
use crate::lang::diagnostics::Span;
use crate::lang::tree::{
    BuiltinMethod, Callee, ChainOp, ChainOpKind, Constant, Expr, Kind, Program,
};
use crate::lang::types::Type;

impl BodySource for Program {
    fn build(&self, module: &Module, id: FuncId) -> Graph {
        let function = &self.functions[id.index()];
        let body = function.body.as_ref().expect("only a defined function is built");
        let params = module.signature(id).params();
        let mut graph = Builder::new(id, params);
        graph.at(function.span.start);
        let nothing = graph.int(ir::Type::I32, 0);
        let types = body.locals.iter().map(|&ty| value_type(ty));
        let locals = types.map(|ty| (ty != ir::Type::None).then(|| graph.declare(ty))).collect();
        let result = function.signature.result;
        let mut builder = FunctionBuilder {
            program: self,
            module,
            graph,
            locals,
            loops: Vec::new(),
            result,
            nothing,
        };
        for index in 0..params.len() {
            let param = builder.graph.param(index);
            let param =
                if function.is_extern { builder.cleaned(param, body.locals[index]) } else { param };
            builder.set_local(index, param);
        }
        let value = builder.expr(&body.value);
        builder.graph.at(body.value.span.end - 1);
        builder.return_value(value);
        builder.graph.finish()
    }

    fn start(&self, id: FuncId) -> u32 {
        let function = &self.functions[id.index()];
        function.body.as_ref().map_or(0, |_| function.span.start)
    }
}

pub struct FunctionBuilder<'a> {
    pub program: &'a Program,
    pub module: &'a Module,
    pub graph: Builder,
    /// A variable of type `()` has none.
    locals: Vec<Option<Variable>>,
    /// Outermost first.
    pub loops: Vec<Exits>,
    result: Type,
    /// Stands for the value of an expression that has none.
    pub nothing: Node,
}

/// Where `break` and `continue` lead.
#[derive(Clone, Copy)]
pub struct Exits {
    pub after: ir::Block,
    pub next: ir::Block,
}

impl FunctionBuilder<'_> {
    pub fn expr(&mut self, expr: &Expr) -> Node {
        let (ty, span) = (expr.ty, expr.span);
        match &*expr.kind {
            Kind::Unit => self.nothing,
            Kind::Constant(constant) => self.constant(*constant, ty),
            Kind::OpenFloat { .. } | Kind::OpenConstant(_) => {
                unreachable!("the checker gives these their values")
            }
            Kind::Local(local) => self.local(*local),
            Kind::Static(index) => self.emit(span, Op::GlobalGet(EntityRef::new(*index)), ty, &[]),
            Kind::Call(function, args) => {
                self.call(Callee::Function(*function), Vec::new(), args, ty, span)
            }
            Kind::Callback(function) => self.callback(*function, span),
            Kind::Service(builtin) => self.emit(span, Op::Builtin(*builtin), ty, &[]),
            Kind::BlackBox(value) => self.black_box(value, span),
            Kind::Some(value) => self.expr(value),
            Kind::Assert(condition, message) => self.assert(condition, message.as_ref(), span),
            Kind::Print(sink, args, printed) => self.print(*sink, args, printed, span),
            Kind::New(structure, fields) => self.new_struct(*structure, fields, span),
            Kind::Array(elements) => self.array(elements, ty, span),
            Kind::Repeat { element, count } => self.repeat(element, count, ty, span),
            Kind::Unary(op, operand) => self.unary(*op, operand, span),
            Kind::Chain(head, steps) => self.chain(head, steps),
            Kind::Logic(..) => self.logic_value(expr),
            Kind::Assign(place, op, value) => self.assign(place, *op, value),
            Kind::Block(statements, tail) => self.block(statements, tail.as_ref()),
            Kind::If(branches, otherwise) => self.if_chain(branches, otherwise.as_ref(), ty),
            Kind::Match(value, arms) => self.match_arms(value, arms, ty),
            Kind::Loop(header, body) => self.any_loop(header, body, ty, span),
            Kind::Break(target, value) => self.break_loop(*target, value),
            Kind::Continue(target) => self.continue_loop(*target),
            Kind::Return(value) => {
                let value = self.expr(value);
                self.graph.at(span.start);
                self.return_value(value)
            }
        }
    }

    /// Adds a node that comes from `span`.
    pub fn emit(&mut self, span: Span, op: Op, ty: Type, inputs: &[Node]) -> Node {
        self.graph.at(span.start);
        self.graph.emit(op, value_type(ty), inputs)
    }

    /// Adds a call of a runtime service, at the current position.
    pub fn builtin(&mut self, builtin: Builtin, inputs: &[Node]) -> Node {
        self.graph.emit(Op::Builtin(builtin), builtin.signature().1, inputs)
    }

    pub fn constant(&mut self, constant: Constant, ty: Type) -> Node {
        let ty = value_type(ty);
        match constant {
            Constant::Text(text) => self.graph.emit(Op::Text(EntityRef::new(text)), ty, &[]),
            _ => self.graph.constant(ty, bits(constant, ty)),
        }
    }

    pub fn local(&mut self, local: usize) -> Node {
        self.locals[local].map_or(self.nothing, |variable| self.graph.get(variable))
    }

    pub fn set_local(&mut self, local: usize, value: Node) {
        if let Some(variable) = self.locals[local] {
            self.graph.set(variable, value);
        }
    }

    fn return_value(&mut self, value: Node) -> Node {
        self.graph.ret(&[value][usize::from(self.result == Type::Unit)..]);
        self.nothing
    }

    fn black_box(&mut self, expr: &Expr, span: Span) -> Node {
        let value = self.expr(expr);
        if value_type(expr.ty) == ir::Type::None {
            value
        } else {
            let is_number = matches!(expr.ty, Type::Bool | Type::Int(_) | Type::Float(_));
            self.emit(span, if is_number { Op::Hide } else { Op::BlackBox }, expr.ty, &[value])
        }
    }

    fn chain(&mut self, head: &Expr, steps: &[ChainOp]) -> Node {
        let (mut value, mut ty) = (self.expr(head), head.ty);
        for step in steps {
            (value, ty) = (self.step(value, ty, step), step.ty);
        }
        value
    }

    fn step(&mut self, value: Node, ty: Type, step: &ChainOp) -> Node {
        let span = step.span;
        self.graph.at(span.start);
        match &step.kind {
            ChainOpKind::Binary(op, right) => self.binary(*op, value, ty, right, span),
            ChainOpKind::Cast => self.cast(value, ty, step.ty),
            ChainOpKind::Field(field) => {
                self.emit(span, Op::GetField(self.field(ty, *field)), step.ty, &[value])
            }
            ChainOpKind::Index(index) => self.element(value, ty, index, span),
            ChainOpKind::Slice(bounds) => self.slice(value, ty, bounds, span),
            ChainOpKind::Dereference => self.peek(value, step.ty, span),
            ChainOpKind::Offset(count) => self.offset(value, ty, count, span),
            ChainOpKind::RotateLeft(count) => self.rotate(IntOp::Rotl, value, ty, count, span),
            ChainOpKind::RotateRight(count) => self.rotate(IntOp::Rotr, value, ty, count, span),
            ChainOpKind::ToString(shown) => self.as_text(value, ty, *shown),
            ChainOpKind::Call(callee, args) => self.call(*callee, vec![value], args, step.ty, span),
            ChainOpKind::Min(other) | ChainOpKind::Max(other) => {
                let other = self.expr(other);
                self.graph.at(span.start);
                self.extreme(matches!(step.kind, ChainOpKind::Min(_)), value, other, ty)
            }
            ChainOpKind::Builtin(method) => self.builtin_method(*method, value, ty, step),
        }
    }

    fn builtin_method(
        &mut self,
        method: BuiltinMethod,
        value: Node,
        receiver: Type,
        step: &ChainOp,
    ) -> Node {
        let (ty, span) = (step.ty, step.span);
        // A receiver that never comes, as in `f64::from_bits(return)`, has no parts.
        if receiver == Type::Never {
            return self.nothing;
        }
        let view = receiver.is_sequence().then(|| self.view(value, receiver, span));
        let view = || view.expect("the checker saw a sequence");
        let op = match method {
            BuiltinMethod::Len => return view().len,
            BuiltinMethod::AsBytes => return self.new_slice(view()),
            BuiltinMethod::ToVec => return self.copy_of(view(), self.element_type(ty)),
            BuiltinMethod::FromUtf8 => return self.text_if_valid(view()),
            BuiltinMethod::FromUtf8Lossy => return self.on_bytes(Builtin::TextFrom, view()),
            BuiltinMethod::Reinterpret => Op::Convert(ir::Conversion::Reinterpret),
            BuiltinMethod::CountOnes
            | BuiltinMethod::CountZeros
            | BuiltinMethod::LeadingZeros
            | BuiltinMethod::TrailingZeros => {
                return self.count_bits(method, value, receiver);
            }
            BuiltinMethod::ParseI64 => Op::Builtin(Builtin::ParseI64),
            BuiltinMethod::Unwrap => Op::Unwrap,
            BuiltinMethod::Sqrt => Op::Float(ir::FloatOp::Sqrt),
            BuiltinMethod::Floor => Op::Float(ir::FloatOp::Floor),
            BuiltinMethod::Ceil => Op::Float(ir::FloatOp::Ceil),
            BuiltinMethod::Abs if ty.is_float() => Op::Float(ir::FloatOp::Abs),
            BuiltinMethod::Abs => return self.integer_abs(value),
            BuiltinMethod::IsSome => return self.compare_with(ir::Cond::Ne, value, 0),
            BuiltinMethod::IsNone => return self.compare_with(ir::Cond::Eq, value, 0),
        };
        self.emit(span, op, ty, &[value])
    }

    fn call(
        &mut self,
        callee: Callee,
        mut inputs: Vec<Node>,
        args: &[Expr],
        ty: Type,
        span: Span,
    ) -> Node {
        for arg in args {
            inputs.push(self.expr(arg));
        }
        let (callee, is_native) = match callee {
            Callee::Function(index) => (
                ir::Callee::Direct(FuncId::new(index)),
                self.program.functions[index].body.is_none(),
            ),
            Callee::Virtual(method) => (ir::Callee::Virtual(EntityRef::new(method)), false),
        };
        let result = self.emit(span, Op::Call(callee, ir::CallMode::Plain), ty, &inputs);
        if is_native { self.cleaned(result, ty) } else { result }
    }
}
