//! Elimination on a few long vectors.

use rayon::prelude::*;

use crate::backend::xor_into;
use crate::random::Random;

/// Rows that one thread takes at a time.
const SHARE: usize = 1 << 14;

/// Vectors of one length, in groups of 64: bit `j` of `groups[g][i]` is entry `i` of vector
/// `64·g + j`. The bits beyond the last vector are zero.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Vectors {
    pub groups: Vec<Vec<u64>>,
}

/// A sum of [`Vectors`], as a bit for each.
pub type Combination = Vec<u64>;

impl Vectors {
    fn length(&self) -> usize {
        self.groups.first().map_or(0, Vec::len)
    }

    /// The indices of a largest independent subset, earliest first, and a basis of the
    /// combinations that are zero.
    pub fn eliminate(&self) -> (Vec<usize>, Vec<Combination>) {
        let mut echelon = Echelon::new(self.groups.len());
        // No row has a bit where a vector is zero, so the rank is known to stop at this.
        let nonzero = |group: &Vec<u64>| group.par_iter().copied().reduce(|| 0, |a, b| a | b);
        let most: usize = self.groups.iter().map(|g| nonzero(g).count_ones() as usize).sum();
        let mut row = vec![0; self.groups.len()];
        let mut next = 0;
        while echelon.rank < most && next < self.length() {
            // A stretch in turn, which raises the rank quickly; then all threads look for the
            // next row that raises it further.
            let end = self.length().min(next + 4096);
            for i in next..end {
                if let Some(pivot) = echelon.reduce(self.row(i, &mut row)) {
                    echelon.insert(pivot, &row);
                }
            }
            if echelon.rank == most {
                break;
            }
            let raises = |row: &mut Vec<u64>, i| echelon.reduce(self.row(i, row)).is_some();
            let rest = (end..self.length()).into_par_iter().map_with(row.clone(), raises);
            next = end + rest.position_first(|raises| raises).unwrap_or(self.length());
        }
        echelon.finish()
    }

    pub fn rank(&self) -> usize {
        self.eliminate().0.len()
    }

    fn row<'r>(&self, index: usize, row: &'r mut [u64]) -> &'r mut [u64] {
        row.iter_mut().zip(&self.groups).for_each(|(word, group)| *word = group[index]);
        row
    }

    /// `words` words for each entry, one entry after another.
    pub fn interleave(&self, words: usize) -> Vec<u64> {
        let word = |at: usize| self.groups.get(at % words).map_or(0, |group| group[at / words]);
        (0..self.length() * words).into_par_iter().map(word).collect()
    }

    /// One vector for each combination.
    pub fn combine(&self, combinations: &[Combination]) -> Self {
        let group = |combinations: &[Combination]| {
            let mut sums = vec![0; self.length()];
            for (g, group) in self.groups.iter().enumerate() {
                let masks: Vec<u64> = combinations.iter().map(|c| c[g]).collect();
                if masks.iter().any(|&mask| mask != 0) {
                    add_parities(&mut sums, group, &masks);
                }
            }
            sums
        };
        Self { groups: combinations.chunks(64).map(group).collect() }
    }

    /// A largest independent subset, earliest first, and its size.
    pub fn basis(self) -> (Self, usize) {
        let (independent, _) = self.eliminate();
        if independent.len() == 64 * self.groups.len() {
            return (self, independent.len());
        }
        let units: Vec<_> = independent.iter().map(|&i| unit(i, self.groups.len())).collect();
        (self.combine(&units), units.len())
    }

    /// `wanted` independent random sums of these vectors, of which the first `count` must be a
    /// basis. Sum `i` holds vector `i` and a random half of the later ones.
    pub fn spread(&self, count: usize, wanted: usize, random: Random) -> Self {
        let sum = |i: usize| {
            let mut combination = unit(i, self.groups.len());
            for later in i + 1..count {
                let chosen = random.fork(i as u64).word(later as u64) & 1;
                combination[later / 64] |= chosen << (later % 64);
            }
            combination
        };
        self.combine(&(0..wanted).map(sum).collect::<Vec<_>>())
    }
}

