//! Plain products with the matrix as it was read, which share nothing with any device's layout.

use rayon::prelude::*;

use super::remote::Query;
use super::{Matrix, memory};
use crate::random::Random;

impl Matrix {
    /// The product to ideals. `block` has `words` words for each relation, and the result has as
    /// many for each ideal below [`Self::ideal_bound`].
    pub(crate) fn multiply(&self, block: &[u64], words: usize) -> Vec<u64> {
        assert_eq!(block.len(), self.relations() * words);
        let column = |word| match self.remote() {
            Some(remote) => remote
                .ask(Query::Multiply, block.iter().skip(word).step_by(words).copied().collect()),
            None => self.scatter(|relation| block[relation * words + word], |a, b| a ^ b),
        };
        if words == 1 {
            return column(0);
        }
        let mut product = vec![0; self.ideal_bound() * words];
        for word in 0..words {
            product.par_chunks_mut(words).zip(column(word)).for_each(|(row, sum)| row[word] = sum);
        }
        product
    }

    /// How often each ideal below [`Self::ideal_bound`] is listed.
    pub(crate) fn ideal_weights(&self) -> Vec<u32> {
        match self.remote() {
            Some(remote) => {
                remote.ask_u32(Query::Counts, &Vec::from_iter(0..self.relations() as u32))
            }
            None => self.scatter(|_| 1, u32::saturating_add),
        }
    }

    /// For each relation, a hash that is equal for equal relations and zero for an empty one.
    pub(crate) fn tags(&self) -> Vec<u64> {
        if let Some(remote) = self.remote() {
            return remote.ask(Query::Tags, Vec::new());
        }
        // The sum of a tag for each ideal ignores their order, and lets a pair cancel.
        let random = Random::new(0);
        let tag =
            |r| self.relation(r).iter().fold(0, |tag, &ideal| tag ^ random.word(ideal.into()));
        (0..self.relations()).into_par_iter().map(tag).collect()
    }

    /// Each relation after its tag, ascending.
    pub(crate) fn sorted_tags(&self) -> Vec<(u64, u32)> {
        let mut tags: Vec<_> =
            self.tags().into_par_iter().enumerate().map(|(r, tag)| (tag, r as u32)).collect();
        tags.par_sort_unstable();
        tags
    }

    /// The ideals of some relations, wherever they are.
    pub(crate) fn fetch(&self, relations: &[u32]) -> Vec<Vec<u32>> {
        let Some(remote) = self.remote() else {
            return relations.iter().map(|&r| self.relation(r as usize).to_vec()).collect();
        };
        let wanted: Vec<_> =
            relations.iter().map(|&r| [r, self.weight(r as usize) as u32]).collect();
        let mut entries = remote.ask_u32(Query::Entries, wanted.as_flattened()).into_iter();
        wanted.iter().map(|&[_, weight]| entries.by_ref().take(weight as usize).collect()).collect()
    }

    /// For each ideal, the sum of its relations' values.
    fn scatter<T>(
        &self,
        value: impl Fn(usize) -> T + Sync,
        add: impl Fn(T, T) -> T + Sync,
    ) -> Vec<T>
    where
        T: Copy + Default + Send + Sync,
    {
        // Each thread sums into a table of its own. Together they stay well below the matrix's size.
        let table_bytes = (self.ideal_bound() * size_of::<T>()).max(1) as u64;
        let tables = (self.bytes() / 3 / table_bytes) as usize;
        let runs = self.runs(tables.clamp(1, rayon::current_num_threads()));
        let sum_run = |run: std::ops::Range<usize>| {
            let mut table = vec![T::default(); self.ideal_bound()];
            memory::ask_for_huge_pages(table.as_ptr().addr(), table_bytes as usize);
            for relation in run {
                let value = value(relation);
                for &ideal in self.relation(relation) {
                    table[ideal as usize] = add(table[ideal as usize], value);
                }
            }
            table
        };
        let merge = |mut sums: Vec<T>, other: Vec<T>| {
            let pairs = sums.par_iter_mut().zip(other).with_min_len(1 << 16);
            pairs.for_each(|(sum, other)| *sum = add(*sum, other));
            sums
        };
        runs.into_par_iter().map(sum_run).reduce_with(merge).unwrap_or_else(|| sum_run(0..0))
    }
}
