//! An open card: its memory budget, launches and timing.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use bytesize::ByteSize;
use gpu_kernels::Kernel;

use super::driver::cards::cards;
use super::driver::cuda::Cuda;
use super::driver::{CardInfo, Driver, Lane, Launch};
use super::hybrid::{Overrides, Tuning};
use crate::{Error, Result};

/// What we leave free for the driver's own needs and for the rounding of allocations.
const DRIVER_RESERVE: u64 = 256 << 20;

/// The shape of a launch.
#[derive(Clone, Copy, Debug)]
pub struct Grid {
    pub blocks: usize,
    pub threads: u32,
    pub shared_words: usize,
}

impl Grid {
    /// At least `count` threads with no shared memory, in the largest blocks that `kernel` allows.
    pub fn covering<A>(kernel: &Kernel<A>, count: usize) -> Self {
        let threads = kernel.max_threads;
        Self { blocks: count.div_ceil(threads as usize), threads, shared_words: 0 }
    }
}

/// A card with the kernels loaded. Work runs in the order of the calls, and only reading a
/// [`Buffer`](super::Buffer) or timing waits for it.
pub struct Card {
    pub(super) driver: Arc<dyn Driver>,
    info: CardInfo,
    /// What the user has fixed of the hybrid format's tuning.
    pub(super) overrides: Overrides,
    /// Where tunings are remembered.
    pub(super) tuning_dir: Option<PathBuf>,
    /// Whether to try to pin host memory.
    pub(super) pins: bool,
    limit: u64,
    used: AtomicU64,
    peak: AtomicU64,
}

impl Card {
    /// Opens `cuda:ordinal`, or says why that cannot be done.
    pub fn open(ordinal: u32) -> Result<Self> {
        Self::open_with(ordinal, None)
    }

    /// Like [`Self::open`], with kernels in `ptx` taking the place of the built-in ones.
    pub fn open_with(ordinal: u32, ptx: Option<&str>) -> Result<Self> {
        let cards = cards()?;
        let info = cards.get(ordinal as usize).cloned().ok_or_else(|| {
            Error::Device(format!("there is no cuda:{ordinal}: the driver sees {}", cards.len()))
        })?;
        if let Some(obstacle) = info.obstacle() {
            return Err(Error::Device(obstacle));
        }
        let driver = Cuda::open(&info, ptx)?;
        // What was best for the built-in kernels says nothing of others, and the other way round.
        let cache = dirs::cache_dir().filter(|_| ptx.is_none());
        let tuning_dir = cache.map(|cache| cache.join("wiedemann").join("tuning"));
        Ok(Self { tuning_dir, ..Self::new(Box::new(driver), info)? })
    }

    pub(super) fn new(driver: Box<dyn Driver>, info: CardInfo) -> Result<Self> {
        let limit = driver.free_bytes()?.saturating_sub(DRIVER_RESERVE);
        let overrides = Overrides::default();
        Ok(Self {
            driver: driver.into(),
            info,
            overrides,
            tuning_dir: None,
            pins: true,
            limit,
            used: 0.into(),
            peak: 0.into(),
        })
    }

    /// A handle for one of so many workers on this card, with its part of the memory.
    ///
    /// Siblings share their lanes, and so take turns launch by launch. Side by side, the blocks of
    /// a wave could start at different times, and no longer sweep the input through L2 together.
    pub fn sibling(&self, siblings: usize) -> Self {
        Self {
            driver: self.driver.clone(),
            info: self.info.clone(),
            overrides: self.overrides.clone(),
            tuning_dir: self.tuning_dir.clone(),
            pins: self.pins,
            limit: self.limit / siblings as u64,
            used: 0.into(),
            peak: 0.into(),
        }
    }

    pub fn info(&self) -> &CardInfo {
        &self.info
    }

    /// The bytes that buffers may take in all: what was free at the start, or a lower limit.
    pub fn memory(&self) -> u64 {
        self.limit
    }

    pub fn limit_memory(&mut self, bytes: u64) {
        self.limit = self.limit.min(bytes);
    }

