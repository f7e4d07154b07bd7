//! Times the product in each storage format, after checking it against the naive one.

mod card;
mod cpu;
mod float;

use serde::Serialize;

pub use self::float::{FloatBench, FloatMeasurement};
pub use crate::backend::Direction;
use crate::backend::WIDTHS;
use crate::cpu::naive;
use crate::gpu::formats::FORMATS;
use crate::gpu::{Card, Overrides};
use crate::matrix::Matrix;
use crate::random::Random;
use crate::square::Square;
use crate::{Device, Error, Result};

const HYBRID: &str = "hybrid";
const EMPTY: &str = "the matrix has no entries, so there is nothing to time";

/// What to time. The default is everything that the best device has.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// `Auto` takes a card wherever one works.
    pub device: Device,
    /// Block widths in bits, or none for all.
    pub widths: Vec<usize>,
    /// Names of formats, or none for all.
    pub formats: Vec<String>,
    /// The products, or none for both.
    pub directions: Vec<Direction>,
    /// The hybrid format is timed once with each of these overrides, such as `shared=99`.
    pub tunings: Vec<String>,
    /// PTX whose kernels take the place of the built-in ones.
    pub ptx: Option<String>,
    /// The most bytes on the card. The hybrid format streams what does not fit.
    pub gpu_memory: Option<u64>,
    /// If above 1, each share of a row split between so many cards is also timed, alone.
    pub shares: usize,
}

/// One format's result for one product. It has no figures if it could not run.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Measurement {
    /// The format's name.
    pub format: &'static str,
    /// The product.
    pub direction: Direction,
    /// The block width in bits.
    pub width: usize,
    /// The card's name, or the CPU's number of threads.
    pub device: String,
    /// The median time of a product.
    pub seconds: Option<f64>,
    /// 10⁹ entries a second.
    pub gnnz_per_s: Option<f64>,
    /// The size of the layout on the card, without what is streamed.
    pub bytes_per_entry: Option<f64>,
    /// The time to lay the matrix out, without tuning.
    pub build_seconds: Option<f64>,
    /// The most that the card's load units and L2 allow for the hybrid layout, as measured.
    pub ceiling_gnnz_per_s: Option<f64>,
    /// The hybrid format's tuning, as text for `tunings`.
    pub tuning: Option<String>,
    /// The time to choose it.
    pub tuning_seconds: Option<f64>,
    /// The hybrid format's parts.
    pub parts: Vec<PartMeasurement>,
    /// The bytes of the layout that cross from the host in each product.
    pub streamed_bytes: u64,
    /// The time for those copies alone.
    pub transfer_seconds: Option<f64>,
    /// The time for each share of a row split.
    pub share_seconds: Vec<f64>,
    /// Why the format could not run.
    pub skipped: Option<String>,
}

/// One part of the hybrid format, timed alone.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct PartMeasurement {
    /// `dense`, `small`, `medium` or `large`.
    pub part: &'static str,
    /// Its share of the entries, from 0 to 1.
    pub share: f64,
    /// Its rate, if it has entries.
    pub gnnz_per_s: Option<f64>,
}

/// The names of the formats over GF(2).
fn formats() -> impl Iterator<Item = &'static str> {
    [HYBRID].into_iter().chain(FORMATS.iter().map(|(name, _)| *name))
}

/// A checked set of options, with its device open.
pub struct Bench {
    card: Option<Card>,
    widths: Vec<usize>,
    formats: Vec<&'static str>,
    directions: Vec<Direction>,
    tunings: Vec<Overrides>,
    shares: usize,
}

fn or_all<T: Clone>(chosen: &[T], all: &[T]) -> Vec<T> {
    if chosen.is_empty() { all } else { chosen }.to_vec()
}

