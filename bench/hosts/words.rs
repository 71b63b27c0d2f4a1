//! Counts words from four threads under one lock, and catches a panic.
use std::collections::BTreeMap;
use std::sync::Mutex;
use std::{panic, thread};

#[inline(never)]
fn count(counts: &Mutex<BTreeMap<String, u64>>, seed: u64) {
    for i in 0..500_000 {
        let word = format!("word{:040}", i * seed % 5003);
        *counts.lock().unwrap().entry(word).or_default() += 1;
    }
}

fn main() {
    let counts = &Mutex::new(BTreeMap::new());
    thread::scope(|scope| {
        for seed in 1..=4 {
            scope.spawn(move || count(counts, seed));
        }
    });
    println!("{}", counts.lock().unwrap().values().sum::<u64>());
    println!("{}", panic::catch_unwind(|| panic!("on purpose")).is_err());
}
