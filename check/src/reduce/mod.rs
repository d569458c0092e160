//! Shrinking an input for as long as it still shows a fault.
//!
//! Each language offers rounds of edits to its text: `brackets` for `.tare` and WebAssembly, `graphs` and
//! `declarations` for the IR. The search tries them in halving groups, as delta debugging does, until a whole
//! sweep finds nothing. `isolate` makes a first small test out of a failing run.

mod brackets;
mod declarations;
mod graphs;
mod isolate;

pub use isolate::{Failing, isolate};

use rustc_hash::{FxBuildHasher, FxHashSet};
use std::hash::BuildHasher;
use std::ops::Range;

/// Tells whether a candidate still shows the fault. Each one that does is the best so far. An error
/// ends the search.
pub type Judge<'a, E> = &'a mut dyn FnMut(&[u8]) -> Result<bool, E>;

#[derive(Clone, Copy, PartialEq)]
enum Format {
    Tare,
    Wat,
    Wasm,
    Ir,
}

/// Edits that can be made in any combination.
struct Round {
    edits: usize,
    apply: Box<Apply>,
}

/// Gives the text with those edits that are marked.
type Apply = dyn FnMut(&[bool]) -> String;

impl Round {
    /// Each edit replaces a range of `text`. They are in order, and do not overlap.
    fn of_ranges(text: &str, edits: Vec<(Range<usize>, String)>) -> Round {
        let text = text.to_string();
        Round {
            edits: edits.len(),
            apply: Box::new(move |chosen| {
                let (mut edited, mut next) = (String::new(), 0);
                for ((range, new), _) in
                    edits.iter().zip(chosen).filter(|(_, is_chosen)| **is_chosen)
                {
                    edited.extend([&text[next..range.start], new]);
                    next = range.end;
                }
                edited + &text[next..]
            }),
        }
    }
}

struct Search<'a, E> {
    name: &'a str,
    format: Format,
    judge: Judge<'a, E>,
    best: String,
    size: (usize, usize),
    tried: FxHashSet<u64>,
    /// The steps that a file test's calls may take before the candidate is thought endless.
    fuel: u64,
}

/// Shrinks the file `name`, which loads, and shows the fault. The judge sees only candidates that load too.
pub fn reduce<E>(name: &str, bytes: &[u8], judge: Judge<E>) -> Result<(), E> {
    let text = String::from_utf8_lossy(bytes);
    let format = match wat::Detect::from_bytes(bytes) {
        wat::Detect::WasmBinary => Format::Wasm,
        wat::Detect::WasmText => Format::Wat,
        _ if tare_ir::text::parse(name, &text).is_ok() => Format::Ir,
        _ => Format::Tare,
    };
    let mut search = Search {
        name,
        format,
        judge,
        best: text.to_string(),
        size: (usize::MAX, 0),
        tried: FxHashSet::default(),
        fuel: crate::file_test::FUEL,
    };
    // Folded and with names, any expression or item can go without renumbering the others.
    let is_folded = matches!(format, Format::Wasm | Format::Wat)
        && brackets::folded(bytes).map_or(Ok(false), |text| search.offer(text))?;
    if !is_folded {
        let Some((_, size)) = search.measure(&text).filter(|_| format != Format::Wasm) else {
            return Ok(());
        };
        search.size = size;
    }
    loop {
        let before = search.size;
        match format {
            Format::Ir => {
                search.sweep(declarations::round)?;
                search.sweep(graphs::round)?;
            }
            _ => {
                search.sweep(|text, index| brackets::round(text, format != Format::Tare, index))?
            }
        }
        if search.size == before {
            return Ok(());
        }
    }
}

impl<E> Search<'_, E> {
    fn sweep(&mut self, rounds: impl Fn(&str, usize) -> Option<Round>) -> Result<(), E> {
        for index in 0.. {
            let Some(mut round) = rounds(&self.best, index) else { break };
            let (mut chosen, mut group) = (vec![false; round.edits], round.edits);
            while group > 0 {
                let left: Vec<_> = (0..round.edits).filter(|&edit| !chosen[edit]).collect();
                for edits in left.chunks(group) {
                    edits.iter().for_each(|&edit| chosen[edit] = true);
                    if !self.offer((round.apply)(&chosen))? {
                        edits.iter().for_each(|&edit| chosen[edit] = false);
                    }
                }
                // Single edits of a large input are left until coarser ones have made it small.
                let is_fine = left.len() / group > MAX_GROUPS;
                group = if group == 1 || is_fine { 0 } else { group.div_ceil(2) };
            }
        }
        Ok(())
    }

    fn offer(&mut self, text: String) -> Result<bool, E> {
        if !self.tried.insert(FxBuildHasher.hash_one(&text)) {
            return Ok(false);
        }
        let Some((bytes, size)) = self.measure(&text).filter(|&(_, size)| size < self.size) else {
            return Ok(false);
        };
        let is_accepted = (self.judge)(&bytes)?;
        if is_accepted {
            (self.best, self.size) = (text, size);
        }
        Ok(is_accepted)
    }

    /// The candidate's file and its size, if it is worth judging.
    fn measure(&mut self, text: &str) -> Option<(Vec<u8>, (usize, usize))> {
        let bytes =
            if self.format == Format::Wasm { wat::parse_str(text).ok()? } else { text.into() };
        let module = tare_front::load_on_this_thread(self.name, &bytes).ok()?.module;
        if self.format != Format::Ir {
            return Some((bytes, (0, text.len())));
        }
        let plan = graphs::plan(&module, text)?;
        if !plan.is_empty() {
            let (_, steps) =
                crate::file_test::unoptimized(&module, &plan, self.fuel, |_| ()).ok()?;
            self.fuel = self.fuel.min(4 * steps + 10_000);
        }
        Some((bytes, (weight(&module), text.len())))
    }
}

/// A round ends once it has tried over so many groups of one size.
const MAX_GROUPS: usize = 256;

/// A constant and a parameter weigh less than what they replace.
fn weight(module: &tare_ir::Module) -> usize {
    let of_function = |function| {
        let graph = module.build(function);
        let weigh = |node| {
            if matches!(graph.op(node), tare_ir::Op::Const | tare_ir::Op::Param) { 1 } else { 3 }
        };
        graph.nodes_inputs_first().into_iter().map(weigh).sum::<usize>()
    };
    module.defined_functions().map(of_function).sum()
}
