//! The matrix as it was read.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;
use xxhash_rust::xxh3::{xxh3_128, xxh3_128_with_seed};

use super::Format;
use super::remote::{Query, Remote};

/// The most relations in a matrix, so that a relation's number fits in 32 bits.
pub(super) const MAX_RELATIONS: usize = u32::MAX as usize;

/// A sparse matrix over GF(2): for each relation, the ideals that occur in it.
///
/// The ideals of a relation are in no order, and one that is listed twice cancels.
#[derive(Clone)]
pub struct Matrix {
    /// Relation `r` holds `entries[starts[r]..starts[r + 1]]`.
    pub(super) starts: Vec<u64>,
    pub(super) entries: Vec<u32>,
    /// Who has the entries, if this is only a stand-in without any.
    pub(super) remote: Option<Arc<dyn Remote>>,
    /// Entries below this are an ideal's true number. Entry `plain + i` stands for `large[i]`.
    pub(super) plain: usize,
    /// The true numbers that are too large to size a table by, ascending.
    pub(super) large: Vec<u32>,
    pub(super) ideals: u64,
    /// How many of the first ideals msieve's format keeps as bits.
    pub(super) dense: usize,
    pub(super) format: Option<Format>,
    pub(super) warnings: Vec<String>,
}

impl Matrix {
    /// Builds a matrix from the ideals of each relation.
    pub fn from_relations<R: AsRef<[u32]>>(relations: impl IntoIterator<Item = R>) -> Self {
        let (mut starts, mut entries) = (vec![0], Vec::new());
        for relation in relations {
            entries.extend_from_slice(relation.as_ref());
            starts.push(entries.len() as u64);
        }
        let ideals = entries.iter().max().map_or(0, |&last| u64::from(last) + 1);
        Self::from_parts(starts, entries, ideals)
    }

    /// Takes over entries that are all below `ideals`, and renumbers the very large ones.
    pub(crate) fn from_parts(starts: Vec<u64>, entries: Vec<u32>, ideals: u64) -> Self {
        Self::from_share(starts, entries, ideals, |large| large)
    }

    /// The same for some of the entries. `all_large` adds the very large ideals of the others.
    pub(super) fn from_share(
        starts: Vec<u64>,
        mut entries: Vec<u32>,
        ideals: u64,
        all_large: impl FnOnce(Vec<u32>) -> Vec<u32>,
    ) -> Self {
        let plain = ideals.min(2 * starts.len() as u64 + 1024) as usize;
        let mut large = Vec::new();
        if ideals > plain as u64 {
            let distinct = |mut large: Vec<u32>| {
                large.par_sort_unstable();
                large.dedup();
                large.shrink_to_fit();
                large
            };
            large.par_extend(entries.par_iter().filter(|&&ideal| ideal as usize >= plain));
            large = distinct(all_large(distinct(large)));
            entries.par_iter_mut().filter(|ideal| **ideal as usize >= plain).for_each(|ideal| {
                *ideal = (plain + large.partition_point(|other| *other < *ideal)) as u32;
            });
        }
        let (remote, format, warnings) = Default::default();
        Self { starts, entries, remote, plain, large, ideals, dense: 0, format, warnings }
    }

    /// The number of relations.
    pub fn relations(&self) -> usize {
        self.starts.len() - 1
    }

    /// The number of ideals that the file states, or else the largest ideal's number plus one.
    /// Some of them may be in no relation.
    pub fn ideals(&self) -> u64 {
        self.ideals
    }

    /// The number of entries.
    pub fn entries(&self) -> u64 {
        self.starts[self.relations()]
    }

    /// The format of the file that this was read from.
    pub fn format(&self) -> Option<Format> {
        self.format
    }

    /// What was suspicious about the file, fit to show to a user.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The memory that this takes.
    pub(crate) fn bytes(&self) -> u64 {
        8 * self.starts.len() as u64 + 4 * (self.entries.len() + self.large.len()) as u64
    }

    /// A bound on the numbers in [`Self::relation`], small enough to size a table by.
    pub(crate) fn ideal_bound(&self) -> usize {
        self.plain + self.large.len()
    }

    /// Who has the entries, if they are not here.
    pub(crate) fn remote(&self) -> Option<&dyn Remote> {
        self.remote.as_deref()
    }

