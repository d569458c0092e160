//! The baseline compiler: bytecode to x86-64 in one pass, with no graph and no back end.
//!
//! Its code only has to run until a function proves hot. It keeps optimized code's calling
//! convention, frame pointers, traps and sites, so the two call each other freely.

mod calls;
mod checkpoints;
mod control;
mod convention;
mod counted;
mod counting;
mod dispatch;
mod exceptions;
mod floats;
mod frame;
mod integers;
mod memory;
mod objects;
mod operands;
mod probes;
mod vectors;

pub(crate) use counted::{Counted, What};
pub(crate) use counting::Counting;

use crate::Code;
use crate::codegen::x86::{Assembler, Label, Passing, Test};
use operands::Place;
use tare_ir::module::{Bytecode, Instr, LiveLocals};
use tare_ir::{Cond, EntityRef, FuncId, Module, Op, Pos, Position, Site, TrapKind, Type};
use tare_runtime::code::CodeInfo;
use tare_runtime::instance::Placement;

/// With all the locals that a function may have, this keeps a frame within the stack's guard.
const MAX_OPERANDS: usize = 10_000;
/// A step may look at every operand, or move it. These bound the operands and the bytes of code: for
/// each step, and beyond that.
const WORK_PER_STEP: usize = 100;
const SPARE_WORK: usize = 20_000_000;
/// A little more than is usual.
const BYTES_PER_STEP: usize = 6;

/// Whether this processor has all the instructions that baseline code uses.
pub(crate) fn is_supported() -> bool {
    cfg_select! {
        target_arch = "x86_64" => {
            is_x86_feature_detected!("lzcnt")
                && is_x86_feature_detected!("bmi1")
                && is_x86_feature_detected!("popcnt")
                && is_x86_feature_detected!("sse4.2")
        }
        _ => { false }
    }
}

/// `None` if the function is beyond this compiler. A frame below `deep_stack` gives a sample.
pub(crate) fn compile(
    module: &Module,
    placement: &Placement,
    function: FuncId,
    code: &Bytecode,
    deep_stack: usize,
    counting: Option<&mut Counting>,
) -> Option<Code> {
    let signature = module.signature(function);
    let positions = vec![Position::new(Site::new(function, 0), None)];
    let frame = frame::Frame::new(code, Passing::of_results(signature.results()).bytes > 0);
    let mut baseline = Baseline {
        module,
        placement,
        function,
        deep_stack,
        counting,
        asm: Assembler::with_capacity(BYTES_PER_STEP * code.steps.len() + 512),
        info: CodeInfo { function: Some(function), positions, ..CodeInfo::default() },
        frame,
        live_locals: LiveLocals::new(code)?,
        guarded_calls: Vec::new(),
        stack: Vec::new(),
        scopes: Vec::new(),
        checkpoints: Vec::new(),
        dispatch: None,
        is_reached: true,
        takes: Some((&[], signature.results())),
        far_offset: 0,
        work: 0,
        step: 0,
        offset: 0,
    };
    let size_end = baseline.prologue(signature, &code.locals);
    baseline.checkpoint(None);
    baseline.count_block().inspect(|&counter| baseline.record(counter, What::Entry));
    baseline.open(Type::None);
    for (index, &(step, offset)) in code.steps.iter().enumerate() {
        (baseline.step, baseline.offset) = (index, offset);
        baseline.work += baseline.stack.len();
        if baseline.stack.len() > MAX_OPERANDS
            || baseline.work > SPARE_WORK + WORK_PER_STEP * index
            || baseline.asm.here() as usize > SPARE_WORK + WORK_PER_STEP * index
        {
            return None;
        }
        baseline.compile(step, code);
    }
    baseline.close_checkpoint(checkpoints::ENTRY);
    let leave = baseline.epilogue(signature);
    baseline.offset = 0;
    baseline.samples(&code.locals, leave);
    baseline.asm.patch(size_end, baseline.frame.bytes());
    baseline.record_handlers();
    let Baseline { asm, info, .. } = baseline;
    Some(Code {
        architecture: crate::Architecture::X86_64,
        bytes: asm.finish()?,
        relocations: Vec::new(),
        info,
        run_ends: Vec::new(),
        pointers: Some(super::CodePointers::of(placement)),
    })
}

