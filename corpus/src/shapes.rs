//! Generated graphs of any size, each a shape on which some algorithm turns quadratic.
//!
//! Little in them folds away, so a late pass sees about as much as an early one.

use tare_ir::module::{Function, FunctionKind, InputKind, Item};
use tare_ir::{
    Block, Builder, CallMode, Callee, Cond, FuncId, Graph, IntOp, Module, Node, Op, PrimaryMap,
};
use tare_ir::{ClassId, FieldId, HeapType, RefType, Signature, Storage, Type::I32, Type::Ref};

/// A family of functions from two `i32`s to one.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    name: &'static str,
    build: fn(&mut Builder, i64),
    /// Whether it uses the [`CLASSES`].
    has_objects: bool,
}

/// Each has one field, of the same index.
const CLASSES: [&str; 2] = ["Left", "Right"];

/// Every shape.
pub const SHAPES: &[Shape] = &[
    Shape { name: "chain", build: chain, has_objects: false },
    Shape { name: "diamonds", build: diamonds, has_objects: false },
    Shape { name: "nested-loops", build: nested_loops, has_objects: false },
    Shape { name: "wide-switch", build: wide_switch, has_objects: false },
    Shape { name: "many-users", build: many_users, has_objects: false },
    Shape { name: "shared-exit", build: shared_exit, has_objects: false },
    Shape { name: "many-calls", build: many_calls, has_objects: false },
    Shape { name: "casts", build: casts, has_objects: true },
];

impl Shape {
    /// The function that has the shape, in its module.
    pub const FUNCTION: &str = "shape";

    /// Such as `nested-loops`.
    pub fn name(self) -> &'static str {
        self.name
    }

    /// A module whose [`FUNCTION`](Self::FUNCTION) has this shape, and about `nodes` live nodes.
    pub fn module(self, nodes: usize) -> Module {
        let mut module = Module::new(self.name);
        module.kind = if self.has_objects { InputKind::Gc } else { InputKind::Plain };
        for class in CLASSES.into_iter().filter(|_| self.has_objects) {
            module.declare_struct(class, None, [("value".into(), Storage::I32)]);
        }
        let signature = module.intern_signature(Signature::new([I32, I32], [I32]));
        let [leaf, main] = ["leaf", Self::FUNCTION].map(|name| {
            module.functions.push(Function::new(name, signature, FunctionKind::Defined))
        });
        module.exports.push((Self::FUNCTION.into(), Item::Function(main)));

        let size = |steps| graph(main, self.build, steps).live_nodes();
        let steps = (nodes / (size(3) - size(2))).max(1) as i64;
        let graphs = [graph(leaf, chain, 1), graph(main, self.build, steps)];
        module.finish_by_scanning(graphs.into_iter().map(Some).collect::<PrimaryMap<FuncId, _>>());
        module
    }
}

fn graph(function: FuncId, build: fn(&mut Builder, i64), steps: i64) -> Graph {
    let mut builder = Builder::new(function, &[I32, I32]);
    build(&mut builder, steps);
    builder.finish()
}

/// One expression, as deep as it is large.
fn chain(b: &mut Builder, steps: i64) {
    let value = (0..steps).fold(b.param(0), |value, step| stir(b, value, step));
    b.ret(&[value]);
}

/// One `if` and `else` after another: a deep dominator tree.
fn diamonds(b: &mut Builder, steps: i64) {
    let mut value = b.param(0);
    for step in 0..steps {
        let (left, right, join) = (b.new_block(&[]), b.new_block(&[]), b.new_block(&[I32]));
        let test = below(b, value, b.param(1));
        b.branch(test, left, right);
        for (arm, salt) in [(left, 2 * step), (right, 2 * step + 1)] {
            b.switch_to(arm);
            let result = stir(b, value, salt);
            b.jump(join, &[result]);
        }
        value = enter(b, join);
    }
    b.ret(&[value]);
}

/// Each loop inside the one before.
fn nested_loops(b: &mut Builder, steps: i64) {
    let headers: Vec<_> = (0..steps).map(|_| b.new_block(&[I32])).collect();
    let mut value = b.param(0);
    for (step, &header) in (0..).zip(&headers) {
        b.jump(header, &[value]);
        let carried = enter(b, header);
        value = stir(b, carried, step);
    }
    for (step, &header) in (steps..).zip(headers.iter().rev()) {
        let after = b.new_block(&[]);
        value = stir(b, value, step);
        let again = below(b, value, b.param(1));
        b.terminate(Op::Branch, &[again], &[(header, &[value]), (after, &[])]);
        b.switch_to(after);
    }
    b.ret(&[value]);
}

