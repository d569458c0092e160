//! Expressions of a given type. Each can stand as an operand without more parentheses.

use super::{ARRAYS, I64, INTEGERS, P, Q, Role, SHAPE, Type, Variable, Writer, element};

const FIELDS: [(Type, &str, Type); 9] = [
    (P, "a", I64),
    (P, "b", I64),
    (P, "c", "i32"),
    (P, "d", "u8"),
    (P, "f", "f64"),
    (Q, "a", I64),
    (Q, "p", P),
    (Q, "next", "Option<Q>"),
    (Q, "items", "[i64]"),
];
const COMPARISONS: [&str; 6] = ["<", "<=", "==", "!=", ">", ">="];

impl Writer {
    /// An expression whose operators nest about `depth` deep.
    pub(super) fn expression(&mut self, ty: Type, depth: u8) -> String {
        let inner = depth.saturating_sub(1);
        let found = match self.rng.u8(..100) {
            choice if choice < 25 || depth == 0 && choice < 75 => {
                self.variable(|variable| variable.ty == ty).map(|variable| variable.name)
            }
            _ if depth == 0 => None,
            ..48 => self.place(ty, inner),
            48..58 => self.call(Some(ty), inner),
            58..63 if ty != SHAPE && ty != "Option<Q>" => {
                let condition = self.expression("bool", inner);
                let [then, otherwise] = [(); 2].map(|()| self.expression(ty, inner));
                Some(format!("(if {condition} {{ {then} }} else {{ {otherwise} }})"))
            }
            _ => None,
        };
        found.unwrap_or_else(|| match ty {
            "bool" => self.condition(inner),
            "f64" => self.float(depth),
            _ if INTEGERS.contains(&ty) => self.integer(ty, depth),
            _ => self.object(ty, inner),
        })
    }

    /// A variable if there is one, so that the same object is met again and again.
    pub(super) fn known(&mut self, ty: Type, depth: u8) -> String {
        match self.variable(|variable| variable.ty == ty) {
            Some(variable) if self.chance(75) => variable.name,
            _ => self.expression(ty, depth),
        }
    }

    /// A field, an element or a static.
    pub(super) fn place(&mut self, ty: Type, depth: u8) -> Option<String> {
        let holds = |array: Type| array.starts_with('[') && element(array) == ty;
        let counter = self
            .variable(|variable| matches!(variable.role, Role::Index(_, array) if holds(array)));
        if let Some(Variable { name, role: Role::Index(array, _), .. }) =
            counter.filter(|_| self.chance(60))
        {
            return Some(format!("{array}[{name}]"));
        }
        if let Some(array) =
            self.variable(|variable| holds(variable.ty)).filter(|_| self.chance(40))
        {
            return Some(format!("{}[{}]", array.name, self.index(&array.name)));
        }
        let statics = [(I64, "TOTAL"), (P, "KEPT"), ("[i64]", "SHARED")];
        if let Some((_, name)) =
            statics.iter().find(|known| known.0 == ty).filter(|_| self.chance(20))
        {
            return Some(name.to_string());
        }
        let fields: Vec<_> = FIELDS.iter().filter(|field| field.2 == ty).collect();
        let &(owner, field, _) = self.rng.choice(fields)?;
        let is_at_hand = owner == P || self.scope.iter().any(|variable| variable.ty == owner);
        is_at_hand.then(|| format!("{}.{field}", self.known(owner, depth)))
    }

    /// Every array has at least two elements.
    fn index(&mut self, array: &str) -> String {
        if self.takes_risk() {
            let choices =
                [self.small(), self.small(), format!("{array}.len()"), self.expression("i32", 1)];
            return choices[self.rng.usize(..choices.len())].clone();
        }
        match self.rng.u8(..6) {
            0..3 => self.rng.u8(..2).to_string(),
            3 => format!("{array}.len() - 1"),
            4 => format!("{} & 1", self.expression(I64, 1)),
            _ => format!("({} as u64) % ({array}.len() as u64)", self.expression(I64, 1)),
        }
    }

    /// An `i64` near zero.
    pub(super) fn small(&mut self) -> String {
        match (self.rng.u8(..10), self.variable(|variable| variable.role == Role::Small)) {
            (0..4, Some(variable)) => variable.name,
            (4..6, _) => format!("({} & 7)", self.expression(I64, 1)),
            _ => format!("{}i64", self.rng.u8(..7)),
        }
    }

    pub(super) fn call(&mut self, result: Option<Type>, depth: u8) -> Option<String> {
        let fitting =
            self.functions.iter().filter(|function| result.is_none_or(|ty| ty == function.result));
        // Callees have loops of their own.
        let function =
            self.rng.choice(fitting.collect::<Vec<_>>()).filter(|_| self.loops < 2)?.clone();
        let args: Vec<_> = function.params.iter().map(|ty| self.known(ty, depth)).collect();
        Some(format!("{}({})", function.name, args.join(", ")))
    }

