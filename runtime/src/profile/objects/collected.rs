//! The object profile for garbage-collected objects. Each object has a [`Record`] before its
//! header, which moves with it, so compiled code can count accesses without a call. When the object
//! dies, its counts are added to its site's.

use super::authors::Authors;
use super::ledger::{Accesses, Books, Ledger, ObjectTally};
use crate::Stop;
use crate::code::Caller;
use crate::heap::{Dead, HEADER, Object};
use crate::instance::{Instance, Placement};
use crate::sys::Mapping;
use rustc_hash::FxHashMap;
use std::cell::Cell;
use std::hash::BuildHasher;
use tare_ir::{Location, Module, Site, Storage};

/// Stands for the site of the objects that no probed code made: literals, constants and arguments.
const NO_SITE: &str = "(given)";

/// What lies before an object's header.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Record {
    /// Its own counts.
    pub accesses: Accesses,
    /// Its number.
    pub id: u64,
    /// Where its site's [`Accesses`] for each field are, from [`Placement::field_counts`]. Before
    /// them lie the site's totals. It is 0 until the profile knows the object.
    pub fields: usize,
}

impl Record {
    /// Its distance from the reference.
    pub const OFFSET: i32 = -((size_of::<Record>() + HEADER) as i32);

    /// The number of field counters that every site has at least, whatever its type.
    pub const MIN_COUNTS: usize = 64;

    /// Whether the profile knows each object before its first use, so that code need not ask: the
    /// module's constants are numbered at its start, and no other module can hand it an object.
    pub fn precedes_use(module: &Module) -> bool {
        module.is_closed() && !module.types.groups.is_empty() && module.texts.is_empty()
    }

    fn of<'a>(object: Object) -> &'a Cell<Record> {
        // SAFETY: there is a tracker of objects only in a store whose objects all have records.
        unsafe {
            &*((object.bits() as usize).wrapping_add_signed(Record::OFFSET as isize)
                as *const Cell<Record>)
        }
    }

    #[inline]
    fn totals<'a>(self, origin: usize) -> Option<&'a Totals> {
        let counts = origin.wrapping_add(self.fields) as *const Totals;
        // SAFETY: see `fields`.
        (self.fields != 0).then(|| unsafe { &*counts.sub(1) })
    }

    fn tally(self, totals: &Totals) -> ObjectTally {
        ObjectTally { id: self.id, site: totals[0].get() as usize, accesses: self.accesses }
    }
}

/// A site's index, and the number, reads and writes of its dead objects.
type Totals = [Cell<u64>; TOTALS];
const TOTALS: usize = 4;

/// What compiled code needs to give a new object its record.
#[repr(C)]
pub struct Sites {
    /// The number of objects so far.
    pub made: Cell<u64>,
    /// For sites that have made an object: the [key](Sites::key), and [`Record::fields`].
    pub cache: [Cell<[u64; 2]>; Sites::SLOTS],
}

impl Sites {
    const SLOTS: usize = 1 << 16;

    /// The cache slot for a site that allocates objects of this kind, and the key that identifies
    /// the site there.
    pub fn key(site: Site, kind: u32) -> (usize, u64) {
        let key = !(u64::from(site.function().as_u32()) << 32 | u64::from(site.offset()));
        (
            (rustc_hash::FxBuildHasher.hash_one(key) as usize).wrapping_add(kind as usize)
                % Sites::SLOTS,
            key,
        )
    }
}

/// A place, a kind, and whether it is a `str`.
type SiteKey = (Option<Site>, u32, bool);

pub(super) struct Collected {
    shared: Mapping,
    /// The site's [`Totals`], and then two counts for each field.
    sites: FxHashMap<SiteKey, Box<[Cell<u64>]>>,
    /// See [`Record::fields`].
    origin: usize,
    /// The literals and statics that it knows.
    given: Vec<Object>,
    /// The objects up to this number were there at the start, and are listed only if used.
    constants: u64,
    authors: Authors,
    /// Without lines to gain, no stack is walked.
    has_user_lines: bool,
}

