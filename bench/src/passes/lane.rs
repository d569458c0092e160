//! Lists the compiles to weigh for one input under one variant, and records them a part at a time.
//!
//! Replay needs every graph at every step, which takes over a kilobyte for each node. So a large program
//! is divided into parts, and only one part's graphs exist at a time.

use std::collections::VecDeque;

use tare_ir::FuncId;
use tare_jit::CompileTask;

use super::recorder::{Recorder, Wanted};
use super::{FRONTEND, Input, Rows, VALIDATE};
use crate::{Error, Selection, Subject, Variant};

/// One input under one variant.
pub(super) struct Lane {
    /// Each program, with the prefix of its functions' names.
    programs: Vec<(Recorder, Subject, String)>,
    /// The work that is left: the index of its program, its size in nodes, and what it is.
    work: VecDeque<(usize, usize, Work)>,
}

enum Work {
    /// Loading the file, for this row.
    Load(&'static str),
    Baseline(FuncId),
    Optimize(CompileTask),
    /// A compile that is not weighed, but that later ones depend on.
    Skip(CompileTask),
}

impl Lane {
    pub fn new(
        input: &Input,
        variant: &Variant,
        patterns: &[String],
        wanted: &Wanted,
    ) -> Result<Lane, Error> {
        let mut lane = Lane { programs: vec![], work: VecDeque::new() };
        for (index, subject) in input.subjects.iter().enumerate() {
            let selected = Selection::new(patterns).of(&subject.module);
            let is_selected = |function: &FuncId| selected.binary_search(function).is_ok();
            let mut add = |size: u32, work| lane.work.push_back((index, size as usize, work));
            let size = |function| subject.module.functions[function].size;
            if patterns.is_empty() {
                add(0, Work::Load(if variant.recording.is_some() { VALIDATE } else { FRONTEND }));
            }
            let whole_module = || selected.iter().map(|&function| function.into()).collect();
            let tasks =
                variant.recording.as_ref().map_or_else(whole_module, |run| run.tasks.clone());
            for function in
                variant.recording.iter().flat_map(|run| run.baseline()).filter(is_selected)
            {
                add(0, Work::Baseline(function));
            }
            for task in tasks {
                if is_selected(&task.function()) {
                    add(size(task.function()).max(1), Work::Optimize(task));
                } else if task.has_feedback() {
                    add(0, Work::Skip(task));
                }
            }
            let prefix = (input.subjects.len() > 1).then(|| format!("{}: ", subject.short_name()));
            let recorder = Recorder::new(variant, subject, wanted.clone())?;
            lane.programs.push((recorder, subject.clone(), prefix.unwrap_or_default()));
        }
        Ok(lane)
    }

    /// The size of the functions that are left to optimize, before inlining.
    pub fn nodes(&self) -> usize {
        self.work.iter().map(|&(_, nodes, _)| nodes).sum()
    }

    /// Records the first of `parts` equal parts of the work that is left.
    pub fn record(&mut self, parts: usize) -> Result<Rows, Error> {
        let (share, mut taken) = (self.nodes().div_ceil(parts), 0);
        while let Some((index, nodes, work)) =
            self.work.pop_front_if(|_| taken < share || parts == 1)
        {
            let (recorder, subject, _) = &mut self.programs[index];
            match work {
                Work::Load(row) => recorder.add_loading(row, subject),
                Work::Baseline(function) => recorder.add_baseline(function),
                Work::Optimize(task) => recorder.add_task(&task)?,
                Work::Skip(task) => recorder.skip(&task)?,
            }
            taken += nodes;
        }
        let mut rows = Rows::new();
        for (recorder, _, prefix) in &mut self.programs {
            for (row, mut items) in recorder.take_rows() {
                items.iter_mut().for_each(|item| item.name.insert_str(0, prefix));
                rows.entry(row).or_default().extend(items);
            }
        }
        Ok(rows)
    }
}
