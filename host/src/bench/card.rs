//! Times the formats on a card.

use std::time::Instant;

use super::{Case, Direction, HYBRID, Measurement, PartMeasurement, rate};
use crate::backend::xor_into;
use crate::gpu::formats::{Product, Rows, builder};
use crate::gpu::hybrid::{self, Hybrid, Part, Scope, Tuning};
use crate::gpu::{Buffer, Card, Overrides};
use crate::team::shares;
use crate::{Error, Result};

const RUNS: usize = 9;

/// `rows` keeps the plain form of the matrix from one width to the next.
pub fn measure(
    card: &mut Card,
    case: &Case,
    formats: &[&'static str],
    tunings: &[Overrides],
    rows: &mut Option<Rows<'static>>,
) -> Result<Vec<Measurement>> {
    let mut results = Vec::new();
    for &format in formats {
        if let Some(build) = builder(format) {
            let rows = rows.get_or_insert_with(|| Rows::new(case.b, case.direction));
            results.push(if_it_fits(card, case, format, |trial| {
                Ok(trial.run(|| build(trial.card, rows, case.width))?.1)
            })?);
            continue;
        }
        for overrides in tunings {
            card.override_tuning(overrides.clone());
            results.push(if_it_fits(card, case, HYBRID, measure_hybrid)?);
        }
    }
    let ceiling = results.iter().find_map(|result| result.ceiling_gnnz_per_s);
    for result in &mut results {
        result.ceiling_gnnz_per_s = result.ceiling_gnnz_per_s.or(ceiling);
    }
    Ok(results)
}

fn if_it_fits(
    card: &Card,
    case: &Case,
    format: &'static str,
    measure: impl FnOnce(&Trial) -> Result<Measurement>,
) -> Result<Measurement> {
    // The output starts as garbage, so that a row that is never written shows.
    let (x, y) = (card.upload(&case.input)?, card.buffer(2 * case.input.len())?);
    y.copy_from(0, &x, 0..x.words())?;
    match measure(&Trial { card, case, format, x, y }) {
        Err(Error::Memory(why)) => {
            let skipped = Some(format!("does not fit: {why}"));
            Ok(Measurement { skipped, ..case.measurement(format, &card.info().name, None) })
        }
        result => result,
    }
}

struct Trial<'a> {
    card: &'a Card,
    case: &'a Case<'a>,
    format: &'static str,
    x: Buffer<'a>,
    y: Buffer<'a>,
}

impl Trial<'_> {
    /// Builds a layout, checks its product and times it.
    fn run<P: Product + ?Sized>(
        &self,
        build: impl FnOnce() -> Result<Box<P>>,
    ) -> Result<(Box<P>, Measurement)> {
        let Self { card, case, format, x, y } = self;
        let (start, before) = (Instant::now(), card.used_memory());
        let layout = build()?;
        let build_seconds = Some(start.elapsed().as_secs_f64());
        let bytes_per_entry = Some((card.used_memory() - before) as f64 / case.b.entries() as f64);
        layout.multiply(x, y)?;
        case.check(format, &y.to_vec()?)?;
        let seconds = card.median_time(RUNS, || layout.multiply(x, y))?;
        let timed = case.measurement(format, &card.info().name, Some(seconds));
        Ok((layout, Measurement { build_seconds, bytes_per_entry, ..timed }))
    }
}

