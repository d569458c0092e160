//! The results of the object profile that outlive an object: the totals for each allocation site,
//! the most accessed objects, and the trace.

use crate::Stop;
use serde_json::Value;
use std::cell::Cell;
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fmt::Arguments;
use std::io::{self, BufWriter, Write};
use tare_ir::Location;

/// How often something was read and written.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Accesses {
    /// The reads.
    pub reads: u64,
    /// The writes.
    pub writes: u64,
}

impl Accesses {
    pub(super) fn add(&mut self, is_write: bool, count: u64) {
        *(if is_write { &mut self.writes } else { &mut self.reads }) += count;
    }

    pub(super) fn total(self) -> u64 {
        self.reads + self.writes
    }
}

/// An object profile.
#[derive(Clone, Debug)]
pub struct ObjectCounts {
    /// In the order of their first objects. One whose constants were never used has no objects.
    pub sites: Vec<SiteTally>,
    /// The busiest first; of equally busy ones, the oldest.
    pub busiest: Vec<ObjectTally>,
}

/// All the objects of one allocation site.
#[derive(Clone, Debug)]
pub struct SiteTally {
    /// As in `main:12:17`.
    pub site: String,
    /// The same as frames, innermost first.
    pub frames: Vec<Location>,
    /// The objects' type.
    pub type_name: String,
    /// How many there were.
    pub objects: u64,
    /// Their accesses.
    pub accesses: Accesses,
    /// The same by field or offset. An array has none.
    pub fields: Vec<(String, Accesses)>,
}

/// One object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ObjectTally {
    /// Objects count from 1, in the order that they were made.
    pub id: u64,
    /// An index into the sites.
    pub site: usize,
    /// Its accesses.
    pub accesses: Accesses,
}

/// The totals.
#[derive(Clone)]
pub(super) struct Books {
    pub sites: Vec<SiteTally>,
    /// The least busy is on top, to be dropped next.
    busiest: BinaryHeap<(Reverse<u64>, ObjectTally)>,
    room: usize,
    /// The threshold for entering a full `busiest`: the access count and id of its least accessed
    /// object.
    bar: (Reverse<u64>, u64),
}

impl Default for Books {
    fn default() -> Books {
        Books { sites: Vec::new(), busiest: BinaryHeap::new(), room: 20, bar: Books::NO_BAR }
    }
}

impl Books {
    const NO_BAR: (Reverse<u64>, u64) = (Reverse(0), u64::MAX);

    /// Adds an object's final counts to its site's totals, and ranks it.
    #[inline]
    pub fn settle(&mut self, object: ObjectTally) {
        self.sites[object.site].objects += 1;
        let total = &mut self.sites[object.site].accesses;
        total.reads += object.accesses.reads;
        total.writes += object.accesses.writes;
        self.rank(object);
    }

    /// Keeps the object if it is among the busiest, without adding it to its site's totals.
    #[inline]
    pub fn rank(&mut self, object: ObjectTally) {
        if (Reverse(object.accesses.total()), object.id) < self.bar {
            self.admit(object);
        }
    }

    #[cold]
    fn admit(&mut self, object: ObjectTally) {
        let ranked = (Reverse(object.accesses.total()), object);
        if self.busiest.len() < self.room {
            self.busiest.push(ranked);
        } else if let Some(mut least) = self.busiest.peek_mut().filter(|least| ranked < **least) {
            *least = ranked;
        }
        if self.busiest.len() >= self.room {
            self.bar = self.busiest.peek().map_or((Reverse(u64::MAX), 0), |it| (it.0, it.1.id));
        }
    }

    pub fn close(self) -> ObjectCounts {
        let busiest = self.busiest.into_sorted_vec().into_iter().map(|(_, object)| object);
        ObjectCounts { sites: self.sites, busiest: busiest.collect() }
    }
}

#[derive(Default)]
pub(super) struct Ledger {
    pub books: Books,
    trace: Option<BufWriter<Box<dyn Write>>>,
    /// For each site, the JSON members that all its lines in the trace share.
    members: Vec<String>,
}

impl Ledger {
    pub fn configure(&mut self, busiest: usize, trace: Option<Box<dyn Write>>) {
        (self.books.room, self.books.bar) = (busiest, Books::NO_BAR);
        self.trace = trace.map(|sink| BufWriter::with_capacity(64 << 10, sink));
    }

    pub fn add_site(
        &mut self,
        (site, frames): (String, Vec<Location>),
        type_name: String,
        fields: Vec<String>,
    ) -> usize {
        let (quoted_type, quoted_site) = (Value::from(&*type_name), Value::from(&*site));
        self.members.push(format!(r#""type":{quoted_type},"site":{quoted_site}"#));
        let accesses = Accesses::default();
        let fields = fields.into_iter().map(|name| (name, accesses)).collect();
        self.books.sites.push(SiteTally { site, frames, type_name, objects: 0, accesses, fields });
        self.books.sites.len() - 1
    }

    pub fn add_object(&mut self, made: &Cell<u64>, site: usize) -> Result<ObjectTally, Stop> {
        made.update(|made| made + 1);
        let object = ObjectTally { id: made.get(), site, accesses: Accesses::default() };
        self.line("new", object, format_args!("")).map(|()| object)
    }

    /// Traces accesses to a struct's field, or else to an array's elements.
    pub fn trace_members(
        &mut self,
        object: ObjectTally,
        indices: std::ops::Range<usize>,
        is_write: bool,
    ) -> Result<(), Stop> {
        if self.trace.is_none() {
            return Ok(());
        }
        indices.into_iter().try_for_each(|index| {
            match self.books.sites[object.site].fields.get(index) {
                Some((name, _)) => self.trace_access(
                    object,
                    is_write,
                    format_args!(r#","field":{}"#, Value::from(name.clone())),
                ),
                None => self.trace_access(object, is_write, format_args!(r#","index":{index}"#)),
            }
        })
    }

    pub fn trace_access(
        &mut self,
        object: ObjectTally,
        is_write: bool,
        place: Arguments,
    ) -> Result<(), Stop> {
        self.line(if is_write { "write" } else { "read" }, object, place)
    }

    pub fn flush(&mut self) -> Result<(), Stop> {
        let flushed = self.trace.as_mut().map_or(Ok(()), Write::flush);
        self.check(flushed)
    }

    fn line(&mut self, op: &str, object: ObjectTally, place: Arguments) -> Result<(), Stop> {
        let Some(trace) = &mut self.trace else { return Ok(()) };
        let (id, members) = (object.id, &self.members[object.site]);
        let written = writeln!(trace, r#"{{"op":"{op}","id":{id},{members}{place}}}"#);
        self.check(written)
    }

    /// After a failure nothing more is written, so it is reported once.
    fn check(&mut self, written: io::Result<()>) -> Result<(), Stop> {
        written.map_err(|error| {
            drop(self.trace.take().map(BufWriter::into_parts));
            Stop::Host(format!("cannot write the trace: {error}"))
        })
    }
}
