//! One pass through the four steps, with one `B`, `x` and `z`.

use std::mem;
use std::sync::Arc;

use super::ahead::{Ahead, Prepared};
use super::check::{Budget, Check};
use super::gather::{dependencies, gather};
use super::generator::generator;
use super::krylov::krylov;
use super::monitor::Monitor;
use super::plan::Choice;
use super::recipe::{Density, Purpose, Recipe, Shortfall};
use super::report::Step;
use super::solution;
use super::state::{Generator, Job, Point, Stage, State};
use super::vectors::Vectors;
use crate::Result;
use crate::backend::{Direction, Iteration, Setup, SparseBlock};
use crate::matrix::Matrix;
use crate::random::Random;
use crate::square::Square;

/// The cost of a projection, as a share of a product's.
const PROJECTION_COST: f64 = 0.1;
/// This many candidates must add no rank before the kernel counts as exhausted.
const SPARE_CANDIDATES: usize = 32;

pub struct Attempt<'a> {
    pub matrix: &'a Matrix,
    pub b: &'a Square<'a>,
    pub z: SparseBlock,
    pub job: Job,
    pub recipe: Recipe,
    pub choice: &'a Choice<'a>,
}

/// What an attempt leaves.
pub struct Outcome {
    /// A basis of the dependencies so far, those of earlier attempts included.
    pub found: Vectors,
    /// `None` if they are enough, or all there are.
    pub shortfall: Option<Shortfall>,
}

