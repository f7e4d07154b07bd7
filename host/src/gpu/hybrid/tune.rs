//! Improves on the first guess at a tuning, by timing samples.

use std::time::{Duration, Instant};

use gpu_kernels::block::Shape;
use gpu_kernels::dense;

use super::guess::{first_guess, shared_sizes};
use super::{Part, Sampler, Scope, Tuning, remembered};
use crate::Result;
use crate::backend::Direction;
use crate::gpu::estimate::if_it_fits;
use crate::gpu::{Card, CardInfo};
use crate::square::Square;

/// The share of the products' time that the search may take.
const BUDGET: f64 = 0.025;
/// Fewer products than this cannot pay for a sample.
const FEWEST_PRODUCTS: usize = 2000;
/// What a change must gain, lest noise decide: on a sample, and on one whose time is scaled up.
const MARGIN: f64 = 0.99;
const SCALED_MARGIN: f64 = 0.97;

/// The tuning for a matrix that will be multiplied `products` times.
pub fn tune(
    card: &Card,
    b: &Square,
    direction: Direction,
    width: usize,
    scope: &Scope,
    products: usize,
) -> Result<Tuning> {
    let allowed = |tuning| card.allowed(tuning);
    let guess = allowed(first_guess(card.info(), b.weights(), direction, width));
    let file = remembered::file(card, b, direction, width, &guess);
    if let Some(remembered) = file.as_deref().and_then(remembered::read) {
        return Ok(allowed(remembered.apply(guess)));
    }
    if products < FEWEST_PRODUCTS || card.overrides.fixes_all() {
        return Ok(guess);
    }
    let start = Instant::now();
    let Some(sampler) = if_it_fits(Sampler::new(card, b, direction, width, scope))? else {
        return Ok(guess);
    };
    let time = |tuning: &Tuning| {
        let prediction = if_it_fits(sampler.predict(tuning))?;
        Ok(prediction.map_or(f64::INFINITY, |prediction| prediction.seconds_per_product))
    };
    let seconds = time(&guess)?;
    if seconds.is_infinite() {
        return Ok(guess);
    }
    // Stopping two samples early leaves room for a slow one, and for the one that is under way.
    let budget = Duration::from_secs_f64(BUDGET * seconds * products as f64);
    let deadline = start + budget.saturating_sub(2 * start.elapsed());
    let mut search = Search::new(guess, seconds, deadline, allowed, time);
    if sampler.has_few_relations() {
        search.margin = SCALED_MARGIN;
    }
    search.cut_offs(b.size(), direction, width)?;
    // A sample that lies in L2 says nothing of how to sweep an input that does not.
    if !sampler.has_few_relations() || b.size() * width / 8 < card.info().l2_bytes / 2 {
        search.sweep(card.info(), direction)?;
    }
    if let Some(file) = file.filter(|_| search.tried.len() > 1) {
        remembered::write(&file, &search.best);
    }
    Ok(search.best)
}

/// A descent, one parameter at a time.
pub(super) struct Search<A, T> {
    pub best: Tuning,
    seconds: f64,
    margin: f64,
    tried: Vec<Tuning>,
    deadline: Instant,
    allowed: A,
    time: T,
}

impl<A: Fn(Tuning) -> Tuning, T: Fn(&Tuning) -> Result<f64>> Search<A, T> {
    /// Starts from a tuning that takes `seconds`. Every change passes through `allowed`.
    pub fn new(best: Tuning, seconds: f64, deadline: Instant, allowed: A, time: T) -> Self {
        Self { best, seconds, margin: MARGIN, tried: vec![best], deadline, allowed, time }
    }

    /// Times a change to the best tuning, and keeps it if it wins.
    pub fn attempt(&mut self, change: impl Fn(&mut Tuning)) -> Result<bool> {
        let mut tuning = self.best;
        change(&mut tuning);
        let tuning = (self.allowed)(tuning);
        if self.tried.contains(&tuning) || Instant::now() >= self.deadline {
            return Ok(false);
        }
        self.tried.push(tuning);
        let seconds = (self.time)(&tuning)?;
        let wins = seconds < self.margin * self.seconds;
        if wins {
            (self.best, self.seconds) = (tuning, seconds);
        }
        Ok(wins)
    }

    /// A part takes the next slice of rows for as long as it beats the sparser parts on them.
    pub fn sliced_cut_offs(&mut self, rows: usize, width: usize) -> Result<()> {
        let rows_left = |t: &Tuning| t.dense + t.small + t.medium < rows;
        let slice = |part: Part, t: &Tuning| part.capacity(Shape::of(width), t);
        while rows_left(&self.best) && self.attempt(|t| t.small += slice(Part::Small, t))? {}
        while rows_left(&self.best) && self.attempt(|t| t.medium += slice(Part::Medium, t))? {}
        Ok(())
    }

