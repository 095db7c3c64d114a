//! Keeps what is read of an environment, to be written as its index.

use std::path::Path;
use std::time::{Duration, Instant, SystemTime};

use parking_lot::Mutex;
use zerocopy::IntoBytes;

use super::Row;
use super::record::Head;
use crate::puppet::fs::tree::{Stamp, Tree};

/// How long a whole build may wait for young stamps. It covers everything written before the
/// build began; a file that is still being written after that is recorded as never fresh.
const LONGEST_WAIT: Duration = Duration::from_secs(4);

pub(super) struct Recorder {
    deadline: Instant,
    rows: Mutex<Vec<Row>>,
}

impl Recorder {
    pub(super) fn new() -> Self {
        Self { deadline: Instant::now() + LONGEST_WAIT, rows: Mutex::default() }
    }

    /// Waits until any further edit of `path` would change its stamp, and returns that stamp.
    pub(super) fn settle(&self, tree: &impl Tree, path: &Path) -> Option<Stamp> {
        loop {
            let now = SystemTime::now();
            let (_, stamp) = tree.status(path).ok()?;
            match stamp.time_to_settle(now) {
                None => return Some(stamp),
                Some(wait) if wait > self.deadline.saturating_duration_since(Instant::now()) => {
                    return None;
                }
                Some(wait) => std::thread::sleep(wait),
            }
        }
    }

    pub(super) fn add(&self, key: Vec<u8>, head: &Head, payload: impl FnOnce(&mut Vec<u8>)) {
        let mut value = head.as_bytes().to_vec();
        payload(&mut value);
        value.shrink_to_fit();
        self.rows.lock().push((key, value));
    }

    pub(super) fn take(&self) -> Vec<Row> {
        std::mem::take(&mut self.rows.lock())
    }
}
