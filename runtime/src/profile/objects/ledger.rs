//! What outlives an object: its site's totals, the list of the busiest, and the trace.

use crate::Stop;
use serde_json::Value;
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fmt::Arguments;
use std::io::{self, BufWriter, Write};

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
    pub(super) fn count(&mut self, is_write: bool) {
        *(if is_write { &mut self.writes } else { &mut self.reads }) += 1;
    }

    pub(super) fn total(self) -> u64 {
        self.reads + self.writes
    }
}

/// An object profile.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ObjectCounts {
    /// In the order of their first objects.
    pub sites: Vec<SiteTally>,
    /// The busiest first; of equally busy ones, the oldest.
    pub busiest: Vec<ObjectTally>,
}

/// All the objects of one allocation site.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SiteTally {
    /// As in `main:12:17`.
    pub site: String,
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
#[non_exhaustive]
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
}

impl Default for Books {
    fn default() -> Books {
        Books { sites: Vec::new(), busiest: BinaryHeap::new(), room: 20 }
    }
}

impl Books {
    /// Takes an object's final counts.
    pub fn settle(&mut self, object: ObjectTally) {
        let total = &mut self.sites[object.site].accesses;
        total.reads += object.accesses.reads;
        total.writes += object.accesses.writes;
        let ranked = (Reverse(object.accesses.total()), object);
        if self.busiest.len() < self.room {
            self.busiest.push(ranked);
        } else if let Some(mut least) = self.busiest.peek_mut().filter(|least| ranked < **least) {
            *least = ranked;
        }
    }

    pub fn close(self) -> ObjectCounts {
        let busiest = self.busiest.into_sorted_vec().into_iter().map(|(_, object)| object);
        ObjectCounts { sites: self.sites, busiest: busiest.collect() }
    }
}

#[derive(Default)]
pub(super) struct Ledger {
    books: Books,
    made: u64,
    trace: Option<BufWriter<Box<dyn Write>>>,
    /// For each site, the members that all its lines of the trace have.
    members: Vec<String>,
}

impl Ledger {
    pub fn configure(&mut self, busiest: usize, trace: Option<Box<dyn Write>>) {
        self.books.room = busiest;
        self.trace = trace.map(|sink| BufWriter::with_capacity(64 << 10, sink));
    }

    pub fn books(&self) -> &Books {
        &self.books
    }

    pub fn add_site(&mut self, site: String, type_name: String, fields: Vec<String>) -> usize {
        let (quoted_type, quoted_site) = (Value::from(&*type_name), Value::from(&*site));
        self.members.push(format!(r#""type":{quoted_type},"site":{quoted_site}"#));
        let accesses = Accesses::default();
        let fields = fields.into_iter().map(|name| (name, accesses)).collect();
        self.books.sites.push(SiteTally { site, type_name, objects: 0, accesses, fields });
        self.books.sites.len() - 1
    }

    pub fn add_object(&mut self, site: usize) -> Result<ObjectTally, Stop> {
        self.made += 1;
        self.books.sites[site].objects += 1;
        let object = ObjectTally { id: self.made, site, accesses: Accesses::default() };
        self.line("new", object, format_args!("")).map(|()| object)
    }

    pub fn settle(&mut self, object: ObjectTally) {
        self.books.settle(object);
    }

    /// Notes an access to a struct's field, or else to an array's element.
    pub fn access(
        &mut self,
        object: ObjectTally,
        index: usize,
        is_write: bool,
    ) -> Result<(), Stop> {
        let Some((name, accesses)) = self.books.sites[object.site].fields.get_mut(index) else {
            return self.trace_access(object, is_write, format_args!(r#","index":{index}"#));
        };
        accesses.count(is_write);
        if self.trace.is_none() {
            return Ok(());
        }
        let name = Value::from(&**name);
        self.trace_access(object, is_write, format_args!(r#","field":{name}"#))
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
