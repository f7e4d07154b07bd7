//! Where `solve` runs: in this process alone, or on the ranks of an MPI job.

use std::env;
use std::path::Path;
use std::process::ExitCode;

#[cfg(feature = "mpi")]
use wiedemann::cluster::{self, Cluster};
use wiedemann::matrix::{Matrix, ReadOptions};
use wiedemann::{Options, Result, Solver};

use super::Args;

#[derive(Clone, Copy)]
pub enum Site<'a> {
    Alone(&'a Args),
    #[cfg(feature = "mpi")]
    Cluster(&'a Cluster),
}

impl Site<'_> {
    /// Starts the threads, unless that is done, and makes a solver.
    pub fn solver(self, options: &Options) -> Result<Solver> {
        match self {
            Self::Alone(args) => {
                args.planning.threads.install().and_then(|()| Solver::new(options))
            }
            #[cfg(feature = "mpi")]
            Self::Cluster(cluster) => cluster.solver(options),
        }
    }

    pub fn read(self, options: &ReadOptions, path: &Path) -> Result<Matrix> {
        match self {
            Self::Alone(_) => options.read(path),
            #[cfg(feature = "mpi")]
            Self::Cluster(cluster) => cluster.read(options, path),
        }
    }
}

/// Whether `mpirun`, or a launcher like it, has started several of this process.
fn has_company() -> bool {
    // Slurm's PMIx gives only the rank, and its own variable counts the tasks.
    let slurm = env::var_os("PMIX_RANK").map(|_| "SLURM_STEP_NUM_TASKS");
    let mut counts = ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE"].into_iter().chain(slurm);
    counts.any(|name| env::var(name).is_ok_and(|count| count.parse().is_ok_and(|n: u32| n > 1)))
}

/// Runs `command` once for the whole job.
pub fn launch(
    args: &Args,
    command: impl FnOnce(Site) -> Result<ExitCode> + Send,
) -> Result<ExitCode> {
    if has_company() { with_company(args, command) } else { command(Site::Alone(args)) }
}

#[cfg(feature = "mpi")]
fn with_company(
    args: &Args,
    command: impl FnOnce(Site) -> Result<ExitCode> + Send,
) -> Result<ExitCode> {
    // A batch system signals every rank. The others must live until rank 0 has saved.
    let options = args.planning.options();
    super::stop::catch_signals(&options)?;
    let threads = args.planning.threads.threads.map(usize::from);
    let last_words = |error: &_| crate::print::note(format_args!("error: {error}"));
    let code = cluster::run(&options, threads, last_words, |ranks| command(Site::Cluster(ranks)))?;
    Ok(code.unwrap_or(ExitCode::SUCCESS))
}

#[cfg(not(feature = "mpi"))]
fn with_company(_: &Args, _: impl FnOnce(Site) -> Result<ExitCode>) -> Result<ExitCode> {
    Err(wiedemann::Error::Usage(
        "this is one of several MPI ranks, but the program has no MPI: build it with --features mpi".into(),
    ))
}
