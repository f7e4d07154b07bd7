//! The real kernels on real layouts, against the naive product.

use super::{Hybrid, Overrides, Plan, Scope, first_guess, tune};
use crate::backend::{Direction, WIDTHS};
use crate::cpu::conformance::{self, DIRECTIONS, uneven_matrix};
use crate::cpu::naive;
use crate::gpu::Card;
use crate::gpu::formats::Product;
use crate::gpu::testing::{emulated, real};
use crate::matrix::Matrix;
use crate::random::Random;
use crate::square::Square;

/// Checks both products at every width, under the default tuning with these overrides.
fn check(card: &Card, matrix: &Matrix, overrides: &str) {
    let b = Square::padded(matrix, 7);
    let whole = &Scope::whole(b.size());
    for (direction, width) in DIRECTIONS.into_iter().flat_map(|d| WIDTHS.map(|w| (d, w))) {
        let tuning = tune(card, &b, direction, width, whole, 0).unwrap();
        let tuning = overrides.parse::<Overrides>().unwrap().apply(tuning).within(card.info());
        let hybrid = Hybrid::build(card, &b, direction, width, &tuning, whole).unwrap();
        let v = Random::new(1).words(b.size() * width / 64);
        let (x, y) = (card.upload(&v).unwrap(), card.upload(&v).unwrap());
        hybrid.multiply(&x, &y).unwrap();
        assert!(
            y.to_vec::<u64>().unwrap() == naive::product(&b, direction, width, &v),
            "N = {}, {direction:?}, {width} bits, {tuning} on {}",
            b.size(),
            card.info().name
        );
    }
}

const ALL_PARTS: &str = "dense=33,small=13,medium=400";

fn every_part_at_awkward_sizes(card: &Card) {
    for size in [1, 2, 31, 33, 65, 131, 1025] {
        check(card, &uneven_matrix(size, size, 12), ALL_PARTS);
    }
    let matrix = uneven_matrix(700, 650, 30);
    for only in ["dense=700", "dense=0,small=40", "dense=0,small=0,medium=700", "dense=0,medium=0"]
    {
        check(card, &matrix, only);
    }
}

fn every_shared_memory_size(card_with: impl Fn(usize) -> Card) {
    // Enough rows to fill the largest slice at 64 bits, and several waves at the other widths.
    let matrix = uneven_matrix(61_000, 60_500, 3);
    for kb in [48, 64, 96, 99, 163, 227] {
        check(&card_with(kb), &matrix, &format!("{ALL_PARTS},shared={kb}"));
    }
}

fn every_launch_parameter(card: &Card) {
    let matrix = uneven_matrix(9000, 8900, 12);
    for overrides in [
        "shared=32,threads=32,lookahead=0,streams=3,growth=1",
        "shared=33,threads=96,lookahead=63,thrift=0,runs=1,conflicts=2,streams=4,growth=100,small=5",
        "threads=512,lookahead=5,thrift=1,runs=0,streams=63,medium=9",
    ] {
        check(card, &matrix, overrides);
    }
}

/// Neighbouring entries lie further apart than an entry's offset can say.
fn columns_far_apart(card: &Card) {
    let rare =
        |relation: u32| if relation.is_multiple_of(150_001) { vec![relation % 7] } else { vec![] };
    check(card, &Matrix::from_relations((0..300_003).map(rare)), "dense=0,threads=32");
}

#[test]
fn emulated_parts() {
    every_part_at_awkward_sizes(&emulated(48, 3));
}

#[test]
fn emulated_shared_memory_sizes() {
    every_shared_memory_size(|kb| emulated(kb, 2));
}

#[test]
fn emulated_launch_parameters() {
    every_launch_parameter(&emulated(99, 6));
}

#[test]
fn emulated_columns_far_apart() {
    columns_far_apart(&emulated(227, 1));
}

#[test]
fn only_resident_waves_of_ideals_with_a_small_input_overlap() {
    let (card, weights) = (emulated(48, 2), [9; 40_000]);
    let overlaps = |direction, columns, frugal| {
        let (tuning, scope) =
            (first_guess(card.info(), &weights, direction, 64), Scope { columns, frugal });
        let plan = Plan::scoped(card.info(), &weights, direction, 64, &tuning, &scope);
        assert!(plan.waves.len() > 1);
        plan.overlaps
    };
    assert!(overlaps(Direction::ToIdeals, 20_000..40_000, false));
    assert!(!overlaps(Direction::ToIdeals, 20_000..40_000, true));
    assert!(!overlaps(Direction::ToIdeals, 0..40_000, false));
    assert!(!overlaps(Direction::ToRelations, 20_000..40_000, false));
}

