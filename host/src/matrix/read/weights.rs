//! Checking a CADO-NFS matrix, which has no header, against its weight files.

use std::path::Path;

use rayon::prelude::*;

use super::source::Source;
use crate::matrix::{Matrix, memory};
use crate::{Error, Result};

/// Compares the relations with `X.rw.bin`.
pub fn check_rows(matrix: &Matrix, path: &Path, file: &Path) -> Result<()> {
    let weights = read(file)?;
    let (relations, name) = (matrix.relations(), file.display());
    let byte = |relation: usize| 4 * (relation as u64 + matrix.starts[relation]);
    let mut listed = weights.iter().peekable();
    let differs = (0..relations).find(|&relation| {
        let found = matrix.weight(relation);
        // CADO-NFS's replay writes no weight for a relation that vanished in the merge.
        listed.next_if(|&&weight| weight as usize == found).is_none() && found > 0
    });
    let cause = match (differs, listed.next()) {
        (None, None) => return Ok(()),
        (Some(relation), Some(weight)) => format!(
            "relation {relation}, at byte {}, has {} entries, but {name} says {weight}: {STALE}",
            byte(relation),
            matrix.weight(relation)
        ),
        (Some(relation), None) => format!(
            "relation {relation} starts at byte {}, but {name} ends after {} relations: the \
             weight file was cut short, or belongs to another matrix",
            byte(relation),
            weights.len()
        ),
        (None, Some(_)) => format!(
            "it ends at byte {}, after {relations} relations, but {name} lists {}: the matrix was \
             cut short",
            byte(relations),
            weights.len()
        ),
    };
    Err(Error::Input { path: path.into(), cause })
}

/// Compares the ideals with `X.cw.bin`, and returns their number.
pub fn check_columns(matrix: &Matrix, path: &Path, file: &Path) -> Result<u64> {
    let weights = read(file)?;
    let name = file.display();
    let fault = |cause| Err(Error::Input { path: path.into(), cause });
    if (weights.len() as u64) < matrix.ideals() {
        let (last, listed) = (matrix.ideals() - 1, weights.len());
        return fault(format!(
            "it holds ideal {last}, but {name} ends after {listed} ideals: {STALE}"
        ));
    }
    if matrix.remote().is_none() && hashes_agree(matrix, &weights) {
        return Ok(weights.len() as u64);
    }
    let mut counts = vec![0; weights.len()];
    for (ideal, count) in (0..).zip(matrix.ideal_weights()) {
        counts[matrix.true_number(ideal) as usize] = count;
    }
    let Some(ideal) = counts.iter().zip(&weights).position(|(a, b)| a != b) else {
        return Ok(weights.len() as u64);
    };
    fault(format!(
        "ideal {ideal} occurs {} times, but {name} says {} at byte {}: the matrix was cut short \
         or damaged, or the weight file belongs to another one",
        counts[ideal],
        weights[ideal],
        4 * ideal
    ))
}

/// Equal weights give equal sums of a hash, which take far less time than counting does.
fn hashes_agree(matrix: &Matrix, weights: &[u32]) -> bool {
    let hash =
        |ideal: u32| (ideal ^ ideal >> 15 ^ 0x5bd1_e995).wrapping_mul(0x9e37_79b1).rotate_left(13);
    let sum = |ideals: &[u32]| {
        ideals.iter().map(|&ideal| u64::from(hash(matrix.true_number(ideal)))).sum::<u64>()
    };
    let entries = matrix.entries_of(0..matrix.relations());
    let found = entries.par_chunks(1 << 16).map(sum).reduce(|| 0, u64::wrapping_add);
    let term = |(ideal, &weight): (usize, &u32)| u64::from(hash(ideal as u32)) * u64::from(weight);
    found == weights.par_iter().enumerate().map(term).reduce(|| 0, u64::wrapping_add)
}

const STALE: &str = "one of them is damaged, or the weight file belongs to another matrix";

fn read(file: &Path) -> Result<Vec<u32>> {
    let mut source = Source::open(file)?;
    let (weights, bytes) = read_words(&mut source)?;
    if bytes % 4 != 0 {
        let cause = format!("it ends at byte {bytes}, inside a weight: the file was cut short");
        return Err(source.fault(cause));
    }
    Ok(weights)
}

/// All whole words of a file, and its length in bytes.
pub fn read_words<T>(source: &mut Source) -> Result<(Vec<T>, u64)>
where
    T: bytemuck::Pod + Default + Send,
{
    let what = source.path().display().to_string();
    let count = source.length().map_or(1 << 16, |length| length / size_of::<T>() as u64 + 1);
    let mut words: Vec<T> = memory::zeros(count, &what)?;
    let mut bytes = 0;
    loop {
        bytes += source.fill(&mut bytemuck::cast_slice_mut(&mut words)[bytes..])?;
        if bytes < size_of_val(words.as_slice()) {
            words.truncate(bytes / size_of::<T>());
            return Ok((words, bytes as u64));
        }
        memory::extend(&mut words, 1 << 20, &what)?;
    }
}