    /// The number of entries in one relation.
    pub(crate) fn weight(&self, relation: usize) -> usize {
        (self.starts[relation + 1] - self.starts[relation]) as usize
    }

    /// The ideals of one relation, each below [`Self::ideal_bound`].
    #[inline]
    pub(crate) fn relation(&self, index: usize) -> &[u32] {
        self.entries_of(index..index + 1)
    }

    /// The entries of consecutive relations.
    #[inline]
    pub(super) fn entries_of(&self, relations: Range<usize>) -> &[u32] {
        &self.entries[self.starts[relations.start] as usize..self.starts[relations.end] as usize]
    }

    /// The file's number for an ideal of [`Self::relation`]. The two are in the same order.
    #[inline]
    pub(super) fn true_number(&self, ideal: u32) -> u32 {
        (ideal as usize).checked_sub(self.plain).map_or(ideal, |index| self.large[index])
    }

    /// Cuts the relations into at most `count` runs of about equal work.
    pub(super) fn runs(&self, count: usize) -> Vec<Range<usize>> {
        let work = (self.entries() + self.relations() as u64).div_ceil(count as u64);
        let mut runs = Vec::new();
        let mut first = 0;
        for end in 1..=self.relations() {
            let done = self.starts[end] - self.starts[first] + (end - first) as u64;
            if done >= work || end == self.relations() {
                runs.push(first..end);
                first = end;
            }
        }
        runs
    }

    /// A hash of the relations, whatever the file's name or compression and the number of threads.
    /// Checkpoints store it, so it must never change.
    pub(crate) fn fingerprint(&self) -> u128 {
        let ([low, high], large) = (self.hash_entries(), bytemuck::cast_slice(&self.large));
        (u128::from(high) << 64 | u128::from(low))
            ^ xxh3_128_with_seed(large, self.relations() as u64)
    }

    /// The sum of a hash of each relation that is not empty, with its number.
    pub(crate) fn hash_entries(&self) -> [u64; 2] {
        if let Some(remote) = self.remote() {
            return remote.ask(Query::Hash, Vec::new()).try_into().expect("two words");
        }
        let hash = |relation: usize| {
            let content = xxh3_128(bytemuck::cast_slice(self.relation(relation)));
            xxh3_128_with_seed(&content.to_le_bytes(), relation as u64)
        };
        let filled = (0..self.relations()).into_par_iter().filter(|&r| self.weight(r) > 0);
        let sum = filled.map(hash).reduce(|| 0, |a, b| a ^ b);
        [sum as u64, (sum >> 64) as u64]
    }
}

impl fmt::Debug for Matrix {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Matrix")
            .field("relations", &self.relations())
            .field("ideals", &self.ideals)
            .field("entries", &self.entries())
            .finish_non_exhaustive()
    }
}

/// Cuts `entries` into one piece for each `step` relations of `starts`, to be filled in parallel.
/// Each piece comes with its relations' indices in `starts`.
pub(super) fn pieces<'a>(
    starts: &[u64],
    mut entries: &'a mut [u32],
    step: usize,
) -> Vec<(Range<usize>, &'a mut [u32])> {
    let relations = starts.len() - 1;
    let piece = |first: usize| {
        let end = relations.min(first + step);
        let (piece, rest) =
            std::mem::take(&mut entries).split_at_mut((starts[end] - starts[first]) as usize);
        entries = rest;
        (first..end, piece)
    };
    (0..relations).step_by(step).map(piece).collect()
}

#[cfg(all(test, target_pointer_width = "64"))]
mod tests {
    use super::*;

    #[test]
    fn offsets_pass_32_bits() {
        // Pages that are never touched take no memory, but a small machine may refuse them.
        let limit = 1usize << 32;
        let Ok(mut entries) = bytemuck::try_zeroed_vec::<u32>(limit + 2) else {
            return eprintln!("skipped: no address space for 2^32 entries");
        };
        entries[limit - 2..].copy_from_slice(&[1, 2, 3, 4]);
        let starts = [0, limit - 2, limit - 1, limit + 1, limit + 2].map(|at| at as u64).to_vec();
        let matrix = Matrix::from_parts(starts, entries, 5);
        assert_eq!((matrix.entries(), matrix.relation(0).len()), (limit as u64 + 2, limit - 2));
        assert_eq!([1, 2, 3].map(|r| matrix.relation(r)), [&[1][..], &[2, 3], &[4]]);
    }
}
