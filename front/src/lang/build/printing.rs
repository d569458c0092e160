//! `print!`: a call of the runtime for each piece.

use tare_ir::{self as ir, Builtin, Node, Op};

use super::function::FunctionBuilder;
use crate::lang::diagnostics::Span;
use crate::lang::tree::{Constant, Expr, Printed, Style};
use crate::lang::types::{Float, Int, Type};

impl FunctionBuilder<'_> {
    pub fn print(&mut self, args: &[Expr], pieces: &[Printed], span: Span) -> Node {
        let values: Vec<_> = args.iter().map(|arg| self.expr(arg)).collect();
        self.graph.at(span.start);
        for piece in pieces {
            let (value, ty, style) = match *piece {
                Printed::Argument(index, style) => (values[index], args[index].ty, style),
                Printed::Text(text) => {
                    (self.constant(Constant::Text(text), Type::Str), Type::Str, Style::Plain)
                }
                Printed::Bool(index, texts) => {
                    let [yes, no] =
                        texts.map(|text| self.constant(Constant::Text(text), Type::Str));
                    (self.select(values[index], yes, no), Type::Str, Style::Plain)
                }
            };
            self.print_value(value, ty, style);
        }
        self.nothing
    }

    fn print_value(&mut self, value: Node, ty: Type, style: Style) {
        let (builtin, inputs) = match ty {
            Type::Str => (Builtin::PrintText, vec![value]),
            Type::Float(float) => {
                let digits = if let Style::Decimals(digits) = style { digits.into() } else { -1 };
                let builtin =
                    if float == Float::F32 { Builtin::PrintF32 } else { Builtin::PrintF64 };
                (builtin, vec![value, self.graph.int(ir::Type::I32, digits)])
            }
            _ if style == Style::Hex => {
                let unsigned = if ty == Type::Int(Int::I32) { Type::Int(Int::U32) } else { ty };
                (Builtin::PrintHex, vec![self.cast(value, unsigned, Type::I64)])
            }
            _ if ty.is_signed() => (Builtin::PrintSigned, vec![self.cast(value, ty, Type::I64)]),
            _ => (Builtin::PrintUnsigned, vec![self.cast(value, ty, Type::I64)]),
        };
        self.graph.emit(Op::Builtin(builtin), ir::Type::None, &inputs);
    }
}
