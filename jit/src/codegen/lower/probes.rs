//! Profiling probes that run too often to be calls and are emitted inline: function and branch
//! counters, speculation misses, and accesses to linear memory.

use super::{Lowering, POINTER, TRUSTED};
use cranelift_codegen::ir::{InstBuilder, Value, types};
use std::mem::offset_of;
use tare_ir::{Counter, Event, FuncId, Node, Type};
use tare_runtime::instance::Service;
use tare_runtime::profile::{Accesses, Block, Shadow};

impl Lowering<'_, '_> {
    pub(super) fn count(&mut self, counter: Counter, function: FuncId) -> Option<Value> {
        let address = self.address(self.placement.counter(counter, function));
        if counter == Counter::Executed {
            let one = self.builder.ins().iconst(types::I8, 1);
            self.builder.ins().store(TRUSTED, one, address, 0);
        } else {
            self.increment(address, 0);
        }
        None
    }

    pub(super) fn tally(&mut self, node: Node) -> Option<Value> {
        // A dump can hold such a probe though this run takes no profile.
        let first = self.placement.tallies().map(|first| self.address(first))?;
        let index = self.input(node, 0);
        let index = self.builder.ins().uextend(POINTER, index);
        let counter = self.element_address(first, index, 8);
        self.increment(counter, 0);
        None
    }

    pub(super) fn miss(&mut self, node: Node) -> Option<Value> {
        let (root, site) = (self.graph.function(), self.graph.site(self.graph.pos(node)));
        let (report, done, flag) = (
            self.create_cold(),
            self.create_sibling(),
            self.address(self.placement.misses_left(root)),
        );
        let left = self.builder.ins().load(types::I32, TRUSTED, flag, 0);
        let fewer = self.builder.ins().iadd_imm_u(left, i64::from(u32::MAX));
        self.builder.ins().store(TRUSTED, fewer, flag, 0);
        self.builder.ins().brif(left, done, &[], report, &[]);
        self.builder.switch_to_block(report);
        let inputs = [
            self.input(node, 0),
            self.input(node, 1),
            self.constant(Type::I64, root.as_u32().into()),
        ];
        self.service(Service::Miss, [site.function().as_u32(), site.offset()], &inputs, &[]);
        self.builder.ins().jump(done, &[]);
        self.builder.switch_to_block(done);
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
        let (address, base) = (self.input(node, 0), self.load_word(self.placement.shadow()));
        let address = match self.graph.ty(self.graph.input(node, 0)) {
            Type::I32 => self.builder.ins().uextend(POINTER, address),
            _ => address,
        };
        let mask = self.builder.ins().load(POINTER, TRUSTED, base, Shadow::MASK);
        let granule = self.builder.ins().band(address, mask);
        let entry = self.builder.ins().iadd(base, granule);
        let owner = self.builder.ins().uload32(TRUSTED, entry, 0);
        let block = self.builder.ins().iadd(base, owner);
        let member = |offset: usize| Shadow::BLOCKS + offset as i32;
        let [start, fields] = [offset_of!(Block, start), offset_of!(Block, fields)].map(member);
        let start = self.builder.ins().load(POINTER, TRUSTED, block, start);
        let fields = self.builder.ins().uload32(TRUSTED, block, fields);
        let offset = self.builder.ins().isub(address, start);
        let last = self.constant(Type::I64, Shadow::LAST_OFFSET.into());
        let offset = self.builder.ins().umin(offset, last);
        let field = self.element_address(fields, offset, size_of::<Accesses>() as u32);
        let field = self.builder.ins().iadd(base, field);
        // The stores come last, so that none of the loads above has to wait for them.
        self.increment(block, member(offset_of!(Block, accesses)) + kind);
        self.increment(field, Shadow::FIELDS + kind);
        None
    }

    pub(super) fn increment(&mut self, address: Value, offset: i32) -> Value {
        let old = self.builder.ins().load(types::I64, TRUSTED, address, offset);
        let new = self.builder.ins().iadd_imm_u(old, 1);
        self.builder.ins().store(TRUSTED, new, address, offset);
        new
    }
}
