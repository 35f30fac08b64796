use std::collections::{HashMap, VecDeque};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use benchproof_objects::pack::Span;
use benchproof_objects::{Id, Result};
use bytes::Bytes;

const CAPACITY_BYTES: usize = 64 << 20;

/// The pack's time of change is part of the key, so that the cache does not hide damage.
type Key = (Id, Option<SystemTime>, Span);

/// Unpacked frames, as objects that lie together are mostly read together. The oldest leave first.
#[derive(Debug, Default)]
pub(super) struct FrameCache(Mutex<Frames>);

#[derive(Debug, Default)]
struct Frames {
    content: HashMap<Key, Bytes>,
    order: VecDeque<Key>,
    bytes: usize,
}

impl FrameCache {
    pub(super) fn get(&self, key: Key, unpack: impl FnOnce() -> Result<Bytes>) -> Result<Bytes> {
        if let Some(content) = self.lock().content.get(&key) {
            return Ok(content.clone());
        }
        let content = unpack()?;
        let mut frames = self.lock();
        if frames.content.insert(key, content.clone()).is_none() {
            frames.order.push_back(key);
            frames.bytes += content.len();
        }
        while frames.bytes > CAPACITY_BYTES
            && let Some(oldest) = frames.order.pop_front()
        {
            frames.bytes -= frames.content.remove(&oldest).map_or(0, |gone| gone.len());
        }
        Ok(content)
    }

    fn lock(&self) -> MutexGuard<'_, Frames> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
