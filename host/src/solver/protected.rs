//! Data that must survive for hours in memory without ECC.

use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64;

use crate::backend::xor_into;
use crate::{Error, Result};

/// A list of terms of equal size. A hash for each finds a damaged term, and their sum restores it.
pub struct Protected {
    words: Vec<u64>,
    seal: Seal,
}

/// What protects a list of terms.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Seal {
    pub hashes: Vec<u64>,
    /// The sum of all terms.
    pub parity: Vec<u64>,
}

fn hash(term: &[u64]) -> u64 {
    xxh3_64(bytemuck::cast_slice(term))
}

impl Protected {
    /// Takes over terms of `term_words` words each.
    pub fn new(words: Vec<u64>, term_words: usize) -> Self {
        let hashes = words.par_chunks(term_words).map(hash).collect();
        let mut parity = vec![0; term_words];
        words.chunks(term_words).for_each(|term| xor_into(&mut parity, term));
        Self { words, seal: Seal { hashes, parity } }
    }

    /// Terms with the seal that they had when they were stored.
    pub fn sealed(words: Vec<u64>, seal: Seal) -> Self {
        assert_eq!(words.len(), seal.hashes.len() * seal.parity.len());
        Self { words, seal }
    }

    pub fn seal(&self) -> &Seal {
        &self.seal
    }

    /// The number of terms.
    pub fn len(&self) -> usize {
        self.seal.hashes.len()
    }

    /// All terms, one after another and unchecked.
    pub fn words(&self) -> &[u64] {
        &self.words
    }

    /// The terms without their protection, to exercise it.
    pub fn exposed(&mut self) -> &mut [u64] {
        &mut self.words
    }

    fn stored(&self, index: usize) -> &[u64] {
        &self.words[index * self.seal.parity.len()..][..self.seal.parity.len()]
    }

    /// A checked copy of a term, restored from the others if it is damaged.
    pub fn term(&self, index: usize) -> Result<Vec<u64>> {
        let mut term = self.stored(index).to_vec();
        if hash(&term) == self.seal.hashes[index] {
            return Ok(term);
        }
        let mut error = self.seal.parity.clone();
        self.words.chunks(term.len()).for_each(|term| xor_into(&mut error, term));
        xor_into(&mut term, &error);
        // If the terms agree with their sum, it is the hash that is damaged.
        if hash(&term) == self.seal.hashes[index] || error.iter().all(|&word| word == 0) {
            return Ok(term);
        }
        Err(Error::Device(
            "data in the host's memory has changed in several places. Test that memory; \
             the last checkpoint is sound"
                .into(),
        ))
    }

    /// Makes room for `terms` in all.
    pub fn reserve(&mut self, terms: usize) {
        self.words.reserve_exact(terms.saturating_sub(self.len()) * self.seal.parity.len());
    }

    pub fn push(&mut self, term: &[u64]) {
        self.seal.hashes.push(hash(term));
        xor_into(&mut self.seal.parity, term);
        self.words.extend_from_slice(term);
    }

    pub fn truncate(&mut self, terms: usize) -> Result<()> {
        while self.len() > terms {
            let last = self.term(self.len() - 1)?;
            xor_into(&mut self.seal.parity, &last);
            self.words.truncate(self.words.len() - last.len());
            self.seal.hashes.pop();
        }
        Ok(())
    }

    /// The terms that do not match their hashes.
    pub fn damaged(&self) -> Vec<usize> {
        let indices = (0..self.len()).into_par_iter();
        indices.filter(|&index| hash(self.stored(index)) != self.seal.hashes[index]).collect()
    }

    /// Mends what is damaged, and says whether anything was.
    pub fn repair(&mut self) -> Result<bool> {
        let damaged = self.damaged();
        for &index in &damaged {
            let term = self.term(index)?;
            self.seal.hashes[index] = hash(&term);
            self.words[index * term.len()..][..term.len()].copy_from_slice(&term);
        }
        Ok(!damaged.is_empty())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Random;

    #[test]
    fn one_damaged_term_is_mended_and_two_are_an_error() {
        let words = Random::new(1).words(50);
        let mut terms = Protected::new(words[..40].to_vec(), 5);
        words[40..].chunks(5).for_each(|term| terms.push(term));
        terms.truncate(9).unwrap();
        for at in 0..45 {
            terms.exposed()[at] ^= 1 << at;
            assert_eq!(terms.term(at / 5).unwrap(), &words[at / 5 * 5..][..5]);
            assert!(terms.repair().unwrap());
            assert_eq!(terms.words(), &words[..45]);
        }
        terms.seal.hashes[3] ^= 1;
        assert!(terms.repair().unwrap());
        assert!(!terms.repair().unwrap());
        terms.exposed()[0] ^= 1;
        terms.exposed()[5] ^= 2;
        assert!(terms.repair().is_err());
    }
}
