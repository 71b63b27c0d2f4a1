//! Heap profiles of a Rust program that has a `#[global_allocator]` of its own.
//!
//!     rustc --edition 2021 -O -g allocator.rs -L "$(pkg-config --variable=libdir wickprof)"
//!     wickprof run -t heap -- ./allocator

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering};

#[link(name = "wickprof")]
extern "C" {
    fn wick_note_alloc(block: *mut u8, size: usize);
    fn wick_note_free(block: *mut u8);
    fn wick_backing_begin() -> usize;
    fn wick_backing_end(begun: usize);
}

/// Tells wickprof of another allocator's blocks. That one may itself call `malloc`.
struct Profiled<A>(A);

impl<A> Profiled<A> {
    unsafe fn note(size: usize, allocate: impl FnOnce() -> *mut u8) -> *mut u8 {
        let begun = wick_backing_begin();
        let block = allocate();
        wick_backing_end(begun);
        wick_note_alloc(block, size);
        block
    }
}

unsafe impl<A: GlobalAlloc> GlobalAlloc for Profiled<A> {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        Self::note(layout.size(), || self.0.alloc(layout))
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        Self::note(layout.size(), || self.0.alloc_zeroed(layout))
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        wick_note_free(block);
        Self::note(size, || self.0.realloc(block, layout, size))
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        wick_note_free(block);
        self.0.dealloc(block, layout)
    }
}

/// Stands for jemalloc, mimalloc or your own: small blocks come from an array, where no hook sees
/// them, and large ones from the system.
struct Bump(AtomicUsize);

const ARRAY_SIZE: usize = 64 << 20;
const LARGEST_SMALL: usize = 4096;
static mut ARRAY: [u8; ARRAY_SIZE] = [0; ARRAY_SIZE];

unsafe impl GlobalAlloc for Bump {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if layout.size() > LARGEST_SMALL {
            return System.alloc(layout);
        }
        let room = layout.size() + layout.align();
        let used = self.0.fetch_add(room, Ordering::Relaxed);
        if used + room > ARRAY_SIZE {
            return std::ptr::null_mut();
        }
        let start = std::ptr::addr_of_mut!(ARRAY).cast::<u8>().add(used);
        start.add(start.align_offset(layout.align()))
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        if layout.size() > LARGEST_SMALL {
            System.dealloc(block, layout)
        }
    }
}

#[global_allocator]
static ALLOCATOR: Profiled<Bump> = Profiled(Bump(AtomicUsize::new(0)));

#[inline(never)]
fn load_records() -> Vec<Vec<u8>> {
    let mut records = Vec::with_capacity(16384);
    records.resize(16384, vec![1; 1024]);
    records
}

#[inline(never)]
fn load_image() -> Vec<u8> {
    vec![2; 24 << 20]
}

fn main() {
    let (records, image) = (load_records().leak(), load_image().leak());
    println!("{} records, {} bytes of image", records.len(), image.len());
    unsafe { std::ptr::read_volatile(image.as_ptr()) };
}
