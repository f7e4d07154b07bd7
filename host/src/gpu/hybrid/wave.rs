//! One launch of a sliced-COO kernel.

use std::ops::Range;

use gpu_kernels::block::Merge;
use gpu_kernels::device::Span;
use gpu_kernels::sliced;

use super::pack::Chunks;
use super::plan::{Plan, WavePlan};
use crate::Result;
use crate::gpu::driver::Lane;
use crate::gpu::{Buffer, Card, Grid};

/// How many columns further on each copy of a block's chunks reads: an odd number of cache lines.
const COPY_SHIFT: u32 = 16 * 33;

pub struct Wave<'c> {
    pub plan: WavePlan,
    /// The cache lines of the input that the blocks read, each counted once for each block.
    pub lines: usize,
    starts: Buffer<'c>,
    entries: Buffer<'c>,
    values: Buffer<'c>,
    bases: Buffer<'c>,
}

/// Calls `place` on some waves of a layout, each while `pack(wave, blocks, into)` works on the next.
pub fn pack_all<T: Send>(
    layout: &Plan,
    waves: Range<usize>,
    pack: impl Fn(usize, usize, &mut Vec<Chunks>) + Sync,
    mut place: impl FnMut(usize, &[Chunks]) -> Result<T> + Send,
) -> Result<Vec<T>> {
    let (mut placed, mut ready, mut packing) = (Vec::new(), Vec::new(), Vec::new());
    for index in waves.start..=waves.end {
        let (last, _) = rayon::join(
            || (index > waves.start).then(|| place(index - 1, &ready)),
            || (index < waves.end).then(|| pack(index, layout.waves[index].blocks(), &mut packing)),
        );
        placed.extend(last.transpose()?);
        std::mem::swap(&mut ready, &mut packing);
    }
    Ok(placed)
}

impl<'c> Wave<'c> {
    /// Uploads the chunks of each block.
    ///
    /// A wave that is only to be timed may come with fewer blocks than it has. The others get
    /// copies of those, moved to other columns, which cost the card the same and the host nothing.
    pub fn upload(card: &'c Card, plan: WavePlan, blocks: &[Chunks]) -> Result<Self> {
        let all = || blocks.iter().cycle().take(plan.blocks());
        let (mut starts, mut bases) = (vec![0], Vec::new());
        for (index, block) in all().enumerate() {
            let shift = (index / blocks.len()) as u32 * COPY_SHIFT;
            bases.extend(block.bases.iter().map(|base| base.saturating_add(shift)));
            starts.push(bases.len() as u32);
        }
        let entries = card.buffer(all().map(|block| block.entries.len()).sum())?;
        let mut given = 0;
        for block in blocks {
            entries.write(given, &block.entries)?;
            given += block.entries.len();
        }
        for at in (given..entries.words()).step_by(given.max(1)) {
            entries.copy_from(at, &entries, 0..given.min(entries.words() - at))?;
        }
        let values = card.upload_all(&all().map(|block| &block.values).collect::<Vec<_>>())?;
        let lines = all().map(|block| block.lines).sum();
        Ok(Self {
            lines,
            starts: card.upload(&starts)?,
            entries,
            values,
            bases: card.upload(&bases)?,
            plan,
        })
    }

    /// Enqueues the wave's rows of the product, after [`Plan::summed_words`] have been cleared.
    pub fn launch(&self, launch: Launch) -> Result<()> {
        let spans = [&self.starts, &self.entries, &self.bases, &self.values].map(Buffer::span);
        launch.run(&self.plan, spans)
    }

    /// Leaves every block without chunks, so that a launch costs only its clearing and writing.
    pub fn empty(&self) -> Result<()> {
        self.starts.zero(0..self.starts.words())
    }

    pub fn buffers(&self) -> [&Buffer<'c>; 3] {
        [&self.starts, &self.entries, &self.bases]
    }
}

/// What the waves of a product have in common.
#[derive(Clone, Copy)]
pub struct Launch<'a> {
    pub layout: &'a Plan,
    pub x: &'a Buffer<'a>,
    pub y: &'a Buffer<'a>,
    /// Empty, or the row of `y` for each row of the layout. Then `y` is zero.
    pub order: Span,
    /// What is in `y` already.
    pub merge: Merge,
    pub lane: Lane,
}

impl<'a> Launch<'a> {
    pub fn new(layout: &'a Plan, x: &'a Buffer, y: &'a Buffer) -> Self {
        Self { layout, x, y, order: Span::EMPTY, merge: Merge::Store, lane: Lane::Work }
    }

    pub fn run(self, wave: &WavePlan, [starts, entries, bases, values]: [Span; 4]) -> Result<()> {
        let (Self { layout, x, y, order, merge, lane }, card) = (self, self.y.card);
        let WavePlan { part, ref rows, slices, splits, slice_rows, cut, .. } = *wave;
        let (shape, threads) = (layout.shape(), layout.tuning.threads as u32);
        let words = rows.start * shape.words() as usize..rows.end * shape.words() as usize;
        let (mut target, order) = (y.span(), order.skip(rows.start).take(rows.len()));
        if order.words() == 0 {
            target = target.skip(words.start).take(words.len());
        }
        let argument = sliced::Wave {
            starts,
            entries,
            bases,
            values,
            order,
            x: x.span(),
            y: target,
            slices: slices as u32,
            rows: slice_rows as u32,
            merge: match (splits, cut) {
                (1, 0) => merge,
                (1, _) => Merge::Add,
                _ => Merge::AtomicAdd,
            },
        };
        let shared_words = part.shared_words(shape, argument.rows + 1, threads) as usize;
        let grid = Grid { blocks: wave.blocks(), threads, shared_words };
        card.launch_on(lane, part.kernel(card, layout.width), grid, argument)
    }
}
