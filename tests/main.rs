//! The product, tested from outside.

mod bench;
mod browser;
mod control;
mod dumps;
mod hostile_names;
mod engines;
mod giants;
mod language;
mod limits;
mod profile;
mod running;
mod scripts;
mod support;
mod tiers;
mod wasi;
mod workloads;
