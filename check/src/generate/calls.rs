//! WebAssembly made of crowded calls, which strain the calling convention and the register allocator.
//!
//! Functions take up to twelve arguments and give up to ten results, of mixed types. They call each
//! other in every way there is, while other values stay live across the call. Every value ends up in a
//! checksum, so an argument in the wrong place changes the result.

use super::numbers::{NUMBERS, from_i64, to_i64};
use fastrand::Rng;

/// The calls after which functions return at once.
const FUEL: u32 = 40;
const BOX: &str = "(ref null $Box)";

type Types = Vec<&'static str>;

struct Signature {
    params: Types,
    results: Types,
}

struct Generator {
    rng: Rng,
    /// Functions `2 * n` and `2 * n + 1` have signature `n`, so that an indirect call has a choice.
    signatures: Vec<Signature>,
    /// The parameters and locals of the function at hand. All of them have been set.
    locals: Types,
}

/// A module without imports, in the text format.
pub fn calls(seed: u64) -> String {
    let mut rng = Rng::with_seed(seed);
    // A tail call needs a callee with the caller's results, so signatures share two lists of them.
    let results = [1, rng.usize(..=10)].map(|count| types(&mut rng, count));
    let signature = |_| {
        // Registers run out at about six arguments.
        let count = if rng.bool() { rng.usize(5..=7) } else { rng.usize(..=12) };
        Signature { params: types(&mut rng, count), results: results[rng.usize(..2)].clone() }
    };
    let signatures = (0..3).map(signature).collect();
    Generator { rng, signatures, locals: Vec::new() }.module()
}

/// Half of the lists take general registers only.
fn types(rng: &mut Rng, count: usize) -> Types {
    let choices = match rng.u8(..6) {
        0 | 1 => vec!["i64"],
        2 => vec!["i32", "i64", BOX],
        3 => vec!["f32", "f64", "v128"],
        _ => [&NUMBERS[..], &[BOX]].concat(),
    };
    (0..count).map(|_| choices[rng.usize(..choices.len())]).collect()
}

impl Generator {
    fn module(&mut self) -> String {
        let mut text = String::from("(module (type $Box (struct (field i64)))\n");
        for (index, Signature { params, results }) in self.signatures.iter().enumerate() {
            let (params, results) = (params.join(" "), results.join(" "));
            text += &format!("(type $t{index} (func (param {params}) (result {results})))\n");
        }
        let count = 2 * self.signatures.len();
        let all: String = (0..count).map(|function| format!(" $f{function}")).collect();
        // Exported, the table may change, so its calls stay indirect.
        text += &format!(
            "(table $all (export \"all\") {count} funcref) (elem (i32.const 0){all}) (tag $thrown (param i64))\n\
             (global $fuel (mut i32) (i32.const {FUEL})) (global $sum (mut i64) (i64.const 1))\n"
        );
        for function in 0..count {
            text += &self.function(function);
        }
        for signature in 0..self.signatures.len() {
            self.locals = vec!["i64"; 2];
            let call = self.guarded_call(signature);
            text += &format!(
                "(func (export \"run{signature}\") (param i64 i64) (result i64) {} {call} (global.get $sum))\n",
                scratch_locals()
            );
        }
        text + ")\n"
    }

    fn function(&mut self, function: usize) -> String {
        let own = function / 2;
        self.locals = self.signatures[own].params.clone();
        let results = self.signatures[own].results.clone();
        let early = self.values(&results);
        let count = self.rng.usize(..=16) * usize::from(self.rng.bool());
        let (others, mut body) = (types(&mut self.rng, count), String::new());
        for &ty in &others {
            body += &format!("(local.set {} {})\n  ", self.locals.len(), self.value(ty));
            self.locals.push(ty);
        }
        for _ in 0..self.rng.usize(..3) {
            let callee = self.rng.usize(..self.signatures.len());
            body += &match self.rng.u8(..6) {
                0 => self.guarded_call(callee),
                1 => {
                    format!("(if (i32.eqz {}) (then (throw $thrown {})))", self.bit(), self.word())
                }
                _ => self.plain_call(callee),
            };
            body += "\n  ";
        }
        if self.rng.bool() {
            let all = self.locals.iter().enumerate();
            body.extend(all.map(|(local, ty)| observe(&read(ty, &format!("(local.get {local})")))));
        }
        let fitting =
            (0..self.signatures.len()).filter(|&it| self.signatures[it].results == results);
        let callee = self.rng.choice(Vec::from_iter(fitting)).expect("its own signature fits");
        let last = match self.rng.u8(..5) {
            0 => self.values(&results),
            1 => self.call("call", callee),
            _ => self.call("return_call", callee),
        };
        format!(
            "(func $f{function} (type $t{own}) (local {}) {}\n  \
             (if (i32.eqz (global.get $fuel)) (then (return {early})))\n  \
             (global.set $fuel (i32.sub (global.get $fuel) (i32.const 1)))\n  {body}\n  {last})\n",
            others.join(" "),
            scratch_locals()
        )
    }

