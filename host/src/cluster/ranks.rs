//! The workers of all ranks, as the solver sees them: a team, and the holders of a matrix.

use std::sync::Arc;

use super::comm::decode;
use super::line::{Command, Line};
use crate::Result;
use crate::backend::{Direction, Iteration, Profile, Setup};
use crate::matrix::Matrix;
use crate::matrix::remote::{Query, Remote, Sink, narrow};
use crate::matrix::share::{offsets, pack, parcel};
use crate::random::Random;
use crate::square::Square;
use crate::team::{Arrangement, Crew, Order, Split, Team, Worker};

#[derive(Clone)]
pub struct Ranks {
    pub line: Arc<Line>,
    pub workers: Vec<Worker>,
}

impl Team for Ranks {
    fn device(&self) -> String {
        "mpi".into()
    }

    fn workers(&self) -> &[Worker] {
        &self.workers
    }

    fn adopt(&self, b: &Square) -> Result<()> {
        self.line
            .call(Command::Adopt { mixed: b.is_mixed() }, pack(&b.tables()), Vec::new())
            .map(drop)
    }

    fn profiles(&self, _: &Square, direction: Direction, width: usize) -> Result<Vec<Profile>> {
        Ok(self
            .line
            .tell(Command::Profile { direction, width })?
            .iter()
            .map(|words| decode(words))
            .collect())
    }

    fn link_rate(&self, bytes: usize) -> Result<f64> {
        let rates = self.line.tell(Command::LinkRate { bytes })?;
        Ok(rates.iter().map(|words| decode(words)).fold(f64::MAX, f64::min))
    }

    fn iteration<'a>(
        &'a self,
        setup: Setup<'a>,
        arrangement: &Arrangement,
    ) -> Result<Box<dyn Iteration + 'a>> {
        let Setup { direction, z, probe, products, .. } = setup;
        let weights: Vec<_> = z.starts.windows(2).map(|ends| (ends[1] - ends[0]) as u32).collect();
        let probes = arrangement.posts.iter().map(|post| probe[post.columns.clone()].to_vec());
        // If one fails to join, dropping this dismisses the others.
        let crew = Joined(&self.line);
        let command = Command::Join { direction, products, arrangement: arrangement.clone() };
        self.line.call(command, pack(&[&weights, &z.rows]), probes.collect())?;
        Ok(Box::new(Split::new(Box::new(crew), setup, arrangement.posts.clone())))
    }

    fn peak_card_bytes(&self) -> Result<u64> {
        Ok(self.line.tell(Command::PeakCardBytes)?.concat().into_iter().max().unwrap_or(0))
    }
}

struct Joined<'a>(&'a Line);

impl Crew for Joined<'_> {
    fn perform(&mut self, order: Order, inputs: Vec<Vec<u64>>) -> Result<Vec<Vec<u64>>> {
        self.0.call(Command::Perform(order), Vec::new(), inputs)
    }
}

impl Drop for Joined<'_> {
    fn drop(&mut self) {
        // This waits, so that lingen finds the card empty. It cannot fail.
        let _ = self.0.tell(Command::Dismiss);
    }
}

impl Sink for Ranks {
    /// Each rank gets about as many of the entries.
    fn take(&mut self, first: usize, starts: &[u64], entries: &[u32]) -> Result<()> {
        let (ranks, offset) =
            (self.workers.len(), |relation: usize| (starts[relation] - starts[0]) as usize);
        let cut = |rank: usize| {
            starts
                .partition_point(|start| start - starts[0] < (entries.len() * rank / ranks) as u64)
        };
        let part = |rank: usize| {
            let (from, to) = (cut(rank), cut(rank + 1));
            parcel(first + from, &starts[from..=to], &entries[offset(from)..offset(to)])
        };
        self.line.call(Command::Take, Vec::new(), (0..ranks).map(part).collect()).map(drop)
    }

    fn finish(&mut self, starts: Vec<u64>, ideals: u64) -> Result<Matrix> {
        let large = self.line.tell(Command::Seal { relations: starts.len() - 1, ideals })?;
        let holders = Holders { line: self.line.clone(), mixed: false };
        Ok(Matrix::stand_in(starts, ideals, narrow(&large[0]), Arc::new(holders)))
    }
}

struct Holders {
    line: Arc<Line>,
    mixed: bool,
}

const INFALLIBLE: &str = "a worker answers these, or ends the job";

impl Remote for Holders {
    fn ask(&self, query: Query, input: Vec<u64>) -> Vec<u64> {
        let command = Command::Ask { query, mixed: self.mixed };
        self.line.call(command, input, Vec::new()).expect(INFALLIBLE).swap_remove(0)
    }

    fn mixed(&self, tables: [&[u32]; 3], rows: usize, random: Random) -> Matrix {
        self.line.call(Command::Mix { rows, random }, pack(&tables), Vec::new()).expect(INFALLIBLE);
        let holders = Self { line: self.line.clone(), mixed: true };
        let starts = offsets(&holders.ask(Query::Weights, Vec::new()));
        Matrix::stand_in(starts, tables[0].len() as u64, Vec::new(), Arc::new(holders))
    }
}
