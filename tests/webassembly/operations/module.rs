//! A module with a function for each case. The function's parameters choose its operands among the
//! edge values, and it gives the results and a digest of each object that it was given.

use std::collections::HashSet;
use wasm_encoder::reencode::{self, Reencode};
use wasmparser::{
    FuncValidator, Operator, ValType, ValidPayload, ValidatorResources, WasmFeatures,
};

/// The edge values of each type.
pub const EDGES: usize = 10;
/// Type `n` is an array of storage `n`, and the type after those a struct with a field of each.
pub const STORAGES: [&str; 10] =
    ["i8", "i16", "i32", "i64", "f32", "f64", "v128", "anyref", "funcref", "externref"];
const FEATURES: WasmFeatures = WasmFeatures::WASM3.union(WasmFeatures::WIDE_ARITHMETIC);

#[derive(Clone, Debug)]
pub struct Case {
    operator: Operator<'static>,
    /// Indices into [`operand_types`].
    operands: Vec<usize>,
    results: Vec<ValType>,
    /// The edge value of the last operand, if that is written as a constant.
    constant: Option<usize>,
}

impl Case {
    pub fn name(&self) -> String {
        format!("{:?}", self.operator).split(' ').next().unwrap().into()
    }

    pub fn arity(&self) -> usize {
        self.operands.len() - usize::from(self.constant.is_some())
    }
}

/// Each type that an operand can have, with expressions for its edge values. Wider types come first.
fn operand_types() -> Vec<(String, Vec<String>)> {
    let constants = |ty: &str, values: &str| {
        (ty.to_string(), Vec::from_iter(values.split(',').map(|it| format!("({ty}.const {it})"))))
    };
    let references = |ty: &str, values: &[&str]| {
        (ty.to_string(), values.iter().cycle().take(EDGES).map(|it| it.to_string()).collect())
    };
    let object = "(call $edge10 (i32.const 0))";
    let (small, negative) = ("(ref.i31 (i32.const 5))", "(ref.i31 (i32.const -1))");
    let mut types = vec![
        constants("i32", "1,2,0,8,-1,32,65528,65535,0x7fffffff,0x80000000"),
        constants("i64", "1,2,0,8,-1,64,65528,0x100000080,0x7fffffffffffffff,0x8000000000000000"),
        constants("f32", "1.5,-2.5,0,-0,nan,inf,-inf,0x1p31,0x1p63,0x1p-149"),
        constants("f64", "1.5,-2.5,0,-0,nan,inf,-0x1p31,0x1p32,0x1p64,0x1p-1074"),
        constants(
            "v128",
            "i8x16 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16,i8x16 -128 127 -1 0 1 -128 127 64 31 16 15 -2 -128 -128 9 0,\
             i64x2 0 0,i64x2 -1 -1,i16x8 -32768 32767 -1 0 255 256 -32768 -129,i32x4 0x80000000 0x7fffffff -1 65536,\
             i64x2 0x8000000000000000 0x7fffffffffffffff,f32x4 -0 nan 0x1p31 -2.5,f64x2 -0x1p40 nan,f64x2 2.5 -0",
        ),
        references(
            "anyref",
            &[
                object,
                small,
                "(ref.null any)",
                "(call $edge11 (i32.const 0))",
                "(global.get $fixed)",
            ],
        ),
        references("funcref", &["(ref.func 0)", "(ref.func 1)", "(ref.null func)"]),
        references(
            "externref",
            &[
                &format!("(extern.convert_any {object})"),
                &format!("(extern.convert_any {small})"),
                "(ref.null extern)",
            ],
        ),
        references("eqref", &["(global.get $fixed)", small, "(ref.null eq)", object, negative]),
        references("i31ref", &[small, negative, "(ref.null i31)"]),
    ];
    let fields =
        |first: usize| -> String { (0..STORAGES.len()).map(|it| element(it, first)).collect() };
    let [one, two] = [0, 1].map(|first| format!("(struct.new $all {})", fields(first)));
    types.push(references("(ref null $all)", &[&one, &two, "(ref.null none)"]));
    for storage in 0..STORAGES.len() {
        let array = |len: usize, first: usize| {
            let elements: String =
                (first..first + len).map(|edge| element(storage, edge)).collect();
            format!("(array.new_fixed {storage} {len} {elements})")
        };
        let values = [&array(9, 0), &array(4, 3), &array(3, 7), &array(0, 0), "(ref.null none)"];
        types.push(references(&format!("(ref null {storage})"), &values));
    }
    types
}

