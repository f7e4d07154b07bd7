//! The loop that Krylov and the solution step share: iterate, check, roll back, save.
//!
//! Steps go to the device in batches. While one batch runs, the host checks the one before, so the
//! device does not wait. The end of each batch is copied to one of the two spare blocks, and the
//! other keeps the last point that has passed its check.

#[cfg(test)]
mod tests;

use std::sync::{Arc, OnceLock};
use std::time::Instant;

use super::check::Check;
use super::faults::Site;
use super::monitor::Monitor;
use super::state::{Point, Stage};
use crate::backend::Iteration;
use crate::cpu::projection;
use crate::{Error, Result};

/// A batch takes about this long, unless one window takes longer.
pub const BATCH_SECONDS: f64 = 1.0;
pub const MAX_BATCH_STEPS: usize = 256;
/// This many failed checks end the run, unless [`CLEAN_STEPS`] have passed between two of them.
const MAX_FAILURES: usize = 4;
const CLEAN_STEPS: usize = 64;

/// One of the two iterations.
pub trait Recurrence {
    /// The words that a step emits.
    fn emitted_words(&self) -> usize;
    /// The block at the start.
    fn first_block(&self) -> Vec<u64>;
    /// Queues the step from `position` to the next.
    fn enqueue(&self, device: &mut dyn Iteration, position: usize) -> Result<()>;
    /// The elements that a step injects, if it emits none.
    fn injected(&self, position: usize) -> Result<Vec<u64>>;
    /// Takes what checked steps from `position` on have emitted, in place of any older results.
    fn accept(&self, position: usize, emitted: &[u64]) -> Result<()>;
    /// The state to save.
    fn stage(&self, at: Point) -> Stage;
}

/// A point of the iteration whose block lies in a spare.
#[derive(Clone)]
struct Mark {
    position: usize,
    spare: usize,
    projection: Vec<u64>,
}

/// A batch that has run and is not checked yet.
struct Batch {
    end: Mark,
    /// For each window, what its steps emitted and then the projection.
    output: Vec<u64>,
    /// The block at its end, if it is to be saved or is the result.
    block: Option<Vec<u64>>,
}

/// Why a run of batches has ended.
enum Halt {
    Done(Vec<u64>),
    Failed,
    /// The better check can take over.
    Switch,
}

pub struct Guard<'a, 's> {
    pub monitor: &'a mut Monitor<'s>,
    pub device: &'a mut dyn Iteration,
    pub recurrence: &'a dyn Recurrence,
    /// The check whose probe the device holds.
    pub check: &'a Check,
    /// One with the same `c` and a longer window, to switch to once another thread has made it.
    pub better: &'a OnceLock<Check>,
    pub width: usize,
    /// The position to reach, a multiple of both windows.
    pub end: usize,
}

