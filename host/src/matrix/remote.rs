//! A matrix whose entries are with other processes.
//!
//! Each holds a *share*: a matrix with the same numbering, in which the others' relations are empty.
//! All that the solver asks of the entries is a sum over the relations, and so over the shares.

use serde::{Deserialize, Serialize};

use super::Matrix;
use crate::random::Random;

/// A sum over the relations. Its input and its result are lists of words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Query {
    /// The product to ideals.
    Multiply,
    /// The two products of 32-bit blocks, which the checks use.
    ToIdeals,
    ToRelations,
    /// How often each ideal is in the given relations. This sum alone is one of integers.
    Counts,
    /// The number of entries in each relation.
    Weights,
    /// The tag of each relation.
    Tags,
    /// The entries of some relations, each given with its weight.
    Entries,
    /// The two words of the entries' hash.
    Hash,
}

/// The processes that hold the shares. If one fails, the job ends.
pub trait Remote: Send + Sync {
    fn ask(&self, query: Query, input: Vec<u64>) -> Vec<u64>;
    /// Has each add every ideal to so many other `rows` of a view of this matrix, in a copy.
    fn mixed(&self, tables: [&[u32]; 3], rows: usize, random: Random) -> Matrix;

    /// Like [`Self::ask`], for numbers of 32 bits. Larger results saturate.
    fn ask_u32(&self, query: Query, input: &[u32]) -> Vec<u32> {
        narrow(&self.ask(query, widen(input)))
    }
}

pub fn widen(numbers: &[u32]) -> Vec<u64> {
    numbers.iter().map(|&number| number.into()).collect()
}

pub fn narrow(words: &[u64]) -> Vec<u32> {
    words.iter().map(|&word| word.try_into().unwrap_or(u32::MAX)).collect()
}

/// Takes a matrix in runs of relations as it is read, so that it is never in one place.
pub trait Sink {
    /// Takes the relations from `first` on. `starts` are their offsets in the whole matrix.
    fn take(&mut self, first: usize, starts: &[u64], entries: &[u32]) -> crate::Result<()>;
    /// Returns the stand-in for all that was taken.
    fn finish(&mut self, starts: Vec<u64>, ideals: u64) -> crate::Result<Matrix>;
}
