//! The product, tested from outside.

mod adaptive;
mod bench;
mod browser;
mod bulk_memory;
mod collector;
mod control;
mod dumps;
mod engines;
mod escape;
mod giants;
mod hostile_names;
mod language;
mod library;
mod limits;
mod loop_code;
mod manual;
mod payoff;
mod profile;
mod range_checks;
mod refusals;
mod running;
mod scripts;
mod support;
mod tiers;
mod wasi;
mod workloads;