fn resolve(names: &[String], all: &[&'static str]) -> Result<Vec<&'static str>> {
    let find = |name: &String| {
        let unknown = || Error::Usage(format!("the formats are {}, not {name:?}", all.join(", ")));
        all.iter().copied().find(|known| known == name).ok_or_else(unknown)
    };
    names.iter().map(find).collect()
}

impl Bench {
    /// Checks the options and opens the device.
    pub fn new(options: &Options) -> Result<Self> {
        if let Some(width) = options.widths.iter().find(|width| !WIDTHS.contains(width)) {
            return Err(Error::Usage(format!("the widths are 64, 128, 256 and 512, not {width}")));
        }
        let all: Vec<_> = formats().collect();
        let formats = resolve(&options.formats, &all)?;
        let tunings =
            options.tunings.iter().map(|text| text.parse()).collect::<Result<Vec<_>>>()?;
        let mut card = match (&options.device, options.ptx.as_deref()) {
            (Device::Cpu, Some(_)) => return Err(Error::Usage("PTX needs a card".into())),
            (Device::Cpu, None) => None,
            (Device::Auto, None) => Card::open(0).ok(),
            (card, ptx) => Some(Card::open_with(card.ordinal()?, ptx)?),
        };
        card.iter_mut().for_each(|card| card.limit_memory(options.gpu_memory.unwrap_or(u64::MAX)));
        Ok(Self {
            widths: or_all(&options.widths, &WIDTHS),
            formats: or_all(&formats, if card.is_some() { &all } else { &[cpu::FORMAT] }),
            directions: or_all(&options.directions, &[Direction::ToIdeals, Direction::ToRelations]),
            tunings: or_all(&tunings, &[Overrides::default()]),
            shares: options.shares,
            card,
        })
    }

    /// Times `matrix`, and reports each result when it has it. A wrong product is an error.
    pub fn run(&mut self, matrix: &Matrix, mut report: impl FnMut(Measurement)) -> Result<()> {
        let b = &Square::padded(matrix, 0);
        if b.entries() == 0 {
            return Err(Error::Usage(EMPTY.into()));
        }
        let widest = self.widths.iter().copied().max().unwrap_or(64);
        let input = Random::new(0).words(b.size() * widest / 64);
        for &direction in &self.directions {
            let output = naive::product(b, direction, widest, &input);
            let mut rows = None;
            for &width in &self.widths {
                let narrow = |block: &[u64]| {
                    block
                        .chunks(widest / 64)
                        .flat_map(|wide| &wide[..width / 64])
                        .copied()
                        .collect()
                };
                let case = Case {
                    b,
                    direction,
                    width,
                    shares: self.shares,
                    input: narrow(&input),
                    output: narrow(&output),
                };
                let results = match &mut self.card {
                    Some(card) => {
                        card::measure(card, &case, &self.formats, &self.tunings, &mut rows)
                    }
                    None => self.formats.iter().map(|format| cpu::measure(&case, format)).collect(),
                };
                results?.into_iter().for_each(&mut report);
            }
        }
        Ok(())
    }
}

/// One product, with a random input and the right output.
struct Case<'a> {
    b: &'a Square<'a>,
    direction: Direction,
    width: usize,
    shares: usize,
    input: Vec<u64>,
    output: Vec<u64>,
}

impl Case<'_> {
    fn check(&self, format: &str, output: &[u64]) -> Result<()> {
        let wrong = self.output.iter().zip(output).position(|(right, found)| right != found);
        wrong.map_or(Ok(()), |word| {
            let (direction, width, row) = (self.direction, self.width, word * 64 / self.width);
            Err(Error::Device(format!(
                "{format} computes a wrong product {direction} at {width} bits, first in row {row}"
            )))
        })
    }

    fn measurement(&self, format: &'static str, device: &str, seconds: Option<f64>) -> Measurement {
        Measurement {
            format,
            direction: self.direction,
            width: self.width,
            device: device.into(),
            seconds,
            gnnz_per_s: seconds.map(|seconds| rate(self.b.entries(), seconds)),
            bytes_per_entry: None,
            build_seconds: None,
            ceiling_gnnz_per_s: None,
            tuning: None,
            tuning_seconds: None,
            parts: Vec::new(),
            streamed_bytes: 0,
            transfer_seconds: None,
            share_seconds: Vec::new(),
            skipped: None,
        }
    }
}

fn rate(entries: u64, seconds: f64) -> f64 {
    entries as f64 / seconds.max(1e-9) / 1e9
}
