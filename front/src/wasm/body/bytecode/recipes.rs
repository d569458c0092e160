//! Emits a recipe as stack-machine code.

use super::super::recipe::Step;
use super::Writer;
use smallvec::SmallVec;
use tare_ir::module::Instr;
use tare_ir::{Op, Type};

impl Writer<'_> {
    /// Emits the current recipe. Each step's inputs are copied to the top of the stack, unless they
    /// are already there and this is their last use. Leftover values are dropped at the end.
    pub(super) fn follow_recipe(&mut self) {
        let operands = self.recipe.operands;
        let mut uses: SmallVec<[u32; 16]> =
            smallvec::smallvec![0; operands + self.recipe.steps.len()];
        self.recipe.inputs.iter().chain(&self.recipe.results).for_each(|&value| uses[value] += 1);
        let mut stack: SmallVec<[usize; 16]> = (0..operands).collect();
        for index in 0..self.recipe.steps.len() {
            let (step, ty) = match self.recipe.steps[index] {
                Step::Constant(ty, bits) => (self.constant(ty, bits), ty),
                Step::Apply(op, ty, ref inputs) => {
                    let mut inputs =
                        SmallVec::<[_; 8]>::from_slice(&self.recipe.inputs[inputs.clone()]);
                    let step = if op == Op::Select {
                        inputs.rotate_left(1);
                        Instr::Select
                    } else {
                        self.apply(op, ty, inputs.len())
                    };
                    inputs.iter().for_each(|&input| uses[input] -= 1);
                    if !stack.ends_with(&inputs) || inputs.iter().any(|&input| uses[input] > 0) {
                        for &input in &inputs {
                            self.pick(&mut stack, input);
                        }
                    }
                    stack.truncate(stack.len() - inputs.len());
                    (step, ty)
                }
            };
            self.add(step);
            stack.extend((ty != Type::None).then_some(operands + index));
        }
        let results = self.recipe.results.clone();
        if !stack.ends_with(&results) {
            for &result in &results {
                self.pick(&mut stack, result);
            }
        }
        if stack.len() > results.len() {
            self.add(Instr::Slide {
                kept: results.len() as u32,
                dropped: (stack.len() - results.len()) as u32,
            });
        }
    }

    fn pick(&mut self, stack: &mut SmallVec<[usize; 16]>, value: usize) {
        let depth = stack
            .iter()
            .rev()
            .position(|&held| held == value)
            .expect("a value stays until its last use");
        self.add(Instr::Pick(depth as u32));
        stack.push(value);
    }
}
