//! The few things that we ask of a card, which the CUDA driver and the emulator both provide.

pub mod cards;
pub mod cuda;
#[cfg(test)]
pub mod emulated;
mod forward;
mod lanes;
mod ptx;

use std::ffi::c_void;

use super::Grid;
use crate::Result;
pub use lanes::{Lane, Lanes, Mark};

/// What a card is.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CardInfo {
    /// The `N` of `cuda:N`.
    pub ordinal: u32,
    /// The maker's name for it.
    pub name: String,
    /// The compute capability, such as 86 for `sm_86`.
    pub sm: u32,
    /// The number of multiprocessors.
    pub multiprocessors: usize,
    /// The most shared memory that one block may have, in bytes.
    pub shared_bytes: usize,
    /// The size of the L2 cache, in bytes.
    pub l2_bytes: usize,
    /// The size of the memory, in bytes.
    pub memory_bytes: u64,
    /// Its PCI domain, bus and device, which are the same for every process of a machine.
    pub address: [usize; 3],
}

/// One launch.
pub struct Launch<'a> {
    pub name: &'static str,
    pub lane: Lane,
    pub grid: Grid,
    /// The kernel's one argument.
    pub argument: *const (),
    /// Runs the launch in the emulator.
    #[cfg_attr(not(test), expect(dead_code, reason = "only the tests have an emulated driver"))]
    pub emulate: &'a dyn Fn(),
}

/// A card. Its operations take effect in the order of the calls, on [`Lane::Work`], except that
/// a launch names its lane.
///
/// The `unsafe` methods need addresses inside live allocations, and kernels that keep within them.
pub trait Driver: Lanes + Send + Sync {
    /// Returns an address that is a multiple of 256, or `None` if the card is full.
    fn allocate(&self, bytes: usize) -> Result<Option<u64>>;
    unsafe fn free(&self, address: u64, bytes: usize);
    fn free_bytes(&self) -> Result<u64>;
    /// Returns once `from` may be reused.
    unsafe fn upload(&self, to: u64, from: &[u8]) -> Result<()>;
    /// Waits for the card.
    unsafe fn download(&self, to: &mut [u8], from: u64) -> Result<()>;
    unsafe fn copy(&self, to: u64, from: u64, bytes: usize) -> Result<()>;
    unsafe fn zero(&self, at: u64, bytes: usize) -> Result<()>;
    /// Whether the card and its driver are new enough for a kernel.
    fn can_run(&self, kernel: &'static str) -> bool;
    unsafe fn launch(&self, launch: Launch) -> Result<()>;
    /// Makes the card current on this thread, and gives its stream, for one of NVIDIA's libraries.
    fn cuda_stream(&self) -> Result<*mut c_void>;
    /// The seconds that the card spends on what `work` enqueues.
    fn time(&self, work: &mut dyn FnMut() -> Result<()>) -> Result<f64>;
}
