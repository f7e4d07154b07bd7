//! Cuts ranges of rows into waves that fill the card.

use std::ops::Range;

use gpu_kernels::block::Shape;

use super::Tuning;
use super::plan::{Part, WavePlan};
use crate::backend::fraction;

pub struct Cutter<'a> {
    pub shape: Shape,
    /// The blocks in a wave.
    pub blocks: usize,
    pub tuning: &'a Tuning,
    pub weights: &'a [u32],
    /// The fraction of the relations that is laid out.
    pub share: f64,
}

/// Cuts `rows` into the fewest nearly equal ranges of at most `most`.
fn evenly(rows: Range<usize>, most: usize) -> impl Iterator<Item = Range<usize>> {
    let count = rows.len().div_ceil(most);
    (0..count).map(move |index| fraction(&rows, index, count))
}

impl Cutter<'_> {
    /// The expected entries of some ideals.
    pub fn entries(&self, rows: Range<usize>) -> usize {
        (self.weights[rows].iter().map(|&w| w as usize).sum::<usize>() as f64 * self.share) as usize
    }

    /// At least `fewest` waves, with a slice for each block.
    pub fn full_waves(&self, rows: Range<usize>, fewest: usize) -> Vec<WavePlan> {
        let most = self.blocks * Part::Large.capacity(self.shape, self.tuning);
        let most = most.min(rows.len().div_ceil(fewest.max(1))).max(1);
        let wave = |rows| WavePlan::new(Part::Large, self.shape, rows, self.blocks, 1);
        evenly(rows, most).map(wave).collect()
    }

    pub fn single_slices(&self, part: Part, rows: Range<usize>) -> Vec<WavePlan> {
        let most = part.capacity(self.shape, self.tuning);
        evenly(rows, most).map(|rows| self.split_wave(part, rows, 1)).collect()
    }

    /// A wave of ideals whose slices are each shared by as many blocks as have enough to do.
    fn split_wave(&self, part: Part, rows: Range<usize>, slices: usize) -> WavePlan {
        let entries = self.entries(rows.clone());
        let splits = (self.blocks / slices).min(entries / rows.len()).max(1);
        WavePlan::new(part, self.shape, rows, slices, splits)
    }

    /// Heavy ideals read each element many times, and only ideals in one slice share those reads.
    /// So the first wave is one slice of the heaviest, and the waves grow as the ideals thin out.
    pub fn growing_waves(&self, mut rows: Range<usize>) -> Vec<WavePlan> {
        let capacity = Part::Large.capacity(self.shape, self.tuning);
        let fills_card = |slices: &usize| self.blocks % slices <= self.blocks / 32;
        let (mut waves, mut done) = (Vec::new(), 0);
        while self.tuning.growth > 0 && !rows.is_empty() {
            let wanted = (done * self.tuning.growth).max(1).min(rows.len().div_ceil(capacity));
            let Some(slices) = (wanted..self.blocks).find(fills_card) else { break };
            let end = rows.end.min(rows.start + slices * capacity);
            waves.push(self.split_wave(Part::Large, rows.start..end, slices));
            (rows.start, done) = (end, done + slices);
        }
        waves.extend(self.full_waves(rows, 1));
        waves
    }
}
