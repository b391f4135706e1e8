//! The last requests, for the page. They are kept in memory only, and hold no sound.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use crate::home::{Home, States};
use crate::report::Report;
use crate::schedule::Now;
use crate::util::lock;

/// How many requests are kept.
const CAPACITY: usize = 30;

/// One request that was addressed to the unit, and what came of it.
#[derive(Debug)]
pub struct Record {
    /// Its number. They count up from 1.
    pub id: u64,
    /// When it was finished, in Unix time.
    pub time: f64,
    /// Its final result.
    pub report: Report,
    /// The home as it was then.
    pub home: Arc<Home>,
    /// The devices' states before it was carried out.
    pub states: Arc<States>,
}

/// The last [`Record`]s. The core writes them, and the page reads them.
#[derive(Debug, Default)]
pub struct History(Mutex<Ring>);

#[derive(Debug, Default)]
struct Ring {
    records: VecDeque<Arc<Record>>,
    last_id: u64,
}

impl History {
    pub(super) fn record(&self, report: &Report, home: Arc<Home>, states: Arc<States>, now: &Now) {
        let mut ring = lock(&self.0);
        ring.last_id += 1;
        let record = Record { id: ring.last_id, time: now.unix(), report: report.clone(), home, states };
        if ring.records.len() == CAPACITY {
            ring.records.pop_front();
        }
        ring.records.push_back(Arc::new(record));
    }

    /// The records that are kept, oldest first.
    pub fn records(&self) -> Vec<Arc<Record>> {
        lock(&self.0).records.iter().cloned().collect()
    }

    /// Forgets every record.
    pub fn clear(&self) {
        lock(&self.0).records.clear();
    }
}
