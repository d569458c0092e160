//! WebAssembly modules from wasm-smith.

use super::detours::add_detours;
use arbitrary::Unstructured;
use fastrand::Rng;
use wasm_smith::{Config, InstructionKind, InstructionKinds, MemoryOffsetChoices, Module};

/// The calls and loop iterations after which functions return at once.
const FUEL: u32 = 60;

/// A module without imports that exports all its functions.
pub fn wasm(seed: u64) -> Vec<u8> {
    let mut rng = Rng::with_seed(seed);
    loop {
        let mut choices = vec![0; 8192];
        rng.fill(&mut choices);
        if let Ok(mut module) = Module::new(config(&mut rng), &mut Unstructured::new(&choices)) {
            let fuel = module.ensure_termination(FUEL).expect("the bodies are generated ones");
            let bytes = add_detours(&module.to_bytes(), fuel, &mut rng)
                .expect("wasm-smith's module is valid");
            // Once in a thousand or so, a body relies on an exit being taken.
            if wasmparser::Validator::new().validate_all(&bytes).is_ok() {
                return bytes;
            }
        }
    }
}

/// wasm-smith draws evenly from the instructions that it may use, so each module gets only some
/// families. Otherwise vectors would crowd out loops and calls.
fn config(rng: &mut Rng) -> Config {
    use InstructionKind::*;
    let mut kinds = vec![Control, Variable, Parametric];
    let shares = [(Numeric, 75), (Memory, 60), (Vector, 25), (Reference, 25), (Table, 25)];
    kinds.extend(
        shares.into_iter().filter(|&(_, share)| rng.u8(..100) < share).map(|(kind, _)| kind),
    );
    let (is_plain, is_recent) = (rng.bool(), rng.bool());
    let mut recent = || is_recent && rng.bool();
    let [gc, exceptions, memory64, threads, more_memories] = [(); 5].map(|()| recent());
    kinds.extend(gc.then_some([Aggregate, Reference]).into_iter().flatten());
    Config {
        multi_value_enabled: !is_plain,
        tail_call_enabled: !is_plain,
        allowed_instructions: InstructionKinds::new(&kinds),
        simd_enabled: kinds.contains(&Vector),
        reference_types_enabled: kinds.contains(&Reference) || kinds.contains(&Table),
        allow_floats: rng.bool(),
        disallow_traps: rng.u8(..4) != 0,
        canonicalize_nans: true,
        export_everything: true,
        allow_start_export: false,

        max_imports: 0,
        min_types: 3,
        min_funcs: 3,
        max_funcs: 5,
        min_globals: 2,
        max_instructions: 120,
        min_memories: kinds.contains(&Memory).into(),
        max_memory32_bytes: 2 << 16,
        memory_max_size_required: true,
        memory_offset_choices: MemoryOffsetChoices(98, 1, 1),
        max_tables: 2,
        max_table_elements: 20,
        table_max_size_required: true,
        const_expr_fuel: 4,

        acquire_release_atomics_enabled: false,
        compact_imports_enabled: false,
        exceptions_enabled: exceptions,
        gc_enabled: gc,
        memory64_enabled: memory64,
        max_memory64_bytes: 2 << 16,
        max_memories: if more_memories { 3 } else { 1 },
        relaxed_simd_enabled: is_recent,
        threads_enabled: threads,
        wide_arithmetic_enabled: is_recent,
        ..Config::default()
    }
}
