//! The reads and writes of objects.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// Objects by allocation site, and the busiest ones.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ObjectProfile {
    /// The busiest first.
    pub sites: Vec<SiteProfile>,
    /// The busiest first.
    pub top: Vec<TopObject>,
}

/// All the objects that one site made.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SiteProfile {
    /// As in `main:12:17`.
    pub site: String,
    /// Their type.
    #[serde(rename = "type")]
    pub type_name: String,
    /// How many there were.
    pub objects: u64,
    /// All their reads.
    pub reads: u64,
    /// All their writes.
    pub writes: u64,
    /// The same by field, or by offset in a block of linear memory.
    pub fields: BTreeMap<String, FieldProfile>,
}

/// One field of all the objects of a site.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FieldProfile {
    /// Its reads.
    pub reads: u64,
    /// Its writes.
    pub writes: u64,
}

/// One object.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TopObject {
    /// Objects count from 1, in the order that they were made.
    pub id: u64,
    /// Its type.
    #[serde(rename = "type")]
    pub type_name: String,
    /// Where it was made.
    pub site: String,
    /// Its reads.
    pub reads: u64,
    /// Its writes.
    pub writes: u64,
}

impl SiteProfile {
    /// The function that made the objects, out of `main:12:17`, `main:0x1f` or `main (a.c:12:17) < ...`.
    pub fn function(&self) -> &str {
        let mut name = self.site.split(" < ").next().unwrap_or_default();
        let is_number = |text: &str| text.starts_with(|first: char| first.is_ascii_digit());
        while let Some((rest, _)) = name.rsplit_once(':').filter(|(_, last)| is_number(last)) {
            name = rest;
        }
        let has_file = self
            .site
            .split(" < ")
            .next()
            .is_some_and(|first| first != name && first.ends_with(')'));
        name.rsplit_once(" (").filter(|_| has_file).map_or(name, |(function, _)| function)
    }
}

impl ObjectProfile {
    /// Sorts the sites by their accesses, the busiest first.
    pub fn new(mut sites: Vec<SiteProfile>, top: Vec<TopObject>) -> Self {
        sites.sort_by_cached_key(|site| std::cmp::Reverse(site.reads + site.writes));
        Self { sites, top }
    }

    /// The totals for each type, over all its sites. Their `site` is empty.
    pub(super) fn types(&self) -> Vec<SiteProfile> {
        let mut types = BTreeMap::<&str, SiteProfile>::new();
        for site in &self.sites {
            let sum = types.entry(&site.type_name).or_default();
            sum.type_name.clone_from(&site.type_name);
            sum.objects += site.objects;
            sum.reads += site.reads;
            sum.writes += site.writes;
        }
        Self::new(types.into_values().collect(), Vec::new()).sites
    }

    /// The counts of each field, the busiest first. A struct's field is summed over all sites. An
    /// offset in a block of linear memory is listed for each site, since blocks have no type that
    /// would tie two sites together.
    pub(super) fn fields(&self) -> Vec<(String, FieldProfile)> {
        let mut sums = BTreeMap::<String, FieldProfile>::new();
        for site in &self.sites {
            for (name, field) in &site.fields {
                let name = if name.starts_with(|first: char| first.is_ascii_digit()) {
                    format!("offset {name} of {}", site.site)
                } else {
                    format!("{}.{name}", site.type_name)
                };
                let sum = sums.entry(name).or_default();
                sum.reads += field.reads;
                sum.writes += field.writes;
            }
        }
        let mut fields: Vec<_> = sums.into_iter().collect();
        fields.sort_by_cached_key(|(_, field)| std::cmp::Reverse(field.reads + field.writes));
        fields
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sites_function_is_read_from_each_way_of_naming_it() {
        for (site, function) in [
            ("Point::new:12:17", "Point::new"),
            ("grow:0x1f < main:0x20", "grow"),
            ("ns::make(int (*)(int)) (src/a.cpp:3:9) < main (a.cpp:9)", "ns::make(int (*)(int))"),
            ("make(int (*)(int))", "make(int (*)(int))"),
            ("(given)", "(given)"),
        ] {
            assert_eq!(
                SiteProfile { site: site.into(), ..Default::default() }.function(),
                function
            );
        }
    }
}
