//! Names a module's functions, types and fields. A function takes its demangled name from the name
//! section, or else the name of its export, or else one such as `func17`.

use super::Image;
use super::demangle::Demangler;
use super::types::Indices;
use rustc_hash::FxHashMap;
use std::ops::Range;
use tare_ir::module::{Form, Item};
use tare_ir::{EntityRef, FuncId, HeapType, Module};
use wasmparser::{BinaryReader, Name, NameMap, NameSectionReader};

/// The ids of the name section's subsections.
const FUNCTIONS: u8 = 1;
const TYPES: u8 = 4;
const FIELDS: u8 = 10;
const TAGS: u8 = 11;

/// `section` is the content of the name section. A damaged one does not make a module invalid, so this
/// takes what can be read.
pub(super) fn assign(module: &mut Module, indices: &Indices, image: &Image, section: Range<usize>) {
    let has_classes = !module.classes.is_empty();
    for (id, range) in subsections(image, section.clone()).take_while(|_| has_classes) {
        if [TYPES, FIELDS, TAGS].contains(&id) {
            name_classes(module, indices, &image.part(range));
        }
    }
    name_other_classes(module, indices);
    let (image, count, exports) = (image.clone(), module.functions.len(), module.exports.clone());
    module.name_functions_later(move || function_names(&image, section, count, exports));
}

/// The id of each subsection, and its place, header included. Only the headers are read.
fn subsections(image: &Image, mut rest: Range<usize>) -> impl Iterator<Item = (u8, Range<usize>)> {
    /// An id, and a size of up to five bytes.
    const HEADER: usize = 6;
    let mut last = None;
    std::iter::from_fn(move || {
        let header = image.part(rest.start..rest.end.min(rest.start + HEADER));
        let mut reader = BinaryReader::new(&header, 0);
        // The ids increase, so there are only a few.
        let id = reader.read_u8().ok().filter(|&id| last.replace(id) < Some(id))?;
        let end = reader.read_var_u32().ok()? as usize + rest.start + reader.current_position();
        (end <= rest.end).then(|| (id, std::mem::replace(&mut rest.start, end)..end))
    })
}

fn parse(subsection: &[u8]) -> impl Iterator<Item = Name<'_>> {
    NameSectionReader::new(BinaryReader::new(subsection, 0)).map_while(Result::ok)
}

fn function_names(
    image: &Image,
    section: Range<usize>,
    count: usize,
    exports: Vec<(String, Item)>,
) -> Vec<String> {
    let (mut names, mut demangler) = (vec![String::new(); count], Demangler::new());
    let found = subsections(image, section).find(|&(id, _)| id == FUNCTIONS);
    let bytes = found.map(|(_, range)| image.part(range)).unwrap_or_default();
    if let Some(Name::Function(given)) = parse(&bytes).next() {
        for (index, name) in readable(given).filter(|&(index, _)| (index as usize) < count) {
            names[index as usize] = demangler.demangle(name);
        }
    }
    for (export, item) in exports {
        if let Item::Function(id) = item
            && names[id.index()].is_empty()
        {
            names[id.index()] = export;
        }
    }
    for (index, name) in names.iter_mut().enumerate().filter(|(_, name)| name.is_empty()) {
        *name = FuncId::new(index).to_string();
    }
    names
}

fn name_classes(module: &mut Module, indices: &Indices, subsection: &[u8]) {
    let class = |index: u32| match indices.types.get(index as usize) {
        Some(&HeapType::Class(class)) => Some(class),
        _ => None,
    };
    for names in parse(subsection) {
        match names {
            // Of equal types, the first gives its name.
            Name::Type(names) => {
                for (index, name) in readable(names).collect::<Vec<_>>().into_iter().rev() {
                    class(index).inspect(|&class| module.classes[class].name = name.into());
                }
            }
            Name::Tag(names) => {
                for (index, name) in readable(names) {
                    indices
                        .tags
                        .get(index as usize)
                        .inspect(|&&class| module.classes[class].name = name.into());
                }
            }
            Name::Field(types) => {
                for named in
                    types.into_iter().map_while(Result::ok).collect::<Vec<_>>().into_iter().rev()
                {
                    let Some(class) = class(named.index) else { continue };
                    for (index, name) in readable(named.names) {
                        module.classes[class]
                            .fields
                            .get(index as usize)
                            .inspect(|&&field| module.fields[field].name = name.into());
                    }
                }
            }
            _ => {}
        }
    }
}

/// Names the tags that the name section does not, and makes all classes' names unique.
fn name_other_classes(module: &mut Module, indices: &Indices) {
    for (export, item) in &module.exports {
        if let Item::Tag(class) = *item
            && module.classes[class].name.is_empty()
        {
            module.classes[class].name.clone_from(export);
        }
    }
    for (index, &class) in indices.tags.iter().enumerate() {
        if module.classes[class].name.is_empty() {
            module.classes[class].name = match module.form(class) {
                Form::Exception(_, Some(import)) => import.name.clone(),
                _ => format!("tag{index}"),
            };
        }
    }
    // Profiles know a class by its name.
    let mut counts = FxHashMap::<String, u32>::default();
    module.classes.values().for_each(|class| *counts.entry(class.name.clone()).or_default() += 1);
    for (id, class) in module.classes.iter_mut().filter(|(_, class)| counts[&class.name] > 1) {
        class.name += &format!("@{}", id.as_u32());
    }
}

fn readable(names: NameMap<'_>) -> impl Iterator<Item = (u32, &str)> {
    names
        .into_iter()
        .map_while(Result::ok)
        .map(|it| (it.index, it.name))
        .filter(|(_, name)| !name.is_empty())
}
