//! The cards, which are opened only when they are needed, or ahead of that in the background.

use std::cell::{Cell, OnceCell};
use std::collections::hash_map::{Entry, HashMap};
use std::panic::resume_unwind;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use crate::gpu::Card;
use crate::solver::engine::Engine;
use crate::solver::{Device, Options};
use crate::team::{Local, Processor, Team};
use crate::{Error, Result};

#[derive(Default)]
pub struct Hardware {
    opening: Cell<Option<JoinHandle<Result<Cards>>>>,
    /// The cards, or why there are none.
    cards: OnceCell<std::result::Result<Cards, String>>,
}

/// A team, and the first worker's card if it has one.
struct Cards(Box<dyn Team>, Option<Arc<Card>>);

/// Opens a card as the options say.
pub fn open_card(ordinal: u32, options: &Options) -> Result<Card> {
    let mut card = Card::open(ordinal)?;
    card.limit_memory(options.gpu_memory.unwrap_or(u64::MAX));
    card.override_tuning(options.tuning.parse()?);
    Ok(card)
}

fn open(options: &Options) -> Result<Cards> {
    let ordinals = options.device.ordinals()?;
    let mut cards = HashMap::new();
    for &ordinal in &ordinals {
        if let Entry::Vacant(place) = cards.entry(ordinal) {
            place.insert(Arc::new(open_card(ordinal, options)?));
        }
    }
    let processor = |ordinal: &u32| match ordinals.iter().filter(|&other| other == ordinal).count()
    {
        1 => Processor::Card(cards[ordinal].clone()),
        siblings => Processor::Card(Arc::new(cards[ordinal].sibling(siblings))),
    };
    let team = Local::new(ordinals.iter().map(processor).collect());
    Ok(Cards(Box::new(team), Some(cards[&ordinals[0]].clone())))
}

impl Hardware {
    /// With a team that is there already.
    #[cfg(any(test, feature = "mpi"))]
    pub fn with(team: Box<dyn Team>, card: Option<Arc<Card>>) -> Self {
        Self { opening: Cell::default(), cards: Ok(Cards(team, card)).into() }
    }

    /// Whether the workers are processes of their own, and so the only way to solve.
    pub fn has_ranks(&self) -> bool {
        matches!(self.cards.get(), Some(Ok(Cards(team, _))) if team.has_ranks())
    }

    pub fn open_early(&mut self, options: &Options) {
        if options.device != Device::Cpu && self.cards.get().is_none() {
            let options = options.clone();
            self.opening.get_mut().get_or_insert_with(|| thread::spawn(move || open(&options)));
        }
    }

    pub fn engine(&self, options: &Options) -> Result<Engine<'_>> {
        let open = || match self.opening.take() {
            Some(thread) => thread.join().unwrap_or_else(|panic| resume_unwind(panic)),
            None => open(options),
        };
        match self.cards.get_or_init(|| open().map_err(|error| error.to_string())) {
            Ok(Cards(team, card)) => Ok(Engine { team: &**team, card: card.as_deref() }),
            Err(text) => Err(Error::Device(text.clone())),
        }
    }
}

impl Drop for Hardware {
    fn drop(&mut self) {
        // A process must not exit while the driver is starting.
        let _ = self.opening.take().map(JoinHandle::join);
    }
}
