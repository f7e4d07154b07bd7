//! A real card, through `cust`.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use cust::context::{Context, CurrentContext};
use cust::device::Device;
use cust::error::{CudaError, CudaResult};
use cust::event::{Event, EventFlags};
use cust::module::Module;
use cust::stream::{Stream, StreamFlags};
use cust::sys::{self, CUfunction_attribute, CUresult};

use super::ptx::{MODULES, only};
use super::{CardInfo, Driver, Lane, Launch};
use crate::{Error, Result};

pub(super) fn failed(doing: &str) -> impl Fn(CudaError) -> Error {
    move |error| Error::Device(format!("CUDA failed while {doing}: {error:?}"))
}

/// `cust` keeps its own translation private.
pub(super) fn check(status: CUresult) -> CudaResult<()> {
    Err(match status {
        CUresult::CUDA_SUCCESS => return Ok(()),
        CUresult::CUDA_ERROR_OUT_OF_MEMORY => CudaError::OutOfMemory,
        CUresult::CUDA_ERROR_INVALID_VALUE => CudaError::InvalidValue,
        CUresult::CUDA_ERROR_ILLEGAL_ADDRESS => CudaError::IllegalAddress,
        CUresult::CUDA_ERROR_MISALIGNED_ADDRESS => CudaError::MisalignedAddress,
        CUresult::CUDA_ERROR_ECC_UNCORRECTABLE => CudaError::EccUncorrectable,
        CUresult::CUDA_ERROR_LAUNCH_TIMEOUT => CudaError::LaunchTimeout,
        CUresult::CUDA_ERROR_LAUNCH_FAILED => CudaError::LaunchFailed,
        _ => CudaError::UnknownError,
    })
}

/// An open card. The context is last so that it is dropped last.
pub struct Cuda {
    pub(super) ordinal: u32,
    stream: Stream,
    beside_stream: Stream,
    layout_stream: Stream,
    exchange_stream: Stream,
    /// The PTX in which to look for a kernel, in order.
    sources: Vec<Cow<'static, str>>,
    /// A module for each kernel that has been launched.
    compiled: Mutex<HashMap<&'static str, Result<Module>>>,
    shared_bytes: usize,
    context: Context,
}

impl Cuda {
    /// Opens a card. Kernels are looked for in `extra_ptx` first, then in the built-in modules.
    pub fn open(info: &CardInfo, extra_ptx: Option<&str>) -> Result<Self> {
        let context = Device::get_device(info.ordinal).and_then(Context::new);
        let context = context.map_err(failed("opening the card"))?;
        let stream =
            || Stream::new(StreamFlags::NON_BLOCKING, None).map_err(failed("making a stream"));
        let built_in =
            MODULES.iter().filter(|(sm, _)| *sm <= info.sm).map(|(_, ptx)| (*ptx).into());
        let sources =
            extra_ptx.map(|ptx| ptx.to_owned().into()).into_iter().chain(built_in).collect();
        let cuda = Self {
            ordinal: info.ordinal,
            stream: stream()?,
            beside_stream: stream()?,
            layout_stream: stream()?,
            exchange_stream: stream()?,
            sources,
            compiled: Mutex::default(),
            shared_bytes: info.shared_bytes,
            context,
        };
        // A driver that cannot compile our PTX should fail now, while the CPU can still take over.
        cuda.compile(gpu_kernels::sparse_block::SCATTER.get(64).name)?;
        Ok(cuda)
    }

    pub(super) fn lane(&self, lane: Lane) -> &Stream {
        match lane {
            Lane::Work => &self.stream,
            Lane::Beside => &self.beside_stream,
            Lane::Layout => &self.layout_stream,
            Lane::Exchange => &self.exchange_stream,
        }
    }

    /// Runs driver calls in the card's context, whichever thread we are on.
    pub(super) fn call<T>(&self, doing: &str, calls: impl FnOnce() -> CudaResult<T>) -> Result<T> {
        CurrentContext::set_current(&self.context).and_then(|()| calls()).map_err(failed(doing))
    }

    /// Runs driver calls on a kernel's module, which is compiled at most once.
    fn with_module(
        &self,
        name: &'static str,
        calls: impl FnOnce(&Module) -> CudaResult<()>,
    ) -> Result<()> {
        let mut compiled = self.compiled.lock().unwrap_or_else(PoisonError::into_inner);
        match compiled.entry(name).or_insert_with(|| self.compile(name)) {
            Ok(module) => self.call(name, || calls(module)),
            Err(error) => Err(Error::Device(error.to_string())),
        }
    }

