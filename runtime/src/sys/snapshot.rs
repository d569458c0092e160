//! One sample: from the registers at a signal to a list of frames. Nothing here allocates or locks.

use super::activation::Activation;
use super::{Scope, unwind};
use crate::code::{Located, locate};
use crate::profile::{Activity, Label, StackTree};
use libc::{REG_RBP, REG_RIP, REG_RSP, ucontext_t};

/// A deeper stack loses its outermost frames, which bounds the cost of a sample.
pub(super) const MAX_FRAMES: usize = 256;

pub(super) struct Snapshot<'a> {
    tree: &'a mut StackTree,
    /// Innermost first, with room for one more than [`MAX_FRAMES`].
    frames: &'a mut Vec<Label>,
    is_cut: bool,
}

impl<'a> Snapshot<'a> {
    pub fn new(tree: &'a mut StackTree, frames: &'a mut Vec<Label>) -> Snapshot<'a> {
        frames.clear();
        Snapshot { tree, frames, is_cut: false }
    }

    /// Adds the interrupted stack to the tree.
    ///
    /// # Safety
    /// This must run in the handler that got `context`.
    pub unsafe fn take(mut self, context: &ucontext_t, scope: Scope) {
        let [pc, sp, fp] = [REG_RIP, REG_RSP, REG_RBP]
            .map(|name| context.uc_mcontext.gregs[name as usize] as usize);
        let in_program = Activation::with(|activation| {
            activation.interpreted.is_none().then(|| self.program(activation, pc, sp, fp))
        });
        if in_program.flatten().is_none() && scope == Scope::Everything {
            unwind::walk(pc, |frame| self.push(Label::Native(frame.pc)));
        }
        if self.is_cut {
            self.frames.push(self.tree.label("[deeper]"));
        }
        if !self.frames.is_empty() {
            self.tree.add(self.frames);
        }
    }

    fn program(&mut self, activation: &Activation, pc: usize, sp: usize, fp: usize) {
        let (pc, fp) = match locate(activation.store, pc) {
            None => self.outside_call(activation, pc, fp),
            Some(place) => match frameless_caller(activation, place, pc, sp) {
                Some(call) => {
                    self.compiled(place);
                    (call, fp)
                }
                None => (pc, fp),
            },
        };
        let mut places = activation.walker(pc, fp).peekable();
        if places.peek().is_none() {
            // The program is being entered or left.
            return self.frames.clear();
        }
        places.all(|(place, _)| self.compiled(place));
    }

    fn compiled(&mut self, place: Located) -> bool {
        let functions = &place.instance.module().functions;
        place.info.sites(place.offset).all(|site| self.named(&functions[site.function()].name))
    }

    /// Records the C function or the part of the runtime that the program is in, and gives the
    /// registers from which its own frames can be walked.
    fn outside_call(&mut self, activation: &Activation, pc: usize, fp: usize) -> (usize, usize) {
        let (mut registers, mut outermost) = ((pc, fp), None);
        unwind::walk(pc, |frame| {
            registers = (frame.pc, frame.fp);
            // Compiled code and the service stub have no unwind tables, but frame pointers.
            frame.function.is_some_and(|start| {
                outermost = Some(start);
                self.push(Label::Native(frame.pc))
            })
        });
        let caller = locate(activation.store, registers.0);
        if activation.in_host.get() || caller.is_none() {
            self.frames.clear();
            self.is_cut = false;
            self.named(Activity::current_frame());
        } else if let Some(name) = caller.zip(outermost).and_then(declared_name) {
            // A library's symbols often leave out the variant that was chosen for this processor.
            self.frames.pop();
            self.named(name);
        }
        registers
    }

    fn named(&mut self, name: &str) -> bool {
        let label = self.tree.label(name);
        self.push(label)
    }

    fn push(&mut self, label: Label) -> bool {
        self.is_cut = self.frames.len() == MAX_FRAMES;
        self.frames.extend((!self.is_cut).then_some(label));
        !self.is_cut
    }
}

/// The name by which `caller` knows the C function that begins at `start`.
fn declared_name<'a>((caller, start): (Located<'a>, usize)) -> Option<&'a str> {
    let bulk = [(libc::memmove as *const (), "memmove"), (libc::memset as *const (), "memset")];
    let routine = bulk.into_iter().find(|&(code, _)| code as usize == start);
    caller.c_callee().or(routine.map(|(_, name)| name))
}

/// The call that entered this function, if `pc` is before its `mov rbp, rsp` or after its
/// `pop rbp`. The frame pointer is then the caller's, and following it would skip the caller.
fn frameless_caller(activation: &Activation, at: Located, pc: usize, sp: usize) -> Option<usize> {
    const POP_RBP: u8 = 0x5d;
    const RET: u8 = 0xc3;
    const RET_AND_POP: u8 = 0xc2;
    const JUMPS: [u8; 3] = [0xe9, 0xff, 0x41];
    let slot = match at.offset {
        0 => sp,
        1 => sp + 8,
        // SAFETY: both bytes are in the function's code, which is readable.
        _ => match unsafe { ((pc - 1) as *const [u8; 2]).read() } {
            [_, RET | RET_AND_POP] => sp,
            [POP_RBP, jump] if JUMPS.contains(&jump) => sp,
            _ => return None,
        },
    };
    let is_readable = slot.is_multiple_of(8) && activation.stack.contains(&slot);
    // SAFETY: the word is aligned and within the stack.
    let call = is_readable.then(|| unsafe { (slot as *const usize).read() })?.wrapping_sub(1);
    locate(activation.store, call).map(|_| call)
}
