//! Too little memory, as the planner reports it.

use bytesize::ByteSize;

use crate::Error;

/// The least is the one that is easiest to mend: the host's before a card's, and then the smaller.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Shortage {
    is_card: bool,
    needed: u64,
    limit: u64,
    place: &'static str,
}

impl Shortage {
    pub fn on_card(needed: u64, limit: u64) -> Option<Self> {
        (needed > limit).then_some(Self { is_card: true, needed, limit, place: "on the card" })
    }

    pub fn on_host(place: &'static str, needed: u64, limit: u64) -> Option<Self> {
        (needed > limit).then_some(Self { is_card: false, needed, limit, place })
    }
}

impl From<Shortage> for Error {
    fn from(Shortage { needed, limit, place, .. }: Shortage) -> Self {
        // The amount depends a little on timings. It is rounded up, so that it will be enough.
        let needed = needed + needed / 32;
        let step = 10u64.pow(needed.max(1).ilog10() / 3 * 3).div_ceil(10);
        let [needed, limit] =
            [needed.next_multiple_of(step), limit].map(|b| ByteSize(b).display().si());
        Self::Memory(format!(
            "the solve needs {needed} of memory {place}, but may use only {limit}"
        ))
    }
}
