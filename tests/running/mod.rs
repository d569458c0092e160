//! Programs while they run: tiers, the heap, C, and their surroundings.

mod adaptive;
mod collector;
mod dead_references;
mod engines;
mod entries;
mod failures;
mod feedback;
mod large_files;
mod limits;
mod native;
mod surroundings;
mod tiers;
