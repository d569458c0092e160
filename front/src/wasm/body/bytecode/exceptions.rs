//! Translates exception handling to bytecode.
//!
//! The bytecode's `Catch` receives every exception, so each clause becomes a test of the
//! exception's class. A legacy handler saves its exception in an extra local, where `rethrow` finds
//! it.

use super::super::exceptions::parts;
use super::Writer;
use tare_ir::module::Instr::{self, *};
use tare_ir::{Builtin, ClassId, Op, RefType, Type};
use wasmparser::Operator;

pub(super) enum Handling {
    None,
    Table(Box<[wasmparser::Catch]>),
    /// A legacy `try` that has not reached its first clause.
    Guarded,
    /// A legacy `try` that is inside a clause, with the local that holds the exception.
    Caught(u32),
}

impl Writer<'_> {
    pub(super) fn exception(&mut self, operator: &Operator) -> bool {
        match *operator {
            Operator::TryTable { ref try_table } => {
                let result =
                    self.open(try_table.ty, false, Handling::Table(try_table.catches[..].into()));
                self.add(Try(result));
            }
            Operator::Try { blockty } => {
                let result = self.open(blockty, false, Handling::Guarded);
                self.add(Try(result));
            }
            Operator::Catch { tag_index } => {
                self.legacy_clause(Some(self.indices.tags[tag_index as usize]))
            }
            Operator::CatchAll => self.legacy_clause(None),
            Operator::Delegate { relative_depth } => {
                self.add_all(&[Catch, Delegate(self.depth(relative_depth + 1)), End]);
                self.scopes.pop();
            }
            Operator::Rethrow { relative_depth } => {
                let Handling::Caught(local) = self.scope(relative_depth).handling else {
                    unreachable!("validation checked the label")
                };
                self.add_all(&[Get(local), Throw]);
            }
            Operator::Throw { tag_index } => {
                let class = self.indices.tags[tag_index as usize];
                self.add(self.apply(
                    Op::New(class),
                    Type::Ref,
                    self.module.classes[class].fields.len(),
                ));
                if self.scope(0).cleans_up {
                    self.add_all(&[Pick(0), Apply(Op::Builtin(Builtin::NoteThrow), Type::None, 1)]);
                }
                self.add(Throw);
            }
            Operator::ThrowRef => self.add_all(&[Arithmetic(Op::Unwrap), Throw]),
            _ => return false,
        }
        true
    }

    /// Opens a block that is entered if the exception has the class, and pushes the payload.
    /// Returns the number of values pushed. `get(n)` is the step that pushes the exception when `n`
    /// values are above it.
    fn take_if(&mut self, class: Option<ClassId>, get: impl Fn(u32) -> Instr) -> u32 {
        let Some(class) = class else {
            self.add(Block(Type::None));
            return 0;
        };
        self.add_all(&[
            get(0),
            Apply(Op::Test(RefType::exact(class)), Type::I32, 1),
            If(Type::None),
        ]);
        let fields = &self.module.classes[class].fields;
        for (&field, above) in fields.iter().zip(0..) {
            self.add_all(&[
                get(above),
                Apply(Op::GetField(field), self.module.fields[field].storage.ty(), 1),
            ]);
        }
        fields.len() as u32
    }

    fn end_clause(&mut self, label: u32) {
        if self.dead_depth.is_none() {
            self.add(Jump(self.depth(label)));
        }
        self.add(End);
    }

    fn legacy_clause(&mut self, class: Option<ClassId>) {
        let local = if let Handling::Caught(local) = self.scope(0).handling {
            self.end_clause(0);
            local
        } else {
            self.next_hidden += 1;
            self.code
                .locals
                .resize(self.code.locals.len().max(self.next_hidden as usize), Type::Ref);
            self.add_all(&[Catch, Set(self.next_hidden - 1)]);
            self.next_hidden - 1
        };
        self.scopes.last_mut().expect("a `try` is open").handling = Handling::Caught(local);
        self.take_if(class, |_| Get(local));
    }

    /// If the innermost block is a `try`, emits the rest of its handler. Call it just before the
    /// block's `End`.
    #[inline]
    pub(super) fn finish_handling(&mut self) {
        match std::mem::replace(
            &mut self.scopes.last_mut().expect("a block is open").handling,
            Handling::None,
        ) {
            Handling::None => {}
            Handling::Guarded => self.add_all(&[Catch, Throw]),
            Handling::Caught(local) => {
                self.end_clause(0);
                self.next_hidden -= 1;
                self.add_all(&[Get(local), Throw]);
            }
            Handling::Table(clauses) => {
                self.add(Catch);
                for (tag, passes_exception, label) in clauses.into_iter().map(parts) {
                    let payload =
                        self.take_if(tag.map(|tag| self.indices.tags[tag as usize]), Pick);
                    if passes_exception {
                        self.add(Pick(payload));
                    }
                    // A clause's label is counted from outside its `try_table`.
                    self.end_clause(label + 1);
                }
                self.add(Throw);
            }
        }
    }
}
