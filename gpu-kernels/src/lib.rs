//! The GPU kernels of `wiedemann`.
//!
//! The crate has three layers: [`device`] holds every intrinsic, [`block`] the pieces that the
//! threads of a block build together, and the other modules the kernels.
//!
//! It is compiled twice. For `nvptx64-nvidia-cuda` it becomes the PTX that the host embeds. For the
//! host it gives the kernels' names, argument types and packed layouts, and it can run the same
//! kernel source in an emulator.
#![cfg_attr(target_arch = "nvptx64", no_std)]
#![cfg_attr(target_arch = "nvptx64", feature(abi_ptx, stdarch_nvptx, asm_experimental_arch))]

pub mod add;
pub mod algebra;
pub mod block;
pub mod dense;
pub mod device;
pub mod formats;
mod kernel;
pub mod sliced;
pub mod sparse_block;

pub use kernel::{ByField, ByWidth, FLOAT_WIDTH, Kernel};
