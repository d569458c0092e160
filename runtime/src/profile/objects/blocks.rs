//! The object profile for linear memory, in which an object is a block that the module's own
//! `malloc` has returned.

use super::authors::Authors;
use super::ledger::{Books, Ledger, ObjectTally};
use super::shadow::{Block, Shadow, Table};
use crate::Stop;
use crate::code::Caller;
use crate::instance::Placement;
use rustc_hash::FxHashMap;
use tare_ir::{Location, MemoryId, Module, Site};

/// Programs wrap `malloc`, so a site is this many of the calls that led to it, from the user's first.
const SITE_FRAMES: usize = 4;

pub(super) struct Blocks {
    pub memory: MemoryId,
    shadow: Shadow,
    /// The nesting depth of calls to the allocator, whose functions call each other.
    allocator_depth: u32,
    records: usize,
    vacant: Vec<u32>,
    /// Each site's index in the ledger, and the distance of its counters.
    sites: FxHashMap<[Option<Site>; SITE_FRAMES], (u32, u32)>,
    authors: Authors,
}

impl Blocks {
    pub fn new(placement: &Placement, memory: MemoryId) -> std::io::Result<Blocks> {
        let shadow = Shadow::new(placement.memory(memory).capacity.unwrap_or(1 << 32))?;
        // SAFETY: the layout set this word aside in the state of the instance that owns `self`.
        unsafe { (placement.shadow() as *mut usize).write(shadow.base()) };
        Ok(Blocks {
            memory,
            shadow,
            allocator_depth: 0,
            records: 0,
            vacant: Vec::new(),
            sites: FxHashMap::default(),
            authors: Authors::default(),
        })
    }

