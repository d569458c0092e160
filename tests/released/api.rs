//! A program that uses each public item of the `tare` crate.

use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;
use tare::ir::*;
use tare::serde_json::{Value as Json, json};
use tare::{
    Compiler, Context, CountingAllocator, Error, ErrorKind, InlinePolicy, Level, Observation, Pass,
    PassCost, Profiler, Program, Reading, Registry, Remarks, Source, Value,
};

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator::system();

const LINEAR: &str = include_str!("stored/linear.wat");
const SHAPES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/released/stored/shapes.tare");

/// Names each variant with the types of its fields.
fn family(op: Op) -> &'static str {
    fn has<T>(_: T) {}
    match op {
        Op::Const | Op::Param | Op::Gone | Op::Select | Op::MemorySize | Op::MemoryGrow => {}
        Op::MemoryCopy | Op::MemoryFill | Op::Unwrap | Op::Narrow | Op::ArrayLen => {}
        Op::BoundsCheck | Op::BlackBox | Op::Tally => {}
        Op::Jump | Op::Branch | Op::Switch | Op::Return => return "control",
        Op::Int(op) => has::<IntOp>(op),
        Op::Compare(cond) => has::<Cond>(cond),
        Op::Float(op) => has::<FloatOp>(op),
        Op::FloatCompare(cond) => has::<FloatCond>(cond),
        Op::Convert(conversion) => has::<Conversion>(conversion),
        Op::Divide(op) => has::<DivOp>(op),
        Op::Vector(op) => has::<VectorOp>(op),
        Op::Load(access, offset) | Op::Store(access, offset) => {
            has::<(Access, u32)>((access, offset));
            return "memory";
        }
        Op::MemoryInit(data) | Op::DataDrop(data) => has::<DataId>(data),
        Op::GlobalGet(global) | Op::GlobalSet(global) => has::<GlobalId>(global),
        Op::FuncRef(id) | Op::Call(id) | Op::TailCall(id) => has::<FuncId>(id),
        Op::TableGet(id) | Op::TableSet(id) | Op::TableSize(id) => has::<TableId>(id),
        Op::TableGrow(id) | Op::TableFill(id) => has::<TableId>(id),
        Op::TableCopy(to, from) => has::<[TableId; 2]>([to, from]),
        Op::TableInit(table, elements) => has::<(TableId, ElemId)>((table, elements)),
        Op::ElemDrop(elements) => has::<ElemId>(elements),
        Op::New(class) | Op::IsClass(class) => has::<ClassId>(class),
        Op::NewArray(storage) | Op::InitElement(storage) => has::<Storage>(storage),
        Op::GetElement(storage) | Op::SetElement(storage) => has::<Storage>(storage),
        Op::Text(text) => has::<TextId>(text),
        Op::GetField(field) | Op::SetField(field) => has::<FieldId>(field),
        Op::Builtin(builtin) => has::<Builtin>(builtin),
        Op::Count(counter, function) => has::<(Counter, FuncId)>((counter, function)),
        Op::Track(event) => has::<Event>(event),
        Op::CallIndirect(table, signature) | Op::TailCallIndirect(table, signature) => {
            has::<(TableId, SigId)>((table, signature))
        }
        Op::CallVirtual(method) => has::<MethodId>(method),
        Op::Project(index) => has::<u32>(index),
        Op::Trap(kind) => has::<TrapKind>(kind),
        _ => return "later",
    }
    "other"
}

fn reads_or_writes(effect: Effect) -> Option<Alias> {
    match effect {
        Effect::Read(alias) | Effect::Write(alias) => Some(alias),
        Effect::Pure | Effect::Anchor | Effect::Check | Effect::Allocate => None,
        Effect::Observe | Effect::Opaque | Effect::Terminate => None,
        _ => unreachable!("these programs have no later effect"),
    }
}

/// Runs a closure as a pass, and counts its runs.
struct Visit(fn(&mut Graph, &Context, &mut Remarks), Arc<AtomicUsize>);

impl Pass for Visit {
    fn name(&self) -> &'static str {
        "visit"
    }

    fn description(&self) -> &'static str {
        "looks at each graph"
    }

    fn run(&self, graph: &mut Graph, context: &Context, remarks: &mut Remarks) {
        self.0(graph, context, remarks);
        self.1.fetch_add(1, Relaxed);
    }
}

