//! Entering a graph at a loop, for on-stack replacement.
//!
//! What comes before the loop stays only as far as an outer loop leads back to it. The operands that
//! wait outside a block then have two sources, so here they live in variables, as locals do.

use super::Translator;
use rustc_hash::FxHashMap;
use tare_ir::module::{Bytecode, Instr, LiveLocals, LoopId};
use tare_ir::{Block, Builder, Graph, Op, Type, Variable};

pub(super) struct Resumption {
    /// Where the entry leads.
    way_in: Block,
    /// The locals after so many hold what the open legacy handlers caught, as in bytecode.
    declared: usize,
    /// By depth and type.
    operands: FxHashMap<(usize, Type), Variable>,
    dead: DeadLocals,
}

/// The references that are dead at each loop. Baseline code hides them from the collector, so an entry
/// must not take them in, and it need not keep them alive to hand them back.
#[derive(Default)]
pub(super) struct DeadLocals {
    types: Vec<Type>,
    live: LiveLocals,
    /// Each loop's step in the bytecode.
    steps: FxHashMap<LoopId, usize>,
}

impl DeadLocals {
    pub fn new(code: &Bytecode) -> DeadLocals {
        let loops = code.steps.iter().enumerate().filter_map(|(step, (instr, _))| match *instr {
            Instr::Loop(_, id) => Some((id, step)),
            _ => None,
        });
        let live =
            LiveLocals::new(code).expect("only baseline code is taken over, and it has these too");
        DeadLocals { types: code.locals.clone(), live, steps: loops.collect() }
    }

    /// Sets the locals that are dead at a loop to null.
    fn clear(&self, builder: &mut Builder, at: LoopId) {
        let Some(&step) = self.steps.get(&at) else { return };
        let mut live = self.live.at(step).peekable();
        for (&ty, local) in self.types.iter().zip(0..).filter(|(ty, _)| ty.is_traced()) {
            if live.next_if_eq(&local).is_none() {
                let null = builder.constant(ty, 0);
                builder.set(Variable::from_u32(local), null);
            }
        }
    }
}

impl Resumption {
    /// Ends the entry block, and goes on in one that nothing reaches.
    pub fn new(builder: &mut Builder, declared: usize, dead: DeadLocals, at: LoopId) -> Resumption {
        dead.clear(builder, at);
        let (start, way_in) = (builder.new_block(&[]), builder.new_block(&[]));
        builder.jump(way_in, &[]);
        builder.switch_to(start);
        Resumption { way_in, declared, operands: FxHashMap::default(), dead }
    }
}

impl Translator<'_> {
    /// Joins the way in, just before the loop.
    pub(super) fn resume_here(&mut self) {
        let (way_in, join) =
            (self.osr.as_ref().expect("it is being resumed").way_in, self.builder.new_block(&[]));
        self.save_operands();
        self.builder.jump(join, &[]);
        self.builder.switch_to(way_in);
        for operand in &mut self.stack {
            *operand = self.builder.add_param(Graph::ENTRY, self.builder.graph().ty(*operand));
        }
        self.save_operands();
        self.builder.jump(join, &[]);
        self.builder.switch_to(join);
        self.reload_operands();
    }

    /// Leaves just before a loop, and goes on in a block that nothing reaches.
    pub(super) fn hand_back(&mut self, at: LoopId, locals: usize) {
        if !self.builder.is_terminated() {
            self.osr.iter().for_each(|osr| osr.dead.clear(&mut self.builder, at));
            let mut values: Vec<_> = (0..locals as u32)
                .map(|local| self.builder.get(Variable::from_u32(local)))
                .collect();
            values.extend(&self.stack);
            self.builder.terminate(Op::HandBack(at.0), &values, &[]);
            let unreached = self.builder.new_block(&[]);
            self.builder.switch_to(unreached);
        }
    }

    /// The variable for the exception of a legacy handler that lies in so many others.
    pub(super) fn caught_in(&self, nesting: usize) -> Option<Variable> {
        self.osr.as_ref().map(|osr| Variable::from_u32((osr.declared + nesting) as u32))
    }

    /// Comes before a block opens.
    #[inline]
    pub(super) fn save_operands(&mut self) {
        let Some(Resumption { operands, .. }) = &mut self.osr else { return };
        for (depth, &operand) in self.stack.iter().enumerate() {
            let ty = self.builder.graph().ty(operand);
            let variable = *operands.entry((depth, ty)).or_insert_with(|| self.builder.declare(ty));
            self.builder.set(variable, operand);
        }
    }

    /// Comes where ways meet, with the stack as it was saved.
    #[inline]
    pub(super) fn reload_operands(&mut self) {
        let Some(Resumption { operands, .. }) = &self.osr else { return };
        for (depth, operand) in self.stack.iter_mut().enumerate() {
            *operand = self.builder.get(operands[&(depth, self.builder.graph().ty(*operand))]);
        }
    }
}
