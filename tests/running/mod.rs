//! Programs while they run: tiers, the heap, C, and their surroundings.

mod adaptive;
mod collector;
mod engines;
mod entries;
mod feedback;
mod limits;
mod native;
mod surroundings;
mod tiers;
