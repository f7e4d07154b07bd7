//! What an iteration will cost, from timing a sample of tiles like the real ones.

use std::hint::black_box;
use std::ops::Range;
use std::thread::available_parallelism;
use std::time::Instant;

use rayon::prelude::*;

use super::Cpu;
use super::block::Block;
use super::cuts::{Part, cut};
use super::deal::Dealer;
use super::gather::add_product;
use super::tile::{SHORT, Tile};
use crate::Result;
use crate::backend::{Direction, Profile};
use crate::random::Random;
use crate::square::Square;

/// Each thread times this many samples, and the median of all counts.
const ROUNDS: usize = 3;
/// The entries that one thread takes in one round: a small share of the matrix, within bounds.
const SHARE: u64 = 64;
const SAMPLE: Range<u64> = 1 << 14..1 << 18;
/// The bytes of a stand-in for a block, which is as slow as any larger one.
const LARGEST: usize = 64 << 20;
/// This much of a band is read before it is timed.
const WARM_BYTES: usize = 8 << 20;
/// How much longer the layout to ideals takes to build, for its transposition.
const TRANSPOSITION: f64 = 1.4;

/// Takes some milliseconds on a small matrix, and some tens on a large one.
pub fn profile(cpu: &Cpu, b: &Square, direction: Direction, width: usize) -> Result<Profile> {
    // Threads beyond the cores add no speed.
    let cores = available_parallelism().map_or(usize::MAX, usize::from);
    let (words, threads) = (width / 64, rayon::current_num_threads().min(cores));
    let parts = cut(b, 0..b.size(), direction, words, &cpu.tuning);
    let widest = parts.iter().flat_map(|part| &part.bands).map(Range::len).max().unwrap_or(0);
    let largest = parts.iter().flat_map(|part| &part.groups).map(Range::len).max().unwrap_or(0);
    let share = (b.size().min(LARGEST / (16 * words)) / threads).max(largest);
    let targets = (0..threads).map(|_| stand_in(share * words)).collect::<Result<_>>()?;
    let sources = stand_in(widest * words)?;
    let entries = b.entries();
    let sample = (entries / SHARE / threads as u64).clamp(SAMPLE.start, SAMPLE.end) as usize;
    let mut bench =
        Bench { cpu, words, sources, targets, turn: 0, sample, samples: ROUNDS * threads };

    let mut seconds_per_product = 0.0;
    for part in &parts {
        let seconds = match direction {
            Direction::ToRelations => bench.part_to_relations(b, part),
            Direction::ToIdeals => bench.part_to_ideals(b, part),
        };
        seconds_per_product += seconds / threads.min(part.groups.len()) as f64;
    }
    let slowdown = if direction == Direction::ToIdeals { TRANSPOSITION } else { 1.0 };
    Ok(Profile {
        seconds_per_product,
        seconds_to_build: slowdown * bench.build(b) / threads as f64,
        layout_bytes: layout_bytes(b, direction, &parts),
        build_bytes: 0,
        card: None,
    })
}

/// A block with real memory behind it: pages that were never written all share one.
fn stand_in(words: usize) -> Result<Block> {
    let mut block = Block::zeroed(words.min(LARGEST / 8))?;
    block.par_chunks_mut(1 << 18).for_each(|chunk| chunk.fill(1));
    Ok(block)
}

/// The most memory that the layout takes while it is built.
fn layout_bytes(b: &Square, direction: Direction, parts: &[Part]) -> u64 {
    const TILE_OVERHEAD: u64 = 2048;
    let entries = |rows: &Range<usize>| entries_in(b, rows);
    let number = |band: &Range<usize>| if band.len() <= SHORT { 2 } else { 4 };
    let threads = rayon::current_num_threads() as u64;
    let mut bytes = 0;
    for Part { groups, bands } in parts {
        let targets = groups[0].start..groups[groups.len() - 1].end;
        bytes +=
            bands.len() as u64 * (2 * targets.len() as u64 + TILE_OVERHEAD * groups.len() as u64);
        bytes += match direction {
            // The tiles, and each thread's piles of one group, which grow by doubling.
            Direction::ToRelations => {
                let tiles: u64 = bands.iter().map(|band| number(band) * entries(band)).sum();
                tiles + 16 * threads * b.entries() / groups.len() as u64
            }
            // The piles, and the tiles: the allocator reuses only some of the piles for them.
            Direction::ToIdeals => entries(&targets) * (17 + 3 * number(&bands[0])) / 4,
        };
    }
    bytes + 4 * b.size() as u64 + threads * (2 << 20)
}

fn entries_in(b: &Square, rows: &Range<usize>) -> u64 {
    b.weights()[rows.clone()].iter().map(|&weight| u64::from(weight)).sum()
}

struct Bench<'a> {
    cpu: &'a Cpu,
    words: usize,
    /// Stands in for every band.
    sources: Block,
    /// Stands in for each thread's share of the product. Samples take turns along it, to find it
    /// as cold as it will be.
    targets: Vec<Block>,
    turn: usize,
    /// The entries of a sample.
    sample: usize,
    /// The number of samples.
    samples: usize,
}

