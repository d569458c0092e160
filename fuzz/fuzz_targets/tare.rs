//! Any text is either refused, or becomes valid graphs.
#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(module) =
        tare_front::lang::load("fuzz.tare", text).map_err(|refusal| refusal.to_string())
    {
        for function in module.defined_functions() {
            tare_ir::verify(&module.build(function), &module)
                .expect("the front end builds valid graphs");
        }
    }
});
