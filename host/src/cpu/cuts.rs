//! Where to cut the matrix.
//!
//! A product sums *sources* into *targets*: rows into columns to relations, and columns into rows
//! to ideals. A band of sources that fits a cache is read faster, but each band costs one more
//! visit to the targets, so bands are cut only where a target has enough entries in each.

use std::ops::Range;

use super::tile::SHORT;
use crate::backend::Direction;
use crate::square::Square;

/// Enough groups that no thread waits long for the last one.
const GROUPS_PER_THREAD: usize = 16;
/// A smaller group is not worth handing to another thread.
const FEWEST_ENTRIES: usize = 1 << 14;

/// The sizes that decide the cuts.
#[derive(Clone, Copy, Debug)]
pub struct Tuning {
    /// The band sizes to try, smallest first: half of a core's own cache, then shares of the
    /// last level.
    pub bands: [Band; 3],
    /// The most bytes of targets in a group.
    pub group_bytes: usize,
    /// The entries at which a group is closed, for each band.
    pub tile_entries: usize,
}

/// A size of band, and when it pays.
#[derive(Clone, Copy, Debug)]
pub struct Band {
    pub bytes: usize,
    /// The fewest entries that the average target must have in it.
    pub entries: usize,
}

impl Tuning {
    pub const DEFAULT: Self = Self {
        bands: [
            Band { bytes: 256 << 10, entries: 6 },
            Band { bytes: 4 << 20, entries: 4 },
            Band { bytes: 8 << 20, entries: 1 },
        ],
        group_bytes: 256 << 10,
        tile_entries: 1 << 16,
    };
}

/// Consecutive groups of targets that share their bands. Each group and band make a tile.
#[derive(Clone, Debug)]
pub struct Part {
    pub groups: Vec<Range<usize>>,
    pub bands: Vec<Range<usize>>,
}

/// Parts that cover every target of these `columns` once, in order.
pub fn cut(
    b: &Square,
    columns: Range<usize>,
    direction: Direction,
    words: usize,
    tuning: &Tuning,
) -> Vec<Part> {
    match direction {
        _ if columns.is_empty() => Vec::new(),
        Direction::ToRelations => vec![to_relations(b.weights(), columns, words, tuning)],
        Direction::ToIdeals => to_ideals(b.weights(), columns, words, tuning),
    }
}

/// All targets are alike, and the bands widen as the sources get lighter.
fn to_relations(weights: &[u32], columns: Range<usize>, words: usize, tuning: &Tuning) -> Part {
    let size = weights.len();
    let entries = |rows: Range<usize>| weights[rows].iter().map(|&w| w as usize).sum::<usize>();
    let (mut bands, mut start) = (Vec::new(), 0);
    while start < size {
        let pays = |band: &Band| {
            let end = size.min(start + band.bytes / (8 * words));
            (entries(start..end) >= band.entries * size).then_some(end)
        };
        let end = tuning.bands.iter().find_map(pays).unwrap_or(size);
        bands.push(start..end);
        start = end;
    }
    let mean = entries(0..size).div_ceil(size);
    Part { groups: groups(columns, |_| mean, bands.len(), words, tuning), bands }
}

/// All sources are alike, and the bands widen as the targets get lighter.
fn to_ideals(weights: &[u32], columns: Range<usize>, words: usize, tuning: &Tuning) -> Vec<Part> {
    let size = weights.len();
    let sizes = tuning.bands.iter().map(|band| (band.bytes / (8 * words), band.entries));
    let (mut parts, mut start) = (Vec::new(), 0);
    for (span, entries) in sizes.filter(|&(span, _)| span < size).chain([(size, 0)]) {
        let heavy = |&weight: &u32| weight as usize * span >= entries * size;
        let end = start + weights[start..].partition_point(heavy);
        if start < end {
            let bands: Vec<_> =
                columns.clone().step_by(span).map(|s| s..columns.end.min(s + span)).collect();
            let weight = |row: usize| (weights[row] as usize * columns.len()).div_ceil(size);
            let groups = groups(start..end, weight, bands.len(), words, tuning);
            parts.push(Part { groups, bands });
        }
        start = end;
    }
    parts
}

/// Cuts `targets` into groups with about equal entries.
fn groups(
    targets: Range<usize>,
    weight: impl Fn(usize) -> usize,
    bands: usize,
    words: usize,
    tuning: &Tuning,
) -> Vec<Range<usize>> {
    let most_targets = (tuning.group_bytes / (8 * words)).min(SHORT);
    let total: usize = targets.clone().map(&weight).sum();
    let balanced = total / (GROUPS_PER_THREAD * rayon::current_num_threads());
    let most_entries = balanced.max(FEWEST_ENTRIES).min(tuning.tile_entries * bands);
    let (mut groups, mut start, mut entries) = (Vec::new(), targets.start, 0);
    for end in targets.start + 1..=targets.end {
        entries += weight(end - 1);
        let full = entries >= most_entries || end - start == most_targets;
        if full || end == targets.end {
            groups.push(start..end);
            (start, entries) = (end, 0);
        }
    }
    groups
}
