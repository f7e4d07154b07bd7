//! Memory for a block.

use std::alloc::{Layout, handle_alloc_error};
use std::ops::{Deref, DerefMut, Range};

use memmap2::MmapMut;

use crate::backend::HUGE_PAGE;
use crate::{Error, Result};

/// Zeroed words that start on a cache line, on huge pages where the system grants them: random
/// reads from small pages spend more time on the page tables than on the data.
pub struct Block {
    map: MmapMut,
    bytes: Range<usize>,
}

impl Block {
    pub fn zeroed(words: usize) -> Result<Self> {
        let length = words * 8;
        let alignment = if length >= HUGE_PAGE / 8 { HUGE_PAGE } else { 64 };
        let map = MmapMut::map_anon(length.next_multiple_of(alignment) + alignment)
            .map_err(|e| Error::Memory(format!("no memory for a block of {length} bytes: {e}")))?;
        // Without huge pages the block is only slower.
        #[cfg(target_os = "linux")]
        let _ = map.advise(memmap2::Advice::HugePage);
        let start = map.as_ptr().addr().wrapping_neg() % alignment;
        Ok(Self { map, bytes: start..start + length })
    }

    /// For callers that treat a lack of memory as `Vec` does.
    pub fn zeroed_or_abort(words: usize) -> Self {
        let layout = Layout::array::<u64>(words).unwrap_or(Layout::new::<u64>());
        Self::zeroed(words).unwrap_or_else(|_| handle_alloc_error(layout))
    }
}

impl Deref for Block {
    type Target = [u64];

    fn deref(&self) -> &[u64] {
        bytemuck::cast_slice(&self.map[self.bytes.clone()])
    }
}

impl DerefMut for Block {
    fn deref_mut(&mut self) -> &mut [u64] {
        bytemuck::cast_slice_mut(&mut self.map[self.bytes.clone()])
    }
}
