//! The exchange that follows a product when several devices each hold some columns of `B`.
//!
//! To relations, a device computes its own elements from all, and then gathers the others'. To
//! ideals, it computes a part of every element from its own, and the parts are summed by the owner.

use std::ops::Range;
use std::sync::Arc;

use super::{Direction, Seat, fraction};
use crate::Result;

/// A block is exchanged in this many rounds, so that the first can start early in the product.
pub const ROUNDS: usize = 16;
/// Unless a round would then have fewer words than these, or more.
const ROUND_WORDS: Range<usize> =
    if cfg!(test) { 100..1 << 16 } else { 1 << 18..MOST_ROUND_BYTES / 8 };
/// The size of the largest round, which bounds the host memory of an exchange.
pub const MOST_ROUND_BYTES: usize = 64 << 20;

/// Collective operations between the devices that share a matrix. All must make the same calls.
pub trait Link: Send + Sync {
    /// This device's place among them.
    fn place(&self) -> usize;
    /// Fills `all` with each one's `own` words, of which there are `counts`.
    fn gather(&self, own: &[u64], all: &mut [u64], counts: &[usize]) -> Result<()>;
    /// Leaves the sum of everyone's `words` with the one at `place`.
    fn sum_at(&self, place: usize, words: &mut [u64]) -> Result<()>;
}

/// A block, wherever it is.
pub trait Elements {
    /// Copies some elements out, once they have been computed.
    fn fetch(&mut self, elements: Range<usize>, to: &mut [u64]) -> Result<()>;
    fn store(&mut self, elements: Range<usize>, from: &[u64]) -> Result<()>;
}

/// One device's view of a row split.
#[derive(Clone)]
pub struct Share {
    /// The columns of each device, in order. They start at multiples of 64, or are empty.
    pub columns: Vec<Range<usize>>,
    pub link: Arc<dyn Link>,
    /// If all are cards of this process that can read each other's memory.
    pub peers: Option<Arc<Seat>>,
}

impl Share {
    pub fn own(&self) -> Range<usize> {
        self.columns[self.link.place()].clone()
    }

    fn size(&self) -> usize {
        self.columns.last().map_or(0, |last| last.end)
    }

    fn round_count(&self, words: usize) -> usize {
        let all = self.size() * words;
        (all / ROUND_WORDS.start).clamp(1, ROUNDS).max(all.div_ceil(ROUND_WORDS.end))
    }

    /// For each round, the elements of each device that are exchanged in it.
    pub fn rounds(&self, words: usize) -> impl Iterator<Item = Vec<Range<usize>>> {
        let count = self.round_count(words);
        (0..count)
            .map(move |round| self.columns.iter().map(|all| fraction(all, round, count)).collect())
    }

    /// The words of host memory that [`Self::exchange`] needs.
    pub fn staging_words(&self, words: usize) -> usize {
        2 * words * (self.size() / self.round_count(words) + self.columns.len() + 1)
    }

    /// Completes a product whose elements have so many `words`, through the host.
    pub fn exchange(
        &self,
        direction: Direction,
        words: usize,
        staging: &mut [u64],
        block: &mut dyn Elements,
    ) -> Result<()> {
        let place = self.link.place();
        let rounds: Vec<_> = self.rounds(words).collect();
        if direction == Direction::ToIdeals {
            for owner in 0..self.columns.len() {
                for piece in rounds.iter().map(|round| &round[owner]) {
                    let sums = &mut staging[..piece.len() * words];
                    block.fetch(piece.clone(), sums)?;
                    self.link.sum_at(owner, sums)?;
                    if owner == place {
                        block.store(piece.clone(), sums)?;
                    }
                }
            }
            return Ok(());
        }
        for round in rounds {
            let counts: Vec<_> = round.iter().map(|piece| piece.len() * words).collect();
            let (own, all) = staging.split_at_mut(counts[place]);
            block.fetch(round[place].clone(), own)?;
            self.link.gather(own, &mut all[..counts.iter().sum()], &counts)?;
            let mut at = 0;
            for (owner, (piece, count)) in round.into_iter().zip(counts).enumerate() {
                if owner != place {
                    block.store(piece, &all[at..at + count])?;
                }
                at += count;
            }
        }
        Ok(())
    }
}
