//! The multipliers of AVX2, and of AVX-512 with VNNI.

use std::arch::x86_64::*;

use fearless_simd::{Avx2, Avx512, Simd, kernel};

use super::multiplier::{Multiplier, WithMultiplier, Word};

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
