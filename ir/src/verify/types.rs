//! The types of each operation's inputs and result.

use crate::types::type_list;
use crate::*;
use Type::{I32, I64, Ref, V128};
use smallvec::{SmallVec, smallvec};

type Types = SmallVec<[Type; 4]>;

pub(super) fn check(graph: &Graph, module: &Module, node: Node) -> Result<(), String> {
    let found: Types = graph.inputs(node).map(|input| graph.ty(input)).collect();
    let ty = graph.ty(node);
    let describe = |inputs: &[Type], result: Type| format!("({}) -> {result}", type_list(inputs));
    let own = || describe(&found, ty);
    match expected(graph, module, node, &found) {
        Some((inputs, result)) if inputs == found && result == ty => Ok(()),
        Some((inputs, ty)) => Err(format!("expected {}, found {}", describe(&inputs, ty), own())),
        None => Err(format!("it names something undeclared, or has no form for {}", own())),
    }
}

/// The input types and the result type that the node should have. For a polymorphic operation, they
/// are chosen to match the node. Returns `None` if there is no such instance, or an id is
/// undeclared.
fn expected(graph: &Graph, module: &Module, node: Node, found: &[Type]) -> Option<(Types, Type)> {
    let (op, ty) = (graph.op(node), graph.ty(node));
    let first = found.first().copied().unwrap_or(Type::None);
    let uniform = |is_unary: bool| form(&[ty, ty][usize::from(is_unary)..], ty);
    let is_value = ty != Type::None;
    match op {
        Op::Const if is_value && (!ty.is_reference() || graph.bits(node) == Some(0)) => {
            form(&[], ty)
        }
        Op::Param if is_value => form(&[], ty),
        Op::Select if is_value => form(&[I32, ty, ty], ty),
        Op::BlackBox if is_value => form(&[ty], ty),
        Op::Hide if is_value && !ty.is_reference() => form(&[ty], ty),
        Op::Int(op) if ty.is_int() && (op != IntOp::Extend32 || ty == I64) => {
            uniform(op.is_unary())
        }
        Op::Divide(_) if ty.is_int() => uniform(false),
        Op::Float(op) if ty.is_float() => uniform(op.is_unary()),
        Op::Compare(cond) if first.is_int() || first.is_reference() && cond <= Cond::Ne => {
            form(&[first, first], I32)
        }
        Op::FloatCompare(_) if first.is_float() => form(&[first, first], I32),
        Op::Convert(conversion) if conversion.accepts(first, ty) => form(&[first], ty),
        Op::Vector(vector) => vector_form(graph, node, vector),
        Op::Builtin(builtin) => form(builtin.signature().0, builtin.signature().1),
        Op::Tally => form(&[I32], Type::None),
        Op::TallyReached => form(&[I32, Type::FuncRef, Ref], Type::None),
        Op::Miss if matches!(first, I32 | Type::FuncRef) => form(&[first, Ref], Type::None),
        Op::Count(_, function) if module.functions.is_valid(function) => form(&[], Type::None),
        Op::Track(event) => {
            let address = module.main_memory().map_or(I32, |memory| module.memories[memory].index);
            form(&event.inputs(address), Type::None)
        }

        Op::Call(callee, mode) => call_form(graph, module, callee, mode),
        Op::Project(index) => {
            let call = graph.op(graph.inputs(node).next()?);
            form(&[Type::None], *call.call_signature(module)?.results().get(index as usize)?)
        }
        Op::Caught if graph.op(graph.inputs(node).next()?).is_try() => form(&[first], Ref),
        Op::Throw => form(&[Ref], Type::None),
        Op::HandBack(_) if graph.is_osr() => form(found, Type::None),
        Op::Unwrap if ty.is_reference() => form(&[ty], ty),
        Op::Jump | Op::Trap(_) => form(&[], Type::None),
        Op::Branch | Op::Switch | Op::Guard(_) => form(&[I32], Type::None),
        Op::Return => form(module.signature(graph.function()).results(), Type::None),
        _ => memory_form(module, op, ty, found)
            .or_else(|| table_form(module, op))
            .or_else(|| object_form(module, op)),
    }
}

fn form(inputs: &[Type], result: Type) -> Option<(Types, Type)> {
    Some((Types::from_slice(inputs), result))
}

fn call_form(
    graph: &Graph,
    module: &Module,
    callee: Callee,
    mode: CallMode,
) -> Option<(Types, Type)> {
    let signature = module.signatures.get(callee.signature(module)?)?;
    let mut inputs = Types::from_slice(signature.params());
    match callee {
        Callee::Indirect(table, _) => {
            module.tables.get(table).filter(|table| table.ty == Type::FuncRef)?;
            inputs.push(I32);
        }
        Callee::Ref(_) => inputs.push(Type::FuncRef),
        Callee::Virtual(_) if mode == CallMode::Tail => return None,
        Callee::Direct(_) | Callee::Virtual(_) => {}
    }
    if mode != CallMode::Tail {
        return Some((inputs, signature.call_type()));
    }
    (signature.results() == module.signature(graph.function()).results())
        .then_some((inputs, Type::None))
}

fn vector_form(graph: &Graph, node: Node, op: VectorOp) -> Option<(Types, Type)> {
    if op.kind() == VectorKind::Shuffle {
        let lanes = graph.bits(graph.inputs(node).nth(2)?)?;
        lanes.to_le_bytes().iter().all(|&lane| lane < 32).then_some(())?;
    }
    let scalar = op.shape().scalar();
    Some(match op.form() {
        VectorForm::Unary => (smallvec![V128], V128),
        VectorForm::Binary => (smallvec![V128; 2], V128),
        VectorForm::Ternary => (smallvec![V128; 3], V128),
        VectorForm::Shift => (smallvec![V128, I32], V128),
        VectorForm::Test => (smallvec![V128], I32),
        VectorForm::Splat => (smallvec![scalar], V128),
        VectorForm::Extract => (smallvec![V128], scalar),
        VectorForm::Replace => (smallvec![V128, scalar], V128),
    })
}

