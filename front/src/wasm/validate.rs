//! Validates function bodies with wasmparser, and explains its errors.
//!
//! The same pass over each body collects the facts that optimization needs before any graph is
//! built: the function's size, its callees, and what it allocates and writes. Bodies can be checked
//! in parallel.

use super::allocations::Allocations;
use super::types::Indices;
use super::{Bodies, operators};
use crate::LoadError;
use rayon::prelude::*;
use tare_ir::module::InputKind;
use tare_ir::{EntityRef, FuncId, Module, TableId};
use wasmparser::{
    BinaryReader, BinaryReaderError, FrameStack, FuncToValidate, FuncValidator,
    FuncValidatorAllocations, FunctionBody, Operator, Parser, Result, Validator,
    ValidatorResources, WasmFeatures,
};

pub(super) const FEATURES: WasmFeatures =
    WasmFeatures::WASM3.union(WasmFeatures::LEGACY_EXCEPTIONS).union(WasmFeatures::WIDE_ARITHMETIC);

pub(super) type Unchecked<'a> = Vec<(FuncToValidate<ValidatorResources>, FunctionBody<'a>)>;
pub(super) type Scanned = Vec<Result<(FuncId, Facts)>>;

/// Validates the bodies, and gives their facts. Following the operand stack doubles the time, so that is
/// done only if the module's declarations are given, as they must be if it has objects.
pub(super) fn bodies(
    threads: Threads,
    unchecked: Unchecked,
    declared: Option<(&Module, &Indices)>,
) -> Scanned {
    let check = |spare: &mut FuncValidatorAllocations,
                 (function, body): (FuncToValidate<_>, FunctionBody)| {
        let mut validator = function.into_validator(std::mem::take(spare));
        let facts = scan(&mut validator, &body, declared)
            .map(|facts| (FuncId::from_u32(validator.index()), facts));
        *spare = validator.into_allocations();
        facts
    };
    // Collected whole, so that the error reported is always the first in the file.
    match threads {
        Threads::All => {
            // Sizes vary so much that a thread must be able to take over a few bodies from another.
            unchecked.into_par_iter().with_max_len(64).map_init(Default::default, check).collect()
        }
        Threads::This => {
            let mut spare = Default::default();
            unchecked.into_iter().map(|body| check(&mut spare, body)).collect()
        }
    }
}

/// Records the bodies' facts in `module`, or gives the first error.
pub(super) fn note(scanned: Scanned, module: &mut Module) -> Result<()> {
    if module.has_objects() {
        module.note_scanned();
    }
    for result in scanned {
        let (id, facts) = result?;
        facts.written.iter().for_each(|&table| module.tables[table].written = true);
        module.has_exceptions |= facts.has_exceptions;
        module.has_switches |= facts.has_switches;
        module.makes_unboxed |= facts.makes_unboxed;
        facts.allocations.note_in(module);
        (module.functions[id].size, module.functions[id].callees) = (facts.size, facts.callees);
    }
    if module.kind == InputKind::Plain && module.has_exceptions {
        module.kind = InputKind::Linear;
    }
    Ok(())
}

#[derive(Default)]
pub(super) struct Facts {
    size: u32,
    callees: Vec<FuncId>,
    written: Vec<TableId>,
    has_exceptions: bool,
    has_switches: bool,
    makes_unboxed: bool,
    allocations: Allocations,
}

const CALL: u8 = 0x10;

/// Block, loop, end, drop and the locals make no node.
#[inline(always)]
fn makes_node(opcode: u8) -> bool {
    !matches!(opcode, 0x02 | 0x03 | 0x0b | 0x1a | 0x20..=0x22)
}

fn scan(
    validator: &mut FuncValidator<ValidatorResources>,
    body: &FunctionBody,
    declared: Option<(&Module, &Indices)>,
) -> Result<Facts> {
    let (mut reader, mut facts) = (body.get_binary_reader(), Facts::default());
    validator.read_locals(&mut reader)?;
    let (bytes, start) = (body.as_bytes(), body.range().start);
    let rest = |at: usize| BinaryReader::new_features(&bytes[at..], start + at as u64, FEATURES);
    let (mut at, mut size) = ((reader.original_position() - start) as usize, 0);
    while let Some(&opcode) = bytes.get(at) {
        size += u32::from(makes_node(opcode));
        let (first, mut visitor) = (at, validator.visitor(start + at as u64));
        if declared.is_none()
            && visitor.current_frame().is_some()
            && let Some(checked) = operators::visit_common(bytes, &mut at, &mut visitor)
        {
            checked?;
            if opcode == CALL {
                facts.callees.extend(operators::callee_at(bytes, first).map(FuncId::from_bits));
            }
        } else {
            drop(visitor);
            at += scan_operator(validator, (opcode, rest(at)), declared, &mut facts)?;
        }
    }
    rest(at).finish_expression(&validator.visitor(start + at as u64))?;
    Ok(Facts { size, ..facts })
}