/// An edge value for a field or an element. References are kept to those that hold no others.
fn element(storage: usize, edge: usize) -> String {
    match STORAGES[storage] {
        "anyref" => format!("(call $edge9 (i32.const {edge}))"),
        "externref" => format!("(extern.convert_any (call $edge9 (i32.const {edge})))"),
        _ => format!("(call $edge{} (i32.const {edge}))", storage.saturating_sub(2)),
    }
}

/// An `i64` that stands for a value, which is evaluated once.
fn digest(ty: &str, value: &str) -> String {
    match ty {
        "i8" | "i16" | "i32" => format!("(i64.extend_i32_u {value})"),
        "i64" => value.into(),
        "f32" => format!("(i64.extend_i32_u (i32.reinterpret_f32 {value}))"),
        "f64" => format!("(i64.reinterpret_f64 {value})"),
        "v128" => format!("(call $vector {value})"),
        "funcref" => format!("(i64.extend_i32_u (ref.test (ref $first) {value}))"),
        "externref" => format!("(call $object (any.convert_extern {value}))"),
        _ => format!("(call $object {value})"),
    }
}

/// All but the cases' own functions.
fn prelude() -> String {
    let (mut text, mut object) = (String::new(), String::new());
    let mix = |part: String| {
        format!("(local.set $sum (i64.add (i64.mul (local.get $sum) (i64.const 31)) {part}))")
    };
    let (mut fields, mut each_field, mut globals) = (String::new(), String::new(), String::new());
    for (index, storage) in STORAGES.into_iter().enumerate() {
        text += &format!("(type (array (mut {storage})))");
        fields += &format!("(field (mut {storage}))");
        let (get, ty) = if index < 2 { ("get_u", "i32") } else { ("get", storage) };
        globals += &match ty {
            "v128" => "(global (mut v128) (v128.const i64x2 1 2))".into(),
            _ if ty.ends_with("ref") => {
                format!("(global (mut {ty}) (ref.null {}))", &ty[..ty.len() - 3])
            }
            _ => format!("(global (mut {ty}) ({ty}.const 7))"),
        };
        let own = "(ref.cast (ref $all) (local.get 0))";
        each_field += &mix(digest(storage, &format!("(struct.{get} $all {index} {own})")));
        let array = format!("(ref.cast (ref {index}) (local.get 0))");
        object += &format!(
            "(if (ref.test (ref {index}) (local.get 0)) (then (local.set $sum (i64.extend_i32_u (array.len {array})))
               (loop (if (i32.and (i32.lt_u (local.get $at) (i32.const 12)) (i32.lt_u (local.get $at) (array.len {array})))
                 (then {} (local.set $at (i32.add (local.get $at) (i32.const 1))) (br 1))))))",
            mix(digest(storage, &format!("(array.{get} {index} {array} (local.get $at))")))
        );
    }
    text += &format!(
        r#"(type $all (struct {fields})) (type $cell (struct (field i32))) (type $first (func (param i32) (result i32)))
        {globals} (global $fixed (ref $cell) (struct.new $cell (i32.const 3)))
        (memory 1 3) (memory i64 1 3) (data "some bytes: \ff\80\7f\00\c0\ff, enough for several vectors to start at several places")
        (data (memory 0) (i32.const 0) "\01\82\03\84\05\86\07\88\09\8a\0b\8c\0d\8e\0f\90\11\92\13\94\15\96\17\98")
        (data (memory 1) (i64.const 8) "\f1\72\f3\74\f5\76\f7\78\f9\7a\fb\7c\fd\7e\ff\60\e1\62\e3\64\e5\66\e7\68")
        (table 9 20 funcref) (table i64 9 20 anyref) (table 9 20 externref)
        (elem funcref (ref.func 0) (ref.func 1) (ref.null func) (ref.func 0))
        (elem anyref (ref.i31 (i32.const 1)) (ref.null any) (global.get $fixed) (ref.i31 (i32.const 2)))
        (elem externref (extern.convert_any (ref.i31 (i32.const 1))) (ref.null extern) (ref.null extern))"#
    );
    for (index, (ty, values)) in operand_types().into_iter().enumerate() {
        let is = |edge| format!("(i32.eq (local.get 0) (i32.const {edge}))");
        let choices = values
            .iter()
            .enumerate()
            .map(|(edge, it)| format!("(if {} (then (return {it})))", is(edge)));
        text += &format!(
            "(func $edge{index} (param i32) (result {ty}) {} unreachable)",
            String::from_iter(choices)
        );
    }
    text + &format!(
        "(func $vector (param v128) (result i64)
           (i64.add (i64x2.extract_lane 0 (local.get 0)) (i64.mul (i64x2.extract_lane 1 (local.get 0)) (i64.const 31))))
         (func $gives_the_module_a_data_count (data.drop 1))
         (func $object (param anyref) (result i64) (local $sum i64) (local $at i32)
           (if (ref.is_null (local.get 0)) (then (return (i64.const -1))))
           (if (ref.test (ref i31) (local.get 0)) (then (return (i64.extend_i32_u (i31.get_u (ref.cast i31ref (local.get 0)))))))
           (if (ref.test (ref $all) (local.get 0)) (then {each_field}))
           {object} (local.get $sum))"
    )
}

