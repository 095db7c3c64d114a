//! What the file system says of a file, to tell later whether it has changed.

use std::fs::Metadata;
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use zerocopy::little_endian::{I64, U64};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout, Unaligned};

/// The coarsest clock that a file system is assumed to have.
const TICK_NANOS: i64 = 2_000_000_000;

/// Times are nanoseconds since 1970.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, FromBytes, IntoBytes, Immutable, KnownLayout, Unaligned,
)]
#[repr(C)]
pub(crate) struct Stamp {
    device: U64,
    inode: U64,
    size: U64,
    modified: I64,
    changed: I64,
}

impl Stamp {
    #[cfg(unix)]
    pub(super) fn of(_: &Path, metadata: &Metadata) -> Self {
        use std::os::unix::fs::MetadataExt;
        let time =
            |seconds: i64, nanos| seconds.saturating_mul(1_000_000_000).saturating_add(nanos);
        Self {
            device: metadata.dev().into(),
            inode: metadata.ino().into(),
            size: metadata.len().into(),
            modified: time(metadata.mtime(), metadata.mtime_nsec()).into(),
            changed: time(metadata.ctime(), metadata.ctime_nsec()).into(),
        }
    }

    /// Elsewhere there is no inode and no ctime, so an edit that restores the mtime goes unseen.
    #[cfg(not(unix))]
    pub(super) fn of(path: &Path, metadata: &Metadata) -> Self {
        let real = metadata.is_dir().then(|| path.canonicalize().ok()).flatten();
        Self {
            size: metadata.len().into(),
            modified: metadata.modified().map_or(0, nanos).into(),
            changed: metadata.created().map_or(0, nanos).into(),
            ..Self::of_path(real.as_deref().unwrap_or(path))
        }
    }

    /// A stamp in which a hash of `path` stands for the inode.
    #[cfg(any(test, not(unix)))]
    pub(super) fn of_path(path: &Path) -> Self {
        let inode = xxhash_rust::xxh3::xxh3_64(super::path::bytes(path)).into();
        Self { inode, ..zerocopy::FromZeros::new_zeroed() }
    }

    /// What all paths that lead to one directory have in common.
    pub(super) fn identity(&self) -> (u64, u64) {
        (self.device.get(), self.inode.get())
    }

    /// How long after `now` another edit could still leave this same stamp. `None` if none can.
    pub(crate) fn time_to_settle(&self, now: SystemTime) -> Option<Duration> {
        let left = |time: I64| time.get().saturating_add(TICK_NANOS).saturating_sub(nanos(now));
        // Anyone can set an mtime far ahead, which says nothing of when the file was written.
        let modified = Some(left(self.modified)).filter(|left| *left <= 2 * TICK_NANOS);
        let left = left(self.changed).max(modified.unwrap_or(0));
        (left > 0).then(|| Duration::from_nanos(left.unsigned_abs()))
    }
}

fn nanos(time: SystemTime) -> i64 {
    let since = time.duration_since(UNIX_EPOCH).unwrap_or_default();
    i64::try_from(since.as_nanos()).unwrap_or(i64::MAX)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stamp_is_young_for_two_seconds_whatever_the_mtime() {
        let now = UNIX_EPOCH + Duration::from_secs(1000);
        let wait = |modified: i64, changed: i64| {
            let [modified, changed] = [modified, changed].map(|s| I64::new(s * 1_000_000_000));
            Stamp { device: 0.into(), inode: 0.into(), size: 0.into(), modified, changed }
                .time_to_settle(now)
        };
        assert_eq!(wait(5, 999), Some(Duration::from_secs(1)));
        assert_eq!(wait(1000, 5), Some(Duration::from_secs(2)));
        assert_eq!(wait(998, 998), None);
        assert_eq!(wait(9999, 998), None);
    }
}