impl<'a> Guard<'a, '_> {
    /// Iterates from `origin` to the end, and returns the last block if `keep_block` says so.
    pub fn run(mut self, mut origin: Point, keep_block: bool) -> Result<Vec<u64>> {
        let (first_check, mut good) = (self.check, self.upload(&origin)?);
        let (mut failures, mut failed_at) = (0, good.position);
        loop {
            let switched = match self.advance(&mut good, &mut origin, keep_block)? {
                Halt::Done(block) => return Ok(block),
                Halt::Failed => false,
                Halt::Switch => {
                    self.adopt(self.better.get().unwrap_or(first_check))?;
                    self.restore(&mut good)?
                }
            };
            if switched {
                continue;
            }
            failures = if good.position < failed_at + CLEAN_STEPS { failures + 1 } else { 1 };
            if failures == MAX_FAILURES {
                return Err(self.monitor.diagnosis(failures));
            }
            self.device.collect()?;
            let secures = self.monitor.must_secure();
            if secures {
                origin = self.last_checked(&good, &origin)?;
                self.monitor.secure(self.recurrence.stage(origin.clone()));
            }
            self.device.reload()?;
            if secures && origin.position < good.position || !self.restore(&mut good)? {
                // Only the first window is sure to divide the origin's position.
                self.adopt(first_check)?;
                good = self.upload(&origin)?;
            }
            failed_at = failed_at.max(good.position);
            self.monitor.rolled_back(good.position, self.end);
        }
    }

    fn adopt(&mut self, check: &'a Check) -> Result<()> {
        self.check = check;
        self.device.set_probe(&check.probe)
    }

    /// Goes back to a spare block, and says whether its projection on `c` is still the same.
    fn restore(&mut self, mark: &mut Mark) -> Result<bool> {
        self.device.restore(mark.spare)?;
        self.device.emit_projection()?;
        let (projection, on_c) = (self.device.collect()?, ..self.width / 2);
        let sound = projection[on_c] == mark.projection[on_c];
        if sound {
            mark.projection = projection;
        }
        Ok(sound)
    }

    /// Where the next batches must end: at the end, or where the better check can take over.
    fn limit(&self, position: usize) -> usize {
        let longer = self.better.get().map(Check::window).filter(|&k| k > self.check.window());
        longer.map_or(self.end, |window| position.next_multiple_of(window))
    }

    /// Puts a block that the host holds on the device. The first check covers the transfer.
    fn upload(&mut self, at: &Point) -> Result<Mark> {
        let first = at.block.is_empty().then(|| self.recurrence.first_block());
        let block = first.as_ref().unwrap_or(&at.block);
        self.device.write(block)?;
        self.device.save(0)?;
        let projection = projection(&self.check.probe, self.width, block);
        Ok(Mark { position: at.position, spare: 0, projection })
    }

    /// Runs batches, and moves `good` to the end of each one that passes its check.
    fn advance(&mut self, good: &mut Mark, origin: &mut Point, keep_block: bool) -> Result<Halt> {
        let mut unchecked: Option<Batch> = None;
        let (mut position, mut steps) = (good.position, self.check.window());
        loop {
            let start = Instant::now();
            let target = self.limit(position).min(position + steps);
            let whole = self.enqueue(position, target)?;
            if let Some(batch) = unchecked.take() {
                if !self.passes(good, &batch)? {
                    return Ok(Halt::Failed);
                }
                *good = batch.end;
                if good.position == self.end {
                    return Ok(Halt::Done(batch.block.unwrap_or_default()));
                }
                if let Some(block) = batch.block {
                    *origin = Point { position: good.position, block: Arc::new(block) };
                    self.monitor.save(self.recurrence.stage(origin.clone()));
                }
            }
            if target == position {
                return Ok(Halt::Switch);
            }
            if !whole {
                return Err(self.stop(good, origin)?);
            }
            // Saving comes before the projection, so that the check vouches for the spare too.
            let spare = 1 - good.spare;
            self.device.save(spare)?;
            self.device.emit_projection()?;
            let mut output = self.device.collect()?;
            self.monitor.faults.flip(Site::Output, target, self.end, &mut output);
            steps = self.next_batch(steps, start);
            let wanted = if target == self.end { keep_block } else { self.monitor.save_is_due() };
            let block = wanted.then(|| self.device.read()).transpose()?;
            let projection = output[output.len() - self.width..].to_vec();
            let end = Mark { position: target, spare, projection };
            unchecked = Some(Batch { end, output, block });
            position = target;
            self.monitor.advanced(position, self.end);
        }
    }

    /// Queues the steps of a batch without its last projection, unless a stop cuts them short.
    fn enqueue(&mut self, from: usize, to: usize) -> Result<bool> {
        for position in from..to {
            if self.monitor.must_stop() {
                return Ok(false);
            }
            if position > from && position.is_multiple_of(self.check.window()) {
                self.device.emit_projection()?;
            }
            self.recurrence.enqueue(self.device, position)?;
            self.monitor.multiplied();
            self.monitor.faults.strike_device(self.device, position + 1, self.end)?;
        }
        Ok(true)
    }

    fn next_batch(&self, steps: usize, start: Instant) -> usize {
        let aim = BATCH_SECONDS.min(self.monitor.options.checkpoint_every.as_secs_f64() / 8.0);
        match start.elapsed().as_secs_f64() {
            seconds if seconds < aim / 2.0 => MAX_BATCH_STEPS.min(2 * steps),
            seconds if seconds > aim * 2.0 => self.check.window().max(steps / 2),
            _ => steps,
        }
    }

    /// Checks a batch that starts at `good`, and hands on what it emitted.
    fn passes(&mut self, good: &Mark, batch: &Batch) -> Result<bool> {
        let window = self.check.window();
        let emitted_words = window * self.recurrence.emitted_words();
        let windows = || {
            let outputs = batch.output.chunks(emitted_words + self.width);
            (good.position..).step_by(window).zip(outputs.map(|o| o.split_at(emitted_words)))
        };
        let mut before = &good.projection[..];
        for (position, (emitted, after)) in windows() {
            let injected = (position..position + window).map(|p| self.recurrence.injected(p));
            let injected = injected.collect::<Result<Vec<_>>>()?.concat();
            let elements = if emitted.is_empty() { &injected } else { emitted };
            if !self.check.holds(before, elements, after) {
                return Ok(false);
            }
            before = after;
        }
        if batch.block.as_ref().is_some_and(|block| !self.matches(block, &batch.end)) {
            return Ok(false);
        }
        windows().try_for_each(|(at, (emitted, _))| self.recurrence.accept(at, emitted))?;
        Ok(true)
    }

    fn matches(&self, block: &[u64], mark: &Mark) -> bool {
        projection(&self.check.probe, self.width, block) == mark.projection
    }

    /// Saves the last checked point, and returns the error that reports the stop.
    fn stop(&mut self, good: &Mark, origin: &Point) -> Result<Error> {
        let at = self.last_checked(good, origin)?;
        Ok(self.monitor.stop(self.recurrence.stage(at)))
    }

    /// The latest point that can be saved. What was emitted after it is dropped.
    fn last_checked(&mut self, good: &Mark, origin: &Point) -> Result<Point> {
        let mut at = origin.clone();
        if good.position > origin.position && self.monitor.can_save() {
            self.device.collect()?;
            self.device.restore(good.spare)?;
            let block = self.device.read()?;
            if self.matches(&block, good) {
                at = Point { position: good.position, block: Arc::new(block) };
            }
        }
        self.recurrence.accept(at.position, &[]).map(|()| at)
    }
}