fn visiting(source: &Source, visit: fn(&mut Graph, &Context, &mut Remarks)) -> Program {
    let runs = Arc::new(AtomicUsize::new(0));
    let registry = Registry::default().with_pass(Visit(visit, runs.clone()));
    let compiler = Compiler::default().registry(&registry).passes(&["visit"]).verify();
    let program = compiler.capture_output().compile(source).unwrap();
    assert!(runs.load(Relaxed) > 0);
    program
}

#[test]
fn a_pass_reads_a_module_of_linear_memory() {
    let source = Source::from_bytes("linear.wat", LINEAR).unwrap();
    let mut program = visiting(&source, |graph, context, _| {
        let module: &Module = context.module();
        assert_eq!((&*module.name, module.digest), ("linear.wat", DIGEST));
        let memory = module.memory.as_ref().unwrap();
        assert!(memory.limits == (1, Some(2)) && memory.import.is_none());
        let table = module.tables.values().next().unwrap();
        assert_eq!((table.ty, table.limits, table.written), (Type::FuncRef, (1, None), false));
        assert!(table.import.is_none() && table.fixed_size() == Some(1));
        let global = &module.globals[GlobalId::from_u32(0)];
        assert!(global.ty == Type::I32 && global.mutable && global.import.is_none());
        assert_eq!(global.initial.len(), 1);
        let data = &module.data[DataId::from_u32(0)];
        assert!(data.bytes == b"*" && data.offset.is_some());
        let elements = &module.elements[ElemId::from_u32(0)];
        assert!(elements.ty == Type::FuncRef && elements.items.len() == 1);
        assert!(elements.target.is_some() && module.start.is_none());
        assert!(module.exports[0].0 == "f" && module.export("f") == Some(module.exports[0].1));
        assert!(module.libraries.is_empty() && module.has_bytecode());

        let f = module.find_function("f").unwrap();
        let declared = &module.functions[f];
        assert_eq!((&*declared.name, declared.bare_name()), ("f", "f"));
        assert!(declared.escapes && !declared.bench && declared.size > 0);
        assert!(declared.callers == 0 && declared.callees.is_empty() && declared.hint.is_none());
        assert!(declared.resume_after.is_none() && format!("{:?}", declared.kind) == "Defined");
        assert_eq!(module.signatures[declared.signature], *module.signature(f));
        assert!(module.bytecode(f).is_some() && module.defined_functions().count() == 2);
        let built = module.build(f);
        let ops: Vec<_> = built.nodes_inputs_first().iter().map(|&node| built.op(node)).collect();
        let load = *ops.iter().find(|&&op| family(op) == "memory").unwrap();
        assert_eq!(load.spell(module), "load u8 3");
        assert_eq!(reads_or_writes(load.effect()), Some(Alias::Memory));
        assert!(load.can_trap() && !load.is_pure() && !load.is_removable());
        assert!(ops.iter().any(|op| op.call_signature(module).is_some() && op.callee().is_none()));
        assert!(module.defined_functions().any(|id| id == graph.function()));
    });
    assert_eq!(program.call("f", &[5.into()]).unwrap(), [49.into()]);
}

const DIGEST: u64 = 0x50f6153b612bae33;

#[test]
fn a_pass_reads_a_module_of_objects_and_its_context() {
    let mut program = visiting(&Source::from_file(SHAPES).unwrap(), |graph, context, remarks| {
        let module = context.module();
        let (id, class) = module.classes.iter().find(|(_, class)| class.name == "Square").unwrap();
        let field = &module.fields[class.fields[0]];
        assert_eq!((&*field.name, field.class, field.index), ("side", id, 0));
        assert!(field.storage == Storage::I64 && field.offset < class.bytes);
        let method = module.methods.values().next().unwrap();
        assert!(method.name.ends_with("area") && method.implementers.len() == 2);
        assert_eq!(module.signatures[method.signature].params(), [Type::Ref]);
        assert!(module.memory.is_none() && module.texts.values().any(|text| text.contains("sum")));
        let text = module.source.as_ref().unwrap();
        assert!(text.text().starts_with(text.line(1)) && text.line_column(0) == (1, 1));

        let (function, last) = (graph.function(), graph.terminator(Graph::ENTRY));
        let site = graph.site(graph.pos(last));
        assert!(module.describe(site).contains(&module.place(site)));
        assert_eq!(family(graph.op(last)), "control");
        assert_eq!(context.options().level, Level::O2);
        assert_eq!(context.options().inline, InlinePolicy::Heuristic);
        assert_eq!(context.pipeline().to_string(), "visit,schedule");
        assert!(context.runs(0, function) && !context.is_cold(function));
        assert_eq!(context.place_before(1, function).as_deref(), Some("visit"));
        assert!(context.branch_profile(&|_| 0).is_none() && !context.is_past_inlining());
        assert!(context.prepared_callees().next().is_none() && context.warnings([]).is_empty());
        assert!(!remarks.is_on());
        context.prepare_again(function);
        let mut copy = context.build(function);
        context.run_steps(&mut copy, 1..2, &mut Remarks::off(), &mut ()).unwrap();
        assert!(copy.is_scheduled());
    });
    program.call("main", &[]).unwrap();
    assert_eq!(program.take_stdout(), include_bytes!("stored/shapes.out"));
    assert!(program.take_stderr().is_empty());
}

