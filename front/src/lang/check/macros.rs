//! Checking the macros, which all format text.

use super::checker::{Checker, invalid};
use crate::lang::diagnostics::{Span, counted};
use crate::lang::syntax::ast::{self, ExprKind, Literal, Name, Path};
use crate::lang::syntax::template::{self, Argument, Piece};
use crate::lang::tree::{Expr, Kind, Printed, Shown, Sink, Style};
use crate::lang::types::Type;

impl<'a> Checker<'a> {
    pub fn macro_call(&mut self, name: Name, args: &[ast::Expr<'a>], span: Span) -> Expr {
        match (name.text, args) {
            ("println", []) => self.print(Sink::Console, "\n", span, args),
            ("panic", []) => self.print(Sink::Panic, "explicit panic", span, args),
            ("print", _) => self.formatted(Sink::Console, args, "", span),
            ("println", _) => self.formatted(Sink::Console, args, "\n", span),
            ("format", _) => self.formatted(Sink::Text, args, "", span),
            ("panic", _) => self.formatted(Sink::Panic, args, "", span),
            ("assert", [condition, message @ ..]) => {
                let condition = self.expr(condition, Some(Type::Bool));
                let message = (!message.is_empty())
                    .then(|| self.formatted(Sink::Assertion, message, "", span));
                Expr::new(Kind::Assert(condition, message), Type::Unit, span)
            }
            ("assert", []) => {
                self.fail(name.span, "`assert!` takes a condition, and then may take a message")
            }
            (unknown, _) => {
                let error = self.errors.add(name.span, format!("cannot find macro `{unknown}!`"));
                error
                    .help("the macros are `print!`, `println!`, `format!`, `panic!` and `assert!`");
                invalid(span)
            }
        }
    }

    fn formatted(&mut self, sink: Sink, args: &[ast::Expr<'a>], end: &str, span: Span) -> Expr {
        match args {
            [first, args @ ..] if let ExprKind::Literal(Literal::Text(text)) = &*first.kind => {
                Expr { span, ..self.print(sink, &format!("{text}{end}"), first.span, args) }
            }
            _ => self.fail(span, "the format must be a string literal, such as \"{}\""),
        }
    }

    fn print(&mut self, sink: Sink, template: &str, span: Span, args: &[ast::Expr<'a>]) -> Expr {
        let (names, mut values): (Vec<_>, Vec<_>) =
            args.iter().map(named).map(|(name, value)| (name, self.value(value))).unzip();
        let pieces = match template::parse(template) {
            Ok(pieces) => pieces,
            Err(message) => return self.fail(span, message),
        };
        let mut used = vec![false; args.len()];
        let mut printed = Vec::new();
        for piece in pieces {
            let (index, style) = match piece {
                Piece::Text(text) => {
                    printed.extend((!text.is_empty()).then(|| Printed::Text(self.intern(&text))));
                    continue;
                }
                Piece::Hole(Argument::Position(index), _) if index >= args.len() => {
                    let given = counted(args.len(), "value");
                    let message =
                        format!("the format string has more holes than the {given} after it");
                    return self.fail(span, message);
                }
                Piece::Hole(Argument::Position(index), style) => {
                    used[index] = true;
                    (index, style)
                }
                Piece::Hole(Argument::Name(text), style)
                    if let Some(index) = names.iter().position(|&name| name == Some(text)) =>
                {
                    used[index] = true;
                    (index, style)
                }
                Piece::Hole(Argument::Name(text), style) => {
                    values.push(self.path(&Path { owner: None, name: Name { text, span } }, span));
                    (values.len() - 1, style)
                }
            };
            printed.push(Printed::Argument(index, self.shown(&values[index], style)));
        }
        for (arg, _) in args.iter().zip(used).filter(|(_, used)| !used) {
            self.fail(arg.span, "the format string has no `{}` for this value");
        }
        let ty = match sink {
            Sink::Console => Type::Unit,
            Sink::Text => Type::Str,
            Sink::Panic | Sink::Assertion => Type::Never,
        };
        Expr::new(Kind::Print(sink, values, printed), ty, span)
    }

    pub fn shown(&mut self, value: &Expr, style: Style) -> Shown {
        let ty = value.ty;
        let (printable, rule) = match style {
            Style::Plain => (
                ty.is_number() || matches!(ty, Type::Bool | Type::Str),
                "`{}` prints a number, a `bool` or a `str`",
            ),
            Style::Hex => (ty.is_integer(), "`{:x}` prints an integer"),
            Style::Decimals(_) => (ty.is_float(), "`{:.N}` prints a float"),
        };
        if !printable {
            self.reject(value.span, &format!("{rule}, but this is"), ty);
        }
        match ty {
            Type::Bool => Shown::Bool(["true", "false"].map(|text| self.intern(text))),
            _ => Shown::As(style),
        }
    }
}

/// Splits a named argument, `name = value`. Any other argument is returned without a name.
fn named<'e, 'a>(arg: &'e ast::Expr<'a>) -> (Option<&'a str>, &'e ast::Expr<'a>) {
    match &*arg.kind {
        ExprKind::Assign { place, op: None, value, .. }
            if let ExprKind::Path(Path { owner: None, name }) = &*place.kind =>
        {
            (Some(name.text), value)
        }
        _ => (None, arg),
    }
}
