//! Runs that are stopped, killed or robbed of their files.
#![cfg(unix)]

use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::process::{Child, ChildStderr, Command, Stdio};

use crate::common::{Dir, Run, cado_bytes};
use crate::matrices::{checked_rank, planted, saved, words};

const SOLVE: &str = "solve a.bin --json --device cpu -m 64 -n 128";
const OFTEN: &str = "solve a.bin --json --device cpu -m 64 -n 128 --checkpoint-every 0.001";

/// A solver that is running.
pub struct Running(Child, BufReader<ChildStderr>);

impl Running {
    pub fn start(mut command: Command) -> Self {
        let mut child = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let stderr = BufReader::new(child.stderr.take().unwrap());
        Self(child, stderr)
    }

    /// Runs `line` up to `STEP:FRACTION:SAVES`.
    pub fn paused(dir: &Dir, line: &str, at: &str) -> Self {
        let mut command = dir.command(line);
        command.env("WIEDEMANN_TEST_PAUSE", at);
        Self::start(command).until("paused")
    }

    pub fn until(mut self, text: &str) -> Self {
        let mut said = String::new();
        while !said.contains(text) {
            assert!(self.1.read_line(&mut said).unwrap() > 0, "no {text:?} in {said}");
        }
        self
    }

    pub fn signal(self, name: &str) -> Run {
        let id = self.0.id();
        self.signal_to(name, &id.to_string())
    }

    /// Signals the processes with these `ids`, and waits for this one.
    pub fn signal_to(mut self, name: &str, ids: &str) -> Run {
        let kill = format!("kill -{name} {ids}");
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
        let mut stderr = String::new();
        self.1.read_to_string(&mut stderr).unwrap();
        Run { code: self.0.wait().unwrap().code(), stdout: String::new(), stderr }
    }
}

/// A directory with a matrix, and the answer of a run that nothing disturbs.
fn prepared() -> (Dir, Vec<u8>) {
    let relations = planted(12_000, 150, 1);
    let dir = saved(&relations);
    assert_eq!(dir.run(SOLVE).exits(0).json()["resumed"], false);
    let answer = dir.read("a.W");
    assert_eq!(checked_rank(&relations, &words(&answer)), 64);
    fs::remove_file(dir.path("a.W")).unwrap();
    (dir, answer)
}

