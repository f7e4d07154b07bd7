//! Shows the results of `bench`: as a table while they arrive, then as JSON or a picture.

use std::path::Path;

use bytesize::ByteSize;
use serde::Serialize;
use wiedemann::Result;
use wiedemann::bench::{FloatMeasurement, Measurement};

use crate::{plot, print};

/// One result.
pub trait Row: Serialize {
    const HEADER: &str;
    const UNIT: &str;

    fn device(&self) -> &str;
    fn text(&self) -> String;
    /// The group, the label and the length of its bar.
    fn bar(&self) -> (String, &str, Option<f64>);
}

pub struct Report<R> {
    json: bool,
    rows: Vec<R>,
}

impl<R: Row> Report<R> {
    pub fn new(json: bool) -> Self {
        Self { json, rows: Vec::new() }
    }

    pub fn add(&mut self, row: R) {
        let mut text = row.text();
        if self.rows.is_empty() {
            text = format!("{}\n{}\n{text}", row.device(), R::HEADER);
        }
        // The table is progress when the result is JSON.
        if self.json {
            print::note(text);
        } else {
            print::result(text).unwrap_or_else(|error| print::note(format_args!("error: {error}")));
        }
        self.rows.push(row);
    }

    pub fn finish(self, matrix: &Path, picture: Option<&Path>) -> Result<()> {
        if self.json {
            print::result(serde_json::json!(self.rows))?;
        }
        let (Some(picture), Some(first)) = (picture, self.rows.first()) else { return Ok(()) };
        let bars: Vec<_> = self.rows.iter().map(Row::bar).collect();
        let groups = bars.chunk_by(|a, b| a.0 == b.0).map(|bars| {
            let values =
                bars.iter().map(|&(_, label, value)| (label.into(), value.unwrap_or(f64::NAN)));
            (bars[0].0.clone(), values.collect())
        });
        let name = matrix.file_name().unwrap_or_default().display();
        let title = format!("{name} on {}", first.device());
        plot::bars(picture, &title, R::UNIT, &groups.collect::<Vec<_>>())
    }
}

/// Figures in columns of 9, each with its factor and its digits after the point.
fn cells(figures: &[(Option<f64>, f64, usize)]) -> String {
    let cell = |&(figure, factor, digits): &(Option<f64>, f64, usize)| match figure {
        Some(figure) => format!("{:>9.digits$}", figure * factor),
        None => format!("{:>9}", "-"),
    };
    figures.iter().map(cell).collect()
}

impl Row for Measurement {
    const HEADER: &str =
        "product       width  format           ms   Gnnz/s  % ceil.  B/entry  build s";
    const UNIT: &str = "Gnnz/s";

    fn device(&self) -> &str {
        &self.device
    }

    fn text(&self) -> String {
        let start = format!("{:<12}  {:>5}  {:<10}", self.direction, self.width, self.format);
        if let Some(why) = &self.skipped {
            return format!("{start}  {why}");
        }
        let share = self.gnnz_per_s.zip(self.ceiling_gnnz_per_s).map(|(rate, most)| rate / most);
        let figures = cells(&[
            (self.seconds, 1e3, 3),
            (self.gnnz_per_s, 1.0, 2),
            (share, 100.0, 0),
            (self.bytes_per_entry, 1.0, 2),
            (self.build_seconds, 1.0, 2),
        ]);
        let parts = self.parts.iter().filter_map(|part| {
            let (name, share, rate) = (part.part, 100.0 * part.share, part.gnnz_per_s?);
            Some(format!("{name}: {share:.1}% of the entries at {rate:.0} Gnnz/s"))
        });
        let tuning = self.tuning.as_ref().zip(self.tuning_seconds);
        let tuning = tuning.map(|(tuning, seconds)| format!("{tuning} (chosen in {seconds:.2} s)"));
        let streamed = self.transfer_seconds.map(|seconds| {
            let bytes = ByteSize(self.streamed_bytes).display().si();
            format!("{bytes} streamed, which alone takes {:.3} ms", 1e3 * seconds)
        });
        let shares = (1..).zip(&self.share_seconds).map(|(share, seconds)| {
            let percent = 100.0 * seconds / self.seconds.unwrap_or(f64::NAN);
            format!("share {share}: {:.3} ms, {percent:.1}% of the whole", 1e3 * seconds)
        });
        parts
            .chain(streamed)
            .chain(shares)
            .chain(tuning)
            .fold(start + &figures, |text, line| format!("{text}\n{:23}{line}", ""))
    }

    fn bar(&self) -> (String, &str, Option<f64>) {
        (format!("{}, {} bits", self.direction, self.width), self.format, self.gnnz_per_s)
    }
}

impl Row for FloatMeasurement {
    const HEADER: &str = "format           ms  GFLOP/s   % copy  build s";
    const UNIT: &str = "GFLOP/s";

    fn device(&self) -> &str {
        &self.device
    }

    fn text(&self) -> String {
        let figures = cells(&[
            (self.seconds, 1e3, 3),
            (self.gflop_per_s, 1.0, 1),
            (self.copy_share, 100.0, 0),
            (self.build_seconds, 1.0, 2),
        ]);
        let note = self.skipped.as_deref().or(self.choice.as_deref()).unwrap_or_default();
        format!("{:<10}{figures}  {note}", self.format).trim_end().into()
    }

    fn bar(&self) -> (String, &str, Option<f64>) {
        ("y = A·x".into(), self.format, self.gflop_per_s)
    }
}
