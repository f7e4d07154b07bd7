//! The square matrix `B` that the solver iterates.

mod mix;
mod redundant;
#[cfg(feature = "mpi")]
mod tables;

use std::borrow::Cow;
use std::ops::Range;

use rayon::prelude::*;

use crate::matrix::Matrix;
use crate::matrix::remote::Query;
use crate::random::Random;

pub use mix::Mixing;
pub use redundant::{Redundant, cancel_pairs, redundant_relations};
#[cfg(feature = "mpi")]
pub use {mix::mixed, tables::Tables};

/// `B`, as a view of a [`Matrix`]: a column is a relation and a row is an ideal.
///
/// Columns are in a seeded random order. Rows are sorted by weight, heaviest first, and the empty
/// rows at the end are the padding. It depends on the matrix and the seed alone, and every back
/// end keeps its blocks in this order.
pub struct Square<'a> {
    /// The matrix as read, or a copy whose ideals are mixed. Relations keep their numbers.
    matrix: Cow<'a, Matrix>,
    /// The relation in each column.
    relations: Cow<'a, [u32]>,
    /// The row of each ideal.
    rows: Cow<'a, [u32]>,
    /// The entries in each row, descending.
    weights: Cow<'a, [u32]>,
    folded: bool,
    /// The columns whose entries this process holds. The others look empty.
    held: Range<usize>,
}

impl<'a> Square<'a> {
    /// The whole of `matrix`, with empty rows or columns added to make it square.
    pub fn padded(matrix: &'a Matrix, seed: u64) -> Self {
        let relations = (0..matrix.relations() as u32).collect();
        Self::view(Cow::Borrowed(matrix), relations, Random::new(seed))
    }

    /// The matrix without its `redundant` relations, and with a column for each of the others.
    ///
    /// It is a view unless `mixing` asks for more, or there are more ideals than columns.
    pub fn new(
        matrix: &'a Matrix,
        redundant: &[Redundant],
        mixing: Mixing,
        random: Random,
    ) -> Self {
        let mut left_out = redundant.iter().map(|r| r.relation).peekable();
        let relations: Vec<u32> = (0..matrix.relations() as u32)
            .filter(|relation| left_out.next_if_eq(relation).is_none())
            .collect();
        let view = Self::view(Cow::Borrowed(matrix), relations, random);
        let folded = view.size() > view.relations.len();
        if mixing == Mixing::NONE && !folded {
            return view;
        }
        let mixed = mix::mixed(&view, mixing, random.fork(1));
        Self { folded, ..Self::view(Cow::Owned(mixed), view.relations.into_owned(), random) }
    }

    fn view(matrix: Cow<'a, Matrix>, mut relations: Vec<u32>, random: Random) -> Self {
        let counts = count_ideals(&matrix, &relations);
        let mut order: Vec<u64> = (counts.par_iter().enumerate())
            .map(|(ideal, &count)| u64::from(!count) << 32 | ideal as u64)
            .collect();
        order.par_sort_unstable();
        let mut rows = counts;
        for (row, &key) in order.iter().enumerate() {
            rows[key as u32 as usize] = row as u32;
        }
        let mut weights: Vec<u32> = order.par_iter().map(|&key| !(key >> 32) as u32).collect();
        weights.resize(weights.partition_point(|&w| w > 0).max(relations.len()), 0);

        order.clear();
        order.par_extend(relations.par_iter().map(|&r| random.word(r.into()) << 32 | u64::from(r)));
        order.par_sort_unstable();
        relations.par_iter_mut().zip(order).for_each(|(relation, key)| *relation = key as u32);
        let held = 0..weights.len();
        let [relations, rows, weights] = [relations, rows, weights].map(Cow::Owned);
        Self { matrix, relations, rows, weights, folded: false, held }
    }

    /// `N`, the number of rows and of columns.
    pub fn size(&self) -> usize {
        self.weights.len()
    }

    /// The columns whose entries are here: all, but on a rank of a cluster.
    pub fn held(&self) -> Range<usize> {
        self.held.clone()
    }

    /// The number of entries in each row, descending. An entry that is listed twice counts twice.
    pub fn weights(&self) -> &[u32] {
        &self.weights
    }

    /// The number of entries.
    pub fn entries(&self) -> u64 {
        self.weights.iter().map(|&weight| u64::from(weight)).sum()
    }

