//! The inlining heuristic. It decides every call, from a priority queue, before any graph is
//! changed.

use crate::{InlineLimits, Prepared, Reason};
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;
use tare::ir::module::{FunctionKind, InlineHint};
use tare::ir::{FuncId, Graph, Site};
use tare::pass::call_sites::{Argument, Call, calls_of, is_free};
use tare::pass::profile::Feedback;
use tare::{Context, InlinePolicy, Remarks};

/// The call tree. The root's own calls come first, and the calls inside each inlined body are
/// contiguous.
pub(super) struct Plan<'a> {
    pub root: FuncId,
    pub own: Range<usize>,
    pub candidates: Vec<Candidate<'a>>,
}

pub(super) struct Candidate<'a> {
    /// The call, with its loop depth, coldness and arguments as seen from the root.
    pub call: Call,
    pub parent: Option<usize>,
    pub depth: u32,
    /// With a profile, the estimated count of this call in the context of its parents.
    count: Option<u64>,
    pub reason: Reason,
    /// The body to copy in, and the calls that it brings.
    pub inlined: Option<(&'a Prepared, Range<usize>)>,
}

impl<'a> Plan<'a> {
    pub fn new(
        graph: &Graph,
        context: &'a Context,
        remarks: &mut Remarks,
        is_repeat: bool,
    ) -> Plan<'a> {
        let calls = calls_of(graph);
        // What earlier rounds copied in has come out of the same budget.
        let (mut own_size, mut gained) = (0, 0);
        for node in if calls.is_empty() { Vec::new() } else { graph.nodes_inputs_first() } {
            let is_inlined = is_repeat && graph.frames(graph.pos(node)).nth(1).is_some();
            *if is_inlined { &mut gained } else { &mut own_size } +=
                u32::from(!is_free(graph.op(node)));
        }
        let hot_from = context.feedback().map_or(0, |feedback| feedback.hot_from(graph.function()));
        let candidates = Vec::with_capacity(calls.len());
        let plan = Plan { root: graph.function(), own: 0..calls.len(), candidates };
        let (limits, queue) = (context.inline_limits(), BinaryHeap::new());
        let mut planner = Planner {
            plan,
            graph,
            context,
            limits,
            hot_from,
            own_size,
            gained,
            spent: gained,
            queue,
        };
        calls.into_iter().for_each(|call| planner.consider(call, None));
        while let Some((_, Reverse(index))) = planner.queue.pop() {
            planner.settle(index, remarks);
        }
        planner.plan
    }
}

struct Planner<'a, 'g> {
    plan: Plan<'a>,
    graph: &'g Graph,
    hot_from: u64,
    context: &'a Context,
    limits: InlineLimits,
    own_size: u32,
    /// The nodes copied in so far.
    gained: u32,
    /// Those of them that count against the heuristic's budget.
    spent: u32,
    queue: BinaryHeap<(u32, Reverse<usize>)>,
}

/// Scales a `count` inside a function to the `through` of its `entries` that come from one caller.
/// In a complete profile, that fraction is capped at 1.
fn share(feedback: &Feedback, count: u64, through: u64, entries: u64) -> u64 {
    let entries = if feedback.is_partial() { entries } else { entries.max(through) };
    (u128::from(count) * u128::from(through))
        .div_ceil(entries.max(1).into())
        .try_into()
        .unwrap_or(u64::MAX)
}

/// Whether to inline, and why.
type Verdict = (bool, Reason);

