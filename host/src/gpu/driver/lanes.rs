//! Copies and kernels that run side by side.

use std::sync::Arc;

use cust::context::Context;
use cust::device::Device;
use cust::event::EventFlags;
use cust::sys::{self, CUresult};

use super::cuda::{Cuda, check};
use crate::Result;

/// A stream of a card. Lanes run side by side, except where one waits for a [`Mark`] in another.
#[derive(Clone, Copy)]
pub enum Lane {
    Work,
    /// Takes every other wave of a product, to use the multiprocessors that the one before leaves.
    Beside,
    /// Brings the streamed part of a layout.
    Layout,
    /// Carries blocks to and from other devices.
    Exchange,
}

impl Lane {
    pub const ALL: [Self; 4] = [Self::Work, Self::Beside, Self::Layout, Self::Exchange];
}

/// A point in a lane, for which a lane of any card can wait. The emulator needs none.
#[derive(Clone, Default)]
pub struct Mark(Option<Arc<Timestamp>>);

struct Timestamp(sys::CUevent);

// SAFETY: the driver lets any thread use an event.
unsafe impl Send for Timestamp {}
// SAFETY: as above.
unsafe impl Sync for Timestamp {}

impl Drop for Timestamp {
    fn drop(&mut self) {
        // SAFETY: the event is ours. The driver keeps it for as long as a stream waits for it.
        unsafe { sys::cuEventDestroy_v2(self.0) };
    }
}

/// The lanes of a card.
pub trait Lanes {
    /// The point after all that is in the lane now.
    fn mark(&self, lane: Lane) -> Result<Mark>;
    /// Holds back what comes into the lane from now on, until the mark is passed.
    fn wait(&self, lane: Lane, mark: &Mark) -> Result<()>;
    /// Waits on the host until the lane is empty.
    fn finish(&self, lane: Lane) -> Result<()>;
    /// Enqueues a copy between any two of the host, this card and a card that it reaches.
    ///
    /// Both ranges must stay valid, and the source unchanged, until the copy is done.
    unsafe fn transfer(&self, lane: Lane, to: u64, from: u64, bytes: usize) -> Result<()>;
    /// Locks host memory for fast copies, and says whether that was possible.
    ///
    /// It must stay mapped until [`Self::unpin`].
    unsafe fn pin(&self, address: u64, bytes: usize) -> bool;
    unsafe fn unpin(&self, address: u64);
    /// Opens direct access to `cuda:ordinal`, and says whether there is any.
    fn reach(&self, ordinal: u32) -> bool;
}

impl Lanes for Cuda {
    fn mark(&self, lane: Lane) -> Result<Mark> {
        // `cust` gives no access to an event that several streams wait for.
        let (mut event, flags) = (std::ptr::null_mut(), EventFlags::DISABLE_TIMING.bits());
        // SAFETY: the driver writes one handle.
        self.call("marking", || check(unsafe { sys::cuEventCreate(&mut event, flags) }))?;
        let mark = Mark(Some(Arc::new(Timestamp(event))));
        // SAFETY: both handles are live.
        let record = || unsafe { sys::cuEventRecord(event, self.lane(lane).as_inner()) };
        self.call("marking", || check(record())).map(|()| mark)
    }

    fn wait(&self, lane: Lane, mark: &Mark) -> Result<()> {
        let (Mark(Some(event)), stream) = (mark, self.lane(lane).as_inner()) else { return Ok(()) };
        // SAFETY: both handles are live.
        self.call("waiting", || check(unsafe { sys::cuStreamWaitEvent(stream, event.0, 0) }))
    }

    fn finish(&self, lane: Lane) -> Result<()> {
        self.call("computing or copying", || self.lane(lane).synchronize())
    }

    unsafe fn transfer(&self, lane: Lane, to: u64, from: u64, bytes: usize) -> Result<()> {
        // SAFETY: the caller vouches for both ranges. The addresses tell the driver where they are.
        let copy = || unsafe { sys::cuMemcpyAsync(to, from, bytes, self.lane(lane).as_inner()) };
        self.call("copying", || check(copy()))
    }

    unsafe fn pin(&self, address: u64, bytes: usize) -> bool {
        let flags = sys::CU_MEMHOSTREGISTER_PORTABLE;
        // SAFETY: the caller keeps the memory mapped.
        let register = || unsafe { sys::cuMemHostRegister_v2(address as _, bytes, flags) };
        self.call("pinning", || check(register())).is_ok()
    }

    unsafe fn unpin(&self, address: u64) {
        // SAFETY: the caller has pinned it. A failure is one that another call reports.
        let _ = self.call("unpinning", || check(unsafe { sys::cuMemHostUnregister(address as _) }));
    }

    fn reach(&self, ordinal: u32) -> bool {
        let enable = |peer: Context| {
            // SAFETY: the peer's context is live.
            let enable = || unsafe { sys::cuCtxEnablePeerAccess(peer.as_raw(), 0) };
            self.call("reaching a peer", || Ok(enable()))
        };
        ordinal == self.ordinal
            || matches!(
                Device::get_device(ordinal).and_then(Context::new).map(enable),
                Ok(Ok(CUresult::CUDA_SUCCESS | CUresult::CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED))
            )
    }
}
