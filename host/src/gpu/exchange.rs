//! A card's side of the exchange in a row split. It runs beside the waves that are still to come.

use std::ops::Range;
use std::sync::Arc;

use gpu_kernels::add::{ADD, Add};

use super::driver::{Driver, Lane, Mark};
use super::pinned::Pinned;
use super::{Buffer, Card, Grid};
use crate::Result;
use crate::backend::{Direction, Elements, Link, Seat, Share};

/// When the elements of a block are ready.
pub struct Progress {
    /// Nothing that was enqueued before the product uses the block after this.
    pub start: Mark,
    /// The first element that a launch writes, ascending, and the mark after it.
    pub launches: Vec<(usize, Mark)>,
}

impl Progress {
    /// For a block that needs only what is enqueued now.
    pub fn now(card: &Card) -> Result<Self> {
        Ok(Self { start: card.driver.mark(Lane::Work)?, launches: Vec::new() })
    }

    /// Holds a lane back until some elements are ready.
    fn wait(&self, driver: &dyn Driver, lane: Lane, elements: &Range<usize>) -> Result<()> {
        let begun = self.launches.iter().rev().filter(|(first, _)| *first < elements.end);
        // Launches can take turns in two lanes, so it takes the last two to cover all before them.
        let marks = begun.map(|(_, mark)| mark).chain([&self.start]);
        marks.take(2).try_for_each(|mark| driver.wait(lane, mark))
    }
}

pub struct Exchange<'c> {
    card: &'c Card,
    share: Share,
    direction: Direction,
    /// The 32-bit words of an element.
    words: usize,
    route: Route<'c>,
}

enum Route<'c> {
    Host(Pinned<'c>),
    /// Each card reads what it needs from the others. Their parts of a sum go to the buffer.
    Peers(Arc<Seat>, Buffer<'c>),
}

/// What a card tells its peers of a block.
struct Offer {
    address: u64,
    driver: Arc<dyn Driver>,
    progress: Progress,
}

impl<'c> Exchange<'c> {
    pub fn new(card: &'c Card, share: Share, direction: Direction, width: usize) -> Result<Self> {
        let parts = if direction == Direction::ToIdeals { share.columns.len() - 1 } else { 0 };
        let route = match share.peers.clone() {
            Some(seat) => Route::Peers(seat, card.buffer(parts * share.own().len() * width / 32)?),
            None => Route::Host(card.pinned(share.staging_words(width / 64))?),
        };
        Ok(Self { card, share, direction, words: width / 32, route })
    }

    /// Completes `block`. Whatever is enqueued after this sees the result.
    pub fn run(&mut self, block: &Buffer, progress: Progress) -> Result<()> {
        self.card.driver.wait(Lane::Exchange, &progress.start)?;
        match self.route {
            Route::Host(ref mut staging) => {
                let staging = staging.words_mut()?;
                let elements = &mut OnCard { block, words: self.words, progress };
                self.share.exchange(self.direction, self.words / 2, staging, elements)
            }
            Route::Peers(ref seat, ref inbox) => self.with_peers(seat, inbox, block, progress),
        }
    }

    fn with_peers(
        &self,
        seat: &Seat,
        inbox: &Buffer,
        block: &Buffer,
        progress: Progress,
    ) -> Result<()> {
        let (driver, words, own) = (&self.card.driver, self.words, self.share.own());
        let offers =
            seat.swap(Offer { address: block.address(0, 0), driver: driver.clone(), progress })?;
        let peers = || offers.iter().enumerate().filter(|&(place, _)| place != seat.place());
        for round in self.share.rounds(words / 2) {
            for (part, (place, offer)) in peers().enumerate() {
                let (piece, to, first) = match self.direction {
                    Direction::ToRelations => (&round[place], block, round[place].start),
                    Direction::ToIdeals => {
                        let piece = &round[seat.place()];
                        (piece, inbox, part * own.len() + piece.start - own.start)
                    }
                };
                // A copy within a card would only disturb the waves, so it follows them.
                let lane =
                    if Arc::ptr_eq(driver, &offer.driver) { Lane::Work } else { Lane::Exchange };
                offer.progress.wait(&**driver, lane, piece)?;
                // SAFETY: all blocks have one size. A buffer is freed only once its card's lanes
                // are empty, and below each card's work waits for these copies.
                unsafe {
                    to.pull(
                        lane,
                        first * words,
                        offer.address,
                        piece.start * words..piece.end * words,
                    )?
                };
            }
        }
        for copied in seat.swap(driver.mark(Lane::Exchange)?)? {
            driver.wait(Lane::Work, &copied)?;
        }
        let length = own.len() * words;
        (0..inbox.words()).step_by(length.max(1)).try_for_each(|at| {
            let to = block.span().skip(own.start * words).take(length);
            let argument = Add { to, from: inbox.span().skip(at).take(length) };
            self.card.launch(&ADD, Grid::covering(&ADD, length / 2), argument)
        })
    }
}

struct OnCard<'a> {
    block: &'a Buffer<'a>,
    words: usize,
    progress: Progress,
}

impl Elements for OnCard<'_> {
    fn fetch(&mut self, elements: Range<usize>, to: &mut [u64]) -> Result<()> {
        self.progress.wait(&*self.block.card.driver, Lane::Exchange, &elements)?;
        self.block.read_on(Lane::Exchange, elements.start * self.words, to)
    }

    fn store(&mut self, elements: Range<usize>, from: &[u64]) -> Result<()> {
        self.block.write_on(Lane::Exchange, elements.start * self.words, from)
    }
}
