//! What several passes work out about a graph or a module. None of it changes anything.

pub mod alias;
pub mod call_sites;
pub mod facts;
pub mod lookup;
pub mod loop_nest;
pub mod memo;
pub mod producer;
