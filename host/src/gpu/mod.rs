//! The GPU back end: lists the cards, and says how the hybrid format cuts a matrix.

mod buffer;
mod card;
pub(crate) mod cusparse;
mod dense;
mod driver;
mod estimate;
mod exchange;
pub(crate) mod float;
pub(crate) mod formats;
pub(crate) mod hybrid;
mod iteration;
mod pinned;
mod spare;
#[cfg(test)]
pub(crate) mod testing;

pub(crate) use buffer::Buffer;
pub(crate) use card::{Card, Grid};
pub use driver::CardInfo;
pub use driver::cards::cards;
pub(crate) use estimate::if_it_fits;
pub(crate) use hybrid::Overrides;
pub use hybrid::Parts;