    /// The rows of a column's entries, in no order. A row that is listed twice cancels.
    #[inline]
    pub fn column(&self, column: usize) -> impl ExactSizeIterator<Item = u32> + Clone + '_ {
        let rows = self.rows();
        self.ideals(column).iter().map(move |&ideal| rows[ideal as usize])
    }

    /// The entries of a column as they are stored: indices into [`Self::rows`].
    #[inline]
    pub fn ideals(&self, column: usize) -> &[u32] {
        self.relations.get(column).map_or(&[], |&r| self.matrix.relation(r as usize))
    }

    /// The row of each ideal. An ideal that is in no column may have one beyond the last.
    pub fn rows(&self) -> &[u32] {
        &self.rows
    }

    /// The matrix that holds the entries. It may have relations that are in no column.
    pub fn matrix(&self) -> &Matrix {
        &self.matrix
    }

    /// The relation of [`Self::matrix`] in each column. Any further columns are empty.
    pub fn relations(&self) -> &[u32] {
        &self.relations
    }

    /// All but the entries: the relations, the rows and the weights.
    pub fn tables(&self) -> [&[u32]; 3] {
        [&self.relations, &self.rows, &self.weights]
    }

    /// The number of rows before the padding, which bounds the rank.
    pub fn filled_rows(&self) -> usize {
        self.weights.partition_point(|&weight| weight > 0)
    }

    /// Whether surplus ideals were folded in, so that the kernel may be larger than the matrix's.
    pub fn is_folded(&self) -> bool {
        self.folded
    }

    /// A 64-bit block over the columns, as one over the relations of the matrix.
    pub fn by_relation(&self, block: &[u64]) -> Vec<u64> {
        let mut lifted = vec![0; self.matrix.relations()];
        for (&relation, &word) in self.relations.iter().zip(block) {
            lifted[relation as usize] = word;
        }
        lifted
    }

    /// `B·v` for a 64-bit block, on the CPU and without a layout.
    pub fn multiply(&self, v: &[u64]) -> Vec<u64> {
        let sums = self.matrix.multiply(&self.by_relation(v), 1);
        let mut product = vec![0; self.size()];
        for (&row, sum) in self.rows.iter().zip(sums).filter(|&(_, sum)| sum != 0) {
            product[row as usize] = sum;
        }
        product
    }

    /// The bytes that this holds beside the matrix as read.
    pub fn bytes(&self) -> u64 {
        let copy = match &self.matrix {
            Cow::Borrowed(_) => 0,
            Cow::Owned(matrix) => matrix.bytes(),
        };
        copy + 4 * (self.relations.len() + self.rows.len() + self.weights.len()) as u64
    }
}

/// How often each ideal is listed in `relations`.
///
/// Threads would fight over the heavy ideals, so each has a table of its own, as long as the
/// tables stay within an eighth of the matrix.
pub fn count_ideals(matrix: &Matrix, relations: &[u32]) -> Vec<u32> {
    if let Some(remote) = matrix.remote() {
        return remote.ask_u32(Query::Counts, relations);
    }
    let ideals = matrix.ideal_bound();
    let affordable = (matrix.entries() / 8 / ideals.max(1) as u64) as usize;
    let tables = affordable.clamp(1, rayon::current_num_threads());
    let count = |share: &[u32]| {
        let mut counts = vec![0u32; ideals];
        for &ideal in share.iter().flat_map(|&relation| matrix.relation(relation as usize)) {
            counts[ideal as usize] = counts[ideal as usize].saturating_add(1);
        }
        counts
    };
    let add = |mut sums: Vec<u32>, counts: Vec<u32>| {
        sums.par_iter_mut().zip(counts).for_each(|(sum, count)| *sum = sum.saturating_add(count));
        sums
    };
    let shares = relations.par_chunks(relations.len().div_ceil(tables).max(1));
    shares.map(count).reduce_with(add).unwrap_or_else(|| vec![0; ideals])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn build(matrix: &Matrix, mixing: Mixing) -> Square<'_> {
        Square::new(matrix, &redundant_relations(matrix), mixing, Random::new(1))
    }

    #[test]
    fn redundant_relations_and_unused_ideals_leave_no_trace() {
        let relations: [&[u32]; 6] = [&[9, 4], &[], &[4, 9], &[4], &[7, 7], &[9]];
        let matrix = Matrix::from_relations(relations);
        let b = build(&matrix, Mixing::NONE);
        assert_eq!(b.weights(), [2, 2, 0]);
        assert_eq!(b.by_relation(&[1, 1, 1]), [1, 0, 0, 1, 0, 1]);
        assert!(!b.is_folded());
    }

    #[test]
    fn weights_count_the_columns_whatever_the_mixing() {
        let random = Random::new(2);
        for ideals in [50, 900] {
            let relation = |r: u64| [0, 1, 2].map(|k| random.below(3 * r + k, ideals) as u32);
            let matrix = Matrix::from_relations((0..200).map(relation));
            for mixing in [Mixing::NONE, Mixing::rows(3), Mixing::rows(15)] {
                let b = build(&matrix, mixing);
                let mut counts = vec![0; b.size()];
                (0..b.size()).flat_map(|c| b.column(c)).for_each(|row| counts[row as usize] += 1);
                assert_eq!(counts, b.weights());
                assert!(counts.is_sorted_by(|a, b| a >= b));
                assert_eq!(b.size(), 200 - redundant_relations(&matrix).len());
                assert_eq!(b.is_folded(), ideals > 200);
            }
        }
    }
}