/// A validator in unreachable code, where an operator takes any operands that are not given. Its
/// locals have the operand types.
fn validator() -> FuncValidator<ValidatorResources> {
    let params: String = operand_types().iter().map(|(ty, _)| format!(" {ty}")).collect();
    let bytes = wat::parse_str(format!("(module {} (func (param{params})))", prelude())).unwrap();
    let (mut module, mut last) = (wasmparser::Validator::new_with_features(FEATURES), None);
    for payload in wasmparser::Parser::new(0).parse_all(&bytes) {
        if let ValidPayload::Func(function, _) = module.payload(&payload.unwrap()).unwrap() {
            last = Some(function);
        }
    }
    let mut validator = last.unwrap().into_validator(Default::default());
    validator.op(0, &Operator::Unreachable).unwrap();
    validator
}

/// Finds each operator's types by asking the validator, from the last operand back.
pub fn cases() -> Vec<Case> {
    let (validator, mut cases, mut accesses) = (validator(), Vec::new(), HashSet::new());
    for operator in super::operators::all() {
        let apply = |operands: &[usize]| {
            let mut trial = validator.clone();
            let gets = operands.iter().map(|&ty| Operator::LocalGet { local_index: ty as u32 });
            gets.chain([operator.clone()]).try_for_each(|it| trial.op(0, &it)).ok().map(|()| trial)
        };
        // Of one access, the greatest alignment that is valid will do.
        let shown = format!("{operator:?}");
        let access = shown.split(", ").filter(|part| !part.contains("align")).collect::<String>();
        let Some(done) = apply(&[]) else { continue };
        if shown.contains("memarg")
            && !accesses.insert((shown.split(' ').next().map(String::from), access))
        {
            continue;
        }
        let (arity, _) = operator.operator_arity(&done.clone().visitor(0)).unwrap();
        let mut forms = vec![Vec::new()];
        for _ in 0..arity {
            let longer = |form: &Vec<usize>| {
                let all =
                    (0..validator.len_locals() as usize).map(|ty| [&[ty], &form[..]].concat());
                let mut valid: Vec<_> = all.filter(|form| apply(form).is_some()).collect();
                // `anyref` and `eqref` stand for the types below them.
                valid.truncate(
                    valid.iter().position(|it| it[0] >= 5).map_or(usize::MAX, |at| at + 3),
                );
                valid.retain(|it| it[0] < 8 || apply(&[&[5], &form[..]].concat()).is_none());
                if valid.first().is_some_and(|it| it[0] == 8) {
                    valid.truncate(1);
                }
                valid
            };
            forms = forms.iter().flat_map(longer).collect();
        }
        for operands in forms {
            let done = apply(&operands).unwrap();
            let depths = (0..done.operand_stack_height() as usize).rev();
            let results =
                depths.map(|depth| done.get_operand_type(depth).unwrap().unwrap()).collect();
            let case = Case { operator: operator.clone(), operands, results, constant: None };
            // An integer constant has instructions of its own.
            let has_constants =
                matches!(case.operands[..], [.., 0 | 1]) && !shown.contains("Atomic");
            let constants = [1, 4, 9].into_iter().filter(|_| has_constants);
            cases.extend(constants.map(|edge| Case { constant: Some(edge), ..case.clone() }));
            cases.push(case);
        }
    }
    cases
}

