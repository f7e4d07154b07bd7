//! Deals the work to a team by its measurements, and predicts one iteration of that.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;

use super::cost::process_bytes;
use super::{Request, Shortage};
use crate::Result;
use crate::backend::{Direction, Estimate, Load, Profile, ROUNDS, WIDTHS};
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
        let (sizes, workers) = (self.request.sizes, self.team.workers());
        let mut all = Forecast::default();
        let total = &mut all.iteration;
        total.is_roomy = true;
        for (index, (worker, post)) in workers.iter().zip(&arrangement.posts).enumerate() {
            let (passes, width) = post.passes_and_width();
            let share = if arrangement.group == 1 {
                1.0
            } else {
                post.columns.len() as f64 / sizes.size.max(1) as f64
            };
            let (mut own, mut on_card) = (Estimate::default(), false);
            let block = (passes * sizes.size * width / 8) as f64;
            if passes > 0 {
                let profile = self.profile(index, direction, width)?;
                own = profile.estimate(Load {
                    size: sizes.size,
                    width,
                    passes,
                    share,
                    frugal: arrangement.frugal,
                    n,
                    z_bytes,
                });
                let sharers = worker.sharers as u64;
                let room =
                    profile.card.map(|room| (own.device_bytes * sharers, room.bytes * sharers));
                all.shortage = all
                    .shortage
                    .or(room.and_then(|(needed, limit)| Shortage::on_card(needed, limit)));
                on_card = room.is_some();
                total.is_roomy &= own.is_roomy;
            }

            let mut seconds = own.seconds_per_product * worker.sharers as f64;
            if arrangement.group > 1 && passes > 0 {
                let bytes = block * (1.0 - share);
                let exchange = bytes / self.link_rate()?;
                let hides = on_card && worker.sharers == 1 && direction == Direction::ToRelations;
                seconds = LATENCY
                    + if hides {
                        seconds.max(exchange) + LAST_ROUND * exchange
                    } else {
                        seconds + exchange
                    };
                all.exchanged_bytes = all.exchanged_bytes.max(bytes as u64);
                // The exchange goes through at most this much of the host's memory.
                own.host_bytes += (block as u64).min(64 << 20) * 2;
            }
            total.seconds_per_product = total.seconds_per_product.max(seconds);
            total.device_bytes = total.device_bytes.max(own.device_bytes * worker.sharers as u64);
            total.streamed_bytes = total.streamed_bytes.max(own.streamed_bytes);

            let Some(limit) = worker.memory else {
                total.seconds_to_build += own.seconds_to_build;
                total.host_bytes += own.host_bytes;
                total.build_bytes = total.build_bytes.max(own.build_bytes);
                continue;
            };
            // A rank has its share, the tables of `B`, and for a while its share before that.
            let (column, entries) = (8 * sizes.size as u64, 4.0 * sizes.entries as f64);
            let held = (entries * share) as u64 + 3 * column + z_bytes;
            let earlier = (entries / workers.len() as f64) as u64 + 2 * column;
            let passing = earlier.max(own.build_bytes).max(4 * column).max((block * share) as u64);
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
}
