//! The language's types.

use rustc_hash::FxHashMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Unit,
    /// Of an expression that never finishes, such as `return`.
    Never,
    Bool,
    Int(Int),
    Float(Float),
    Str,
    /// By its index among the program's structs.
    Struct(usize),
    /// By its index among the program's traits.
    Dyn(usize),
    Array(Inner),
    Option(Inner),
    /// `&[T]`, or if it may be written `&mut [T]`: a run of an array's elements.
    Slice(Inner, bool),
    /// `*const T` or `*mut T`, an address in C's memory. `c_void` is `()`.
    Pointer(Inner, bool),
    /// `extern "C" fn(..)`, by its index in [`Types`].
    Callback(usize),

    // These exist only while checking.
    /// Of integer literals that are still waiting for a type.
    AnyInt,
    /// Of float literals that are still waiting for a type.
    AnyFloat,
    /// Of a `None` that is still waiting for a type.
    AnyOption,
    /// Of something already reported; it fits everywhere, so that one mistake gives one error.
    Error,
}

impl Type {
    pub const I64: Self = Self::Int(Int::I64);
    pub const U8: Self = Self::Int(Int::U8);

    /// The types that have a name in every program. As in Rust, a program's own type may shadow one.
    pub const BUILT_IN: [(&str, Self); 11] = [
        ("bool", Self::Bool),
        ("u8", Self::U8),
        ("u16", Self::Int(Int::U16)),
        ("i32", Self::Int(Int::I32)),
        ("u32", Self::Int(Int::U32)),
        ("i64", Self::I64),
        ("u64", Self::Int(Int::U64)),
        ("f32", Self::Float(Float::F32)),
        ("f64", Self::Float(Float::F64)),
        ("str", Self::Str),
        ("String", Self::Str),
    ];

    pub fn built_in(name: &str) -> Option<Self> {
        Self::BUILT_IN.iter().find(|row| row.0 == name).map(|row| row.1)
    }

    /// For an integer that is held in a wider one, its greatest value.
    pub fn narrow_max(self) -> Option<i64> {
        match self {
            Self::Int(int) if int.bits() < 32 => Some(int.max() as i64),
            _ => None,
        }
    }

    /// Whether C passes it in one register.
    pub fn is_scalar(self) -> bool {
        self.is_number() || matches!(self, Self::Bool | Self::Pointer(..) | Self::Callback(_))
    }

    pub fn is_sequence(self) -> bool {
        matches!(self, Self::Str | Self::Array(_) | Self::Slice(..))
    }

    pub fn is_integer(self) -> bool {
        matches!(self, Self::Int(_) | Self::AnyInt)
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::Float(_) | Self::AnyFloat)
    }

    pub fn is_number(self) -> bool {
        self.is_integer() || self.is_float()
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Self::Int(int) if int.is_signed())
    }

    /// Whether a value is an object, which an `Option` can hold.
    pub fn is_object(self) -> bool {
        self.is_sequence() || matches!(self, Self::Struct(_) | Self::Dyn(_))
    }

    pub fn is_reference(self) -> bool {
        self.is_object() || matches!(self, Self::Option(_) | Self::AnyOption)
    }

    pub fn is_open(self) -> bool {
        matches!(self, Self::AnyInt | Self::AnyFloat | Self::AnyOption)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Int {
    U8,
    U16,
    I32,
    U32,
    I64,
    U64,
}

impl Int {
    pub fn named(name: &str) -> Option<Self> {
        if let Some(Type::Int(int)) = Type::built_in(name) { Some(int) } else { None }
    }

    pub fn bits(self) -> u32 {
        match self {
            Self::U8 => 8,
            Self::U16 => 16,
            Self::I32 | Self::U32 => 32,
            Self::I64 | Self::U64 => 64,
        }
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Self::I32 | Self::I64)
    }

    pub fn min(self) -> i128 {
        if self.is_signed() { -(1 << (self.bits() - 1)) } else { 0 }
    }

    pub fn max(self) -> i128 {
        self.min() + (1 << self.bits()) - 1
    }

    /// The value of this type that has the low bits of `value`.
    pub fn wrap(self, value: i128) -> i128 {
        value.wrapping_sub(self.min()).rem_euclid(1 << self.bits()) + self.min()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Float {
    F32,
    F64,
}

impl Float {
    pub fn named(name: &str) -> Option<Self> {
        if let Some(Type::Float(float)) = Type::built_in(name) { Some(float) } else { None }
    }
}

/// The `T` of `[T]` or `Option<T>`, kept in [`Types`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Inner(usize);

/// What a [`Type`] refers to: inner types, and the names of structs and traits.
#[derive(Default)]
pub struct Types {
    inner: Vec<Type>,
    known: FxHashMap<Type, Inner>,
    /// The name of each callback type.
    callbacks: Vec<String>,
    known_callbacks: FxHashMap<Vec<Type>, usize>,
    pub struct_names: Vec<String>,
    pub trait_names: Vec<String>,
}

impl Types {
    pub fn intern(&mut self, ty: Type) -> Inner {
        *self.known.entry(ty).or_insert_with(|| {
            self.inner.push(ty);
            Inner(self.inner.len() - 1)
        })
    }

    /// The types that arrays, slices, options and pointers hold.
    pub fn inner_types(&self) -> &[Type] {
        &self.inner
    }

    pub fn callback(&mut self, params: &[Type], result: Type) -> Type {
        let names: Vec<_> = params.iter().map(|&param| self.name(param)).collect();
        let arrow =
            if result == Type::Unit { String::new() } else { format!(" -> {}", self.name(result)) };
        Type::Callback(*self.known_callbacks.entry([params, &[result]].concat()).or_insert_with(
            || {
                self.callbacks.push(format!("extern \"C\" fn({}){arrow}", names.join(", ")));
                self.callbacks.len() - 1
            },
        ))
    }

    pub fn inner(&self, inner: Inner) -> Type {
        self.inner[inner.0]
    }

    /// The type of `sequence[i]`.
    pub fn element(&self, sequence: Type) -> Option<Type> {
        match sequence {
            Type::Array(element) | Type::Slice(element, _) => Some(self.inner(element)),
            Type::Str => Some(Type::U8),
            _ => None,
        }
    }

    /// The type as a program writes it.
    pub fn name(&self, mut ty: Type) -> String {
        let (mut name, mut closers) = (String::new(), Vec::new());
        loop {
            let (open, inner, close) = match ty {
                Type::Array(inner) => ("[", inner, "]"),
                Type::Option(inner) => ("Option<", inner, ">"),
                Type::Slice(inner, is_mut) => (if is_mut { "&mut [" } else { "&[" }, inner, "]"),
                Type::Pointer(inner, is_mut) => {
                    (if is_mut { "*mut " } else { "*const " }, inner, "")
                }
                _ => break,
            };
            name.push_str(open);
            closers.push(close);
            ty = self.inner(inner);
        }
        name.push_str(if matches!(ty, Type::Dyn(_)) { "dyn " } else { "" });
        name.push_str(match ty {
            Type::Unit if !closers.is_empty() => "c_void",
            Type::Unit => "()",
            Type::Callback(index) => &self.callbacks[index],
            Type::Never => "!",
            Type::Struct(index) => &self.struct_names[index],
            Type::Dyn(index) => &self.trait_names[index],
            Type::AnyInt => "{integer}",
            Type::AnyFloat => "{float}",
            Type::AnyOption => "Option<_>",
            _ => Type::BUILT_IN.iter().find(|row| row.1 == ty).map_or("_", |row| row.0),
        });
        name.extend(closers.into_iter().rev());
        name
    }
}