impl Attempt<'_> {
    pub fn run(&self, monitor: &mut Monitor, state: State) -> Result<Outcome> {
        let State { found, mut stage, .. } = state;
        let ahead = Ahead::default();
        let mut prepared = None;
        loop {
            stage = match stage {
                Stage::Krylov { sequence, at } => {
                    prepared = ahead.beside(self, |host_is_free| {
                        krylov(monitor, self, (&sequence, at), &ahead.krylov, host_is_free)
                    })?;
                    Stage::Lingen { sequence, work: Arc::default() }
                }
                Stage::Lingen { sequence, work } => {
                    let work = Arc::unwrap_or_clone(work);
                    let Some(generator) = generator(monitor, self, &sequence, work)? else {
                        let found = Vectors::clone(&found);
                        return Ok(Outcome { found, shortfall: Some(Shortfall::Structure) });
                    };
                    let (candidates, at) = Default::default();
                    Stage::Solution { generator: Arc::new(generator), candidates, at }
                }
                Stage::Solution { ref at, .. } if prepared.is_none() => {
                    monitor.begin(Step::Solution);
                    let from = (&stage, at.position);
                    prepared = Some(solution::prepare(monitor, self, &ahead.solution, from)?);
                    stage
                }
                Stage::Solution { generator, candidates, at } => {
                    let prepared = prepared.expect("the arm before has made it");
                    return self.finish(monitor, prepared, &found, &generator, (candidates, at));
                }
            }
        }
    }

    /// Computes as many candidates as are missing, and the spare ones only if those fall short.
    fn finish(
        &self,
        monitor: &mut Monitor,
        mut prepared: Prepared,
        earlier: &Vectors,
        generator: &Arc<Generator>,
        (mut candidates, mut at): (Arc<Vectors>, Point),
    ) -> Result<Outcome> {
        let wanted = monitor.options.solutions;
        // If earlier attempts have left enough, theirs were biased.
        let missing = wanted.checked_sub(earlier.rank()).filter(|&m| m > 0).unwrap_or(wanted);
        let mut groups =
            missing.div_ceil(64).clamp(candidates.groups.len() + 1, self.recipe.groups);
        loop {
            let from = (&mut candidates, mem::take(&mut at));
            monitor.begin(Step::Solution);
            solution::extend(monitor, self, &mut prepared, generator, from, groups)?;

            monitor.begin(Step::Gather);
            let gathered = gather(self.b, &candidates);
            let mut all = earlier.clone();
            all.groups.extend(dependencies(self.matrix, self.b, &gathered.kernel).groups);
            let (found, count) = all.basis();

            // The degrees bound the rank of `B` from below, and so its nullity from above.
            let counted = generator.degree_sum + gathered.dimension.max(count) == self.b.size();
            let roomy = gathered.dimension + SPARE_CANDIDATES <= 64 * groups;
            let sampled = roomy && self.recipe.density == Density::Dense;
            if gathered.sound && (counted || sampled) {
                return Ok(Outcome { found, shortfall: None });
            }
            if count >= wanted {
                let biased = self.recipe.mixing == 0 && gathered.is_biased(self.b);
                return Ok(Outcome { found, shortfall: biased.then_some(Shortfall::Biased) });
            }
            if groups == self.recipe.groups {
                let shortfall = match (gathered.sound, roomy) {
                    (true, true) => Shortfall::Unproven,
                    (true, false) if !self.b.is_folded() => Shortfall::Narrow,
                    _ => Shortfall::Structure,
                };
                return Ok(Outcome { found, shortfall: Some(shortfall) });
            }
            groups = self.recipe.groups;
        }
    }

    /// Whether a state that was read from a file has the sizes that this attempt gives it.
    pub fn accepts(&self, state: &State) -> bool {
        let fits = |at: &Point, width: usize, end: usize| {
            let words = if at.block.is_empty() { 0 } else { self.b.size() * width / 64 };
            at.block.len() == words && at.position < end
        };
        let all_of = |vectors: &Vectors, length| vectors.groups.iter().all(|g| g.len() == length);
        all_of(&state.found, self.matrix.relations())
            && match &state.stage {
                Stage::Krylov { at, .. } => fits(at, self.job.m, self.terms()),
                Stage::Lingen { sequence, .. } => sequence.read().len() == self.terms(),
                Stage::Solution { generator, candidates, at } => {
                    all_of(candidates, self.b.size()) && fits(at, 64, solution::end(generator))
                }
            }
    }

    /// How much of its step a stage has behind it, if that can be told.
    pub fn fraction(&self, stage: &Stage) -> Option<f64> {
        match stage {
            Stage::Krylov { at, .. } => Some(at.position as f64 / self.terms() as f64),
            Stage::Lingen { .. } => None,
            Stage::Solution { generator, at, .. } => {
                Some(at.position as f64 / solution::end(generator) as f64)
            }
        }
    }

    pub fn random(&self, purpose: Purpose) -> Random {
        self.recipe.random(self.job.seed, purpose)
    }

    /// The length of the whole sequence.
    pub fn terms(&self) -> usize {
        self.recipe.terms(self.job.m, self.b.filled_rows())
    }

    pub fn check_budget(&self, step: Step, position: usize) -> Budget {
        let projection_seconds = PROJECTION_COST * self.choice.plan.steps.of(step).seconds;
        Budget { position, projection_seconds }
    }

    pub fn check(
        &self,
        direction: Direction,
        budget: Budget,
        must_stop: impl Fn() -> bool,
    ) -> Option<Check> {
        let random = self.random(match direction {
            Direction::ToRelations => Purpose::KrylovCheck,
            Direction::ToIdeals => Purpose::SolutionCheck,
        });
        Check::new(self.b, &self.z, direction, random, budget, must_stop)
    }

    pub fn iteration<'s>(
        &'s self,
        direction: Direction,
        width: usize,
        check: &'s Check,
        products: usize,
    ) -> Result<Box<dyn Iteration + 's>> {
        let (b, z, probe) = (self.b, &self.z, &check.probe[..]);
        let (setup, wide) =
            (Setup { b, direction, width, z, probe, products }, &self.choice.arrangement);
        let arrangement = if direction == Direction::ToIdeals { &wide.narrow() } else { wide };
        self.choice.engine.team.iteration(setup, arrangement)
    }
}
