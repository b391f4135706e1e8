//! What waiting commands cost: the core's idle turn, and storing one more.

use std::sync::Arc;
use std::time::Instant;

use sayso::core::{Core, Setup, Shared};
use sayso::home::{Home, Operation};
use sayso::schedule::{Change, Clock, Due, MAX_WAITING, Schedule, Store, StoredCommand, Task};

/// An idle core takes a turn each second, so this is a day.
const TURNS: u32 = 86_400;

fn main() {
    let (home, folder) = (Arc::new(Home::example("en")), tempfile::tempdir().expect("a folder"));
    let mut when_empty = None;
    for count in [0, 1000, MAX_WAITING] {
        let command =
            StoredCommand { device: "kettle".into(), operation: Operation::Off, attribute: None, value: None };
        let task = Task::commands(vec![command], false);
        let changes: Vec<Change> = (0..count).map(|n| Change::Add(task.clone(), Due::After(2e5 + n as f64))).collect();
        let schedule = Schedule::default().changed(&changes, &Clock::default().now()).expect("within the limit");
        let (store, began) = (Store(Some(folder.path().join("schedule.json"))), Instant::now());
        store.save(&schedule).expect("a writable folder");
        let saving = began.elapsed();

        // The real clocks are read, and moved on by a second for each turn.
        let (real, seconds) = (Clock::default(), Arc::new(std::sync::Mutex::new(0.0)));
        let ahead = Arc::clone(&seconds);
        let clock = Clock::new(move || {
            let (now, ahead) = (real.now(), *ahead.lock().expect("no panic"));
            sayso::schedule::Now {
                uptime: now.uptime + ahead,
                local: now.local_in(ahead),
                is_synchronised: true,
                ..now
            }
        });
        let shared = Arc::new(Shared::new(Arc::clone(&home), Arc::default()));
        let mut core = Core::new(shared, Setup { clock, store, ..Setup::default() });
        assert_eq!(core.schedule().entries().len(), count);
        let began = Instant::now();
        for _ in 0..TURNS {
            *seconds.lock().expect("no panic") += core.max_wait().as_secs_f64();
            core.step(None);
        }
        let share = began.elapsed().as_secs_f64() / *seconds.lock().expect("no panic");
        println!(
            "{count:4} waiting: {:.5}% of a core when idle ({:.1} times that with none), {:.1} ms to save",
            100.0 * share,
            share / *when_empty.get_or_insert(share),
            saving.as_secs_f64() * 1000.0
        );
    }
}
