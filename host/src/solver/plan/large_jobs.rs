//! The planner on teams and matrices that are only described to it.
//!
//! `cargo test --release --lib large_jobs -- --ignored --nocapture` prints the table of
//! docs/large-jobs.md, from what it measures on one card.

use std::sync::Arc;

use super::*;
use crate::backend::{Backend, Direction, Iteration, Profile, Room, Setup};
use crate::gpu::Card;
use crate::gpu::testing::real;
use crate::matrix::{self, Matrix, generate};
use crate::solver::Split;
use crate::team::{Team, Worker};

type Measure = dyn Fn(usize, Direction, usize) -> Profile + Send + Sync;

/// Workers with given profiles, by worker, direction and width.
struct Described {
    workers: Vec<Worker>,
    link_rate: f64,
    measure: Box<Measure>,
}

impl Team for Described {
    fn device(&self) -> String {
        "model".into()
    }

    fn workers(&self) -> &[Worker] {
        &self.workers
    }

    fn profiles(&self, _: &Square, direction: Direction, width: usize) -> Result<Vec<Profile>> {
        Ok((0..self.workers.len()).map(|worker| (self.measure)(worker, direction, width)).collect())
    }

    fn link_rate(&self, _: usize) -> Result<f64> {
        Ok(self.link_rate)
    }

    fn iteration<'a>(&'a self, _: Setup<'a>, _: &Arrangement) -> Result<Box<dyn Iteration + 'a>> {
        unreachable!("planning builds nothing")
    }

    fn peak_card_bytes(&self) -> Result<u64> {
        unreachable!("planning builds nothing")
    }
}

fn workers(count: usize, memory: Option<u64>) -> Vec<Worker> {
    vec![Worker { name: "card".into(), sharers: 1, memory }; count]
}

/// Plans for so many relations of this weight, with `b` only to measure on.
fn plan(
    team: Described,
    card: Option<Arc<Card>>,
    options: &Options,
    b: &Square,
    (size, weight): (usize, u64),
) -> Result<(Plan, Arrangement, bool)> {
    let sizes = Sizes {
        size,
        filled_rows: size - 192,
        entries: size as u64 * weight,
        bytes: 12 * size as u64,
    };
    let held = if team.has_ranks() { 0 } else { sizes.entries };
    let request = Request {
        b,
        sizes,
        m: options.m,
        recipe: None,
        matrix_bytes: 4 * held + 8 * size as u64,
        memory: options.memory.unwrap_or(u64::MAX),
        pass_seconds: sizes.entries as f64 / 2e9,
        seconds: 0.0,
    };
    let hardware = Hardware::with(Box::new(team), card);
    let planner = Planner::new(options, &hardware);
    planner.choose(request).map(|c| (c.plan, c.arrangement, c.lingen_on.is_on_card()))
}

/// Cards on which a product with a 4 GB layout takes so many times 1000 s, and as much for each word.
fn imagined(
    slowness: &'static [f64],
    bytes: u64,
    link_rate: f64,
    options: Options,
) -> Result<(Plan, Arrangement)> {
    let measure = Box::new(move |worker: usize, _, width: usize| Profile {
        seconds_per_product: slowness[worker] * (1000.0 + 1000.0 * width as f64 / 64.0),
        seconds_to_build: 1.0,
        layout_bytes: 4 << 30,
        build_bytes: 0,
        card: Some(Room {
            bytes,
            upload_rate: 1e5,
            frugal_layout_bytes: 4 << 30,
            frugal_build_bytes: 0,
            dense_bytes: 0,
            slot_bytes: 1 << 28,
        }),
    });
    let team = Described { workers: workers(slowness.len(), None), link_rate, measure };
    let options = Options { device: Device::AllCards, n: Some(1024), ..options };
    let matrix = Matrix::from_relations([[0]]);
    plan(team, None, &options, &Square::padded(&matrix, 0), (1_000_000, 1000)).map(|p| (p.0, p.1))
}

#[test]
fn a_fast_link_splits_the_rows_and_a_slow_one_the_sequences() {
    let shape = |link_rate| {
        let (plan, _) = imagined(&[1.0; 4], 8 << 30, link_rate, Options::default()).unwrap();
        (plan.row_shares, plan.sequences, plan.exchanged_bytes > 0)
    };
    assert_eq!([shape(1e12), shape(1.0)], [(4, 1, true), (1, 4, false)]);
}

#[test]
fn a_slower_card_gets_fewer_columns_or_fewer_words() {
    let posts = |split, m| {
        imagined(&[1.0, 3.0], 8 << 30, 1e12, Options { split, m, ..Options::default() })
            .unwrap()
            .1
            .posts
    };
    assert!(posts(Split::Rows, None)[0].columns.len().abs_diff(750_000) < 64);
    assert_eq!(posts(Split::Sequences, Some(640))[1].words, 8..10);
}

#[test]
fn cards_that_would_stream_the_whole_matrix_share_it() {
    let on = |split| {
        imagined(&[1.0; 2], 3 << 30, 1e5, Options { split, ..Options::default() }).unwrap().0
    };
    assert!(on(Split::Sequences).streamed_bytes > 1 << 30);
    assert_eq!((on(Split::Auto).row_shares, on(Split::Auto).streamed_bytes), (2, 0));
}

#[test]
#[ignore = "prints a model"]
fn large_jobs() {
    let Some(card) = real().map(Arc::new) else { return };
    let matrix = generate(&matrix::Recipe::new(50_000_000, 95)).unwrap();
    let b = &Square::padded(&matrix, 1);
    let keys = WIDTHS
        .map(|width| (Direction::ToRelations, width))
        .into_iter()
        .chain([(Direction::ToIdeals, 64)]);
    let measured: Vec<_> =
        keys.map(|(d, width)| ((d, width), card.profile(b, d, width).unwrap())).collect();
    println!("{measured:?}");
    for job in [(193_000_000, 144), (656_000_000, 150)] {
        // One machine with NVLink, and eight whose ranks each get 12 GB/s through their hosts.
        for (cards, memory, link_rate) in [(8, None, 300e9), (64, Some(250_000_000_000), 12e9)] {
            let (measured, scale) =
                (measured.clone(), (job.0 as u64 * job.1) as f64 / b.entries() as f64);
            let measure = Box::new(move |_, direction, width| {
                let small = measured.iter().find(|m| m.0 == (direction, width)).unwrap().1;
                let grown = |bytes: u64| (bytes as f64 * scale) as u64;
                Profile {
                    seconds_per_product: scale * small.seconds_per_product,
                    seconds_to_build: scale * small.seconds_to_build,
                    layout_bytes: grown(small.layout_bytes),
                    build_bytes: grown(small.build_bytes),
                    card: small.card.map(|room| Room {
                        frugal_layout_bytes: grown(room.frugal_layout_bytes),
                        frugal_build_bytes: grown(room.frugal_build_bytes),
                        ..room
                    }),
                }
            });
            let team = Described { workers: workers(cards, memory), link_rate, measure };
            let options = Options {
                device: Device::AllCards,
                memory: Some(2_000_000_000_000),
                ..Options::default()
            };
            let planned = plan(team, Some(card.clone()), &options, b, job);
            println!(
                "{job:?} on {cards}: {:?}",
                planned.map(|(plan, _, lingen_on_card)| (plan, lingen_on_card))
            );
        }
    }
}
