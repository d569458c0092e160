//! Evaluating constant expressions, to the same values that they would have at run time.

use super::checker::Checker;
use crate::lang::diagnostics::Span;
use crate::lang::tree::{
    BinaryOp, BuiltinMethod, ChainOp, ChainOpKind, Constant, Expr, Kind, LogicOp, UnaryOp,
};
use crate::lang::types::{Float, Int, Type};

impl Checker<'_> {
    /// Evaluates `expr`. The result is `None` only after an error has been reported.
    pub fn evaluate(&mut self, expr: &Expr) -> Option<Constant> {
        match &*expr.kind {
            _ if expr.ty == Type::Error => None,
            Kind::Constant(value) => Some(*value),
            Kind::OpenConstant(index) => {
                self.constants[*index].1.filter(|_| self.constants[*index].0 != Type::Error)
            }
            Kind::Unary(op, operand) => Some(match (op, self.evaluate(operand)?, expr.ty) {
                (UnaryOp::Negate, Constant::Int(value), Type::Int(ty)) => {
                    Constant::Int(ty.wrap(-value))
                }
                (UnaryOp::Not, Constant::Int(value), Type::Int(ty)) => {
                    Constant::Int(ty.wrap(!value))
                }
                (_, Constant::Float(value), _) => Constant::Float(-value),
                (_, value, _) => truth(value == truth(false)),
            }),
            Kind::Chain(head, steps) => {
                let start = (self.evaluate(head)?, head.ty);
                let apply = |(value, ty), step: &ChainOp| {
                    Some((self.evaluate_step(value, ty, step)?, step.ty))
                };
                steps.iter().try_fold(start, apply).map(|(value, _)| value)
            }
            Kind::Logic(op, operands) => {
                let decisive = truth(*op == LogicOp::Or);
                for operand in operands {
                    if self.evaluate(operand)? == decisive {
                        return Some(decisive);
                    }
                }
                Some(truth(*op == LogicOp::And))
            }
            _ => self.not_constant(expr.span),
        }
    }

    fn evaluate_step(&mut self, left: Constant, ty: Type, step: &ChainOp) -> Option<Constant> {
        let value = match (&step.kind, left) {
            (ChainOpKind::Cast, _) => cast(left, step.ty),
            (ChainOpKind::Builtin(BuiltinMethod::Len), Constant::Text(text)) => {
                Constant::Int(self.program.texts[text].len() as i128)
            }
            (ChainOpKind::Builtin(BuiltinMethod::Sqrt), Constant::Float(value)) => {
                Constant::Float(value.sqrt())
            }
            (&ChainOpKind::Binary(op, ref right), _) => match (left, self.evaluate(right)?, ty) {
                (Constant::Int(a), Constant::Int(b), _) if op.is_comparison() => compare(op, a, b),
                (Constant::Float(a), Constant::Float(b), _) if op.is_comparison() => {
                    compare(op, a, b)
                }
                (Constant::Text(a), Constant::Text(b), _) if op.is_comparison() => {
                    compare(op, &self.program.texts[a], &self.program.texts[b])
                }
                (Constant::Text(a), Constant::Text(b), _) => {
                    let joined = self.program.texts[a].clone() + &self.program.texts[b];
                    if joined.len() > LONGEST_TEXT {
                        let message = format!(
                            "a constant joined by `+` can have at most {LONGEST_TEXT} bytes"
                        );
                        self.fail(step.span, message);
                        return None;
                    }
                    Constant::Text(self.intern(&joined))
                }
                (Constant::Float(a), Constant::Float(b), _) => {
                    Constant::Float(float_arithmetic(op, a, b))
                }
                (Constant::Int(a), Constant::Int(b), ty) => {
                    let int = if let Type::Int(int) = ty { int } else { Int::U8 };
                    let value =
                        arithmetic(op, a, b, int).map_err(|message| self.fail(step.span, message));
                    Constant::Int(value.ok()?)
                }
                _ => return self.not_constant(step.span),
            },
            _ => return self.not_constant(step.span),
        };
        // An `f32` operation is computed in `f64` and then rounded. That gives the same result,
        // since `f64` has more than twice the precision.
        Some(if step.ty.is_float() { cast(value, step.ty) } else { value })
    }

    fn not_constant(&mut self, span: Span) -> Option<Constant> {
        let error = self.errors.add(span, "this cannot be evaluated before the program runs");
        error.help("a constant is made of literals, other constants, operators and casts");
        None
    }
}

/// The limit on a string constant. Without one, a few dozen constants that each double the last
/// would exhaust memory.
const LONGEST_TEXT: usize = 1 << 16;

fn truth(value: bool) -> Constant {
    Constant::Int(value.into())
}

fn compare<T: PartialOrd>(op: BinaryOp, a: T, b: T) -> Constant {
    truth(match op {
        BinaryOp::Eq => a == b,
        BinaryOp::Ne => a != b,
        BinaryOp::Lt => a < b,
        BinaryOp::Le => a <= b,
        BinaryOp::Gt => a > b,
        _ => a >= b,
    })
}

fn arithmetic(op: BinaryOp, a: i128, b: i128, int: Int) -> Result<i128, &'static str> {
    let count = b as u32 & (int.bits() - 1);
    Ok(int.wrap(match op {
        BinaryOp::Div | BinaryOp::Rem if b == 0 => return Err("this divides by zero"),
        BinaryOp::Div if a / b > int.max() => return Err("this division overflows"),
        BinaryOp::Add => a + b,
        BinaryOp::Sub => a - b,
        BinaryOp::Mul => a.wrapping_mul(b),
        BinaryOp::Div => a / b,
        BinaryOp::Rem => a % b,
        BinaryOp::And => a & b,
        BinaryOp::Or => a | b,
        BinaryOp::Xor => a ^ b,
        BinaryOp::Shl => a << count,
        _ => a >> count,
    }))
}

fn float_arithmetic(op: BinaryOp, a: f64, b: f64) -> f64 {
    match op {
        BinaryOp::Add => a + b,
        BinaryOp::Sub => a - b,
        BinaryOp::Mul => a * b,
        BinaryOp::Div => a / b,
        _ => a % b,
    }
}

fn cast(value: Constant, ty: Type) -> Constant {
    match (value, ty) {
        (Constant::Int(value), Type::Int(int)) => Constant::Int(int.wrap(value)),
        (Constant::Int(value), Type::Pointer(..)) => Constant::Int(Int::U64.wrap(value)),
        (Constant::Int(value), Type::Float(Float::F32)) => Constant::Float((value as f32).into()),
        (Constant::Int(value), Type::Float(Float::F64)) => Constant::Float(value as f64),
        (Constant::Float(value), Type::Int(int)) => {
            Constant::Int((value as i128).clamp(int.min(), int.max()))
        }
        (Constant::Float(value), Type::Float(Float::F32)) => Constant::Float((value as f32).into()),
        _ => value,
    }
}
