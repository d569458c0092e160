//! Attributes instruction counts. Callgrind reports a count for each address; this maps the
//! addresses back to compiled functions, their machine instructions and their source positions.

use super::Session;
use crate::codegen::CodePointers;
use crate::{Architecture, Purpose};
use std::collections::BTreeMap;
use std::ops::Range;
use tare_ir::{Location, Module, Pos, Site};
use tare_runtime::code::{CodeInfo, locate};
use tare_runtime::instance::Instance;
use tare_runtime::sys::Cost;

/// The instructions that a session's programs ran.
pub struct Counts<'a> {
    /// Each piece of generated code that ran.
    pub code: Vec<CountedCode<'a>>,
    /// The rest, under names such as `[collector]` and `[libc.so.6]`.
    pub outside: BTreeMap<String, u64>,
}

/// One piece of code, with those of its instructions that ran.
pub struct CountedCode<'a> {
    /// The module that it is of.
    pub module: &'a Module,
    /// Its function and positions.
    pub info: &'a CodeInfo,
    /// Where it is.
    pub addresses: Range<usize>,
    /// In order.
    pub instructions: Vec<CountedInstruction>,
}

/// One machine instruction.
pub struct CountedInstruction {
    /// Its distance from the start of its code.
    pub offset: u32,
    /// As in a listing, with a callee's name or a constant's value.
    pub text: String,
    /// Its kind, such as a spill, a move or a check.
    pub purpose: Purpose,
    /// How often it ran.
    pub count: u64,
}

impl Session {
    /// Attributes the counts from a run of this session to its code.
    pub fn counts(&self, costs: &[Cost]) -> Counts<'_> {
        let (mut generated, mut outside) = (BTreeMap::new(), BTreeMap::new());
        let own = std::env::current_exe().unwrap_or_default();
        for Cost { address, owner, count } in costs {
            let name = match owner {
                None if locate(self.engine.store(), *address).is_some() => {
                    *generated.entry(*address).or_default() += count;
                    continue;
                }
                Some((file, _)) if own != *file => file.rsplit('/').next().unwrap_or(file),
                Some((_, symbol)) if symbol.contains("tare_runtime::heap::") => "collector",
                _ => "runtime",
            };
            *outside.entry(format!("[{name}]")).or_default() += count;
        }
        let instances = self.engine.store().instances().iter();
        let pieces = instances
            .flat_map(|instance| instance.code().pieces().map(move |piece| (instance, piece)));
        let code = pieces.filter_map(|(instance, (addresses, info))| {
            let instructions = self.disassemble(instance, addresses, &generated);
            let (module, addresses) = (&**instance.module(), addresses.clone());
            (!instructions.is_empty()).then_some(CountedCode {
                module,
                info,
                addresses,
                instructions,
            })
        });
        Counts { code: code.collect(), outside }
    }

    fn disassemble(
        &self,
        instance: &Instance,
        addresses: &Range<usize>,
        counts: &BTreeMap<usize, u64>,
    ) -> Vec<CountedInstruction> {
        // SAFETY: installed code is readable for as long as its engine lives.
        let code =
            unsafe { std::slice::from_raw_parts(addresses.start as *const u8, addresses.len()) };
        let offsets = Vec::from_iter(
            counts.range(addresses.clone()).map(|(address, _)| address - addresses.start),
        );
        let pointers = CodePointers::of(instance.placement());
        let executed =
            Architecture::HOST.disassembler().executed(code, &offsets, instance.module(), pointers);
        let counted = executed.into_iter().zip(offsets).map(|(mut it, offset)| {
            if let Some(distance) = it.callee {
                let target =
                    locate(self.engine.store(), addresses.start.wrapping_add_signed(distance));
                let name =
                    target.map_or("a stub", |at| function_name(at.instance.module(), at.info));
                it.text = format!("{} {name}", it.text.split(' ').next().unwrap_or_default());
            }
            CountedInstruction {
                offset: offset as u32,
                text: it.text,
                purpose: it.purpose,
                count: counts[&(addresses.start + offset)],
            }
        });
        counted.collect()
    }
}

fn function_name<'a>(module: &'a Module, info: &CodeInfo) -> &'a str {
    info.function.map_or("[runtime]", |function| &module.functions[function].name)
}

impl<'a> CountedCode<'a> {
    /// The function that it was compiled for.
    pub fn name(&self) -> &'a str {
        function_name(self.module, self.info)
    }

    /// The sum of its instructions' counts.
    pub fn total(&self) -> u64 {
        self.instructions.iter().map(|instruction| instruction.count).sum()
    }

    /// An instruction's position, and its site followed by each call that it was inlined at.
    pub fn origin(&self, instruction: &CountedInstruction) -> (Pos, Vec<Site>) {
        (self.info.pos(instruction.offset), self.info.sites(instruction.offset).collect())
    }
}

impl Counts<'_> {
    /// The name of the garbage collector's instructions in [`outside`](Self::outside).
    pub const COLLECTOR: &'static str = "[collector]";

    /// The counts by inline stack. A stack runs from the source function of the instruction out to
    /// the compiled function.
    pub fn traces(&self) -> Vec<(Vec<Location>, u64)> {
        let mut traces = Vec::new();
        for code in &self.code {
            let mut by_position = BTreeMap::new();
            for instruction in &code.instructions {
                let pos = code.info.pos(instruction.offset);
                by_position.entry(pos).or_insert((instruction.offset, 0)).1 += instruction.count;
            }
            for (offset, count) in by_position.into_values() {
                let mut trace: Vec<_> =
                    code.info.sites(offset).flat_map(|site| code.module.locations(site)).collect();
                trace.extend(trace.is_empty().then(|| Location::outside(code.name())));
                traces.push((Location::mark_inlined(trace, false), count));
            }
        }
        traces.extend(
            self.outside.iter().map(|(name, &count)| (vec![Location::outside(name)], count)),
        );
        traces
    }

    /// The counts by the source function of each instruction, whether or not that was inlined.
    pub fn by_function(&self) -> BTreeMap<String, u64> {
        let mut functions = BTreeMap::new();
        for (trace, count) in self.traces() {
            *functions.entry(trace[0].function().into()).or_default() += count;
        }
        functions
    }
}
