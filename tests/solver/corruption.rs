//! Bits that flip while the solver runs.

use std::thread::sleep;
use std::time::Duration;

use wiedemann::matrix::Matrix;
use wiedemann::{Device, Event, Options, Solver, Step};

use crate::common::{Dir, Run};
use crate::matrices::{checked_rank, planted, saved, words};

const SITES: [&str; 10] = [
    "krylov:block",
    "krylov:layout",
    "krylov:output",
    "krylov:block",
    "lingen:sequence",
    "lingen:new-generator",
    "lingen:generator",
    "solution:block",
    "solution:layout",
    "solution:output",
];

fn faulty(dir: &Dir, device: &str, fault: &str) -> Run {
    let mut command = dir.command(&format!("solve a.bin --json --device {device} -m 64 -n 128"));
    Run::of(command.env("WIEDEMANN_TEST_FAULT", fault))
}

/// Flips one bit in each of `runs` solves. None may change the answer or redo Krylov.
pub fn survives_flips(device: &str, runs: usize) {
    let relations = planted(4000, 150, 1);
    let dir = saved(&relations);
    let clean = faulty(&dir, device, "krylov:block:0:0").exits(0).json();
    let answer = dir.read("a.W");
    assert_eq!(checked_rank(&relations, &words(&answer)), 64);
    let products = |summary: &serde_json::Value| summary["steps"]["krylov"]["products"].as_u64();
    let mut noticed = std::collections::HashSet::new();
    for (seed, site) in SITES.into_iter().cycle().take(runs).enumerate() {
        let run = faulty(&dir, device, &format!("{site}:{seed}:1")).exits(0);
        let summary = run.json();
        assert!(dir.read("a.W") == answer, "{site}:{seed} changed the answer");
        assert_eq!(summary["attempts"], 1, "{site}:{seed}");
        assert!(summary["rollbacks"].as_u64() <= Some(1), "{run:#?}");
        assert!(products(&summary).unwrap() < 2 * products(&clean).unwrap(), "{run:#?}");
        if run.stderr.contains("warning") {
            noticed.insert(site);
        }
    }
    // The stored generator is restored as it is read, without a word.
    let silent: Vec<_> = SITES.into_iter().filter(|site| !noticed.contains(site)).collect();
    assert_eq!(silent, ["lingen:generator"]);
}

#[test]
fn two_hundred_flips_change_no_answer() {
    survives_flips("cpu", 200);
}

#[test]
fn faults_that_keep_coming_end_in_a_diagnosis() {
    let dir = saved(&planted(2000, 100, 2));
    for site in ["krylov:block", "lingen:new-generator", "solution:block"] {
        faulty(&dir, "cpu", &format!("{site}:3:1000000"))
            .exits(3)
            .says("checks in close succession have failed");
        assert!(!dir.path("a.W").exists());
    }
}

#[test]
fn only_checked_state_is_saved() {
    let dir = saved(&planted(4000, 150, 3));
    let line = "solve a.bin --json --device cpu -m 64 -n 128 --checkpoint-every 0";
    dir.run(line).exits(0);
    let answer = dir.read("a.W");
    for site in ["krylov:block", "krylov:layout", "solution:block"] {
        Run::of(dir.command(line).env("WIEDEMANN_TEST_FAULT", format!("{site}:3:1000000")))
            .exits(3);
        let summary = dir.run(line).exits(0).json();
        assert_eq!((&summary["resumed"], &summary["attempts"]), (&true.into(), &1.into()));
        assert!(dir.read("a.W") == answer);
    }
}

#[test]
fn a_failed_lingen_goes_on_from_its_last_checkpoint() {
    let (dir, matrix) = (Dir::new(), Matrix::from_relations(planted(12_000, 150, 1)));
    let mut options = Options::default();
    (options.device, options.m, options.n) = (Device::Cpu, Some(64), Some(128));
    (options.workdir, options.checkpoint_every) = (Some(dir.path("work")), Duration::ZERO);
    options.faults = "lingen:new-generator:1:1".parse().unwrap();
    let (mut has_failed, mut least) = (false, f64::INFINITY);
    let solved = Solver::new(&options).unwrap().solve(&matrix, |event| match event {
        Event::Warning(_) => has_failed = true,
        Event::Progress(p) if p.step == Step::Lingen && has_failed => least = least.min(p.fraction),
        // A small lingen must not outrun the background writer.
        Event::Progress(p) if p.step == Step::Lingen && (0.5..0.6).contains(&p.fraction) => {
            sleep(Duration::from_millis(50))
        }
        _ => {}
    });
    assert_eq!(solved.unwrap().summary.attempts, 1);
    assert!(has_failed && least > 0.2, "{least}");
}