fn measure_hybrid(trial: &Trial) -> Result<Measurement> {
    let (card, &Case { b, direction, width, .. }) = (trial.card, trial.case);
    // It is tuned as for the Krylov step of a solve at this width.
    let (start, whole) = (Instant::now(), &Scope::whole(b.size()));
    let tuning = hybrid::tune(card, b, direction, width, whole, b.size() * 5 / 4 / width)?;
    let tuning_seconds = Some(start.elapsed().as_secs_f64());
    let build = || Hybrid::build(card, b, direction, width, &tuning, whole).map(Box::new);
    let (layout, mut result) = trial.run(build)?;
    (result.tuning, result.tuning_seconds) = (Some(tuning.to_string()), tuning_seconds);
    result.streamed_bytes = layout.streamed_bytes();
    if result.streamed_bytes > 0 {
        result.transfer_seconds = Some(card.median_time(RUNS, || layout.stream_only())?);
    } else {
        measure_parts(trial, &layout, &mut result)?;
    }
    drop(layout);
    if trial.case.shares > 1 {
        result.share_seconds = measure_shares(trial, &tuning)?;
    }
    Ok(result)
}

/// Times each share of a row split, and checks that together they give the product.
fn measure_shares(Trial { card, case, x, y, .. }: &Trial, tuning: &Tuning) -> Result<Vec<f64>> {
    let &&Case { b, direction, width, .. } = case;
    let (mut sum, mut times) = (vec![0; case.output.len()], Vec::new());
    for columns in shares(b.size(), &vec![1.0; case.shares]) {
        let rows = if direction == Direction::ToIdeals { 0..b.size() } else { columns.clone() };
        let layout =
            Hybrid::build(card, b, direction, width, tuning, &Scope { columns, frugal: false })?;
        times.push(card.median_time(RUNS, || layout.multiply(x, y))?);
        let words = rows.start * width / 64..rows.end * width / 64;
        xor_into(&mut sum[words.clone()], &y.to_vec()?[words]);
    }
    case.check("a row split", &sum).map(|()| times)
}

/// Times each part alone, and the card's ceiling for the whole.
fn measure_parts(trial: &Trial, layout: &Hybrid, result: &mut Measurement) -> Result<()> {
    let (card, b) = (trial.card, trial.case.b);
    let (mut least_seconds, mut sliced) = (0.0, 0);
    for (part, entries) in layout.part_entries(b) {
        let multiply = || layout.multiply_parts(&trial.x, &trial.y, &[part]);
        let seconds = (entries > 0).then(|| card.median_time(RUNS, multiply)).transpose()?;
        match part {
            Part::Dense => least_seconds += seconds.unwrap_or(0.0),
            _ => sliced += entries,
        }
        let share = entries as f64 / b.entries() as f64;
        let gnnz_per_s = seconds.map(|seconds| rate(entries, seconds));
        result.parts.push(PartMeasurement { part: part.name(), share, gnnz_per_s });
    }
    let least = crate::gpu::if_it_fits(layout.least_seconds(sliced))?;
    result.ceiling_gnnz_per_s = least.map(|least| rate(b.entries(), least_seconds + least));
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::super::{Bench, Options};
    use crate::Device;
    use crate::cpu::conformance::uneven_matrix;
    use crate::gpu::testing::emulated;

    #[test]
    fn every_format_is_checked_and_timed_on_an_emulated_card() {
        let formats = super::super::formats().map(String::from).collect();
        let tunings = vec!["dense=32,small=3,medium=9".into()];
        let options = Options {
            device: Device::Cpu,
            widths: vec![64],
            formats,
            tunings,
            shares: 2,
            ..Options::default()
        };
        let mut bench = Bench { card: Some(emulated(48, 1)), ..Bench::new(&options).unwrap() };
        let mut results = Vec::new();
        bench.run(&uneven_matrix(200, 190, 20), |result| results.push(result)).unwrap();
        assert_eq!(results.len(), 2 * super::super::formats().count());
        assert!(
            results.iter().all(|r| r.gnnz_per_s > Some(0.0) && r.ceiling_gnnz_per_s > Some(0.0))
        );
        assert_eq!(results[0].share_seconds.len(), 2);
        let shares: Vec<f64> = results[0].parts.iter().map(|part| part.share).collect();
        assert!(shares.iter().all(|&share| share > 0.0));
        assert!((shares.iter().sum::<f64>() - 1.0).abs() < 1e-9);
    }
}
