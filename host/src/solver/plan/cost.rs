//! The time and memory of a solve with given `m` and `n`.

use super::staff::{Forecast, Staff};
use super::{Choice, Request, Shortage, Sizes};
use crate::Result;
use crate::backend::{Direction, Estimate, WIDTHS};
use crate::solver::check::MAX_WINDOW;
use crate::solver::engine::{Engine, Lingen};
use crate::solver::guard::{BATCH_SECONDS, MAX_BATCH_STEPS};
use crate::solver::recipe::{HELD_OUT, Recipe};
use crate::solver::report::{Cost, Plan, Steps};
use crate::team::Arrangement;

/// What the checks add to the time of the products.
const CHECKS: f64 = 1.02;
/// What a layout loses if it cannot be tuned by timing.
const UNTUNED: f64 = 1.05;
/// The time for a word of a term: summing it from `z`, checking it, hashing and storing it.
const TERM_WORD_SECONDS: f64 = 8e-9;
/// The program itself and its allocator's slack, and the same for each thread.
const BASE_BYTES: u64 = 48 << 20;
const THREAD_BYTES: u64 = 8 << 20;
/// What NVIDIA's driver takes on the host.
const DRIVER_BYTES: u64 = 400 << 20;

/// What a process takes before it has any data.
pub fn process_bytes(has_card: bool) -> u64 {
    let driver = if has_card { DRIVER_BYTES } else { 0 };
    BASE_BYTES + rayon::current_num_threads() as u64 * THREAD_BYTES + driver
}

/// What is known once the device, the split and `m` are chosen.
pub struct Model<'r, 'a> {
    pub request: Request<'r>,
    pub staff: &'r Staff<'r>,
    pub arrangement: &'r Arrangement,
    pub m: usize,
    pub wanted: usize,
    pub engine: Engine<'a>,
}

/// A plan, or what it lacks.
type Outcome<'a> = std::result::Result<Choice<'a>, Shortage>;

/// The choices that trade time for memory.
#[derive(Clone, Copy)]
struct Way<'a> {
    lingen_on: &'a Lingen<'a>,
    frugal: bool,
    /// The solution step's layout is built during Krylov, and waits on the card.
    ahead: bool,
}

