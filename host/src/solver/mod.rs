//! Block Wiedemann. docs/algorithm.md explains the method.
//!
//! `retry` makes attempts. An `attempt` runs `krylov`, `generator`, `solution` and `gather` as its
//! `recipe` and its `plan` say. `guard` drives the two iterations under a `check`, and a `monitor`
//! reports progress and saves the `state` in a `checkpoint`. `ahead` keeps the host busy while a
//! card works.

mod ahead;
mod attempt;
mod check;
mod checkpoint;
mod device;
mod engine;
mod faults;
mod gather;
mod generator;
mod guard;
mod krylov;
mod monitor;
mod options;
mod plan;
mod protected;
mod recipe;
mod report;
mod retry;
mod solution;
mod state;
#[cfg(test)]
mod tests;
mod vectors;

use std::sync::Arc;
use std::time::Instant;

pub use checkpoint::fuzz_checkpoint;
pub use device::{Device, Split};
pub use options::Options;
#[cfg(feature = "mpi")]
pub use plan::open_card;
pub use report::{Cost, Event, Plan, Progress, Step, Steps, Summary};

use crate::matrix::{Dependencies, Matrix, verify};
use crate::{Error, Result};
use checkpoint::{Directory, Store};
use monitor::Monitor;
use plan::{Hardware, Planner};
use recipe::{Purpose, Recipe};
use retry::Problem;

/// Finds dependencies of `matrix`, and verifies them.
///
/// It works on the current rayon pool. [`Solver`] also reports progress.
///
/// ```
/// use wiedemann::{Options, matrix::Matrix, solve};
///
/// let matrix = Matrix::from_relations([[0, 1], [1, 2], [2, 3], [0, 2]]);
/// let solution = solve(&matrix, &Options::default())?;
/// assert_eq!(solution.summary.vectors, 1);
/// assert_eq!(solution.dependencies.vector(0).collect::<Vec<_>>(), [0, 1, 3]);
/// # Ok::<(), wiedemann::Error>(())
/// ```
pub fn solve(matrix: &Matrix, options: &Options) -> Result<Solution> {
    Solver::new(options)?.solve(matrix, |_| {})
}

/// A solve that has its options and its work directory, and waits for its matrix.
pub struct Solver {
    options: Options,
    hardware: Hardware,
    directory: Option<Arc<Directory>>,
    started: Instant,
}

/// The result of a solve. It keeps the work directory locked.
#[non_exhaustive]
pub struct Solution {
    /// The first [`Summary::vectors`] are independent dependencies, and the others are empty.
    pub dependencies: Dependencies,
    /// What was found, and what it took.
    pub summary: Summary,
    directory: Option<Arc<Directory>>,
}

impl Solver {
    /// Checks the options, locks the work directory and starts the clock.
    pub fn new(options: &Options) -> Result<Self> {
        let started = Instant::now();
        options.validate()?;
        let directory = options.workdir.as_deref().map(Directory::lock).transpose()?.map(Arc::new);
        Ok(Self { options: options.clone(), hardware: Hardware::default(), directory, started })
    }

    /// Like [`Self::new`], on a team that is there already. Lingen may use the card.
    #[cfg(any(test, feature = "mpi"))]
    pub(crate) fn on(
        options: &Options,
        team: Box<dyn crate::team::Team>,
        card: Option<Arc<crate::gpu::Card>>,
    ) -> Result<Self> {
        Ok(Self { hardware: Hardware::with(team, card), ..Self::new(options)? })
    }

    /// Starts to open the GPU in the background, if the options allow one. That takes up to a few
    /// seconds, which reading a large matrix can hide.
    pub fn open_gpu_early(&mut self) {
        self.hardware.open_early(&self.options);
    }

    /// Chooses the device, `m` and `n` from short measurements, and predicts time and memory.
    pub fn plan(&self, matrix: &Matrix) -> Result<Plan> {
        let planner = Planner::new(&self.options, &self.hardware);
        let problem = Problem::new(matrix, &self.options, &planner, self.started);
        Ok(problem.prepare(None)?.1.plan)
    }

    /// Finds [`Options::solutions`] independent dependencies, or all there are, and verifies them.
    ///
    /// It goes on from a checkpoint of this matrix if the work directory has one. Finding none is
    /// [`Error::NoDependency`].
    pub fn solve(self, matrix: &Matrix, mut report: impl FnMut(&Event)) -> Result<Solution> {
        let Self { options, hardware, directory, started } = self;
        let planner = Planner::new(&options, &hardware);
        let (relations, ideals, entries) = (matrix.relations(), matrix.ideals(), matrix.entries());
        let mut summary = Summary { relations, ideals, entries, ..Summary::default() };
        let mut monitor =
            Monitor::new(&options, directory.clone().map(Store::new), started, &mut report);
        let problem = Problem::new(matrix, &options, &planner, started);
        let found = problem.search(&mut monitor, &mut summary)?;

        monitor.begin(Step::Gather);
        let wanted = options.solutions;
        let random = Recipe::first(64, 64).random(summary.seed, Purpose::Spread);
        let (vectors, count) =
            gather::select(&found, &problem.redundant, relations, wanted, random);
        summary.vectors = count;
        summary.trivial_vectors = count.saturating_sub(found.rank());
        summary.complete |= count == wanted;
        if count == 0 {
            drop(monitor);
            directory.map_or(Ok(()), |directory| directory.clear())?;
            return Err(no_dependency(&summary));
        }
        let dependencies = Dependencies::from_words(vectors.interleave(wanted / 64), wanted / 64);
        let verdict = verify(matrix, &dependencies)?;
        if !verdict.holds() || verdict.independent != count {
            return Err(Error::Device(
                "the dependencies fail the final check, so the host's memory may be unreliable. \
                 Test it, and solve again"
                    .into(),
            ));
        }
        monitor.end_step();
        (summary.steps, summary.rollbacks) = (monitor.steps, monitor.rollbacks);
        summary.seconds = started.elapsed().as_secs_f64();
        summary.peak_host_bytes = peak_host_bytes();
        Ok(Solution { dependencies, summary, directory })
    }
}

impl Solution {
    /// Removes the solve's files from the work directory. Call it once the dependencies are stored.
    pub fn remove_checkpoints(&mut self) -> Result<()> {
        self.directory.take().map_or(Ok(()), |directory| directory.clear())
    }
}

/// The most memory that this process has had resident, where the system tells.
fn peak_host_bytes() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kilobytes = status.split_once("VmHWM:")?.1.split_whitespace().next()?;
    Some(1024 * kilobytes.parse::<u64>().ok()?)
}

fn no_dependency(summary: &Summary) -> Error {
    let Summary { relations, attempts, .. } = summary;
    Error::NoDependency(if summary.complete {
        format!("no dependency exists: the {relations} relations are linearly independent")
    } else {
        format!("no dependency was found in {attempts} attempts: another seed may find one")
    })
}
