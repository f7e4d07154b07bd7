//! Adds one block to another, as when several cards each have a part of a sum.

use crate::Kernel;
use crate::block::xor;
use crate::device::{Span, thread};
use crate::kernel::kernel;

/// Adds `from` to `to`.
pub const ADD: Kernel<Add> = kernel!("add_blocks", 256, Add, add);

/// The argument of a launch with a thread for each two words.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Add {
    /// The sum.
    pub to: Span,
    /// As many words, which is an even number.
    pub from: Span,
}

#[inline(always)]
fn add(blocks: &Add) {
    let at = 2 * thread::index();
    if at < blocks.to.words() {
        blocks.to.store::<2>(at, xor(blocks.to.load(at), blocks.from.load_once(at)));
    }
}
