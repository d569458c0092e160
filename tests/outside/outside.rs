//! Builds the built-in passes from their own source against the public crate alone. The inliner and
//! `speculate` are left out, because they use the inliner's private types.

// The pipeline table uses a little more of them than a registry does.
#[allow(dead_code, unused_imports)]
#[path = "../../passes/src/transforms"]
mod transforms {
    pub mod canonicalize;
    pub mod conditions;
    pub mod dce;
    pub mod dead_store;
    pub mod devirtualize;
    pub mod escape;
    pub mod gvn;
    pub mod layout;
    pub mod licm;
    pub mod load_elim;
    pub mod noop;
    pub mod promote;
    pub mod range_checks;
    pub mod sccp;
    pub mod schedule;
    pub mod simplify_cfg;
    pub mod tail_duplicate;
    pub mod thread_switches;
    pub mod types;
    pub mod unroll;
    pub mod version_loops;
}

// A released example must still build. It also supplies this binary's counting allocator; a binary
// can have only one, which is why the other example is in `tests/released`.
#[allow(dead_code)]
#[path = "../released/authors/custom_profiler.rs"]
mod custom_profiler;

use tare::{Compiler, Registry, Source};
use transforms::*;

#[test]
fn they_do_outside_what_they_do_inside() {
    let outside = || {
        Registry::default()
            .with_pass(simplify_cfg::SimplifyCfg)
            .with_pass(canonicalize::Canonicalize)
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
    for pass in ["simplify-cfg", "escape", "conditions", "licm"] {
        let allocated = |registry| {
            Compiler::default().registry(&registry).weigh(&source, pass).unwrap().allocated_bytes()
        };
        assert_eq!(allocated(outside()), allocated(Registry::default()), "{pass}");
    }
}
