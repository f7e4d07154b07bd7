//! The few things that we ask of MPI. A failure in any of them ends the job.

use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use mpi::collective::SystemOperation;
use mpi::datatype::PartitionMut;
use mpi::topology::{Color, SimpleCommunicator};
use mpi::traits::*;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Result;
use crate::backend::Link;

/// The most words in one call, since MPI counts in 31 bits.
const CALL_WORDS: usize = 1 << 24;
/// A rank that has waited this long sleeps between its looks, for a small part of its wait so far.
const ALERT: Duration = Duration::from_micros(500);
const LONGEST_SLEEP: Duration = Duration::from_millis(20);

/// A communicator, for use on the thread that has started MPI.
pub struct Comm {
    inner: SimpleCommunicator,
    thread: ThreadId,
}

// SAFETY: `get` keeps all calls on one thread, and a worker drops its links where it made them.
unsafe impl Send for Comm {}
// SAFETY: as above.
unsafe impl Sync for Comm {}

pub fn encode(value: &impl Serialize) -> Vec<u64> {
    let mut text = serde_json::to_vec(value).expect("all keys are strings");
    text.resize(text.len().next_multiple_of(8), b' ');
    bytemuck::pod_collect_to_vec(&text)
}

pub fn decode<T: DeserializeOwned>(words: &[u64]) -> T {
    serde_json::from_slice(bytemuck::cast_slice(words)).expect("all ranks run one version")
}

impl Comm {
    pub fn new(inner: SimpleCommunicator) -> Self {
        Self { inner, thread: thread::current().id() }
    }

    fn get(&self) -> &SimpleCommunicator {
        assert_eq!(thread::current().id(), self.thread);
        &self.inner
    }

    pub fn rank(&self) -> usize {
        self.get().rank() as usize
    }

    pub fn size(&self) -> usize {
        self.get().size() as usize
    }

    /// The ranks on this machine.
    pub fn machine(&self) -> Self {
        Self::new(self.get().split_shared(self.get().rank()))
    }

    /// The ranks that give the same number.
    pub fn group(&self, number: usize) -> Self {
        Self::new(self.get().split_by_color(Color::with_value(number as i32)).expect("a colour"))
    }

    pub fn abort(&self, code: i32) -> ! {
        self.get().abort(code)
    }

    pub fn barrier(&self) {
        self.get().barrier();
    }

    pub fn send(&self, to: usize, words: &[u64]) {
        let to = self.get().process_at_rank(to as i32);
        to.send(&words.len());
        words.chunks(CALL_WORDS).for_each(|chunk| to.send(chunk));
    }

    /// MPI would spin while it waits, and take a core from rank 0's lingen.
    pub fn receive(&self, from: usize) -> Vec<u64> {
        let (from, start) = (self.get().process_at_rank(from as i32), Instant::now());
        while from.immediate_probe().is_none() {
            match start.elapsed() {
                waited if waited < ALERT => thread::yield_now(),
                waited => thread::sleep(LONGEST_SLEEP.min(waited / 16)),
            }
        }
        let mut words = vec![0; from.receive::<usize>().0];
        for chunk in words.chunks_mut(CALL_WORDS) {
            from.receive_into(chunk);
        }
        words
    }

    /// The words that `root` gives.
    pub fn broadcast(&self, root: usize, mut words: Vec<u64>) -> Vec<u64> {
        let (root, mut length) = (self.get().process_at_rank(root as i32), words.len());
        root.broadcast_into(&mut length);
        words.resize(length, 0);
        words.chunks_mut(CALL_WORDS).for_each(|chunk| root.broadcast_into(chunk));
        words
    }

    /// Every rank's words.
    pub fn all_words(&self, own: &[u64]) -> Vec<Vec<u64>> {
        let words = |root| if root == self.rank() { own.to_vec() } else { Vec::new() };
        (0..self.size()).map(|root| self.broadcast(root, words(root))).collect()
    }

    /// Every rank's value.
    pub fn everyone<T: Serialize + DeserializeOwned>(&self, own: &T) -> Vec<T> {
        self.all_words(&encode(own)).iter().map(|words| decode(words)).collect()
    }

    /// Leaves the sum of everyone's words with `root`: over GF(2), or else as integers.
    pub fn reduce(&self, root: usize, words: &mut [u64], over_gf2: bool) {
        let sum = || if over_gf2 { SystemOperation::bitwise_xor() } else { SystemOperation::sum() };
        let process = self.get().process_at_rank(root as i32);
        for chunk in words.chunks_mut(CALL_WORDS) {
            if root == self.rank() {
                process.reduce_into_root(&chunk.to_vec(), chunk, sum());
            } else {
                process.reduce_into(&*chunk, sum());
            }
        }
    }
}

impl Link for Comm {
    fn place(&self) -> usize {
        self.rank()
    }

    fn gather(&self, own: &[u64], all: &mut [u64], counts: &[usize]) -> Result<()> {
        let counts: Vec<_> = counts.iter().map(|&count| count as i32).collect();
        let starts: Vec<i32> = (0..counts.len()).map(|rank| counts[..rank].iter().sum()).collect();
        self.get().all_gather_varcount_into(own, &mut PartitionMut::new(all, counts, starts));
        Ok(())
    }

    fn sum_at(&self, place: usize, words: &mut [u64]) -> Result<()> {
        self.reduce(place, words, true);
        Ok(())
    }
}
