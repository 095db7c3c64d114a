//! Readers and an editor at the same time.

use std::hint::black_box;
use std::panic::AssertUnwindSafe;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use crate::project::{Compiler, File, Project};

const RUN: Duration = Duration::from_secs(1);
pub const SLOW_BUILDER: Duration = Duration::from_millis(100);

/// How many lookups of random modules a reader finishes in a second, while `pause` lies between one
/// edit of a random module and the next.
///
/// salsa cancels a reader at each edit, and the edit waits until the reader has dropped its handle.
/// So a reader that has been cancelled takes a new one, and asks again.
pub fn finished_lookups<C: Compiler<str>>(project: &'static Project<str>, pause: Duration) -> f64 {
    let (shared, is_over) = (Mutex::new(C::loaded(project)), AtomicBool::new(false));
    let read = || {
        let mut random = fastrand::Rng::with_seed(1);
        let mut finished = 0;
        let mut module = 1;
        while !is_over.load(Relaxed) {
            let compiler = shared.lock().unwrap().clone();
            _ = salsa::Cancelled::catch(AssertUnwindSafe(|| {
                while !is_over.load(Relaxed) {
                    black_box(compiler.link(module));
                    finished += 1;
                    module = random.u32(1..=project.modules);
                }
            }));
        }
        finished
    };
    thread::scope(|scope| {
        let reader = scope.spawn(read);
        let (start, mut random) = (Instant::now(), fastrand::Rng::with_seed(2));
        while start.elapsed() < RUN {
            thread::sleep(pause);
            let module = random.u32(1..=project.modules);
            shared.lock().unwrap().write(File { module, code: random.u32(..), comment: 0 });
        }
        is_over.store(true, Relaxed);
        f64::from(reader.join().unwrap()) / start.elapsed().as_secs_f64()
    })
}

/// How long an edit of a file takes, just after a slow builder has begun to parse it.
pub fn wait_of_an_edit<C: Compiler<str>>(project: &'static Project<str>) -> Duration {
    let mut compiler = C::loaded(project);
    let module = project.modules;
    compiler.write(File { module, code: 2, comment: 0 });
    project.delay.store(SLOW_BUILDER.as_micros() as u64, Relaxed);
    let (reader, (done, is_done)) = (compiler.clone(), mpsc::channel::<()>());
    thread::spawn(move || {
        _ = salsa::Cancelled::catch(AssertUnwindSafe(|| reader.link(module)));
        drop((reader, done));
    });
    while project.delay.load(Relaxed) > 0 {
        thread::yield_now();
    }
    let start = Instant::now();
    compiler.write(File { module, code: 3, comment: 0 });
    let wait = start.elapsed();
    _ = is_done.recv();
    wait
}
