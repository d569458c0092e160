//! The calls, driven as an engine drives them.

mod confinement;
mod directories;
mod files;
mod guest;
mod pointers;
mod process;
mod waiting;
