//! A thread for each wait of Rust's standard library, and one allocation.
use std::sync::{mpsc, Barrier, Condvar, Mutex, RwLock};
use std::thread;
use std::time::{Duration, Instant};

fn measure(name: &str, wait: impl FnOnce()) -> u128 {
    let start = Instant::now();
    wait();
    let waited = start.elapsed().as_nanos();
    println!("truth block_duration rust_waits::{name} {waited} {waited}");
    waited
}

#[inline(never)]
fn in_mutex(mutex: &Mutex<()>) -> u128 {
    measure("in_mutex", || drop(mutex.lock()))
}

#[inline(never)]
fn in_rwlock(rwlock: &RwLock<()>) -> u128 {
    measure("in_rwlock", || drop(rwlock.read()))
}

#[inline(never)]
fn in_condvar(time: Duration) {
    let (mutex, condvar) = (Mutex::new(()), Condvar::new());
    measure("in_condvar", || drop(condvar.wait_timeout(mutex.lock().unwrap(), time)));
}

#[inline(never)]
fn in_channel(receiver: mpsc::Receiver<()>) {
    measure("in_channel", || receiver.recv().unwrap());
}

#[inline(never)]
fn in_barrier(barrier: &Barrier) {
    measure("in_barrier", || drop(barrier.wait()));
}

#[inline(never)]
fn release<T>(guards: T) {
    drop(guards);
    println!("released");
}

#[inline(never)]
fn leak() -> &'static [u8] {
    vec![1; 100_000].leak()
}

fn main() {
    let time = Duration::from_millis(600);
    let (mutex, rwlock, barrier) = (Mutex::new(()), RwLock::new(()), Barrier::new(2));
    let (sender, receiver) = mpsc::channel();
    thread::scope(|scope| {
        let held = (mutex.lock(), rwlock.write());
        let victims = [scope.spawn(|| in_mutex(&mutex)), scope.spawn(|| in_rwlock(&rwlock))];
        scope.spawn(|| in_condvar(time));
        scope.spawn(|| in_channel(receiver));
        scope.spawn(|| in_barrier(&barrier));
        thread::sleep(time);
        sender.send(()).unwrap();
        barrier.wait();
        release(held);
        let caused: u128 = victims.map(|victim| victim.join().unwrap()).iter().sum();
        println!("truth mutex_duration rust_waits::release* {caused} {caused}");
    });
    println!("leaked at {:p}", leak());
    println!("truth inuse_space rust_waits::leak 100000 100000");
}
