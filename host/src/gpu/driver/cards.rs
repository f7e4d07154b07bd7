//! Finds the cards, or the reason why there are none.

use cust::device::{Device, DeviceAttribute};
use cust::error::{CudaError, CudaResult};
use cust::{CudaApiVersion, CudaFlags, sys};

use super::cuda::{check, failed};
use super::ptx::MODULES;
use super::{CardInfo, forward};
use crate::{Error, Result};

/// The first CUDA version whose driver reads our PTX, which is version 7.0.
const OLDEST_CUDA: i32 = 11;

/// Lists the cards, or says why there are none.
pub fn cards() -> Result<Vec<CardInfo>> {
    if !forward::installed() {
        return Err(Error::Device(format!("no NVIDIA driver: {} is missing", forward::LIBRARY)));
    }
    let version = CudaApiVersion::get().map_err(failed("asking for the driver's version"))?;
    if version.major() < OLDEST_CUDA {
        return Err(Error::Device(format!(
            "the NVIDIA driver is too old: it supports CUDA {}.{}, and {OLDEST_CUDA}.0 (driver 450) \
             is needed",
            version.major(),
            version.minor()
        )));
    }
    cust::init(CudaFlags::empty()).map_err(|error| match error {
        CudaError::NoDevice => Error::Device("the NVIDIA driver sees no card".into()),
        error => failed("starting the NVIDIA driver")(error),
    })?;
    let all = Device::num_devices().and_then(|count| (0..count).map(describe).collect());
    all.map_err(failed("listing the cards"))
}

fn describe(ordinal: u32) -> CudaResult<CardInfo> {
    let device = Device::get_device(ordinal)?;
    let get = |attribute| device.get_attribute(attribute).map(|value| value as usize);
    let sm = 10 * get(DeviceAttribute::ComputeCapabilityMajor)?
        + get(DeviceAttribute::ComputeCapabilityMinor)?;
    let mut shared_bytes = 0;
    let opt_in = sys::CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN;
    // SAFETY: the driver writes one integer.
    check(unsafe { sys::cuDeviceGetAttribute(&mut shared_bytes, opt_in, device.as_raw()) })?;
    Ok(CardInfo {
        ordinal,
        name: device.name()?,
        sm: sm as u32,
        multiprocessors: get(DeviceAttribute::MultiprocessorCount)?,
        shared_bytes: shared_bytes as usize,
        l2_bytes: get(DeviceAttribute::L2CacheSize)?,
        memory_bytes: device.total_memory()? as u64,
        address: [
            get(DeviceAttribute::PciDomainId)?,
            get(DeviceAttribute::PciBusId)?,
            get(DeviceAttribute::PciDeviceId)?,
        ],
    })
}

impl CardInfo {
    /// Why the card cannot be used, if it cannot.
    pub fn obstacle(&self) -> Option<String> {
        let oldest = MODULES[0].0;
        (self.sm < oldest).then(|| {
            format!("{} is too old: it is sm_{}, and sm_{oldest} is needed", self.name, self.sm)
        })
    }
}
