//! Memory on a card.

use std::ops::Range;

use bytemuck::Pod;
use gpu_kernels::device::Span;

use super::Card;
use super::driver::Driver;
use crate::Result;

/// An allocation on a card. Sizes and positions count 32-bit words, as the kernels do.
pub struct Buffer<'c> {
    pub(super) card: &'c Card,
    address: u64,
    words: usize,
}

impl Card {
    /// A buffer that holds garbage.
    pub fn buffer(&self, words: usize) -> Result<Buffer<'_>> {
        // The driver refuses an empty allocation.
        let address = if words == 0 { 0 } else { self.allocate(words.saturating_mul(4))? };
        Ok(Buffer { card: self, address, words })
    }

    pub fn zeros(&self, words: usize) -> Result<Buffer<'_>> {
        let buffer = self.buffer(words)?;
        buffer.zero(0..words).map(|()| buffer)
    }

    pub fn upload<T: Pod>(&self, data: &[T]) -> Result<Buffer<'_>> {
        self.upload_all(&[data])
    }

    /// A buffer that holds `pieces`, one after another.
    pub fn upload_all<T: Pod>(&self, pieces: &[impl AsRef<[T]>]) -> Result<Buffer<'_>> {
        let words = |piece: &[T]| size_of_val(piece) / 4;
        let buffer = self.buffer(pieces.iter().map(|piece| words(piece.as_ref())).sum())?;
        let mut at = 0;
        for piece in pieces.iter().map(AsRef::as_ref) {
            buffer.write(at, piece)?;
            at += words(piece);
        }
        Ok(buffer)
    }
}

impl Buffer<'_> {
    pub fn words(&self) -> usize {
        self.words
    }

    /// The whole buffer, for a kernel's argument.
    pub fn span(&self) -> Span {
        // SAFETY: freeing a buffer waits for the kernels that were launched on it.
        unsafe { Span::new(self.address, self.words) }
    }

    /// The address of `bytes` bytes from word `at`, which must lie in the buffer.
    pub(super) fn address(&self, at: usize, bytes: usize) -> u64 {
        assert!(4 * at + bytes <= 4 * self.words, "an access outside a buffer");
        self.address + 4 * at as u64
    }

    /// An empty buffer has no address that the driver would accept.
    fn unless_empty(&self, access: impl FnOnce(&dyn Driver) -> Result<()>) -> Result<()> {
        if self.words == 0 { Ok(()) } else { access(&*self.card.driver) }
    }

    pub fn write<T: Pod>(&self, at: usize, data: &[T]) -> Result<()> {
        let bytes = bytemuck::cast_slice(data);
        // SAFETY: `address` checks the bounds.
        self.unless_empty(|driver| unsafe { driver.upload(self.address(at, bytes.len()), bytes) })
    }

    /// Waits for the card, and fills `data` from word `at`.
    pub fn read<T: Pod>(&self, at: usize, data: &mut [T]) -> Result<()> {
        let bytes = bytemuck::cast_slice_mut(data);
        let from = self.address(at, bytes.len());
        // SAFETY: `address` checks the bounds.
        self.unless_empty(|driver| unsafe { driver.download(bytes, from) })
    }

    /// Waits for the card, and returns the whole buffer.
    pub fn to_vec<T: Pod>(&self) -> Result<Vec<T>> {
        let mut data = bytemuck::zeroed_vec(4 * self.words / size_of::<T>());
        self.read(0, &mut data).map(|()| data)
    }

    pub fn zero(&self, words: Range<usize>) -> Result<()> {
        let bytes = 4 * words.len();
        // SAFETY: `address` checks the bounds.
        self.unless_empty(|driver| unsafe { driver.zero(self.address(words.start, bytes), bytes) })
    }

    /// Copies some words of `from` to word `at`. The two ranges must not overlap.
    pub fn copy_from(&self, at: usize, from: &Buffer, words: Range<usize>) -> Result<()> {
        let bytes = 4 * words.len();
        let (to, from) = (self.address(at, bytes), from.address(words.start, bytes));
        // SAFETY: `address` checks the bounds.
        self.unless_empty(|driver| unsafe { driver.copy(to, from, bytes) })
    }
}

impl Drop for Buffer<'_> {
    fn drop(&mut self) {
        if self.words > 0 {
            // SAFETY: the buffer owns its allocation.
            unsafe { self.card.free(self.address, 4 * self.words) }
        }
    }
}
