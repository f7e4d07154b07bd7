//! The CPU back end.
//!
//! `cuts` divides the matrix into tiles that suit the caches, `deal` fills them, `gather`
//! multiplies one, `layout` multiplies them all, and `iteration` holds the blocks. `direct`
//! multiplies without a layout, and `naive` has the plain twins that test every back end.

mod block;
#[cfg(test)]
pub mod conformance;
mod cuts;
mod deal;
pub mod direct;
mod estimate;
mod gather;
mod iteration;
mod layout;
pub mod naive;
mod prefetch;
mod projection;
mod sparse_block;
#[cfg(test)]
mod tests;
mod tile;

pub use block::Block;
pub use projection::{projection, sum_by_bit, word_by_word};

use crate::Result;
use crate::backend::{Backend, Direction, Iteration, Profile, Role, Setup};
use crate::simd::Simd;
use crate::square::Square;
use cuts::Tuning;
use iteration::CpuIteration;

/// Multiplies on the threads of the current rayon pool.
#[derive(Clone, Copy, Debug)]
pub struct Cpu {
    simd: Simd,
    tuning: Tuning,
}

impl Cpu {
    /// The back end on the fastest instruction set that this machine has.
    pub fn new() -> Self {
        Self { simd: Simd::best(), tuning: Tuning::DEFAULT }
    }
}

impl Default for Cpu {
    fn default() -> Self {
        Self::new()
    }
}

impl Backend for Cpu {
    fn profile(&self, b: &Square, direction: Direction, width: usize) -> Result<Profile> {
        estimate::profile(self, b, direction, width)
    }

    fn join<'a>(&'a self, setup: Setup<'a>, role: Role) -> Result<Box<dyn Iteration + 'a>> {
        Ok(Box::new(CpuIteration::new(self, setup, role)?))
    }
}
