//! A block in host memory and the layout that multiplies it.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::mem;
use std::ops::Range;

use rayon::prelude::*;

use super::block::Block;
use super::cuts::cut;
use super::layout::Layout;
use super::{Cpu, projection, sparse_block};
use crate::Result;
use crate::backend::{Direction, Elements, Iteration, Role, Setup, Share, SparseBlock};

pub struct CpuIteration<'a> {
    cpu: &'a Cpu,
    setup: Setup<'a>,
    columns: Range<usize>,
    /// The words of a block that belong to those columns.
    own: Range<usize>,
    /// With the memory that its exchange goes through.
    share: Option<(Share, Block)>,
    z: Cow<'a, SparseBlock>,
    probe: Cow<'a, [u64]>,
    layout: Layout,
    /// The first is the one whose turn it is.
    passes: VecDeque<Pass>,
    next: Block,
    queue: Vec<u64>,
}

struct Pass {
    v: Block,
    /// These take no memory until they are written.
    spares: [Block; 2],
    /// A spare that is owed `v`. If a product comes next, it gets the old block without a copy.
    owed: Option<usize>,
}

impl Pass {
    /// Pays what is owed. Call it before `v` changes in place.
    fn settle(&mut self, own: &Range<usize>) -> &mut Self {
        if let Some(spare) = self.owed.take() {
            copy(&self.v[own.clone()], &mut self.spares[spare]);
        }
        self
    }
}

impl<'a> CpuIteration<'a> {
    pub fn new(cpu: &'a Cpu, setup: Setup<'a>, role: Role) -> Result<Self> {
        let (words, columns) = (setup.width / 64, role.columns(setup.b));
        let own = columns.start * words..columns.end * words;
        let (block, spare) =
            (|| Block::zeroed(setup.b.size() * words), || Block::zeroed(own.len()));
        let pass = |_| Ok(Pass { v: block()?, spares: [spare()?, spare()?], owed: None });
        let with_staging =
            |share: Share| Block::zeroed(share.staging_words(words)).map(|s| (share, s));
        let mut iteration = Self {
            passes: (0..role.passes).map(pass).collect::<Result<_>>()?,
            next: block()?,
            share: role.share.map(with_staging).transpose()?,
            z: setup.z.within(&columns),
            probe: setup.probe.into(),
            layout: Layout::default(),
            queue: Vec::new(),
            cpu,
            setup,
            columns,
            own,
        };
        iteration.reload().map(|()| iteration)
    }

    fn exchange(&mut self) -> Result<()> {
        let Some((share, staging)) = &mut self.share else { return Ok(()) };
        let (words, v) = (self.setup.width / 64, &mut self.passes[0].v);
        share.exchange(self.setup.direction, words, staging, &mut InMemory { words, v })
    }

    /// Tells the other devices of a change to this one's elements, if their products read them.
    fn publish(&mut self) -> Result<()> {
        if self.setup.direction == Direction::ToRelations { self.exchange() } else { Ok(()) }
    }

    fn own(&self) -> &[u64] {
        &self.passes[0].v[self.own.clone()]
    }
}

struct InMemory<'a> {
    words: usize,
    v: &'a mut [u64],
}

impl Elements for InMemory<'_> {
    fn fetch(&mut self, elements: Range<usize>, to: &mut [u64]) -> Result<()> {
        copy(&self.v[elements.start * self.words..elements.end * self.words], to);
        Ok(())
    }

    fn store(&mut self, elements: Range<usize>, from: &[u64]) -> Result<()> {
        copy(from, &mut self.v[elements.start * self.words..elements.end * self.words]);
        Ok(())
    }
}

fn copy(from: &[u64], to: &mut [u64]) {
    const WORDS_PER_TASK: usize = 1 << 18;
    assert_eq!(from.len(), to.len());
    let tasks = to.par_chunks_mut(WORDS_PER_TASK).zip(from.par_chunks(WORDS_PER_TASK));
    tasks.for_each(|(to, from)| to.copy_from_slice(from));
}

impl Iteration for CpuIteration<'_> {
    fn write(&mut self, v: &[u64]) -> Result<()> {
        copy(v, &mut self.passes[0].settle(&self.own).v[self.own.clone()]);
        self.publish()
    }

    fn read(&mut self) -> Result<Vec<u64>> {
        let mut v = vec![0; self.own.len()];
        copy(self.own(), &mut v);
        Ok(v)
    }

    fn save(&mut self, spare: usize) -> Result<()> {
        let pass = self.passes[0].settle(&self.own);
        pass.owed = Some(spare);
        if self.share.is_some() {
            // Then a spare is shorter than a block.
            pass.settle(&self.own);
        }
        Ok(())
    }

    fn restore(&mut self, spare: usize) -> Result<()> {
        let Pass { v, spares, .. } = self.passes[0].settle(&self.own);
        copy(&spares[spare], &mut v[self.own.clone()]);
        self.publish()
    }

    fn multiply(&mut self) -> Result<()> {
        let (Pass { v, spares, owed }, next) = (&mut self.passes[0], &mut self.next);
        let product = match self.setup.direction {
            Direction::ToRelations => &mut next[self.own.clone()],
            Direction::ToIdeals => &mut next[..],
        };
        if self.columns.is_empty() {
            product.fill(0);
        }
        self.layout.multiply(self.cpu.simd, self.setup.width / 64, v, product);
        mem::swap(v, next);
        if let Some(spare) = owed.take() {
            mem::swap(next, &mut spares[spare]);
        }
        self.exchange()
    }

    // `z` is so sparse that the plain loops over it take no time beside a product.
    fn inject(&mut self, f: &[u64]) -> Result<()> {
        let v = &mut self.passes[0].settle(&self.own).v;
        sparse_block::inject(&self.z, self.setup.width, f, v);
        self.publish()
    }

    fn emit_term(&mut self) -> Result<()> {
        self.queue.extend(sparse_block::term(&self.z, self.setup.width, &self.passes[0].v));
        Ok(())
    }

    fn emit_projection(&mut self) -> Result<()> {
        self.queue.extend(projection(&self.probe, self.setup.width, self.own()));
        Ok(())
    }

    fn set_probe(&mut self, probe: &[u64]) -> Result<()> {
        self.probe = probe.to_vec().into();
        Ok(())
    }

    fn collect(&mut self) -> Result<Vec<u64>> {
        Ok(mem::take(&mut self.queue))
    }

    fn damage_layout(&mut self, at: u64) -> Result<()> {
        self.layout.damage(at);
        Ok(())
    }

    fn reload(&mut self) -> Result<()> {
        // Free the old layout first: there may be room for only one.
        self.layout = Layout::default();
        let Setup { b, direction, width, .. } = self.setup;
        let parts = cut(b, self.columns.clone(), direction, width / 64, &self.cpu.tuning);
        self.layout = Layout::new(b, direction, parts);
        Ok(())
    }

    fn turn(&mut self) {
        self.passes.rotate_left(1);
    }
}
