//! What the registries and their peers do when builders race, nest, form a cycle, use rayon or are
//! invalidated.
//!
//! `cargo bench -p peers --bench behaviour`
//!
//! It prints a Markdown table. Each cell runs in a process of its own under a watchdog, so that a
//! peer may hang or overflow its stack.

mod salsa_trials;
mod tables;
mod trials;

use std::io;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

use tables::{
    DashCells, DashTokioCells, Live, Moka, MokaFuture, OnceMap, Onceload, Papaya, QuickCache,
};
use trials::{TRIALS, Trial, blocking, suspending};

/// A trial that ends takes less than a tenth of this.
const WATCHDOG: Duration = Duration::from_secs(10);

/// Each peer's trials, in the order of `TRIALS`.
fn peers() -> [(&'static str, [Option<Trial>; TRIALS.len()]); 8] {
    let row =
        |[a, b, c, d, e]: [Trial; 5], tasks| [Some(a), Some(b), Some(c), tasks, Some(d), Some(e)];
    [
        ("**`Registry`**", row(blocking::<Onceload>(), Some(suspending::<Onceload>))),
        ("**`LiveRegistry`**", row(blocking::<Live>(), Some(suspending::<Live>))),
        ("salsa", row(salsa_trials::BLOCKING, None)),
        (
            "dashmap + `Arc<OnceCell>`",
            row(blocking::<DashCells>(), Some(suspending::<DashTokioCells>)),
        ),
        ("once_map", row(blocking::<OnceMap>(), None)),
        ("moka", row(blocking::<Moka>(), Some(suspending::<MokaFuture>))),
        ("quick_cache", row(blocking::<QuickCache>(), Some(suspending::<QuickCache>))),
        ("papaya", row(blocking::<Papaya>(), None)),
    ]
}

fn main() -> io::Result<()> {
    let cell = |text: String| text.parse::<usize>().ok();
    if let Some(cell) = env::args().nth(1).and_then(cell) {
        let trial = peers().into_iter().flat_map(|(_, trials)| trials).nth(cell).flatten();
        print!("{}", trial.map_or_else(|| "No async form".to_owned(), |trial| trial()));
        return Ok(());
    }
    println!("| | {} |\n|---{}|", TRIALS.join(" | "), "|---".repeat(TRIALS.len()));
    for (row, (name, _)) in peers().into_iter().enumerate() {
        let cells = (0..TRIALS.len()).map(|column| start(row * TRIALS.len() + column));
        let children = cells.collect::<io::Result<Vec<_>>>()?;
        let deadline = Instant::now() + WATCHDOG;
        let outcomes = children.into_iter().map(|child| outcome(child, deadline));
        println!("| {name} | {} |", outcomes.collect::<io::Result<Vec<_>>>()?.join(" | "));
    }
    Ok(())
}

fn start(cell: usize) -> io::Result<Child> {
    let mut command = Command::new(env::current_exe()?);
    command.arg(cell.to_string()).env("RUST_BACKTRACE", "0");
    command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()
}

fn outcome(mut child: Child, deadline: Instant) -> io::Result<String> {
    while child.try_wait()?.is_none() {
        if Instant::now() > deadline {
            child.kill()?;
            child.wait()?;
            return Ok("Hangs".to_owned());
        }
        thread::sleep(Duration::from_millis(20));
    }
    let output = child.wait_with_output()?;
    Ok(if output.status.success() {
        String::from_utf8_lossy(&output.stdout).into_owned()
    } else if String::from_utf8_lossy(&output.stderr).contains("overflowed its stack") {
        "Overflows the stack".to_owned()
    } else {
        "Panics".to_owned()
    })
}
