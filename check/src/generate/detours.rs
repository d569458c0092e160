//! Making wasm-smith's bodies run. It puts `br`, `return` and `unreachable` anywhere, so most of
//! its code is dead, and most of the rest recurses until the fuel is gone.
//!
//! It writes on after each of them as if control fell through, so a body nearly always stays valid
//! when they become conditional. The conditions read the fuel, which no optimizer knows.

use fastrand::Rng;
use wasm_encoder::{
    AbstractHeapType, BlockType, CodeSection, HeapType, InstructionSink, Module, RawSection,
};
use wasmparser::{
    FrameKind, FuncValidator, FunctionBody, Operator, Parser, Payload, Result, ValType,
    ValidPayload, Validator, ValidatorResources, WasmModuleResources,
};

/// The module with most exits taken only sometimes, and with functions that return when the fuel
/// is gone.
pub(super) fn add_detours(bytes: &[u8], fuel: u32, rng: &mut Rng) -> Result<Vec<u8>> {
    let (mut validator, mut module) = (Validator::new(), Module::new());
    let (mut code, mut bodies) = (CodeSection::new(), 0);
    for payload in Parser::new(0).parse_all(bytes) {
        let payload = payload?;
        if let ValidPayload::Func(function, body) = validator.payload(&payload)? {
            let mut function = function.into_validator(Default::default());
            code.raw(&rewrite(&mut function, &body, fuel, rng)?);
            if code.len() == bodies {
                module.section(&code);
            }
        } else if let Payload::CodeSectionStart { count, .. } = payload {
            bodies = count;
        } else if let Some((id, range)) = payload.as_section() {
            module.section(&RawSection {
                id,
                data: &bytes[range.start as usize..range.end as usize],
            });
        }
    }
    Ok(module.finish())
}

fn rewrite(
    function: &mut FuncValidator<ValidatorResources>,
    body: &FunctionBody,
    fuel: u32,
    rng: &mut Rng,
) -> Result<Vec<u8>> {
    let mut reader = body.get_binary_reader();
    function.read_locals(&mut reader)?;
    let between = |start, end| {
        &body.as_bytes()[(start - body.range().start) as usize..(end - body.range().start) as usize]
    };
    let mut out = between(body.range().start, reader.original_position()).to_vec();
    let resources = function.resources().clone();
    let ty = resources.type_id_of_function(function.index()).expect("it is this function's");
    let results = resources.sub_type_at_id(ty).unwrap_func().results();

    let (mut operators, mut is_guarded) = (body.get_operators_reader()?, false);
    while !operators.eof() {
        let (operator, start) = operators.read_with_offset()?;
        let (mut sink, keep) = (InstructionSink::new(&mut out), rng.u8(..10) == 0);
        match operator {
            // Only the checks of the fuel have this shape often.
            Operator::Unreachable if is_guarded && results.iter().all(ValType::is_defaultable) => {
                results.iter().for_each(|&ty| zero(&mut sink, &resources, ty));
                sink.return_();
            }
            Operator::Unreachable if !is_guarded => {
                let sink = sink.global_get(fuel).i32_const(rng.i32(10..60)).i32_rem_u().i32_eqz();
                sink.if_(BlockType::Empty).unreachable().end();
            }
            Operator::Br { .. } | Operator::Return if !keep => {
                let depth = match operator {
                    Operator::Br { relative_depth } => relative_depth,
                    _ => function.control_stack_height() - 1,
                };
                let target = function.get_control_frame(depth as usize).expect("it is valid");
                sink.global_get(fuel).i32_const(rng.i32(2..8)).i32_rem_u();
                if target.kind != FrameKind::Loop {
                    sink.i32_eqz();
                }
                sink.br_if(depth);
                let (operands, _) =
                    operator.operator_arity(&function.visitor(start)).expect("it is valid");
                for _ in 0..operands {
                    sink.drop();
                }
            }
            Operator::ReturnCall { function_index } if rng.u8(..4) > 0 => {
                _ = sink.call(function_index)
            }
            _ => out.extend(between(start, operators.original_position())),
        }
        function.op(start, &operator)?;
        is_guarded = matches!(operator, Operator::If { .. });
    }
    Ok(out)
}

fn zero(sink: &mut InstructionSink, resources: &ValidatorResources, ty: ValType) {
    match ty {
        ValType::I32 => sink.i32_const(0),
        ValType::I64 => sink.i64_const(0),
        ValType::F32 => sink.f32_const(0.0.into()),
        ValType::F64 => sink.f64_const(0.0.into()),
        ValType::V128 => sink.v128_const(0),
        ValType::Ref(ty) => {
            let ty = match resources.top_type(&ty.heap_type()) {
                wasmparser::HeapType::FUNC => AbstractHeapType::NoFunc,
                wasmparser::HeapType::EXTERN => AbstractHeapType::NoExtern,
                wasmparser::HeapType::Abstract {
                    ty: wasmparser::AbstractHeapType::Exn, ..
                } => AbstractHeapType::NoExn,
                _ => AbstractHeapType::None,
            };
            sink.ref_null(HeapType::Abstract { shared: false, ty })
        }
    };
}
