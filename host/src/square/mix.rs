//! `H·M`: a copy of the matrix in which each ideal is also added to some random rows.
//!
//! On the first `N` ideals `H` is unit triangular, so it hides a structure that defeats the solver
//! and keeps the kernel. Any further ideals are folded in, which can only enlarge the kernel.

use rayon::prelude::*;

use super::{Square, cancel_pairs};
use crate::matrix::Matrix;
use crate::random::Random;

/// How thoroughly the ideals are mixed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mixing {
    rows: usize,
}

impl Mixing {
    /// Only surplus ideals are moved.
    pub const NONE: Self = Self::rows(0);

    /// Each ideal is added to this many other rows.
    pub const fn rows(rows: usize) -> Self {
        Self { rows }
    }

    /// About how many entries the mixed matrix has for each of the original.
    pub fn growth(self) -> u64 {
        self.rows as u64 + 1
    }
}

/// The mixed matrix of a view, with as many ideals as the view has relations.
pub fn mixed(view: &Square, mixing: Mixing, random: Random) -> Matrix {
    if let Some(remote) = view.matrix.remote() {
        return remote.mixed(view.tables(), mixing.rows, random);
    }
    let size = view.relations.len();
    // A few surplus ideals must still reach nearly every row, since any row may be the spare one
    // that has room for them. They are the lightest, so this costs no more than the mixing.
    let surplus = (view.size() - size).max(1);
    let folds = (mixing.rows * size / surplus).min(size / 2).max(mixing.rows).max(3) | 1;
    let add_ideal = |row: usize, rows: &mut Vec<u32>| {
        let random = random.fork(row as u64);
        let (first, count) = if row < size { (row + 1, mixing.rows) } else { (0, folds) };
        if row < size {
            rows.push(row as u32);
        }
        if first < size {
            rows.extend((0..count).map(|k| (first + random.below(k as u64, size - first)) as u32));
        }
    };

    let mut kept = vec![false; view.matrix.relations()];
    view.relations.iter().for_each(|&relation| kept[relation as usize] = true);
    let mix = |relation: usize| {
        let mut rows = Vec::new();
        if kept[relation] {
            for &ideal in view.matrix.relation(relation) {
                add_ideal(view.rows[ideal as usize] as usize, &mut rows);
            }
            cancel_pairs(&mut rows);
        }
        rows
    };
    const BATCH: usize = 1 << 16;
    let (mut starts, mut entries) = (vec![0], Vec::new());
    for first in (0..kept.len()).step_by(BATCH) {
        let batch = (first..kept.len().min(first + BATCH)).into_par_iter();
        for rows in batch.map(mix).collect::<Vec<_>>() {
            entries.extend(rows);
            starts.push(entries.len() as u64);
        }
    }
    Matrix::from_parts(starts, entries, size as u64)
}