fn names(dir: &Dir, folder: &str) -> Vec<String> {
    let entries = fs::read_dir(dir.path(folder)).unwrap();
    let mut names: Vec<_> =
        entries.map(|e| e.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

/// Asserts that `line` resumes, gives the answer and leaves nothing else.
#[track_caller]
fn resumes(dir: &Dir, line: &str, answer: &[u8]) -> Run {
    assert!(!dir.path("a.W").exists());
    let run = dir.run(line).exits(0).says("resuming from the checkpoint in");
    assert_eq!(run.json()["resumed"], true);
    assert!(dir.read("a.W") == answer);
    assert_eq!(names(dir, ""), ["a.W", "a.bin"]);
    fs::remove_file(dir.path("a.W")).unwrap();
    run
}

/// The two generations, the newer first.
fn generations(dir: &Dir) -> [String; 2] {
    let mut names = ["a", "b"].map(|slot| format!("a.W.work/wiedemann.state-{slot}"));
    names.sort_by_key(|name| !words(&dir.read(name))[2]);
    names
}

fn flip(dir: &Dir, name: &str, at: usize) {
    let mut bytes = dir.read(name);
    bytes[at] ^= 4;
    dir.write(name, bytes);
}

#[test]
fn a_signal_saves_and_stops_in_every_step() {
    let (dir, answer) = prepared();
    for (step, signal, code) in
        [("krylov", "INT", 130), ("lingen", "TERM", 143), ("solution", "INT", 130)]
    {
        let running = Running::paused(&dir, SOLVE, &format!("{step}:0.1:0"));
        running.signal(signal).exits(code).says("the same command resumes");
        let run = resumes(&dir, SOLVE, &answer).says(&format!("checkpoint in {step}"));
        assert!(!run.stderr.contains("at 0.0%") && !run.stderr.contains("warning"), "{run:#?}");
    }
}

#[test]
fn a_signal_does_not_wait_for_a_layout_and_loses_nothing() {
    let (dir, answer) = prepared();
    let line = format!("{SOLVE} --checkpoint-every 0");
    Running::paused(&dir, &line, "layout:0:0").signal("TERM").exits(143);
    resumes(&dir, SOLVE, &answer).says("checkpoint in solution");

    let mut faulty = dir.command(&line);
    faulty
        .env("WIEDEMANN_TEST_FAULT", "krylov:block:5:1")
        .env("WIEDEMANN_TEST_PAUSE", "layout:0:0");
    Running::start(faulty).until("paused").signal("INT").exits(130);
    assert!(!resumes(&dir, SOLVE, &answer).says("checkpoint in krylov").stderr.contains("at 0.0%"));
}

#[test]
fn a_kill_in_every_step_loses_only_the_last_interval() {
    let (dir, answer) = prepared();
    for step in ["krylov", "lingen", "solution"] {
        Running::paused(&dir, OFTEN, &format!("{step}:0.1:3")).signal("KILL");
        assert!(names(&dir, "a.W.work").len() <= 5);
        resumes(&dir, SOLVE, &answer).says(&format!("checkpoint in {step}"));
    }
}

#[test]
fn kills_at_any_moment_never_spoil_the_checkpoints() {
    let (dir, answer) = prepared();
    for round in 0..25 {
        let running = Running::start(dir.command(OFTEN)).until("plan:");
        std::thread::sleep(std::time::Duration::from_micros(1700 * round));
        let run = running.signal("KILL");
        assert!(!run.stderr.contains("warning"), "{run:#?}");
        assert!(!dir.path("a.W").exists() || dir.read("a.W") == answer);
    }
    assert!(!dir.run(SOLVE).exits(0).stderr.contains("warning"));
    assert!(dir.read("a.W") == answer);
}

#[test]
fn a_signal_ends_a_run_that_is_still_reading() {
    let dir = Dir::new();
    assert!(Command::new("mkfifo").arg(dir.path("a.bin")).status().unwrap().success());
    let running = Running::start(dir.command(SOLVE));
    // This returns once the solver has opened the other end.
    let _pipe = fs::File::options().write(true).open(dir.path("a.bin")).unwrap();
    running.signal("TERM").exits(143).says("stopped with nothing left to save");
    assert!(!dir.path("a.W").exists());
}

#[test]
fn a_time_limit_stops_the_run_and_keeps_an_older_output() {
    let (dir, answer) = prepared();
    dir.write("a.W", "older");
    dir.run(&format!("{SOLVE} --time-limit 0.001")).exits(75).says("stopped");
    assert_eq!(dir.read("a.W"), b"older");
    dir.run(&format!("{SOLVE} --time-limit 1h")).exits(0);
    assert!(dir.read("a.W") == answer);
}

#[test]
fn a_checkpoint_keeps_its_m_n_and_seed_under_other_options() {
    let (dir, answer) = prepared();
    Running::paused(&dir, SOLVE, "krylov:0.1:0").signal("INT").exits(130);
    let summary =
        resumes(&dir, "solve a.bin --json -m 256 -n 512 --seed 9 --threads 3", &answer).json();
    assert_eq!([&summary["m"], &summary["n"], &summary["seed"]], [64, 128, 1]);

    Running::paused(&dir, SOLVE, "solution:0.1:0").signal("INT").exits(130);
    assert_eq!(dir.run("solve a.bin --json --solutions 256").exits(0).json()["vectors"], 150);
}

#[test]
fn a_later_attempt_resumes_with_what_the_earlier_ones_found() {
    let relations = planted(6000, 300, 2);
    let dir = saved(&relations);
    let line = "solve a.bin --json --device cpu -m 64 -n 128 --solutions 192";
    assert_eq!(dir.run(line).exits(0).json()["attempts"], 2);
    let answer = dir.read("a.W");
    assert_eq!(checked_rank(&relations, &words(&answer)), 192);
    fs::remove_file(dir.path("a.W")).unwrap();
    Running::paused(&dir, line, "solution:1:0").signal("INT").exits(130);
    let mut command = dir.command(line);
    command.env("WIEDEMANN_TEST_PAUSE", "krylov:0.1:0");
    Running::start(command).until("paused").signal("INT").exits(130);
    assert!(!resumes(&dir, line, &answer).stderr.contains("trying again"));
}

#[test]
fn a_damaged_checkpoint_falls_back_to_the_one_before() {
    let (dir, answer) = prepared();
    let interrupt = || {
        Running::paused(&dir, SOLVE, "krylov:0.05:0").signal("INT").exits(130);
        Running::paused(&dir, SOLVE, "krylov:0.3:0").signal("INT").exits(130);
        generations(&dir)
    };
    let sequence = "a.W.work/wiedemann.sequence-0";

    flip(&dir, &interrupt()[0], 5000);
    resumes(&dir, SOLVE, &answer).says("its checksum is wrong");
    dir.write(&interrupt()[0], "");
    resumes(&dir, SOLVE, &answer).says("is unusable");
    interrupt();
    dir.write(sequence, dir.read(sequence).split_last().unwrap().1);
    resumes(&dir, SOLVE, &answer).says("cut short");
    interrupt();
    flip(&dir, sequence, 100);
    assert!(!resumes(&dir, SOLVE, &answer).stderr.contains("warning"));

    interrupt().iter().for_each(|name| flip(&dir, name, 40));
    assert_eq!(dir.run(SOLVE).exits(0).says("no checkpoint is sound").json()["resumed"], false);
    assert!(dir.read("a.W") == answer);
}

#[test]
fn a_rebuilt_matrix_starts_afresh_and_the_old_files_are_kept() {
    let (dir, _) = prepared();
    let mut relations = planted(12_000, 150, 1);
    for aside in ["wiedemann.old-1", "wiedemann.old-2"] {
        Running::paused(&dir, SOLVE, "krylov:0.1:0").signal("INT").exits(130);
        relations[12_100][0] ^= if aside.ends_with('1') { 1 } else { 2 };
        dir.write("a.bin", cado_bytes(&relations));
        let run = dir.run(SOLVE).exits(0).says("belongs to a different matrix").says(aside);
        assert_eq!(run.json()["resumed"], false);
        assert_eq!(checked_rank(&relations, &words(&dir.read("a.W"))), 64);
        assert_eq!(names(&dir, &format!("a.W.work/{aside}")).len(), 2);
    }
}

#[test]
fn a_second_solver_is_refused_and_other_files_are_left_alone() {
    let (dir, _) = prepared();
    fs::create_dir(dir.path("work")).unwrap();
    let foreign = ["a.dat.chk", "lock", "wiedemann.sequence-notes"];
    foreign.iter().for_each(|name| dir.write(&format!("work/{name}"), "mine"));
    let line = format!("{OFTEN} --workdir work");
    let first = Running::paused(&dir, &line, "krylov:0.1:1");
    for _ in 0..2 {
        dir.run(&line).exits(2).says("another solver is at work in work");
    }
    first.signal("INT").exits(130);
    dir.run(&line).exits(0);
    assert_eq!(names(&dir, "work"), foreign);
}

#[test]
fn an_unwritable_output_or_work_directory_is_found_at_the_start() {
    let (dir, _) = prepared();
    for option in ["-o missing/a.W", "-o .", "--workdir a.bin/work"] {
        assert!(!dir.run(&format!("{SOLVE} {option}")).exits(3).stderr.contains("krylov"));
    }
    dir.run("solve a.bin -o a.bin").exits(2).says("the matrix itself");
    dir.run("solve missing/a.bin").exits(2).says("missing/a.bin");
    assert_eq!(names(&dir, ""), ["a.bin"]);
}

#[test]
fn a_full_disk_never_costs_the_last_checkpoint() {
    let (dir, answer) = prepared();
    Running::paused(&dir, SOLVE, "krylov:0.1:0").signal("INT").exits(130);
    let before = dir.read("a.W.work/wiedemann.state-b");
    // To the solver, a limit on the size of files is a disk that is full.
    let mut limited = Command::new("sh");
    let script = format!("trap '' XFSZ; ulimit -f 16; exec \"$0\" {OFTEN}");
    limited.current_dir(dir.path("")).args(["-c", &script, env!("CARGO_BIN_EXE_wiedemann")]);
    Run::of(&mut limited).exits(3).says("cannot save a checkpoint").says("error: a.W");
    assert!(dir.read("a.W.work/wiedemann.state-b") == before);
    resumes(&dir, SOLVE, &answer);
}
