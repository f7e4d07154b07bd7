//! Checks any back end against the naive operations.

use super::naive;
use crate::Result;
use crate::backend::{Backend, Direction, Iteration, Setup, SparseBlock, WIDTHS};
use crate::matrix::Matrix;
use crate::random::Random;
use crate::square::Square;

pub const DIRECTIONS: [Direction; 2] = [Direction::ToIdeals, Direction::ToRelations];

/// Checks every operation at every width, in both directions and at awkward sizes.
pub fn check(backend: &dyn Backend) {
    // Relations, ideals and mean weight: the last two have more ideals than relations, and more
    // of both than 16 bits can number.
    let shapes =
        [(1, 1, 1), (3, 2, 0), (65, 60, 9), (131, 131, 40), (1025, 900, 30), (700, 4099, 20)];
    for (relations, ideals, weight) in shapes.into_iter().chain([(66_001, 65_900, 6)]) {
        check_matrix(backend, &uneven_matrix(relations, ideals, weight));
    }
}

/// Checks every operation at every width and in both directions on one matrix.
pub fn check_matrix(backend: &dyn Backend, matrix: &Matrix) {
    let b = Square::padded(matrix, 1);
    let random = Random::new(b.size() as u64);
    let probe = random.fork(0).words(b.size());
    for direction in DIRECTIONS {
        for (width, n) in WIDTHS.into_iter().zip([192, 64, 1088, 128]) {
            let z = sparse_block(b.size(), n, random.fork(1));
            let setup = Setup { b: &b, direction, width, z: &z, probe: &probe, products: 8 };
            let case = format!("N = {}, {direction:?}, {width} bits", b.size());
            let profile = backend.profile(&b, direction, width).unwrap();
            for seconds in [profile.seconds_per_product, profile.seconds_to_build] {
                assert!(seconds.is_finite() && seconds >= 0.0, "{case}: {profile:?}");
            }
            let iteration = &mut *backend.iteration(setup).unwrap();
            check_iteration(iteration, setup, &case)
                .unwrap_or_else(|error| panic!("{case}: {error}"));
        }
    }
}

/// A matrix with a few very heavy ideals, many light ones, empty relations and repeated entries.
pub fn uneven_matrix(relations: usize, ideals: usize, weight: usize) -> Matrix {
    Matrix::from_relations((0..relations).map(|relation| {
        let random = Random::new(relation as u64);
        let count = if relation == 0 { weight } else { random.below(0, 2 * weight + 1) };
        let ideal = |entry: u64| {
            let uniform = random.below(entry, 1 << 24) as f64 / f64::from(1 << 24);
            (uniform.powi(4) * ideals as f64) as u32
        };
        (1..=count as u64).map(ideal).collect::<Vec<_>>()
    }))
}

/// Columns of 0 to 4 entries, and one of 300.
pub fn sparse_block(size: usize, n: usize, random: Random) -> SparseBlock {
    let mut z = SparseBlock { starts: vec![0], rows: Vec::new() };
    for column in 0..n {
        for _ in 0..if column == 7 { 300 } else { column % 5 } {
            z.rows.push(random.below(z.rows.len() as u64, size) as u32);
        }
        z.starts.push(z.rows.len() as u64);
    }
    z
}

/// Checks every operation of a new iteration.
pub fn check_iteration(iteration: &mut dyn Iteration, setup: Setup, case: &str) -> Result<()> {
    let Setup { b, direction, width, z, probe, .. } = setup;
    let (words, random) = (width / 64, Random::new(width as u64));
    let product = |v: &[u64]| naive::product(b, direction, width, v);
    let holds = |iteration: &mut dyn Iteration, expected: &[u64], what: &str| {
        iteration.read().map(|v| assert!(v == expected, "{case}: wrong block {what}"))
    };

    let first = random.words(b.size() * words);
    holds(iteration, &vec![0; first.len()], "at first")?;
    iteration.write(&first)?;
    iteration.save(0)?;
    iteration.multiply()?;
    let second = product(&first);
    holds(iteration, &second, "after a product")?;

    // Nothing waits for the device during these steps.
    let (mut v, mut queue) = (second.clone(), Vec::new());
    for step in 0..3 {
        let f = random.fork(step).words((z.starts.len() - 1) * words);
        iteration.inject(&f)?;
        naive::inject(z, width, &f, &mut v);
        iteration.emit_term()?;
        queue.extend(naive::term(z, width, &v));
        if step == 1 {
            iteration.emit_projection()?;
            queue.extend(naive::projection(probe, width, &v));
        }
        iteration.multiply()?;
        v = product(&v);
    }
    iteration.save(1)?;
    assert!(iteration.collect()? == queue, "{case}: wrong terms or projection");
    assert!(iteration.collect()?.is_empty(), "{case}: the queue was not emptied");
    holds(iteration, &v, "after three steps")?;

    // A flip may land in padding, so several are made.
    if b.entries() > 1000 {
        (0..9).try_for_each(|flip| iteration.damage_layout(random.word(flip)))?;
        iteration.restore(0)?;
        iteration.multiply()?;
        assert!(iteration.read()? != second, "{case}: damage changed nothing");
    }
    iteration.restore(0)?;
    iteration.reload()?;
    holds(iteration, &first, "from spare 0, after a reload")?;
    iteration.multiply()?;
    holds(iteration, &second, "after a reload and a product")?;
    iteration.restore(1)?;
    iteration.emit_term()?;
    assert!(iteration.collect()? == naive::term(z, width, &v), "{case}: wrong term after a reload");
    holds(iteration, &v, "from spare 1")?;

    // A spare keeps what it was given, whatever changes the block next.
    iteration.save(0)?;
    iteration.inject(&random.words((z.starts.len() - 1) * words))?;
    iteration.restore(0)?;
    iteration.save(1)?;
    iteration.write(&first)?;
    iteration.restore(1)?;
    holds(iteration, &v, "from spares that were saved before changes in place")
}
