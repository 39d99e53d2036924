//! A least-recently-used cache with a limit in bytes.

use std::{hash::Hash, sync::Arc};

use lru::LruCache;
use parking_lot::Mutex;

use crate::store::Result;

pub struct Cache<K, V> {
    limit: usize,
    entries: Mutex<Entries<K, V>>,
}

struct Entries<K, V> {
    /// Each value with its size.
    values: LruCache<K, (Arc<V>, usize)>,
    bytes: usize,
}

impl<K: Hash + Eq, V> Cache<K, V> {
    pub fn new(limit: usize) -> Self {
        Self { limit, entries: Mutex::new(Entries { values: LruCache::unbounded(), bytes: 0 }) }
    }

    pub fn get_if_cached(&self, key: &K) -> Option<Arc<V>> {
        self.entries.lock().values.get(key).map(|(value, _)| value.clone())
    }

    /// `load` returns the value and its size. It runs without the lock, so it delays no other reader.
    pub fn get(&self, key: K, load: impl FnOnce() -> Result<(V, usize)>) -> Result<Arc<V>> {
        if let Some(value) = self.get_if_cached(&key) {
            return Ok(value);
        }
        let (value, size) = load()?;
        let value = Arc::new(value);
        if size <= self.limit {
            let mut entries = self.entries.lock();
            let replaced = entries.values.put(key, (value.clone(), size));
            entries.bytes = entries.bytes + size - replaced.map_or(0, |(_, size)| size);
            while entries.bytes > self.limit
                && let Some((_, (_, evicted))) = entries.values.pop_lru()
            {
                entries.bytes -= evicted;
            }
        }
        Ok(value)
    }
}
