//! The graphs that programs become.

use tare_ir::{Module, Op};

use super::{compile, samples};

fn operations(module: &Module, name: &str) -> Vec<Op> {
    let graph = module.build(module.find_function(name).unwrap());
    graph.nodes_inputs_first().into_iter().map(|node| graph.op(node)).collect()
}

#[test]
fn layout_of_the_file_changes_nothing() {
    let describe = |source: &str| {
        let module = compile(source);
        let graphs = module.defined_functions().map(|function| module.build(function));
        let nodes = graphs.flat_map(|graph| {
            let line = |node| {
                module.source.as_ref().unwrap().line_column(graph.site(graph.pos(node)).offset()).0
            };
            let nodes = graph.nodes_inputs_first().into_iter();
            nodes.map(|node| (graph.op(node), graph.bits(node), line(node))).collect::<Vec<_>>()
        });
        (nodes.collect::<Vec<_>>(), module.texts.clone())
    };
    for source in samples().chain(["fn main() { print!(\"two\nlines, \\\n one\"); } // the end\n"])
    {
        let changed =
            format!("\u{feff}{}", source.trim_end().replace('\n', "\r\n").replace("    ", "\t"));
        assert!(describe(source) == describe(&changed), "{source}");
    }
}

#[test]
fn only_a_dense_match_becomes_a_switch() {
    let module = compile(
        "fn dense(n: i64) -> i64 { match n { 10 => 1, 11 | 13 => 2, 14..=16 => 3, _ => 4 } }
         fn sparse(n: i64) -> i64 { match n { 1 => 1, 100 => 2, 10000 => 3, i64::MIN => 4, _ => 5 } }",
    );
    assert!(operations(&module, "dense").contains(&Op::Switch));
    assert!(!operations(&module, "sparse").contains(&Op::Switch));
}

#[test]
fn a_literal_initializes_and_does_not_write() {
    let module = compile(
        "fn f(n: i64) -> [[i64]] { [[1, 2], [n; n]] } fn zeros(n: i64) -> [f64] { [0.0; n] }",
    );
    let count =
        |name, is: fn(&Op) -> bool| operations(&module, name).into_iter().filter(is).count();
    assert_eq!(count("f", |op| matches!(op, Op::InitElement(_))), 5);
    assert_eq!(count("f", |op| matches!(op, Op::SetElement(_))), 0);
    assert_eq!(count("zeros", |op| matches!(op, Op::InitElement(_))), 0);
}

#[test]
fn code_that_is_never_reached_is_dropped() {
    let module = compile(
        "struct S { x: f64 } fn g(a: f64, s: S) -> f64 { a }
         fn a(s: S) -> f64 { return 1.0; g(2.0, s) }
         fn b(s: S) -> f64 { g(return 1.0, s) + s.x }
         fn c(s: S) -> f64 { let never = loop {}; let x: f64 = never; g(x, never) }
         fn d(mut x: f64, s: S) -> f64 { loop { x = if x > 0.0 { break } else { continue }; g(x, s); } x }
         fn e(s: S) -> f64 { s.x += (return 1.0) as f64; [1.0; return 2.0][return 3.0]; g(1.0, S { x: return 4.0 }) }",
    );
    for name in ["a", "b", "c", "d", "e"] {
        assert!(operations(&module, name).iter().all(|op| op.callee().is_none()), "{name}");
    }
}
