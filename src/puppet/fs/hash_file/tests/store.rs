//! Writing, locking and trusting the files of a cache directory.

use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::{fs, thread};

use super::super::{Store, TableError};
use super::{build, contents, sample};

struct Cache {
    store: Store,
    directory: PathBuf,
    _root: tempfile::TempDir,
}

impl Cache {
    fn absent() -> Self {
        let root = tempfile::tempdir().unwrap();
        let directory = root.path().join("cache/onceload");
        Self { store: Store::new(&directory), directory, _root: root }
    }

    /// Holds the table `a`, of three entries.
    fn filled() -> Self {
        let cache = Self::absent();
        cache.write("a", 3);
        cache
    }

    fn write(&self, name: &str, entries: usize) {
        self.store.lock(name).unwrap().write(&build(&sample(entries))).unwrap();
    }

    fn len(&self) -> Result<Option<usize>, TableError> {
        Ok(self.store.open("a")?.map(|table| table.len()))
    }

    fn files(&self) -> Vec<String> {
        let entries = fs::read_dir(&self.directory).unwrap();
        let mut files: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        files.sort();
        files
    }
}

#[test]
fn reading_a_missing_directory_finds_nothing_and_creates_nothing() {
    let cache = Cache::absent();
    assert_eq!(cache.len().unwrap(), None);
    assert!(cache.store.names().unwrap().is_empty());
    assert!(!cache.directory.exists());
}

#[test]
fn a_table_is_written_listed_and_removed_without_litter() {
    let cache = Cache::filled();
    assert_eq!(contents(&cache.store.open("a").unwrap().unwrap()), sample(3));
    assert_eq!(cache.files(), ["a.onceload"]);
    assert_eq!(cache.store.names().unwrap(), ["a"]);
    assert!(cache.store.lock("a").unwrap().remove().unwrap());
    assert!(!cache.store.lock("a").unwrap().remove().unwrap());
    assert!(cache.files().is_empty());
}

#[test]
fn an_empty_file_is_called_empty() {
    let cache = Cache::filled();
    fs::write(cache.store.path("a"), "").unwrap();
    assert!(matches!(cache.len(), Err(TableError::Empty)));
}

#[test]
fn a_failed_write_leaves_the_old_table_and_no_litter() {
    let cache = Cache::filled();
    let lock = cache.store.lock("a").unwrap();
    let failed = lock.write_with(|file| {
        file.write_all(b"half")?;
        Err(io::ErrorKind::StorageFull.into())
    });
    assert!(matches!(failed, Err(TableError::Io(e)) if e.kind() == io::ErrorKind::StorageFull));
    assert_eq!(cache.files(), ["a.onceload", "a.onceload-lock"]);
    assert_eq!(cache.len().unwrap(), Some(3));
}

#[test]
fn a_write_clears_what_killed_writers_left_and_nothing_else() {
    let cache = Cache::filled();
    let _live = cache.store.lock("live").unwrap();
    let litter = ["a.onceload-tmp", "dead.onceload-tmp", "gone.onceload-lock"];
    for file in litter.into_iter().chain(["live.onceload-tmp", "a", "a.lock", "a.tmp"]) {
        fs::copy(cache.store.path("a"), cache.directory.join(file)).unwrap();
    }
    cache.write("a", 4);
    assert_eq!(
        cache.files(),
        ["a", "a.lock", "a.onceload", "a.tmp", "live.onceload-lock", "live.onceload-tmp"]
    );
    assert_eq!(cache.store.names().unwrap(), ["a"]);
}

#[test]
fn a_file_in_place_of_the_directory_is_called_no_directory() {
    let cache = Cache::filled();
    let error = Store::new(cache.store.path("a")).lock("a").unwrap_err();
    assert!(matches!(error, TableError::Io(e) if e.kind() == io::ErrorKind::NotADirectory));
}

#[test]
fn a_name_cannot_leave_the_directory() {
    let cache = Cache::filled();
    for name in ["", "../a", "/a", "a\0"] {
        assert!(cache.store.open(name).is_err() && cache.store.lock(name).is_err());
    }
}

#[test]
fn a_lock_has_one_holder_though_its_file_comes_and_goes() {
    let cache = Cache::filled();
    let held = AtomicBool::new(false);
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                for _ in 0..200 {
                    let _lock = cache.store.lock("a").unwrap();
                    assert!(!held.swap(true, SeqCst));
                    assert!(cache.store.try_lock("a").unwrap().is_none());
                    held.store(false, SeqCst);
                }
            });
        }
    });
}

