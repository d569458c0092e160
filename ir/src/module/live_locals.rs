//! Which locals of a function's bytecode hold references that will still be read.
//!
//! Baseline code lists only these in its stack maps, so a dead local keeps no object alive. This is a
//! backward dataflow analysis over the structured control flow. It sweeps the body again while the set
//! at some loop's header grows, which usually takes two or three sweeps.

use super::{Bytecode, Instr};
use crate::CallMode;

/// The analysis may touch this many words of bit sets for each step, and `SPARE_WORK` more in all.
const WORK_PER_STEP: usize = 100;
const SPARE_WORK: usize = 20_000_000;

/// The live references at each step that may collect, and at each loop.
#[derive(Default)]
pub struct LiveLocals {
    /// The local of each bit.
    locals: Vec<u32>,
    /// For each step, where its set starts in `sets`. Other steps have the first set, which is empty.
    starts: Vec<u32>,
    sets: Vec<u64>,
}

/// A block that the sweep has entered at its `End`.
#[derive(Clone, Copy)]
struct Scope {
    /// The step whose set a jump to it takes: its `Loop`, or else its `End`.
    target: usize,
    /// Its `Else`, or its `End` if it has none.
    otherwise: usize,
    /// The `Catch` that gets what is thrown here.
    handler: Option<usize>,
}

impl LiveLocals {
    /// `None` if the analysis would take far longer than the body is long.
    pub fn new(code: &Bytecode) -> Option<LiveLocals> {
        let (mut found, mut bits) = (LiveLocals::default(), vec![None; code.locals.len()]);
        for (local, _) in code.locals.iter().enumerate().filter(|(_, ty)| ty.is_traced()) {
            bits[local] = Some(found.locals.len());
            found.locals.push(local as u32);
        }
        if found.locals.is_empty() {
            return Some(found);
        }
        let size = code.steps.len() + code.switches.iter().map(Vec::len).sum::<usize>();
        let sweeps = (SPARE_WORK + WORK_PER_STEP * size) / (size * found.words());
        let loops = (sweeps > 0).then(|| found.make_room(code))?;
        (0..sweeps).any(|_| !found.sweep(code, &bits, &loops)).then_some(found)
    }

    /// The locals that are live while the step with this index collects, or at the start of its loop.
    pub fn at(&self, step: usize) -> impl Iterator<Item = u32> {
        let set = if self.locals.is_empty() { &[] } else { self.set(step) };
        set.iter().zip(self.locals.chunks(64)).flat_map(|(&word, locals)| {
            let rests = std::iter::successors(Some(word), |rest| Some(rest & rest.wrapping_sub(1)));
            rests.take_while(|&rest| rest != 0).map(|rest| locals[rest.trailing_zeros() as usize])
        })
    }

    fn words(&self) -> usize {
        self.locals.len().div_ceil(64)
    }

    fn set(&self, step: usize) -> &[u64] {
        &self.sets[self.starts[step] as usize..][..self.words()]
    }

    /// Allocates a set for each step that needs one. Returns the first step and the `End` of each
    /// loop, in the order of their ends.
    fn make_room(&mut self, code: &Bytecode) -> Vec<(usize, usize)> {
        let (mut open, mut loops, mut len) = (Vec::new(), Vec::new(), self.words());
        self.starts = vec![0; code.steps.len()];
        for (index, &(step, _)) in code.steps.iter().enumerate() {
            let has_set = match step {
                Instr::Block(_) | Instr::If(_) | Instr::Try(_) | Instr::Loop(..) => {
                    open.push(matches!(step, Instr::Loop(..)).then_some(index));
                    matches!(step, Instr::Loop(..))
                }
                Instr::End => {
                    loops.extend(open.pop().flatten().map(|start| (start, index)));
                    true
                }
                Instr::Else | Instr::Catch | Instr::Call(..) => true,
                Instr::Apply(op, ..) => op.may_collect(),
                _ => false,
            };
            if has_set {
                self.starts[index] = len as u32;
                len += self.words();
            }
        }
        self.sets = vec![0; len];
        loops
    }

    /// Goes through the body backwards. Tells whether the set at any loop has grown.
    fn sweep(
        &mut self,
        code: &Bytecode,
        bits: &[Option<usize>],
        mut loops: &[(usize, usize)],
    ) -> bool {
        let (mut live, mut scopes, mut has_grown) =
            (vec![0u64; self.words()], Vec::<Scope>::new(), false);
        for (index, &(step, _)) in code.steps.iter().enumerate().rev() {
            let scope = |depth: u32| scopes[scopes.len() - 1 - depth as usize];
            // Control goes on at these steps instead of the next, or as well as there.
            let mut follow = |instead: bool, steps: &mut dyn Iterator<Item = usize>| {
                if instead {
                    live.fill(0);
                }
                steps.for_each(|step| {
                    live.iter_mut().zip(self.set(step)).for_each(|(own, more)| *own |= more)
                });
            };
            let mut to = |instead, step: Option<usize>| follow(instead, &mut step.into_iter());
            match step {
                Instr::Get(local) => {
                    bits[local as usize].inspect(|bit| live[bit / 64] |= 1 << (bit % 64));
                }
                Instr::Set(local) | Instr::Tee(local) => {
                    bits[local as usize].inspect(|bit| live[bit / 64] &= !(1 << (bit % 64)));
                }
                Instr::Jump(depth) => to(true, Some(scope(depth).target)),
                Instr::JumpIf(depth) => to(false, Some(scope(depth).target)),
                Instr::Switch(cases) => {
                    let cases = code.switches[cases as usize].iter();
                    follow(true, &mut cases.map(|&depth| scope(depth).target))
                }
                Instr::If(_) => to(false, Some(scope(0).otherwise)),
                Instr::Throw => to(true, scope(0).handler),
                Instr::Delegate(depth) => to(true, scope(depth).handler),
                Instr::Return | Instr::Unreachable => to(true, None),
                Instr::Call(_, CallMode::Tail) => to(true, None),
                Instr::Call(..) => to(false, scope(0).handler),
                _ => {}
            }
            if self.starts[index] != 0 {
                has_grown |= matches!(step, Instr::Loop(..)) && self.set(index) != live;
                self.sets[self.starts[index] as usize..][..live.len()].copy_from_slice(&live);
            }
            match step {
                Instr::End => {
                    let own_loop = loops.split_last().filter(|((_, end), _)| *end == index);
                    let target = own_loop.map_or(index, |(&(start, _), earlier)| {
                        loops = earlier;
                        start
                    });
                    let handler = scopes.last().and_then(|outer| outer.handler);
                    scopes.push(Scope { target, otherwise: index, handler });
                }
                // The first arm goes on at the block's end.
                Instr::Else | Instr::Catch => {
                    let scope = scopes.last_mut().expect("a block is open");
                    live.copy_from_slice(self.set(scope.target));
                    if step == Instr::Else {
                        scope.otherwise = index;
                    } else {
                        scope.handler = Some(index);
                    }
                }
                Instr::Block(_) | Instr::Loop(..) | Instr::If(_) | Instr::Try(_) => {
                    _ = scopes.pop()
                }
                _ => {}
            }
        }
        has_grown
    }
}
