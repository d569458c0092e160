//! Programs while they run: tiers, the heap, C, and their surroundings.

#[cfg(target_arch = "x86_64")]
mod adaptive;
mod collector;
mod dead_references;
mod engines;
mod entries;
mod failures;
#[cfg(target_arch = "x86_64")]
mod feedback;
mod large_files;
mod limits;
mod native;
mod surroundings;
mod tiers;
