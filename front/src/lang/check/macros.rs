//! Checking `print!`, `println!` and `assert!`.

use super::checker::{Checker, invalid};
use crate::lang::diagnostics::{Span, counted};
use crate::lang::syntax::ast::{self, ExprKind, Literal, Name, Path};
use crate::lang::syntax::template::{self, Argument, Piece};
use crate::lang::tree::{Expr, Kind, Printed, Style};
use crate::lang::types::Type;

impl<'a> Checker<'a> {
    pub fn macro_call(&mut self, name: Name, args: &[ast::Expr<'a>], span: Span) -> Expr {
        let kind = match (name.text, args) {
            ("println", []) => Some(self.print("\n", span, args)),
            ("print" | "println", [first, args @ ..])
                if let ExprKind::Literal(Literal::Text(text)) = &*first.kind =>
            {
                let end = if name.text == "println" { "\n" } else { "" };
                Some(self.print(&format!("{text}{end}"), first.span, args))
            }
            ("print" | "println", _) => {
                return self
                    .fail(span, "the first argument must be a string literal, such as \"{}\"");
            }
            ("assert", _) => self
                .count_arguments(name, args, 1)
                .then(|| Kind::Assert(self.expr(&args[0], Some(Type::Bool)))),
            (unknown, _) => {
                let error = self.errors.add(name.span, format!("cannot find macro `{unknown}!`"));
                error.help("the macros are `print!`, `println!` and `assert!`");
                None
            }
        };
        kind.map_or_else(|| invalid(span), |kind| Expr::new(kind, Type::Unit, span))
    }

    fn print(&mut self, template: &str, span: Span, args: &[ast::Expr<'a>]) -> Kind {
        let mut values: Vec<_> = args.iter().map(|arg| self.value(arg)).collect();
        let pieces = match template::parse(template) {
            Ok(pieces) => pieces,
            Err(message) => return *self.fail(span, message).kind,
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
                    return *self.fail(span, message).kind;
                }
                Piece::Hole(Argument::Position(index), style) => {
                    used[index] = true;
                    (index, style)
                }
                Piece::Hole(Argument::Name(text), style) => {
                    values.push(self.path(&Path { owner: None, name: Name { text, span } }, span));
                    (values.len() - 1, style)
                }
            };
            self.check_printable(&values[index], style);
            printed.push(match values[index].ty {
                Type::Bool => Printed::Bool(index, ["true", "false"].map(|text| self.intern(text))),
                _ => Printed::Argument(index, style),
            });
        }
        for (arg, _) in args.iter().zip(used).filter(|(_, used)| !used) {
            self.fail(arg.span, "the format string has no `{}` for this value");
        }
        Kind::Print(values, printed)
    }

    fn check_printable(&mut self, value: &Expr, style: Style) {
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
    }
}
