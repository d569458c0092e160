//! Checking expressions: the dispatch, literals, names and assignment.

use super::checker::{Checker, Item, invalid};
use crate::lang::diagnostics::Span;
use crate::lang::syntax::ast::{self, ExprKind, Literal, Name, Path};
use crate::lang::tree::{BinaryOp, ChainOpKind, Constant, Expr, Kind, Place, PlaceKind, UnaryOp};
use crate::lang::types::{Float, Type};

impl<'a> Checker<'a> {
    /// Checks `expr` and converts it to `wanted`. Without a wanted type, the type of the result may
    /// be open.
    pub fn expr(&mut self, expr: &ast::Expr<'a>, wanted: Option<Type>) -> Expr {
        let span = expr.span;
        let mut checked = match &*expr.kind {
            ExprKind::Unit => Expr::new(Kind::Unit, Type::Unit, span),
            ExprKind::Literal(literal) => self.literal(literal, false, span),
            ExprKind::Path(path) => self.path(path, span),
            ExprKind::Call(path, args) => self.call(path, args, wanted, span),
            ExprKind::Macro(name, args) => self.macro_call(*name, args, span),
            ExprKind::Struct(name, fields) => self.struct_literal(*name, fields, span),
            ExprKind::Array(elements) => self.array(elements, wanted, span),
            ExprKind::Repeat { element, count } => self.repeat(element, count, wanted, span),
            ExprKind::Unary(op, operand) => self.unary(*op, operand, span),
            ExprKind::Borrow(operand, is_mut) => self.borrow(operand, *is_mut, wanted, span),
            ExprKind::Dereference(pointer) => self.dereference(pointer, span),
            ExprKind::Chain(head, links) => self.chain(head, links, span),
            ExprKind::Logic(op, operands) => self.logic(*op, operands, span),
            ExprKind::Range { .. } => {
                self.fail(span, "a range can stand only after `for ... in`, or between brackets")
            }
            ExprKind::Assign { place, op, op_span, value } => {
                self.assign(place, op.map(|op| (op, *op_span)), value)
            }
            ExprKind::Block(block) => self.block(block, wanted),
            ExprKind::If(branches, otherwise) => {
                self.if_chain(branches, otherwise.as_ref(), wanted, span)
            }
            ExprKind::Match(value, arms) => self.match_arms(value, arms, wanted, span),
            ExprKind::Loop { label, header, body } => {
                self.any_loop(label, header, body, wanted, span)
            }
            ExprKind::Break(label, value) => self.break_loop(label, value.as_ref(), span),
            ExprKind::Continue(label) => self.continue_loop(label, span),
            ExprKind::Return(value) => self.return_value(value.as_ref(), span),
        };
        if let Some(wanted) = wanted {
            self.convert(&mut checked, wanted);
        }
        checked
    }

    /// Checks `expr` where the context expects no type, so that a literal gets its default type.
    pub fn value(&mut self, expr: &ast::Expr<'a>) -> Expr {
        let checked = self.expr(expr, None);
        self.close(checked)
    }

    /// Checks an index or a count, which may be of any integer type.
    pub fn integer(&mut self, expr: &ast::Expr<'a>) -> Expr {
        let mut checked = self.value(expr);
        if !checked.ty.is_integer() {
            self.convert(&mut checked, Type::I64);
        }
        checked
    }

    fn literal(&mut self, literal: &Literal, negated: bool, span: Span) -> Expr {
        let (kind, ty, suffix) = match *literal {
            Literal::Bool(value) => (Kind::Constant(Constant::Int(value.into())), Type::Bool, None),
            Literal::Text(ref text) => {
                (Kind::Constant(Constant::Text(self.intern(text))), Type::Str, None)
            }
            Literal::Int { value, suffix } => (
                Kind::Constant(Constant::Int(if negated { -value } else { value })),
                Type::AnyInt,
                suffix.map(Type::Int),
            ),
            Literal::Float { wide, narrow, suffix } => {
                let (wide, narrow) = if negated { (-wide, -narrow) } else { (wide, narrow) };
                (Kind::OpenFloat { wide, narrow }, Type::AnyFloat, suffix.map(Type::Float))
            }
        };
        let mut literal = Expr::new(kind, ty, span);
        self.convert(&mut literal, suffix.unwrap_or(ty));
        literal
    }

