//! `tare bench`: its method, and the figures that it must not give.

mod clocks;
mod false_numbers;
mod harness;
mod history;
mod instructions;
mod payoff;
mod real_runs;
mod summary;
mod tuning;
