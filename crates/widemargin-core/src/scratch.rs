//! Working memory on the stack, so that predicting one row does not allocate. It is not public API.

/// The longest buffer that goes on the stack. A longer one is allocated.
pub const ON_STACK: usize = 4096;

/// Calls `work` with a buffer of `len` zeros.
#[inline]
pub fn with_zeros<T: Copy + Default, R>(len: usize, work: impl FnOnce(&mut [T]) -> R) -> R {
    // Short buffers have their own sizes, because clearing the longest one, or even reserving its
    // stack frame, takes longer than a small model's whole prediction.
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
