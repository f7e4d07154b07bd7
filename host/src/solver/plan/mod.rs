//! The planner: the device, `m` and `n` that finish first within the memory.

mod cost;
mod hardware;

use std::cell::OnceCell;

use bytesize::ByteSize;

use super::engine::{Engine, Lingen};
use super::options::{Device, Options};
use super::recipe::Recipe;
use super::report::Plan;
use crate::backend::{Direction, WIDTHS};
use crate::cpu::Cpu;
use crate::square::Square;
use crate::{Error, Result};
use cost::Model;
pub use hardware::Hardware;

/// About how long it takes to open a card.
const OPENING_SECONDS: f64 = 1.0;
/// From this many entries on, no CPU finishes before a card that has room for the matrix.
const CARD_ENTRIES: u64 = 30_000_000;
/// The values of `n` that are tried, unless more solutions need a larger one.
const NS: [usize; 11] = [128, 192, 256, 384, 512, 768, 1024, 1536, 2048, 3072, 4096];

/// What is to be planned.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub b: &'a Square<'a>,
    pub m: Option<usize>,
    /// The recipe, if a checkpoint or an earlier attempt has settled it.
    pub recipe: Option<Recipe>,
    /// The bytes that the matrix takes.
    pub matrix_bytes: u64,
    /// The most bytes on the host.
    pub memory: u64,
    /// About the time of one pass over the entries on the host.
    pub pass_seconds: f64,
    /// The time that has gone into preparing.
    pub seconds: f64,
}

/// A plan, and what it takes to follow it.
pub struct Choice<'a> {
    pub plan: Plan,
    pub recipe: Recipe,
    pub engine: Engine<'a>,
    /// Where lingen runs, which is the CPU if it does not fit the card.
    pub lingen_on: &'a Lingen<'a>,
    /// The bytes that it may take there.
    pub lingen_memory: u64,
    /// Whether the solution step's layout goes to the card while Krylov runs.
    pub lays_out_ahead: bool,
    /// The longest that a layout takes to build.
    pub build_seconds: f64,
    /// The most bytes that one checkpoint writes.
    pub checkpoint_bytes: u64,
}

pub struct Planner<'a> {
    options: &'a Options,
    hardware: &'a Hardware,
    cpu: Cpu,
    cpu_lingen: Lingen<'a>,
    card_lingen: OnceCell<Lingen<'a>>,
}

impl<'a> Planner<'a> {
    pub fn new(options: &'a Options, hardware: &'a Hardware) -> Self {
        let (cpu, cpu_lingen, card_lingen) = (Cpu::new(), Lingen::cpu(), OnceCell::new());
        Self { options, hardware, cpu, cpu_lingen, card_lingen }
    }

