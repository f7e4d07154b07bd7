//! Cards for tests.

use gpu_kernels::Kernel;
use gpu_kernels::device::emulator;

use super::driver::emulated::Emulated;
use super::{Card, CardInfo, Grid};

/// An emulated card with this much shared memory for a block.
pub fn emulated(shared_kb: usize, multiprocessors: usize) -> Card {
    let memory_bytes = 4 << 30;
    let info = CardInfo {
        ordinal: 0,
        name: format!("emulator with {shared_kb} KB"),
        sm: 90,
        multiprocessors,
        shared_bytes: shared_kb << 10,
        l2_bytes: 64 << 10,
        memory_bytes,
        address: [0; 3],
    };
    Card::new(Box::new(Emulated { memory_bytes, sm_80: shared_kb >= 99 }), info).unwrap()
}

/// The first real card. Without one, it says that the test is skipped.
pub fn real() -> Option<Card> {
    use std::io::Write;
    let thread = std::thread::current();
    let test = thread.name().unwrap_or_default();
    // A direct write gets past the harness, which hides what a passing test prints.
    let skip = |why: &_| writeln!(std::io::stderr(), "{test}: skipped, {why}").unwrap();
    super::cards().inspect_err(skip).ok()?;
    Some(Card::open(0).unwrap())
}

/// A card on a system that cannot pin memory.
pub fn without_pinning(mut card: Card) -> Card {
    card.pins = false;
    card
}

pub(super) fn emulate<A: Copy + 'static>(kernel: &Kernel<A>, grid: Grid, argument: &A) {
    emulator::launch(kernel.body, argument, grid.blocks as u32, grid.threads, grid.shared_words);
}
