//! The types of values, of storage in objects, and of functions.

use crate::spelled;

spelled! {
    /// The type of a node's value.
    Type {
        /// No value: a store, a terminator, or a call with zero or several results.
        None = "none",
        I32 = "i32",
        I64 = "i64",
        F32 = "f32",
        F64 = "f64",
        V128 = "v128",
        /// A collected object, an `i31`, or null.
        Ref = "ref",
        FuncRef = "funcref",
        ExternRef = "externref",
    }
}

impl Type {
    /// Whether this is `i32` or `i64`.
    #[inline]
    pub fn is_int(self) -> bool {
        matches!(self, Type::I32 | Type::I64)
    }

    /// Whether this is `f32` or `f64`.
    #[inline]
    pub fn is_float(self) -> bool {
        matches!(self, Type::F32 | Type::F64)
    }

    /// Whether this is a reference of any kind. The only constant of such a type is 0, null.
    #[inline]
    pub fn is_reference(self) -> bool {
        matches!(self, Type::Ref | Type::FuncRef | Type::ExternRef)
    }

    /// Whether a value may point into the collected heap.
    #[inline]
    pub fn is_traced(self) -> bool {
        matches!(self, Type::Ref | Type::ExternRef)
    }

    /// The width of a value.
    #[inline]
    pub fn bits(self) -> u32 {
        match self {
            Type::None => 0,
            Type::I32 | Type::F32 => 32,
            Type::V128 => 128,
            _ => 64,
        }
    }

    /// Clears what lies beyond the type's width: the form in which all values are kept.
    #[inline]
    pub fn truncate(self, bits: u128) -> u128 {
        match self.bits() {
            32 => u128::from(bits as u32),
            128 => bits,
            _ => u128::from(bits as u64),
        }
    }

    /// An integer of this type, read as signed.
    #[inline]
    pub fn signed(self, bits: u128) -> i64 {
        if self.bits() == 32 { i64::from(bits as i32) } else { bits as i64 }
    }
}

impl std::fmt::Display for Type {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name())
    }
}

spelled! {
    /// How a field or an array element is stored.
    Storage {
        /// One byte, read as a zero-extended `i32`.
        U8 = "u8",
        I32 = "i32",
        I64 = "i64",
        F32 = "f32",
        F64 = "f64",
        Ref = "ref",
        /// Two bytes, read as a zero-extended `i32`.
        U16 = "u16",
        V128 = "v128",
        FuncRef = "funcref",
        ExternRef = "externref",
    }
}

impl Storage {
    /// The type of the value that is read or written.
    #[inline]
    pub fn ty(self) -> Type {
        match self {
            Storage::U8 | Storage::U16 | Storage::I32 => Type::I32,
            Storage::I64 => Type::I64,
            Storage::F32 => Type::F32,
            Storage::F64 => Type::F64,
            Storage::Ref => Type::Ref,
            Storage::V128 => Type::V128,
            Storage::FuncRef => Type::FuncRef,
            Storage::ExternRef => Type::ExternRef,
        }
    }

    /// The size, which is also the alignment, up to eight.
    #[inline]
    pub fn bytes(self) -> u32 {
        match self {
            Storage::U8 => 1,
            Storage::U16 => 2,
            _ => self.ty().bits() / 8,
        }
    }
}

/// What a function takes and gives.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Signature {
    params: Vec<Type>,
    results: Vec<Type>,
}

impl Signature {
    /// A signature from its two lists.
    pub fn new(params: impl Into<Vec<Type>>, results: impl Into<Vec<Type>>) -> Self {
        Signature { params: params.into(), results: results.into() }
    }

    /// The parameters' types.
    pub fn params(&self) -> &[Type] {
        &self.params
    }

    /// The results' types.
    pub fn results(&self) -> &[Type] {
        &self.results
    }

    /// The type of a node that calls such a function. Several results come through projections.
    pub fn call_type(&self) -> Type {
        if let [only] = self.results[..] { only } else { Type::None }
    }
}

impl std::fmt::Display for Signature {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "({})", type_list(&self.params))?;
        match self.results[..] {
            [] => Ok(()),
            [only] => write!(f, " -> {only}"),
            _ => write!(f, " -> ({})", type_list(&self.results)),
        }
    }
}

pub(crate) fn type_list(types: &[Type]) -> String {
    types.iter().map(|ty| ty.name()).collect::<Vec<_>>().join(", ")
}
