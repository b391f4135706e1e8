//! The fixed-size ring buffer between the sound system's callback and the reader.
//!
//! Its two ends must be `'static`, so a ring is never freed. Rings are pooled instead: the ends go back to the pool
//! when a stream ends. A microphone that fails and is reopened every second then leaks no memory.

use std::ops::{Deref, DerefMut};
use std::sync::Mutex;

use heapless::spsc::{Consumer, Producer, Queue};

use crate::util::lock;

/// Samples in the ring: 0.34 s of an array with eight channels at 48 kHz.
pub const RING: usize = 1 << 17;

pub type Writer = Pooled<Producer<'static, f32>>;
pub type Reader = Pooled<Consumer<'static, f32>>;

/// Where the two ends of one ring wait between streams.
struct Slot {
    producer: Mutex<Option<Producer<'static, f32>>>,
    consumer: Mutex<Option<Consumer<'static, f32>>>,
}

impl Slot {
    /// Allocates a ring that is never freed.
    fn leak() -> &'static Self {
        let (producer, consumer) = Box::leak(Box::new(const { Queue::<f32, RING>::new() })).split();
        Box::leak(Box::new(Self { producer: Some(producer).into(), consumer: Some(consumer).into() }))
    }

    fn is_free(&self) -> bool {
        lock(&self.producer).is_some() && lock(&self.consumer).is_some()
    }
}

static POOL: Mutex<Vec<&'static Slot>> = Mutex::new(Vec::new());

/// One end of a ring, which goes back to the pool when dropped.
pub struct Pooled<T: 'static> {
    end: Option<T>,
    slot: &'static Mutex<Option<T>>,
}

/// The two ends of an empty ring: one from the pool, or else a new one.
pub fn acquire() -> (Writer, Reader) {
    let mut pool = lock(&POOL);
    let slot = pool.iter().copied().find(|slot| slot.is_free()).unwrap_or_else(|| {
        let slot = Slot::leak();
        pool.push(slot);
        slot
    });
    let writer = Pooled { end: lock(&slot.producer).take(), slot: &slot.producer };
    let mut reader = Pooled { end: lock(&slot.consumer).take(), slot: &slot.consumer };
    while reader.dequeue().is_some() {}
    (writer, reader)
}

impl<T> Deref for Pooled<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.end.as_ref().expect("only dropping takes the end")
    }
}

impl<T> DerefMut for Pooled<T> {
    fn deref_mut(&mut self) -> &mut T {
        self.end.as_mut().expect("only dropping takes the end")
    }
}

impl<T> Drop for Pooled<T> {
    fn drop(&mut self) {
        *lock(self.slot) = self.end.take();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ring_is_used_again_and_starts_empty() {
        for _ in 0..3 {
            let (mut writer, reader) = acquire();
            assert!(reader.is_empty());
            writer.enqueue(1.0).unwrap();
            assert_eq!(reader.len(), 1);
        }
        assert_eq!(lock(&POOL).len(), 1);
    }
}
