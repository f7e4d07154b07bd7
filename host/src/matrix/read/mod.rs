//! Reading matrices and dependencies.

mod binary;
mod decompress;
mod kernel;
pub(crate) mod lines;
pub(crate) mod market;
mod sniff;
pub(crate) mod source;
mod text;
mod weights;

use std::io::Read;
use std::path::Path;

use super::format::weight_files;
use super::remote::Sink;
use super::{Format, Matrix, Side};
use crate::Result;
use source::Source;

#[cfg(target_endian = "big")]
compile_error!("the files are little-endian, and are read and written without swapping bytes");

/// How to read a matrix. The default takes the format from the file, and its usual side.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct ReadOptions {
    /// The file's format, whatever its name and content suggest.
    pub format: Option<Format>,
    /// Whether the file's rows (left) or its columns (right) are the relations.
    pub nullspace: Option<Side>,
}

impl Matrix {
    /// Reads a file in any [`Format`], plain or compressed with gzip, xz or Zstandard.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        ReadOptions::default().read(path)
    }
}

impl ReadOptions {
    /// Reads a file. A CADO-NFS matrix is compared with the weight files beside it, if any.
    pub fn read(&self, path: impl AsRef<Path>) -> Result<Matrix> {
        self.read_to(path.as_ref(), None)
    }

    /// With a sink, the entries go there, and the result is only a stand-in.
    pub(crate) fn read_to(&self, path: &Path, sink: Option<&mut dyn Sink>) -> Result<Matrix> {
        let [rows, columns] = weight_files(path);
        self.parse(Source::open(path)?, rows.as_deref(), columns.as_deref(), sink)
    }

    /// Reads the content of a file from a stream. Its `name` hints at the format and labels errors.
    pub fn read_from(&self, content: impl Read, name: impl AsRef<Path>) -> Result<Matrix> {
        self.parse(Source::stream(name.as_ref(), content, None)?, None, None, None)
    }

    fn parse(
        &self,
        mut source: Source,
        rows: Option<&Path>,
        columns: Option<&Path>,
        mut sink: Option<&mut dyn Sink>,
    ) -> Result<Matrix> {
        if source.head().is_empty() {
            return Err(
                source.fault("the file is empty: the program that wrote it may have failed")
            );
        }
        let whole = source.length() == Some(source.head().len() as u64);
        let sniff = || sniff::format(source.path(), source.head(), whole);
        let format = self.format.map_or_else(sniff, Ok).map_err(|cause| source.fault(cause))?;
        let side = self.nullspace.unwrap_or(format.usual_side());
        let direct = sink.take_if(|_| {
            side == format.usual_side() && matches!(format, Format::Cado | Format::Msieve)
        });
        let mut matrix = match format {
            Format::Cado => read_cado(&mut source, rows, columns, direct)?,
            Format::Msieve => binary::read_msieve(&mut source, direct)?,
            Format::CadoText => text::read_cado(&mut source)?,
            Format::MatrixMarket => text::read_market(&mut source, side)?,
        };
        if side != format.usual_side() && format != Format::MatrixMarket {
            check_implied_relations(&source, matrix.ideals(), matrix.entries())?;
            matrix = matrix.transposed()?;
        }
        if matrix.relations() == 0 {
            return Err(source.fault("the matrix has no relations"));
        }
        if let Some(sink) = sink {
            matrix = hand_over(matrix, sink)?;
            matrix.warnings.push(format!(
                "{}: rank 0 has had to read it whole. Convert it to .bin if that takes too much memory",
                source.path().display()
            ));
        }
        matrix.format = Some(format);
        Ok(matrix)
    }
}

/// Gives a whole matrix to a sink.
fn hand_over(mut matrix: Matrix, sink: &mut dyn Sink) -> Result<Matrix> {
    for run in matrix.runs((matrix.entries() >> 23) as usize + 1) {
        let ideals = matrix.entries_of(run.clone()).iter().map(|&ideal| matrix.true_number(ideal));
        sink.take(run.start, &matrix.starts[run.start..=run.end], &ideals.collect::<Vec<_>>())?;
    }
    let stand_in = sink.finish(std::mem::take(&mut matrix.starts), matrix.ideals)?;
    Ok(Matrix { warnings: matrix.warnings, ..stand_in })
}

fn read_cado(
    source: &mut Source,
    rows: Option<&Path>,
    columns: Option<&Path>,
    sink: Option<&mut dyn Sink>,
) -> Result<Matrix> {
    let mut matrix = binary::read_cado(source, sink)?;
    if let Some(file) = rows {
        weights::check_rows(&matrix, source.path(), file)?;
    }
    if let Some(file) = columns {
        let ideals = weights::check_columns(&matrix, source.path(), file)?;
        matrix.ideals = ideals;
    }
    let relations = matrix.relations();
    if rows.is_none() && (relations as u64) < matrix.ideals() {
        let ideals = matrix.ideal_weights().iter().filter(|&&weight| weight > 0).count();
        if relations < ideals {
            matrix.warnings.push(format!(
                "{}: fewer relations ({relations}) than ideals ({ideals}): the file may have been \
                 cut short between two relations",
                source.path().display()
            ));
        }
    }
    let empty = (0..relations).rev().take_while(|&r| matrix.weight(r) == 0).count();
    if empty >= 1024 {
        matrix.warnings.push(format!(
            "{}: its last {} bytes are zeros, which count as empty relations: a copy or a download \
             may not have finished",
            source.path().display(),
            4 * empty
        ));
    }
    Ok(matrix)
}

/// The most relations or ideals that a header may imply. Empty ones cost a file nothing.
fn most_implied(entries: u64) -> u64 {
    (16 * entries + (1 << 20)).min(super::sparse::MAX_RELATIONS as u64)
}

fn check_implied_relations(source: &Source, relations: u64, entries: u64) -> Result<()> {
    let most = most_implied(entries);
    if relations <= most {
        return Ok(());
    }
    Err(source.fault(format!(
        "its size makes {relations} relations for {entries} entries, where the limit is {most}: a \
         number in the file is wrong, or the other nullspace was meant"
    )))
}
