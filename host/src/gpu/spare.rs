//! A copy of a card's own elements, to go back to after a failed check.

use std::ops::Range;

use super::driver::Lane;
use super::pinned::Pinned;
use super::{Buffer, Card};
use crate::Result;

/// It is used far less often than the layout, and so is the first to leave a card that is full.
pub enum Spare<'c> {
    Card(Buffer<'c>),
    Host(Pinned<'c>),
}

impl<'c> Spare<'c> {
    pub fn zeros(card: &'c Card, words: usize, on_card: bool) -> Result<Self> {
        if on_card {
            card.zeros(words).map(Self::Card)
        } else {
            card.pinned(words / 2).map(Self::Host)
        }
    }

    pub fn save(&mut self, from: &Buffer, words: Range<usize>) -> Result<()> {
        match self {
            Self::Card(spare) => spare.copy_from(0, from, words),
            Self::Host(spare) => from.read_on(Lane::Work, words.start, spare.words_mut()?),
        }
    }

    pub fn restore(&self, to: &Buffer, at: usize) -> Result<()> {
        match self {
            Self::Card(spare) => to.copy_from(at, spare, 0..spare.words()),
            Self::Host(spare) => to.write_on(Lane::Work, at, spare),
        }
    }
}
