//! Who does what.
//!
//! Consecutive workers form *groups* of one size. Each group iterates its own words of the elements,
//! and needs nothing from the others. Within it, each worker multiplies its own columns of `B`.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::backend::WIDTHS;

/// Speeds within this ratio count as equal, since a measurement is no better.
const EQUAL: f64 = 1.05;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Arrangement {
    /// One for each worker.
    pub posts: Vec<Post>,
    /// The workers in a group.
    pub group: usize,
    /// Whether layouts are built in little host memory.
    pub frugal: bool,
}

/// One worker's part of a block.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Post {
    /// Its 64-bit words of each element. With none, it is idle.
    pub words: Range<usize>,
    pub columns: Range<usize>,
}

impl Arrangement {
    /// The same columns at 64 bits, which is work for the first group only.
    pub fn narrow(&self) -> Self {
        let post = |(worker, post): (usize, &Post)| Post {
            words: 0..usize::from(worker < self.group),
            columns: post.columns.clone(),
        };
        Self { posts: self.posts.iter().enumerate().map(post).collect(), ..*self }
    }

    /// The columns of each worker in the group of `worker`.
    pub fn columns_beside(&self, worker: usize) -> Vec<Range<usize>> {
        let posts = &self.posts[worker / self.group * self.group..][..self.group];
        posts.iter().map(|post| post.columns.clone()).collect()
    }

    /// The groups that have work.
    pub fn sequences(&self) -> usize {
        self.posts.iter().filter(|post| !post.words.is_empty()).count() / self.group
    }
}

impl Post {
    /// The passes and the width that cover so many words. Bits beyond those stay zero.
    pub fn covering(words: usize) -> (usize, usize) {
        let passes = (64 * words).div_ceil(WIDTHS[WIDTHS.len() - 1]);
        (passes, 64 * words.div_ceil(passes.max(1)).next_power_of_two())
    }

    pub fn passes_and_width(&self) -> (usize, usize) {
        Self::covering(self.words.len())
    }
}

/// Cuts `size` columns into shares that take equal times at these speeds.
pub fn shares(size: usize, speeds: &[f64]) -> Vec<Range<usize>> {
    let are_equal = speeds.iter().all(|a| speeds.iter().all(|b| *a <= EQUAL * b));
    let speeds: Vec<_> = speeds.iter().map(|&speed| if are_equal { 1.0 } else { speed }).collect();
    let cut = |workers: usize| {
        let fraction = speeds[..workers].iter().sum::<f64>() / speeds.iter().sum::<f64>();
        size.min(((size as f64 * fraction) as usize).next_multiple_of(64))
    };
    (0..speeds.len()).map(|worker| cut(worker)..cut(worker + 1)).collect()
}
