//! Whole solves on a real card. Without one, they say that they are skipped.

use std::io::Write;

use crate::common::Dir;
use crate::corruption::survives_flips;
use crate::matrices::{planted, saved, with_dependent_ideals};

fn has_card() -> bool {
    let thread = std::thread::current();
    let test = thread.name().unwrap_or_default();
    // A direct write gets past the harness, which hides what a passing test prints.
    let skip = |why: &_| drop(writeln!(std::io::stderr(), "{test}: skipped, {why}"));
    wiedemann::gpu::cards().inspect_err(skip).is_ok()
}

#[track_caller]
fn agree(dir: &Dir, line: &str) {
    for device in ["cpu", "cuda"] {
        let summary =
            dir.run(&format!("{line} --device {device} -o {device} --json")).exits(0).json();
        assert!(summary["device"].as_str().unwrap().starts_with(device));
        assert_eq!(summary["rollbacks"], 0);
    }
    assert!(dir.read("cpu") == dir.read("cuda"), "{line}");
}

#[test]
fn a_card_and_the_cpu_give_the_same_bytes() {
    if !has_card() {
        return;
    }
    for (m, n) in [(64, 64), (128, 320), (256, 1024), (512, 512)] {
        agree(&Dir::new(), &format!("solve SAMPLE -m {m} -n {n}"));
    }
    let chain = (0..3000).map(|r| vec![r, (r + 1) % 3000]).collect();
    for awkward in [planted(1, 1, 1), chain, with_dependent_ideals(planted(2000, 9, 1), 500, 1)] {
        agree(&saved(&awkward), "solve a.bin -m 128 -n 128");
    }
}

#[test]
fn streaming_and_every_split_give_the_bytes_of_one_card() {
    if !has_card() {
        return;
    }
    let dir = Dir::new();
    dir.run("gen --rows 200000 --weight 200 --uneven --dense 32 -o a.bin").exits(0);
    let line = |options: &str| format!("solve a.bin --json -m 256 -n 512 --device {options}");
    dir.run(&line("cuda -o whole")).exits(0);
    let agrees = |run: crate::common::Run, key: &str, least: u64| {
        let summary = run.exits(0).json();
        assert!(dir.read("a.W") == dir.read("whole") && summary["rollbacks"] == 0, "{summary}");
        assert!(summary["plan"][key].as_u64() >= Some(least), "{summary}");
        std::fs::remove_file(dir.path("a.W")).unwrap();
    };
    agrees(dir.run(&line("cuda --gpu-memory 150MB")), "streamed_bytes", 1);
    for (split, key) in [("rows", "row_shares"), ("sequences", "sequences")] {
        agrees(dir.run(&line(&format!("cuda:0,0 --split {split}"))), key, 2);
        #[cfg(feature = "mpi")]
        agrees(
            crate::common::Run::of(&mut crate::mpi::mpirun(
                &dir,
                2,
                &line(&format!("cuda --split {split}")),
            )),
            key,
            2,
        );
    }
}

#[test]
fn flips_on_a_card_change_no_answer() {
    if has_card() {
        survives_flips("cuda", 40);
        survives_flips("cuda:0,0 --split rows", 20);
    }
}

#[test]
#[cfg(unix)]
fn a_checkpoint_moves_between_a_card_and_the_cpu() {
    if !has_card() {
        return;
    }
    let dir = saved(&planted(30_000, 150, 1));
    let line =
        |device| format!("solve a.bin -m 64 -n 128 --device {device} --checkpoint-every 0.01");
    dir.run(&format!("{} -o whole", line("cpu"))).exits(0);
    for (device, step) in [("cuda", "krylov"), ("cpu", "lingen"), ("cuda", "solution")] {
        let running =
            crate::interruptions::Running::paused(&dir, &line(device), &format!("{step}:0.1:0"));
        running.signal("INT").exits(130);
    }
    dir.run(&line("cpu")).exits(0).says("resuming");
    assert!(dir.read("a.W") == dir.read("whole"));
}
