//! A plan as remarks.

use super::plan::{Candidate, Plan};
use super::prune::is_restart;
use rustc_hash::FxHashSet;
use tare::ir::module::ConstOp;
use tare::ir::{HeapType, RefType};
use tare::pass::call_sites::{Call, Method};
use tare::pass::{Decision, Reason};
use tare::{Context, Remarks};

impl Plan<'_> {
    /// Remarks on each call, followed by those inside it. A later round tells only of what it inlines.
    pub fn report(&self, context: &Context, remarks: &mut Remarks, is_repeat: bool) {
        if !remarks.is_on() {
            return;
        }
        let is_news = |&index: &usize| !is_repeat || self.candidates[index].inlined.is_some();
        let direct = self.candidates.iter().filter(|it| it.call.callee.is_some());
        let guessed: FxHashSet<_> = direct.map(|it| (it.parent, it.call.site)).collect();
        let mut stack: Vec<usize> = self.own.clone().rev().filter(is_news).collect();
        while let Some(index) = stack.pop() {
            let Candidate { call, depth, reason, inlined: body, parent, .. } =
                &self.candidates[index];
            let (root, mut site, callee, depth) = (self.root, call.site, call.callee, *depth);
            let mut reason = if callee.is_none() { receivers(context, call) } else { None }
                .unwrap_or_else(|| reason.clone());
            if callee.is_none() && guessed.contains(&(*parent, site)) {
                reason = Reason::Fallback(reason.into());
            } else if let Some(parent) = parent.filter(|_| is_restart(site, callee)) {
                (site, reason) = (self.candidates[parent].call.site, Reason::RarePaths);
            }
            let method = call.method.map(|method| name_of(context, method));
            let decision = Decision::new(root, site, callee, body.is_some(), reason);
            remarks.decided(decision.at_depth(depth).through(method));
            stack.extend(body.iter().flat_map(|(_, inside)| inside.clone().rev()));
        }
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

/// What a call that is not direct has reached, or else what it can.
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
                // Tables of one class differ, so it can be whatever fits.
                None => {
                    let slot = module.declared_field(field)?.heap();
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
