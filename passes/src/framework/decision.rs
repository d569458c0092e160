//! What was decided about a call, and why.

use super::InlinePolicy;
use std::fmt;
use tare_ir::module::InlineHint;
use tare_ir::{FuncId, Site};

/// The inliner's decision about one call.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Decision {
    /// The function being compiled.
    pub root: FuncId,
    /// The call, in the function that it was written in.
    pub site: Site,
    /// What it calls, if that is known.
    pub callee: Option<FuncId>,
    /// The method or the field that a virtual call is made through.
    pub method: Option<String>,
    /// 1 for the root's own calls, 2 for those of their callees, and so on.
    pub depth: u32,
    /// Whether it was inlined.
    pub inlined: bool,
    /// Why.
    pub reason: Reason,
}

impl Decision {
    /// About one of the root's own calls.
    pub fn new(
        root: FuncId,
        site: Site,
        callee: Option<FuncId>,
        inlined: bool,
        reason: Reason,
    ) -> Decision {
        Decision { root, site, callee, method: None, depth: 1, inlined, reason }
    }

    /// About a call at this [depth](Decision::depth) instead.
    #[must_use]
    pub fn at_depth(self, depth: u32) -> Decision {
        Decision { depth, ..self }
    }

    /// With its [method](Decision::method).
    #[must_use]
    pub fn through(self, method: Option<String>) -> Decision {
        Decision { method, ..self }
    }
}

/// Who decided a call, strongest first. Sizes are in nodes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Reason {
    /// The call is indirect or virtual.
    UnknownCallee,
    /// It is, and can reach these classes or functions.
    Possible(Vec<String>),
    /// It is, and of so many calls a profile saw these targets, the likeliest first.
    Seen { count: u64, seen: Vec<(String, u64)> },
    /// It is what is left for when the guesses at the same site fail, which are listed beside it.
    Fallback(Box<Reason>),
    /// The callee's rare paths were left out of its copy, which calls it there instead.
    RarePaths,
    /// The callee is a C function.
    Native,
    /// The callee is imported, or has no usable body.
    NoBody,
    /// The callee is already being inlined here.
    Recursive,
    /// The hard limit on depth.
    TooDeep { limit: u32 },
    /// The hard limit on the graph's size.
    GraphFull { size: u32, gained: u32, limit: u32 },
    /// A directive or a compile command, quoted.
    Rule(String),
    /// `--inline never` or `always`.
    Policy(InlinePolicy),
    /// An attribute in the source.
    Attribute(InlineHint),
    /// The call is on a path that rarely runs.
    Cold,
    /// The callee is no larger than a call.
    Trivial { size: u32, limit: u32 },
    /// This is the callee's only call, so its own code is not needed.
    SingleCaller { size: u32, limit: u32 },
    /// The callee's size, against what the call's circumstances allow.
    Weighed { size: u32, allowed: u32, loop_depth: u32, constants: u32, allocations: u32 },
    /// The callee's size, against what is allowed for how often the profile saw the call made.
    Profiled { size: u32, allowed: u32, count: u64, hot_from: u64 },
    /// The module's own compiler has inlined, so only a small callee in a loop is worth it.
    AlreadyInlined { size: u32, allowed: u32, small_percent: u32 },
    /// The function has grown enough.
    OverBudget { size: u32, spent: u32, budget: u32 },
}

/// The most receivers that a reason names.
const LISTED: usize = 4;

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = |size, allowed| if size <= allowed { "<=" } else { ">" };
        match *self {
            Reason::UnknownCallee => write!(f, "unknown callee"),
            Reason::Possible(ref names) => {
                write!(
                    f,
                    "unknown callee: one of {} ({}",
                    names.len(),
                    names[..names.len().min(LISTED)].join(", ")
                )?;
                write!(f, "{})", if names.len() > LISTED { ", ..." } else { "" })
            }
            Reason::Seen { count, ref seen } => {
                write!(f, "unknown callee: {count} calls")?;
                seen.iter().take(LISTED).try_for_each(|(name, part)| {
                    write!(f, ", {:.0}% {name}", 100.0 * *part as f64 / count.max(1) as f64)
                })
            }
            Reason::Fallback(ref reason) => {
                write!(f, "for when the guarded guesses fail; {reason}")
            }
            Reason::RarePaths => {
                write!(f, "its rare paths are left out of the copy, which calls it there")
            }
            Reason::Native => write!(f, "native callee"),
            Reason::NoBody => write!(f, "the callee's body is not in this module"),
            Reason::Recursive => write!(f, "recursive"),
            Reason::TooDeep { limit } => write!(f, "hard limit: depth {} > {limit}", limit + 1),
            Reason::GraphFull { size, gained, limit } => {
                write!(f, "hard limit: graph size, {gained} gained + {size} > {limit} nodes")
            }
            Reason::Rule(ref rule) => write!(f, "{rule}"),
            Reason::Policy(policy) => write!(f, "--inline {}", policy.name()),
            Reason::Attribute(hint) => write!(f, "#[inline({})]", hint.name()),
            Reason::Cold => write!(f, "cold call site"),
            Reason::Trivial { size, limit } => write!(f, "trivial: {size} <= {limit} nodes"),
            Reason::SingleCaller { size, limit } => {
                write!(f, "single caller: {size} <= {limit} nodes")
            }
            Reason::Weighed { size, allowed, loop_depth, constants, allocations } => {
                let verdict = if size <= allowed { "worth it" } else { "too large" };
                let sign = sign(size, allowed);
                write!(f, "{verdict}: {size} {sign} {allowed} nodes (loop depth {loop_depth}, ")?;
                write!(f, "constant arguments {constants}, allocations {allocations})")
            }
            Reason::Profiled { size, allowed, count, hot_from } => {
                let heat = if count >= hot_from { "hot" } else { "not hot" };
                write!(f, "{heat}: {count} calls, hot from {hot_from}; ")?;
                write!(f, "{size} {} {allowed} nodes", sign(size, allowed))
            }
            Reason::AlreadyInlined { size, allowed, small_percent } => {
                write!(f, "{size} {} {allowed} nodes, ", sign(size, allowed))?;
                write!(f, "in a module inlined already ({small_percent}% of its calls are small)")
            }
            Reason::OverBudget { size, spent, budget } => {
                write!(f, "over budget: {spent} spent + {size} > {budget} nodes")
            }
        }
    }
}
