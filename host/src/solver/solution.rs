//! Step 3: the candidates `w = Σ B^j·z·F_j`, by Horner's rule, 64 at a time.

use std::mem;
use std::sync::{Arc, OnceLock};

use super::ahead::Prepared;
use super::attempt::Attempt;
use super::check::{Check, MAX_WINDOW};
use super::guard::{Guard, Recurrence};
use super::monitor::Monitor;
use super::report::Step;
use super::state::{Generator, Point, Stage};
use super::vectors::Vectors;
use crate::Result;
use crate::backend::{Direction, Iteration};

struct Horner<'a> {
    generator: &'a Arc<Generator>,
    candidates: &'a Arc<Vectors>,
    size: usize,
    n: usize,
}

/// The position at which Horner's rule ends. Step `p` adds coefficient `end - 1 - p`, so a
/// position means the same under every window.
pub fn end(generator: &Generator) -> usize {
    generator.length.next_multiple_of(MAX_WINDOW)
}

/// Lays the matrix out for the solution step, from `stage` on. `check` may have been made ahead.
pub fn prepare<'a>(
    monitor: &mut Monitor,
    attempt: &'a Attempt,
    check: &'a OnceLock<Check>,
    (stage, position): (&Stage, usize),
) -> Result<Prepared<'a>> {
    let direction = Direction::ToIdeals;
    monitor.secure(stage.clone());
    let check = match check.get() {
        Some(check) => check,
        None => {
            let budget = attempt.check_budget(Step::Solution, position);
            let made = attempt.check(direction, budget, || monitor.must_stop());
            let made = made.ok_or_else(|| monitor.stop(stage.clone()))?;
            check.get_or_init(|| made)
        }
    };
    let products = attempt.choice.plan.steps.solution.products as usize;
    Ok((attempt.iteration(direction, 64, check, products)?, check))
}

/// Adds groups to `candidates`, from the point `at` of the next one, until there are `groups`.
pub fn extend(
    monitor: &mut Monitor,
    attempt: &Attempt,
    (device, check): &mut Prepared,
    generator: &Arc<Generator>,
    (candidates, mut at): (&mut Arc<Vectors>, Point),
    groups: usize,
) -> Result<()> {
    let (size, n, end) = (attempt.b.size(), attempt.recipe.n, end(generator));
    while candidates.groups.len() < groups {
        if at.block.is_empty() {
            at.position = end - generator.length.next_multiple_of(check.window());
        }
        monitor.begin_part(candidates.groups.len(), groups);
        monitor.advanced(at.position, end);
        let (recurrence, better) = (&Horner { generator, candidates, size, n }, &OnceLock::new());
        let guard =
            Guard { monitor, device: &mut **device, recurrence, check, better, width: 64, end };
        let group = guard.run(mem::take(&mut at), true)?;
        Arc::make_mut(candidates).groups.push(group);
    }
    Ok(())
}

impl Recurrence for Horner<'_> {
    fn emitted_words(&self) -> usize {
        0
    }

    fn first_block(&self) -> Vec<u64> {
        vec![0; self.size]
    }

    fn enqueue(&self, device: &mut dyn Iteration, position: usize) -> Result<()> {
        device.multiply()?;
        device.inject(&self.injected(position)?)
    }

    fn injected(&self, position: usize) -> Result<Vec<u64>> {
        let (length, degree) = (self.generator.length, end(self.generator) - 1 - position);
        if degree >= length {
            return Ok(vec![0; self.n]);
        }
        self.generator.coefficients.term(self.candidates.groups.len() * length + degree)
    }

    fn accept(&self, _: usize, _: &[u64]) -> Result<()> {
        Ok(())
    }

    fn stage(&self, at: Point) -> Stage {
        Stage::Solution {
            generator: self.generator.clone(),
            candidates: self.candidates.clone(),
            at,
        }
    }
}
