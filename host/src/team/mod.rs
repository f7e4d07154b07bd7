//! One iteration on several devices, or at a width that no kernel has.
//!
//! An `arrangement` gives each worker some words of the elements and some columns of `B`. `split`
//! makes the workers look like one iteration, by way of `orders` that each carries out on its part.
//! In `local` they are threads of this process.

mod arrangement;
mod local;
mod orders;
mod split;
#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::backend::{Direction, Iteration, Profile, Setup};
use crate::square::Square;
pub use arrangement::{Arrangement, Post, shares};
pub use local::{Local, Processor};
pub use orders::{Crew, Member, Order};
pub use split::Split;

/// What the planner knows of a worker before it measures.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Worker {
    /// The card's name, or the number of threads.
    pub name: String,
    /// The workers that take turns on its card, itself included.
    pub sharers: usize,
    /// The bytes that it may take on its host, if it is a process of its own.
    pub memory: Option<u64>,
}

/// Workers that can run an iteration together.
pub trait Team: Send + Sync {
    /// As `--device` names them.
    fn device(&self) -> String;
    fn workers(&self) -> &[Worker];
    /// Gives the workers the `B` of the calls that follow.
    fn adopt(&self, _b: &Square) -> Result<()> {
        Ok(())
    }
    /// What each worker has measured while it had its device to itself.
    fn profiles(&self, b: &Square, direction: Direction, width: usize) -> Result<Vec<Profile>>;
    /// The bytes a second that a worker receives while all exchange a block of about this many.
    fn link_rate(&self, bytes: usize) -> Result<f64>;
    fn iteration<'a>(
        &'a self,
        setup: Setup<'a>,
        arrangement: &Arrangement,
    ) -> Result<Box<dyn Iteration + 'a>>;
    /// The most bytes that the workers have had on one card.
    fn peak_card_bytes(&self) -> Result<u64>;

    /// Whether the workers are processes of their own.
    fn has_ranks(&self) -> bool {
        self.workers()[0].memory.is_some()
    }

    /// The names of the workers, each with its count.
    fn name(&self) -> String {
        let runs = self.workers().chunk_by(|a, b| a.name == b.name);
        let name = |run: &[Worker]| match run.len() {
            1 => run[0].name.clone(),
            count => format!("{count} × {}", run[0].name),
        };
        runs.map(name).collect::<Vec<_>>().join(", ")
    }
}