#[test]
fn emulated_back_end() {
    conformance::check(&emulated(99, 2));
}

#[test]
fn real_card_products() {
    let Some(card) = real() else { return };
    every_part_at_awkward_sizes(&card);
    every_shared_memory_size(|_| Card::open(0).unwrap());
    every_launch_parameter(&card);
    columns_far_apart(&card);
}

#[test]
fn real_card_back_end() {
    if let Some(card) = real() {
        conformance::check(&card);
    }
}

fn adds_blocks(card: &Card) {
    use gpu_kernels::add::{ADD, Add};
    let [a, b] = [1, 2].map(|seed| Random::new(seed).words(301));
    let (to, from) = (card.upload(&a).unwrap(), card.upload(&b).unwrap());
    let grid = crate::gpu::Grid::covering(&ADD, a.len());
    card.launch(&ADD, grid, Add { to: to.span(), from: from.span() }).unwrap();
    assert!(to.to_vec::<u64>().unwrap().into_iter().eq(a.iter().zip(b).map(|(a, b)| a ^ b)));
}

#[test]
fn emulated_addition() {
    adds_blocks(&emulated(48, 1));
}

/// Small enough for `compute-sanitizer`. The second card cannot compile its `sm_80` kernels, as
/// with an old driver, and so launches those that older cards get.
#[test]
fn real_card_each_kernel_once() {
    let Some(card) = real() else { return };
    let newer = WIDTHS.map(|width| gpu_kernels::sliced::LARGE_SM80.get(width));
    let broken = newer.map(|kernel| format!(".visible .entry {}(", kernel.name)).concat();
    let older = Card::open_with(0, Some(&broken)).unwrap();
    assert!(newer.iter().all(|k| !older.can_run(k) && card.can_run(k) == (card.info().sm >= 80)));
    for card in [&card, &older] {
        check(card, &uneven_matrix(300, 290, 9), "dense=33,small=2,medium=9,runs=1,threads=128");
    }
    conformance::check_matrix(&card, &uneven_matrix(65, 60, 9));
    adds_blocks(&card);
}

/// A wave's spans are moved back by 2^32 entries, and its chunks are numbered from there.
#[test]
fn emulated_offsets_pass_32_bits() {
    use gpu_kernels::block::{Merge, Shape};
    use gpu_kernels::device::Span;
    use gpu_kernels::sliced::{self, chunk_entries, position, row_bits};

    let (card, shape) = (emulated(48, 1), Shape::of(64));
    let (size, before) = (chunk_entries(shape), (1 << 32) / chunk_entries(shape) - 1);
    let mut entries = vec![2u32; 2 * size];
    entries[position(shape, 3, 5)] = 1 << row_bits(shape);
    entries[size + position(shape, 31, 7)] = 1;
    let data = [&[before as u32, before as u32 + 2], &entries[..], &[0, 2], &[0, 0, 5, 6, 7, 8]];
    let [starts, entries, bases, x] = data.map(|words| card.upload(words).unwrap());
    let moved = |buffer: &crate::gpu::Buffer, words: usize| {
        // SAFETY: the wave starts at chunk `before`, so it reads only what the buffer holds.
        unsafe { Span::new(buffer.address(0, 0) - 4 * words as u64, words + buffer.words()) }
    };
    let y = card.buffer(4).unwrap();
    let wave = sliced::Wave {
        starts: starts.span(),
        entries: moved(&entries, before * size),
        bases: moved(&bases, before),
        values: Span::EMPTY,
        order: Span::EMPTY,
        x: x.span(),
        y: y.span(),
        slices: 1,
        rows: 2,
        merge: Merge::Store,
    };
    let grid = crate::gpu::Grid { blocks: 1, threads: 32, shared_words: 64 };
    card.launch(sliced::LARGE.get(64), grid, wave).unwrap();
    assert_eq!(y.to_vec::<u32>().unwrap(), [5, 6, 7, 8]);
}