    /// A direct call, one through the table or one by reference. `verb` is `call` or `return_call`.
    fn call(&mut self, verb: &str, signature: usize) -> String {
        let arguments = self.values(&self.signatures[signature].params.clone());
        let (first, second, bit) = (2 * signature, 2 * signature + 1, self.bit());
        match self.rng.u8(..4) {
            0 => format!("({verb} $f{} {arguments})", first + self.rng.usize(..2)),
            1 => format!(
                "({verb}_ref $t{signature} {arguments} (select (result (ref $t{signature})) (ref.func $f{first}) (ref.func $f{second}) {bit}))"
            ),
            _ => format!(
                "({verb}_indirect (type $t{signature}) {arguments} (i32.add (i32.const {first}) {bit}))"
            ),
        }
    }

    /// A call whose results all go into the checksum, the last first.
    fn plain_call(&mut self, signature: usize) -> String {
        let take = |ty: &&str| {
            let local = if *ty == BOX { "box" } else { ty };
            format!("(local.set ${local}) {}", observe(&read(ty, &format!("(local.get ${local})"))))
        };
        let results: String = self.signatures[signature].results.iter().rev().map(take).collect();
        format!("{} {results}", self.call("call", signature))
    }

    fn guarded_call(&mut self, signature: usize) -> String {
        format!(
            "(local.set $i64 (block (result i64) (try_table (catch $thrown 0) {}) (i64.const 0))) {}",
            self.plain_call(signature),
            observe("(local.get $i64)")
        )
    }

    fn values(&mut self, types: &[&str]) -> String {
        types.iter().map(|ty| self.value(ty)).collect()
    }

    /// Often a local as it is, so that a call has to permute registers.
    fn value(&mut self, ty: &str) -> String {
        let fitting = (0..self.locals.len()).filter(|&local| self.locals[local] == ty);
        match self.rng.choice(Vec::from_iter(fitting)) {
            Some(local) if self.rng.u8(..3) == 0 => format!("(local.get {local})"),
            _ => {
                let operator = ["add", "add", "xor", "mul"][self.rng.usize(..4)];
                let word = format!("(i64.{operator} {} {})", self.word(), self.word());
                if ty == BOX { format!("(struct.new $Box {word})") } else { from_i64(ty, &word) }
            }
        }
    }

    /// An `i64` from a local, or a constant.
    fn word(&mut self) -> String {
        match self.rng.choice(self.locals.iter().enumerate()) {
            Some((local, ty)) if self.rng.u8(..8) > 0 => read(ty, &format!("(local.get {local})")),
            _ => format!("(i64.const {})", self.rng.i64(..) >> self.rng.u8(..64)),
        }
    }

    /// An `i32` that is 0 or 1.
    fn bit(&mut self) -> String {
        format!("(i32.and (i32.wrap_i64 {}) (i32.const 1))", self.word())
    }
}

/// A local for each type, named after it, through which results are taken off the stack.
fn scratch_locals() -> String {
    NUMBERS.map(|ty| format!("(local ${ty} {ty}) ")).concat() + &format!("(local $box {BOX})")
}

fn read(ty: &str, value: &str) -> String {
    if ty == BOX { format!("(struct.get $Box 0 {value})") } else { to_i64(ty, value) }
}

fn observe(word: &str) -> String {
    format!("(global.set $sum (i64.add (i64.mul (global.get $sum) (i64.const 31)) {word}))")
}
