//! Single words of the text form: immediates, names, strings and constants.

use crate::{FuncId, Module, Type};
use rustc_hash::FxHashMap;

/// Functions by their spelling.
pub(crate) type FunctionNames = FxHashMap<String, FuncId>;

/// Something that is written as one word.
pub(crate) trait Word: Sized {
    /// What an operation means if the word is left out, where it may be.
    const IMPLIED: Option<Self> = None;
    fn spell(self, module: &Module) -> String;
    fn read(word: &str, names: &FunctionNames) -> Option<Self>;
}

impl Word for u32 {
    fn spell(self, _: &Module) -> String {
        self.to_string()
    }

    fn read(word: &str, _: &FunctionNames) -> Option<u32> {
        read_unsigned(word)?.try_into().ok()
    }
}

impl Word for u64 {
    fn spell(self, _: &Module) -> String {
        self.to_string()
    }

    fn read(word: &str, _: &FunctionNames) -> Option<u64> {
        read_unsigned(word)?.try_into().ok()
    }
}

impl Word for FuncId {
    fn spell(self, module: &Module) -> String {
        let name = &module.functions[self].name;
        let is_plain = !name.is_empty()
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.:@".contains(&byte));
        if is_plain { format!("${name}") } else { format!("${}", quote(name)) }
    }

    fn read(word: &str, names: &FunctionNames) -> Option<FuncId> {
        names.get(&read_name(word)?).copied()
    }
}

/// The name in `$name` or `$"name"`.
pub(super) fn read_name(word: &str) -> Option<String> {
    let name = word.strip_prefix('$')?;
    if name.starts_with('"') { String::from_utf8(unquote(name)?).ok() } else { Some(name.into()) }
}

/// A string of any bytes, in printable ASCII.
pub(super) fn quote(bytes: impl AsRef<[u8]>) -> String {
    format!("\"{}\"", bytes.as_ref().escape_ascii())
}

pub(super) fn unquote(word: &str) -> Option<Vec<u8>> {
    let mut rest = word.strip_prefix('"')?.strip_suffix('"')?.as_bytes();
    let mut bytes = Vec::with_capacity(rest.len());
    while let Some(&byte) = rest.split_off_first() {
        bytes.push(match byte {
            b'\\' => match *rest.split_off_first()? {
                b'n' => b'\n',
                b'r' => b'\r',
                b't' => b'\t',
                b'x' => u8::from_str_radix(str::from_utf8(rest.split_off(..2)?).ok()?, 16).ok()?,
                escaped @ (b'\\' | b'"' | b'\'') => escaped,
                _ => return None,
            },
            plain => plain,
        });
    }
    Some(bytes)
}

/// A constant as the text form has it. A NaN keeps its bits, as in `nan.0x7fc00000`.
pub fn spell_constant(ty: Type, bits: u128) -> String {
    match ty {
        Type::I32 | Type::I64 => ty.signed(bits).to_string(),
        Type::F32 if !f32::from_bits(bits as u32).is_nan() => {
            format!("{:?}", f32::from_bits(bits as u32))
        }
        Type::F64 if !f64::from_bits(bits as u64).is_nan() => {
            format!("{:?}", f64::from_bits(bits as u64))
        }
        Type::F32 | Type::F64 => format!("nan.{bits:#x}"),
        Type::V128 => format!("{bits:#034x}"),
        _ if bits == 0 => "null".into(),
        _ => format!("{bits:#x}"),
    }
}

/// The bits of a constant. An integer may be written signed or unsigned, in decimal or `0x` form.
pub fn read_constant(ty: Type, word: &str) -> Option<u128> {
    let fitting = |bits: u128| (ty.truncate(bits) == bits).then_some(bits);
    match ty {
        Type::I32 | Type::I64 => match word.strip_prefix('-') {
            Some(digits) => read_unsigned(digits)
                .filter(|&size| size <= 1 << (ty.bits() - 1))
                .map(|size| ty.truncate(size.wrapping_neg())),
            None => fitting(read_unsigned(word)?),
        },
        Type::F32 | Type::F64 if word.starts_with("nan.") => fitting(read_unsigned(&word[4..])?),
        Type::F32 => word.parse::<f32>().ok().map(|value| value.to_bits().into()),
        Type::F64 => word.parse::<f64>().ok().map(|value| value.to_bits().into()),
        Type::V128 => read_unsigned(word),
        Type::None => None,
        _ => (word == "null").then_some(0),
    }
}

fn read_unsigned(word: &str) -> Option<u128> {
    match word.strip_prefix("0x") {
        Some(digits) => u128::from_str_radix(digits, 16).ok(),
        None => word.parse().ok(),
    }
}

/// A function's name as the text form has it.
pub fn spell_function(module: &crate::Module, function: crate::FuncId) -> String {
    function.spell(module)
}
