//! The projection of a block on a dense 64-bit block.

use std::array;

use rayon::prelude::*;

use crate::simd::{Level, Simd};

/// Enough elements to pay for a set of buckets.
const ELEMENTS_PER_TASK: usize = 1 << 15;
/// The elements that stay in the cache while each byte of their probes takes its turn.
const ELEMENTS_PER_TURN: usize = 1 << 11;

/// The 64 elements of `probeᵀ·v`.
pub fn projection(probe: &[u64], width: usize, v: &[u64]) -> Vec<u64> {
    assert_eq!(v.len(), probe.len() * (width / 64));
    match width {
        64 => project::<1>(probe, v),
        128 => project::<2>(probe, v),
        256 => project::<4>(probe, v),
        512 => project::<8>(probe, v),
        _ => word_by_word(width / 64, v, |column| project::<1>(probe, column)),
    }
}

/// Applies a linear map of 64-bit blocks to a block whose elements have any number of `words`.
pub fn word_by_word(words: usize, v: &[u64], map: impl Fn(&[u64]) -> Vec<u64>) -> Vec<u64> {
    let column = |word| v.par_chunks(words).map(|e| e[word]).with_min_len(1 << 14).collect();
    let mapped: Vec<_> = (0..words).map(column).map(|column: Vec<u64>| map(&column)).collect();
    (0..mapped[0].len()).flat_map(|i| mapped.iter().map(move |column| column[i])).collect()
}

fn project<const WORDS: usize>(probe: &[u64], v: &[u64]) -> Vec<u64> {
    let level = Simd::best().level();
    let tasks = probe.par_chunks(ELEMENTS_PER_TASK).zip(v.par_chunks(ELEMENTS_PER_TASK * WORDS));
    tasks
        .map(|(probe, v)| match level {
            Level::Portable => by_buckets::<WORDS>(probe, v.as_chunks().0),
            // SAFETY: each further level has AVX2.
            #[cfg(target_arch = "x86_64")]
            _ => unsafe { on_avx2(probe, v.as_chunks().0) },
        })
        .reduce(|| [[0; WORDS]; 64], |a, b| array::from_fn(|bit| sum(a[bit], b[bit])))
        .as_flattened()
        .to_vec()
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
fn on_avx2<const WORDS: usize>(probe: &[u64], v: &[[u64; WORDS]]) -> [[u64; WORDS]; 64] {
    by_buckets(probe, v)
}

/// A bucket for each value of a byte. None straddles two cache lines.
#[derive(Clone)]
#[repr(align(64))]
struct Buckets<const WORDS: usize>([[u64; WORDS]; 256]);

/// Adds each element to one bucket for each byte of its probe, then sums the buckets by bit.
#[inline(always)]
fn by_buckets<const WORDS: usize>(probe: &[u64], v: &[[u64; WORDS]]) -> [[u64; WORDS]; 64] {
    let mut tables = vec![Buckets([[0; WORDS]; 256]); 8];
    for (probe, v) in probe.chunks(ELEMENTS_PER_TURN).zip(v.chunks(ELEMENTS_PER_TURN)) {
        // Two tables fit the first-level cache, and all eight do not.
        for (turn, pair) in tables.as_chunks_mut::<2>().0.iter_mut().enumerate() {
            for (word, &element) in probe.iter().zip(v) {
                let bytes = (word >> (16 * turn)).to_le_bytes();
                for (Buckets(buckets), byte) in pair.iter_mut().zip(bytes.map(usize::from)) {
                    buckets[byte] = sum(buckets[byte], element);
                }
            }
        }
    }
    let mut sums = [[0; WORDS]; 64];
    for (Buckets(buckets), sums) in tables.iter_mut().zip(sums.chunks_mut(8)) {
        sum_by_bit(buckets, sums);
    }
    sums
}

/// Sets `sums[bit]` to the sum of the buckets whose number has that bit, and uses them up.
#[inline(always)]
pub fn sum_by_bit<const WORDS: usize>(
    buckets: &mut [[u64; WORDS]; 256],
    sums: &mut [[u64; WORDS]],
) {
    for (bit, total) in sums.iter_mut().enumerate().rev() {
        let (without, with) = buckets[..2 << bit].split_at_mut(1 << bit);
        *total = with.iter().copied().fold([0; WORDS], sum);
        without.iter_mut().zip(with).for_each(|(a, b)| *a = sum(*a, *b));
    }
}

#[inline(always)]
fn sum<const WORDS: usize>(a: [u64; WORDS], b: [u64; WORDS]) -> [u64; WORDS] {
    array::from_fn(|word| a[word] ^ b[word])
}