impl Collected {
    pub fn new(module: &Module, placement: &Placement) -> std::io::Result<Collected> {
        Ok(Collected {
            shared: Mapping::usable(size_of::<Sites>(), None)?,
            sites: FxHashMap::default(),
            origin: placement.field_counts(),
            given: Vec::new(),
            constants: 0,
            authors: Authors::default(),
            has_user_lines: module.has_user_lines(),
        })
    }

    pub fn sites(&self) -> &Sites {
        // SAFETY: the mapping has that size, and zeros are a valid one.
        unsafe { &*(self.shared.start() as *const Sites) }
    }

    /// The site to attribute an allocation to, if that depends on the call stack. An allocation in
    /// a library is attributed to the nearest call in the user's code, or to `site` if there is
    /// none. So is one in a constructor, where Kotlin allocates all objects of a class.
    pub fn blame(&mut self, module: &Module, site: Site, caller: &dyn Caller) -> Option<Site> {
        let in_constructor = || module.functions[site.function()].bare_name().ends_with(".<init>");
        if !self.has_user_lines || self.authors.is_users(module, site) && !in_constructor() {
            return None;
        }
        let (mut found, mut depth) = (site, 0);
        caller.visit_sites(&mut |owner, call, _| {
            if std::ptr::eq(owner, module) && call != site && self.authors.is_users(module, call) {
                found = call;
            }
            depth += 1;
            found == site && depth < Authors::MAX_DEPTH
        });
        Some(found)
    }

    pub fn add(
        &mut self,
        ledger: &mut Ledger,
        instance: &Instance,
        object: Object,
        made_at: Option<(Site, Option<Site>)>,
        is_text: bool,
    ) -> Result<(), Stop> {
        // Compiled code may remember only a site that is the same for every caller.
        let (site, is_cached) = match made_at {
            Some((_, Some(call))) => (Some(call), false),
            _ => (made_at.map(|(site, _)| site), !is_text),
        };
        let kind = object.header().kind();
        let counts = self.sites.entry((site, kind, is_text)).or_insert_with(|| {
            let (type_name, fields) = describe_type(instance, kind, is_text);
            let counts: Box<[_]> =
                vec![Cell::new(0); TOTALS + 2 * fields.len().max(Record::MIN_COUNTS)].into();
            let place = site.map_or_else(
                || (NO_SITE.into(), vec![Location::outside(NO_SITE)]),
                |site| {
                    crate::sys::on_host_stack(|| {
                        let frames =
                            Location::mark_inlined(instance.module().locations(site), false);
                        (instance.module().describe(site), frames)
                    })
                },
            );
            counts[0].set(ledger.add_site(place, type_name, fields) as u64);
            counts
        });
        let index = counts[0].get() as usize;
        let fields = (counts[TOTALS..].as_ptr() as usize).wrapping_sub(self.origin);
        if let Some((slot, key)) = site.filter(|_| is_cached).map(|site| Sites::key(site, kind)) {
            self.sites().cache[slot].set([key, fields as u64]);
        }
        let id = ledger.add_object(&self.sites().made, index)?.id;
        Record::of(object).set(Record { accesses: Accesses::default(), id, fields });
        Ok(())
    }

    fn add_given(
        &mut self,
        ledger: &mut Ledger,
        instance: &Instance,
        object: Object,
    ) -> Result<(), Stop> {
        self.add(ledger, instance, object, None, object.header().kind() == Storage::U8 as u32)?;
        self.given.extend((!instance.shared.heap.borrow().holds(object)).then_some(object));
        Ok(())
    }

    /// Numbers an object that a constant expression has just made. A collection would change their order.
    pub fn number_constant(&self, object: Object) {
        self.sites().made.update(|made| made + 1);
        Record::of(object).update(|record| Record { id: self.sites().made.get(), ..record });
    }

