//! The plan, the limits on memory, and options that cannot be honoured.

use crate::common::{Dir, Run};
use crate::matrices::{planted, saved};

#[test]
fn a_dry_run_prints_the_plan_and_writes_nothing() {
    let dir = saved(&planted(3000, 100, 1));
    dir.run("solve a.bin --dry-run").exits(0).says("plan: m = ").says("lingen");
    let plan = dir.run("solve a.bin --dry-run --json --device cpu -m 128 -n 192").exits(0).json();
    assert_eq!(
        (&plan["device"], &plan["m"], &plan["n"]),
        (&"cpu".into(), &128.into(), &192.into())
    );
    assert_eq!(plan["steps"]["krylov"]["products"], 64);
    assert_eq!(std::fs::read_dir(dir.path("")).unwrap().count(), 1);
}

#[test]
fn too_little_memory_is_refused_with_an_amount_that_is_enough() {
    let dir = Dir::new();
    dir.run("gen --rows 20000 --weight 60 -o a.bin").exits(0);
    let line = "solve a.bin --json --device cpu --threads 2 --memory";
    let refusal = dir.run(&format!("{line} 1MB")).exits(3).says("may use only 1.0 MB").stderr;
    assert!(!refusal.contains("krylov"));
    let needed = refusal.split_once("needs ").unwrap().1.split_once(" of memory").unwrap().0;
    let summary = dir.run(&format!("{line} {}", needed.replace(' ', ""))).exits(0).json();
    assert!(summary["peak_host_bytes"].as_u64() <= summary["plan"]["host_bytes"].as_u64());
}

#[test]
fn cuda_without_a_card_is_an_error_and_auto_says_what_it_took() {
    let dir = saved(&planted(300, 100, 1));
    let hidden = |line| Run::of(dir.command(line).env("CUDA_VISIBLE_DEVICES", ""));
    hidden("solve a.bin --device cuda").exits(3).says("error: ");
    assert_eq!(std::fs::read_dir(dir.path("")).unwrap().count(), 1);
    hidden("solve a.bin --threads 2").exits(0).says("device: cpu (2 threads): ");
}

#[test]
fn bad_options_are_named() {
    let dir = saved(&planted(300, 100, 1));
    for (option, cause) in [
        ("-m 100", "m is 100"),
        ("-n 100", "n is 100"),
        ("-n 0", "n is 0"),
        ("-n 6400000000", "n is 6400000000"),
        ("--solutions 65", "solutions is 65"),
        ("--device gpu", "auto, cpu, cuda"),
        ("--memory lots", "--memory"),
        ("--tuning speed=11", "\"speed\" is not one of"),
        ("--checkpoint-every soon", "give seconds"),
        ("--solutions 128 -o a.dep", "more than 64 vectors"),
        ("--output-format text -o a.dep", "holds text"),
    ] {
        dir.run(&format!("solve a.bin {option}")).exits(2).says(cause);
    }
    assert_eq!(std::fs::read_dir(dir.path("")).unwrap().count(), 1);
}
