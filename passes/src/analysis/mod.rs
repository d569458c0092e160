//! Analyses of a graph or a module that several passes share.

pub mod alias;
pub mod call_sites;
pub mod facts;
pub mod lookup;
pub mod loop_nest;
pub mod memo;
pub mod producer;
