//! What Cranelift calls in place of an instruction that the processor lacks: `pshufb` without
//! SSSE3, and rounding without SSE4.1.

use cranelift_codegen::ir::LibCall;
#[cfg(target_arch = "x86_64")]
use std::arch::x86_64::__m128i;

/// The address of the call's function.
pub(super) fn address(call: LibCall) -> usize {
    macro_rules! rounding {
        ($ty:ident::$method:ident) => {{
            extern "C" fn round(x: $ty) -> $ty {
                // The sum makes a signalling NaN quiet, as the instruction does.
                if x.is_nan() { x + x } else { x.$method() }
            }
            round as *const u8
        }};
    }
    let function = match call {
        LibCall::CeilF32 => rounding!(f32::ceil),
        LibCall::CeilF64 => rounding!(f64::ceil),
        LibCall::FloorF32 => rounding!(f32::floor),
        LibCall::FloorF64 => rounding!(f64::floor),
        LibCall::TruncF32 => rounding!(f32::trunc),
        LibCall::TruncF64 => rounding!(f64::trunc),
        LibCall::NearestF32 => rounding!(f32::round_ties_even),
        LibCall::NearestF64 => rounding!(f64::round_ties_even),
        #[cfg(target_arch = "x86_64")]
        LibCall::X86Pshufb => shuffle as *const u8,
        other => unreachable!("no operation becomes a call to {other}"),
    };
    function as usize
}

#[cfg(target_arch = "x86_64")]
#[allow(improper_ctypes_definitions, reason = "System V passes it in a vector register")]
extern "C" fn shuffle(bytes: __m128i, picks: __m128i) -> __m128i {
    // SAFETY: either type is any sixteen bytes.
    unsafe {
        let [bytes, picks] = std::mem::transmute::<[__m128i; 2], [[u8; 16]; 2]>([bytes, picks]);
        let pick = |index: u8| if index < 0x80 { bytes[usize::from(index % 16)] } else { 0 };
        std::mem::transmute::<[u8; 16], __m128i>(picks.map(pick))
    }
}

#[cfg(all(test, target_arch = "x86_64"))]
mod tests {
    use super::super::install::Installer;
    use crate::codegen::cranelift::compile;
    use cranelift_codegen::cursor::{Cursor, FuncCursor};
    use cranelift_codegen::ir::{self, InstBuilder, MemFlagsData, Value, types};
    use cranelift_codegen::isa::CallConv;
    use cranelift_codegen::settings;
    use std::sync::Arc;
    use tare_runtime::{RunConfig, Store};

    /// What `operate` makes of two values of `ty`, in code for a processor with only SSE2.
    fn on_first_x86_64(
        ty: ir::Type,
        mut values: [[u8; 16]; 2],
        operate: fn(&mut FuncCursor, [Value; 2]) -> Value,
    ) -> [u8; 16] {
        let mut signature = ir::Signature::new(CallConv::SystemV);
        signature.params.push(ir::AbiParam::new(types::I64));
        let mut clif = ir::Function::with_name_signature(Default::default(), signature);
        let block = clif.dfg.make_block();
        let (list, flags) =
            (clif.dfg.append_block_param(block, types::I64), MemFlagsData::new().with_notrap());
        let mut cursor = FuncCursor::new(&mut clif);
        cursor.insert_block(block);
        let inputs = [0, 16].map(|offset| cursor.ins().load(ty, flags, list, offset));
        let result = operate(&mut cursor, inputs);
        cursor.ins().store(flags, result, list, 0);
        cursor.ins().return_(&[]);

        let isa = cranelift_native::builder_with_options(false).unwrap();
        let isa = isa.finish(settings::Flags::new(settings::builder())).unwrap();
        let module = Arc::new(tare_ir::text::parse("empty.ir", "").unwrap());
        let code = compile(&*isa, &mut cranelift_codegen::Context::new(), clif).unwrap();
        assert!(!code.relocations.is_empty(), "the instruction is replaced by a call");
        let mut store = Store::new(&RunConfig::default()).unwrap();
        let instance = store.link(module, Default::default()).unwrap();
        let mut installer = Installer::new(None, false).unwrap();
        let start = installer.install(&instance, vec![code]).unwrap()[0];
        // SAFETY: this is the signature that the code was built with.
        unsafe {
            std::mem::transmute::<usize, extern "C" fn(&mut [[u8; 16]; 2])>(start)(&mut values)
        };
        values[0]
    }

    #[test]
    fn bytes_are_shuffled_without_ssse3() {
        let picks = [15, 0, 16, 255, 1, 1, 2, 3, 128, 127, 4, 5, 6, 7, 8, 9];
        let picked = on_first_x86_64(types::I8X16, [*b"abcdefghijklmnop", picks], |at, [a, b]| {
            at.ins().swizzle(a, b)
        });
        assert_eq!(&picked, b"pa\0\0bbcd\0\0efghij");
    }

    #[test]
    fn floats_are_rounded_without_sse4() {
        let nearest = |bits: u64| {
            let values = [u128::from(bits).to_le_bytes(); 2];
            u128::from_le_bytes(on_first_x86_64(types::F64, values, |at, [x, _]| {
                at.ins().nearest(x)
            }))
        };
        assert_eq!(nearest(2.5f64.to_bits()), 2f64.to_bits().into());
        assert_eq!(nearest(0x7ff0_0000_0000_0001), 0x7ff8_0000_0000_0001);
    }
}
