//! The parts, waves and slices of a layout.

use std::ops::Range;

use gpu_kernels::block::Shape;
use gpu_kernels::block::accumulator::{Accumulator, PerBlock, PerLane, PerThread};
use gpu_kernels::{FLOAT_WIDTH, Kernel, sliced};

use super::Tuning;
use super::cutter::Cutter;
use crate::backend::{Direction, fraction};
use crate::gpu::{Card, CardInfo};
use crate::square::Square;

/// The parts of the hybrid format, from the heaviest ideals to the lightest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Dense,
    Small,
    Medium,
    Large,
}

impl Part {
    pub const ALL: [Self; 4] = [Self::Dense, Self::Small, Self::Medium, Self::Large];

    pub fn name(self) -> &'static str {
        ["dense", "small", "medium", "large"][self as usize]
    }

    pub(super) fn kernel(self, card: &Card, width: usize) -> &'static Kernel<sliced::Wave> {
        let newer = || sliced::LARGE_SM80.get(width);
        match self {
            Self::Small => sliced::SMALL.get(width),
            Self::Medium => sliced::MEDIUM.get(width),
            _ if width != FLOAT_WIDTH && card.can_run(newer()) => newer(),
            _ => sliced::LARGE.get(width),
        }
    }

    pub(super) fn shared_words(self, shape: Shape, rows: u32, threads: u32) -> u32 {
        match self {
            Self::Small => PerThread::words(shape, rows, threads),
            Self::Medium => PerLane::words(shape, rows, threads),
            _ => PerBlock::words(shape, rows, threads),
        }
    }

    /// The most rows in a slice, beside the spare one.
    pub(super) fn capacity(self, shape: Shape, tuning: &Tuning) -> usize {
        let unit = if self == Self::Large { shape.groups() } else { 1 };
        let units =
            tuning.shared * 256 / self.shared_words(shape, unit, tuning.threads as u32) as usize;
        (units - 1) * unit as usize
    }
}

/// One launch: `slices` slices, each shared by `splits` blocks that take equal ranges of columns.
#[derive(Clone, Debug)]
pub struct WavePlan {
    pub part: Part,
    /// Rows of the output: ideals or relations.
    pub rows: Range<usize>,
    pub slices: usize,
    pub splits: usize,
    pub slice_rows: usize,
    /// A wave of ideals that is too large comes as `cuts` waves with equal ranges of the columns.
    pub cuts: usize,
    pub cut: usize,
}

impl WavePlan {
    pub(super) fn new(
        part: Part,
        shape: Shape,
        rows: Range<usize>,
        slices: usize,
        splits: usize,
    ) -> Self {
        let run = if slices > 1 { sliced::dealt_rows(shape) as usize } else { 1 };
        let runs = rows.len().div_ceil(run);
        let slices = slices.min(runs);
        Self {
            part,
            rows,
            slices,
            splits,
            slice_rows: runs.div_ceil(slices) * run,
            cuts: 1,
            cut: 0,
        }
    }

    pub fn blocks(&self) -> usize {
        self.slices * self.splits
    }

    /// The output row of each row of a slice.
    pub fn rows_of(&self, shape: Shape, slice: usize) -> impl Iterator<Item = usize> {
        let in_wave = move |row| sliced::wave_row(shape, self.slices as u32, slice as u32, row);
        let rows = (0..self.slice_rows as u32).map(in_wave);
        rows.map(|row| self.rows.start + row as usize).take_while(|row| self.rows.contains(row))
    }
}

/// What a layout is for, beside its direction and width.
#[derive(Clone)]
pub struct Scope {
    /// The relations to lay out.
    pub columns: Range<usize>,
    /// Whether the waves must be small: to be streamed, or built in little memory.
    pub frugal: bool,
}

impl Scope {
    pub fn whole(size: usize) -> Self {
        Self { columns: 0..size, frugal: false }
    }
}

/// A frugal plan has at least this many waves, and none with more entries than this.
const FRUGAL_WAVES: usize = 16;
const FRUGAL_ENTRIES: usize = 1 << 26;
/// The blocks of waves that overlap fall out of step, which costs more than the overlap gains once
/// the input is larger than this many times L2.
const OVERLAP_L2S: usize = 3;

