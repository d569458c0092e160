//! `print!`, `format!` and `panic!`: a call of the runtime for each piece.

use tare_ir::{self as ir, Builtin, Node};

use super::function::FunctionBuilder;
use crate::lang::diagnostics::Span;
use crate::lang::tree::{Constant, Expr, Printed, Shown, Sink, Style};
use crate::lang::types::{Float, Int, Type};

impl FunctionBuilder<'_> {
    pub fn print(&mut self, sink: Sink, args: &[Expr], pieces: &[Printed], span: Span) -> Node {
        let values: Vec<_> = args.iter().map(|arg| self.expr(arg)).collect();
        self.graph.at(span.start);
        self.printing_to(sink, |builder| {
            for piece in pieces {
                match *piece {
                    Printed::Argument(index, shown) => {
                        builder.show(values[index], args[index].ty, shown)
                    }
                    Printed::Text(text) => {
                        let text = builder.constant(Constant::Text(text), Type::Str);
                        builder.print_value(text, Type::Str, Style::Plain)
                    }
                }
            }
        })
    }

    pub fn as_text(&mut self, value: Node, ty: Type, shown: Shown) -> Node {
        if ty == Type::Str {
            value
        } else {
            self.printing_to(Sink::Text, |builder| builder.show(value, ty, shown))
        }
    }

    fn printing_to(&mut self, sink: Sink, print: impl FnOnce(&mut Self)) -> Node {
        if sink != Sink::Console {
            self.builtin(Builtin::BeginText, &[]);
        }
        print(self);
        let fail = match sink {
            Sink::Console => return self.nothing,
            Sink::Text => {
                return self.builtin(Builtin::EndText, &[]);
            }
            Sink::Panic => Builtin::Panic,
            Sink::Assertion => Builtin::FailAssertion,
        };
        self.builtin(fail, &[]);
        self.graph.trap(ir::TrapKind::Unreachable);
        self.nothing
    }

    fn show(&mut self, value: Node, ty: Type, shown: Shown) {
        match shown {
            Shown::As(style) => self.print_value(value, ty, style),
            Shown::Bool(texts) => {
                let [yes, no] = texts.map(|text| self.constant(Constant::Text(text), Type::Str));
                let text = self.select(value, yes, no);
                self.print_value(text, Type::Str, Style::Plain)
            }
        }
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
        self.builtin(builtin, &inputs);
    }
}
