//! Expansions of the operators that need several IR operations.
//!
//! A *recipe* is such an expansion: a straight-line sequence of steps over the operator's operands.
//! The graph builder and the bytecode writer follow the same recipes, so the tiers cannot disagree.

use crate::wasm::types::Indices;
use smallvec::SmallVec;
use std::ops::Range;
use tare_ir::{Cond, Conversion, IntOp, Module, Op, Type};
use wasmparser::Operator;

/// The index of a value in a recipe. The operands come first, and then the result of each step.
pub(super) type Value = usize;

pub(super) enum Step {
    Constant(Type, u128),
    /// The range is of [`Recipe::inputs`].
    Apply(Op, Type, Range<usize>),
}

/// The recipe of one operator at a time.
pub(super) struct Recipe<'a> {
    pub module: &'a Module,
    pub indices: &'a Indices,
    pub operands: usize,
    pub steps: Vec<Step>,
    pub inputs: Vec<Value>,
    pub results: SmallVec<[Value; 2]>,
}

impl<'a> Recipe<'a> {
    pub fn new(module: &'a Module, indices: &'a Indices) -> Recipe<'a> {
        Recipe {
            module,
            indices,
            operands: 0,
            steps: Vec::new(),
            inputs: Vec::new(),
            results: SmallVec::new(),
        }
    }

    /// Replaces the contents by the recipe of `operator`. Returns false if it has none.
    pub fn read(&mut self, operator: &Operator) -> bool {
        self.clear();
        self.object(operator)
            || self.wide_table(operator)
            || self.wide_arithmetic(operator)
            || self.atomic(operator)
            || self.vector(operator)
    }

    pub fn clear(&mut self) {
        self.steps.clear();
        self.inputs.clear();
        self.results.clear();
    }

    /// Declares the number of operands, and returns them. It must be called before any step is
    /// added.
    pub fn take<const N: usize>(&mut self) -> [Value; N] {
        self.operands = N;
        std::array::from_fn(|index| index)
    }

    pub fn constant(&mut self, ty: Type, bits: u128) -> Value {
        self.steps.push(Step::Constant(ty, bits));
        self.operands + self.steps.len() - 1
    }

    pub fn apply(&mut self, op: Op, ty: Type, inputs: &[Value]) -> Value {
        self.steps.push(Step::Apply(op, ty, self.inputs.len()..self.inputs.len() + inputs.len()));
        self.inputs.extend_from_slice(inputs);
        self.operands + self.steps.len() - 1
    }

    /// Applies an operation that has no value.
    pub fn run(&mut self, op: Op, inputs: &[Value]) {
        self.apply(op, Type::None, inputs);
    }

    /// Applies an operation whose value is the operator's next result.
    pub fn give(&mut self, op: Op, ty: Type, inputs: &[Value]) -> Value {
        let result = self.apply(op, ty, inputs);
        self.results.push(result);
        result
    }

    /// An unsigned `i32` as an `i64`.
    pub fn widen(&mut self, value: Value) -> Value {
        self.apply(Op::Convert(Conversion::ExtendU), Type::I64, &[value])
    }

    pub fn with_constant(&mut self, op: IntOp, ty: Type, value: Value, bits: u128) -> Value {
        let constant = self.constant(ty, bits);
        self.apply(Op::Int(op), ty, &[value, constant])
    }

    pub fn compare(&mut self, cond: Cond, left: Value, right: Value) -> Value {
        self.apply(Op::Compare(cond), Type::I32, &[left, right])
    }
}
