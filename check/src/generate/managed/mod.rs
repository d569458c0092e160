//! WebAssembly with objects and exceptions, shaped as compilers of managed languages write it.
//!
//! wasm-smith's references are nearly all null. Here classes have method tables and constructors,
//! objects are linked, stored and cast, and exceptions cross calls and loops to their handlers.

mod expressions;
mod statements;

use super::numbers::{NUMBERS, from_i64};
use fastrand::Rng;
use std::fmt::Write;

/// The calls after which functions return at once.
const FUEL: u32 = 50;
/// The locals of each sort that a function has.
const LOCALS: usize = 3;
/// What fields and elements can be besides the types of values.
const PACKED: [&str; 2] = ["i8", "i16"];

/// A field that not all classes have.
#[derive(Clone, Copy)]
struct Field {
    storage: &'static str,
    is_mutable: bool,
}

struct Class {
    parent: Option<usize>,
    /// After the four of every class: its method table, `id`, `count` and `next`.
    fields: Vec<Field>,
}

struct Generator {
    rng: Rng,
    classes: Vec<Class>,
    /// Whether an `anyref` may be an `i31`.
    has_i31: bool,
    /// Whether handlers may use the legacy encoding.
    has_legacy: bool,
    /// The helpers that the function at hand may call.
    helpers: usize,
    /// The labels and loop counters given out in it.
    labels: usize,
    loops: usize,
}

/// A module without imports, in the text format.
pub fn managed(seed: u64) -> String {
    let mut rng = Rng::with_seed(seed);
    let mut classes = vec![Class { parent: None, fields: Vec::new() }];
    for class in 1..rng.usize(2..7) {
        let parent = rng.usize(..class);
        let mut fields = classes[parent].fields.clone();
        let storages = [&PACKED[..], &NUMBERS, &["anyref", "(ref null $C0)"]].concat();
        fields.extend((0..rng.usize(..3)).map(|_| Field {
            storage: storages[rng.usize(..storages.len())],
            is_mutable: rng.bool(),
        }));
        classes.push(Class { parent: Some(parent), fields });
    }
    let (has_i31, has_legacy) = (rng.bool(), rng.u8(..4) == 0);
    let mut generator =
        Generator { rng, classes, has_i31, has_legacy, helpers: 0, labels: 0, loops: 0 };
    let mut text = String::from("(module\n");
    generator
        .declarations(&mut text)
        .and_then(|()| generator.functions(&mut text))
        .expect("a string takes any text");
    text + ")\n"
}

