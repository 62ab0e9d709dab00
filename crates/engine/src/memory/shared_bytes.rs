//! A view of memory that generated code, other threads or the host program may access at any time.

use std::marker::PhantomData;
use std::ops::Range;

/// Bytes that are only ever copied in and out.
///
/// A `&[u8]` or `&mut [u8]` would promise the compiler that nobody else writes them, and a racy kernel or host breaks
/// that promise. With copies, such a race yields stale or torn values, as it does on a device.
///
/// Every method panics if a range or a length does not match.
#[derive(Clone, Copy)]
pub struct SharedBytes<'a> {
    start: *mut u8,
    len: usize,
    owner: PhantomData<&'a ()>,
}

impl SharedBytes<'_> {
    /// # Safety
    /// The bytes must stay mapped for the view's lifetime, and be writable if the view is written. No Rust reference
    /// may point to them.
    #[inline]
    pub unsafe fn from_raw(start: *mut u8, len: usize) -> Self {
        Self { start, len, owner: PhantomData }
    }

    pub fn as_ptr(self) -> *mut u8 {
        self.start
    }

    pub fn len(self) -> usize {
        self.len
    }

    pub fn is_empty(self) -> bool {
        self.len == 0
    }

    #[inline]
    pub fn slice(self, range: Range<usize>) -> Self {
        assert!(range.start <= range.end && range.end <= self.len);
        Self { start: self.start.wrapping_add(range.start), len: range.len(), ..self }
    }

    #[inline]
    pub fn read(self, target: &mut [u8]) {
        assert_eq!(target.len(), self.len);
        // SAFETY: both have this length, and no reference points into the view.
        unsafe { self.start.copy_to_nonoverlapping(target.as_mut_ptr(), self.len) }
    }

    #[inline]
    pub fn write(self, source: &[u8]) {
        assert_eq!(source.len(), self.len);
        // SAFETY: both have this length, and no reference points into the view.
        unsafe { self.start.copy_from_nonoverlapping(source.as_ptr(), self.len) }
    }

    #[inline]
    pub fn fill(self, byte: u8) {
        // SAFETY: the view has this length.
        unsafe { self.start.write_bytes(byte, self.len) }
    }

    /// The two may overlap.
    #[inline]
    pub fn copy_from(self, source: SharedBytes) {
        assert_eq!(source.len, self.len);
        // SAFETY: both have this length.
        unsafe { self.start.copy_from(source.start, self.len) }
    }

    /// The `N` bytes at an offset.
    #[inline]
    pub fn load<const N: usize>(self, offset: usize) -> [u8; N] {
        let mut bytes = [0; N];
        self.slice(offset..offset + N).read(&mut bytes);
        bytes
    }

    pub fn to_vec(self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.append_to(&mut bytes);
        bytes
    }

    pub(crate) fn append_to(self, bytes: &mut Vec<u8>) {
        bytes.reserve(self.len);
        // SAFETY: the vector has room for the bytes, which the copy initialises.
        unsafe {
            self.start.copy_to_nonoverlapping(bytes.as_mut_ptr().add(bytes.len()), self.len);
            bytes.set_len(bytes.len() + self.len);
        }
    }

    /// Copies of all bytes in blocks of `N`, without the remainder.
    #[inline]
    pub(crate) fn blocks<const N: usize>(self) -> impl DoubleEndedIterator<Item = [u8; N]> + ExactSizeIterator {
        (0..self.len / N).map(move |index| self.load(index * N))
    }

    #[inline]
    pub(crate) fn iter(self) -> impl DoubleEndedIterator<Item = u8> + ExactSizeIterator {
        self.blocks().map(|[byte]| byte)
    }

    pub(crate) fn is_zero(self) -> bool {
        const BLOCK: usize = 128;
        self.blocks::<BLOCK>().all(|block| block.iter().fold(0, |all, byte| all | byte) == 0)
            && self.slice(self.len - self.len % BLOCK..self.len).iter().all(|byte| byte == 0)
    }

    pub fn equals(self, other: SharedBytes) -> bool {
        const BLOCK: usize = 128;
        assert_eq!(other.len, self.len);
        let rest = self.len - self.len % BLOCK..self.len;
        self.blocks::<BLOCK>().eq(other.blocks()) && self.slice(rest.clone()).iter().eq(other.slice(rest).iter())
    }

    pub(crate) fn hash_into(self, hasher: &mut impl std::hash::Hasher) {
        const BLOCK: usize = 1024;
        self.blocks::<BLOCK>().for_each(|block| hasher.write(&block));
        hasher.write(&self.slice(self.len - self.len % BLOCK..self.len).to_vec());
    }
}

#[test]
fn equals_sees_a_difference_in_any_byte() {
    let mut left = [7; 300];
    for differing in 0..=left.len() {
        let mut right: [u8; 300] = std::array::from_fn(|index| 7 + u8::from(index == differing));
        // SAFETY: the arrays outlive the views, and are not otherwise used meanwhile.
        let [a, b] = [&mut left, &mut right].map(|bytes| unsafe { SharedBytes::from_raw(bytes.as_mut_ptr(), 300) });
        assert_eq!(a.equals(b), differing == 300);
    }
}
