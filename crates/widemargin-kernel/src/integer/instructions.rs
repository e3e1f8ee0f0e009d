//! The instructions that multiply small integers, and add the products within each 32-bit *word*.

use bytemuck::Pod;
use widemargin_core::SimdLevel;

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

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use fearless_simd::{Avx2, Avx512, Simd, kernel};

    use super::{Multiplier, WithMultiplier, Word};

    #[inline]
    pub(super) fn run_vnni(token: Avx512, word: Word, work: impl WithMultiplier) {
        match word {
            Word::TwoHalves => token.vectorize(
                #[inline(always)]
                || work.run::<_, 4, 6>(VnniHalves(token)),
            ),
            _ => token.vectorize(
                #[inline(always)]
                || work.run::<_, 4, 6>(VnniBytes(token)),
            ),
        }
    }

    #[inline]
    pub(super) fn run_avx2(token: Avx2, word: Word, work: impl WithMultiplier) {
        match word {
            Word::TwoHalves => token.vectorize(
                #[inline(always)]
                || work.run::<_, 2, 6>(Avx2Halves(token)),
            ),
            _ => token.vectorize(
                #[inline(always)]
                || work.run::<_, 2, 6>(Avx2Bytes(token)),
            ),
        }
    }

    macro_rules! multiplier {
        ($name:ident($token:ident), $register:ty, |$sums:ident, $rows:ident, $query:ident| $result:expr $(, $finish:item)?) => {
            #[derive(Clone, Copy)]
            struct $name($token);

            impl Multiplier for $name {
                type Register = $register;

                #[inline(always)]
                fn add_dots(self, sums: $register, rows: $register, query: i32) -> $register {
                    kernel!(
                        #[inline(always)]
                        fn add(
                            token: $token,
                            $sums: $register,
                            $rows: $register,
                            $query: i32,
                        ) -> $register {
                            $result
                        }
                    );
                    add(self.0, sums, rows, query)
                }

                $($finish)?
            }
        };
    }
    multiplier!(VnniBytes(Avx512), __m512i, |sums, rows, query| {
        _mm512_dpbusd_epi32(sums, rows, _mm512_set1_epi32(query))
    });
    multiplier!(VnniHalves(Avx512), __m512i, |sums, rows, query| {
        _mm512_dpwssd_epi32(sums, rows, _mm512_set1_epi32(query))
    });
    multiplier!(
        Avx2Bytes(Avx2),
        __m256i,
        |sums, rows, query| _mm256_add_epi16(
            sums,
            _mm256_maddubs_epi16(rows, _mm256_set1_epi32(query))
        ),
        /// Adds the two halves of each word.
        #[inline(always)]
        fn finish(self, sums: __m256i) -> __m256i {
            Avx2Halves(self.0).add_dots(bytemuck::Zeroable::zeroed(), sums, 0x0001_0001)
        }
    );
    multiplier!(Avx2Halves(Avx2), __m256i, |sums, rows, query| {
        _mm256_add_epi32(sums, _mm256_madd_epi16(rows, _mm256_set1_epi32(query)))
    });
}
