//! Chooses the instruction set at run time, and compiles a function once for each of them.

use std::fmt;

use pulp::{Arch, WithSimd};

/// An instruction set that this processor has. The default is the fastest of them.
///
/// Levels differ in speed and in the last bits of a result.
#[derive(Clone, Copy)]
pub struct SimdLevel {
    arch: Arch,
    name: &'static str,
}

impl SimdLevel {
    /// Every level that this processor has, the fastest first and `scalar` last.
    pub fn available() -> impl Iterator<Item = Self> {
        let candidates = [
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            (pulp::x86::V4::try_new().map(Arch::V4), "avx512"),
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            (pulp::x86::V3::try_new().map(Arch::V3), "avx2"),
            #[cfg(target_arch = "aarch64")]
            (pulp::aarch64::Neon::try_new().map(Arch::Neon), "neon"),
            (Some(Arch::Scalar), "scalar"),
        ];
        candidates.into_iter().filter_map(|(arch, name)| Some(Self { arch: arch?, name }))
    }

    /// `avx512`, `avx2`, `neon` or `scalar`.
    pub fn name(self) -> &'static str {
        self.name
    }

    #[doc(hidden)]
    #[inline(always)]
    pub fn dispatch<Op: WithSimd>(self, operation: Op) -> Op::Output {
        self.arch.dispatch(operation)
    }
}

impl Default for SimdLevel {
    fn default() -> Self {
        Self::available().next().expect("the scalar level is always there")
    }
}

impl fmt::Debug for SimdLevel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

/// Defines `fn name(level: SimdLevel, ...)` from a body that is generic over `S: Simd`, and
/// optionally over a float type. This macro and [`Simd`](pulp::Simd) must both be imported.
#[doc(hidden)]
#[macro_export]
macro_rules! vectorized {
    (
        $(#[$attribute:meta])*
        $visibility:vis fn $name:ident<$S:ident: Simd>(
            $simd:ident: $_S:ty $(, $argument:ident: $type:ty)* $(,)?
        ) $(-> $output:ty)? $body:block
    ) => {
        $(#[$attribute])*
        #[inline]
        $visibility fn $name(level: $crate::SimdLevel $(, $argument: $type)*) $(-> $output)? {
            // The rule below needs a float type, so it is given one that the body does not use.
            vectorized!(
                fn generic<Unused: Sized, $S: Simd>($simd: $S $(, $argument: $type)*) $(-> $output)? {
                    let _ = std::marker::PhantomData::<Unused>;
                    $body
                }
            );
            generic::<()>(level $(, $argument)*)
        }
    };
    (
        $(#[$attribute:meta])*
        $visibility:vis fn $name:ident<$T:ident: $bound:path, $S:ident: Simd>(
            $simd:ident: $_S:ty $(, $argument:ident: $type:ty)* $(,)?
        ) $(-> $output:ty)? $body:block
    ) => {
        $(#[$attribute])*
        #[inline]
        $visibility fn $name<$T: $bound>(level: $crate::SimdLevel $(, $argument: $type)*) $(-> $output)? {
            #[inline(always)]
            fn body<$T: $bound, $S: Simd>($simd: $S $(, $argument: $type)*) $(-> $output)? $body

            struct Call<T, Arguments>(std::marker::PhantomData<T>, Arguments);
            impl<$T: $bound> $crate::lanes::WithSimd for Call<$T, ($($type,)*)> {
                #[allow(unused_parens)]
                type Output = ($($output)?);

                #[inline(always)]
                fn with_simd<$S: $crate::lanes::Simd>(self, simd: $S) -> Self::Output {
                    let ($($argument,)*) = self.1;
                    body::<$T, $S>(simd $(, $argument)*)
                }
            }
            level.dispatch(Call(std::marker::PhantomData::<$T>, ($($argument,)*)))
        }
    };
}
