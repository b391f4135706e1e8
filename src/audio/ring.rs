//! The fixed ring between the sound system's callback and the reader.
//!
//! Its two ends must live for ever, so they are handed back when a stream ends and lent to the next.
//! A microphone that fails and is opened again every second then costs no memory.

use std::ops::{Deref, DerefMut};
use std::sync::{Mutex, PoisonError};

use heapless::spsc::{Consumer, Producer, Queue};

/// Samples in the ring: 0.34 s of an array with eight channels at 48 kHz.
pub const RING: usize = 1 << 17;

pub type Writer = Lent<Producer<'static, f32>>;
pub type Reader = Lent<Consumer<'static, f32>>;

/// Where the two ends of one ring wait between streams.
struct Shelf(Mutex<Option<Producer<'static, f32>>>, Mutex<Option<Consumer<'static, f32>>>);

static SHELVES: Mutex<Vec<&'static Shelf>> = Mutex::new(Vec::new());

/// One end of a ring, which goes back to its shelf when dropped.
pub struct Lent<T: 'static> {
    end: Option<T>,
    shelf: &'static Mutex<Option<T>>,
}

fn lock<T>(mutex: &Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// An empty ring.
pub fn borrow() -> (Writer, Reader) {
    let mut shelves = lock(&SHELVES);
    let shelf =
        shelves.iter().copied().find(|shelf| lock(&shelf.0).is_some() && lock(&shelf.1).is_some()).unwrap_or_else(
            || {
                let (producer, consumer) = Box::leak(Box::new(const { Queue::<f32, RING>::new() })).split();
                let shelf = &*Box::leak(Box::new(Shelf(Some(producer).into(), Some(consumer).into())));
                shelves.push(shelf);
                shelf
            },
        );
    let mut reader = Lent { end: lock(&shelf.1).take(), shelf: &shelf.1 };
    while reader.dequeue().is_some() {}
    (Lent { end: lock(&shelf.0).take(), shelf: &shelf.0 }, reader)
}

impl<T> Deref for Lent<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.end.as_ref().expect("only dropping takes the end")
    }
}

impl<T> DerefMut for Lent<T> {
    fn deref_mut(&mut self) -> &mut T {
        self.end.as_mut().expect("only dropping takes the end")
    }
}

impl<T> Drop for Lent<T> {
    fn drop(&mut self) {
        *lock(self.shelf) = self.end.take();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ring_is_used_again_and_starts_empty() {
        for _ in 0..3 {
            let (mut writer, reader) = borrow();
            assert!(reader.is_empty());
            writer.enqueue(1.0).unwrap();
            assert_eq!(reader.len(), 1);
        }
        assert_eq!(lock(&SHELVES).len(), 1);
    }
}
