//! The inliner's decision about a call, and the reason for it.

use super::InlinePolicy;
use std::fmt;
use tare_ir::module::InlineHint;
use tare_ir::{FuncId, Module, Site};

/// The inliner's decision about one call.
#[derive(Clone, Debug)]
pub struct Decision {
    /// The function being compiled.
    pub root: FuncId,
    /// The call, in the function that it was written in.
    pub site: Site,
    /// The calls through which that function was inlined into the root, innermost first.
    pub callers: Vec<Site>,
    /// What it calls, if that is known.
    pub callee: Option<FuncId>,
    /// The method or the field that a virtual call is made through.
    pub method: Option<String>,
    /// Whether it was inlined.
    pub inlined: bool,
    /// Why it was or was not.
    pub reason: Reason,
    /// The label of the step that decided, such as `inline#2`. [`Remarks`](crate::Remarks) sets it.
    pub step: String,
    /// Whether this only repeats a "not inlined" decision that an earlier round has reported.
    pub is_repeat: bool,
}

impl Decision {
    /// A decision about one of the root's own calls.
    pub(crate) fn new(
        root: FuncId,
        site: Site,
        callee: Option<FuncId>,
        inlined: bool,
        reason: Reason,
    ) -> Decision {
        let (callers, method, step, is_repeat) = Default::default();
        Decision { root, site, callers, callee, method, inlined, reason, step, is_repeat }
    }

    /// The call's site, followed by its [callers](Decision::callers).
    pub fn frames(&self) -> impl Iterator<Item = Site> {
        [self.site].into_iter().chain(self.callers.iter().copied())
    }

    /// 1 for the root's own calls, 2 for those of their callees, and so on.
    pub fn depth(&self) -> usize {
        self.callers.len() + 1
    }

    /// The name of the callee, or else of the method that is called.
    pub fn callee_name<'a>(&'a self, module: &'a Module) -> &'a str {
        let method = self.method.as_deref().unwrap_or("(indirect)");
        self.callee.map_or(method, |callee| &module.functions[callee].name)
    }

    /// The outcome and its reason, as the inlining tree shows them. Inlining by any round but the
    /// first names the round.
    pub fn summary(&self) -> String {
        match self.inlined {
            true if self.step.contains('#') => format!("inlined by {}: {}", self.step, self.reason),
            true => format!("inlined: {}", self.reason),
            false => format!("not inlined: {}", self.reason),
        }
    }
}

/// Why a call was or was not inlined. Earlier reasons take precedence. Sizes are in nodes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Reason {
    /// The call is indirect or virtual.
    UnknownCallee,
    /// The call is indirect or virtual, and can reach these classes or functions.
    Possible(Vec<String>),
    /// The call is indirect or virtual. A profile saw `count` calls, to these targets, the most
    /// frequent first.
    Seen { count: u64, seen: Vec<(String, u64)> },
    /// The call is the fallback for when the speculated targets at the same site do not match.
    Fallback(Box<Reason>),
    /// The callee was partially inlined. This call handles the rare paths that were left out of the
    /// copy.
    RarePaths,
    /// A pass before the inliner, such as `unroll-recursion`, copied the callee in.
    EarlierPass,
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
            Reason::EarlierPass => write!(f, "copied in by an earlier pass"),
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
