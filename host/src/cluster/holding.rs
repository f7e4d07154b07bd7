//! A worker's share of a matrix: what it can tell of it, and how relations move between workers.

use std::ops::Range;

use super::comm::Comm;
use crate::Result;
use crate::cpu::direct;
use crate::matrix::Matrix;
use crate::matrix::remote::{Query, narrow, widen};
use crate::square::{Tables, count_ideals};

const PARCEL_ENTRIES: u64 = 1 << 22;

pub struct Holding {
    pub share: Matrix,
    /// The first so many ranks have each relation once. Any others have copies.
    pub originals: usize,
    /// The columns of each rank, if the shares follow those of the present `B`.
    pub columns: Vec<Range<usize>>,
}

impl Holding {
    pub fn new(share: Matrix, originals: usize) -> Self {
        Self { share, originals, columns: Vec::new() }
    }

    /// Answers a query together with all ranks. Rank 0 gets the result.
    pub fn ask(&self, world: &Comm, query: Query, input: &[u64]) -> Vec<u64> {
        let mut sums = self.part(query, input);
        if world.rank() >= self.originals {
            sums.fill(0);
        }
        world.reduce(0, &mut sums, query != Query::Counts);
        if world.rank() == 0 { sums } else { Vec::new() }
    }

    fn part(&self, query: Query, input: &[u64]) -> Vec<u64> {
        let share = &self.share;
        match query {
            Query::Multiply => share.multiply(input, 1),
            Query::ToIdeals => widen(&direct::to_ideals(share, &narrow(input))),
            Query::ToRelations => widen(&direct::to_relations(share, &narrow(input))),
            Query::Counts => widen(&count_ideals(share, &narrow(input))),
            Query::Weights => (0..share.relations()).map(|r| share.weight(r) as u64).collect(),
            Query::Tags => share.tags(),
            Query::Hash => share.hash_entries().into(),
            Query::Entries => {
                let mut entries = Vec::new();
                for &[relation, weight] in input.as_chunks().0 {
                    let end = entries.len() + weight as usize;
                    entries.extend(widen(share.relation(relation as usize)));
                    entries.resize(end, 0);
                }
                entries
            }
        }
    }

    /// Together with all ranks, gives each the relations in its `columns` of `B`. The first `group`
    /// ranks must have all columns between them. Rank 0 also takes the relations that are in none.
    ///
    /// Each parcel goes to all, which takes about as long as reading the file did.
    pub fn follow(
        &mut self,
        world: &Comm,
        tables: &Tables,
        columns: Vec<Range<usize>>,
        group: usize,
    ) -> Result<()> {
        if columns == self.columns {
            return Ok(());
        }
        let mut weights = world.broadcast(0, self.ask(world, Query::Weights, &[]));
        let (b, own) = (tables.square(&self.share, 0..0), &columns[world.rank()]);
        let mut kept = vec![world.rank() == 0; weights.len()];
        for (column, &relation) in b.relations().iter().enumerate() {
            kept[relation as usize] = own.contains(&column);
        }
        weights.iter_mut().zip(kept).for_each(|(weight, kept)| *weight *= u64::from(kept));

        let moved = self.share.with_room(&weights);
        let has_failed = world.everyone(&moved.is_err()).contains(&true);
        let mut moved = moved?;
        if has_failed {
            // The rank that has failed says so, and all keep what they have.
            return Ok(());
        }
        for root in 0..self.originals {
            let mut parcels = (root == world.rank()).then(|| self.share.parcels(PARCEL_ENTRIES));
            let mut next = || parcels.as_mut().and_then(Iterator::next).unwrap_or_default();
            while let parcel = world.broadcast(root, next())
                && !parcel.is_empty()
            {
                moved.fill(&parcel);
            }
        }
        drop(b);
        *self = Self { share: moved, originals: group, columns };
        Ok(())
    }
}
