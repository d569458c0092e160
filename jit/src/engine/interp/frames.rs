//! The interpreter's stack, which lives on the host's heap.

use super::Body;
use super::roots::Liveness;
use tare_ir::{Block, EntityRef, Graph, Module, Node, Op, Site, TrapKind};
use tare_runtime::code::Caller;
use tare_runtime::instance::Instance;

/// The frames and values allowed for each MiB of `--max-stack`. Compiled code overflows at a comparable depth.
const FRAMES_PER_MIB: usize = 30_000;
const VALUES_PER_MIB: usize = 2_000_000;

#[derive(Default)]
pub(super) struct Stack<'a> {
    mebibytes: usize,
    pub frames: Vec<Frame<'a>>,
    /// A value for each node of each frame's graph. It never shrinks, so entering clears nothing.
    pub values: Vec<u128>,
    /// The backtrace of the last exception, from when it was first thrown.
    pub thrown_from: Option<Vec<tare_runtime::Frame>>,
}

pub(super) struct Frame<'a> {
    pub instance: &'a Instance,
    pub body: &'a Body,
    pub block: Block,
    /// The index in the block of the next node to run.
    pub next: usize,
    /// Where its values start.
    pub base: usize,
}

impl Frame<'_> {
    /// The node that is running.
    pub fn node(&self) -> Node {
        let graph = &self.body.graph;
        let running = graph.body(self.block).get(self.next.saturating_sub(1));
        running.copied().unwrap_or(graph.terminator(self.block))
    }
}

impl<'a> Stack<'a> {
    /// One that stands in for a machine stack of `size` bytes.
    pub fn new(size: usize) -> Stack<'a> {
        Stack { mebibytes: size.div_ceil(1 << 20), ..Stack::default() }
    }

    #[inline]
    pub fn top(&mut self) -> &mut Frame<'a> {
        self.frames.last_mut().expect("a function is running")
    }

    pub fn push(
        &mut self,
        instance: &'a Instance,
        body: &'a Body,
        args: &[u128],
    ) -> Result<(), TrapKind> {
        let base =
            self.frames.last().map_or(0, |caller| caller.base + caller.body.graph.node_count());
        let end = base + body.graph.node_count();
        if self.frames.len() == FRAMES_PER_MIB * self.mebibytes
            || end > VALUES_PER_MIB * self.mebibytes
        {
            return Err(TrapKind::StackOverflow);
        }
        let room = self.values.try_reserve(end.saturating_sub(self.values.len()));
        room.and_then(|()| self.frames.try_reserve(1)).or(Err(TrapKind::StackOverflow))?;
        self.values.resize(end.max(self.values.len()), 0);
        body.references.iter().for_each(|node| self.values[base + node.index()] = 0);
        self.frames.push(Frame { instance, body, block: Graph::ENTRY, next: 0, base });
        self.go_to(Graph::ENTRY, args);
        Ok(())
    }

    pub fn pop(&mut self) {
        self.frames.pop();
    }

    #[inline]
    pub fn go_to(&mut self, block: Block, args: &[u128]) {
        let frame = self.top();
        (frame.block, frame.next) = (block, 0);
        let (base, params) = (frame.base, frame.body.graph.params(block));
        params.iter().zip(args).for_each(|(param, &arg)| self.values[base + param.index()] = arg);
    }
}

impl Caller for Stack<'_> {
    fn visit_roots(&mut self, visit: &mut dyn FnMut(&mut u64)) {
        for frame in &self.frames {
            let Body { graph, references, liveness, .. } = frame.body;
            let liveness = liveness.get_or_init(|| Liveness::new(graph, references));
            for (node, is_live) in
                references.iter().zip(liveness.during(graph, frame.block, frame.node()))
            {
                let slot = &mut self.values[frame.base + node.index()];
                let mut reference = if is_live { *slot as u64 } else { 0 };
                visit(&mut reference);
                *slot = reference.into();
            }
        }
    }

    fn keep_backtrace(&mut self) {
        self.thrown_from = Some(self.backtrace(tare_runtime::Trap::MAX_FRAMES + 1));
    }

    fn visit_sites(&self, visit: &mut dyn FnMut(&Module, Site, bool) -> bool) {
        for frame in self.frames.iter().rev() {
            let (graph, node) = (&frame.body.graph, frame.node());
            let pos =
                if graph.op(node) == Op::Throw { graph.thrown_at(node) } else { graph.pos(node) };
            let mut sites = graph.frames(pos).peekable();
            while let Some(site) = sites.next() {
                if !visit(frame.instance.module(), site, sites.peek().is_some()) {
                    return;
                }
            }
        }
    }
}