#[test]
fn a_graph_is_built_edited_and_analysed() {
    let (function, pos) = (FuncId::from_u32(0), Pos::default());
    let mut graph = Graph::new(function, &[Type::I32]);
    let [header, exit] = [(); 2].map(|()| graph.add_block());
    let (start, counter) = (graph.params(Graph::ENTRY)[0], graph.add_param(header, Type::I32));
    let enter: Edge = graph.edge(header, &[start]);
    graph.jump(Graph::ENTRY, enter);
    let (one, two) = (graph.int_constant(Type::I32, 1), graph.constant(Type::I32, 2));
    let next = graph.add(Op::Int(IntOp::Sub), Type::I32, &[counter, two], pos);
    let edges = [graph.edge(header, &[next]).weighted(9), graph.edge(exit, &[])];
    graph.terminate(header, Op::Branch, &[next], &edges, pos);
    let boxed = graph.add(Op::BlackBox, Type::I32, &[next], pos);
    graph.append(exit, boxed);
    graph.terminate(exit, Op::Return, &[boxed], &[], pos);
    graph.set_cold(exit, true);

    graph.set_input(next, 1, one);
    assert_eq!((graph.int(graph.input(next, 1)), graph.bits(two)), (Some(1), Some(2)));
    assert_eq!((graph.ty(next), graph.inputs(next).len(), graph.block_count()), (Type::I32, 2, 3));
    let back = graph.edges(header)[0];
    assert_eq!((back.target(), back.weight(), graph.arg(back, 0)), (header, 9, next));
    assert!(graph.args(back).eq([next]) && graph.is_cold(exit) && graph.body(exit) == [boxed]);
    assert!(graph.live_nodes() < graph.node_count() && graph.bytes() > 0);
    assert_eq!(graph.pure_nodes_inputs_first(), [one, next]);
    assert!(graph.nodes_of(&[exit]).contains(&boxed) && graph.nodes_by_block(&[exit]).len() == 1);

    let cfg = Cfg::new(&graph);
    assert_eq!(cfg.order(), graph.reverse_postorder());
    assert!(cfg.rank(exit) == 2 && cfg.is_reachable(exit) && cfg.is_retreating(header, header));
    assert_eq!(cfg.incoming(exit), [(header, 1)]);
    let tree = Dominators::new(&cfg);
    assert!(tree.dominates(header, exit) && tree.depth(exit) == tree.depth(header) + 1);
    assert_eq!([tree.parent(exit), tree.common(header, exit)], [header; 2]);
    assert_eq!(tree.nearest_ancestor(exit, |block| block != exit), header);
    assert!(tree.last_passed(&cfg, header) == header && tree.preorder().len() == 3);
    let loops = Loops::new(&cfg, &tree);
    assert!(loops.headers() == [header] && loops.is_header(header) && loops.depth(header) == 1);
    assert!(loops.innermost(exit).is_none() && loops.parent(header).is_none());
    assert!(loops.contains(header, header));
    let mut table = SideTable::<Block, u8>::new(1, 0);
    table.grow(3, 7);
    table[header] += 1;
    assert_eq!((table[header], table.get(exit)), (8, Some(&7)));

    let site = Site::new(function, 12);
    let position = Position::new(site, Some(pos));
    assert_eq!((position.site().offset(), position.inlined_at()), (12, Some(pos)));
    let inner = graph.add_position(position);
    graph.set_pos(next, inner);
    assert!(graph.frames(inner).count() == 2 && graph.positions().len() == 2);
    assert_eq!(graph.site(graph.pos(next)).function(), function);
    let mut remarks = Remarks::of(&["all".into()]);
    remarks.applied(&graph, next, || "done".into());
    remarks.missed(&graph, next, || "not done".into());
    assert!(remarks.decisions().next().is_none() && remarks.set_up() == Duration::ZERO);
    assert!(Remarks::off().made().is_empty());

    let tail = graph.split_block(exit, 0);
    assert_eq!(graph.body(tail), [boxed]);
    graph.merge_blocks(exit, tail);
    graph.rewrite(next, Op::Int(IntOp::Add), &[counter, one]);
    graph.rewrite_as_constant(next, 0);
    graph.replace(boxed, next);
    assert_eq!([graph.resolve(boxed), graph.resolve_mut(boxed)], [next; 2]);
    graph.sweep();
    assert!(graph.body(exit).is_empty());
    graph.unschedule();
    graph.compact();
    assert!(graph.node_count() < 9 && !graph.is_scheduled());

    let _: fn(&mut Graph, Block, &[(Block, u32)], &[bool]) = Graph::retain_params;
    let _: fn(&mut Graph, Block, &[Node]) = Graph::set_body;
    let _: fn(&mut Graph, Block, usize, Edge) = Graph::set_edge;
    let _: fn(&mut Graph, Edge, usize, Node) = Graph::set_arg;
    let _: fn(&mut Graph, Block, usize, Node) = Graph::push_arg;
    let _: fn(&mut Graph, Node) = Graph::remove;
    let _: fn(&mut Graph, &Graph, Pos) -> Block = Graph::graft;
    let _ = (Graph::block_view, Context::new, Context::optimize, Module::build_rest);
}

