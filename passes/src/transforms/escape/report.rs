//! Tracks whether and why each allocation escapes, for the remarks.

use super::names::Kind;
use tare::Remarks;
use tare::ir::{Callee, EntityRef, Graph, Groups, Module, Node, Op};

/// The outcomes of all virtual objects. A *life* is one version of an object, which begins at an
/// allocation or at a merge.
#[derive(Default)]
pub(super) struct Fates {
    /// For each life, the first place where it escapes.
    escapes: Vec<Option<Cause>>,
    allocations: Vec<(Node, Life)>,
    /// A life, and an earlier one that it continues.
    links: Vec<(Life, Life)>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Life(u32);

impl EntityRef for Life {
    fn new(index: usize) -> Life {
        Life(index as u32)
    }

    fn index(self) -> usize {
        self.0 as usize
    }
}

/// Where and why an object is materialized.
#[derive(Clone, Copy)]
pub(super) struct Cause {
    pub at: Node,
    pub why: Why,
}

#[derive(Clone, Copy)]
pub(super) enum Why {
    /// It is an input of the node.
    Used,
    Held,
    Merged,
    Loop,
    Selected,
    Crowded,
}

impl Why {
    /// Why a name of this kind cannot hold a virtual object.
    pub fn of(kind: Kind) -> Option<Why> {
        match kind {
            Kind::Selected => Some(Why::Selected),
            Kind::Crowded => Some(Why::Crowded),
            Kind::NotAName | Kind::Followed => None,
        }
    }
}

impl Cause {
    /// The cause for an object that the escaping one holds.
    pub fn inherited(self) -> Cause {
        Cause { why: Why::Held, ..self }
    }

    fn explain(self, graph: &Graph, module: &Module) -> String {
        let text = match (self.why, graph.op(self.at)) {
            (Why::Held, _) => "an object that holds it escapes",
            (Why::Merged, _) => "paths meet, and another brings null or an object unlike it",
            (Why::Loop, _) => "it enters a loop that cannot keep it in registers",
            (Why::Selected, _) => "a `select` picks between it and another reference",
            (Why::Crowded, _) => "too many objects are live",
            (Why::Used, Op::Call(Callee::Direct(function), _)) => {
                return format!("it is passed to `{}`", module.functions[function].name);
            }
            (Why::Used, Op::Call(Callee::Virtual(method), _)) => {
                return format!("it is passed to `{}`", module.methods[method].name);
            }
            (Why::Used, Op::Throw) => "it is thrown",
            (Why::Used, Op::Return) => "it is returned",
            (Why::Used, Op::GlobalSet(_)) => "it is stored in a global",
            (Why::Used, Op::SetField(_) | Op::New(_)) => "it is stored in an allocated object",
            (Why::Used, Op::GetElement(_)) => "its index is not a constant within its length",
            (Why::Used, Op::SetElement(_) | Op::InitElement(_)) => {
                "it is used in a write to an allocated array, or at an index that is not constant"
            }
            (Why::Used, op) => return format!("it is used by `{}`", op.spell(module)),
        };
        text.into()
    }
}

impl Fates {
    pub fn begin(&mut self, allocation: Node) -> Life {
        let life = self.new_life();
        self.allocations.push((allocation, life));
        life
    }

    /// The life that continues all these. More may join one at a loop's header.
    pub fn merge(&mut self, lives: impl Iterator<Item = Life> + Clone, is_header: bool) -> Life {
        let first = lives.clone().next().expect("a reachable block has a way in");
        if !is_header && lives.clone().all(|life| life == first) {
            return first;
        }
        let merged = self.new_life();
        lives.for_each(|life| self.continues(life, merged));
        merged
    }

    pub fn continues(&mut self, earlier: Life, later: Life) {
        self.links.push((later, earlier));
    }

    pub fn escapes(&mut self, life: Life, cause: Cause) {
        self.escapes[life.index()].get_or_insert(cause);
    }

    fn new_life(&mut self) -> Life {
        self.escapes.push(None);
        Life::new(self.escapes.len() - 1)
    }

    /// One remark for each allocation. `graph` is as it was before the pass.
    pub fn report(mut self, graph: &Graph, module: &Module, remarks: &mut Remarks) {
        if !remarks.is_on() {
            return;
        }
        let earlier: Groups<Life, Life> =
            Groups::new(self.escapes.len(), self.links.iter().copied());
        let mut work: Vec<Life> = (0..self.escapes.len()).map(Life::new).collect();
        while let Some(life) = work.pop() {
            let Some(cause) = self.escapes[life.index()] else { continue };
            for &before in &earlier[life] {
                if self.escapes[before.index()].is_none() {
                    self.escapes[before.index()] = Some(cause);
                    work.push(before);
                }
            }
        }
        for (node, life) in self.allocations {
            let what = match graph.op(node) {
                Op::New(class) | Op::NewArray(class) => &module.classes[class].name,
                _ => "array",
            };
            match self.escapes[life.index()] {
                None => remarks.applied(graph, node, || format!("this {what} is never allocated")),
                Some(cause) => remarks.missed(graph, node, || {
                    let place = module.place(graph.site(graph.pos(cause.at)));
                    format!("this {what} escapes at {place}: {}", cause.explain(graph, module))
                }),
            }
        }
    }
}
