//! Parallel work inside a build.

use std::path::Path;

use super::error::{Error, Result};
use crate::Isolate;

/// Runs `work`, which uses rayon, where no worker can steal a job that waits for its result.
pub(crate) fn isolated<T: Send>(work: impl Fn() -> T + Sync) -> Result<T> {
    // A pool's only worker never waits for another, and so never steals.
    if rayon::current_thread_index().is_some() && rayon::current_num_threads() == 1 {
        return Ok(work());
    }
    let ran = Isolate::new().run(&work).or_else(|_| Isolate::new().threads(1).run(&work));
    ran.map_err(|error| Error::io(Path::new("."), error))
}
