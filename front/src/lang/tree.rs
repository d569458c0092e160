//! The typed tree: a checked program, with every name resolved to an index.
//!
//! Like the syntax tree, it is no deeper than the nesting limit allows.

use super::diagnostics::Span;
pub use super::syntax::ast::{Attributes, BinaryOp, Bounds, LogicOp, UnaryOp};
pub use super::syntax::template::Style;
use super::types::{Type, Types};

#[derive(Default)]
pub struct Program {
    pub types: Types,
    pub structs: Vec<Struct>,
    /// The methods of all traits.
    pub methods: Vec<Method>,
    pub statics: Vec<Static>,
    pub functions: Vec<Function>,
    /// The string literals, each once.
    pub texts: Vec<String>,
    pub main: Option<usize>,
    /// The function that makes the objects which statics hold at first.
    pub start: Option<usize>,
    pub has_slices: bool,
    /// The functions that are passed as values, for C to call.
    pub callbacks: std::collections::BTreeSet<usize>,
}

#[derive(Default)]
pub struct Struct {
    pub fields: Vec<(String, Type)>,
    /// Each trait method, and the function that implements it here.
    pub implementations: Vec<(usize, usize)>,
}

pub struct Method {
    pub name: String,
    pub signature: Signature,
}

pub struct Static {
    pub ty: Type,
    pub mutable: bool,
    pub value: Constant,
}

pub struct Function {
    /// `main`, or `Point::norm`.
    pub name: String,
    pub span: Span,
    pub signature: Signature,
    pub attributes: Attributes,
    /// Whether C may be its caller.
    pub is_extern: bool,
    /// A native function has none.
    pub body: Option<Body>,
}

#[derive(Clone, PartialEq)]
pub struct Signature {
    /// Whether the first parameter is `self`.
    pub is_method: bool,
    pub params: Vec<Type>,
    pub result: Type,
}

pub struct Body {
    /// The parameters, then the other variables.
    pub locals: Vec<Type>,
    pub value: Expr,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Constant {
    /// An integer within its type's range, or a `bool` as 0 or 1.
    Int(i128),
    /// An `f64`, or an `f32` widened.
    Float(f64),
    Text(usize),
    None,
}

pub struct Expr {
    pub kind: Box<Kind>,
    pub ty: Type,
    pub span: Span,
}

pub enum Kind {
    Unit,
    Constant(Constant),
    /// Only while checking: a float literal before its width is known.
    OpenFloat {
        wide: f64,
        narrow: f32,
    },
    /// Only while checking: a `const` that has not been evaluated yet.
    OpenConstant(usize),
    Local(usize),
    Static(usize),
    Call(usize, Vec<Expr>),
    Callback(usize),
    /// A runtime service that takes no arguments.
    Service(tare_ir::Builtin),
    BlackBox(Expr),
    Some(Expr),
    /// With what runs if it fails: a `Print`, for its message.
    Assert(Expr, Option<Expr>),
    /// The arguments, which are all evaluated first, and what to print.
    Print(Sink, Vec<Expr>, Vec<Printed>),
    /// A struct, and each field's index and value in the order written.
    New(usize, Vec<(usize, Expr)>),
    Array(Vec<Expr>),
    Repeat {
        element: Expr,
        count: Expr,
    },
    Unary(UnaryOp, Expr),
    Chain(Expr, Vec<ChainOp>),
    Logic(LogicOp, Vec<Expr>),
    /// With an operator and its place for `+=` and the like.
    Assign(Place, Option<(BinaryOp, Span)>, Expr),
    Block(Vec<Statement>, Option<Expr>),
    If(Vec<(Condition, Expr)>, Option<Expr>),
    Match(Expr, Vec<Arm>),
    Loop(LoopHeader, Expr),
    /// Loops are counted from the function's outermost one around here.
    Break(usize, Expr),
    Continue(usize),
    Return(Expr),
}

/// What becomes of formatted text.
#[derive(Clone, Copy, PartialEq)]
pub enum Sink {
    Console,
    Text,
    Panic,
    Assertion,
}

pub enum Printed {
    Text(usize),
    Argument(usize, Shown),
}

/// How a value becomes text.
#[derive(Clone, Copy)]
pub enum Shown {
    As(Style),
    /// The texts for `true` and `false`.
    Bool([usize; 2]),
}

/// What is done to the value so far in a chain; `ty` is the result's.
pub struct ChainOp {
    pub kind: ChainOpKind,
    pub ty: Type,
    pub span: Span,
}

pub enum ChainOpKind {
    Binary(BinaryOp, Expr),
    Cast,
    Field(usize),
    Index(Expr),
    Slice(Bounds<Expr>),
    Dereference,
    /// `pointer.add(count)`.
    Offset(Expr),
    RotateLeft(Expr),
    RotateRight(Expr),
    ToString(Shown),
    Call(Callee, Vec<Expr>),
    Min(Expr),
    Max(Expr),
    Builtin(BuiltinMethod),
}

#[derive(Clone, Copy)]
pub enum Callee {
    Function(usize),
    Virtual(usize),
}

/// The built-in methods that take no argument.
#[derive(Clone, Copy)]
pub enum BuiltinMethod {
    Len,
    ParseI64,
    Sqrt,
    Abs,
    Floor,
    Ceil,
    Unwrap,
    IsSome,
    /// Also `is_null`.
    IsNone,
    CountOnes,
    CountZeros,
    LeadingZeros,
    TrailingZeros,
    /// `to_bits` and `from_bits`.
    Reinterpret,
    AsBytes,
    ToVec,
    FromUtf8,
    FromUtf8Lossy,
}

pub struct Place {
    pub kind: PlaceKind,
    pub ty: Type,
    pub span: Span,
}

pub enum PlaceKind {
    Local(usize),
    Static(usize),
    Field(Expr, usize),
    Element(Expr, Expr),
    Pointee(Expr),
}

pub enum Statement {
    Let { pattern: Pattern, value: Expr, otherwise: Option<Expr> },
    Run(Expr),
}

/// A `bool`, or a value and the pattern that it must match.
pub struct Condition {
    pub value: Expr,
    pub pattern: Option<Pattern>,
}

pub struct Arm {
    pub span: Span,
    pub pattern: Pattern,
    pub guard: Option<Expr>,
    pub body: Expr,
}

pub enum LoopHeader {
    Forever,
    While(Condition),
    Each { local: usize, sequence: Expr },
    Count { local: usize, range: Range },
}

pub struct Range {
    pub start: Expr,
    pub end: Expr,
    pub inclusive: bool,
    pub reversed: bool,
    pub step: Option<Expr>,
}

pub enum Pattern {
    Any,
    Bind(usize),
    /// Both ends are included.
    Range(i128, i128),
    Text(usize),
    None,
    Some(Box<Pattern>),
    /// Of patterns that bind nothing and are not `Or`s themselves.
    Or(Vec<Pattern>),
}

impl Pattern {
    /// The patterns of which one must match.
    pub fn choices(&self) -> &[Pattern] {
        if let Self::Or(choices) = self { choices } else { std::slice::from_ref(self) }
    }
}

impl Expr {
    pub fn new(kind: Kind, ty: Type, span: Span) -> Self {
        Self { kind: Box::new(kind), ty, span }
    }

    /// This expression followed by `step`.
    pub fn then(mut self, step: ChainOp) -> Self {
        let (ty, span) = (step.ty, self.span.to(step.span));
        if let Kind::Chain(_, steps) = &mut *self.kind {
            steps.push(step);
            return Self { ty, span, ..self };
        }
        Self::new(Kind::Chain(self, vec![step]), ty, span)
    }
}
