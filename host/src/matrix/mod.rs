//! Matrices and dependencies, and the files that hold them.
//!
//! CADO-NFS calls relations rows and msieve calls them columns. Here a [`Matrix`] is always a list
//! of *relations*, each a set of *ideals*, and a *dependency* is a set of relations in which every
//! ideal occurs an even number of times.

mod dependencies;
mod format;
mod generate;
pub(crate) mod memory;
mod product;
mod rank;
pub(crate) mod read;
#[cfg_attr(not(feature = "mpi"), allow(dead_code, reason = "only a cluster has shares"))]
pub(crate) mod remote;
#[cfg(feature = "mpi")]
pub(crate) mod share;
mod sparse;
mod survey;
#[cfg(test)]
mod tests;
mod transpose;
mod verify;
pub(crate) mod write;

pub use dependencies::Dependencies;
pub use format::{Format, KernelFormat, Side};
pub use generate::{Recipe, generate};
pub use read::ReadOptions;
pub use sparse::Matrix;
pub use survey::Survey;
pub use verify::{Verdict, verify};
