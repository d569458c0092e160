//! Throwing and catching, as a user sees them.

use crate::support::Scratch;
use tare::ir::{Graph, Op};
use tare::{Compiler, Context, Pass, Registry, Remarks, Source};

const PROGRAM: &str = r#"(module
  (tag $oops (param i32))
  (tag $other)
  (func $fail (param i32) (result i32)
    (if (i32.gt_u (local.get 0) (i32.const 9)) (then (throw $oops (local.get 0))))
    (local.get 0))
  (func $pass (param i32) (result i32)
    (block $taken (try_table (catch $other $taken) (return (call $fail (local.get 0)))))
    (i32.const -1))
  (func $bare (export "bare") (param i32) (result i32) (call $pass (local.get 0)))
  (func $guarded (export "guarded") (param i32) (result i32)
    (i32.mul (i32.const 2)
      (block $taken (result i32)
        (try_table (catch $oops $taken) (return (call $pass (local.get 0))))
        (unreachable)))))"#;

const SETTINGS: [&str; 5] = [
    "--engine interp",
    "--tier adaptive",
    "--inline never",
    "--inline always --verify",
    "--gc-stress",
];

#[test]
fn an_uncaught_exception_names_its_tag_and_where_it_was_first_thrown() {
    let scratch = Scratch::with(&[("m.wat", PROGRAM)]);
    for setting in SETTINGS {
        let done = scratch.tare(&format!("run m.wat {setting} --invoke bare 12"));
        done.says(
            134,
            &["uncaught exception with tag `oops` (12)", "0: fail", "m.wat:5:", "pass", "bare"],
        );
        assert_eq!(scratch.tare(&format!("run m.wat {setting} --invoke guarded 12")).ok(), "24\n");
        assert_eq!(scratch.tare(&format!("run m.wat {setting} --invoke guarded 3")).ok(), "3\n");
    }
}

#[test]
fn an_uncaught_exception_shows_the_types_and_fields_of_its_objects() {
    let tangle = r#"(module
      (type $Node (struct (field $next (mut (ref null $Node)))))
      (type $longs (array i64)) (type $chars (array i16)) (type $bytes (array i8))
      (tag $odd (param anyref anyref anyref anyref anyref anyref))
      (func (export "_start") (local $node (ref $Node))
        (struct.set $Node 0 (local.tee $node (struct.new_default $Node)) (local.get $node))
        (throw $odd (local.get $node) (array.new $longs (i64.const -1) (i32.const 1000))
          (array.new_fixed $chars 2 (i32.const 0xe9) (i32.const 10))
          (array.new_fixed $bytes 2 (i32.const 27) (i32.const 99))
          (ref.i31 (i32.const -5)) (ref.null any))))"#;
    let scratch = Scratch::with(&[("a.wat", include_str!("uncaught.wat")), ("b.wat", tangle)]);
    for setting in SETTINGS {
        let values = r#"`raised` (Failure { message: text "no such key", code: 404 }, 42)"#;
        scratch.tare(&format!("run a.wat {setting}")).says(134, &[values]);
        let values = [
            "(Node { next: Node { next: Node { next: Node { ... } } } }, ",
            "longs [-1, -1, -1, -1, -1, -1, -1, -1, ...], ",
            r#"chars "é\n", bytes [27, 99], i31 -5, null)"#,
        ];
        scratch.tare(&format!("run b.wat {setting}")).says(134, &[&values.concat()]);
    }
}

#[test]
fn a_throw_that_meets_its_handler_is_a_jump() {
    let scratch = Scratch::with(&[("m.wat", PROGRAM)]);
    let graph = scratch.tare("compile m.wat --function guarded --inline always --no-callees").ok();
    let body = graph.split_once("\n}").unwrap().0;
    assert!(
        body.contains("function $guarded") && !body.contains("call $") && !body.contains("throw"),
        "{body}"
    );
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "reads x86-64 code")]
fn a_handler_costs_no_instruction_until_something_is_thrown() {
    let module = r#"(module (tag $t) (import "m" "f" (func $f (result i32)))
      (func $guarded (export "g") (result i32)
        (block $taken (try_table (catch_all $taken) (return (call $f)))) (i32.const 7)))"#;
    let listing = Scratch::with(&[("m.wat", module)]).tare("compile m.wat --emit asm").ok();
    let usual = listing.split_once("call").unwrap().1.split_once("ret").unwrap().0;
    assert!(
        !usual.contains(" j") && !usual.contains("test") && !usual.contains("cmp"),
        "{listing}"
    );
}

/// Knows only the released API: it gives each branch a block of its own.
struct SplitsBlocks;

impl Pass for SplitsBlocks {
    fn name(&self) -> &'static str {
        "splits-blocks"
    }

    fn run(&self, graph: &mut Graph, _: &Context, _: &mut Remarks) {
        for block in graph.reverse_postorder() {
            if graph.op(graph.terminator(block)) == Op::Branch {
                let rest = graph.split_block(block, graph.body(block).len());
                let edge = graph.edge(rest, &[]);
                graph.jump(block, edge);
            }
        }
    }
}

#[test]
fn a_pass_that_knows_nothing_of_exceptions_keeps_them_working() {
    let compiler = Compiler::default()
        .registry(&Registry::default().with_pass(SplitsBlocks))
        .inline(tare::InlinePolicy::Never)
        .verify();
    let mut program = compiler.compile(&Source::from_bytes("m.wat", PROGRAM).unwrap()).unwrap();
    let results = [3, 12].map(|n| program.call("guarded", &[n.into()]).unwrap()[0].as_i32());
    assert_eq!(results, [Some(3), Some(24)]);
}

#[test]
fn a_backtrace_starts_at_the_first_throw_though_a_cleanup_has_thrown_it_on() {
    let module = r#"(module (tag $oops) (global $cleaned (mut i32) (i32.const 0))
        (func $fail (throw $oops))
        (func $outer (export "outer") (param $own i32)
            (block $cleanup (result exnref)
                (try_table (catch_all_ref $cleanup)
                    (if (local.get $own) (then (throw $oops)))
                    (call $fail))
                (return))
            (global.set $cleaned (i32.const 1))
            (throw_ref)))"#;
    let scratch = Scratch::with(&[("m.wat", module)]);
    for options in [
        "--tier adaptive",
        "--inline always --tier eager",
        "--inline always --engine interp",
        "-O0 --tier lazy",
    ] {
        let run = |own| scratch.tare(&format!("run m.wat --invoke outer {own} {options}"));
        run(0).says(134, &["0: fail", "m.wat:2:", "1: outer at m.wat:7:"]);
        run(1).says(134, &["0: outer at m.wat:6:"]);
    }
}