fn function(case: &Case, types: &[(String, Vec<String>)]) -> String {
    let (mut locals, mut pushes, mut results, mut gives) =
        <(String, String, String, String)>::default();
    let mut give = |ty: &str, local: String| {
        let is_number = STORAGES[..7].contains(&ty);
        results += &format!(" {}", if is_number { ty } else { "i64" });
        gives += &if is_number { local } else { digest(ty, &local) };
    };
    let mut pops = String::new();
    for (index, result) in case.results.iter().enumerate() {
        let ty = match result.to_string() {
            ty if !result.is_reference_type() => ty,
            ty if ty.contains("func") || case.name() == "RefFunc" => "funcref".into(),
            ty if ty.contains("extern") => "externref".into(),
            _ => "anyref".into(),
        };
        locals += &format!("(local $result{index} {ty})");
        pops = format!("(local.set $result{index}) {pops}");
        give(&ty, format!("(local.get $result{index})"));
    }
    let mut sets = String::new();
    for (index, &ty) in case.operands.iter().enumerate().take(case.arity()) {
        locals += &format!("(local $operand{index} {})", types[ty].0);
        sets += &format!("(local.set $operand{index} (call $edge{ty} (local.get {index})))");
        pushes += &format!("(local.get $operand{index})");
        if ty >= 10 {
            give("anyref", format!("(local.get $operand{index})"));
        }
    }
    pushes.extend(case.constant.map(|edge| &*types[case.operands[case.arity()]].1[edge]));
    let params = " i32".repeat(case.arity());
    format!(
        "(func (param{params}) (result{results}) {locals} {sets} {pushes} nop {pops} {gives})\n"
    )
}

/// The cases are the last functions. The text has a `nop` where each one's operator goes.
pub fn encode(cases: &[Case]) -> Vec<u8> {
    struct Filler<'a>(std::slice::Iter<'a, Case>);
    impl Reencode for Filler<'_> {
        type Error = std::convert::Infallible;

        fn instruction<'a>(
            &mut self,
            operator: Operator<'a>,
        ) -> Result<wasm_encoder::Instruction<'a>, reencode::Error> {
            let is_gap = operator == Operator::Nop;
            let operator = if is_gap { self.0.next().unwrap().operator.clone() } else { operator };
            reencode::utils::instruction(self, operator)
        }
    }
    let types = operand_types();
    let functions: String = cases.iter().map(|case| function(case, &types)).collect();
    let bytes = wat::parse_str(format!("(module {} {functions})", prelude())).unwrap();
    let mut module = wasm_encoder::Module::new();
    Filler(cases.iter())
        .parse_core_module(&mut module, wasmparser::Parser::new(0), &bytes)
        .unwrap();
    module.finish()
}
