//! The blocking query.

use std::time::{Duration, Instant};

use super::Duty;
use super::board::Board;
use super::mailbox::{Closed, Mailbox};
use crate::fleet::backoff::Backoff;
use crate::fleet::consul::{Block, Consul, Listing};

/// It bounds the delay when Consul's index goes back between two queries, which wakes nobody.
/// Some agents end a request after 30 seconds, so it stays well below that.
const WAIT: Duration = Duration::from_secs(20);
/// Consul adds up to a sixteenth to the wait, and may then need time to answer.
pub(super) const PATIENCE: Duration = Duration::from_secs(30);

/// After a burst of this many queries, a follower makes one in each period, however fast keys change.
const BURST: u32 = 5;
const PERIOD: Duration = Duration::from_millis(100);

pub(super) fn run(consul: &Consul, folder: &str, board: &Board, listings: &Mailbox<Listing>) {
    let (mut seen, mut backoff, mut paid_until) = (None, Backoff::default(), Instant::now());
    let mut query = || -> Result<(), Closed> {
        let asked = Instant::now();
        paid_until = paid_until.max(asked) + PERIOD;
        let answer = consul.list(folder, seen.map(|index| Block { index, wait: WAIT }));
        // The error of a query that was hung up on is no trouble.
        listings.sleep(Duration::ZERO)?;
        match answer {
            Ok(listing) => {
                // A restore ends a query early with what was there before it. The restored index
                // may be lower, so waiting for the old one to be passed would miss the restore.
                let is_cut_short = seen == Some(listing.index) && asked.elapsed() < WAIT;
                seen = Some(listing.index).filter(|_| !is_cut_short);
                backoff = Backoff::default();
                listings.put(listing);
                board.note(Duty::Watch, None);
                let owed = paid_until.saturating_duration_since(Instant::now());
                listings.sleep(owed.saturating_sub(PERIOD * BURST))
            }
            Err(error) => {
                // Whoever answers next may be another Consul, with other indexes.
                seen = None;
                board.note(Duty::Watch, Some(error));
                listings.sleep(backoff.next())
            }
        }
    };
    while query().is_ok() {}
}
