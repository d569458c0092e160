//! What a program does when the optimizer or the system lets it down.

use crate::support::{Done, Scratch};
use std::process::Command;
use tare::ir::Graph;
use tare::{Context, Pass, Remarks};
use tare_jit::{Config, Session, Tier};

#[test]
fn an_indirect_tail_call_can_use_every_argument_register() {
    let scratch = Scratch::with(&[("m.wat", include_str!("tail-call-six.wat"))]);
    for tier in ["eager", "adaptive --compile-threshold 0"] {
        let line = format!("run m.wat --verify --tier {tier} --invoke go 1 2 3 4 0 6");
        assert_eq!(scratch.tare(&line).ok(), "4\n");
    }
}

struct Panics;

impl Pass for Panics {
    fn name(&self) -> &'static str {
        "panics"
    }

    fn run(&self, _: &mut Graph, _: &Context, _: &mut Remarks) {
        panic!("on purpose");
    }
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "needs the baseline compiler")]
fn a_hot_function_goes_on_in_baseline_code_if_the_optimizer_fails() {
    let text = r#"(module (func $sum (export "sum") (param $n i32) (result i32) (local $sum i32)
      (loop (local.set $sum (i32.add (local.get $sum) (local.get $n)))
        (br_if 0 (local.tee $n (i32.sub (local.get $n) (i32.const 1))))) (local.get $sum)))"#;
    let module = tare_front::load_on_this_thread("m.wat", text.as_bytes()).unwrap().module;
    let run = |verify| {
        let mut config = Config::default();
        config.registry = config.registry.with_pass(Panics);
        (config.tier, config.compile_threshold, config.jobs) = (Tier::Adaptive, 1, 1);
        config.options.verify = verify;
        let mut session = Session::new(&config, &module).unwrap();
        let sum = session.call(module.find_function("sum").unwrap(), &[1000.into()]);
        let failures = session.compilation().failures.iter().map(ToString::to_string);
        (sum.map_err(|error| error.to_string()), failures.collect::<Vec<_>>())
    };
    let failure = String::from("pass `panics` panicked: on purpose, in function `sum`");
    assert_eq!(run(false), (Ok(vec![500_500.into()]), vec![failure.clone()]));
    assert!(run(true).0.unwrap_err().contains(&failure));
}

#[test]
#[ignore = "needs strace"]
fn memory_is_reached_without_the_segment_if_the_system_does_not_set_it() {
    let scratch = Scratch::with(&[("m.wat", include_str!("segment.wat"))]);
    // The first such call is the C library's own.
    for answer in ["error=EINVAL", "retval=0"] {
        let mut command = Command::new("strace");
        command.args([
            "-f",
            "-o",
            "/dev/null",
            "-e",
            &format!("inject=arch_prctl:{answer}:when=2+"),
        ]);
        command.args([crate::support::TARE, "run"]).arg(scratch.path("m.wat"));
        assert_eq!(Done::of(command.args("--tier eager --invoke go 12".split(' '))).ok(), "42\n");
    }
    assert!(scratch.tare("compile m.wat --emit asm").ok().contains("gs:"));
}
