//! What a rank finds at its start: its card, its cores and its memory.

use std::num::NonZero;
use std::sync::Arc;
use std::thread::available_parallelism;

use super::comm::Comm;
use crate::cpu::Cpu;
use crate::gpu::Card;
use crate::matrix::memory;
use crate::solver::open_card;
use crate::team::{Processor, Worker};
use crate::{Device, Error, Options, Result};

pub struct Rank {
    pub processor: Processor,
    pub worker: Worker,
    /// Its place among the ranks on its card.
    pub turn: usize,
}

impl Rank {
    /// The ranks of a machine take the cards in turn, and divide its cores and memory evenly.
    pub fn open(world: &Comm, options: &Options, threads: Option<usize>) -> Result<Self> {
        let machine = world.machine();
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(threads.unwrap_or_else(|| cores(machine.size())));
        let started = pool
            .build_global()
            .map_err(|error| Error::Device(format!("cannot start threads: {error}")));
        let card = |device: &Device| {
            let ordinals = device.ordinals()?;
            Card::open(ordinals[machine.rank() % ordinals.len()])
        };
        let card = match &options.device {
            Device::Cpu => Ok(None),
            Device::Auto => Ok(card(&Device::AllCards).ok()),
            device => card(device).map(Some),
        };
        // A batch system may show each rank another card under the same number.
        let address = card.as_ref().ok().and_then(Option::as_ref).map(|card| card.info().address);
        let addresses = machine.everyone(&address);
        let on_card =
            |ranks: &[_]| ranks.iter().filter(|&&a| a == address && address.is_some()).count();
        let (sharers, turn) = (on_card(&addresses).max(1), on_card(&addresses[..machine.rank()]));

        started?;
        // Only now that all have their contexts does the card tell what is left to divide.
        let processor = match card? {
            Some(card) => {
                Processor::Card(Arc::new(open_card(card.info().ordinal, options)?.sibling(sharers)))
            }
            None => Processor::Cpu(Cpu::new()),
        };
        let free = || memory::available().map_or(u64::MAX, |bytes| bytes / machine.size() as u64);
        let memory = Some(options.memory.unwrap_or_else(free));
        Ok(Self { worker: Worker { name: processor.name(), sharers, memory }, processor, turn })
    }
}

/// The cores that the launcher has bound this rank to, or else its part of the machine's.
fn cores(ranks: usize) -> usize {
    let mut system = sysinfo::System::new();
    system.refresh_cpu_list(sysinfo::CpuRefreshKind::nothing());
    available_parallelism().map_or(1, NonZero::get).min(system.cpus().len() / ranks).max(1)
}
