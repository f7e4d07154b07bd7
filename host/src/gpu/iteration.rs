//! The solver's whole-block operations on a card.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::ops::Range;

use gpu_kernels::device::Span;
use gpu_kernels::device::warp::WARP_SIZE;
use gpu_kernels::{ByWidth, sparse_block};
use rayon::prelude::*;

use super::dense::DenseRows;
use super::exchange::{Exchange, Progress};
use super::formats::Product;
use super::hybrid::{self, Hybrid, Plan, Scope, Tuning};
use super::spare::Spare;
use super::{Buffer, Card, Grid, estimate};
use crate::Result;
use crate::backend::{
    Backend, Direction, Iteration, Profile, Role, Setup, SparseBlock, queue_bytes,
};
use crate::square::Square;

const AFTER_FAILURE: &str = "no use after a failed reload";

impl Backend for Card {
    fn profile(&self, b: &Square, direction: Direction, width: usize) -> Result<Profile> {
        estimate::profile(self, b, direction, width)
    }

    fn join<'a>(&'a self, setup: Setup<'a>, role: Role) -> Result<Box<dyn Iteration + 'a>> {
        let Setup { b, direction, width, z, probe, products } = setup;
        let scope = Scope { columns: role.columns(b), frugal: role.frugal };
        let tuning = hybrid::tune(self, b, direction, width, &scope, products * role.passes)?;
        let (words, n, z) = (width / 32, z.starts.len() - 1, z.within(&scope.columns));
        let own = scope.columns.start * words..scope.columns.end * words;

        let block = || self.zeros(b.size() * words);
        let blocks = (0..role.passes).map(|_| block()).collect::<Result<Vec<_>>>()?;
        let (next, injected) = (block()?, self.buffer(n * words)?);
        let queue = self.buffer(queue_bytes(b.size(), n, width) / 4)?;
        let exchange = role.share.map(|share| Exchange::new(self, share, direction, width));
        let exchange = exchange.transpose()?;

        let layout = Plan::scoped(self.info(), b.weights(), direction, width, &tuning, &scope);
        let others =
            8 * (probe.len() + z.starts.len()) + 4 * z.rows.len() + 8 * role.passes * own.len();
        let is_roomy = layout.bytes(b) + others as u64 <= self.free_memory();
        let spare = || Spare::zeros(self, own.len(), is_roomy);
        let pass = |v| Ok(Pass { v, spares: [spare()?, spare()?] });
        let mut iteration = OnCard {
            passes: blocks.into_iter().map(pass).collect::<Result<_>>()?,
            operands: None,
            queued: 0,
            collected: Vec::new(),
            probe: probe.into(),
            card: self,
            setup,
            scope,
            own,
            z,
            tuning,
            next,
            injected,
            queue,
            exchange,
        };
        iteration.reload()?;
        Ok(Box::new(iteration))
    }
}

/// All that the card holds and never changes.
struct Operands<'c> {
    matrix: Hybrid<'c>,
    z_starts: Buffer<'c>,
    z_rows: Buffer<'c>,
    probe: DenseRows<'c>,
}

fn upload_probe<'c>(card: &'c Card, probe: &[u64]) -> Result<DenseRows<'c>> {
    let half = |shift| probe.par_iter().map(|&word| (word >> shift) as u32).collect();
    DenseRows::upload(card, [0, 32].map(half))
}

struct OnCard<'a> {
    card: &'a Card,
    setup: Setup<'a>,
    scope: Scope,
    /// The words of a block that belong to the scope's columns.
    own: Range<usize>,
    exchange: Option<Exchange<'a>>,
    z: Cow<'a, SparseBlock>,
    probe: Cow<'a, [u64]>,
    tuning: Tuning,
    /// Missing only after a failed reload.
    operands: Option<Operands<'a>>,
    /// The first is the one whose turn it is.
    passes: VecDeque<Pass<'a>>,
    next: Buffer<'a>,
    injected: Buffer<'a>,
    queue: Buffer<'a>,
    queued: usize,
    collected: Vec<u64>,
}

struct Pass<'a> {
    v: Buffer<'a>,
    spares: [Spare<'a>; 2],
}