/// One block with many successors, and one with as many predecessors.
fn wide_switch(b: &mut Builder, steps: i64) {
    let cases: Vec<_> = (0..steps).map(|_| b.new_block(&[])).collect();
    let join = b.new_block(&[I32]);
    b.switch(b.param(0), &cases);
    for (step, &case) in (0..).zip(&cases) {
        b.switch_to(case);
        let result = stir(b, b.param(0), step);
        b.jump(join, &[result]);
    }
    let result = enter(b, join);
    b.ret(&[result]);
}

/// One value that every step uses.
fn many_users(b: &mut Builder, steps: i64) {
    let popular = stir(b, b.param(0), steps);
    let value = (0..steps).fold(b.param(1), |value, step| {
        let term = stir(b, popular, step);
        b.emit(Op::Int(IntOp::Add), I32, &[value, term])
    });
    b.ret(&[value]);
}

/// A long run of blocks, each of which may leave for the same exit.
fn shared_exit(b: &mut Builder, steps: i64) {
    let (exit, mut value) = (b.new_block(&[I32]), b.param(0));
    for step in 0..steps {
        let next = b.new_block(&[]);
        value = stir(b, value, step);
        let done = below(b, value, b.param(1));
        b.terminate(Op::Branch, &[done], &[(exit, &[value]), (next, &[])]);
        b.switch_to(next);
    }
    b.jump(exit, &[b.param(0)]);
    let result = enter(b, exit);
    b.ret(&[result]);
}

/// One block full of calls that are worth inlining.
fn many_calls(b: &mut Builder, steps: i64) {
    let leaf = FuncId::from_u32(0);
    let value = (0..steps).fold(b.param(0), |value, step| {
        let argument = stir(b, value, step);
        b.call(Op::Call(Callee::Direct(leaf), CallMode::Plain), &[I32], &[argument, value])[0]
    });
    b.ret(&[value]);
}

/// Objects of two classes meet, and are tested and cast. Every other one escapes.
fn casts(b: &mut Builder, steps: i64) {
    let mut value = b.param(0);
    let ty = |class| RefType::new(HeapType::Class(ClassId::from_u32(class)), false);
    for step in 0..steps {
        let [makers, readers] = [(); 2].map(|()| [b.new_block(&[]), b.new_block(&[])]);
        let (made, read) = (b.new_block(&[Ref]), b.new_block(&[I32]));
        let test = below(b, value, b.param(1));
        b.branch(test, makers[0], makers[1]);
        for (class, maker) in (0..).zip(makers) {
            b.switch_to(maker);
            let object = b.emit(Op::New(ClassId::from_u32(class)), Ref, &[value]);
            let object = if class == 0 { b.emit(Op::BlackBox, Ref, &[object]) } else { object };
            b.jump(made, &[object]);
        }
        let object = enter(b, made);
        let is_left = b.emit(Op::Test(ty(0)), I32, &[object]);
        b.branch(is_left, readers[0], readers[1]);
        for (class, reader) in (0..).zip(readers) {
            b.switch_to(reader);
            let cast = b.emit(Op::Cast(ty(class)), Ref, &[object]);
            let field = b.emit(Op::GetField(FieldId::from_u32(class)), I32, &[cast]);
            let result = stir(b, field, 2 * step + i64::from(class));
            b.jump(read, &[result]);
        }
        value = enter(b, read);
    }
    b.ret(&[value]);
}

/// `(value ^ salt) * second parameter`, which no algebra shortens.
fn stir(b: &mut Builder, value: Node, step: i64) -> Node {
    let salt = b.int(I32, step + 1);
    let salted = b.emit(Op::Int(IntOp::Xor), I32, &[value, salt]);
    b.emit(Op::Int(IntOp::Mul), I32, &[salted, b.param(1)])
}

fn below(b: &mut Builder, value: Node, limit: Node) -> Node {
    b.emit(Op::Compare(Cond::LtU), I32, &[value, limit])
}

/// Goes on in `block`, and gives its one parameter.
fn enter(b: &mut Builder, block: Block) -> Node {
    b.switch_to(block);
    b.graph().params(block)[0]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_shape_is_valid_and_of_the_size_asked_for() {
        for shape in SHAPES {
            let module = shape.module(2000);
            let graph = module.build(module.find_function(Shape::FUNCTION).unwrap());
            tare_ir::verify(&graph, &module).unwrap();
            assert!(graph.live_nodes().abs_diff(2000) < 40, "{}", shape.name);
        }
    }
}
