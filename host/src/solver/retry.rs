//! Attempts, one after another, until there are enough dependencies or no more.

use std::sync::Arc;
use std::time::Instant;

use super::attempt::{Attempt, Outcome};
use super::faults::Site;
use super::monitor::Monitor;
use super::options::Options;
use super::plan::{Choice, Planner, Request, Shortage, Sizes};
use super::recipe::{Purpose, Recipe, Shortfall};
use super::report::{Event, Step, Summary};
use super::state::{Job, Stage, State};
use super::vectors::Vectors;
use crate::matrix::{Matrix, memory};
use crate::square::{Redundant, Square, redundant_relations};
use crate::{Error, Result};

/// A matrix, and what all attempts on it share.
pub struct Problem<'a> {
    pub matrix: &'a Matrix,
    pub redundant: Vec<Redundant>,
    options: &'a Options,
    planner: &'a Planner<'a>,
    /// The most bytes on the host.
    memory: u64,
    started: Instant,
}

impl<'a> Problem<'a> {
    pub fn new(
        matrix: &'a Matrix,
        options: &'a Options,
        planner: &'a Planner<'a>,
        started: Instant,
    ) -> Self {
        // Some is left for the system and the cache of the checkpoints' files.
        let free = || Some(memory::available()? / 20 * 19 + matrix.bytes());
        let memory = options.memory.or_else(free).unwrap_or(u64::MAX);
        Self { matrix, redundant: redundant_relations(matrix), options, planner, memory, started }
    }

    /// The `B` and the plan of the attempt that `state` is in, or of the first.
    pub fn prepare(&self, state: Option<&State>) -> Result<(Square<'a>, Choice<'a>)> {
        let first = (self.options.seed, Recipe::first(64, 64));
        let (seed, recipe) = state.map_or(first, |state| (state.job.seed, state.recipe));
        let mixing = recipe.mixing();
        let needed = self.matrix.bytes() * (1 + mixing.growth());
        let shortage = Shortage::on_host("on the host", needed, self.memory);
        if let Some(shortage) = shortage.filter(|_| recipe.mixing > 0) {
            return Err(shortage.into());
        }
        let (start, random) = (Instant::now(), recipe.random(seed, Purpose::Square));
        let b = Square::new(self.matrix, &self.redundant, mixing, random);
        let mut choice = self.planner.choose(Request {
            b: &b,
            sizes: Sizes::of(&b),
            m: state.map(|state| state.job.m).or(self.options.m),
            recipe: state.map(|state| state.recipe),
            matrix_bytes: self.matrix.bytes(),
            memory: self.memory,
            pass_seconds: start.elapsed().as_secs_f64(),
            seconds: self.started.elapsed().as_secs_f64(),
        })?;
        // Opening the card and planning have taken time too.
        let (plan, seconds) = (&mut choice.plan, self.started.elapsed().as_secs_f64());
        plan.seconds += seconds - std::mem::replace(&mut plan.steps.prepare.seconds, seconds);
        Ok((b, choice))
    }

    /// A basis of the dependencies that were found among the relations that are not redundant.
    pub fn search(&self, monitor: &mut Monitor, summary: &mut Summary) -> Result<Vectors> {
        let fingerprint = if monitor.can_save() { self.matrix.fingerprint() } else { 0 };
        let mut state = monitor.load(fingerprint)?;
        summary.resumed = state.is_some();
        loop {
            let earlier = state.as_ref().map(|state| state.found.clone()).unwrap_or_default();
            let (job, recipe, outcome) = match self.attempt(monitor, summary, fingerprint, state) {
                Err(Error::Memory(text)) if !earlier.groups.is_empty() => {
                    monitor.warn(format!("cannot try again: {text}"));
                    return Ok(Arc::unwrap_or_clone(earlier));
                }
                result => result?,
            };
            let Outcome { found, shortfall } = outcome;
            summary.complete = shortfall.is_none();
            let next = shortfall.and_then(|s| Some((s, recipe.after(s, self.options.solutions)?)));
            let Some((shortfall, recipe)) = next else { return Ok(found) };
            monitor.warn(format!(
                "attempt {} leaves {} dependencies: trying again {}",
                recipe.number,
                found.rank(),
                match shortfall {
                    Shortfall::Narrow => "with a wider block",
                    Shortfall::Unproven => "with a denser block, to find all there are",
                    Shortfall::Biased => "with the ideals mixed, as they are not random ones",
                    Shortfall::Structure => "with the ideals mixed and a denser block",
                }
            ));
            monitor.begin(Step::Prepare);
            let stage = Stage::start(job.m, recipe.n);
            state = Some(State { job, recipe, found: Arc::new(found), stage });
        }
    }

    /// Runs the attempt that `state` is in, or the first.
    fn attempt(
        &self,
        monitor: &mut Monitor,
        summary: &mut Summary,
        fingerprint: u128,
        state: Option<State>,
    ) -> Result<(Job, Recipe, Outcome)> {
        let (b, choice) = &self.prepare(state.as_ref())?;
        let (m, n, recipe) = (choice.plan.m, choice.plan.n, choice.recipe);
        let state = state.unwrap_or_else(|| {
            let job = Job { fingerprint, seed: self.options.seed, m, n };
            State { job, recipe, found: Arc::default(), stage: Stage::start(m, n) }
        });
        let job = state.job;
        monitor.adopt(&state, choice, b.entries())?;

        let mut z = recipe.z(&job, b);
        monitor.faults.step = Some(Step::Prepare);
        if monitor.faults.strikes(Site::Z, 0, 0).is_some() {
            z.rows.fill(0);
        }
        let attempt = Attempt { matrix: self.matrix, b, z, job, recipe, choice };
        if summary.attempts == 0 {
            summary.plan = choice.plan.clone();
            if summary.resumed {
                self.resume(monitor, &attempt, &state)?;
            }
        }
        (summary.m, summary.n, summary.seed) = (job.m, job.n, job.seed);
        (summary.device, summary.attempts) = (choice.plan.device.clone(), recipe.number + 1);
        if b.size() == 0 {
            return Ok((job, recipe, Outcome { found: Vectors::default(), shortfall: None }));
        }
        let outcome = attempt.run(monitor, state)?;
        let peak = choice.engine.peak_card_bytes()?;
        summary.peak_gpu_bytes = summary.peak_gpu_bytes.max(peak);
        Ok((job, recipe, outcome))
    }

    fn resume(&self, monitor: &mut Monitor, attempt: &Attempt, state: &State) -> Result<()> {
        if !attempt.accepts(state) {
            return Err(Error::Input {
                path: self.options.workdir.clone().unwrap_or_default(),
                cause: "the checkpoint's sizes contradict its matrix: move it away to start afresh"
                    .into(),
            });
        }
        let (step, fraction) = (state.stage.step(), attempt.fraction(&state.stage));
        monitor.tell(Event::Resumed { step, fraction, seed: state.job.seed });
        Ok(())
    }
}
