//! Keys that collide, and keys whose `Eq` uses the registry.

use std::hash::{Hash, Hasher};

use loom_tests::KeyedRegistry;

use super::*;

/// All have one hash. The one that is asked for runs its hook when it is compared.
struct Key(usize, Option<Box<dyn Fn() + Send + Sync>>);

impl Hash for Key {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

impl PartialEq for Key {
    fn eq(&self, other: &Self) -> bool {
        self.1.iter().for_each(|hook| hook());
        self.0 == other.0
    }
}

impl Eq for Key {}

impl Clone for Key {
    fn clone(&self) -> Self {
        Self(self.0, None)
    }
}

impl std::fmt::Debug for Key {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}

fn keyed(limit: Duration) -> Arc<KeyedRegistry<Key, usize>> {
    let registry = KeyedRegistry::with_wait_limit(limit);
    assert!(registry.get_or_try_init(&Key(0, None), || Err(Failure::Builder)).is_err());
    Arc::new(registry)
}

/// Each thread lets go of the shard to compare its key with the one that is being built.
#[test]
fn a_key_has_one_build_beside_another_with_its_hash() {
    bounded(2, || {
        let (registry, builds) = (keyed(Duration::MAX), Builds::default());
        let mut held = Box::pin(registry.get_or_init_async(&Key(0, None), std::future::pending));
        assert!(poll_once(held.as_mut()).is_pending());
        let shared = Arc::clone(&registry);
        let race = move |_| *shared.get_or_init(&Key(1, None), || builds.record()).unwrap();
        assert_eq!(on_threads(race), [1, 1]);
    });
}

#[test]
fn keys_with_one_hash_are_both_indexed() {
    bounded(2, || {
        let registry = keyed(Duration::MAX);
        // The two then share a level, and race for one word of its index.
        registry.define(&Key(2, None), 2).unwrap();
        let shared = Arc::clone(&registry);
        let _: [_; 2] = on_threads(move |id| shared.define(&Key(id, None), id).copied().unwrap());
        assert!((0..3).all(|id| registry.get(&Key(id, None)) == Some(&id)));
    });
}

/// The waiter's key notes whether the value was there when it met the builder's.
#[test]
fn a_value_beats_a_wait_that_runs_out_after_it() {
    let outcomes = Outcomes::default();
    let seen = outcomes.clone();
    bounded(3, move || {
        let registry = keyed(Duration::ZERO);
        let (shared, seen) = (Arc::clone(&registry), seen.clone());
        let wait = move || {
            let was_built = Arc::new(std::sync::OnceLock::new());
            let (spy, note) = (Arc::clone(&shared), was_built.clone());
            let key = Key(0, Some(Box::new(move || _ = note.set(!spy.is_empty()))));
            match shared.get_or_init(&key, || 2) {
                Ok(1) => seen.note("value"),
                Err(Error::TimedOut { .. }) if was_built.get() == Some(&false) => {
                    seen.note("gave up")
                }
                other => panic!("{other:?}"),
            }
        };
        let mut waiter = None;
        registry.get_or_init(&Key(0, None), || (waiter = Some(spawn(wait)), 1).1).unwrap();
        waiter.unwrap().join().unwrap();
    });
    outcomes.are(["value", "gave up"]);
}
