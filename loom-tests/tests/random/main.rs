//! shuttle over seeded random work, with more threads and tasks than loom can afford.

mod edits;
mod graphs;

use shuttle::scheduler::{PctScheduler, RandomScheduler};
use shuttle::{Config, Runner};

const SEEDS: u64 = 40;
/// For each seed and each of the two schedulers.
const SCHEDULES: usize = 10;

/// Runs `test` on each seed, under several schedules.
fn sample(test: impl Fn(fastrand::Rng) + Copy + Send + Sync + 'static) {
    for seed in 0..SEEDS {
        println!("seed {seed}");
        let test = move || test(fastrand::Rng::with_seed(seed));
        let mut config = Config::new();
        config.stack_size = 1 << 20;
        config.failure_persistence = shuttle::FailurePersistence::None;
        config.silence_warnings = true;
        Runner::new(RandomScheduler::new_from_seed(seed, SCHEDULES), config.clone()).run(test);
        Runner::new(PctScheduler::new_from_seed(seed, 4, SCHEDULES), config).run(test);
    }
}
