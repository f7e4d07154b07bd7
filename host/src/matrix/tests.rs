//! Properties of the readers and writers, and the threaded operations against plain ones.
//!
//! Under test the readers' windows are a few words long, so these small files cross many of them.

use std::collections::BTreeSet;
use std::fs;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use super::*;
use crate::random::Random;
use crate::{Error, Result};

const SUFFIXES: [&str; 4] = ["bin", "mat", "txt", "mtx"];

/// The matrix over GF(2): each relation's true ideals, with pairs cancelled.
fn sets(matrix: &Matrix) -> Vec<BTreeSet<u32>> {
    let toggle = |set: BTreeSet<u32>, &ideal| &set ^ &BTreeSet::from([matrix.true_number(ideal)]);
    (0..matrix.relations())
        .map(|r| matrix.relation(r).iter().fold(BTreeSet::new(), toggle))
        .collect()
}

fn bytes(matrix: &Matrix, name: &str) -> Vec<u8> {
    let dir = tempfile::tempdir().unwrap();
    matrix.write(dir.path().join(name), Format::of_name(name).unwrap()).unwrap();
    fs::read(dir.path().join(name)).unwrap()
}

fn parse(bytes: &[u8], name: &str) -> Result<Matrix> {
    ReadOptions::default().read_from(bytes, name)
}

fn matrices(ideal: impl Strategy<Value = u32>) -> impl Strategy<Value = Matrix> {
    let dense = select(vec![0, 1, 31, 32, 33, 64, 65]);
    (vec(vec(ideal, 0..80), 1..24), dense).prop_map(|(relations, dense)| {
        let mut matrix = Matrix::from_relations(relations);
        matrix.dense = matrix.ideals().min(dense) as usize;
        matrix
    })
}

fn plain_rank(mut rows: Vec<u128>) -> usize {
    let mut rank = 0;
    while let Some(pivot) = rows.iter().copied().find(|&row| row != 0) {
        let bit = 1 << pivot.trailing_zeros();
        rows.iter_mut().filter(|row| **row & bit != 0).for_each(|row| *row ^= pivot);
        rank += 1;
    }
    rank
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 400,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn what_is_written_is_read(
        matrix in matrices(prop_oneof![50 => 0..200u32, 1 => 0..1u32 << 20]),
        suffix in select(&SUFFIXES[..]),
        compression in select(&["", "", ".gz", ".xz", ".zst"][..]),
    ) {
        let name = format!("a.{suffix}{compression}");
        let read = parse(&bytes(&matrix, &name), &name).unwrap();
        prop_assert_eq!(sets(&read), sets(&matrix));
        prop_assert_eq!(read.ideals(), matrix.ideals());
    }

    #[test]
    fn the_other_nullspace_is_the_transpose(matrix in matrices(0..90u32), suffix in select(&SUFFIXES[..])) {
        prop_assume!(matrix.ideals() > 0);
        let name = format!("a.{suffix}");
        let left = Format::of_name(&name).unwrap().usual_side() == Side::Left;
        let options = ReadOptions { format: None, nullspace: Some(if left { Side::Right } else { Side::Left }) };
        let mut expected = vec![BTreeSet::new(); matrix.ideals() as usize];
        for (relation, ideals) in (0..).zip(sets(&matrix)) {
            for ideal in ideals {
                expected[ideal as usize].insert(relation);
            }
        }
        prop_assert_eq!(sets(&options.read_from(&bytes(&matrix, &name)[..], &name).unwrap()), expected);
    }

    #[test]
    fn damage_is_refused_or_read_in_proportion(
        matrix in matrices(0..200u32),
        suffix in select(&SUFFIXES[..]),
        compression in select(&["", "", "", ".gz", ".xz", ".zst"][..]),
        changes in vec((any::<Index>(), any::<bool>(), any::<u8>()), 1..4),
        named: bool,
    ) {
        let name = format!("a.{suffix}{compression}");
        let mut bytes = bytes(&matrix, &name);
        for (at, early, byte) in changes {
            let at = at.index(if early { bytes.len().min(12) } else { bytes.len() });
            bytes[at] = byte;
        }
        match parse(&bytes, if named { &name } else { "a" }) {
            Ok(read) => {
                let bound = read.ideal_bound();
                prop_assert!(bound <= 2 * read.relations() + read.entries() as usize + 1026);
                prop_assert!(read.entries_of(0..read.relations()).iter().all(|&i| (i as usize) < bound));
            }
            Err(error) => prop_assert!(matches!(error, Error::Input { .. }), "{error}"),
        }
    }

    #[test]
    fn kernels_are_read_as_written(relations in 1..40usize, width in 1..3usize, seed: u64, text: bool) {
        let mut words = Random::new(seed).words(relations * width);
        // Text has no line for an empty vector.
        words[..width].fill(u64::MAX);
        let written = Dependencies::from_words(words, width);
        let dir = tempfile::tempdir().unwrap();
        let format = if text { KernelFormat::Text } else { KernelFormat::Binary };
        written.write(dir.path().join("W"), format).unwrap();
        prop_assert_eq!(Dependencies::read(dir.path().join("W"), relations).unwrap(), written);
    }

    #[test]
    fn products_match_the_definition(matrix in matrices(0..30u32), words in 1..4usize, seed: u64) {
        let block = Random::new(seed).words(matrix.relations() * words);
        let mut expected = vec![0; matrix.ideal_bound() * words];
        for (ideals, element) in sets(&matrix).iter().zip(block.chunks(words)) {
            for (&ideal, word) in ideals.iter().flat_map(|i| (0..words).map(move |w| (i, w))) {
                expected[ideal as usize * words + word] ^= element[word];
            }
        }
        prop_assert_eq!(matrix.multiply(&block, words), expected);
    }

    #[test]
    fn ranks_match_elimination(basis in vec(any::<u128>(), 0..140), picks in vec(any::<u64>(), 0..200)) {
        let row = |&pick: &u64| {
            let chosen = (0..).zip(&basis).filter(|&(i, _)| Random::new(pick).word(i) & 1 == 1);
            chosen.fold(0, |sum, (_, row)| sum ^ row)
        };
        let rows: Vec<u128> = picks.iter().map(row).collect();
        prop_assert_eq!(rank::rank(bytemuck::cast_slice(&rows), 2), plain_rank(rows));
    }
}

