//! Checking patterns, and checking that a `match` is exhaustive.

use super::checker::{Checker, Item};
use crate::lang::diagnostics::Span;
use crate::lang::syntax::ast::{self, Binding, Path, PatternKind};
use crate::lang::tree::{Arm, Constant, Expr, Kind, Pattern};
use crate::lang::types::Type;

impl<'a> Checker<'a> {
    /// Checks a pattern for values of `ty`, and declares its variables.
    pub fn pattern(&mut self, pattern: &ast::Pattern<'a>, ty: Type) -> Pattern {
        let span = pattern.span;
        let checked = match &pattern.kind {
            PatternKind::Name(binding) => self.name_pattern(binding, ty),
            PatternKind::Value(value) => {
                let value = self.expr(value, Some(ty));
                self.constant_pattern(&value)
            }
            PatternKind::Range { start, end, inclusive } => {
                self.range_pattern([start, end], *inclusive, ty, span)
            }
            PatternKind::Some(inner) => {
                let inner_type = match ty {
                    Type::Option(inner) => self.program.types.inner(inner),
                    _ => self.reject(span, "`Some` cannot match", ty).ty,
                };
                let inner = self.pattern(inner, inner_type);
                (inner_type != Type::Error).then(|| Pattern::Some(Box::new(inner)))
            }
            PatternKind::Or(choices) => {
                let entered = self.scope.enter();
                let choices = choices.iter().map(|choice| self.pattern(choice, ty)).collect();
                if self.scope.enter() != entered {
                    self.fail(span, "a pattern with `|` cannot declare a variable");
                }
                Some(Pattern::Or(choices))
            }
        };
        checked.unwrap_or(Pattern::Any)
    }

    fn name_pattern(&mut self, binding: &Binding<'a>, ty: Type) -> Option<Pattern> {
        let name @ ast::Name { text, span } = binding.name;
        match self.values.get(text) {
            _ if text == "_" => return Some(Pattern::Any),
            _ if text == "None" => {}
            Some(Item::Constant(_)) => {}
            Some(Item::Static(_)) => {
                self.fail(
                    span,
                    format!("`{text}` is a static, which a pattern can neither match nor hide"),
                );
                return None;
            }
            _ => return Some(Pattern::Bind(self.scope.declare(binding, ty))),
        }
        let mut value = self.path(&Path { owner: None, name }, span);
        self.convert(&mut value, ty);
        self.constant_pattern(&value)
    }

    fn constant_pattern(&mut self, value: &Expr) -> Option<Pattern> {
        match *value.kind {
            _ if value.ty == Type::Error => None,
            Kind::Constant(Constant::Int(value)) => Some(Pattern::Range(value, value)),
            Kind::Constant(Constant::Text(text)) => Some(Pattern::Text(text)),
            Kind::Constant(Constant::None) => Some(Pattern::None),
            _ => {
                let message = "a pattern can hold only a constant integer, `bool` or `str`";
                self.fail(value.span, message);
                None
            }
        }
    }

    fn range_pattern(
        &mut self,
        ends: [&Option<ast::Expr<'a>>; 2],
        inclusive: bool,
        ty: Type,
        span: Span,
    ) -> Option<Pattern> {
        let Type::Int(int) = ty else {
            self.reject(span, "a range cannot match", ty);
            return None;
        };
        let mut bounds = [None; 2];
        for (bound, end) in bounds.iter_mut().zip(ends) {
            if let Some(end) = end {
                let value = self.expr(end, Some(ty));
                let Pattern::Range(value, _) = self.constant_pattern(&value)? else { return None };
                *bound = Some(value);
            }
        }
        let low = bounds[0].unwrap_or(int.min());
        let high = bounds[1].map_or(int.max(), |end| end - i128::from(!inclusive));
        if low > high {
            self.fail(span, "this range is empty");
            return None;
        }
        Some(Pattern::Range(low, high))
    }

    /// Reports a bare variable as the pattern of any arm but the last. It makes the later arms
    /// unreachable, and is most likely a misspelt constant.
    pub fn check_catch_alls(&mut self, arms: &[Arm]) {
        for arm in arms.iter().rev().skip(1).filter(|arm| arm.guard.is_none()) {
            if let Pattern::Bind(local) = arm.pattern {
                let name = self.scope.local(local).0.name.text;
                let message = format!(
                    "`{name}` is not a constant, so it matches everything and hides the later arms"
                );
                let constants = self.values.keys().copied().chain(["None"]);
                self.errors.unknown(ast::Name { text: name, span: arm.span }, message, constants);
            }
        }
    }

    pub fn check_covered(&mut self, patterns: &[&Pattern], ty: Type, span: Span, help: &str) {
        if let Some(missing) = self.uncovered(patterns, ty) {
            self.errors.add(span, format!("the case `{missing}` is not covered")).help(help);
        }
    }

    /// Finds a value that none of the patterns matches, as text for the error message.
    fn uncovered(&self, patterns: &[&Pattern], ty: Type) -> Option<String> {
        let (mut ranges, mut inner, mut has_none) = (Vec::new(), Vec::new(), false);
        for choice in patterns.iter().flat_map(|pattern| pattern.choices()) {
            match choice {
                Pattern::Any | Pattern::Bind(_) => return None,
                Pattern::Range(low, high) => ranges.push((*low, *high)),
                Pattern::Some(pattern) => inner.push(&**pattern),
                Pattern::None => has_none = true,
                Pattern::Text(_) | Pattern::Or(_) => {}
            }
        }
        ranges.sort_unstable();
        let first_gap = |min: i128, max: i128| {
            let skip = |next: i128, &(low, high): &(i128, i128)| {
                if low <= next { next.max(high + 1) } else { next }
            };
            let gap = ranges.iter().fold(min, skip);
            (gap <= max).then_some(gap)
        };
        match ty {
            Type::Error => None,
            Type::Bool => first_gap(0, 1).map(|gap| (gap == 1).to_string()),
            Type::Int(int) => {
                let gap = first_gap(0, int.max())
                    .or_else(|| first_gap(-1, -1).filter(|_| int.is_signed()));
                gap.or_else(|| first_gap(int.min(), int.max())).map(|gap| gap.to_string())
            }
            Type::Option(_) if !has_none => Some("None".into()),
            Type::Option(ty) => self
                .uncovered(&inner, self.program.types.inner(ty))
                .map(|inner| format!("Some({inner})")),
            _ => Some("_".into()),
        }
    }
}
