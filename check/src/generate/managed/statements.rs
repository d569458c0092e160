//! Writes, loops, throws and handlers.

use super::{Generator, NUMBERS, PACKED};

impl Generator {
    pub(super) fn statement(&mut self, depth: u32) -> String {
        let inner = depth.saturating_sub(1);
        match self.rng.u8(..if depth == 0 { 12 } else { 22 }) {
            0 => format!("(local.set $n{} {})", self.local(), self.number(depth)),
            1 | 2 => format!("(local.set $o{} {})", self.local(), self.object(depth.max(1))),
            3 => observe(&self.number(depth.max(1))),
            4 => format!("(struct.set $C0 $count {} {})", self.object(inner), self.number(depth)),
            5 => format!("(struct.set $C0 $next {} {})", self.object(inner), self.object(depth)),
            6 => match self.some_field().filter(|(_, _, field)| field.is_mutable) {
                Some((class, index, field)) => format!(
                    "(struct.set $C{class} {index} {} {})",
                    self.instance(class, inner),
                    self.stored(field.storage, inner)
                ),
                None => format!("(local.set $any {})", self.any(depth)),
            },
            7 => format!("(global.set $root (ref.as_non_null {}))", self.object(depth)),
            8 => match self.rng.u8(..7) {
                4.. => self.write_numbers(depth),
                0 => format!("(table.set $stored {} {})", self.index(4, 0), self.object(depth)),
                1 => format!(
                    "(array.fill $Objects (global.get $all) {} {} {})",
                    self.index(4, 0),
                    self.object(depth),
                    self.index(4, 0)
                ),
                2 => format!(
                    "(array.copy $Objects $Objects (global.get $all) {} {} {} {})",
                    self.index(4, 0),
                    self.array("Object", 0),
                    self.index(2, 0),
                    self.index(2, 0)
                ),
                _ => format!(
                    "(array.set $Objects (global.get $all) {} {})",
                    self.index(8, 0),
                    self.object(depth)
                ),
            },
            9 => format!("(call $check {} (i32.const 3))", self.index(4, inner)),
            10 | 11 => format!("(if {} (then {}))", self.condition(0), self.throw(inner)),
            12 | 13 => format!(
                "(if {} (then {}) (else {}))",
                self.condition(inner),
                self.statements(inner),
                self.statements(inner)
            ),
            14..16 => self.counted_loop(inner),
            20 => self.rare_escape(inner),
            21 => self.array_loop(inner),
            16 if self.has_legacy => self.legacy_try(inner),
            _ => self.try_table(inner),
        }
    }

    fn statements(&mut self, depth: u32) -> String {
        (0..self.rng.usize(1..3)).map(|_| self.statement(depth)).collect()
    }

    /// Changes one of the arrays of numbers that last, and reads an element of it.
    fn write_numbers(&mut self, depth: u32) -> String {
        let storage = self.element();
        let (ty, at, count) = (format!("${storage}s"), self.index(2, 0), self.index(2, 0));
        let write = match self.rng.u8(..4) {
            0 => format!(
                "(array.fill {ty} (global.get {ty}) {at} {} {count})",
                self.stored(storage, depth)
            ),
            1 => format!(
                "(array.copy {ty} {ty} (global.get {ty}) {at} {} {count} (i32.const 2))",
                self.array(storage, 0)
            ),
            _ => format!("(array.set {ty} (global.get {ty}) {at} {})", self.stored(storage, depth)),
        };
        write + &observe(&self.read_element(storage, &format!("(global.get {ty})"), 0))
    }

    /// Writes an element of each array of numbers that lasts, and reads one, so that no type goes untried.
    pub(super) fn survey(&mut self) -> String {
        let each = |storage| {
            let (ty, at, value) =
                (format!("${storage}s"), self.index(4, 0), self.stored(storage, 0));
            format!(
                "(array.set {ty} (global.get {ty}) {at} {value}) {}",
                observe(&self.read_element(storage, &format!("(global.get {ty})"), 0))
            )
        };
        PACKED.into_iter().chain(NUMBERS).map(each).collect()
    }

    fn counted_loop(&mut self, depth: u32) -> String {
        let (counter, label) = (format!("$i{}", self.loops), self.label());
        self.loops += 1;
        let (bound, body) = (
            self.pick(&["(i32.const 3)", "(array.len (global.get $all))"]),
            self.statements(depth),
        );
        let element = observe(&format!(
            "(ref.is_null (array.get $Objects (global.get $all) (local.get {counter})))"
        ));
        format!(
            "(local.set {counter} (i32.const 0)) (loop {label} (if (i32.lt_s (local.get {counter}) {bound}) (then {body} {element} (local.set {counter} (i32.add (local.get {counter}) (i32.const 1))) (br {label}))))"
        )
    }

