//! Profiling probes that run too often to be calls and are emitted inline: function and branch
//! counters, speculation misses, and accesses to linear memory.

use super::Lowering;
use crate::codegen::low::{Memory, Value};
use std::mem::offset_of;
use tare_ir::{Access, Counter, Event, FuncId, IntOp, Node, Type};
use tare_runtime::instance::Service;
use tare_runtime::profile::{Accesses, Block, Shadow};

impl Lowering<'_> {
    pub(super) fn count(&mut self, counter: Counter, function: FuncId) -> Option<Value> {
        let address = self.low.word(self.placement.counter(counter, function));
        if counter == Counter::Executed {
            let one = self.low.constant(Type::I32, 1);
            self.low.store(address, Memory::trusted(0).with_access(Access::U8), one);
        } else {
            self.increment(address, 0);
        }
        None
    }

    pub(super) fn tally(&mut self, node: Node) -> Option<Value> {
        // A dump can hold such a probe though this run takes no profile.
        let first = self.placement.tallies().map(|first| self.low.word(first))?;
        let index = self.wide_input(node, 0);
        let counter = self.element_address(first, index, 8);
        self.increment(counter, 0);
        None
    }

    pub(super) fn miss(&mut self, node: Node) -> Option<Value> {
        let (root, site) = (self.graph.function(), self.graph.site(self.graph.pos(node)));
        let (report, done, flag) = (
            self.create_cold(),
            self.create_sibling(&[]),
            self.low.word(self.placement.misses_left(root)),
        );
        let left = self.low.load(Type::I32, flag, Memory::trusted(0));
        let fewer = self.low.add_constant(left, -1);
        self.store_field(flag, 0, fewer);
        self.low.branch(left, done, report);
        self.low.switch_to(report);
        let inputs = [
            self.input(node, 0),
            self.input(node, 1),
            self.low.constant(Type::I64, root.as_u32().into()),
        ];
        self.service(Service::Miss, [site.function().as_u32(), site.offset()], &inputs, &[]);
        self.low.jump(done, &[]);
        self.low.switch_to(done);
        None
    }

    pub(super) fn is_tracked_inline(&self, event: Event) -> bool {
        let probes = self.placement.probes();
        let has_shadow =
            probes.objects && self.placement.prefix() > 0 && !self.module.memories.is_empty();
        matches!(event, Event::Load | Event::Store) && has_shadow && !probes.trace
    }

    /// Counts an access for its block, and for its offset at the block's site; see [`Shadow`].
    pub(super) fn track_access(&mut self, node: Node, event: Event) -> Option<Value> {
        let kind = match event {
            Event::Store => offset_of!(Accesses, writes),
            _ => offset_of!(Accesses, reads),
        } as i32;
        let (address, base) = (self.wide_input(node, 0), self.load_word(self.placement.shadow()));
        let half = |offset| Memory::trusted(offset).with_access(Access::U32);
        let mask = self.low.load(Type::I64, base, Memory::trusted(Shadow::MASK));
        let granule = self.low.int(IntOp::And, address, mask);
        let entry = self.low.add(base, granule);
        let owner = self.low.load(Type::I64, entry, half(0));
        let block = self.low.add(base, owner);
        let member = |offset: usize| Shadow::BLOCKS + offset as i32;
        let [start, fields] = [offset_of!(Block, start), offset_of!(Block, fields)].map(member);
        let fields = self.low.load(Type::I64, block, half(fields));
        let start = self.low.load(Type::I64, block, Memory::trusted(start));
        let offset = self.low.int(IntOp::Sub, address, start);
        let last = self.low.constant(Type::I64, Shadow::LAST_OFFSET.into());
        let offset = self.low.min(offset, last);
        let field = self.element_address(fields, offset, size_of::<Accesses>() as u32);
        let field = self.low.add(base, field);
        // The stores come last, so that none of the loads above has to wait for them.
        self.increment(block, member(offset_of!(Block, accesses)) + kind);
        self.increment(field, Shadow::FIELDS + kind);
        None
    }

    pub(super) fn increment(&mut self, address: Value, offset: i32) -> Value {
        let one = self.low.word(1);
        self.add_to_counter(address, offset, one)
    }

    /// Returns the counter's new value.
    pub(super) fn add_to_counter(&mut self, address: Value, offset: i32, count: Value) -> Value {
        let old = self.low.load(Type::I64, address, Memory::trusted(offset));
        let new = self.low.add(old, count);
        self.low.store(address, Memory::trusted(offset), new);
        new
    }
}
