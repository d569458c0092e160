//! The lattice of reference types, ordered by subtyping.

use tare::ir::{HeapType, Module, RefType, Type};

/// The type that only null has.
pub(super) fn null(ty: Type) -> RefType {
    let heap = match ty {
        Type::FuncRef => HeapType::NoFunc,
        Type::ExternRef => HeapType::NoExtern,
        _ => HeapType::None,
    };
    RefType::new(heap, true)
}

pub(super) fn unknown(ty: Type) -> RefType {
    RefType::all_of(ty).expect("it is a reference")
}

/// The least common supertype.
pub(super) fn join(module: &Module, a: RefType, b: RefType) -> RefType {
    let is_nullable = a.is_nullable() || b.is_nullable();
    let holds = |above: RefType, below: RefType| {
        below.heap().is_bottom() || module.is_within(below.non_null(), above)
    };
    let ancestors =
        a.heap().ancestors(|ty| module.parent(ty)).map(|heap| RefType::new(heap, false));
    let common =
        [a, b].into_iter().chain(ancestors).find(|&above| holds(above, a) && holds(above, b));
    common.unwrap_or(unknown(a.ty())).with_null(is_nullable)
}

/// A type that contains the intersection of the two.
pub(super) fn meet(module: &Module, known: RefType, proven: RefType) -> RefType {
    let narrower = if module.is_within(known.non_null(), proven) { known } else { proven };
    sharpen(module, narrower.with_null(known.is_nullable() && proven.is_nullable()))
}

/// Makes a type exact if the program instantiates only one class of that type.
pub(super) fn sharpen(module: &Module, ty: RefType) -> RefType {
    match module.made_as(ty) {
        Some(&[only]) => RefType::exact(only).with_null(ty.is_nullable()),
        _ => ty,
    }
}

/// The result of testing a value of type `known` for `target`, if it is the same for all such
/// values.
pub(super) fn passes(module: &Module, known: RefType, target: RefType) -> Option<bool> {
    if module.is_within(known, target) {
        return Some(true);
    }
    let (own, wanted) = (known.heap(), target.heap());
    // Two imported tags may be one.
    let may_be_same = matches!((own, wanted), (HeapType::Class(a), HeapType::Class(b)) if module.is_exactly(a, b).is_none());
    let may_be_below = |below: RefType, above: RefType| {
        module.is_within(below.non_null(), above)
            || above.is_exact() && below.heap() == above.heap()
    };
    let is_apart = own.is_bottom()
        || wanted.is_bottom()
        || module.made_as(target) == Some(&[])
        || !own.is_top()
            && !may_be_same
            && !may_be_below(known, target)
            && !may_be_below(target, known);
    (is_apart && !(known.is_nullable() && target.is_nullable())).then_some(false)
}
