//! Values as they cross between the host and a program.

use tare_ir::Type;
use tare_ir::text::{read_constant, spell_constant};

/// A typed value. Two are equal if their types and bits are, so a NaN equals itself.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Value {
    ty: Type,
    bits: u128,
}

impl Value {
    /// The value of this type with these bits. A null reference is 0.
    pub fn new(ty: Type, bits: u128) -> Value {
        Value { ty, bits: ty.truncate(bits) }
    }

    /// Reads a value as the IR spells constants: `-3`, `0xff`, `1.5`, `null`.
    pub fn parse(ty: Type, text: &str) -> Option<Value> {
        read_constant(ty, text).map(|bits| Value { ty, bits })
    }

    /// Its type.
    pub fn ty(self) -> Type {
        self.ty
    }

    /// Its bits, zero-extended.
    pub fn bits(self) -> u128 {
        self.bits
    }

    /// The low bits of a `ref` that is a value of the host, and of one that is an array.
    pub(crate) const HOST_TAG: u64 = 2;
    pub(crate) const ARRAY_TAG: u64 = 4;

    /// The `ref` that `any.convert_extern` makes of the `externref` with these bits.
    #[doc(hidden)]
    pub fn internalized(bits: u32) -> Value {
        Value::new(Type::Ref, (u64::from(bits) << 2 | Value::HOST_TAG).into())
    }

    /// What a `ref` that is not null points to: `I31`, `Struct`, `Array`, or for the host's `Any`.
    #[doc(hidden)]
    pub fn sort(self) -> Option<tare_ir::HeapType> {
        use tare_ir::HeapType::*;
        (self.ty == Type::Ref && self.bits != 0)
            .then(|| [Struct, I31, Any, I31, Array, I31, Any, I31][self.bits as usize % 8])
    }

    /// Whether the host may hand it to a program as a `ty`. It cannot make up an address.
    pub fn can_enter_as(self, ty: Type) -> bool {
        self.ty == ty && (self.bits == 0 || !matches!(ty, Type::Ref | Type::FuncRef))
    }
}

macro_rules! numbers {
    ($($rust:ident = $ty:ident, $getter:ident;)*) => {$(
        impl From<$rust> for Value {
            fn from(number: $rust) -> Value {
                let mut bytes = [0; 16];
                bytes[..size_of::<$rust>()].copy_from_slice(&number.to_le_bytes());
                Value { ty: Type::$ty, bits: u128::from_le_bytes(bytes) }
            }
        }

        impl Value {
            #[doc = concat!("The number, if it is an `", stringify!($rust), "`.")]
            pub fn $getter(self) -> Option<$rust> {
                self.bits.to_le_bytes().first_chunk().filter(|_| self.ty == Type::$ty).map(|&bytes| $rust::from_le_bytes(bytes))
            }
        }
    )*};
}

numbers! {
    i32 = I32, as_i32;
    i64 = I64, as_i64;
    f32 = F32, as_f32;
    f64 = F64, as_f64;
}

impl std::fmt::Display for Value {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match (self.as_f32(), self.as_f64()) {
            (Some(number), _) => number.fmt(f),
            (_, Some(number)) => number.fmt(f),
            _ if self.ty.is_reference() && self.bits != 0 => write!(f, "<{}>", self.ty),
            _ => f.write_str(&spell_constant(self.ty, self.bits)),
        }
    }
}

impl std::fmt::Debug for Value {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", self.ty, spell_constant(self.ty, self.bits))
    }
}
