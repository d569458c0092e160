//! Every operator and cast gives what Rust gives, on the values where they go wrong.

use std::fmt::{Display, Write};

use super::Program;

/// Expressions over `A` and `B`, with the types and values that Rust gives them.
#[derive(Default)]
struct Cases {
    items: String,
    calls: String,
    expected: String,
    count: usize,
}

/// An expression, its type, and its value as printed.
type Case = (String, &'static str, String);

fn case<T: Display>(expression: &str, value: T) -> Case {
    (expression.into(), std::any::type_name::<T>(), value.to_string())
}

impl Cases {
    /// Prints each case three ways: computed at run time, folded by the optimizer, and as a `const`.
    fn add(&mut self, ty: &str, a: &str, b: &str, cases: &[Case]) {
        self.count += 1;
        let id = self.count;
        let mut body = format!("let a: {ty} = black_box({a}); let b: {ty} = black_box({b});\n");
        writeln!(body, "let x: {ty} = {a}; let y: {ty} = {b};").unwrap();
        writeln!(self.items, "const P{id}: {ty} = {a}; const Q{id}: {ty} = {b};").unwrap();
        for (index, (expression, result, value)) in cases.iter().enumerate() {
            let with = |a: &str, b: &str| expression.replace('A', a).replace('B', b);
            let mut constant = with(&format!("P{id}"), &format!("Q{id}"));
            if !expression.contains('.') {
                writeln!(self.items, "const C{id}_{index}: {result} = {constant};").unwrap();
                constant = format!("C{id}_{index}");
            }
            let label = with(a, b);
            writeln!(
                body,
                "println!(\"{label}: {{}} {{}} {{}}\", {}, {}, {constant});",
                with("a", "b"),
                with("x", "y")
            )
            .unwrap();
            writeln!(self.expected, "{label}: {value} {value} {value}").unwrap();
        }
        writeln!(self.items, "#[inline(never)] fn case{id}() {{ {body} }}").unwrap();
        write!(self.calls, "case{id}();").unwrap();
    }

    fn check(self) {
        let program = Program::new(&format!("{} fn main() {{ {} }}", self.items, self.calls));
        for settings in ["--engine interp -O0", "-O2"] {
            program.run(settings).assert_prints(&self.expected, settings);
        }
    }
}

macro_rules! comparisons {
    ($a:ident, $b:ident) => {
        vec![
            case("A == B", $a == $b),
            case("A != B", $a != $b),
            case("A < B", $a < $b),
            case("A <= B", $a <= $b),
            case("A > B", $a > $b),
            case("A >= B", $a >= $b),
        ]
    };
}

macro_rules! casts {
    ($a:ident) => {
        casts!($a: u8 i32 u32 i64 u64 f32 f64)
    };
    ($a:ident: $($ty:ident)*) => {
        vec![$(case(concat!("A as ", stringify!($ty)), $a as $ty)),*]
    };
}

macro_rules! integers {
    ($($test:ident: $ty:ident,)*) => {$(
        #[test]
        fn $test() {
            let mut all = Cases::default();
            let (max, minus_one) = ($ty::MAX, !0 as $ty);
            let mut values = vec![0, 7, max / 2 + 2, max, $ty::MIN, minus_one];
            values.sort_unstable();
            values.dedup();
            for &a in &values {
                let mut cases = casts!(a);
                cases.extend([case("!A", !a), case("A << 65u8", a.wrapping_shl(65)), case("A >> -1", a.wrapping_shr(!0))]);
                if $ty::MIN != 0 {
                    cases.extend([case("-A", a.wrapping_neg()), case("A.abs()", (a as i128).unsigned_abs() as $ty)]);
                }
                all.add(stringify!($ty), &a.to_string(), "0", &cases);
                for &b in &values {
                    let mut cases = comparisons!(a, b);
                    cases.extend([
                        case("A + B", a.wrapping_add(b)),
                        case("A - B", a.wrapping_sub(b)),
                        case("A * B", a.wrapping_mul(b)),
                        case("A & B", a & b),
                        case("A | B", a | b),
                        case("A ^ B", a ^ b),
                        case("A << B", a.wrapping_shl(b as u32)),
                        case("A >> B", a.wrapping_shr(b as u32)),
                        case("A.min(B)", a.min(b)),
                        case("A.max(B)", a.max(b)),
                    ]);
                    cases.extend(a.checked_div(b).map(|quotient| case("A / B", quotient)));
                    cases.extend((b != 0).then(|| case("A % B", a.wrapping_rem(b))));
                    all.add(stringify!($ty), &a.to_string(), &b.to_string(), &cases);
                }
            }
            all.check();
        }
    )*};
}

integers! {
    u8_operators_match_rust: u8,
    i32_operators_match_rust: i32,
    u32_operators_match_rust: u32,
    i64_operators_match_rust: i64,
    u64_operators_match_rust: u64,
}

macro_rules! floats {
    ($($test:ident: $ty:ident,)*) => {$(
        #[test]
        fn $test() {
            let mut all = Cases::default();
            let ty = stringify!($ty);
            let spell = |value: $ty| match value {
                _ if value.is_nan() => format!("{ty}::NAN"),
                _ if value.is_infinite() => format!("{ty}::{}INFINITY", if value < 0.0 { "NEG_" } else { "" }),
                _ => format!("{value:e}"),
            };
            let values: [$ty; 6] = [-0.0, 0.1, -7.5, $ty::MAX, $ty::NEG_INFINITY, $ty::NAN];
            for a in values.into_iter().chain([0.0, 255.9, 256.0, 3e9, -3e9, 1e19, 1e-40, $ty::INFINITY]) {
                let mut cases = casts!(a);
                cases.extend([case("-A", -a), case("A.abs()", a.abs()), case("A.sqrt()", a.sqrt())]);
                cases.extend([case("A.floor()", a.floor()), case("A.ceil()", a.ceil())]);
                all.add(ty, &spell(a), "0.0", &cases);
            }
            for (a, b) in values.into_iter().flat_map(|a| values.map(|b| (a, b))) {
                let mut cases = comparisons!(a, b);
                cases.extend([case("A + B", a + b), case("A - B", a - b), case("A * B", a * b), case("A / B", a / b)]);
                cases.extend([case("A % B", a % b), case("A.min(B)", a.min(b)), case("A.max(B)", a.max(b))]);
                all.add(ty, &spell(a), &spell(b), &cases);
            }
            all.check();
        }
    )*};
}

floats! {
    f32_operators_match_rust: f32,
    f64_operators_match_rust: f64,
}

#[test]
fn bool_operators_match_rust() {
    let mut all = Cases::default();
    for (a, b) in [(false, false), (false, true), (true, false), (true, true)] {
        let mut cases = comparisons!(a, b);
        cases.extend(casts!(a: u8 i32 u32 i64 u64));
        cases.extend([
            case("!A", !a),
            case("A & B", a & b),
            case("A | B", a | b),
            case("A ^ B", a ^ b),
        ]);
        cases.extend([
            case("A && B", a && b),
            case("A || B", a || b),
            case("!(A && !B) || A ^ B", !a || b || a ^ b),
        ]);
        all.add("bool", &a.to_string(), &b.to_string(), &cases);
    }
    all.check();
}
