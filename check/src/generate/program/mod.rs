//! `.tare` programs, rich in what optimizers get wrong: objects that escape on some paths, fields
//! and arrays that alias, loops that index at the edges, and traps between other effects.
//!
//! They end because every loop is counted and a function calls only those before it.

mod expressions;
mod loops;
mod statements;

use fastrand::Rng;

/// A program whose entries are `#[bench]` functions, to be called with small numbers.
pub fn program(seed: u64) -> String {
    let mut rng = Rng::with_seed(seed);
    let risk = [0, 3, 8, 20][rng.usize(..4)];
    let text = include_str!("declarations.tare").into();
    let mut writer = Writer {
        rng,
        text,
        risk,
        scope: vec![],
        functions: vec![],
        names: 0,
        depth: 0,
        loops: 0,
        result: I64,
        shapes: vec![P],
    };
    if writer.chance(50) {
        writer.shapes.push(Q);
        writer.text += SECOND_SHAPE;
    }
    (0..writer.rng.usize(..3)).for_each(|_| writer.function());
    writer.entry("first");
    if writer.chance(30) {
        writer.entry("second");
    }
    writer.text
}

const SECOND_SHAPE: &str = "
impl Shape for Q {
    fn get(self) -> i64 { self.a + self.p.a }
    fn put(self, x: i64) { self.p.a += x; }
}
";

/// A type, as the language spells it.
type Type = &'static str;
const I64: Type = "i64";
const P: Type = "P";
const Q: Type = "Q";
const SHAPE: Type = "dyn Shape";
const INTEGERS: [Type; 8] = [I64, I64, I64, "i32", "i32", "u32", "u64", "u8"];
const ARRAYS: [Type; 6] = ["[i64]", "[i64]", "[i64]", "[i32]", "[u8]", "[P]"];
const OTHERS: [Type; 10] = [P, P, P, P, Q, Q, "Option<Q>", SHAPE, "bool", "f64"];

#[derive(Clone)]
struct Variable {
    name: String,
    ty: Type,
    role: Role,
}

#[derive(Clone, PartialEq)]
enum Role {
    Mutable,
    Fixed,
    /// Fixed, and small enough to bound a loop.
    Small,
    /// A loop's counter, in or near the bounds of this array.
    Index(String, Type),
}

#[derive(Clone)]
struct Function {
    name: String,
    params: Vec<Type>,
    result: Type,
}

struct Writer {
    rng: Rng,
    text: String,
    /// The percentage of indices, divisors and `unwrap`s that may trap.
    risk: u8,
    scope: Vec<Variable>,
    functions: Vec<Function>,
    /// The structs that implement the trait.
    shapes: Vec<Type>,
    names: usize,
    /// The blocks, and the loops, around the next line.
    depth: usize,
    loops: usize,
    result: Type,
}

impl Writer {
    fn function(&mut self) {
        let name = self.name("f");
        let params: Vec<_> = (0..self.rng.usize(1..4)).map(|_| self.any_type()).collect();
        let declared: Vec<_> =
            params.iter().map(|ty| format!("{}: {ty}", self.declare(ty, Role::Fixed))).collect();
        self.result = self.pick(&[I64, I64, P, P, Q, SHAPE]);
        self.text += self
            .rng
            .choice(["\n", "\n", "\n#[inline(never)]\n", "\n#[inline(always)]\n"])
            .expect("there are four");
        self.block(format!("fn {name}({}) -> {}", declared.join(", "), self.result), |writer| {
            writer.statements(1..4);
            let result = writer.expression(writer.result, 2);
            writer.line(result);
        });
        self.scope.clear();
        self.functions.push(Function { name, params, result: self.result });
    }

    fn entry(&mut self, name: &str) {
        self.result = I64;
        self.scope.push(Variable { name: "n".into(), ty: I64, role: Role::Small });
        self.text += "\n#[bench]\n";
        self.block(format!("fn {name}(n: i64) -> i64"), |writer| {
            for ty in [I64, P, writer.pick(&ARRAYS), writer.any_type()] {
                writer.binding(ty);
            }
            writer.statements(3..8);
            // Looking at everything would make everything escape.
            let mut shown = vec!["digest(KEPT)".to_string(), "sum(SHARED)".into()];
            for variable in writer.scope.clone() {
                if writer.chance(70) {
                    shown.push(writer.glimpse(&variable));
                }
            }
            writer.line(shown.join(" + 3 * "));
        });
        self.scope.clear();
    }

    /// Writes `head`, and in braces what `body` writes, in a scope of its own.
    fn block(&mut self, head: String, body: impl FnOnce(&mut Writer)) {
        let outer = self.scope.len();
        self.line(head + " {");
        self.depth += 1;
        body(self);
        self.depth -= 1;
        self.line("}".into());
        self.scope.truncate(outer);
    }

    fn line(&mut self, line: String) {
        self.text += &format!("{}{line}\n", "    ".repeat(self.depth));
    }

    fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    fn declare(&mut self, ty: Type, role: Role) -> String {
        let name = self.name("v");
        self.scope.push(Variable { name: name.clone(), ty, role });
        name
    }

    fn variable(&mut self, fits: impl Fn(&Variable) -> bool) -> Option<Variable> {
        let fitting: Vec<_> = self.scope.iter().filter(|variable| fits(variable)).collect();
        self.rng.choice(fitting).cloned()
    }

    fn any_type(&mut self) -> Type {
        match self.rng.u8(..10) {
            0..3 => self.pick(&INTEGERS),
            3..5 => self.pick(&ARRAYS),
            _ => self.pick(&OTHERS),
        }
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn chance(&mut self, percent: u8) -> bool {
        self.rng.u8(..100) < percent
    }

    fn takes_risk(&mut self) -> bool {
        self.chance(self.risk)
    }
}

fn element(array: Type) -> Type {
    &array[1..array.len() - 1]
}