    pub fn path(&mut self, path: &Path, span: Span) -> Expr {
        let name = path.name.text;
        if let Some(owner) = path.owner {
            return self.limit(owner, path.name, span);
        }
        if let Some(local) = self.scope.find(name) {
            return Expr::new(Kind::Local(local), self.scope.local(local).1, span);
        }
        match self.values.get(name) {
            Some(&Item::Constant(index)) => {
                let (ty, value) = self.constants[index];
                self.scope.open_constants.extend(value.is_none().then_some(index));
                Expr::new(value.map_or(Kind::OpenConstant(index), Kind::Constant), ty, span)
            }
            Some(&Item::Static(index)) => {
                Expr::new(Kind::Static(index), self.program.statics[index].ty, span)
            }
            Some(&Item::Function(function)) => self.function_value(function, name, span),
            None if name == "None" => {
                Expr::new(Kind::Constant(Constant::None), Type::AnyOption, span)
            }
            None if name == "Self" || self.type_names.contains_key(name) => {
                self.struct_literal(path.name, &[], span)
            }
            None => {
                let names = self.scope.names().chain(self.values.keys().copied());
                let names = names.chain(["None", "true", "false"]);
                let message = format!("cannot find value `{name}` in this scope");
                let error = self.errors.unknown(Name { text: name, span }, message, names);
                if matches!(self.scope.owner, Some(Type::Struct(owner)) if self.fields.contains_key(&(owner, name)))
                {
                    error.help(format!("did you mean `self.{name}`?"));
                }
                invalid(span)
            }
        }
    }

    /// Checks an associated constant of a number type, such as `i64::MAX`.
    fn limit(&mut self, owner: Name, name: Name, span: Span) -> Expr {
        let ty = self.named_type(owner);
        let limits = match ty {
            Type::Error => return invalid(span),
            Type::Int(int) => {
                vec![("MIN", Constant::Int(int.min())), ("MAX", Constant::Int(int.max()))]
            }
            Type::Float(float) => {
                let (max, epsilon) = match float {
                    Float::F32 => (f32::MAX.into(), f32::EPSILON.into()),
                    Float::F64 => (f64::MAX, f64::EPSILON),
                };
                let finite = [("MIN", -max), ("MAX", max), ("EPSILON", epsilon)];
                let infinite = [("INFINITY", f64::INFINITY), ("NEG_INFINITY", f64::NEG_INFINITY)];
                let limits = finite.into_iter().chain(infinite).chain([("NAN", f64::NAN)]);
                limits.map(|(name, value)| (name, Constant::Float(value))).collect()
            }
            _ => Vec::new(),
        };
        if let Some(&(_, value)) = limits.iter().find(|limit| limit.0 == name.text) {
            return Expr::new(Kind::Constant(value), ty, span);
        }
        let message = format!("`{}` has no constant `{}`", owner.text, name.text);
        self.errors.unknown(name, message, limits.iter().map(|limit| limit.0));
        invalid(span)
    }

    fn struct_literal(
        &mut self,
        name: Name,
        written: &[(Name<'a>, ast::Expr<'a>)],
        span: Span,
    ) -> Expr {
        let ty = self.named_type(name);
        let structure = match ty {
            Type::Struct(structure) => structure,
            Type::Error => return invalid(span),
            _ => return self.fail(name.span, "this is not a struct"),
        };
        let mut given = vec![false; self.program.structs[structure].fields.len()];
        let mut values = Vec::new();
        for &(name, ref value) in written {
            let Some((field, field_type)) = self.field(ty, name) else { continue };
            if std::mem::replace(&mut given[field], true) {
                self.fail(name.span, format!("the field `{}` is given twice", name.text));
            }
            values.push((field, self.expr(value, Some(field_type))));
        }
        let fields = self.program.structs[structure].fields.iter().zip(given);
        let missing: Vec<_> =
            fields.filter(|(_, given)| !given).map(|((name, _), _)| format!("`{name}`")).collect();
        // A misspelt field has been reported, and is probably the missing one.
        if !missing.is_empty() && values.len() == written.len() {
            let message =
                format!("this `{}` lacks a value for {}", self.name(ty), missing.join(", "));
            self.fail(name.span, message);
        }
        Expr::new(Kind::New(structure, values), ty, span)
    }

    /// The element type that the context expects, if it expects an array.
    fn wanted_element(&self, wanted: Option<Type>) -> Option<Type> {
        match wanted? {
            Type::Array(element) | Type::Slice(element, _) => {
                Some(self.program.types.inner(element))
            }
            Type::Error => Some(Type::Error),
            _ => None,
        }
    }

