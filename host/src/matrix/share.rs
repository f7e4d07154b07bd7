//! The shares of a matrix that is spread over a cluster, and the form in which relations travel.

use std::ops::Range;
use std::sync::Arc;

use super::remote::Remote;
use super::{Matrix, memory};
use crate::Result;

const WHAT: &str = "a rank's share of the matrix";

/// Lists of 32-bit numbers as words: their lengths, and then all their numbers.
pub fn pack(lists: &[&[u32]]) -> Vec<u64> {
    let mut words: Vec<u64> = lists.iter().map(|list| list.len() as u64).collect();
    words.resize(lists.len() + lists.iter().map(|list| list.len()).sum::<usize>().div_ceil(2), 0);
    let (numbers, mut at) = (bytemuck::cast_slice_mut(&mut words[lists.len()..]), 0);
    for list in lists {
        numbers[at..at + list.len()].copy_from_slice(list);
        at += list.len();
    }
    words
}

pub fn unpack<const N: usize>(words: &[u64]) -> [&[u32]; N] {
    let mut numbers = bytemuck::cast_slice(&words[N..]);
    std::array::from_fn(|list| numbers.split_off(..words[list] as usize).expect("a whole message"))
}

/// Consecutive relations from `first` on, as words. `starts` may count from anywhere.
pub fn parcel(first: usize, starts: &[u64], entries: &[u32]) -> Vec<u64> {
    let weights: Vec<_> = starts.windows(2).map(|ends| (ends[1] - ends[0]) as u32).collect();
    pack(&[&[first as u32], &weights, entries])
}

/// The number and the ideals of each relation in a parcel.
fn open(parcel: &[u64]) -> impl Iterator<Item = (usize, &[u32])> {
    let [first, weights, mut entries] = unpack(parcel);
    let take = move |&weight| entries.split_off(..weight as usize).expect("a whole parcel");
    (first[0] as usize..).zip(weights.iter().map(take))
}

/// A share that is still being read.
#[derive(Default)]
pub struct Arrivals {
    /// Where each relation so far begins.
    starts: Vec<u64>,
    entries: Vec<u32>,
}

impl Arrivals {
    /// Takes a parcel of later relations than any so far.
    pub fn push(&mut self, parcel: &[u64]) -> Result<()> {
        memory::grow(&mut self.entries, 2 * parcel.len(), WHAT)?;
        for (relation, ideals) in open(parcel) {
            self.starts.resize(relation + 1, self.entries.len() as u64);
            self.entries.extend_from_slice(ideals);
        }
        Ok(())
    }

    /// `all_large` adds the other shares' very large ideals to this one's.
    pub fn finish(
        mut self,
        relations: usize,
        ideals: u64,
        all_large: impl FnOnce(Vec<u32>) -> Vec<u32>,
    ) -> Matrix {
        self.starts.resize(relations + 1, self.entries.len() as u64);
        self.entries.shrink_to_fit();
        Matrix::from_share(self.starts, self.entries, ideals, all_large)
    }
}

impl Matrix {
    /// A matrix with these offsets and very `large` ideals, whose entries `remote` has.
    pub(crate) fn stand_in(
        starts: Vec<u64>,
        ideals: u64,
        large: Vec<u32>,
        remote: Arc<dyn Remote>,
    ) -> Self {
        Self { remote: Some(remote), ..Self::from_share(starts, Vec::new(), ideals, |_| large) }
    }

    pub(crate) fn large(&self) -> &[u32] {
        &self.large
    }

    /// All relations, in parcels of about this many entries.
    pub(crate) fn parcels(&self, entries: u64) -> impl ExactSizeIterator<Item = Vec<u64>> {
        let pack = |run: Range<usize>| {
            parcel(run.start, &self.starts[run.start..=run.end], self.entries_of(run.clone()))
        };
        self.runs((self.entries() / entries) as usize + 1).into_iter().map(pack)
    }

    /// A share with this one's numbering, and room for relations of these weights.
    pub(crate) fn with_room(&self, weights: &[u64]) -> Result<Self> {
        let starts = offsets(weights);
        let entries = memory::zeros(starts[weights.len()], WHAT)?;
        Ok(Self {
            starts,
            entries,
            remote: None,
            large: self.large.clone(),
            warnings: Vec::new(),
            ..*self
        })
    }

    /// Copies those relations of a parcel that this has room for.
    pub(crate) fn fill(&mut self, parcel: &[u64]) {
        for (relation, ideals) in open(parcel) {
            if self.weight(relation) == ideals.len() {
                self.entries[self.starts[relation] as usize..][..ideals.len()]
                    .copy_from_slice(ideals);
            }
        }
    }
}

/// Where relations of these weights start, and where the last ends.
pub fn offsets(weights: &[u64]) -> Vec<u64> {
    let ends = weights.iter().scan(0, |end, weight| {
        *end += weight;
        Some(*end)
    });
    std::iter::once(0).chain(ends).collect()
}
