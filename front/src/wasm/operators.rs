//! Decodes the commonest operators straight into a visitor.
//!
//! wasmparser's own decoder is one function for some 600 operators, too large for the visitor or the
//! reading of numbers to be inlined into it. This one has the few dozen that make up nearly all code, in
//! their usual encodings. It leaves everything else to wasmparser, and so every malformed operator too.

use wasmparser::{
    BlockType, FrameKind, FrameStack, MemArg, MemArgTarget, Operator, VisitOperator,
    VisitSimdOperator,
};

/// Visits the operator at `bytes[*at]` and moves `at` past it, if it is a common one.
#[inline(always)]
pub(super) fn visit_common<'a, V: VisitOperator<'a>>(
    bytes: &[u8],
    at: &mut usize,
    visitor: &mut V,
) -> Option<V::Output> {
    let mut next = Immediates { bytes, at: *at + 1 };
    macro_rules! dispatch {
        ($($opcode:literal $visit:ident($($immediate:expr)?))*) => {
            match *bytes.get(*at)? {
                $($opcode => visitor.$visit($($immediate)?),)*
                _ => return None,
            }
        };
    }
    let output = dispatch! {
        0x00 visit_unreachable()
        0x02 visit_block(next.empty_block()?)
        0x03 visit_loop(next.empty_block()?)
        0x04 visit_if(next.empty_block()?)
        0x0b visit_end()
        0x0c visit_br(next.index()?)
        0x0d visit_br_if(next.index()?)
        0x0f visit_return()
        0x10 visit_call(next.index()?)
        0x1a visit_drop()
        0x1b visit_select()
        0x20 visit_local_get(next.index()?)
        0x21 visit_local_set(next.index()?)
        0x22 visit_local_tee(next.index()?)
        0x23 visit_global_get(next.index()?)
        0x24 visit_global_set(next.index()?)
        0x28 visit_i32_load(next.access(2)?)
        0x29 visit_i64_load(next.access(3)?)
        0x2c visit_i32_load8_s(next.access(0)?)
        0x2d visit_i32_load8_u(next.access(0)?)
        0x2f visit_i32_load16_u(next.access(1)?)
        0x31 visit_i64_load8_u(next.access(0)?)
        0x34 visit_i64_load32_s(next.access(2)?)
        0x35 visit_i64_load32_u(next.access(2)?)
        0x36 visit_i32_store(next.access(2)?)
        0x37 visit_i64_store(next.access(3)?)
        0x3a visit_i32_store8(next.access(0)?)
        0x3b visit_i32_store16(next.access(1)?)
        0x3c visit_i64_store8(next.access(0)?)
        0x3e visit_i64_store32(next.access(2)?)
        0x41 visit_i32_const(next.signed(5)?.try_into().ok()?)
        0x42 visit_i64_const(next.signed(9)?)
        0x45 visit_i32_eqz()
        0x46 visit_i32_eq()
        0x47 visit_i32_ne()
        0x48 visit_i32_lt_s()
        0x49 visit_i32_lt_u()
        0x4a visit_i32_gt_s()
        0x4b visit_i32_gt_u()
        0x4c visit_i32_le_s()
        0x4d visit_i32_le_u()
        0x4e visit_i32_ge_s()
        0x4f visit_i32_ge_u()
        0x50 visit_i64_eqz()
        0x51 visit_i64_eq()
        0x53 visit_i64_lt_s()
        0x54 visit_i64_lt_u()
        0x6a visit_i32_add()
        0x6b visit_i32_sub()
        0x6c visit_i32_mul()
        0x71 visit_i32_and()
        0x72 visit_i32_or()
        0x73 visit_i32_xor()
        0x74 visit_i32_shl()
        0x75 visit_i32_shr_s()
        0x76 visit_i32_shr_u()
        0x7c visit_i64_add()
        0x7d visit_i64_sub()
        0x83 visit_i64_and()
        0x84 visit_i64_or()
        0x86 visit_i64_shl()
        0xa7 visit_i32_wrap_i64()
        0xad visit_i64_extend_i32_u()
    };
    *at = next.at;
    Some(output)
}

/// The operand of the `call` at `bytes[at]`, which has been decoded before.
#[inline(always)]
pub(super) fn callee_at(bytes: &[u8], at: usize) -> Option<u32> {
    Immediates { bytes, at: at + 1 }.index()
}

struct Immediates<'a> {
    bytes: &'a [u8],
    at: usize,
}

