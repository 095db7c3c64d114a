//! The threads of isolated pools. Starting one costs more than the rest of a small `isolate`, so
//! each waits a moment for the next pool.
//!
//! A job is sent to a thread, and a thread decides to end, only under `IDLE`. So no job is lost.

use std::io;
use std::sync::mpsc::{self, SyncSender};
use std::thread::{self, ThreadId};
use std::time::Duration;

use crossbeam_utils::sync::WaitGroup;
// Not from `sync`: no model can run rayon.
use parking_lot::Mutex;

const LINGER: Duration = Duration::from_millis(200);

static IDLE: Mutex<Vec<Idle>> = Mutex::new(Vec::new());

struct Idle {
    id: ThreadId,
    stack_size: Option<usize>,
    inbox: SyncSender<Job>,
}

pub(super) struct Job {
    pub work: Box<dyn FnOnce() + Send>,
    /// Dropped once the work is done, and its thread is free for more.
    pub running: WaitGroup,
}

/// Starts `job` on a thread that has nothing else to do.
pub(super) fn start(job: Job, stack_size: Option<usize>) -> io::Result<()> {
    let mut idle = IDLE.lock();
    if let Some(place) = idle.iter().rposition(|thread| thread.stack_size == stack_size) {
        idle.remove(place).inbox.try_send(job).expect("an idle thread has an empty inbox");
        return Ok(());
    }
    drop(idle);
    let builder = thread::Builder::new().name("onceload-isolate".into());
    let builder = stack_size.into_iter().fold(builder, thread::Builder::stack_size);
    builder.spawn(move || serve(job, stack_size)).map(drop)
}

fn serve(first: Job, stack_size: Option<usize>) {
    let id = thread::current().id();
    let (inbox, jobs) = mpsc::sync_channel(1);
    let mut next = Some(first);
    while let Some(Job { work, running }) = next {
        work();
        IDLE.lock().push(Idle { id, stack_size, inbox: inbox.clone() });
        drop(running);
        next = jobs.recv_timeout(LINGER).ok().or_else(|| {
            let mut idle = IDLE.lock();
            idle.retain(|thread| thread.id != id);
            jobs.try_recv().ok()
        });
    }
}
