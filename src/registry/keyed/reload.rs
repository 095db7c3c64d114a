//! Changing a `KeyedRegistry` through `&mut self`. No reader exists then, so readers pay nothing.

use std::borrow::Borrow;
use std::vec;

use super::front::Entry;
use super::key::Key;
use super::{KeyedRegistry, Tables};

impl<K: ?Sized + Key, V> KeyedRegistry<K, V> {
    /// Forgets `key` and returns its value, so that the next lookup builds it again.
    ///
    /// Values that were built from it stay: [`retain`](Self::retain) can forget those. The other
    /// names keep their order. It takes constant time on average.
    ///
    /// ```
    /// let mut files = onceload::Registry::new();
    /// files.define("motd", "hello")?;
    /// assert_eq!(files.remove("motd"), Some("hello"));
    /// assert_eq!(files.get_or_init("motd", || "edited"), Ok(&"edited"));
    /// # Ok::<_, onceload::Error>(())
    /// ```
    pub fn remove(&mut self, key: &K) -> Option<V> {
        let tables = self.tables.get_mut()?;
        let (number, _) = tables.front.search(tables.hash(key), |stored| key.is(stored))?;
        let entry = tables.front.remove(number)?;
        tables.front.close_holes();
        Some(entry.value)
    }

    /// Forgets each name for which `keep` returns `false`. It visits them in the order of
    /// [`iter`](Self::iter), and those that stay keep that order.
    ///
    /// If `keep` panics, the names that it has refused are gone, and all the others stay.
    pub fn retain(&mut self, mut keep: impl FnMut(&K, &mut V) -> bool) {
        let Some(Tables { front, .. }) = self.tables.get_mut().map(Box::as_mut) else { return };
        for number in front.numbers() {
            let Some(Entry { key, value, .. }) = front.entry_mut(number) else { continue };
            if !keep((*key).borrow(), value) {
                front.remove(number);
            }
        }
        front.close_holes();
    }

    /// Forgets every name, and frees their memory. The label and the wait limit stay.
    pub fn clear(&mut self) {
        self.tables.take();
    }
}

/// Gives the keys and values in the order of [`iter`](KeyedRegistry::iter). A `str` key becomes a
/// `String`, a `Path` a `PathBuf`, and so on.
impl<K: ?Sized + Key, V> IntoIterator for KeyedRegistry<K, V> {
    type Item = (K::Owned, V);
    type IntoIter = vec::IntoIter<(K::Owned, V)>;

    fn into_iter(self) -> Self::IntoIter {
        let entries = self.tables.into_inner().into_iter().flat_map(|it| it.front.into_entries());
        entries.map(|entry| (K::unstore(entry.key), entry.value)).collect::<Vec<_>>().into_iter()
    }
}

/// Makes a registry in which these names are built. Of equal keys the last wins, as in a `HashMap`.
///
/// ```
/// let ports: onceload::Registry<u16> = [("http", 80), ("https", 443)].into_iter().collect();
/// let secure: onceload::Registry<u16> = ports.into_iter().filter(|(_, port)| *port > 80).collect();
/// assert_eq!(format!("{secure:?}"), r#"{"https": 443}"#);
/// ```
impl<K: ?Sized + Key, Q: Borrow<K>, V> FromIterator<(Q, V)> for KeyedRegistry<K, V> {
    fn from_iter<I: IntoIterator<Item = (Q, V)>>(pairs: I) -> Self {
        let mut registry = Self::new();
        registry.extend(pairs);
        registry
    }
}

/// Adds these names as built. Each replaces any value that its name had, as in a `HashMap`.
impl<K: ?Sized + Key, Q: Borrow<K>, V> Extend<(Q, V)> for KeyedRegistry<K, V> {
    fn extend<I: IntoIterator<Item = (Q, V)>>(&mut self, pairs: I) {
        for (key, value) in pairs {
            let key: &K = key.borrow();
            let entry = Entry { hash: self.tables().hash(key), key: key.store(), value };
            let _replaced = self.remove(key);
            self.tables().front.publish(entry);
        }
    }
}