    pub fn slice_size(&mut self, card: &CardInfo) -> Result<()> {
        shared_sizes(card)
            .into_iter()
            .try_for_each(|size| self.attempt(|t| t.shared = size).map(drop))
    }

    fn cut_offs(&mut self, size: usize, direction: Direction, width: usize) -> Result<()> {
        while self.best.dense < size && self.attempt(|t| t.dense += dense::ROWS)? {}
        while self.attempt(|t| t.dense = t.dense.saturating_sub(dense::ROWS))? {}
        if direction == Direction::ToIdeals {
            self.sliced_cut_offs(size, width)?;
        }
        Ok(())
    }

    /// Everything but the cut-offs.
    fn sweep(&mut self, card: &CardInfo, direction: Direction) -> Result<()> {
        self.attempt(|t| t.runs ^= 1)?;
        self.slice_size(card)?;
        self.attempt(|t| t.thrift ^= 1)?;
        for packing in [(1, 48), (2, 12)] {
            self.attempt(|t| (t.conflicts, t.lookahead) = packing)?;
        }
        for threads in [512, 768, 1024] {
            self.attempt(|t| t.threads = threads)?;
        }
        for count in [3, 15] {
            self.attempt(|t| match direction {
                Direction::ToRelations => t.streams = count,
                Direction::ToIdeals => t.growth = count,
            })?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cpu::conformance::{DIRECTIONS, uneven_matrix};
    use crate::gpu::testing::emulated;

    fn search(time: impl Fn(&Tuning) -> f64, overrides: &str, seconds_left: u64) -> Tuning {
        let card = emulated(227, 2);
        let overrides: super::super::Overrides = overrides.parse().unwrap();
        let allowed = |tuning| overrides.apply(tuning).within(card.info());
        let best = allowed(first_guess(card.info(), &[1; 9999], Direction::ToIdeals, 256));
        let deadline = Instant::now() + Duration::from_secs(seconds_left);
        let (seconds, time) = (time(&best), |tuning: &Tuning| Ok(time(tuning)));
        let mut search = Search::new(best, seconds, deadline, allowed, time);
        search.cut_offs(9999, Direction::ToIdeals, 256).unwrap();
        search.sweep(card.info(), Direction::ToIdeals).unwrap();
        search.best
    }

    /// A card on which 96 dense rows, two medium slices and 131 KB are best, and small slices lose.
    fn planted(t: &Tuning) -> f64 {
        let misses =
            t.dense.abs_diff(96) + t.small + t.medium.abs_diff(778) + t.shared.abs_diff(131);
        100.0 + misses as f64
    }

    #[test]
    fn the_search_finds_planted_cut_offs() {
        let best = search(planted, "", 3600);
        assert_eq!((best.dense, best.small, best.medium, best.shared), (96, 0, 778, 131));
    }

    #[test]
    fn overrides_and_the_deadline_hold() {
        let best = search(planted, "dense=32,small=5,shared=99", 3600);
        assert_eq!((best.dense, best.small, best.shared), (32, 5, 99));
        assert_eq!(search(planted, "", 0).dense, 0);
    }

    #[test]
    fn a_tuning_is_remembered_and_a_damaged_one_ignored() {
        let (dir, matrix) = (tempfile::tempdir().unwrap(), uneven_matrix(300, 290, 9));
        let (mut card, b) = (emulated(48, 2), Square::padded(&matrix, 1));
        card.tuning_dir = Some(dir.path().join("new"));
        let whole = &Scope::whole(b.size());
        for direction in DIRECTIONS {
            let guess = tune(&card, &b, direction, 128, whole, 0).unwrap();
            let file = remembered::file(&card, &b, direction, 128, &guess).unwrap();
            let best = tune(&card, &b, direction, 128, whole, 1 << 40).unwrap();
            assert_eq!(remembered::read(&file).unwrap().apply(Tuning::default()), best);

            remembered::write(&file, &Tuning { streams: 9, ..best });
            assert_eq!(tune(&card, &b, direction, 128, whole, 0).unwrap().streams, 9);
            assert_ne!(tune(&card, &b, direction, 64, whole, 0).unwrap().streams, 9);
            std::fs::write(&file, "streams=9,thr").unwrap();
            assert_eq!(tune(&card, &b, direction, 128, whole, 0).unwrap(), guess);
        }
    }
}
