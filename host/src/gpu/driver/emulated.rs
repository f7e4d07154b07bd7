//! A card that is the host's memory and the kernel emulator.

use std::alloc::{self, Layout};
use std::ptr;
use std::time::Instant;

use super::{Driver, Lane, Lanes, Launch, Mark};
use crate::Result;

pub struct Emulated {
    pub memory_bytes: u64,
    pub sm_80: bool,
}

fn layout(bytes: usize) -> Layout {
    Layout::from_size_align(bytes, 256).expect("a size that fits the address space")
}

impl Driver for Emulated {
    fn allocate(&self, bytes: usize) -> Result<Option<u64>> {
        // SAFETY: a buffer never asks for zero bytes.
        let address = unsafe { alloc::alloc(layout(bytes)) };
        // SAFETY: it is ours. Fresh memory on a card is not zero either.
        Ok((!address.is_null()).then(|| unsafe {
            address.write_bytes(0xa5, bytes);
            address as u64
        }))
    }

    unsafe fn free(&self, address: u64, bytes: usize) {
        // SAFETY: the caller owns the allocation.
        unsafe { alloc::dealloc(address as *mut u8, layout(bytes)) }
    }

    fn free_bytes(&self) -> Result<u64> {
        Ok(self.memory_bytes)
    }

    unsafe fn upload(&self, to: u64, from: &[u8]) -> Result<()> {
        // SAFETY: the caller vouches for `to`.
        unsafe { self.copy(to, from.as_ptr() as u64, from.len()) }
    }

    unsafe fn download(&self, to: &mut [u8], from: u64) -> Result<()> {
        // SAFETY: the caller vouches for `from`.
        unsafe { self.copy(to.as_mut_ptr() as u64, from, to.len()) }
    }

    unsafe fn copy(&self, to: u64, from: u64, bytes: usize) -> Result<()> {
        // SAFETY: the caller vouches for both addresses.
        unsafe { ptr::copy(from as *const u8, to as *mut u8, bytes) };
        Ok(())
    }

    unsafe fn zero(&self, at: u64, bytes: usize) -> Result<()> {
        // SAFETY: the caller vouches for the address.
        unsafe { ptr::write_bytes(at as *mut u8, 0, bytes) };
        Ok(())
    }

    fn can_run(&self, _kernel: &'static str) -> bool {
        self.sm_80
    }

    unsafe fn launch(&self, launch: Launch) -> Result<()> {
        (launch.emulate)();
        Ok(())
    }

    fn cuda_stream(&self) -> Result<*mut std::ffi::c_void> {
        Err(crate::Error::Device("the emulator has no CUDA stream".into()))
    }

    fn time(&self, work: &mut dyn FnMut() -> Result<()>) -> Result<f64> {
        let start = Instant::now();
        work().map(|()| start.elapsed().as_secs_f64())
    }
}

/// Every operation is over when its call returns, so there is nothing to wait for.
impl Lanes for Emulated {
    fn mark(&self, _: Lane) -> Result<Mark> {
        Ok(Mark::default())
    }

    fn wait(&self, _: Lane, _: &Mark) -> Result<()> {
        Ok(())
    }

    fn finish(&self, _: Lane) -> Result<()> {
        Ok(())
    }

    unsafe fn transfer(&self, _: Lane, to: u64, from: u64, bytes: usize) -> Result<()> {
        // SAFETY: the caller vouches for both ranges.
        unsafe { self.copy(to, from, bytes) }
    }

    unsafe fn pin(&self, _: u64, _: usize) -> bool {
        false
    }

    unsafe fn unpin(&self, _: u64) {}

    fn reach(&self, _: u32) -> bool {
        true
    }
}
