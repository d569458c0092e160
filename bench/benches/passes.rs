//! The cases of `tare bench passes` under divan, as an independent check on our own harness.
//!
//! `TARE_BENCH_INPUT` names a program to use instead of the samples.

use divan::{AllocProfiler, Bencher, black_box};
use tare_bench::{CountingAllocator, Input, PassBench, PassCase, Subject, Variant};
use tare_corpus::shapes::{SHAPES, Shape};
use tare_ir::Graph;

#[global_allocator]
static ALLOCATOR: AllocProfiler<CountingAllocator> =
    AllocProfiler::new(CountingAllocator::system());

fn main() {
    tare_bench::keep_freed_memory();
    divan::main();
}

thread_local! {
    static CASES: Vec<PassCase> = cases().unwrap_or_else(|error| panic!("{error}"));
}

fn cases() -> Result<Vec<PassCase>, Box<dyn std::error::Error>> {
    let inputs = match std::env::var("TARE_BENCH_INPUT") {
        Ok(path) => {
            let bytes = std::fs::read(&path).map_err(|error| format!("{path}: {error}"))?;
            Input::each(&[Subject::load(&path, &bytes)?])
        }
        Err(_) => vec![Input::samples()?],
    };
    Ok(PassBench::default().cases(&inputs, &[Variant::default()])?)
}

fn case_names() -> Vec<String> {
    CASES.with(|cases| cases.iter().map(|case| case.name().into()).collect())
}

#[divan::bench(args = case_names(), sample_size = 1, max_time = 2)]
fn pass(bencher: Bencher, name: &str) {
    CASES.with(|cases| {
        let case = cases.iter().find(|case| case.name() == name).expect("the name is a case's");
        bencher
            .with_inputs(|| case.set_up())
            .bench_local_refs(|batch| batch.run().expect("the case runs"));
    });
}

/// Copying a graph of 50,000 nodes, beside a plain copy of as many bytes.
#[divan::bench_group(sample_size = 1, sample_count = 1000)]
mod copy {
    use super::*;

    fn graph(shape: &str) -> Graph {
        let shape = SHAPES.iter().find(|known| known.name() == shape).expect("it is a shape");
        let module = shape.module(50_000);
        module.build(module.find_function(Shape::FUNCTION).expect("a shape has its function"))
    }

    #[divan::bench(args = ["chain", "diamonds"])]
    fn clone(bencher: Bencher, shape: &str) {
        let graph = graph(shape);
        bencher.bench_local(|| black_box(&graph).clone());
    }

    #[divan::bench(args = ["chain", "diamonds"])]
    fn memcpy(bencher: Bencher, shape: &str) {
        let from = vec![1_u8; graph(shape).bytes()];
        let mut to = vec![2_u8; from.len()];
        bencher.bench_local(|| black_box(&mut to).copy_from_slice(black_box(&from)));
    }
}
