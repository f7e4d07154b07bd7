//! The devices: a team for the products, and an algebra for lingen.

use crate::Result;
use crate::algebra::CpuAlgebra;
use crate::algebra::gpu::{GpuAlgebra, Tuning};
use crate::gpu::Card;
use crate::lingen::{self, Generator, Hook, Task};
use crate::simd::Simd;
use crate::team::Team;

/// Where the products run.
#[derive(Clone, Copy)]
pub struct Engine<'a> {
    pub team: &'a dyn Team,
    /// The first worker's card, for lingen.
    pub card: Option<&'a Card>,
}

/// Where lingen runs. An algebra keeps its timings, so one serves a whole solve.
pub enum Lingen<'a> {
    Cpu(CpuAlgebra),
    Card(&'a Card, Tuning),
}

impl Engine<'_> {
    pub fn is_card(self) -> bool {
        self.card.is_some()
    }

    /// Whether the host's threads have nothing to do while the workers multiply.
    pub fn frees_the_host(self) -> bool {
        self.is_card() && !self.team.has_ranks()
    }

    /// The bytes that may be taken on the card, if there is one.
    pub fn memory(self) -> u64 {
        self.card.map_or(0, Card::memory)
    }

    /// The most bytes that have been on one card.
    pub fn peak_card_bytes(self) -> Result<u64> {
        Ok(self.team.peak_card_bytes()?.max(self.card.map_or(0, Card::peak_memory)))
    }
}

impl<'a> Lingen<'a> {
    pub fn cpu() -> Self {
        Self::Cpu(CpuAlgebra::new(Simd::best()))
    }

    pub fn card(card: &'a Card) -> Result<Self> {
        Ok(Self::Card(card, Tuning::measure(card)?))
    }

    pub fn is_on_card(&self) -> bool {
        matches!(self, Self::Card(..))
    }

    pub fn estimate(
        &self,
        m: usize,
        n: usize,
        terms: usize,
        memory: u64,
    ) -> Result<lingen::Estimate> {
        match self {
            Self::Cpu(algebra) => lingen::estimate(algebra, m, n, terms, memory),
            Self::Card(card, tuning) => {
                lingen::estimate(&GpuAlgebra::new(card, *tuning), m, n, terms, memory)
            }
        }
    }

    pub fn generator(
        &self,
        task: &Task,
        resume: Option<Vec<u64>>,
        hook: Hook,
    ) -> Result<Option<Generator>> {
        match self {
            Self::Cpu(algebra) => lingen::generator(algebra, task, resume, hook),
            Self::Card(card, tuning) => {
                lingen::generator(&GpuAlgebra::new(card, *tuning), task, resume, hook)
            }
        }
    }
}
