//! Vectors over the relations: what a solver finds.

use std::fmt;
use std::path::{Path, PathBuf};

use super::format::without_compression;
use super::rank::rank;
use super::{Format, KernelFormat, Matrix};

/// The most vectors in a kernel file.
pub(super) const MAX_VECTORS: usize = 1 << 16;

/// Sets of relations, 64 to a word, as CADO-NFS and msieve store them.
///
/// Each relation has the same number of words. Bit `i % 64` of its word `i / 64` says that it is
/// in vector `i`. Unused vectors are zero.
#[derive(Clone, PartialEq, Eq)]
pub struct Dependencies {
    words: Vec<u64>,
    words_per_relation: usize,
}

impl Dependencies {
    /// Takes the words of all relations, one relation after another.
    ///
    /// # Panics
    /// If `words_per_relation` is zero or does not divide the number of words.
    pub fn from_words(words: Vec<u64>, words_per_relation: usize) -> Self {
        assert!(words_per_relation > 0 && words.len().is_multiple_of(words_per_relation));
        Self { words, words_per_relation }
    }

    /// The words of all relations, one relation after another.
    pub fn as_words(&self) -> &[u64] {
        &self.words
    }

    /// The number of words that each relation has.
    pub fn words_per_relation(&self) -> usize {
        self.words_per_relation
    }

    /// The number of relations.
    pub fn relations(&self) -> usize {
        self.words.len() / self.words_per_relation
    }

    /// The relations in one vector, ascending. A vector past the last is empty.
    pub fn vector(&self, index: usize) -> impl Iterator<Item = usize> + '_ {
        let holds =
            move |words: &[u64]| words.get(index / 64).is_some_and(|w| w >> (index % 64) & 1 == 1);
        let relations = self.words.chunks_exact(self.words_per_relation).enumerate();
        relations.filter(move |(_, words)| holds(words)).map(|(relation, _)| relation)
    }

    /// The number of independent vectors.
    pub fn rank(&self) -> usize {
        rank(&self.words, self.words_per_relation)
    }

    /// The rank once the empty relations of `matrix` are left out and its equal ones are merged.
    /// Vectors made of those alone factor nothing.
    pub fn useful_rank(&self, matrix: &Matrix) -> usize {
        let width = self.words_per_relation;
        let tags = matrix.sorted_tags();
        let mut merged = Vec::new();
        for equal in tags.chunk_by(|a, b| a.0 == b.0).filter(|equal| equal[0].0 != 0) {
            let word = |relation: u32, word| self.words.get(relation as usize * width + word);
            let sum = |w| equal.iter().filter_map(|&(_, r)| word(r, w)).fold(0, |a, b| a ^ b);
            merged.extend((0..width).map(sum));
        }
        rank(&merged, width)
    }

    /// Where the dependencies of the matrix in `path` go unless the user says otherwise.
    ///
    /// `X.mat` gives `X.dep`, and any other `X.EXT` gives `X.W`. A compression suffix is dropped
    /// first. Text goes to `X.kernel.txt`, where no factoring program looks for it.
    pub fn default_path(path: impl AsRef<Path>, format: KernelFormat) -> PathBuf {
        let path = path.as_ref();
        without_compression(path).with_extension(match (format, Format::of_name(path)) {
            (KernelFormat::Text, _) => "kernel.txt",
            (KernelFormat::Binary, Some(Format::Msieve)) => "dep",
            (KernelFormat::Binary, _) => "W",
        })
    }
}

impl fmt::Debug for Dependencies {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Dependencies")
            .field("relations", &self.relations())
            .field("words_per_relation", &self.words_per_relation)
            .finish_non_exhaustive()
    }
}
