//! Deals the work to a team by its measurements, and predicts one iteration of that.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;

use super::cost::process_bytes;
use super::{Request, Shortage};
use crate::Result;
use crate::backend::{Direction, Estimate, Load, MOST_ROUND_BYTES, Profile, ROUNDS, WIDTHS};
use crate::team::{Arrangement, Post, Team, shares};

/// What any exchange takes, however small.
const LATENCY: f64 = 50e-6;
/// The part of a card's exchange that the product cannot hide: its last round.
const LAST_ROUND: f64 = 1.0 / ROUNDS as f64;
/// A slower group may take this much longer than the fastest, before it gets a narrower block.
const LAG: f64 = 1.2;

/// A team, and what has been measured of it.
pub struct Staff<'a> {
    team: &'a dyn Team,
    request: Request<'a>,
    profiles: RefCell<HashMap<(Direction, usize), Vec<Profile>>>,
    link_rate: Cell<Option<f64>>,
}

/// What is expected of an iteration of the whole team.
#[derive(Clone, Copy, Default)]
pub struct Forecast {
    /// The times of the slowest group, the bytes of the fullest card, and the host's bytes for the
    /// workers in this process.
    pub iteration: Estimate,
    /// What this process holds of the matrix for its worker, in every step.
    pub share_bytes: u64,
    /// The most bytes of any other process.
    pub rank_bytes: u64,
    pub exchanged_bytes: u64,
    /// A card or another process that has too little memory.
    pub shortage: Option<Shortage>,
}

/// What is expected of one worker.
struct Part {
    /// The time includes the exchange. It and the card's bytes are for all who share the device.
    own: Estimate,
    on_card: bool,
    shortage: Option<Shortage>,
    exchanged_bytes: u64,
}

impl<'a> Staff<'a> {
    pub fn new(team: &'a dyn Team, request: Request<'a>) -> Result<Self> {
        team.adopt(request.b)?;
        Ok(Self { team, request, profiles: RefCell::default(), link_rate: Cell::default() })
    }

    fn profile(&self, worker: usize, direction: Direction, width: usize) -> Result<Profile> {
        let (mut known, key) = (self.profiles.borrow_mut(), (direction, width));
        if known.get(&key).is_none() {
            known.insert(key, self.team.profiles(self.request.b, direction, width)?);
        }
        Ok(known[&key][worker])
    }

    fn link_rate(&self) -> Result<f64> {
        let measure = || self.team.link_rate(8 * self.request.sizes.size);
        self.link_rate
            .get()
            .map_or_else(measure, Ok)
            .inspect(|&rate| self.link_rate.set(Some(rate)))
    }

    /// For each worker of a group, how many shares a second it multiplies at so many words.
    fn speeds(&self, index: usize, group: usize, words: usize) -> Result<Vec<f64>> {
        let ((passes, width), size) = (Post::covering(words), self.request.sizes.size);
        let load = Load {
            size,
            width,
            passes,
            share: 1.0 / group as f64,
            frugal: false,
            n: 64,
            z_bytes: 0,
        };
        let speed = |worker: usize| {
            let estimate = self.profile(worker, Direction::ToRelations, width)?.estimate(load);
            Ok(1.0
                / (self.team.workers()[worker].sharers as f64
                    * estimate.seconds_per_product.max(1e-9)))
        };
        (index * group..(index + 1) * group).map(speed).collect()
    }

    fn seconds(&self, index: usize, group: usize, words: usize) -> Result<f64> {
        Ok(group as f64 / self.speeds(index, group, words)?.iter().sum::<f64>())
    }

    /// The `m` at which the fastest group has this width, and the others keep up.
    pub fn natural_m(&self, group: usize, width: usize) -> Result<usize> {
        let groups = 0..self.team.workers().len() / group;
        let times = groups.clone().map(|index| self.seconds(index, group, width / 64));
        let fastest = times.collect::<Result<Vec<_>>>()?.into_iter().fold(f64::MAX, f64::min);
        let widest = |index| {
            for narrower in WIDTHS.into_iter().rev().filter(|&narrower| narrower <= width) {
                if self.seconds(index, group, narrower / 64)? <= LAG * fastest {
                    return Ok(narrower);
                }
            }
            Ok(0)
        };
        groups.map(widest).sum()
    }

    /// Deals the words of `m` to groups of this size, and the columns to their workers.
    pub fn arrange(&self, group: usize, m: usize) -> Result<Arrangement> {
        let mut words = vec![0; self.team.workers().len() / group];
        if let [all] = &mut words[..] {
            *all = m / 64;
        }
        // Each word goes to the group that will be done first with it.
        while words.iter().sum::<usize>() < m / 64 {
            let mut best = (f64::INFINITY, 0);
            for (index, &words) in words.iter().enumerate() {
                let seconds = self.seconds(index, group, words + 1)?;
                best = if seconds < best.0 { (seconds, index) } else { best };
            }
            words[best.1] += 1;
        }
        let (mut posts, mut first) = (Vec::new(), 0);
        for (index, count) in words.into_iter().enumerate() {
            let speeds =
                if count == 0 { vec![1.0; group] } else { self.speeds(index, group, count)? };
            let post = |columns| Post { words: first..first + count, columns };
            posts.extend(shares(self.request.sizes.size, &speeds).into_iter().map(post));
            first += count;
        }
        Ok(Arrangement { posts, group, frugal: false })
    }

