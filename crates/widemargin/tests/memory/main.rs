//! Tests that watch the heap. The allocator is global, so they take turns.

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

fn take_turn() -> impl Sized {
    let turn = TURN.lock();
    // Whichever test comes first builds the pool.
    let _ = rayon::ThreadPoolBuilder::new().num_threads(4).build_global();
    turn
}
