//! Reports an inlining plan as remarks: one decision for each call, with its reason.

use super::plan::{Candidate, Plan};
use super::prune::is_restart;
use crate::{Decision, Reason};
use rustc_hash::FxHashSet;
use tare::ir::module::ConstOp;
use tare::ir::{Graph, HeapType, RefType, Site};
use tare::pass::call_sites::{Call, Method};
use tare::{Context, Remarks};

impl Plan<'_> {
    /// Reports each call, followed by the calls in its inlined body. `graph` is the root's, before
    /// the plan is applied.
    pub fn report(&self, graph: &Graph, context: &Context, remarks: &mut Remarks, is_repeat: bool) {
        if !remarks.is_on() {
            return;
        }
        let frames = self.frames(graph);
        let direct = self.candidates.iter().zip(&frames).filter(|(it, _)| it.call.callee.is_some());
        let guessed: FxHashSet<_> = direct.map(|(_, frames)| frames).collect();
        let mut stack: Vec<usize> = self.own.clone().rev().collect();
        while let Some(index) = stack.pop() {
            let Candidate { call, reason, inlined: body, parent, .. } = &self.candidates[index];
            let (frames, callee) = (&frames[index], call.callee);
            let mut reason = if callee.is_none() { receivers(context, call) } else { None }
                .unwrap_or_else(|| reason.clone());
            if callee.is_none() && guessed.contains(frames) {
                reason = Reason::Fallback(reason.into());
            } else if parent.is_some() && is_restart(call.site, callee) {
                reason = Reason::RarePaths;
            }
            let mut decision = Decision::new(self.root, frames[0], callee, body.is_some(), reason);
            decision.callers = frames[1..].into();
            decision.method = call.method.map(|method| name_of(context, method));
            decision.is_repeat = is_repeat && parent.is_none() && body.is_none();
            remarks.decided(decision);
            stack.extend(body.iter().flat_map(|(_, inside)| inside.clone().rev()));
        }
    }

    /// The position that each candidate has once the plan is applied: its site, then the calls
    /// that it is inlined at.
    fn frames(&self, root: &Graph) -> Vec<Vec<Site>> {
        let mut all: Vec<Vec<Site>> = Vec::new();
        for Candidate { call, parent, .. } in &self.candidates {
            let body = parent.and_then(|parent| self.candidates[parent].inlined.as_ref());
            let graph = body.map_or(root, |(body, _)| &body.graph);
            let own = graph.frames(graph.pos(graph.node_at(call.block, call.index as usize)));
            // The call that a partly inlined body keeps for its rare paths replaces the original call.
            let own = own.filter(|_| parent.is_none() || !is_restart(call.site, call.callee));
            all.push(own.chain(parent.iter().flat_map(|&parent| all[parent].clone())).collect());
        }
        all
    }
}

fn name_of(context: &Context, method: Method) -> String {
    let module = context.module();
    match method {
        Method::Trait(method) => module.methods[method].name.clone(),
        Method::Slot(field) => format!(
            "{}.{}",
            module.classes[module.fields[field].class].name, module.fields[field].name
        ),
    }
}

/// The targets that a profile saw for an indirect call, or else those that the types allow.
fn receivers(context: &Context, call: &Call) -> Option<Reason> {
    let module = context.module();
    if let Some(counts) = context.feedback().and_then(|feedback| feedback.call(call.site)) {
        let reached = counts
            .reached
            .iter()
            .map(|it| (it.receiver.as_ref().unwrap_or(&it.function), &it.count));
        let mut seen: Vec<_> = counts
            .targets
            .iter()
            .chain(reached)
            .map(|(name, &count)| (name.clone(), count))
            .collect();
        seen.iter_mut()
            .filter(|(name, _)| name.parse::<u32>().is_ok())
            .for_each(|(name, _)| name.insert_str(0, "table slot "));
        seen.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        return Some(Reason::Seen { count: counts.count, seen });
    }
    Some(Reason::Possible(match call.method? {
        Method::Trait(method) => module.methods[method]
            .implementers
            .iter()
            .map(|&(class, _)| module.classes[class].name.clone())
            .collect(),
        Method::Slot(field) => {
            let tables =
                module.made_as(RefType::new(HeapType::Class(module.fields[field].class), false))?;
            let held = |&class| match module.constant_in(RefType::exact(class), field)? {
                ConstOp::Function(function) => Some(Some(module.functions[function].name.clone())),
                _ => Some(None),
            };
            let mut names: Vec<_> = match tables.iter().map(held).collect::<Option<Vec<_>>>() {
                Some(held) => held.into_iter().flatten().collect(),
                // Vtables of one class differ, so the target can be any function of the slot's type.
                None => {
                    let slot = module.member(field).declared?.heap();
                    let referable = module.functions.values().filter(|function| function.escapes);
                    let fitting = referable.filter(|function| {
                        module.is_subtype(HeapType::Signature(function.signature), slot)
                    });
                    fitting.map(|function| function.name.clone()).collect()
                }
            };
            names.sort();
            names.dedup();
            names
        }
    }))
}