    /// Predicts an iteration with a `z` of this width and these bytes.
    pub fn forecast(
        &self,
        arrangement: &Arrangement,
        direction: Direction,
        n: usize,
        z_bytes: u64,
    ) -> Result<Forecast> {
        let mut all = Forecast::default();
        let total = &mut all.iteration;
        total.is_roomy = true;
        for (index, worker) in self.team.workers().iter().enumerate() {
            let load = self.load(arrangement, index, n, z_bytes);
            let Part { own, on_card, shortage, exchanged_bytes } =
                self.part(index, direction, load, arrangement.group)?;
            all.shortage = all.shortage.or(shortage);
            all.exchanged_bytes = all.exchanged_bytes.max(exchanged_bytes);
            total.is_roomy &= own.is_roomy;
            total.seconds_per_product = total.seconds_per_product.max(own.seconds_per_product);
            total.device_bytes = total.device_bytes.max(own.device_bytes);
            total.streamed_bytes = total.streamed_bytes.max(own.streamed_bytes);

            let Some(limit) = worker.memory else {
                total.seconds_to_build += own.seconds_to_build;
                total.host_bytes += own.host_bytes;
                total.build_bytes = total.build_bytes.max(own.build_bytes);
                continue;
            };
            let (held, passing) = self.rank_bytes(load, own.build_bytes);
            total.seconds_to_build = total.seconds_to_build.max(own.seconds_to_build);
            if index == 0 {
                (all.share_bytes, total.host_bytes, total.build_bytes) =
                    (held, own.host_bytes, passing);
            } else {
                let needed = process_bytes(on_card) + held + own.host_bytes + passing;
                all.rank_bytes = all.rank_bytes.max(needed);
                all.shortage = all.shortage.or(Shortage::on_host("for each rank", needed, limit));
            }
        }
        Ok(all)
    }

    fn load(&self, arrangement: &Arrangement, index: usize, n: usize, z_bytes: u64) -> Load {
        let (post, size) = (&arrangement.posts[index], self.request.sizes.size);
        let (passes, width) = post.passes_and_width();
        let is_whole = arrangement.group == 1;
        let share = if is_whole { 1.0 } else { post.columns.len() as f64 / size.max(1) as f64 };
        Load { size, width, passes, share, frugal: arrangement.frugal, n, z_bytes }
    }

    /// Predicts one worker's part, in a row split between `group` workers.
    fn part(&self, index: usize, direction: Direction, load: Load, group: usize) -> Result<Part> {
        if load.passes == 0 {
            let own = Estimate { is_roomy: true, ..Estimate::default() };
            return Ok(Part { own, on_card: false, shortage: None, exchanged_bytes: 0 });
        }
        let profile = self.profile(index, direction, load.width)?;
        let (mut own, on_card) = (profile.estimate(load), profile.card.is_some());
        let sharers = self.team.workers()[index].sharers as u64;
        own.seconds_per_product *= sharers as f64;
        own.device_bytes *= sharers;
        let shortage =
            profile.card.and_then(|room| Shortage::on_card(own.device_bytes, room.bytes * sharers));
        if group == 1 {
            return Ok(Part { own, on_card, shortage, exchanged_bytes: 0 });
        }

        let bytes = block_bytes(load) * (1.0 - load.share);
        let (product, exchange) = (own.seconds_per_product, bytes / self.link_rate()?);
        let hides = on_card && sharers == 1 && direction == Direction::ToRelations;
        let both =
            if hides { product.max(exchange) + LAST_ROUND * exchange } else { product + exchange };
        own.seconds_per_product = LATENCY + both;
        // The exchange goes through at most this much of the host's memory.
        own.host_bytes += (block_bytes(load) as u64).min(MOST_ROUND_BYTES as u64) * 2;
        Ok(Part { own, on_card, shortage, exchanged_bytes: bytes as u64 })
    }

    /// What a rank holds throughout, which is its share and the tables of `B`, and the most that it
    /// holds beside that for a while, such as its earlier share.
    fn rank_bytes(&self, load: Load, build_bytes: u64) -> (u64, u64) {
        let (column, entries) = (8 * load.size as u64, 4.0 * self.request.sizes.entries as f64);
        let held = (entries * load.share) as u64 + 3 * column + load.z_bytes;
        let earlier = (entries / self.team.workers().len() as f64) as u64 + 2 * column;
        let block = (block_bytes(load) * load.share) as u64;
        (held, earlier.max(build_bytes).max(4 * column).max(block))
    }
}

fn block_bytes(load: Load) -> f64 {
    (load.passes * load.size * load.width / 8) as f64
}
