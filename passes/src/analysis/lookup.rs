//! Partial evaluation of lookups in immutable tables, such as the code that finds a method in a
//! vtable or tests whether an object implements an interface.
//!
//! An abstract value is either a constant or an object of a known class. The evaluator follows
//! calls to small functions. It gives up at any operation that has an effect, would trap or needs
//! an unknown value, and after a fixed number of steps.

use crate::Context;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::rc::Rc;
use tare_ir::module::{ConstOp, FunctionKind};
use tare_ir::{
    CallMode, Callee, ClassId, Cond, FuncId, Graph, HeapType, Module, Node, Op, Probes, RefType,
    Type,
};

const MAX_STEPS: u32 = 1000;
const MAX_DEPTH: u32 = 24;
/// The size of the largest function that is evaluated.
const MAX_SIZE: u32 = 60;

/// What a lookup knows of a value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Known {
    /// It is this constant.
    Constant(ConstOp),
    /// Some object of just this class.
    Instance(ClassId),
}

impl Known {
    fn bits(self) -> Option<u128> {
        if let Known::Constant(ConstOp::Value(_, bits)) = self { Some(bits) } else { None }
    }

    /// Its type, if it is a reference other than null.
    pub fn ref_type(self, module: &Module) -> Option<RefType> {
        match self {
            Known::Instance(class) => Some(RefType::exact(class)),
            Known::Constant(ConstOp::Static(object)) => {
                Some(RefType::exact(module.statics[object].class))
            }
            Known::Constant(ConstOp::Function(function)) => {
                Some(RefType::new(HeapType::Signature(module.functions[function].signature), false))
            }
            Known::Constant(_) => None,
        }
    }

    fn is_of(self, module: &Module, target: RefType) -> Option<bool> {
        let Some(own) = self.ref_type(module) else { return Some(target.is_nullable()) };
        // An imported function may be of a subtype of what it is declared as.
        Some(module.is_within(own, target)).filter(|&passes| passes || own.is_exact())
    }
}

/// The evaluator. It caches the callees' graphs for one run of a pass.
pub struct Lookups<'a> {
    context: &'a Context,
    /// The function that is being compiled.
    root: FuncId,
    bodies: FxHashMap<FuncId, Rc<Graph>>,
    steps_left: u32,
}

