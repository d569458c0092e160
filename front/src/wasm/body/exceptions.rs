//! Translates throwing and catching to a graph, for both `try_table` and the legacy `try`.
//!
//! An exception is an object whose class is its tag. Each `try` has one landing pad, which receives
//! everything thrown in its body. The pad tests for each clause's tag in turn, and rethrows if none
//! matches.

use super::Translator;
use tare_ir::{Block, Builtin, ClassId, Node, Op, RefType, Type, Variable};
use wasmparser::{BlockType, Catch, Operator};

/// The state of an open `try`.
#[derive(Default)]
pub(super) struct Handling {
    /// The landing pad, whose parameter is the exception. It is created when something first may
    /// throw.
    landing: Option<Block>,
    /// A `try_table`'s clauses.
    clauses: Vec<Catch>,
    /// In a legacy handler: the exception, and the block for it if no clause so far took it.
    caught: Option<(Node, Block)>,
    /// With on-stack replacement, where a `rethrow` finds that exception.
    kept: Option<Variable>,
}

/// A clause's tag, whether it passes the exception too, and its label.
pub(super) fn parts(clause: Catch) -> (Option<u32>, bool, u32) {
    match clause {
        Catch::One { tag, label } => (Some(tag), false, label),
        Catch::OneRef { tag, label } => (Some(tag), true, label),
        Catch::All { label } => (None, false, label),
        Catch::AllRef { label } => (None, true, label),
    }
}

/// Whether the first clause takes any exception and can throw it on, as for a `finally`.
pub(super) fn cleans_up(clauses: &[Catch]) -> bool {
    matches!(clauses, [Catch::AllRef { .. }, ..])
}

