//! Cheney's copying algorithm, which both minor and full collections use.
//!
//! The objects that the roots point to are copied first, and each old header is overwritten with a
//! forwarding pointer. The copies are then scanned in order, and what they point to is copied
//! behind them. The unscanned copies serve as the work queue, so there is no recursion and no extra
//! memory. The cost is proportional to the roots and the live data.

use super::{HEADER, Header, Roots};
use std::ops::Range;
use tare_ir::{ClassId, Module, Storage};

/// A header with this bit holds the object's new address instead.
const FORWARDED: u64 = 1 << 63;

/// The layout of one kind of object: its size, and where its references are.
#[derive(Clone, Default)]
pub(super) struct Shape {
    /// The size without elements, header included, plus 7 for rounding.
    fixed: u32,
    /// The size of an element; 0 for a struct.
    stride: u32,
    /// A bit for each of a struct's first 64 words that is a reference; for an array of them, 1.
    near: u64,
    /// The byte offsets of the references beyond those 64 words.
    far: Box<[u32]>,
}

impl Shape {
    pub fn of_array(storage: Storage) -> Shape {
        let fixed = (HEADER + usize::from(storage == Storage::U8) + 7) as u32;
        Shape {
            fixed,
            stride: storage.bytes(),
            near: storage.ty().is_traced().into(),
            far: Box::default(),
        }
    }

    pub fn of_class(module: &Module, class: ClassId) -> Shape {
        if let Some(storage) = module.element(class) {
            return Shape::of_array(storage);
        }
        let fields = module.classes[class].fields.iter().map(|&field| &module.fields[field]);
        let references =
            fields.filter(|field| field.storage.ty().is_traced()).map(|field| field.offset);
        let (near, far): (Vec<_>, Vec<_>) = references.partition(|&offset| offset < 8 * u64::BITS);
        let near = near.into_iter().map(|offset| 1 << (offset / 8)).sum();
        Shape {
            fixed: Header::struct_bytes(module, class) as u32 + 7,
            stride: 0,
            near,
            far: far.into(),
        }
    }

    pub fn is_array(&self) -> bool {
        self.stride != 0
    }

    #[inline]
    fn bytes(&self, header: Header) -> usize {
        (self.fixed as usize + header.length() * self.stride as usize) & !7
    }
}

/// The information needed to walk a space object by object.
#[derive(Clone, Copy)]
pub(super) struct Format<'a> {
    pub shapes: &'a [Shape],
    /// The bytes before each header.
    pub prefix: usize,
}

/// The from-space: the address ranges that a collection evacuates.
pub(super) type Emptied = [Range<usize>; 2];

pub(super) struct Copied {
    /// Where the copies end.
    pub end: usize,
    pub roots: usize,
}

impl Format<'_> {
    /// Copies what the roots and the objects in `kept` reach in `from`, to the end of `kept`.
    ///
    /// # Safety
    /// As much room as `from` has, and [`SPILL`], must follow `kept` and `from`, and each aligned
    /// reference into `from` must be to an object.
    pub unsafe fn copy_live(self, from: &Emptied, kept: Range<usize>, roots: Roots) -> Copied {
        // A reference points past its header, and so can equal the end of its range.
        let from = from.clone().map(|range| (range.start + 1, range.len()));
        let (mut copier, mut root_count) = (Copier { format: self, from, top: kept.end }, 0);
        // SAFETY: the caller vouches for the roots, and the objects' own references were stored by the program.
        unsafe {
            roots(&mut |slot| {
                root_count += 1;
                copier.update(slot)
            });
            let (mut copier, mut scan) = (Copier { ..copier }, kept.start);
            while scan < copier.top {
                let body = (scan + self.prefix + HEADER) as *mut u64;
                let header = Header(body.sub(1).read());
                let shape = self.shapes.get_unchecked(header.kind() as usize);
                scan += self.prefix + shape.bytes(header);
                let mut near = shape.near;
                if shape.is_array() {
                    (0..header.length() * near as usize)
                        .for_each(|index| copier.update(body.add(index)));
                    continue;
                }
                while near != 0 {
                    copier.update(body.add(near.trailing_zeros() as usize));
                    near &= near - 1;
                }
                shape.far.iter().for_each(|&offset| copier.update(body.byte_add(offset as usize)));
            }
            Copied { end: copier.top, roots: root_count }
        }
    }

    /// Visits each object in `range` that has not been copied.
    ///
    /// # Safety
    /// `range` must be readable, and start with an object.
    pub unsafe fn visit(
        self,
        range: Range<usize>,
        was_emptied: bool,
        mut visit: impl FnMut(usize),
    ) {
        // While the header repeats, the processor can go on before it has loaded the next.
        let (mut next, mut last, mut step) = (range.start, None, 0);
        while next < range.end {
            let reference = next + self.prefix + HEADER;
            // SAFETY: the caller vouches for the range, and a forwarded header leads to the copy.
            let read = |reference: usize| unsafe { ((reference - HEADER) as *const u64).read() };
            let (bits, is_copied) =
                (read(reference), was_emptied && read(reference) & FORWARDED != 0);
            let header = Header(if is_copied { read((bits & !FORWARDED) as usize) } else { bits });
            if last.replace(header) != Some(header) {
                // A trap can leave room unused at the end.
                let Some(shape) =
                    self.shapes.get(header.kind() as usize).filter(|shape| shape.fixed > 0)
                else {
                    break;
                };
                step = self.prefix + shape.bytes(header);
            }
            if !is_copied {
                visit(reference);
            }
            next += step;
        }
    }
}

/// A small object is copied as this many bytes, which is quicker than finding out how many it has.
pub(super) const SPILL: usize = 64;

struct Copier<'a> {
    format: Format<'a>,
    /// The first reference and the number of bytes in each range.
    from: [(usize, usize); 2],
    top: usize,
}

impl Copier<'_> {
    /// Forwards one slot. It copies the object if that has not been done yet, and points the slot
    /// at the copy.
    #[inline(always)]
    unsafe fn update(&mut self, slot: *mut u64) {
        // SAFETY: the slot holds no object, one outside `from`, or one in it that `top` has room for.
        unsafe {
            let (reference, prefix) = (slot.read() as usize, self.format.prefix);
            let is_inside = |(first, len): (usize, usize)| reference.wrapping_sub(first) < len;
            if !(is_inside(self.from[0]) || is_inside(self.from[1])) || !reference.is_multiple_of(8)
            {
                return;
            }
            let old = (reference - HEADER) as *mut u64;
            let mut header = old.read();
            if header & FORWARDED == 0 {
                let bytes = prefix
                    + self
                        .format
                        .shapes
                        .get_unchecked(Header(header).kind() as usize)
                        .bytes(Header(header));
                let (to, from) = (self.top as *mut u8, old.cast::<u8>().sub(prefix));
                if bytes <= SPILL {
                    to.copy_from_nonoverlapping(from, SPILL)
                } else {
                    to.copy_from_nonoverlapping(from, bytes)
                }
                header = FORWARDED | (self.top + prefix + HEADER) as u64;
                old.write(header);
                self.top += bytes;
            }
            slot.write(header & !FORWARDED);
        }
    }
}
