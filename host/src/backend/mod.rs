//! What the solver asks of a device.
//!
//! A *block* is `N` elements of `width` bits: element `i` is the `width / 64` words from
//! `i * width / 64`, and bit `j` of it is bit `j % 64` of word `j / 64`.

mod profile;
mod seat;
mod share;

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::square::Square;
pub use profile::{Estimate, HUGE_PAGE, Load, Profile, Room, queue_bytes};
pub use seat::Seat;
pub use share::{Elements, Link, MOST_ROUND_BYTES, ROUNDS, Share};

/// The block widths that the products support, in bits.
pub const WIDTHS: [usize; 4] = [64, 128, 256, 512];

/// One of `count` nearly equal parts of a range.
pub fn fraction(all: &Range<usize>, index: usize, count: usize) -> Range<usize> {
    let cut = |index: usize| all.start + all.len() * index / count;
    cut(index)..cut(index + 1)
}

pub fn xor_into(sum: &mut [u64], words: &[u64]) {
    sum.iter_mut().zip(words).for_each(|(sum, word)| *sum ^= word);
}

/// Which of the two products.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Direction {
    /// `B·v`: each ideal sums the relations that hold it.
    ToIdeals,
    /// `Bᵀ·v`: each relation sums its ideals.
    ToRelations,
}

impl fmt::Display for Direction {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(if *self == Self::ToIdeals { "to ideals" } else { "to relations" })
    }
}

/// The sparse `N × n` block `z`. Column `j` has ones in `rows[starts[j]..starts[j + 1]]`.
#[derive(Clone)]
pub struct SparseBlock {
    pub starts: Vec<u64>,
    pub rows: Vec<u32>,
}

impl SparseBlock {
    /// The block without its ones in any other rows.
    pub fn within(&self, rows: &Range<usize>) -> Cow<'_, Self> {
        let is_kept = |&&row: &&u32| rows.contains(&(row as usize));
        if self.rows.iter().all(|row| is_kept(&row)) {
            return Cow::Borrowed(self);
        }
        let mut kept = Self { starts: vec![0], rows: Vec::new() };
        for ends in self.starts.windows(2) {
            kept.rows.extend(self.rows[ends[0] as usize..ends[1] as usize].iter().filter(is_kept));
            kept.starts.push(kept.rows.len() as u64);
        }
        Cow::Owned(kept)
    }
}

/// Everything that stays fixed while one block is iterated.
#[derive(Clone, Copy)]
pub struct Setup<'a> {
    pub b: &'a Square<'a>,
    pub direction: Direction,
    /// One of [`WIDTHS`] for a device, and any multiple of 64 for a team.
    pub width: usize,
    pub z: &'a SparseBlock,
    /// A dense `N × 64` block, on which the checks project.
    pub probe: &'a [u64],
    /// How many products will follow, which bounds the time that tuning may take.
    pub products: usize,
}

/// A device's part in an iteration that may be more than it can hold at once.
#[derive(Clone)]
pub struct Role {
    /// How many blocks take turns with the one layout.
    pub passes: usize,
    /// Whether to build the layout in small steps, which is slower and takes less host memory.
    pub frugal: bool,
    /// If other devices have the other columns of `B`. Then the probe, and the blocks that are
    /// written and read, have only this device's elements, and only those go into what is emitted.
    pub share: Option<Share>,
}

impl Role {
    pub const ALONE: Self = Self { passes: 1, frugal: false, share: None };

    /// The columns of `B` that the device multiplies, and the elements that are its own.
    pub fn columns(&self, b: &Square) -> Range<usize> {
        self.share.as_ref().map_or(0..b.size(), Share::own)
    }
}

/// A block `v` on a device, zero at first, and the matrix that multiplies it.
///
/// Only `read` and `collect` wait for the device.
pub trait Iteration: Send {
    /// Sets `v`.
    fn write(&mut self, v: &[u64]) -> Result<()>;
    /// Returns `v`.
    fn read(&mut self) -> Result<Vec<u64>>;
    /// Copies `v` to spare block 0 or 1, which stays on the device.
    fn save(&mut self, spare: usize) -> Result<()>;
    /// Sets `v` to a spare block.
    fn restore(&mut self, spare: usize) -> Result<()>;
    /// Replaces `v` by its product.
    fn multiply(&mut self) -> Result<()>;
    /// Adds `z·f` to `v`, where `f` has `n` elements.
    fn inject(&mut self, f: &[u64]) -> Result<()>;
    /// Queues the `n` elements of `zᵀ·v`.
    fn emit_term(&mut self) -> Result<()>;
    /// Queues the 64 elements of `probeᵀ·v`.
    fn emit_projection(&mut self) -> Result<()>;
    /// Replaces the probe, also for later reloads.
    fn set_probe(&mut self, probe: &[u64]) -> Result<()>;
    /// Takes all that was queued, in order.
    fn collect(&mut self) -> Result<Vec<u64>>;
    /// Flips one bit of the device's copy of the matrix, chosen by `at`, to exercise the checks.
    fn damage_layout(&mut self, at: u64) -> Result<()>;
    /// Lays the matrix out and uploads it again, with `z` and the probe. The blocks stay.
    fn reload(&mut self) -> Result<()>;
    /// Makes the next of a [`Role`]'s blocks `v`, with its spares. The queue is common to all.
    fn turn(&mut self) {}
}

/// A device that multiplies blocks.
pub trait Backend: Sync {
    /// Predicts an iteration from short measurements, without building it.
    fn profile(&self, b: &Square, direction: Direction, width: usize) -> Result<Profile>;
    /// Lays the role's part of the matrix out on the device.
    fn join<'a>(&'a self, setup: Setup<'a>, role: Role) -> Result<Box<dyn Iteration + 'a>>;
    /// Lays the whole matrix out on the device.
    fn iteration<'a>(&'a self, setup: Setup<'a>) -> Result<Box<dyn Iteration + 'a>> {
        self.join(setup, Role::ALONE)
    }
}
