//! Working memory for one row's prediction, which must not allocate.
//!
//! This module serves the other widemargin crates and is no part of the public API.

/// The most values that lie on the stack.
pub const ON_STACK: usize = 4096;

/// Hands `len` zeros to `work`.
#[inline]
pub fn with_zeros<T: Copy + Default, R>(len: usize, work: impl FnOnce(&mut [T]) -> R) -> R {
    // Clearing the largest buffer, or even making room for it, takes longer than a small model's whole prediction.
    let zero = T::default();
    let buffer: &mut [T] = match len {
        ..=16 => &mut [zero; 16],
        17..=256 => &mut [zero; 256],
        _ => return with_many_zeros(len, work),
    };
    work(&mut buffer[..len])
}

#[inline(never)]
fn with_many_zeros<T: Copy + Default, R>(len: usize, work: impl FnOnce(&mut [T]) -> R) -> R {
    let zero = T::default();
    if len <= ON_STACK { work(&mut [zero; ON_STACK][..len]) } else { work(&mut vec![zero; len]) }
}
