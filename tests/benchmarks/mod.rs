//! `tare bench`: its method, and the figures that it must not give.

mod clocks;
mod false_numbers;
mod harness;
mod instructions;
mod payoff;