impl Generator {
    fn declarations(&mut self, out: &mut String) -> std::fmt::Result {
        writeln!(out, "(rec (type $Get (func (param (ref null $C0) i32) (result i32)))")?;
        writeln!(out, "  (type $Make (func (param (ref null $C0) i32) (result (ref null $C0))))")?;
        writeln!(
            out,
            "  (type $Table (struct (field $get (ref $Get)) (field $make (ref $Make)) (field $ids (ref $Ids))))"
        )?;
        writeln!(out, "  (type $Ids (array i32))")?;
        for (index, Class { parent, fields }) in self.classes.iter().enumerate() {
            let is_final =
                self.classes.iter().all(|class| class.parent != Some(index)) && self.rng.bool();
            let (parent, finality) = (
                parent.map(|parent| format!("$C{parent}")).unwrap_or_default(),
                if is_final { "final" } else { "" },
            );
            let field = |field: &Field| match field.is_mutable {
                true => format!(" (field (mut {}))", field.storage),
                false => format!(" (field {})", field.storage),
            };
            writeln!(
                out,
                "  (type $C{index} (sub {finality} {parent} (struct (field $table (ref $Table)) (field $id i32) (field $count (mut i32)) (field $next (mut (ref null $C0))){})))",
                fields.iter().map(field).collect::<String>()
            )?;
        }
        writeln!(out, ")")?;
        for storage in PACKED.into_iter().chain(NUMBERS) {
            writeln!(
                out,
                "(type ${storage}s (array (mut {storage}))) (global ${storage}s (ref ${storage}s) (array.new_default ${storage}s (i32.const 4)))"
            )?;
        }
        out.push_str(concat!(
"(type $Objects (array (mut (ref null $C0))))\n",
"(tag $number (param i32)) (tag $object (param (ref null $C0))) (tag $pair (param i32 i64))\n",
"(table $stored 4 (ref null $C0)) (data $text \"enough for four vectors from any of the first sixteen bytes on, and then a few more\")\n",
));
        writeln!(
            out,
            "(global $fuel (mut i32) (i32.const {FUEL})) (global $sum (mut i32) (i32.const 0))"
        )?;
        for class in 0..self.classes.len() {
            let ([get, make], count) =
                ([(); 2].map(|()| self.rng.usize(..=class)), self.rng.usize(1..4));
            let ids: String =
                (0..count).map(|_| format!(" (i32.const {})", self.rng.u8(..4))).collect();
            writeln!(
                out,
                "(global $table{class} (ref $Table) (struct.new $Table (ref.func $get{get}) (ref.func $make{make}) (array.new_fixed $Ids {count}{ids})))"
            )?;
        }
        writeln!(
            out,
            "(global $root (mut (ref null $C0)) (struct.new $C0 (global.get $table0) (i32.const 1) (i32.const 2) (ref.null none)))"
        )?;
        writeln!(
            out,
            "(global $all (ref $Objects) (array.new $Objects (struct.new $C0 (global.get $table0) (i32.const 3) (i32.const 4) (ref.null none)) (i32.const 8)))"
        )?;
        // What is exported may come from anywhere, so the module's facts no longer hold.
        if self.rng.u8(..5) == 0 {
            writeln!(out, r#"(export "root" (global $root))"#)?;
        }
        Ok(())
    }

    fn functions(&mut self, out: &mut String) -> std::fmt::Result {
        out.push_str(concat!(
"(func $find (param $ids (ref null $Ids)) (param $id i32) (result i32) (local $at i32)\n",
"  (loop $next (if (i32.lt_s (local.get $at) (array.len (local.get $ids))) (then\n",
"    (if (i32.eq (array.get $Ids (local.get $ids) (local.get $at)) (local.get $id)) (then (return (local.get $at))))\n",
"    (local.set $at (i32.add (local.get $at) (i32.const 1))) (br $next)))) (i32.const -1))\n",
"(func $check (param $index i32) (param $size i32)\n",
"  (if (if (result i32) (i32.lt_s (local.get $index) (i32.const 0)) (then (i32.const 1))\n",
"    (else (i32.ge_s (local.get $index) (local.get $size)))) (then (throw $number (local.get $index)))))\n",
));
        for class in 0..self.classes.len() {
            let zero = |field: &Field| match field.storage {
                storage if storage.contains("ref") => "(ref.null none)".into(),
                storage => from_i64(storage, "(i64.const 0)"),
            };
            let zeros: String = self.classes[class].fields.iter().map(zero).collect();
            writeln!(
                out,
                "(func $init{class} (param $this (ref null $C{class})) (param $count i32) (result (ref null $C{class}))"
            )?;
            writeln!(
                out,
                "  (if (ref.is_null (local.get $this)) (then (local.set $this (struct.new $C{class} (global.get $table{class}) (i32.const {class}) (i32.const 0) (ref.null none){zeros}))))"
            )?;
            writeln!(
                out,
                "  (struct.set $C0 $count (local.get $this) (local.get $count)) (local.get $this))"
            )?;
        }
        for helper in 0..self.rng.usize(1..4) {
            self.function(out, &format!("$helper{helper} (type $Get)"), 3)?;
            self.helpers += 1;
        }
        for class in 0..self.classes.len() {
            self.function(out, &format!("$get{class} (type $Get)"), 1)?;
            self.function(out, &format!("$make{class} (type $Make)"), 1)?;
        }
        writeln!(
            out,
            "(func $survey (local $n0 i32) (local $n1 i32) (local $n2 i32) {})",
            self.survey()
        )?;
        for export in 0..2 {
            self.function(out, &format!("$body{export} (type $Get)"), 6)?;
            writeln!(
                out,
                r#"(func (export "run{export}") (param i32) (result i32) (call $survey) (call $body{export} (global.get $root) (local.get 0)) (call $survey))"#
            )?;
        }
        Ok(())
    }

    fn function(&mut self, out: &mut String, heading: &str, most: usize) -> std::fmt::Result {
        (self.labels, self.loops) = (0, 0);
        let (gives_object, count) = (heading.ends_with("$Make)"), self.rng.usize(..=most));
        let body: String = (0..count).map(|_| self.statement(2) + "\n  ").collect();
        let (ty, early, last) = match gives_object {
            true => ("(ref null $C0)", "$o0", self.object(2)),
            false => ("i32", "$n0", self.number(2)),
        };
        write!(out, "(func {heading} (param $o0 (ref null $C0)) (param $n0 i32) (result {ty})")?;
        (1..LOCALS).try_for_each(|local| {
            write!(out, " (local $o{local} (ref null $C0)) (local $n{local} i32)")
        })?;
        (0..self.loops).try_for_each(|counter| write!(out, " (local $i{counter} i32)"))?;
        writeln!(out, " (local $any anyref) (local $caught exnref)")?;
        writeln!(out, "  (if (i32.eqz (global.get $fuel)) (then (return (local.get {early}))))")?;
        writeln!(out, "  (global.set $fuel (i32.sub (global.get $fuel) (i32.const 1)))")?;
        (1..LOCALS).try_for_each(|local| write!(out, "  (local.set $o{local} (local.get $o0))"))?;
        writeln!(out, "\n  {body}{last})")
    }

    fn label(&mut self) -> String {
        self.labels += 1;
        format!("$l{}", self.labels)
    }

    fn class(&mut self) -> usize {
        self.rng.usize(..self.classes.len())
    }

    fn local(&mut self) -> usize {
        self.rng.usize(..LOCALS)
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    /// True seldom, for what may trap.
    fn dares(&mut self) -> bool {
        self.rng.u8(..30) == 0
    }
}
