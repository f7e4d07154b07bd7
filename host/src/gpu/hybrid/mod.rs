//! The hybrid format: a dense part, then small, medium and large sliced COO.
//!
//! The `cutter` makes a `plan` of waves of slices, `entries` finds each slice's in column order,
//! `pack` turns them into chunks, and `wave` puts those on the card. `tune` chooses the [`Tuning`]
//! that steers them all, by timing a `sample`. `sizes` counts bytes, and waves that do not fit are
//! `streamed`. `float` lays out an `f32` matrix on the same slices.

mod ceiling;
mod cutter;
mod entries;
mod entry;
mod float;
mod guess;
mod pack;
mod plan;
mod remembered;
mod runs;
mod sample;
mod sizes;
mod streamed;
#[cfg(test)]
mod tests;
mod tune;
mod tuning;
mod wave;

use gpu_kernels::block::Merge;
use gpu_kernels::dense;

pub use entries::transpose;
pub use float::SlicedFloat;
pub use guess::{Parts, first_guess};
pub use plan::{Part, Plan, Scope};
pub use sample::Sampler;
use streamed::{Slots, Streamed};
pub use tune::tune;
pub use tuning::{Overrides, Tuning};
use wave::{Launch, Wave, pack_all};

use super::dense::DenseRows;
use super::driver::Lane;
use super::exchange::Progress;
use super::formats::Product;
use super::{Buffer, Card};
use crate::Result;
use crate::backend::Direction;
use crate::square::Square;

/// `B` or its transpose on a card, laid out for one width.
pub struct Hybrid<'c> {
    card: &'c Card,
    plan: Plan,
    dense: DenseRows<'c>,
    /// One for each wave of the plan.
    waves: Vec<Home<'c>>,
    slots: Slots<'c>,
}

