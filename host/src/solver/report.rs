//! What the solver tells its caller: the plan, progress and the summary.

use std::fmt;

use serde::Serialize;

/// The steps of a solve.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Step {
    /// All from [`Solver::new`](crate::Solver::new) to the plan, reading the matrix included.
    Prepare,
    /// Computing the sequence.
    Krylov,
    /// Finding its generator.
    Lingen,
    /// Evaluating the generator, which gives candidates.
    Solution,
    /// Turning candidates into dependencies, and verifying those.
    Gather,
}

impl Step {
    pub(super) const ALL: [Self; 5] =
        [Self::Prepare, Self::Krylov, Self::Lingen, Self::Solution, Self::Gather];
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(match self {
            Self::Prepare => "prepare",
            Self::Krylov => "krylov",
            Self::Lingen => "lingen",
            Self::Solution => "solution",
            Self::Gather => "gather",
        })
    }
}

/// What a step takes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Cost {
    /// Wall time, with the layout and the checks.
    pub seconds: f64,
    /// Products of the matrix and a block on the device.
    pub products: u64,
}

/// The cost of each [`Step`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Steps {
    pub(super) prepare: Cost,
    pub(super) krylov: Cost,
    pub(super) lingen: Cost,
    pub(super) solution: Cost,
    pub(super) gather: Cost,
}

impl Steps {
    /// The cost of one step.
    pub fn of(mut self, step: Step) -> Cost {
        *self.of_mut(step)
    }

    /// Each step with its cost, in order.
    pub fn iter(&self) -> impl Iterator<Item = (Step, Cost)> {
        Step::ALL.into_iter().map(|step| (step, self.of(step)))
    }

    pub(super) fn of_mut(&mut self, step: Step) -> &mut Cost {
        match step {
            Step::Prepare => &mut self.prepare,
            Step::Krylov => &mut self.krylov,
            Step::Lingen => &mut self.lingen,
            Step::Solution => &mut self.solution,
            Step::Gather => &mut self.gather,
        }
    }
}

/// The planner's choices and predictions for a solve from the start.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Plan {
    /// `cpu`, `cuda:N` or `cuda:N,N,..`. Under MPI it is `mpi`.
    pub device: String,
    /// The card's name, or the number of threads.
    pub device_name: String,
    /// Why this device.
    pub reason: String,
    /// The width of the block that Krylov iterates.
    pub m: usize,
    /// The width of the sparse block.
    pub n: usize,
    /// The groups of workers that each iterate a part of the block's width.
    pub sequences: usize,
    /// The workers in a group, which each hold a share of the matrix.
    pub row_shares: usize,
    /// The most bytes of the matrix that a card fetches from the host in one step of Krylov.
    pub streamed_bytes: u64,
    /// The most bytes that a worker receives from the others in one step of Krylov.
    pub exchanged_bytes: u64,
    /// The time of all steps.
    pub seconds: f64,
    /// The most bytes on the host, the matrix included. Under MPI this is for rank 0.
    pub host_bytes: u64,
    /// The most bytes on the host for any other rank, or zero.
    pub rank_bytes: u64,
    /// The most bytes on a card.
    pub gpu_bytes: u64,
    /// The most bytes in the work directory.
    pub disk_bytes: u64,
    /// The time and products by step.
    pub steps: Steps,
}

/// How far a solve is.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress {
    /// The step that is running.
    pub step: Step,
    /// The share of it that is done, from 0 to 1.
    pub fraction: f64,
    /// The rate of the products, in matrix entries a second, once it is known.
    pub entries_per_second: Option<f64>,
    /// The predicted time to the end of the whole solve.
    pub seconds_left: f64,
}

/// Something that has happened in a solve.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Event {
    /// An attempt has been planned. There is one, unless the matrix is awkward.
    Planned(Plan),
    /// The solve goes on from a checkpoint.
    #[non_exhaustive]
    Resumed {
        /// The step that the checkpoint is in.
        step: Step,
        /// The share of it that is done, where that is known.
        fraction: Option<f64>,
        /// The checkpoint's seed, which holds whatever the options say, as do its `m` and `n`.
        seed: u64,
    },
    /// A step has begun.
    Began(Step),
    /// Comes many times a second, unless products take longer than that.
    Progress(Progress),
    /// A step has ended, at this cost.
    Finished(Step, Cost),
    /// A checkpoint has reached the disk.
    Saved,
    /// All work so far is on the disk. Until the next progress the solve is in a long step that a
    /// stop cannot cut short, and ending the process loses nothing.
    Secured,
    /// The solve has saved what it can, and will return [`Error::Stopped`](crate::Error::Stopped)
    /// once it has released the device.
    Stopping,
    /// Something has gone wrong, and the solve goes on. The text is fit to show to a user.
    Warning(String),
}

/// What a solve has found, and what it took.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// The relations of the matrix.
    pub relations: usize,
    /// Its ideals.
    pub ideals: u64,
    /// Its entries.
    pub entries: u64,
    /// As in the [`Plan`].
    pub device: String,
    /// The width of the block that Krylov iterated.
    pub m: usize,
    /// The width of the sparse block in the first attempt.
    pub n: usize,
    /// The seed, which is the checkpoint's if the solve was resumed.
    pub seed: u64,
    /// The independent dependencies that were found.
    pub vectors: usize,
    /// How many of them only make up the number, with empty and repeated relations.
    pub trivial_vectors: usize,
    /// Whether they are as many as were wanted, or else all there are.
    pub complete: bool,
    /// Whether the solve went on from a checkpoint. The costs are those of this run alone.
    pub resumed: bool,
    /// The passes through the steps.
    pub attempts: usize,
    /// How often a failed check made a step go back.
    pub rollbacks: usize,
    /// The time of all steps.
    pub seconds: f64,
    /// The time and products by step.
    pub steps: Steps,
    /// The most memory that the process has had resident. Known on Linux only.
    pub peak_host_bytes: Option<u64>,
    /// The most bytes that the solve has had on one card.
    pub peak_gpu_bytes: u64,
    /// What was predicted.
    pub plan: Plan,
}