impl Translator<'_> {
    /// Translates the operator if it is of this family.
    pub(super) fn exception(&mut self, operator: &Operator) -> bool {
        let guard = self.innermost().guard;
        match *operator {
            Operator::TryTable { ref try_table } => {
                self.open_try(try_table.ty, try_table.catches.clone())
            }
            Operator::Try { blockty } => self.open_try(blockty, Vec::new()),
            Operator::Catch { tag_index } => self.legacy_clause(Some(tag_index)),
            Operator::CatchAll => self.legacy_clause(None),
            Operator::Delegate { relative_depth } => {
                self.innermost().guard =
                    self.frames[self.frames.len() - 2 - relative_depth as usize].guard;
                self.close();
            }
            Operator::Throw { tag_index } => {
                let class = self.indices.tags[tag_index as usize];
                self.apply(Op::New(class), Type::Ref, self.module.classes[class].fields.len());
                let exception = self.pop();
                if guard.is_some_and(|guard| cleans_up(&self.handling(guard).clauses)) {
                    self.builder.emit(Op::Builtin(Builtin::NoteThrow), Type::None, &[exception]);
                }
                self.throw(exception, guard);
            }
            Operator::ThrowRef => {
                self.apply(Op::Unwrap, Type::Ref, 1);
                let exception = self.pop();
                self.throw(exception, guard);
            }
            Operator::Rethrow { relative_depth } => {
                let handling = self.handling(self.frames.len() - 1 - relative_depth as usize);
                let ((mut exception, _), kept) =
                    (handling.caught.expect("validation checked the label"), handling.kept);
                if let Some(kept) = kept.map(|kept| self.builder.get(kept)) {
                    exception =
                        self.builder.emit(Op::refine_non_null(Type::Ref), Type::Ref, &[kept]);
                }
                self.throw(exception, guard);
            }
            _ => return false,
        }
        true
    }

    fn open_try(&mut self, ty: BlockType, clauses: Vec<Catch>) {
        self.open(ty);
        self.innermost().guard = Some(self.frames.len() - 1);
        self.innermost().handling = Some(Box::new(Handling { clauses, ..Handling::default() }));
    }

    fn handling(&mut self, frame: usize) -> &mut Handling {
        self.frames[frame].handling.as_mut().expect("the frame is a `try`")
    }

    pub(super) fn landing(&mut self, frame: usize) -> Block {
        self.handling(frame).landing.unwrap_or_else(|| {
            let block = self.builder.new_block(&[Type::Ref]);
            self.builder.set_cold(block);
            *self.handling(frame).landing.insert(block)
        })
    }

    fn throw(&mut self, exception: Node, guard: Option<usize>) {
        match guard.map(|guard| self.landing(guard)) {
            Some(landing) => self.builder.jump(landing, &[exception]),
            None => self.builder.terminate(Op::Throw, &[exception], &[]),
        }
    }

    /// Ends the `try` body or the previous clause, and continues in `block` without the frame's
    /// operands.
    fn enter_handler(&mut self, block: Block) {
        self.jump_to(0);
        let (own, height) = (self.frames.len() - 1, self.innermost().height);
        if self.innermost().guard == Some(own) {
            self.innermost().guard = self.frames[own - 1].guard;
        }
        self.stack.truncate(height);
        self.builder.switch_to(block);
        self.reload_operands();
    }

    /// Tests the exception's tag, and continues on the matching path with the payload pushed.
    /// Returns the block for the other path.
    fn take_if(&mut self, exception: Node, tag: Option<u32>) -> Block {
        let other = self.builder.new_block(&[]);
        let Some(class): Option<ClassId> = tag.map(|tag| self.indices.tags[tag as usize]) else {
            return other;
        };
        let (has_tag, taken) = (
            self.builder.emit(Op::Test(RefType::exact(class)), Type::I32, &[exception]),
            self.builder.new_block(&[]),
        );
        self.builder.branch(has_tag, taken, other);
        self.builder.switch_to(taken);
        let exception =
            self.builder.emit(Op::Refine(RefType::exact(class)), Type::Ref, &[exception]);
        for &field in &self.module.classes[class].fields {
            self.stack.push(self.builder.emit(
                Op::GetField(field),
                self.module.fields[field].storage.ty(),
                &[exception],
            ));
        }
        other
    }

    /// Enters a landing pad and returns its exception. A call's `Caught` may be null, so a `Refine`
    /// keeps the exception's users below the null test.
    fn landed(&mut self, landing: Block) -> Node {
        self.enter_handler(landing);
        let exception = self.builder.graph().params(landing)[0];
        self.builder.emit(Op::refine_non_null(Type::Ref), Type::Ref, &[exception])
    }

    fn legacy_clause(&mut self, tag: Option<u32>) {
        let own = self.frames.len() - 1;
        let exception = match self.handling(own).caught {
            Some((exception, untaken)) => {
                self.enter_handler(untaken);
                exception
            }
            None => {
                let landing = self.landing(own);
                let (exception, kept) = (self.landed(landing), self.caught_in(self.open_handlers));
                kept.inspect(|&kept| self.builder.set(kept, exception));
                (self.handling(own).kept, self.open_handlers) = (kept, self.open_handlers + 1);
                exception
            }
        };
        self.handling(own).caught = Some((exception, self.take_if(exception, tag)));
    }

    pub(super) fn close_try(&mut self, Handling { landing, clauses, caught, .. }: Handling) {
        let exception = match (caught, landing) {
            (Some((exception, untaken)), _) => {
                self.open_handlers -= 1;
                self.enter_handler(untaken);
                exception
            }
            (None, Some(landing)) => self.landed(landing),
            (None, None) => return,
        };
        for (tag, passes_exception, label) in clauses.into_iter().map(parts) {
            let untaken = self.take_if(exception, tag);
            self.stack.extend(passes_exception.then_some(exception));
            // A clause's label is counted from outside its `try_table`.
            self.jump_to(label + 1);
            self.enter_handler(untaken);
        }
        let guard = self.innermost().guard;
        self.throw(exception, guard);
    }
}
