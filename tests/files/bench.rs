//! `bench` and `devices`, as far as they go without a card.

use crate::common::Dir;

#[test]
fn bench_lists_each_product_and_draws_it() {
    let dir = Dir::new();
    dir.run("gen --rows 900 --weight 20 -o a<&.bin").exits(0);
    let run = dir.run("bench a<&.bin --device cpu --width 64,512 --json --plot a.svg").exits(0);
    let json = run.json();
    let rows = json.as_array().unwrap();
    let products: Vec<_> =
        rows.iter().map(|r| format!("{} {}", r["direction"], r["width"])).collect();
    let expected = ["ideals\" 64", "ideals\" 512", "relations\" 64", "relations\" 512"];
    assert_eq!(products, expected.map(|end| format!("\"to-{end}")));
    assert!(
        rows.iter().all(|r| r["format"] == "banded-csr" && r["gnnz_per_s"].as_f64() > Some(0.0))
    );
    assert!(String::from_utf8(dir.read("a.svg")).unwrap().contains("a&lt;&amp;.bin"));
}

#[test]
fn bench_says_what_it_cannot_run() {
    let dir = Dir::new();
    let run = dir.run("bench SAMPLE --device cpu --format hybrid --width 64 --json").exits(0);
    assert!(run.json()[0]["gnnz_per_s"].is_null());
    assert_eq!(run.json()[0]["skipped"], "needs a card");

    dir.write("empty.ptx", "");
    for (options, cause) in [
        ("--width 100", "not 100"),
        ("--format dia", "hybrid, coo, csr"),
        ("--tuning shared=9999", "shared takes a number"),
        ("--tuning sharde=99", "\"sharde\" is not one of"),
        ("--ptx empty.ptx", "empty.ptx: this is not PTX"),
        ("--field f32 --device cpu", "need a card"),
        ("--field f32 --width 64", "no widths"),
        ("--field f32 --gpu-memory 1GB", "no memory limit"),
        ("--field f32 --shares 2", "no row split"),
    ] {
        dir.run(&format!("bench SAMPLE {options}")).exits(2).says(cause);
    }
}

#[test]
fn devices_lists_the_cards_or_says_why_there_are_none() {
    let run = Dir::new().run("devices").exits(0).says("threads");
    match wiedemann::gpu::cards() {
        Ok(cards) => run.says(&format!("cuda:0  {}", cards[0].name)),
        Err(why) => run.says(&why.to_string()),
    };
}
