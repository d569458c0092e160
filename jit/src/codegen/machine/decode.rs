//! From Cranelift's bytes to blocks of instructions, with how often each runs.

use super::function::Exit;
use super::marks::Mark;
use super::source::Source;
use super::x86::{condition, set_address};
use iced_x86::{Code, Instruction, Mnemonic, OpKind, Register};
use smallvec::{SmallVec, smallvec};
use std::ops::Range;

/// These bound the work. A larger frame comes with probes of its pages.
const MAX_CODE_BYTES: usize = 1 << 20;
pub(super) const MAX_FRAME: u32 = 4080;
/// The least share of an edge.
const RARE: f32 = 1e-4;

pub(super) struct Decoded {
    pub lines: Vec<Line>,
    /// In the order of their addresses.
    pub runs: Vec<Run>,
    /// The index of the line at each offset.
    line_at: Vec<u32>,
}

/// An instruction. Those that make or leave the frame have become `nop`s.
pub(super) struct Line {
    pub x86: Instruction,
    pub mark: Option<Mark>,
    /// For a call, the bytes that the callee pops.
    pub pops: u32,
    pub leaves: bool,
    /// Whether it takes a slot's address for an instruction that now names the slot itself.
    pub is_spent: bool,
    pub table: Option<Vec<u32>>,
}

/// A basic block, in which jumps to traps do not count.
pub(super) struct Run {
    pub lines: Range<usize>,
    pub exit: Exit,
    /// Each with its share.
    pub edges: SmallVec<[(usize, f32); 2]>,
    pub frequency: Option<f32>,
}

pub(super) fn decode(source: &Source) -> Option<Decoded> {
    if source.code.bytes.len() > MAX_CODE_BYTES || source.frame > MAX_FRAME {
        return None;
    }
    let lines = lines(source)?;
    let mut line_at = vec![u32::MAX; source.code.bytes.len()];
    lines.iter().zip(0..).for_each(|(line, index)| line_at[line.x86.ip() as usize] = index);
    let mut decoded = Decoded { lines, runs: Vec::new(), line_at };
    decoded.split(source)?;
    decoded.weigh_edges();
    Some(decoded)
}

fn lines(source: &Source) -> Option<Vec<Line>> {
    let mut lines = Vec::<Line>::with_capacity(source.code.bytes.len() / 4);
    let mut locations = source.compiled.buffer.get_srclocs_sorted().iter().peekable();
    let mut has_left = false;
    for (mut x86, table) in source.code.decode() {
        let offset = x86.ip() as u32;
        while locations.next_if(|run| run.end <= offset).is_some() {}
        let mark = locations
            .peek()
            .filter(|run| run.start <= offset)
            .and_then(|run| source.marks.get(run.loc));
        let leaves = std::mem::take(&mut has_left);
        if leaves != (x86.mnemonic() == Mnemonic::Ret)
            && !(leaves && x86.mnemonic() == Mnemonic::Jmp)
        {
            return None;
        }
        if x86.op0_kind() == OpKind::Register
            && matches!(x86.op0_register(), Register::RSP | Register::RBP)
        {
            let amount = x86.try_immediate(1).ok().map(|bytes| bytes as u32);
            match (x86.mnemonic(), lines.len()) {
                (Mnemonic::Push, 0) | (Mnemonic::Mov, 1) => {}
                (Mnemonic::Sub, 2) | (Mnemonic::Add, _) if amount == Some(source.frame) => {}
                (Mnemonic::Mov, _)
                    if (x86.op0_register(), x86.op1_register())
                        == (Register::RSP, Register::RBP) => {}
                (Mnemonic::Pop, _) => has_left = true,
                (Mnemonic::Sub, _) => {
                    lines.last_mut().filter(|call| call.x86.mnemonic() == Mnemonic::Call)?.pops =
                        amount?;
                    continue;
                }
                _ => return None,
            }
            x86.set_code(Code::Nopd);
        }
        name_slot(&mut x86, &mut lines, source.reserved);
        lines.push(Line { x86, mark, pops: 0, leaves, is_spent: false, table });
    }
    Some(lines)
}

