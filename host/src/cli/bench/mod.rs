//! `wiedemann bench`.

mod report;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use bytesize::ByteSize;
use wiedemann::bench::{Bench, Direction, FloatBench, Options};
use wiedemann::spmv::Csr;
use wiedemann::{Device, Error, Result};

use crate::options::{Input, Threads};
use report::Report;

const EXAMPLES: &str = "\
Examples:
  wiedemann bench c120.sparse.bin
  wiedemann bench c120.sparse.bin --width 256 --format hybrid,csr --direction to-ideals
  wiedemann bench c120.sparse.bin --format hybrid --tuning '' --tuning shared=99
  wiedemann bench graph.mtx --field f32";

#[derive(Clone, Copy, clap::ValueEnum)]
enum Field {
    Gf2,
    F32,
}

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    input: Input,
    /// The entries: gf2 for a factoring matrix, or f32 for a Matrix Market file of numbers
    #[arg(long, default_value = "gf2")]
    field: Field,
    /// Block widths: 64, 128, 256 or 512 [default: all]
    #[arg(long, value_name = "W,..", value_delimiter = ',')]
    width: Vec<usize>,
    /// hybrid, coo, csr, ell, hyb, sliced-ell or banded-csr [default: all that the device has]
    ///
    /// With --field f32, sliced-coo, auto and cusparse take the place of hybrid.
    #[arg(long, value_name = "F,..", value_delimiter = ',')]
    format: Vec<String>,
    /// The product [default: both]
    #[arg(long, value_name = "D", value_delimiter = ',')]
    direction: Vec<Direction>,
    /// auto, cpu, cuda or cuda:N
    #[arg(long, value_name = "D", default_value_t)]
    device: Device,
    /// Fix parameters of the hybrid format. Repeat it to compare several settings
    #[arg(long, value_name = "KEY=VALUE,..")]
    tuning: Vec<String>,
    /// Take kernels from this PTX file before the built-in ones
    #[arg(long, value_name = "FILE")]
    ptx: Option<PathBuf>,
    /// The most memory to take on the card. The hybrid format streams what does not fit
    #[arg(long, value_name = "SIZE")]
    gpu_memory: Option<ByteSize>,
    /// Also time each share of a row split between K cards, alone
    #[arg(long, value_name = "K", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=1024))]
    shares: u16,
    /// Print a JSON list in place of the table
    #[arg(long)]
    json: bool,
    /// Draw the comparison
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    threads: Threads,
}

pub fn run(args: Args) -> Result<ExitCode> {
    args.threads.install()?;
    args.plot.iter().try_for_each(|plot| args.input.protect_from(plot))?;
    let mut options = Options::default();
    (options.device, options.widths, options.formats) = (args.device, args.width, args.format);
    (options.directions, options.tunings) = (args.direction, args.tuning);
    (options.gpu_memory, options.shares) = (args.gpu_memory.map(|size| size.0), args.shares.into());
    options.ptx = args.ptx.as_deref().map(read_ptx).transpose()?;
    let (matrix, plot) = (&args.input.matrix, args.plot.as_deref());
    match args.field {
        Field::Gf2 => {
            let (mut bench, mut report) = (Bench::new(&options)?, Report::new(args.json));
            bench.run(&args.input.read()?, |result| report.add(result))?;
            report.finish(matrix, plot)?;
        }
        Field::F32 => {
            let (bench, mut report) = (FloatBench::new(&options)?, Report::new(args.json));
            bench.run(&Csr::read(matrix)?, |result| report.add(result))?;
            report.finish(matrix, plot)?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn read_ptx(path: &Path) -> Result<String> {
    let refuse = |cause: String| Error::Input { path: path.into(), cause };
    let text = fs::read_to_string(path).map_err(|error| refuse(error.to_string()))?;
    if text.contains('\0') || !text.contains(".entry") {
        return Err(refuse("this is not PTX with a kernel in it".into()));
    }
    Ok(text.trim_start_matches('\u{feff}').into())
}