impl<'a> Model<'_, 'a> {
    /// The ways to follow a recipe, up to the first that fits.
    pub fn ways(
        &self,
        recipe: Recipe,
        [lingen_on, on_cpu]: [&'a Lingen<'a>; 2],
    ) -> Result<Vec<Outcome<'a>>> {
        let plain = Way { lingen_on, frugal: false, ahead: false };
        let mut outcomes = vec![self.predict(recipe, plain)?];
        if !self.engine.is_card() {
            return Ok(outcomes);
        }
        if outcomes[0].is_ok() && self.engine.frees_the_host() {
            outcomes.push(self.predict(recipe, Way { ahead: true, ..plain })?);
        }
        for (lingen_on, frugal) in [(lingen_on, true), (on_cpu, false), (on_cpu, true)] {
            if outcomes.iter().all(Outcome::is_err) {
                outcomes.push(self.predict(recipe, Way { lingen_on, frugal, ahead: false })?);
            }
        }
        Ok(outcomes)
    }

    fn predict(
        &self,
        recipe: Recipe,
        Way { lingen_on, frugal, ahead }: Way<'a>,
    ) -> Result<Outcome<'a>> {
        let Self { request, m, engine, .. } = *self;
        let Sizes { size, filled_rows, entries, bytes } = request.sizes;
        let (n, terms, z_entries) =
            (recipe.n, recipe.terms(m, filled_rows), recipe.z_entries(size, filled_rows));

        // A word for each relation, of which the other sizes are multiples.
        let column = 8 * size as u64;
        let (block, vectors) = (column * m as u64 / 64, column * recipe.groups as u64);
        let term = (m * n / 8) as u64;
        let (sequence, generator) = (term * (terms as u64 + 16), vectors + 16 * term);
        let z = 8 * z_entries;

        let arrangement = Arrangement { frugal, ..self.arrangement.clone() };
        let wide = self.staff.forecast(&arrangement, Direction::ToRelations, n, z)?;
        let narrow = self.staff.forecast(&arrangement.narrow(), Direction::ToIdeals, n, z)?;
        let [krylov, solution] = [wide, narrow].map(|Forecast { iteration, .. }| iteration);
        let always =
            process_bytes(engine.is_card()) + request.matrix_bytes + wide.share_bytes + bytes + z;

        let estimate = |memory| lingen_on.estimate(m, n, terms - HELD_OUT, memory);
        let beside_lingen = always + sequence + 3 * column + 2 * generator;
        let waiting = if ahead { solution.device_bytes } else { 0 };
        let mut lingen_memory = engine.memory().saturating_sub(waiting);
        if !lingen_on.is_on_card() {
            let free = request.memory.saturating_sub(beside_lingen);
            let rest = estimate(free)?;
            lingen_memory = free.saturating_sub(rest.host_bytes + rest.state_bytes);
        }
        let lingen = estimate(lingen_memory)?;
        let (lingen_on_card, lingen_on_host) = if lingen_on.is_on_card() {
            (lingen.device_bytes, 0)
        } else {
            (0, lingen.device_bytes)
        };

        // Krylov holds the last checkpoint's block and the next, the probes and two batches.
        let batch = ((BATCH_SECONDS / krylov.seconds_per_product) as usize)
            .clamp(MAX_WINDOW, MAX_BATCH_STEPS);
        let batches = 3 * term * batch.min(terms) as u64;
        // A block that is dealt out is copied once more, and each share of the rows has its own terms.
        let is_dealt = arrangement.posts.len() > 1 || !WIDTHS.contains(&m);
        let dealing = if is_dealt { 2 * block + batches / 3 * arrangement.group as u64 } else { 0 };
        let solving = solution.host_bytes + solution.build_bytes;
        let building = krylov.host_bytes
            + krylov.build_bytes.max(dealing).max(if ahead { solving } else { 0 });
        let host_bytes = [
            always + building + sequence + 2 * block + 6 * column + batches,
            beside_lingen + lingen_on_host + lingen.host_bytes + lingen.state_bytes,
            always + solving + generator + 6 * column + 8 * vectors,
        ];
        let state = block.max(lingen.state_bytes).max(generator + vectors) + 2 * term + vectors;

        let direct = request.pass_seconds;
        let with_z = 1.0 + 4.0 * z_entries as f64 / entries.max(1) as f64;
        let iterate = |estimate: Estimate, products: usize, words: usize| {
            let host = TERM_WORD_SECONDS * words as f64;
            let device = estimate.seconds_per_product * with_z * CHECKS;
            let step = if engine.is_card() { device.max(host) } else { device + host };
            let seconds = estimate.seconds_to_build + direct + step * products as f64;
            Cost { seconds, products: products as u64 }
        };
        let groups = (self.wanted / 64).min(recipe.groups);
        // Around lingen the host checks the sequence, hands it over and frees it.
        let handling =
            if engine.is_card() { TERM_WORD_SECONDS * (sequence / 8) as f64 } else { 0.0 };
        let mut steps = Steps {
            prepare: Cost { seconds: request.seconds, products: 0 },
            krylov: iterate(krylov, terms, m * n / 64),
            lingen: Cost { seconds: lingen.seconds + handling, products: 0 },
            solution: iterate(solution, groups * (filled_rows / n + 2), n),
            gather: Cost { seconds: 2.0 * direct * groups as f64, products: 0 },
        };
        if ahead {
            let preparing = solution.seconds_to_build + direct;
            let slack = (steps.krylov.seconds - krylov.seconds_to_build - 16.0 * direct).max(0.0);
            steps.solution.seconds =
                (steps.solution.seconds - preparing) * UNTUNED + (preparing - slack).max(0.0);
        }
        let iterating = krylov.device_bytes.max(solution.device_bytes);
        let plan = Plan {
            device: engine.team.device(),
            device_name: engine.team.name(),
            reason: String::new(),
            m,
            n,
            sequences: arrangement.sequences(),
            row_shares: arrangement.group,
            streamed_bytes: krylov.streamed_bytes,
            exchanged_bytes: wide.exchanged_bytes,
            rank_bytes: wide.rank_bytes.max(narrow.rank_bytes),
            seconds: steps.iter().map(|(_, cost)| cost.seconds).sum(),
            host_bytes: host_bytes.into_iter().fold(0, u64::max),
            gpu_bytes: waiting + lingen_on_card.max(iterating),
            disk_bytes: sequence + 3 * state,
            steps,
        };
        let on_card = match ahead {
            true if krylov.is_roomy && solution.is_roomy => plan.gpu_bytes,
            true => plan.gpu_bytes + engine.memory(),
            false => lingen_on_card,
        };
        let shortages = [
            wide.shortage,
            narrow.shortage,
            Shortage::on_card(on_card, engine.memory()),
            Shortage::on_host("on the host", plan.host_bytes, request.memory),
        ];
        if let Some(worst) = shortages.into_iter().flatten().max() {
            return Ok(Err(worst));
        }
        let checkpoint_bytes = sequence + state;
        Ok(Ok(Choice {
            arrangement,
            plan,
            recipe,
            engine,
            lingen_on,
            lingen_memory,
            lays_out_ahead: ahead,
            build_seconds: krylov.seconds_to_build.max(solution.seconds_to_build),
            checkpoint_bytes,
        }))
    }
}