struct Baseline<'a> {
    module: &'a Module,
    placement: &'a Placement,
    function: FuncId,
    deep_stack: usize,
    counting: Option<&'a mut Counting>,
    asm: Assembler,
    info: CodeInfo,
    frame: frame::Frame,
    live_locals: LiveLocals,
    stack: Vec<operands::Operand>,
    scopes: Vec<control::Scope<'a>>,
    /// What [`Instr::Takes`] and [`Instr::Far`] have said of the next step.
    takes: Option<(&'a [Type], &'a [Type])>,
    far_offset: u32,
    work: usize,
    checkpoints: Vec<checkpoints::Checkpoint>,
    /// The last one that was seen.
    dispatch: Option<dispatch::Dispatch>,
    /// Where each call in a `Try` returns to, and its handler.
    guarded_calls: Vec<(u32, Label)>,
    /// False between a jump and the next label.
    is_reached: bool,
    /// The index of the step at hand, and its site's offset.
    step: usize,
    offset: u32,
}

impl Baseline<'_> {
    #[inline(always)]
    fn compile(&mut self, step: Instr, code: &Bytecode) {
        match step {
            Instr::Const(ty, bits) => self.push(ty, Place::Const(bits)),
            Instr::Vector(index) => self.vector_constant(code.vectors[index as usize]),
            Instr::Takes(id) => {
                self.takes = Some((
                    self.module.signatures[id].params(),
                    self.module.signatures[id].results(),
                ))
            }
            Instr::Far(offset) => self.far_offset = offset,
            Instr::Get(local) => self.push(code.locals[local as usize], Place::Local(local)),
            Instr::Set(local) => {
                self.set_local(local);
                self.stack.pop();
            }
            Instr::Tee(local) => self.set_local(local),
            Instr::Drop => _ = self.stack.pop(),
            Instr::Pick(depth) => self.pick(depth as usize),
            Instr::Slide { kept, dropped } => self.slide(kept as usize, dropped as usize),
            Instr::Select => self.select(),
            Instr::IsZero => {
                self.push(self.top_type(), Place::Const(0));
                self.compare_before(Cond::Eq, code);
            }
            Instr::Arithmetic(Op::Int(op)) => self.integer(op),
            Instr::Arithmetic(Op::Divide(op)) => self.divide(op),
            Instr::Arithmetic(Op::Compare(cond)) => self.compare_before(cond, code),
            Instr::Arithmetic(Op::Float(op)) => self.float(op),
            Instr::Arithmetic(Op::FloatCompare(cond)) => self.float_compare(cond),
            Instr::Arithmetic(Op::Unwrap) => self.unwrap(),
            Instr::Arithmetic(other) => unreachable!("{other:?} is not arithmetic"),
            Instr::Apply(Op::Convert(conversion), ty, _) => self.convert(conversion, ty),
            Instr::Apply(op, ty, arity) => self.state(op, ty, arity.into()),
            Instr::Call(callee, mode) => self.call(callee, mode),
            Instr::Block(result) => _ = self.open(result),
            Instr::Loop(result, id) => self.open_loop(result, id),
            Instr::If(result) => self.open_if(result),
            Instr::Else => self.otherwise(),
            Instr::Try(result) => self.open_try(result),
            Instr::Catch => self.catch(),
            Instr::Throw => self.throw(0),
            Instr::Delegate(depth) => self.throw(depth),
            Instr::End => self.close(),
            Instr::Jump(depth) => {
                let depth = self.thread(code, depth);
                self.jump(depth)
            }
            Instr::JumpIf(depth) => self.jump_if(depth),
            Instr::Switch(index) => self.switch(code, &code.switches[index as usize]),
            // The outermost scope is the function's.
            Instr::Return => self.jump(self.scopes.len() as u32 - 1),
            Instr::Unreachable => {
                self.trap(TrapKind::Unreachable);
                self.is_reached = false;
            }
        }
    }

    /// A comparison leaves its outcome in the flags if the next step only tests it.
    fn compare_before(&mut self, cond: Cond, code: &Bytecode) {
        let next = code.steps.get(self.step + 1);
        let branches = matches!(next, Some((Instr::JumpIf(_) | Instr::If(_), _)));
        // Counting would change the flags, so the branch is counted first.
        if branches {
            self.count_block();
        }
        self.compare(cond, branches || matches!(next, Some((Instr::Select, _))));
    }

    /// Gives the next instructions the site of the step at hand.
    #[inline]
    fn locate(&mut self) {
        self.info.spans.push((self.asm.here(), Pos::new(self.info.positions.len())));
        self.info.positions.push(Position::new(Site::new(self.function, self.offset), None));
    }

    /// Says what a fault of the next instruction means.
    #[inline]
    fn may_fault(&mut self, kind: TrapKind) {
        self.locate();
        self.info.traps.push((self.asm.here(), kind));
    }

    fn trap(&mut self, kind: TrapKind) {
        self.may_fault(kind);
        // ud2
        self.asm.raw(&[0x0f, 0x0b]);
    }

    fn trap_unless(&mut self, test: Test, kind: TrapKind) {
        // A short jump over the trap.
        self.asm.raw(&[0x70 | test.0, 2]);
        self.trap(kind);
    }
}
