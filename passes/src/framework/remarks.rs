//! Optimization remarks, in which a pass explains what it did or could not do.
//!
//! The text of a remark is built by a closure, so it costs nothing unless the user asked for it.

use crate::{Decision, Step};
use std::time::Duration;
use tare_ir::{Graph, Node, Op, Site};

/// Collects the remarks on one function.
#[derive(Clone, Debug, Default)]
pub struct Remarks {
    /// The passes or places whose remarks are kept; `all` stands for every one.
    wanted: Vec<String>,
    /// The running step's label, if it is wanted.
    listening: Option<String>,
    made: Vec<(String, Remark)>,
    set_up: Duration,
    clock: Option<fn() -> Duration>,
}

/// Something that a pass did, or could not do.
#[derive(Clone, Debug)]
pub enum Remark {
    /// What the inliner decided about one call.
    Inline(Decision),
    /// Anything else.
    Note(Note),
}

impl Remark {
    fn note(graph: &Graph, node: Node, applied: bool, text: String) -> Remark {
        Remark::Note(Note { frames: graph.frames(graph.pos(node)).collect(), applied, text })
    }
}

/// A sentence about one node.
#[derive(Clone, Debug)]
pub struct Note {
    /// The node's site, then the calls that it was inlined at.
    pub frames: Vec<Site>,
    /// Whether the pass did something, rather than gave up.
    pub applied: bool,
    /// What, or why not.
    pub text: String,
}

impl Remarks {
    /// The name under which the choice of a back end is remarked on.
    #[doc(hidden)]
    pub const BACKEND: &str = "backend";

    /// Keeps nothing.
    #[doc(hidden)]
    pub fn off() -> Remarks {
        Remarks::default()
    }

    /// Keeps the remarks of these passes; `all` stands for every one.
    #[doc(hidden)]
    pub fn of(passes: &[String]) -> Remarks {
        Remarks { wanted: passes.to_vec(), ..Remarks::default() }
    }

    /// Whether the running pass's remarks are being kept.
    #[inline]
    pub fn is_on(&self) -> bool {
        self.listening.is_some()
    }

    /// Records that `node` was optimized, and how.
    #[inline]
    pub fn applied(&mut self, graph: &Graph, node: Node, text: impl FnOnce() -> String) {
        self.add(|| Remark::note(graph, node, true, text()));
    }

    /// Records why `node` was not optimized.
    #[inline]
    pub fn missed(&mut self, graph: &Graph, node: Node, text: impl FnOnce() -> String) {
        self.add(|| Remark::note(graph, node, false, text()));
    }

    /// Records the inliner's decision on a call, for `--print-inlining` and the log.
    pub(crate) fn decided(&mut self, decision: Decision) {
        let step = self.listening.clone().unwrap_or_default();
        self.add(|| Remark::Inline(Decision { step, ..decision }));
    }

    /// Records which back end takes the function: Cranelift for this reason, or else the direct one.
    #[doc(hidden)]
    pub fn of_back_end(&mut self, graph: &Graph, against_direct: Option<&str>) {
        if self.wanted.iter().any(|name| ["all", Remarks::BACKEND].contains(&name.as_str())) {
            let text = against_direct.map_or("the direct back end takes it".into(), |reason| {
                format!("Cranelift takes it, since {reason}")
            });
            // The note is at the function's first operation.
            let mut nodes =
                graph.body(Graph::ENTRY).iter().copied().filter(|&it| graph.op(it) != Op::Const);
            let first = nodes.next().unwrap_or(graph.terminator(Graph::ENTRY));
            let frames = Vec::from_iter(graph.frames(graph.pos(first)).last());
            let note = Note { frames, applied: against_direct.is_none(), text };
            self.made.push((Remarks::BACKEND.into(), Remark::Note(note)));
        }
    }

    /// The remarks so far, each with the label of its step.
    #[doc(hidden)]
    pub fn made(&self) -> &[(String, Remark)] {
        &self.made
    }

    /// The inliner's decisions so far, round by round. [`inline_tree`](crate::inline_tree) merges them.
    #[doc(hidden)]
    pub fn decisions(&self) -> impl Iterator<Item = &Decision> {
        self.made.iter().filter_map(|(_, remark)| {
            if let Remark::Inline(decision) = remark { Some(decision) } else { None }
        })
    }

    /// Sets the clock that times the steps and their set-up. Without one, all times are zero.
    #[doc(hidden)]
    pub fn set_clock(&mut self, clock: fn() -> Duration) {
        self.clock = Some(clock);
    }

    pub(crate) fn now(&self) -> Duration {
        self.clock.map_or(Duration::ZERO, |clock| clock())
    }

    /// The time that passes spent on shared set-up, which is not their own cost.
    pub(crate) fn set_up(&self) -> Duration {
        self.set_up
    }

    #[inline]
    fn add(&mut self, remark: impl FnOnce() -> Remark) {
        if let Some(label) = &self.listening {
            self.made.push((label.clone(), remark()));
        }
    }

    pub(crate) fn enter(&mut self, step: &Step) {
        let is_wanted = self.wanted.iter().any(|name| name == "all" || step.is_named(name));
        self.listening = is_wanted.then(|| step.label().into());
    }

    pub(crate) fn add_set_up(&mut self, time: Duration) {
        self.set_up += time;
    }
}
