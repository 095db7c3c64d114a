//! Wakes tasks at their wait limits, on a thread that belongs to no runtime.
//!
//! 1. The thread starts with the first alarm, and ends when it has had none for a while. Both
//!    happen under `ALARMS`, so no alarm is left without a thread.
//! 2. A waker is the user's code, so it is cloned, woken and dropped outside the lock.

use std::collections::BTreeMap;
use std::task::Waker;
use std::thread;
use std::time::{Duration, Instant};

use super::latch::wake;
use super::sync::{Condvar, Mutex, per_process};

/// How long the thread outlives the last alarm, so that a run of short waits starts only one.
const LINGER: Duration = Duration::from_secs(1);

per_process! {
    static ALARMS: Mutex<Alarms> = Mutex::new(Alarms::NONE);
}
per_process! {
    static SOONER: Condvar = Condvar::new();
}

struct Alarms {
    /// By deadline, and then by serial number.
    wakers: BTreeMap<(Instant, u64), Waker>,
    last_serial: u64,
    /// When the thread will next look at `wakers` unprompted. `None` if there is no thread.
    next_look: Option<Instant>,
}

impl Alarms {
    const NONE: Self = Self { wakers: BTreeMap::new(), last_serial: 0, next_look: None };
}

/// Dropping it cancels it.
pub(super) struct Alarm((Instant, u64));

impl Alarm {
    pub(super) fn set(deadline: Instant, waker: &Waker) -> Self {
        let copy = waker.clone();
        let mut alarms = ALARMS.lock();
        alarms.last_serial += 1;
        let alarm = Self((deadline, alarms.last_serial));
        alarms.wakers.insert(alarm.0, copy);
        match alarms.next_look {
            Some(next_look) if next_look <= deadline => {}
            Some(_) => {
                SOONER.notify_one();
            }
            None if thread::Builder::new().name("onceload-alarm".into()).spawn(ring).is_ok() => {
                alarms.next_look = Some(deadline);
            }
            // With no thread to be had, the task keeps its limit by being polled again and again.
            None => {
                drop(alarms);
                waker.wake_by_ref();
            }
        }
        alarm
    }
}

impl Drop for Alarm {
    fn drop(&mut self) {
        let waker = ALARMS.lock().wakers.remove(&self.0);
        drop(waker);
    }
}

fn ring() {
    while let Some(waker) = next_due() {
        wake(&waker);
    }
}

/// Sleeps until an alarm is due. Returns `None` if the thread is to end.
fn next_due() -> Option<Waker> {
    let mut alarms = ALARMS.lock();
    loop {
        let now = Instant::now();
        let next_look = match alarms.wakers.first_entry() {
            Some(first) if first.key().0 <= now => return Some(first.remove()),
            Some(first) => first.key().0.min(now + LINGER),
            None => now + LINGER,
        };
        alarms.next_look = Some(next_look);
        let last_serial = alarms.last_serial;
        SOONER.wait_until(&mut alarms, next_look);
        if alarms.wakers.is_empty() && alarms.last_serial == last_serial {
            alarms.next_look = None;
            return None;
        }
    }
}
