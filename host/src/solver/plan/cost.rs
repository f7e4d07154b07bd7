//! The time and memory of a solve with given `m` and `n`.

use super::{Choice, Request};
use crate::Result;
use crate::backend::Estimate;
use crate::solver::engine::{Engine, Lingen};
use crate::solver::guard::MAX_BATCH_STEPS;
use crate::solver::recipe::{HELD_OUT, Recipe};
use crate::solver::report::{Cost, Plan, Steps};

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

/// What is known once the device and `m` are chosen.
pub struct Model<'r, 'a> {
    pub request: Request<'r>,
    pub m: usize,
    pub wanted: usize,
    pub engine: Engine<'a>,
    pub krylov: Estimate,
    pub solution: Estimate,
}

impl<'a> Model<'_, 'a> {
    /// With `ahead`, the solution step's layout is built during Krylov and waits on the card.
    pub fn predict(
        &self,
        recipe: Recipe,
        lingen_on: &'a Lingen<'a>,
        ahead: bool,
    ) -> Result<Choice<'a>> {
        let Self { request, m, engine, krylov, solution, .. } = *self;
        let (b, n, terms) = (request.b, recipe.n, recipe.terms(m, request.b));
        let threads = rayon::current_num_threads() as u64;

        // A word for each relation, of which the other sizes are multiples.
        let column = 8 * b.size() as u64;
        let (block, vectors) = (column * m as u64 / 64, column * recipe.groups as u64);
        let term = (m * n / 8) as u64;
        let (sequence, generator) = (term * (terms as u64 + 16), vectors + 16 * term);
        let z = 8 * recipe.z_entries(b);
        let driver = if engine.is_card() { DRIVER_BYTES } else { 0 };
        let always =
            BASE_BYTES + threads * THREAD_BYTES + driver + request.matrix_bytes + b.bytes() + z;

        let estimate = |memory| lingen_on.estimate(m, n, terms - HELD_OUT, memory);
        let beside_lingen = always + sequence + 3 * column + 2 * generator;
        let z_on_card = if engine.is_card() { z } else { 0 };
        let waiting = if ahead { solution.device_bytes + z_on_card } else { 0 };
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
        let batches = 3 * term * MAX_BATCH_STEPS.min(terms) as u64;
        let building = krylov.host_bytes.max(if ahead { solution.host_bytes } else { 0 });
        let host_bytes = [
            always + building + sequence + 2 * block + 6 * column + batches,
            beside_lingen + lingen_on_host + lingen.host_bytes + lingen.state_bytes,
            always + solution.host_bytes + generator + 6 * column + 8 * vectors,
        ];
        let state = block.max(lingen.state_bytes).max(generator + vectors) + 2 * term + vectors;

        let direct = request.pass_seconds;
        let with_z = 1.0 + 4.0 * recipe.z_entries(b) as f64 / b.entries().max(1) as f64;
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
            solution: iterate(solution, groups * (b.filled_rows() / n + 2), n),
            gather: Cost { seconds: 2.0 * direct * groups as f64, products: 0 },
        };
        if ahead {
            let preparing = solution.seconds_to_build + direct;
            let slack = (steps.krylov.seconds - krylov.seconds_to_build - 16.0 * direct).max(0.0);
            steps.solution.seconds =
                (steps.solution.seconds - preparing) * UNTUNED + (preparing - slack).max(0.0);
        }
        let iterating = krylov.device_bytes.max(solution.device_bytes) + z_on_card;
        let plan = Plan {
            device: engine.device().to_string(),
            device_name: engine.name(),
            reason: String::new(),
            m,
            n,
            seconds: steps.iter().map(|(_, cost)| cost.seconds).sum(),
            host_bytes: host_bytes.into_iter().fold(0, u64::max),
            gpu_bytes: waiting + lingen_on_card.max(iterating),
            disk_bytes: sequence + 3 * state,
            steps,
        };
        let checkpoint_bytes = sequence + state;
        Ok(Choice {
            plan,
            recipe,
            engine,
            lingen_on,
            lingen_memory,
            lays_out_ahead: ahead,
            build_seconds: krylov.seconds_to_build.max(solution.seconds_to_build),
            checkpoint_bytes,
        })
    }
}
