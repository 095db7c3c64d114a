//! A warm `Loader::load`, hit and miss, beside a registry hit on the same names.
//!
//! It runs on `examples/site`, or on the environment that `ONCELOAD_CORPUS` names.

use std::hint::black_box;
use std::time::Instant;

use criterion::Criterion;
use onceload::Registry;
use onceload::puppet::{Environment, Kind};

const MOST_NAMES: usize = 600;
const ROUNDS: usize = 101;

fn pass(names: &[String], look_up: &impl Fn(&str) -> bool) -> usize {
    names.iter().filter(|name| look_up(black_box(name))).count()
}

fn nanos_each(names: &[String], look_up: &impl Fn(&str) -> bool) -> f64 {
    let passes = 20_000 / names.len();
    let start = Instant::now();
    black_box((0..passes).map(|_| pass(names, look_up)).sum::<usize>());
    start.elapsed().as_secs_f64() * 1e9 / (passes * names.len()) as f64
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let env =
        Environment::open(std::env::var_os("ONCELOAD_CORPUS").unwrap_or("examples/site".into()))?;
    let loader =
        env.loader(&format!("{} private", env.modules()?.first().ok_or("no modules")?.name()))?;
    let mut criterion = Criterion::default().configure_from_args();
    let mut rows = Vec::new();
    for kind in [Kind::Class, Kind::Resource, Kind::Function, Kind::Type] {
        let all = env.list(kind);
        let hits: Vec<_> = all
            .iter()
            .step_by(all.len().div_ceil(MOST_NAMES))
            .map(|it| it.name().to_owned())
            .collect();
        let mut misses: Vec<_> = hits.iter().map(|name| format!("{name}x")).collect();
        misses.retain(|name| matches!(loader.load(kind, name), Ok(None)));
        let registry = Registry::new();
        for name in &hits {
            registry.define(name, name.len())?;
        }
        let get = |name: &str| registry.get(name).is_some();
        let load = |name: &str| matches!(loader.load(kind, name), Ok(Some(_)));
        assert_eq!((pass(&hits, &load), pass(&misses, &load)), (hits.len(), 0));

        let mut group = criterion.benchmark_group(kind.as_str());
        group.bench_function("registry hit", |bencher| bencher.iter(|| pass(&hits, &get)));
        group.bench_function("hit", |bencher| bencher.iter(|| pass(&hits, &load)));
        group.bench_function("miss", |bencher| bencher.iter(|| pass(&misses, &load)));
        group.finish();

        // A machine's speed drifts, so each ratio is taken within one round.
        let round = |_| {
            let floor = nanos_each(&hits, &get);
            let [hit, miss] = [&hits, &misses].map(|names| nanos_each(names, &load));
            [floor, hit, hit / floor, miss, miss / floor]
        };
        let mut rounds: Vec<_> = (0..ROUNDS).map(round).collect();
        let medians = (0..5).map(|column| {
            rounds.sort_by(|a, b| a[column].total_cmp(&b[column]));
            format!(" {:.1} |", rounds[ROUNDS / 2][column])
        });
        rows.push(format!("| {kind} |{}", medians.collect::<String>()));
    }
    println!(
        "| Kind | Registry hit, ns | Hit, ns | Ratio | Miss, ns | Ratio |\n|---|---|---|---|---|---|"
    );
    rows.iter().for_each(|row| println!("{row}"));
    Ok(())
}
