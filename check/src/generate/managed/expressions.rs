//! Numbers, objects that are seldom null, arrays and `anyref`s. `depth` bounds the nesting.

use super::super::numbers::{NUMBERS, from_i64, to_i64};
use super::{Field, Generator, PACKED};

impl Generator {
    pub(super) fn number(&mut self, depth: u32) -> String {
        let Some(depth) = depth.checked_sub(1) else {
            return match self.rng.bool() {
                true => format!("(local.get $n{})", self.local()),
                false => format!(
                    "(i32.const {})",
                    self.pick(&[0, 1, 2, 3, 7, -1, 300, 70_000, i32::MIN])
                ),
            };
        };
        match self.rng.u8(..16) {
            0..2 => format!(
                "(i32.{} {} {})",
                self.pick(&["add", "sub", "xor", "mul", "lt_s", "eq", "and"]),
                self.number(depth),
                self.number(depth)
            ),
            2..4 => {
                format!("(struct.get $C0 {} {})", self.pick(&["$id", "$count"]), self.object(depth))
            }
            4..6 => self.call("get", depth),
            6 if self.helpers > 0 => format!(
                "(call $helper{} {} {})",
                self.rng.usize(..self.helpers),
                self.object(depth),
                self.number(depth)
            ),
            7 => format!("(ref.test {} {})", self.target(), self.any(depth)),
            8 => format!("(ref.eq {} {})", self.object(depth), self.object(depth)),
            9..11 => self.own_field(depth),
            11 => {
                let storage = self.element();
                let array = match self.rng.bool() {
                    true => self.array(storage, depth),
                    false => format!("(global.get ${storage}s)"),
                };
                self.read_element(storage, &array, depth)
            }
            12 => format!(
                "(call $find (struct.get $Table $ids (struct.get $C0 $table {})) (i32.const {}))",
                self.object(depth),
                self.rng.u8(..4)
            ),
            13 if self.has_i31 => {
                let (label, other) = (self.label(), self.number(depth));
                format!(
                    "(i31.get_{} (block {label} (result (ref i31)) (drop (br_on_cast {label} anyref (ref i31) {})) (ref.i31 {other})))",
                    self.pick(&["s", "u"]),
                    self.any(depth)
                )
            }
            14 => format!("(block (result i32) {} {})", self.statement(depth), self.number(depth)),
            _ => format!(
                "(if (result i32) {} (then {}) (else {}))",
                self.condition(depth),
                self.number(depth),
                self.number(depth)
            ),
        }
    }

    /// Holds about one time in three.
    pub(super) fn condition(&mut self, depth: u32) -> String {
        format!(
            "(i32.eqz (i32.rem_u (i32.add (global.get $fuel) {}) (i32.const 3)))",
            self.number(depth)
        )
    }

    /// Below `len`, a power of two, unless it dares.
    pub(super) fn index(&mut self, len: u32, depth: u32) -> String {
        format!(
            "(i32.and {} (i32.const {}))",
            self.number(depth),
            if self.dares() { 15 } else { len - 1 }
        )
    }

    fn call(&mut self, method: &str, depth: u32) -> String {
        let (ty, local) = (if method == "get" { "$Get" } else { "$Make" }, self.local());
        format!(
            "(call_ref {ty} (local.tee $o{local} {}) {} (struct.get $Table ${method} (struct.get $C0 $table (local.get $o{local}))))",
            self.object(depth),
            self.number(0)
        )
    }

    /// An object of a class: what a cast gives, or else a new one.
    pub(super) fn instance(&mut self, class: usize, depth: u32) -> String {
        let (label, any, new) = (self.label(), self.any(depth), self.new_object(class, depth));
        match self.rng.u8(..4) {
            _ if self.dares() => format!("(ref.cast (ref null $C{class}) {any})"),
            0 => format!(
                "(block {label} (result (ref null $C{class})) (drop (br_on_cast {label} anyref (ref $C{class}) {any})) {new})"
            ),
            1 => format!(
                "(block {label} (result (ref null $C{class})) (drop (block (result anyref) (br {label} (br_on_cast_fail 0 anyref (ref $C{class}) {any})))) {new})"
            ),
            2 => format!(
                "(if (result (ref null $C{class})) (ref.test (ref $C{class}) (local.tee $any {any})) (then (ref.cast (ref null $C{class}) (local.get $any))) (else {new}))"
            ),
            _ => format!(
                "(ref.cast (ref $C{class}) (select (result anyref) {new} {new} {}))",
                self.number(0)
            ),
        }
    }

    /// One of a class's fields that not all have, with its index.
    pub(super) fn some_field(&mut self) -> Option<(usize, usize, Field)> {
        let class = self.class();
        let (index, &field) = self.rng.choice(self.classes[class].fields.iter().enumerate())?;
        Some((class, 4 + index, field))
    }

