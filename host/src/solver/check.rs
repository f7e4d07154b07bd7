//! An identity that checks `K` steps of an iteration, and does not trust the device's matrix.
//!
//! Both iterations are linear, so for a random 32-bit block `c` there are a block `d` and keys
//! `k_j`, computed once on the host, such that
//!
//! ```text
//! dᵀ·v(before) + cᵀ·v(after) + Σ k_jᵀ·e_j = 0
//! ```
//!
//! where `e_j` is the term that step `j` emits, or the coefficient that it injects. An error
//! anywhere in the window passes with probability 2⁻³².

use std::time::Instant;

use rayon::prelude::*;

use crate::backend::{Direction, SparseBlock, xor_into};
use crate::cpu::{direct, sum_by_bit, word_by_word};
use crate::random::Random;
use crate::square::Square;

/// The longest window. Windows are powers of two.
pub const MAX_WINDOW: usize = 16;

pub struct Check {
    /// `c` in the low half of each word, and `d` in the high half.
    pub probe: Vec<u64>,
    /// `n` keys for each step of the window.
    keys: Vec<Vec<u32>>,
}

/// What decides the window: a longer one costs more products on the host, and fewer projections
/// on the device.
#[derive(Clone, Copy)]
pub struct Budget {
    /// Where the iteration starts, which must be a multiple of the window.
    pub position: usize,
    /// What a projection after every step would cost in all.
    pub projection_seconds: f64,
}

impl Check {
    /// The check of an iteration in `direction`. It is `None` if `must_stop` says so first.
    pub fn new(
        b: &Square,
        z: &SparseBlock,
        direction: Direction,
        random: Random,
        budget: Budget,
        must_stop: impl Fn() -> bool,
    ) -> Option<Self> {
        let words = |purpose: usize, count: usize| -> Vec<u32> {
            let random = random.fork(purpose as u64);
            (0..count).into_par_iter().map(|i| random.word(i as u64) as u32).collect()
        };
        let c = words(MAX_WINDOW, b.size());
        let (mut d, mut keys, start) = (c.clone(), Vec::new(), Instant::now());
        let columns = || z.starts.windows(2).map(|s| &z.rows[s[0] as usize..s[1] as usize]);
        // From the last step of the window back to the first.
        while !keys.len().is_power_of_two() || budget.pays_to_double(keys.len(), start) {
            if must_stop() {
                return None;
            }
            if direction == Direction::ToRelations {
                let r = words(keys.len(), z.starts.len() - 1);
                for (rows, key) in columns().zip(&r) {
                    rows.iter().for_each(|&row| d[row as usize] ^= key);
                }
                keys.push(r);
                d = direct::product(b, Direction::ToIdeals, &d);
            } else {
                let sum = |rows: &[u32]| rows.iter().fold(0, |sum, &row| sum ^ d[row as usize]);
                keys.push(columns().map(sum).collect());
                d = direct::product(b, Direction::ToRelations, &d);
            }
        }
        keys.reverse();
        let probe = c.par_iter().zip(d).map(|(&c, d)| u64::from(d) << 32 | u64::from(c)).collect();
        Some(Self { probe, keys })
    }

    /// `K`, the number of steps between two projections.
    pub fn window(&self) -> usize {
        self.keys.len()
    }

    /// Whether two projections agree with the `n` elements of each step between them.
    pub fn holds(&self, before: &[u64], elements: &[u64], after: &[u64]) -> bool {
        let keys = || self.keys.iter().flatten().copied();
        let mut sum = match before.len() / 64 {
            1 => keyed_sums::<1>(keys(), elements),
            2 => keyed_sums::<2>(keys(), elements),
            4 => keyed_sums::<4>(keys(), elements),
            8 => keyed_sums::<8>(keys(), elements),
            words => word_by_word(words, elements, |column| keyed_sums::<1>(keys(), column)),
        };
        let (_, d_before) = before.split_at(sum.len());
        xor_into(&mut sum, d_before);
        sum == after[..sum.len()]
    }
}

impl Budget {
    fn pays_to_double(self, window: usize, start: Instant) -> bool {
        window < MAX_WINDOW
            && self.position.is_multiple_of(2 * window)
            && start.elapsed().as_secs_f64() < self.projection_seconds / (2 * window) as f64
    }
}

/// The 32 elements of `keysᵀ·elements`, by way of a bucket for each value of each byte of a key.
fn keyed_sums<const WORDS: usize>(keys: impl Iterator<Item = u32>, elements: &[u64]) -> Vec<u64> {
    let mut buckets = [[[0; WORDS]; 256]; 4];
    keys.zip(elements.as_chunks::<WORDS>().0).for_each(|(key, element)| {
        for (table, value) in buckets.iter_mut().zip(key.to_le_bytes()) {
            xor_into(&mut table[usize::from(value)], element);
        }
    });
    let mut sums = [[0; WORDS]; 32];
    for (table, sums) in buckets.iter_mut().zip(sums.chunks_mut(8)) {
        sum_by_bit(table, sums);
    }
    sums.as_flattened().to_vec()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cpu::naive;
    use crate::matrix::Matrix;

    #[test]
    fn every_window_holds_and_sees_a_flip_at_each_step() {
        let random = Random::new(1);
        let relation = |r: u64| [r as u32, random.below(r, 90) as u32, random.below(!r, 9) as u32];
        let matrix = Matrix::from_relations((0..100).map(relation));
        let b = Square::padded(&matrix, 1);
        let rows = (0..128).map(|i| random.below(i, 100) as u32).collect();
        let z = SparseBlock { starts: (0..=64).map(|j| 2 * j).collect(), rows };
        for (position, width) in [(1, 64), (2, 128), (12, 256), (0, 512), (8, 576)] {
            for direction in [Direction::ToIdeals, Direction::ToRelations] {
                let budget = Budget { position, projection_seconds: f64::INFINITY };
                let check = Check::new(&b, &z, direction, random, budget, || false).unwrap();
                assert_eq!(check.window(), 1 << (position | MAX_WINDOW).trailing_zeros());
                for flip_at in 0..=check.window() {
                    let mut v = random.words(100 * width / 64);
                    let before = naive::projection(&check.probe, width, &v);
                    assert_eq!(before, crate::cpu::projection(&check.probe, width, &v));
                    let mut elements = Vec::new();
                    for step in 0..check.window() {
                        v = naive::product(&b, direction, width, &v);
                        v[0] ^= u64::from(step == flip_at);
                        elements.extend(if direction == Direction::ToIdeals {
                            let f = random.fork(step as u64).words(width);
                            naive::inject(&z, width, &f, &mut v);
                            f
                        } else {
                            naive::term(&z, width, &v)
                        });
                    }
                    let after = naive::projection(&check.probe, width, &v);
                    assert_eq!(check.holds(&before, &elements, &after), flip_at == check.window());
                }
            }
        }
    }
}
