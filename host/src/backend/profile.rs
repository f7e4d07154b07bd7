//! The time and memory of an iteration on one device.

use serde::{Deserialize, Serialize};

/// What a device has measured and counted of one product with the whole matrix.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Profile {
    /// With none of the layout streamed.
    pub seconds_per_product: f64,
    pub seconds_to_build: f64,
    pub layout_bytes: u64,
    /// The further bytes on the host while the layout is built.
    pub build_bytes: u64,
    /// `None` on the CPU.
    pub card: Option<Room>,
}

/// What decides how much of a layout a card streams, and what that costs.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Room {
    /// The bytes that may be taken on the card.
    pub bytes: u64,
    /// Bytes a second from the host.
    pub upload_rate: f64,
    /// The size of the layout if it is built frugally, as it is for streaming.
    pub frugal_layout_bytes: u64,
    pub frugal_build_bytes: u64,
    /// The part of the layout that is never streamed.
    pub dense_bytes: u64,
    /// The room for streamed waves on their way.
    pub slot_bytes: u64,
}

/// What is asked of the device.
#[derive(Clone, Copy)]
pub struct Load {
    /// The elements of a block.
    pub size: usize,
    pub width: usize,
    pub passes: usize,
    /// The device's fraction of the columns.
    pub share: f64,
    pub frugal: bool,
    /// The width of `z`, and its bytes.
    pub n: usize,
    pub z_bytes: u64,
}

/// What a device expects of an [`Iteration`](super::Iteration) before it is built.
#[derive(Clone, Copy, Debug, Default)]
pub struct Estimate {
    /// For all passes.
    pub seconds_per_product: f64,
    pub seconds_to_build: f64,
    /// Bytes on the card, the blocks included. More than it has only if nothing less will do.
    pub device_bytes: u64,
    /// Bytes on the host for as long as the iteration lives, beside the matrix and its `Square`.
    pub host_bytes: u64,
    /// The further bytes on the host while it is built.
    pub build_bytes: u64,
    /// The bytes of the layout that cross to the card in each product, for all passes.
    pub streamed_bytes: u64,
    /// Whether the card has room for all that the iteration would keep there.
    pub is_roomy: bool,
}

/// How much longer a frugal build takes.
const FRUGAL: f64 = 2.5;
/// What the system may round a block up by.
pub const HUGE_PAGE: usize = 2 << 20;

/// The size of a card's queue of terms and projections. A full one is emptied to the host.
pub fn queue_bytes(size: usize, n: usize, width: usize) -> usize {
    (size * width / 8).min(32 << 20).max(n.max(64) * width / 8)
}

impl Profile {
    pub fn estimate(&self, load: Load) -> Estimate {
        let part = |bytes: u64| (bytes as f64 * load.share) as u64;
        let (block, passes) = ((load.size * load.width / 8) as u64, load.passes as u64);
        let (blocks, spares) = ((passes + 1) * block, 2 * passes * part(block));
        let probe = part(8 * load.size as u64);
        let mut estimate = Estimate {
            seconds_per_product: self.seconds_per_product * load.share * passes as f64,
            seconds_to_build: self.seconds_to_build * load.share,
            build_bytes: part(self.build_bytes),
            ..Estimate::default()
        };
        let Some(room) = self.card else {
            let rounding = (3 * passes + 1) * HUGE_PAGE as u64;
            estimate.host_bytes = part(self.layout_bytes) + blocks + spares + rounding;
            return estimate;
        };

        let terms = queue_bytes(load.size, load.n, load.width) + load.n * load.width / 8;
        // Only the product to ideals receives sums, and a solve runs it at 64 bits.
        let inbox = if load.share < 1.0 { 8 * load.size as u64 } else { 0 };
        let fixed = blocks + probe + terms as u64 + inbox + load.z_bytes;
        let layout = part(if load.frugal { room.frugal_layout_bytes } else { self.layout_bytes });
        let least = fixed + part(room.dense_bytes) + room.slot_bytes;
        estimate.is_roomy = fixed + layout + spares <= room.bytes;
        estimate.host_bytes = probe + if estimate.is_roomy { 0 } else { spares };
        estimate.device_bytes = fixed + layout + if estimate.is_roomy { spares } else { 0 };
        let streams = estimate.device_bytes > room.bytes && least < estimate.device_bytes;
        if streams {
            let kept = room.bytes.saturating_sub(fixed + room.slot_bytes);
            // Waves are kept whole, so up to one more is streamed.
            let whole = part(room.frugal_layout_bytes);
            let streamed = whole.min(whole.saturating_sub(kept) + room.slot_bytes / 2);
            estimate.device_bytes = room.bytes.max(least);
            estimate.host_bytes += streamed;
            estimate.streamed_bytes = passes * streamed;
            let seconds = estimate.streamed_bytes as f64 / room.upload_rate;
            estimate.seconds_per_product = estimate.seconds_per_product.max(seconds);
        }
        if streams || load.frugal {
            estimate.build_bytes = part(room.frugal_build_bytes);
            estimate.seconds_to_build *= FRUGAL;
        }
        estimate
    }
}
