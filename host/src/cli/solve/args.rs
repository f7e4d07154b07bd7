//! The options of `solve`.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use bytesize::ByteSize;
use wiedemann::matrix::{Dependencies, KernelFormat};
use wiedemann::{Device, Options, Split};

use crate::options::{Input, Threads};

const EXAMPLES: &str = "\
Examples:
  wiedemann solve c120.sparse.bin                  Write c120.sparse.W, for CADO-NFS
  wiedemann solve msieve.dat.mat                   Write msieve.dat.dep, for msieve -nc3
  wiedemann solve msieve.dat.mat --dry-run         Show the predicted time and memory
  wiedemann solve big.bin --time-limit 12h         Save and stop in time; the same command resumes
  wiedemann solve big.bin --device cuda:all        Use every card of this machine
  wiedemann solve a.mtx --output-format text       Write one dependency a line

A run that has saved and stopped exits with 128 plus the signal, or with 75 at its time limit.";

#[derive(clap::Args, Clone, Debug)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    pub input: Input,
    /// Where the dependencies go [default: X.dep for X.mat, else X.W, or X.kernel.txt for text]
    #[arg(short, long, value_name = "OUT")]
    pub output: Option<PathBuf>,
    /// The format of the dependencies
    #[arg(long, value_name = "FORMAT", value_enum, default_value_t)]
    pub output_format: KernelFormat,
    /// Determines every random choice
    #[arg(long, value_name = "S", default_value_t = Options::default().seed)]
    pub seed: u64,
    /// Print the plan and do not solve
    #[arg(long)]
    pub dry_run: bool,
    /// Print a summary to standard output as one JSON object
    #[arg(long)]
    pub json: bool,
    /// Print only warnings and errors
    #[arg(short, long, conflicts_with = "verbose")]
    pub quiet: bool,
    /// Print the whole plan, each checkpoint and more frequent progress
    #[arg(short, long)]
    pub verbose: bool,
    #[command(flatten)]
    pub planning: Planning,
    /// Where checkpoints go [default: OUT.work]
    #[arg(long, value_name = "DIR", help_heading = "Checkpoints")]
    pub workdir: Option<PathBuf>,
    /// The time between two checkpoints
    #[arg(long, value_name = "SECONDS", default_value = "600", value_parser = time)]
    #[arg(help_heading = "Checkpoints")]
    pub checkpoint_every: Duration,
    /// Save and stop within this time: seconds, or as in 90m, 1h30m and 12:00:00
    #[arg(long, value_name = "TIME", value_parser = time, help_heading = "Checkpoints")]
    pub time_limit: Option<Duration>,
}

/// The options that bear on the plan.
#[derive(clap::Args, Clone, Debug)]
#[command(about = None, long_about = None)]
pub struct Planning {
    /// How many dependencies to find, a multiple of 64
    #[arg(long, value_name = "K", default_value_t = Options::default().solutions)]
    pub solutions: usize,
    /// auto, cpu, cuda, cuda:N, or several cards as in cuda:0,1 and cuda:all
    #[arg(long, default_value_t)]
    pub device: Device,
    /// How several cards or MPI ranks divide the work: auto, rows, sequences, or rows:K for both
    #[arg(long, default_value_t)]
    pub split: Split,
    #[command(flatten)]
    pub threads: Threads,
    /// The most memory to take on the host, as in 16GB [default: what is free]
    #[arg(long, value_name = "SIZE")]
    pub memory: Option<ByteSize>,
    /// The most memory to take on each card [default: what is free]
    #[arg(long, value_name = "SIZE")]
    pub gpu_memory: Option<ByteSize>,
    /// The width of the block that Krylov iterates, a multiple of 64 [default: planned]
    #[arg(short, help_heading = "Tuning")]
    pub m: Option<usize>,
    /// The width of the sparse block, a multiple of 64 [default: planned]
    #[arg(short, help_heading = "Tuning")]
    pub n: Option<usize>,
    /// Fix parameters of the hybrid format on a card [default: measured]
    #[arg(long, value_name = "KEY=VALUE,..", help_heading = "Tuning")]
    pub tuning: Option<String>,
}

impl Planning {
    /// Options for a solve without checkpoints.
    pub fn options(&self) -> Options {
        let mut options = Options::default();
        (options.device, options.solutions) = (self.device.clone(), self.solutions);
        options.split = self.split;
        (options.m, options.n) = (self.m, self.n);
        options.memory = self.memory.map(|size| size.as_u64());
        options.gpu_memory = self.gpu_memory.map(|size| size.as_u64());
        options.tuning = self.tuning.clone().unwrap_or_default();
        options
    }
}

impl Args {
    /// Where the dependencies go.
    pub fn output_path(&self) -> PathBuf {
        self.output.clone().unwrap_or_else(|| self.default_output())
    }

    fn default_output(&self) -> PathBuf {
        Dependencies::default_path(&self.input.matrix, self.output_format)
    }

    /// Where the checkpoints go. A pipe or a device as the output has no place beside it.
    pub fn workdir_path(&self) -> PathBuf {
        self.workdir.clone().unwrap_or_else(|| {
            let output = self.output_path();
            let special = output.starts_with("/dev") && !output.starts_with("/dev/shm")
                || fs::metadata(&output).is_ok_and(|metadata| !metadata.is_file());
            let mut name = if special { self.default_output() } else { output }.into_os_string();
            name.push(".work");
            name.into()
        })
    }
}

fn time(text: &str) -> Result<Duration, &'static str> {
    let time = match text.parse::<f64>() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => text.parse::<jiff::SignedDuration>().ok().and_then(|time| time.try_into().ok()),
    };
    time.ok_or("give seconds, or a time like 90m, 1h30m or 12:00:00")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_are_read_as_people_write_them() {
        for (text, seconds) in
            [("0.5", 0.5), ("90m", 5400.), ("1h30m", 5400.), ("48:00:01", 172801.)]
        {
            assert_eq!(time(text), Ok(Duration::from_secs_f64(seconds)));
        }
        for text in ["-1", "nan", "inf", "1e30", "soon", "-2h", ""] {
            assert!(time(text).is_err(), "{text}");
        }
    }
}
