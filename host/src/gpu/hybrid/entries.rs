//! Finds the entries of each block of `B`, in column order.

use std::ops::Range;

use gpu_kernels::dense;
use rayon::prelude::*;

use super::entry::{Entry, Scratch, counting_sort, sort_by_column};
use super::pack::{Chunks, pack};
use super::plan::{Plan, WavePlan};
use crate::backend::{Direction, fraction};
use crate::square::Square;

/// For each of some relations, the bits of up to 32 ideals.
pub fn dense_bits(b: &Square, rows: Range<usize>, columns: Range<usize>) -> Vec<u32> {
    let (first, count) = (rows.start as u32, rows.len().min(dense::ROWS) as u32);
    let bit = |row: u32| if row.wrapping_sub(first) < count { 1 << (row - first) } else { 0 };
    columns.into_par_iter().map(|c| b.column(c).fold(0, |bits, row| bits ^ bit(row))).collect()
}

/// Fills each ideal's row with its relations, ascending.
pub fn transpose(b: &Square, mut rows: &mut [&mut [u32]]) {
    let plan = Plan::consecutive(b);
    let source = Source::new(b, &plan, 0..plan.waves.len());
    let take = |wave: &WavePlan| rows.split_off_mut(..wave.rows.len()).unwrap_or_default();
    let slices: Vec<_> = plan.waves.iter().map(take).collect();
    slices.into_par_iter().with_max_len(1).enumerate().for_each(|(index, rows)| {
        let mut filled = vec![0; rows.len()];
        source.with_block(index, 0, |entries, _| {
            for &Entry { column, row, .. } in &*entries {
                rows[row as usize][filled[row as usize]] = column;
                filled[row as usize] += 1;
            }
        });
    });
}

/// The matrix, ready to give the entries of any block of some waves.
pub struct Source<'a> {
    b: &'a Square<'a>,
    plan: &'a Plan,
    /// The transposed matrix, for the product to ideals.
    bands: Vec<Band>,
    waves: Range<usize>,
    /// How many slices come before each of the waves. The cuts of a wave share theirs.
    first_slices: Vec<usize>,
    slices: usize,
    scratch: Scratch<()>,
}

/// The entries of up to 2^16 relations, grouped by slice and then in column order.
struct Band {
    columns: Range<usize>,
    starts: Vec<usize>,
    /// The column in the band, then the row in the slice, in 16 bits each.
    entries: Vec<u32>,
}

impl<'a> Source<'a> {
    /// `waves` are one of the plan's stages.
    pub fn new(b: &'a Square<'a>, plan: &'a Plan, waves: Range<usize>) -> Self {
        let (stage, mut first_slices, mut slices) = (&plan.waves[waves.clone()], Vec::new(), 0);
        for wave in stage {
            if wave.cut == 0 || slices == 0 {
                slices += wave.slices;
            }
            first_slices.push(slices - wave.slices);
        }
        let (bands, scratch) = Default::default();
        let mut source = Self { b, plan, bands, waves, first_slices, slices, scratch };
        if let (Direction::ToIdeals, Some(first), Some(last)) =
            (plan.direction, stage.first(), stage.last())
        {
            let places = source.places();
            let columns = plan.columns_of(first).start..plan.columns_of(last).end;
            let size = (columns.len() / (8 * rayon::current_num_threads())).clamp(256, 1 << 13);
            let firsts = columns.clone().into_par_iter().step_by(size);
            let band = |first| source.band(first..columns.end.min(first + size), &places);
            source.bands = firsts.map(band).collect();
        }
        source
    }

    /// Each ideal's slice, as `column`, and its row there. Ideals in no wave get one more slice.
    fn places(&self) -> Vec<Entry> {
        let mut places = vec![Entry::at(self.slices as u32, 0); self.b.size()];
        for (wave, first) in self.plan.waves[self.waves.clone()].iter().zip(&self.first_slices) {
            for slice in 0..wave.slices {
                for (row, ideal) in (0..).zip(wave.rows_of(self.plan.shape(), slice)) {
                    places[ideal] = Entry::at((first + slice) as u32, row);
                }
            }
        }
        places
    }

