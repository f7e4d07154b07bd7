//! Defines the driver functions that `cust` calls, as forwarders to a driver loaded on first use.
//!
//! So the binary builds without a CUDA toolkit and starts without a driver.

use std::ffi::{c_int, c_uint, c_void};
use std::sync::LazyLock;

use libloading::Library;

pub const LIBRARY: &str = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };

const CUDA_ERROR_NOT_SUPPORTED: c_uint = 801;

// SAFETY: loading NVIDIA's driver runs only its own initialisers.
static DRIVER: LazyLock<Option<Library>> = LazyLock::new(|| unsafe { Library::new(LIBRARY) }.ok());

/// Whether this machine has the driver's library.
pub fn installed() -> bool {
    DRIVER.is_some()
}

/// A handle, or a pointer that we only pass on.
type Ptr = *mut c_void;

macro_rules! forward {
    ($($name:ident($($argument:ident: $type:ty),*);)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($argument: $type),*) -> c_uint {
            type Function = unsafe extern "C" fn($($type),*) -> c_uint;
            static FUNCTION: LazyLock<Option<Function>> = LazyLock::new(|| {
                // SAFETY: the signature is the one in `cuda.h`, and the library is never unloaded.
                let symbol = unsafe { DRIVER.as_ref()?.get(stringify!($name).as_bytes()) };
                symbol.ok().map(|symbol: libloading::Symbol<Function>| *symbol)
            });
            // SAFETY: our caller meets the driver's conditions.
            FUNCTION.map_or(CUDA_ERROR_NOT_SUPPORTED, |function| unsafe { function($($argument),*) })
        }
    )*};
}

forward! {
    cuInit(flags: c_uint);
    cuDriverGetVersion(version: Ptr);
    cuGetErrorString(error: c_uint, text: Ptr);
    cuDeviceGetCount(count: Ptr);
    cuDeviceGet(device: Ptr, ordinal: c_int);
    cuDeviceGetName(name: Ptr, length: c_int, device: c_int);
    cuDeviceGetAttribute(value: Ptr, attribute: c_uint, device: c_int);
    cuDeviceTotalMem_v2(bytes: Ptr, device: c_int);
    cuDevicePrimaryCtxRetain(context: Ptr, device: c_int);
    cuDevicePrimaryCtxRelease_v2(device: c_int);
    cuCtxSetCurrent(context: Ptr);
    cuModuleLoadDataEx(module: Ptr, image: Ptr, count: c_uint, options: Ptr, values: Ptr);
    cuModuleUnload(module: Ptr);
    cuModuleGetFunction(function: Ptr, module: Ptr, name: Ptr);
    cuFuncSetAttribute(function: Ptr, attribute: c_uint, value: c_int);
    cuLaunchKernel(function: Ptr, grid_x: c_uint, grid_y: c_uint, grid_z: c_uint, block_x: c_uint,
        block_y: c_uint, block_z: c_uint, shared: c_uint, stream: Ptr, arguments: Ptr, extra: Ptr);
    cuStreamCreateWithPriority(stream: Ptr, flags: c_uint, priority: c_int);
    cuStreamSynchronize(stream: Ptr);
    cuStreamDestroy_v2(stream: Ptr);
    cuEventCreate(event: Ptr, flags: c_uint);
    cuEventRecord(event: Ptr, stream: Ptr);
    cuEventSynchronize(event: Ptr);
    cuEventElapsedTime(milliseconds: Ptr, start: Ptr, end: Ptr);
    cuEventDestroy_v2(event: Ptr);
    cuMemGetInfo_v2(free: Ptr, total: Ptr);
    cuMemAlloc_v2(address: Ptr, bytes: usize);
    cuMemFree_v2(address: u64);
    cuMemcpyHtoDAsync_v2(to: u64, from: Ptr, bytes: usize, stream: Ptr);
    cuMemcpyDtoHAsync_v2(to: Ptr, from: u64, bytes: usize, stream: Ptr);
    cuMemcpyDtoDAsync_v2(to: u64, from: u64, bytes: usize, stream: Ptr);
    cuMemcpyAsync(to: u64, from: u64, bytes: usize, stream: Ptr);
    cuMemHostRegister_v2(address: Ptr, bytes: usize, flags: c_uint);
    cuMemHostUnregister(address: Ptr);
    cuStreamWaitEvent(stream: Ptr, event: Ptr, flags: c_uint);
    cuCtxEnablePeerAccess(peer: Ptr, flags: c_uint);
    cuMemsetD8Async(at: u64, value: u8, bytes: usize, stream: Ptr);
}

/// Microsoft's linker wants every symbol that `cust` names, even in code that nothing calls.
macro_rules! unused {
    ($($name:ident)*) => {$(
        #[cfg(windows)]
        #[unsafe(no_mangle)]
        extern "C" fn $name() -> c_uint {
            CUDA_ERROR_NOT_SUPPORTED
        }
    )*};
}

unused! {
    cuArray3DCreate_v2 cuArray3DGetDescriptor_v2 cuArrayDestroy cuCtxCreate_v2 cuCtxDestroy_v2
    cuCtxGetApiVersion cuCtxGetCacheConfig cuCtxGetCurrent cuCtxGetDevice cuCtxGetFlags
    cuCtxGetLimit cuCtxGetSharedMemConfig cuCtxGetStreamPriorityRange cuCtxPopCurrent_v2
    cuCtxPushCurrent_v2 cuCtxSetCacheConfig cuCtxSetLimit cuCtxSetSharedMemConfig cuCtxSynchronize
    cuDestroyExternalMemory cuDevicePrimaryCtxReset_v2 cuDevicePrimaryCtxSetFlags_v2 cuEventQuery
    cuExternalMemoryGetMappedBuffer cuFuncGetAttribute cuFuncSetCacheConfig cuFuncSetSharedMemConfig
    cuGraphAddKernelNode cuGraphCreate cuGraphDebugDotPrint cuGraphDestroy cuGraphGetEdges
    cuGraphGetNodes cuGraphKernelNodeGetParams cuGraphNodeGetType cuImportExternalMemory
    cuLaunchHostFunc cuLinkAddData_v2 cuLinkComplete cuLinkCreate_v2 cuLinkDestroy cuMemAdvise
    cuMemAllocAsync cuMemAllocHost_v2 cuMemAllocManaged cuMemAllocPitch cuMemFreeAsync cuMemFreeHost
    cuMemPrefetchAsync cuMemcpy2D_v2 cuMemcpyAtoH_v2 cuMemcpyDtoD_v2 cuMemcpyDtoH_v2 cuMemcpyHtoA_v2
    cuMemcpyHtoD_v2 cuMemsetD16Async cuMemsetD16_v2 cuMemsetD32Async cuMemsetD32_v2 cuMemsetD8_v2
    cuModuleGetGlobal_v2 cuModuleLoad cuModuleLoadData cuOccupancyAvailableDynamicSMemPerBlock
    cuOccupancyMaxActiveBlocksPerMultiprocessor cuOccupancyMaxPotentialBlockSize cuStreamGetFlags
    cuStreamGetPriority cuSurfObjectCreate cuSurfObjectDestroy
    cuSurfObjectGetResourceDesc cuTexObjectCreate cuTexObjectDestroy cuTexObjectGetResourceDesc
    cuTexObjectGetResourceViewDesc
}
