//! A stand-in for dashmap, which the model checkers cannot see into: one shard, that all names share.

use super::Mutex;

pub struct ShardedMap<T>(Mutex<Vec<(u32, T)>>);

impl<T> ShardedMap<T> {
    pub fn new(_shards: usize) -> Self {
        Self(Mutex::new(Vec::new()))
    }

    pub fn insert_unless<R>(
        &self,
        hash: u32,
        item: T,
        objection: impl Fn(&T) -> Option<R>,
    ) -> Result<(), (T, R)> {
        let mut shard = self.0.lock();
        match shard.iter().filter(|other| other.0 == hash).find_map(|other| objection(&other.1)) {
            Some(raised) => Err((item, raised)),
            None => {
                shard.push((hash, item));
                Ok(())
            }
        }
    }

    pub fn find_map<R>(&self, hash: u32, pick: impl Fn(&T) -> Option<R>) -> Option<R> {
        self.0.lock().iter().filter(|item| item.0 == hash).find_map(|item| pick(&item.1))
    }

    pub fn remove(&self, hash: u32, is: impl Fn(&T) -> bool) -> Option<T> {
        let mut shard = self.0.lock();
        let place = shard.iter().position(|item| item.0 == hash && is(&item.1))?;
        Some(shard.remove(place).1)
    }
}
