//! Inline probes for the object profile. They count accesses to a garbage-collected object in the
//! [`Record`] before its header.

use super::Lowering;
use crate::codegen::low::Value;
use rustc_hash::FxHashMap;
use std::mem::offset_of;
use tare_ir::{Cond, Event, FuncId, Node, Op, Site};
use tare_runtime::profile::{Accesses, Record, Sites};

/// Counter updates that have been deferred. A store to a loaded address delays later loads, so
/// updates are combined, and written only before an operation that may trap or collect.
#[derive(Default)]
pub(super) struct Pending {
    /// The records of the objects so far.
    records: Vec<(Node, Value)>,
    /// A base, an offset from it, and what to add there.
    sums: Vec<(Value, i64, i64)>,
    /// [`Record::fields`] of the objects in this block, which never changes.
    fields: FxHashMap<Node, Value>,
}

impl Pending {
    /// This bounds the search, and the registers that are held.
    const MAX_SUMS: usize = 16;

    fn add(&mut self, base: Value, offset: usize) {
        match self.sums.iter_mut().find(|it| (it.0, it.1) == (base, offset as i64)) {
            Some(sum) => sum.2 += 1,
            None => self.sums.push((base, offset as i64, 1)),
        }
    }
}

impl Lowering<'_> {
    /// Whether compiled code can count the event in its object's [`Record`].
    pub(super) fn has_record(&self, node: Node, event: Event) -> bool {
        let probes = self.placement.probes();
        let is_near = || {
            self.graph
                .bits(self.graph.input(node, 1))
                .is_none_or(|index| index < Record::MIN_COUNTS as u128)
        };
        let is_counted = matches!(event, Event::Read | Event::Write) && is_near()
            || matches!(event, Event::ReadMany | Event::WriteMany)
            || event == Event::New && self.made_at(node).is_some();
        is_counted && probes.objects && !probes.trace && self.placement.prefix() > 0
    }

    /// The site and the kind of the object that a probe says is new, if the graph shows them.
    fn made_at(&self, probe: Node) -> Option<(Site, u32)> {
        let kind = match self.graph.op(self.graph.input(probe, 0)) {
            Op::New(class) | Op::NewArray(class) => self.placement.kind(class),

            _ => return None,
        };
        let [function, offset] =
            [1, 2].map(|index| self.graph.bits(self.graph.input(probe, index)));
        Some((Site::new(FuncId::from_bits(function? as u32), offset? as u32), kind))
    }

    /// Emits a probe for an object. It calls the runtime only for a site's first object and for a
    /// literal's first use.
    pub(super) fn track_object(&mut self, node: Node, event: Event) -> Option<Value> {
        let object = self.graph.input(node, 0);
        if let Some((site, kind)) = (event == Event::New).then(|| self.made_at(node)).flatten() {
            self.write_counts();
            let record = self.record(object);
            self.start_record(node, record, Sites::key(site, kind));
        } else if Record::precedes_use(self.module) || self.pending.fields.contains_key(&object) {
            self.count_access(node, event);
        } else {
            self.write_counts();
            let fields = self.load_fields(object);
            self.serve_unless(node, fields, |this| {
                this.count_access(node, event);
                this.write_counts();
            });
            let fields = self.load_fields(object);
            self.pending.fields.insert(object, fields);
        }
        None
    }

    /// Writes the pending counts, unless they can wait until after the node.
    #[inline]
    pub(super) fn write_counts_before(&mut self, node: Node) {
        if self.pending.records.is_empty() {
            return;
        }
        let can_wait = match self.graph.op(node) {
            Op::Track(event) => self.has_record(node, event),
            op => !op.can_trap() && !op.may_collect(),
        };
        if !can_wait || self.pending.sums.len() >= Pending::MAX_SUMS {
            self.write_counts();
        }
    }

    #[inline]
    pub(super) fn end_block_of_counts(&mut self) {
        if self.placement.prefix() > 0 {
            self.write_counts();
            self.pending.fields = FxHashMap::default();
        }
    }

    fn write_counts(&mut self) {
        self.pending.records.clear();
        for (base, offset, count) in std::mem::take(&mut self.pending.sums) {
            let (address, offset) = match i32::try_from(offset) {
                Ok(near) => (base, near),
                Err(_) => (self.low.add_constant(base, offset), 0),
            };
            let count = self.low.word(count as usize);
            self.add_to_counter(address, offset, count);
        }
    }

    /// The address of the object's record. It is in no stack map, so it is valid only until the
    /// pending counts are written.
    fn record(&mut self, object: Node) -> Value {
        if let Some(&(_, record)) = self.pending.records.iter().find(|it| it.0 == object) {
            return record;
        }
        let reference = self.value(object);
        let record = self.low.add_constant(reference, Record::OFFSET.into());
        self.pending.records.push((object, record));
        record
    }

    fn load_fields(&mut self, object: Node) -> Value {
        let record = self.record(object);
        self.load_field(record, offset_of!(Record, fields))
    }

    fn start_record(&mut self, probe: Node, record: Value, (slot, key): (usize, u64)) {
        let sites = self.load_word(self.placement.sites());
        let entry = offset_of!(Sites, cache) + 16 * slot;
        let found = self.load_field(sites, entry);
        let is_known = self.low.compare_with(Cond::Eq, found, key);
        self.serve_unless(probe, is_known, |this| {
            let fields = this.load_field(sites, entry + 8);
            let id = this.increment(sites, offset_of!(Sites, made) as i32);
            this.store_field(record, offset_of!(Record, id), id);
            this.store_field(record, offset_of!(Record, fields), fields);
        });
    }

    fn count_access(&mut self, probe: Node, event: Event) {
        let kind = match event {
            Event::Write | Event::WriteMany => offset_of!(Accesses, writes),
            _ => offset_of!(Accesses, reads),
        };
        let object = self.graph.input(probe, 0);
        let (record, own) = (self.record(object), offset_of!(Record, accesses) + kind);
        if let Event::ReadMany | Event::WriteMany = event {
            let count = self.input(probe, 2);
            self.add_to_counter(record, own as i32, count);
            return;
        }
        self.pending.add(record, own);
        // The graph does not say whether a constant index is a field's, so an array has such counts too.
        if let Some(index) = self.graph.bits(self.graph.input(probe, 1)) {
            let known = self.pending.fields.get(&object).copied();
            let fields = known.unwrap_or_else(|| self.load_fields(object));
            self.pending.fields.insert(object, fields);
            let first = self.placement.field_counts() + index as usize * size_of::<Accesses>();
            self.pending.add(fields, first + kind);
        }
    }

    fn serve_unless(&mut self, probe: Node, condition: Value, inline: impl FnOnce(&mut Self)) {
        let (known, slow, done) =
            (self.create_sibling(&[]), self.create_cold(), self.create_sibling(&[]));
        self.low.branch(condition, known, slow);
        self.low.switch_to(known);
        inline(self);
        self.low.jump(done, &[]);
        self.low.switch_to(slow);
        self.serve(probe);
        self.low.jump(done, &[]);
        self.low.switch_to(done);
        // No address within an object may last across a call.
        self.pending.records.clear();
    }
}
