//! The choice of devices, and of how they divide the work.

use std::fmt;
use std::str::FromStr;

use crate::{Error, Result, gpu};

/// Where to solve.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Device {
    /// The CPU or the first card, whichever is predicted to finish first.
    #[default]
    Auto,
    /// The threads of the current rayon pool.
    Cpu,
    /// The NVIDIA card of this number.
    Cuda(u32),
    /// A worker on each of these cards. A card may be named more than once.
    Cards(Vec<u32>),
    /// A worker on every card.
    AllCards,
}

impl Device {
    /// The card of each worker, if cards are used.
    pub(crate) fn ordinals(&self) -> Result<Vec<u32>> {
        let ordinals = match self {
            Self::Auto | Self::Cpu => vec![0],
            Self::Cuda(ordinal) => vec![*ordinal],
            Self::Cards(ordinals) => ordinals.clone(),
            Self::AllCards => gpu::cards()?.iter().map(|card| card.ordinal).collect(),
        };
        if ordinals.is_empty() {
            Err(Error::Device("the list of cards is empty".into()))
        } else {
            Ok(ordinals)
        }
    }

    /// The card for work that cannot be divided.
    pub(crate) fn ordinal(&self) -> Result<u32> {
        match self.ordinals()?[..] {
            [ordinal] => Ok(ordinal),
            _ => Err(Error::Usage(format!(
                "{self} is several devices, and only solve can use those"
            ))),
        }
    }
}

impl FromStr for Device {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let list = |list: &str| list.split(',').map(|n| n.parse().ok()).collect::<Option<Vec<_>>>();
        match (text, text.strip_prefix("cuda:").and_then(list)) {
            ("auto", _) => Ok(Self::Auto),
            ("cpu", _) => Ok(Self::Cpu),
            ("cuda", _) => Ok(Self::Cuda(0)),
            ("cuda:all", _) => Ok(Self::AllCards),
            (_, Some(list)) if list.len() == 1 => Ok(Self::Cuda(list[0])),
            (_, Some(list)) => Ok(Self::Cards(list)),
            _ => Err(Error::Usage(
                "the devices are auto, cpu, cuda, cuda:N, cuda:N,N,.. and cuda:all".into(),
            )),
        }
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Auto => f.write_str("auto"),
            Self::Cpu => f.write_str("cpu"),
            Self::Cuda(ordinal) => write!(f, "cuda:{ordinal}"),
            Self::Cards(ordinals) => {
                write!(
                    f,
                    "cuda:{}",
                    ordinals.iter().map(u32::to_string).collect::<Vec<_>>().join(",")
                )
            }
            Self::AllCards => f.write_str("cuda:all"),
        }
    }
}

/// How several workers divide the work. It does not change the result.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Split {
    /// Whichever way is predicted to finish first.
    #[default]
    Auto,
    /// Each holds a share of the matrix, and they exchange the block after every product.
    Rows,
    /// Each holds the whole matrix, and iterates its own part of the block's width.
    Sequences,
    /// Groups of this many split the rows, and each group has a sequence of its own.
    RowsAmong(usize),
}

impl Split {
    /// The sizes of group that this allows.
    pub(super) fn groups(self, workers: usize) -> Result<Vec<usize>> {
        match self {
            Self::Auto => Ok((1..=workers).filter(|&size| workers.is_multiple_of(size)).collect()),
            Self::Rows => Ok(vec![workers]),
            Self::Sequences => Ok(vec![1]),
            Self::RowsAmong(size) if workers.is_multiple_of(size) => Ok(vec![size]),
            Self::RowsAmong(size) => Err(Error::Usage(format!(
                "the split {self} needs a multiple of {size} cards or ranks, and has {workers}"
            ))),
        }
    }
}

impl FromStr for Split {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match (text, text.strip_prefix("rows:").and_then(|size| size.parse().ok())) {
            ("auto", _) => Ok(Self::Auto),
            ("rows", _) => Ok(Self::Rows),
            ("sequences", _) => Ok(Self::Sequences),
            (_, Some(size @ 1..)) => Ok(Self::RowsAmong(size)),
            _ => Err(Error::Usage("the splits are auto, rows, sequences and rows:K".into())),
        }
    }
}

impl fmt::Display for Split {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Auto => f.write_str("auto"),
            Self::Rows => f.write_str("rows"),
            Self::Sequences => f.write_str("sequences"),
            Self::RowsAmong(size) => write!(f, "rows:{size}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_read_back_and_others_are_refused() {
        for name in ["auto", "cpu", "cuda:3", "cuda:0,0", "cuda:2,0,1", "cuda:all"] {
            assert_eq!(name.parse::<Device>().unwrap().to_string(), name);
        }
        for name in ["auto", "rows", "sequences", "rows:4"] {
            assert_eq!(name.parse::<Split>().unwrap().to_string(), name);
        }
        for name in ["", "cuda:", "cuda:0,", "cuda:-1", "cuda:0,all", "rows:", "rows:0", "rows:x"] {
            assert!(name.parse::<Device>().is_err() && name.parse::<Split>().is_err(), "{name}");
        }
    }
}
