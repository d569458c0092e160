//! Depth is limited; length is not.

use super::{compile, refuse};
use crate::lang::NESTING_LIMIT;

const ITEMS: &str = "struct S { s: S, a: [S] } impl S { fn m(self) -> S { self } fn with(self, n: i64) -> i64 { n } }
    fn id(n: i64) -> i64 { n }";

fn function(body: &str) -> String {
    format!("{ITEMS} fn f(mut n: i64, b: bool, s: S, a: [i64], o: Option<S>) -> i64 {{ {body} }}")
}

/// Runs on the 2 MB stack that a new thread has by default.
fn on_a_small_stack(test: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new().stack_size(2 << 20).spawn(test).unwrap().join().unwrap();
}

/// Ways to wrap an `i64` in one more level.
const WRAPPERS: [(&str, &str); 16] = [
    ("(", ")"),
    ("{", "}"),
    ("-", ""),
    ("id(", ")"),
    ("s.with(", ")"),
    ("a[", "]"),
    ("[", "][0]"),
    ("[", "; 1][0]"),
    ("n + (", ")"),
    ("if b {", "} else { 0 }"),
    ("if b && (b || 0 < ", ") { 1 } else { 0 }"),
    ("match n { 0 => 0, _ => ", "}"),
    ("loop { break ", "}"),
    ("{ for _ in 0..=n { n += ", "} 0 }"),
    ("{ let Some(_) = o else { return ", "}; 0 }"),
    ("{ print!(\"{}\", ", "); 0 }"),
];

#[test]
fn nesting_compiles_up_to_the_limit_and_is_refused_past_it() {
    on_a_small_stack(|| {
        for (open, close) in WRAPPERS {
            let nest =
                |depth: usize| function(&format!("{}n{}", open.repeat(depth), close.repeat(depth)));
            let depths: Vec<_> = (0..=NESTING_LIMIT).collect();
            let refused = depths
                .partition_point(|&depth| crate::lang::load("test.tare", &nest(depth)).is_ok());
            assert!(
                (NESTING_LIMIT / 4..=NESTING_LIMIT).contains(&refused),
                "{open}: {}",
                refuse(&nest(refused))
            );
            compile(&nest(refused - 1));
            for depth in [refused, 5_000] {
                let errors = refuse(&nest(depth));
                assert!(
                    super::count(&errors) == 1 && errors.to_string().contains("128 levels deep"),
                    "{errors}"
                );
            }
        }
    });
}

#[test]
fn deep_types_and_patterns_are_refused() {
    let deep = 5_000;
    for body in [
        format!("let x: {}i64{} = 0;", "[".repeat(deep), "]".repeat(deep)),
        format!("let x: {}", "Option<".repeat(deep)),
        format!("let {}", "Some(".repeat(deep)),
        "n = ".repeat(deep),
        "return ".repeat(deep),
    ] {
        assert!(refuse(&function(&body)).to_string().contains("levels deep"));
    }
}

#[test]
fn chains_of_ten_thousand_compile() {
    on_a_small_stack(|| {
        let long = |part: &str| part.repeat(10_000);
        let numbered = |part: fn(usize) -> String| (0..10_000).map(part).collect::<String>();
        for body in [
            format!("n{}", long(" + n")),
            format!("1{} + n", long(" * 1")),
            format!("n{}", long(" as i64")),
            format!("s{}.with(0)", long(".m().s.a[0]")),
            format!("(b{}) as i64", long(" && b || b")),
            format!("{} {{ 0 }}", numbered(|i| format!("if n == {i} {{ {i} }} else "))),
            format!("match n {{ {} _ => 0 }}", numbered(|i| format!("{i} => {i},"))),
            format!("match n {{ {} => 1, _ => 0 }}", numbered(|i| format!("| {i}000"))),
            format!("{} 0", long("let a = [a];")),
            format!("[{}][n]", long("1,")),
        ] {
            compile(&function(&body));
        }
        compile(&format!(
            "{} const C10000: i64 = 0;",
            numbered(|i| format!("const C{i}: i64 = C{} + 1;", i + 1))
        ));
    });
}

#[test]
fn long_tokens_are_read_without_recursion() {
    on_a_small_stack(|| {
        let long = |part: &str| part.repeat(200_000);
        compile(&function(&format!(
            "let {} = \"{}\"; /*{}*/{} 0{}",
            long("x"),
            long("é\\n"),
            long("*"),
            long(" \n"),
            long("_")
        )));
    });
}