    fn integer(&mut self, ty: Type, depth: u8) -> String {
        let Some(inner) = depth.checked_sub(1) else { return self.literal(ty) };
        let (left, other) = (self.expression(ty, inner), self.pick(&INTEGERS));
        match self.rng.u8(..20) {
            0..9 => {
                let operator =
                    self.pick(&["+", "+", "+", "-", "-", "*", "&", "|", "^", "<<", ">>"]);
                format!("({left} {operator} {})", self.expression(ty, inner))
            }
            9..11 => {
                let divisor = match self.takes_risk() {
                    true if self.chance(70) => format!("(({} - 1) as {ty})", self.small()),
                    true => self.expression(ty, inner),
                    false if self.chance(60) => self.rng.u8(1..17).to_string(),
                    false => format!("({} & 63 | 1)", self.expression(ty, inner)),
                };
                format!("({left} {} {divisor})", self.pick(&["/", "%"]))
            }
            11 => format!("{left}.{}({})", self.pick(&["min", "max"]), self.expression(ty, inner)),
            12 => format!("({} as {ty})", self.expression("f64", inner)),
            13 => format!("({} as {ty})", self.expression("bool", inner)),
            14..17 => format!("({} as {ty})", self.expression(other, inner)),
            _ => match self.variable(|_| true) {
                Some(variable) => format!("({} as {ty})", self.glimpse(&variable)),
                None => format!("black_box({left})"),
            },
        }
    }

    pub(super) fn literal(&mut self, ty: Type) -> String {
        match self.rng.u8(..20) {
            0 => format!("{ty}::MAX"),
            1 => format!("{ty}::MIN"),
            2 | 3 if ty.starts_with('i') => format!("(-{}{ty})", self.rng.u8(1..4)),
            4..8 => format!("{}{ty}", self.rng.u8(..)),
            _ => format!("{}{ty}", self.rng.u8(..6)),
        }
    }

    fn float(&mut self, depth: u8) -> String {
        match (self.rng.u8(..4), depth.checked_sub(1)) {
            (0, Some(inner)) => format!("({} as f64)", self.expression(I64, inner)),
            (_, Some(inner)) => {
                let [left, right] = [(); 2].map(|()| self.expression("f64", inner));
                format!("({left} {} {right})", self.pick(&["+", "-", "*", "/"]))
            }
            _ => self
                .pick(&["0.0f64", "(-0.0f64)", "1.0f64", "2.5f64", "1e18f64", "f64::NAN"])
                .into(),
        }
    }

    fn condition(&mut self, depth: u8) -> String {
        let (ty, operator) = match self.rng.u8(..12) {
            0 | 1 if depth > 0 => ("bool", self.pick(&["&&", "||", "!="])),
            2 => (P, self.pick(&["==", "!="])),
            3 => ("f64", self.pick(&COMPARISONS)),
            4..8 => {
                return format!("({} {} {})", self.small(), self.pick(&COMPARISONS), self.small());
            }
            _ => (self.pick(&INTEGERS), self.pick(&COMPARISONS)),
        };
        format!("({} {operator} {})", self.known(ty, depth), self.expression(ty, depth))
    }

    fn object(&mut self, ty: Type, depth: u8) -> String {
        match ty {
            SHAPE => {
                let class = self.shapes[self.rng.usize(..self.shapes.len())];
                self.known(class, depth)
            }
            "Option<Q>" => match self.variable(|variable| variable.ty == Q) {
                Some(variable) if self.chance(70) => format!("Some({})", variable.name),
                _ if depth > 0 => format!("Some({})", self.object(Q, 0)),
                _ => "None".into(),
            },
            _ if ARRAYS.contains(&ty) && self.chance(50) => {
                let items: Vec<_> =
                    (0..self.rng.u8(2..5)).map(|_| self.expression(element(ty), 0)).collect();
                format!("[{}]", items.join(", "))
            }
            _ if ARRAYS.contains(&ty) => {
                let slack = if self.takes_risk() { "- 1" } else { "+ 2" };
                format!("[{}; {} {slack}]", self.expression(element(ty), 0), self.small())
            }
            _ => {
                let fields = FIELDS.iter().filter(|field| field.0 == ty);
                let value = |&(_, name, ty): &(Type, &str, Type)| {
                    format!("{name}: {}", self.expression(ty, depth.min((name == "a").into())))
                };
                format!("({ty} {{ {} }})", fields.map(value).collect::<Vec<_>>().join(", "))
            }
        }
    }

    /// An `i64` that shows some of a variable's value.
    pub(super) fn glimpse(&mut self, Variable { name, ty, .. }: &Variable) -> String {
        match *ty {
            P if self.chance(25) => format!("digest({name})"),
            P => format!("({name}.a ^ {name}.b + {name}.c as i64 + {name}.d as i64)"),
            Q => format!("({name}.a - {name}.p.a + {name}.p.b)"),
            SHAPE => format!("{name}.get()"),
            "Option<Q>" if self.takes_risk() => format!("{name}.unwrap().a"),
            "Option<Q>" => format!("({name}.is_some() as i64)"),
            "[P]" => format!("({name}[0].a + {name}[1].b)"),
            "[i64]" if self.chance(50) => format!("sum({name})"),
            _ if ty.starts_with('[') => {
                format!("({name}[0] as i64 - {name}[{name}.len() - 1] as i64)")
            }
            _ => format!("({name} as i64)"),
        }
    }
}