impl Bench<'_> {
    /// The seconds that one thread would take to lay the matrix out to relations.
    fn build(&self, b: &Square) -> f64 {
        let parts = cut(b, 0..b.size(), Direction::ToRelations, self.words, &self.cpu.tuning);
        let Some(part) = parts.first() else { return 0.0 };
        let (columns, samples) = self.columns(b, part);
        median(samples.iter().map(|&(seconds, _)| seconds)) * b.size() as f64 / columns as f64
    }

    /// The number of columns in a sample, and each sample's building time and tiles. The columns
    /// are shuffled, so any few of them stand for all.
    fn columns(&self, b: &Square, part: &Part) -> (usize, Vec<(f64, Vec<Tile>)>) {
        let mean = (b.entries() as usize).div_ceil(b.size()).max(1);
        let held = if b.held().is_empty() { 0..b.size() } else { b.held() };
        let columns = (self.sample / mean).clamp(1, part.groups[0].len().min(held.len()));
        let sample = |dealer: &mut Dealer, index: usize| {
            let first = held.start + index * columns % (held.len() - columns + 1);
            timed(|| dealer.tiles(b, first..first + columns))
        };
        let samples = (0..self.samples).into_par_iter().with_min_len(ROUNDS);
        (columns, samples.map_init(|| Dealer::new(&part.bands), sample).collect())
    }

    /// The seconds that one thread would take to multiply a part of columns.
    fn part_to_relations(&mut self, b: &Square, part: &Part) -> f64 {
        let (columns, mut samples) = self.columns(b, part);
        let mut seconds = 0.0;
        for _ in &part.bands {
            let mut tiles: Vec<Tile> = samples.iter_mut().filter_map(|(_, t)| t.pop()).collect();
            tiles.iter_mut().for_each(|tile| tile.fold(self.sources.len() / self.words));
            seconds += self.time(&tiles, columns);
        }
        seconds * b.size() as f64 / columns as f64
    }

    /// The same for a part of rows. The real ones are known only after the transposition, so
    /// random rows with evenly chosen weights stand for them, in one band.
    fn part_to_ideals(&mut self, b: &Square, part: &Part) -> f64 {
        let rows = part.groups[0].start..part.groups[part.groups.len() - 1].end;
        let (entries, span) = (entries_in(b, &rows) as f64, part.bands[0].len());
        let share = span as f64 / b.size() as f64;
        let mean = (entries * share / rows.len() as f64).max(1.0);
        let largest = part.groups.iter().map(Range::len).max().unwrap_or(1);
        let targets = ((self.sample as f64 / mean) as usize).clamp(1, largest);
        let weights = &b.weights()[rows.clone()];
        let span = span.min(self.sources.len() / self.words);
        let tiles: Vec<Tile> = (0..self.samples)
            .into_par_iter()
            .map(|index| {
                let random = Random::new(index as u64);
                let mut pairs = Vec::new();
                let mut owed = 0.0;
                for target in 0..targets {
                    let stratum =
                        target * rows.len() / targets..(target + 1) * rows.len() / targets;
                    let weight: f64 = weights[stratum.clone()].iter().map(|&w| f64::from(w)).sum();
                    owed += weight * share / stratum.len() as f64;
                    let source = |entry| (target as u16, random.below(entry as u64, span) as u32);
                    pairs.extend((pairs.len()..owed.ceil() as usize).map(source));
                }
                Tile::new(targets, span, pairs.iter().copied())
            })
            .collect();
        self.time(&tiles, targets) * rows.len() as f64 / targets as f64 / share
    }

    /// The seconds for one of these tiles, with its band in the cache as far as it fits. All
    /// threads work at once, as they will in a product.
    fn time(&mut self, tiles: &[Tile], targets: usize) -> f64 {
        let (simd, words) = (self.cpu.simd, self.words);
        let sources = &self.sources[..tiles[0].span() * words];
        let length = targets * words;
        let turn = self.turn;
        let times: Vec<f64> = (tiles.par_chunks(ROUNDS).zip(&mut self.targets))
            .flat_map_iter(|(tiles, share)| {
                let lines = sources.iter().step_by(8).take(WARM_BYTES / 64);
                black_box(lines.fold(0, |sum, word| sum ^ word));
                tiles.iter().zip(turn..).map(move |(tile, turn)| {
                    let start = turn % (share.len() / length) * length;
                    let sums = &mut share[start..];
                    timed(|| add_product(simd, words, tile, sources, sums)).0
                })
            })
            .collect();
        self.turn += ROUNDS;
        median(times.into_iter())
    }
}

fn timed<T>(work: impl FnOnce() -> T) -> (f64, T) {
    let start = Instant::now();
    let result = work();
    (start.elapsed().as_secs_f64(), result)
}

fn median(times: impl Iterator<Item = f64>) -> f64 {
    let mut times: Vec<f64> = times.collect();
    times.sort_by(f64::total_cmp);
    times[(times.len() - 1) / 2]
}