#[cfg(unix)]
mod unix {
    use std::fs::{self, Permissions};
    use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, symlink};
    use std::path::Path;
    use std::process::Command;

    use super::super::super::error::Distrust;
    use super::super::super::trust;
    use super::{Cache, TableError, contents, sample};

    fn mode(path: &Path) -> u32 {
        fs::metadata(path).unwrap().mode() & 0o7777
    }

    fn chmod(path: &Path, mode: u32) {
        fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
    }

    fn distrust<T>(result: Result<T, TableError>) -> Option<Distrust> {
        result.err().map(|error| match error {
            TableError::Untrusted(why) => why,
            other => panic!("{other}"),
        })
    }

    #[test]
    fn the_directory_is_made_private_unless_it_has_other_uses() {
        let cache = Cache::filled();
        assert_eq!((mode(&cache.directory), mode(&cache.store.path("a"))), (0o700, 0o600));
        let after_a_write = |before| {
            chmod(&cache.directory, before);
            cache.write("a", 4);
            mode(&cache.directory)
        };
        assert_eq!([0o755, 0o775, 0o1777].map(after_a_write), [0o700, 0o700, 0o1777]);
        fs::write(cache.directory.join("notes"), "").unwrap();
        assert_eq!(after_a_write(0o755), 0o755);
    }

    #[test]
    fn an_open_table_outlives_its_replacement_and_removal() {
        let cache = Cache::filled();
        let table = cache.store.open("a").unwrap().unwrap();
        cache.write("a", 1);
        cache.store.lock("a").unwrap().remove().unwrap();
        assert_eq!(contents(&table), sample(3));
    }

    #[test]
    fn a_file_that_others_can_write_is_refused_until_it_is_rewritten() {
        let cache = Cache::filled();
        for (mode, trusted) in [(0o644, true), (0o620, false), (0o602, false)] {
            chmod(&cache.store.path("a"), mode);
            assert_eq!(distrust(cache.len()), (!trusted).then_some(Distrust::Writable));
        }
        cache.write("a", 4);
        assert_eq!(cache.len().unwrap(), Some(4));
    }

    #[test]
    fn a_directory_that_lets_others_swap_files_is_refused() {
        let cache = Cache::filled();
        fs::write(cache.directory.join("notes"), "").unwrap();
        for (mode, trusted) in [(0o755, true), (0o770, false), (0o707, false), (0o1777, true)] {
            chmod(&cache.directory, mode);
            let expected = (!trusted).then_some(Distrust::DirectoryWritable);
            assert_eq!(distrust(cache.len()), expected);
            assert_eq!(distrust(cache.store.lock("a")), expected);
        }
    }

    #[test]
    fn what_another_user_owns_is_refused() {
        let cache = Cache::filled();
        let (file, stranger) = (cache.store.path("a"), trust::current_user() + 1);
        // Only root can give a file away. Anyone else asks what a stranger would make of theirs.
        if chown(&cache.directory, Some(stranger), None).is_ok() {
            assert_eq!(distrust(cache.len()), Some(Distrust::DirectoryOwner));
            chown(&file, Some(stranger), None).unwrap();
            assert_eq!(distrust(cache.len()), Some(Distrust::Owner));
        } else {
            let directory = cache.directory.metadata().unwrap();
            assert_eq!(trust::check_directory(&directory, stranger), Err(Distrust::DirectoryOwner));
            assert_eq!(
                trust::check_file(&file.metadata().unwrap(), stranger),
                Err(Distrust::Owner)
            );
        }
    }

    #[test]
    fn links_pipes_and_directories_are_refused_without_blocking() {
        let cache = Cache::filled();
        symlink(cache.store.path("a"), cache.store.path("link")).unwrap();
        symlink("nowhere", cache.store.path("dangling")).unwrap();
        fs::create_dir(cache.store.path("directory")).unwrap();
        assert!(Command::new("mkfifo").arg(cache.store.path("pipe")).status().unwrap().success());
        for name in ["link", "dangling", "directory", "pipe"] {
            assert_eq!(distrust(cache.store.open(name)), Some(Distrust::NotRegular));
        }
    }

    #[test]
    fn a_writer_follows_no_link() {
        let cache = Cache::filled();
        let precious = cache.directory.join("precious");
        fs::write(&precious, "keep").unwrap();
        for file in ["b.onceload", "b.onceload-tmp", "c.onceload-lock"] {
            symlink(&precious, cache.directory.join(file)).unwrap();
        }
        cache.write("b", 1);
        assert_eq!(distrust(cache.store.lock("c")), Some(Distrust::NotRegular));
        assert_eq!(fs::read(precious).unwrap(), b"keep");
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn a_table_keeps_no_descriptor_and_its_mapping_goes_with_it() {
        let cache = Cache::filled();
        let path = cache.store.path("a").canonicalize().unwrap();
        let mapped =
            || fs::read_to_string("/proc/self/maps").unwrap().contains(path.to_str().unwrap());
        let table = cache.store.open("a").unwrap();
        let mut descriptors = fs::read_dir("/proc/self/fd").unwrap().flatten();
        assert!(!descriptors.any(|fd| fs::read_link(fd.path()).is_ok_and(|to| to == path)));
        assert!(mapped());
        drop(table);
        assert!(!mapped());
    }
}
