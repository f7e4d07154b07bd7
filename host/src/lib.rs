//! Block Wiedemann over GF(2) for the number field sieve, on GPUs and CPUs.

mod algebra;
mod backend;
pub mod bench;
#[cfg(feature = "mpi")]
#[doc(hidden)]
pub mod cluster;
mod cpu;
mod error;
pub mod gpu;
mod lingen;
pub mod matrix;
mod random;
mod simd;
mod solver;
pub mod spmv;
mod square;
mod team;

pub use error::{Error, Result};
#[doc(hidden)]
pub use solver::fuzz_checkpoint;
pub use solver::{
    Cost, Device, Event, Options, Plan, Progress, Solution, Solver, Split, Step, Steps, Summary,
    solve,
};
