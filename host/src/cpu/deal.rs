//! Deals the entries of the matrix to their tiles.

use std::ops::Range;

use rayon::prelude::*;

use super::cuts::Part;
use super::prefetch;
use super::tile::{SHORT, Tile};
use crate::square::Square;

/// For each group of columns, its tile in each band of rows.
pub fn to_relations(b: &Square, parts: &[Part]) -> Vec<Vec<Tile>> {
    let mut tiles = Vec::new();
    for part in parts {
        tiles.par_extend(part.groups.par_iter().map_init(
            || Dealer::new(&part.bands),
            |dealer, columns| dealer.tiles(b, columns.clone()),
        ));
    }
    tiles
}

/// Makes the tiles of one group of columns after another.
pub struct Dealer<'a> {
    bands: &'a [Range<usize>],
    /// The band of row `r` is `band_of[r >> shift]`.
    band_of: Vec<u32>,
    shift: u32,
    piles: Vec<Vec<(u16, u32)>>,
}

impl<'a> Dealer<'a> {
    pub fn new(bands: &'a [Range<usize>]) -> Self {
        let shift = bands.iter().fold(1 << 31, |bits, band| bits | band.start).trailing_zeros();
        let mut band_of = Vec::new();
        for (index, band) in bands.iter().enumerate() {
            band_of.resize(band.end.div_ceil(1 << shift), index as u32);
        }
        Self { bands, band_of, shift, piles: vec![Vec::new(); bands.len()] }
    }

    pub fn tiles(&mut self, b: &Square, columns: Range<usize>) -> Vec<Tile> {
        self.piles.iter_mut().for_each(Vec::clear);
        each_column(b, columns.clone(), |column, rows| {
            let target = (column - columns.start) as u16;
            for &row in rows {
                self.piles[self.band_of[(row >> self.shift) as usize] as usize].push((target, row));
            }
        });
        let tile = |(band, pile): (&Range<usize>, &Vec<(u16, u32)>)| {
            let entries = pile.iter().map(|&(target, row)| (target, row - band.start as u32));
            Tile::new(columns.len(), band.len(), entries)
        };
        self.bands.iter().zip(&self.piles).map(tile).collect()
    }
}

/// For each group of rows, its tile in each band of columns.
///
/// This transposes the matrix. Pieces of at most [`SHORT`] columns are dealt to the groups, four
/// bytes an entry, and each group frees its piles as it turns them into tiles.
pub fn to_ideals(b: &Square, parts: &[Part]) -> Vec<Vec<Tile>> {
    let groups: Vec<Range<usize>> = parts.iter().flat_map(|part| part.groups.clone()).collect();
    let Some(Part { bands, .. }) = parts.first() else { return Vec::new() };
    let columns = bands[0].start..bands[bands.len() - 1].end;
    let piece = columns.len().div_ceil(4 * rayon::current_num_threads()).clamp(1, SHORT);
    let mut piles = vec![Vec::new(); groups.len()];
    for dealt in deal_pieces(b, columns.clone(), &groups, piece) {
        piles.iter_mut().zip(dealt).for_each(|(piles, pile)| piles.push(pile));
    }
    let bands: Vec<_> = parts.iter().flat_map(|p| p.groups.iter().map(|_| &p.bands)).collect();
    (groups, bands, piles)
        .into_par_iter()
        .with_max_len(1)
        .map(|(rows, bands, piles)| {
            let tile = |band: &Range<usize>| {
                let first = columns.start;
                let pieces = (band.start - first) / piece..(band.end - first).div_ceil(piece);
                let entries = pieces.flat_map(|i| within(&piles[i], first + i * piece, band));
                Tile::new(rows.len(), band.len(), entries)
            };
            bands.iter().map(tile).collect()
        })
        .collect()
}

/// The entries of one piece and one group, as `(row, column)` from their corner, by column.
type Pile = Vec<(u16, u16)>;

/// For each piece of `piece` columns, its pile for each group.
fn deal_pieces(
    b: &Square,
    columns: Range<usize>,
    groups: &[Range<usize>],
    piece: usize,
) -> Vec<Vec<Pile>> {
    let mut group_of = Vec::with_capacity(b.size());
    for (index, group) in groups.iter().enumerate() {
        group_of.resize(group.end, index as u32);
    }
    // The columns are shuffled, so a pile seldom outgrows its even share by much.
    let room = |group: &Range<usize>| {
        let entries: f64 = b.weights()[group.clone()].iter().map(|&w| f64::from(w)).sum();
        let share = entries * piece as f64 / b.size() as f64;
        (1.02 * share + 4.0 * share.sqrt()) as usize
    };
    let room: Vec<usize> = groups.par_iter().map(room).collect();
    let deal = |first: usize| {
        let mut piles: Vec<Pile> = room.iter().map(|&room| Vec::with_capacity(room)).collect();
        each_column(b, first..columns.end.min(first + piece), |column, rows| {
            for &row in rows {
                let row = row as usize;
                let group = group_of[row] as usize;
                piles[group].push(((row - groups[group].start) as u16, (column - first) as u16));
            }
        });
        piles
    };
    columns.clone().into_par_iter().step_by(piece).map(deal).collect()
}

/// The entries in `band` of a pile whose piece starts at column `first`, numbered for their tile.
fn within<'a>(
    pile: &'a Pile,
    first: usize,
    band: &Range<usize>,
) -> impl Iterator<Item = (u16, u32)> + Clone + use<'a> {
    let before = |end| pile.partition_point(|&(_, column)| first + usize::from(column) < end);
    let offset = first.wrapping_sub(band.start) as u32;
    let entries = pile[before(band.start)..before(band.end)].iter();
    entries.map(move |&(row, column)| (row, offset.wrapping_add(column.into())))
}

/// Calls `visit` with each column and its rows. Looking all the rows up before `visit` branches
/// on them lets their cache misses overlap.
#[inline]
fn each_column(b: &Square, columns: Range<usize>, mut visit: impl FnMut(usize, &[u32])) {
    const AHEAD: usize = 3;
    const IDEALS_PER_LINE: usize = 16;
    let relations: Vec<&[u32]> = columns.clone().map(|column| b.ideals(column)).collect();
    let mut rows = Vec::new();
    for (index, column) in columns.enumerate() {
        // The relations are shuffled, so each would start with a wait for memory.
        if let Some(later) = relations.get(index + AHEAD) {
            later.chunks(IDEALS_PER_LINE).take(16).for_each(|line| prefetch::keep(line.as_ptr()));
        }
        rows.clear();
        rows.extend(relations[index].iter().map(|&ideal| b.rows()[ideal as usize]));
        visit(column, &rows);
    }
}
