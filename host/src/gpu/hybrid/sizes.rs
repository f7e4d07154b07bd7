//! The entries and bytes of a layout, counted from its plan.

use std::ops::Range;

use gpu_kernels::sliced::{chunk_entries, row_bits};

use super::plan::{Plan, WavePlan};
use crate::backend::Direction;
use crate::square::Square;

/// The most that the tuner can raise the number of ranges into which a slice's columns are cut.
const STREAMS: usize = 15;
/// A frugal build transposes about one in this many of the entries at a time.
const STAGES: u64 = 8;

impl Plan {
    /// The entries of each wave. Unless it has all of some ideals, this is the expected number.
    pub fn wave_entries(&self, b: &Square) -> Vec<u64> {
        let sum = |rows: Range<usize>| b.weights()[rows].iter().map(|&w| u64::from(w)).sum::<u64>();
        let part = |entries: u64, columns: usize| {
            (u128::from(entries) * columns as u128 / b.size().max(1) as u128) as u64
        };
        let sliced = sum(self.dense_rows..b.size());
        let entries = |wave: &WavePlan| match self.direction {
            Direction::ToIdeals => part(sum(wave.rows.clone()), self.columns_of(wave).len()),
            Direction::ToRelations => part(sliced, wave.rows.len()),
        };
        self.waves.iter().map(entries).collect()
    }

    /// A chunk is cut short at the end of a stream, and where the next column is out of its reach.
    pub fn wave_bytes(&self, b: &Square) -> Vec<u64> {
        let (chunk, streams) =
            (chunk_entries(self.shape()) as u64, self.tuning.streams.max(STREAMS));
        let bytes = |(wave, entries): (&WavePlan, u64)| {
            let reaches = b.size().div_ceil(wave.cuts) >> (32 - row_bits(self.shape()));
            let short = wave.blocks() * (streams + 3) + 2 * wave.slices * reaches;
            4 * (entries / chunk + short as u64) * (chunk + 1)
        };
        self.waves.iter().zip(self.wave_entries(b)).map(bytes).collect()
    }

    pub fn dense_bytes(&self) -> u64 {
        (self.dense_rows.div_ceil(32) * 4 * self.columns.len()) as u64
    }

    /// The size of the whole layout.
    pub fn bytes(&self, b: &Square) -> u64 {
        self.wave_bytes(b).iter().sum::<u64>() + self.dense_bytes()
    }

    /// The room for two waves, which may turn out a little larger than expected.
    pub fn slot_bytes(&self, b: &Square) -> u64 {
        self.wave_bytes(b).into_iter().max().map_or(0, |wave| 2 * wave + wave / 8)
    }

    /// The runs of waves that are transposed together: all, unless the plan is frugal.
    pub fn stages(&self, b: &Square) -> Vec<Range<usize>> {
        let entries = self.wave_entries(b);
        let most = entries.iter().sum::<u64>() / STAGES;
        let (mut stages, mut held) = (Vec::<Range<usize>>::new(), 0);
        for (index, (wave, entries)) in self.waves.iter().zip(entries).enumerate() {
            // A stage has all columns of its rows, or some columns of one wave's rows.
            let joins = |stage: &&mut Range<usize>| {
                let whole = wave.cuts == 1 && self.waves[stage.start].cuts == 1;
                !self.is_frugal
                    || self.direction == Direction::ToRelations
                    || held + entries <= most && (whole || wave.cut > 0)
            };
            match stages.last_mut().filter(joins) {
                Some(stage) => (stage.end, held) = (index + 1, held + entries),
                None => {
                    stages.push(index..index + 1);
                    held = entries;
                }
            }
        }
        stages
    }

    /// The host's bytes for a transposed stage, two packed waves, and each thread's sorting space.
    pub fn build_bytes(&self, b: &Square) -> u64 {
        let entries = self.wave_entries(b);
        let per_block = self.waves.iter().zip(&entries).map(|(wave, n)| n / wave.blocks() as u64);
        let (block, wave) = (per_block.max().unwrap_or(0), entries.iter().max().unwrap_or(&0));
        let stage =
            self.stages(b).into_iter().map(|stage| entries[stage].iter().sum::<u64>()).max();
        let transposed = match self.direction {
            Direction::ToIdeals => 4 * stage.unwrap_or(0) + 8 * b.size() as u64,
            Direction::ToRelations => 0,
        };
        transposed + 2 * 5 * wave + 20 * block * rayon::current_num_threads() as u64
    }
}
