//! Counted loops, whose bounds are those of an array, just off them, or those of a type.

use super::{I64, INTEGERS, Role, Type, Variable, Writer, element};

impl Writer {
    pub(super) fn any_loop(&mut self) {
        let outer = self.scope.len();
        match (self.rng.u8(..10), self.variable(|variable| variable.ty.starts_with('['))) {
            (0..4, Some(array)) => self.for_indices(array),
            (4..6, Some(array)) => self.while_indices(array),
            (6, Some(array)) => {
                let item = self.declare(element(array.ty), Role::Fixed);
                self.repeat(format!("for {item} in {}", array.name), None);
            }
            (7, _) => self.near_overflow(),
            _ => {
                let (start, end) = (self.pick(&["0", "0", "1", "-1"]), self.small());
                let range = self.range(start, &end);
                let counter = self.declare(I64, Role::Small);
                self.repeat(format!("for {counter} in {range}"), None);
            }
        }
        self.scope.truncate(outer);
    }

    fn for_indices(&mut self, array: Variable) {
        let ty = self.pick(&INTEGERS);
        let (start, end) = self.bounds(&array, ty);
        let range = self.range(&start, &end);
        let counter = self.declare(ty, Role::Index(array.name.clone(), array.ty));
        let access = self.access(&array, &counter);
        self.repeat(format!("for {counter} in {range}"), Some(access));
    }

    fn while_indices(&mut self, array: Variable) {
        let (ty, step) = (self.pick(&[I64, I64, "i32"]), self.pick(&[1, 1, 1, 2, 3]));
        let (start, end) = self.bounds(&array, ty);
        let limit = self.name("limit");
        let counter = self.declare(ty, Role::Index(array.name.clone(), array.ty));
        let (first, last, test, next) = match self.rng.u8(..4) {
            0 => (format!("{end} - 1"), start, ">=", "-="),
            1 => (start, format!("{end} - 1"), "<=", "+="),
            _ => (start, end, "<", "+="),
        };
        self.line(format!("let mut {counter} = {first};"));
        self.line(format!("let {limit} = {last};"));
        let access = self.access(&array, &counter);
        self.repeat_while(
            format!("{counter} {test} {limit}"),
            Some(access),
            format!("{counter} {next} {step};"),
        );
    }

    /// The counter reaches its type's end, or wraps around it.
    fn near_overflow(&mut self) {
        let (ty, before) = (self.pick(&INTEGERS), self.rng.u8(..4));
        let counter = self.declare(ty, Role::Fixed);
        if self.chance(40) {
            return self
                .repeat(format!("for {counter} in ({ty}::MAX - {before})..={ty}::MAX"), None);
        }
        self.line(format!("let mut {counter} = {ty}::MAX - {before};"));
        let (test, step) = match self.chance(50) {
            true => (format!("{counter} != {ty}::MIN + 2"), 1),
            false => (format!("{counter} > 9"), self.rng.u8(1..4)),
        };
        self.repeat_while(test, None, format!("{counter} += {step};"));
    }

    fn bounds(&mut self, array: &Variable, ty: Type) -> (String, String) {
        let len = format!("{}.len()", array.name);
        let start = if ty.starts_with('i') && self.takes_risk() {
            "-1"
        } else {
            self.pick(&["0", "0", "1"])
        };
        let end = match self.rng.u8(..4) {
            0 | 1 if self.takes_risk() => format!("({len} + 1)"),
            2 if self.risk > 0 => format!("{}.abs()", self.small()),
            3 => format!("({len} - 1).max(0)"),
            _ => len,
        };
        (format!("({start}{ty})"), format!("({end} as {ty})"))
    }

    fn range(&mut self, start: &str, end: &str) -> String {
        let dots = if self.takes_risk() { "..=" } else { ".." };
        let order = self.pick(&["", "", "", "", ".rev()", ".step_by(2)", ".rev().step_by(3)"]);
        format!("({start}{dots}{end}){order}")
    }

    /// A statement that touches the array at the counter, or next to it.
    fn access(&mut self, array: &Variable, counter: &str) -> String {
        let offset = if self.takes_risk() { self.pick(&[" + 1", " - 1", " * 2"]) } else { "" };
        let (field, ty) = if array.ty == "[P]" { (".a", I64) } else { ("", element(array.ty)) };
        let place = format!("{}[{counter}{offset}]{field}", array.name);
        match self.rng.u8(..3) {
            0 => format!("TOTAL = TOTAL * 3 + {place} as i64;"),
            1 => format!("{place} += {counter} as {ty};"),
            _ => format!("{place} = {};", self.expression(ty, 1)),
        }
    }

    fn repeat(&mut self, head: String, access: Option<String>) {
        self.block(format!("'l{}: {head}", self.loops), |writer| writer.body(access));
    }

    /// The body's label is on a loop of one round, so that `continue` cannot skip `step`.
    fn repeat_while(&mut self, test: String, access: Option<String>, step: String) {
        self.block(format!("while {test}"), |writer| {
            let (start, label) = (writer.text.len(), format!("'l{}", writer.loops));
            writer.body(access);
            if writer.text[start..].contains(&label) {
                writer.text.insert_str(start, &format!("{label}: for _ in 0..1 {{\n"));
                writer.text += "}\n";
            }
            writer.line(step);
        });
    }

    fn body(&mut self, access: Option<String>) {
        self.loops += 1;
        self.statements(0..2);
        access.into_iter().for_each(|access| self.line(access));
        self.statements(1..3);
        self.loops -= 1;
    }
}
