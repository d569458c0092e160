//! The abstract syntax tree.
//!
//! A sequence of binary operators, method calls or `else if`s is stored as a flat list rather than
//! as nested nodes. The depth of a tree is therefore bounded by the parser's nesting limit, and
//! later phases can recurse on it without overflowing the stack.

use tare_ir::module::InlineHint;

pub(in crate::lang) use crate::lang::diagnostics::Name;
use crate::lang::diagnostics::Span;
use crate::lang::types::{Float, Int};

#[derive(Default)]
pub struct File<'s> {
    pub structs: Vec<Struct<'s>>,
    pub traits: Vec<Trait<'s>>,
    pub impls: Vec<Impl<'s>>,
    pub functions: Vec<Function<'s>>,
    pub constants: Vec<Definition<'s>>,
    pub statics: Vec<Definition<'s>>,
}

pub struct Struct<'s> {
    pub name: Name<'s>,
    pub fields: Vec<(Name<'s>, Type<'s>)>,
}

pub struct Trait<'s> {
    pub name: Name<'s>,
    pub methods: Vec<Function<'s>>,
}

pub struct Impl<'s> {
    pub implemented: Option<Name<'s>>,
    pub owner: Name<'s>,
    pub functions: Vec<Function<'s>>,
}

/// A `const` or a `static`.
pub struct Definition<'s> {
    pub name: Name<'s>,
    pub mutable: bool,
    pub ty: Type<'s>,
    pub value: Expr<'s>,
}

pub struct Function<'s> {
    pub name: Name<'s>,
    pub attributes: Attributes,
    /// Whether it uses C's calling convention. With a body it is a callback that C may call, and
    /// without one it declares a C function.
    pub is_extern: bool,
    pub receiver: Option<Binding<'s>>,
    pub params: Vec<(Binding<'s>, Type<'s>)>,
    pub result: Option<Type<'s>>,
    pub body: Option<Block<'s>>,
}

impl Function<'_> {
    pub fn is_native(&self) -> bool {
        self.is_extern && self.body.is_none()
    }
}

#[derive(Clone, Default)]
pub struct Attributes {
    pub inline: Option<InlineHint>,
    pub bench: bool,
    pub library: Option<String>,
    pub symbol: Option<String>,
}

/// The declaration of a variable. `_` declares one that no code can refer to.
#[derive(Clone, Copy)]
pub struct Binding<'s> {
    pub name: Name<'s>,
    pub mutable: bool,
}

pub struct Type<'s> {
    pub kind: TypeKind<'s>,
    pub span: Span,
}