    fn band(&self, columns: Range<usize>, places: &[Entry]) -> Band {
        let waves = &self.plan.waves;
        let rows = waves[self.waves.start].rows.start..waves[self.waves.end - 1].rows.end;
        self.scratch.with(|[found, _]| {
            found.clear();
            for (offset, column) in (0..).zip(columns.clone()) {
                let entry = |ideal: u32| {
                    let place = places[ideal as usize];
                    Entry { row: offset << 16 | place.row, ..place }
                };
                if self.plan.is_frugal {
                    // Most ideals belong to other stages. They are dropped without a branch.
                    let (first, ideals) = (found.len(), self.b.column(column));
                    let mut kept = first;
                    found.resize(kept + ideals.len(), Entry::default());
                    for ideal in ideals {
                        found[kept].column = ideal;
                        kept += usize::from(rows.contains(&(ideal as usize)));
                    }
                    found.truncate(kept);
                    found[first..].iter_mut().for_each(|found| *found = entry(found.column));
                } else {
                    found.extend(self.b.column(column).map(entry));
                }
            }
            let slices = self.slices + 1;
            let mut entries = vec![0; found.len()];
            let slice = |place: Entry| place.column as usize;
            let starts = counting_sort(found, &mut entries, slices, slice, |place| place.row);
            Band { columns, starts, entries }
        })
    }

    /// Packs the first `count` blocks of a wave, into memory that may hold those of another.
    pub fn pack(&self, wave: usize, count: usize, blocks: &mut Vec<Chunks>) {
        blocks.resize_with(count, Chunks::default);
        blocks.par_iter_mut().with_max_len(1).enumerate().for_each(|(block, chunks)| {
            let pack = |sorted: &mut _, spare: &mut _| {
                pack(sorted, spare, &self.plan.waves[wave], self.plan, chunks)
            };
            self.with_block(wave, block, pack);
        });
    }

    /// Calls `use_entries` with the sorted entries of one block of a wave, and spare space.
    fn with_block<T>(
        &self,
        wave: usize,
        block: usize,
        use_entries: impl FnOnce(&mut [Entry], &mut Vec<Entry>) -> T,
    ) -> T {
        self.scratch.with(|[entries, spare]| {
            entries.clear();
            match self.plan.direction {
                Direction::ToIdeals => self.of_ideals(wave, block, entries),
                Direction::ToRelations => self.of_relations(wave, block, entries, spare),
            }
            use_entries(entries, spare)
        })
    }

    fn of_ideals(&self, index: usize, block: usize, entries: &mut Vec<Entry>) {
        let wave = &self.plan.waves[index];
        let slice = self.first_slices[index - self.waves.start] + block % wave.slices;
        let Range { start: first, end } =
            fraction(&self.plan.columns_of(wave), block / wave.slices, wave.splits);
        for band in self.bands.iter().filter(|b| b.columns.start < end && first < b.columns.end) {
            let all = &band.entries[band.starts[slice]..band.starts[slice + 1]];
            let column = |packed: u32| band.columns.start + (packed >> 16) as usize;
            let [from, to] = [first, end].map(|at| all.partition_point(|&e| column(e) < at));
            let unpack = |&packed| Entry::at(column(packed) as u32, packed & 0xffff);
            entries.extend(all[from..to].iter().map(unpack));
        }
    }

    fn of_relations(
        &self,
        wave: usize,
        slice: usize,
        entries: &mut Vec<Entry>,
        spare: &mut Vec<Entry>,
    ) {
        for (row, relation) in (0..).zip(self.plan.waves[wave].rows_of(self.plan.shape(), slice)) {
            entries.extend(self.b.column(relation).map(|column| Entry::at(column, row)));
        }
        sort_by_column(entries, spare, self.b.size());
        entries.drain(..entries.partition_point(|e| (e.column as usize) < self.plan.dense_rows));
    }
}