/// Where a wave is kept.
enum Home<'c> {
    Card(Wave<'c>),
    Host(Streamed<'c>),
}

impl<'c> Hybrid<'c> {
    /// Lays the scope out in the memory that is left on the card, and streams what does not fit.
    pub fn build(
        card: &'c Card,
        b: &Square,
        direction: Direction,
        width: usize,
        tuning: &Tuning,
        scope: &Scope,
    ) -> Result<Self> {
        let plan = |scope| Plan::scoped(card.info(), b.weights(), direction, width, tuning, scope);
        let (first, room) = (plan(scope), card.free_memory());
        if first.bytes(b) <= room {
            return Self::from_plan(card, b, first, None);
        }
        let frugal = Scope { frugal: true, ..scope.clone() };
        let frugal = plan(&frugal);
        let kept = room.saturating_sub(frugal.dense_bytes() + frugal.slot_bytes(b));
        Self::from_plan(card, b, frugal, Some(kept))
    }

    /// At most `kept` bytes of the waves stay on the card. The others are spread evenly among them.
    fn from_plan(card: &'c Card, b: &Square, plan: Plan, kept: Option<u64>) -> Result<Self> {
        let expected = plan.wave_bytes(b);
        let (all, mut passed, mut resident) = (expected.iter().sum::<u64>() as f64, 0, 0);
        let mut waves = Vec::new();
        for stage in plan.stages(b) {
            let source = entries::Source::new(b, &plan, stage.clone());
            let place = |index: usize, blocks: &[pack::Chunks]| {
                let (wave, bytes) = (plan.waves[index].clone(), 4 * streamed::words_of(blocks));
                passed += expected[index];
                if kept.is_some_and(|kept| {
                    (resident + bytes) as f64 > kept as f64 * passed as f64 / all
                }) {
                    return Streamed::new(card, wave, blocks).map(Home::Host);
                }
                resident += bytes;
                Wave::upload(card, wave, blocks).map(Home::Card)
            };
            waves.extend(pack_all(
                &plan,
                stage,
                |wave, count, to| source.pack(wave, count, to),
                place,
            )?);
        }
        Self::with_waves(card, b, plan, waves)
    }

    fn with_waves(card: &'c Card, b: &Square, plan: Plan, waves: Vec<Home<'c>>) -> Result<Self> {
        let groups = (0..plan.dense_rows).step_by(dense::ROWS);
        let bits = |first| entries::dense_bits(b, first..plan.dense_rows, plan.columns.clone());
        let dense = DenseRows::upload(card, groups.map(bits))?;
        let largest = waves.iter().filter_map(Home::streamed).map(|wave| wave.words.len()).max();
        Ok(Self { slots: Slots::new(card, 2 * largest.unwrap_or(0))?, dense, card, plan, waves })
    }

    /// Enqueues the product of some of the parts.
    pub fn multiply_parts(&self, x: &Buffer, y: &Buffer, parts: &[Part]) -> Result<()> {
        self.enqueue(x, y, parts, |_, _| Ok(()))
    }

    /// Enqueues the product, and says when its elements are ready.
    pub(super) fn multiply_marking(&self, x: &Buffer, y: &Buffer) -> Result<Progress> {
        let mut progress = Progress::now(self.card)?;
        self.enqueue(x, y, &Part::ALL, |first, lane| {
            progress.launches.push((first, self.card.driver.mark(lane)?));
            Ok(())
        })?;
        Ok(progress)
    }

    /// Calls `launched` after each launch, with the first row that it writes and its lane.
    fn enqueue(
        &self,
        x: &Buffer,
        y: &Buffer,
        parts: &[Part],
        mut launched: impl FnMut(usize, Lane) -> Result<()>,
    ) -> Result<()> {
        let (width, dense_words) = (self.plan.width, self.plan.dense_rows * self.plan.width / 32);
        let mut launch = Launch::new(&self.plan, x, y);
        y.zero(self.plan.summed_words())?;
        if dense_words > 0 && parts.contains(&Part::Dense) {
            let long = |block: &Buffer| block.span().skip(self.plan.columns.start * width / 32);
            if self.plan.direction == Direction::ToIdeals {
                self.dense.add_to_rows(width, long(x), y.span().take(dense_words))?;
                launched(0, Lane::Work)?;
            } else {
                self.dense.set_columns(width, x.span().take(dense_words), long(y))?;
                launch.merge = Merge::Add;
            }
        }
        let (driver, overlaps) = (&self.card.driver, self.plan.overlaps);
        if overlaps {
            driver.wait(Lane::Beside, &driver.mark(Lane::Work)?)?;
        }
        let waves = self.plan.waves.iter().zip(&self.waves);
        for (index, (plan, wave)) in waves.filter(|(p, _)| parts.contains(&p.part)).enumerate() {
            launch.lane = if overlaps && index % 2 == 1 { Lane::Beside } else { Lane::Work };
            match wave {
                Home::Card(wave) => wave.launch(launch)?,
                Home::Host(wave) => self.slots.run(wave, Some(launch))?,
            }
            launched(plan.rows.start, launch.lane)?;
        }
        if overlaps {
            driver.wait(Lane::Work, &driver.mark(Lane::Beside)?)?;
        }
        Ok(())
    }

    /// The bytes that cross to the card in each product.
    pub fn streamed_bytes(&self) -> u64 {
        self.waves.iter().filter_map(Home::streamed).map(|wave| 8 * wave.words.len() as u64).sum()
    }

    /// Enqueues the copies of a product without its launches.
    pub fn stream_only(&self) -> Result<()> {
        self.slots.hold_back()?;
        self.waves.iter().filter_map(Home::streamed).try_for_each(|wave| self.slots.run(wave, None))
    }

    /// The entries in each part.
    pub fn part_entries(&self, b: &Square) -> [(Part, u64); 4] {
        let mut entries = Part::ALL.map(|part| (part, 0));
        let dense = b.weights()[..self.plan.dense_rows].iter().map(|&weight| u64::from(weight));
        entries[Part::Dense as usize].1 = dense.sum();
        for (wave, count) in self.plan.waves.iter().zip(self.plan.wave_entries(b)) {
            entries[wave.part as usize].1 += count;
        }
        entries
    }

    /// Flips one bit of the layout, chosen by `at`.
    pub fn flip_bit(&mut self, at: u64) -> Result<()> {
        let resident = self.waves.iter().filter_map(Home::resident).flat_map(Wave::buffers);
        let buffers: Vec<_> = self.dense.groups.iter().chain(resident).collect();
        let words =
            buffers.iter().map(|b| b.words() as u64).sum::<u64>() + self.streamed_bytes() / 4;
        let (mut index, bit) = ((at / 32 % words.max(1)) as usize, 1 << (at % 32));
        for buffer in buffers {
            if index < buffer.words() {
                let mut word = [0u32];
                buffer.read(index, &mut word)?;
                return buffer.write(index, &[word[0] ^ bit]);
            }
            index -= buffer.words();
        }
        for wave in &mut self.waves {
            let Home::Host(wave) = wave else { continue };
            let words: &mut [u32] = bytemuck::cast_slice_mut(wave.words.words_mut()?);
            if let Some(word) = words.get_mut(index) {
                *word ^= bit;
                break;
            }
            index -= words.len();
        }
        Ok(())
    }
}

impl<'c> Home<'c> {
    fn resident(&self) -> Option<&Wave<'c>> {
        if let Self::Card(wave) = self { Some(wave) } else { None }
    }

    fn streamed(&self) -> Option<&Streamed<'c>> {
        if let Self::Host(wave) = self { Some(wave) } else { None }
    }
}

impl Product for Hybrid<'_> {
    fn multiply(&self, x: &Buffer, y: &Buffer) -> Result<()> {
        self.multiply_parts(x, y, &Part::ALL)
    }
}
