//! Statements other than loops.

use super::{I64, INTEGERS, P, Q, Role, SHAPE, Type, Writer};
use std::ops::Range;

impl Writer {
    pub(super) fn statements(&mut self, count: Range<usize>) {
        for _ in 0..self.rng.usize(count) {
            let may_nest = self.depth < 4 && self.chance(100 / self.depth as u8);
            match self.rng.u8(..100) {
                ..20 if may_nest && self.loops < 3 => self.any_loop(),
                20..33 if may_nest => self.branch(),
                33..36 if may_nest => self.switch(),
                36..40 if may_nest => self.if_let(),
                40..52 => {
                    let ty = self.any_type();
                    self.binding(ty);
                }
                52..58 => self.print(),
                58..70 => self.effect(),
                70..75 => self.exit(),
                _ => self.assignment(),
            }
        }
    }

    pub(super) fn binding(&mut self, ty: Type) {
        let value = self.expression(ty, 2);
        let name = self.declare(ty, Role::Mutable);
        self.line(format!("let mut {name}: {ty} = {value};"));
    }

    fn assignment(&mut self) {
        let any = if self.chance(50) { I64 } else { self.any_type() };
        let place = self.chance(60).then(|| self.place(any, 1)).flatten().map(|place| (place, any));
        let variable = self.variable(|variable| variable.role == Role::Mutable);
        let (target, ty) = place
            .or(variable.map(|variable| (variable.name, variable.ty)))
            .unwrap_or(("TOTAL".into(), I64));
        let operator =
            if INTEGERS.contains(&ty) { self.pick(&["=", "=", "+=", "^=", "-="]) } else { "=" };
        let value = self.expression(ty, 2);
        self.line(format!("({target}) {operator} {value};"));
    }

    fn print(&mut self) {
        let ty = self.pick(&[I64, I64, I64, "i32", "u8", "f64", "bool"]);
        let value = self.expression(ty, 2);
        self.line(format!("println!(\"{{}}\", {value});"));
    }

    /// Lets an object escape, or writes to it out of sight.
    fn effect(&mut self) {
        let effect = match (self.rng.u8(..8), self.variable(|variable| variable.ty == SHAPE)) {
            (0..4, Some(shape)) => format!("{}.put({})", shape.name, self.expression(I64, 1)),
            (0 | 4, _) => format!("KEPT = {}", self.known(P, 1)),
            (5, _) => format!("black_box({}).a += 1", self.known(P, 1)),
            _ => self
                .call(None, 1)
                .unwrap_or_else(|| format!("TOTAL += digest({})", self.known(P, 1))),
        };
        self.line(effect + ";");
    }

    fn exit(&mut self) {
        let (condition, loops) = (self.expression("bool", 1), self.loops);
        let exit = match loops {
            _ if self.takes_risk() => return self.line(format!("assert!({condition});")),
            0 if self.depth == 1 => return self.assignment(),
            1.. if self.chance(80) => {
                format!("{} 'l{}", self.pick(&["break", "continue"]), self.rng.usize(..loops))
            }
            _ => format!("return {}", self.expression(self.result, 1)),
        };
        self.line(format!("if {condition} {{ {exit}; }}"));
    }

    /// Tests often come again inside or after themselves, where their outcome may seem known.
    fn branch(&mut self) {
        let condition = self.expression("bool", 2);
        let again = format!("if {condition} {{ TOTAL += 1; }} else {{ TOTAL *= 3; }}");
        for head in
            [format!("if {condition}"), "else".into()].into_iter().take(self.rng.usize(1..3))
        {
            self.block(head, |writer| {
                writer.statements(1..3);
                if writer.chance(20) {
                    writer.line(again.clone());
                }
            });
        }
        if self.chance(10) {
            self.line(again);
        }
    }

    fn switch(&mut self) {
        let head = format!("match {}", self.small());
        self.block(head, |writer| {
            for pattern in ["0", "1 | 4", "2..=3", "5", "_"] {
                if pattern == "_" || writer.chance(70) {
                    writer.block(format!("{pattern} =>"), |writer| writer.statements(0..2));
                }
            }
        });
    }

    fn if_let(&mut self) {
        self.binding("Option<Q>");
        let option = self.scope.last().expect("it was just bound").name.clone();
        let name = self.declare(Q, Role::Fixed);
        self.block(format!("if let Some({name}) = {option}"), |writer| writer.statements(1..3));
        self.scope.pop();
    }
}
