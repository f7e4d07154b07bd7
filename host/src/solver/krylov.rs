//! Step 1: the sequence `a_i = xᵀ·B^(i+1)·z`, by iterating the dense `x` with `Bᵀ`.

use std::sync::OnceLock;

use super::attempt::Attempt;
use super::check::Check;
use super::faults::Site;
use super::guard::{Guard, Recurrence};
use super::monitor::Monitor;
use super::recipe::Purpose;
use super::report::Step;
use super::state::{Point, Sequence, Stage};
use crate::Result;
use crate::backend::{Direction, Iteration};
use crate::random::Random;

struct Krylov<'a> {
    sequence: &'a Sequence,
    /// The source of `x`, or `None` for a zero one.
    x: Option<Random>,
    block_words: usize,
    term_words: usize,
}

/// Completes `sequence`, which has reached `at`.
///
/// On a card it starts with the cheapest check, and calls `host_is_free` once the layout is built.
/// It then switches to the `better` check as soon as that is there.
pub fn krylov(
    monitor: &mut Monitor,
    attempt: &Attempt,
    (sequence, at): (&Sequence, Point),
    better: &OnceLock<Check>,
    host_is_free: &mut dyn FnMut(),
) -> Result<()> {
    let (m, end, direction) = (attempt.job.m, attempt.terms(), Direction::ToRelations);
    let on_card = attempt.choice.engine.frees_the_host();
    monitor.begin(Step::Krylov);
    monitor.secure(Stage::Krylov { sequence: sequence.clone(), at: at.clone() });
    let mut budget = attempt.check_budget(Step::Krylov, at.position);
    if on_card {
        budget.projection_seconds = 0.0;
    }
    let Some(check) = attempt.check(direction, budget, || monitor.must_stop()) else {
        return Err(monitor.stop(Stage::Krylov { sequence: sequence.clone(), at }));
    };
    let mut device = attempt.iteration(direction, m, &check, end - at.position)?;
    if on_card {
        host_is_free();
    }
    sequence.write().reserve(end);
    let recurrence = &Krylov {
        sequence,
        x: monitor.faults.strikes(Site::X, 0, 0).is_none().then(|| attempt.random(Purpose::X)),
        block_words: attempt.b.size() * m / 64,
        term_words: attempt.recipe.n * m / 64,
    };
    monitor.advanced(at.position, end);
    Guard { monitor, device: &mut *device, recurrence, check: &check, better, width: m, end }
        .run(at, false)?;
    Ok(())
}

impl Recurrence for Krylov<'_> {
    fn emitted_words(&self) -> usize {
        self.term_words
    }

    fn first_block(&self) -> Vec<u64> {
        self.x.map_or_else(|| vec![0; self.block_words], |x| x.words(self.block_words))
    }

    fn enqueue(&self, device: &mut dyn Iteration, _: usize) -> Result<()> {
        device.multiply()?;
        device.emit_term()
    }

    fn injected(&self, _: usize) -> Result<Vec<u64>> {
        Ok(Vec::new())
    }

    fn accept(&self, position: usize, emitted: &[u64]) -> Result<()> {
        let mut sequence = self.sequence.write();
        sequence.truncate(position)?;
        emitted.chunks(self.term_words).for_each(|term| sequence.push(term));
        Ok(())
    }

    fn stage(&self, at: Point) -> Stage {
        Stage::Krylov { sequence: self.sequence.clone(), at }
    }
}
