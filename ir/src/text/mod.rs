//! The text form of modules, which round-trips and can be written by hand. `docs/ir.md` has its
//! grammar. This module also draws graphs for Graphviz.

mod dot;
mod facts;
mod immediates;
mod lex;
mod listing;
mod migrate;
mod parse_body;
mod parse_module;
mod parse_types;
mod parts;
mod print_module;
mod print_types;

mod word;

pub use dot::dot;
pub(crate) use immediates::{Immediates, Words};
pub use lex::ParseError;
pub use listing::{Listing, Naming};
pub use migrate::{migrate_label, migrate_selector};
pub use parse_module::{parse, parse_dump};
pub use parts::Dumped;
pub use print_module::{add_callees, print_module};
pub(crate) use word::{FunctionNames, Word};
pub use word::{read_constant, spell_constant, spell_function};

/// The name and the value of a dump's `option` line, which records how the dump was being compiled.
pub type DumpOption = (String, String);

/// The `option` line that holds [`Module::small_calls`](crate::Module::small_calls).
pub const SMALL_CALLS: &str = "small-calls";

/// The first word of every file.
pub const MAGIC: &str = "tare-ir";
/// The version of the text form, which follows [`MAGIC`]. `migrate.rs` reads the earlier ones.
pub const VERSION: u32 = 3;
