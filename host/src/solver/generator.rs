//! Step 2: lingen, with its checkpoints and its check.

use std::sync::Arc;

use xxhash_rust::xxh3::xxh3_128;

use super::attempt::Attempt;
use super::faults::Site;
use super::monitor::Monitor;
use super::protected::Protected;
use super::recipe::{HELD_OUT, Purpose};
use super::report::Step;
use super::state::{Generator, Sequence, Stage};
use crate::lingen::{self, Pause, Task};
use crate::{Error, Result};

/// This many runs without a sound result end the solve.
const MAX_RUNS: usize = 4;

/// The generator of `sequence`, or `None` if `x` and `z` were unlucky.
pub fn generator(
    monitor: &mut Monitor,
    attempt: &Attempt,
    sequence: &Sequence,
    work: Vec<u64>,
) -> Result<Option<Generator>> {
    monitor.begin(Step::Lingen);
    let mut resume = Some(work).filter(|work| !work.is_empty());
    let mut rejected = Vec::new();
    if monitor.faults.is_at(Site::Sequence) {
        monitor.faults.flip(Site::Sequence, 0, 0, sequence.write().exposed());
    }
    for runs in 1..=MAX_RUNS {
        if !sequence.read().damaged().is_empty() {
            sequence.write().repair()?;
            monitor.warn("a term of the sequence has changed in memory, and is restored".into());
        }
        // The first repeat goes on from the last checkpoint. Later ones trust only the sequence.
        if runs == 2 {
            resume = monitor.saved_lingen();
        }
        let afresh = resume.is_none();
        let result = match run(monitor, attempt, sequence, resume.take()) {
            // A flipped bit can also break an invariant of lingen's.
            Err(Error::Device(cause)) if runs < MAX_RUNS => {
                monitor.warn(cause);
                None
            }
            result => result?,
        };
        let Some(mut generator) = result else {
            monitor.rollbacks += 1;
            monitor.warn("a check has failed in lingen: going back to its last sound state".into());
            continue;
        };
        monitor.faults.flip(Site::NewGenerator, 0, 0, &mut generator.words);
        // Protection comes first, so that no change can fall between it and the check.
        let mut protected = protect(&generator);
        let (m, n, terms) = (attempt.job.m, attempt.recipe.n, sequence.read());
        let whole = lingen::Sequence { m, n, words: terms.words() };
        if generator.annihilates(whole, attempt.random(Purpose::GeneratorCheck)) {
            monitor.faults.flip(Site::Generator, 0, 0, protected.coefficients.exposed());
            return Ok(Some(protected));
        }
        // A fault does not repeat itself exactly, and bad luck does.
        let hash = xxh3_128(bytemuck::cast_slice(&generator.words));
        if afresh && rejected.contains(&hash) {
            return Ok(None);
        }
        rejected.push(hash);
        monitor.warn("the generator has failed its check: running lingen again".into());
    }
    Err(monitor.diagnosis(MAX_RUNS))
}

/// One run of lingen, or `None` if its work has failed a check on the way.
fn run(
    monitor: &mut Monitor,
    attempt: &Attempt,
    sequence: &Sequence,
    resume: Option<Vec<u64>>,
) -> Result<Option<lingen::Generator>> {
    let (m, n, terms) = (attempt.job.m, attempt.recipe.n, sequence.read());
    let words = &terms.words()[..(terms.len() - HELD_OUT) * n * m / 64];
    let task = Task {
        sequence: lingen::Sequence { m, n, words },
        random: attempt.random(Purpose::Combinations),
        combinations: 64 * attempt.recipe.groups,
        memory: attempt.choice.lingen_memory,
    };
    let stage = |work| Stage::Lingen { sequence: sequence.clone(), work: Arc::new(work) };
    let mut unsound = false;
    let mut hook = |pause: &dyn Pause| {
        monitor.report_progress(pause.fraction());
        if monitor.must_stop() {
            let work = if monitor.can_save() { pause.state()? } else { None };
            return Err(monitor.stop(stage(work.unwrap_or_default())));
        }
        if monitor.save_is_due() {
            let work = pause.state()?;
            unsound = work.is_none();
            monitor.save(stage(work.ok_or(Error::Stopped)?));
        }
        Ok(())
    };
    let result = attempt.choice.lingen_on.generator(&task, resume, &mut hook);
    if unsound { Ok(None) } else { result }
}

/// Sorts the coefficients by their group of 64 combinations, as the solution step takes them.
fn protect(generator: &lingen::Generator) -> Generator {
    let groups = generator.combinations / 64;
    let mut words = Vec::with_capacity(generator.words.len());
    (0..groups).for_each(|group| words.extend(generator.words[group..].iter().step_by(groups)));
    Generator {
        coefficients: Protected::new(words, generator.n),
        length: generator.degree() + 1,
        degree_sum: generator.degree_sum,
    }
}
