//! Host memory that a card copies from and to at the full speed of its link.

use std::cell::Cell;
use std::ops::{Deref, Range};
use std::time::Instant;

use super::driver::Lane;
use super::{Buffer, Card};
use crate::Result;
use crate::cpu::Block;

/// A copy of this size runs at the full speed of a link.
const TIMED_BYTES: usize = 32 << 20;

/// Zeroed words on the host, pinned where the system allows it.
///
/// Where it does not, as under WSL, the driver stages each copy through a small buffer of its own.
pub struct Pinned<'c> {
    card: &'c Card,
    block: Block,
    is_pinned: bool,
    /// Whether a copy that nobody has waited for may be reading it.
    is_lent: Cell<bool>,
}

impl Card {
    pub fn pinned(&self, words: usize) -> Result<Pinned<'_>> {
        let block = Block::zeroed(words)?;
        // SAFETY: dropping unpins the block before it is unmapped.
        let is_pinned =
            self.pins && words > 0 && unsafe { self.driver.pin(block.as_ptr() as u64, 8 * words) };
        Ok(Pinned { card: self, block, is_pinned, is_lent: Cell::new(false) })
    }

    /// The bytes a second from the host, by a copy of about this many.
    pub fn upload_rate(&self, bytes: usize) -> Result<f64> {
        let words = bytes.div_ceil(8).clamp(1, TIMED_BYTES / 8);
        let (from, to) = (self.pinned(words)?, self.buffer(2 * words)?);
        self.rate(Lane::Layout, 8 * words, || to.stream_from(&from))
    }

    /// The same from a card that this one reaches.
    pub fn peer_rate(&self, peer: &Self, bytes: usize) -> Result<f64> {
        let words = bytes.div_ceil(4).clamp(1, TIMED_BYTES / 4);
        let (from, to) = (peer.buffer(words)?, self.buffer(words)?);
        // SAFETY: `rate` waits for the copy.
        let copy = || unsafe { to.pull(Lane::Exchange, 0, from.address(0, 0), 0..words) };
        self.rate(Lane::Exchange, 4 * words, copy)
    }

    fn rate(&self, lane: Lane, bytes: usize, copy: impl Fn() -> Result<()>) -> Result<f64> {
        let mut least = f64::INFINITY;
        for _ in 0..5 {
            let start = Instant::now();
            copy()?;
            self.driver.finish(lane)?;
            least = least.min(start.elapsed().as_secs_f64());
        }
        Ok(bytes as f64 / least.max(1e-9))
    }
}

impl Pinned<'_> {
    /// The words, once no copy reads them any more.
    pub fn words_mut(&mut self) -> Result<&mut [u64]> {
        if self.is_lent.take() {
            self.card.driver.finish(Lane::Layout)?;
        }
        Ok(&mut self.block)
    }
}

impl Deref for Pinned<'_> {
    type Target = [u64];

    fn deref(&self) -> &[u64] {
        &self.block
    }
}

impl Drop for Pinned<'_> {
    fn drop(&mut self) {
        // A failure here is one that an earlier or a later call reports.
        let _ = self.words_mut();
        if self.is_pinned {
            // SAFETY: we have pinned it.
            unsafe { self.card.driver.unpin(self.block.as_ptr() as u64) };
        }
    }
}

impl Buffer<'_> {
    /// Enqueues a copy to the start of the buffer on [`Lane::Layout`].
    pub fn stream_from(&self, from: &Pinned) -> Result<()> {
        assert!(std::ptr::eq(self.card, from.card));
        from.is_lent.set(true);
        let (to, bytes) = (self.address(0, 8 * from.len()), 8 * from.len());
        // SAFETY: both wait for the lane before they are changed or freed.
        unsafe { self.transfer(Lane::Layout, to, from.as_ptr() as u64, bytes) }
    }

    /// Fills `data` from word `at` by way of a lane, and waits for that.
    pub fn read_on(&self, lane: Lane, at: usize, data: &mut [u64]) -> Result<()> {
        let (from, bytes) = (self.address(at, 8 * data.len()), 8 * data.len());
        // SAFETY: `address` checks the bounds, and we wait before `data` is released.
        unsafe { self.transfer(lane, data.as_mut_ptr() as u64, from, bytes)? };
        self.card.driver.finish(lane)
    }

    /// Writes `data` at word `at` by way of a lane, and waits for that.
    pub fn write_on(&self, lane: Lane, at: usize, data: &[u64]) -> Result<()> {
        let (to, bytes) = (self.address(at, 8 * data.len()), 8 * data.len());
        // SAFETY: `address` checks the bounds, and we wait before `data` is released.
        unsafe { self.transfer(lane, to, data.as_ptr() as u64, bytes)? };
        self.card.driver.finish(lane)
    }

    /// Enqueues a copy to word `at` on a lane, of some words of another card's buffer.
    ///
    /// # Safety
    ///
    /// That buffer starts at `address`, has these words, and outlives the copy.
    pub unsafe fn pull(
        &self,
        lane: Lane,
        at: usize,
        address: u64,
        words: Range<usize>,
    ) -> Result<()> {
        let (to, from) = (self.address(at, 4 * words.len()), address + 4 * words.start as u64);
        // SAFETY: the caller's promise.
        unsafe { self.transfer(lane, to, from, 4 * words.len()) }
    }

    /// # Safety
    ///
    /// As for the driver's `transfer`.
    unsafe fn transfer(&self, lane: Lane, to: u64, from: u64, bytes: usize) -> Result<()> {
        if bytes == 0 {
            return Ok(());
        }
        // SAFETY: the caller's promise.
        unsafe { self.card.driver.transfer(lane, to, from, bytes) }
    }
}
