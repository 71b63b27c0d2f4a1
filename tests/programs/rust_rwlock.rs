//! A reader and a writer wait for one `RwLock` on the stack, and then for one that has a name.
use std::sync::RwLock;
use std::thread;
use std::time::Duration;

static TABLE: RwLock<()> = RwLock::new(());

fn contend(lock: &RwLock<()>) {
    thread::scope(|scope| {
        let _held = lock.write();
        scope.spawn(|| drop(lock.read()));
        scope.spawn(|| drop(lock.write()));
        thread::sleep(Duration::from_millis(300));
    });
}

fn main() {
    contend(&RwLock::new(()));
    contend(&TABLE);
}
