//! Measures how fast a layout could be multiplied at best.

use gpu_kernels::sliced::{RUNS, STEPS, chunk_entries, position, row_bits};

use super::pack::Chunks;
use super::plan::{Part, WavePlan};
use super::wave::{Launch, Wave};
use super::{Home, Hybrid, Plan, Tuning};
use crate::Result;
use crate::random::Random;

/// The entries that each block of a measurement takes.
const ENTRIES: usize = 1 << 19;

impl Hybrid<'_> {
    /// The least seconds for the sliced parts of a product, which have `entries` entries.
    ///
    /// Each entry passes through its multiprocessor's load unit, and each cache line that a slice
    /// reads comes from L2 at least once. The slower of the two binds.
    pub fn least_seconds(&self, entries: u64) -> Result<f64> {
        let element_bytes = self.plan.width / 8;
        let in_l2 = self.card.info().l2_bytes / 4 / element_bytes;
        let reach = in_l2.min(1 << (31 - row_bits(self.plan.shape())));
        let random = Random::new(0);
        let per_entry = self.seconds_per_entry(64, |_| 0, |_, group| group)?;
        let per_line = self.seconds_per_entry(
            in_l2 + reach,
            |chunk| random.fork(1).below(chunk as u64, in_l2),
            |entry, _| random.below(entry as u64, reach),
        )?;
        let lines: usize =
            self.waves.iter().filter_map(Home::resident).map(|wave| wave.lines).sum();
        Ok((entries as f64 * per_entry).max(lines as f64 * per_line))
    }

    /// Times the large kernel on a made-up wave whose rows never meet in a bank, with all but a
    /// little of the shared memory left to L1.
    fn seconds_per_entry(
        &self,
        columns: usize,
        base: impl Fn(usize) -> usize,
        offset: impl Fn(usize, usize) -> usize,
    ) -> Result<f64> {
        let (card, shape) = (self.card, self.plan.shape());
        let (size, groups) = (chunk_entries(shape), shape.groups() as usize);
        let bases = (0..ENTRIES / size).map(|chunk| base(chunk) as u32 & !RUNS).collect();
        let mut chunks = Chunks { entries: vec![0; ENTRIES], bases, ..Chunks::default() };
        for entry in 0..ENTRIES {
            let (group, step) = (entry % groups, entry / groups % STEPS);
            let packed = offset(entry, group) << row_bits(shape) | group;
            chunks.entries[entry / size * size + position(shape, group, step)] = packed as u32;
        }
        let slices = card.info().multiprocessors;
        let rows = 0..slices * groups;
        let words = shape.words() as usize;
        let (x, y) =
            (card.buffer((columns + (1 << 17)) * words)?, card.buffer(rows.len() * words)?);
        let plan = WavePlan {
            part: Part::Large,
            rows,
            slices,
            splits: 1,
            slice_rows: groups,
            cuts: 1,
            cut: 0,
        };
        let wave = Wave::upload(card, plan, &[chunks])?;
        let tuning = Tuning { threads: 1024, ..self.plan.tuning };
        let layout = Plan { tuning, waves: Vec::new(), columns: 0..0, ..self.plan };
        let seconds = card.median_time(3, || wave.launch(Launch::new(&layout, &x, &y)))?;
        Ok(seconds / (slices * ENTRIES) as f64)
    }
}
