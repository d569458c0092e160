//! The optimizations of the back end that can be turned off.
//!
//! They lower operations, select instructions, allocate registers or lay out code, so a graph cannot
//! express them. Users disable and benchmark them by name, as they do passes. Some are whole
//! [machine passes](crate::MachinePass).

use tare_ir::Module;

macro_rules! codegen_opts {
    ($($variant:ident = $name:literal, $applies:expr, $description:literal;)*) => {
        /// One optimization of the back end. Each is on at every level, unless it is disabled.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum CodegenOpt {
            $(#[doc = $description] $variant,)*
        }

        impl CodegenOpt {
            /// All of them.
            pub const ALL: &[CodegenOpt] = &[$(CodegenOpt::$variant),*];

            /// The one with this name.
            pub fn find(name: &str) -> Option<CodegenOpt> {
                CodegenOpt::ALL.iter().copied().find(|opt| opt.name() == name)
            }

            /// The name on the command line.
            pub fn name(self) -> &'static str {
                [$($name),*][self as usize]
            }

            /// One line for `tare passes`.
            pub fn description(self) -> &'static str {
                [$($description),*][self as usize]
            }

            /// Whether it can find anything to do in the module.
            pub fn applies_to(self, module: &Module) -> bool {
                [$($applies as fn(&Module) -> bool),*][self as usize](module)
            }
        }
    };
}

codegen_opts! {
    ShortCopies = "short-copies", |module| !module.memories.is_empty(), "copies and fills up to 128 bytes without a call";
    ColdTraps = "cold-traps", |_| true, "moves blocks that only trap to the end";
    FoldAllocs = "fold-allocs", Module::has_objects, "takes the room for neighbouring structs at once";
    InlineArrays = "inline-arrays", Module::has_objects, "makes small arrays without a call";
    ImplicitNulls = "implicit-nulls", Module::has_objects, "lets the first access to an object check it for null, by faulting";
    FreshStores = "fresh-stores", Module::has_objects, "writes to an object that was just made without the barrier";
    Feedback = "feedback", Module::has_bytecode, "in the adaptive tier, counts branches and calls in baseline code and optimizes by them";
    EarlySpills = "early-spills", |_| true, "spills ahead of the allocator where hundreds of values are live";
    JumpTables = "jump-tables", |_| true, "checks a switch's range by a branch, or not at all where it cannot fail";
    // Only the direct back end has those from here on, which `is_direct_only` relies on.
    WideAddresses = "wide-addresses", |_| true, "uses an i32 as an address without extending it, since its register's upper half is zero";
    SegmentAddresses = "segment-addresses", |module| !module.memories.is_empty(), "folds an address's sum into its access to linear memory";
    BackEdgeOrder = "back-edge-order", |_| true, "computes what reads a loop's counter before its next value";
    ReuseFlags = "reuse-flags", |_| true, "drops a comparison whose outcome the flags still hold";
    KeepRegisters = "regalloc", |_| true, "keeps values in registers; without it, each is spilled after its instruction";
    Reallocate = "reallocate", |_| true, "allocates registers a second time, knowing what each loop carries round";
    PlaceBlocks = "place-blocks", |_| true, "lets the most frequent edges fall through, which also rotates loops";
    CopyTails = "copy-tails", |_| true, "copies a short block in place of a hot jump, and gives each handler its own dispatch";
    AlignLoops = "align-loops", |_| true, "starts hot loops at a multiple of 32 bytes";
}

impl CodegenOpt {
    /// Whether only the direct back end has it.
    pub fn is_direct_only(self) -> bool {
        self as u32 >= CodegenOpt::WideAddresses as u32
    }
}

/// The set of optimizations that are on for one function.
#[derive(Clone, Copy, Debug)]
pub struct CodegenOpts(u32);

impl CodegenOpts {
    /// Whether `opt` is among them.
    #[inline]
    pub fn has(self, opt: CodegenOpt) -> bool {
        self.0 >> opt as u32 & 1 == 1
    }
}

impl FromIterator<CodegenOpt> for CodegenOpts {
    fn from_iter<I: IntoIterator<Item = CodegenOpt>>(on: I) -> CodegenOpts {
        CodegenOpts(on.into_iter().fold(0, |bits, opt| bits | 1 << opt as u32))
    }
}
