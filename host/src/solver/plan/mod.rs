//! The planner: the device, the split, `m` and `n` that finish first within the memory.

mod cost;
mod hardware;
#[cfg(test)]
mod large_jobs;
mod shortage;
mod staff;

use std::cell::OnceCell;

use super::device::Device;
use super::engine::{Engine, Lingen};
use super::options::{MAX_N, Options};
use super::recipe::Recipe;
use super::report::Plan;
use crate::Result;
use crate::backend::WIDTHS;
use crate::cpu::Cpu;
use crate::gpu::if_it_fits;
use crate::square::Square;
use crate::team::{Arrangement, Local, Processor};
use cost::Model;
pub use hardware::Hardware;
#[cfg(feature = "mpi")]
pub use hardware::open_card;
pub use shortage::Shortage;
use staff::Staff;

/// About how long it takes to open a card.
const OPENING_SECONDS: f64 = 1.0;
/// From this many entries on, no CPU finishes before a card that has room for the matrix.
const CARD_ENTRIES: u64 = 30_000_000;
/// The values of `n` that are tried, unless more solutions need a larger one.
const NS: [usize; 15] =
    [128, 192, 256, 384, 512, 768, 1024, 1536, 2048, 3072, 4096, 6144, 8192, 12288, MAX_N];

/// All that the costs depend on, of `B`.
#[derive(Clone, Copy)]
pub struct Sizes {
    pub size: usize,
    pub filled_rows: usize,
    pub entries: u64,
    /// What it holds beside the matrix as read.
    pub bytes: u64,
}

impl Sizes {
    pub fn of(b: &Square) -> Self {
        Self {
            size: b.size(),
            filled_rows: b.filled_rows(),
            entries: b.entries(),
            bytes: b.bytes(),
        }
    }
}

/// What is to be planned.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub b: &'a Square<'a>,
    pub sizes: Sizes,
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
    /// Who does what in Krylov.
    pub arrangement: Arrangement,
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
    cpu: Local,
    cpu_lingen: Lingen<'a>,
    card_lingen: OnceCell<Lingen<'a>>,
}

impl<'a> Planner<'a> {
    pub fn new(options: &'a Options, hardware: &'a Hardware) -> Self {
        let cpu = Local::new(vec![Processor::Cpu(Cpu::new())]);
        let (cpu_lingen, card_lingen) = (Lingen::cpu(), OnceCell::new());
        Self { options, hardware, cpu, cpu_lingen, card_lingen }
    }

    pub fn choose(&self, request: Request) -> Result<Choice<'_>> {
        let on_cpu =
            || self.best_on(Engine { team: &self.cpu, card: None }, &self.cpu_lingen, request);
        let on_card = || {
            let engine = self.hardware.engine(self.options)?;
            if let (Some(card), None) = (engine.card, self.card_lingen.get()) {
                // A card with no room for the measurement leaves lingen to the CPU.
                let lingen = if_it_fits(Lingen::card(card))?.unwrap_or_else(Lingen::cpu);
                self.card_lingen.get_or_init(|| lingen);
            }
            self.best_on(engine, self.card_lingen.get().unwrap_or(&self.cpu_lingen), request)
        };
        let (mut choice, reason) = match self.options.device {
            _ if self.hardware.has_ranks() => (on_card()?, "as launched".into()),
            Device::Cpu => (on_cpu()?, "as asked".into()),
            Device::Cuda(_) | Device::Cards(_) | Device::AllCards => {
                (on_card()?, "as asked".into())
            }
            Device::Auto if request.sizes.entries >= CARD_ENTRIES => match on_card() {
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

    /// The fastest split, `m` and `n` that fit.
    fn best_on<'s>(
        &'s self,
        engine: Engine<'s>,
        lingen: &'s Lingen<'s>,
        request: Request,
    ) -> Result<Choice<'s>> {
        let (staff, wanted) = (&Staff::new(engine.team, request)?, self.options.solutions);
        let recipes: Vec<_> = match (request.recipe, self.options.n) {
            (Some(recipe), _) => vec![recipe],
            (None, Some(n)) => vec![Recipe::first(n, wanted)],
            (None, None) => {
                let wide = NS.into_iter().filter(|&n| n > wanted + 64);
                [wanted + 64].into_iter().chain(wide).map(|n| Recipe::first(n, wanted)).collect()
            }
        };
        let (mut choices, mut shortages) = (Vec::<Choice>::new(), Vec::new());
        for group in self.options.split.groups(engine.team.workers().len())? {
            let mut fastest = f64::INFINITY;
            // Measuring a width takes time. So this goes from the widest down, while that gains.
            for width in WIDTHS.into_iter().rev() {
                let m = request.m.map_or_else(|| staff.natural_m(group, width), Ok)?.min(MAX_N);
                let arrangement = &staff.arrange(group, m)?;
                let model = Model { request, staff, arrangement, m, wanted, engine };
                let mut fitting = Vec::new();
                for &recipe in recipes.iter().filter(|r| r.n <= recipes[0].n.max(8 * m)) {
                    for outcome in model.ways(recipe, [lingen, &self.cpu_lingen])? {
                        outcome
                            .map_or_else(|shortage| shortages.push(shortage), |c| fitting.push(c));
                    }
                }
                let best = fastest_of(fitting);
                let seconds = best.as_ref().map_or(f64::INFINITY, |best| best.plan.seconds);
                let suffices = width <= 256 && best.as_ref().is_some_and(Choice::is_product_bound);
                choices.extend(best);
                if seconds > fastest || suffices || request.m.is_some() {
                    break;
                }
                fastest = seconds;
            }
        }
        let least = shortages.into_iter().min();
        fastest_of(choices)
            .ok_or_else(|| least.expect("whatever does not fit lacks something").into())
    }
}

fn fastest_of(choices: Vec<Choice>) -> Option<Choice> {
    choices.into_iter().min_by(|a, b| a.plan.seconds.total_cmp(&b.plan.seconds))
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