    pub fn choose(&self, request: Request) -> Result<Choice<'_>> {
        let on_cpu = || self.best_on(Engine::Cpu(&self.cpu), &self.cpu_lingen, request);
        let on_card = || {
            let card = self.hardware.card(self.options)?;
            if self.card_lingen.get().is_none() {
                // A card with no room for the measurement leaves lingen to the CPU.
                let lingen = match Lingen::card(card) {
                    Err(Error::Memory(_)) => Lingen::cpu(),
                    lingen => lingen?,
                };
                self.card_lingen.get_or_init(|| lingen);
            }
            self.best_on(
                Engine::Card(card),
                self.card_lingen.get().unwrap_or(&self.cpu_lingen),
                request,
            )
        };
        let (mut choice, reason) = match self.options.device {
            Device::Cpu => (on_cpu()?, "as asked".into()),
            Device::Cuda(_) => (on_card()?, "as asked".into()),
            Device::Auto if request.b.entries() >= CARD_ENTRIES => match on_card() {
                Ok(card) => (card, "the matrix is large".into()),
                Err(error) => (on_cpu()?, format!("no GPU can be used: {error}")),
            },
            Device::Auto => match on_cpu() {
                Ok(cpu) if cpu.plan.seconds - request.seconds < OPENING_SECONDS => {
                    (cpu, "it finishes before a GPU would start".into())
                }
                cpu => faster(cpu, on_card())?,
            },
        };
        choice.plan.reason = reason;
        Ok(choice)
    }

    /// The fastest `m` and `n` that fit.
    fn best_on<'s>(
        &'s self,
        engine: Engine<'s>,
        lingen: &'s Lingen<'s>,
        request: Request,
    ) -> Result<Choice<'s>> {
        let (backend, wanted) = (engine.backend(), self.options.solutions);
        let solution = backend.estimate(request.b, Direction::ToIdeals, 64)?;
        let recipes: Vec<_> = match (request.recipe, self.options.n) {
            (Some(recipe), _) => vec![recipe],
            (None, Some(n)) => vec![Recipe::first(n, wanted)],
            (None, None) => {
                let wide = NS.into_iter().filter(|&n| n > wanted + 64);
                [wanted + 64].into_iter().chain(wide).map(|n| Recipe::first(n, wanted)).collect()
            }
        };
        let (mut least_on_card, mut least_on_host) = (u64::MAX, u64::MAX);
        let mut best: Option<Choice> = None;
        // Measuring a width takes time. So this goes from the widest down, while that gains.
        for m in WIDTHS.into_iter().rev().filter(|&m| request.m.is_none_or(|asked| asked == m)) {
            let krylov = backend.estimate(request.b, Direction::ToRelations, m)?;
            let model = Model { request, m, wanted, engine, krylov, solution };
            for &recipe in recipes.iter().filter(|r| r.n <= recipes[0].n.max(8 * m)) {
                let mut choices = vec![model.predict(recipe, lingen, false)?];
                if choices[0].plan.gpu_bytes > engine.memory() {
                    choices.push(model.predict(recipe, &self.cpu_lingen, false)?);
                } else if engine.is_card() {
                    choices.push(model.predict(recipe, lingen, true)?);
                }
                for choice in choices {
                    let Plan { seconds, gpu_bytes, host_bytes, .. } = choice.plan;
                    least_on_card = least_on_card.min(gpu_bytes);
                    if gpu_bytes <= engine.memory() {
                        least_on_host = least_on_host.min(host_bytes);
                        let faster = best.as_ref().is_none_or(|best| seconds < best.plan.seconds);
                        best = (faster && host_bytes <= request.memory).then_some(choice).or(best);
                    }
                }
            }
            if best
                .as_ref()
                .is_some_and(|best| best.plan.m > m || m <= 256 && best.is_product_bound())
            {
                break;
            }
        }
        best.ok_or_else(|| match least_on_host {
            u64::MAX => too_little("on the card", least_on_card, engine.memory()),
            needed => too_little("on the host", needed, request.memory),
        })
    }
}

impl Choice<'_> {
    /// Whether lingen is too small a part for a narrower block, which only helps lingen, to win.
    fn is_product_bound(&self) -> bool {
        4.0 * self.plan.steps.lingen.seconds < self.plan.steps.krylov.seconds
            && self.engine.is_card()
    }
}

fn faster<'a>(cpu: Result<Choice<'a>>, card: Result<Choice<'a>>) -> Result<(Choice<'a>, String)> {
    Ok(match (cpu, card) {
        (Ok(cpu), Ok(card)) if cpu.plan.seconds < card.plan.seconds => {
            (cpu, "it finishes before the GPU would".into())
        }
        (Ok(_), Ok(card)) => (card, "it finishes before the CPU would".into()),
        (Err(error), Ok(card)) => (card, format!("the CPU cannot be used: {error}")),
        (cpu, Err(error)) => (cpu?, format!("no GPU can be used: {error}")),
    })
}

pub fn too_little(place: &str, needed: u64, limit: u64) -> Error {
    // The amount depends a little on timings. It is rounded up, so that it will be enough.
    let needed = needed + needed / 32;
    let step = 10u64.pow(needed.max(1).ilog10() / 3 * 3).div_ceil(10);
    let [needed, limit] =
        [needed.next_multiple_of(step), limit].map(|b| ByteSize(b).display().si());
    Error::Memory(format!("the solve needs {needed} of memory {place}, but may use only {limit}"))
}