/// Cranelift reads some slots through an address that it has just taken, which would pin them.
fn name_slot(x86: &mut Instruction, before: &mut [Line], reserved: u32) {
    let base = x86.memory_base();
    if !base.is_gpr64() || x86.memory_displacement64() != 0 || x86.memory_index() != Register::None
    {
        return;
    }
    let is_quiet = |line: &&mut Line| {
        matches!(
            line.x86.mnemonic(),
            Mnemonic::Cmp | Mnemonic::Test | Mnemonic::Mov | Mnemonic::Lea
        )
    };
    let mut recent = before.iter_mut().rev().take(4).take_while(is_quiet);
    let is_slot = |Line { x86, .. }: &&mut Line| {
        x86.code() == Code::Lea_r64_m
            && x86.memory_base() == Register::RSP
            && x86.memory_displacement64() >= reserved.into()
    };
    if let Some(taken) =
        recent.find(|line| line.x86.op0_register().full_register() == base).filter(is_slot)
    {
        taken.is_spent = true;
        set_address(x86, Register::RSP, taken.x86.memory_displacement64() as i64);
    }
}

impl Decoded {
    fn line(&self, offset: u32) -> Option<usize> {
        self.line_at
            .get(offset as usize)
            .filter(|&&line| line != u32::MAX)
            .map(|&line| line as usize)
    }

    /// If the instruction is a conditional jump to a trap, the trap's offset.
    pub fn checked_trap(&self, x86: &Instruction) -> Option<u32> {
        let target = x86.is_jcc_short_or_near().then(|| x86.near_branch64() as u32)?;
        (self.lines[self.line(target)?].x86.code() == Code::Ud2).then_some(target)
    }

    /// How a line ends its block and where it leads, if it does.
    fn ending(
        &self,
        index: usize,
        source: &Source,
    ) -> Option<(Exit, SmallVec<[Option<usize>; 2]>)> {
        let (Line { x86, leaves, table, .. }, next) =
            (&self.lines[index], Some(index + 1).filter(|&next| next < self.lines.len()));
        let target = || self.line(x86.near_branch64() as u32);
        Some(match (x86.mnemonic(), table) {
            _ if *leaves => (Exit::End, smallvec![]),
            (Mnemonic::Ud2, _) => (Exit::End, smallvec![]),
            (Mnemonic::Jmp, Some(table)) => {
                let mut targets = table.clone();
                targets.sort_unstable();
                targets.dedup();
                let cases = table
                    .iter()
                    .map(|case| targets.partition_point(|other| other < case) as u32)
                    .collect();
                (Exit::Switch(cases), targets.into_iter().map(|offset| self.line(offset)).collect())
            }
            (Mnemonic::Jmp, None) => {
                (Exit::Jump, smallvec![target().filter(|_| x86.is_jmp_short_or_near())])
            }
            (Mnemonic::Call, _) => {
                let handlers = &source.code.info.handlers;
                let found =
                    handlers.binary_search_by_key(&(x86.next_ip() as u32), |&(at, _)| at).ok()?;
                (Exit::Try, smallvec![next, self.line(handlers[found].1.offset)])
            }
            _ if x86.is_jcc_short_or_near() && self.checked_trap(x86).is_none() => {
                (Exit::Branch(condition(x86)), smallvec![target(), next])
            }
            _ => return None,
        })
    }