impl Immediates<'_> {
    #[inline(always)]
    fn byte(&mut self) -> Option<u8> {
        self.at += 1;
        self.bytes.get(self.at - 1).copied()
    }

    /// The value of a LEB128 number of up to `most` bytes, and its number of bits.
    #[inline(always)]
    fn number(&mut self, most: u32) -> Option<(u64, u32)> {
        let mut byte = self.byte()?;
        let (mut value, mut bits) = (u64::from(byte & 0x7f), 7);
        while byte >= 0x80 {
            byte = self.byte().filter(|_| bits < 7 * most)?;
            (value, bits) = (value | u64::from(byte & 0x7f) << bits, bits + 7);
        }
        Some((value, bits))
    }

    #[inline(always)]
    fn index(&mut self) -> Option<u32> {
        self.number(5)?.0.try_into().ok()
    }

    #[inline(always)]
    fn signed(&mut self, most: u32) -> Option<i64> {
        self.number(most).map(|(value, bits)| (value as i64) << (64 - bits) >> (64 - bits))
    }

    #[inline(always)]
    fn empty_block(&mut self) -> Option<BlockType> {
        (self.byte()? == 0x40).then_some(BlockType::Empty)
    }

    /// An access to the first memory. A larger first byte than the alignment has flags, or is invalid.
    #[inline(always)]
    fn access(&mut self, max_align: u8) -> Option<MemArg> {
        let align = self.byte().filter(|&align| align <= max_align)?;
        let (offset, target) = (self.index()?.into(), MemArgTarget::Memory(0));
        Some(MemArg { align, max_align, offset, target, ordering: None })
    }
}

/// A visitor that hands each operator to a function. Where that is inlined, its `match` folds away.
pub(super) struct Each<F>(F, FrameKind);

impl<F> Each<F> {
    pub fn new<'a, T>(take: F) -> Each<F>
    where
        F: FnMut(Operator<'a>) -> T,
    {
        Each(take, FrameKind::Block)
    }
}

/// The decoder asks for the kind of the open block only to refuse a misplaced `else` or `catch`.
impl<F> FrameStack for Each<F> {
    fn current_frame(&self) -> Option<FrameKind> {
        Some(self.1)
    }
}

macro_rules! hand_on {
    ($(@$proposal:ident $op:ident $({ $($arg:ident: $ty:ty),* })? => $visit:ident $arity:tt)*) => {
        $(#[inline(always)]
        fn $visit(&mut self $($(, $arg: $ty)*)?) -> T {
            self.0(Operator::$op $({ $($arg),* })?)
        })*
    };
}

impl<'a, T: 'a, F: FnMut(Operator<'a>) -> T> VisitOperator<'a> for Each<F> {
    type Output = T;

    fn simd_visitor(&mut self) -> Option<&mut dyn VisitSimdOperator<'a, Output = T>> {
        Some(self)
    }

    wasmparser::for_each_visit_operator!(hand_on);
}

impl<'a, T: 'a, F: FnMut(Operator<'a>) -> T> VisitSimdOperator<'a> for Each<F> {
    wasmparser::for_each_visit_simd_operator!(hand_on);
}

/// Decodes the operator at `bytes[*at]` of a valid body, and moves `at` past it.
pub(super) fn read_valid<'a>(bytes: &'a [u8], at: &mut usize) -> Option<Operator<'a>> {
    let mut reader =
        wasmparser::BinaryReader::new_features(&bytes[*at..], 0, super::validate::FEATURES);
    let frame = match bytes.get(*at)? {
        0x05 => FrameKind::If,
        _ => FrameKind::LegacyTry,
    };
    let operator = reader.visit_operator(&mut Each(|operator| operator, frame)).ok()?;
    *at += reader.current_position();
    Some(operator)
}

#[test]
fn what_it_decodes_is_what_wasmparser_decodes() {
    let (mut rng, mut decoded) = (fastrand::Rng::with_seed(0), 0);
    for _ in 0..500_000 {
        // These bytes make long numbers, and those at the edge of each range.
        let edges = [
            0, 1, 2, 3, 0x07, 0x08, 0x0f, 0x10, 0x40, 0x77, 0x78, 0x7f, 0x80, 0x80, 0xff, 0xff,
            0xff,
        ];
        let mut bytes = vec![if rng.bool() { rng.u8(..) } else { rng.u8(0x41..=0x42) }];
        bytes.extend((0..rng.usize(..13)).map(|_| edges[rng.usize(..edges.len())]));
        let (mut ours, mut theirs) = (0, 0);
        if let Some(operator) =
            visit_common(&bytes, &mut ours, &mut Each(|operator| operator, FrameKind::Block))
        {
            assert_eq!(Some(operator), read_valid(&bytes, &mut theirs), "{bytes:x?}");
            decoded += 1;
        }
        assert_eq!(ours, theirs, "{bytes:x?}");
    }
    assert!(decoded > 200_000, "{decoded}");
}
