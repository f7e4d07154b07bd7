//! Times `f32` products on a card, after checking each against an `f64` reference.

use std::time::Instant;

use serde::Serialize;

use super::{Options, or_all, resolve};
use crate::gpu::cusparse::{Algorithm, Cusparse};
use crate::gpu::float::{self, SLICED_COO};
use crate::gpu::formats::{FORMATS, Product, Rows};
use crate::gpu::hybrid::SlicedFloat;
use crate::gpu::{Buffer, Card};
use crate::random::Random;
use crate::spmv::Csr;
use crate::{Device, Error, Result};

const AUTO: &str = "auto";
const CUSPARSE: &str = "cusparse";
const DEFAULT_FORMATS: [&str; 7] = [SLICED_COO, "csr", "coo", "ell", "hyb", AUTO, CUSPARSE];
const RUNS: usize = 21;

/// One format's result. It has no figures if it could not run.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct FloatMeasurement {
    /// The format's name.
    pub format: &'static str,
    /// The card's name.
    pub device: String,
    /// The median time of a product.
    pub seconds: Option<f64>,
    /// 10⁹ operations a second, at two an entry.
    pub gflop_per_s: Option<f64>,
    /// The share of the card's copy bandwidth that moving CSR, `x` and `y` once in that time takes.
    pub copy_share: Option<f64>,
    /// The time to lay the matrix out, with any tuning.
    pub build_seconds: Option<f64>,
    /// The tuning of `sliced-coo`, the format that `auto` took, or cuSPARSE's fastest algorithm.
    pub choice: Option<String>,
    /// Why the format could not run.
    pub skipped: Option<String>,
}

/// A checked set of options for `f32`, with its card open.
pub struct FloatBench {
    card: Card,
    formats: Vec<&'static str>,
    copy_bytes_per_second: f64,
}

impl FloatBench {
    /// Checks the options and opens the card.
    pub fn new(options: &Options) -> Result<Self> {
        let registered = FORMATS.iter().map(|(name, _)| *name);
        let all: Vec<_> = [SLICED_COO, AUTO, CUSPARSE].into_iter().chain(registered).collect();
        let formats = or_all(&resolve(&options.formats, &all)?, &DEFAULT_FORMATS);
        let misfits = [
            (!options.widths.is_empty(), "has no widths"),
            (!options.directions.is_empty(), "has no directions"),
            (options.tunings.len() > 1, "takes one tuning"),
            (options.gpu_memory.is_some(), "streams nothing, so it takes no memory limit"),
            (options.shares > 1, "has no row split to time shares of"),
        ];
        if let Some((_, cause)) = misfits.into_iter().find(|&(is_given, _)| is_given) {
            return Err(Error::Usage(format!("f32 {cause}")));
        }
        let overrides = options.tunings.concat().parse()?;
        let mut card = match options.device {
            Device::Cpu => return Err(Error::Usage("the f32 formats need a card".into())),
            ref card => Card::open_with(card.ordinal()?, options.ptx.as_deref())?,
        };
        card.override_tuning(overrides);
        let words = (16 * card.info().l2_bytes).min(card.memory() as usize / 4) / 4;
        let (from, to) = (card.zeros(words)?, card.buffer(words)?);
        let seconds = card.median_time(RUNS, || to.copy_from(0, &from, 0..words))?;
        drop((from, to));
        Ok(Self { card, formats, copy_bytes_per_second: 8.0 * words as f64 / seconds })
    }

    /// Times `matrix`, and reports each result when it has it. A wrong product is an error.
    pub fn run(&self, matrix: &Csr, mut report: impl FnMut(FloatMeasurement)) -> Result<()> {
        let (card, rows, random) = (&self.card, Rows::of_float(matrix), Random::new(0));
        if rows.entries() == 0 {
            return Err(Error::Usage(super::EMPTY.into()));
        }
        let element = |index| random.below(index as u64, 1 << 20) as f32 / (1 << 19) as f32 - 1.0;
        let input: Vec<f32> = (0..matrix.columns()).map(element).collect();
        let (x, y) = (card.upload(&input)?, card.buffer(matrix.rows())?);
        let trial = Trial { card, matrix, rows, input, x, y };
        let (entries, vectors) = (trial.rows.entries(), 2 * matrix.rows() + matrix.columns());
        for &format in &self.formats {
            let mut result = trial.measure(format)?;
            let bytes = (8 * entries + 4 * vectors) as f64;
            result.gflop_per_s = result.seconds.map(|seconds| 2.0 * entries as f64 / seconds / 1e9);
            result.copy_share = result.seconds.map(|s| bytes / s / self.copy_bytes_per_second);
            report(FloatMeasurement { format, device: card.info().name.clone(), ..result });
        }
        Ok(())
    }
}

struct Trial<'a> {
    card: &'a Card,
    matrix: &'a Csr,
    rows: Rows<'a>,
    input: Vec<f32>,
    x: Buffer<'a>,
    y: Buffer<'a>,
}

/// A layout and what was chosen for it.
type Built<'a> = Result<(Option<String>, Box<dyn Product + 'a>)>;

impl<'a> Trial<'a> {
    fn measure(&self, format: &str) -> Result<FloatMeasurement> {
        let Self { card, matrix, rows, x, y, .. } = self;
        if format != CUSPARSE {
            return self.time(format, || match format {
                AUTO => {
                    float::fastest(card, matrix).map(|(name, layout)| (Some(name.into()), layout))
                }
                SLICED_COO => {
                    let layout = SlicedFloat::tuned(card, rows)?;
                    Ok((Some(layout.tuning().to_string()), Box::new(layout)))
                }
                _ => Ok((None, float::build(card, rows, format)?)),
            });
        }
        let time = |algorithm| {
            self.time(format, || match Cusparse::new(card, rows, algorithm, x, y) {
                Ok(layout) => Ok((Some(format!("{algorithm:?}")), Box::new(layout))),
                // The library, or this algorithm in it, is missing.
                Err(error) => Err(Error::Memory(error.to_string())),
            })
        };
        let results = Algorithm::ALL.into_iter().map(time).collect::<Result<Vec<_>>>()?;
        let seconds = |result: &FloatMeasurement| result.seconds.unwrap_or(f64::INFINITY);
        Ok(results.into_iter().min_by(|a, b| seconds(a).total_cmp(&seconds(b))).unwrap_or_default())
    }

    /// Builds a layout, checks its product and times it.
    fn time(&self, format: &str, build: impl FnOnce() -> Built<'a>) -> Result<FloatMeasurement> {
        let start = Instant::now();
        let (choice, layout) = match build() {
            Err(Error::Memory(why)) => {
                return Ok(FloatMeasurement { skipped: Some(why), ..Default::default() });
            }
            built => built?,
        };
        let build_seconds = Some(start.elapsed().as_secs_f64());
        self.y.write(0, &vec![f32::MAX; self.y.words()])?;
        layout.multiply(&self.x, &self.y)?;
        if let Some(row) = self.matrix.check(&self.input, &self.y.to_vec()?) {
            return Err(Error::Device(format!(
                "{format} computes a wrong product, first in row {row}"
            )));
        }
        let seconds = Some(self.card.median_time(RUNS, || layout.multiply(&self.x, &self.y))?);
        Ok(FloatMeasurement { seconds, build_seconds, choice, ..Default::default() })
    }
}
