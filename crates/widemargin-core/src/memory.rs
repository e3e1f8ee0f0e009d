//! Allocation that fails with an error instead of aborting, for buffers that grow with the data.
//!
//! This is not public API. Each crate's error converts from [`OutOfMemory`], so `?` is enough.

/// The allocator has refused a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("there is not enough memory for this data")]
pub struct OutOfMemory;

/// Makes room for `additional` more values, as [`Vec::reserve`] does.
pub fn reserve<T>(buffer: &mut Vec<T>, additional: usize) -> Result<(), OutOfMemory> {
    buffer.try_reserve(additional).or(Err(OutOfMemory))
}

/// As [`Vec::with_capacity`].
pub fn with_capacity<T>(capacity: usize) -> Result<Vec<T>, OutOfMemory> {
    let mut buffer = Vec::new();
    buffer.try_reserve_exact(capacity).or(Err(OutOfMemory))?;
    Ok(buffer)
}

/// As `vec![value; len]`, except that the memory is written at once even if `value` is zero.
pub fn filled<T: Clone>(value: T, len: usize) -> Result<Vec<T>, OutOfMemory> {
    let mut buffer = with_capacity(len)?;
    buffer.resize(len, value);
    Ok(buffer)
}

/// As `vec![0; len]`, whose pages the system clears when they are first used.
pub fn zeros<T: bytemuck::Zeroable>(len: usize) -> Result<Vec<T>, OutOfMemory> {
    bytemuck::allocation::try_zeroed_vec(len).or(Err(OutOfMemory))
}

/// As [`Iterator::collect`].
pub fn collect<T>(values: impl ExactSizeIterator<Item = T>) -> Result<Vec<T>, OutOfMemory> {
    let mut buffer = with_capacity(values.len())?;
    buffer.extend(values);
    Ok(buffer)
}

/// Checks that `bytes` can be allocated at this moment. Call it before work whose allocations cannot
/// return an error, because they are in another library or behind a trait.
pub fn probe(bytes: usize) -> Result<(), OutOfMemory> {
    // The compiler would remove an allocation that nothing uses.
    with_capacity::<u8>(bytes).map(|buffer| drop(std::hint::black_box(buffer)))
}
