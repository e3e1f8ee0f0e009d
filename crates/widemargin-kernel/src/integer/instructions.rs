//! Chooses the integer instructions that a SIMD level has.

use widemargin_core::SimdLevel;

use super::multiplier::{WithMultiplier, Word};
#[cfg(target_arch = "x86_64")]
use super::x86;

#[derive(Clone, Copy)]
pub(crate) enum Instructions {
    #[cfg(target_arch = "x86_64")]
    Vnni(fearless_simd::Avx512),
    #[cfg(target_arch = "x86_64")]
    Avx2(fearless_simd::Avx2),
    /// The twin that multiplies this word in plain arithmetic.
    #[cfg(test)]
    Scalar(Word),
}

impl Instructions {
    /// `None` where integers are no faster than `f32`, as in AVX-512 without VNNI.
    pub(crate) fn of(level: SimdLevel) -> Option<Self> {
        match level.name() {
            #[cfg(target_arch = "x86_64")]
            "avx512" => fearless_simd::Level::new().as_avx512().map(Self::Vnni),
            #[cfg(target_arch = "x86_64")]
            "avx2" => fearless_simd::Level::new().as_avx2().map(Self::Avx2),
            _ => None,
        }
    }

    /// The words that they multiply, the fastest first. AVX2 sums products of bytes only in 16 bits.
    pub(crate) fn words(&self) -> &[Word] {
        match *self {
            #[cfg(target_arch = "x86_64")]
            Self::Vnni(_) => &[Word::FourBytes, Word::TwoHalves],
            #[cfg(target_arch = "x86_64")]
            Self::Avx2(_) => &[Word::FourSmallBytes, Word::TwoHalves],
            #[cfg(test)]
            Self::Scalar(ref word) => std::slice::from_ref(word),
        }
    }

    /// Runs `work`, compiled for these instructions.
    #[inline]
    pub(crate) fn run(self, word: Word, work: impl WithMultiplier) {
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::Vnni(token) => x86::run_vnni(token, word, work),
            #[cfg(target_arch = "x86_64")]
            Self::Avx2(token) => x86::run_avx2(token, word, work),
            #[cfg(test)]
            Self::Scalar(word) => work.run::<_, 4, 6>(word),
        }
    }
}