#[test]
fn types_and_operations_answer_as_before() {
    assert!(Type::I64.is_int() && Type::F32.is_float() && Type::ExternRef.is_reference());
    assert_eq!((Type::I32.bits(), Type::I32.truncate(1 << 32), Type::I32.signed(!0)), (32, 0, -1));
    assert_eq!((Storage::U8.ty(), Storage::U8.bytes()), (Type::I32, 1));
    let signature = Signature::new([Type::I32], [Type::F64]);
    assert_eq!((signature.results(), signature.call_type()), (&[Type::F64][..], Type::F64));
    assert!(IntOp::Clz.is_unary() && FloatOp::Sqrt.is_unary() && Access::S8.is_signed());
    assert_eq!([Cond::LtS.negated(), Cond::LtS.swapped()], [Cond::GeS, Cond::GtS]);
    assert!(Access::Whole.bytes(Type::I64) == 8 && Op::Int(IntOp::Add).is_commutative());
    assert_eq!(Builtin::Nanos.signature(), (&[][..], Type::I64));
    assert_eq!(Event::Load.inputs(), [Type::I32]);
    assert_eq!(TrapKind::DivideByZero.to_string(), "integer divide by zero");
    let op = VectorOp::new(VectorKind::Extract, Shape::F64x2, 1).unwrap();
    assert_eq!((op.kind(), op.shape(), op.lane()), (VectorKind::Extract, Shape::F64x2, 1));
    assert_eq!(format!("{:?}", op.form()), "Extract");
    assert_eq!(
        (op.shape().lanes(), op.shape().lane_bits(), op.shape().scalar()),
        (2, 64, Type::F64)
    );
    let (global, field) = (GlobalId::from_u32(1), FieldId::from_u32(2));
    for (op, alias) in [
        (Op::MemorySize, Alias::MemorySize),
        (Op::GlobalSet(global), Alias::Global(global)),
        (Op::DataDrop(DataId::from_u32(0)), Alias::Tables),
        (Op::GetField(field), Alias::Field(field)),
        (Op::SetElement(Storage::F32), Alias::Element(Storage::F32)),
    ] {
        assert_eq!(reads_or_writes(op.effect()), Some(alias));
    }

    let mut module = Module::new("empty");
    assert_eq!(module.intern_signature(signature.clone()), module.intern_signature(signature));
    assert_eq!(module.add_class("P", [("x".into(), Storage::I32)]).as_u32(), 0);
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

    let broken = Registry::default().with_pass(Visit(|_, _, _| panic!("broken"), Arc::default()));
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
