//! Every one of our passes, built from its own source against the public crate alone.

// The table and the context use a little more of it than a registry does.
#[allow(dead_code, unused_imports)]
#[path = "../../passes/src/transforms/mod.rs"]
mod transforms;

use tare::{Compiler, Registry, Source};
use transforms::*;

#[global_allocator]
static ALLOCATOR: tare::CountingAllocator = tare::CountingAllocator::system();

#[test]
fn they_do_outside_what_they_do_inside() {
    let outside = || {
        Registry::default()
            .with_pass(simplify_cfg::SimplifyCfg)
            .with_pass(canonicalize::Canonicalize)
            .with_pass(inline::Inline::FIRST)
            .with_pass(escape::Escape)
            .with_pass(gvn::Gvn)
            .with_pass(load_elim::LoadElim)
            .with_pass(conditions::Conditions)
            .with_pass(range_checks::RangeChecks)
            .with_pass(licm::Licm)
    };
    let source =
        Source::from_bytes("tour.tare", include_str!("../../corpus/samples/tour.tare")).unwrap();
    let output = |registry| {
        let mut program = Compiler::default()
            .registry(&registry)
            .verify()
            .capture_output()
            .compile(&source)
            .unwrap();
        program.call("main", &[]).unwrap();
        program.take_stdout()
    };
    let printed = output(outside());
    assert!(!printed.is_empty() && printed == output(Registry::default()));
    for pass in ["simplify-cfg", "inline", "escape", "conditions", "licm"] {
        let allocated = |registry| {
            Compiler::default().registry(&registry).weigh(&source, pass).unwrap().allocated_bytes()
        };
        assert_eq!(allocated(outside()), allocated(Registry::default()), "{pass}");
    }
}
