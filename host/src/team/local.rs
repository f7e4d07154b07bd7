//! Workers in this process, with a thread for each while it carries out an order.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::thread;

use super::{Arrangement, Crew, Member, Order, Post, Split, Team, Worker};
use crate::backend::{Backend, Direction, Iteration, Profile, Role, Seat, Setup, Share};
use crate::cpu::Cpu;
use crate::gpu::{Card, if_it_fits};
use crate::square::Square;
use crate::{Device, Result};

/// What a worker computes on.
#[derive(Clone)]
pub enum Processor {
    Cpu(Cpu),
    Card(Arc<Card>),
}

impl Processor {
    pub fn card(&self) -> Option<&Card> {
        if let Self::Card(card) = self { Some(card) } else { None }
    }

    pub fn backend(&self) -> &dyn Backend {
        match self {
            Self::Cpu(cpu) => cpu,
            Self::Card(card) => &**card,
        }
    }

    pub fn name(&self) -> String {
        match (self, rayon::current_num_threads()) {
            (Self::Card(card), _) => card.info().name.clone(),
            (_, 1) => "1 thread".into(),
            (_, threads) => format!("{threads} threads"),
        }
    }

    fn ordinal(&self) -> Option<u32> {
        self.card().map(|card| card.info().ordinal)
    }

    /// Builds a post's part of an iteration, unless it is idle. The probe is the post's part too.
    pub fn member<'a>(
        &'a self,
        setup: Setup<'a>,
        post: &Post,
        frugal: bool,
        share: Option<Share>,
    ) -> Result<Option<Member<'a>>> {
        let (passes, width) = post.passes_and_width();
        let join = || self.backend().join(Setup { width, ..setup }, Role { passes, frugal, share });
        (passes > 0).then(|| Ok(Member { iteration: join()?, passes })).transpose()
    }
}

pub struct Local {
    processors: Vec<Processor>,
    workers: Vec<Worker>,
    /// Whether all are cards that can read each other's memory.
    pub(super) are_peers: bool,
}

impl Local {
    pub fn new(processors: Vec<Processor>) -> Self {
        let worker = |own: &Processor| Worker {
            name: own.name(),
            sharers: processors.iter().filter(|other| other.ordinal() == own.ordinal()).count(),
            memory: None,
        };
        let reach = |a: &Processor, b: &Processor| {
            a.card().zip(b.card()).is_some_and(|(a, b)| a.reaches(b))
        };
        let are_peers = processors.iter().all(|a| processors.iter().all(|b| reach(a, b)));
        Self { workers: processors.iter().map(worker).collect(), processors, are_peers }
    }
}

impl Team for Local {
    fn device(&self) -> String {
        let ordinals: Vec<_> = self.processors.iter().filter_map(Processor::ordinal).collect();
        if ordinals.is_empty() { Device::Cpu } else { Device::Cards(ordinals) }.to_string()
    }

    fn workers(&self) -> &[Worker] {
        &self.workers
    }

    fn profiles(&self, b: &Square, direction: Direction, width: usize) -> Result<Vec<Profile>> {
        let mut profiles: Vec<Profile> = Vec::new();
        for own in &self.processors {
            let twin =
                self.processors.iter().zip(&profiles).find(|(p, _)| p.ordinal() == own.ordinal());
            let known = twin.map(|(_, &profile)| profile);
            profiles.push(known.map_or_else(|| own.backend().profile(b, direction, width), Ok)?);
        }
        Ok(profiles)
    }

    fn link_rate(&self, bytes: usize) -> Result<f64> {
        /// Through the host, a thread copies each piece twice on its way.
        const HOST_RATE: f64 = 4e9;
        let cards: Vec<_> = self.processors.iter().filter_map(Processor::card).collect();
        if !self.are_peers {
            return Ok(HOST_RATE);
        }
        let neighbours = cards.iter().zip(cards.iter().cycle().skip(1));
        let mut rates = neighbours.map(|(a, b)| if_it_fits(a.peer_rate(b, bytes)));
        rates.try_fold(f64::MAX, |least, rate| Ok(least.min(rate?.unwrap_or(HOST_RATE))))
    }

    fn iteration<'a>(
        &'a self,
        setup: Setup<'a>,
        arrangement: &Arrangement,
    ) -> Result<Box<dyn Iteration + 'a>> {
        let Arrangement { ref posts, group, frugal } = *arrangement;
        let seats: Vec<_> = posts.chunks(group).flat_map(|_| Seat::table(group)).collect();
        // One after another, since each build takes all threads, and the tuner a quiet card.
        let mut members = Vec::new();
        for (worker, (processor, post)) in self.processors.iter().zip(posts).enumerate() {
            let share = (group > 1).then(|| Share {
                columns: arrangement.columns_beside(worker),
                link: seats[worker].clone(),
                peers: self.are_peers.then(|| seats[worker].clone()),
            });
            let probe = &setup.probe[post.columns.clone()];
            members.push(processor.member(Setup { probe, ..setup }, post, frugal, share)?);
        }
        let is_plain = group == 1
            && posts[0].passes_and_width() == (1, setup.width)
            && posts[0].words.len() == setup.width / 64;
        Ok(match members[0].take_if(|_| is_plain) {
            Some(alone) => alone.iteration,
            None => {
                Box::new(Split::new(Box::new(Threads { members, seats }), setup, posts.clone()))
            }
        })
    }

    fn peak_card_bytes(&self) -> Result<u64> {
        let on_card_of = |own: &Processor| {
            let sharers = self.processors.iter().filter(|other| other.ordinal() == own.ordinal());
            sharers.filter_map(Processor::card).map(Card::peak_memory).sum()
        };
        Ok(self.processors.iter().map(on_card_of).max().unwrap_or(0))
    }
}

struct Threads<'a> {
    members: Vec<Option<Member<'a>>>,
    seats: Vec<Arc<Seat>>,
}

impl Crew for Threads<'_> {
    fn perform(&mut self, order: Order, inputs: Vec<Vec<u64>>) -> Result<Vec<Vec<u64>>> {
        let seats = &self.seats;
        let perform = |worker: usize, member: &mut Option<Member>| {
            let input = inputs.get(worker).map_or(&[][..], Vec::as_slice);
            let work = || member.as_mut().map_or(Ok(Vec::new()), |m| m.perform(order, input));
            let result = catch_unwind(AssertUnwindSafe(work));
            let is_first_to_fail = !matches!(result, Ok(Ok(_))) && seats[worker].abandon();
            (result.unwrap_or_else(|panic| resume_unwind(panic)), is_first_to_fail)
        };
        let (alone, members) = (seats.len() == 1, self.members.iter_mut().enumerate());
        let mut results: Vec<_> = if alone || order == Order::Reload {
            members.map(|(worker, member)| perform(worker, member)).collect()
        } else {
            thread::scope(|scope| {
                let threads: Vec<_> =
                    members.map(|(w, member)| scope.spawn(move || perform(w, member))).collect();
                threads
                    .into_iter()
                    .map(|t| t.join().unwrap_or_else(|panic| resume_unwind(panic)))
                    .collect()
            })
        };
        // The first failure is the cause of the others, and so the one to report.
        results.sort_by_key(|&(_, is_first_to_fail)| !is_first_to_fail);
        results.into_iter().map(|(result, _)| result).collect()
    }
}