    /// Fixes some of the hybrid format's tuning.
    pub fn override_tuning(&mut self, overrides: Overrides) {
        self.overrides = overrides;
    }

    /// The nearest tuning that keeps to the overrides and that this card can run.
    pub(super) fn allowed(&self, tuning: Tuning) -> Tuning {
        self.overrides.apply(tuning).within(&self.info)
    }

    /// The bytes that buffers take now.
    pub fn used_memory(&self) -> u64 {
        self.used.load(Relaxed)
    }

    /// The bytes that further buffers may take.
    pub fn free_memory(&self) -> u64 {
        self.limit.saturating_sub(self.used_memory())
    }

    /// Opens direct access to another card's memory, and says whether there is any.
    pub fn reaches(&self, other: &Self) -> bool {
        self.driver.reach(other.info.ordinal)
    }

    /// The most bytes that buffers have taken at one time.
    pub fn peak_memory(&self) -> u64 {
        self.peak.load(Relaxed)
    }

    pub(super) fn allocate(&self, bytes: usize) -> Result<u64> {
        let total = self.used_memory().saturating_add(bytes as u64);
        let address = if total <= self.limit { self.driver.allocate(bytes)? } else { None };
        let address = address.ok_or_else(|| {
            let (name, total, limit) = (&self.info.name, ByteSize(total), ByteSize(self.limit));
            Error::Memory(format!(
                "{name} is out of memory: {total} or more needed, {limit} usable"
            ))
        })?;
        self.peak.fetch_max(self.used.fetch_add(bytes as u64, Relaxed) + bytes as u64, Relaxed);
        Ok(address)
    }

    /// # Safety
    ///
    /// The allocation came from [`Self::allocate`], and is not used again.
    pub(super) unsafe fn free(&self, address: u64, bytes: usize) {
        // SAFETY: the caller's promise.
        unsafe { self.driver.free(address, bytes) };
        self.used.fetch_sub(bytes as u64, Relaxed);
    }

    /// Whether a kernel for newer cards runs on this one.
    pub fn can_run<A>(&self, kernel: &Kernel<A>) -> bool {
        self.driver.can_run(kernel.name)
    }

    /// Enqueues a kernel. An empty grid does nothing.
    ///
    /// The argument's spans must be of live buffers. A kernel that strays from them can spoil the
    /// card's memory or fail, but it cannot reach the host's. The emulator checks that none does.
    pub fn launch<A: Copy + 'static>(&self, kernel: &Kernel<A>, grid: Grid, arg: A) -> Result<()> {
        self.launch_on(Lane::Work, kernel, grid, arg)
    }

    /// Like [`Self::launch`], in any lane.
    pub(super) fn launch_on<A: Copy + 'static>(
        &self,
        lane: Lane,
        kernel: &Kernel<A>,
        grid: Grid,
        arg: A,
    ) -> Result<()> {
        assert!(grid.threads <= kernel.max_threads, "too many threads for {}", kernel.name);
        assert!(4 * grid.shared_words <= self.info.shared_bytes, "too much shared memory");
        if grid.blocks == 0 {
            return Ok(());
        }
        let emulate = &|| {
            #[cfg(test)]
            super::testing::emulate(kernel, grid, &arg);
        };
        let launch =
            Launch { name: kernel.name, lane, grid, argument: (&raw const arg).cast(), emulate };
        // SAFETY: `Kernel<A>` ties the argument's type to the entry, and see above.
        unsafe { self.driver.launch(launch) }
    }

    /// The seconds that the card spends on what `work` enqueues.
    pub fn time(&self, mut work: impl FnMut() -> Result<()>) -> Result<f64> {
        self.driver.time(&mut work)
    }

    /// The median of `runs` timings of `work`, after one run to warm up.
    pub fn median_time(&self, runs: usize, mut work: impl FnMut() -> Result<()>) -> Result<f64> {
        work()?;
        let mut times = (0..runs).map(|_| self.time(&mut work)).collect::<Result<Vec<_>>>()?;
        times.sort_by(f64::total_cmp);
        Ok(times[runs / 2])
    }
}
