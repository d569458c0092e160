//! Functions: their declarations, their names, and who calls them.

use super::{Bytecode, ConstOp, DebugInfo, FunctionName, ImportName, Item, LoopId};
use crate::{FuncId, Graph, Module, PrimaryMap, SigId, spelled};

/// What a module knows about a function without building its graph.
#[derive(Debug)]
pub struct Function {
    /// The name, which is unique in a finished module: functions that share one become
    /// `name@INDEX`.
    pub name: FunctionName,
    /// What it takes and gives.
    pub signature: SigId,
    /// Where its code is.
    pub kind: FunctionKind,
    /// What its source says about inlining it.
    pub hint: Option<InlineHint>,
    /// Whether it is a `#[bench]` function.
    pub bench: bool,
    /// A rough count of its nodes.
    pub size: u32,
    /// The function that each of its direct calls names.
    pub callees: Vec<FuncId>,
    /// The number of direct calls that name it.
    pub callers: u32,
    /// Whether an export, a table, a reference or a trait can reach it.
    pub escapes: bool,
    /// For a body from a dump, the last step of the pipeline that it has been through.
    pub resume_after: Option<String>,
}

impl Function {
    /// A function about which nothing else is known yet.
    pub fn new(name: impl Into<String>, signature: SigId, kind: FunctionKind) -> Function {
        Function {
            name: name.into().into(),
            signature,
            kind,
            hint: None,
            bench: false,
            size: 0,
            callees: Vec::new(),
            callers: 0,
            escapes: false,
            resume_after: None,
        }
    }

    /// The name without the `@INDEX` that makes it unique.
    pub fn bare_name(&self) -> &str {
        let twin = self.name.rsplit_once('@').filter(|(_, index)| index.parse::<u32>().is_ok());
        twin.map_or(&self.name, |(name, _)| name)
    }
}

/// Where a function's code is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FunctionKind {
    /// In this module.
    Defined,
    /// In the host or another instance.
    Import(ImportName),
    /// In a C library, under this symbol.
    Native(String),
    /// Left out of an `.ir` file. Calling it traps.
    Absent,
}

spelled! {
    /// An `#[inline]` attribute.
    InlineHint {
        /// Plain `#[inline]`.
        Hint = "hint", Always = "always", Never = "never",
    }
}

/// Builds the graphs of a module's defined functions. The input was checked when it was loaded, so
/// this cannot fail, and it gives the same graph every time.
pub trait BodySource: Send + Sync {
    /// Builds a new graph of `function`.
    fn build(&self, module: &Module, function: FuncId) -> Graph;

    /// The offset at which a function is written, or 0 if that is not known.
    fn start(&self, _: FuncId) -> u32 {
        0
    }

    /// The [digest](Module::digest) of the file, if the front end makes it only on request.
    fn digest(&self) -> Option<u64> {
        None
    }

    /// The debug information that the module's producer left in it.
    fn debug_info(&self) -> Option<&dyn DebugInfo> {
        None
    }

    /// Whether bodies come as bytecode at all.
    fn has_bytecode(&self) -> bool {
        false
    }

    /// The body as bytecode, if it can be written so.
    fn bytecode(&self, _: &Module, _: FuncId) -> Option<Bytecode> {
        None
    }

    /// Builds an entry for on-stack replacement. The graph starts at the given loop, with the
    /// bytecode's locals and operands as parameters. It returns to baseline code at the listed
    /// loops, which are sorted.
    fn build_osr(&self, _: &Module, _: FuncId, _: LoopId, _: &[LoopId]) -> Option<Graph> {
        None
    }
}

/// Graphs made ahead of time, one slot for each function.
impl BodySource for PrimaryMap<FuncId, Option<Graph>> {
    fn build(&self, _: &Module, function: FuncId) -> Graph {
        self[function].clone().expect("a defined function has a graph")
    }
}

pub(super) fn count_callers(module: &mut Module) {
    for caller in module.functions.keys() {
        for index in 0..module.functions[caller].callees.len() {
            let callee = module.functions[caller].callees[index];
            module.functions[callee].callers += 1;
        }
    }
    for &(_, item) in &module.exports {
        match item {
            Item::Function(function) => module.functions[function].escapes = true,
            Item::Table(table) => module.tables[table].written = true,
            _ => {}
        }
    }
    module.tables.values_mut().for_each(|table| table.written |= table.import.is_some());
    let referenced: Vec<_> = module
        .const_ops()
        .filter_map(|op| if let ConstOp::Function(id) = *op { Some(id) } else { None })
        .collect();
    let implementers =
        module.methods.values().flat_map(|method| &method.implementers).map(|&(_, id)| id);
    for id in referenced.into_iter().chain(implementers).chain(module.start) {
        module.functions[id].escapes = true;
    }
}