    fn own_field(&mut self, depth: u32) -> String {
        let Some((class, index, field)) = self.some_field() else { return self.number(depth) };
        let read = self.getter(field.storage);
        let value = format!("(struct.{read} $C{class} {index} {})", self.instance(class, depth));
        match field.storage.contains("ref") {
            true => format!("(ref.test {} {value})", self.target()),
            false => as_i32(field.storage, &value),
        }
    }

    /// How some array of numbers stores them.
    pub(super) fn element(&mut self) -> &'static str {
        self.pick(&[&PACKED[..], &NUMBERS].concat())
    }

    pub(super) fn read_element(&mut self, storage: &str, array: &str, depth: u32) -> String {
        let (read, index) = (self.getter(storage), self.index(4, depth));
        as_i32(storage, &format!("(array.{read} ${storage}s {array} {index})"))
    }

    fn getter(&mut self, storage: &str) -> &'static str {
        if PACKED.contains(&storage) { self.pick(&["get_s", "get_u"]) } else { "get" }
    }

    pub(super) fn stored(&mut self, storage: &str, depth: u32) -> String {
        match storage {
            "i8" | "i16" | "i32" => self.number(depth),
            "anyref" => self.any(depth),
            "Object" | "(ref null $C0)" => self.object(depth),
            _ => from_i64(storage, &format!("(i64.extend_i32_s {})", self.number(depth))),
        }
    }

    fn target(&mut self) -> String {
        let (class, null) = (format!("$C{}", self.class()), self.pick(&["", "null "]));
        format!(
            "(ref {null}{})",
            self.pick(&[
                &class, &class, &class, "struct", "array", "i31", "eq", "$i32s", "none", "any"
            ])
        )
    }

    pub(super) fn new_object(&mut self, class: usize, depth: u32) -> String {
        if self.rng.bool() {
            return format!("(call $init{class} (ref.null none) {})", self.number(depth));
        }
        // Now and then one class has two method tables.
        let table = if self.dares() { 0 } else { class };
        let fields: String = self.classes[class]
            .fields
            .clone()
            .into_iter()
            .map(|field| self.stored(field.storage, 0))
            .collect();
        format!(
            "(struct.new $C{class} (global.get $table{table}) {} {} {} {fields})",
            self.number(0),
            self.number(depth),
            self.object(depth)
        )
    }

    pub(super) fn object(&mut self, depth: u32) -> String {
        let local = format!("(local.get $o{})", self.local());
        let Some(depth) = depth.checked_sub(1) else { return local };
        let (class, label) = (self.class(), self.label());
        let nullable = match self.rng.u8(..12) {
            0..4 => return self.new_object(class, depth),
            4 => return self.call("make", depth),
            5 => return self.instance(class, depth),
            6 => {
                return format!(
                    "(select (result (ref null $C0)) {} {local} {})",
                    self.object(depth),
                    self.condition(0)
                );
            }
            7 => return "(global.get $root)".into(),
            8 => format!("(array.get $Objects (global.get $all) {})", self.index(8, depth)),
            9 => format!("(table.get $stored {})", self.index(4, depth)),
            _ => format!("(struct.get $C0 $next {})", self.object(depth)),
        };
        match self.rng.bool() {
            _ if self.dares() => nullable,
            true => format!(
                "(block {label} (result (ref null $C0)) (br_on_non_null {label} {nullable}) {local})"
            ),
            false => format!(
                "(block {label} (result (ref null $C0)) (block (br {label} (br_on_null 0 {nullable}))) {local})"
            ),
        }
    }

    /// A new array of at least four elements, which are numbers or else an `Object` each.
    pub(super) fn array(&mut self, storage: &str, depth: u32) -> String {
        let ty = format!("${storage}s");
        let len = format!(
            "(i32.add (i32.const 4) {})",
            self.pick(&[
                "(i32.const 0)",
                "(i32.and (global.get $fuel) (i32.const 7))",
                "(i32.const 600)"
            ])
        );
        let element = |this: &mut Self| this.stored(storage, depth);
        match self.rng.u8(..4) {
            0 => format!("(array.new_default {ty} {len})"),
            1 => format!("(array.new {ty} {} {len})", element(self)),
            2 if storage != "Object" => {
                format!("(array.new_data {ty} $text {} (i32.const 4))", self.index(8, 0))
            }
            _ => format!(
                "(array.new_fixed {ty} 4 {})",
                (0..4).map(|_| element(self)).collect::<String>()
            ),
        }
    }

    pub(super) fn any(&mut self, depth: u32) -> String {
        match self.rng.u8(..10) {
            0 if self.has_i31 => format!("(ref.i31 {})", self.number(depth)),
            1 if self.has_i31 => {
                format!("(any.convert_extern (extern.convert_any {}))", self.object(depth))
            }
            2 => self.array("i32", 0),
            3 => "(local.get $any)".into(),
            _ => self.object(depth),
        }
    }
}

fn as_i32(storage: &str, value: &str) -> String {
    match storage {
        "i8" | "i16" | "i32" => value.into(),
        _ => {
            format!("(i32.wrap_i64 (i64.rem_u {} (i64.const 4294967291)))", to_i64(storage, value))
        }
    }
}
