//! The solver, through the library and through the real binary.

#[path = "../common/mod.rs"]
#[allow(dead_code, reason = "each test binary uses a part")]
mod common;

mod awkward;
mod card;
mod corruption;
mod interruptions;
mod matrices;
mod mpi;
mod planning;
mod planted;
mod watching;
