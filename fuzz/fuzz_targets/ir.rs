//! Any text is either refused, or becomes valid graphs whose dump can be read back.
#![no_main]

use tare_ir::text::{parse, print_module};

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(module) = parse("fuzz.ir", text).map_err(|refusal| refusal.to_string()) {
        let graphs: Vec<_> =
            module.defined_functions().map(|function| (module.build(function), None)).collect();
        for (graph, _) in &graphs {
            tare_ir::verify(graph, &module).expect("the parser accepts only valid graphs");
        }
        parse("dump.ir", &print_module(&module, &graphs, &[])).expect("a dump can be read back");
    }
});