    fn split(&mut self, source: &Source) -> Option<()> {
        let (mut starts, mut endings) = (vec![false; self.lines.len() + 1], Vec::new());
        for index in 0..self.lines.len() {
            let Some((exit, targets)) = self.ending(index, source) else { continue };
            let targets: SmallVec<[usize; 2]> = targets.into_iter().collect::<Option<_>>()?;
            targets.iter().chain([&(index + 1)]).for_each(|&line| starts[line] = true);
            endings.push((index, exit, targets));
        }
        let (mut endings, mut run_at, mut start) =
            (endings.into_iter().peekable(), vec![0; self.lines.len()], 0);
        for end in (1..=self.lines.len()).filter(|&line| starts[line]) {
            let (_, exit, targets) = endings.next_if(|ending| ending.0 + 1 == end).unwrap_or((
                0,
                Exit::Jump,
                smallvec![end],
            ));
            // The last anchored instruction tells best: Cranelift moves the others.
            let marks = self.lines[start..end].iter().filter_map(|line| line.mark);
            let frequency = marks
                .clone()
                .rfind(|mark| mark.is_anchored)
                .or(marks.clone().next_back())
                .map(|mark| mark.frequency);
            run_at[start] = self.runs.len();
            self.runs.push(Run {
                lines: start..end,
                exit,
                edges: targets.into_iter().map(|line| (line, 1.0)).collect(),
                frequency,
            });
            start = end;
        }
        self.runs
            .iter_mut()
            .flat_map(|run| &mut run.edges)
            .for_each(|(target, _)| *target = run_at[*target]);
        (start == self.lines.len()).then_some(())
    }

    /// Cranelift turns branches as it likes, so an edge's share comes from the blocks at its ends.
    fn weigh_edges(&mut self) {
        let mut ways_in = vec![0u32; self.runs.len()];
        self.runs.iter().flat_map(|run| &run.edges).for_each(|&(target, _)| ways_in[target] += 1);
        for index in 0..self.runs.len() {
            // The frequency of the first block along an edge that has one, and whether all of that is the edge's.
            let reached = |&(mut target, _): &(usize, f32)| {
                let mut is_own = true;
                for _ in 0..4 {
                    is_own &= ways_in[target] == 1;
                    match (&self.runs[target], &self.runs[target].edges[..]) {
                        (Run { frequency: Some(frequency), .. }, _) => return (*frequency, is_own),
                        (_, &[(onward, _)]) => target = onward,
                        _ => break,
                    }
                }
                (f32::MAX, false)
            };
            let run = &self.runs[index];
            if run.edges.len() < 2 {
                continue;
            }
            let (own, found): (_, SmallVec<[_; 2]>) =
                (run.frequency.unwrap_or(1.0), run.edges.iter().map(reached).collect());
            let mut weights: SmallVec<[f32; 2]> =
                found.iter().map(|&(frequency, _)| frequency.min(own)).collect();
            match (&run.exit, &found[..]) {
                (Exit::Try, _) => weights = smallvec![own, 0.0],
                (_, [(_, true), (_, false)]) => weights[1] = own - weights[0],
                (_, [(_, false), (_, true)]) => weights[0] = own - weights[1],
                (Exit::Switch(_), _) => {
                    let known: f32 = found.iter().filter(|it| it.1).map(|it| it.0).sum();
                    let each =
                        (own - known).max(0.0) / found.iter().filter(|it| !it.1).count() as f32;
                    weights
                        .iter_mut()
                        .zip(&found)
                        .filter(|(_, it)| !it.1)
                        .for_each(|(weight, _)| *weight = weight.min(each));
                }
                _ => {}
            }
            weights
                .iter_mut()
                .for_each(|weight| *weight = weight.max(own * RARE).max(f32::MIN_POSITIVE));
            let total: f32 = weights.iter().sum();
            self.runs[index]
                .edges
                .iter_mut()
                .zip(weights)
                .for_each(|((_, share), weight)| *share = weight / total);
        }
    }

    /// The reachable runs in reverse postorder, with a likelier successor before a less likely one.
    pub fn order(&self) -> Vec<usize> {
        let successors = |run: usize| {
            let mut edges = self.runs[run].edges.clone();
            edges.sort_by(|a, b| b.1.total_cmp(&a.1));
            edges
        };
        let (mut order, mut seen, mut stack) =
            (Vec::new(), vec![false; self.runs.len()], vec![(0, successors(0))]);
        seen[0] = true;
        while let Some((run, edges)) = stack.last_mut() {
            match edges.pop() {
                Some((next, _)) if !std::mem::replace(&mut seen[next], true) => {
                    stack.push((next, successors(next)))
                }
                Some(_) => {}
                None => {
                    order.push(*run);
                    stack.pop();
                }
            }
        }
        order.reverse();
        order
    }
}