pub enum TypeKind<'s> {
    Unit,
    Named(Name<'s>),
    Dyn(Name<'s>),
    Array(Box<Type<'s>>),
    Option(Box<Type<'s>>),
    /// `&[T]` or `&mut [T]`. Here and in a pointer type, the flag says whether it is `mut`.
    Slice(Box<Type<'s>>, bool),
    Pointer(Box<Type<'s>>, bool),
    Callback(Vec<Type<'s>>, Option<Box<Type<'s>>>),
}

pub struct Block<'s> {
    pub statements: Vec<Statement<'s>>,
    pub tail: Option<Box<Expr<'s>>>,
    pub span: Span,
}

pub enum Statement<'s> {
    Let(Box<Let<'s>>),
    /// An expression followed by a semicolon, whose value is discarded.
    Discard(Expr<'s>),
    /// A block, `if`, `match` or loop with no semicolon, which must have no value.
    Bare(Expr<'s>),
}

pub struct Let<'s> {
    pub pattern: Pattern<'s>,
    pub ty: Option<Type<'s>>,
    pub value: Expr<'s>,
    pub otherwise: Option<Block<'s>>,
}

pub struct Expr<'s> {
    pub kind: Box<ExprKind<'s>>,
    pub span: Span,
}

pub enum ExprKind<'s> {
    Unit,
    Literal(Literal),
    Path(Path<'s>),
    Call(Path<'s>, Vec<Expr<'s>>),
    Macro(Name<'s>, Vec<Expr<'s>>),
    Struct(Name<'s>, Vec<(Name<'s>, Expr<'s>)>),
    Array(Vec<Expr<'s>>),
    Repeat {
        element: Expr<'s>,
        count: Expr<'s>,
    },
    Unary(UnaryOp, Expr<'s>),
    /// `&value`, or `&mut value`.
    Borrow(Expr<'s>, bool),
    Dereference(Expr<'s>),
    /// An operand followed by operators, casts, method calls, fields and indices, which apply from
    /// left to right.
    Chain(Expr<'s>, Vec<Link<'s>>),
    Logic(LogicOp, Vec<Expr<'s>>),
    Range {
        start: Expr<'s>,
        end: Expr<'s>,
        inclusive: bool,
    },
    Assign {
        place: Expr<'s>,
        op: Option<BinaryOp>,
        op_span: Span,
        value: Expr<'s>,
    },
    Block(Block<'s>),
    If(Vec<(Condition<'s>, Block<'s>)>, Option<Block<'s>>),
    Match(Expr<'s>, Vec<Arm<'s>>),
    Loop {
        label: Option<Name<'s>>,
        header: LoopHeader<'s>,
        body: Block<'s>,
    },
    Break(Option<Name<'s>>, Option<Expr<'s>>),
    Continue(Option<Name<'s>>),
    Return(Option<Expr<'s>>),
}

#[derive(Clone)]
pub enum Literal {
    Bool(bool),
    Int { value: i128, suffix: Option<Int> },
    Float { wide: f64, narrow: f32, suffix: Option<Float> },
    Text(String),
}

/// `name` or `Owner::name`.
#[derive(Clone, Copy)]
pub struct Path<'s> {
    pub owner: Option<Name<'s>>,
    pub name: Name<'s>,
}

pub struct Link<'s> {
    pub kind: LinkKind<'s>,
    /// The position of the operator, the name or the brackets, for errors and traps.
    pub span: Span,
}

pub enum LinkKind<'s> {
    Binary(BinaryOp, Expr<'s>),
    Cast(Type<'s>),
    Field(Name<'s>),
    Index(Expr<'s>),
    Slice(Bounds<Expr<'s>>),
    Method(Name<'s>, Vec<Expr<'s>>),
}

/// `start..end` or `start..=end`, between brackets.
pub struct Bounds<E> {
    pub start: Option<E>,
    pub end: Option<E>,
    pub inclusive: bool,
}

/// `value`, or `let pattern = value`.
pub struct Condition<'s> {
    pub pattern: Option<Pattern<'s>>,
    pub value: Expr<'s>,
}

pub struct Arm<'s> {
    pub pattern: Pattern<'s>,
    pub guard: Option<Expr<'s>>,
    pub body: Expr<'s>,
}

pub enum LoopHeader<'s> {
    Forever,
    While(Condition<'s>),
    For(Binding<'s>, Expr<'s>),
}

pub struct Pattern<'s> {
    pub kind: PatternKind<'s>,
    pub span: Span,
}

pub enum PatternKind<'s> {
    /// A bare name. The type checker decides whether it is a new variable, `_`, `None` or a
    /// constant.
    Name(Binding<'s>),
    Value(Expr<'s>),
    Range {
        start: Option<Expr<'s>>,
        end: Option<Expr<'s>>,
        inclusive: bool,
    },
    Some(Box<Pattern<'s>>),
    Or(Vec<Pattern<'s>>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum UnaryOp {
    Negate,
    Not,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LogicOp {
    And,
    Or,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    And,
    Or,
    Xor,
    Shl,
    Shr,
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

impl BinaryOp {
    /// Each operator's symbol and how tightly it binds.
    #[rustfmt::skip]
    const TABLE: [(Self, &str, u8); 16] = [
        (Self::Add, "+", 6), (Self::Sub, "-", 6),
        (Self::Mul, "*", 7), (Self::Div, "/", 7), (Self::Rem, "%", 7),
        (Self::And, "&", 4), (Self::Or, "|", 2), (Self::Xor, "^", 3),
        (Self::Shl, "<<", 5), (Self::Shr, ">>", 5),
        (Self::Eq, "==", 1), (Self::Ne, "!=", 1),
        (Self::Lt, "<", 1), (Self::Le, "<=", 1), (Self::Gt, ">", 1), (Self::Ge, ">=", 1),
    ];

    pub fn from_symbol(symbol: &str) -> Option<Self> {
        Self::TABLE.iter().find(|row| row.1 == symbol).map(|row| row.0)
    }

    pub fn symbol(self) -> &'static str {
        Self::TABLE[self as usize].1
    }

    pub fn precedence(self) -> u8 {
        Self::TABLE[self as usize].2
    }

    pub fn is_comparison(self) -> bool {
        self.precedence() == Self::Eq.precedence()
    }

    pub fn is_shift(self) -> bool {
        matches!(self, Self::Shl | Self::Shr)
    }
}

impl<'s> Expr<'s> {
    pub fn new(kind: ExprKind<'s>, span: Span) -> Self {
        Self { kind: Box::new(kind), span }
    }

    /// Appends `link` to this expression, which becomes a chain if it is not one. The result ends
    /// at `end`.
    pub fn linked(mut self, link: Link<'s>, end: Span) -> Self {
        let span = self.span.to(end);
        if let ExprKind::Chain(_, links) = &mut *self.kind {
            links.push(link);
            return Self { span, ..self };
        }
        Self::new(ExprKind::Chain(self, vec![link]), span)
    }
}
