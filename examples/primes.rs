//! A Rust program that profiles itself through the C API, with a label for each phase.
//!
//!     rustc --edition 2021 -O -g primes.rs -L "$(pkg-config --variable=libdir wickprof)"
//!     ./primes && wickprof report primes.pb.gz

use std::ffi::{CStr, CString};
use std::marker::PhantomData;
use std::os::raw::{c_char, c_int};

const WICK_CPU: u32 = 0x001;
const WICK_HEAP: u32 = 0x01e;

/// `struct wick_label_scope`. Labels belong to a thread, so it cannot be sent to another.
#[repr(C)]
struct Label([u32; 2], PhantomData<*const ()>);

#[link(name = "wickprof")]
extern "C" {
    fn wick_start(types: u32) -> c_int;
    fn wick_dump(path: *const c_char) -> c_int;
    fn wick_last_error() -> *const c_char;
    fn wick_label_enter(key: *const c_char, value: *const c_char) -> Label;
    fn wick_label_leave(scope: *mut Label);
}

impl Label {
    /// Labels this thread's samples until the result is dropped.
    fn enter(key: &str, value: &str) -> Label {
        unsafe { wick_label_enter(c_text(key).as_ptr(), c_text(value).as_ptr()) }
    }
}

impl Drop for Label {
    fn drop(&mut self) {
        unsafe { wick_label_leave(self) }
    }
}

fn c_text(text: &str) -> CString {
    CString::new(text).expect("text without a NUL")
}

fn check(result: c_int) -> Result<(), String> {
    match result {
        0 => Ok(()),
        _ => Err(unsafe { CStr::from_ptr(wick_last_error()) }.to_string_lossy().into_owned()),
    }
}

#[inline(never)]
fn by_division(limit: usize) -> usize {
    let mut count = 0;
    for n in 2..limit {
        let mut divisor = 2;
        while divisor * divisor <= n && n % divisor != 0 {
            divisor += 1;
        }
        count += usize::from(divisor * divisor > n);
    }
    count
}

#[inline(never)]
fn by_sieve(limit: usize) -> usize {
    let mut factors = vec![0u64; limit];
    for n in 2..limit {
        if factors[n] == 0 {
            (2 * n..limit).step_by(n).for_each(|multiple| factors[multiple] += 1);
        }
    }
    factors[2..].iter().filter(|&&count| count == 0).count()
}

fn main() -> Result<(), String> {
    check(unsafe { wick_start(WICK_CPU | WICK_HEAP) })?;
    for (phase, count) in [("division", by_division as fn(usize) -> usize), ("sieve", by_sieve)] {
        let _label = Label::enter("phase", phase);
        println!("{phase}: {} primes", count(2_000_000));
    }
    check(unsafe { wick_dump(c_text("primes.pb.gz").as_ptr()) })
}