    fn array(&mut self, elements: &[ast::Expr<'a>], wanted: Option<Type>, span: Span) -> Expr {
        let wanted = self.wanted_element(wanted);
        let mut elements: Vec<_> =
            elements.iter().map(|element| self.expr(element, wanted)).collect();
        let mut element = wanted.unwrap_or_else(|| self.unify(elements.iter_mut().collect()));
        if element.is_open() {
            elements = elements.into_iter().map(|element| self.close(element)).collect();
            element = self.unify(elements.iter_mut().collect());
        } else if elements.is_empty() && wanted.is_none() {
            return self.fail(
                span,
                "the type of this empty array is not known; state it, as in `let a: [i64] = [];`",
            );
        }
        Expr::new(Kind::Array(elements), self.array_of(element, span), span)
    }

    fn repeat(
        &mut self,
        element: &ast::Expr<'a>,
        count: &ast::Expr<'a>,
        wanted: Option<Type>,
        span: Span,
    ) -> Expr {
        let wanted = self.wanted_element(wanted);
        let element = self.expr(element, wanted);
        let element = self.close(element);
        let ty = self.array_of(wanted.unwrap_or(element.ty), element.span);
        Expr::new(Kind::Repeat { element, count: self.integer(count) }, ty, span)
    }

    fn unary(&mut self, op: UnaryOp, operand: &ast::Expr<'a>, span: Span) -> Expr {
        // The sign is part of a literal, so that `-2147483648` is an `i32`.
        if op == UnaryOp::Negate
            && let ExprKind::Literal(number @ (Literal::Int { .. } | Literal::Float { .. })) =
                &*operand.kind
        {
            return self.literal(number, true, span);
        }
        let operand = self.expr(operand, None);
        let ty = operand.ty;
        let (symbol, applies) = match op {
            UnaryOp::Negate => ('-', ty.is_signed() || ty.is_float() || ty == Type::AnyInt),
            UnaryOp::Not => ('!', ty.is_integer() || ty == Type::Bool),
        };
        if !applies && ty != Type::Error {
            return self.reject(span, &format!("cannot apply `{symbol}` to"), ty);
        }
        Expr::new(Kind::Unary(op, operand), ty, span)
    }

    fn logic(&mut self, op: ast::LogicOp, operands: &[ast::Expr<'a>], span: Span) -> Expr {
        let operands =
            operands.iter().map(|operand| self.expr(operand, Some(Type::Bool))).collect();
        Expr::new(Kind::Logic(op, operands), Type::Bool, span)
    }

    fn assign(
        &mut self,
        target: &ast::Expr<'a>,
        op: Option<(BinaryOp, Span)>,
        value: &ast::Expr<'a>,
    ) -> Expr {
        let span = target.span.to(value.span);
        let place = self.place(target);
        let ty = place.as_ref().map_or(Type::Error, |place| place.ty);
        let value = match op {
            Some((op, _)) if op.is_shift() => self.integer(value),
            _ => self.expr(value, Some(ty)),
        };
        if let Some((op, op_span)) = op {
            self.check_operator(op, ty, op_span);
        }
        let kind = place.map_or(Kind::Unit, |place| Kind::Assign(place, op, value));
        Expr::new(kind, Type::Unit, span)
    }

    fn place(&mut self, target: &ast::Expr<'a>) -> Option<Place> {
        let Expr { kind, ty, mut span } = self.expr(target, None);
        let kind = match *kind {
            _ if ty == Type::Error => return None,
            Kind::Local(local) => {
                let (binding, _) = self.scope.local(local);
                if !binding.mutable {
                    let name = binding.name.text;
                    let message = format!("cannot assign to `{name}`, which is not mutable");
                    self.errors.add(span, message).help(format!("declare it as `mut {name}`"));
                }
                Some(PlaceKind::Local(local))
            }
            Kind::Static(index) => {
                if !self.program.statics[index].mutable {
                    let error = self.errors.add(span, "cannot assign to an immutable static");
                    error.help("declare it as `static mut`");
                }
                Some(PlaceKind::Static(index))
            }
            Kind::Chain(head, mut steps) => {
                let last = steps.pop()?;
                let owner = steps.into_iter().fold(head, Expr::then);
                span = last.span;
                match last.kind {
                    ChainOpKind::Field(field) => Some(PlaceKind::Field(owner, field)),
                    ChainOpKind::Index(_) if owner.ty == Type::Str => {
                        let error = self.errors.add(span, "a `str` cannot be changed");
                        error.help("keep bytes that change in a `[u8]`");
                        return None;
                    }
                    ChainOpKind::Index(_) | ChainOpKind::Dereference
                        if matches!(owner.ty, Type::Slice(_, false) | Type::Pointer(_, false)) =>
                    {
                        let message = format!("cannot write through `{}`", self.name(owner.ty));
                        self.errors
                            .add(span, message)
                            .help("it must be `mut`, as in `&mut [T]` and `*mut T`");
                        return None;
                    }
                    ChainOpKind::Dereference => Some(PlaceKind::Pointee(owner)),
                    ChainOpKind::Index(index) => Some(PlaceKind::Element(owner, index)),
                    _ => None,
                }
            }
            _ => None,
        };
        if kind.is_none() {
            let message =
                "only a variable, a `static mut`, a field or an element can be assigned to";
            self.fail(target.span, message);
        }
        Some(Place { kind: kind?, ty, span })
    }
}
