//! What an attempt starts from, and what the next one changes.

use rayon::prelude::*;

use super::check::MAX_WINDOW;
use super::state::Job;
use crate::backend::SparseBlock;
use crate::random::Random;
use crate::square::{Mixing, Square, cancel_pairs};

/// The rows that each ideal is added to, at each level of mixing.
pub const MIXINGS: [usize; 5] = [0, 3, 7, 15, 31];
pub const MAX_ATTEMPTS: usize = 8;
/// The terms at the end of the sequence that lingen does not see, on which its result is checked.
pub const HELD_OUT: usize = 4;

/// How many entries a column of `z` has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Density {
    Sparse = 0,
    Medium = 1,
    /// Uniformly random, which is what the proofs of block Wiedemann assume.
    Dense = 2,
}

/// Why an attempt is not the last.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shortfall {
    /// It gave all that its `n` allows, and there may be more.
    Narrow,
    /// The candidates were in the kernel, but `z` may have missed a part of it.
    Unproven,
    /// The candidates were not in the kernel, or only in that of the folded matrix.
    Structure,
    /// There are enough, but they may all be light ones, which factor nothing.
    Biased,
}

/// The independent uses of random numbers in an attempt.
#[derive(Clone, Copy)]
pub enum Purpose {
    Square,
    X,
    Z,
    Combinations,
    GeneratorCheck,
    KrylovCheck,
    SolutionCheck,
    Spread,
}

/// The choices of one attempt.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Recipe {
    /// The attempts before it.
    pub number: usize,
    /// An index into [`MIXINGS`].
    pub mixing: usize,
    pub density: Density,
    /// The width of `z`.
    pub n: usize,
    /// The groups of 64 candidates that lingen provides for.
    pub groups: usize,
}

impl Recipe {
    pub fn first(n: usize, wanted: usize) -> Self {
        Self { number: 0, mixing: 0, density: Density::Sparse, n, groups: groups(n, wanted) }
    }

    /// The next attempt, unless too many have been made.
    pub fn after(self, shortfall: Shortfall, wanted: usize) -> Option<Self> {
        let more_mixing = (self.mixing + 1).min(MIXINGS.len() - 1);
        let (mixing, density) = match (shortfall, self.density) {
            (Shortfall::Narrow, density) => (self.mixing, density),
            (Shortfall::Unproven, Density::Sparse) => (self.mixing, Density::Medium),
            (Shortfall::Unproven, _) => (self.mixing, Density::Dense),
            (_, Density::Sparse | Density::Medium) if more_mixing < 3 => {
                (more_mixing, Density::Medium)
            }
            _ => (more_mixing, Density::Dense),
        };
        // A dense `z` costs in proportion to `n`, so it is no wider than the proof needs.
        let n = if density == Density::Dense { wanted + 64 } else { self.n.max(wanted + 64) };
        let next = Self { number: self.number + 1, mixing, density, n, groups: groups(n, wanted) };
        (next.number < MAX_ATTEMPTS).then_some(next)
    }

    pub fn mixing(&self) -> Mixing {
        Mixing::rows(MIXINGS[self.mixing])
    }

    pub fn random(&self, seed: u64, purpose: Purpose) -> Random {
        Random::new(seed).fork(self.number as u64).fork(purpose as u64)
    }

    /// The length of the sequence, with the terms that are held out. Every window divides it.
    pub fn terms(&self, m: usize, rank: usize) -> usize {
        let generic = rank.div_ceil(m) + rank.div_ceil(self.n);
        // A matrix that has needed mixing may also have generators of uneven degree.
        let slack = if self.mixing == 0 { 8 } else { 32 + generic / 16 };
        (generic + slack + HELD_OUT).next_multiple_of(MAX_WINDOW)
    }

    /// About how many entries `z` has.
    pub fn z_entries(&self, size: usize, filled_rows: usize) -> u64 {
        let (size, padding, n) = (size as u64, (size - filled_rows) as u64, self.n as u64);
        match self.density {
            Density::Sparse => 16 * n + 4 * padding,
            Density::Medium => 192 * n + 4 * padding,
            Density::Dense => size * n / 2,
        }
    }

    /// The block `z`. Each column has entries in the padding, or the solution would lie in the
    /// image of `B` and miss the kernel.
    pub fn z(&self, job: &Job, b: &Square) -> SparseBlock {
        let (size, filled) = (b.size(), b.filled_rows());
        let padding = size - filled;
        let anywhere = if self.density == Density::Sparse { 6 } else { 64 };
        // A large padding is covered, so that the dependencies spread over all relations.
        let in_padding = (anywhere - 1).max(4 * padding / self.n);
        let column = |j: usize| {
            let random = self.random(job.seed, Purpose::Z).fork(j as u64);
            let half = |from: usize| (from..size).filter(move |&i| random.word(i as u64) & 1 == 1);
            if self.density == Density::Dense || size <= 4 * anywhere {
                return half(0).map(|row| row as u32).collect();
            }
            let mut rows: Vec<_> = (0..anywhere).map(|k| random.below(!k as u64, size)).collect();
            if padding <= 4 * in_padding {
                rows.extend(half(filled));
            } else {
                rows.extend((0..in_padding).map(|k| filled + random.below(k as u64, padding)));
            }
            let mut rows = rows.into_iter().map(|row| row as u32).collect();
            cancel_pairs(&mut rows);
            rows
        };
        let columns: Vec<Vec<u32>> = (0..self.n).into_par_iter().map(column).collect();
        let mut z = SparseBlock { starts: vec![0], rows: Vec::new() };
        z.rows.reserve_exact(columns.iter().map(Vec::len).sum());
        for column in columns {
            z.rows.extend(column);
            z.starts.push(z.rows.len() as u64);
        }
        z
    }
}

/// One group more than wanted, since random vectors of a small kernel are often dependent.
fn groups(n: usize, wanted: usize) -> usize {
    n.min(wanted + 64) / 64
}
