//! Functions' names: from the name section, demangled; else the export; else `func17`.

use super::demangle::Demangler;
use tare_ir::module::Item;
use tare_ir::{FuncId, Module};
use wasmparser::{Name, NameSectionReader};

pub(super) fn assign(module: &mut Module, section: Option<NameSectionReader>) {
    let mut demangler = Demangler::new();
    // A damaged name section does not make a module invalid, so take what can be read.
    for subsection in section.into_iter().flatten().map_while(Result::ok) {
        let Name::Function(names) = subsection else { continue };
        for naming in names.into_iter().map_while(Result::ok) {
            if let Some(function) = module.functions.get_mut(FuncId::from_bits(naming.index)) {
                function.name = demangler.demangle(naming.name);
            }
        }
    }
    for (name, item) in &module.exports {
        if let Item::Function(id) = *item
            && module.functions[id].name.is_empty()
        {
            module.functions[id].name.clone_from(name);
        }
    }
    for (id, function) in
        module.functions.iter_mut().filter(|(_, function)| function.name.is_empty())
    {
        function.name = id.to_string();
    }
}
