//! Builds a profile from the probes' counters, the stack samples and the way that the run ended.

use super::{Kind, ProfileArgs, instructions};
use anyhow::Result;
use tare_ir::{Location, Site};
use tare_jit::{Counts, Session};
use tare_report::{
    FieldProfile, Measure, ObjectProfile, Profile, SiteProfile, StackProfile, TopObject,
};
use tare_runtime::Stop;
use tare_runtime::instance::Instance;
use tare_runtime::profile::{Accesses, ObjectCounts, ObjectTally, Samples, SiteTally};

impl ProfileArgs {
    pub(super) fn collect(
        &self,
        session: &Session,
        samples: Option<Samples>,
        counts: Option<&Counts>,
        stop: Option<&Stop>,
    ) -> Result<Profile> {
        let (instance, mut profile) = (session.instance(), Profile::default());
        if let Some(samples) = samples {
            let stacks = samples.stacks.iter().map(|(stack, &count)| (&stack[..], count));
            profile.stack = Some(StackProfile::new(stacks, samples.elapsed.as_secs_f64()));
            profile.set_traces(Measure::Samples, samples.traces);
        }
        if let Some(counts) = counts {
            profile.instructions = Some(instructions::profile(session, counts)?);
            profile.set_traces(Measure::Instructions, counts.traces());
        }
        let functions = instance.function_counts().map_or(Vec::new(), |counts| counts.functions);
        if self.has(Kind::Executed) {
            profile.set_executed(&functions);
            session.engine.coverage(session.id).inspect(|coverage| profile.set_coverage(coverage));
        }
        if self.has(Kind::Calls) {
            profile.set_calls(&functions);
            let entered =
                function_starts(instance).into_iter().map(|(start, count)| (vec![start], count));
            profile.set_traces(Measure::Calls, entered.collect());
        }
        if let Some(objects) = self.has(Kind::Objects).then(|| instance.object_counts()).flatten() {
            let by = |count: fn(&SiteTally) -> u64| {
                let sites = objects.sites.iter().filter(|it| it.objects > 0);
                sites.map(|it| (it.frames.clone(), count(it))).collect()
            };
            profile.set_traces(Measure::Objects, by(|site| site.objects));
            profile.set_traces(Measure::Reads, by(|site| site.accesses.reads));
            profile.set_traces(Measure::Writes, by(|site| site.accesses.writes));
            if instance.module().source.is_some() {
                // The name of a site in the module's own text has a line, but no file.
                let named =
                    |it: &SiteTally| Some((it.site.clone(), it.frames.first()?.to_string()));
                profile.site_labels = objects.sites.iter().filter_map(named).collect();
            }
            profile.objects = Some(object_profile(objects));
        }
        match stop {
            None | Some(Stop::Exit(_)) => {}
            Some(Stop::Trap(trap)) => {
                let frames = trap.frames().iter().map(|frame| frame.location().clone()).collect();
                profile.set_trap(trap.to_string().lines().next().unwrap_or_default(), frames);
            }
            Some(from_outside) => profile.incomplete = Some(from_outside.to_string()),
        }
        profile.find_lines(instance.module());
        Ok(profile)
    }
}

/// Where each function begins, and its count.
pub fn function_starts(instance: &Instance) -> Vec<(Location, u64)> {
    let (module, counts) =
        (instance.module(), instance.function_counts().map_or(Vec::new(), |it| it.functions));
    let start =
        |(function, (_, count))| Some((module.locations(Site::new(function, 0)).pop()?, count));
    module.defined_functions().zip(counts).filter_map(start).collect()
}

fn object_profile(counts: ObjectCounts) -> ObjectProfile {
    let object = |&ObjectTally { id, site, accesses: Accesses { reads, writes }, .. }| {
        let SiteTally { site, type_name, .. } = &counts.sites[site];
        TopObject { id, type_name: type_name.clone(), site: site.clone(), reads, writes }
    };
    let top = counts.busiest.iter().map(object).collect();
    let site = |SiteTally { site, type_name, objects, accesses, fields, .. }| {
        let field = |(name, Accesses { reads, writes })| (name, FieldProfile { reads, writes });
        let Accesses { reads, writes } = accesses;
        let fields = Vec::into_iter(fields).map(field).collect();
        SiteProfile { site, type_name, objects, reads, writes, fields }
    };
    ObjectProfile::new(
        counts.sites.into_iter().filter(|it| it.objects > 0).map(site).collect(),
        top,
    )
}
