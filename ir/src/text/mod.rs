//! The text form of modules, which round-trips and can be written by hand, and Dot.
//! `docs/ir.md` has the grammar.

mod dot;
mod facts;
mod lex;
mod listing;
mod parse_body;
mod parse_module;
mod parse_types;
mod parts;
mod print_module;
mod print_types;
mod step_labels;
mod word;

pub use dot::dot;
pub use lex::ParseError;
pub use listing::{Listing, Naming};
pub use parse_module::{parse, parse_dump};
pub use parts::Dumped;
pub use print_module::{add_callees, print_module};
pub use step_labels::{migrate_label, migrate_selector, migrate_step_labels};
pub(crate) use word::{FunctionNames, Word};
pub use word::{read_constant, spell_constant, spell_function};

/// The name and the value of a dump's `option` line, which records how the dump was being compiled.
pub type DumpOption = (String, String);

/// The `option` line that holds [`Module::small_calls`](crate::Module::small_calls).
pub const SMALL_CALLS: &str = "small-calls";

/// The first word of every file.
pub const MAGIC: &str = "tare-ir";
/// The latest version of the text form, which follows [`MAGIC`]. Version 2 adds WebAssembly 3.0 and recorded options; a
/// file that needs none of that is written as version 1.
pub const VERSION: u32 = 2;