    /// Registers the objects that constant expressions made, and then the statics.
    pub fn add_constants(&mut self, ledger: &mut Ledger, instance: &Instance) -> Result<(), Stop> {
        let (mut numbered, last) = (Vec::new(), self.sites().made.get());
        instance.shared.heap.borrow().visit_objects(instance.bump(), |object| {
            let Record { id, fields, .. } = Record::of(object).get();
            numbered.extend((id != 0 && fields == 0).then_some((id, object)));
        });
        numbered.sort_by_key(|&(id, _)| id);
        for (id, object) in numbered {
            self.sites().made.set(id - 1);
            self.add_given(ledger, instance, object)?;
        }
        self.sites().made.set(last);
        for id in instance.module().statics.keys() {
            // SAFETY: a static is an object, and never moves.
            let object = unsafe { Object::new(instance.placement().static_object(id) as u128) };
            self.add_given(ledger, instance, object)?;
        }
        self.constants = self.sites().made.get();
        Ok(())
    }

    /// Notes an access to a struct's field, or to `count` elements of an array.
    pub fn access(
        &mut self,
        ledger: &mut Ledger,
        instance: &Instance,
        object: Object,
        indices: std::ops::Range<usize>,
        is_write: bool,
    ) -> Result<(), Stop> {
        if Record::of(object).get().fields == 0 {
            self.add_given(ledger, instance, object)?;
        }
        let mut record = Record::of(object).get();
        record.accesses.add(is_write, indices.len() as u64);
        Record::of(object).set(record);
        let tally = record.tally(record.totals(self.origin).expect("it has a site now"));
        if indices.start < ledger.books.sites[tally.site].fields.len() {
            let counts = self.origin.wrapping_add(record.fields) as *mut Accesses;
            // SAFETY: its site has counts for so many fields.
            unsafe { (*counts.add(indices.start)).add(is_write, 1) };
        }
        ledger.trace_members(tally, indices, is_write)
    }

    #[inline]
    fn listed(&self, object: Object) -> Option<(Record, &Totals)> {
        let record = Record::of(object).get();
        let is_listed = record.id > self.constants || record.accesses.total() > 0;
        record.totals(self.origin).filter(|_| is_listed).map(|totals| (record, totals))
    }

    pub fn bury(&self, ledger: &mut Ledger, dead: Dead) {
        dead.for_each(|object| {
            let Some((record, totals)) = self.listed(object) else { return };
            let [_, objects, reads, writes] = totals;
            objects.update(|sum| sum + 1);
            reads.update(|sum| sum + record.accesses.reads);
            writes.update(|sum| sum + record.accesses.writes);
            ledger.books.rank(record.tally(totals));
        });
    }

    pub fn add_to(&self, instance: &Instance, books: &mut Books) {
        let mut settle = |object| {
            self.listed(object).inspect(|(record, totals)| books.settle(record.tally(totals)));
        };
        instance.shared.heap.borrow().visit_objects(instance.bump(), &mut settle);
        self.given.iter().copied().for_each(settle);
        for counts in self.sites.values() {
            let [index, objects, reads, writes] = std::array::from_fn(|at| counts[at].get());
            let site = &mut books.sites[index as usize];
            site.objects += objects;
            site.accesses.reads += reads;
            site.accesses.writes += writes;
            for ((_, accesses), pair) in site.fields.iter_mut().zip(counts[TOTALS..].chunks(2)) {
                *accesses = Accesses { reads: pair[0].get(), writes: pair[1].get() };
            }
        }
    }
}

/// The name of a kind's type, and of its fields.
fn describe_type(instance: &Instance, kind: u32, is_text: bool) -> (String, Vec<String>) {
    match Storage::ALL.get(kind as usize) {
        Some(_) if is_text => ("str".into(), Vec::new()),
        Some(storage) => (format!("[{}]", storage.name()), Vec::new()),
        None => instance.shared.type_names.borrow()[&kind].clone(),
    }
}
