//! Uses the API that `docs/library.md` and `docs/writing-a-pass.md` show.

use std::process::ExitCode;
use std::time::Duration;
use tare::ir::edit::{RegionCopier, redirect};
use tare::ir::{Cfg, Dominators, Graph, Op, Type};
use tare::pass::Place;
use tare::serde_json::{Value as Json, json};
use tare::{
    Compiler, Context, CountingAllocator, Error, ErrorKind, InlinePolicy, Level, Observation, Pass,
    PassCost, Profiler, Reading, Registry, Remarks, Source, Tier, Value,
};

const LINEAR: &str = include_str!("stored/linear.wat");
const SHAPES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/released/stored/shapes.tare");

/// Runs a function as a pass.
struct Visit(fn(&mut Graph, &Context, &mut Remarks));

impl Pass for Visit {
    fn name(&self) -> &'static str {
        "visit"
    }

    fn place(&self) -> Place {
        Place::After("inline")
    }

    fn run(&self, graph: &mut Graph, context: &Context, remarks: &mut Remarks) {
        self.0(graph, context, remarks);
    }
}

fn assert_shapes_runs_with(pass: impl Pass + 'static) {
    let compiler = Compiler::default().registry(&Registry::default().with_pass(pass)).verify();
    let mut program =
        compiler.capture_output().compile(&Source::from_file(SHAPES).unwrap()).unwrap();
    program.call("main", &[]).unwrap();
    assert_eq!(program.take_stdout(), include_bytes!("stored/shapes.out"));
    assert!(program.take_stderr().is_empty());
}

#[test]
fn the_pass_that_new_pass_wrote_still_works() {
    assert_shapes_runs_with(crate::new_pass::MyPass);
}

#[test]
fn a_pass_walks_analyses_and_copies_blocks() {
    assert_shapes_runs_with(Visit(|graph, context, remarks| {
        assert!(context.feedback().is_none() && context.module().find_function("main").is_some());
        assert!(!graph.nodes_inputs_first().is_empty());
        let cfg = Cfg::new(graph);
        tare::ir::Loops::new(&cfg, &Dominators::new(&cfg));
        for source in graph.reverse_postorder() {
            let Some(block) = graph.edges(source).first().map(|edge| edge.target()) else {
                continue;
            };
            if graph.op(graph.terminator(block)) == Op::Return {
                remarks.applied(graph, graph.terminator(block), || "copied".into());
                let mut copier = RegionCopier::new(graph);
                let copy = copier.copy(graph, &[block]);
                redirect(graph, (source, 0), copy);
                return copier.finish(graph);
            }
        }
    }));
}

/// The manual names these without showing a call.
#[test]
fn the_other_names_in_the_manual_exist() {
    #[allow(unused_imports)]
    use tare::{
        ir::{Frequencies, edit::Variables, eval},
        pass::{alias, call_sites, facts, loop_nest},
    };
    let _ = (Graph::params, Graph::body, Graph::rewrite, Graph::remove, Graph::terminate);
    let _ = (Graph::set_edge, Graph::add_block, Graph::split_block, RegionCopier::MAX_REGIONS);
    let _ = [Place::Before("dce"), Place::InsteadOf("gvn")];
    let compiler = Compiler::default().passes(&["gvn"]).tier(Tier::Eager).max_stack(1 << 20);
    let _ = compiler.dir(".", "/").env("key", "value").stdin("input");
}