    /// Compiles a kernel, and lifts its limit of 48 KB of shared memory.
    fn compile(&self, name: &str) -> Result<Module> {
        let ptx = self.sources.iter().find_map(|ptx| only(ptx, name));
        let ptx = ptx.ok_or_else(|| Error::Device(format!("the PTX has no kernel {name}")))?;
        self.call("entering the context", || Ok(()))?;
        let module = Module::from_ptx(ptx, &[]).map_err(|error| match error {
            // `cust` has no name for CUDA_ERROR_UNSUPPORTED_PTX_VERSION.
            CudaError::UnknownError => {
                Error::Device("the NVIDIA driver is too old for this PTX: update it".into())
            }
            error => failed(&format!("compiling {name}"))(error),
        })?;
        self.call(name, || {
            let (function, bytes) = (module.get_function(name)?.to_raw(), self.shared_bytes as i32);
            let limit = CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
            // SAFETY: the function's module is loaded.
            check(unsafe { sys::cuFuncSetAttribute(function, limit, bytes) })
        })?;
        Ok(module)
    }
}

impl Driver for Cuda {
    fn allocate(&self, bytes: usize) -> Result<Option<u64>> {
        let mut address = 0;
        self.call("allocating", || {
            // SAFETY: the driver writes one address.
            match check(unsafe { sys::cuMemAlloc_v2(&mut address, bytes) }) {
                Err(CudaError::OutOfMemory) => Ok(None),
                result => result.map(|()| Some(address)),
            }
        })
    }

    unsafe fn free(&self, address: u64, _bytes: usize) {
        // A failure here is one that an earlier or a later call reports.
        let _ = self.call("freeing", || {
            Lane::ALL.into_iter().try_for_each(|lane| self.lane(lane).synchronize())?;
            // SAFETY: the caller owns the allocation, and no kernel is running.
            check(unsafe { sys::cuMemFree_v2(address) })
        });
    }

    fn free_bytes(&self) -> Result<u64> {
        self.call("asking for free memory", || Ok(cust::memory::mem_get_info()?.0 as u64))
    }

    unsafe fn upload(&self, to: u64, from: &[u8]) -> Result<()> {
        let (bytes, stream) = (from.len(), self.stream.as_inner());
        // SAFETY: the caller vouches for `to`. The driver stages pageable memory before it returns.
        let copy = || unsafe { sys::cuMemcpyHtoDAsync_v2(to, from.as_ptr().cast(), bytes, stream) };
        self.call("uploading", || check(copy()))
    }

    unsafe fn download(&self, to: &mut [u8], from: u64) -> Result<()> {
        let (bytes, to, stream) = (to.len(), to.as_mut_ptr().cast(), self.stream.as_inner());
        self.call("computing or downloading", || {
            // SAFETY: the caller vouches for `from`, and we wait before `to` is released.
            check(unsafe { sys::cuMemcpyDtoHAsync_v2(to, from, bytes, stream) })?;
            self.stream.synchronize()
        })
    }

    unsafe fn copy(&self, to: u64, from: u64, bytes: usize) -> Result<()> {
        // SAFETY: the caller vouches for both addresses.
        let copy = || unsafe { sys::cuMemcpyDtoDAsync_v2(to, from, bytes, self.stream.as_inner()) };
        self.call("copying", || check(copy()))
    }

    unsafe fn zero(&self, at: u64, bytes: usize) -> Result<()> {
        // SAFETY: the caller vouches for the address.
        let zero = || unsafe { sys::cuMemsetD8Async(at, 0, bytes, self.stream.as_inner()) };
        self.call("clearing memory", || check(zero()))
    }

    fn can_run(&self, kernel: &'static str) -> bool {
        self.with_module(kernel, |_| Ok(())).is_ok()
    }

    unsafe fn launch(&self, Launch { name, lane, grid, argument, .. }: Launch) -> Result<()> {
        let (shared_bytes, arguments) =
            (4 * grid.shared_words as u32, [argument.cast_mut().cast()]);
        self.with_module(name, |module| {
            let (function, blocks) = (module.get_function(name)?, grid.blocks as u32);
            let stream = self.lane(lane);
            // SAFETY: the argument has the kernel's type, and the caller vouches for its spans.
            unsafe { stream.launch(&function, blocks, grid.threads, shared_bytes, &arguments) }
        })
    }

    fn cuda_stream(&self) -> Result<*mut std::ffi::c_void> {
        self.call("entering the context", || Ok(self.stream.as_inner().cast()))
    }

    fn time(&self, work: &mut dyn FnMut() -> Result<()>) -> Result<f64> {
        let mark = || {
            let event = Event::new(EventFlags::DEFAULT)?;
            event.record(&self.stream).map(|()| event)
        };
        let start = self.call("timing", mark)?;
        work()?;
        self.call("computing", || {
            let end = mark()?;
            end.synchronize()?;
            Ok(f64::from(end.elapsed_time_f32(&start)?) / 1e3)
        })
    }
}
