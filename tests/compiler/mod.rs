//! What the compiler makes of a program, and what it can be told.

#[cfg(target_arch = "x86_64")]
mod backends;
mod bulk_memory;
mod control;
mod declared_types;
mod dumps;
mod escape;
mod giants;
mod gotos;
mod inline_tree;
mod listings;
#[cfg(target_arch = "x86_64")]
mod loop_code;
#[cfg(target_arch = "x86_64")]
mod machine_code;
mod pass_options;
mod range_checks;
mod replay;
