//! The wording of plans and results.

use std::fmt::Write;
use std::path::Path;

use bytesize::ByteSize;
use wiedemann::matrix::{Format, KernelFormat, Matrix};
use wiedemann::{Cost, Plan, Progress, Step, Summary};

use super::Args;
use crate::print::count;

/// A time to two or three digits: `0.42 s`, `12.3 s`, `5m 07s`, `2h 05m`, `3d 04h`.
pub fn time(seconds: f64) -> String {
    match seconds.round() as u64 {
        _ if seconds < 9.995 => format!("{seconds:.2} s"),
        0..100 => format!("{seconds:.1} s"),
        s @ ..3600 => format!("{}m {:02}s", s / 60, s % 60),
        s @ ..86400 => format!("{}h {:02}m", s / 3600, s / 60 % 60),
        s => format!("{}d {:02}h", s / 86400, s / 3600 % 24),
    }
}

fn size(bytes: u64) -> String {
    ByteSize(bytes).display().si().to_string()
}

pub fn matrix(path: &Path, matrix: &Matrix) -> String {
    let [relations, ideals, entries] =
        [matrix.relations() as u64, matrix.ideals(), matrix.entries()].map(count);
    format!("{}: {relations} relations, {ideals} ideals, {entries} entries", path.display())
}

/// The device, `m` and `n`, time and memory, and with `by_step` a line for each step.
pub fn plan(plan: &Plan, by_step: bool) -> String {
    let Plan { device, device_name, reason, m, n, .. } = plan;
    let mut text = format!("device: {device} ({device_name}): {reason}\n");
    let (seconds, host) = (time(plan.seconds), size(plan.host_bytes));
    let _ = write!(text, "plan: m = {m}, n = {n}, about {seconds}, up to {host} of memory");
    if plan.gpu_bytes > 0 {
        let _ = write!(text, ", {} on the card", size(plan.gpu_bytes));
    }
    let _ = write!(text, " and {} of checkpoints", size(plan.disk_bytes));
    if plan.sequences * plan.row_shares > 1 {
        let _ =
            write!(text, "\nsplit: sequences {}, row shares {}", plan.sequences, plan.row_shares);
    }
    if plan.rank_bytes > 0 {
        let _ = write!(text, ", up to {} of memory for each further rank", size(plan.rank_bytes));
    }
    let traffic = [(plan.streamed_bytes, "streams"), (plan.exchanged_bytes, "receives")];
    for (bytes, verb) in traffic.into_iter().filter(|&(bytes, _)| bytes > 0) {
        let _ = write!(text, "\ntraffic: a worker {verb} {} for each product", size(bytes));
    }
    for (name, cost) in plan.steps.iter().filter(|_| by_step) {
        let _ = write!(text, "\n  {}", step(name, cost));
    }
    text
}

pub fn step(step: Step, cost: Cost) -> String {
    let line = format!("{step:<8} {:>8}", time(cost.seconds));
    if cost.products == 0 { line } else { format!("{line}, {} products", count(cost.products)) }
}

/// The rate, and the time to the end of the solve.
pub fn outlook(progress: &Progress) -> String {
    let rate = progress.entries_per_second.map(|rate| format!("{:.2} Gnnz/s, ", rate / 1e9));
    let left = progress.seconds_left;
    let left = if left < 99.0 { format!("{left:.0} s") } else { time(left) };
    format!("{}ETA {left}", rate.unwrap_or_default())
}

/// What was found, where it is, and what comes next.
pub fn result(args: &Args, summary: &Summary) -> String {
    let (found, output) = (summary.vectors, args.output_path());
    let what = if found == 1 { "dependency" } else { "independent dependencies" };
    let all = summary.complete && found < args.planning.solutions;
    let all = if all { ", all there are," } else { "" };
    let (seconds, next) = (time(summary.seconds), next(args, &output));
    format!("found and verified {found} {what}{all} in {seconds}\nwrote {}{next}", output.display())
}

fn next(args: &Args, output: &Path) -> String {
    let format = args.input.input_format.or(Format::of_name(&args.input.matrix));
    let usual = format.filter(|format| {
        args.output_format == KernelFormat::Binary
            && args.input.nullspace.is_none_or(|side| side == format.usual_side())
    });
    match usual {
        Some(Format::Msieve) if output.extension().is_some_and(|end| end == "dep") => {
            format!(
                "\nnext: msieve -s {} -nc3 -v, with your -nf and number",
                quoted(&output.with_extension(""))
            )
        }
        Some(Format::Msieve) if args.planning.solutions == 64 => {
            "\nnext: put it beside NAME.dat as NAME.dat.dep, and run msieve -s NAME.dat -nc3".into()
        }
        Some(Format::Cado) => {
            "\nnext: put it into CADO-NFS's work directory as NAME.bwc/W, and run \
                               cado-nfs.py with the argument that `wiedemann cado-shim DIR` prints"
                .into()
        }
        _ => String::new(),
    }
}

/// What a result lacks.
pub fn shortcomings(summary: &Summary, wanted: usize) -> impl Iterator<Item = String> {
    let Summary { vectors, trivial_vectors: trivial, attempts, .. } = *summary;
    let short = format!(
        "{attempts} attempts gave {vectors} of {wanted} dependencies: another seed may find more"
    );
    let light = format!(
        "{trivial} of the dependencies come from empty or repeated relations, and factor nothing"
    );
    [(!summary.complete).then_some(short), (trivial > 0).then_some(light)].into_iter().flatten()
}

/// A path as one word for a POSIX shell.
fn quoted(path: &Path) -> String {
    let text = path.display().to_string();
    let plain = |c: char| c.is_alphanumeric() || "/._-+:".contains(c) || cfg!(windows) && c == '\\';
    if text.chars().all(plain) { text } else { format!("'{}'", text.replace('\'', r"'\''")) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_have_two_units_at_most() {
        let times = [0.416, 9.999, 99.4, 99.6, 3599.6, 90_000.0].map(time);
        assert_eq!(times, ["0.42 s", "10.0 s", "99.4 s", "1m 40s", "1h 00m", "1d 01h"]);
    }

    #[test]
    fn a_name_stays_one_word_in_a_command() {
        assert_eq!(quoted(Path::new("a/b.dat")), "a/b.dat");
        assert_eq!(quoted(Path::new("it's $x")), r"'it'\''s $x'");
    }
}
