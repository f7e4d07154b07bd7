//! A random linear map from rows of `m` bits to single words, on which the checks work.

use crate::random::Random;

/// An `m × 64` matrix, as the sums of each eight of its rows.
pub struct Fold(Vec<[u64; 256]>);

impl Fold {
    pub fn new(m: usize, random: Random) -> Self {
        Self((0..m as u64 / 8).map(|i| sums(|bit| random.word(8 * i + bit as u64))).collect())
    }

    pub fn row(&self, row: &[u64]) -> u64 {
        let of_word = |(tables, word): (&[[u64; 256]; 8], &u64)| {
            (0..8).fold(0, |sum, byte| sum ^ tables[byte][usize::from((word >> (8 * byte)) as u8)])
        };
        self.0.as_chunks().0.iter().zip(row).map(of_word).fold(0, |sum, part| sum ^ part)
    }
}

/// Entry `v` is the sum of `row(bit)` over the bits of `v`.
fn sums(row: impl Fn(usize) -> u64) -> [u64; 256] {
    let mut table = [0; 256];
    for bit in 0..8 {
        let row = row(bit);
        for v in 0..1 << bit {
            table[1 << bit | v] = table[v] ^ row;
        }
    }
    table
}
