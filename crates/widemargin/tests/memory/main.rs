//! Tests that measure the heap. The allocator is global, so they run one at a time.

#[path = "../file_editing/mod.rs"]
mod file_editing;
mod fits;
mod loaders;
mod one_row;

use std::sync::Mutex;

use peak_alloc::PeakAlloc;

#[global_allocator]
static HEAP: PeakAlloc = PeakAlloc;

static TURN: Mutex<()> = Mutex::new(());

/// Keeps other tests from running until the result is dropped.
fn take_turn() -> impl Sized {
    let turn = TURN.lock();
    // Whichever test comes first builds the pool.
    let _ = rayon::ThreadPoolBuilder::new().num_threads(4).build_global();
    turn
}

/// The most bytes that `work` adds to the heap at any moment.
fn peak_growth(work: impl FnOnce()) -> usize {
    HEAP.reset_peak_usage();
    let before = HEAP.current_usage();
    work();
    HEAP.peak_usage().saturating_sub(before)
}
