//! Names a module's functions, types and fields. A function takes its demangled name from the name
//! section, or else the name of its export, or else one such as `func17`.

use super::demangle::Demangler;
use super::types::Indices;
use rustc_hash::FxHashMap;
use tare_ir::module::{Form, Item};
use tare_ir::{FuncId, HeapType, Module};
use wasmparser::{Name, NameMap, NameSectionReader};

pub(super) fn assign(module: &mut Module, indices: &Indices, section: Option<NameSectionReader>) {
    let mut demangler = Demangler::new();
    let class = |index: u32| match indices.types.get(index as usize) {
        Some(&HeapType::Class(class)) => Some(class),
        _ => None,
    };
    // A damaged name section does not make a module invalid, so take what can be read.
    for subsection in section.into_iter().flatten().map_while(Result::ok) {
        match subsection {
            Name::Function(names) => {
                for (index, name) in readable(names) {
                    if let Some(function) = module.functions.get_mut(FuncId::from_bits(index)) {
                        function.name = demangler.demangle(name);
                    }
                }
            }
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
    for (export, item) in &module.exports {
        let name = match *item {
            Item::Function(id) => &mut module.functions[id].name,
            Item::Tag(class) => &mut module.classes[class].name,
            _ => continue,
        };
        if name.is_empty() {
            name.clone_from(export);
        }
    }
    for (id, function) in
        module.functions.iter_mut().filter(|(_, function)| function.name.is_empty())
    {
        function.name = id.to_string();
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
