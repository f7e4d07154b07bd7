//! Sliced COO for an `f32` matrix, on the same plan, packer and kernel as over GF(2).

use std::cmp::Reverse;
use std::time::Instant;

use gpu_kernels::FLOAT_WIDTH;
use gpu_kernels::block::Shape;
use rayon::prelude::*;

use super::entry::{Entry, Scratch, sort_by_column};
use super::guess::shared_sizes;
use super::pack::{Chunks, pack};
use super::plan::{Part, Plan, WavePlan};
use super::tune::Search;
use super::{Launch, Tuning, Wave, pack_all};
use crate::Result;
use crate::backend::Direction;
use crate::gpu::formats::{Product, Rows};
use crate::gpu::{Buffer, Card};

const SHAPE: Shape = Shape::of(FLOAT_WIDTH);
/// A row is heavy if it alone is this share of a block's entries.
const HEAVY: f64 = 1.0 / 128.0;
/// The search may take this many times as long as the first layout took.
const SEARCH_BUILDS: u32 = 8;
/// A smaller matrix is multiplied in little more than the time of a launch, however it is tuned.
const TUNED_ENTRIES: usize = 1 << 20;

pub struct SlicedFloat<'c> {
    plan: Plan,
    waves: Vec<Wave<'c>>,
    /// The matrix's row for each row of the layout, or empty if they are the same.
    order: Buffer<'c>,
}

/// The rows in the order in which they are cut into waves.
///
/// Even rows keep their own order, and with it any locality. If some are heavy, all are sorted by
/// weight and the empty ones left out, so that the heavy ones can have several accumulators.
struct Ranking {
    sorted: Option<Vec<u32>>,
    weights: Vec<u32>,
    heavy: usize,
}

impl Ranking {
    fn new(card: &Card, matrix: &Rows) -> Self {
        let weights: Vec<u32> = matrix.segments().map(|row| row.columns.len() as u32).collect();
        let entries: f64 = weights.par_iter().map(|&weight| f64::from(weight)).sum();
        let limit = (HEAVY * entries / card.info().multiprocessors as f64).max(64.0) as u32;
        let heavy = weights.par_iter().filter(|&&weight| weight > limit).count();
        if heavy == 0 {
            return Self { sorted: None, weights, heavy };
        }
        let mut rows: Vec<u32> =
            (0..weights.len() as u32).filter(|&r| weights[r as usize] > 0).collect();
        rows.par_sort_by_key(|&row| Reverse(weights[row as usize]));
        let weights = rows.par_iter().map(|&row| weights[row as usize]).collect();
        Self { sorted: Some(rows), weights, heavy }
    }

    /// How the plan is to cut the rows.
    fn like(&self) -> Direction {
        if self.sorted.is_some() { Direction::ToIdeals } else { Direction::ToRelations }
    }

    /// Deals each wave's rows to its slices one at a time, back and forth, which evens them out.
    fn order(&self, plan: &Plan) -> Vec<u32> {
        let Some(sorted) = &self.sorted else { return Vec::new() };
        let mut order = sorted.clone();
        for wave in &plan.waves {
            let mut slices: Vec<_> = (0..wave.slices).map(|s| wave.rows_of(SHAPE, s)).collect();
            let mut rows = sorted[wave.rows.clone()].iter();
            for _ in 0..wave.slice_rows {
                let places = slices.iter_mut().filter_map(Iterator::next);
                places.zip(&mut rows).for_each(|(place, &row)| order[place] = row);
                slices.reverse();
            }
        }
        order
    }
}

