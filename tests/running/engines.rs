//! Engines free all that they hold, and do not disturb each other.

use std::sync::{Arc, Barrier};
use tare_check::differential::Behaviour;
use tare_ir::{Module, TrapKind};
use tare_jit::Config;
use tare_jit::Mode;

/// Between them they use a memory, a table, the heap, and a trap that is a signal.
fn modules() -> [Arc<Module>; 2] {
    let wasm = r#"(module (memory 1) (table 1 funcref) (func (export "f") (param i32) (result i32)
        (drop (table.grow (ref.null func) (i32.const 1000)))
        (i32.store (i32.const 8) (i32.add (i32.load (i32.const 8)) (local.get 0)))
        (i32.load (i32.const 65536))))"#;
    let program =
        r#"#[bench] fn f(n: i64) -> i64 { println!("{}", n); black_box([[n; 3]; 9])[n][n] }"#;
    [("a.wat", wasm), ("a.tare", program)]
        .map(|(name, text)| tare_front::load_on_this_thread(name, text.as_bytes()).unwrap().module)
}

fn exercise(modules: &[Arc<Module>]) -> Vec<Behaviour> {
    let on = |mode| {
        let mut config = Config::default();
        (config.mode, config.jobs, config.run.gc_stress) = (mode, 1, true);
        modules.iter().map(move |module| Behaviour::of(module, &config).unwrap())
    };
    on(Mode::Jit).chain(on(Mode::Interp)).collect()
}

#[test]
fn several_engines_work_at_once() {
    let (modules, start) = (modules(), Barrier::new(4));
    let expected = exercise(&modules);
    assert_eq!(expected[0].calls()[1].trap(), Some(TrapKind::MemoryOutOfBounds));
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                start.wait();
                (0..10).for_each(|_| assert_eq!(exercise(&modules), expected));
            });
        }
    });
}

#[test]
fn a_dropped_engine_leaves_nothing_behind() {
    // What a process holds says something only if this test is alone in it.
    const ALONE: &str = "TARE_TEST_IS_ALONE";
    if std::env::var_os(ALONE).is_none() {
        let mut alone = tare_runtime::sys::command_for(std::env::current_exe().unwrap());
        let alone = alone
            .args(["--exact", "running::engines::a_dropped_engine_leaves_nothing_behind"])
            .env(ALONE, "1");
        let report = String::from_utf8(alone.output().unwrap().stdout).unwrap();
        return assert!(report.contains("1 passed"), "{report}");
    }
    let modules = modules();
    let held_after = |rounds| {
        (0..rounds).for_each(|_| drop(exercise(&modules)));
        let pages = std::fs::read_to_string("/proc/self/statm").unwrap();
        let pages: Vec<usize> =
            pages.split_whitespace().map(|count| count.parse().unwrap()).collect();
        // Mapped pages, writable ones, and open files.
        [pages[0], pages[5], std::fs::read_dir("/proc/self/fd").unwrap().count()]
    };
    let (before, after) = (held_after(10), held_after(100));
    // 400 engines: a leak of one page each would show. The allocator's own slack is less.
    assert!(after[0] < before[0] + 100 && after[1] < before[1] + 100, "{before:?}, then {after:?}");
    assert_eq!(after[2], before[2]);
    assert!(modules.iter().all(|module| Arc::strong_count(module) == 1));
}
