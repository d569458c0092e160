//! The transfer function of type propagation: it infers each node's type, and simplifies the node
//! where the types allow.

use super::{Walk, lattice};
use smallvec::SmallVec;
use tare::ir::{CallMode, Callee, Effect, FieldId, HeapType, Node, Op, RefType, Type};
use tare::pass::alias::as_stored;
use tare::pass::lookup::Known;

impl Walk<'_> {
    /// `rest` are the nodes that follow in the block.
    pub(super) fn visit(&mut self, node: Node, rest: &[Node]) {
        let op = self.graph.op(node);
        if let Op::Call(Callee::Virtual(_), _) = op {
            self.show_class_of_receiver(node);
        }
        let ty = match op {
            Op::Unwrap => {
                return self.check(node, lattice::unknown(self.graph.ty(node)).non_null());
            }
            Op::Cast(target) if self.follow_null_check(node, target, rest) => return,
            Op::Cast(target) | Op::Refine(target) => return self.check(node, target),
            Op::GetField(field) => self.read(node, field),
            Op::GetElement(_)
            | Op::ArrayLen
            | Op::GlobalGet(_)
            | Op::Call(Callee::Direct(_), CallMode::Plain)
                if self.fold(node) =>
            {
                return;
            }
            Op::Test(_) | Op::Compare(_) => return self.answer(node),
            Op::New(class) | Op::NewArray(class) => Some(RefType::exact(class)),
            _ if !self.graph.ty(node).is_reference() => None,
            Op::FuncRef(function) => Some(RefType::new(
                HeapType::Signature(self.module.functions[function].signature),
                false,
            )),
            Op::I31 => Some(RefType::new(HeapType::I31, false)),
            Op::Select => Some(lattice::join(
                self.module,
                self.type_of(self.graph.input(node, 1)),
                self.type_of(self.graph.input(node, 2)),
            )),
            Op::GlobalGet(global) => self.module.types.globals[global],
            Op::TableGet(table) => self.module.types.tables[table],
            Op::GetElement(_) => self.member(self.type_of(self.graph.input(node, 0)), 0),
            // Once it is inlined into a `try`, a call gives null when it throws.
            Op::Call(callee, _) => callee.signature(self.module).and_then(|signature| {
                let result = self.module.signatures[signature].params().len();
                Some(self.module.declared(signature, result)?.with_null(true))
            }),
            _ => None,
        };
        if let Some(ty) = ty {
            self.types[node] = Some(lattice::sharpen(self.module, ty));
        }
    }

    /// If the exact class of a virtual call's receiver is known, wraps the receiver in a `Refine`
    /// of that class. `devirtualize` reads the class from there.
    fn show_class_of_receiver(&mut self, call: Node) {
        let receiver = self.graph.input(call, 0);
        let known = self.best_type(receiver);
        let HeapType::Class(class) = known.heap() else { return };
        if self.graph.op(receiver).class_given(self.module) != Some(class)
            && (known.is_exact() || self.module.is_leaf(known.heap()))
        {
            let refined = self.graph.add(
                Op::Refine(RefType::exact(class)),
                Type::Ref,
                &[receiver],
                self.graph.pos(call),
            );
            self.graph.set_input(call, 0, refined);
            self.aliases.put_before(call, refined);
        }
    }

    /// Removes a check or a `Refine` whose input is already known to be of type `target`. Otherwise
    /// records it as an alias.
    fn check(&mut self, node: Node, target: RefType) {
        let input = self.graph.input(node, 0);
        let known = self.best_type(input);
        // Lowering and other passes see only a node's operation, so what says "not null" for them stays.
        let shows_non_null = self.graph.op(node) == Op::refine_non_null(self.graph.ty(node))
            && !self.graph.op(input).is_never_null()
            && self.best_type(input) == self.type_of(input);
        if self.module.is_within(known, target) && !shows_non_null {
            if self.graph.op(node).effect() == Effect::Check {
                self.remarks.applied(self.graph, node, || {
                    format!("this check goes: it is of {}", self.module.describe_type(known))
                });
            }
            let best = self.best(input);
            return self.graph.replace(node, best);
        }
        if self.graph.op(node).effect() == Effect::Check {
            let best = self.best(input);
            self.graph.set_input(node, 0, best);
        }
        // An alias that has no check keeps its input, and is as good as both: it stands below them.
        let proven = lattice::meet(self.module, known, target);
        self.types[node] = Some(proven);
        self.aliases.add(self.graph.identity(node), node, proven);
    }

    /// Swaps a nullable cast with a null check of its result that follows it, because a cast of a
    /// non-null reference is cheaper. Returns whether it did.
    fn follow_null_check(&mut self, cast: Node, target: RefType, rest: &[Node]) -> bool {
        let graph = &*self.graph;
        let is_quiet = |later: Node| {
            graph.op(later).is_removable() && graph.inputs(later).all(|input| input != cast)
        };
        let next = rest.iter().take(8).copied().find(|&later| !is_quiet(later));
        let is_ours = |&next: &Node| graph.op(next) == Op::Unwrap && graph.input(next, 0) == cast;
        let (input, known) = (graph.input(cast, 0), self.best_type(graph.input(cast, 0)));
        let is_needed =
            target.is_nullable() && known.is_nullable() && !self.module.is_within(known, target);
        let Some(later) = next.filter(is_ours).filter(|_| is_needed) else { return false };
        let unwrap =
            self.graph.add(Op::Unwrap, self.graph.ty(cast), &[input], self.graph.pos(later));
        self.graph.rewrite(later, Op::Cast(target.non_null()), &[unwrap]);
        self.graph.set_pos(later, self.graph.pos(cast));
        self.graph.replace(cast, later);
        self.aliases.put_before(cast, unwrap);
        self.types.grow(self.graph.node_count(), None);
        self.visit(unwrap, &[]);
        true
    }

    fn read(&mut self, node: Node, field: FieldId) -> Option<RefType> {
        let (object, declaration) = (self.graph.input(node, 0), &self.module.fields[field]);
        let origin = self.graph.identity(object);
        let own = RefType::new(HeapType::Class(declaration.class), false);
        let known = lattice::meet(self.module, self.type_of(object), own);
        if self.fold(node) {
            return None;
        }
        let value = match (self.module.constant_in(known, field), self.graph.op(origin)) {
            (Some(constant), _) => self.graph.add_constant(constant),
            (_, Op::New(class))
                if self.module.is_constant_field(field)
                    && self.module.classes[class].fields.get(declaration.index as usize)
                        == Some(&field) =>
            {
                // `escape` closes a cycle by writing over a null, whatever the field.
                let first =
                    Some(self.graph.input(origin, declaration.index as usize)).filter(|&first| {
                        self.graph.op(first) != Op::Const || self.graph.ty(first) != Type::Ref
                    });
                first.map(|first| as_stored(self.graph, first, declaration.storage))
            }
            _ => None,
        };
        if let Some(value) = value {
            self.remarks.applied(self.graph, node, || {
                format!(
                    "this read goes: `{}` is constant in {}",
                    declaration.name,
                    self.module.describe_type(known)
                )
            });
            self.graph.replace(node, value);
            return None;
        }
        self.member(known, declaration.index as usize)
            .filter(|declared| declared.ty() == self.graph.ty(node))
    }

    /// The declared type of an object's field or element.
    fn member(&self, object: RefType, index: usize) -> Option<RefType> {
        self.module.definition(object.heap())?.members.get(index)?.declared
    }

    /// Tries to evaluate a read or a call at compile time, and replaces it with the constant.
    /// Returns whether it did.
    fn fold(&mut self, node: Node) -> bool {
        let known = |input: Node| {
            let constant = self.graph.as_constant(self.graph.identity(input)).map(Known::Constant);
            let ty = self.graph.ty(input).is_reference().then(|| {
                if self.graph.op(node).is_pure() {
                    self.type_of(input)
                } else {
                    self.best_type(input)
                }
            });
            constant.or(match ty.map(|ty| (ty.is_exact() && !ty.is_nullable(), ty.heap())) {
                Some((true, HeapType::Class(class))) => Some(Known::Instance(class)),
                _ => None,
            })
        };
        let Some(inputs) =
            self.graph.inputs(node).map(known).collect::<Option<SmallVec<[Known; 4]>>>()
        else {
            return false;
        };
        // Other calls with constant arguments are the inliner's business.
        if self.graph.op(node).is_call()
            && inputs.iter().all(|input| input.ref_type(self.module).is_none())
        {
            return false;
        }
        let Some(Known::Constant(constant)) = self.lookups.apply(self.graph, node, &inputs) else {
            return false;
        };
        let Some(value) = self.graph.add_constant(constant) else { return false };
        self.remarks.applied(self.graph, node, || {
            "this is looked up now, in tables that never change".into()
        });
        self.graph.replace(node, value);
        true
    }

    /// Folds a type test or a comparison. The node floats and may be used outside the current
    /// block, so only its input's own type may decide it, never an alias.
    fn answer(&mut self, test: Node) {
        if let Some((reference, target, if_passed)) = self.test_of(test)
            && let Some(passes) = lattice::passes(self.module, self.type_of(reference), target)
        {
            self.graph.rewrite_as_constant(test, (passes == if_passed).into());
        } else if self.graph.inputs(test).all(|input| self.graph.as_constant(input).is_some()) {
            self.fold(test);
        }
    }
}
