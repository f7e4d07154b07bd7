//! Counter-based random numbers: a value depends on the seed and its index alone, never on the
//! device or the number of threads. Checkpoints rely on these values, so they must never change.

/// The SplitMix64 sequence (Steele, Lea and Flood 2014), addressed by index.
#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
pub struct Random(u64);

impl Random {
    pub fn new(seed: u64) -> Self {
        Self(Self(seed).word(0))
    }

    /// An independent sequence for one purpose.
    pub fn fork(self, purpose: u64) -> Self {
        Self::new(self.word(!purpose))
    }

    #[inline]
    pub fn word(self, index: u64) -> u64 {
        let step = index.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let mut z = self.0.wrapping_add(step);
        z = (z ^ (z >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        z ^ (z >> 31)
    }

    /// A value in `0..bound`.
    #[inline]
    pub fn below(self, index: u64, bound: usize) -> usize {
        ((u128::from(self.word(index)) * bound as u128) >> 64) as usize
    }

    /// The first `count` words.
    pub fn words(self, count: usize) -> Vec<u64> {
        use rayon::prelude::*;
        (0..count).into_par_iter().map(|i| self.word(i as u64)).collect()
    }
}
