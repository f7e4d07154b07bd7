//! What a caller can ask for.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use super::device::{Device, Split};
use super::faults::Faults;
use crate::gpu::hybrid::Overrides;
use crate::{Error, Result};

pub const MAX_SOLUTIONS: usize = 4096;
/// The most that `m` and `n` can be.
pub const MAX_N: usize = 16384;

/// How to solve. Start from [`Options::default`], which needs no change.
///
/// The same matrix, `seed`, `m`, `n` and `solutions` give the same dependencies on every device.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// Where to solve.
    pub device: Device,
    /// How several devices divide the work.
    pub split: Split,
    /// Determines every random choice.
    pub seed: u64,
    /// The width of the block that Krylov iterates, a multiple of 64. Planned if `None`.
    pub m: Option<usize>,
    /// The width of the sparse block, a multiple of 64. Planned if `None`.
    pub n: Option<usize>,
    /// How many dependencies to find, a multiple of 64.
    pub solutions: usize,
    /// The most bytes on the host, the matrix included. What is free if `None`.
    pub memory: Option<u64>,
    /// The most bytes on each card. What is free if `None`.
    pub gpu_memory: Option<u64>,
    /// Fixed parameters of the hybrid format on a card, as in `shared=99,dense=32`.
    pub tuning: String,
    /// The directory for checkpoints. None are read or written if `None`.
    pub workdir: Option<PathBuf>,
    /// The time between two checkpoints.
    pub checkpoint_every: Duration,
    /// Save and return [`Error::Stopped`] within this time, counted from
    /// [`Solver::new`](crate::Solver::new).
    pub time_limit: Option<Duration>,
    /// Set this from any thread to save and return [`Error::Stopped`].
    pub stop: Arc<AtomicBool>,
    /// For this project's tests only.
    #[doc(hidden)]
    pub faults: Faults,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            device: Device::Auto,
            split: Split::Auto,
            seed: 1,
            m: None,
            n: None,
            solutions: 64,
            memory: None,
            gpu_memory: None,
            tuning: String::new(),
            workdir: None,
            checkpoint_every: Duration::from_secs(600),
            time_limit: None,
            stop: Arc::default(),
            faults: Faults::default(),
        }
    }
}

impl Options {
    pub(super) fn validate(&self) -> Result<()> {
        let multiple = |what: &str, value: usize, most: usize| {
            if (64..=most).contains(&value) && value.is_multiple_of(64) {
                return Ok(());
            }
            Err(Error::Usage(format!(
                "{what} is {value}: give a multiple of 64, from 64 to {most}"
            )))
        };
        self.m.map_or(Ok(()), |m| multiple("m", m, MAX_N))?;
        self.tuning.parse::<Overrides>()?;
        self.n.map_or(Ok(()), |n| multiple("n", n, MAX_N))?;
        multiple("the number of solutions", self.solutions, MAX_SOLUTIONS)
    }
}