impl<'a> OnCard<'a> {
    fn v(&self) -> &Buffer<'a> {
        &self.passes[0].v
    }

    /// Tells the other devices of a change to this one's elements, if their products read them.
    fn publish(&mut self) -> Result<()> {
        match &mut self.exchange {
            Some(exchange) if self.setup.direction == Direction::ToRelations => {
                exchange.run(&self.passes[0].v, Progress::now(self.card)?)
            }
            _ => Ok(()),
        }
    }

    fn operands(&self) -> &Operands<'a> {
        self.operands.as_ref().expect(AFTER_FAILURE)
    }

    /// Takes `words` words of the queue, and returns where they start.
    fn reserve(&mut self, words: usize) -> Result<usize> {
        if self.queued + words > self.queue.words() {
            self.drain()?;
        }
        self.queued += words;
        Ok(self.queued - words)
    }

    fn drain(&mut self) -> Result<()> {
        let old = self.collected.len();
        self.collected.resize(old + std::mem::take(&mut self.queued) / 2, 0);
        self.queue.read(0, &mut self.collected[old..])
    }

    fn with_z(&self, kernels: &ByWidth<sparse_block::SparseBlock>, short: Span) -> Result<()> {
        let (kernel, operands) = (kernels.get(self.setup.width), self.operands());
        let (starts, rows) = (operands.z_starts.span(), operands.z_rows.span());
        let grid = Grid::covering(kernel, (self.setup.z.starts.len() - 1) * WARP_SIZE as usize);
        let long = self.v().span();
        self.card.launch(kernel, grid, sparse_block::SparseBlock { starts, rows, long, short })
    }
}

impl Iteration for OnCard<'_> {
    fn write(&mut self, v: &[u64]) -> Result<()> {
        assert_eq!(2 * v.len(), self.own.len());
        self.v().write(self.own.start, v)?;
        self.publish()
    }

    fn read(&mut self) -> Result<Vec<u64>> {
        let mut v = vec![0; self.own.len() / 2];
        self.v().read(self.own.start, &mut v).map(|()| v)
    }

    fn save(&mut self, spare: usize) -> Result<()> {
        let Pass { v, spares } = &mut self.passes[0];
        spares[spare].save(v, self.own.clone())
    }

    fn restore(&mut self, spare: usize) -> Result<()> {
        self.passes[0].spares[spare].restore(self.v(), self.own.start)?;
        self.publish()
    }

    fn multiply(&mut self) -> Result<()> {
        let matrix = &self.operands.as_ref().expect(AFTER_FAILURE).matrix;
        let (v, next) = (&mut self.passes[0].v, &mut self.next);
        match &mut self.exchange {
            Some(exchange) => exchange.run(next, matrix.multiply_marking(v, next)?)?,
            None => matrix.multiply(v, next)?,
        }
        std::mem::swap(v, next);
        Ok(())
    }

    fn inject(&mut self, f: &[u64]) -> Result<()> {
        self.injected.write(0, f)?;
        self.with_z(&sparse_block::SCATTER, self.injected.span())?;
        self.publish()
    }

    fn emit_term(&mut self) -> Result<()> {
        let words = self.injected.words();
        let at = self.reserve(words)?;
        self.with_z(&sparse_block::GATHER, self.queue.span().skip(at).take(words))
    }

    fn emit_projection(&mut self) -> Result<()> {
        let (width, words) = (self.setup.width, 64 * self.setup.width / 32);
        let at = self.reserve(words)?;
        self.queue.zero(at..at + words)?;
        let sums = self.queue.span().skip(at).take(words);
        let own = self.v().span().skip(self.own.start).take(self.own.len());
        self.operands().probe.add_to_rows(width, own, sums)
    }

    fn set_probe(&mut self, probe: &[u64]) -> Result<()> {
        self.probe = probe.to_vec().into();
        if let Some(operands) = &mut self.operands {
            // The old one goes first, so that the estimate of the memory holds.
            operands.probe.groups.clear();
            operands.probe = upload_probe(self.card, probe)?;
        }
        Ok(())
    }

    fn collect(&mut self) -> Result<Vec<u64>> {
        self.drain().map(|()| std::mem::take(&mut self.collected))
    }

    fn damage_layout(&mut self, at: u64) -> Result<()> {
        self.operands.as_mut().expect(AFTER_FAILURE).matrix.flip_bit(at)
    }

    fn reload(&mut self) -> Result<()> {
        // The old copy goes first: the card may not have room for two.
        self.operands = None;
        let (card, Setup { b, direction, width, .. }) = (self.card, self.setup);
        self.operands = Some(Operands {
            z_starts: card.upload(&self.z.starts)?,
            z_rows: card.upload(&self.z.rows)?,
            probe: upload_probe(card, &self.probe)?,
            // This comes last, since it takes what room is left.
            matrix: Hybrid::build(card, b, direction, width, &self.tuning, &self.scope)?,
        });
        Ok(())
    }

    fn turn(&mut self) {
        self.passes.rotate_left(1);
    }
}