/// The combination of vector `index` alone.
fn unit(index: usize, words: usize) -> Combination {
    let mut combination = vec![0; words];
    combination[index / 64] = 1 << (index % 64);
    combination
}

/// Adds the parity of `words[i] & masks[j]` to bit `j` of `sums[i]`.
fn add_parities(sums: &mut [u64], words: &[u64], masks: &[u64]) {
    let mut tables = [[0; 256]; 8];
    for (byte, table) in tables.iter_mut().enumerate() {
        for bit in 0..8 {
            let column = masks.iter().rev().fold(0, |sum, m| sum << 1 | m >> (8 * byte + bit) & 1);
            (0..1 << bit).for_each(|value| table[1 << bit | value] = table[value] ^ column);
        }
    }
    sums.par_iter_mut().zip(words).with_min_len(SHARE).for_each(|(sum, word)| {
        for (table, value) in tables.iter().zip(word.to_le_bytes()) {
            *sum ^= table[usize::from(value)];
        }
    });
}

/// A row space in reduced echelon form. Row `p` is zero, or has its lowest bit at `p`.
struct Echelon {
    words: usize,
    rows: Vec<u64>,
    pivots: Vec<u64>,
    rank: usize,
}

impl Echelon {
    fn new(words: usize) -> Self {
        Self { words, rows: vec![0; 64 * words * words], pivots: vec![0; words], rank: 0 }
    }

    /// Clears a row's bits at the pivots, and returns the lowest bit that is left.
    fn reduce(&self, row: &mut [u64]) -> Option<usize> {
        for word in 0..self.words {
            let mut hits = row[word] & self.pivots[word];
            while hits != 0 {
                let pivot = 64 * word + hits.trailing_zeros() as usize;
                xor_into(row, &self.rows[pivot * self.words..][..self.words]);
                hits &= hits - 1;
            }
        }
        let word = row.iter().position(|&word| word != 0)?;
        Some(64 * word + row[word].trailing_zeros() as usize)
    }

    fn insert(&mut self, pivot: usize, row: &[u64]) {
        for (index, other) in self.rows.chunks_mut(self.words).enumerate() {
            if index == pivot || bit(other, pivot) {
                xor_into(other, row);
            }
        }
        self.pivots[pivot / 64] |= 1 << (pivot % 64);
        self.rank += 1;
    }

    fn finish(self) -> (Vec<usize>, Vec<Combination>) {
        let (pivots, free): (Vec<_>, Vec<_>) =
            (0..64 * self.words).partition(|&index| bit(&self.pivots, index));
        let null = |&free: &usize| {
            let mut combination = unit(free, self.words);
            for &pivot in pivots.iter().filter(|&&p| bit(&self.rows[p * self.words..], free)) {
                combination[pivot / 64] |= 1 << (pivot % 64);
            }
            combination
        };
        let nulls = free.iter().map(null).collect();
        (pivots, nulls)
    }
}

fn bit(words: &[u64], index: usize) -> bool {
    words[index / 64] >> (index % 64) & 1 == 1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn elimination_finds_a_planted_rank_however_late_it_shows() {
        for rank in [0, 1, 63, 64, 65, 191, 192] {
            // Vector `j` of the source has its only one in row `100·j`.
            let entry = |g: usize, i: usize| {
                let j = i / 100;
                u64::from(i.is_multiple_of(100) && j < rank && j / 64 == g) << (j % 64)
            };
            let groups = (0..3).map(|g| (0..20_000).map(|i| entry(g, i)).collect()).collect();
            let sums: Vec<_> = (0..256).map(|j| Random::new(j).words(3)).collect();
            let vectors = Vectors { groups }.combine(&sums);
            let (independent, nulls) = vectors.eliminate();
            assert_eq!((independent.len(), nulls.len()), (rank, 256 - rank));
            assert!(vectors.combine(&nulls).groups.concat().iter().all(|&word| word == 0));
            assert_eq!(vectors.basis().0.rank(), rank);
        }
    }
}