impl<'a> Planner<'a, '_> {
    /// Queues a call. Calls that the user asked to inline come first, and the others are ordered by
    /// frequency divided by size.
    fn consider(&mut self, call: Call, parent: Option<usize>) {
        let count = self.count(&call, parent);
        let guessed = 16 + 3 * call.loop_depth.min(4);
        let log_frequency = count.map_or(guessed, |count| count.max(1).ilog2().min(26) + 5);
        let promise = call.callee.map_or(0, |callee| match self.order_for(callee) {
            Some((true, Reason::Rule(_) | Reason::Attribute(_))) => u32::MAX,
            _ => (1 << log_frequency) / (self.context.module().functions[callee].size + 8),
        });
        self.queue.push((promise, Reverse(self.plan.candidates.len())));
        let depth = parent.map_or_else(
            || self.frames_of(&call).count() as u32,
            |parent| self.plan.candidates[parent].depth + 1,
        );
        let reason = Reason::UnknownCallee;
        self.plan.candidates.push(Candidate { call, parent, depth, count, reason, inlined: None });
    }

    /// Estimates the call's count in this context. A profile sums over all callers of a function,
    /// so the count is scaled to this caller's share.
    fn count(&self, call: &Call, parent: Option<usize>) -> Option<u64> {
        let feedback = self.context.feedback()?;
        let own = feedback.call(call.site).map_or(0, |counts| {
            let is_callee = |name: &str| {
                call.callee
                    .is_some_and(|callee| self.context.module().functions[callee].name == name)
            };
            let reached = counts.reached.iter().filter(|it| is_callee(&it.function));
            reached.map(|it| it.count).reduce(u64::saturating_add).unwrap_or(counts.count)
        });
        let entries = feedback.entries(call.site.function());
        let through = match parent {
            Some(parent) => self.plan.candidates[parent].count,
            None => self.count_of_frame(call),
        };
        // Some functions run without counting.
        if feedback.is_partial()
            && (entries == 0 && through != Some(0) || parent.is_some() && through.is_none())
        {
            return None;
        }
        Some(through.map_or(own, |through| share(feedback, own, through, entries)))
    }

    /// The site of one of the root's calls, and those of the calls that it was inlined at.
    fn frames_of(&self, call: &Call) -> impl Iterator<Item = Site> {
        self.graph.frames(self.graph.pos(self.graph.node_at(call.block, call.index as usize)))
    }

    /// If an earlier round inlined the body that contains this call, how often the root enters that
    /// body.
    fn count_of_frame(&self, call: &Call) -> Option<u64> {
        let (feedback, outer): (_, Vec<_>) =
            (self.context.feedback()?, self.frames_of(call).skip(1).collect());
        outer.into_iter().rev().fold(None, |through, site| {
            let own = feedback.call(site).map_or(0, |counts| counts.count);
            Some(through.map_or(own, |through| {
                share(feedback, own, through, feedback.entries(site.function()))
            }))
        })
    }

    fn settle(&mut self, index: usize, remarks: &mut Remarks) {
        let Some(callee) = self.plan.candidates[index].call.callee else { return };
        let (body, reason) = match self.decide(index, callee, remarks) {
            Ok((body, reason)) => (Some(body), reason),
            Err(reason) => (None, reason),
        };
        let counts = matches!(reason, Reason::Weighed { .. } | Reason::Profiled { .. });
        self.plan.candidates[index].reason = reason;
        let Some(body) = body else { return };
        // Even an empty body counts, so that the hard limit ends every plan.
        self.gained += body.size.max(1);
        self.spent += if counts { body.size } else { 0 };

        let (outer, first) = (self.plan.candidates[index].call.clone(), self.plan.candidates.len());
        for mut call in body.calls.iter().cloned() {
            (call.loop_depth, call.cold) =
                (call.loop_depth + outer.loop_depth, call.cold || outer.cold);
            for arg in &mut call.args {
                if let Argument::Passed(param) = *arg {
                    *arg = outer.args[usize::from(param)];
                }
            }
            self.consider(call, Some(index));
        }
        self.plan.candidates[index].inlined = Some((body, first..self.plan.candidates.len()));
    }

    /// The body to inline and why, or why not.
    fn decide(
        &self,
        index: usize,
        callee: FuncId,
        remarks: &mut Remarks,
    ) -> Result<(&'a Prepared, Reason), Reason> {
        self.check_hard_limits(index, callee)?;
        let ordered = self.order_for(callee);
        let call = &self.plan.candidates[index].call;
        let limit = self.limits.graph + self.own_size;
        let fits = |size: u32| match self.gained + size.max(1) <= limit {
            true => Ok(()),
            false => Err(Reason::GraphFull { size, gained: self.gained, limit }),
        };
        // Simplifying seldom shrinks a body to a third, so a larger one is refused unprepared.
        let estimate = self.context.module().functions[callee].size;
        match &ordered {
            Some((false, reason)) => return Err(reason.clone()),
            Some(_) => fits(estimate / 3).or_else(|_| fits(estimate))?,
            None if !self.weigh(index, callee, estimate / 3, None).0 => {
                return Err(self.weigh(index, callee, estimate, None).1);
            }
            None => {}
        }
        let body = self.context.prepared(callee, remarks).ok_or(Reason::NoBody)?;
        debug_assert_eq!(body.uses_param.len(), call.args.len());
        match ordered.unwrap_or_else(|| self.weigh(index, callee, body.size, Some(body))) {
            (true, reason) => fits(body.size).map(|()| (body, reason)),
            (false, reason) => Err(reason),
        }
    }

    fn check_hard_limits(&self, index: usize, callee: FuncId) -> Result<(), Reason> {
        let candidates = &self.plan.candidates;
        let chain = std::iter::successors(Some(index), |&inner| candidates[inner].parent);
        let outermost = &candidates[chain.clone().last().unwrap_or(index)].call;
        let mut enclosing =
            chain.map(|outer| candidates[outer].call.site).chain(self.frames_of(outermost));
        match self.context.module().functions[callee].kind {
            FunctionKind::Native(_) => Err(Reason::Native),
            FunctionKind::Import(_) | FunctionKind::Absent => Err(Reason::NoBody),
            _ if enclosing.any(|site| site.function() == callee) => Err(Reason::Recursive),
            _ if candidates[index].depth > self.limits.depth => {
                Err(Reason::TooDeep { limit: self.limits.depth })
            }
            _ => Ok(()),
        }
    }

    /// The decision that a rule, an attribute or the policy forces for calls to `callee`, if any.
    fn order_for(&self, callee: FuncId) -> Option<Verdict> {
        let (options, functions) = (self.context.options(), &self.context.module().functions);
        if let Some((inline, rule)) = self.context.inlining_rule(self.plan.root, callee) {
            return Some((inline, Reason::Rule(rule.into())));
        }
        match (options.inline, functions[callee].hint) {
            (InlinePolicy::Never, _) => Some((false, Reason::Policy(InlinePolicy::Never))),
            (_, Some(hint @ (InlineHint::Always | InlineHint::Never))) => {
                Some((hint == InlineHint::Always, Reason::Attribute(hint)))
            }
            (InlinePolicy::Always, _) => Some((true, Reason::Policy(InlinePolicy::Always))),
            _ => None,
        }
    }

    /// Applies the heuristic. Without the callee's body, it makes the most favourable assumptions.
    fn weigh(&self, index: usize, callee: FuncId, size: u32, body: Option<&Prepared>) -> Verdict {
        let (candidate, limits, functions) =
            (&self.plan.candidates[index], &self.limits, &self.context.module().functions);
        let (call, function) = (&candidate.call, &functions[callee]);
        if call.cold || candidate.count == Some(0) {
            return (false, Reason::Cold);
        }
        if size <= limits.trivial {
            return (true, Reason::Trivial { size, limit: limits.trivial });
        }
        let profiled = candidate.count.map(|count| (count, self.hot_from));
        let is_hot = profiled.is_some_and(|(count, hot_from)| count >= hot_from);
        if let Some(small_percent) = self.context.already_inlined().filter(|_| !is_hot) {
            let may_be_hot = call.loop_depth > 0 && profiled.is_none();
            let allowed = if may_be_hot { limits.small } else { limits.trivial };
            return (size <= allowed, Reason::AlreadyInlined { size, allowed, small_percent });
        }
        // Inside a callee that has other callers, the one call in the source is no longer the only one.
        let is_only_copy = candidate.parent.is_none_or(|parent| {
            matches!(self.plan.candidates[parent].reason, Reason::SingleCaller { .. })
        });
        if function.callers == 1 && !function.escapes && is_only_copy && size <= limits.single {
            return (true, Reason::SingleCaller { size, limit: limits.single });
        }

        let is_used = |param: usize| body.is_none_or(|body| body.uses_param[param]);
        let used = call.args.iter().enumerate().filter(|&(param, _)| is_used(param));
        let count = |kind| used.clone().filter(|&(_, &arg)| arg == kind).count().min(4) as u32;
        let may_return_new =
            self.context.module().signature(callee).results() == [tare::ir::Type::Ref];
        let returns_new = body.map_or(may_return_new, |body| body.returns_new);
        let (constants, allocations) =
            (count(Argument::Constant), count(Argument::Allocation) + u32::from(returns_new));
        let frequency = [1, 4, 6][call.loop_depth.min(2) as usize]
            * if function.hint.is_some() { 3 } else { 1 };
        let allowed = limits.small * frequency
            + limits.constant * constants
            + limits.allocation * allocations;
        let (allowed, budget) = match profiled {
            Some(_) if is_hot => (allowed.max(limits.hot), 3 * limits.budget),
            Some(_) => (limits.trivial + limits.allocation * allocations, limits.budget),
            None => (allowed, limits.budget),
        };
        let budget = budget + self.own_size / 2;
        if size <= allowed && self.spent + size > budget {
            return (false, Reason::OverBudget { size, spent: self.spent, budget });
        }
        let loop_depth = call.loop_depth;
        let reason = match profiled {
            Some((count, hot_from)) => Reason::Profiled { size, allowed, count, hot_from },
            None => Reason::Weighed { size, allowed, loop_depth, constants, allocations },
        };
        (size <= allowed, reason)
    }
}