impl<'a> Lookups<'a> {
    /// For a pass that runs on `root`.
    pub fn new(context: &'a Context, root: FuncId) -> Lookups<'a> {
        Lookups { context, root, bodies: FxHashMap::default(), steps_left: 0 }
    }

    /// Evaluates a node on these inputs. Returns `None` if the result is unknown, or if the node
    /// would trap or have an effect.
    pub fn apply(&mut self, graph: &Graph, node: Node, inputs: &[Known]) -> Option<Known> {
        self.steps_left = MAX_STEPS;
        self.step(graph, node, inputs, 0)
    }

    fn step(&mut self, graph: &Graph, node: Node, inputs: &[Known], depth: u32) -> Option<Known> {
        use Known::*;
        self.steps_left = self.steps_left.checked_sub(1)?;
        let (module, ty) = (&**self.context.module(), graph.ty(node));
        let number = |bits: u128| Some(Constant(ConstOp::Value(ty, bits)));
        match (graph.op(node), inputs) {
            (Op::Const | Op::Static(_) | Op::FuncRef(_), _) => {
                graph.as_constant(node).map(Constant)
            }
            (Op::GlobalGet(global), _) => match module.globals[global].initial[..] {
                [value @ (ConstOp::Value(..) | ConstOp::Function(_) | ConstOp::Static(_))]
                    if module.is_constant_global(global) =>
                {
                    Some(Constant(value))
                }
                _ => None,
            },
            (Op::Unwrap, &[reference]) => reference.ref_type(module).map(|_| reference),
            (Op::Cast(target) | Op::Refine(target), &[reference]) => {
                reference.is_of(module, target)?.then_some(reference)
            }
            (Op::Test(target), &[reference]) => number(reference.is_of(module, target)?.into()),
            (Op::GetField(field), &[Instance(class)]) => {
                module.constant_in(RefType::exact(class), field).map(Constant)
            }
            (Op::GetField(field), &[Constant(ConstOp::Static(object))])
                if module.is_constant_field(field) =>
            {
                let (object, index) =
                    (&module.statics[object], module.fields[field].index as usize);
                (module.classes[object.class].fields.get(index) == Some(&field))
                    .then(|| Constant(object.values[index]))
            }
            (Op::ArrayLen, &[Constant(ConstOp::Static(object))]) => {
                number(module.statics[object].values.len() as u128)
            }
            (Op::GetElement(storage), &[Constant(ConstOp::Static(object)), index]) => {
                let object = &module.statics[object];
                let is_fixed = module.element(object.class) == Some(storage)
                    && !module.definition(HeapType::Class(object.class))?.members[0].is_mutable;
                object
                    .values
                    .get(usize::try_from(index.bits()?).ok()?)
                    .filter(|_| is_fixed)
                    .copied()
                    .map(Constant)
            }
            (Op::Select, &[condition, yes, no]) => {
                Some(if condition.bits()? != 0 { yes } else { no })
            }
            (Op::Compare(cond), &[a, b]) if a.bits().and(b.bits()).is_none() => {
                let is_same = match (a, b) {
                    _ if a.bits().or(b.bits()).is_some() => false,
                    (Constant(a), Constant(b)) => a == b,
                    _ => return None,
                };
                number((is_same == (cond == Cond::Eq)).into())
            }
            (Op::Call(Callee::Direct(callee), CallMode::Plain), _) if ty != Type::None => {
                self.call(callee, inputs, depth + 1)
            }
            (_, []) => None,
            _ => {
                let bits: Option<SmallVec<[u128; 3]>> =
                    inputs.iter().map(|input| input.bits()).collect();
                number(tare_ir::eval::fold(graph, node, &bits?)?)
            }
        }
    }

    /// The callee's graph, if it may be evaluated. Evaluation removes the call, so it is not done
    /// where inlining is forbidden or the code is instrumented.
    fn body(&mut self, callee: FuncId) -> Option<Rc<Graph>> {
        let (module, context) = (self.context.module(), self.context);
        let function = &module.functions[callee];
        let is_allowed = function.kind == FunctionKind::Defined
            && function.size <= MAX_SIZE
            && context.options().probes == Probes::default()
            && !context.forbids_inlining(self.root, callee);
        is_allowed.then(|| {
            self.bodies
                .entry(callee)
                .or_insert_with(|| {
                    let mut graph = module.build(callee);
                    graph.unschedule();
                    Rc::new(graph)
                })
                .clone()
        })
    }

    fn call(&mut self, callee: FuncId, args: &[Known], depth: u32) -> Option<Known> {
        let graph = &*self.body(callee).filter(|_| depth < MAX_DEPTH)?;
        let mut values = vec![None; graph.node_count()];
        let (mut block, mut passed) = (Graph::ENTRY, SmallVec::<[Known; 8]>::from_slice(args));
        loop {
            self.steps_left = self.steps_left.checked_sub(1)?;
            for (param, &value) in graph.params(block).iter().zip(&passed) {
                values[param.as_u32() as usize] = Some(value);
            }
            for &node in graph.body(block) {
                let inputs = self.values_of(graph, graph.inputs(node), &values, depth)?;
                values[node.as_u32() as usize] = Some(self.step(graph, node, &inputs, depth)?);
            }
            let (end, edges) = (graph.terminator(block), graph.edges(block));
            let inputs = self.values_of(graph, graph.inputs(end), &values, depth)?;
            let edge = edges.get(match graph.op(end) {
                Op::Return => return inputs.first().copied(),
                Op::Branch | Op::Switch => graph.chosen_edge(block, inputs[0].bits()?),
                _ => 0,
            })?;
            (block, passed) =
                (edge.target(), self.values_of(graph, graph.args(*edge), &values, depth)?);
        }
    }

    /// A pure node is computed at each use, since a loop may have changed its inputs.
    fn values_of(
        &mut self,
        graph: &Graph,
        nodes: impl Iterator<Item = Node>,
        fixed: &[Option<Known>],
        depth: u32,
    ) -> Option<SmallVec<[Known; 8]>> {
        let mut values = SmallVec::new();
        for node in nodes {
            values.push(match graph.op(node).is_pure() {
                true if depth < MAX_DEPTH => {
                    let inputs = self.values_of(graph, graph.inputs(node), fixed, depth + 1)?;
                    self.step(graph, node, &inputs, depth)?
                }
                _ => fixed[node.as_u32() as usize]?,
            });
        }
        Some(values)
    }
}