    /// Does what a probe does in compiled code, and traces it.
    pub fn access(&self, ledger: &mut Ledger, address: usize, is_write: bool) -> Result<(), Stop> {
        let owner = self.shadow.owner(address);
        if owner == 0 || self.allocator_depth > 0 {
            return Ok(());
        }
        let mut block = self.shadow.block(owner).get();
        let offset = address - block.start;
        let field = &self.shadow.fields(block.fields)[offset.min(Shadow::LAST_OFFSET as usize)];
        let mut accesses = field.get();
        accesses.add(is_write, 1);
        field.set(accesses);
        block.accesses.add(is_write, 1);
        self.shadow.block(owner).set(block);
        ledger.trace_access(tally(block), is_write, format_args!(r#","field":"{offset}""#))
    }

    pub fn enter_allocator(&mut self) {
        self.allocator_depth += 1;
        self.shadow.set_counting(false);
    }

    /// A block that `realloc` moves stays the same object.
    pub fn leave_allocator(
        &mut self,
        ledger: &mut Ledger,
        made: &std::cell::Cell<u64>,
        [new, old, size]: [usize; 3],
        memory_bytes: usize,
        caller: &dyn Caller,
    ) -> Result<(), Stop> {
        self.allocator_depth = self.allocator_depth.saturating_sub(1);
        if self.allocator_depth > 0 {
            return Ok(());
        }
        self.shadow.set_counting(true);
        let has_failed = new == 0 && size != 0;
        let owner = self.shadow.owner(old);
        let is_released = !has_failed && owner != 0 && self.shadow.block(owner).get().start == old;
        let released = is_released.then(|| self.remove(owner));
        if new == 0 {
            released.into_iter().for_each(|block| ledger.books.settle(tally(block)));
            return Ok(());
        }
        if !new.is_multiple_of(Shadow::GRANULE) {
            return Err(Stop::Host(format!(
                "the allocator gave the address {new:#x}; the object profile needs multiples of {}",
                Shadow::GRANULE
            )));
        }
        let block = match released {
            Some(block) => block,
            None => {
                let (site, fields) = self.site(ledger, caller)?;
                Block {
                    id: ledger.add_object(made, site as usize)?.id,
                    site,
                    fields,
                    ..Block::default()
                }
            }
        };
        self.shadow.make_writable(Table::Owners, memory_bytes).map_err(cannot_grow)?;
        // An empty block needs an entry for `free` to find. What lies outside the memory has none.
        let size = size.max(1).min(memory_bytes.saturating_sub(new));
        self.insert(ledger, Block { start: new, size, ..block })
    }

    pub fn add_to(&self, books: &mut Books) {
        let blocks = (1..=self.records).map(|number| self.shadow.block(distance(number)).get());
        blocks.filter(|block| block.id != 0).for_each(|block| books.settle(tally(block)));
        for &(site, fields) in self.sites.values() {
            let name = |offset| match offset {
                Shadow::LAST_OFFSET => format!("{offset}+"),
                _ => format!("{offset}"),
            };
            let offsets = (0..).zip(self.shadow.fields(fields));
            let used = offsets.filter(|(_, accesses)| accesses.get().total() > 0);
            books.sites[site as usize].fields =
                used.map(|(offset, accesses)| (name(offset), accesses.get())).collect();
        }
    }

    fn insert(&mut self, ledger: &mut Ledger, block: Block) -> Result<(), Stop> {
        // A block that lay here was released in some way that has no probe.
        let mut checked = 0;
        while let Some((at, owner)) = self.first_owner(block, checked) {
            ledger.books.settle(tally(self.remove(owner)));
            checked = at;
        }
        let owner = match self.vacant.pop() {
            Some(owner) => owner,
            None if self.records == Shadow::MAX_BLOCKS => {
                return Err(too_many(Shadow::MAX_BLOCKS, "live blocks"));
            }
            None => {
                let bytes = (self.records + 2) * size_of::<Block>();
                self.shadow.make_writable(Table::Blocks, bytes).map_err(cannot_grow)?;
                self.records += 1;
                distance(self.records)
            }
        };
        self.shadow.block(owner).set(block);
        self.shadow.owners(block).iter().for_each(|entry| entry.set(owner));
        Ok(())
    }

    fn first_owner(&self, block: Block, from: usize) -> Option<(usize, u32)> {
        let entries = &self.shadow.owners(block)[from..];
        let at = entries.iter().position(|entry| entry.get() != 0)?;
        Some((from + at, entries[at].get()))
    }

    fn remove(&mut self, owner: u32) -> Block {
        let block = self.shadow.block(owner).take();
        self.shadow.owners(block).iter().for_each(|entry| entry.set(0));
        self.vacant.push(owner);
        block
    }

    fn site(&mut self, ledger: &mut Ledger, caller: &dyn Caller) -> Result<(u32, u32), Stop> {
        let (mut key, mut depth, mut first) = ([None; SITE_FRAMES], 0usize, None);
        caller.visit_sites(&mut |module, site, _| {
            // The innermost frame is the allocator's own.
            if depth > 0 && first.is_none() && self.authors.is_users(module, site) {
                (first, key) = (Some(depth), [None; SITE_FRAMES]);
            }
            let slot = depth.checked_sub(first.unwrap_or(1)).and_then(|index| key.get_mut(index));
            slot.into_iter().for_each(|slot| *slot = Some(site));
            depth += 1;
            depth < first.map_or(Authors::MAX_DEPTH, |first| first + SITE_FRAMES)
        });
        if let Some(&known) = self.sites.get(&key) {
            return Ok(known);
        }
        if self.sites.len() == Shadow::MAX_SITES {
            return Err(too_many(Shadow::MAX_SITES, "allocation sites"));
        }
        let bytes = (self.sites.len() + 2) * Shadow::SITE_BYTES;
        self.shadow.make_writable(Table::Fields, bytes).map_err(cannot_grow)?;
        let place = crate::sys::on_host_stack(|| describe(caller, first));
        let site = ledger.add_site(place, "block".into(), Vec::new());
        let new = (site as u32, ((self.sites.len() + 1) * Shadow::SITE_BYTES) as u32);
        self.sites.insert(key, new);
        Ok(new)
    }
}

/// Names a site, given the depth of the user's first frame if there is one.
fn describe(caller: &dyn Caller, first: Option<usize>) -> (String, Vec<Location>) {
    let (start, mut depth) = (first.unwrap_or(1), 0);
    let (mut names, mut frames) = (Vec::new(), Vec::new());
    caller.visit_sites(&mut |module: &Module, site, inlined| {
        if depth >= start {
            let locations = Location::mark_inlined(module.locations(site), inlined);
            if first.is_some() && module.source.is_none() && module.has_user_lines() {
                names.extend(
                    locations.iter().filter(|it| !it.is_library()).map(Location::to_string),
                );
            } else {
                names.push(module.describe(site));
            }
            frames.extend(
                locations.into_iter().skip_while(|it| first == Some(depth) && it.is_library()),
            );
        }
        depth += 1;
        depth < start + SITE_FRAMES
    });
    if names.is_empty() {
        ("(host)".into(), vec![Location::outside("(host)")])
    } else {
        (names.join(" < "), frames)
    }
}

fn distance(number: usize) -> u32 {
    (number * size_of::<Block>()) as u32
}

fn tally(block: Block) -> ObjectTally {
    ObjectTally { id: block.id, site: block.site as usize, accesses: block.accesses }
}

fn cannot_grow(error: std::io::Error) -> Stop {
    Stop::Host(format!("cannot extend the object profile: {error}"))
}

fn too_many(most: usize, what: &str) -> Stop {
    Stop::Host(format!("the object profile has room for only {most} {what}"))
}