#[test]
fn programs_are_compiled_linked_and_called() {
    let text = r#"(module
      (import "host" "twice" (func $twice (param i64) (result i64)))
      (import "wasi_snapshot_preview1" "args_sizes_get" (func $sizes (param i32 i32) (result i32)))
      (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
      (memory (export "memory") 1)
      (func (export "twice") (param i64) (result i64) (call $twice (local.get 0)))
      (func (export "args") (result i32)
        (drop (call $sizes (i32.const 0) (i32.const 4))) (i32.load (i32.const 0)))
      (func (export "exit") (call $exit (i32.const 3)))
      (func (export "trap") unreachable))"#;
    let source = Source::from_bytes("m.wat", text).unwrap().clone();
    let twice = |args: &[Value], _: &mut [u8]| {
        Ok(vec![args[0].as_i64().unwrap().checked_mul(2).ok_or("too large")?.into()])
    };
    let kind = |error: Error| (Box::<dyn std::error::Error>::from(error.clone()), error.kind()).1;
    assert_eq!(kind(Compiler::default().compile(&source).unwrap_err()), ErrorKind::Link);
    assert_eq!(kind(Source::from_bytes("e.tare", "fn").unwrap_err()), ErrorKind::Input);
    for (level, policy) in [Level::O0, Level::O1, Level::O2].into_iter().zip(InlinePolicy::ALL) {
        assert_eq!(policy.name().parse::<InlinePolicy>().unwrap(), policy);
        let compiler = Compiler::default().level(level).inline(policy).args(&["a", "b"]);
        let compiler = compiler.link("host", "twice", &[Type::I64], &[Type::I64], twice).clone();
        let mut program = compiler.compile(&source).unwrap();
        assert_eq!(program.call("twice", &[4_i64.into()]).unwrap(), [Value::new(Type::I64, 8)]);
        assert_eq!(program.call("args", &[]).unwrap()[0].as_i32(), Some(3));
        let mut fails = |name, args: &[Value]| kind(program.call(name, args).unwrap_err());
        assert_eq!(fails("twice", &[i64::MAX.into()]), ErrorKind::Host);
        assert_eq!(fails("exit", &[]), ErrorKind::Exit(3));
        assert_eq!(fails("trap", &[]), ErrorKind::Trap);
        assert_eq!(fails("absent", &[]), ErrorKind::Refused);
    }
    assert_eq!(InlinePolicy::ALL[..2], [InlinePolicy::Never, InlinePolicy::Always]);

    let broken = Registry::default().with_pass(Visit(|_, _, _| panic!("broken")));
    let source = Source::from_bytes("linear.wat", LINEAR).unwrap();
    let error = Compiler::default().registry(&broken).compile(&source).unwrap_err();
    assert_eq!(kind(error), ErrorKind::Compile);

    let value = Value::parse(Type::F64, "1.5").unwrap();
    assert_eq!(
        (value.ty(), value.as_f64(), value.to_string()),
        (Type::F64, Some(1.5), "1.5".into())
    );
    assert!(value.can_enter_as(Type::F64) && value.bits() == 1.5_f64.to_bits().into());
    assert_eq!((Value::from(2.0_f32).as_f32(), Value::from(1.5_f64)), (Some(2.0), value));
}

#[test]
fn a_pass_is_weighed() {
    let cost: PassCost =
        Compiler::default().weigh(&Source::from_file(SHAPES).unwrap(), "gvn").unwrap();
    assert!(cost.time() > Duration::ZERO && cost.allocations() > 0);
    assert!((1..=cost.allocated_bytes()).contains(&cost.peak_bytes()));
}

struct Regions(u32);

impl Profiler for Regions {
    fn name(&self) -> &'static str {
        "regions"
    }

    fn description(&self) -> &'static str {
        "counts regions"
    }

    fn enter(&mut self) {}

    fn leave(&mut self) {
        self.0 += 1;
    }

    fn after_iteration(&mut self, ops: u64) -> Observation {
        let count = f64::from(self.0) / ops as f64;
        let readings =
            [Reading::count("a", "", count), Reading::estimate(String::from("b"), "", count)];
        Observation::new(readings).with_detail(json!(self.0))
    }
}

#[test]
fn a_profiler_needs_no_more_methods() {
    let mut profiler = Regions(0);
    assert!(profiler.disturbs_timing() && profiler.before_iteration().is_ok());
    profiler.next_function();
    let merged: Json = profiler.merge(vec![json!(1)]);
    assert_eq!(profiler.files(&merged), [("json", b"[\n  1\n]\n".to_vec())]);
    let _: (fn(Registry) -> ExitCode, Registry) =
        (tare::main, Registry::default().with_profiler(profiler));
    let _ = (CountingAllocator::new(std::alloc::System), Observation::default());
}
