//! The loop that every rank runs: take a command, carry it out, answer.

use std::mem;
use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use super::comm::{Comm, encode};
use super::holding::Holding;
use super::line::{Command, Desk, Letter};
use super::rank::Rank;
use crate::Result;
use crate::backend::{Direction, Link, Setup, Share, SparseBlock};
use crate::gpu::{Card, if_it_fits};
use crate::matrix::remote::{narrow, widen};
use crate::matrix::share::{Arrivals, offsets, unpack};
use crate::square::{self, Mixing, Square, Tables};
use crate::team::{Arrangement, Member, shares};

const IN_ORDER: &str = "the solver's commands come in order";

pub struct Worker<'a> {
    world: &'a Comm,
    desk: &'a Desk<'a>,
    rank: Rank,
    arrivals: Arrivals,
    /// Of the matrix as read, and of its mixed copy.
    holdings: [Option<Holding>; 2],
    /// The tables of `B`, and whether it is mixed.
    b: Option<(Tables, bool)>,
}

impl<'a> Worker<'a> {
    pub fn new(world: &'a Comm, desk: &'a Desk<'a>, rank: Rank) -> Self {
        Self { world, desk, rank, arrivals: Arrivals::default(), holdings: [None, None], b: None }
    }

    /// Works until the solver quits. After an error the job must end.
    pub fn serve(mut self) -> Result<()> {
        loop {
            let Letter { command, common, own } = self.desk.next();
            let result = match command {
                Command::Quit => return Ok(()),
                Command::Join { direction, products, ref arrangement } => {
                    let columns =
                        arrangement.posts.iter().map(|post| post.columns.clone()).collect();
                    let moved = self.follow(columns, arrangement.group);
                    let (z, probe) = (&sparse_block(common), &own);
                    let setup =
                        Setup { b: &self.square(), direction, width: 0, z, probe, products };
                    let member = self.join(setup, arrangement, moved);
                    self.iterate(&command, member)?;
                    continue;
                }
                _ => self.prepare(&command, common, &own),
            };
            self.desk.answer(&command, result)?;
        }
    }

    fn holding(&self, mixed: bool) -> &Holding {
        self.holdings[usize::from(mixed)].as_ref().expect(IN_ORDER)
    }

