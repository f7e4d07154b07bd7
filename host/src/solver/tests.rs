//! Whole solves on an emulated card, which runs the kernels' real source.

use super::*;
use crate::gpu::testing::emulated;
use crate::matrix::{Recipe, generate};
use crate::team::{Local, Processor};

fn options(device: Device) -> Options {
    Options { device, m: Some(128), n: Some(128), ..Options::default() }
}

fn on_emulator(matrix: &Matrix, options: &Options) -> Result<Solution> {
    let card = |_| {
        let mut card = emulated(48, 2);
        card.limit_memory(options.gpu_memory.unwrap_or(u64::MAX));
        card.override_tuning(options.tuning.parse().unwrap());
        Arc::new(card)
    };
    let cards: Vec<_> = options.device.ordinals()?.into_iter().map(card).collect();
    let team = Local::new(cards.iter().cloned().map(Processor::Card).collect());
    Solver::on(options, Box::new(team), Some(cards[0].clone()))?.solve(matrix, |_| {})
}

#[test]
fn a_card_gives_the_bytes_of_the_cpu_within_its_predicted_memory_and_despite_a_flip() {
    let matrix = generate(&Recipe::new(1500, 12)).unwrap();
    let on_cpu = solve(&matrix, &options(Device::Cpu)).unwrap();
    for (fault, rollbacks) in [("krylov:block:0:0", 0), ("solution:output:1:1", 1)] {
        let options = Options { faults: fault.parse().unwrap(), ..options(Device::Cuda(0)) };
        let Solution { dependencies, summary, .. } = on_emulator(&matrix, &options).unwrap();
        assert_eq!(dependencies, on_cpu.dependencies);
        assert_eq!((&summary.device[..], summary.rollbacks), ("cuda:0", rollbacks));
        assert!((1..=summary.plan.gpu_bytes).contains(&summary.peak_gpu_bytes));
    }
}

#[test]
fn every_split_gives_the_bytes_of_one_device_despite_a_flip() {
    let matrix = generate(&Recipe::new(1500, 12)).unwrap();
    let wide = |device| Options { m: Some(192), ..options(device) };
    let on_cpu = solve(&matrix, &wide(Device::Cpu)).unwrap();
    for (cards, split, fault, shape) in [
        (2, Split::Rows, "krylov:block:1:1", 2),
        (2, Split::Sequences, "krylov:output:2:1", 1),
        (4, Split::RowsAmong(2), "solution:block:3:1", 2),
    ] {
        let options = Options {
            split,
            faults: fault.parse().unwrap(),
            ..wide(Device::Cards(vec![0; cards]))
        };
        let Solution { dependencies, summary, .. } = on_emulator(&matrix, &options).unwrap();
        assert_eq!(dependencies, on_cpu.dependencies, "{split}");
        assert_eq!((summary.plan.row_shares, summary.rollbacks), (shape, 1), "{split}");
    }
}

#[test]
fn a_card_that_is_smaller_than_the_matrix_streams_it() {
    let matrix = generate(&Recipe::new(1200, 400)).unwrap();
    let on_cpu = solve(&matrix, &options(Device::Cpu)).unwrap();
    let options =
        Options { gpu_memory: Some(900_000), tuning: "dense=0".into(), ..options(Device::Cuda(0)) };
    let Solution { dependencies, summary, .. } = on_emulator(&matrix, &options).unwrap();
    assert_eq!(dependencies, on_cpu.dependencies);
    assert!(summary.plan.streamed_bytes > 0 && summary.peak_gpu_bytes <= 900_000, "{summary:?}");
}

#[test]
fn a_card_takes_matrices_with_next_to_nothing_in_them() {
    let cases: [(&[&[u32]], usize); 4] =
        [(&[&[]], 1), (&[&[], &[4, 4], &[]], 3), (&[&[0], &[0]], 1), (&[&[0, 9], &[9], &[0]], 1)];
    for (relations, nullity) in cases {
        let matrix = Matrix::from_relations(relations);
        let solution = on_emulator(&matrix, &options(Device::Cuda(0))).unwrap();
        assert_eq!(solution.summary.vectors, nullity, "{relations:?}");
    }
}

#[test]
fn a_card_that_is_too_small_is_refused_with_the_amount_needed() {
    let matrix = generate(&Recipe::new(1500, 12)).unwrap();
    let options = Options { gpu_memory: Some(10_000), ..options(Device::Cuda(0)) };
    let refusal = on_emulator(&matrix, &options).err().unwrap().to_string();
    assert!(refusal.ends_with("of memory on the card, but may use only 10.0 kB"), "{refusal}");
}
