//! Every kind of arrangement against the naive operations.

use std::sync::Arc;

use super::*;
use crate::cpu::Cpu;
use crate::cpu::conformance::{DIRECTIONS, check_iteration, sparse_block, uneven_matrix};
use crate::gpu::Card;
use crate::gpu::testing::{emulated, real};
use crate::random::Random;

/// The words of each group, and the speeds of the workers in one.
type Shape = (&'static [usize], &'static [f64]);

const SHAPES: [Shape; 6] = [
    (&[3], &[1.0]),
    (&[17], &[1.0]),
    (&[8, 0, 1], &[1.0]),
    (&[1], &[1.0, 1.0]),
    (&[9], &[1.0, 3.0, 0.5]),
    (&[2, 4], &[2.0, 1.0]),
];

fn check(team: impl Fn(usize) -> Local, sizes: &[(usize, usize)], shapes: &[Shape]) {
    for (&(size, weight), &(words, speeds)) in
        sizes.iter().flat_map(|s| shapes.iter().map(move |t| (s, t)))
    {
        let matrix = uneven_matrix(size, size, weight);
        let (b, random) = (&Square::padded(&matrix, 1), Random::new(1));
        let (z, probe) = (&sparse_block(b.size(), 128, random), &random.words(b.size()));
        let (mut posts, mut first) = (Vec::new(), 0);
        for count in words {
            let post = |columns| Post { words: first..first + count, columns };
            posts.extend(shares(b.size(), speeds).into_iter().map(post));
            first += count;
        }
        let team = team(posts.len());
        let arrangement = Arrangement { posts, group: speeds.len(), frugal: words.len() == 2 };
        for direction in DIRECTIONS {
            let setup = Setup { b, direction, width: 64 * first, z, probe, products: 8 };
            let case = format!("{direction} on {arrangement:?}");
            check_iteration(&mut *team.iteration(setup, &arrangement).unwrap(), setup, &case)
                .unwrap();
        }
    }
}

fn cards(count: usize, are_peers: bool, card: impl Fn() -> Card) -> Local {
    let card = |_| {
        let mut card = card();
        card.override_tuning("dense=33,small=5,medium=9".parse().unwrap());
        Processor::Card(Arc::new(card))
    };
    let mut team = Local::new((0..count).map(card).collect());
    team.are_peers &= are_peers;
    team
}

#[test]
fn on_cpus() {
    check(
        |count| Local::new(vec![Processor::Cpu(Cpu::new()); count]),
        &[(1, 1), (65, 9), (20_001, 9)],
        &SHAPES,
    );
}

#[test]
fn on_emulated_cards() {
    check(|count| cards(count, true, || emulated(48, 2)), &[(3, 2), (700, 30)], &SHAPES);
    let shared = emulated(48, 2);
    check(|count| cards(count, true, || shared.sibling(count)), &[(700, 30)], &SHAPES[4..]);
    check(|count| cards(count, false, || emulated(48, 2)), &[(65, 9), (700, 30)], &SHAPES[3..]);
}

/// A card with room for at most half of the layout.
fn small(mut card: Card, bytes: u64) -> Card {
    card.limit_memory(bytes);
    card
}

#[test]
fn streamed_on_emulated_cards() {
    let shapes: [Shape; 2] = [(&[2], &[1.0]), (&[1], &[1.0, 1.0])];
    check(
        |count| cards(count, true, || small(emulated(48, 2), 1_200_000 / count as u64)),
        &[(1500, 500)],
        &shapes,
    );
}

#[test]
fn real_card_teams() {
    let Some(shared) = real() else { return };
    check(|count| cards(count, true, || shared.sibling(count)), &[(100_001, 20)], &SHAPES[3..]);
    let open = || Card::open(0).unwrap();
    for are_peers in [true, false] {
        check(|count| cards(count, are_peers, open), &[(65, 9), (100_001, 20)], &SHAPES[1..]);
        let card = || if are_peers { open() } else { crate::gpu::testing::without_pinning(open()) };
        let shapes: [Shape; 2] = [(&[2], &[1.0]), (&[1], &[1.0, 1.0])];
        check(
            |count| cards(count, are_peers, || small(card(), 100_000_000 / count as u64)),
            &[(200_000, 250)],
            &shapes,
        );
    }
}

#[test]
fn shares_follow_the_speeds_unless_those_are_as_good_as_equal() {
    assert_eq!(shares(6400, &[1.0, 3.0]), [0..1600, 1600..6400]);
    assert_eq!(shares(6400, &[1.0, 1.04]), [0..3200, 3200..6400]);
    assert_eq!(shares(70, &[1.0; 3]), [0..64, 64..64, 64..70]);
}
