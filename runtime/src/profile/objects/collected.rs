//! The records of collected objects. The heap keeps each record's number with its object.

use super::ledger::{Books, Ledger, ObjectTally};
use crate::Stop;
use crate::heap::{Object, Tags};
use rustc_hash::FxHashMap;
use tare_ir::{Module, Site};

/// Stands for the site of the strings that no code made: literals and arguments.
const NO_SITE: &str = "(given)";

#[derive(Default)]
pub(super) struct Collected {
    records: Vec<Option<ObjectTally>>,
    vacant: Vec<usize>,
    /// By place, kind in the header, and whether it is a `str`.
    sites: FxHashMap<(Option<Site>, u32, bool), usize>,
}

impl Collected {
    /// Gives the new record's number.
    pub fn add(
        &mut self,
        ledger: &mut Ledger,
        tags: &mut Tags,
        module: &Module,
        object: Object,
        site: Option<Site>,
        is_text: bool,
    ) -> Result<usize, Stop> {
        for number in tags.take_dead() {
            ledger.settle(self.records[number].take().expect("a tag has a record"));
            self.vacant.push(number);
        }
        let site =
            self.sites.entry((site, object.header().0 as u32, is_text)).or_insert_with(|| {
                let (type_name, fields) = describe_type(module, object, is_text);
                let place = site.map_or(NO_SITE.into(), |site| module.describe(site));
                ledger.add_site(place, type_name, fields)
            });
        let record = ledger.add_object(*site)?;
        let number = self.vacant.pop().unwrap_or_else(|| {
            self.records.push(None);
            self.records.len() - 1
        });
        self.records[number] = Some(record);
        tags.set(object, number);
        Ok(number)
    }

    pub fn access(
        &mut self,
        ledger: &mut Ledger,
        tags: &mut Tags,
        module: &Module,
        object: Object,
        index: usize,
        is_write: bool,
    ) -> Result<(), Stop> {
        let number = match tags.get(object) {
            Some(number) => number,
            None => self.add(ledger, tags, module, object, None, true)?,
        };
        let record = self.records[number].as_mut().expect("a tag has a record");
        record.accesses.count(is_write);
        ledger.access(*record, index, is_write)
    }

    pub fn add_to(&self, books: &mut Books) {
        self.records.iter().flatten().for_each(|&record| books.settle(record));
    }
}

/// The name of the object's type, and of its fields.
fn describe_type(module: &Module, object: Object, is_text: bool) -> (String, Vec<String>) {
    match (object.header().class(), object.header().array()) {
        (Some(class), _) => {
            let class = &module.classes[class];
            let fields = class.fields.iter().map(|&field| module.fields[field].name.clone());
            (class.name.clone(), fields.collect())
        }
        (_, Some((storage, _))) if !is_text => (format!("[{}]", storage.name()), Vec::new()),
        _ => ("str".into(), Vec::new()),
    }
}
