//! Products of 32-bit blocks straight from the matrix, for checks that must trust no layout.
//!
//! They work on relations and ideals as the file numbers them, so the entries are read in one
//! sweep, and only the blocks are permuted.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering};

use bytemuck::{cast_slice, cast_slice_mut};
use rayon::prelude::*;

use super::block::Block;
use crate::backend::Direction;
use crate::matrix::Matrix;
use crate::matrix::remote::Query;
use crate::square::Square;

/// Each thread has its own sums for this many ideals. Files list the heavy ones first.
const PRIVATE: usize = 1 << 21;
/// The other sums are shared, in up to this many locked shards.
const SHARDS: usize = 256;
/// The additions that a thread gathers before it locks a shard.
const QUEUE: usize = 512;
const RELATIONS_PER_TASK: usize = 1024;

/// `B·v` or `Bᵀ·v`.
pub fn product(b: &Square, direction: Direction, v: &[u32]) -> Vec<u32> {
    assert_eq!(v.len(), b.size());
    match direction {
        Direction::ToIdeals => {
            let by_relation = put(v, b.relations(), b.matrix().relations());
            put(&to_ideals(b.matrix(), &by_relation), b.rows(), v.len())
        }
        Direction::ToRelations => {
            let (mut by_ideal, mut product) = (table(b.rows().len()), vec![0; v.len()]);
            take(v, b.rows(), cast_slice_mut(&mut by_ideal));
            take(&to_relations(b.matrix(), cast_slice(&by_ideal)), b.relations(), &mut product);
            product
        }
    }
}

/// A block of `size` with `from[i]` at `places[i]`. An ideal that no column holds may have its
/// place beyond the block, here and in [`take`].
fn put(from: &[u32], places: &[u32], size: usize) -> Vec<u32> {
    let to: Vec<AtomicU32> = (0..size).into_par_iter().map(|_| AtomicU32::new(0)).collect();
    places.par_iter().zip(from).for_each(|(&place, &x)| {
        if let Some(to) = to.get(place as usize) {
            to.store(x, Ordering::Relaxed);
        }
    });
    to.into_iter().map(AtomicU32::into_inner).collect()
}

/// Sets `to[i]` to `from[places[i]]`.
fn take(from: &[u32], places: &[u32], to: &mut [u32]) {
    let element = |place: u32| from.get(place as usize).copied().unwrap_or(0);
    to.par_iter_mut().zip(places).for_each(|(to, &place)| *to = element(place));
}

/// Room for `elements` that are read at random.
fn table(elements: usize) -> Block {
    Block::zeroed_or_abort(elements.div_ceil(2))
}

/// For each relation, the sum of its ideals' elements.
pub fn to_relations(matrix: &Matrix, v: &[u32]) -> Vec<u32> {
    if let Some(remote) = matrix.remote() {
        return remote.ask_u32(Query::ToRelations, v);
    }
    let sum = |relation| matrix.relation(relation).iter().fold(0, |sum, &i| sum ^ v[i as usize]);
    (0..matrix.relations()).into_par_iter().map(sum).collect()
}

/// For each ideal, the sum of its relations' elements.
pub fn to_ideals(matrix: &Matrix, v: &[u32]) -> Vec<u32> {
    match matrix.remote() {
        Some(remote) => remote.ask_u32(Query::ToIdeals, v),
        None => scatter(matrix, v, PRIVATE),
    }
}

pub(super) fn scatter(matrix: &Matrix, v: &[u32], private: usize) -> Vec<u32> {
    const SUMS_PER_TASK: usize = 1 << 14;
    let mut product = vec![0; matrix.ideal_bound()];
    let private = private.min(product.len());
    let shift = product.len().div_ceil(SHARDS).next_power_of_two().ilog2();
    let shards = product.chunks_mut(1 << shift).map(Mutex::new).collect();
    let work = Scatter { matrix, v, next: AtomicUsize::new(0), private, shards, shift };
    let threads = rayon::current_num_threads().min(v.len().div_ceil(RELATIONS_PER_TASK));
    let tables: Vec<Block> = (0..threads).into_par_iter().map(|_| work.run()).collect();
    product[..private].par_chunks_mut(SUMS_PER_TASK).enumerate().for_each(|(task, sums)| {
        for table in &tables {
            let table: &[u32] = &cast_slice(table)[task * SUMS_PER_TASK..];
            sums.iter_mut().zip(table).for_each(|(sum, x)| *sum ^= x);
        }
    });
    product
}

/// What the threads of a product to ideals share.
struct Scatter<'a> {
    matrix: &'a Matrix,
    v: &'a [u32],
    /// The first relation that no thread has taken.
    next: AtomicUsize,
    private: usize,
    /// The sum of ideal `i` is in shard `i >> shift`.
    shards: Vec<Mutex<&'a mut [u32]>>,
    shift: u32,
}

impl Scatter<'_> {
    /// Takes relations until none is left, and returns this thread's private sums.
    fn run(&self) -> Block {
        // The spare last sum takes the shared ideals too: a branch on them is unpredictable.
        let mut table = table(self.private + 1);
        let sums: &mut [u32] = cast_slice_mut(&mut table);
        let (mut queues, mut scratch) = (vec![Vec::new(); self.shards.len()], Vec::new());
        let any_shared = self.private < self.matrix.ideal_bound();
        while let first = self.next.fetch_add(RELATIONS_PER_TASK, Ordering::Relaxed)
            && first < self.v.len()
        {
            for (relation, &x) in (first..).zip(&self.v[first..]).take(RELATIONS_PER_TASK) {
                let (ideals, private) = (self.matrix.relation(relation), self.private);
                ideals.iter().for_each(|&ideal| sums[private.min(ideal as usize)] ^= x);
                if any_shared {
                    self.enqueue(at_least(private, ideals, &mut scratch), x, &mut queues);
                }
            }
        }
        queues.iter_mut().enumerate().for_each(|(shard, queue)| self.drain(shard, queue));
        table
    }

    fn enqueue(&self, ideals: &[u32], x: u32, queues: &mut [Vec<(u32, u32)>]) {
        for &ideal in ideals {
            let shard = ideal as usize >> self.shift;
            queues[shard].push((ideal, x));
            if queues[shard].len() == QUEUE {
                self.drain(shard, &mut queues[shard]);
            }
        }
    }

    fn drain(&self, shard: usize, queue: &mut Vec<(u32, u32)>) {
        let mut sums = self.shards[shard].lock().expect("no thread panics with the lock");
        let (sums, first) = (&mut **sums, shard << self.shift);
        queue.drain(..).for_each(|(ideal, x)| sums[ideal as usize - first] ^= x);
    }
}

/// The ideals from `least` up, picked without a branch.
fn at_least<'a>(least: usize, ideals: &[u32], scratch: &'a mut Vec<u32>) -> &'a [u32] {
    scratch.resize(scratch.len().max(ideals.len()), 0);
    let (scratch, mut count) = (&mut scratch[..], 0);
    for &ideal in ideals {
        scratch[count] = ideal;
        count += usize::from(ideal as usize >= least);
    }
    &scratch[..count]
}
