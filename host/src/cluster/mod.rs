//! A solve on the ranks of an MPI job. This is for the `wiedemann` command, and may change.
//!
//! Every `rank` runs a `worker`, with a `holding` of the matrix. Rank 0 also runs the solver, on a
//! thread of its own, which sees them as `ranks` at the end of a `line`. Only `comm` calls MPI.

mod comm;
mod holding;
mod line;
mod rank;
mod ranks;
mod worker;

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::path::Path;
use std::sync::Arc;
use std::thread;

use crate::matrix::{Matrix, ReadOptions};
use crate::solver::open_card;
use crate::{Error, Options, Result, Solver};
use comm::Comm;
use line::{Command, Failure};
use rank::Rank;
use ranks::Ranks;
use worker::Worker;

/// The exit code of a job in which a rank has failed.
const FAILED: i32 = 3;

/// The ranks of a job, as rank 0 has them at its command.
pub struct Cluster {
    ranks: Ranks,
    /// Rank 0's card.
    ordinal: Option<u32>,
}

impl Cluster {
    /// Reads a matrix and deals it to the ranks. The result is good only for [`Self::solver`].
    pub fn read(&self, options: &ReadOptions, path: &Path) -> Result<Matrix> {
        options.read_to(path, Some(&mut self.ranks.clone()))
    }

    /// A solver for the matrix from [`Self::read`].
    pub fn solver(&self, options: &Options) -> Result<Solver> {
        let card = self.ordinal.map(|ordinal| open_card(ordinal, options)).transpose()?;
        Solver::on(options, Box::new(self.ranks.clone()), card.map(Arc::new))
    }
}

/// Joins the job and starts the threads. Rank 0 runs `lead`, and the others return `None` after it.
///
/// An error that cannot reach rank 0 goes to `last_words`, and then the job is aborted.
pub fn run<T: Send>(
    options: &Options,
    threads: Option<usize>,
    last_words: impl Fn(&Error),
    lead: impl FnOnce(&Cluster) -> Result<T> + Send,
) -> Result<Option<T>> {
    let started = mpi::initialize_with_threading(mpi::Threading::Funneled);
    let (universe, _) =
        started.ok_or_else(|| Error::Usage("MPI has been started before".into()))?;
    let world = &Comm::new(universe.world());
    // Unwinding would wait for the other ranks to finish, and they for this one.
    let result =
        catch_unwind(AssertUnwindSafe(|| take_part(world, options, threads, last_words, lead)));
    result.unwrap_or_else(|_| world.abort(FAILED))
}

fn take_part<T: Send>(
    world: &Comm,
    options: &Options,
    threads: Option<usize>,
    last_words: impl Fn(&Error),
    lead: impl FnOnce(&Cluster) -> Result<T> + Send,
) -> Result<Option<T>> {
    let (rank, is_first) = (Rank::open(world, options, threads), world.rank() == 0);
    let news =
        rank.as_ref().map(|rank| rank.worker.clone()).map_err(|e| Failure::new(world.rank(), e));
    let workers = match world.everyone(&news).into_iter().collect() {
        Ok(workers) => workers,
        Err(failure) => return if is_first { Err(Failure::into(failure)) } else { Ok(None) },
    };
    let (rank, (line, desk)) = (rank?, line::connect(world));
    let ordinal = rank.processor.card().map(|card| card.info().ordinal);
    let cluster = &Cluster { ranks: Ranks { line: Arc::new(line), workers }, ordinal };
    let lead = move || {
        let result = catch_unwind(AssertUnwindSafe(|| lead(cluster)));
        let _ = cluster.ranks.line.tell(Command::Quit);
        result.unwrap_or_else(|panic| resume_unwind(panic))
    };
    thread::scope(|scope| {
        let solver = is_first.then(|| scope.spawn(lead));
        let served = catch_unwind(AssertUnwindSafe(|| Worker::new(world, &desk, rank).serve()));
        if !served.is_ok_and(|result| result.inspect_err(last_words).is_ok()) {
            world.abort(FAILED);
        }
        solver.map(|solver| solver.join().unwrap_or_else(|panic| resume_unwind(panic))).transpose()
    })
}
