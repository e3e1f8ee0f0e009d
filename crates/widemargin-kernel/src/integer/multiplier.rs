//! What multiplies small integers, and adds the products within each 32-bit *word*.

use bytemuck::Pod;

/// What a word holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Word {
    FourBytes,
    /// Bytes so small that a whole dot product fits in 16 bits.
    FourSmallBytes,
    TwoHalves,
}

impl Word {
    pub(crate) fn levels(self) -> usize {
        if self == Self::TwoHalves { 2 } else { 4 }
    }

    pub(crate) fn least_and_greatest_level(self) -> (f64, f64) {
        match self {
            Self::FourBytes => (0.0, 255.0),
            Self::FourSmallBytes => (0.0, 127.0),
            Self::TwoHalves => (-32767.0, 32767.0),
        }
    }
}

pub(crate) trait Multiplier: Copy {
    type Register: Pod;

    /// Adds the dot product of each word of `rows` with `query`, modulo 2³². Bytes of `rows` count as
    /// unsigned, and all else as signed.
    fn add_dots(self, sums: Self::Register, rows: Self::Register, query: i32) -> Self::Register;

    /// The dot products, once all words have been added.
    #[inline(always)]
    fn finish(self, sums: Self::Register) -> Self::Register {
        sums
    }
}

/// Work that keeps the sums of `N` registers of rows and `Q` queries in registers. It must be `#[inline(always)]`.
pub(crate) trait WithMultiplier {
    fn run<M: Multiplier, const N: usize, const Q: usize>(self, multiplier: M);
}