/// Validates any one operator, and gives its length.
#[inline(never)]
fn scan_operator(
    validator: &mut FuncValidator<ValidatorResources>,
    (opcode, mut reader): (u8, BinaryReader),
    declared: Option<(&Module, &Indices)>,
    facts: &mut Facts,
) -> Result<usize> {
    let offset = reader.original_position();
    // Decoding every operator twice would double the time, so the opcode picks the few that matter.
    match opcode {
        CALL | 0x12 | 0x26 | 0xfb | 0xfc => {
            facts.note(&reader.peek_operator(&validator.visitor(offset))?)
        }
        // br_table
        0x0e => facts.has_switches = true,
        // try, throw_ref and try_table need no tag.
        0x06 | 0x0a | 0x1f => facts.has_exceptions = true,
        _ => {}
    }
    let Some(declared) = declared else {
        reader.visit_operator(&mut validator.visitor(offset))??;
        return Ok(reader.current_position());
    };
    let operator = reader.peek_operator(&validator.visitor(offset))?;
    let before =
        (validator.operand_stack_height(), operator.operator_arity(&validator.visitor(offset)));
    reader.visit_operator(&mut validator.visitor(offset))??;
    facts.allocations.follow(declared, &operator, before, validator);
    Ok(reader.current_position())
}

impl Facts {
    fn note(&mut self, operator: &Operator) {
        use Operator::*;
        match *operator {
            Call { function_index } | ReturnCall { function_index } => {
                self.callees.push(FuncId::from_bits(function_index))
            }
            RefI31 | AnyConvertExtern => self.makes_unboxed = true,
            TableSet { table }
            | TableGrow { table }
            | TableFill { table }
            | TableInit { table, .. }
            | TableCopy { dst_table: table, .. } => {
                // An index this large is about to be refused.
                self.written.push(TableId::new(table.min(u8::MAX.into()) as usize));
            }
            _ => {}
        }
    }
}

/// Says where the error is in the user's terms, and names the proposals that are at fault, if any.
/// An error is in a function only if all the sections were read.
pub(super) fn explain(
    error: &BinaryReaderError,
    module: &Module,
    bodies: &Bodies,
    is_read: bool,
) -> LoadError {
    let offset = error.offset() as usize;
    let holds = |id: &FuncId| bodies.ranges[*id].start < offset && offset <= bodies.ranges[*id].end;
    let function = module.functions.keys().find(|id| is_read && holds(id));
    let place = match (&module.source, function) {
        (None, _) => format!(": at byte {offset:#x}"),
        (Some(source), Some(id)) if !bodies.spans[id].is_empty() => {
            let reader = bodies.reader(id).get_operators_reader().into_iter();
            let operators = reader.flat_map(|it| it.into_iter_with_offsets()).map_while(Result::ok);
            let index = operators.take_while(|&(_, start)| start < error.offset()).count();
            let (line, column) =
                source.line_column(bodies.spans[id][index.min(bodies.spans[id].len() - 1)]);
            format!(":{line}:{column}")
        }
        _ => String::new(),
    };
    let inside = function
        .map(|id| format!(", in function `{}`", module.functions[id].name))
        .unwrap_or_default();
    let cause = match &needed_proposals(&bodies.image.bytes)[..] {
        _ if Parser::is_component(&bodies.image.bytes) => super::component::REFUSAL.into(),
        [] if error.message().starts_with("unexpected end-of-file") && function.is_none() => {
            "the file ends too early; is it truncated?".into()
        }
        [] => error.message().into(),
        names => format!(
            "the WebAssembly proposal `{}` is not supported ({})",
            names.join("`, `"),
            error.message()
        ),
    };
    LoadError::new(&module.name, &(place + &inside.escape_debug().to_string()), &cause)
}

/// The unsupported proposals that would make the module valid; none if nothing would.
fn needed_proposals(bytes: &[u8]) -> Vec<String> {
    let is_valid = |features| Validator::new_with_features(features).validate_all(bytes).is_ok();
    let mut needed = WasmFeatures::all();
    if !is_valid(needed) {
        return Vec::new();
    }
    // Later proposals imply earlier ones, so they are the first to be dropped.
    for (_, proposal) in
        WasmFeatures::all().difference(FEATURES).iter_names().collect::<Vec<_>>().into_iter().rev()
    {
        if is_valid(needed.difference(proposal)) {
            needed.remove(proposal);
        }
    }
    let names = needed.difference(FEATURES).iter_names();
    names.map(|(name, _)| name.to_lowercase().replace('_', "-")).collect()
}

/// Where function bodies are validated.
#[derive(Clone, Copy, PartialEq)]
pub enum Threads {
    /// In parallel, on rayon's thread pool.
    All,
    /// On the calling thread.
    This,
}
