use super::block::Block;
use super::conformance::{self, DIRECTIONS, uneven_matrix};
use super::cuts::{Band, cut};
use super::layout::Layout;
use super::*;
use crate::random::Random;

#[test]
fn conforms_on_every_instruction_set() {
    for simd in Simd::available() {
        conformance::check(&Cpu { simd, ..Cpu::new() });
    }
}

#[test]
fn conforms_with_many_parts_bands_and_groups() {
    let bands = [(512, 3), (2048, 2), (4096, 1)].map(|(bytes, entries)| Band { bytes, entries });
    let tuning = Tuning { bands, group_bytes: 2048, tile_entries: 100 };
    let matrix = uneven_matrix(3001, 2900, 25);
    for (simd, threads) in Simd::available().into_iter().zip([7, 1, 3]) {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| conformance::check_matrix(&Cpu { simd, tuning }, &matrix));
    }
}

/// Without bands, a block of this size is beyond every cache and its sources are prefetched.
#[test]
fn a_matrix_without_bands_is_multiplied_right() {
    let matrix = uneven_matrix(140_001, 140_000, 3);
    let b = Square::padded(&matrix, 0);
    let bands = Tuning::DEFAULT.bands.map(|band| Band { entries: 1 << 20, ..band });
    let tuning = Tuning { bands, ..Tuning::DEFAULT };
    for (direction, words) in DIRECTIONS.into_iter().zip([4, 8]) {
        let layout = Layout::new(&b, direction, cut(&b, 0..b.size(), direction, words, &tuning));
        let [mut v, mut product] = [0; 2].map(|_| Block::zeroed(b.size() * words).unwrap());
        v.copy_from_slice(&Random::new(3).words(b.size() * words));
        let expected = naive::product(&b, direction, 64 * words, &v);
        for simd in Simd::available() {
            layout.multiply(simd, words, &v, &mut product);
            assert!(*product == expected, "{direction:?} on {simd:?}");
        }
    }
}

#[test]
fn naive_products_follow_the_definition() {
    let matrix = uneven_matrix(20_011, 19_000, 5);
    let b = Square::padded(&matrix, 0);
    let v = Random::new(1).words(b.size());
    let (mut to_ideals, mut to_relations) = (vec![0; b.size()], vec![0; b.size()]);
    for column in 0..b.size() {
        for row in b.column(column) {
            to_ideals[row as usize] ^= v[column];
            to_relations[column] ^= v[row as usize];
        }
    }
    assert!(naive::product(&b, Direction::ToIdeals, 64, &v) == to_ideals);
    assert!(naive::product(&b, Direction::ToRelations, 64, &v) == to_relations);
}

#[test]
fn direct_products_match_the_naive_ones() {
    let low = |v: &[u64]| v.iter().map(|&word| word as u32).collect::<Vec<_>>();
    for size in [1, 65, 1025, 40_003] {
        let matrix = uneven_matrix(size, size, 20);
        let b = Square::padded(&matrix, 0);
        let v = Random::new(2).words(b.size());
        let expected = |direction| low(&naive::product(&b, direction, 64, &v));
        for direction in DIRECTIONS {
            assert!(direct::product(&b, direction, &low(&v)) == expected(direction));
        }
        let with_private = |ideals| direct::scatter(&matrix, &low(&v), ideals);
        assert!(with_private(10) == with_private(size), "the shared sums differ");
    }
}
