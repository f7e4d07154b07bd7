//! Waves for which the card has no room. They stay on the host, and cross in every product.
//!
//! They take turns in two slots, so one is on its way while the card works on the one before it and
//! on the resident waves between them. The first of a product crosses during the product before.

use std::cell::RefCell;

use gpu_kernels::device::Span;

use super::pack::Chunks;
use super::plan::WavePlan;
use super::wave::Launch;
use crate::Result;
use crate::gpu::driver::{Lane, Mark};
use crate::gpu::pinned::Pinned;
use crate::gpu::{Buffer, Card};

pub struct Streamed<'c> {
    pub plan: WavePlan,
    /// The entries of all chunks, then their bases, then the first chunk of each block.
    pub words: Pinned<'c>,
    entries: usize,
    chunks: usize,
}

/// The 32-bit words of a wave, wherever it is kept.
pub fn words_of(blocks: &[Chunks]) -> usize {
    blocks.iter().map(|block| block.entries.len() + block.bases.len() + 1).sum::<usize>() + 1
}

impl<'c> Streamed<'c> {
    pub fn new(card: &'c Card, plan: WavePlan, blocks: &[Chunks]) -> Result<Self> {
        let mut pinned = card.pinned(words_of(blocks).div_ceil(2))?;
        let words: &mut [u32] = bytemuck::cast_slice_mut(pinned.words_mut()?);
        let entries = blocks.iter().map(|block| block.entries.len()).sum();
        let chunks = blocks.iter().map(|block| block.bases.len()).sum();
        let (mut entry, mut chunk) = (0, 0);
        for (index, block) in blocks.iter().enumerate() {
            words[entry..][..block.entries.len()].copy_from_slice(&block.entries);
            words[entries + chunk..][..block.bases.len()].copy_from_slice(&block.bases);
            (entry, chunk) = (entry + block.entries.len(), chunk + block.bases.len());
            words[entries + chunks + index + 1] = chunk as u32;
        }
        Ok(Self { plan, words: pinned, entries, chunks })
    }
}

/// Each slot with the mark after its last use. The one that is free first comes first.
pub struct Slots<'c>(RefCell<[(Buffer<'c>, Mark); 2]>);

impl<'c> Slots<'c> {
    /// For waves of up to this many 32-bit words.
    pub fn new(card: &'c Card, words: usize) -> Result<Self> {
        let slot = || card.buffer(words).map(|buffer| (buffer, Mark::default()));
        Ok(Self(RefCell::new([slot()?, slot()?])))
    }

    /// Enqueues the copy of a wave, and its launch if there is one.
    pub fn run(&self, wave: &Streamed, launch: Option<Launch>) -> Result<()> {
        let mut slots = self.0.borrow_mut();
        let (slot, used) = &mut slots[0];
        let driver = &slot.card.driver;
        driver.wait(Lane::Layout, used)?;
        slot.stream_from(&wave.words)?;
        driver.wait(Lane::Work, &driver.mark(Lane::Layout)?)?;
        if let Some(launch) = launch {
            let (entries, rest) = (slot.span().take(wave.entries), slot.span().skip(wave.entries));
            let starts = rest.skip(wave.chunks).take(wave.plan.blocks() + 1);
            launch.run(&wave.plan, [starts, entries, rest.take(wave.chunks), Span::EMPTY])?;
        }
        *used = driver.mark(Lane::Work)?;
        slots.swap(0, 1);
        Ok(())
    }

    /// Lets no copy start before the work that is enqueued now is done, so that one can be timed.
    pub fn hold_back(&self) -> Result<()> {
        let driver = &self.0.borrow()[0].0.card.driver;
        driver.wait(Lane::Layout, &driver.mark(Lane::Work)?)
    }
}
