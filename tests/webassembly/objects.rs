//! WebAssembly's objects: across instances, in profiles, in dumps, and what collecting them costs.

use crate::support::Scratch;
use serde_json::{Value, json};
use tare_jit::{Config, Session};

const TYPES: &str = "(type $Node (sub (struct (field $value (mut i32)) (field $next (mut (ref null $Node))))))
  (type $Leaf (sub $Node (struct (field $value (mut i32)) (field $next (mut (ref null $Node))) (field $mark i8))))";

fn module(rest: &str) -> String {
    format!("(module {TYPES}\n{rest})")
}

#[test]
fn linked_instances_share_types_and_the_heap() {
    let library = module(
        r#"(func (export "push") (param (ref null $Node) i32) (result (ref $Node))
      (struct.new $Leaf (local.get 1) (local.get 0) (i32.const 1)))"#,
    );
    let user = module(
        r#"(import "lib" "push" (func $push (param (ref null $Node) i32) (result (ref $Node))))
      (func (export "sum") (param $n i32) (result i32) (local $list (ref null $Node)) (local $sum i32)
        (loop (local.set $list (call $push (local.get $list) (local.get $n)))
          (br_if 0 (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))
        (loop (local.set $sum (i32.add (local.get $sum) (struct.get $Leaf $value (ref.cast (ref $Leaf) (local.get $list)))))
          (br_if 0 (i32.eqz (ref.is_null (local.tee $list (struct.get $Node $next (local.get $list)))))))
        (local.get $sum))"#,
    );
    let scratch = Scratch::with(&[("lib.wat", &library), ("user.wat", &user)]);
    for setting in ["--engine interp", "--tier eager", "--tier adaptive"] {
        let line =
            format!("run user.wat --preload lib=lib.wat --gc-stress {setting} --invoke sum 100");
        assert_eq!(scratch.tare(&line).ok(), "5050\n");
    }
}

const COUNTED: &str = r#"(func $main (export "_start") (local $kept (ref $Node)) (local $n i32)
  (local.set $kept (struct.new_default $Node))
  (loop
    (struct.set $Node $value (local.get $kept)
      (struct.get $Node $value (struct.new $Leaf (local.get $n) (ref.null none) (i32.const 0))))
    (br_if 0 (i32.lt_u (local.tee $n (i32.add (local.get $n) (i32.const 1))) (i32.const 3)))))"#;

#[test]
fn accesses_are_counted_by_type_field_and_site() {
    let scratch = Scratch::with(&[("m.wat", &module(COUNTED))]);
    for setting in ["", "-O0", "--engine interp", "--gc-stress"] {
        scratch.tare(&format!("run m.wat --prof objects --prof-out p.json {setting}")).ok();
        let profile: Value = serde_json::from_str(&scratch.read("p.json")).unwrap();
        let brief = |site: &Value| {
            json!([site["site"], site["type"], site["objects"], site["fields"]["value"]])
        };
        let mut sites: Vec<_> =
            profile["objects"]["sites"].as_array().unwrap().iter().map(brief).collect();
        sites.sort_by_key(Value::to_string);
        let expected = [
            json!(["main:4:21", "Node", 1, {"reads": 0, "writes": 3}]),
            json!(["main:7:33", "Leaf", 3, {"reads": 3, "writes": 0}]),
        ];
        assert_eq!(sites, expected, "{setting}");
    }
}

#[test]
fn a_dump_with_new_types_has_the_second_version_and_reads_back() {
    let scratch = Scratch::with(&[("m.wat", &module(COUNTED))]);
    let dump = scratch.tare("compile m.wat -O0").ok();
    assert!(dump.starts_with("tare-ir 3\n"), "{dump}");
    scratch.write("m.ir", &dump);
    assert_eq!(scratch.tare("compile m.ir -O0").ok(), dump);
    scratch.tare("run m.ir --verify").ok();
}

#[test]
fn the_core_modules_of_a_component_are_compiled_and_weighed() {
    let component = r#"(component (core module (func $first (export "f"))) (core module (func $second (export "g"))))"#;
    let scratch = Scratch::with(&[("c.wat", component)]);
    assert!(scratch.tare("compile c.wat --module 1").ok().contains("$second"));
    let weighed = scratch.tare("bench passes c.wat --pass gvn --quick --allow-debug").ok();
    assert_eq!(weighed.matches("input:").count(), 2, "{weighed}");
}

/// The mean work of a minor collection, while `nodes` are alive and only the oldest is written.
fn minor_work(nodes: i32) -> u64 {
    let text = module(
        r#"(global $oldest (mut (ref null $Node)) (ref.null none))
      (global $all (mut (ref null $Node)) (ref.null none))
      (func (export "fill") (param $n i32)
        (global.set $oldest (struct.new_default $Node))
        (loop (global.set $all (struct.new $Node (local.get $n) (global.get $all)))
          (br_if 0 (local.tee $n (i32.sub (local.get $n) (i32.const 1))))))
      (func (export "trickle") (param $n i32)
        (loop (struct.set $Node $next (global.get $oldest) (struct.new_default $Node))
          (br_if 0 (local.tee $n (i32.sub (local.get $n) (i32.const 1))))))"#,
    );
    let module = tare_front::load_on_this_thread("m.wat", text.as_bytes()).unwrap().module;
    let mut session = Session::new(&Config::default(), &module).unwrap();
    session.start(None).unwrap();
    let mut call = |name, count: i32| {
        session.call(module.find_function(name).unwrap(), &[count.into()]).unwrap();
        session.engine.store().collections()
    };
    call("fill", nodes);
    let (before, after) = (call("trickle", 5_000_000), call("trickle", 5_000_000));
    assert_eq!(after.full, before.full);
    (after.minor_work - before.minor_work) / (after.minor - before.minor)
}

#[test]
fn a_minor_collection_costs_what_was_written_however_much_is_alive() {
    let [small, large] = [40_000, 400_000].map(minor_work);
    assert!(small < 200 && large == small, "{small}, {large}");
}
