//! What the solver tells the workers, and the line on which it does so.
//!
//! The solver talks only to the worker of rank 0, which passes each command on. So one thread of
//! each process makes all MPI calls.

use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::sync::{Mutex, PoisonError};

use serde::{Deserialize, Serialize};

use super::comm::{Comm, decode, encode};
use crate::backend::Direction;
use crate::matrix::remote::Query;
use crate::random::Random;
use crate::team::{Arrangement, Order};
use crate::{Error, Result};

/// `mixed` says which of a worker's two matrices is meant: the one as read, or the mixed copy.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Command {
    /// Each takes a parcel of the matrix that is being read.
    Take,
    /// That matrix is complete. Its very large ideals come back.
    Seal {
        relations: usize,
        ideals: u64,
    },
    Ask {
        query: Query,
        mixed: bool,
    },
    /// Makes the mixed copy, of a view whose tables come along.
    Mix {
        rows: usize,
        random: Random,
    },
    /// The tables of `B` come along.
    Adopt {
        mixed: bool,
    },
    Profile {
        direction: Direction,
        width: usize,
    },
    LinkRate {
        bytes: usize,
    },
    PeakCardBytes,
    /// Builds an iteration. `z` comes along, and each one's part of the probe.
    Join {
        direction: Direction,
        products: usize,
        arrangement: Arrangement,
    },
    Perform(Order),
    /// Drops the iteration.
    Dismiss,
    Quit,
}

impl Command {
    /// Whether the solver waits for an answer. If not, a failure ends the job.
    fn is_answered(&self) -> bool {
        match self {
            Self::Perform(order) => matches!(order, Order::Read | Order::Collect | Order::Reload),
            command => !matches!(command, Self::Quit),
        }
    }
}

/// A command as one worker gets it.
pub struct Letter {
    pub command: Command,
    /// Words for all.
    pub common: Vec<u64>,
    pub own: Vec<u64>,
}

type Request = (Command, Vec<u64>, Vec<Vec<u64>>);
type Answers = Result<Vec<Vec<u64>>>;

/// The solver's end.
pub struct Line(Mutex<(SyncSender<Request>, Receiver<Answers>)>);

/// A worker's end.
pub struct Desk<'a> {
    world: &'a Comm,
    /// On rank 0.
    solver: Option<(Receiver<Request>, SyncSender<Answers>)>,
}

pub fn connect(world: &Comm) -> (Line, Desk<'_>) {
    // A short queue keeps the solver from running so far ahead that a stop has long to wait.
    let ((ask, asked), (answer, answered)) = (sync_channel(4), sync_channel(1));
    let solver = (world.rank() == 0).then_some((asked, answer));
    (Line(Mutex::new((ask, answered))), Desk { world, solver })
}

impl Line {
    /// Returns each worker's answer, if the command has any. `each` may be empty.
    pub fn call(&self, command: Command, common: Vec<u64>, each: Vec<Vec<u64>>) -> Answers {
        const ALIVE: &str = "the worker outlives the solver";
        let (ask, answered) = &*self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let is_answered = command.is_answered();
        ask.send((command, common, each)).expect(ALIVE);
        if is_answered { answered.recv().expect(ALIVE) } else { Ok(Vec::new()) }
    }

    pub fn tell(&self, command: Command) -> Answers {
        self.call(command, Vec::new(), Vec::new())
    }
}

/// An error on its way to rank 0: whether it is a lack of memory, and its text.
#[derive(Serialize, Deserialize)]
pub struct Failure(bool, String);

impl Failure {
    pub fn new(rank: usize, error: &Error) -> Self {
        Self(matches!(error, Error::Memory(_)), format!("rank {rank}: {error}"))
    }
}

impl From<Failure> for Error {
    fn from(Failure(is_memory, text): Failure) -> Self {
        if is_memory { Self::Memory(text) } else { Self::Device(text) }
    }
}

impl Desk<'_> {
    /// Waits for the next command.
    pub fn next(&self) -> Letter {
        let world = self.world;
        let (command, common, has_common, own) = if let Some((asked, _)) = &self.solver {
            let (command, common, each) = asked.recv().expect("the solver ends with a quit");
            let (has_common, has_own) = (!common.is_empty(), !each.is_empty());
            let (header, mut each) = (encode(&(&command, has_common, has_own)), each.into_iter());
            let own = each.next().unwrap_or_default();
            for rank in 1..world.size() {
                world.send(rank, &header);
                each.next().inspect(|words| world.send(rank, words));
            }
            (command, common, has_common, own)
        } else {
            let (command, has_common, has_own) = decode(&world.receive(0));
            (command, Vec::new(), has_common, if has_own { world.receive(0) } else { Vec::new() })
        };
        Letter {
            command,
            common: if has_common { world.broadcast(0, common) } else { common },
            own,
        }
    }

    /// Hands a result to the solver. An error that it is not waiting for is returned.
    pub fn answer(&self, command: &Command, result: Result<Vec<u64>>) -> Result<()> {
        let world = self.world;
        let result = result.map_err(|error| Failure::new(world.rank(), &error));
        if !command.is_answered() {
            return Ok(result.map(drop)?);
        }
        let Some((_, answer)) = &self.solver else {
            world.send(0, &encode(&result.as_ref().err()));
            world.send(0, &result.unwrap_or_default());
            return Ok(());
        };
        let of = |rank| {
            let (failure, words) =
                (decode::<Option<Failure>>(&world.receive(rank)), world.receive(rank));
            failure.map_or(Ok(words), Err)
        };
        // All must be received, also after a failure.
        let results: Vec<_> = std::iter::once(result).chain((1..world.size()).map(of)).collect();
        answer
            .send(results.into_iter().map(|result| Ok(result?)).collect())
            .expect("the solver waits");
        Ok(())
    }
}
