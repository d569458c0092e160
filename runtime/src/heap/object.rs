//! The layout of objects and references.
//!
//! An object is an 8-byte header followed by its fields or elements. A reference points just past
//! the header, so C can use it as a pointer to a struct or an array.
//!
//! References are tagged in their low bits. A pointer to an object is a multiple of 8, an `i31` is
//! odd, and a host value ends in binary 10.

use tare_ir::{ClassId, Module, Storage};

/// The bytes in a header.
pub const HEADER: usize = 8;

/// An object's kind in the low half, and an array's length in the high half.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header(pub u64);

impl Header {
    /// The longest array. The top bit is kept for the collector.
    pub const MAX_ELEMENTS: u64 = (1 << 31) - 1;

    /// The header of an object. The length of a struct is 0.
    pub fn new(kind: u32, length: u32) -> Header {
        Header(u64::from(length) << 32 | u64::from(kind))
    }

    /// The number of its class in the store; for an array without a class, that of its storage.
    #[inline]
    pub fn kind(self) -> u32 {
        self.0 as u32
    }

    /// An array's length.
    #[inline]
    pub fn length(self) -> usize {
        (self.0 >> 32) as usize
    }

    /// The size of a struct, header included.
    pub fn struct_bytes(module: &Module, class: ClassId) -> usize {
        HEADER + (module.classes[class].bytes as usize).next_multiple_of(8)
    }

    /// The size of an array, header included. Bytes are followed by a NUL, for C.
    #[inline]
    pub fn array_bytes(storage: Storage, len: usize) -> usize {
        HEADER
            + (len * storage.bytes() as usize + usize::from(storage == Storage::U8))
                .next_multiple_of(8)
    }
}

/// A reference that is known to be to a live object.
#[derive(Clone, Copy, Debug)]
pub struct Object(usize);

impl Object {
    /// # Safety
    /// `bits` must refer to an object, and the result must not be used after a collection, nor to
    /// reach beyond that object.
    #[inline]
    pub unsafe fn new(bits: u128) -> Object {
        Object(bits as usize)
    }

    /// Writes a header at `start`.
    ///
    /// # Safety
    /// As for [`new`](Object::new); `start` must have room for such an object.
    pub(crate) unsafe fn create(start: usize, header: Header) -> Object {
        // SAFETY: the caller gave room.
        unsafe { (start as *mut u64).write(header.0) };
        Object(start + HEADER)
    }

    /// The reference.
    #[inline]
    pub fn bits(self) -> u128 {
        self.0 as u128
    }

    /// The header.
    #[inline]
    pub fn header(self) -> Header {
        // SAFETY: every object has one.
        Header(unsafe { ((self.0 - HEADER) as *const u64).read() })
    }

    /// An array's length.
    #[inline]
    pub fn length(self) -> usize {
        self.header().length()
    }

    /// Reads the field or element `offset` bytes in.
    #[inline]
    pub fn read(self, storage: Storage, offset: usize) -> u128 {
        let address = self.0 + offset;
        // SAFETY: whoever made this value promised to stay within the object.
        unsafe {
            match storage.bytes() {
                1 => (address as *const u8).read().into(),
                2 => (address as *const u16).read().into(),
                4 => (address as *const u32).read().into(),
                16 => (address as *const u128).read_unaligned(),
                _ => (address as *const u64).read().into(),
            }
        }
    }

    /// Writes the field or element `offset` bytes in.
    #[inline]
    pub fn write(self, storage: Storage, offset: usize, bits: u128) {
        self.write_bytes(offset, &bits.to_le_bytes()[..storage.bytes() as usize]);
    }

    pub(crate) fn write_bytes(self, offset: usize, bytes: &[u8]) {
        // SAFETY: as for `read`.
        unsafe {
            ((self.0 + offset) as *mut u8).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len())
        };
    }

    /// The content of a `str`.
    pub(crate) fn text(&self) -> &[u8] {
        // SAFETY: an array has at least as many bytes as elements.
        unsafe { std::slice::from_raw_parts(self.0 as *const u8, self.length()) }
    }
}
