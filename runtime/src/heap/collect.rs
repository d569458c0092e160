//! Copying what is alive. The copies not yet scanned are the queue, so nothing recurses.

use super::{HEADER, Header, Roots};
use std::ops::Range;
use tare_ir::{EntityRef, Module, Storage};

/// A header with this bit holds the object's new address instead.
const FORWARDED: u64 = 1 << 63;

/// What the collector needs to know about a class.
pub(super) struct Shape {
    bytes: usize,
    references: Box<[u32]>,
}

pub(super) fn shapes(module: &Module) -> Vec<Shape> {
    let shape = |(id, class): (_, &tare_ir::module::Class)| {
        let fields = class.fields.iter().map(|&field| &module.fields[field]);
        let references = fields.filter(|field| field.storage == Storage::Ref);
        Shape {
            bytes: Header::struct_bytes(module, id),
            references: references.map(|field| field.offset).collect(),
        }
    };
    module.classes.iter().map(shape).collect()
}

/// The ranges that a collection empties.
pub(super) type Emptied = [Range<usize>; 2];

pub(super) struct Copied {
    /// Where the copies end.
    pub end: usize,
    pub roots: usize,
}

/// Copies what the roots and the objects in `kept` reach in `from`, to the end of `kept`.
///
/// # Safety
/// As much room as `from` has must follow `kept`, and each reference into `from` must be to an object.
pub(super) unsafe fn copy_live(
    shapes: &[Shape],
    from: &Emptied,
    kept: Range<usize>,
    roots: Roots,
) -> Copied {
    let (mut copier, mut root_count) = (Copier { shapes, from: from.clone(), top: kept.end }, 0);
    // SAFETY: the caller vouches for the roots, and the objects' own references were stored by the program.
    unsafe {
        roots(&mut |slot| {
            root_count += 1;
            copier.update(slot)
        });
        let mut scan = kept.start;
        while scan < copier.top {
            let (header, body) = (Header((scan as *const u64).read()), scan + HEADER);
            match (header.class(), header.array()) {
                (Some(class), _) => shapes[class.index()]
                    .references
                    .iter()
                    .for_each(|&offset| copier.update((body + offset as usize) as _)),
                (_, Some((Storage::Ref, len))) => {
                    (0..len).for_each(|index| copier.update((body + 8 * index) as _))
                }
                _ => {}
            }
            scan += size(shapes, header);
        }
    }
    Copied { end: copier.top, roots: root_count }
}

/// The number of objects in `range`.
///
/// # Safety
/// `range` must be readable, and start with an object.
pub(super) unsafe fn count(shapes: &[Shape], range: Range<usize>) -> usize {
    let (mut next, mut objects) = (range.start, 0);
    while next < range.end {
        // SAFETY: the caller vouches for the range, and sizes are multiples of 8.
        let header = Header(unsafe { (next as *const u64).read() });
        // A trap can leave room unused at the end.
        if header.class().is_some_and(|class| class.index() >= shapes.len()) {
            break;
        }
        (next, objects) = (next + size(shapes, header), objects + 1);
    }
    objects
}

#[inline]
fn size(shapes: &[Shape], header: Header) -> usize {
    match header.class() {
        Some(class) => shapes[class.index()].bytes,
        None => header.array().map_or(HEADER, |(storage, len)| Header::array_bytes(storage, len)),
    }
}

/// Where the object that was at `old` is now, unless it has died.
///
/// # Safety
/// `old` must refer to an object of the space that was just copied from.
pub(super) unsafe fn new_address(old: usize) -> Option<usize> {
    // SAFETY: the caller vouches for the object, and the space is still intact.
    let header = unsafe { ((old - HEADER) as *const u64).read() };
    (header & FORWARDED != 0).then_some((header & !FORWARDED) as usize)
}

struct Copier<'a> {
    shapes: &'a [Shape],
    from: Emptied,
    top: usize,
}

impl Copier<'_> {
    /// Points the slot at its object's copy, which is made if it is the first to ask.
    #[inline]
    unsafe fn update(&mut self, slot: *mut u64) {
        // SAFETY: the slot holds null, a literal, or an object in `from`, and `top` has room for it.
        unsafe {
            let start = (slot.read() as usize).wrapping_sub(HEADER);
            if !self.from.iter().any(|range| range.contains(&start)) {
                return;
            }
            let old = start as *mut u64;
            if old.read() & FORWARDED == 0 {
                let (new, words) =
                    (self.top as *mut u64, size(self.shapes, Header(old.read())) / 8);
                // Most objects are a few words, for which a call to `memcpy` costs more than the copy.
                match words {
                    2 => new.copy_from_nonoverlapping(old, 2),
                    3 => new.copy_from_nonoverlapping(old, 3),
                    4 => new.copy_from_nonoverlapping(old, 4),
                    _ => new.copy_from_nonoverlapping(old, words),
                }
                old.write(FORWARDED | (self.top + HEADER) as u64);
                self.top += 8 * words;
            }
            slot.write(old.read() & !FORWARDED);
        }
    }
}
