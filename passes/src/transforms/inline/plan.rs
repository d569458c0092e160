//! Deciding every call, before any graph changes.

use crate::analysis::call_sites::{Argument, Call, Prepared, calls_of, size_of};
use crate::{Context, Decision, InlineLimits, InlinePolicy, Reason, Remark, Remarks};
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;
use tare_ir::module::{FunctionKind, InlineHint};
use tare_ir::{FuncId, Graph};

/// The tree of calls. The root's own come first; an inlined call's follow as one run.
pub(super) struct Plan<'a> {
    root: FuncId,
    pub own: Range<usize>,
    pub candidates: Vec<Candidate<'a>>,
}

pub(super) struct Candidate<'a> {
    /// The call, with its loop depth, coldness and arguments as seen from the root.
    pub call: Call,
    parent: Option<usize>,
    depth: u32,
    /// With a profile, how often the call is made on the way through those around it.
    count: Option<u64>,
    reason: Reason,
    /// The body to copy in, and the calls that it brings.
    pub inlined: Option<(&'a Prepared, Range<usize>)>,
}

impl<'a> Plan<'a> {
    pub fn new(graph: &Graph, context: &'a Context, remarks: &mut Remarks) -> Plan<'a> {
        let calls = calls_of(graph);
        let own_size =
            if calls.is_empty() { 0 } else { size_of(graph, &graph.nodes_inputs_first()) };
        let candidates = Vec::with_capacity(calls.len());
        let plan = Plan { root: graph.function(), own: 0..calls.len(), candidates };
        let (limits, queue) = (&context.options().limits, BinaryHeap::new());
        let mut planner = Planner { plan, context, limits, own_size, gained: 0, spent: 0, queue };
        calls.into_iter().for_each(|call| planner.consider(call, None));
        while let Some((_, Reverse(index))) = planner.queue.pop() {
            planner.settle(index, remarks);
        }
        planner.plan
    }

    /// Remarks on each call, followed by those inside it.
    pub fn report(&self, remarks: &mut Remarks) {
        if !remarks.is_on() {
            return;
        }
        let mut stack: Vec<usize> = self.own.clone().rev().collect();
        while let Some(index) = stack.pop() {
            let Candidate { call, depth, reason, inlined: body, .. } = &self.candidates[index];
            let (root, site, callee, depth) = (self.root, call.site, call.callee, *depth);
            let (inlined, reason) = (body.is_some(), reason.clone());
            remarks.add(|| Remark::Inline(Decision { root, site, callee, depth, inlined, reason }));
            stack.extend(body.iter().flat_map(|(_, inside)| inside.clone().rev()));
        }
    }
}

struct Planner<'a> {
    plan: Plan<'a>,
    context: &'a Context,
    limits: &'a InlineLimits,
    own_size: u32,
    /// The nodes copied in so far.
    gained: u32,
    /// Those of them that count against the heuristic's budget.
    spent: u32,
    queue: BinaryHeap<(u32, Reverse<usize>)>,
}

/// Whether to inline, and why.
type Verdict = (bool, Reason);

impl<'a> Planner<'a> {
    /// Queues a call: what the user asked for first, then small callees in deep loops.
    fn consider(&mut self, call: Call, parent: Option<usize>) {
        let count = self.count(&call, parent);
        let guessed = 16 + 3 * call.loop_depth.min(4);
        let log_frequency = count.map_or(guessed, |count| count.max(1).ilog2().min(26) + 5);
        let promise = call.callee.map_or(0, |callee| match self.order_for(callee) {
            Some((true, Reason::Rule(_) | Reason::Attribute(_))) => u32::MAX,
            _ => (1 << log_frequency) / (self.context.module().functions[callee].size + 8),
        });
        self.queue.push((promise, Reverse(self.plan.candidates.len())));
        let depth = parent.map_or(1, |parent| self.plan.candidates[parent].depth + 1);
        let reason = Reason::UnknownCallee;
        self.plan.candidates.push(Candidate { call, parent, depth, count, reason, inlined: None });
    }

    /// A profile adds up all of a callee's callers, so this one is given its share.
    fn count(&self, call: &Call, parent: Option<usize>) -> Option<u64> {
        let feedback = self.context.feedback()?;
        let all = feedback.call(call.site).map_or(0, |counts| counts.count);
        let Some(through) = parent.and_then(|parent| self.plan.candidates[parent].count) else {
            return Some(all);
        };
        let entries = feedback.entries(call.site.function()).max(through).max(1);
        Some((u128::from(all) * u128::from(through)).div_ceil(entries.into()) as u64)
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
        let mut enclosing =
            std::iter::successors(candidates[index].parent, |&outer| candidates[outer].parent);
        match self.context.module().functions[callee].kind {
            FunctionKind::Native(_) => Err(Reason::Native),
            FunctionKind::Import(_) | FunctionKind::Absent => Err(Reason::NoBody),
            _ if callee == self.plan.root
                || enclosing.any(|outer| candidates[outer].call.callee == Some(callee)) =>
            {
                Err(Reason::Recursive)
            }
            _ if candidates[index].depth > self.limits.depth => {
                Err(Reason::TooDeep { limit: self.limits.depth })
            }
            _ => Ok(()),
        }
    }

    /// What the user said about calls to `callee`, unless it is left to the heuristic.
    fn order_for(&self, callee: FuncId) -> Option<Verdict> {
        let (options, functions) = (self.context.options(), &self.context.module().functions);
        if let Some(wish) = options.control.wish(&functions[self.plan.root], &functions[callee]) {
            return Some((wish.inline, Reason::Rule(wish.rule.into())));
        }
        match (options.inline, functions[callee].hint) {
            (InlinePolicy::Never, _) => Some((false, Reason::Policy(InlinePolicy::Never))),
            (_, Some(hint @ (InlineHint::Always | InlineHint::Never))) => {
                Some((hint == InlineHint::Always, Reason::Attribute(hint)))
            }
            (InlinePolicy::Always, _) => Some((true, Reason::Policy(InlinePolicy::Always))),
            (InlinePolicy::Heuristic, _) => None,
        }
    }

    /// The heuristic. Without the body, it assumes the best about it.
    fn weigh(&self, index: usize, callee: FuncId, size: u32, body: Option<&Prepared>) -> Verdict {
        let (candidate, limits, functions) =
            (&self.plan.candidates[index], self.limits, &self.context.module().functions);
        let (call, function) = (&candidate.call, &functions[callee]);
        if call.cold || candidate.count == Some(0) {
            return (false, Reason::Cold);
        }
        if size <= limits.trivial {
            return (true, Reason::Trivial { size, limit: limits.trivial });
        }
        let profiled = candidate.count.zip(self.context.feedback().map(|it| it.hot_from()));
        let is_hot = profiled.is_some_and(|(count, hot_from)| count >= hot_from);
        if let Some(small_percent) = self.context.already_inlined.filter(|_| !is_hot) {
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
            self.context.module().signature(callee).results() == [tare_ir::Type::Ref];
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
