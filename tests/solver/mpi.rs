//! Solves under `mpirun`, with all ranks on this machine.
#![cfg(feature = "mpi")]

use std::process::Command;

use crate::common::{Dir, Run, cado_bytes};
use crate::interruptions::Running;
use crate::matrices::{checked_rank, planted, saved, with_dependent_ideals, words};

const SOLVE: &str = "solve a.bin --json --device cpu -m 192 -n 128";

/// Each rank leaves its process number in `rank-N`.
pub fn mpirun(dir: &Dir, ranks: usize, line: &str) -> Command {
    let (plain, mut command) = (dir.command(line), Command::new("mpirun"));
    let options = "--allow-run-as-root --oversubscribe --bind-to none --mca pml ob1 --mca btl self,vader \
                   --mca oob_tcp_if_include lo --mca odls_base_sigkill_timeout 0";
    let script = r#"echo $$ > "rank-$OMPI_COMM_WORLD_RANK"; exec "$@""#;
    command.args(options.split_whitespace()).args([
        "-n",
        &ranks.to_string(),
        "sh",
        "-c",
        script,
        "sh",
    ]);
    // Jobs that start at the same moment must not race for one temporary directory.
    command.env("TMPDIR", dir.path("")).current_dir(dir.path(""));
    command.arg(plain.get_program()).args(plain.get_args());
    command
}

/// The answer of one process.
fn alone(dir: &Dir, line: &str) -> Vec<u8> {
    dir.run(&format!("{line} -o alone")).exits(0);
    dir.read("alone")
}

#[track_caller]
fn gives(dir: &Dir, command: &mut Command, answer: &[u8]) -> Run {
    let run = Run::of(command).exits(0);
    assert!(dir.read("a.W") == answer, "{run:#?}");
    assert_eq!(run.stderr.matches("found and verified").count(), 1, "{run:#?}");
    std::fs::remove_file(dir.path("a.W")).unwrap();
    run
}

#[test]
fn two_three_and_four_ranks_give_the_bytes_of_one_in_every_split() {
    let relations = planted(6000, 150, 1);
    let dir = saved(&relations);
    let answer = alone(&dir, SOLVE);
    assert_eq!(checked_rank(&relations, &words(&answer)), 64);
    let splits = [(2, "rows", 2), (3, "rows", 3), (4, "rows", 4), (4, "rows:2", 2)];
    for (ranks, split, shares) in splits.into_iter().chain([2, 3, 4].map(|r| (r, "sequences", 1))) {
        let summary =
            gives(&dir, &mut mpirun(&dir, ranks, &format!("{SOLVE} --split {split}")), &answer)
                .json();
        assert_eq!(
            (&summary["plan"]["row_shares"], &summary["rollbacks"]),
            (&shares.into(), &0.into())
        );
    }
    let wide = "solve a.bin --device cpu -m 1088 -n 256";
    gives(&dir, &mut mpirun(&dir, 2, &format!("{wide} --split sequences")), &alone(&dir, wide));

    let planned = Run::of(&mut mpirun(&dir, 4, "solve a.bin --json --device cpu")).exits(0).json();
    assert!(
        dir.read("a.W")
            == alone(&dir, &format!("solve a.bin -m {} -n {}", planned["m"], planned["n"]))
    );
}

#[test]
fn a_job_ends_with_a_killed_rank_and_resumes_on_any_number() {
    let dir = saved(&planted(30_000, 150, 1));
    let (answer, line) = (alone(&dir, SOLVE), format!("{SOLVE} --checkpoint-every 0.001"));
    let ids = |ranks: &[usize]| {
        let id =
            |rank| String::from_utf8(dir.read(&format!("rank-{rank}"))).unwrap().trim().to_owned();
        ranks.iter().map(id).collect::<Vec<_>>().join(" ")
    };
    let paused = |ranks, split: &str, at: &str| {
        let mut command = mpirun(&dir, ranks, &format!("{line} --split {split}"));
        command.env("WIEDEMANN_TEST_PAUSE", at);
        Running::start(command).until("paused")
    };
    paused(3, "rows", "krylov:0.1:2").signal_to("KILL", &ids(&[2])).exits(137);
    paused(2, "sequences", "krylov:0.5:0")
        .signal_to("TERM", &ids(&[1, 0]))
        .exits(143)
        .says("saved in");
    Running::paused(&dir, &line, "solution:0.1:0").signal("INT").exits(130);
    let run = gives(&dir, &mut mpirun(&dir, 4, &format!("{line} --split rows:2")), &answer);
    assert_eq!(run.says("checkpoint in solution").json()["resumed"], true);
}

#[test]
fn flips_on_any_rank_change_no_answer() {
    let dir = saved(&planted(4000, 150, 1));
    let (answer, mut rollbacks) = (alone(&dir, SOLVE), 0);
    let sites = ["krylov:layout", "krylov:block", "solution:layout", "krylov:output"];
    for (seed, site) in sites.into_iter().cycle().take(8).enumerate() {
        let mut command = mpirun(&dir, 4, &format!("{SOLVE} --split rows:2"));
        command.env("WIEDEMANN_TEST_FAULT", format!("{site}:{seed}:1"));
        rollbacks += gives(&dir, &mut command, &answer).json()["rollbacks"].as_u64().unwrap();
    }
    assert!(rollbacks >= 6);
}

#[test]
fn awkward_matrices_and_every_format_give_the_bytes_of_one() {
    let chain = (0..3000).map(|r| vec![r, (r + 1) % 3000]).collect();
    let mut repeats = planted(500, 9, 1);
    repeats.extend([
        vec![],
        repeats[7].clone(),
        vec![u32::MAX - 1, 3],
        vec![3, u32::MAX - 1],
        vec![],
    ]);
    let folded = with_dependent_ideals(planted(2000, 9, 1), 500, 1);
    for (relations, split) in
        [(vec![vec![]], "rows"), (chain, "rows:2"), (repeats, "rows"), (folded, "sequences")]
    {
        let dir = saved(&relations);
        gives(&dir, &mut mpirun(&dir, 4, &format!("{SOLVE} --split {split}")), &alone(&dir, SOLVE));
    }
    let dir = Dir::new();
    dir.run("gen --rows 3000 --weight 30 --dense 33 -o a.bin").exits(0);
    for name in ["a.bin", "a.mat.gz", "a.mtx"] {
        (name != "a.bin").then(|| dir.run(&format!("convert a.bin {name}")).exits(0));
        let line = SOLVE.replace("a.bin", name);
        let run = gives(&dir, &mut mpirun(&dir, 2, &format!("{line} -o a.W")), &alone(&dir, &line));
        assert_eq!(run.stderr.contains("read it whole"), name == "a.mtx");
    }
}

#[test]
fn an_error_is_told_once_and_ends_all_ranks() {
    let relations = planted(2000, 100, 1);
    let dir = saved(&relations);
    dir.write("cut.bin", &cado_bytes(&relations)[..1002]);
    for (line, code, text) in [
        ("solve cut.bin", 2, "cut short"),
        ("solve a.bin --split rows:2", 2, "needs a multiple of 2"),
        ("solve a.bin --device cuda:99", 3, "error: rank 0"),
        ("solve a.bin --device cpu --memory 1MB", 3, "of memory"),
    ] {
        let run = Run::of(&mut mpirun(&dir, 3, line)).exits(code);
        assert_eq!(run.stderr.matches(text).count(), 1, "{run:#?}");
    }
}