fn memory_form(module: &Module, op: Op, ty: Type, found: &[Type]) -> Option<(Types, Type)> {
    let moves = |access: Access, ty: Type| match access {
        Access::Whole => ty != Type::None && !ty.is_reference(),
        _ => ty.is_int() && access.bytes(ty) * 8 < ty.bits(),
    };
    let value = if let [_, value] = *found { value } else { Type::None };
    let index = |memory| module.memories.get(memory).map(|memory: &module::Memory| memory.index);
    match op {
        Op::GlobalGet(id) => form(&[], module.globals.get(id)?.ty),
        Op::GlobalSet(id) if module.globals.get(id)?.mutable => {
            form(&[module.globals[id].ty], Type::None)
        }
        Op::DataDrop(data) if module.data.is_valid(data) => form(&[], Type::None),
        Op::DataLen(data) if module.data.is_valid(data) => form(&[], I64),
        Op::Load(memory, access, _) if moves(access, ty) => form(&[index(memory)?], ty),
        Op::Store(memory, access, _) if moves(access, value) && !access.is_signed() => {
            form(&[index(memory)?, value], Type::None)
        }
        Op::MemorySize(memory) => form(&[], index(memory)?),
        Op::MemoryGrow(memory) => form(&[index(memory)?], index(memory)?),
        Op::MemoryCopy(to, from) => {
            form(&[index(to)?, index(from)?, index(to)?.min(index(from)?)], Type::None)
        }
        Op::MemoryFill(memory) => form(&[index(memory)?, I32, index(memory)?], Type::None),
        Op::MemoryInit(memory, data) if module.data.is_valid(data) => {
            form(&[index(memory)?, I32, I32], Type::None)
        }
        _ => None,
    }
}

fn table_form(module: &Module, op: Op) -> Option<(Types, Type)> {
    let entry = |table| module.tables.get(table).map(|table: &module::Table| table.ty);
    match op {
        Op::FuncRef(function) if module.functions.is_valid(function) => form(&[], Type::FuncRef),
        Op::TableGet(table) => form(&[I32], entry(table)?),
        Op::TableSet(table) => form(&[I32, entry(table)?], Type::None),
        Op::TableSize(table) if module.tables.is_valid(table) => form(&[], I32),
        Op::TableGrow(table) => form(&[entry(table)?, I32], I32),
        Op::TableFill(table) => form(&[I32, entry(table)?, I32], Type::None),
        Op::TableCopy(to, from) if entry(to)? == entry(from)? => form(&[I32; 3], Type::None),
        Op::TableInit(to, from) if entry(to)? == module.elements.get(from)?.ty => {
            form(&[I32; 3], Type::None)
        }
        Op::ElemLen(elements) if module.elements.is_valid(elements) => form(&[], I64),
        Op::ElemDrop(elements) if module.elements.is_valid(elements) => form(&[], Type::None),
        _ => None,
    }
}

fn object_form(module: &Module, op: Op) -> Option<(Types, Type)> {
    let field_type =
        |field| module.fields.get(field).map(|field: &module::Field| field.storage.ty());
    let known = |target: RefType| match target.heap() {
        HeapType::Class(class) => module.classes.get(class).map(|_| Ref),
        HeapType::Signature(signature) => module.signatures.get(signature).map(|_| Type::FuncRef),
        _ => Some(target.ty()),
    };
    Some(match op {
        Op::New(class) if module.classes.is_valid(class) && module.element(class).is_none() => {
            (module.storages(class).map(Storage::ty).collect(), Ref)
        }

        Op::Text(text) if module.texts.is_valid(text) => (smallvec![], Ref),
        Op::NewArray(class)
            if module.classes.is_valid(class) && module.element(class).is_some() =>
        {
            (smallvec![I64], Ref)
        }
        Op::Static(object) if module.statics.is_valid(object) => (smallvec![], Ref),
        Op::Test(target) => (smallvec![known(target)?], I32),
        Op::Cast(target) | Op::Refine(target) => (smallvec![known(target)?], target.ty()),
        Op::I31 => (smallvec![I32], Ref),
        Op::I31Value => (smallvec![Ref], I32),
        Op::ArrayFill(storage) => (smallvec![Ref, I64, storage.ty(), I64], Type::None),
        Op::ArrayCopy(_) => (smallvec![Ref, I64, Ref, I64, I64], Type::None),
        Op::ArrayFromData(storage, data)
            if module.data.is_valid(data) && !storage.ty().is_reference() =>
        {
            (smallvec![Ref, I64, I64, I64], Type::None)
        }
        Op::ArrayFromElem(storage, from) if module.elements.get(from)?.ty == storage.ty() => {
            (smallvec![Ref, I64, I64, I64], Type::None)
        }

        Op::GetField(field) => (smallvec![Ref], field_type(field)?),
        Op::SetField(field) => (smallvec![Ref, field_type(field)?], Type::None),
        Op::ArrayLen => (smallvec![Ref], I64),
        Op::BoundsCheck => (smallvec![I64, I64], Type::None),
        Op::GetElement(storage) => (smallvec![Ref, I64], storage.ty()),
        Op::SetElement(storage) | Op::InitElement(storage) => {
            (smallvec![Ref, I64, storage.ty()], Type::None)
        }
        _ => return None,
    })
}