#[test]
fn a_rank_adds_up_over_the_threads_pieces() {
    let mut words = vec![0; 50 << 12];
    (0..50).for_each(|i| words[i << 12] = 3 << i);
    assert_eq!(Dependencies::from_words(words, 1).rank(), 50);
}

#[test]
fn a_file_cut_anywhere_is_refused_or_is_a_shorter_cado_matrix() {
    let matrix = generate(&Recipe { excess: 0, dense: 3, ..Recipe::new(9, 5) }).unwrap();
    for name in
        ["a.bin", "a.mat", "a.txt", "a.mtx", "a.bin.gz", "a.bin.xz", "a.bin.zst", "a.mat.xz"]
    {
        let whole = bytes(&matrix, name);
        // Text may lack its last newline.
        let needed = whole.len() - usize::from(name == "a.txt" || name == "a.mtx");
        for length in 0..needed {
            match parse(&whole[..length], name) {
                Ok(read) if name == "a.bin" => {
                    assert_eq!(length, 24 * read.relations());
                    assert_eq!(sets(&read), sets(&matrix)[..read.relations()]);
                }
                result => assert!(matches!(result, Err(Error::Input { .. })), "{name} {length}"),
            }
        }
    }
}

#[test]
fn huge_ideal_numbers_cost_no_memory_and_survive() {
    let matrix = Matrix::from_relations([vec![7, u32::MAX], vec![1 << 31, 0, u32::MAX]]);
    assert!(matrix.ideal_bound() < 2000);
    assert_eq!(matrix.ideals(), 1 << 32);
    for name in ["a.bin", "a.txt", "a.mtx"] {
        let read = parse(&bytes(&matrix, name), name).unwrap();
        assert_eq!(sets(&read), [[7, u32::MAX].into(), [0, 1 << 31, u32::MAX].into()]);
    }
}

#[test]
fn the_fingerprint_is_fixed_and_sees_every_change() {
    let of = |relations: &[&[u32]]| Matrix::from_relations(relations).fingerprint();
    let first = of(&[&[1, 2], &[3], &[1 << 30]]);
    assert_eq!(first, 67_378_173_907_913_324_868_512_243_753_772_009_419);
    assert_ne!(first, of(&[&[1], &[2, 3], &[1 << 30]]));
    assert_ne!(first, of(&[&[1, 2], &[4], &[1 << 30]]));
    assert_ne!(first, of(&[&[1, 2], &[3], &[1 << 31]]));
    assert_ne!(first, of(&[&[1, 2], &[3], &[1 << 30], &[]]));
}

#[test]
fn generated_ideals_follow_the_law() {
    // With one ideal in a relation, no draw is rejected.
    let matrix = generate(&Recipe { excess: 900_000, ..Recipe::new(1_000_000, 1) }).unwrap();
    let weights = matrix.ideal_weights();
    let law: Vec<f64> = (0..100_000).map(|rank| f64::from(rank + 32).powf(-0.85)).collect();
    for ranks in [0..1, 1..10, 10..100, 100..1000, 1000..10_000, 10_000..99_000, 99_000..100_000] {
        let expected = 1e6 * law[ranks.clone()].iter().sum::<f64>() / law.iter().sum::<f64>();
        let found = f64::from(weights[ranks.clone()].iter().sum::<u32>());
        assert!((found - expected).abs() < 4.0 * expected.sqrt(), "{ranks:?}: {found} {expected}");
    }
}

#[test]
fn generated_relations_have_the_weights_asked_for() {
    let recipe = Recipe { dense: 33, ..Recipe::new(4000, 60) };
    let even = generate(&recipe).unwrap();
    assert!(sets(&even).iter().all(|ideals| ideals.len() == 60));
    assert!(even.ideal_weights()[..33].iter().all(|weight| (1850..2150).contains(weight)));

    let shuffled = generate(&Recipe { shuffle: true, ..recipe }).unwrap();
    assert_eq!(shuffled.survey().ideal_weights, even.survey().ideal_weights);
    assert_ne!(shuffled.ideal_weights(), even.ideal_weights());

    let uneven = generate(&Recipe { uneven: true, ..Recipe::new(4000, 60) }).unwrap();
    assert!((58 * 4000..62 * 4000).contains(&uneven.entries()));
    assert!((28.0..32.0).contains(&uneven.survey().relation_deviation));

    let full = generate(&Recipe { excess: 0, ..Recipe::new(50, 50) }).unwrap();
    assert!(sets(&full).iter().all(|ideals| ideals.len() == 50));
}

#[test]
fn the_density_is_by_rank() {
    let matrix = Matrix::from_relations([vec![2, 0], vec![2], vec![2, 1], vec![1]]);
    assert_eq!(matrix.density(2, &[1, 3]), [[1.0, 0.25], [0.5, 0.5]]);
}
