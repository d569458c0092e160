//! Recognizes a module's `malloc` and its relatives by name and signature, so that the object
//! profiler can track allocations in linear memory.

use crate::{FuncId, Module, Type, spelled};

spelled! {
    /// A function of the allocator that a WebAssembly module brings along.
    Allocator {
        Malloc = "malloc",
        Free = "free",
        Calloc = "calloc",
        Realloc = "realloc",
        AlignedAlloc = "aligned_alloc",
        PosixMemalign = "posix_memalign",
        /// C++'s or Rust's, in any form. The size comes first.
        New = "operator new",
        /// Likewise. The address comes first.
        Delete = "operator delete",
        /// (address, old size, alignment, new size)
        RustRealloc = "__rust_realloc",
    }
}

impl Allocator {
    /// The functions that the module defines with an allocator's name and signature. There are none
    /// unless it has a memory, and either `malloc` and `free`, or C++'s or Rust's allocator.
    pub fn find_all(module: &Module) -> Vec<(FuncId, Allocator)> {
        let Some(memory) = module.main_memory() else { return Vec::new() };
        let word = module.memories[memory].index;
        let of_c = Allocator::ALL.iter().take_while(|&&allocator| allocator < Allocator::New);
        let of_c = of_c
            .filter_map(|&allocator| Some((module.find_function(allocator.name())?, allocator)));
        let others = module.defined_functions().filter_map(|id| {
            Some((id, Allocator::of_cpp_or_rust(module.functions[id].bare_name())?))
        });
        let found: Vec<_> = of_c
            .chain(others)
            .filter(|&(id, allocator)| allocator.fits(module, id, word))
            .collect();
        let has = |wanted| found.iter().any(|&(_, allocator)| allocator == wanted);
        let is_whole = has(Allocator::Malloc) && has(Allocator::Free) || has(Allocator::New);
        if is_whole { found } else { Vec::new() }
    }

    fn of_cpp_or_rust(name: &str) -> Option<Allocator> {
        // Rust's entry points forward to its default allocator or the user's, and may be inlined away.
        let bare = name.trim_start_matches("__rustc::");
        let of_rust =
            ["__rust_", "__rdl_", "__rg_"].iter().find_map(|prefix| bare.strip_prefix(prefix));
        // A placement `new` makes no block.
        let of_cpp =
            name.split_once('(').filter(|(_, params)| !params.contains(", void*")).map(|it| it.0);
        match (of_rust, of_cpp) {
            (Some("alloc" | "alloc_zeroed"), _) | (_, Some("operator new" | "operator new[]")) => {
                Some(Allocator::New)
            }
            (Some("dealloc"), _) | (_, Some("operator delete" | "operator delete[]")) => {
                Some(Allocator::Delete)
            }
            (Some("realloc"), _) => Some(Allocator::RustRealloc),
            _ => None,
        }
    }

    fn fits(self, module: &Module, function: FuncId, word: Type) -> bool {
        let (params, results) = match self {
            Allocator::Malloc => (1..=1, Some(word)),
            Allocator::Free => (1..=1, None),
            Allocator::Calloc | Allocator::Realloc | Allocator::AlignedAlloc => (2..=2, Some(word)),
            Allocator::PosixMemalign => (3..=3, Some(Type::I32)),
            Allocator::New => (1..=3, Some(word)),
            Allocator::Delete => (1..=3, None),
            Allocator::RustRealloc => (4..=4, Some(word)),
        };
        let signature = module.signature(function);
        module.functions[function].kind == crate::module::FunctionKind::Defined
            && params.contains(&signature.params().len())
            && signature.results() == results.as_slice()
            && signature.params().iter().all(|&ty| ty == word)
    }
}
