//! What the compiler makes of a program, and what it can be told.

mod backends;
mod bulk_memory;
mod control;
mod declared_types;
mod dumps;
mod escape;
mod giants;
mod gotos;
mod inline_tree;
mod loop_code;
mod machine_code;
mod pass_options;
mod range_checks;
mod replay;