impl<'c> SlicedFloat<'c> {
    /// Lays a matrix out, with the accumulators and the slice size that are fastest on this card.
    pub fn tuned(card: &'c Card, matrix: &Rows) -> Result<Self> {
        let (ranking, start) = (Ranking::new(card, matrix), Instant::now());
        let allowed = |tuning| Tuning { dense: 0, ..card.allowed(tuning) };
        let mut guess = Tuning { threads: 1024, conflicts: 2, lookahead: 12, ..Tuning::default() };
        (guess.shared, guess.streams) = (shared_sizes(card.info())[0], 1);
        guess.medium = ranking.heavy.next_multiple_of(Part::Medium.capacity(SHAPE, &guess));
        let first = Self::build(card, matrix, &ranking, &allowed(guess))?;
        if matrix.entries() < TUNED_ENTRIES || card.overrides.fixes_all() {
            return Ok(first);
        }

        let deadline = Instant::now() + SEARCH_BUILDS * start.elapsed();
        let (x, y) = (card.upload(&vec![1f32; matrix.inputs()])?, card.buffer(matrix.size())?);
        let time = |layout: &Self| card.median_time(5, || layout.multiply(&x, &y));
        let (guess, seconds) = (first.plan.tuning, time(&first)?);
        drop(first);
        let time = |tuning: &Tuning| time(&Self::build(card, matrix, &ranking, tuning)?);
        let mut search = Search::new(guess, seconds, deadline, allowed, time);
        search.attempt(|t| (t.conflicts, t.lookahead) = (1, 63))?;
        if ranking.sorted.is_some() {
            search.sliced_cut_offs(ranking.weights.len(), FLOAT_WIDTH)?;
        }
        search.slice_size(card.info())?;
        Self::build(card, matrix, &ranking, &search.best)
    }

    pub fn tuning(&self) -> Tuning {
        self.plan.tuning
    }

    fn build(card: &'c Card, matrix: &Rows, ranking: &Ranking, tuning: &Tuning) -> Result<Self> {
        let plan = Plan::new(card.info(), &ranking.weights, ranking.like(), FLOAT_WIDTH, tuning);
        let (order, scratch) = (ranking.order(&plan), Scratch::default());
        let row = |place: usize| matrix.row(order.get(place).map_or(place, |&row| row as usize));
        let pack_wave = |index: usize, count: usize, blocks: &mut Vec<Chunks>| {
            let wave = &plan.waves[index];
            let cuts = column_cuts(wave, wave.rows.clone().map(|place| row(place).columns));
            blocks.resize_with(count, Chunks::default);
            blocks.par_iter_mut().enumerate().for_each(|(block, chunks)| {
                let (slice, split) = (block % wave.slices, block / wave.slices);
                scratch.with(|[entries, spare]| {
                    entries.clear();
                    for (in_slice, place) in (0..).zip(wave.rows_of(SHAPE, slice)) {
                        let share = row(place).within(cuts[split]..cuts[split + 1]);
                        let entry = |(&column, &value)| Entry { column, row: in_slice, value };
                        entries.extend(share.columns.iter().zip(share.values).map(entry));
                    }
                    sort_by_column(entries, spare, matrix.inputs());
                    pack(entries, spare, wave, &plan, chunks);
                });
            });
        };
        let upload =
            |index: usize, blocks: &[Chunks]| Wave::upload(card, plan.waves[index].clone(), blocks);
        let waves = pack_all(&plan, 0..plan.waves.len(), pack_wave, upload)?;
        Ok(Self { order: card.upload(&order)?, plan, waves })
    }
}

/// Where the blocks that share a slice part its columns, so that they have about equal entries.
fn column_cuts<'a>(wave: &WavePlan, rows: impl Iterator<Item = &'a [u32]> + Clone) -> Vec<usize> {
    let mut cuts = vec![0];
    if wave.splits > 1 {
        let entries: usize = rows.clone().map(<[u32]>::len).sum();
        let every = (entries / (4096 * wave.splits)) | 1;
        let mut sample: Vec<u32> = rows.flatten().step_by(every).copied().collect();
        sample.par_sort_unstable();
        cuts.extend((1..wave.splits).map(|cut| sample[sample.len() * cut / wave.splits] as usize));
    }
    cuts.push(usize::MAX);
    cuts
}

impl Product for SlicedFloat<'_> {
    fn multiply(&self, x: &Buffer, y: &Buffer) -> Result<()> {
        y.zero(if self.order.words() > 0 { 0..y.words() } else { self.plan.summed_words() })?;
        let launch = Launch { order: self.order.span(), ..Launch::new(&self.plan, x, y) };
        self.waves.iter().try_for_each(|wave| wave.launch(launch))
    }
}
