//! Predicts the time of a product from a small part of its layout.

use std::time::Instant;

use super::entries::Source;
use super::wave::Wave;
use super::{Home, Hybrid, Part, Plan, Scope, Tuning};
use crate::Result;
use crate::backend::Direction;
use crate::gpu::{Buffer, Card};
use crate::square::Square;

/// A sample for the product to ideals has one relation in this many, and at least `FEWEST`.
const ONE_IN: usize = 32;
const FEWEST: usize = 1 << 16;

/// Times samples of one product.
pub struct Sampler<'a> {
    card: &'a Card,
    b: &'a Square<'a>,
    direction: Direction,
    width: usize,
    scope: Scope,
    x: Buffer<'a>,
    y: Buffer<'a>,
}

/// What a sample says of its scope.
#[derive(Default)]
pub struct Prediction {
    pub seconds_per_product: f64,
    pub seconds_to_build: f64,
}

impl<'a> Sampler<'a> {
    pub fn new(
        card: &'a Card,
        b: &'a Square,
        direction: Direction,
        width: usize,
        scope: &Scope,
    ) -> Result<Self> {
        // The time of an XOR does not depend on the data, so the blocks keep whatever they hold.
        let block = || card.buffer(b.size() * width / 32);
        Ok(Self { card, b, direction, width, scope: scope.clone(), x: block()?, y: block()? })
    }

    /// Whether a sample leaves most relations out, and so reads only a little of the input.
    pub fn has_few_relations(&self) -> bool {
        self.direction == Direction::ToIdeals && self.scope.columns.len() > FEWEST
    }

    pub fn predict(&self, tuning: &Tuning) -> Result<Prediction> {
        let Self { card, b, direction, width, ref scope, .. } = *self;
        let plan = Plan::scoped(card.info(), b.weights(), direction, width, tuning, scope);
        match self.direction {
            Direction::ToRelations if !plan.waves.is_empty() => self.first_slices(plan),
            _ => self.first_relations(plan),
        }
    }

    fn time(&self, hybrid: &Hybrid, parts: &[Part]) -> Result<f64> {
        self.card.median_time(3, || hybrid.multiply_parts(&self.x, &self.y, parts))
    }

    /// All slices of relations are alike, so a few of them, copied, stand for a wave.
    fn first_slices(&self, mut plan: Plan) -> Result<Prediction> {
        let (wave, waves) = (plan.waves[0].clone(), plan.waves.len() as f64);
        let (start, mut blocks) = (Instant::now(), Vec::new());
        let packed = rayon::current_num_threads().max(8).min(wave.blocks());
        Source::new(self.b, &plan, 0..1).pack(0, packed, &mut blocks);
        let slices = waves * wave.blocks() as f64;
        let seconds_to_build = start.elapsed().as_secs_f64() * slices / packed as f64;

        plan.columns.end = plan.columns.end.min(plan.columns.start + packed * wave.slice_rows);
        let rows = wave.rows.len();
        let sampled = vec![Home::Card(Wave::upload(self.card, wave, &blocks)?)];
        let mut hybrid = Hybrid::with_waves(self.card, self.b, plan, sampled)?;
        hybrid.dense.repeat_columns(rows)?;
        let seconds = self.time(&hybrid, &Part::ALL)?;
        Ok(Prediction { seconds_per_product: waves * seconds, seconds_to_build })
    }

    /// Slices of ideals all differ, so the sample has every one, over the first relations only.
    fn first_relations(&self, mut plan: Plan) -> Result<Prediction> {
        let all = plan.columns.len();
        plan.columns.end = plan.columns.start + (all / ONE_IN).max(FEWEST).min(all);
        // An overlap would hide more of a wave's fixed cost in the sample than in the product.
        plan.overlaps = false;
        let (start, scale) = (Instant::now(), all as f64 / plan.columns.len().max(1) as f64);
        let hybrid = Hybrid::from_plan(self.card, self.b, plan, None)?;
        let seconds_to_build = start.elapsed().as_secs_f64() * scale;

        let seconds = self.time(&hybrid, &Part::ALL)?;
        hybrid.waves.iter().filter_map(Home::resident).try_for_each(Wave::empty)?;
        let fixed = self.time(&hybrid, &Part::ALL[1..])?.min(seconds);
        Ok(Prediction { seconds_per_product: fixed + (seconds - fixed) * scale, seconds_to_build })
    }
}
