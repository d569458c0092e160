//! Takes one stack sample, by turning the registers at a signal into a list of frames.
//!
//! Compiled frames are walked by their frame pointers, and C and Rust frames by their unwind
//! tables. This runs in a signal handler, so nothing here allocates or locks.

use super::unwind;
use crate::code::{Located, locate};
use crate::profile::{Activity, Label, StackTree};
use crate::sys::activation::{Activation, IN_HOST};
use crate::sys::arch::registers::{frameless_caller, pc_sp_fp};
use libc::ucontext_t;
use tare_ir::Site;

/// A deeper stack loses its outermost frames, which bounds the cost of a sample.
pub(super) const MAX_FRAMES: usize = 256;

pub(super) struct Snapshot<'a> {
    tree: &'a mut StackTree,
    /// Innermost first, with room for one more than [`MAX_FRAMES`].
    frames: &'a mut Vec<Label>,
    /// How many of them are the program's own.
    depth: usize,
    is_cut: bool,
}

impl<'a> Snapshot<'a> {
    pub fn new(tree: &'a mut StackTree, frames: &'a mut Vec<Label>) -> Snapshot<'a> {
        frames.clear();
        Snapshot { tree, frames, depth: 0, is_cut: false }
    }

    /// Adds the interrupted stack to the tree `weight` times; outside a program, only `with_host`.
    ///
    /// # Safety
    /// This must run in the handler that got `context`.
    pub unsafe fn take(mut self, context: &ucontext_t, with_host: bool, weight: u64) {
        let [pc, ..] = pc_sp_fp(context);
        let in_program = Activation::with(|activation| {
            activation.interpreted.is_none().then(|| self.program(activation, context))
        });
        if in_program.flatten().is_none() && with_host {
            unwind::walk(pc, |frame| self.push(Label::Native(frame.pc)));
        }
        if self.is_cut {
            self.frames.push(Label::Outside("[deeper]"));
        }
        if !self.frames.is_empty() {
            self.tree.add(self.frames, weight);
        }
    }

    fn program(&mut self, activation: &Activation, context: &ucontext_t) {
        let [pc, sp, fp] = pc_sp_fp(context);
        let (pc, fp) = match locate(activation.store, pc) {
            None if IN_HOST.get() && !activation.stack.contains(&sp) => {
                self.frames.extend(Activity::current_frames().map(Label::Outside));
                (0, activation.stub_frame.get())
            }
            None => self.outside_call(activation, pc, fp),
            Some(place) => match frameless_caller(activation, place, context) {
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
        let count = place.info.sites(place.offset).count();
        let mut sites = place.info.sites(place.offset).enumerate();
        sites.all(|(index, site)| self.at(place, site, index + 1 < count))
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
        if IN_HOST.get() || caller.is_none_or(Located::is_host_stub) {
            self.frames.clear();
            self.is_cut = false;
            self.frames.extend(Activity::current_frames().map(Label::Outside));
        } else if let Some((caller, start)) = caller.zip(outermost) {
            // A library's symbols often leave out the variant that was chosen for this processor.
            if let Some(callee) = caller.c_callee() {
                self.frames.pop();
                self.at(caller, Site::new(callee, 0), false);
            } else if let Some(name) = bulk_routine(start) {
                self.frames.pop();
                self.push(Label::Outside(name));
            }
        }
        registers
    }

    fn at(&mut self, place: Located, site: Site, inlined: bool) -> bool {
        let label = self.tree.label(place.instance.module(), site, inlined, self.depth);
        self.depth += 1;
        self.push(label)
    }

    fn push(&mut self, label: Label) -> bool {
        self.is_cut = self.frames.len() == MAX_FRAMES;
        self.frames.extend((!self.is_cut).then_some(label));
        !self.is_cut
    }
}

/// The name of the C function that begins at `start`, if lowering calls it by itself.
fn bulk_routine(start: usize) -> Option<&'static str> {
    let bulk = [(libc::memmove as *const (), "memmove"), (libc::memset as *const (), "memset")];
    bulk.into_iter().find(|&(code, _)| code as usize == start).map(|(_, name)| name)
}
