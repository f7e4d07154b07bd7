//! Empty and repeated relations. They give dependencies that factor nothing, and left in the
//! matrix they can crowd out all others.

use std::collections::HashMap;

use rayon::prelude::*;

use crate::matrix::Matrix;

/// A relation that is empty, or equal to an earlier one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Redundant {
    pub relation: u32,
    /// The first relation that equals it, or `None` if it is empty.
    pub twin: Option<u32>,
}

/// All redundant relations, in ascending order.
pub fn redundant_relations(matrix: &Matrix) -> Vec<Redundant> {
    /// The suspects are fetched a batch at a time, since they can be most of the matrix.
    const BATCH: usize = 1 << 16;
    let tags = matrix.sorted_tags();
    let groups =
        tags.par_chunk_by(|a, b| a.0 == b.0).filter(|group| group.len() > 1 || group[0].0 == 0);
    let suspects: Vec<(u64, u32)> = groups.flatten_iter().copied().collect();
    let (mut firsts, mut redundant) = (Firsts::default(), Vec::new());
    for batch in suspects.chunks(BATCH) {
        let mut fetched = matrix.fetch(&batch.iter().map(|&(_, r)| r).collect::<Vec<_>>());
        fetched.par_iter_mut().for_each(cancel_pairs);
        redundant.extend(
            batch
                .iter()
                .zip(fetched)
                .filter_map(|(&(tag, r), ideals)| firsts.judge(tag, r, ideals)),
        );
    }
    redundant.par_sort_unstable_by_key(|r| r.relation);
    redundant
}

/// The first relation with each content, among those that have the latest tag.
#[derive(Default)]
struct Firsts(u64, HashMap<Vec<u32>, u32>);

impl Firsts {
    fn judge(&mut self, tag: u64, relation: u32, ideals: Vec<u32>) -> Option<Redundant> {
        if std::mem::replace(&mut self.0, tag) != tag {
            self.1.clear();
        }
        let twin = (!ideals.is_empty()).then(|| *self.1.entry(ideals).or_insert(relation));
        (twin != Some(relation)).then_some(Redundant { relation, twin })
    }
}

/// Sorts a list and keeps one of each number that is in it an odd number of times.
pub fn cancel_pairs(list: &mut Vec<u32>) {
    list.sort_unstable();
    *list =
        list.chunk_by(|a, b| a == b).filter(|run| run.len() % 2 == 1).map(|run| run[0]).collect();
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn order_and_cancelling_pairs_do_not_hide_a_twin() {
        let relations: [&[u32]; 6] = [&[1, 2], &[3, 3], &[2, 5, 1, 5], &[1], &[], &[1, 1, 1]];
        let found = redundant_relations(&Matrix::from_relations(relations));
        let pairs: Vec<_> = found.iter().map(|r| (r.relation, r.twin)).collect();
        assert_eq!(pairs, [(1, None), (2, Some(0)), (4, None), (5, Some(3))]);
    }

    #[test]
    fn equal_hashes_alone_make_no_twins() {
        let mut firsts = Firsts::default();
        let judge = |(relation, ideal)| firsts.judge(7, relation, vec![ideal]);
        let found: Vec<_> = (0..).zip([1, 2, 2]).filter_map(judge).collect();
        assert_eq!(found, [Redundant { relation: 2, twin: Some(1) }]);
    }
}
