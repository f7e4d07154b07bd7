//! An iteration whose block is dealt out to a crew.

use std::mem;

use rayon::prelude::*;

use super::{Crew, Order, Post};
use crate::Result;
use crate::backend::{Iteration, Setup, xor_into};

/// The elements that one thread deals at a time.
const TASK: usize = 1 << 14;

pub struct Split<'a> {
    crew: Box<dyn Crew + 'a>,
    posts: Vec<Post>,
    size: usize,
    /// The words of an element.
    words: usize,
    n: usize,
    /// The elements of each term or projection that is queued.
    queued: Vec<usize>,
}

impl<'a> Split<'a> {
    pub fn new(crew: Box<dyn Crew + 'a>, setup: Setup, posts: Vec<Post>) -> Self {
        let (size, words, n) = (setup.b.size(), setup.width / 64, setup.z.starts.len() - 1);
        Self { crew, posts, size, words, n, queued: Vec::new() }
    }

    fn tell(&mut self, order: Order) -> Result<()> {
        self.crew.perform(order, Vec::new()).map(drop)
    }

    /// Gives each worker that has work an input of its own.
    fn hand_out(&mut self, order: Order, input: impl Fn(usize, &Post) -> Vec<u64>) -> Result<()> {
        let of = |(worker, post): (usize, &Post)| {
            if post.words.is_empty() { Vec::new() } else { input(worker, post) }
        };
        self.crew.perform(order, self.posts.iter().enumerate().map(of).collect()).map(drop)
    }
}

/// For each pass of a post, the words of an element that it takes, and the words in its own elements.
fn passes(post: &Post) -> impl Iterator<Item = (std::ops::Range<usize>, usize)> {
    let (words, narrow) = (post.words.clone(), post.passes_and_width().1 / 64);
    words.clone().step_by(narrow).map(move |first| (first..words.end.min(first + narrow), narrow))
}

/// A post's part of some elements of `words` words.
fn pick(post: &Post, elements: &[u64], words: usize) -> Vec<u64> {
    let (count, (pass_count, width)) = (elements.len() / words, post.passes_and_width());
    let mut picked = vec![0; pass_count * count * width / 64];
    for (pass, (taken, narrow)) in passes(post).enumerate() {
        let to = picked[pass * count * narrow..].par_chunks_mut(narrow);
        to.zip(elements.par_chunks(words)).with_min_len(TASK).for_each(|(to, from)| {
            to[..taken.len()].copy_from_slice(&from[taken.clone()]);
        });
    }
    picked
}

/// The reverse: takes a post's part off the front of `parts`, and adds it to `elements`.
fn add(post: &Post, parts: &mut &[u64], elements: &mut [u64], words: usize) {
    for (taken, narrow) in passes(post) {
        let from = parts.split_off(..elements.len() / words * narrow).expect("a whole answer");
        let pairs = elements.par_chunks_mut(words).zip(from.par_chunks(narrow));
        pairs.with_min_len(TASK).for_each(|(to, from)| xor_into(&mut to[taken.clone()], from));
    }
}

impl Iteration for Split<'_> {
    fn write(&mut self, v: &[u64]) -> Result<()> {
        let words = self.words;
        self.hand_out(Order::Write, |_, post| {
            pick(post, &v[post.columns.start * words..post.columns.end * words], words)
        })
    }

    fn read(&mut self) -> Result<Vec<u64>> {
        let (mut v, words) = (vec![0; self.size * self.words], self.words);
        for (post, part) in self.posts.iter().zip(self.crew.perform(Order::Read, Vec::new())?) {
            let own = &mut v[post.columns.start * words..post.columns.end * words];
            add(post, &mut &part[..], own, words);
        }
        Ok(v)
    }

    fn save(&mut self, spare: usize) -> Result<()> {
        self.tell(Order::Save(spare))
    }

    fn restore(&mut self, spare: usize) -> Result<()> {
        self.tell(Order::Restore(spare))
    }

    fn multiply(&mut self) -> Result<()> {
        self.tell(Order::Multiply)
    }

    fn inject(&mut self, f: &[u64]) -> Result<()> {
        let words = self.words;
        self.hand_out(Order::Inject, |_, post| pick(post, f, words))
    }

    fn emit_term(&mut self) -> Result<()> {
        self.queued.push(self.n);
        self.tell(Order::Term)
    }

    fn emit_projection(&mut self) -> Result<()> {
        self.queued.push(64);
        self.tell(Order::Projection)
    }

    fn set_probe(&mut self, probe: &[u64]) -> Result<()> {
        self.hand_out(Order::SetProbe, |_, post| probe[post.columns.clone()].to_vec())
    }

    fn collect(&mut self) -> Result<Vec<u64>> {
        let (queued, words) = (mem::take(&mut self.queued), self.words);
        let mut all = vec![0; queued.iter().sum::<usize>() * words];
        for (post, parts) in self.posts.iter().zip(self.crew.perform(Order::Collect, Vec::new())?) {
            let (mut parts, mut at) = (&parts[..], 0);
            for count in &queued {
                add(post, &mut parts, &mut all[at..at + count * words], words);
                at += count * words;
            }
        }
        Ok(all)
    }

    fn damage_layout(&mut self, at: u64) -> Result<()> {
        let busy: Vec<_> =
            (0..self.posts.len()).filter(|&w| !self.posts[w].words.is_empty()).collect();
        let victim = busy[(at >> 48) as usize % busy.len()];
        self.hand_out(Order::Damage, |worker, _| if worker == victim { vec![at] } else { vec![] })
    }

    fn reload(&mut self) -> Result<()> {
        self.tell(Order::Reload)
    }
}