/// The whole layout, before any entry is placed.
pub struct Plan {
    pub direction: Direction,
    pub width: usize,
    pub tuning: Tuning,
    /// The heaviest ideals, which the waves leave out.
    pub dense_rows: usize,
    /// The relations that are laid out.
    pub columns: Range<usize>,
    pub is_frugal: bool,
    /// Whether a wave may start on the multiprocessors that the one before it has left.
    pub overlaps: bool,
    pub waves: Vec<WavePlan>,
}

impl Plan {
    /// `weights` are those of the ideals. Of relations only the number matters.
    ///
    /// An `f32` matrix is cut like ideals if its rows are sorted by weight, and else like relations.
    pub fn new(
        card: &CardInfo,
        weights: &[u32],
        direction: Direction,
        width: usize,
        tuning: &Tuning,
    ) -> Self {
        Self::scoped(card, weights, direction, width, tuning, &Scope::whole(weights.len()))
    }

    /// Like [`Self::new`], for some of the relations.
    pub fn scoped(
        card: &CardInfo,
        weights: &[u32],
        direction: Direction,
        width: usize,
        tuning: &Tuning,
        scope: &Scope,
    ) -> Self {
        let (size, dense_rows) = (weights.len(), tuning.dense.min(weights.len()));
        let (shape, Scope { columns, frugal }) = (Shape::of(width), scope.clone());
        let share = columns.len() as f64 / size.max(1) as f64;
        let cutter = Cutter { shape, blocks: card.multiprocessors, tuning, weights, share };
        let all = if frugal { cutter.entries(dense_rows..size) } else { 0 };
        let most = all.div_ceil(FRUGAL_WAVES).clamp(1, FRUGAL_ENTRIES);
        let waves = match direction {
            Direction::ToRelations => cutter.full_waves(columns.clone(), all.div_ceil(most)),
            Direction::ToIdeals => {
                let medium = (dense_rows + tuning.small).min(size);
                let large = (medium + tuning.medium).min(size);
                let mut waves = cutter.single_slices(Part::Small, dense_rows..medium);
                waves.extend(cutter.single_slices(Part::Medium, medium..large));
                waves.extend(cutter.growing_waves(large..size));
                let cut = |wave: WavePlan| {
                    let entries = if frugal { cutter.entries(wave.rows.clone()) } else { 0 };
                    let cuts = entries.div_ceil(most).max(1);
                    (0..cuts).map(move |cut| WavePlan { cut, cuts, ..wave.clone() })
                };
                waves.into_iter().flat_map(cut).collect()
            }
        };
        // Frugal waves can share rows, and the slots that they are streamed to.
        let overlaps = direction == Direction::ToIdeals
            && !frugal
            && waves.len() > 1
            && columns.len() * width / 8 <= OVERLAP_L2S * card.l2_bytes;
        let tuning = *tuning;
        Self { direction, width, tuning, dense_rows, columns, is_frugal: frugal, overlaps, waves }
    }

    /// The relations that a wave of ideals covers.
    pub fn columns_of(&self, wave: &WavePlan) -> Range<usize> {
        fraction(&self.columns, wave.cut, wave.cuts)
    }

    /// The first words of the output, which cover all rows that several blocks add to. A product
    /// clears them in one call, because each call between two launches leaves the card idle.
    pub fn summed_words(&self) -> Range<usize> {
        let dense = if self.direction == Direction::ToIdeals { self.dense_rows } else { 0 };
        let rows = self.waves.iter().rfind(|wave| wave.splits > 1).map_or(dense, |w| w.rows.end);
        0..rows * self.shape().words() as usize
    }

    /// The ideals in order, a slice to a wave, in slices that are quick to transpose.
    pub fn consecutive(b: &Square) -> Self {
        let (mut waves, mut first) = (Vec::new(), 0);
        while first < b.size() {
            let rows = ((1 << 20) / b.weights()[first].max(1) as usize).clamp(1, 1 << 15);
            let end = b.size().min(first + rows);
            waves.push(WavePlan::new(Part::Large, Shape::of(64), first..end, 1, 1));
            first = end;
        }
        let (direction, tuning) = (Direction::ToIdeals, Tuning::default());
        Self {
            direction,
            width: 64,
            tuning,
            dense_rows: 0,
            columns: 0..b.size(),
            is_frugal: false,
            overlaps: false,
            waves,
        }
    }

    pub fn shape(&self) -> Shape {
        Shape::of(self.width)
    }
}