    fn square(&self) -> Square<'_> {
        let (tables, mixed) = self.b.as_ref().expect(IN_ORDER);
        let holding = self.holding(*mixed);
        tables
            .square(&holding.share, holding.columns.get(self.world.rank()).cloned().unwrap_or(0..0))
    }

    fn follow(&mut self, columns: Vec<Range<usize>>, group: usize) -> Result<()> {
        let (tables, mixed) = self.b.as_ref().expect(IN_ORDER);
        let holding = self.holdings[usize::from(*mixed)].as_mut().expect(IN_ORDER);
        holding.follow(self.world, tables, columns, group)
    }

    /// Carries out a command that comes between iterations.
    fn prepare(&mut self, command: &Command, common: Vec<u64>, own: &[u64]) -> Result<Vec<u64>> {
        let (world, ranks) = (self.world, self.world.size());
        match *command {
            Command::Take => self.arrivals.push(own)?,
            Command::Seal { relations, ideals } => {
                let all_large = |own: Vec<u32>| narrow(&world.all_words(&widen(&own)).concat());
                let share = mem::take(&mut self.arrivals).finish(relations, ideals, all_large);
                let large = if world.rank() == 0 { widen(share.large()) } else { Vec::new() };
                self.holdings = [Some(Holding::new(share, ranks)), None];
                return Ok(large);
            }
            Command::Mix { rows, random } => {
                self.holdings[1] = None;
                let (tables, read) = (Tables::new(common), self.holding(false));
                let share =
                    square::mixed(&tables.square(&read.share, 0..0), Mixing::rows(rows), random);
                self.holdings[1] = Some(Holding::new(share, read.originals));
            }
            Command::Adopt { mixed } => {
                self.b = Some((Tables::new(common), mixed));
                self.holdings.iter_mut().flatten().for_each(|holding| holding.columns.clear());
                self.follow(shares(self.square().size(), &vec![1.0; ranks]), ranks)?;
            }
            Command::Profile { direction, width } => return self.profile(direction, width),
            Command::LinkRate { bytes } => return Ok(encode(&self.link_rate(bytes)?)),
            _ => return Ok(self.look_up(command, &common)),
        }
        Ok(Vec::new())
    }

    /// Carries out a command that may come at any time.
    fn look_up(&self, command: &Command, common: &[u64]) -> Vec<u64> {
        match *command {
            Command::Ask { query, mixed } => self.holding(mixed).ask(self.world, query, common),
            Command::PeakCardBytes => {
                let peak = self.rank.processor.card().map_or(0, Card::peak_memory);
                vec![peak * self.rank.worker.sharers as u64]
            }
            _ => unreachable!("{IN_ORDER}"),
        }
    }

    /// The ranks on one card measure one after another.
    fn profile(&self, direction: Direction, width: usize) -> Result<Vec<u64>> {
        let turns = self.world.everyone(&self.rank.worker.sharers).into_iter().max().unwrap_or(1);
        (0..self.rank.turn).for_each(|_| self.world.barrier());
        let profile = self.rank.processor.backend().profile(&self.square(), direction, width);
        (self.rank.turn..turns).for_each(|_| self.world.barrier());
        Ok(encode(&profile?))
    }

    fn link_rate(&self, bytes: usize) -> Result<f64> {
        let ranks = self.world.size();
        let words = (bytes.min(32 << 20) / 8).div_ceil(ranks).max(1);
        let (own, mut all, mut least) = (vec![1; words], vec![0; ranks * words], f64::MAX);
        for _ in 0..3 {
            self.world.barrier();
            let start = Instant::now();
            self.world.gather(&own, &mut all, &vec![words; ranks])?;
            least = least.min(start.elapsed().as_secs_f64().max(1e-9));
        }
        let mut seconds_per_byte = least / (8 * words * (ranks - 1).max(1)) as f64;
        if let Some(card) = self.rank.processor.card() {
            // Each piece also leaves one card and enters another.
            seconds_per_byte += if_it_fits(card.upload_rate(bytes))?.map_or(0.0, |rate| 2.0 / rate);
        }
        Ok(1.0 / seconds_per_byte)
    }

    fn join<'s>(
        &'s self,
        setup: Setup<'s>,
        arrangement: &Arrangement,
        moved: Result<()>,
    ) -> Result<Option<Member<'s>>> {
        let (rank, group) = (self.world.rank(), arrangement.group);
        let link = Arc::new(self.world.group(rank / group));
        let share = (group > 1).then(|| Share {
            columns: arrangement.columns_beside(rank),
            link,
            peers: None,
        });
        moved?;
        self.rank.processor.member(setup, &arrangement.posts[rank], arrangement.frugal, share)
    }

    /// Says whether the iteration was built, and carries out its orders until it is dismissed.
    fn iterate(&self, join: &Command, built: Result<Option<Member>>) -> Result<()> {
        let mut member = None;
        self.desk.answer(join, built.map(|built| member = built).map(|()| Vec::new()))?;
        loop {
            let Letter { command, common, own } = self.desk.next();
            let result = match (&command, &mut member) {
                (Command::Dismiss, _) => {
                    drop(member);
                    return self.desk.answer(&command, Ok(Vec::new()));
                }
                (Command::Perform(order), Some(member)) => member.perform(*order, &own),
                (Command::Perform(_), None) => Ok(Vec::new()),
                _ => Ok(self.look_up(&command, &common)),
            };
            self.desk.answer(&command, result)?;
        }
    }
}

fn sparse_block(words: Vec<u64>) -> SparseBlock {
    let [weights, rows] = unpack(&words);
    SparseBlock { starts: offsets(&widen(weights)), rows: rows.to_vec() }
}