    /// A new object that escapes on one path, and is read where the paths meet.
    fn rare_escape(&mut self, depth: u32) -> String {
        let (local, class) = (self.local(), self.class());
        format!(
            "(local.set $o{local} {}) (if {} (then (global.set $root (local.get $o{local})))) {}",
            self.new_object(class, depth),
            self.condition(0),
            observe(&format!("(struct.get $C0 $count (local.get $o{local}))"))
        )
    }

    /// A loop that tests at its bottom, up to an end that says nothing of the array's length.
    fn array_loop(&mut self, depth: u32) -> String {
        let (counter, end, label) =
            (format!("$i{}", self.loops), format!("$i{}", self.loops + 1), self.label());
        self.loops += 2;
        let element = format!(
            "(array.get $Objects (global.get $all) (i32.add (local.get {counter}) (i32.const {})))",
            self.pick(&[0, 0, 0, 1, -1])
        );
        format!(
            "(local.set {counter} {}) (local.set {end} {}) (loop {label} {} (br_if {label} (i32.{} (local.tee {counter} (i32.add (local.get {counter}) (i32.const 1))) (local.get {end}))))",
            self.pick(&["(i32.const 1)", "(i32.and (global.get $fuel) (i32.const 3))"]),
            self.index(8, depth),
            observe(&format!("(ref.is_null {element})")),
            self.pick(&["lt_s", "lt_s", "le_s"])
        )
    }

    fn throw(&mut self, depth: u32) -> String {
        match self.rng.u8(..6) {
            0 => format!("(throw $object {})", self.object(depth)),
            1 => format!("(throw $pair {} (i64.const 5))", self.number(depth)),
            2 => "(block (throw_ref (br_on_null 0 (local.get $caught))))".into(),
            _ => format!("(throw $number {})", self.number(depth)),
        }
    }

    /// What a handler does with a tag's payload.
    fn clause(&mut self) -> (&'static str, &'static str, String) {
        match self.rng.u8(..5) {
            0 => ("$object", "(ref null $C0)", format!("(local.set $o{})", self.local())),
            1 => ("$pair", "i32 i64", format!("(drop) (local.set $n{})", self.local())),
            _ => ("$number", "i32", format!("(local.set $n{})", self.local())),
        }
    }

    fn try_table(&mut self, depth: u32) -> String {
        let ([done, first, second], (tag, payload, take)) =
            ([(); 3].map(|()| self.label()), self.clause());
        let (kind, exception, keep) = self.pick(&[
            ("catch", "", ""),
            ("catch", "", ""),
            ("catch_ref", "exnref", "(local.set $caught)"),
        ]);
        let (rest, types, handle_rest) = match self.rng.u8(..4) {
            0 => (String::new(), "", String::new()),
            1 => (
                format!("(catch_all_ref {second})"),
                "exnref",
                format!(
                    "(local.set $caught) {} {}",
                    self.statement(0),
                    self.pick(&["", "(throw_ref (local.get $caught))"])
                ),
            ),
            _ => (format!("(catch_all {second})"), "", self.statement(0)),
        };
        let (body, handle) =
            (self.statements(depth) + &observe(&self.number(depth + 1)), self.statement(depth));
        format!(
            "(block {done} (block {second} (result {types}) (block {first} (result {payload} {exception}) (try_table ({kind} {tag} {first}) {rest} {body}) (br {done})) {keep} {take} {handle} (br {done})) {handle_rest})"
        )
    }

    fn legacy_try(&mut self, depth: u32) -> String {
        let (label, body, (tag, _, take)) = (
            self.label(),
            self.statements(depth) + &observe(&self.number(depth + 1)),
            self.clause(),
        );
        let body = if self.rng.bool() {
            format!("(try (do {body}) (delegate {}))", self.rng.u8(..2))
        } else {
            body
        };
        let rest = format!(
            "(catch_all {} (if {} (then (rethrow {label}))))",
            self.statement(depth),
            self.condition(0)
        );
        format!(
            "(try {label} (do {body}) (catch {tag} {take} {}) {})",
            self.statement(depth),
            self.pick(&["", &rest])
        )
    }
}

fn observe(number: &str) -> String {
    format!("(global.set $sum (i32.add (i32.mul (global.get $sum) (i32.const 31)) {number}))")
}
